"""One view of the files in a folder or a zip archive. Archives are read in place, never unpacked."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

from .decoding import STRAY_BYTES
from .errors import CorpusError

MAX_FILE_BYTES = 256 * 2**20


@dataclass(frozen=True)
class SourceFile:
    """A file on disk, or a member of an archive on disk. `path` is its place inside the corpus."""

    path: PurePosixPath
    container: Path
    archive: zipfile.ZipFile | None = field(default=None, compare=False)
    member: str = ""

    def __str__(self) -> str:
        return f"{self.container}:{self.member}" if self.archive else str(self.container)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """For streaming, which has no size limit."""
        try:
            with self.archive.open(self.member) if self.archive else self.container.open("rb") as stream:
                yield stream
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise CorpusError(f"{self} cannot be unpacked ({error}). Download the archive again.") from error

    def read_bytes(self) -> bytes:
        size = self.archive.getinfo(self.member).file_size if self.archive else self.container.stat().st_size
        if size > MAX_FILE_BYTES:
            raise CorpusError(f"{self} holds {size:,} bytes; the limit for one corpus file is {MAX_FILE_BYTES:,}.")
        with self.open() as stream:
            return stream.read()

    def read_text(self, *, keep_offsets: bool = False, otherwise: str | None = None) -> str:
        """Decode as UTF-8, or failing that as `otherwise`. With `keep_offsets`, a byte-order mark and carriage
        returns stay, since standoff annotation counts them."""
        data = self.read_bytes()
        encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8"
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError as error:
            if otherwise is None:
                line = data.count(b"\n", 0, error.start) + 1
                raise CorpusError(f"{self}, line {line}: not valid {encoding.upper()}. Save it as UTF-8.") from error
            text = data.decode(otherwise, STRAY_BYTES)
        return text if keep_offsets else text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def list_files(location: Path) -> list[SourceFile]:
    """Every file under a folder (and inside the zips there), in an archive, or the one file itself."""
    if not location.exists():
        raise CorpusError(f"{location} does not exist. Give the corpus's folder or its zip archive.")
    on_disk = sorted(path for path in location.rglob("*") if path.is_file()) if location.is_dir() else [location]
    # The folder's own name stays in the path: it may be the name of a split.
    base = PurePosixPath(location.resolve().name)
    found: list[SourceFile] = []
    for path in on_disk:
        inner = base / path.relative_to(location).as_posix()
        if _is_litter(inner.parts[1:]):
            continue
        if path == location and path.name.lower().endswith((".tar", ".tgz", ".tar.gz", ".7z", ".rar")):
            raise CorpusError(f"{path}: only zip archives are read in place. Unpack it, and give the folder.")
        found.extend(_members(path, inner) if path.suffix.lower() == ".zip" else [SourceFile(inner, path)])
    return found


def _members(path: Path, inner: PurePosixPath) -> Iterator[SourceFile]:
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise CorpusError(f"{path} is not a whole zip archive ({error}). Download it again.") from error
    for name in sorted(archive.namelist()):
        member = PurePosixPath(name.replace("\\", "/"))
        if member.is_absolute() or ".." in member.parts:
            raise CorpusError(f"{path}: the entry {name!r} points outside the archive. Get it from its publisher.")
        if not name.endswith("/") and not _is_litter(member.parts):
            yield SourceFile(inner.with_suffix("") / member, path, archive, name)


def _is_litter(parts: Iterable[str]) -> bool:
    return any(part.startswith(".") or part.startswith("~$") or part == "__MACOSX" for part in parts)


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
