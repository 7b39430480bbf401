"""Any machine-readable output of `tag`, a piece at a time, with the columns of its CSV."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from ..corpora.labelling.labels import label_name
from ..reading.cells import unguarded
from ..reading.columns import plain
from ..reading.sources import SourceFile
from ..reading.tables.records import NoHeaderError, Record
from .cells import text_of
from .frames import sentence_table
from .heads import heads_in
from .sources import Source, file_records, table_file
from .tagged_lines import quick_table

# Above this size a file that begins as `tag` writes it is taken to be so throughout, and is read many times faster.
_LARGE_BYTES = _BLOCK_BYTES = 4 * 2**20
_ROWS, _ARTICLES = 20_000, 500
_ID = re.compile(rb'\{"id": ?("(?:[^"\\]|\\.)*+"|\d+),')
_USUAL = ("id", "sentence", "sentences", "text", "start", "end", "label", "labels", "score", "headline")


def read_pieces(source: Source, ids: Collection[str] | None = None) -> Iterator[pd.DataFrame]:
    """A piece's index holds each row's place, or its number. With `ids`, other articles may be passed over."""
    if isinstance(source, pd.DataFrame):
        numbered = source.rename(columns=str).set_axis(pd.RangeIndex(1, len(source) + 1))
        yield from (numbered.iloc[start : start + _ROWS] for start in range(0, len(source), _ROWS))
        return
    file = table_file(Path(source), _score)
    try:
        yield from _parquet(file) if file.format == "parquet" else _text_or_workbook(file, ids)
    except pa.ArrowException as error:
        raise ValueError(f"{file} is not as discourse-hf tag wrote it ({error!s:.200}). Copy it again.") from error
    except NoHeaderError as error:
        yield pd.DataFrame(columns=error.columns, index=[1])


def _text_or_workbook(file: SourceFile, ids: Collection[str] | None) -> Iterator[pd.DataFrame]:
    with file.open() as stream:
        start = stream.read(_LARGE_BYTES + 1)
    header = start.partition(b"\n")[0].decode("utf-8-sig", "replace") if len(start) > _LARGE_BYTES else ""
    if file.format == "csv" and header.replace('"', "").startswith("id,sentence,text,"):
        return _large_csv(file, next(csv.reader([header.strip()])))
    if file.format == "json" and header.startswith('{"id":') and b'"sentences":' in start:
        return _large_lines(file, ids)
    return _from_records(file_records(file, _score))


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
        raise ValueError(
            f"{place}: not a tagged article ({error}). If tagging was interrupted, finish it with --resume."
        ) from error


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
        raise ValueError(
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
