"""This module reads a table of any format, by choosing the reader for that format."""

from collections.abc import Iterator
from typing import IO, TypedDict, Unpack

from ..cells import with_dotted_names
from ..decoding import open_text
from ..errors import UnreadableError
from ..sources import SourceFile
from .delimited import SEPARATORS, read_delimited
from .json_files import read_json
from .records import BadRecord, HeaderScore, Record

TABLE_FORMATS = {
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".csv": "csv",
    ".tsv": "csv",
    ".tab": "csv",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".parquet": "parquet",
}


class TableLayout(TypedDict, total=False):
    """The keyword arguments of `read_table`, which say how a table is stored."""

    encoding: str | None
    sheet: str | None
    header: bool
    delimiter: str | None


def read_table(
    stream: IO[bytes],
    source: str,
    kind: str,
    score: HeaderScore,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool = True,
    delimiter: str | None = None,
) -> Iterator[Record | BadRecord]:
    """Return the records of a table in the format `kind`.

    Without a `header`, the columns of a CSV file or a sheet are named by their numbers, from 1.
    """
    if kind == "xlsx":
        from .spreadsheet import read_xlsx  # openpyxl is slow to import

        return read_xlsx(stream, source, score, sheet, header=header)
    if kind == "parquet":
        return _read_parquet(stream, source)
    text = open_text(stream, source, encoding)
    if kind == "json":
        return read_json(text, source, score)
    return read_delimited(text, source, score, header=header, separators=delimiter or SEPARATORS)


def _read_parquet(stream: IO[bytes], source: str) -> Iterator[Record | BadRecord]:
    from pyarrow import ArrowException, parquet  # slow to import

    number = 0
    try:
        # With a buffer, a large row group is read piece by piece.
        table = parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        for values in (row for batch in table.iter_batches(64, use_threads=False) for row in batch.to_pylist()):
            number += 1
            yield Record(f"{source}, row {number}", values)
    except (ArrowException, OSError) as error:
        yield BadRecord(f"{source}, from row {number + 1}", f"not readable as Parquet ({error}). Export it again.")


def read_records(
    file: SourceFile, kind: str, score: HeaderScore, **layout: Unpack[TableLayout]
) -> Iterator[Record | BadRecord]:
    """Yield the records of a file, with dotted names for nested values. Damage ends the table with a `BadRecord`."""
    try:
        with file.open(random_access=kind in ("xlsx", "parquet")) as stream:
            for record in read_table(stream, file.name, kind, score, **layout):
                if isinstance(record, Record):
                    record = Record(record.place, with_dotted_names(record.values), record.after_blank_row)
                yield record
    except UnreadableError as error:
        yield BadRecord(error.place, error.problem)
