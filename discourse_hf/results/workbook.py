"""This module writes Excel workbooks in which text stays text."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from .._runtime.files import atomic_write
from ..models.errors import UserError

SHEET_ROWS, _CELL_CHARACTERS = 1_048_576, 32_767


@contextmanager
def new_workbook(path: Path, **options: object) -> Iterator[xlsxwriter.Workbook]:
    """Yield a new workbook, which replaces `path` when the block ends. `options` are passed to XlsxWriter."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial, tempfile.TemporaryDirectory() as scratch:
        try:
            with xlsxwriter.Workbook(str(partial), {**options, "tmpdir": scratch, "use_zip64": True}) as workbook:
                # The date is fixed, so that the same rows give the same bytes.
                workbook.set_properties({"created": datetime(2000, 1, 1)})
                yield workbook
        except FileCreateError as error:
            raise error.args[0] from error


def fitting(rows: Iterable[Sequence[object]]) -> Iterator[Sequence[object]]:
    """Yield the rows, and refuse the first one that a sheet cannot hold. The first row is the header."""
    header: Sequence[object] = ()
    for number, cells in enumerate(rows, 1):
        header = header or cells
        if number > SHEET_ROWS:
            raise UserError(f"the rows do not fit the {SHEET_ROWS:,} of a sheet. Write a .csv file.")
        for name, cell in zip(header, cells, strict=False):
            if isinstance(cell, str) and len(cell.encode("utf-16-le", "replace")) // 2 > _CELL_CHARACTERS:
                raise UserError(
                    f"the {name} of {cells[0]!r:.60} is longer than the {_CELL_CHARACTERS:,} characters of a cell. "
                    "Write a .csv or .html file."
                )
        yield cells


def add_sheet(workbook: xlsxwriter.Workbook, name: str, rows: Iterable[Sequence[object]]) -> Worksheet:
    """Add a sheet whose first row is the header. Text is stored as text, so that it never runs as a formula."""
    sheet = workbook.add_worksheet(name)
    sheet.set_row(0, None, workbook.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)
    for row, cells in enumerate(fitting(rows)):
        for column, cell in enumerate(cells):
            if not isinstance(cell, str):
                sheet.write(row, column, cell)
            elif cell.startswith("<r>") and cell.endswith("</r>"):
                # XlsxWriter would take it for its own markup, and copy it into the file unescaped.
                sheet.write_rich_string(row, column, cell[:1], cell[1:2], cell[2:])
            elif cell:
                sheet.write_string(row, column, cell)
    return sheet
