"""An unfinished run on disk: a folder beside the output, with the run's record and a part for each finished block.

A part is written whole and never changes, so that workers need no contact, and a kill loses only the blocks in hand.
"""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import feather

from .._runtime.files import atomic_write

_RECORD = "run.json"


def check_not_cut_off(output: Path) -> None:
    """Under format version 1 the output itself grew, with a note beside it until it was whole."""
    if (note := output.with_name(f".{output.name}.unfinished")).exists():
        raise ValueError(
            f"{output} is unfinished, and was begun by an earlier release. Finish it with that release, or tag again "
            f"with --overwrite. If it is whole, delete {note}."
        )


@dataclass(frozen=True)
class Parts:
    """`digest` stands for a block's input. It is in the part's name, with the block's place."""

    output: Path
    digest: Callable[[range], str] = str

    @property
    def folder(self) -> Path:
        return self.output.with_name(f".{self.output.name}.parts")

    def record(self) -> dict[str, Any] | None:
        path = self.folder / _RECORD
        return json.loads(path.read_bytes()) if path.exists() else None

    def begin(self, record: dict[str, Any]) -> None:
        self.remove()
        self.folder.mkdir(parents=True)
        with atomic_write(self.folder / _RECORD) as partial:
            partial.write_text(json.dumps(record), encoding="utf-8")

    def remove(self) -> None:
        """The record goes first: parts without one are never used."""
        (self.folder / _RECORD).unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def finished(self, unit: str) -> set[range]:
        """The blocks that have a part. One that was made from other input is an error."""
        found = set()
        for path in sorted(self.folder.glob("[0-9]*.arrow")):
            block = range(*map(int, path.name.split("-")[:2]))
            if path != self._path(block):
                place = f"{unit}s {block.start + 1} to {block.stop}"
                raise ValueError(f"its {place} differ from the input's, which was edited or reordered")
            found.add(block)
        return found

    def write(self, block: range, table: pa.Table) -> None:
        with atomic_write(self._path(block)) as partial:
            feather.write_feather(table, partial, compression="zstd")

    def read(self, blocks: Sequence[range]) -> Iterator[tuple[range, pa.Table]]:
        for block in blocks:
            try:
                table = feather.read_table(self._path(block), use_threads=False, memory_map=False)
            except pa.ArrowInvalid as error:
                raise ValueError(f"{self._path(block)} is damaged ({error}). Delete it, and resume.") from error
            yield block, table

    def _path(self, block: range) -> Path:
        return self.folder / f"{block.start:09}-{block.stop:09}-{self.digest(block)}.arrow"
