"""What differs between the kinds of result: their columns, their rows, and their lines of JSON.

A new kind of model adds a subclass of `Kind`, as parse_table.py does, and a page under its name in `reports/`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import pyarrow as pa

from ..models.language_id import UNDETERMINED
from ..models.splitting import Splitter
from ..reading.entries import Entry
from ..reading.pair_entries import PairEntry
from .label_columns import Result, Row

if TYPE_CHECKING:
    from .table import Layout

TRAINED_ON = "trained_on"
_TEXT, _NUMBER = pa.string(), pa.int64()
_Item = TypeVar("_Item", Entry, PairEntry)
_Results = TypeVar("_Results")


class Kind(ABC, Generic[_Item, _Results]):
    """One kind of result. An item is what the model is given, and it has one row or more in the table.

    Attributes:
        name: What the rows are. It also names the sheet of a workbook, and the page.
        unit: What an item is called in messages.
        first_columns: The columns with which its tables begin, before the labels.
        text_columns: Those of them that hold the user's text.
    """

    name: ClassVar[str]
    unit: ClassVar[str]
    first_columns: ClassVar[dict[str, pa.DataType]]
    text_columns: ClassVar[tuple[str, ...]]

    @abstractmethod
    def kept_columns(self, layout: "Layout") -> list[str]:
        """Return the names that the kept columns have in the table."""

    @abstractmethod
    def last_columns(self, layout: "Layout") -> dict[str, pa.DataType]:
        """Return the columns that follow the labels, with the kept ones among them."""

    @abstractmethod
    def rows(self, layout: "Layout", item: _Item, results: _Results) -> list[Row]:
        """Return an item's rows, without its id and its kept values. There is at least one."""

    @abstractmethod
    def restore(self, layout: "Layout", fields: dict[str, Any], rows: Sequence[Row]) -> tuple[_Item, _Results]:
        """Return the item and its results, from the item's stored fields and its rows."""

    @abstractmethod
    def json_line(self, layout: "Layout", item: _Item, results: _Results) -> dict[str, Any]:
        """Return an item's line of JSON Lines."""

    @abstractmethod
    def longest_texts(self, item: _Item, splitter: Splitter) -> Sequence[str]:
        """Return the longest text in each of the rows that an item will have, before it is labelled."""


class Sentences(Kind[Entry, Sequence[Result]]):
    """A row for each sentence of an article. An article without sentences keeps one row, so that it is not lost."""

    name, unit = "sentences", "article"
    first_columns: ClassVar = {"id": _TEXT, "sentence": _NUMBER, "text": _TEXT, "start": _NUMBER, "end": _NUMBER}
    text_columns = ("text",)

    def kept_columns(self, layout: "Layout") -> list[str]:
        return self._kept_names(layout, [*self.first_columns, *layout.label_types, "headline"])

    def last_columns(self, layout: "Layout") -> dict[str, pa.DataType]:
        texts = dict.fromkeys(["headline", *layout.kept_columns, self._language_column(layout)], _TEXT)
        return texts | ({TRAINED_ON: _NUMBER} if layout.model.marks_training_documents else {})

    def rows(self, layout: "Layout", item: Entry, results: Sequence[Result]) -> list[Row]:
        shared: Row = {"headline": item.headline, self._language_column(layout): self._language(layout, results)}
        if layout.model.marks_training_documents:
            shared[TRAINED_ON] = int(any(sentence.get(TRAINED_ON) for sentence in results))
        rows = [
            {"sentence": number, "text": sentence["text"], "start": sentence["start"], "end": sentence["end"]}
            | layout.label_cells(sentence)
            | shared
            for number, sentence in enumerate(results, 1)
        ]
        return rows or [shared]

    def restore(self, layout: "Layout", fields: dict[str, Any], rows: Sequence[Row]) -> tuple[Entry, list[Result]]:
        marks: Row = {TRAINED_ON: True} if rows[0].get(TRAINED_ON) else {}
        # A sentence names its language only where that is not the model's own.
        if (language := rows[0][self._language_column(layout)]) != layout.language:
            marks["language"] = language
        sentences: list[Result] = [
            {"text": row["text"], "start": row["start"], "end": row["end"], **marks, **layout.result(row)}
            for row in rows
            if row["sentence"] is not None
        ]
        return Entry(**fields), sentences

    def json_line(self, layout: "Layout", item: Entry, results: Sequence[Result]) -> dict[str, Any]:
        first = {"id": item.id, "headline": item.headline} | ({"text": item.text} if item.extracted else {})
        last = {self._language_column(layout): self._language(layout, results), "sentences": results}
        taken = [name for name in (*first, *last) if name != "text" or item.kept.get(name) != item.text]
        kept = zip(self._kept_names(layout, taken), map(item.kept.get, layout.keep), strict=True)
        return first | dict(kept) | last

    def longest_texts(self, item: Entry, splitter: Splitter) -> Sequence[str]:
        return item.article(splitter).sentences or [""]

    def _kept_names(self, layout: "Layout", taken: Sequence[str]) -> list[str]:
        """Return the kept columns' names. A prefix keeps one such as `label` apart from the result."""
        own, names = {*taken, TRAINED_ON, self._language_column(layout)}, []
        for kept in layout.keep:
            name = kept
            while name in own or (name != kept and name in layout.keep):
                name = f"article_{name}"
            names.append(name)
        return names

    def _language_column(self, layout: "Layout") -> str:
        return "detected_language" if "language" in map(str.lower, layout.keep) else "language"

    def _language(self, layout: "Layout", results: Sequence[Result]) -> str:
        return str(results[0].get("language", layout.language)) if results else UNDETERMINED


class Pairs(Kind[PairEntry, Result]):
    """A row for each pair of spans."""

    name, unit = "pairs", "pair"
    first_columns: ClassVar = {"id": _TEXT, "arg1": _TEXT, "arg2": _TEXT, "start": _NUMBER, "end": _NUMBER}
    text_columns = ("arg1", "arg2")

    def kept_columns(self, layout: "Layout") -> list[str]:
        return [f"input_{name}" for name in layout.keep]

    def last_columns(self, layout: "Layout") -> dict[str, pa.DataType]:
        sense = ["sense"] if layout.heads[0].get("subsenses") else []
        return dict.fromkeys([*layout.kept_columns, *sense], _TEXT) | {"sentence": _NUMBER, "second_sentence": _NUMBER}

    def rows(self, layout: "Layout", item: PairEntry, results: Result) -> list[Row]:
        row = {"arg1": item.arg1, "arg2": item.arg2, **self._place(item), **layout.label_cells(results)}
        return [row | ({"sense": results["sense"]} if "sense" in results else {})]

    def restore(self, layout: "Layout", fields: dict[str, Any], rows: Sequence[Row]) -> tuple[PairEntry, Result]:
        (row,) = rows
        return PairEntry(**fields), layout.result(row) | ({"sense": row["sense"]} if "sense" in row else {})

    def json_line(self, layout: "Layout", item: PairEntry, results: Result) -> dict[str, Any]:
        kept = zip(layout.kept_columns, map(item.kept.get, layout.keep), strict=True)
        return {"id": item.id, "arg1": item.arg1, "arg2": item.arg2, **self._place(item), **dict(kept), **results}

    def longest_texts(self, item: PairEntry, splitter: Splitter) -> Sequence[str]:
        return [max(item.texts, key=len)]

    def _place(self, item: PairEntry) -> dict[str, int]:
        """Return where a pair stands in its article. A pair from a table has no place."""
        if item.span is None or item.numbers is None:
            return {}
        return dict(zip(("start", "end", "sentence", "second_sentence"), (*item.span, *item.numbers), strict=True))


SENTENCES, PAIRS = Sentences(), Pairs()
# By the type of the model's head.
KINDS: Mapping[str, Kind[Any, Any]] = {"multiclass": SENTENCES, "multilabel": SENTENCES, "relation": PAIRS}
