"""This module exports the result table in each output format. The text formats can be streamed and appended to."""

import csv
import io
import json
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import pyarrow as pa
from pyarrow import parquet

from .._runtime.files import atomic_write
from .._runtime.terminal import printable
from ..models.result_types import Labels, Prediction
from ..models.splitting import Splitter
from ..models.task import Task
from ..reading.cells import as_text, guarded
from ..reading.entries import Entry
from .kinds import Kind
from .label_columns import UNLABELLED, is_unlabelled, labels_by_head, labels_of
from .run_record import RECORD_KEY, RunRecord, content_digest, record_file
from .table import Item, Layout, Results, encode, storable_text
from .workbook import add_sheet, fitting, new_workbook

_ROW_GROUP = 20_000
_TEXT_WIDTH = 80
_Item = TypeVar("_Item", bound=Item)
_Results = TypeVar("_Results")


def one_line_json(value: object) -> str:
    """Return JSON on one line, escaping the three Unicode characters at which some readers also split lines."""
    return re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def csv_rows(rows: Iterable[Sequence[object]]) -> str:
    """Return rows as CSV in which no text can run as a formula."""
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [cell if isinstance(cell, int | float) else guarded(as_text(cell)) for cell in row] for row in rows
    )
    return buffer.getvalue()


def title_line(article: Entry, language: str | None) -> str:
    """Return the line above an article in a text output. `language` is None if it is the model's own."""
    parts = map(as_text, (article.id, article.headline, *article.kept.values()))
    title = " | ".join(filter(None, parts)) + ("" if language is None else f" | language: {language}")
    return printable(title, one_line=True)


class Export(ABC):
    """The base class of the output formats. `terminal` says whether a person reads the output as it is written."""

    def __init__(self, layout: Layout, *, terminal: bool = False) -> None:
        self.layout = layout
        self.terminal = terminal

    @abstractmethod
    def write(self, path: Path, tables: Iterable[pa.Table], record: RunRecord) -> None:
        """Write the whole file atomically, with the record of its run."""


class TextExport(Export):
    """An output format that consists of a header, the text of each block of results, and a footer."""

    file_mark: ClassVar[str] = ""

    def header(self) -> str:
        """Return the text before the first result."""
        return ""

    @abstractmethod
    def block(self, table: pa.Table) -> str:
        """Return the text of one result table."""

    def footer(self) -> str:
        """Return the text after the last result."""
        return ""

    def can_add_to(self, path: Path, base: RunRecord) -> bool:
        """Return whether a finished file has this export's header and footer, so that results fit between them."""
        header, footer = encode(self.file_mark + self.header()), encode(self.footer())
        with path.open("rb") as stream:
            start = stream.read(len(header))
            stream.seek(max((base.size or 0) - len(footer), 0))
            return (start, stream.read(len(footer))) == (header, footer)

    def write(self, path: Path, tables: Iterable[pa.Table], record: RunRecord, base: RunRecord | None = None) -> None:
        """Write the whole file atomically.

        Given the `base` record of a finished file, append the tables to that file.
        """
        # A format with a footer is a page, and only a page has a place for a comment.
        holds_record = bool(self.footer())
        with ExitStack() as writes:
            # Both files are written before either is renamed, and the output is renamed first.
            beside = None if holds_record else writes.enter_context(atomic_write(record_file(path)))
            partial = writes.enter_context(atomic_write(path))
            if base:
                shutil.copyfile(path, partial)
            with partial.open("r+b" if base else "wb") as stream:
                if base:
                    stream.truncate(stream.seek((base.size or 0) - len(encode(self.footer()))))
                else:
                    stream.write(encode(self.file_mark + self.header()))
                stream.writelines(encode(self.block(table)) for table in tables)
                stream.write(encode(self.footer()))
                stream.flush()
                record = replace(record, size=stream.tell(), sha256=content_digest(partial, stream.tell()))
                if holds_record:
                    stream.write(record.as_comment())
            if beside:
                beside.touch(mode=0o600)
                beside.write_text(record.to_json() + "\n", encoding="ascii")
        if beside:
            shutil.copymode(path, record_file(path))


class ItemExport(TextExport, Generic[_Item, _Results]):
    """A text format that shows each article or pair as a whole."""

    @abstractmethod
    def item(self, item: _Item, result: _Results) -> str:
        """Return the text of one item and its results."""

    def block(self, table: pa.Table) -> str:
        return "".join(self.item(item, results) for item, results in self.layout.labelled(table))


class JsonLinesExport(ItemExport[Item, Results]):
    """The JSON Lines format, with a line for each article or pair."""

    def item(self, item: Item, result: Results) -> str:
        return one_line_json(self.layout.kind.json_line(self.layout, item, result)) + "\n"


class CsvExport(TextExport):
    """The CSV format, with the rows of the result table."""

    # Without the byte-order mark, Excel reads UTF-8 as a legacy encoding.
    file_mark = "\ufeff"

    def header(self) -> str:
        return csv_rows([list(self.layout.columns)])

    def block(self, table: pa.Table) -> str:
        return csv_rows(self._rows(table))

    def _rows(self, table: pa.Table) -> Iterator[list[object]]:
        """Yield the rows with each id and kept value as it was read, so that a number is written as one."""
        layout = self.layout
        for item, rows in layout.items(table):
            given = {"id": item.id, **layout.kept_cells(item)}
            for row in rows:
                joined = {name: "|".join(cell) for name, cell in row.items() if isinstance(cell, list)}
                yield list(map((row | joined | given).get, layout.columns))


class TerminalExport(ItemExport[Entry, Sequence[Prediction]]):
    """The text format, with a line for each sentence. On a terminal the labels are in colour."""

    _COLOURS = (160, 208, 178, 33, 135, 205, 35, 37, 245)
    _GREY = 245

    def item(self, item: Entry, result: Sequence[Prediction]) -> str:
        lines = [self._styled(title_line(item, result[0].get("language") if result else None), "1")]
        for sentence in result:
            labels = " ".join(map(self._shown_labels, labels_by_head(sentence), self.layout.heads))
            lines.append(f"  {labels}  {printable(sentence['text'], one_line=True)}")
        return "\n".join(lines) + "\n\n"

    def _shown_labels(self, result: Labels, head: Task) -> str:
        """Return one head's labels, and the lowest of their scores."""
        labels, width = labels_of(result), max(map(len, head["labels"]))
        name = f"({UNLABELLED})" if is_unlabelled(result) else "+".join(labels) or "-"
        colour = self._COLOURS[head["labels"].index(labels[0]) % len(self._COLOURS)] if labels else self._GREY
        shown = self._styled(printable(name, one_line=True).ljust(width), f"1;38;5;{colour}")
        if not self.layout.has_scores:
            return shown
        return f"{shown} {min(result['scores'][label] for label in labels):.2f}" if labels else f"{shown}     "

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.terminal else text


class ParquetExport(Export):
    """The Parquet format, which keeps the record of the run in its metadata."""

    def write(self, path: Path, tables: Iterable[pa.Table], record: RunRecord) -> None:
        schema = self.layout.flat_schema.with_metadata({RECORD_KEY: record.to_json()})
        with atomic_write(path) as partial, parquet.ParquetWriter(partial, schema) as file:
            for group in _row_groups(map(self.layout.flat, tables)):
                file.write_table(group)


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Join small tables into ones that are large enough for Parquet to compress well."""
    waiting, rows = [], 0
    for table in tables:
        waiting.append(table)
        rows += len(table)
        if rows >= _ROW_GROUP:
            yield pa.concat_tables(waiting).combine_chunks()
            waiting, rows = [], 0
    if waiting:
        yield pa.concat_tables(waiting).combine_chunks()


class WorkbookExport(Export):
    """The Excel format, with the result table as one sheet."""

    def write(self, path: Path, tables: Iterable[pa.Table], record: RunRecord) -> None:
        header, kind = list(self.layout.columns), self.layout.kind
        rows = (list(row.values()) for table in tables for row in self.layout.flat(table).to_pylist())
        with new_workbook(path, constant_memory=True) as workbook:
            for name, value in record.as_properties():
                workbook.set_custom_property(name, value, "text")
            sheet = add_sheet(workbook, kind.name, chain([header], rows))
            for column in map(header.index, kind.text_columns):
                sheet.set_column(column, column, _TEXT_WIDTH)


def check_fits_a_sheet(items: Iterable[Item], kind: Kind[Any, Any], keep: Sequence[str], splitter: Splitter) -> None:
    """Refuse input whose results a sheet could not hold. Otherwise the run would fail only at its last step."""
    rows = (
        [storable_text(cell) for cell in (item.id, text, item.headline, *map(item.kept.get, keep))]
        for item in items
        for text in kind.longest_texts(item, splitter)
    )
    for _ in fitting(chain([["id", "text", "headline", *keep]], rows)):
        pass
