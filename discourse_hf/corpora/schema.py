"""The documents schema: what every sentence-level corpus is turned into."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from datasets import ClassLabel, Dataset, Features, List, Value

SPLITS = ("train", "validation", "test")
SENTENCE_COLUMNS = ("sentences", "labels", "paragraph", "offsets")


@dataclass(frozen=True, kw_only=True)
class Document:
    """One row. For a sentence's labels, `[]` means that none applies and `None` that it was not annotated."""

    id: str
    headline: str
    sentences: list[str]
    labels: list[list[str] | None]
    paragraph: list[int] | None = None
    offsets: list[tuple[int, int]] | None = None
    metadata: dict[str, str] = field(default_factory=lambda: {"domain": "", "outlet": ""})


def document_features(labels: Sequence[str]) -> Features:
    return Features(
        id=Value("string"),
        headline=Value("string"),
        sentences=List(Value("string")),
        labels=List(List(ClassLabel(names=list(labels)))),
        paragraph=List(Value("int32")),
        offsets=List(List(Value("int32"))),
        metadata={"domain": Value("string"), "outlet": Value("string")},
    )


def label_names(dataset: Dataset) -> list[str]:
    return list(dataset.features["labels"].feature.feature.names)


def named_rows(dataset: Any) -> list[Any]:
    """The rows, with `ClassLabel` indices as names, since a model may order its labels differently."""
    feature: Any = (getattr(dataset, "features", None) or {}).get("labels")
    while hasattr(feature, "feature"):
        feature = feature.feature
    if not (names := getattr(feature, "names", None)):
        return list(dataset)

    def named(labels: Any) -> Any:
        if isinstance(labels, list):
            return [named(label) for label in labels]
        return None if labels is None or labels < 0 else names[labels]

    return [{**row, "labels": named(row["labels"])} for row in dataset]
