"""This module defines what differs between the kinds of result: their columns, their rows and their lines of JSON.

A new kind of model adds a subclass of `Kind`, as parse_table.py does, and a page under its name in `reports/`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar, cast

import pyarrow as pa

from ..models.language_id import UNDETERMINED
from ..models.result_types import Prediction
from ..models.splitting import Splitter
from ..reading.entries import Entry
from ..reading.pair_entries import PairEntry
from .label_columns import Row

if TYPE_CHECKING:
    from .table import Layout

TRAINED_ON = "trained_on"
TEXT, NUMBER, FRACTION = pa.string(), pa.int64(), pa.float64()
_Item = TypeVar("_Item", Entry, PairEntry)
_Results = TypeVar("_Results")


class Kind(ABC, Generic[_Item, _Results]):
    """One kind of result. An item is what the model is given, and it has one row or more in the table.

    Attributes:
        name: What the rows are. It also names the sheet of a workbook, and the page.
        unit: What an item is called in messages.
        item_class: The class of the items.
        first_columns: The columns with which its tables begin, before the labels.
        text_columns: Those of them that hold the user's text.
    """

    name: ClassVar[str]
    unit: ClassVar[str]
    item_class: type[_Item]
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
    def results(self, layout: "Layout", rows: Sequence[Row]) -> _Results:
        """Return the results that an item's rows were made from."""

    @abstractmethod
    def json_line(self, layout: "Layout", item: _Item, results: _Results) -> Row:
        """Return an item's line of JSON Lines."""

    @abstractmethod
    def longest_texts(self, item: _Item, splitter: Splitter) -> Sequence[str]:
        """Return the longest text in each of the rows that an item will have, before it is labelled."""


def distinct_names(keep: Sequence[str], taken: Iterable[str]) -> list[str]:
    """Return a name for each kept column. One whose own name is taken, such as `label`, gets the prefix `article_`."""
    taken, names = set(taken), []
    for kept in keep:
        name = kept
        while name in taken or (name != kept and name in keep):
            name = f"article_{name}"
        names.append(name)
    return names


class Sentences(Kind[Entry, Sequence[Prediction]]):
    """The results of a tagger, with a row for each sentence.

    An article without sentences keeps one row, so that it is not lost.
    """

    name, unit = "sentences", "article"
    item_class = Entry
    first_columns: ClassVar = {"id": TEXT, "sentence": NUMBER, "text": TEXT, "start": NUMBER, "end": NUMBER}
    text_columns = ("text",)

    def kept_columns(self, layout: "Layout") -> list[str]:
        taken = [*self.first_columns, *layout.label_types, "headline", TRAINED_ON, layout.language_column]
        return distinct_names(layout.keep, taken)

    def last_columns(self, layout: "Layout") -> dict[str, pa.DataType]:
        texts = dict.fromkeys(["headline", *layout.kept_columns, layout.language_column], TEXT)
        return texts | ({TRAINED_ON: NUMBER} if layout.model.marks_training_documents else {})

    def rows(self, layout: "Layout", item: Entry, results: Sequence[Prediction]) -> list[Row]:
        shared: Row = {"headline": item.headline, layout.language_column: self._language(layout, results)}
        if layout.model.marks_training_documents:
            shared[TRAINED_ON] = int(any(sentence.get(TRAINED_ON) for sentence in results))
        rows = [
            {"sentence": number, "text": sentence["text"], "start": sentence["start"], "end": sentence["end"]}
            | layout.label_cells(sentence)
            | shared
            for number, sentence in enumerate(results, 1)
        ]
        return rows or [shared]

    def results(self, layout: "Layout", rows: Sequence[Row]) -> list[Prediction]:
        marks: Row = {TRAINED_ON: True} if rows[0].get(TRAINED_ON) else {}
        # A sentence names its language only where that is not the model's own.
        if (language := rows[0][layout.language_column]) != layout.language:
            marks["language"] = language
        sentences = [
            {"text": row["text"], "start": row["start"], "end": row["end"], **marks, **layout.prediction(row)}
            for row in rows
            if row["sentence"] is not None
        ]
        return cast(list[Prediction], sentences)  # the table's schema gives each cell its type

    def json_line(self, layout: "Layout", item: Entry, results: Sequence[Prediction]) -> Row:
        first: Row = {"id": item.id, "headline": item.headline}
        if item.extracted:
            first["text"] = item.text
        last: Row = {layout.language_column: self._language(layout, results), "sentences": results}
        taken = [name for name in (*first, *last, TRAINED_ON) if name != "text" or item.kept.get(name) != item.text]
        kept = zip(distinct_names(layout.keep, taken), map(item.kept.get, layout.keep), strict=True)
        return first | dict(kept) | last

    def longest_texts(self, item: Entry, splitter: Splitter) -> Sequence[str]:
        return item.article(splitter).sentences or [""]

    def _language(self, layout: "Layout", results: Sequence[Prediction]) -> str:
        return str(results[0].get("language", layout.language)) if results else UNDETERMINED


class Pairs(Kind[PairEntry, Prediction]):
    """The results of a relation classifier, with a row for each pair of spans."""

    name, unit = "pairs", "pair"
    item_class = PairEntry
    first_columns: ClassVar = {"id": TEXT, "arg1": TEXT, "arg2": TEXT, "start": NUMBER, "end": NUMBER}
    text_columns = ("arg1", "arg2")

    def kept_columns(self, layout: "Layout") -> list[str]:
        return [f"input_{name}" for name in layout.keep]

    def last_columns(self, layout: "Layout") -> dict[str, pa.DataType]:
        sense = ["sense"] if layout.heads[0].get("subsenses") else []
        return dict.fromkeys([*layout.kept_columns, *sense], TEXT) | {"sentence": NUMBER, "second_sentence": NUMBER}

    def rows(self, layout: "Layout", item: PairEntry, results: Prediction) -> list[Row]:
        row = {"arg1": item.arg1, "arg2": item.arg2, **self._place(item), **layout.label_cells(results)}
        return [row | ({"sense": results["sense"]} if "sense" in results else {})]

    def results(self, layout: "Layout", rows: Sequence[Row]) -> Prediction:
        (row,) = rows
        prediction = layout.prediction(row)
        if "sense" in row:
            prediction["sense"] = None if row["sense"] is None else str(row["sense"])
        return prediction

    def json_line(self, layout: "Layout", item: PairEntry, results: Prediction) -> Row:
        pair = {"id": item.id, "arg1": item.arg1, "arg2": item.arg2}
        return {**pair, **self._place(item), **layout.kept_cells(item), **results}

    def longest_texts(self, item: PairEntry, splitter: Splitter) -> Sequence[str]:
        return [max(item.texts, key=len)]

    def _place(self, item: PairEntry) -> dict[str, int]:
        """Return where a pair stands in its article. A pair from a table has no place."""
        if item.span is None or item.numbers is None:
            return {}
        return dict(zip(("start", "end", "sentence", "second_sentence"), (*item.span, *item.numbers), strict=True))


SENTENCES, PAIRS = Sentences(), Pairs()
# This maps the type of a model's head to its kind of result.
KINDS: Mapping[str, Sentences | Pairs] = {"multiclass": SENTENCES, "multilabel": SENTENCES, "relation": PAIRS}
