"""Rows that are given in memory keep their order and their labels."""

import random

import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset

from discourse_hf.corpora.in_memory import input_order, rows_in_schema
from discourse_hf.reading.errors import CorpusError

ROLE = {"name": "role", "type": "multiclass", "labels": ["Main Event", "opinion", "none"]}
CODES = {"name": "codes", "type": "multilabel", "labels": ["quote", "opinion", "number"]}
SENSE = {
    "name": "sense",
    "type": "relation",
    "labels": ["Contingency.Cause.Reason", "Contingency.Cause.Result", "none"],
}
CONTAINERS = [list, pd.DataFrame, Dataset.from_list]
EXTRA_COLUMNS = {
    "type": ["implicit", "explicit", "EntRel", None],
    "split": ["train", "test", "holdout"],
    "answer": ["accept", "reject"],
    "score": [0.5, 2.0, None],
    "outlet": ["a", "b"],
}


def with_extras(rows, generator):
    columns = generator.sample(sorted(EXTRA_COLUMNS), generator.randrange(len(EXTRA_COLUMNS) + 1))
    return [row | {column: generator.choice(EXTRA_COLUMNS[column]) for column in columns} for row in rows]


def random_ids(generator, count):
    """Return ids that repeat, and whose order as text differs from their order as numbers."""
    spell = generator.choice([int, str, "doc-{}".format])
    return [spell(generator.randrange(1, 14)) for _ in range(count)]


def listed(label):
    return None if label is None else [label]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("seed", range(8))
def test_pair_i_is_row_i(container, seed):
    generator = random.Random(seed)
    labels = [generator.choice([*SENSE["labels"], None]) for _ in range(30)]
    given = [
        {"id": name, "arg1": f"First {number}.", "arg2": generator.choice(["Second.", "", "___"]), "label": label}
        for number, (name, label) in enumerate(zip(random_ids(generator, 30), labels, strict=True))
    ]
    rows = rows_in_schema(container(with_extras(given, generator)), SENSE)
    assert [(row["id"], row["arg1"], row["arg2"], row["labels"]) for row in rows] == [
        (row["id"], row["arg1"], row["arg2"], listed(row["label"])) for row in given
    ]
    assert input_order(rows) == list(range(30))


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("seed", range(8))
def test_document_i_is_row_i(container, seed):
    generator, given = random.Random(seed), []
    for number, name in enumerate(random_ids(generator, 15)):
        sentences = [f"Sentence {at} of {number}." for at in range(generator.randrange(4))]
        labels = [generator.choice([*ROLE["labels"], None]) for _ in sentences]
        given.append({"id": name, "sentences": sentences, "labels": labels})
    rows = rows_in_schema(container(with_extras(given, generator)), ROLE)
    assert [(row["id"], row["sentences"], row["labels"]) for row in rows] == [
        (row["id"], row["sentences"], list(map(listed, row["labels"]))) for row in given
    ]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("seed", range(8))
def test_each_sentence_of_a_shuffled_flat_table_leads_back_to_its_row(container, seed):
    generator = random.Random(seed)
    given = [
        {"doc_id": name, "text": f"Sentence {number}." if number else "", "label": generator.choice(["opinion", None])}
        | ({"sentence_index": number} if seed % 2 else {})
        for number, name in enumerate(random_ids(generator, 40))
    ]
    generator.shuffle(given)
    rows = rows_in_schema(container(with_extras(given, generator)), ROLE)
    flat = [(row["id"], *pair) for row in rows for pair in zip(row["sentences"], row["labels"], strict=True)]
    assert [flat[index] for index in input_order(rows)] == [
        (str(row["doc_id"]), row["text"], listed(row["label"])) for row in given
    ]
    assert len(rows) == len({row["doc_id"] for row in given})


def test_sentence_numbers_give_the_order_within_a_document():
    frame = pd.DataFrame({"doc_id": 1, "sentence_index": [10, 2, 1], "text": ["C.", "B.", "A."], "title": "News"})
    (row,) = rows_in_schema(frame.set_index("doc_id"), ROLE)
    assert (row["headline"], row["sentences"], row["labels"]) == ("News", ["A.", "B.", "C."], [None] * 3)
    assert input_order([row]) == [2, 1, 0]


@pytest.mark.parametrize(
    ("task", "cells", "expected"),
    [
        (ROLE, ["main_event", "NONE", "", np.nan, pd.NA, -100], [["Main Event"], ["none"], None, None, None, None]),
        (ROLE, [0.0, 2.0, np.nan], [["Main Event"], ["none"], None]),
        (ROLE | {"labels": ["1", "2", "3"]}, [1, 3], [["1"], ["3"]]),
        (ROLE | {"labels": ["1", "2", "3"]}, [0, 1], [["1"], ["2"]]),
        (ROLE | {"labels": ["no", "yes"]}, [True, False], [["yes"], ["no"]]),
        (CODES, ["quote; number", [], None, np.array(["opinion"])], [["quote", "number"], [], None, ["opinion"]]),
        (CODES, [[1.0, 0.0, 1.0], [0, 0, 0], None], [["quote", "number"], [], None]),
        (CODES, [[0, 1], [2]], [["quote", "opinion"], ["number"]]),
    ],
)
def test_labels_are_read_as_the_names_of_the_task(task, cells, expected):
    frame = pd.DataFrame({"doc_id": 1, "text": "A sentence.", "label": pd.Series(cells, dtype=object)})
    assert rows_in_schema(frame, task)[0]["labels"] == expected


def test_class_labels_are_matched_by_name():
    dataset = Dataset.from_dict({"text": ["A.", "B.", "C."], "label": [0, 1, -1]})
    dataset = dataset.cast_column("label", ClassLabel(names=["opinion", "Main Event"]))
    assert [row["labels"] for row in rows_in_schema(dataset, ROLE)] == [[["opinion"]], [["Main Event"]], [None]]


def test_a_head_with_the_four_classes_takes_finer_senses():
    task = SENSE | {"labels": ["comparison", "contingency"]}
    (row,) = rows_in_schema([{"arg1": "A.", "arg2": "B.", "label": "Contingency.Cause.Reason"}], task)
    assert (row["labels"], row["senses"]) == (["contingency"], ["Contingency.Cause.Reason"])


@pytest.mark.parametrize(
    ("task", "rows", "message"),
    [
        (ROLE, [{"text": "A.", "label": "opinion"}, {"text": "B.", "label": "opnion"}], "row 1: .*'opnion'"),
        (ROLE, [{"sentences": ["A.", "B."], "labels": ["opinion"]}], "row 0: 1 labels for 2 sentences"),
        (ROLE, [{"sentences": "A."}], "Give a list of strings"),
        (ROLE, [{"words": "A."}], "there is no 'sentences' or 'text' among words"),
        (ROLE, ["A."], "must be a mapping"),
        (SENSE, [{"arg1": "A."}], "there is no 'arg2'"),
    ],
)
def test_a_mistake_names_its_row(task, rows, message):
    with pytest.raises(CorpusError, match=message):
        rows_in_schema(rows, task)
