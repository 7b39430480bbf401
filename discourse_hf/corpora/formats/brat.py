"""brat standoff annotation (`.ann`)."""

import re
from dataclasses import dataclass

from ..errors import CorpusError

_TEXT_BOUND = re.compile(r"T\w+\t(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)\t(.*)")


@dataclass(frozen=True)
class TextBound:
    label: str
    spans: list[tuple[int, int]]
    text: str
    line: int


def parse_text_bounds(text: str, source: str) -> list[TextBound]:
    """The `T` lines. The other kinds (events, attributes, notes) mark no text of their own."""
    bounds = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.startswith("T"):
            continue
        if not (match := _TEXT_BOUND.fullmatch(line)):
            raise CorpusError(
                f"{source}, line {number}: expected 'T1<TAB>Label start end<TAB>text', not {line[:60]!r}."
            )
        spans = sorted((int(start), int(end)) for start, end in map(str.split, match[2].split(";")))
        bounds.append(TextBound(match[1], spans, match[3], number))
    return bounds
