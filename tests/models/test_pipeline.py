import pandas as pd
import pytest
from datasets import Dataset
from transformers import pipeline
from transformers.pipelines.pt_utils import KeyDataset

TEXTS = [
    "The city storm. People said awful.",
    "",
    "One",
    "  A 😀 </s> vote.\r\n\r\nThe <mask> market.  ",
    "word " * 3000,
]


@pytest.fixture(scope="module")
def tag(saved_tagger):
    return pipeline("discourse-tagging", model=str(saved_tagger), precision="fp32")


def assert_same(found, expected):
    assert [[{**s, "score": 0, "scores": 0} for s in document] for document in found] == [
        [{**s, "score": 0, "scores": 0} for s in document] for document in expected
    ]
    scores = [[p for doc in side for s in doc for _, p in sorted(s["scores"].items())] for side in (found, expected)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-5)


def test_offsets_labels_and_probabilities(tag):
    results = tag(TEXTS)
    assert [len(result) for result in results] == [2, 0, 1, 2, 1]
    for text, result in zip(TEXTS, results, strict=True):
        for sentence in result:
            assert text[sentence["start"] : sentence["end"]] == sentence["text"]
            assert sentence["score"] == sentence["scores"][sentence["label"]] == max(sentence["scores"].values())
            assert sum(sentence["scores"].values()) == pytest.approx(1)


def test_lists_generators_and_datasets_agree(tag):
    expected, dataset = [tag(text) for text in TEXTS], Dataset.from_dict({"text": TEXTS})
    assert_same(tag(TEXTS), expected)
    assert_same(list(tag(text for text in TEXTS)), expected)
    assert_same(list(tag(dataset)), expected)
    assert_same(tag(dataset.to_pandas()), expected)
    assert_same(list(dataset.map(lambda row: {"roles": tag(row)})["roles"]), expected)
    assert_same(list(dataset.map(lambda batch: {"roles": tag(batch)}, batched=True)["roles"]), expected)
    assert tag([]) == []


def test_a_generator_is_read_lazily(tag):
    endless = iter(lambda: "word " * 500, None)
    assert len(next(tag(endless))) == 1


def test_ready_sentences_and_headlines(tag):
    ready = {"sentences": ["The city storm.", "People said awful."]}
    assert_same([tag(ready)], [tag(TEXTS[0])])
    with_headline = tag({**ready, "headline": "A vote"})
    assert [s["text"] for s in with_headline] == ready["sentences"]
    assert with_headline[0]["scores"] != tag(ready)[0]["scores"]


def test_five_thousand_sentences(tag):
    assert len(tag("The city had a storm. " * 5000)) == 5000


def test_a_multilabel_head_uses_its_thresholds(tagger):
    tagger.config.task("topics")["thresholds"] = [1.0, 0.0]
    assert tagger.predict("A vote.", task="topics")[0]["labels"] == ["said"]


def test_options(tag):
    assert len(tag("A vote.", embeddings=True)[0]["embedding"]) == 2 * 8 + 2 * 3 * 32 + 8
    assert [s["text"] for s in tag("ab cd", splitter=str.split)] == ["ab", "cd"]
    assert tag(TEXTS[0], precision="bf16")[0]["scores"] == pytest.approx(tag(TEXTS[0])[0]["scores"], abs=0.03)
    with pytest.raises(ValueError, match="Did you mean 'topics'"):
        tag("A vote.", task="topic")
    with pytest.raises(ValueError, match="Did you mean 'embeddings'"):
        tag("A vote.", embedding=True)
    with pytest.raises(ValueError, match="document 2: a document is a string"):
        tag(["A vote.", {"body": "x"}])


def test_a_saved_pipeline_needs_no_trust(tag, tmp_path):
    tag.save_pretrained(tmp_path)
    assert pipeline("discourse-tagging", model=str(tmp_path))(TEXTS[0], precision="fp32") == tag(TEXTS[0])


def test_a_title_is_a_headline(tag):
    assert tag({"title": "A vote", "text": TEXTS[0]}) == tag({"headline": "A vote", "text": TEXTS[0]}) != tag(TEXTS[0])


@pytest.mark.parametrize("dtype", [object, "string"])
def test_a_missing_text_gives_no_sentences_and_a_warning(tag, dtype, caplog):
    frame = pd.DataFrame({"text": ["A vote.", float("nan"), "A storm."], "title": [None, "A", "B"]}, dtype=dtype)
    assert list(map(len, tag(frame))) == [1, 0, 1]
    assert "document 2 has no text" in caplog.text


def test_a_key_dataset(tag):
    assert_same(list(tag(KeyDataset(Dataset.from_dict({"body": TEXTS[:3]}), "body"))), tag(TEXTS[:3]))
