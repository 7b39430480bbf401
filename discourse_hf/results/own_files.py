"""This module tests whether a command wrote a file, and whether a coder has written in it since.

It examines the file's content as well as the record of a run. So it also recognises a sample, a file that has been
saved again, and a file from an earlier release.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PurePosixPath

from ..reading.cells import cell_text, label_name
from ..reading.columns import plain
from ..reading.file_types import format_of, named_format
from ..reading.sources import SourceFile
from ..reading.tables.formats import TABLE_FORMATS, read_records
from ..reading.tables.records import BadRecord, NoHeaderError, Record
from .kinds import KINDS
from .label_columns import UNLABELLED
from .parse_table import RATES, RELATIONS
from .run_record import read_run_record, record_file

_START_BYTES = 2**16
_CHECKED_LABEL = plain("checked_label")
# A table with all the columns of one of these sets is a sample, or one of the tables that `shares` writes.
_ANALYSIS_COLUMNS = (
    {"id", "sentence", "checked_label", "article_key"},
    {"label", "sentences", "share", "low", "high", "method"},
    {"id", "sentence", "cluster", "inclusion_probability", "is_checked"},
)
# The differences between groups have a CSV file of their own. In a workbook they are a second sheet.
_DIFFERENCE_COLUMNS = {"first", "second", "label", "difference", "low", "high"}
# The table of `shares --per-article` has these, and a share for each label.
_PER_ARTICLE_COLUMNS = {"id", "cluster", "sentences"}
# Earlier releases' pages have no generator, and are known by their policy and their title.
_PAGE = re.compile(
    rb'<!doctype html>\s*<html lang="en">\s*<head>\s*(<meta [^>]*>\s*)*?'
    rb'(<meta name="generator" content="discourse-hf">'
    rb"|<meta [^>]*default-src 'none'[^>]*>\s*<title>(Sentence roles: |Relations: |Check a sample|Shares of|Report))"
)
# This matches the text output. After any empty articles comes a title, and then only indented lines with labels, a
# score and a sentence.
_TEXT = re.compile(rb"([^\n]+\n\n)*+[^\n]+\n(  (- {6,}|\S[^\n]{0,80}? [01]\.\d\d)[^\n]*?  \S[^\n]*\n)++\n")
# These are the first bytes of a plain workbook, and of a workbook that has a password.
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_own_file(file: SourceFile) -> bool:
    """Return whether the file is an output of `tag` or `relate`, a sample, a table of shares, or one of our pages."""
    # Our files are named after their format, whatever format the user has given for the inputs.
    file = replace(file, format=named_format(replace(file, format=None)) or file.format)
    with suppress(ValueError, OSError):  # if it is an input, its reader will say what is wrong with it
        if not file.member and record_file(file.container).is_file() and _is_as_written(file.container):
            return True
        if file.format in TABLE_FORMATS.values():
            return _is_own_table(file, str(file.format))
        with file.open() as stream:
            start = stream.read(_START_BYTES)
        if file.format != "text":
            return bool(_PAGE.match(start))
        # Excel saves a table as text with tabs.
        is_table = b"\t" in start.partition(b"\n")[0] and _is_own_table(file, "csv")
        return is_table or bool(_TEXT.match(start))
    return False


def holds_checked_labels(path: Path) -> bool:
    """Return whether a coder has filled in any label in the file, whatever its name and whatever else is wrong."""
    with path.open("rb") as stream:
        is_workbook = stream.read(4) in _WORKBOOK_SIGNATURES
    try:
        records = _records_of_any_table(path)
        first = next(records, None)
        if isinstance(first, BadRecord) and is_workbook:
            return True
        if first is None or (isinstance(first, Record) and not _checked_score(list(first.values))):
            return False
        # A column of labels that `--keep` has copied into an output is not the coder's own file.
        has_labels = _has_checked_label(first) or any(map(_has_checked_label, records))
        return has_labels and not _is_as_written(path)
    except NoHeaderError:
        return False
    except ValueError:
        # A workbook that cannot be read may have a password, or several sheets of labels.
        return is_workbook


def _records_of_any_table(path: Path) -> Iterator[Record | BadRecord]:
    """Yield the rows under a header with a coder's column. The content decides the format, and not the name."""
    file = SourceFile(str(path), PurePosixPath("table"), path)
    kind = format_of(file, _checked_score, None)
    if kind in ("text", *TABLE_FORMATS.values()):
        yield from read_records(file, "csv" if kind == "text" else kind, _checked_score)


def _is_as_written(path: Path) -> bool:
    """Return whether the file has the record of a run, and has not changed since that run."""
    with suppress(ValueError):
        return (record := read_run_record(path)) is not None and not record.is_edited
    return False


def _is_checked_column(name: str) -> bool:
    return _CHECKED_LABEL in (plain(name), plain(name.rpartition(".")[2]))


def _checked_score(names: Sequence[str]) -> int:
    """Score a row as the header of a coder's file."""
    return len(names) if any(map(_is_checked_column, names)) else 0


def _has_checked_label(record: Record | BadRecord) -> bool:
    if isinstance(record, BadRecord):
        return False
    return any(cell_text(cell) for name, cell in record.values.items() if _is_checked_column(name))


def _is_own_table(file: SourceFile, kind: str) -> bool:
    """Return whether a table's header, or the first object of a JSON file, is one that a command writes."""

    def score(written: Sequence[str]) -> int:
        names = list(map(label_name, written))  # for a header that someone has retyped, as `Checked Label`
        return len(names) if _is_own_header(names) or (kind != "xlsx" and set(names) >= _DIFFERENCE_COLUMNS) else 0

    try:
        records = read_records(file, kind, score)
        first = next(records, None)
        # An article without sentences is not enough to recognise the file, so the first article that has some is
        # examined.
        while isinstance(first, Record) and first.values.get("sentences") == [] and "headline" in first.values:
            first = next(records, None)
    except NoHeaderError:
        return False
    return isinstance(first, Record) and (bool(score(list(first.values))) or _is_own_line(first))


def _is_own_header(names: Sequence[str]) -> bool:
    """Return whether the columns are those of one of our tables."""
    is_own = _is_result_header(names) or any(columns <= set(names) for columns in _ANALYSIS_COLUMNS)
    is_per_article = set(names) >= _PER_ARTICLE_COLUMNS and any(name.startswith("share_") for name in names)
    return is_own or is_per_article


def _is_result_header(names: Sequence[str]) -> bool:
    """Return whether the columns are the first ones of a kind of result, followed by a label and its scores."""
    if any(list(names[: len(kind.first_columns)]) == list(kind.first_columns) for kind in (RELATIONS, RATES)):
        return True
    for kind in KINDS.values():
        count = len(kind.first_columns)
        if list(names[:count]) == list(kind.first_columns) and len(names) > count + 1:
            label, after, *others = names[count:]
            has_scores = any(name.startswith("score_") for name in (after, *others))
            return label in ("label", "labels") and (has_scores or after == UNLABELLED)
    return False


def _is_own_line(record: Record) -> bool:
    """Return whether an object is a labelled article, a pair or a parsed text, as our JSON Lines have them."""
    values = record.values
    if {"id", "arg1", "arg2", "label", "score"} <= values.keys():
        return isinstance(values.get("scores"), dict)
    if list(values)[:2] != ["id", "headline"]:
        return False
    after_language = {second for first, second in pairwise(values) if first in ("language", "detected_language")}
    if "relations" in after_language and isinstance(relations := values["relations"], list):
        return all(isinstance(one, dict) and {"sense", "connective", "arg1"} <= one.keys() for one in relations)
    if {"explicit", "implicit", "per_100_relations"} <= values.keys():
        return True
    sentences = values.get("sentences")
    if not isinstance(sentences, list) or not sentences or not isinstance(sentences[0], dict):
        return False
    return _is_own_sentence(sentences[0].keys(), has_language="sentences" in after_language)


def _is_own_sentence(keys: Collection[str], *, has_language: bool) -> bool:
    """Return whether the keys are those of a labelled sentence in this package's JSON Lines.

    A sentence without scores counts only if `has_language` says that its article has a language.
    """
    is_labelled = list(keys)[:3] == ["text", "start", "end"] and ("label" in keys or "labels" in keys)
    return is_labelled and ("scores" in keys or has_language)
