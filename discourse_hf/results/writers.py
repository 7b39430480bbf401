"""The output formats. A writer turns one article into text, and finds the articles again in an interrupted file.

Parquet and xlsx cannot be appended to, so their rows are staged in a hidden file, which can be resumed.
"""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, ClassVar

from .._runtime.files import atomic_write
from .._runtime.terminal import printable
from ..models.splitting import Sentences, Splitter
from ..models.task import Task
from ..reading.cells import as_text, guarded, unguarded
from ..reading.entries import Entry
from .workbook import add_sheet, fitting, new_workbook

_DECIMALS = 4
_ROW_GROUP = 20_000


def encode(text: str) -> bytes:
    """Half a surrogate pair, which JSON input can hold, is written as its escape."""
    return text.encode("utf-8", "backslashreplace")


def one_line_json(value: Any) -> str:
    """Some readers split lines at these three characters too."""
    return re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def rounded(result: Mapping[str, Any]) -> dict[str, Any]:
    best = {"score": round(result["score"], _DECIMALS)} if "score" in result else {}
    further = {"tasks": {name: rounded(other) for name, other in result["tasks"].items()}} if "tasks" in result else {}
    return {
        **result,
        **best,
        **further,
        "scores": {label: round(score, _DECIMALS) for label, score in result["scores"].items()},
    }


def results_of(sentence: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The first head's result, and then those of any further heads."""
    return [sentence, *sentence.get("tasks", {}).values()]


def labels_of(sentence: Mapping[str, Any]) -> list[str]:
    return list(sentence["labels"]) if "labels" in sentence else [sentence["label"]]


class Writer:
    """`task` is the head's entry in the model's config, and `further` has those of any other chosen heads.
    `terminal` says whether a person is reading along."""

    resumable: ClassVar[bool] = True
    file_mark: ClassVar[str] = ""
    unit: ClassVar[str] = "article"

    def __init__(
        self,
        task: Task,
        keep: Sequence[str],
        *,
        further: Sequence[Task] = (),
        terminal: bool = False,
    ) -> None:
        self.task = task
        self.further = further
        self.keep = keep
        self.terminal = terminal

    def header(self) -> str:
        return ""

    def article(self, entry: Entry, sentences: Sentences) -> str:
        raise NotImplementedError

    def footer(self) -> str:
        return ""

    def key(self, identifier: Any) -> str:
        """An article's id in the form that `scan` gives."""
        return json.dumps(identifier)

    def scan(self, stream: IO[bytes]) -> Iterator[tuple[str, int | None]]:
        """The key and the end offset of each article; None for a last one that may not be whole. `stream` stands just
        after the header."""
        raise NotImplementedError

    def kept_names(self, taken: Sequence[str]) -> list[str]:
        return [f"article_{name}" if name in taken else name for name in self.keep]


class JsonLinesWriter(Writer):
    def article(self, entry: Entry, sentences: Sentences) -> str:
        own = {"id": entry.id, "headline": entry.headline} | ({"text": entry.text} if entry.extracted else {})
        taken = [name for name in (*own, "sentences") if name != "text" or entry.kept.get(name) != entry.text]
        kept = zip(self.kept_names(taken), map(entry.kept.get, self.keep), strict=True)
        return one_line_json({**own, **dict(kept), "sentences": list(map(rounded, sentences))}) + "\n"

    def scan(self, stream: IO[bytes]) -> Iterator[tuple[str, int]]:
        for number, line in enumerate(stream, 1):
            if not line.endswith(b"\n") and line[:6] == b'{"id":'[: len(line)]:
                return
            try:
                row = json.loads(line)
                key, _ = self.key(row["id"]), [result["scores"] for result in self.results(row)]
            except (ValueError, KeyError, TypeError):
                raise ValueError(f"line {number} is not a tagged {self.unit}") from None
            yield key, stream.tell()

    def results(self, row: Mapping[str, Any]) -> Sequence[Mapping[str, Any]]:
        return list(row["sentences"])


class TableWriter(Writer):
    """One row a sentence; an article without sentences keeps one row, so that its id is not lost."""

    def column_types(self) -> dict[str, type]:
        own: dict[str, type] = {"id": str, "sentence": int, "text": str, "start": int, "end": int}
        for prefix, task in [("", self.task), *((f"{task['name']}.", task) for task in self.further)]:
            decision = {"labels": str} if task["type"] == "multilabel" else {"label": str, "score": float}
            scores = {f"score_{label}": float for label in task["labels"]}
            own |= {prefix + name: kind for name, kind in (*decision.items(), *scores.items())}
        own["headline"] = str
        return own | dict.fromkeys(self.kept_names(list(own)), str)

    def columns(self) -> list[str]:
        return list(self.column_types())

    def rows(self, entry: Entry, sentences: Sentences) -> list[list[Any]]:
        rows: list[list[Any]] = []
        for number, sentence in enumerate(sentences, 1):
            rows.append([number, sentence["text"], sentence["start"], sentence["end"]])
            for result in results_of(sentence):
                scores = [result[key] for key in result.keys() & {"score"}] + list(result["scores"].values())
                rows[-1] += ["|".join(labels_of(result)), *(round(score, _DECIMALS) for score in scores)]
        rows = rows or [[None] * (len(self.columns()) - len(self.keep) - 2)]
        return [[entry.id, *row, entry.headline, *map(entry.kept.get, self.keep)] for row in rows]


class CsvWriter(TableWriter):
    # Without the mark, Excel reads UTF-8 as a legacy encoding.
    file_mark = "\ufeff"

    def header(self) -> str:
        return csv_rows([self.columns()])

    def article(self, entry: Entry, sentences: Sentences) -> str:
        return csv_rows(self.rows(entry, sentences))

    def key(self, identifier: Any) -> str:
        return encode(str(unguarded(_inert(identifier)))).decode()

    def scan(self, stream: IO[bytes]) -> Iterator[tuple[str, int | None]]:
        # An article is known to be whole only when the next has begun, so the last one is always done again.
        csv.field_size_limit(2**31 - 1)
        key, end, width = None, stream.tell(), len(self.columns())
        for row in csv.reader(line.decode("utf-8", "replace") for line in stream):
            if len(row) == width and self.is_first_row(row):
                if key is not None:
                    yield key, end
                key = unguarded(row[0])
            end = stream.tell()
        if key is not None:
            yield key, None

    def is_first_row(self, row: Sequence[str]) -> bool:
        return row[1] in ("1", "")


def csv_rows(rows: Sequence[Sequence[Any]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows([_inert(cell) for cell in row] for row in rows)
    return buffer.getvalue()


def _inert(cell: Any) -> Any:
    return cell if isinstance(cell, int | float) else guarded(as_text(cell))


class TextWriter(Writer):
    resumable = False
    _COLOURS = (160, 208, 178, 33, 135, 205, 35, 37, 245)

    def article(self, entry: Entry, sentences: Sentences) -> str:
        title = " | ".join(filter(None, map(as_text, (entry.id, entry.headline, *entry.kept.values()))))
        lines = [self._styled(printable(title, one_line=True), "1")]
        for sentence in sentences:
            labels = " ".join(map(self._labelled, results_of(sentence), (self.task, *self.further)))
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


class StagedWriter(TableWriter):
    """The staged file has the columns on its first line, and then an article a line, as its id and its rows."""

    def header(self) -> str:
        return json.dumps(self.columns()) + "\n"

    def article(self, entry: Entry, sentences: Sentences) -> str:
        kinds = self.column_types().values()
        rows = [
            [_text(cell) if kind is str else cell for kind, cell in zip(kinds, row, strict=True)]
            for row in self.rows(entry, sentences)
        ]
        return json.dumps([entry.id, rows]) + "\n"

    def scan(self, stream: IO[bytes]) -> Iterator[tuple[str, int]]:
        while (line := stream.readline()).endswith(b"\n"):
            yield self.key(json.loads(line)[0]), stream.tell()

    def convert(self, staged: Path, path: Path) -> None:
        with staged.open("rb") as lines:
            self.write(path, (row for line in islice(lines, 1, None) for row in json.loads(line)[1]))

    def write(self, path: Path, rows: Iterator[list[Any]]) -> None:
        raise NotImplementedError


class ParquetWriter(StagedWriter):
    def write(self, path: Path, rows: Iterator[list[Any]]) -> None:
        import pyarrow
        from pyarrow import parquet

        kinds = {int: pyarrow.int64(), float: pyarrow.float64(), str: pyarrow.string()}
        schema = pyarrow.schema([(name, kinds[kind]) for name, kind in self.column_types().items()])
        with atomic_write(path) as partial, parquet.ParquetWriter(partial, schema) as file:
            while group := list(islice(rows, _ROW_GROUP)):
                file.write_table(pyarrow.table(list(map(list, zip(*group, strict=True))), schema=schema))


class WorkbookWriter(StagedWriter):
    def write(self, path: Path, rows: Iterator[list[Any]]) -> None:
        with new_workbook(path, constant_memory=True) as workbook:
            sheet = add_sheet(workbook, "sentences", chain([self.columns()], rows))
            sheet.set_column(2, 2, 80)


def check_fits_a_sheet(entries: Iterable[Entry], keep: Iterable[str], splitter: Splitter) -> None:
    """Splitting is quick, and finds out before any tagging what would otherwise end the run at its last step."""
    names = list(keep)
    rows = (
        [_text(cell) for cell in (entry.id, sentence, entry.headline, *map(entry.kept.get, names))]
        for entry in entries
        for sentence in entry.article(splitter).sentences or [""]
    )
    for _ in fitting(chain([["id", "text", "headline", *names]], rows)):
        pass


def _text(cell: Any) -> str | None:
    """Ids and kept values differ in type from row to row, and a column has one."""
    return None if cell is None else encode(as_text(cell)).decode()
