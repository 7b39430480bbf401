"""The HTML output: one self-contained page, written an article at a time."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import IO, Any

from ..models.splitting import Sentences, split_paragraphs
from ..reading.cells import as_text
from ..reading.entries import Entry
from ..reading.pair_entries import PairEntry
from ..results.meanings import meanings_of
from ..results.writers import Writer, labels_of, results_of
from .pages import TEMPLATES

_HUES = (2, 28, 52, 208, 268, 322, 128, 176)


def label_colours(labels: Iterable[str]) -> dict[str, str]:
    """As the arguments of CSS's `hsl`."""
    return {
        label: "0 0% 55%" if label in ("error", "not_speech") else f"{(_HUES[i % 8] + 13 * (i // 8)) % 360} 80% 50%"
        for i, label in enumerate(labels)
    }


class HtmlWriter(Writer):
    """Each article stands on one line, which is how `scan` finds it again."""

    _LINE = re.compile(rb'<article data-key="([^"]*)">.*</article>\n')

    @cached_property
    def _macros(self) -> Any:
        # A page that is added to keeps its line breaks.
        return TEMPLATES.overlay(trim_blocks=False).get_template("tagged.html.jinja").module

    def header(self) -> str:
        labels, meanings = self.task["labels"], meanings_of(self.task)
        legend = [(label, colour, meanings.get(label, "")) for label, colour in label_colours(labels).items()]
        names = ", ".join(task["name"] for task in (self.task, *self.further))
        return f"{self._macros.header(names, legend, self.unit == 'pair')}\n"

    def article(self, entry: Entry, sentences: Sentences) -> str:
        starts = {start for start, _ in split_paragraphs(entry.text)}
        paragraphs: list[list[dict[str, Any]]] = []
        for sentence in sentences:
            if not paragraphs or sentence["start"] in starts:
                paragraphs.append([])
            ranked = _ranked(sentence)
            chosen = [(label, score) for label, score in ranked if label in labels_of(sentence)]
            roles = [self.task["labels"].index(label) for label, _ in chosen]
            further = [(name, other["scores"][name]) for other in results_of(sentence)[1:] for name in labels_of(other)]
            paragraphs[-1].append(
                {"text": sentence["text"], "chosen": chosen, "further": further, "roles": roles, "best": ranked[:3]}
            )
        return _one_line(self._macros.article(self.key(entry.id), entry.headline, _details(entry), paragraphs))

    def footer(self) -> str:
        return "</main></body></html>\n"

    def scan(self, stream: IO[bytes]) -> Iterator[tuple[str, int]]:
        while match := self._LINE.fullmatch(stream.readline()):
            yield html.unescape(match[1].decode()), stream.tell()


class PairHtmlWriter(HtmlWriter):
    """Each relation stands between its two sentences. A line holds one relation and the sentence after it."""

    unit = "pair"
    _LINE = re.compile(rb'.*? data-key="([^"]*)".*\n')

    def pair(self, pair: PairEntry, result: Mapping[str, Any]) -> str:
        role, best = self.task["labels"].index(result["label"]), _ranked(result)[:3]
        return _one_line(self._macros.relation(self.key(pair.id), pair, _details(pair), result, role, best))


def _ranked(result: Mapping[str, Any]) -> list[tuple[str, float]]:
    return sorted(result["scores"].items(), key=lambda item: -item[1])


def _details(entry: Entry | PairEntry) -> list[str]:
    return [as_text(entry.id), *(f"{name}: {as_text(value)}" for name, value in entry.kept.items())]


def _one_line(markup: str) -> str:
    return re.sub(r"[\r\n]+", " ", markup) + "\n"
