"""The rows of a corpus that is kept as a table."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ...reading.tables.formats import TABLE_FORMATS, read_table
from ...reading.tables.records import BadRecord, NoHeaderError, Record
from ..labelling.senses import snake_case

# For each column that is needed, the names that it may have.
Needed = Sequence[Sequence[str]]
Row = tuple[str, dict[str, Any]]


def cell_text(cell: Any) -> str:
    """A spreadsheet's 1.0 is `1`, and white space is made plain."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if cell is None or cell != cell else " ".join(str(cell).replace("\ufeff", "").split())


def first_of(names: Iterable[str], row: dict[str, Any]) -> str | None:
    return next((name for name in names if name in row), None)


def table_records(file: SourceFile, needed: Needed, sheet: str | None = None) -> Iterator[Record]:
    """A bad record is an error."""

    def score(cells: Sequence[str]) -> int:
        found = set(map(snake_case, cells))
        return sum(not found.isdisjoint(names) for names in needed)

    kind = TABLE_FORMATS[file.path.suffix.lower()]
    try:
        for record in read_table(io.BytesIO(file.read_bytes()), str(file), kind, score, sheet=sheet):
            if isinstance(record, BadRecord):
                raise CorpusError(str(record))
            yield record
    except NoHeaderError as error:
        raise CorpusError(
            f"{file} needs the columns {', '.join(names[0] for names in needed)}; it has "
            f"{', '.join(name[:40] for name in error.columns[:30])}. Add a header row, or name them in the options."
        ) from error


def table_rows(file: SourceFile, needed: Needed, sheet: str | None = None) -> Iterator[Row]:
    """Each row's place, and its values under their column names in snake case."""
    rows = [named_row(record.place, record.values) for record in table_records(file, needed, sheet)]
    return complete_rows(rows, needed)


def named_row(place: str, values: dict[str, Any]) -> Row:
    return place, {snake_case(name): value for name, value in values.items()}


def complete_rows(rows: Sequence[Row], needed: Needed) -> Iterator[Row]:
    """A row that ends early, as hand-made ones do where the last cell is empty, gets every column of the table."""
    columns = dict.fromkeys(name for _, row in rows for name in row)
    for names in needed if rows else ():
        if first_of(names, columns) is None:
            raise CorpusError(
                f"{rows[0][0]}: there is no {names[0]!r} among {', '.join(list(columns)[:30])}. "
                "Add that column, or name yours in the options."
            )
    return ((place, {**columns, **row}) for place, row in rows)
