"""Where a run's results go: to a stream as they come, or through parts to a file that appears only when it is whole."""

import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

from .._runtime.files import check_replaceable, check_same_run, naming_a_full_disk, sole_writer
from .._runtime.processes import process_count, process_rank
from ..models.errors import UserError
from ..models.splitting import trimmed
from ..models.suggestions import unknown_name
from ..reading.cells import as_text, unguarded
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
from ..results.parts import Parts, Survey, check_not_cut_off, finished_record, unfinished_record
from ..results.table import Layout

logger = logging.getLogger(__name__)

EXPORTS: dict[str, type[Export]] = {
    "jsonl": JsonLinesExport,
    "csv": CsvExport,
    "parquet": ParquetExport,
    "xlsx": WorkbookExport,
    "html": PageExport,
    "text": TerminalExport,
}
_SUFFIXES = {".ndjson": "jsonl", ".htm": "html", ".txt": "text", **{f".{name}": name for name in EXPORTS}}
_GROWING = ("jsonl", "csv", "html")
# What changes a head's labels without changing its weights.
_DECIDING = ("thresholds", "temperature", "rare_boost")
_ANEW = "start anew with --overwrite"


@dataclass(kw_only=True)
class Work:
    """The `blocks` that are left for this process, and what takes each one's table.

    Of the items, `earlier` were done before it, the first `held` of them in a finished file; it has `labelled` some,
    and the output is still `missing` others after it.
    """

    blocks: list[range]
    deliver: Callable[[range, Any], None]
    held: int = 0
    earlier: int = 0
    missing: int = 0
    labelled: int = 0
    sentences: int = 0
    seconds: float = 0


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

    @property
    def kind(self) -> str:
        """The format's name in `EXPORTS`."""
        name = self.format or (
            _SUFFIXES.get(self.path.suffix.lower()) if self.path else "text" if self.terminal else "jsonl"
        )
        if name is None:
            raise UserError(
                f"cannot tell the format of {self.path}. End it in .jsonl, .csv, .parquet, .xlsx, .html or .txt, or "
                "give --format."
            )
        if name not in EXPORTS:
            raise UserError(unknown_name("format", name, EXPORTS))
        return name

    def share(self) -> slice:
        if self.shard is None:
            return slice(None)
        if not (match := re.fullmatch(r"(\d+)/(\d+)", self.shard)) or not 1 <= int(match[1]) <= int(match[2]):
            raise UserError(f"--shard is {self.shard!r}; give this job's number, from 1, and the count, as in 3/16.")
        return slice(int(match[1]) - 1, None, int(match[2]))

    def check(self) -> None:
        """Everything that can be refused before any work is done."""
        path, kind, goes_on = self.path, self.kind, self.resume or self.shard is not None
        self.share()
        if path is not None and path.is_dir():
            raise UserError(f"{path} is a folder. Give --output a file name, such as {path / 'roles.jsonl'}.")
        if goes_on and (self.is_stream or self.overwrite):
            raise UserError("--resume and --shard work towards a file named by --output, without --overwrite.")
        if self.is_stream and (process_count() > 1 or not issubclass(EXPORTS[kind], TextExport)):
            what = "the results of several processes" if process_count() > 1 else kind
            raise UserError(f"{what} cannot go to standard output. Name a file with --output.")
        if path is None or self.is_stream:
            return
        check_replaceable(path)
        if self.overwrite:
            return
        check_not_cut_off(path)
        begun = unfinished_record(path) is not None
        if path.exists() and not (begun or kind in _GROWING or self.shard):
            raise UserError(f"{path} exists and is finished. Replace it with --overwrite, or choose another name.")
        if (begun or path.exists()) and not goes_on:
            raise UserError(
                f"{path} {'is unfinished' if begun else 'exists'}. Continue it with --resume, replace it with "
                "--overwrite, or choose another name."
            )

    @contextmanager
    def open(self, layout: Layout, settings: dict[str, Any], survey: Survey, characters: int) -> Iterator[Work]:
        """A new run cuts its blocks at so many `characters`. The file is written at the end, if no block is missing.

        A lone run holds the output's lock throughout; a shard, or one of several processes, only to begin and to end.
        """
        export = EXPORTS[self.kind](layout, terminal=self.terminal and not os.environ.get("NO_COLOR"))
        if self.path is None or self.is_stream:
            with self.path.open("ab") if self.path else nullcontext(sys.stdout.buffer) as stream:
                yield from _streamed(stream, export, survey.blocks(characters), marked=self.path is not None)
            return
        task = ",".join(head["name"] for head in layout.heads)
        heads = {head["name"]: {key: head.get(key) for key in _DECIDING} for head in layout.heads}
        run = _Run(self.path, export, {**settings, "task": task, "format": self.kind, "heads": heads}, survey)
        is_alone = self.shard is None and process_count() == 1

        def briefly() -> Any:
            return nullcontext() if is_alone else sole_writer(run.path, wait=True)

        with sole_writer(run.path) if is_alone else nullcontext(), naming_a_full_disk(run.path):
            with briefly():
                begun: Any = run.begin(characters, overwrite=self.overwrite) if process_rank() == 0 else None
            record, held, finished = run.agree(begun) if process_count() > 1 else begun
            parts, blocks = Parts(run.path, survey, record), survey.blocks(record["characters"])
            left = {block for block in blocks if block.stop > held} - finished
            work = Work(
                blocks=[block for block in blocks[self.share()] if block in left][process_rank() :: process_count()],
                deliver=parts.write,
                held=held,
                earlier=len(survey) - sum(block.stop - max(block.start, held) for block in left),
            )
            yield work
            with briefly():
                work.missing = run.finish(parts, held)


@dataclass
class _Run:
    """A run towards a file. Without a finished file's record, only its ids and its labels' names can be compared."""

    path: Path
    export: Any
    settings: dict[str, Any]
    survey: Survey

    def begin(self, characters: int, *, overwrite: bool) -> tuple[dict[str, Any], int, set[range]]:
        """The run's record, how many items stay as the file has them, and the blocks that have a part."""
        found = None if overwrite else unfinished_record(self.path)
        check_same_run(self.path, found or {}, self.settings, otherwise=_ANEW)
        adds = not overwrite and self.path.exists() and self.path.stat().st_size > 0
        parts = Parts(self.path, self.survey, found or {**self.settings, "characters": characters, "adds": adds})
        held = self._held() if parts.record["adds"] and adds else 0
        if held and held == len(self.survey):
            parts.remove()
        elif not found:
            parts.begin()
        return parts.record, held, parts.finished(self.export.layout.unit)

    def agree(self, begun: Any) -> Any:
        """What the first process has `begun`. After this, launched processes need each other no more."""
        from accelerate.utils import gather_object
        from torch.distributed import destroy_process_group

        begun, digest = gather_object([begun])[0], self.survey.digest(range(len(self.survey)))
        inputs, records = gather_object([(digest, self.settings)]), gather_object([unfinished_record(self.path)])
        destroy_process_group()
        if any(seen != inputs[0] for seen in inputs):
            raise UserError("the processes see different inputs, models or options. Give every machine the same ones.")
        if any(record != records[0] for record in records):
            raise UserError(f"the machines do not share the folder of {self.path}. Give --output in one that all see.")
        return begun

    def finish(self, parts: Parts, held: int) -> int:
        """Writes the file if every block has its part. Gives the number of items that have none."""
        if (record := unfinished_record(self.path)) is None:  # another process has written the file
            return 0
        if json.dumps(record) != json.dumps(parts.record):
            raise UserError(f"another run has begun {self.path} anew, so this one's results are not used.")
        needed = [block for block in self.survey.blocks(record["characters"]) if block.stop > held]
        if missing := sum(map(len, set(needed) - parts.finished(self.export.layout.unit))):
            return missing
        if held and self._held() != held:
            raise UserError(f"{self.path} changed during the run. Repeat the command with --resume.")
        each = ((max(held - block.start, 0), self.export.layout.labelled(parts.read(block))) for block in needed)
        write = self.export.add if held else self.export.write
        write(self.path, (one for old, labelled in each for one in islice(labelled, old, None)))
        parts.close(self.export.layout.model)
        return 0

    def _held(self) -> int:
        """How many of the input's first items the finished file keeps."""
        note, kind = finished_record(self.path), self.settings["format"]
        check_same_run(self.path, note, self.settings, otherwise=_ANEW)
        try:
            if kind not in _GROWING:
                if (note.get("bytes"), note.get("checksums")) != (self.path.stat().st_size, [*self.survey.checksums]):
                    raise UserError("it is finished, and is not known to come from this input")
                return len(self.survey)
            if not (follows := self.export.follows(self.path)) and kind != "html":
                raise UserError("it is cut off, has other columns, or was saved by another program")
            count = self._count(kind, note.get("checksums", []))
        except ValueError as error:
            reason = str(error).removesuffix(".")
            raise UserError(f"cannot resume {self.path}: {reason}. Restore it and its input, or {_ANEW}.") from error
        if not follows:
            logger.warning("%s is cut off or has an earlier design, so all of it is labelled again.", self.path)
        return count if follows else 0

    def _count(self, kind: str, checksums: list[int]) -> int:
        """The file's items, which must be the input's first ones."""
        from ..results.tagged_files import read_items  # with pandas, which a new file does not need

        items, count, is_cut = iter(self.survey), 0, False
        for identifier, end in read_items(self.path, kind, self.export.layout):
            item, place = next(items, None), f"its {self.export.layout.unit} {count + 1}"
            if item is None or _key(item.id) != _key(identifier):
                expected = "no more" if item is None else repr(_key(item.id))
                raise UserError(f"{place} is {_key(identifier)!r}, where the input has {expected}")
            if count < len(checksums) and checksums[count] != self.survey.checksums[count]:
                raise UserError(f"{place} differs from the input's, which was edited or reordered")
            count, is_cut = count + 1, end is not None and _goes_on(item, end)
        if is_cut:
            raise UserError(f"its article {count} lacks the input's last sentences")
        return count


def _goes_on(article: Any, end: int) -> bool:
    """A table that was cut off between two rows looks whole, until it is held against the text."""
    if article.ready:
        return any(stop > end for _, stop in article.ready.spans)
    return bool(trimmed(article.text, end, len(article.text)))


def _key(identifier: Any) -> str:
    """An id as it comes back from a CSV, which keeps the least of it."""
    return encode(str(identifier) if isinstance(identifier, int | float) else unguarded(as_text(identifier))).decode()


def _streamed(stream: IO[bytes], export: Any, blocks: list[range], *, marked: bool) -> Iterator[Work]:
    def deliver(block: range, table: Any) -> None:
        stream.write(b"".join(encode(export.item(*one)) for one in export.layout.labelled(table)))
        stream.flush()

    stream.write(encode(export.file_mark * marked + export.header()))
    yield Work(blocks=blocks, deliver=deliver)
    stream.write(encode(export.footer()))
    stream.flush()
