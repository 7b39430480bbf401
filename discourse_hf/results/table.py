"""This module defines the result table, a flat Arrow table of predictions with a row for each sentence or pair.

Its columns are those of the Parquet output, and its metadata names the model and the heads. Every output is an export
of it. One further column holds each article or pair as it was read, for the exports that show more than the rows do.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, TypedDict

import pyarrow as pa
import pyarrow.compute as pc

from ..models.result_types import ParsedRelation, Prediction
from ..models.task import Task
from ..reading.cells import as_text
from ..reading.entries import Entry
from ..reading.pair_entries import PairEntry
from .kinds import KINDS, Kind
from .label_columns import LABEL_LIST, UNLABELLED, Head, LabelColumns, Row
from .run_record import ModelRecord


class TextResult(TypedDict):
    """The parser's result for one text: its relations, its language and its number of sentences."""

    relations: Sequence[ParsedRelation]
    language: str
    sentences: int


Item = Entry | PairEntry
# A labeller's results for one item are an article's sentences, a pair's relation, or a parsed text's relations.
Results = Sequence[Prediction] | Prediction | TextResult
Labelled = tuple[Item, Results]

# This column is filled only in an item's first row. No kept column can have this name, since commas separate the names
# of kept columns.
_ITEM = "item, as JSON"
_METADATA_KEY = b"discourse_hf.layout"


def encode(text: str) -> bytes:
    """Encode text as UTF-8. Half a surrogate pair, which JSON input can hold, is written as its escape."""
    return text.encode("utf-8", "backslashreplace")


def storable_text(value: object) -> str | None:
    """Return a value as text that Arrow can store. Ids and kept values can differ in type from row to row."""
    if value is None:
        return None
    text = value if isinstance(value, str) else as_text(value)
    return text if text.isascii() else encode(text).decode()


@dataclass(frozen=True)
class Layout:
    """The columns of a run's result table, with the conversions between that table and a labeller's results.

    Attributes:
        heads: The heads that label, as entries of a model's config. The first one's type decides the kind of result.
        keep: The input's columns that are copied.
        model: The model that labels.
        language: The language of an article whose sentences do not name one.
        has_scores: Whether the labels come with probabilities. A labeller without them may leave sentences unlabelled.
    """

    heads: Sequence[Task]
    keep: Sequence[str] = ()
    model: ModelRecord = field(default_factory=ModelRecord)
    language: str = "en"
    has_scores: bool = True

    @cached_property
    def kind(self) -> Kind[Any, Any]:
        """Return the kind of result, which decides what a row stands for.

        The types of its items and results follow from the heads, so they are only known at run time.
        """
        return KINDS[self.heads[0]["type"]]

    @property
    def unit(self) -> str:
        """Return the word for an item in messages."""
        return self.kind.unit

    @cached_property
    def label_columns(self) -> list[LabelColumns]:
        """Return the columns of each head. For every head after the first, their names begin with the head's name."""
        names = ["", *(head["name"] for head in self.heads[1:])]
        return [
            LabelColumns(Head(name, tuple(head["labels"]), head["type"] == "multilabel"), self.has_scores)
            for name, head in zip(names, self.heads, strict=True)
        ]

    @cached_property
    def label_types(self) -> dict[str, pa.DataType]:
        """Return the columns of all heads, with their types."""
        return {name: kind for columns in self.label_columns for name, kind in columns.types.items()}

    @cached_property
    def kept_columns(self) -> list[str]:
        """Return the names that the columns in `keep` have in the table."""
        return self.kind.kept_columns(self)

    @cached_property
    def language_column(self) -> str:
        """Return the name of the column with each article's detected language."""
        return "detected_language" if "language" in map(str.lower, self.keep) else "language"

    @cached_property
    def columns(self) -> dict[str, pa.DataType]:
        """Return the table's columns in their order, with their types."""
        return self.kind.first_columns | self.label_types | self.kind.last_columns(self)

    @cached_property
    def head_records(self) -> list[dict[str, object]]:
        """Return the name, labels, type and meanings of each head, which a reader of the output needs."""
        shown = ("name", "labels", "type", "meanings")
        return [{key: value for key, value in head.items() if key in shown} for head in self.heads]

    @cached_property
    def schema(self) -> pa.Schema:
        """Return the schema of the result table."""
        described = {"kind": self.kind.name, "model": asdict(self.model), "heads": self.head_records}
        return pa.schema(self.columns | {_ITEM: pa.large_string()}, {_METADATA_KEY: json.dumps(described)})

    @cached_property
    def flat_schema(self) -> pa.Schema:
        """Return the schema of the tables that users get."""
        return pa.schema({name: pa.string() if kind == LABEL_LIST else kind for name, kind in self.columns.items()})

    def kept_cells(self, item: Item) -> Row:
        """Return an item's kept values, as they were read, under the names of their columns."""
        return dict(zip(self.kept_columns, map(item.kept.get, self.keep), strict=True))

    def label_cells(self, result: Prediction) -> Row:
        """Return the cells of all heads for one sentence or pair."""
        first, *further = self.label_columns
        cells = first.cells(result)
        for columns in further:
            cells |= columns.cells(result["tasks"][columns.head.name])
        return cells

    def prediction(self, row: Row) -> Prediction:
        """Return the predictions of all heads in one row. Those of the heads after the first are under `tasks`."""
        first, *further = self.label_columns
        prediction: Prediction = {**first.result(row)}
        if further:
            prediction["tasks"] = {columns.head.name: columns.result(row) for columns in further}
        return prediction

    def table(self, labelled: Iterable[Labelled]) -> pa.Table:
        """Make the result table of some items and their results."""
        return pa.Table.from_pylist(
            [row for item, results in labelled for row in self._rows(item, results)], self.schema
        )

    def _rows(self, item: Item, results: Results) -> list[Row]:
        """Return an item's rows, with all their text as Arrow can hold it."""
        shared = {name: storable_text(value) for name, value in {"id": item.id, **self.kept_cells(item)}.items()}
        rows = [row | shared for row in self.kind.rows(self, item, results)]
        # Text with half a surrogate pair is escaped in its cell, and stored whole beside the item.
        unescaped = []
        for number, row in enumerate(rows):
            for name, cell in row.items():
                if isinstance(cell, str) and (stored := storable_text(cell)) != cell:
                    unescaped.append((number, name, cell))
                    row[name] = stored
        fields = {name: value for name, value in vars(item).items() if name != "ready"}
        rows[0][_ITEM] = json.dumps({"fields": fields, "unescaped": unescaped})
        return rows

    def items(self, table: pa.Table) -> Iterator[tuple[Item, list[Row]]]:
        """Yield each item as it was read, with its rows."""
        all_rows = table.to_pylist()
        for start, stop in pairwise([*self._first_rows(table), len(table)]):
            rows = all_rows[start:stop]
            stored = json.loads(rows[0][_ITEM])
            for number, name, text in stored["unescaped"]:
                rows[number][name] = text
            yield self.kind.item_class(**stored["fields"]), rows

    def labelled(self, table: pa.Table) -> Iterator[tuple[Any, Any]]:
        """Yield the items and results that a table was made from, with the types that `kind` gives them."""
        return ((item, self.kind.results(self, rows)) for item, rows in self.items(table))

    def flat(self, table: pa.Table) -> pa.Table:
        """Return a result table as users get it, with a multilabel head's labels joined by `|`."""
        columns = [
            pc.binary_join(table[name], "|") if kind == LABEL_LIST else table[name]
            for name, kind in self.columns.items()
        ]
        return pa.table(columns, schema=self.flat_schema)

    def without_first(self, table: pa.Table, items: int) -> pa.Table:
        """Return a table without the rows of its first `items` articles or pairs."""
        return table.slice([*self._first_rows(table), len(table)][items]) if items > 0 else table

    def count_labelled(self, table: pa.Table) -> int:
        """Count the sentences or pairs to which the first head has given an answer."""
        return len(table) - int(table[self.label_columns[0].head.label_column].null_count)

    def count_unlabelled(self, table: pa.Table) -> int:
        """Count the sentences or pairs that the first head has left unlabelled."""
        return 0 if self.has_scores else int(pc.sum(table[UNLABELLED], min_count=0).as_py())

    def _first_rows(self, table: pa.Table) -> list[int]:
        """Return the number of each item's first row."""
        return [number for number, is_first in enumerate(table[_ITEM].is_valid().to_pylist()) if is_first]
