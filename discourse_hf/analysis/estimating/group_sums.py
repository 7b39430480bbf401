"""This module sums values over cells. A cell is the sentences that one article has in one group."""

from collections.abc import Iterator

import numpy as np


class Cells:
    """The archive's sentences, gathered by group and, within a group, by the article that owns them.

    `among` marks the sentences to gather; by default all are. `group` and `owner` have an entry for each cell.
    """

    def __init__(self, groups: np.ndarray, owners: np.ndarray, among: np.ndarray | None = None) -> None:
        width = int(owners.max()) + 1
        codes, left_out = groups.astype(np.int64) * width + owners, np.iinfo(np.int64).max
        if among is not None:
            codes[~among] = left_out
        found, self._of_sentence = np.unique(codes, return_inverse=True)
        self.group, self.owner = np.divmod(found[found != left_out], width)

    def sums(self, values: np.ndarray | None = None, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Sum the sentences' `values` within each cell, or count the sentences if no values are given.

        If `rows` is given, only those sentences are used, and `values` has an entry for each of them.
        """
        if values is not None and values.ndim > 1:
            return np.column_stack([self.sums(column, rows) for column in values.T])
        return np.bincount(self._of_sentence[rows], values, len(self.group) + 1)[:-1]

    def groups(self) -> Iterator[tuple[int, slice]]:
        """Yield each group that has sentences, with the range of its cells."""
        groups, starts, counts = np.unique(self.group, return_index=True, return_counts=True)
        return zip(groups.tolist(), map(slice, starts, starts + counts), strict=True)
