"""This module parses the files of the Penn Discourse Treebank.

Version 3 is standoff annotation: 34 columns separated by `|`, with offsets into a raw text. Version 2 comes as the
release's `.pdtb`, the converter's `.pipe`, `pdtb2.csv`, or the CoNLL-2016 task's `relations.json`, which is JSON Lines.
"""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypedDict

from ...reading.errors import CorpusError

_TYPE, _SENSES, _ARG1, _ARG2, _ADJUDICATION = 0, (8, 9, 11, 12), 14, 20, 27
_CONNECTIVE_SPANS, _CONNECTIVE = 1, 7
# This maps each field that is read, under its name in the CSV, to its column in a .pipe file.
_COLUMNS = {
    "Relation": 0,
    "Section": 1,
    "FileNumber": 2,
    "ConnHead": 8,
    "Conn1": 9,
    "ConnHeadSemClass1": 11,
    "ConnHeadSemClass2": 12,
    "Conn2SemClass1": 13,
    "Conn2SemClass2": 14,
    "Arg1_RawText": 24,
    "Arg2_RawText": 34,
    "Arg1_SpanList": 22,
    "Arg2_SpanList": 32,
}
_PIPE_WIDTH = 48
_HEADING = re.compile(r"^____(\w+?)____$", re.MULTILINE)
_TEXT = re.compile(r"^#### Text ####\n(.*?)\n#{14}$", re.MULTILINE | re.DOTALL)
_SENSE = re.compile(r"(Comparison|Contingency|Expansion|Temporal)(\..*)?")
# A span at the end of a text may count a final line break that the raw file has lost.
_MAX_OVERRUN = 2


@dataclass(frozen=True)
class PdtbRelation:
    """A relation of PDTB 3.

    An argument is a sorted list of half-open character spans. A rejected relation has no arguments.
    """

    type: str
    senses: list[str]
    arg1: list[tuple[int, int]]
    arg2: list[tuple[int, int]]
    connective: str
    connective_spans: list[tuple[int, int]]
    rejected: bool
    line: int
    overruns: bool = False


def parse_pdtb3(text: str, source: str, *, raw_length: int) -> list[PdtbRelation]:
    """Parse a PDTB 3 annotation file, whose offsets refer to a raw text of `raw_length` characters."""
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
        overruns = any(end > raw_length for _, end in (*arg1, *arg2, *marker))
        arg1, arg2, marker = ([(start, min(end, raw_length)) for start, end in spans] for spans in (arg1, arg2, marker))
        connective = columns[_CONNECTIVE].strip("_")
        senses = [columns[index] for index in _SENSES if columns[index]]
        relations.append(
            PdtbRelation(columns[_TYPE], senses, arg1, arg2, connective, marker, rejected, number, overruns)
        )
    return relations


def parse_spans(column: str, place: str, raw_length: int | None = None) -> list[tuple[int, int]]:
    """Parse a list such as `12..40;52..60` into sorted character spans."""
    spans = []
    for part in column.split(";") if column else []:
        if not (match := re.fullmatch(r"(\d{1,9})\.\.(\d{1,9})", part)) or int(match[1]) > int(match[2]):
            raise CorpusError(f"{place}: expected a span such as 12..40, not {part[:30]!r}.")
        if raw_length is not None and (int(match[1]) > raw_length or int(match[2]) > raw_length + _MAX_OVERRUN):
            raise CorpusError(
                f"{place}: the span {part} lies outside the raw text of {raw_length} characters. "
                "Use the raw file that belongs to this annotation."
            )
        spans.append((int(match[1]), int(match[2])))
    return sorted(spans)


@dataclass(frozen=True)
class Pdtb2Relation:
    """A relation of PDTB 2.

    `document` is a name such as wsj_0003, whose first two digits are the section. `spans` gives the offsets of both
    arguments in the document's raw text.
    """

    document: str
    type: str
    connective: str
    senses: list[str]
    arg1: str
    arg2: str
    spans: list[list[tuple[int, int]]]
    place: str
    id: str = ""


def check_spans(relation: Pdtb2Relation, raw: str) -> None:
    """Refuse a relation whose arguments do not match the raw text at their offsets.

    Only letters and digits are compared, since the layouts differ in spacing and encoding.
    """
    for text, spans in zip((relation.arg1, relation.arg2), relation.spans, strict=True):
        found = "".join(raw[start:end] for start, end in spans)
        if any(not 0 <= start <= end <= len(raw) for start, end in spans) or _letters(found) != _letters(text):
            raise CorpusError(
                f"{relation.place}: the argument {text[:40]!r} has offsets at which the raw text of "
                f"{relation.document} reads {found[:40]!r}. Use the raw file that belongs to this annotation."
            )


def _letters(text: str) -> str:
    return re.sub("[^A-Za-z0-9]", "", text)


def parse_pipe(text: str, source: str) -> Iterator[Pdtb2Relation]:
    """Yield the relations of a PDTB 2 `.pipe` file."""
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        if len(cells := line.split("|")) != _PIPE_WIDTH:
            raise CorpusError(
                f"{source}, line {number}: expected {_PIPE_WIDTH} columns between '|', found {len(cells)}."
            )
        yield _from_cells([cells[index] for index in _COLUMNS.values()], f"{source}, line {number}")


def parse_csv(text: str, source: str) -> Iterator[Pdtb2Relation]:
    """Yield the relations of `pdtb2.csv`."""
    reader = csv.DictReader(io.StringIO(text), restval="", strict=True)
    try:
        if missing := [name for name in _COLUMNS if name not in (reader.fieldnames or ())]:
            raise CorpusError(f"{source}, line 1: the column {missing[0]} is missing. Use pdtb2.csv as it was made.")
        for row in reader:
            yield _from_cells([row[name] for name in _COLUMNS], f"{source}, line {reader.line_num}")
    except csv.Error as error:
        raise CorpusError(f"{source}, line {reader.line_num}: not valid CSV ({error}).") from error


def _from_cells(cells: Sequence[str], place: str) -> Pdtb2Relation:
    kind, section, file, head, implicit, *senses, arg1, arg2, spans1, spans2 = (cell.strip() for cell in cells)
    if not (re.fullmatch(r"\d{1,2}", section) and re.fullmatch(r"\d{1,2}", file)):
        raise CorpusError(f"{place}: the section {section!r} and the file {file!r} must be numbers below 100.")
    document = f"wsj_{int(section):02}{int(file):02}"
    spans = [parse_spans(column, place) for column in (spans1, spans2)]
    return Pdtb2Relation(document, kind, head or implicit, list(filter(None, senses)), arg1, arg2, spans, place)


def parse_pdtb(text: str, source: str, document: str) -> Iterator[Pdtb2Relation]:
    """Yield the relations of a `.pdtb` file of the PDTB 2 release."""
    line = 1
    for block in re.split(r"^_{56}$", text, flags=re.MULTILINE):
        if block.strip():
            yield _from_block(block, f"{source}, line {line}", document)
        line += block.count("\n")


def _from_block(block: str, place: str, document: str) -> Pdtb2Relation:
    pieces = _HEADING.split(block)[1:]
    sections = dict(zip(pieces[::2], pieces[1::2], strict=True))
    # An argument's first text is its own; a second would be its attribution's.
    arg1, arg2 = (_TEXT.search(sections.get(name, "")) for name in ("Arg1", "Arg2"))
    if not (arg1 and arg2):
        raise CorpusError(f"{place}: the relation lacks the text of ____Arg1____ or ____Arg2____. Restore the file.")
    connective, senses = "", []
    # The sense lines have no fixed position, so they are found by pattern after the quoted texts are removed.
    for line in _TEXT.sub("", pieces[1]).split("\n"):
        fields = [field.strip() for field in line.split(",")]
        if found := [field for field in fields if _SENSE.fullmatch(field)]:
            connective = connective or ", ".join(field for field in fields if field not in found)
            senses += found
    spans = [parse_spans(sections[name].strip().split("\n")[0].strip(), place) for name in ("Arg1", "Arg2")]
    return Pdtb2Relation(document, pieces[0], connective, senses, arg1[1], arg2[1], spans, place)


class _Conll16Span(TypedDict):
    """An argument or a connective, as `relations.json` has it."""

    RawText: str
    CharacterSpanList: list[tuple[int, int]]


class _Conll16Row(TypedDict):
    """The keys that are read from a line of `relations.json`."""

    ID: int
    DocID: str
    Type: str
    Sense: list[str]
    Connective: _Conll16Span
    Arg1: _Conll16Span
    Arg2: _Conll16Span


def parse_conll16(text: str, source: str) -> Iterator[Pdtb2Relation]:
    """Yield the relations of the CoNLL-2016 task's `relations.json`."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            place = f"{source}, line {number}"
            try:
                relation = _from_conll16_row(json.loads(line), place)
            except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
                raise CorpusError(f"{place}: not a CoNLL-2016 relation ({error}). Restore the file.") from error
            yield relation


def _from_conll16_row(row: _Conll16Row, place: str) -> Pdtb2Relation:
    arguments = row["Arg1"], row["Arg2"]
    return Pdtb2Relation(
        document=row["DocID"].strip(),
        type=row["Type"].strip(),
        connective=row["Connective"]["RawText"].strip(),
        senses=[sense.strip() for sense in row["Sense"]],
        arg1=arguments[0]["RawText"].strip(),
        arg2=arguments[1]["RawText"].strip(),
        spans=[sorted((int(start), int(end)) for start, end in arg["CharacterSpanList"]) for arg in arguments],
        place=place,
        id=str(row["ID"]),
    )
