"""Where a run's results go: to a stream as they come, or through parts to a file that appears only when it is whole."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO, Any

from .._runtime.files import atomic_write, first_difference, naming_a_full_disk, sole_writer
from ..models.suggestions import unknown_name
from ..reports.tagged_page import PageExport
from ..results.exports import (
    CsvExport,
    Export,
    JsonLinesExport,
    ParquetExport,
    TerminalExport,
    TextExport,
    WorkbookExport,
    encode,
)
from ..results.parts import Parts, check_not_cut_off
from ..results.table import Item
from .survey import Survey

EXPORTS: dict[str, type[Export]] = {
    "jsonl": JsonLinesExport,
    "csv": CsvExport,
    "parquet": ParquetExport,
    "xlsx": WorkbookExport,
    "html": PageExport,
    "text": TerminalExport,
}
_SUFFIXES = {".ndjson": "jsonl", ".htm": "html", ".txt": "text", **{f".{name}": name for name in EXPORTS}}


@dataclass(kw_only=True)
class Work:
    """The `blocks` that are left for this run, and what takes each one's table. `earlier` counts the items that were
    done before it, and `missing` those that the output still lacks after it."""

    blocks: list[range] = field(default_factory=list)
    deliver: Callable[[range, Any], None] = lambda block, table: None
    earlier: int = 0
    missing: int = 0


@dataclass(frozen=True, kw_only=True)
class Destination:
    """A file, or standard output when `path` is None. A `shard` such as `3/16` does a share of the file's blocks."""

    path: Path | None
    format: str | None = None
    resume: bool = False
    overwrite: bool = False
    shard: str | None = None

    @property
    def terminal(self) -> bool:
        return self.path is None and sys.stdout.isatty()

    @property
    def is_stream(self) -> bool:
        return self.path is None or (self.path.exists() and not self.path.is_file())  # /dev/null, say

    def export_class(self) -> type[Export]:
        name = self.format or (
            _SUFFIXES.get(self.path.suffix.lower()) if self.path else "text" if self.terminal else "jsonl"
        )
        if name is None:
            raise ValueError(
                f"cannot tell the format of {self.path}. End it in .jsonl, .csv, .parquet, .xlsx, .html or .txt, or "
                "give --format."
            )
        if name not in EXPORTS:
            raise ValueError(unknown_name("format", name, EXPORTS))
        return EXPORTS[name]

    def share(self) -> slice:
        if self.shard is None:
            return slice(None)
        if not (match := re.fullmatch(r"(\d+)/(\d+)", self.shard)) or not 1 <= int(match[1]) <= int(match[2]):
            raise ValueError(f"--shard is {self.shard!r}; give this job's number, from 1, and the count, as in 3/16.")
        return slice(int(match[1]) - 1, None, int(match[2]))

    def check(self) -> None:
        """Everything that can be refused before any work is done."""
        export, goes_on = self.export_class(), self.resume or self.shard is not None
        self.share()
        if self.path is not None and self.path.is_dir():
            raise ValueError(
                f"{self.path} is a folder. Give --output a file name, such as {self.path / 'roles.jsonl'}."
            )
        if goes_on and (self.is_stream or self.overwrite):
            raise ValueError("--resume and --shard work towards a file named by --output, without --overwrite.")
        if self.is_stream and not issubclass(export, TextExport):
            raise ValueError(f"{self.format} cannot go to standard output. Name a file with --output.")
        if self.path is None or self.is_stream or self.overwrite:
            return
        check_not_cut_off(self.path)
        begun = Parts(self.path).record() is not None
        if self.path.exists() and not (begun or export.can_grow or self.shard):
            raise ValueError(
                f"{self.path} exists and is finished. Replace it with --overwrite, or choose another name."
            )
        if (begun or self.path.exists()) and not goes_on:
            raise ValueError(
                f"{self.path} {'is unfinished' if begun else 'exists'}. Continue it with --resume, replace it with "
                "--overwrite, or choose another name."
            )

    @contextmanager
    def open(
        self, export: Any, settings: dict[str, Any], items: Iterable[Item], survey: Survey, characters: int
    ) -> Iterator[Work]:
        """A new run cuts its blocks at so many `characters`. The file is written at the end, if no block is missing.

        A run holds the output's lock throughout, but a shard only while it begins and ends.
        """
        if self.path is None or self.is_stream:
            with self.path.open("ab") if self.path else nullcontext(sys.stdout.buffer) as stream:
                yield from _streamed(stream, export, survey.blocks(characters), marked=self.path is not None)
            return
        parts, unit = Parts(self.path, survey.digest), export.layout.unit
        settings = {**settings, "format": next(name for name, kind in EXPORTS.items() if type(export) is kind)}

        def briefly() -> Any:
            return sole_writer(parts.output, wait=True) if self.shard else nullcontext()

        with nullcontext() if self.shard else sole_writer(self.path), naming_a_full_disk(self.path):
            with briefly():
                record, held, finished = self._begin(parts, export, settings, items, survey, characters)
            blocks = survey.blocks(record["characters"])
            needed = [block for block in blocks if block.stop > held]
            work = Work(
                blocks=[block for block in blocks[self.share()] if block.stop > held and block not in finished],
                deliver=lambda block, table: _keep(parts, block, table),
                earlier=survey.items - sum(block.stop - max(block.start, held) for block in {*needed} - finished),
            )
            yield work
            with briefly():
                if parts.record() is None:  # another shard has written the file
                    return
                work.missing = sum(map(len, set(needed) - parts.finished(unit)))
                if not work.missing:
                    tables = ((max(held - block.start, 0), table) for block, table in parts.read(needed))
                    export.write(
                        self.path,
                        (one for old, table in tables for one in islice(export.layout.labelled(table), old, None)),
                    )
                    _file_note(
                        self.path, settings | {"checksums": list(survey.checksums), "bytes": self.path.stat().st_size}
                    )
                    parts.remove()

    def _begin(
        self,
        parts: Parts,
        export: Any,
        settings: dict[str, Any],
        items: Iterable[Item],
        survey: Survey,
        characters: int,
    ) -> tuple[dict[str, Any], int, set[range]]:
        """The run's record, how many items stay as the file has them, and the blocks that have a part."""
        path, found = parts.output, None if self.overwrite else parts.record()
        record = found or {**settings, "characters": characters, "adds": path.exists() and not self.overwrite}
        held, is_whole, finished = 0, False, set[range]()
        try:
            _check_same_run(found or {}, settings)
            if record["adds"]:
                held, is_whole = self._held(path, export, settings, items, survey)
            if found:
                finished = parts.finished(export.layout.unit)
        except ValueError as error:
            raise ValueError(
                f"cannot resume {path}: {error}. Repeat the first command, or start anew with --overwrite."
            ) from error
        if is_whole:
            parts.remove()
        elif not found:
            parts.begin(record)
        return record, held, finished

    def _held(
        self, path: Path, export: Any, settings: dict[str, Any], items: Iterable[Item], survey: Survey
    ) -> tuple[int, bool]:
        """How many items the file can keep, and whether it is already what this run would write.

        A finished file's note stays in this machine's cache. Without it, only the ids can be compared.
        """
        note = json.loads(_note_path(path).read_bytes()) if _note_path(path).exists() else {}
        is_whole = note.get("bytes") == path.stat().st_size and len(note["checksums"]) == survey.items
        if export.can_grow:
            begun, whole = export.open_end(path, items)
        elif is_whole:
            begun = whole = survey.items
        else:
            raise ValueError("it is finished, and is not known to come from this input")
        if begun:
            _check_same_run(note, settings)
        for number, (before, now) in enumerate(zip(note.get("checksums", ()), survey.checksums[:begun], strict=False)):
            if before != now:
                raise ValueError(
                    f"its {export.layout.unit} {number + 1} differs from the input's, which was edited or reordered"
                )
        return survey.items if is_whole else whole, is_whole


def _streamed(stream: IO[bytes], export: TextExport, blocks: list[range], *, marked: bool) -> Iterator[Work]:
    def deliver(block: range, table: Any) -> None:
        stream.write(b"".join(encode(export.item(*one)) for one in export.layout.labelled(table)))
        stream.flush()

    stream.write(encode(export.file_mark * marked + export.header()))
    yield Work(blocks=blocks, deliver=deliver)
    stream.write(encode(export.footer()))
    stream.flush()


def _keep(parts: Parts, block: range, table: Any) -> None:
    try:
        parts.write(block, table)
    except FileNotFoundError:
        if not parts.output.exists():  # otherwise a twin of this shard has finished the run meanwhile
            raise


def _check_same_run(record: dict[str, Any], settings: dict[str, Any]) -> None:
    if change := first_difference(record, settings):
        raise ValueError(f"it was begun with {change}")


def _note_path(path: Path) -> Path:
    from huggingface_hub.constants import HF_ASSETS_CACHE

    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]
    return Path(HF_ASSETS_CACHE, "discourse_hf", "finished_outputs", f"{name}.json")


def _file_note(path: Path, note: dict[str, Any]) -> None:
    for ending in ("unfinished", "rows"):  # of a run of format version 1 that this one has replaced
        path.with_name(f".{path.name}.{ending}").unlink(missing_ok=True)
    with suppress(OSError):
        _note_path(path).parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(_note_path(path)) as partial:
            partial.write_text(json.dumps(note), encoding="utf-8")
