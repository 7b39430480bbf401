"""Any machine-readable output of `tag`, or a DataFrame of one, a piece at a time and with the columns of its CSV."""

import csv
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet
from selectolax.lexbor import LexborHTMLParser

from ..models.errors import UserError
from ..reading.cells import label_name, unguarded
from ..reading.columns import plain
from ..reading.decoding import encoding_of
from ..reading.file_types import format_of
from ..reading.sources import SourceFile
from ..reading.tables.formats import TABLE_FORMATS, read_table
from ..reading.tables.records import BadRecord, HeaderScore, NoHeaderError, Record
from .frames import article_table, sentence_table, text_of
from .parts import check_not_cut_off, finished_record, unfinished_record
from .table import Layout

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
_OWN_ORDER = ["id", "sentence", "text", "start", "end"]
_SENTENCES = re.compile(rb', ?(?="sentences": ?\[)')
# Above this size a file that begins as `tag` writes it is taken to be so throughout, and is read many times faster.
_LARGE_BYTES = _BLOCK_BYTES = 4 * 2**20
_ROWS, _ARTICLES = 20_000, 500
_ID = re.compile(rb'\{"id": ?("(?:[^"\\]|\\.)*+"|\d+),')
_USUAL = ("id", "sentence", "sentences", "text", "start", "end", "label", "labels", "score", "headline")


def name_of(source: Source, otherwise: str = "the frame") -> str:
    return otherwise if isinstance(source, pd.DataFrame) else str(source)


def tagger_of(source: Source) -> str | None:
    """The model's name, where this machine has written the file and it has not changed since."""
    if isinstance(source, pd.DataFrame):
        return None
    record = finished_record(Path(source))
    return record.get("name") if record.get("bytes") == os.path.getsize(source) else None


def table_file(path: Path, score: HeaderScore) -> SourceFile:
    """With its format."""
    if not path.is_file():
        raise UserError(f"{path} {'is not a file' if path.exists() else 'does not exist'}. Name a saved file.")
    place = (str(path), PurePosixPath(path.name), path)
    if (kind := format_of(SourceFile(*place), score, None)) not in TABLE_FORMATS.values():
        page = "; the coding page saves a CSV" if kind == "html" else ""
        raise UserError(f"{path} is not a table. Give a .csv, .jsonl, .xlsx or .parquet file{page}.")
    return SourceFile(*place, format=kind)


@dataclass(frozen=True)
class Head:
    """The first head has no `name`, since its columns do not give one."""

    name: str
    labels: tuple[str, ...]
    multilabel: bool

    def column(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name

    @property
    def indices(self) -> dict[str, int]:
        """Of each label, as the model spells it and as `label_name` does."""
        return {spell(label): i for spell in (label_name, str) for i, label in enumerate(self.labels)}

    @property
    def label_column(self) -> str:
        return self.column("labels" if self.multilabel else "label")

    @property
    def score_columns(self) -> list[str]:
        return [self.column(f"score_{label}") for label in self.labels]


def heads_in(columns: Sequence[str]) -> list[Head]:
    names = list(columns)
    # In the order that `tag` writes, what follows the headline is kept from the input, whatever its name.
    own = names[: names.index("headline")] if names[:5] == _OWN_ORDER and "headline" in names else names
    further = [task for task, _, last in (name.rpartition(".") for name in names) if last in ("label", "labels")]
    heads = []
    for task in dict.fromkeys(["", *further]):
        prefix, among = (f"{task}.", names) if task else ("", own)
        labels = tuple(name.removeprefix(f"{prefix}score_") for name in among if name.startswith(f"{prefix}score_"))
        if labels and {f"{prefix}label", f"{prefix}labels"} & set(among):
            heads.append(Head(task, labels, multilabel=f"{prefix}label" not in among))
    return heads


def quick_table(lines: Sequence[tuple[str, bytes]]) -> pd.DataFrame | None:
    """From each line's place and bytes; None unless all are as `tag` writes them, with the sentences last.

    Python reads what comes before the sentences, since Arrow would make dates of some ids and refuse mixed types.
    """
    try:
        halves = [_SENTENCES.split(line, maxsplit=1) for _, line in lines]
        articles = [json.loads(first + b"}") for first, _ in halves]
        data = b"".join(b"{" + second for _, second in halves)
        options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
        (lists,) = pyarrow.json.read_json(pa.BufferReader(data), options).columns
        sentences, counts = pc.list_flatten(lists).combine_chunks(), pc.list_value_length(lists).to_numpy()
        columns = {name: values.to_pandas() for name, values in _columns(sentences, "")}
    except (ValueError, KeyError, TypeError, RecursionError, pa.ArrowException):
        return None
    places = pd.Index([place for place, _ in lines]).repeat(counts.clip(1))
    return article_table(articles, counts, columns).set_axis(places)


def _columns(results: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    fields = _fields(results)
    if not prefix:
        yield from ((name, fields[name]) for name in ("text", "start", "end"))
    if "trained_on" in fields:
        yield "trained_on", fields["trained_on"].cast(pa.int64())
    if "labels" in fields:
        yield f"{prefix}labels", pc.binary_join(fields["labels"].cast(pa.list_(pa.string())), "|")
    else:
        yield from ((prefix + name, fields[name]) for name in ("label", "score"))
    yield from ((f"{prefix}score_{label}", scores) for label, scores in _fields(fields["scores"]).items())
    for task, further in _fields(fields["tasks"]).items() if "tasks" in fields else ():
        yield from _columns(further, f"{task}.")


def _fields(objects: Any) -> dict[str, Any]:
    if not pa.types.is_struct(objects.type) or objects.null_count:
        raise TypeError("expected objects")
    return dict(zip(objects.type.names, objects.flatten(), strict=True))


def read_pieces(source: Source, ids: Collection[str] | None = None) -> Iterator[pd.DataFrame]:
    """A piece's index holds each row's place, or its number. With `ids`, other articles may be passed over."""
    return map(_pairs_as_sentences, _pieces(source, ids))


def read_items(path: Path, kind: str, layout: Layout) -> Iterator[tuple[Any, int | None]]:
    """The id of each article or pair in a finished `csv`, `jsonl` or `html` file, which must have the layout's heads.
    A table also says where an article's last sentence ends."""
    if kind == "html":
        yield from _page_items(path, layout)
        return
    file = SourceFile(str(path), PurePosixPath(path.name), path, format=TABLE_FORMATS[f".{kind}"])
    item: tuple[Any, Any] | None = None
    for piece in map(_spread_scores, _file_pieces(file, None)):
        numbers = piece["sentence"] if layout.unit == "article" and "sentence" in piece else [1] * len(piece)
        numbers = list(map(text_of, numbers))
        if "id" not in piece or (any(numbers) and not {*layout.said} <= {*piece}):
            raise UserError("it does not have the labels and scores that this run gives")
        for identifier, number, end in zip(piece["id"], numbers, piece.get("end", numbers), strict=True):
            if item and number in ("1", ""):
                yield item
            item = identifier, int(text_of(end)) if layout.unit == "article" and text_of(end) else None
    yield from [item] if item else ()


def _page_items(path: Path, layout: Layout) -> Iterator[tuple[Any, None]]:
    page, heads = LexborHTMLParser(path.read_bytes()), ", ".join(head["name"] for head in layout.heads)
    if not any(title.text().endswith(f": {heads}") for title in page.css("head > title")):
        raise UserError(f"it is not a page of the task {heads}")
    return ((json.loads(str(node.attributes["data-key"])), None) for node in page.css("[data-key]"))


def _spread_scores(piece: pd.DataFrame) -> pd.DataFrame:
    """JSON Lines of pairs have them in one object."""
    if "scores" not in piece or "arg1" not in piece or not all(isinstance(cell, dict) for cell in piece["scores"]):
        return piece
    return piece.join(pd.DataFrame(piece["scores"].tolist(), piece.index).add_prefix("score_"))


def _pairs_as_sentences(piece: pd.DataFrame) -> pd.DataFrame:
    """A relation is counted and checked at its first sentence. A pair from a table is an article by itself."""
    if not {"arg1", "arg2", "label"} <= set(piece) or "text" in piece:
        return piece
    piece = _spread_scores(piece)
    if "sentence" not in piece and "start" in piece and any(map(text_of, piece["start"])):
        raise UserError("these relations lack their sentences' numbers. Make them again with discourse-hf relate.")
    numbers = [text_of(cell) or 1 for cell in piece["sentence"]] if "sentence" in piece else 1
    kept = {name: name.removeprefix("input_") for name in piece if name.removeprefix("input_") not in (*piece, *_USUAL)}
    text = [" | ".join(map(text_of, pair)) for pair in zip(piece["arg1"], piece["arg2"], strict=True)]
    return piece.assign(sentence=numbers, text=text).rename(columns=kept)


def _pieces(source: Source, ids: Collection[str] | None) -> Iterator[pd.DataFrame]:
    if isinstance(source, pd.DataFrame):
        numbered = source.rename(columns=str).set_axis(pd.RangeIndex(1, len(source) + 1))
        yield from (numbered.iloc[start : start + _ROWS] for start in range(0, len(source), _ROWS))
        return
    check_not_cut_off(Path(source))
    if not Path(source).exists() and unfinished_record(Path(source)):
        raise UserError(f"{source} is unfinished. Repeat the command that began it, with --resume.")
    yield from _file_pieces(table_file(Path(source), _score), ids)


def _file_pieces(file: SourceFile, ids: Collection[str] | None) -> Iterator[pd.DataFrame]:
    try:
        yield from _parquet(file) if file.format == "parquet" else _text_or_workbook(file, ids)
    except pa.ArrowException as error:
        raise UserError(f"{file} is not as discourse-hf tag wrote it ({error!s:.200}). Copy it again.") from error
    except NoHeaderError as error:
        yield pd.DataFrame(columns=error.columns, index=[1])


def _text_or_workbook(file: SourceFile, ids: Collection[str] | None) -> Iterator[pd.DataFrame]:
    with file.open() as stream:
        start = stream.read(_LARGE_BYTES + 1)
        stream.seek(0)
        is_quick = len(start) > _LARGE_BYTES and file.format != "xlsx" and encoding_of(stream, file.name) == "utf-8"
    header = start.partition(b"\n")[0].decode("utf-8-sig", "replace") if is_quick else ""
    if file.format == "csv" and header.replace('"', "").startswith("id,sentence,text,"):
        return _large_csv(file, next(csv.reader([header.strip()])))
    if file.format == "json" and header.startswith('{"id":') and b'"sentences":' in start:
        return _large_lines(file, ids)
    return _from_records(_records(file))


def _records(file: SourceFile) -> Iterator[Record]:
    """A bad record is an error: a share would be wrong without it."""
    with file.open(random_access=file.format == "xlsx") as stream:
        for record in read_table(stream, file.name, str(file.format), _score):
            if isinstance(record, BadRecord):
                raise UserError(str(record))
            yield record.unguarded() if file.format == "csv" else record


def _score(cells: Sequence[str]) -> int:
    names = set(map(plain, cells))
    return len(names & set(_USUAL)) if "id" in names else 0


def _large_lines(file: SourceFile, ids: Collection[str] | None) -> Iterator[pd.DataFrame]:
    def is_wanted(line: bytes) -> bool:
        start = ids and _ID.match(line)
        return not line.isspace() and not (ids and start and text_of(json.loads(start[1])) not in ids)

    with file.open() as stream:
        lines = ((f"{file}, line {number}", line) for number, line in enumerate(stream, 1) if is_wanted(line))
        while batch := list(islice(lines, _ARTICLES)):
            table = quick_table(batch)
            yield _from_articles([_record(*line) for line in batch]) if table is None else table


def _record(place: str, line: bytes) -> Record:
    try:
        return Record(place, dict(json.loads(line)))
    except (ValueError, TypeError, RecursionError) as error:
        raise UserError(f"{place}: not a tagged article ({error}). Copy the file again, or tag again.") from error


def _from_records(records: Iterator[Record]) -> Iterator[pd.DataFrame]:
    while batch := list(islice(records, _ARTICLES)):
        if isinstance(batch[0].values.get("sentences"), list):
            yield _from_articles(batch)
            continue
        batch += islice(records, _ROWS)
        frame = pd.DataFrame([record.values for record in batch], [record.place for record in batch], dtype=object)
        yield frame if "id" in frame else frame.rename(columns=_own_spelling)


def _own_spelling(column: str) -> str:
    """For a header that someone has retyped, as `ID` and `Score Main Event`."""
    name = label_name(column)
    return name if name in _USUAL or name.startswith("score_") else column


def _from_articles(batch: Sequence[Record]) -> pd.DataFrame:
    if (frame := _flattened(batch)) is None:
        first = next((record for record in batch if record.values.get("sentences")), batch[0])
        fault = next((record for record in (first, *batch) if _flattened([first, record]) is None), first)
        raise UserError(
            f"{fault.place}: the sentences lack the labels and scores that discourse-hf tag writes, or have other "
            "ones than those above. Give the output of one model and task."
        )
    return frame.set_axis([record.place for record in batch for _ in record.values["sentences"] or [None]])


def _flattened(batch: Sequence[Record]) -> pd.DataFrame | None:
    try:
        return sentence_table([record.values for record in batch])
    except (KeyError, TypeError, AttributeError, ValueError):
        return None


def _large_csv(file: SourceFile, columns: list[str]) -> Iterator[pd.DataFrame]:
    numeric = {"sentence", *(name for head in heads_in(columns) for name in head.score_columns)}
    types = {name: pa.float64() if name in numeric else pa.string() for name in columns}
    # By path, since Arrow reads ahead on a thread of its own, which should not call back into Python.
    with pyarrow.csv.open_csv(
        file.container,
        pyarrow.csv.ReadOptions(block_size=_BLOCK_BYTES, use_threads=False),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=[""]),
    ) as reader:
        for frame in _numbered(reader, first=2):
            for name in types.keys() - numeric:
                if (guarded := frame[name].str.startswith("'")).any():
                    frame.loc[guarded, name] = frame.loc[guarded, name].map(unguarded)
            yield frame


def _parquet(file: SourceFile) -> Iterator[pd.DataFrame]:
    with file.open(random_access=True) as stream:
        table = pyarrow.parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        yield from _numbered(table.iter_batches(_ROWS, use_threads=False), first=1)


def _numbered(batches: Iterable[Any], first: int) -> Iterator[pd.DataFrame]:
    for batch in batches:
        yield batch.to_pandas(use_threads=False).set_axis(pd.RangeIndex(first, first := first + len(batch)))
