"""This module reads Excel workbooks (.xlsx)."""

import logging
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import compress, count, repeat
from operator import is_not
from typing import IO

import openpyxl
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.worksheet import Worksheet

from ...models.suggestions import unknown_name
from ..errors import CorpusError
from ..sources import check_unpacked_size
from .records import (
    HEADER_SEARCH_ROWS,
    BadRecord,
    HeaderScore,
    NoHeaderError,
    Record,
    find_header,
    numbered_columns,
    rows_to_records,
    starts_with_data,
)

logger = logging.getLogger(__name__)

_EXCEL_CELL_LIMIT = 32_767


def read_xlsx(
    stream: IO[bytes], source: str, score: HeaderScore, sheet: str | None = None, *, header: bool = True
) -> Iterator[Record | BadRecord]:
    """Read `sheet`, or else the one sheet that has the wanted header."""
    try:
        check_unpacked_size(zipfile.ZipFile(stream), source)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        with closing(workbook):
            name, names = _choose_sheet(workbook, source, score, sheet, header)
            yield from rows_to_records(_rows(workbook[name], f"{source}, sheet {name!r}"), names, source)
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
        yield BadRecord(source, f"not a whole .xlsx workbook ({error}). Save it again, without a password.")


def _choose_sheet(
    workbook: openpyxl.Workbook, source: str, score: HeaderScore, wanted: str | None, header: bool
) -> tuple[str, int | list[str]]:
    """Return the name of the sheet to read, and the index of its header row or else its numbered columns."""
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    if wanted is not None and wanted not in sheets:
        raise CorpusError(f"{source}: {unknown_name('sheet', wanted, sheets)}")
    tops = {}
    for name in [wanted] if wanted else sheets:
        # Some programs record a wrong size, and the rows beyond it would go unread.
        sheets[name].reset_dimensions()
        tops[name] = list(map(_trim_row, sheets[name].iter_rows(max_row=HEADER_SEARCH_ROWS, values_only=True)))
    fitting: dict[str, int | list[str]] = {
        name: found[1] for name, rows in tops.items() if header and (found := find_header(rows, score))[0]
    }
    if not fitting:
        data = {name: rows for name, rows in tops.items() if (starts_with_data(rows) if header else any(rows))}
        numbered = {name: numbered_columns(max(map(len, rows))) for name, rows in data.items()}
        fitting = {name: names for name, names in numbered.items() if not header or score(names)}
        if not fitting:
            raise NoHeaderError(source, [row for rows in tops.values() for row in rows[:5]], holds_data=bool(data))
    if len(fitting) > 1:
        raise CorpusError(
            f"{source}: the sheets {' and '.join(map(repr, fitting))} all hold text. "
            "Keep one of them, or choose it with --sheet (for a corpus, the option sheet)."
        )
    return next(iter(fitting.items()))


def _trim_row(cells: Sequence[object]) -> Sequence[object]:
    """Remove the empty cells at the end of a row. A cell that is only formatted can make a row thousands wide."""
    return cells[: max(compress(count(1), map(is_not, cells, repeat(None))), default=0)]


def _rows(sheet: Worksheet, source: str) -> Iterator[tuple[str, list[object]]]:
    """Yield the place and the cells of each row, with an empty string in an empty cell."""
    width = 0
    for number, stored in enumerate(sheet.iter_rows(values_only=True), 1):
        # Empty rows near the top are kept, since the header is identified by its index among them.
        if not (cells := stored and _trim_row(stored)) and number > HEADER_SEARCH_ROWS:
            continue
        if any(isinstance(cell, str) and len(cell) == _EXCEL_CELL_LIMIT for cell in cells):
            logger.warning("%s, row %d: a cell is as long as Excel allows, so Excel may have cut it", source, number)
        if number <= HEADER_SEARCH_ROWS:
            width = max(width, len(cells))
        values = [unescape(cell) if isinstance(cell, str) else "" if cell is None else cell for cell in cells]
        yield f"{source}, row {number}", values + [""] * (width - len(values))
