"""This module sends a run's results to a stream, or through parts to a file that appears only when it is complete."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from .._runtime.files import naming_a_full_disk, sole_writer
from .._runtime.processes import process_count, process_rank
from ..models.errors import UserError
from ..models.suggestions import unknown_name
from ..reports.parsed_page import ParsedPage
from ..reports.tagged_page import PageExport
from ..results.exports import (
    CsvExport,
    Export,
    JsonLinesExport,
    ParquetExport,
    TerminalExport,
    TextExport,
    WorkbookExport,
)
from ..results.guard import check_output
from ..results.parse_table import RELATIONS, RelationLines
from ..results.parts import check_not_cut_off, cut_off_mark, is_unfinished
from ..results.survey import Survey
from ..results.table import Layout, encode
from .file_run import GROWING_FORMATS, FileRun, has_content

EXPORTS: dict[str, type[Export]] = {
    "jsonl": JsonLinesExport,
    "csv": CsvExport,
    "parquet": ParquetExport,
    "xlsx": WorkbookExport,
    "html": PageExport,
    "text": TerminalExport,
}
# For each kind of result, this lists the formats that have an export class of their own.
_OWN_EXPORTS: dict[str, dict[str, type[Export]]] = {RELATIONS.name: {"html": ParsedPage, "text": RelationLines}}
_SUFFIXES = {".ndjson": "jsonl", ".htm": "html", ".txt": "text", **{f".{name}": name for name in EXPORTS}}
_CONTINUE = "Continue it with --resume, replace it with --overwrite, or choose another name."


@dataclass(kw_only=True)
class Work:
    """This process's share of a run, and its progress so far.

    Attributes:
        blocks: The blocks that are left for it.
        deliver: Takes a block and its result table.
        held: How many of the input's first items a finished file already holds.
        earlier: How many items were done before it began, with those.
        missing: How many items are left to other workers after it.
        labelled: How many items it has labelled.
        sentences: How many sentences or pairs those have.
        unlabelled: How many of these the labeller has left without a label.
        seconds: How long it took.
    """

    blocks: list[range]
    deliver: Callable[[range, pa.Table], None]
    held: int = 0
    earlier: int = 0
    missing: int = 0
    labelled: int = 0
    sentences: int = 0
    unlabelled: int = 0
    seconds: float = 0


@dataclass(frozen=True, kw_only=True)
class Destination:
    """The place where results go: a file, or standard output if `path` is None.

    With a `shard` such as `3/16`, the process labels only a share of the file's blocks.

    `further_exports` are the formats that only the running command has, each under the name of its extension.
    """

    path: Path | None
    format: str | None = None
    resume: bool = False
    overwrite: bool = False
    shard: str | None = None
    further_exports: Mapping[str, type[Export]] = field(default_factory=dict)

    @property
    def exports(self) -> dict[str, type[Export]]:
        """Return the formats by their names."""
        return {**EXPORTS, **self.further_exports}

    @property
    def terminal(self) -> bool:
        """Return whether a person is reading the results on a terminal as they come."""
        return self.path is None and sys.stdout.isatty()

    @property
    def is_stream(self) -> bool:
        """Return whether the results go to standard output or to a device."""
        return self.path is None or (self.path.exists() and not self.path.is_file())  # /dev/null, say

    @property
    def kind(self) -> str:
        """Return the format's name in `exports`."""
        suffixes = _SUFFIXES | {f".{name}": name for name in self.further_exports}
        name = self.format or (
            suffixes.get(self.path.suffix.lower()) if self.path else "text" if self.terminal else "jsonl"
        )
        if name is None:
            raise UserError(
                f"cannot tell the format of {self.path}. End it in .jsonl, .csv, .parquet, .xlsx, .html or .txt, or "
                "give --format."
            )
        if name not in self.exports:
            raise UserError(unknown_name("format", name, self.exports))
        return name

    def share(self) -> slice:
        """Return the slice of the blocks that belongs to this shard."""
        if self.shard is None:
            return slice(None)
        if not (match := re.fullmatch(r"(\d+)/(\d+)", self.shard)) or not 1 <= int(match[1]) <= int(match[2]):
            raise UserError(f"--shard is {self.shard!r}; give this job's number, from 1, and the count, as in 3/16.")
        return slice(int(match[1]) - 1, None, int(match[2]))

    def check(self, inputs: Iterable[Path] = ()) -> None:
        """Refuse a destination or options that cannot work, before any work is done. `inputs` are the files to read."""
        path, continues = self.path, self.resume or self.shard is not None
        if path is not None and path.is_dir():
            check_output(path, overwrite=self.overwrite)
        kind = self.kind
        self.share()
        if continues and (self.is_stream or self.overwrite):
            raise UserError("--resume and --shard work towards a file named by --output, without --overwrite.")
        if self.is_stream and (process_count() > 1 or not issubclass(self.exports[kind], TextExport)):
            what = "the results of several processes" if process_count() > 1 else kind
            raise UserError(f"{what} cannot go to standard output. Name a file with --output.")
        if path is None or self.is_stream:
            return
        if not (self.overwrite or continues):
            check_not_cut_off(path)
            if is_unfinished(path):
                raise UserError(f"{path} is unfinished. {_CONTINUE}")
        can_continue = kind in GROWING_FORMATS or self.shard or is_unfinished(path) or cut_off_mark(path).exists()
        advice = _CONTINUE if can_continue else "It is finished. Replace it with --overwrite, or choose another name."
        check_output(path, overwrite=self.overwrite or bool(continues and can_continue), inputs=inputs, advice=advice)

    def check_not_empty(self, survey: Survey, unit: str) -> None:
        """Refuse to replace a file or an unfinished run when the input holds nothing to label."""
        if self.path and self.overwrite and not len(survey) and (has_content(self.path) or is_unfinished(self.path)):
            raise UserError(f"the input holds no {unit}, so {self.path} stays as it is. Check the input.")

    def open(
        self, layout: Layout, settings: dict[str, object], survey: Survey, characters: int
    ) -> AbstractContextManager[Work]:
        """Begin or join a run, and return a context manager that yields this process's work.

        A new run cuts its input into blocks of the size `characters`. A file is written when the `with` block ends, if
        no other worker's share is missing.
        """
        exports = self.exports | _OWN_EXPORTS.get(layout.kind.name, {})
        export = exports[self.kind](layout, terminal=self.terminal and not os.environ.get("NO_COLOR"))
        if self.is_stream and isinstance(export, TextExport):
            return self._to_stream(export, survey.blocks(characters))
        assert self.path is not None, "check() refuses every other format for a stream"
        self.check_not_empty(survey, layout.unit)
        is_alone = self.shard is None and process_count() == 1
        run = FileRun(self.path, export, {"format": self.kind, **settings}, survey, is_alone=is_alone)
        return self._to_file(run, characters)

    @contextmanager
    def _to_stream(self, export: TextExport, blocks: list[range]) -> Iterator[Work]:
        """Write each block as it is delivered."""
        with self.path.open("ab") if self.path else nullcontext(sys.stdout.buffer) as stream:

            def deliver(block: range, table: pa.Table) -> None:
                stream.write(encode(export.block(table)))
                stream.flush()

            stream.write(encode((export.file_mark if self.path else "") + export.header()))
            yield Work(blocks=blocks, deliver=deliver)
            stream.write(encode(export.footer()))
            stream.flush()

    @contextmanager
    def _to_file(self, run: FileRun, characters: int) -> Iterator[Work]:
        """Store each block as a part.

        A run with one worker holds the lock throughout. Any other holds it only to begin and to finish.
        """

        def lock_briefly() -> AbstractContextManager[None]:
            return nullcontext() if run.is_alone else sole_writer(run.path, wait=True)

        with sole_writer(run.path) if run.is_alone else nullcontext(), naming_a_full_disk(run.path):
            with lock_briefly():
                start = run.begin(characters, overwrite=self.overwrite) if process_rank() == 0 else None
            start = start if start and process_count() == 1 else run.agree(start)
            blocks = run.survey.blocks(start.plan.characters)
            left = {block for block in blocks if block.stop > start.held} - start.finished
            parts = run.parts(start.plan)
            work = Work(
                blocks=[block for block in blocks[self.share()] if block in left][process_rank() :: process_count()],
                deliver=lambda block, table: run.store(parts, block, table),
                held=start.held,
                earlier=len(run.survey) - sum(block.stop - max(block.start, start.held) for block in left),
            )
            try:
                yield work
            except BaseException:
                if run.is_alone:
                    parts.remove_if_empty()
                raise
            with lock_briefly():
                work.missing = run.finish(start, work.blocks)
