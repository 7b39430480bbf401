"""This module holds one head's predictions for each sentence of an archive, and marks those without a usable label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..reading.cells import MISSING_MARKS, label_name, labels_in
from .codebook import NONE_APPLIES
from .label_columns import Head

# This replaces a label cell where the column `unlabelled` says that the labeller gave no answer.
UNLABELLED_CELL = "\x1aunlabelled"


def labels_in_cell(cell: str, head: Head) -> list[str] | None:
    """Return the labels that a cell names, or None where the label is missing."""
    known = head.indices
    if cell in known or label_name(cell) in known:
        return [cell]
    if cell == UNLABELLED_CELL or cell.strip() in MISSING_MARKS:
        return None
    if not head.multilabel:
        return [cell] if label_name(cell) else None
    if label_name(cell) in NONE_APPLIES:
        return []
    has_plain_labels = not set("".join(head.labels)) & set(";,")
    return labels_in(cell, "|;," if has_plain_labels else "|") or []


def label_indices(labels: Sequence[str], head: Head) -> list[int] | None:
    """Return the labels' positions among the head's, or None if the head lacks one of them."""
    known = head.indices
    columns = [known.get(label, known.get(label_name(label), -1)) for label in labels]
    return None if -1 in columns else columns


@dataclass(frozen=True)
class Tags:
    """One head's predictions for every sentence.

    Attributes:
        head: Its labels. Those of a labeller without scores are the ones that it gave, until `with_labels` sets them.
        cells: Each sentence's label cell, as it was written.
        places: For each distinct cell, the place in the file where it first stands.
        scores: The probabilities as (sentences, labels), or None where the labeller gives none.
    """

    head: Head
    cells: pd.Categorical
    places: Sequence[str]
    scores: np.ndarray | None

    def with_labels(self, labels: Sequence[str]) -> "Tags":
        """Set the labels of a labeller without scores. Any other answer then counts as unknown."""
        return self if self.scores is not None else replace(self, head=replace(self.head, labels=tuple(labels)))

    @cached_property
    def chosen(self) -> np.ndarray:
        """Return a boolean array (sentences, labels) of the chosen labels. An unlabelled sentence has none."""
        table = np.zeros((len(self._columns), len(self.head.labels)), dtype=bool)
        for row, columns in zip(table, self._columns, strict=True):
            row[columns or []] = True
        return table[self.cells.codes]

    @cached_property
    def unlabelled(self) -> np.ndarray:
        """Return a boolean array that marks each sentence whose label is missing or unknown."""
        return np.array([columns is None for columns in self._columns])[self.cells.codes]

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Return the scores, or else the labels as 0 and 1. An unlabelled sentence gets the mean of the others."""
        values = self.chosen if self.scores is None else self.scores
        if not self.unlabelled.any():
            return values
        mean = values[~self.unlabelled].mean(0, dtype=float) if not self.unlabelled.all() else 0
        return np.where(self.unlabelled[:, None], mean, values).astype(np.float32)

    def missing(self) -> tuple[int, str]:
        """Count the sentences without a label, and return the place of the first as well."""
        codes = [code for code, labels in enumerate(self._labels) if labels is None]
        return self._count(codes), self.places[codes[0]] if codes else ""

    def unknown(self) -> tuple[int, str, str]:
        """Count the sentences with a label that the head lacks, and return the first one's place and cell as well."""
        codes = [code for code, labels in enumerate(self._labels) if labels and self._columns[code] is None]
        if not codes:
            return 0, "", ""
        return self._count(codes), self.places[codes[0]], self.cells.categories[codes[0]]

    def _count(self, codes: Sequence[int]) -> int:
        return int(np.isin(self.cells.codes, codes).sum())

    @cached_property
    def _labels(self) -> list[list[str] | None]:
        return [labels_in_cell(cell, self.head) for cell in self.cells.categories]

    @cached_property
    def _columns(self) -> list[list[int] | None]:
        return [None if labels is None else label_indices(labels, self.head) for labels in self._labels]
