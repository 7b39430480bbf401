"""Sorts articles into groups by their kept columns."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..models.suggestions import unknown_name
from ..reading.cells import MISSING_MARKS, cell_text, label_name
from ..reading.dates import PERIODS, periods_of
from ..results.tagged import Tagged

logger = logging.getLogger(__name__)

MISSING = "(missing)"
_NO_DATE = ("", "NaT", *MISSING_MARKS)


@dataclass(frozen=True)
class Groups:
    """`values` has a row for each group, in order; `of_article` gives each article's row."""

    values: pd.DataFrame
    of_article: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def name(self, group: int) -> str:
        return ", ".join(self.values.iloc[group]) or "all articles"

    def by(self, names: Sequence[str]) -> "Groups":
        """Coarser groups, by some of the columns."""
        coarser = _grouped(self.values[list(names)])
        return Groups(coarser.values, coarser.of_article[self.of_article])


def split_period(name: str) -> tuple[str, str | None]:
    """`date:year` as its column and its period. A column such as `dc:creator` stays whole."""
    column, _, period = name.rpartition(":")
    if column and period.lower() in ("day", "decade", "years", "quarters", "months", "weeks"):
        raise ValueError(f"--by {name}: {unknown_name('period', period, PERIODS)}")
    return (column, period.lower()) if column and period.lower() in PERIODS else (name, None)


def columns_for(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(split_period(name)[0] for name in names))


def find_groups(tagged: Tagged, names: Sequence[str], date_format: str | None = None) -> Groups:
    values = {}
    for name in names:
        column, period = split_period(name)
        cells = tagged.kept[column].map(cell_text).str.normalize("NFC")
        if period:
            firsts = cells[~cells.isin(_NO_DATE)].drop_duplicates()
            ids = tagged.articles["id"][firsts.index]
            places = [f"{tagged.name}, {column} of article {identifier!r}" for identifier in ids]
            cells = cells.map(periods_of(dict(zip(firsts, places, strict=True)), period, date_format)).fillna("")
        else:
            _note_spellings(cells, column)
        if missing := cells.eq("").sum():
            logger.warning("%s: articles with no %s are grouped under %s (%d)", tagged.name, column, MISSING, missing)
        values[name] = cells.replace("", MISSING)
    return _grouped(pd.DataFrame(values, index=tagged.articles.index))


def _note_spellings(cells: pd.Series, column: str) -> None:
    seen: dict[str, str] = {}
    for value in cells.unique():
        if (other := seen.setdefault(label_name(value), value)) != value:
            logger.warning("%s has both %r and %r, which are counted as two groups", column, other, value)
            return


def _grouped(values: pd.DataFrame) -> Groups:
    if values.columns.empty:
        return Groups(pd.DataFrame(index=range(1)), np.zeros(len(values), dtype=int))
    rows = list(values.itertuples(index=False, name=None))
    order = {row: i for i, row in enumerate(sorted(set(rows), key=lambda row: list(map(_natural, row))))}
    return Groups(pd.DataFrame(list(order), columns=values.columns), np.array([order[row] for row in rows]))


def _natural(value: str) -> tuple[bool, str, str]:
    """Page 2 comes before page 10, and what is missing comes last."""
    return value == MISSING, re.sub(r"\d+", lambda digits: digits[0].zfill(20), value.casefold()), value
