"""This module expands paths, folders and patterns into the files to read, without the commands' own output."""

import glob
import logging
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath

from ..models.errors import UserError
from ..models.suggestions import unknown_name
from .file_types import FORMATS, named_format, packed_format, suffix_of
from .sources import SourceFile, members, walk

logger = logging.getLogger(__name__)

_READABLE_FORMATS = (
    ".txt, .md, .html, .docx, .rtf, .pdf, .json, .jsonl, .csv, .tsv, .xlsx, .parquet, .ris, .nbib, .ciw, .bib, .rels "
    "and .zip"
)


def is_among(output: Path | None, inputs: Iterable[object]) -> bool:
    """Return whether writing `output` would change one of the files, under whatever name or link."""
    paths = (path for path in inputs if isinstance(path, str | os.PathLike) and os.path.exists(path))
    return output is not None and output.exists() and any(map(output.samefile, paths))


def find_inputs(
    arguments: Sequence[str],
    *,
    scratch: Path,
    input_format: str | None = None,
    output: Path | None = None,
    is_own: Callable[[SourceFile], bool] = lambda file: False,
) -> list[SourceFile]:
    """Return the files to read, in the order given. The files of a folder, a pattern or an archive are sorted by name.

    `-` is standard input. It is copied into `scratch`, as a pipe is, because inputs are read twice. Files for which
    `is_own` holds are skipped unless the user names them. A warning lists the skipped files, except for the `output`.
    """
    if input_format is not None and f".{input_format}" not in FORMATS:
        raise UserError(unknown_name("input format", input_format, [suffix[1:] for suffix in FORMATS]))
    forced = FORMATS.get(f".{input_format}")

    def on_disk(name: str, path: str) -> SourceFile:
        return SourceFile(name, PurePosixPath(os.path.basename(path)), Path(path), format=forced)

    def select_files(argument: str, files: Iterable[SourceFile]) -> list[SourceFile]:
        return _select_readable(argument, _without_own_files(argument, list(files), output, is_own))

    found: dict[tuple[str, str], SourceFile] = {}
    for number, argument in enumerate(arguments):
        path = os.path.expanduser(argument)
        if argument == "-" or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)):
            path = _copy_stream(argument, path, scratch / str(number))
        if os.path.isfile(path):
            named = on_disk("stdin" if argument == "-" else argument, path)
            files = select_files(named.name, members(named)) if _is_archive(named) else [_require_known_format(named)]
        else:
            matches = (on_disk(match, match) for match in _find_paths(argument, path))
            files = select_files(argument, (part for file in matches for part in _expand_archive(file)))
        for file in files:
            found.setdefault((os.path.realpath(file.container), file.member), file)
    return list(found.values())


def _copy_stream(argument: str, path: str, copy: Path) -> str:
    """Copy standard input or a pipe to a file, and return the file's path."""
    is_stdin = argument == "-"
    with (
        copy.open("wb") as target,
        open(sys.stdin.fileno() if is_stdin else path, "rb", closefd=not is_stdin) as source,
    ):
        shutil.copyfileobj(source, target)
    return str(copy)


def _without_own_files(
    argument: str, files: list[SourceFile], output: Path | None, is_own: Callable[[SourceFile], bool]
) -> list[SourceFile]:
    """Leave out results and samples, whose articles would be tagged twice.

    They are read if the folder holds nothing else that is readable.
    """
    own = {file.name for file in files if named_format(file) and is_own(file)}
    replaced = {file.name for file in files if file.name in own and is_among(output, [file.container])}
    others = [file for file in files if file.name not in own]
    if not any(map(named_format, others)):
        return [file for file in files if file.name not in replaced]
    if passed := sorted(own - replaced):
        listed = ", ".join(passed[:5]) + (f" and {len(passed) - 5} more" if passed[5:] else "")
        logger.warning(
            "%s: passed over files that discourse-hf wrote, which are read only if named: %s", argument, listed
        )
    return others


def _is_archive(file: SourceFile) -> bool:
    if suffix := suffix_of(file.path.name):
        return suffix == ".zip"
    with file.container.open("rb") as stream:
        return packed_format(stream) == "zip"


def _require_known_format(file: SourceFile) -> SourceFile:
    if suffix_of(file.path.name) and not named_format(file):
        raise UserError(f"cannot read {file}: the formats are {_READABLE_FORMATS}. Convert it, or give --input-format.")
    return file


def _expand_archive(file: SourceFile) -> Iterable[SourceFile]:
    """Return the members of a zip archive, or else the file itself."""
    return members(file) if file.suffix == ".zip" else [file]


def _find_paths(argument: str, pattern: str) -> set[str]:
    """Return the paths of the files that a folder holds or a pattern matches."""
    matches = [pattern] if os.path.isdir(pattern) else glob.glob(pattern, recursive=True)
    if not matches:
        raise UserError(f"{argument} does not exist, and matches no file. Check the path.")
    paths = {path for match in matches for path in (walk(match) if os.path.isdir(match) else [match])}
    return {path for path in paths if not os.path.basename(path).startswith("~$")}


def _select_readable(argument: str, files: Iterable[SourceFile]) -> list[SourceFile]:
    """Return the files of known formats in natural order, and warn of the others."""
    ordered = sorted(files, key=_natural_sort_key)
    if not (readable := list(filter(named_format, ordered))):
        raise UserError(f"{argument} holds no file to read: the formats are {_READABLE_FORMATS}.")
    if others := [file.name for file in ordered if not named_format(file)]:
        logger.warning("%s: passed over %d files in other formats, such as %s", argument, len(others), others[0])
    return readable


def _natural_sort_key(file: SourceFile) -> list[str]:
    """Return a sort key by which 2.txt comes before 10.txt."""
    return [*(part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", file.name)), file.name]
