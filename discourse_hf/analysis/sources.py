"""Tables that are given as a file or as a DataFrame."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import TypeAlias

import pandas as pd

from ..reading.cells import unguarded
from ..reading.file_types import format_of
from ..reading.sources import SourceFile
from ..reading.tables.formats import TABLE_FORMATS, read_table
from ..reading.tables.records import BadRecord, HeaderScore, Record

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame


def name_of(source: Source, otherwise: str = "the frame") -> str:
    return otherwise if isinstance(source, pd.DataFrame) else str(source)


def table_file(path: Path, score: HeaderScore) -> SourceFile:
    """With its format."""
    if not path.is_file():
        raise ValueError(f"{path} {'is not a file' if path.exists() else 'does not exist'}. Name a saved file.")
    place = (str(path), PurePosixPath(path.name), path)
    if (kind := format_of(SourceFile(*place), score, None)) not in TABLE_FORMATS.values():
        page = "; the coding page saves a CSV" if kind == "html" else ""
        raise ValueError(f"{path} is not a table. Give a .csv, .jsonl, .xlsx or .parquet file{page}.")
    return SourceFile(*place, format=kind)


def file_records(file: SourceFile, score: HeaderScore) -> Iterator[Record]:
    """A bad record is an error: a share would be wrong without it."""
    with file.open(random_access=file.format in ("xlsx", "parquet")) as stream:
        for record in read_table(stream, file.name, str(file.format), score):
            if isinstance(record, BadRecord):
                raise ValueError(str(record))
            if file.format == "csv":
                record = Record(record.place, {name: unguarded(cell) for name, cell in record.values.items()})
            yield record
