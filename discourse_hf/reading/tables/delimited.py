"""This module reads CSV and TSV files, with any usual separator and with title rows above the header."""

import csv
import logging
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import IO, Literal, TypedDict

from ..decoding import bounded_lines
from .records import (
    HEADER_SEARCH_ROWS,
    MAX_RECORD_CHARACTERS,
    BadRecord,
    HeaderScore,
    NoHeaderError,
    Record,
    find_header,
    is_marker,
    numbered_columns,
    rows_to_records,
    starts_with_data,
)

logger = logging.getLogger(__name__)

SEPARATORS = ",\t;|"
_QUOTED_OR_NUMBER = re.compile(r'(?:"(.*?)"(?=,[\d,]*+(?:"|$))|(\d*+)),')
_Row = tuple[str, list[str]] | BadRecord


class _Dialect(TypedDict):
    """The options of `csv.reader` that differ between files."""

    delimiter: str
    skipinitialspace: bool
    quoting: Literal[0, 3]  # csv.QUOTE_MINIMAL or csv.QUOTE_NONE


def read_delimited(
    stream: IO[str], source: str, score: HeaderScore, *, header: bool = True, separators: str = SEPARATORS
) -> Iterator[Record | BadRecord]:
    """Yield a table's records. `stream` must be seekable, since its first rows are tried with each separator."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    # The header is looked for line by line, since a wrong separator misreads every quoted cell.
    lines = [line[:10_000] for line in islice(bounded_lines(stream, MAX_RECORD_CHARACTERS), HEADER_SEARCH_ROWS)]
    if not any(line.strip() for line in lines):
        return
    tried = {
        sep: [next(csv.reader([line], delimiter=sep, skipinitialspace=True), []) for line in lines]
        for sep in separators
    }
    # A line inside a quoted cell is part of a text, whatever it says.
    inside = [quotes % 2 for quotes in accumulate((line.count('"') for line in lines[:-1]), initial=0)]
    found = {
        sep: find_header([[] if is_inside else row for row, is_inside in zip(rows, inside, strict=True)], score)
        for sep, rows in tried.items()
    }
    separator = max(found, key=lambda sep: (found[sep][0], len(tried[sep][found[sep][1]])))
    best, first_line = found[separator]
    names: int | list[str] = first_line
    width, top = lines[first_line].count(separator) + 1, lines[first_line]
    spaced = f"{separator} " in top and top.count(f"{separator} ") == top.count(separator)
    if not (best and header):
        separator, width, first_rows = _detect_separator(stream, separators)
        first_line, names, spaced = 0, numbered_columns(width), False
        holds_data = starts_with_data(first_rows)
        if header and not (holds_data and score(numbered_columns(width))):
            short = [row for rows in tried.values() for row in rows[:5] if max(map(len, row), default=0) < 60]
            raise NoHeaderError(source, short, holds_data=holds_data)

    def rows(quoting: bool, *, suspicious: bool = False) -> Iterator[_Row]:
        stream.seek(0)
        remaining = bounded_lines(stream, MAX_RECORD_CHARACTERS)
        for number, _ in enumerate(islice(remaining, first_line)):
            yield f"{source}, line {number + 1}", tried[separator][number]
        dialect = _Dialect(
            delimiter=separator, skipinitialspace=spaced, quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE
        )
        yield from _rows(remaining, first_line, source, dialect, width, suspicious)

    def count_bad(quoting: bool) -> int:
        checked = rows(quoting, suspicious=True)
        return sum(isinstance(row, BadRecord) or (any(row[1]) and len(row[1]) != width) for row in checked)

    # Many tab-separated files use no quoting, so that a cell may begin with a quotation mark that belongs to it.
    unquoted = separator not in ",;|" and (bad := count_bad(True)) > 0 and bad > count_bad(False)
    yield from rows_to_records(rows(not unquoted), names, source)


def _detect_separator(stream: IO[str], separators: str) -> tuple[str, int, list[list[str]]]:
    """Return the separator that gives most of the first rows one width, that width, and the rows."""
    stream.seek(0)
    lines = stream.read(2**20).split("\n")
    readings = []
    for separator in sorted(separators, key=",".__eq__):  # commas last, since prose is full of them
        rows = list(islice(filter(any, csv.reader(lines, delimiter=separator)), HEADER_SEARCH_ROWS))
        rows = [row for row in rows if "".join(row).strip() and not is_marker(row)]
        width, count = max(Counter(map(len, rows)).items(), key=lambda item: (item[1], item[0]), default=(1, 0))
        readings.append((count / len(rows) if width > 1 else 0.5, separator, width, rows))
    return max(readings, key=lambda reading: reading[0])[1:]


def _rows(
    lines: Iterator[str], number: int, source: str, dialect: _Dialect, width: int, suspicious: bool
) -> Iterator[_Row]:
    """Yield the rows. After a broken row, reading restarts on its second line, so an open quote swallows no rows.

    If each further line of a row looks like a row by itself, a warning is logged. With `suspicious`, such a row
    counts as broken.
    """
    reread: deque[str] = deque()
    taken: list[str] = []
    # Up to this line, a quote that is open at the end of a line is known to lead to this error. Following each such
    # quote again would take quadratic time.
    failing_until, known_error = 0, ""
    warned, separator = False, dialect["delimiter"]

    def feed() -> Iterator[str]:
        size = 0
        while line := reread.popleft() if reread else next(lines, ""):
            taken.append(line)
            if (size := size + len(line)) > MAX_RECORD_CHARACTERS:
                raise csv.Error(f"longer than the limit of {MAX_RECORD_CHARACTERS:,} characters")
            yield line
            if number + 1 < failing_until:
                raise csv.Error(known_error)

    while True:
        taken.clear()
        place = f"{source}, line {number + 1}"
        try:
            cells = next(csv.reader(feed(), strict=True, **dialect), None)
        except csv.Error as error:
            if separator == "," and len(taken) == 1 and (repaired := _parse_unescaped_quotes(taken[0], width)):
                number += 1
                yield place, repaired
                continue
            if len(taken) > 1:
                failing_until, known_error = number + len(taken), str(error)
            reread.extendleft(reversed(taken[1:]))
            number += 1
            yield BadRecord(place, f"not valid CSV ({error}). Close each quoted cell, and double the quotes inside it.")
            continue
        if cells is None:
            return
        number += len(taken)
        # In prose, a space follows a comma.
        widths = {line.count(separator) - line.count(f"{separator} ") + 1 for line in taken[1:] if line.strip()}
        swallowed = width > 1 and widths == {width}
        if swallowed and not (suspicious or warned):
            warned = True
            logger.warning("%s: a quote runs on to line %d, over what look like rows. If so, close it", place, number)
        yield BadRecord(place, "a quote is left open.") if swallowed and suspicious else (place, cells)


def _parse_unescaped_quotes(line: str, width: int) -> list[str] | None:
    """Read a row as IEEE Xplore writes it, with every text in quotes, and the quotes inside a text not doubled.

    Return None unless that reading gives exactly one cell for each column.
    """
    line, cells, at = line.rstrip("\n") + ",", list[str](), 0
    while len(cells) < width and (cell := _QUOTED_OR_NUMBER.match(line, at)):
        cells.append(cell[1] or cell[2] or "")
        at = cell.end()
    return cells if at == len(line) and len(cells) == width > 2 else None
