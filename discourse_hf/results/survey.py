"""This module makes a first pass over a run's input, which counts it, takes its digests, and cuts it into blocks."""

import hashlib
import json
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from ..models.errors import UserError
from ..reading.entries import Entry
from ..reading.languages import LanguageSample
from ..reading.tables.records import BadRecord
from .table import Item

Read = Callable[[], Iterable[Item | BadRecord]]
# Bad records are held back until a file proves to have a text column. If it has none, one error replaces them all.
_MOST_HELD = 10_000
_MOST_PER_BLOCK = 256
# A run's record has a digest for each of at most so many ranges of items, so that it can say where an edit lies.
_RECORDED_RANGES = 50
_DIGEST_BYTES = 8


class Survey:
    """The result of a first pass over what `read` gives, made before any model loads.

    Each bad record goes to `report`. For each article or pair, only a digest and its size are kept. Iterating over the
    survey reads the items again.
    """

    def __init__(self, read: Read, report: Callable[[BadRecord], None]) -> None:
        self.read = read
        self.bad_records = 0
        self.languages = LanguageSample()
        self._digests = bytearray()
        self._sizes = array("I")
        held = deque[BadRecord]()
        for entry in read():
            if isinstance(entry, BadRecord):
                self.bad_records += 1
                held.append(entry)
            else:
                self._digests += _item_digest(entry)
                self._sizes.append(entry.size)
                self.languages.add(entry.id, entry.opening)
            while held and (not isinstance(entry, BadRecord) or len(held) > _MOST_HELD):
                report(held.popleft())
        for record in held:
            report(record)

    def __len__(self) -> int:
        return len(self._sizes)

    def __iter__(self) -> Iterator[Item]:
        return (item for item in self.read() if not isinstance(item, BadRecord))

    def blocks(self, characters: int) -> list[range]:
        """Cut the items into consecutive blocks. A block ends once it holds at least `characters` characters.

        A block also has a limit on its number of items. The cuts depend only on the input. So the batches are the same,
        however many workers there are and wherever a run was resumed.
        """
        blocks, first, held = [], 0, 0
        for stop, size in enumerate(self._sizes, 1):
            held += size
            if held >= characters or stop - first == _MOST_PER_BLOCK or stop == len(self):
                blocks.append(range(first, stop))
                first, held = stop, 0
        return blocks

    def items_of(self, blocks: Sequence[range]) -> Iterator[list[Item]]:
        """Yield each block's items, and refuse input that has changed since the first pass."""
        items, passed = iter(self), 0
        for block in blocks:
            given = list(islice(items, block.start - passed, block.stop - passed))
            passed = block.stop
            is_longer = block.stop == len(self) and next(items, None) is not None
            if is_longer or b"".join(map(_item_digest, given)) != self._digests_of(block):
                raise UserError("the input changed during the run. Repeat the command with --resume.")
            yield given

    def digest(self, block: range) -> str:
        """Return one digest of a range of items."""
        return hashlib.sha256(self._digests_of(block)).hexdigest()[:16]

    def recorded_digests(self, items: int) -> dict[range, str]:
        """Divide the first `items` items into ranges, and return the digest of each range for the run's record."""
        step = max(-(-items // _RECORDED_RANGES), 1)
        ranges = (range(start, min(start + step, items)) for start in range(0, items, step))
        return {block: self.digest(block) for block in ranges}

    def _digests_of(self, block: range) -> bytes:
        return bytes(self._digests[block.start * _DIGEST_BYTES : block.stop * _DIGEST_BYTES])


def describe_edit(block: range, unit: str) -> str:
    """Return a clause that names the articles or pairs of an output that no longer match the input."""
    if len(block) == 1:
        return f"its {unit} {block.stop} differs from the input's, which was edited or reordered"
    return f"its {unit}s {block.start + 1} to {block.stop} differ from the input's, which was edited or reordered"


def _item_digest(item: Item) -> bytes:
    """Return a digest of an item's id, kept columns, texts and positions.

    Stored records hold these digests, so the computation must not change.
    """
    if isinstance(item, Entry):
        places: list[object] = [item.start, item.extracted, item.ready.spans if item.ready else None]
    else:
        places = [item.span, item.numbers, item.headline, *([item.rels] if item.rels else [])]
    described = json.dumps([item.id, item.kept, item.texts, places])
    return hashlib.blake2b(described.encode(), digest_size=_DIGEST_BYTES).digest()
