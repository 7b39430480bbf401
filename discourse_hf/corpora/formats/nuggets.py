"""This module parses event nuggets and their realis from TAC KBP's XML, `.tbf` and brat files and CASIE's JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...reading.errors import CorpusError
from .standoff import Mark, parse_event_attribute, parse_text_bounds
from .xml import parse_xml

_CHARACTER_SPANS = re.compile(r"\d{1,9},\d{1,9}(?:;\d{1,9},\d{1,9})*")


def parse_event_xml(text: str, source: str) -> list[Mark]:
    """Parse the event mentions of an XML file in the hopper format, the nugget format or Rich ERE."""
    marks = []
    for mention in parse_xml(text, source).iter("event_mention"):
        place, trigger = f"{source}, event {mention.get('id')}", mention.find("trigger")
        numbers = "" if trigger is None else f"{trigger.get('offset')},{trigger.get('length')}"
        if trigger is None or not re.fullmatch(r"\d{1,9},\d{1,9}", numbers):
            raise CorpusError(f"{place}: expected a trigger with an offset and a length. Restore the file.")
        start, length = map(int, numbers.split(","))
        marks.append(Mark(mention.get("realis", ""), [(start, start + length)], trigger.text or "", place))
    return marks


def parse_event_brat(text: str, source: str) -> list[Mark]:
    """Parse the event mentions of a brat file, with the `Realis` attribute as their label."""
    realis = parse_event_attribute(text, "Realis")
    return [
        Mark(value, bound.spans, bound.text, f"{source}, line {bound.line}")
        for bound in parse_text_bounds(text, source)
        for value in realis.get(bound.id, [""])
    ]


@dataclass(frozen=True)
class TbfMention:
    """An event mention of a `.tbf` file.

    A position such as `32,33` may mean two tokens or one span of characters, so both readings are offered.
    """

    realis: str
    position: str
    text: str
    place: str

    def by_characters(self) -> Mark:
        """Return the mention as a mark, reading its position as character offsets."""
        parts = self.position.split(";") if _CHARACTER_SPANS.fullmatch(self.position) else []
        spans = [(int(start), int(end)) for start, end in (part.split(",") for part in parts)]
        return Mark(self.realis, spans, self.text, self.place)

    def by_tokens(self, tokens: dict[str, tuple[int, int]]) -> Mark:
        """Return the mention as a mark, reading its position as the ids of `tokens`."""
        spans = [tokens[name] for name in self.position.split(",") if name in tokens]
        return Mark(self.realis, spans, self.text, self.place)


def parse_tbf(text: str, source: str) -> dict[str, list[TbfMention]]:
    """Parse a `.tbf` file into the event mentions of each document."""
    documents: dict[str, list[TbfMention]] = {}
    for place, line in _lines(text, source):
        if line.startswith("#BeginOfDocument"):
            documents.setdefault(line.removeprefix("#BeginOfDocument").strip(), [])
        elif not line.startswith(("#", "@")):
            if len(cells := [cell.strip() for cell in line.split("\t")]) < 7:
                raise CorpusError(f"{place}: expected 7 columns between tabs, found {len(cells)}. Restore the file.")
            documents.setdefault(cells[1], []).append(TbfMention(cells[6], cells[3], cells[4], place))
    return documents


def parse_token_table(text: str, source: str) -> dict[str, tuple[int, int]]:
    """Parse a token table into the character span of each token id.

    Tables disagree on whether the end is inclusive, so it is computed from the token's length.
    """
    tokens = {}
    for number, (place, line) in enumerate(_lines(text, source)):
        cells = line.split("\t")
        if len(cells) == 4 and re.fullmatch(r"\d{1,9}", cells[2].strip()):
            tokens[cells[0].strip()] = (int(cells[2]), int(cells[2]) + len(cells[1]))
        elif number:  # the first line may be a header
            raise CorpusError(f"{place}: expected a token's id, text, begin and end between tabs. Restore the file.")
    return tokens


def _lines(text: str, source: str) -> Iterator[tuple[str, str]]:
    return ((f"{source}, line {number}", line) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def parse_casie(text: str, source: str) -> tuple[str, str, list[Mark]]:
    """Parse a CASIE annotation into its title, its content and its event nuggets."""
    try:
        root, marks = json.loads(text), list[Mark]()
        for hopper in root.get("cyberevent", {}).get("hopper", []):
            for event in hopper["events"]:
                nugget = event["nugget"]
                span = (int(nugget["startOffset"]), int(nugget["endOffset"]))
                place = f"{source}, event {len(marks) + 1}"
                marks.append(Mark(event["realis"].strip(), [span], nugget["text"].strip(), place))
        return root.get("info", {}).get("title", "").strip(), root["content"].rstrip(), marks
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise CorpusError(f"{source}: not a CASIE annotation ({error!r}). Download it again.") from error
