"""What the readers of tables give, and the rules that CSV files and spreadsheets share."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import CorpusError

logger = logging.getLogger(__name__)

MAX_RECORD_CHARACTERS = 30_000_000
HEADER_SEARCH_ROWS = 50

# How many of a row's cells are column names that the caller knows; 0 if the row cannot be the header.
HeaderScore = Callable[[Sequence[str]], int]


@dataclass(frozen=True)
class Record:
    place: str
    values: dict[str, Any]


@dataclass(frozen=True)
class BadRecord:
    """A record that cannot be used. Reading goes on after it."""

    place: str
    problem: str

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"


class NoHeaderError(CorpusError):
    """None of a table's first rows names a wanted column. `columns` is the row that looks most like a header."""

    def __init__(self, source: str, rows: Sequence[Sequence[Any]]) -> None:
        super().__init__(f"{source} has no header row with the wanted columns.")
        self.columns = max(([name for name in column_names(row) if name] for row in rows), key=len, default=[])


def column_names(cells: Sequence[Any]) -> list[str]:
    return ["" if cell is None else str(cell).replace("\ufeff", "").strip() for cell in cells]


def find_header(rows: Sequence[Sequence[Any]], score: HeaderScore) -> tuple[int, int]:
    """The best score among the rows, and the index of the first row that has it."""
    scores = [score(column_names(row)) for row in rows]
    best = max(scores, default=0)
    return best, scores.index(best) if best else 0


def rows_to_records(
    rows: Iterable[tuple[str, Sequence[Any]] | BadRecord], header_index: int, source: str
) -> Iterator[Record | BadRecord]:
    """Rows (each with its place) under their header. Empty rows, and the header repeated, are not records."""
    header: list[str] = []
    titles = 0
    for index, row in enumerate(rows):
        cells = [] if isinstance(row, BadRecord) else column_names(row[1])
        if index < header_index:
            titles += any(cells)
        elif isinstance(row, BadRecord):
            yield row
        elif index == header_index:
            header = cells
            if twice := [name for name in header if name and header.count(name) > 1]:
                raise CorpusError(f"{row[0]}: two columns are named {twice[0]!r}. Rename one.")
            if titles:
                logger.warning("%s: passed over %d title rows above the header", source, titles)
        elif any(cells[len(header) :]):
            yield BadRecord(
                row[0],
                f"{len(cells)} cells under {len(header)} columns. Put quotes around a cell that holds the separator.",
            )
        elif any(cells) and cells != header:
            yield Record(row[0], {name: cell for name, cell in zip(header, row[1], strict=False) if name})
