"""A first pass over the input, before any model loads: it counts the articles or pairs and finds every problem."""

import hashlib
import json
import zlib
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..reading.languages import LanguageSample
from ..reading.tables.records import BadRecord
from ..results.table import Item

# Bad records are held back until a file proves to have a text column: otherwise one message says it all.
_MOST_HELD = 10_000
_MOST_PER_BLOCK = 256


@dataclass(frozen=True, kw_only=True)
class Survey:
    """For each article or pair: a checksum of its text, another of its id and kept values, and its characters."""

    checksums: "array[int]"
    identities: "array[int]"
    sizes: "array[int]"
    bad_records: int

    @property
    def items(self) -> int:
        return len(self.checksums)

    def blocks(self, characters: int) -> list[range]:
        """Runs of items. The cuts depend on the input alone, so an item shares its batch with the same others however
        many workers there are, and wherever a run was resumed."""
        blocks, first, held = [], 0, 0
        for stop, size in enumerate(self.sizes, 1):
            held += size
            if held >= characters or stop - first == _MOST_PER_BLOCK or stop == self.items:
                blocks.append(range(first, stop))
                first, held = stop, 0
        return blocks

    def digest(self, block: range) -> str:
        sums = (side[block.start : block.stop].tobytes() for side in (self.checksums, self.identities))
        return hashlib.sha256(b"".join(sums)).hexdigest()[:16]


def checksum(item: Item) -> int:
    return zlib.crc32(json.dumps(item.texts).encode())


def survey_input(
    entries: Iterable[Item | BadRecord], report: Callable[[BadRecord], None], languages: LanguageSample
) -> Survey:
    checksums, identities, sizes, bad_records = array("I"), array("I"), array("I"), 0
    held: list[BadRecord] = []
    for entry in entries:
        if isinstance(entry, BadRecord):
            bad_records += 1
            held.append(entry)
        else:
            checksums.append(checksum(entry))
            identities.append(zlib.crc32(json.dumps([entry.id, entry.kept]).encode()))
            sizes.append(entry.size)
            languages.add(entry.id, entry.opening)
        if not isinstance(entry, BadRecord) or len(held) > _MOST_HELD:
            for record in held:
                report(record)
            held.clear()
    for record in held:
        report(record)
    return Survey(checksums=checksums, identities=identities, sizes=sizes, bad_records=bad_records)
