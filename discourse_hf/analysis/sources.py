"""Tables that are given as a file or as a DataFrame."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeAlias

import pandas as pd

from ..reading.tables.formats import TABLE_FORMATS, read_table
from ..reading.tables.records import BadRecord, HeaderScore, Record
from .cells import unguarded

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame


def name_of(source: Source, otherwise: str = "the frame") -> str:
    return otherwise if isinstance(source, pd.DataFrame) else str(source)


def format_of(path: Path) -> str:
    if not path.is_file():
        raise ValueError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}. Name a file.")
    if (kind := TABLE_FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix)) is None:
        fix = "Give a .csv, .jsonl, .xlsx or .parquet file"
        page = "; the coding page saves a CSV" if path.suffix.lower() in (".html", ".htm") else ""
        raise ValueError(f"{path} is not a table. {fix}{page}.")
    return kind


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else partial(open, buffering=2**20)
    try:
        with opener(path, "rb") as stream:
            yield stream
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path}: the gzip data is damaged ({error}). Copy the file again.") from error


def file_records(path: Path, score: HeaderScore) -> Iterator[Record]:
    """A bad record is an error: a share would be wrong without it."""
    kind = format_of(path)
    with opened(path) as stream:
        for record in read_table(stream, str(path), kind, score):
            if isinstance(record, BadRecord):
                raise ValueError(str(record))
            if kind == "csv":
                record = Record(record.place, {name: unguarded(cell) for name, cell in record.values.items()})
            yield record
