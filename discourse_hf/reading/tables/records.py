"""This module defines the records that table readers yield, and the rules that CSV files and spreadsheets share."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from ..cells import unguarded
from ..columns import plain, usual_columns
from ..errors import CorpusError

logger = logging.getLogger(__name__)

MAX_RECORD_CHARACTERS = 30_000_000
HEADER_SEARCH_ROWS = 50
_PEEKED_ROWS = 200
_MAX_TRACKED_COLUMNS = 1000
_VALUE = re.compile(r"[-+]?\d[\d.,:/ T-]*|https?://.*")
_PROSE = re.compile(r"\S \S+ \S*[.!][\"'”’)]*(?: |$)|[。।]")

# A header score counts the cells of a row that are column names known to the caller. It is 0 if the row cannot be the
# header.
HeaderScore = Callable[[Sequence[str]], int]


@dataclass(frozen=True)
class Record:
    """One row of a table. `place` says where it is, for messages, and `values` maps column names to cells."""

    place: str
    values: dict[str, object]
    after_blank_row: bool = False

    def unguarded(self) -> "Record":
        """Return a row of this package's own CSV without the apostrophes that were put before formulas."""
        return Record(self.place, {name: unguarded(cell) for name, cell in self.values.items()})


@dataclass(frozen=True)
class BadRecord:
    """A record that cannot be used. Reading goes on after it."""

    place: str
    problem: str

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"


class NoHeaderError(CorpusError):
    """The error for a table in which none of the first rows names a wanted column.

    `columns` is the row that looks most like a header. `holds_data` says that no row looks like one.
    """

    def __init__(self, source: str, rows: Sequence[Sequence[object]], *, holds_data: bool = False) -> None:
        super().__init__(
            f"{source} has no header row. Add one, or give --no-header and each column's number, as in "
            "--text-column 3 (for a corpus: header=false, text_column=3)."
            if holds_data
            else f"{source} has no header row with the wanted columns."
        )
        self.columns = max(([name for name in column_names(row) if name] for row in rows), key=len, default=[])
        self.holds_data = holds_data


class Table:
    """A stream of records that can be iterated once, and whose `first` good records can be inspected beforehand.

    `names` are the columns seen so far, since in JSON each record has its own. If no header was found, they are the
    cells of the likeliest header row, and there are no records.
    """

    def __init__(self, records: Iterable[Record | BadRecord], source: str) -> None:
        self.source = source
        self.names: list[str] = []
        self._rest, self._held, size = self._track_columns(records), [], 0
        try:
            for record in islice(self._rest, _PEEKED_ROWS):
                self._held.append(record)
                cells = record.values.values() if isinstance(record, Record) else ()
                if (size := size + sum(len(cell) for cell in cells if isinstance(cell, str))) > MAX_RECORD_CHARACTERS:
                    break
        except NoHeaderError as error:
            if error.holds_data:
                raise
            self.names = error.columns or ["(none)"]
        self.first = [record for record in self._held if isinstance(record, Record)]

    def __iter__(self) -> Iterator[Record | BadRecord]:
        return chain(self._held, self._rest)

    def listing(self) -> str:
        """Return the first column names as text for an error message."""
        return ", ".join(name[:40] for name in self.names[:30])

    def _track_columns(self, records: Iterable[Record | BadRecord]) -> Iterator[Record | BadRecord]:
        known: set[str] = set()
        for record in records:
            if isinstance(record, Record) and len(known) < _MAX_TRACKED_COLUMNS:
                self.names += [name for name in record.values if name not in known]
                known.update(record.values)
            yield record


def column_names(cells: Sequence[object]) -> list[str]:
    """Return a row's cells as strings, without surrounding white space or byte-order marks."""
    return ["" if cell is None else str(cell).replace("\ufeff", "").strip() for cell in cells]


def is_marker(cells: Sequence[object]) -> bool:
    """Return whether a row is only a line such as `###12316426`, which opens a document in PubMed RCT's layout."""
    filled = list(filter(None, column_names(cells)))
    return len(filled) == 1 and filled[0].startswith("###")


def numbered_columns(width: int) -> list[str]:
    """Return the names `1`, `2` and so on for the columns of a table without a header."""
    return [str(number + 1) for number in range(width)]


def find_header(rows: Sequence[Sequence[object]], score: HeaderScore) -> tuple[int, int]:
    """Return the best score among the rows that could be the header, and the index of the first row that has it."""
    table = list(map(column_names, rows))
    best, header = 0, 0
    for index, names in enumerate(table):
        # A column may be asked for by number, and a row of data that happens to hold that number is no header.
        may_count = all(name.isdigit() or not name for name in names) or not (index or _holds_prose(names))
        found = score(names if may_count else [name for name in names if not name.isdigit()])
        if found > best and not _is_data_row(table, index, score):
            best, header = found, index
    return best, header


def _is_data_row(table: Sequence[Sequence[str]], index: int, score: HeaderScore) -> bool:
    """Return whether a row is data that happens to hold a usual column name, such as the document type `Article`.

    A header needs two of three signs: no row above it is as wide; it holds no sentence, number or URL; and a second
    usual name or the sentences below it confirm it.
    """
    names = table[index]
    usual = [at for at, name in enumerate(names) if usual_columns("text", [name]) or plain(name) == "abstract"]
    if not usual or score([name for at, name in enumerate(names) if at not in usual]):
        return False
    width, above = _width(names), [row for row in table[:index] if any(row)]
    is_first = all(_width(row) < width for row in above)
    has_rival = any(_width(row) > width or (_width(row) == width > 1 and not _holds_data(row)) for row in above)
    below = [row[at] for row in table[index + 1 :] for at in usual if at < len(row)]
    is_confirmed = score(names) > 2 or (
        not has_rival and any(cell.count(" ") > 1 or _holds_prose([cell]) for cell in below)
    )
    return is_first + (not _holds_data(names)) + is_confirmed < 2


def _width(names: Sequence[str]) -> int:
    return max((at for at, name in enumerate(names, 1) if name), default=0)


def _holds_data(cells: Sequence[str]) -> bool:
    return _holds_prose(cells) or any(map(_VALUE.fullmatch, cells))


def starts_with_data(rows: Sequence[Sequence[object]]) -> bool:
    """Return whether the first row of the table's full width holds sentences, which a header does not."""
    filled = [[name for name in column_names(row) if name] for row in rows]
    widths = Counter(map(len, filter(None, filled))).most_common(1)
    return bool(widths) and _holds_prose(next(row for row in filled if len(row) >= widths[0][0]))


def _holds_prose(cells: Sequence[str]) -> bool:
    return any(len(cell) > 200 or _PROSE.search(cell) for cell in cells)


def rows_to_records(
    rows: Iterable[tuple[str, Sequence[object]] | BadRecord], header: int | list[str], source: str
) -> Iterator[Record | BadRecord]:
    """Yield the rows as records. `header` is the index of the header row, or the names for a table that has none.

    Empty rows and repetitions of the header are skipped.
    """
    header_index, names = (header, []) if isinstance(header, int) else (-1, header)
    titles, blank = 0, False
    for index, row in enumerate(rows):
        cells = [] if isinstance(row, BadRecord) else column_names(row[1])
        if index < header_index:
            titles += any(cells)
        elif isinstance(row, BadRecord):
            yield row
        elif index == header_index:
            names = cells
            if twice := [name for name, count in Counter(names).items() if name and count > 1]:
                raise CorpusError(f"{row[0]}: two columns are named {twice[0]!r}. Rename one.")
            if titles:
                logger.warning("%s: passed over %d title rows above the header", source, titles)
        elif any(cells[len(names) :]) and (repaired := _merge_funding_texts(names, row[1])):
            yield Record(row[0], dict(zip(names, repaired, strict=True)), blank)
        elif any(cells[len(names) :]):
            yield BadRecord(
                row[0],
                f"{len(cells)} cells under {len(names)} columns. Put quotes around a cell that holds the separator.",
            )
        elif any(cells) and (cells != names or header_index < 0):
            yield Record(row[0], {name: cell for name, cell in zip(names, row[1], strict=False) if name}, blank)
        blank = not any(cells)


def _merge_funding_texts(names: Sequence[str], cells: Sequence[object]) -> list[object] | None:
    """Repair a row of Scopus, which writes a cell for each funding text even where its header has too few columns.

    The further texts are joined to the last that has a column. Return None for a row of any other table.
    """
    funding = [at for at, name in enumerate(names) if name.startswith("Funding Text")]
    if not funding or list(names[-2:]) != ["Source", "EID"] or cells[-2] != "Scopus":
        return None
    start, end = funding[-1], funding[-1] + 1 + len(cells) - len(names)
    return [*cells[:start], " ".join(filter(None, column_names(cells[start:end]))), *cells[end:]]
