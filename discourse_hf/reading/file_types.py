"""This module detects the format of a file from its extension, or else from its first bytes."""

import csv
import os
import re
import zipfile
from contextlib import suppress
from itertools import islice
from typing import IO

from .bibliography.reference_files import REFERENCE_FORMATS, SNIFFED_CHARACTERS, holds_references
from .decoding import open_text
from .sources import SourceFile
from .tables.formats import TABLE_FORMATS
from .tables.records import HEADER_SEARCH_ROWS, HeaderScore, column_names

FORMATS = {
    ".txt": "text",
    ".text": "text",
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
    ".docx": "docx",
    ".rtf": "rtf",
    ".pdf": "pdf",
    ".rels": "rels",
    **TABLE_FORMATS,
    **REFERENCE_FORMATS,
}
_SIGNATURES = {b"PAR1": "parquet", b"{\\rt": "rtf", b"%PDF": "pdf"}
_OFFICE_PARTS = {"word/document.xml": "docx", "xl/workbook.xml": "xlsx"}


def suffix_of(path: str) -> str:
    """Return a path's extension in lower case, ignoring a final `.gz`."""
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]


def named_format(file: SourceFile) -> str | None:
    """Return the format that the user or the extension gives a file, or None if neither does."""
    return file.format or FORMATS.get(suffix_of(file.path.name))


def packed_format(stream: IO[bytes]) -> str | None:
    """Return `docx`, `xlsx` or `zip` for a zip archive, and None for any other stream."""
    is_zip = stream.read(4) == b"PK\x03\x04"
    stream.seek(0)
    if not is_zip:
        return None
    with suppress(zipfile.BadZipFile):
        names = zipfile.ZipFile(stream).namelist()
        return next((kind for part, kind in _OFFICE_PARTS.items() if part in names), "zip")
    return "xlsx"  # the reader of workbooks then reports the damage


def format_of(file: SourceFile, score: HeaderScore, encoding: str | None) -> str:
    """Return a file's format. A .txt file may also be a tab-separated table or a bibliographic export."""
    named = named_format(file)
    if named not in (None, "text"):
        return named
    with file.open() as stream:
        if named is None and (kind := packed_format(stream) or _SIGNATURES.get(stream.read(4))):
            return "xlsx" if kind == "zip" else kind
        stream.seek(0)
        start = open_text(stream, file.name, encoding).read(SNIFFED_CHARACTERS).lstrip()
    if named is None and re.match(r'(\[\s*)?\{\s*"|\[\s*\]\s*$', start):
        return "json"
    if named is None and re.match(r"(?i)<!doctype html|<html[\s>]", start):
        return "html"
    if holds_references(start, is_called_text=file.format == "text"):
        return "references"
    separators = ",;\t|" if named is None else "\t"
    return "csv" if any(_is_table(start, separator, score) for separator in separators) else "text"


def _is_table(start: str, separator: str, score: HeaderScore) -> bool:
    """Return whether a text is a table.

    Prose can begin with a column's name, so a header with only one known name needs a matching row below it.
    """
    with suppress(csv.Error):
        reader = csv.reader(start.splitlines(), delimiter=separator, skipinitialspace=True)
        rows = [column_names(row) for row in islice(filter(any, reader), HEADER_SEARCH_ROWS)]
        if any(score(row) > 2 and not row[-1].endswith((".", "!")) for row in rows):
            return True
        if rows and score(rows[0]):
            is_prose = any(re.search(r"\w \w+ \w|[.!?:]$", name) for name in rows[0])
            return not is_prose and len(rows[0]) > 1 and all(len(row) >= len(rows[0]) for row in rows[1:2])
    return False
