"""Writes a table as CSV or as a workbook, and a page, without replacing anything unasked."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter

from ..atomic import atomic_write
from ..inference.writers import CsvWriter, csv_rows

_SUFFIXES = (".csv", ".xlsx", ".html", ".htm")
_SHEET_ROWS, _CELL_CHARACTERS = 1_048_576, 32_767


def check_output(output: str | os.PathLike[str] | None, overwrite: bool, inputs: Iterable[Any]) -> Path | None:
    """Everything that can be refused before any work is done."""
    if output is None:
        return None
    path = Path(output)
    if path.suffix.lower() not in _SUFFIXES or path.is_dir():
        raise ValueError(f"cannot write {path}. Name a file that ends in .xlsx, .csv or .html.")
    if path.exists():
        if any(isinstance(one, str | os.PathLike) and os.path.exists(one) and path.samefile(one) for one in inputs):
            raise ValueError(f"{path} is also an input. Give --output another name.")
        if not overwrite:
            raise ValueError(f"{path} exists. Replace it with --overwrite, or choose another name.")
    return path


def is_page(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() in (".html", ".htm")


def rows_of(frame: pd.DataFrame) -> list[list[Any]]:
    """With the header, and as Python's own types."""
    return [list(frame), *frame.astype(object).to_numpy().tolist()]


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        partial.write_bytes(text.encode("utf-8", "backslashreplace"))


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    write_text(path, CsvWriter.file_mark + csv_rows(rows_of(frame)))


@contextmanager
def new_workbook(path: Path) -> Iterator[Any]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial, partial.open("wb") as stream, xlsxwriter.Workbook(stream) as workbook:
        yield workbook


def add_sheet(workbook: Any, name: str, rows: Sequence[Sequence[Any]]) -> Any:
    """The first row is the header. Text is always stored as text, so that it is never run as a formula."""
    if len(rows) > _SHEET_ROWS:
        raise ValueError(f"{len(rows):,} rows do not fit the {_SHEET_ROWS:,} of a sheet. Write a .csv file.")
    sheet = workbook.add_worksheet(name)
    sheet.set_row(0, None, workbook.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if not isinstance(cell, str):
                sheet.write(row, column, cell)
            elif len(cell.encode("utf-16-le")) // 2 > _CELL_CHARACTERS:
                raise ValueError(
                    f"the {rows[0][column]} of {cells[0]!r:.60} is longer than the {_CELL_CHARACTERS:,} characters of "
                    "a cell. Write a .csv or .html file."
                )
            elif cell.startswith("<r>") and cell.endswith("</r>"):
                # XlsxWriter would take it for its own markup, and copy it into the file unescaped.
                sheet.write_rich_string(row, column, cell[:1], cell[1:2], cell[2:])
            elif cell:
                sheet.write_string(row, column, cell)
    return sheet
