"""This module parses standoff annotation: brat's `.ann` files, and the exports of doccano and Label Studio.

Tools count characters in different ways. Those that run in a browser often differ from Python.
"""

import html
import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict, TypeGuard

from ...reading.errors import CorpusError

_TEXT_BOUND = re.compile(r"(T\w+)\t(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)\t(.*)")
# Each way of counting says whether a character beyond U+FFFF counts as two, and whether \r\n counts as one.
COUNTINGS = {"characters": (False, False), "utf-16": (True, False), "lf": (False, True), "utf-16-lf": (True, True)}
_UNEVEN = re.compile("[\U00010000-\U0010ffff]|\r\n")


class ControlValue(TypedDict, total=False):
    """A value of a Label Studio control: `labels` for a span, or `choices` for the whole text."""

    start: int
    end: int
    text: str
    labels: list[str]
    choices: list[str]


# This maps each of Label Studio's controls to the values that one annotation gives it.
Controls = dict[str, list[ControlValue]]


@dataclass(frozen=True)
class Mark:
    """A label on some character spans of a document.

    `text` is the annotation's own copy of the marked text, or None if the format stores none.
    """

    label: str
    spans: list[tuple[int, int]]
    text: str | None
    place: str

    def fits(self, document: str) -> bool:
        """Return whether the spans lie inside the document, and hold the mark's own text if it has one."""
        if not self.spans or not all(0 <= start <= end <= len(document) for start, end in self.spans):
            return False
        found = self._slice(document)
        return self.text is None or _characters(self.text) in (_characters(found), _characters(html.unescape(found)))

    def misfit(self, document: str) -> CorpusError:
        """Return the error for a mark that does not fit the document."""
        offsets = ", ".join(f"{start}-{end}" for start, end in self.spans[:3])
        if self.text is None or any(end > len(document) for _, end in self.spans):
            problem = f"lie outside the text of {len(document)} characters"
        else:
            problem = f"hold {self._slice(document)[:40]!r}, not {self.text[:40]!r}"
        return CorpusError(f"{self.place}: the offsets {offsets} {problem}. Use the text as it was when annotated.")

    def shifted(self, by: int) -> "Mark":
        """Return the mark with `by` added to all of its offsets."""
        return Mark(self.label, [(start + by, end + by) for start, end in self.spans], self.text, self.place)

    def _slice(self, document: str) -> str:
        return " ".join(document[start:end] for start, end in self.spans)


def _characters(text: str) -> list[str]:
    """Return the characters of a text in sorted order, without white space.

    They are sorted because formats list the parts of a discontinuous span in any order.
    """
    return sorted("".join(text.replace("\\n", "").split()))


@dataclass(frozen=True)
class TextBound:
    """A text-bound annotation, which is a `T` line of a brat file."""

    id: str
    label: str
    spans: list[tuple[int, int]]
    text: str
    line: int


def parse_text_bounds(text: str, source: str) -> list[TextBound]:
    """Parse the `T` lines of a brat file. The other kinds (events, attributes, notes) mark no text of their own."""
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
    """Return, for each `T` line's id, the values of the attribute `name` on its events or on the line itself."""
    triggers = dict(re.findall(r"^(E\w+)\t[^\s:]+:(T\w+)", text, re.MULTILINE))
    values: dict[str, list[str]] = {}
    for target, value in re.findall(rf"^[AM]\w+\t{name} (\w+) (\S+)", text, re.MULTILINE):
        values.setdefault(triggers.get(target, target), []).append(value)
    return values


def convert_offsets(marks: Sequence[Mark], text: str, counting: str) -> list[Mark]:
    """Return the marks with their offsets converted from `counting` to Python's way of counting characters."""
    wide, joined = COUNTINGS[counting]
    places, shifts = [], [0]
    for match in _UNEVEN.finditer(text):
        if step := -joined if match[0] == "\r\n" else wide:
            places.append(match.start() + shifts[-1])
            shifts.append(shifts[-1] + step)

    def moved(offset: int) -> int:
        return offset - shifts[bisect_left(places, offset)]

    return [replace(mark, spans=[(moved(start), moved(end)) for start, end in mark.spans]) for mark in marks]


def best_countings(marks: Sequence[Mark], text: str) -> dict[str, list[Mark]]:
    """Return the ways of counting characters that fit the text best, each with its converted marks.

    The marks' own copies of their text decide. Among the ways that remain, those win that put the most span ends on
    word boundaries. Ways that give the same offsets are returned once.
    """
    fitting: dict[str, list[Mark]] = {}
    for counting in COUNTINGS:
        reading = convert_offsets(marks, text, counting)
        if reading not in fitting.values() and all(mark.fits(text) for mark in reading):
            fitting[counting] = reading
    scores = {
        counting: sum(_word_boundary_score(text, *span) for mark in reading for span in mark.spans)
        for counting, reading in fitting.items()
    }
    return {counting: fitting[counting] for counting, score in scores.items() if score == max(scores.values())}


def _word_boundary_score(text: str, start: int, end: int) -> int:
    """Count how many of a span's two ends fall cleanly on a word boundary."""

    def is_word_edge(at: int) -> bool:
        return at in (0, len(text)) or not text[at - 1 : at + 1].isalnum()

    starts_well = (
        is_word_edge(start) and not text[start : start + 1].isspace() and text[start : start + 1] not in ".,!?"
    )
    return starts_well + (is_word_edge(end) and not text[end - 1 : end].isspace())


def doccano_marks(record: Mapping[str, object], place: str, key: str | None) -> list[Mark]:
    """Return the marks of a doccano record, whose spans are `[start, end, label]` lists or objects.

    A bare label stands for the whole text, and has no span.
    """
    names = [key] if key else ("label", "labels", "entities")
    entries = next((record[name] for name in names if name in record), None) or []
    if not isinstance(entries, list | str):
        raise TypeError("the labels are not a list")
    marks = []
    for entry in [entries] if isinstance(entries, str) else entries:
        if isinstance(entry, str):
            marks.append(Mark(entry, [], None, place))
            continue
        start, end, label = (
            (entry["start_offset"], entry["end_offset"], entry["label"]) if isinstance(entry, dict) else entry
        )
        marks.append(
            Mark(str(label), [(int(start), int(end))], entry.get("text") if isinstance(entry, dict) else None, place)
        )
    return marks


def label_studio_annotations(record: Mapping[str, object], key: str | None) -> list[Controls]:
    """Return the annotations of a Label Studio task that were not cancelled, with the ground truth first.

    A record in the JSON-MIN format is one annotation.
    """
    listed = next((record[name] for name in ("annotations", "completions") if name in record), None)
    if listed is None:
        return [_minimal_controls(record, key)]
    if not isinstance(listed, list):
        raise TypeError("the annotations are not a list")
    annotations = []
    kept = [annotation for annotation in listed if not (annotation.get("was_cancelled") or annotation.get("skipped"))]
    for annotation in sorted(kept, key=lambda annotation: not annotation.get("ground_truth")):
        controls: Controls = {}
        for item in annotation["result"]:
            if _labels(item.get("value", {})):
                controls.setdefault(item.get("from_name", "label"), []).append(item["value"])
        annotations.append(controls)
    return annotations


def _minimal_controls(record: Mapping[str, object], key: str | None) -> Controls:
    """Return the annotations in a record of Label Studio's JSON-MIN format, by the name of their control.

    That format mixes annotations with the task's data. Spans are recognised by their structure, and a bare choice only
    by its name.
    """
    controls: Controls = {}
    for name, value in record.items():
        if name == (key or "label") and value and not isinstance(value, list | dict):
            value = {"choices": [value]}
        values = value if isinstance(value, list) else [value]
        if found := [item for item in values if _is_control_value(item)]:
            controls[name] = found
    return controls


def _is_control_value(item: object) -> TypeGuard[ControlValue]:
    """Return whether a JSON value is an object with a list of labels or of choices."""
    return isinstance(item, dict) and isinstance(item.get("labels") or item.get("choices") or None, list)


def _labels(value: ControlValue) -> list[str]:
    return value.get("labels") or value.get("choices") or []


def label_studio_marks(values: Sequence[ControlValue], place: str) -> list[Mark]:
    """Return the labelled spans from one control of Label Studio, which is one input of its labelling form.

    A label for the whole text gives a `Mark` without spans.
    """
    return [
        Mark(
            str(name), [(int(value["start"]), int(value["end"]))] if "start" in value else [], value.get("text"), place
        )
        for value in values
        for name in _labels(value)
    ]
