"""This module lists and opens files, whether on disk, in a zip archive or gzipped. Archives are read in place."""

import copy
import gzip
import hashlib
import io
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, cast

from .decoding import open_text
from .errors import CorpusError, UnreadableError

MAX_FILE_BYTES = 256 * 2**20
# An archive may unpack to this many bytes, or to this multiple of its own size if that is more.
UNPACKED_BYTES, UNPACKED_RATIO = 64 * 2**20, 100


@dataclass(frozen=True, slots=True)
class SourceFile:
    """A file on disk, or a `member` of the archive `container`.

    `name` is what messages and ids call it, and `path` is its place inside a corpus. `format` is set if the user has
    overridden the extension.
    """

    name: str
    path: PurePosixPath
    container: Path
    member: str = ""
    format: str | None = None

    def __str__(self) -> str:
        return self.name

    @property
    def suffix(self) -> str:
        """Return the file's extension in lower case."""
        return self.path.suffix.lower()

    @contextmanager
    def open(self, *, random_access: bool = False) -> Iterator[IO[bytes]]:
        """Open a seekable stream of any size. Damage that is met inside the block becomes `UnreadableError`."""
        with self._translate_errors(), ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(self.container.open("rb"))
            if self.member:
                stream = stack.enter_context(self._open_member(stream))
            gzipped = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            if gzipped:
                stream = cast(IO[bytes], gzip.GzipFile(fileobj=stream))
            if random_access and (gzipped or self.member):  # each backward seek would unpack it from its start
                packed, stream = stream, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(packed, stream)
                stream.seek(0)
            yield stream

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Turn errors of decoding, unpacking and reading into `UnreadableError`."""
        try:
            yield
        except UnicodeError as error:
            problem = f"cannot be decoded to its end ({error}). Save it as UTF-8, or correct --encoding."
            raise UnreadableError(self.name, problem) from error
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
            packing = "zip" if self.member else "gzip"
            problem = f"the {packing} data is damaged, and cannot be unpacked to its end ({error}). Copy it again."
            raise UnreadableError(self.name, problem) from error
        except OSError as error:
            raise UnreadableError(self.name, f"cannot be read ({error.strerror or error}).") from error

    def read_bytes(self) -> bytes:
        """Return the whole content, and refuse a file that is larger than `MAX_FILE_BYTES`."""
        with self.open() as stream:
            if len(data := stream.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
                problem = f"larger than the limit of {MAX_FILE_BYTES:,} bytes for a file that is read whole."
                raise UnreadableError(self.name, f"{problem} Split it up.")
        return data

    def read_text(self, *, keep_offsets: bool = False, encoding: str | None = None) -> str:
        """Return the text. `keep_offsets` keeps a byte-order mark and carriage returns, which annotations count."""
        with self._translate_errors():
            return open_text(io.BytesIO(self.read_bytes()), self.name, encoding, as_stored=keep_offsets).read()

    def _open_member(self, container: IO[bytes]) -> IO[bytes]:
        archive = copy.copy(_archive(self.container))
        archive.fp = container
        try:
            return archive.open(self.member)
        except RuntimeError as error:  # a password, or an unknown method of compression
            raise UnreadableError(self.name, f"cannot be unpacked ({error}). Unpack the archive yourself.") from error


def list_files(location: Path | SourceFile) -> list[SourceFile]:
    """Return every file under a folder (and inside the zips there), in an archive, or the one file itself."""
    if isinstance(location, SourceFile):
        return [location]
    if not location.exists():
        raise CorpusError(f"{location} does not exist. Give the corpus's folder or its zip archive.")
    if location.is_file() and location.name.lower().endswith((".tar", ".tgz", ".tar.gz", ".7z", ".rar")):
        raise CorpusError(f"{location}: only zip archives are read in place. Unpack it, and give the folder.")
    # The folder's own name stays in the path: it may be the name of a split.
    base = PurePosixPath(location.resolve().name)
    found: list[SourceFile] = []
    for path in sorted(map(Path, walk(str(location)))) if location.is_dir() else [location]:
        file = SourceFile(str(path), base / path.relative_to(location).as_posix(), path)
        found.extend(members(file) if path.suffix.lower() == ".zip" else [file])
    return found


def walk(folder: str) -> Iterator[str]:
    """Yield the files under a folder. Links are followed, and no folder is entered twice."""

    def refuse(error: OSError) -> None:
        raise error

    visited = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        visited.add(os.path.realpath(parent))
        unseen = (name for name in sorted(folders) if os.path.realpath(os.path.join(parent, name)) not in visited)
        folders[:] = [name for name in unseen if not is_hidden_file(name)]
        yield from (os.path.join(parent, name) for name in files if not is_hidden_file(name))


def members(file: SourceFile) -> Iterator[SourceFile]:
    """Yield the files in a zip archive. An archive that is damaged, too large or has unsafe paths is refused."""
    try:
        archive = _archive(file.container)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise CorpusError(f"{file} is not a whole zip archive ({error}). Download it again.") from error
    check_unpacked_size(archive, file.name)
    for name in sorted(archive.namelist()):
        member = PurePosixPath(name.replace("\\", "/"))
        if member.is_absolute() or ".." in member.parts:
            raise CorpusError(f"{file}: the entry {name!r} points outside the archive. Get it from its publisher.")
        if name and not name.endswith("/") and not any(map(is_hidden_file, member.parts)):
            yield SourceFile(f"{file}:{name}", file.path.with_suffix("") / member, file.container, name, file.format)


def check_unpacked_size(archive: zipfile.ZipFile, source: str, most: float = float("inf")) -> None:
    """Refuse an archive whose directory declares too many bytes. `zipfile` never unpacks more than is declared."""
    entries = archive.infolist()
    # Entries may overlap or overstate their packed size, so the packed size is taken from where the directory starts.
    limit = min(most, max(UNPACKED_BYTES, UNPACKED_RATIO * archive.start_dir))
    if (size := sum(entry.file_size for entry in entries)) > limit:
        raise UnreadableError(
            source, f"unpacks to {size:,} bytes, beyond the limit of {limit:,} for a file of its size. Split it up."
        )


def is_hidden_file(name: str) -> bool:
    """Return whether a name belongs to a hidden file, an Office lock file, a run record or macOS's archive folder."""
    return name.startswith((".", "~$")) or name.endswith(".run-record") or name == "__MACOSX"


def _archive(path: Path) -> zipfile.ZipFile:
    status = path.stat()
    return _read_directory(path.absolute(), status.st_ino, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=8)
def _read_directory(path: Path, *version: int) -> zipfile.ZipFile:
    """Read an archive's list of members once. Its file is closed, since Windows cannot replace an open one."""
    with path.open("rb") as stream:
        return zipfile.ZipFile(stream)


def sha256_of(path: Path) -> str:
    """Return the SHA-256 digest of a file, in hexadecimal."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
