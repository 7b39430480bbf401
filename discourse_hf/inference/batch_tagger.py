"""A tagger for the engines that map a function over batches."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pyarrow as pa

from ..models.errors import UserError
from ..models.prediction import Predictor
from ..reading.articles import table_entries
from ..reading.columns import ColumnChoice
from ..reading.tables.records import BadRecord, Record, Table
from ..results.exports import flat_schema, flat_table, typed_rows
from ..results.frames import names_in
from ..results.table import Layout
from .running import labelling
from .runtime import open_predictor


@lru_cache(maxsize=1)
def _predictor(model: str | None, fast: bool, device: str | None) -> Predictor:
    return open_predictor(model, fast=fast, device=device)


@dataclass(frozen=True)
class BatchTagger:
    """Tags a batch of articles, given as columns, and gives a row for each sentence, in the columns of `tag`'s Parquet.

    ```python
    tagger = BatchTagger("small", keep="outlet")
    sentences = articles.map(tagger, batched=True, num_proc=4, remove_columns=articles.column_names)
    ```

    It holds only its settings, so it pickles in a few bytes, and each worker loads the model once. It serves
    `datasets.map`, Ray Data's `map_batches` and Spark's `mapInArrow`. The articles need a column with their ids.
    """

    model: str | None = None
    task: str | Sequence[str] | None = None
    keep: str | Sequence[str] = ()
    id_column: str | None = None
    headline_column: str | None = None
    text_column: str | None = None
    fast: bool = False
    device: str | None = None

    @property
    def schema(self) -> pa.Schema:
        """Of the rows that it gives, for an engine that asks in advance."""
        return flat_schema(self._opened()[1])

    def __call__(self, batch: Any) -> Any:
        """A mapping of columns gives one; an Arrow table, or an iterator of record batches, gives the same kind."""
        if isinstance(batch, Iterator):
            return (part for one in batch for part in self(one).to_batches())
        if isinstance(batch, Mapping):
            return self(pa.table({name: batch[name] for name in batch})).to_pydict()
        predictor, layout = self._opened()
        entries = self._entries(pa.table(batch).to_pylist(), layout)
        return flat_table(layout, list(typed_rows(layout, labelling(predictor, layout, entries, Counter())())))

    def _opened(self) -> tuple[Predictor, Layout]:
        predictor = _predictor(self.model and str(self.model), self.fast, self.device)
        return predictor, Layout.of(predictor.model.config, self.task, names_in(self.keep))

    def _entries(self, rows: list[dict[str, Any]], layout: Layout) -> list[Any]:
        columns = ColumnChoice(
            id=self.id_column, headline=self.headline_column, text=self.text_column, keep=tuple(layout.keep)
        )
        if rows and columns.find("id", list(rows[0]), "the batch") is None:
            raise UserError("the articles have no ids, so their sentences could not be told apart. Name id_column.")
        records = (Record(f"row {number} of the batch", row) for number, row in enumerate(rows, 1))
        entries = list(table_entries(Table(records, "the batch"), columns))
        for entry in entries:
            if isinstance(entry, BadRecord):
                raise UserError(f"{entry} Filter such rows out first.")
        return entries
