"""From the paths, folders and patterns on the command line to files with known formats."""

import glob
import gzip
import logging
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from ..models.suggestions import unknown_name
from .sources import SourceFile
from .tables.formats import TABLE_FORMATS

logger = logging.getLogger(__name__)

FORMATS = {
    ".txt": "text",
    ".text": "text",
    ".md": "markdown",
    ".markdown": "markdown",
    **TABLE_FORMATS,
}
_READABLE = ".txt, .md, .json, .jsonl, .csv, .tsv, .xlsx and .parquet"


@dataclass(frozen=True, slots=True)
class InputFile:
    """`format` is None where it has to be told from the content."""

    name: str
    path: str | SourceFile
    format: str | None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with open(self.path, "rb") if isinstance(self.path, str) else self.path.open() as stream:
            gzipped = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if gzipped else stream


def find_inputs(
    arguments: Sequence[str], *, scratch: Path, input_format: str | None = None, output: Path | None = None
) -> list[InputFile]:
    """Files in the order given; a folder's or a pattern's in the order of their names. `-` is standard input, which
    is copied into `scratch`, as a pipe is, because inputs are read twice."""
    if input_format is not None and f".{input_format}" not in FORMATS:
        raise ValueError(unknown_name("input format", input_format, [suffix[1:] for suffix in FORMATS]))
    forced, own = FORMATS.get(f".{input_format}"), os.path.realpath(output) if output else None
    found: dict[str, InputFile] = {}
    for argument in arguments:
        path = os.path.expanduser(argument)
        if argument == "-" or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)):
            copy = str(scratch / str(len(found)))
            with (
                open(copy, "wb") as target,
                open(sys.stdin.fileno() if argument == "-" else path, "rb", closefd=argument != "-") as source,
            ):
                shutil.copyfileobj(source, target)
            files = [InputFile("stdin" if argument == "-" else argument, copy, forced)]
        elif os.path.isfile(path):
            if os.path.realpath(path) == own:
                raise ValueError(f"{argument} is both an input and the output. Choose another --output.")
            if not forced and suffix_of(path) and suffix_of(path) not in FORMATS:
                raise ValueError(
                    f"cannot read {argument}: the formats are {_READABLE}. Convert it, or give --input-format."
                )
            files = [InputFile(argument, path, forced or FORMATS.get(suffix_of(path)))]
        else:
            files = _search(argument, path, forced, own)
        for file in files:
            found.setdefault(os.path.realpath(str(file.path)), file)
    return list(found.values())


def suffix_of(path: str) -> str:
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]


def _search(argument: str, pattern: str, forced: str | None, own: str | None) -> list[InputFile]:
    matches = [pattern] if os.path.isdir(pattern) else glob.glob(pattern, recursive=True)
    if not matches:
        raise ValueError(f"{argument} does not exist, and matches no file. Check the path.")
    paths = {path for match in matches for path in (_walk(match) if os.path.isdir(match) else [match])}
    paths = {path for path in paths if os.path.realpath(path) != own and not os.path.basename(path).startswith("~$")}
    readable = sorted((path for path in paths if forced or suffix_of(path) in FORMATS), key=_natural)
    if not readable:
        raise ValueError(f"{argument} holds no file to read: the formats are {_READABLE}.")
    if others := paths.difference(readable):
        logger.warning("%s: passed over %d files in other formats, such as %s", argument, len(others), min(others))
    return [InputFile(path, path, forced or FORMATS[suffix_of(path)]) for path in readable]


def _walk(folder: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise error

    visited = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        visited.add(os.path.realpath(parent))
        unseen = (name for name in sorted(folders) if os.path.realpath(os.path.join(parent, name)) not in visited)
        folders[:] = [name for name in unseen if name[0] != "." and name != "__MACOSX"]
        yield from (os.path.join(parent, name) for name in files if name[0] != ".")


def _natural(path: str) -> list[str]:
    """So that 2.txt comes before 10.txt."""
    return [*(part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path)), path]
