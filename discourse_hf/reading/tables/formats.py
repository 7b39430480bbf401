"""Any table, by the extension of its file."""

from collections.abc import Iterator
from typing import IO

from ..decoding import open_text
from .delimited import read_delimited
from .json_records import read_json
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


def read_table(
    stream: IO[bytes],
    source: str,
    kind: str,
    score: HeaderScore,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Iterator[Record | BadRecord]:
    # These two readers' libraries take a second to import.
    if kind == "xlsx":
        from .spreadsheet import read_xlsx

        return read_xlsx(stream, source, score, sheet)
    if kind == "parquet":
        from .parquet import read_parquet

        return read_parquet(stream, source)
    return {"json": read_json, "csv": read_delimited}[kind](open_text(stream, source, encoding), source, score)
