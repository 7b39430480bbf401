"""brat standoff annotation (`.ann`)."""

import re
from dataclasses import dataclass

from ...reading.errors import CorpusError

_TEXT_BOUND = re.compile(r"(T\w+)\t(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)\t(.*)")


@dataclass(frozen=True)
class TextBound:
    id: str
    label: str
    spans: list[tuple[int, int]]
    text: str
    line: int


def parse_text_bounds(text: str, source: str) -> list[TextBound]:
    """The `T` lines. The other kinds (events, attributes, notes) mark no text of their own."""
    bounds = []
    for number, line in enumerate(text.split("\n"), 1):
        # Files that were joined or indented have something before the id.
        if not line.startswith("T") and not _TEXT_BOUND.search(line):
            continue
        if not (match := _TEXT_BOUND.fullmatch(line.lstrip("\ufeff \t"))):
            raise CorpusError(
                f"{source}, line {number}: expected 'T1<TAB>Label start end<TAB>text', not {line[:60]!r}."
            )
        spans = sorted((int(start), int(end)) for start, end in map(str.split, match[3].split(";")))
        bounds.append(TextBound(match[1], match[2], spans, match[4], number))
    return bounds


def parse_event_attribute(text: str, name: str) -> dict[str, list[str]]:
    """The values of the attribute `name` on each `T` line's events, or on the `T` line itself."""
    triggers = dict(re.findall(r"^(E\w+)\t[^\s:]+:(T\w+)", text, re.MULTILINE))
    values: dict[str, list[str]] = {}
    for target, value in re.findall(rf"^[AM]\w+\t{name} (\w+) (\S+)", text, re.MULTILINE):
        values.setdefault(triggers.get(target, target), []).append(value)
    return values
