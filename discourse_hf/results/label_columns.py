"""This module defines the columns that one head has in the result table, and converts predictions to and from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar, cast

import pyarrow as pa

from ..models.result_types import Labels, Prediction
from ..reading.cells import label_name

Row = dict[str, object]
LABEL_LIST = pa.list_(pa.string())
UNLABELLED = "unlabelled"
DECIMALS = 4
_Value = TypeVar("_Value")


def labels_by_head(prediction: Prediction) -> list[Labels]:
    """Return the first head's labels, and then those of any further heads."""
    return [prediction, *prediction.get("tasks", {}).values()]


def is_unlabelled(result: Labels) -> bool:
    """Return whether the labeller gave no answer, as a language model may. Its label or labels are then None."""
    return result.get("labels", result.get("label")) is None


def labels_of(result: Labels) -> list[str]:
    """Return the labels that a head has given. The list is empty for a sentence that it left unlabelled."""
    labels = result["labels"] if "labels" in result else [result["label"]]
    return [label for label in labels or () if label is not None]


@dataclass(frozen=True)
class Head:
    """A head as a table's columns show it. The first head has no `name`, since its columns do not give one."""

    name: str
    labels: tuple[str, ...]
    multilabel: bool

    def column(self, name: str) -> str:
        """Return the name of one of this head's columns."""
        return f"{self.name}.{name}" if self.name else name

    @cached_property
    def indices(self) -> dict[str, int]:
        """Return each label's index, under the model's spelling and under that of `label_name`."""
        return {spell(label): i for spell in (label_name, str) for i, label in enumerate(self.labels)}

    @cached_property
    def label_column(self) -> str:
        """Return the column with the label or labels."""
        return self.column("labels" if self.multilabel else "label")

    @cached_property
    def score_columns(self) -> list[str]:
        """Return the columns with each label's probability."""
        return [self.column(f"score_{label}") for label in self.labels]

    def columns(
        self, *, label: _Value, score: _Value, scores: Iterable[_Value] | None, unlabelled: _Value
    ) -> dict[str, _Value]:
        """Return the values that this head has columns for, under the columns' names and in their order.

        A value may be a cell, a whole column or a column's type.

        Args:
            label: The chosen label, or the chosen labels of a multilabel head.
            score: The probability of the chosen label. A multilabel head has no such column.
            scores: The probability of each label, or None for a labeller that gives none.
            unlabelled: Whether the labeller gave no answer. This column replaces the probabilities where there are
                none, since a spreadsheet cannot tell a missing list of labels from an empty one.
        """
        columns = {self.label_column: label}
        if scores is None:
            return columns | {self.column(UNLABELLED): unlabelled}
        if not self.multilabel:
            columns[self.column("score")] = score
        return columns | dict(zip(self.score_columns, scores, strict=True))


@dataclass(frozen=True)
class LabelColumns:
    """The columns of one head in a run's result table."""

    head: Head
    has_scores: bool

    @property
    def types(self) -> dict[str, pa.DataType]:
        """Return the columns in their order, with their types."""
        return self.head.columns(
            label=LABEL_LIST if self.head.multilabel else pa.string(),
            score=pa.float64(),
            scores=[pa.float64()] * len(self.head.labels) if self.has_scores else None,
            unlabelled=pa.int64(),
        )

    def cells(self, result: Labels) -> Row:
        """Return a result's cells. Probabilities are rounded to four decimals."""
        head = self.head
        return head.columns(
            label=result["labels"] if head.multilabel else result["label"],
            score=round(result["score"], DECIMALS) if self.has_scores and not head.multilabel else None,
            scores=[round(result["scores"][label], DECIMALS) for label in head.labels] if self.has_scores else None,
            unlabelled=int(is_unlabelled(result)),
        )

    def result(self, row: Row) -> Labels:
        """Return the result that a row's cells stand for."""
        head = self.head
        result = {"labels" if head.multilabel else "label": row[head.label_column]}
        if self.has_scores:
            if not head.multilabel:
                result["score"] = row[head.column("score")]
            result["scores"] = {label: row[name] for label, name in zip(head.labels, head.score_columns, strict=True)}
        return cast(Labels, result)  # the table's schema gives each cell its type
