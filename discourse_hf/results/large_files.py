"""This module parses large CSV and JSON Lines outputs with Arrow, many times faster than the general table readers."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json

from ..reading.cells import unguarded
from .frames import article_table
from .kinds import TRAINED_ON
from .label_columns import LABEL_LIST, Head

_BLOCK_BYTES = 4 * 2**20
_SENTENCES = re.compile(rb', ?(?="sentences": ?\[)')


def numbered_frames(batches: Iterable[pa.RecordBatch], first: int) -> Iterator[pd.DataFrame]:
    """Yield the batches as frames whose index holds each row's number in the file."""
    for batch in batches:
        yield batch.to_pandas(use_threads=False).set_axis(pd.RangeIndex(first, first + len(batch)))
        first += len(batch)


def parse_csv(path: Path, columns: Sequence[str], numeric: Collection[str]) -> Iterator[pd.DataFrame]:
    """Yield the pieces of a CSV output with these columns. All but the `numeric` ones stay text."""
    types = {name: pa.float64() if name in numeric else pa.string() for name in columns}
    # The file is opened by path, since Arrow reads ahead on a thread of its own, which should not call back into
    # Python.
    with pyarrow.csv.open_csv(
        path,
        pyarrow.csv.ReadOptions(block_size=_BLOCK_BYTES, use_threads=False),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=[""]),
    ) as reader:
        for frame in numbered_frames(reader, first=2):
            for name in types.keys() - set(numeric):
                if (guarded := frame[name].str.startswith("'")).any():
                    frame.loc[guarded, name] = frame.loc[guarded, name].map(unguarded)
            yield frame


def parse_lines(lines: Sequence[tuple[str, bytes]]) -> pd.DataFrame | None:
    """Parse lines of `tag`'s JSON Lines into a table with a row for each sentence.

    Each line comes with its place in the file, for error messages. The result is None if any line has another layout.

    Arrow parses only the sentences. Python parses the article's other fields, since Arrow would turn some ids into
    dates and refuse mixed types.
    """
    try:
        halves = [_SENTENCES.split(line, maxsplit=1) for _, line in lines]
        articles = [json.loads(first + b"}") for first, _ in halves]
        data = b"".join(b"{" + second for _, second in halves)
        options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
        (lists,) = pyarrow.json.read_json(pa.BufferReader(data), options).columns
        sentences, counts = pc.list_flatten(lists).combine_chunks(), pc.list_value_length(lists).to_numpy()
        columns = {name: values.to_pandas() for name, values in _sentence_columns(sentences)}
    except (ValueError, KeyError, TypeError, RecursionError, pa.ArrowException):
        return None
    places = pd.Index([place for place, _ in lines]).repeat(counts.clip(1))
    return article_table(articles, counts, columns).set_axis(places)


def _sentence_columns(sentences: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    """Yield the flat columns of an array of sentences."""
    fields = _fields(sentences)
    yield from ((name, fields[name]) for name in ("text", "start", "end"))
    if TRAINED_ON in fields:
        yield TRAINED_ON, fields[TRAINED_ON].cast(pa.int64())
    yield from _head_columns(fields, "").items()
    for task, results in _fields(fields["tasks"]).items() if "tasks" in fields else ():
        yield from _head_columns(_fields(results), task).items()


def _head_columns(fields: dict[str, pa.Array], name: str) -> dict[str, pa.Array]:
    """Return the flat columns of one head's results."""
    scores = _fields(fields["scores"]) if "scores" in fields else None
    head = Head(name, tuple(scores or ()), multilabel="labels" in fields)
    if head.multilabel:
        labels = pc.binary_join(fields["labels"].cast(LABEL_LIST), "|")
    else:
        labels = fields["label"].cast(pa.string())
    return head.columns(
        label=labels,
        score=None if scores is None or head.multilabel else fields["score"],
        scores=None if scores is None else scores.values(),
        unlabelled=labels.is_null().cast(pa.int64()),
    )


def _fields(objects: pa.Array) -> dict[str, pa.Array]:
    """Return the fields of an array of objects."""
    if not pa.types.is_struct(objects.type) or objects.null_count:
        raise TypeError("expected objects")
    return dict(zip(objects.type.names, objects.flatten(), strict=True))
