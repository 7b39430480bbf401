"""CSV and TSV, with any usual separator and with title rows above the header."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from .records import (
    HEADER_SEARCH_ROWS,
    MAX_RECORD_CHARACTERS,
    BadRecord,
    HeaderScore,
    NoHeaderError,
    Record,
    find_header,
    rows_to_records,
)

_SEPARATORS = ",\t;|"


def read_delimited(stream: IO[str], source: str, score: HeaderScore) -> Iterator[Record | BadRecord]:
    """`stream` must be seekable: its first rows are tried with each separator."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    # The header is looked for line by line, since a wrong separator misreads every quoted cell.
    lines = [line[:10_000] for line in islice(_lines(stream), HEADER_SEARCH_ROWS)]
    tried = {
        sep: [next(csv.reader([line], delimiter=sep, skipinitialspace=True), []) for line in lines]
        for sep in _SEPARATORS
    }
    found = {sep: find_header(rows, score) for sep, rows in tried.items()}
    separator = max(found, key=lambda sep: (found[sep][0], len(tried[sep][found[sep][1]]) if lines else 0))
    best, header_line = found[separator]
    if not best:
        if any(line.strip() for line in lines):
            raise NoHeaderError(
                source, [row for rows in tried.values() for row in rows[:5] if max(map(len, row), default=0) < 60]
            )
        return
    header = lines[header_line]
    spaced = f"{separator} " in header and header.count(f"{separator} ") == header.count(separator)

    def rows(quoting: bool) -> Iterator[tuple[str, list[str]] | BadRecord]:
        stream.seek(0)
        remaining = _lines(stream)
        for number, _ in enumerate(islice(remaining, header_line)):
            yield f"{source}, line {number + 1}", tried[separator][number]
        yield from _rows(remaining, header_line, source, separator, quoting=quoting, spaced=spaced)

    # Many tab-separated files use no quoting, so that a cell may begin with a quotation mark that belongs to it.
    unquoted = separator == "\t" and _count_bad(rows(True), header.count("\t")) > _count_bad(
        rows(False), header.count("\t")
    )
    yield from rows_to_records(rows(not unquoted), header_line, source)


def _lines(stream: IO[str]) -> Iterator[str]:
    while line := stream.readline(MAX_RECORD_CHARACTERS + 1):
        yield line
        # The rest of a line beyond the limit goes with it.
        while len(line) > MAX_RECORD_CHARACTERS and not line.endswith("\n"):
            line = stream.readline(MAX_RECORD_CHARACTERS + 1)


def _count_bad(rows: Iterator[tuple[str, list[str]] | BadRecord], separators: int) -> int:
    return sum(isinstance(row, BadRecord) or (any(row[1]) and len(row[1]) != separators + 1) for row in rows)


def _rows(
    lines: Iterator[str], number: int, source: str, separator: str, *, quoting: bool, spaced: bool
) -> Iterator[tuple[str, list[str]] | BadRecord]:
    """After a broken row, reading starts again on its second line: an open quote must not swallow the rows below."""
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            if len(line) > MAX_RECORD_CHARACTERS:
                raise csv.Error(f"longer than the limit of {MAX_RECORD_CHARACTERS:,} characters")
            yield line

    while True:
        taken.clear()
        place = f"{source}, line {number + 1}"
        mode: Any = csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE
        try:
            cells = next(
                csv.reader(feed(), delimiter=separator, quoting=mode, skipinitialspace=spaced, strict=True), None
            )
        except csv.Error as error:
            again.extendleft(reversed(taken[1:]))
            number += 1
            yield BadRecord(place, f"not valid CSV ({error}). Close each quoted cell, and double the quotes inside it.")
            continue
        if cells is None:
            return
        number += len(taken)
        yield place, cells
