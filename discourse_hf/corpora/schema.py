"""This module defines the two schemas that corpora are turned into: documents, and pairs of spans."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import SupportsInt

from datasets import ClassLabel, Dataset, Features, List, Value

from ..models.suggestions import unknown_name
from ..models.task import gold_of
from ..reading.errors import CorpusError

SPLITS = ("train", "validation", "test")
SPLIT_NAMES = {**{name: name for name in SPLITS}, "training": "train", "dev": "validation", "val": "validation"}
SPLIT_NAMES |= {"valid": "validation", "eval": "test"}
UNLABELLED = "unlabelled"
# The losses of transformers ignore this label.
NO_LABEL = "-100"
SENTENCE_COLUMNS = ("sentences", "labels", "paragraph", "offsets")


@dataclass(frozen=True, kw_only=True)
class Document:
    """A row of the documents schema. A sentence's labels are `[]` if none applies, and None if not annotated."""

    id: str
    headline: str
    sentences: list[str]
    labels: list[list[str] | None]
    paragraph: list[int] | None = None
    offsets: list[tuple[int, int]] | None = None
    metadata: dict[str, str] = field(default_factory=lambda: {"domain": "", "outlet": ""})


def document_features(labels: Sequence[str]) -> Features:
    """Return the columns of the documents schema, with these labels."""
    return Features(
        id=Value("string"),
        headline=Value("string"),
        sentences=List(Value("string")),
        labels=List(List(ClassLabel(names=list(labels)))),
        paragraph=List(Value("int32")),
        offsets=List(List(Value("int32"))),
        metadata={"domain": Value("string"), "outlet": Value("string")},
    )


@dataclass(frozen=True, kw_only=True)
class Pair:
    """A row of the pairs schema, which is one relation.

    `senses` are as the corpus writes them. `labels` has two entries for a relation with two senses.
    """

    id: str
    doc_id: str
    arg1: str
    arg2: str
    type: str
    senses: list[str]
    connective: str = ""
    labels: list[str] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=lambda: {"domain": "", "direction": ""})


@dataclass(frozen=True, kw_only=True)
class PairInSentences(Pair):
    """A relation with the sentences in which its arguments lie."""

    arg1_sentence: str
    arg2_sentence: str


def pair_features(labels: Sequence[str]) -> Features:
    """Return the columns of the pairs schema, with these labels."""
    return Features(
        **dict.fromkeys(("id", "doc_id", "arg1", "arg2", "type", "connective"), Value("string")),
        senses=List(Value("string")),
        labels=List(ClassLabel(names=list(labels))),
        metadata={"domain": Value("string"), "direction": Value("string")},
    )


def without_folders(ids: Sequence[str]) -> list[str]:
    """Shorten the ids that are absolute paths, so that they can be shared without showing local folders.

    Each path keeps only as many of its last parts as are needed to keep the ids distinct.
    """
    paths = {name: re.split(r"[/\\]+", name)[1:] for name in ids if re.match(r"([A-Za-z]:)?[/\\]", name)}
    for count in range(1, max(map(len, paths.values()), default=0) + 1):
        short = ["/".join(paths[name][-count:]) if name in paths else name for name in ids]
        if len(set(short)) == len(set(ids)):
            return short
    numbered = {name: f"file {number}" for number, name in enumerate(paths, 1)}
    return [numbered.get(name, name) for name in ids]


def split_named(name: object, place: str, *, otherwise: str) -> str:
    """Return the split that a cell names, or `otherwise` if the cell is empty."""
    if not (word := str(name or "").strip().lower()):
        return otherwise
    if word not in SPLIT_NAMES:
        raise CorpusError(f"{place}: {unknown_name('split', name, SPLITS)}")
    return SPLIT_NAMES[word]


def _class_names(feature: object) -> list[str]:
    """Return the names of the `ClassLabel` inside any number of lists, or none for another feature."""
    while hasattr(feature, "feature"):
        feature = feature.feature
    return list(getattr(feature, "names", ()))


def label_names(dataset: Dataset) -> list[str]:
    """Return the names of the `ClassLabel`, or none where the labels are plain values."""
    return _class_names(gold_of(getattr(dataset, "features", None) or {}))


def named_labels(value: object, feature: object) -> object:
    """Return a column's value with its `ClassLabel` indices as names. A negative index means no label."""
    if not (names := _class_names(feature)):
        return value

    def named(labels: object) -> object:
        if isinstance(labels, list):
            return [named(label) for label in labels]
        return names[int(labels)] if isinstance(labels, SupportsInt) and int(labels) >= 0 else None

    return named(value)


def named_rows(dataset: Dataset) -> list[dict[str, object]]:
    """Return the rows with their labels as names, since a model may order its labels differently."""
    if not label_names(dataset):
        return list(dataset)
    column = "labels" if "labels" in dataset.features else "label"
    return [{**row, column: named_labels(row[column], dataset.features[column])} for row in dataset]
