"""Large JSON Lines from `tag`, whose sentences Arrow reads several times faster than Python does."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from .frames import article_table

_SENTENCES = re.compile(rb', ?(?="sentences": ?\[)')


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
