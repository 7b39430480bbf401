import json

import pytest
from transformers import pipeline

from discourse_hf import RelationClassifier, load_corpus
from discourse_hf.corpora.schema import named_rows

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def relate(roberta):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DISCOURSE_HF_ENCODER", roberta)
        yield pipeline("discourse-relation")


def test_the_card_names_the_data_and_its_terms():
    card = (RelationClassifier.located("relations") / "README.md").read_text(encoding="utf-8")
    assert all(words in card for words in ("GUM", "not the licence of the code", "non-commercial"))


def test_the_pipeline_and_the_command_need_no_model(relate, cli, tmp_path):
    pairs = [
        {"arg1": "The road was flooded.", "arg2": "We had to turn back."},
        {"arg1": "She opened the door,", "arg2": "walked in and sat down."},
    ]
    assert type(relate.model) is RelationClassifier
    assert [result["label"] for result in relate(pairs)] == ["contingency", "temporal"]
    (tmp_path / "pairs.jsonl").write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    rows = map(json.loads, cli("relate", tmp_path / "pairs.jsonl")[1].splitlines())
    assert [row["label"] for row in rows] == ["contingency", "temporal"]


def test_its_heads_are_calibrated_and_know_connectives_and_questions(relate):
    assert [task["name"] for task in relate.model.config.tasks if "temperature" in task] == [
        "gdtb",
        "gum_neighbours",
        "explicit",
        "discogem",
    ]
    pairs = [
        {"arg1": "The plan was popular.", "arg2": "However, it never passed."},
        {"arg1": "What did the plan cost?", "arg2": "It cost two million dollars."},
    ]
    found = [(result["label"], result["sense"]) for result in relate(pairs, task="gum_neighbours")]
    assert found == [("comparison", "comparison.concession.arg2-as-denier"), ("question_answer", None)]


@pytest.mark.parametrize(
    ("first", "second", "task", "sense"),
    [
        ("We stayed in", "because it rained.", "explicit", "contingency.cause.reason"),
        ("It rained,", "so we stayed in.", "explicit", "contingency.cause.result"),
        ("Because it rained,", "we stayed in.", "explicit", "contingency.cause.result"),
        ("Although the plan was cheap,", "nobody wanted it.", "explicit", "comparison.concession.arg2-as-denier"),
        ("Although the plan was cheap,", "nobody wanted it.", None, "comparison.concession.arg2-as-denier"),
        ("The road was flooded.", "We had to turn back.", None, "contingency.cause.result"),
        ("We had to turn back.", "The road was flooded.", None, "contingency.cause.reason"),
    ],
)
def test_it_gives_the_direction_and_reads_a_connective_in_either_span(relate, first, second, task, sense):
    assert relate({"arg1": first, "arg2": second}, task=task)["sense"] == sense


def test_it_beats_the_commonest_class_on_some_validation_pairs(relate, real_data):
    rows = named_rows(load_corpus("gdtb", real_data / "gum")["validation"])[::8]
    right = sum(result["label"] in row["labels"] for row, result in zip(rows, relate(rows), strict=True))
    assert right > sum("expansion" in row["labels"] for row in rows)
