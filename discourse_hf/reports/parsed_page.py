"""This module writes the page of `discourse-hf parse`, which marks each text's connectives and their arguments."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from ..models.result_types import ParsedRelation
from ..models.sense_hierarchy import top_level
from ..models.splitting import Span, split_paragraphs
from ..reading.entries import Entry
from ..results.meanings import sense_meaning
from ..results.parse_table import PARTS, StoredRelations
from .pages import render, render_macro
from .tagged_page import StreamedPage, item_details, label_colours

# In an excerpt, a longer stretch between two parts of a relation is left out.
_LONGEST_GAP = 40


@dataclass(frozen=True, kw_only=True)
class _Shown:
    """A relation as the page shows it.

    Attributes:
        number: Its number in its text, from 1.
        colour: The place of its class in the legend, or None for a class that the legend lacks.
        position: The offset of its connective, or of its later argument if it has none.
        excerpt: Its parts in the order of the text, each with its name. The text between them has the name "".
    """

    number: int
    relation: ParsedRelation
    colour: int | None
    position: int
    meaning: str
    excerpt: list[tuple[str, str]]


@dataclass(frozen=True)
class _Stretch:
    """A piece of a paragraph within which no relation's part starts or ends.

    Attributes:
        parts: For each of the three parts, the relations that have this piece in it.
        opens: The implicit relations whose later argument starts here.
    """

    text: str
    parts: dict[str, list[_Shown]]
    opens: list[_Shown]


class ParsedPage(StreamedPage[Entry, StoredRelations]):
    """The self-contained page of `parse`."""

    @cached_property
    def _classes(self) -> list[str]:
        return list(dict.fromkeys(map(top_level, self.layout.heads[0]["labels"])))

    def empty_page(self) -> str:
        senses = self.layout.heads[0]["labels"]
        return render(
            "parsed",
            name=self.layout.heads[0]["name"],
            colours=label_colours(self._classes),
            senses={name: [sense for sense in senses if top_level(sense) == name] for name in self._classes},
            meanings={name: self._meaning(name) for name in (*self._classes, *senses)},
        )

    def markup(self, item: Entry, result: StoredRelations) -> str:
        shown = [self._shown(number, relation, item.text) for number, relation in enumerate(result["relations"], 1)]
        details = item_details(item)
        if result["language"] != self.layout.language:
            details.append(f"language: {result['language']}")
        spans = [(item.start + start, item.start + end) for start, end in split_paragraphs(item.text[item.start :])]
        paragraphs = list(_paragraphs(item.text, spans, shown))
        return render_macro("parsed_items", "article", item.headline, details, paragraphs, len(shown))

    def _meaning(self, sense: str) -> str:
        own = self.layout.heads[0].get("meanings", {}).get(sense)
        return own or re.sub(r"\bspan(?=s?\b)", "argument", sense_meaning(sense))

    def _shown(self, number: int, relation: ParsedRelation, text: str) -> _Shown:
        spans = sorted((start, end, part) for part in PARTS for start, end in relation[part]["spans"])
        excerpt: list[tuple[str, str]] = [(spans[0][2], text[spans[0][0] : spans[0][1]])]
        for (_, before, _), (start, end, part) in pairwise(spans):
            excerpt += [("", text[before:start] if start - before <= _LONGEST_GAP else " … "), (part, text[start:end])]
        openings = relation["connective"]["spans"][:1] or [relation["arg1"]["spans"][0], relation["arg2"]["spans"][0]]
        return _Shown(
            number=number,
            relation=relation,
            colour=self._classes.index(relation["label"]) if relation["label"] in self._classes else None,
            position=max(start for start, _ in openings),
            meaning=self._meaning(relation["sense"]),
            excerpt=excerpt,
        )


def _paragraphs(
    text: str, paragraphs: Sequence[Span], relations: Sequence[_Shown]
) -> Iterator[tuple[list[_Stretch], list[_Shown]]]:
    """Yield each paragraph's stretches, and the relations that have their position in it."""
    marked = [
        (start, end, part, one) for one in relations for part in PARTS for start, end in one.relation[part]["spans"]
    ]
    cuts = sorted({offset for span in (*paragraphs, *(part[:2] for part in marked)) for offset in span})
    places = {offset: index for index, offset in enumerate(cuts)}
    stretches = [_Stretch(text[start:end], {part: [] for part in PARTS}, []) for start, end in pairwise(cuts)]
    for start, end, part, one in marked:
        for stretch in stretches[places[start] : places[end]]:
            stretch.parts[part].append(one)
    starts, by_paragraph = [start for start, _ in paragraphs], defaultdict(list)
    for one in relations:
        by_paragraph[bisect_right(starts, one.position) - 1].append(one)
        if one.relation["type"] == "implicit":
            stretches[places[one.position]].opens.append(one)
    for number, (start, end) in enumerate(paragraphs):
        yield stretches[places[start] : places[end]], by_paragraph[number]
