"""This module reads the rows of a corpus that is stored as a table."""

from collections.abc import Iterator, Sequence
from typing import Unpack

from ...reading.cells import cell_text
from ...reading.columns import find_named
from ...reading.errors import CorpusError
from ...reading.file_types import named_format
from ...reading.sources import SourceFile
from ...reading.tables.formats import TABLE_FORMATS, TableLayout, read_records
from ...reading.tables.records import BadRecord, HeaderScore, NoHeaderError, Record


def is_table(file: SourceFile) -> bool:
    """Return whether a file's extension is that of a table."""
    return named_format(file) in TABLE_FORMATS.values()


def table_records(
    file: SourceFile, score: HeaderScore, needed: Sequence[str], **layout: Unpack[TableLayout]
) -> Iterator[Record]:
    """Yield the records of a table. A corpus is used whole, so a bad record is an error."""
    try:
        for record in read_records(file, str(named_format(file)), score, **layout):
            if isinstance(record, BadRecord):
                raise CorpusError(str(record))
            yield record
    except NoHeaderError as error:
        if error.holds_data:
            raise
        raise CorpusError(
            f"{file} needs the columns {', '.join(needed)}; it has "
            f"{', '.join(cell_text(name)[:40] for name in error.columns[:30])}. "
            "Add a header row, or name them in the options."
        ) from error


def table_rows(
    file: SourceFile, needed: Sequence[str], optional: Sequence[str] = (), **layout: Unpack[TableLayout]
) -> Iterator[tuple[str, dict[str, object]]]:
    """Return each row's place and its cells under the wanted names, however the file spells those names."""

    def score(cells: Sequence[str]) -> int:
        return sum(find_named(name, cells) is not None for name in needed)

    records = list(table_records(file, score, needed, **layout))
    names = checked_columns(records, needed)
    columns = {name: find_named(name, names) or "" for name in (*needed, *optional)}
    return ((row.place, {name: row.values.get(column) for name, column in columns.items()}) for row in records)


def checked_columns(records: Sequence[Record], needed: Sequence[str]) -> list[str]:
    """Return the names of all columns, and refuse a table that lacks a `needed` one.

    Every row is examined, since a row that was written by hand ends early if its last cell is empty.
    """
    names = list(dict.fromkeys(name for record in records for name in record.values))
    for name in needed if records else ():
        if find_named(name, names) is None:
            raise missing_column(name, names, records[0].place)
    return names


def missing_column(name: str, names: Sequence[str], place: str) -> CorpusError:
    """Return the error for a table that lacks the column `name`."""
    return CorpusError(
        f"{place}: there is no {name!r} among {', '.join(names[:30])}. Add that column, or name yours in the options."
    )
