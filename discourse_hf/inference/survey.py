"""A first pass over the input, before any model loads: it counts the articles or pairs and finds every problem."""

import json
import zlib
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..reading.entries import Entry
from ..reading.languages import LanguageSample
from ..reading.pair_entries import PairEntry
from ..reading.tables.records import BadRecord

# Bad records are held back until a file proves to have a text column: otherwise one message says it all.
_MOST_HELD = 10_000

Item = Entry | PairEntry


@dataclass(frozen=True, kw_only=True)
class Survey:
    """`checksums` has one for each article or pair, of its text."""

    checksums: "array[int]"
    bad_records: int

    @property
    def items(self) -> int:
        return len(self.checksums)

    def check_count(self, written: int, unit: str) -> None:
        if written != self.items:
            raise ValueError(f"the input changed during the run: {self.items} {unit}s became {written}. Run it again.")


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What the second pass did."""

    tagged: int
    sentences: int
    already_done: int
    seconds: float


def survey_input(
    entries: Iterable[Item | BadRecord], report: Callable[[BadRecord], None], languages: LanguageSample
) -> Survey:
    checksums, bad_records = array("I"), 0
    held: list[BadRecord] = []
    for entry in entries:
        if isinstance(entry, BadRecord):
            bad_records += 1
            held.append(entry)
        else:
            checksums.append(zlib.crc32(json.dumps(entry.texts).encode()))
            languages.add(entry.id, entry.opening)
        if not isinstance(entry, BadRecord) or len(held) > _MOST_HELD:
            for record in held:
                report(record)
            held.clear()
    for record in held:
        report(record)
    return Survey(checksums=checksums, bad_records=bad_records)
