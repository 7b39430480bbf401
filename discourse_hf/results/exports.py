"""The formats in which results are handed over. Those that are text can be streamed, and added to."""

import csv
import io
import json
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, ClassVar

import pyarrow as pa
from pyarrow import parquet

from .._runtime.files import atomic_write
from .._runtime.terminal import printable
from ..models.splitting import Splitter
from ..models.task import Task
from ..reading.cells import as_text, guarded, unguarded
from ..reading.entries import Entry
from .table import Item, Labelled, Layout, labels_of, results_of, rounded
from .workbook import add_sheet, fitting, new_workbook

_ROW_GROUP = 20_000
_ARROW_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string()}


def encode(text: str) -> bytes:
    """Half a surrogate pair, which JSON input can hold, is written as its escape."""
    return text.encode("utf-8", "backslashreplace")


def one_line_json(value: Any) -> str:
    """Some readers split lines at these three characters too."""
    return re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


class Export:
    """`terminal` says whether a person is reading along."""

    can_grow: ClassVar[bool] = False

    def __init__(self, layout: Layout, *, terminal: bool = False) -> None:
        self.layout = layout
        self.terminal = terminal

    def write(self, path: Path, labelled: Iterable[Labelled]) -> None:
        """The whole file, or none."""
        raise NotImplementedError


class TextExport(Export):
    """Once `open_end` has been called, `write` keeps what the file holds."""

    can_grow: ClassVar[bool] = True
    file_mark: ClassVar[str] = ""
    _kept_bytes = 0

    def header(self) -> str:
        return ""

    def item(self, item: Any, result: Any) -> str:
        raise NotImplementedError

    def footer(self) -> str:
        return ""

    def key(self, identifier: Any) -> str:
        """An item's id in the form that `scan` gives."""
        return json.dumps(identifier)

    def scan(self, stream: IO[bytes]) -> Iterator[tuple[str, int | None]]:
        """The key and the end offset of each item; None for a last one that may not be whole. `stream` stands just
        after the header."""
        raise NotImplementedError

    def open_end(self, path: Path, items: Iterable[Item]) -> tuple[int, int]:
        """How many items the file holds, and how many of those are whole. They must be the first of `items`."""
        with path.open("rb") as stream:
            header = encode(self.file_mark + self.header())
            if not header.startswith(found := stream.read(len(header))):
                raise ValueError("it was written in another format, or with other columns")
            whole, self._kept_bytes, remaining = 0, len(header) if found == header else 0, iter(items)
            for key, offset in self.scan(stream):
                item = next(remaining, None)
                if item is None or self.key(item.id) != key:
                    expected = "no more" if item is None else self.key(item.id)
                    raise ValueError(f"its {self.layout.unit} {whole + 1} is {key}, where the input has {expected}")
                if offset is None:
                    return whole + 1, whole
                whole, self._kept_bytes = whole + 1, offset
        return whole, whole

    def write(self, path: Path, labelled: Iterable[Labelled]) -> None:
        with atomic_write(path) as partial:
            if self._kept_bytes:
                shutil.copyfile(path, partial)
            with partial.open("ab") as stream:
                stream.truncate(self._kept_bytes)
                stream.write(b"" if self._kept_bytes else encode(self.file_mark + self.header()))
                stream.writelines(encode(self.item(*one)) for one in labelled)
                stream.write(encode(self.footer()))


class JsonLinesExport(TextExport):
    def item(self, item: Any, result: Any) -> str:
        if self.layout.unit == "pair":
            names = ("start", "end", "sentence", "second_sentence")
            own = {"id": item.id, "arg1": item.arg1, "arg2": item.arg2}
            own |= zip(names, (*item.span, *item.numbers), strict=True) if item.span else ()
            said, taken = rounded(result), []
        else:
            own = {"id": item.id, "headline": item.headline} | ({"text": item.text} if item.extracted else {})
            said = {"sentences": list(map(rounded, result))}
            taken = [name for name in (*own, *said) if name != "text" or item.kept.get(name) != item.text]
        kept = zip(self.layout.kept_names(taken), map(item.kept.get, self.layout.keep), strict=True)
        return one_line_json({**own, **dict(kept), **said}) + "\n"

    def scan(self, stream: IO[bytes]) -> Iterator[tuple[str, int]]:
        for number, line in enumerate(stream, 1):
            if not line.endswith(b"\n") and line[:6] == b'{"id":'[: len(line)]:
                return
            try:
                row = json.loads(line)
                results = [row] if self.layout.unit == "pair" else row["sentences"]
                key, _ = self.key(row["id"]), [result["scores"] for result in results]
            except (ValueError, KeyError, TypeError):
                raise ValueError(f"line {number} is not a tagged {self.layout.unit}") from None
            yield key, stream.tell()


class CsvExport(TextExport):
    # Without the mark, Excel reads UTF-8 as a legacy encoding.
    file_mark = "\ufeff"
    _width: int | None = None

    def header(self) -> str:
        return csv_rows([list(self.layout.columns)[: self._width]])

    def item(self, item: Any, result: Any) -> str:
        return csv_rows([row[: self._width] for row in self.layout.rows(item, result)])

    def key(self, identifier: Any) -> str:
        return encode(str(unguarded(_inert(identifier)))).decode()

    def open_end(self, path: Path, items: Iterable[Item]) -> tuple[int, int]:
        with path.open("rb") as stream:
            header = stream.readline()
        # A table of pairs of format version 1 lacks the sentences' numbers, and goes on without them.
        if self.layout.unit == "pair" and header.endswith(b"\n") and b"second_sentence" not in header:
            self._width = -2
        return super().open_end(path, items)

    def scan(self, stream: IO[bytes]) -> Iterator[tuple[str, int | None]]:
        # An item is known to be whole only when the next has begun, so the last one is always done again.
        csv.field_size_limit(2**31 - 1)
        key, end, width = None, stream.tell(), len(list(self.layout.columns)[: self._width])
        for row in csv.reader(line.decode("utf-8", "replace") for line in stream):
            if len(row) == width and (self.layout.unit == "pair" or row[1] in ("1", "")):
                if key is not None:
                    yield key, end
                key = unguarded(row[0])
            end = stream.tell()
        if key is not None:
            yield key, None


def csv_rows(rows: Sequence[Sequence[Any]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows([_inert(cell) for cell in row] for row in rows)
    return buffer.getvalue()


def _inert(cell: Any) -> Any:
    return cell if isinstance(cell, int | float) else guarded(as_text(cell))


class TerminalExport(TextExport):
    can_grow = False
    _COLOURS = (160, 208, 178, 33, 135, 205, 35, 37, 245)

    def item(self, item: Any, result: Any) -> str:
        title = " | ".join(filter(None, map(as_text, (item.id, item.headline, *item.kept.values()))))
        lines = [self._styled(printable(title, one_line=True), "1")]
        for sentence in result:
            labels = " ".join(map(self._labelled, results_of(sentence), self.layout.heads))
            lines.append(f"  {labels}  {printable(sentence['text'], one_line=True)}")
        return "\n".join(lines) + "\n\n"

    def _labelled(self, result: Mapping[str, Any], task: Task) -> str:
        labels, width = labels_of(result), max(map(len, task["labels"]))
        score = f"{min(result['scores'][label] for label in labels):.2f}" if labels else "    "
        colour = self._COLOURS[task["labels"].index(labels[0]) % len(self._COLOURS)] if labels else 245
        name = self._styled(printable("+".join(labels) or "-", one_line=True).ljust(width), f"1;38;5;{colour}")
        return f"{name} {score}"

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.terminal else text


def flat_schema(layout: Layout) -> pa.Schema:
    return pa.schema([(name, _ARROW_TYPES[kind]) for name, kind in layout.columns.items()])


def typed_rows(layout: Layout, labelled: Iterable[Labelled]) -> Iterator[list[Any]]:
    """Ids and kept values differ in type from row to row, and a column has one."""
    kinds = layout.columns.values()
    for row in chain.from_iterable(layout.rows(*one) for one in labelled):
        yield [_text(cell) if kind is str else cell for kind, cell in zip(kinds, row, strict=True)]


def flat_table(layout: Layout, rows: Sequence[Sequence[Any]]) -> pa.Table:
    return pa.table([[row[at] for row in rows] for at in range(len(layout.columns))], schema=flat_schema(layout))


class ParquetExport(Export):
    def write(self, path: Path, labelled: Iterable[Labelled]) -> None:
        rows = typed_rows(self.layout, labelled)
        with atomic_write(path) as partial, parquet.ParquetWriter(partial, flat_schema(self.layout)) as file:
            while group := list(islice(rows, _ROW_GROUP)):
                file.write_table(flat_table(self.layout, group))


class WorkbookExport(Export):
    def write(self, path: Path, labelled: Iterable[Labelled]) -> None:
        rows = chain([list(self.layout.columns)], typed_rows(self.layout, labelled))
        with new_workbook(path, constant_memory=True) as workbook:
            is_pairs = self.layout.unit == "pair"
            add_sheet(workbook, "pairs" if is_pairs else "sentences", rows).set_column(1 if is_pairs else 2, 2, 80)


def check_fits_a_sheet(items: Iterable[Item], keep: Sequence[str], splitter: Splitter) -> None:
    """Splitting is quick, and finds out before any tagging what would otherwise end the run at its last step."""
    rows = (
        [_text(cell) for cell in (item.id, text, item.headline, *map(item.kept.get, keep))]
        for item in items
        for text in (
            item.article(splitter).sentences or [""] if isinstance(item, Entry) else [max(item.texts, key=len)]
        )
    )
    for _ in fitting(chain([["id", "text", "headline", *keep]], rows)):
        pass


def _text(cell: Any) -> str | None:
    return None if cell is None else encode(as_text(cell)).decode()
