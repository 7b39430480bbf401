"""What the parser's pipeline gives, and how it uses the relation classifier."""

import json

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModel, pipeline

from discourse_hf import DiscourseParser, RelationClassifier, TextCollator
from discourse_hf.models.errors import UserError

from ..processes import python
from ..tiny import RELATION_SIZES
from .made_up import REASON, make_parser, make_texts

PARTS = ("connective", "arg1", "arg2")
PIECES = ["so", "if", "then", "and", ",", ".", '"', "(", "é😀", "\u200b", "x_y", "中文", "</s>", " ", " ", "\n\n"]
CLASSES = ["comparison", "contingency", "expansion", "temporal"]


@pytest.fixture
def parser(saved_parser):
    return DiscourseParser.from_pretrained(saved_parser)


@pytest.fixture(scope="module")
def eager_parser(encoder):
    """An untrained parser that takes every word for the start of some relation."""
    return make_parser(encoder, connective_threshold=0.0005, implicit_threshold=0.0, own_neighbour_threshold=0.0).eval()


def without_scores(relations):
    return [{key: value for key, value in relation.items() if key != "score"} for relation in relations]


@pytest.mark.slow
def test_the_pipeline_gives_offsets_into_the_callers_text(saved_parser):
    parse = pipeline("discourse-parsing", model=str(saved_parser))
    (relation,) = parse("\ufeff  People vote because the\r\nmarket crash.")
    assert 0.5 < relation.pop("score") <= 1
    assert relation == {
        "type": "explicit",
        "label": "contingency",
        "sense": REASON,
        "connective": {"text": "because", "spans": [[15, 22]], "sentences": [1]},
        "arg1": {"text": "People vote", "spans": [[3, 14]], "sentences": [1]},
        "arg2": {"text": "the\r\nmarket crash.", "spans": [[23, 41]], "sentences": [1]},
    }
    assert parse(["", " \n", "People vote.", "...", None]) == [[]] * 5
    assert type(AutoModel.from_pretrained(saved_parser)) is DiscourseParser


def test_ready_sentences_count_as_joined_by_spaces(parser):
    sentences = ["People vote.", "However, the city said."]
    (relation,) = parser.predict({"sentences": sentences})
    assert [relation] == parser.predict(" ".join(sentences))
    assert (relation["arg1"]["sentences"], relation["arg2"]["sentences"]) == ([1], [2])


@settings(max_examples=25)
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_text_gives_parts_that_lie_in_it_and_do_not_overlap(eager_parser, pieces):
    text = " ".join(pieces[::2]) + "".join(pieces[1::2])
    for relation in eager_parser.predict(text, precision="fp32"):
        assert relation["arg1"]["spans"]
        assert relation["arg2"]["spans"]
        assert bool(relation["connective"]["spans"]) == (relation["type"] == "explicit")
        assert relation["sense"].startswith(relation["label"])
        for part in map(relation.get, PARTS):
            assert part["text"] == " ".join(text[start:end] for start, end in part["spans"])
        characters = [at for part in PARTS for span in relation[part]["spans"] for at in range(*span)]
        assert len(characters) == len(set(characters))


def test_a_texts_result_does_not_depend_on_its_batch_or_on_targets(parser):
    rows = make_texts(5, seed=3)
    together = parser.predict([row["text"] for row in rows], precision="fp32")
    for row, relations in zip(rows, together, strict=True):
        alone = parser.predict(row["text"], precision="fp32")
        assert without_scores(alone) == without_scores(relations)
        assert [one["score"] for one in alone] == pytest.approx([one["score"] for one in relations], abs=1e-4)
    collate = TextCollator(parser.tokenizer, parser.config)
    labelled, plain = parser(**collate(rows)), parser(**collate([{"text": row["text"]} for row in rows]))
    assert torch.equal(labelled.relations, plain.relations)
    assert torch.equal(labelled.logits, plain.logits)
    assert labelled.loss > 0
    assert plain.loss is None


def test_a_sentence_longer_than_a_window_is_read_to_its_end(parser):
    text = "People vote " * 150 + "x" * 5000 + " the city said because the market crash."
    assert [len(text) - 25, len(text) - 18] in [
        one["connective"]["spans"][0] for one in parser.predict(text) if one["type"] == "explicit"
    ]


def test_a_text_without_relations_can_be_a_training_batch(encoder):
    model = make_parser(encoder)
    loss = model(**TextCollator(model.tokenizer, model.config)([{"text": "", "relations": [], "labels": []}])).loss
    loss.backward()
    assert loss.item() == 0


def classifier_that_says(encoder, label, sense, neighbours):
    tasks = [
        {"name": "senses", "labels": CLASSES, "subsenses": [sense]},
        {"name": "gum_neighbours", "labels": [*CLASSES, "entity", "none"]},
    ]
    classifier = RelationClassifier.from_encoder(encoder, tasks=tasks, **RELATION_SIZES).eval()
    for task, chosen in zip(tasks, (label, neighbours), strict=True):
        classifier.head(task["name"]).labels.bias.data[task["labels"].index(chosen)] = 30
    return classifier


def test_the_classifier_labels_the_implicit_relations_and_judges_neighbours(parser, encoder):
    text = (
        "People vote to the city crash. The market said because people strike.\n\nThe city vote. However, people said."
    )
    weights = set(parser.state_dict())

    def parsed():
        return [(one["type"], one["label"], one["arg1"]["sentences"]) for one in parser.predict(text)]

    parser.classifier = classifier_that_says(encoder, "temporal", "temporal.asynchronous", "expansion")
    explicit = [("explicit", "contingency", [2]), ("explicit", "comparison", [3])]
    # Neither the second and third sentence, across a paragraph, nor the last two, which a connective joins.
    assert parsed() == [("implicit", "temporal", [1]), ("implicit", "temporal", [1]), *explicit]
    assert parser.predict(text)[0]["sense"] in ("temporal.asynchronous.precedence", "temporal.asynchronous.succession")
    parser.classifier = classifier_that_says(encoder, "temporal", "temporal.synchronous", "entity")
    assert parsed() == [("implicit", "temporal", [1]), *explicit]
    assert set(parser.state_dict()) == weights


def test_the_config_names_the_classifier(saved_parser, encoder, tmp_path):
    classifier_that_says(encoder, "temporal", "temporal.synchronous", "none").save_pretrained(tmp_path)
    parser = DiscourseParser.from_pretrained(saved_parser, classifier=str(tmp_path))
    assert [one["sense"] for one in parser.predict("People vote to the city crash.")] == ["temporal.synchronous"]


def test_another_language_gets_a_warning(parser, caplog):
    parser.predict("Die Fabrik wurde geschlossen, weil die Nachfrage im letzten Jahr stark gesunken war.")
    assert "is in the language de" in caplog.text


def test_the_taggers_options_are_refused(saved_parser):
    with pytest.raises(UserError, match="top_k is an option of the tagger"):
        pipeline("discourse-parsing", model=str(saved_parser))("People vote.", top_k=2)


def test_a_pushed_parser_loads_from_the_hub(parser, hub):
    parser.push_to_hub("someone/parser")
    text = make_texts(1)[0]["text"]
    assert DiscourseParser.from_pretrained("someone/parser").predict(text) == parser.predict(text)


@pytest.mark.slow
def test_a_saved_folder_parses_without_the_package(parser, tmp_path):
    text, parser.config.classifier = make_texts(1)[0]["text"] + " People vote to the city crash.", "relations"
    parser.save_pretrained(tmp_path)
    script = (
        "import json, sys; sys.modules['discourse_hf'] = None; from transformers import pipeline; "
        f"print(json.dumps(pipeline('discourse-parsing', model={str(tmp_path)!r}, trust_remote_code=True)({text!r})))"
    )
    done, parser.classifier = python("-c", script), None
    assert without_scores(json.loads(done.stdout.splitlines()[-1])) == without_scores(parser.predict(text))
    assert "the parser labels the implicit relations itself" in done.stderr
