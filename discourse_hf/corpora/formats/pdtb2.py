"""PDTB 2 in its three layouts: the release's `.pdtb`, the converter's `.pipe`, and Potts's CSV."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...reading.errors import CorpusError
from .pdtb3 import parse_spans

# The .pipe column of each field that is read, under its name in the CSV.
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


@dataclass(frozen=True)
class Pdtb2Relation:
    """`document` is a name such as wsj_0003, whose first two digits are the section. `spans` places both arguments
    in its raw text."""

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
    """Only letters and digits are compared, since the layouts differ in spacing and encoding."""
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
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        if len(cells := line.split("|")) != _PIPE_WIDTH:
            raise CorpusError(
                f"{source}, line {number}: expected {_PIPE_WIDTH} columns between '|', found {len(cells)}."
            )
        yield _from_cells([cells[index] for index in _COLUMNS.values()], f"{source}, line {number}")


def parse_csv(text: str, source: str) -> Iterator[Pdtb2Relation]:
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
    # The sense lines stand at no fixed place, so they are recognised, once the quoted texts are out of the way.
    for line in _TEXT.sub("", pieces[1]).split("\n"):
        fields = [field.strip() for field in line.split(",")]
        if found := [field for field in fields if _SENSE.fullmatch(field)]:
            connective = connective or ", ".join(field for field in fields if field not in found)
            senses += found
    spans = [parse_spans(sections[name].strip().split("\n")[0].strip(), place) for name in ("Arg1", "Arg2")]
    return Pdtb2Relation(document, pieces[0], connective, senses, arg1[1], arg2[1], spans, place)
