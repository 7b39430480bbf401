"""A run's input, cut into blocks, and the folder beside its output that has a part for each finished block.

A part is written whole and never changes, so that workers need no contact, and a kill loses only the blocks in hand.
"""

import hashlib
import json
import os
import shutil
import zlib
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import feather

from .._runtime.files import atomic_write, read_record, write_record
from ..models.errors import UserError
from ..reading.languages import LanguageSample
from ..reading.tables.records import BadRecord
from .table import Item

Read = Callable[[], Iterable[Item | BadRecord]]
# Bad records are held back until a file proves to have a text column: otherwise one message says it all.
_MOST_HELD = 10_000
_MOST_PER_BLOCK = 256
_RECORD = "run.json"


class Survey:
    """A first pass over the input, before any model loads, which `report`s every bad record.

    For each article or pair it keeps a checksum of its text, another of its id and kept values, and its characters.
    Iterating over it reads them again.
    """

    def __init__(self, read: Read, report: Callable[[BadRecord], None]) -> None:
        self.read, self.bad_records, self.languages = read, 0, LanguageSample()
        self.checksums, self.identities, self.sizes = array("I"), array("I"), array("I")
        held = deque[BadRecord]()
        for entry in read():
            if isinstance(entry, BadRecord):
                self.bad_records += 1
                held.append(entry)
            else:
                self.checksums.append(_checksum(entry.texts))
                self.identities.append(_checksum([entry.id, entry.kept]))
                self.sizes.append(entry.size)
                self.languages.add(entry.id, entry.opening)
            while held and (not isinstance(entry, BadRecord) or len(held) > _MOST_HELD):
                report(held.popleft())
        for record in held:
            report(record)

    def __len__(self) -> int:
        return len(self.checksums)

    def __iter__(self) -> Iterator[Item]:
        return (item for item in self.read() if not isinstance(item, BadRecord))

    def blocks(self, characters: int) -> list[range]:
        """Runs of items. The cuts depend on the input alone, so an item shares its batch with the same others however
        many workers there are, and wherever a run was resumed."""
        blocks, first, held = [], 0, 0
        for stop, size in enumerate(self.sizes, 1):
            held += size
            if held >= characters or stop - first == _MOST_PER_BLOCK or stop == len(self):
                blocks.append(range(first, stop))
                first, held = stop, 0
        return blocks

    def items_of(self, blocks: Sequence[range]) -> Iterator[list[Item]]:
        """Each block's items, which must still be the surveyed ones, since its part is named after those."""
        items, passed = iter(self), 0
        for block in blocks:
            given, passed = list(islice(items, block.start - passed, block.stop - passed)), block.stop
            is_longer = block.stop == len(self) and next(items, None) is not None
            if is_longer or [_checksum(item.texts) for item in given] != list(self.checksums[block.start : block.stop]):
                raise UserError("the input changed during the run. Repeat the command with --resume.")
            yield given

    def digest(self, block: range) -> str:
        return _digest(b"".join(side[block.start : block.stop].tobytes() for side in (self.checksums, self.identities)))


def parts_folder(output: Path) -> Path:
    return output.with_name(f".{output.name}.parts")


def unfinished_record(output: Path) -> dict[str, Any] | None:
    """The settings of the run that has begun `output` and not finished it."""
    with suppress(FileNotFoundError):
        return read_record(parts_folder(output) / _RECORD)
    return None


def finished_record(output: Path) -> dict[str, Any]:
    """The settings of the run that wrote `output`, with its input's `checksums` and the file's `bytes`. It lies in this
    machine's cache, so it is empty for a file from elsewhere."""
    return read_record(_cached(output)) if _cached(output).exists() else {}


def _cached(output: Path) -> Path:
    from huggingface_hub.constants import HF_ASSETS_CACHE

    name = hashlib.sha256(os.fsencode(output.resolve())).hexdigest()[:32]
    return Path(HF_ASSETS_CACHE, "discourse_hf", "finished_outputs", f"{name}.json")


def _cut_off_mark(output: Path) -> Path:
    """Under format version 1 the output itself grew, with this file beside it until it was whole."""
    return output.with_name(f".{output.name}.unfinished")


def check_not_cut_off(output: Path) -> None:
    if _cut_off_mark(output).exists():
        raise UserError(
            f"{output} is unfinished, and was begun by an earlier release. Finish it with that release, or tag again "
            f"with --overwrite. If it is whole, delete {_cut_off_mark(output)}."
        )


@dataclass(frozen=True)
class Parts:
    """A part's name has its block's place, a digest of its input, and one of the run's `record`: a shard may still be
    writing after another run has replaced its own."""

    output: Path
    survey: Survey
    record: dict[str, Any]

    def begin(self) -> None:
        self.remove()
        write_record(parts_folder(self.output) / _RECORD, self.record)

    def close(self, model_name: str) -> None:
        """Once the output is written. It may have replaced one that format version 1 left unfinished."""
        facts = {"name": model_name, "checksums": list(self.survey.checksums), "bytes": self.output.stat().st_size}
        with suppress(OSError):
            write_record(_cached(self.output), self.record | facts)
        for leftover in (_cut_off_mark(self.output), _cut_off_mark(self.output).with_suffix(".rows")):
            leftover.unlink(missing_ok=True)
        self.remove()

    def remove(self) -> None:
        """The record goes first: parts without one are never used."""
        (parts_folder(self.output) / _RECORD).unlink(missing_ok=True)
        shutil.rmtree(parts_folder(self.output), ignore_errors=True)

    def finished(self, unit: str) -> set[range]:
        """The blocks that have a part. One that was made from other input is an error."""
        found = set()
        for path in sorted(parts_folder(self.output).glob(f"[0-9]*{self._ending}")):
            block = range(*map(int, path.name.split("-")[:2]))
            if path != self._path(block):
                raise UserError(
                    f"cannot resume {self.output}: its {unit}s {block.start + 1} to {block.stop} differ from the "
                    "input's, which was edited or reordered. Restore it, or start anew with --overwrite."
                )
            found.add(block)
        return found

    def write(self, block: range, table: pa.Table) -> None:
        try:
            with atomic_write(self._path(block)) as partial:
                feather.write_feather(table, partial, compression="zstd")
        except FileNotFoundError:
            if not self.output.exists():  # otherwise a twin of this shard has finished the run meanwhile
                raise

    def read(self, block: range) -> pa.Table:
        try:
            return feather.read_table(self._path(block), use_threads=False, memory_map=False)
        except pa.ArrowInvalid as error:
            raise UserError(f"{self._path(block)} is damaged ({error}). Delete it, and resume.") from error

    @property
    def _ending(self) -> str:
        return f"-{_digest(json.dumps(self.record).encode())}.arrow"

    def _path(self, block: range) -> Path:
        name = f"{block.start:09}-{block.stop:09}-{self.survey.digest(block)}{self._ending}"
        return parts_folder(self.output) / name


def _checksum(value: Any) -> int:
    return zlib.crc32(json.dumps(value).encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
