"""The ways in which annotation tools count characters. Those that run in a browser often differ from Python."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from .marks import Mark

# Whether a character beyond U+FFFF counts as two, and whether \r\n counts as one.
COUNTINGS = {"characters": (False, False), "utf-16": (True, False), "lf": (False, True), "utf-16-lf": (True, True)}
_UNEVEN = re.compile("[\U00010000-\U0010ffff]|\r\n")


def recounted(marks: Sequence[Mark], text: str, counting: str) -> list[Mark]:
    """The marks with their offsets as Python counts them."""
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
    """The different readings that fit. The marks' own copies of their text decide, and without those, how many of
    their ends fall on the edge of a word."""
    fitting: dict[str, list[Mark]] = {}
    for counting in COUNTINGS:
        reading = recounted(marks, text, counting)
        if reading not in fitting.values() and all(mark.fits(text) for mark in reading):
            fitting[counting] = reading
    scores = {
        counting: sum(_neatness(text, *span) for mark in reading for span in mark.spans)
        for counting, reading in fitting.items()
    }
    return {counting: fitting[counting] for counting, score in scores.items() if score == max(scores.values())}


def _neatness(text: str, start: int, end: int) -> int:
    def is_word_edge(at: int) -> bool:
        return at in (0, len(text)) or not text[at - 1 : at + 1].isalnum()

    starts_well = (
        is_word_edge(start) and not text[start : start + 1].isspace() and text[start : start + 1] not in ".,!?"
    )
    return starts_well + (is_word_edge(end) and not text[end - 1 : end].isspace())
