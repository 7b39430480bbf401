"""The output file: never overwritten unasked, and continued after an interruption."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ..atomic import atomic_write
from ..models.suggestions import unknown_name
from .html_page import HtmlWriter
from .survey import Item
from .writers import CsvWriter, JsonLinesWriter, TextWriter, Writer

WRITERS: dict[str, type[Writer]] = {"jsonl": JsonLinesWriter, "csv": CsvWriter, "html": HtmlWriter, "text": TextWriter}
_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".html": "html", ".htm": "html", ".txt": "text"}


def encode(text: str) -> bytes:
    """Half a surrogate pair, which JSON input can hold, is written as its escape."""
    return text.encode("utf-8", "backslashreplace")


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
                f"cannot tell the format of {self.path}. End it in .jsonl, .csv, .html or .txt, or give --format."
            )
        if name not in WRITERS:
            raise ValueError(unknown_name("format", name, WRITERS))
        return WRITERS[name]

    def check(self) -> None:
        """Everything that can be refused before any work is done."""
        if self.resume and (self.path is None or self.overwrite or not self.writer_class().resumable):
            raise ValueError(
                "--resume continues a JSON Lines, CSV or HTML file named by --output, without --overwrite."
            )
        self.writer_class()
        if self.path and self.path.is_dir():
            raise ValueError(
                f"{self.path} is a folder. Give --output a file name, such as {self.path / 'roles.jsonl'}."
            )
        if self.path and self.path.is_file() and not (self.resume or self.overwrite):
            raise ValueError(
                f"{self.path} exists. Continue it with --resume, replace it with --overwrite, or choose another name."
            )

    @contextmanager
    def open(
        self, writer: Writer, settings: dict[str, Any], entries: Iterable[Item]
    ) -> Iterator[tuple[IO[bytes], int]]:
        """The stream, with its header written, and how many of `entries` it already holds.

        The file itself is the record of progress. A hidden note beside it lasts until the run is complete, and keeps a
        run from being continued with other `settings`.
        """
        if self.path is None:
            sys.stdout.buffer.write(encode(writer.header()))
            yield sys.stdout.buffer, 0
            sys.stdout.buffer.write(encode(writer.footer()))
            sys.stdout.buffer.flush()
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        note, header = self.path.with_name(f".{self.path.name}.unfinished"), encode(writer.file_mark + writer.header())
        with self.path.open("ab") as stream:
            done, end = 0, 0
            if regular := self.path.is_file():  # not /dev/null, say
                _lock(stream, self.path)
                try:
                    done, end = _whole_part(self.path, header, writer, entries) if self.resume else (0, 0)
                    if done and note.exists():
                        _compare(json.loads(note.read_text(encoding="utf-8")), settings)
                except ValueError as error:
                    raise ValueError(
                        f"cannot resume {self.path}: {error}. Repeat the first command, or start anew with --overwrite."
                    ) from error
                stream.truncate(end)
                if not (done and note.exists()):
                    with atomic_write(note) as partial:
                        partial.write_text(json.dumps(settings), encoding="utf-8")
            stream.write(b"" if end else header)
            yield stream, done
            stream.write(encode(writer.footer()))
        if regular:
            note.unlink(missing_ok=True)


def _lock(stream: IO[bytes], path: Path) -> None:
    if os.name == "posix":
        import fcntl

        with suppress(OSError):  # some network file systems have no locks
            try:
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ValueError(f"another run is writing {path}. Wait for it, or stop it first.") from None


def _whole_part(path: Path, header: bytes, writer: Writer, entries: Iterable[Item]) -> tuple[int, int]:
    """How many whole articles the file holds, and where they end. They must be the input's first ones."""
    with path.open("rb") as stream:
        found = stream.read(len(header))
        if not header.startswith(found):
            raise ValueError("it was written in another format, or with other columns")
        done, end, remaining = 0, len(header) if found == header else 0, iter(entries)
        for key, offset in writer.scan(stream):
            entry = next(remaining, None)
            if entry is None or writer.key(entry.id) != key:
                expected = "no more" if entry is None else writer.key(entry.id)
                raise ValueError(f"its {writer.unit} {done + 1} is {key}, where the input has {expected}")
            done, end = done + 1, offset
    return done, end


def _compare(before: dict[str, Any], now: dict[str, Any]) -> None:
    """A note from an earlier version lacks the settings that have been added since."""
    for key, value in json.loads(json.dumps(now)).items():
        if before.get(key, value) != value:
            raise ValueError(f"it was begun with {key} = {before[key]}, and this run has {value}")
