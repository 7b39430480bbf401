"""This module converts between one head's result for a sentence or pair and its columns in the result table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from ..models.task import Task

# A result is the prediction for one sentence or pair, as the pipelines give it. A head's label is None if it gave none.
Result = Mapping[str, Any]
Row = dict[str, Any]
LABEL_LIST = pa.list_(pa.string())
UNLABELLED = "unlabelled"
_DECIMALS = 4


def results_of(sentence: Result) -> list[Result]:
    """Return the first head's result, and then those of any further heads."""
    return [sentence, *sentence.get("tasks", {}).values()]


def labels_of(result: Result) -> list[str]:
    """Return the labels that a head has given. The list is empty for a sentence that it left unlabelled."""
    labels = result["labels"] if "labels" in result else [result["label"]]
    return [label for label in labels or () if label is not None]


@dataclass(frozen=True)
class LabelColumns:
    """The columns of one head: its label or labels, and then its scores. Their names begin with `prefix`.

    A labeller without scores may also leave a sentence unlabelled. It has the column `unlabelled` in place of the
    scores, since a spreadsheet cannot tell a missing list of labels from an empty one.
    """

    head: Task
    prefix: str
    has_scores: bool

    @cached_property
    def _key(self) -> str:
        return "labels" if self.head["type"] == "multilabel" else "label"

    @cached_property
    def _score_columns(self) -> dict[str, str]:
        return {label: f"{self.prefix}score_{label}" for label in self.head["labels"]}

    @property
    def label_column(self) -> str:
        """Return the name of the column that holds the label or labels."""
        return self.prefix + self._key

    @property
    def types(self) -> dict[str, pa.DataType]:
        """Return the columns in their order, with their types."""
        types = {self.label_column: LABEL_LIST if self._key == "labels" else pa.string()}
        if not self.has_scores:
            return types | {self.prefix + UNLABELLED: pa.int64()}
        if self._key == "label":
            types[f"{self.prefix}score"] = pa.float64()
        return types | dict.fromkeys(self._score_columns.values(), pa.float64())

    def cells(self, result: Result) -> Row:
        """Return a result's cells. Probabilities are rounded to four decimals."""
        cells = {self.label_column: result[self._key]}
        if not self.has_scores:
            return cells | {self.prefix + UNLABELLED: int(result[self._key] is None)}
        if self._key == "label":
            cells[f"{self.prefix}score"] = round(result["score"], _DECIMALS)
        scores = result["scores"]
        return cells | {column: round(scores[label], _DECIMALS) for label, column in self._score_columns.items()}

    def result(self, row: Row) -> dict[str, Any]:
        """Return the result that a row's cells stand for."""
        result = {self._key: row[self.label_column]}
        if not self.has_scores:
            return result
        if self._key == "label":
            result["score"] = row[f"{self.prefix}score"]
        return result | {"scores": {label: row[column] for label, column in self._score_columns.items()}}
