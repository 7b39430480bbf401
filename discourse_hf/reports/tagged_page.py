"""This module writes the HTML output of `tag` and `relate`: one self-contained page, an article at a time."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from ..models.result_types import Labels, Prediction
from ..models.splitting import split_paragraphs
from ..models.task import Task
from ..reading.cells import as_text
from ..reading.entries import Entry
from ..reading.pair_entries import PairEntry
from ..results.exports import ItemExport
from ..results.label_columns import is_unlabelled, labels_by_head, labels_of
from ..results.meanings import meanings_of, sense_meaning
from ..results.table import Item
from .direction import article_direction
from .pages import render, render_macro

_HUES = (2, 28, 52, 208, 268, 322, 128, 176)
_GREY = ("error", "not_speech", "none")
_NO_RELATION = ("none", "norel", "no_relation")
NONE_APPLIES, UNLABELLED = "(no label)", "(unlabelled)"
# A label with its probability in percent, or with None if the labeller gives no probabilities.
Scored = tuple[str, int | None]
_Item = TypeVar("_Item", bound=Item)
_Results = TypeVar("_Results")


@dataclass(frozen=True, kw_only=True)
class _Unit:
    """A sentence or a pair as the page shows it.

    `chosen` are the labels of all heads, and `best` the first head's likeliest three. For the filters, `said` has each
    head's labels by their places in its legend.
    """

    chosen: list[Scored]
    best: list[Scored]
    said: list[list[tuple[int, int | None]]]


def label_colours(labels: Iterable[str]) -> dict[str, str]:
    """Return each label's colour, as the arguments of CSS's `hsl`."""
    return {
        label: "0 0% 55%" if label in _GREY else f"{(_HUES[i % 8] + 13 * (i // 8)) % 360} 80% 50%"
        for i, label in enumerate(labels)
    }


def chosen_labels(result: Labels) -> list[Scored]:
    """Return the labels that one head gave, likeliest first. They may be `UNLABELLED` or `NONE_APPLIES`."""
    if is_unlabelled(result):
        return [(UNLABELLED, None)]
    given, scores = labels_of(result), result.get("scores")
    if not given:
        return [(NONE_APPLIES, _percent(1 - max(scores.values())) if scores else None)]
    return [pair for pair in _ranked(result) if pair[0] in given] if scores else [(label, None) for label in given]


class StreamedPage(ItemExport[_Item, _Results]):
    """The base class of the pages that are written an item at a time, with each item on one line."""

    @abstractmethod
    def empty_page(self) -> str:
        """Return the page without items. They go at the end of its `main` element."""

    @abstractmethod
    def markup(self, item: _Item, result: _Results) -> str:
        """Return the HTML of one item and its results."""

    @cached_property
    def _frame(self) -> tuple[str, str, str]:
        return self.empty_page().partition("</main>")

    def header(self) -> str:
        return self._frame[0]

    def item(self, item: _Item, result: _Results) -> str:
        return re.sub(r"[\r\n]+", " ", self.markup(item, result)) + "\n"

    def footer(self) -> str:
        return "".join(self._frame[1:]) + "\n"


class PageExport(StreamedPage[Item, Prediction | Sequence[Prediction]]):
    """The page of `tag`, with each sentence in its label's colour, or of `relate`, with links between sentences."""

    @cached_property
    def _legends(self) -> dict[str, dict[str, str]]:
        """Return each head's labels with their meanings."""
        return {head["name"]: self._legend(head) for head in self.layout.heads}

    def _legend(self, head: Task) -> dict[str, str]:
        legend = dict.fromkeys(head["labels"], "") | meanings_of(head)
        if head["type"] == "multilabel":
            legend[NONE_APPLIES] = ""
        if not self.layout.has_scores:
            legend[UNLABELLED] = "the model gave no valid answer"
        return legend

    def empty_page(self) -> str:
        first = self.layout.heads[0]
        return render(
            self.layout.kind.name,
            legends=self._legends,
            colours=label_colours(first["labels"]).values(),
            has_scores=self.layout.has_scores,
            senses={sense: sense_meaning(sense) for sense in first.get("subsenses") or ()},
        )

    def markup(self, item: Item, result: Prediction | Sequence[Prediction]) -> str:
        if isinstance(result, Sequence):
            assert isinstance(item, Entry)
            return self._article(item, result)
        assert isinstance(item, PairEntry)
        return self._relation(item, result)

    def _article(self, article: Entry, sentences: Sequence[Prediction]) -> str:
        starts = {start for start, _ in split_paragraphs(article.text)}
        paragraphs: list[list[tuple[str, _Unit]]] = []
        for sentence in sentences:
            if not paragraphs or sentence["start"] in starts:
                paragraphs.append([])
            paragraphs[-1].append((sentence["text"], self._unit(sentence)))
        language = [f"language: {first['language']}" for first in sentences[:1] if "language" in first]
        direction = article_direction([article.headline, *(sentence["text"] for sentence in sentences)])
        details = item_details(article) + language
        return render_macro("tagged_items", "article", article.headline, details, paragraphs, direction)

    def _relation(self, pair: PairEntry, result: Prediction) -> str:
        """Return the HTML of a pair's relation and its second sentence.

        The first sentence is included only for the first pair of an article.
        """
        unit, sense = self._unit(result), result.get("sense") or ""
        label = unit.chosen[0][0]
        meaning = sense_meaning(sense) if "." in sense else next(iter(self._legends.values()))[label]
        link = {
            "exists": label.lower() not in (*_NO_RELATION, UNLABELLED),
            "sense": sense.partition(".")[2],
            "meaning": _on_the_page(meaning),
        }
        # The page is written as pairs arrive, so the rest of the article is not known.
        direction = article_direction([pair.headline, *pair.texts])
        return render_macro("tagged_items", "relation", pair, item_details(pair), unit, link, direction)

    def _unit(self, result: Prediction) -> _Unit:
        by_head = list(map(chosen_labels, labels_by_head(result)))
        said = [
            [(list(legend).index(label), percent) for label, percent in labels]
            for labels, legend in zip(by_head, self._legends.values(), strict=True)
        ]
        chosen = [pair for labels in by_head for pair in labels if pair[0] != NONE_APPLIES]
        return _Unit(chosen=chosen, best=_ranked(result)[:3], said=said)


def _on_the_page(meaning: str) -> str:
    """Name the two arguments of a relation by where they stand on the page."""
    meaning = re.sub(r"\bthe first span's event", "the event above", meaning)
    meaning = re.sub(r"\bthe second span's event", "the event below", meaning)
    meaning = re.sub(r"\bthe first( span| sentence|$)", "the sentence above", meaning)
    meaning = re.sub(r"\bthe second( span| sentence|$)", "the sentence below", meaning)
    return re.sub(r"\bspan(?=s?\b)", "sentence", meaning)


def _ranked(result: Labels) -> list[Scored]:
    scores = result.get("scores") or {}
    return [(label, _percent(scores[label])) for label in sorted(scores, key=scores.__getitem__, reverse=True)]


def _percent(score: float) -> int:
    """Round down from the four decimals of the other exports, so that what shows 80% is at least 80%."""
    return round(10_000 * score) // 100


def item_details(entry: Item) -> list[str]:
    """Return the lines that a page shows below a headline: the id, and the input columns that the user kept."""
    return [as_text(entry.id), *(f"{name}: {as_text(value)}" for name, value in entry.kept.items())]
