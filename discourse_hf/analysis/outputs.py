"""This module writes the tables and pages of `sample` and `shares`, and checks their paths beforehand."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from .._runtime.files import atomic_write
from ..models.errors import UserError
from ..results import guard
from ..results.exports import CsvExport, csv_rows

_SUFFIXES = (".csv", ".xlsx", ".html", ".htm")
_BLOCK_ROWS = 20_000


def check_output(
    output: str | os.PathLike[str] | None, overwrite: bool, inputs: Iterable[object], option: str = "--output"
) -> Path | None:
    """Refuse an output that cannot or may not be written, before any work is done."""
    if output is None:
        return None
    path = Path(output)
    if path.suffix.lower() not in _SUFFIXES:
        raise UserError(f"cannot write {path}. Name a file that ends in .xlsx, .csv or .html.")
    guard.check_output(path, overwrite=overwrite, inputs=inputs, option=option)
    return path


def is_page(path: Path | None) -> bool:
    """Return whether the path names an HTML page."""
    return path is not None and path.suffix.lower() in (".html", ".htm")


def rows_of(frame: pd.DataFrame) -> list[list[object]]:
    """Return the header and the rows, as Python's own types, with an empty cell for what is missing."""
    return [list(frame), *frame.astype(object).where(frame.notna(), "").to_numpy().tolist()]


def write_text(path: Path, text: str) -> None:
    """Write a text file atomically, in UTF-8."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        partial.write_bytes(text.encode("utf-8", "backslashreplace"))


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    """Write a table atomically, as a CSV file that Excel opens correctly."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial, partial.open("wb") as stream:
        stream.write(CsvExport.file_mark.encode())
        stream.writelines(csv_blocks(frame))


def csv_blocks(frame: pd.DataFrame) -> Iterator[bytes]:
    """Yield a table as CSV, some rows at a time, since it may have a row for each sentence of an archive."""
    yield csv_rows([list(frame)]).encode("utf-8", "backslashreplace")
    for start in range(0, len(frame), _BLOCK_ROWS):
        yield csv_rows(rows_of(frame.iloc[start : start + _BLOCK_ROWS])[1:]).encode("utf-8", "backslashreplace")
