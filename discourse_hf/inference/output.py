"""The output file: never overwritten unasked, and continued after an interruption."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .._runtime.files import atomic_write, first_difference, naming_a_full_disk, sole_writer
from ..models.suggestions import unknown_name
from ..reports.tagged_page import HtmlWriter
from ..results.writers import (
    CsvWriter,
    JsonLinesWriter,
    ParquetWriter,
    StagedWriter,
    TextWriter,
    WorkbookWriter,
    Writer,
    encode,
)
from .survey import Item, Survey

WRITERS: dict[str, type[Writer]] = {
    "jsonl": JsonLinesWriter,
    "csv": CsvWriter,
    "parquet": ParquetWriter,
    "xlsx": WorkbookWriter,
    "html": HtmlWriter,
    "text": TextWriter,
}
_SUFFIXES = {".ndjson": "jsonl", ".htm": "html", ".txt": "text", **{f".{name}": name for name in WRITERS}}


@dataclass(frozen=True, kw_only=True)
class Destination:
    """A file, or standard output when `path` is None."""

    path: Path | None
    format: str | None = None
    resume: bool = False
    overwrite: bool = False

    @property
    def terminal(self) -> bool:
        return self.path is None and sys.stdout.isatty()

    def writer_class(self) -> type[Writer]:
        name = self.format or (
            _SUFFIXES.get(self.path.suffix.lower()) if self.path else "text" if self.terminal else "jsonl"
        )
        if name is None:
            raise ValueError(
                f"cannot tell the format of {self.path}. End it in .jsonl, .csv, .parquet, .xlsx, .html or .txt, or "
                "give --format."
            )
        if name not in WRITERS:
            raise ValueError(unknown_name("format", name, WRITERS))
        return WRITERS[name]

    def check(self) -> None:
        """Everything that can be refused before any work is done."""
        if self.resume and (self.path is None or self.overwrite or not self.writer_class().resumable):
            raise ValueError(
                "--resume continues a file named by --output, in any format but text, without --overwrite."
            )
        staged = issubclass(self.writer_class(), StagedWriter)
        if self.path is None:
            if staged:
                raise ValueError(f"{self.format} cannot go to standard output. Name a file with --output.")
            return
        if self.path.is_dir():
            raise ValueError(
                f"{self.path} is a folder. Give --output a file name, such as {self.path / 'roles.jsonl'}."
            )
        begun = self._growing(self.path).is_file()
        if staged and self.path.exists() and not begun and not self.overwrite:
            raise ValueError(
                f"{self.path} exists and is finished. Replace it with --overwrite, or choose another name."
            )
        if begun and not (self.resume or self.overwrite):
            state = "is unfinished" if staged else "exists"
            raise ValueError(
                f"{self.path} {state}. Continue it with --resume, replace it with --overwrite, or choose another name."
            )

    @contextmanager
    def open(
        self, writer: Writer, settings: dict[str, Any], entries: Iterable[Item], survey: Survey
    ) -> Iterator[tuple[IO[bytes], int]]:
        """The stream, with its header written, and how many of `entries` it already holds.

        The file itself is the record of progress. A hidden note beside it keeps the file from being continued with
        other `settings` or other text. When the run is complete, the note moves to this machine's cache.
        """
        if self.path is None:
            yield from _written(sys.stdout.buffer, writer, 0, writer.header())
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.path.exists() and not self.path.is_file() and not isinstance(writer, StagedWriter):  # /dev/null, say
            with self.path.open("ab") as stream:
                yield from _written(stream, writer, 0, writer.file_mark + writer.header())
            return
        growing, note, closed = (
            self._growing(self.path),
            _hidden(self.path, "unfinished"),
            _filed_note(self.path),
        )
        with sole_writer(self.path), naming_a_full_disk(self.path):
            with growing.open("ab") as stream:
                found = done = end = 0
                try:
                    if self.resume:
                        found, done, end = _whole_part(growing, writer, entries)
                    if found and (earlier := next(filter(os.path.exists, (note, closed)), None)):
                        _check_same_run(json.loads(earlier.read_bytes()), settings, survey.checksums[:found], writer)
                except ValueError as error:
                    raise ValueError(
                        f"cannot resume {self.path}: {error}. Repeat the first command, or start anew with --overwrite."
                    ) from error
                stream.truncate(end)
                with atomic_write(note) as partial:
                    partial.write_text(json.dumps(settings | {"checksums": list(survey.checksums)}), encoding="utf-8")
                yield from _written(stream, writer, done, "" if end else writer.file_mark + writer.header())
            if isinstance(writer, StagedWriter):
                writer.convert(growing, self.path)
                growing.unlink()
            with suppress(OSError):  # without a cache, a later --resume can still compare the ids
                closed.parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(closed) as partial:
                    partial.write_bytes(note.read_bytes())
            note.unlink(missing_ok=True)

    def _growing(self, path: Path) -> Path:
        """The file that is appended to."""
        return _hidden(path, "rows") if issubclass(self.writer_class(), StagedWriter) else path


def _hidden(path: Path, ending: str) -> Path:
    return path.with_name(f".{path.name}.{ending}")


def _filed_note(path: Path) -> Path:
    from huggingface_hub.constants import HF_ASSETS_CACHE

    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]
    return Path(HF_ASSETS_CACHE, "discourse_hf", "finished_outputs", f"{name}.json")


def _written(stream: IO[bytes], writer: Writer, done: int, header: str) -> Iterator[tuple[IO[bytes], int]]:
    stream.write(encode(header))
    yield stream, done
    stream.write(encode(writer.footer()))
    stream.flush()


def _check_same_run(note: dict[str, Any], settings: dict[str, Any], checksums: Iterable[int], writer: Writer) -> None:
    if change := first_difference(note, settings):
        raise ValueError(f"it was begun with {change}")
    for number, (before, now) in enumerate(zip(note.get("checksums", ()), checksums, strict=False), 1):
        if before != now:
            raise ValueError(f"its {writer.unit} {number} differs from the input's, which was edited or reordered")


def _whole_part(path: Path, writer: Writer, entries: Iterable[Item]) -> tuple[int, int, int]:
    """How many articles the file holds, how many are whole, and where those end. All must be the input's first."""
    with path.open("rb") as stream:
        header = encode(writer.file_mark + writer.header())
        found = stream.read(len(header))
        if not header.startswith(found):
            raise ValueError("it was written in another format, or with other columns")
        done, end, remaining = 0, len(header) if found == header else 0, iter(entries)
        for key, offset in writer.scan(stream):
            entry = next(remaining, None)
            if entry is None or writer.key(entry.id) != key:
                expected = "no more" if entry is None else writer.key(entry.id)
                raise ValueError(f"its {writer.unit} {done + 1} is {key}, where the input has {expected}")
            if offset is None:
                return done + 1, done, end
            done, end = done + 1, offset
    return done, done, end
