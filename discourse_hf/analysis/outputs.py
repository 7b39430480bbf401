"""Writes a table as CSV or as a workbook, and a page, without replacing anything unasked."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from .._runtime.files import atomic_write, check_replaceable
from ..models.errors import UserError
from ..reading.inputs import is_among
from ..results.checked import holds_labels
from ..results.exports import CsvExport, csv_rows

_SUFFIXES = (".csv", ".xlsx", ".html", ".htm")


def check_output(output: str | os.PathLike[str] | None, overwrite: bool, inputs: Iterable[Any]) -> Path | None:
    """Everything that can be refused before any work is done."""
    if output is None:
        return None
    path = Path(output)
    if path.suffix.lower() not in _SUFFIXES or path.is_dir():
        raise UserError(f"cannot write {path}. Name a file that ends in .xlsx, .csv or .html.")
    if path.exists():
        if is_among(path, inputs):
            raise UserError(f"{path} is also an input. Give --output another name.")
        if holds_labels(path):
            raise UserError(f"{path} holds a coder's labels, so it is never replaced. Choose another name.")
        if not overwrite:
            raise UserError(f"{path} exists. Replace it with --overwrite, or choose another name.")
        check_replaceable(path)
    return path


def is_page(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() in (".html", ".htm")


def rows_of(frame: pd.DataFrame) -> list[list[Any]]:
    """The header and the rows, as Python's own types, with an empty cell for what is missing."""
    return [list(frame), *frame.astype(object).where(frame.notna(), "").to_numpy().tolist()]


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        partial.write_bytes(text.encode("utf-8", "backslashreplace"))


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    write_text(path, CsvExport.file_mark + csv_rows(rows_of(frame)))
