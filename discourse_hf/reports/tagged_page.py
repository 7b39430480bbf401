"""The HTML output: one self-contained page, written an article at a time."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import IO, Any

from ..models.splitting import split_paragraphs
from ..reading.cells import as_text
from ..results.exports import TextExport
from ..results.meanings import meanings_of
from ..results.table import Item, labels_of, results_of
from .pages import TEMPLATES

_LINES = {
    "article": re.compile(rb'<article data-key="([^"]*)">.*</article>\n'),
    "pair": re.compile(rb'.*? data-key="([^"]*)".*\n'),
}
_HUES = (2, 28, 52, 208, 268, 322, 128, 176)


def label_colours(labels: Iterable[str]) -> dict[str, str]:
    """As the arguments of CSS's `hsl`."""
    return {
        label: "0 0% 55%" if label in ("error", "not_speech") else f"{(_HUES[i % 8] + 13 * (i // 8)) % 360} 80% 50%"
        for i, label in enumerate(labels)
    }


class PageExport(TextExport):
    """Each article stands on one line, which is how `scan` finds it again. A relation stands between its two sentences,
    on a line with the second."""

    @cached_property
    def _macros(self) -> Any:
        # A page that is added to keeps its line breaks.
        return TEMPLATES.overlay(trim_blocks=False).get_template("tagged.html.jinja").module

    def header(self) -> str:
        heads = self.layout.heads
        meanings = meanings_of(heads[0])
        legend = [(name, colour, meanings.get(name, "")) for name, colour in label_colours(heads[0]["labels"]).items()]
        return f"{self._macros.header(', '.join(head['name'] for head in heads), legend, self.layout.unit == 'pair')}\n"

    def item(self, item: Any, result: Any) -> str:
        key, labels = self.key(item.id), self.layout.heads[0]["labels"]
        if self.layout.unit == "pair":
            role, best = labels.index(result["label"]), _ranked(result)[:3]
            return _one_line(self._macros.relation(key, item, _details(item), result, role, best))
        starts = {start for start, _ in split_paragraphs(item.text)}
        paragraphs: list[list[dict[str, Any]]] = []
        for sentence in result:
            if not paragraphs or sentence["start"] in starts:
                paragraphs.append([])
            ranked = _ranked(sentence)
            chosen = [(label, score) for label, score in ranked if label in labels_of(sentence)]
            roles = [labels.index(label) for label, _ in chosen]
            further = [(name, other["scores"][name]) for other in results_of(sentence)[1:] for name in labels_of(other)]
            paragraphs[-1].append(
                {"text": sentence["text"], "chosen": chosen, "further": further, "roles": roles, "best": ranked[:3]}
            )
        return _one_line(self._macros.article(key, item.headline, _details(item), paragraphs))

    def footer(self) -> str:
        return "</main></body></html>\n"

    def scan(self, stream: IO[bytes]) -> Iterator[tuple[str, int]]:
        while match := _LINES[self.layout.unit].fullmatch(stream.readline()):
            yield html.unescape(match[1].decode()), stream.tell()


def _ranked(result: Mapping[str, Any]) -> list[tuple[str, float]]:
    return sorted(result["scores"].items(), key=lambda item: -item[1])


def _details(entry: Item) -> list[str]:
    return [as_text(entry.id), *(f"{name}: {as_text(value)}" for name, value in entry.kept.items())]


def _one_line(markup: str) -> str:
    return re.sub(r"[\r\n]+", " ", markup) + "\n"
