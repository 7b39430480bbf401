"""PDTB 3 standoff annotation: 34 columns separated by `|`, with offsets into a raw text file."""

import re
from dataclasses import dataclass

from ...reading.errors import CorpusError

_TYPE, _SENSES, _ARG1, _ARG2, _ADJUDICATION = 0, (8, 9, 11, 12), 14, 20, 27
_CONNECTIVE_SPANS, _CONNECTIVE = 1, 7


@dataclass(frozen=True)
class PdtbRelation:
    """An argument is a sorted list of half-open character spans. A rejected relation has no arguments."""

    type: str
    senses: list[str]
    arg1: list[tuple[int, int]]
    arg2: list[tuple[int, int]]
    connective: str
    connective_spans: list[tuple[int, int]]
    rejected: bool
    line: int


def parse_pdtb3(text: str, source: str, *, raw_length: int) -> list[PdtbRelation]:
    relations = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        place, columns = f"{source}, line {number}", [column.strip() for column in line.split("|")]
        if len(columns) <= _ADJUDICATION:
            raise CorpusError(f"{place}: expected 34 columns separated by '|', found {len(columns)}.")
        rejected = columns[_ADJUDICATION] == "Rejected"
        arg1, arg2, marker = (
            [] if rejected else parse_spans(columns[index], place, raw_length)
            for index in (_ARG1, _ARG2, _CONNECTIVE_SPANS)
        )
        connective = columns[_CONNECTIVE].strip("_")
        senses = [columns[index] for index in _SENSES if columns[index]]
        relations.append(PdtbRelation(columns[_TYPE], senses, arg1, arg2, connective, marker, rejected, number))
    return relations


def parse_spans(column: str, place: str, raw_length: int | None = None) -> list[tuple[int, int]]:
    spans = []
    for part in column.split(";") if column else []:
        if not (match := re.fullmatch(r"(\d{1,9})\.\.(\d{1,9})", part)) or int(match[1]) > int(match[2]):
            raise CorpusError(f"{place}: expected a span such as 12..40, not {part[:30]!r}.")
        if raw_length is not None and int(match[2]) > raw_length:
            raise CorpusError(
                f"{place}: the span {part} lies outside the raw text of {raw_length} characters. "
                "Use the raw file that belongs to this annotation."
            )
        spans.append((int(match[1]), int(match[2])))
    return sorted(spans)
