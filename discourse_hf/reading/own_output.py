"""Keeps what `tag` and `relate` write apart from what they read."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .file_types import named_format
from .sources import SourceFile
from .tables.formats import read_records
from .tables.records import Record

_START_BYTES = 2**16
# How the CSV, the JSON Lines of articles and of pairs, the page and the text begin.
_BEGINNING = re.compile(
    rb'(\xef\xbb\xbf)?"id",("sentence","text"|"arg1","arg2"),"start","end","label'
    rb'|\{"id": .*(, "end": \d+, "labels?": |, "score": [\d.]+, "scores": \{)'
    rb"|(?s:<!doctype html>.*<title>(Sentence roles|Relations): )"
    rb"|.*\n  [a-z_+]+ +[01]\.\d\d  \S"
)
_COLUMNS = ["id", "sentence", "text", "start", "end"]


def is_among(output: Path | None, inputs: Iterable[object]) -> bool:
    """Whether writing `output` would change one of the files, under whatever name or link."""
    paths = (path for path in inputs if isinstance(path, str | os.PathLike) and os.path.exists(path))
    return output is not None and output.exists() and any(map(output.samefile, paths))


def is_own_output(file: SourceFile) -> bool:
    """Whether a command wrote the file, and no spreadsheet has saved it since."""
    with suppress(ValueError, OSError):  # the file's reader will say what is wrong with it
        if (kind := named_format(file)) in ("xlsx", "parquet"):
            first = next(read_records(file, str(kind), lambda cells: list(cells[:5]) == _COLUMNS), None)
            names = list(first.values) if isinstance(first, Record) else []
            return names[:5] == _COLUMNS and any(name.startswith("score_") for name in names)
        with file.open() as stream:
            return bool(_BEGINNING.match(stream.read(_START_BYTES)))
    return False
