"""This module defines the schema of the parser's corpora: whole texts, with the spans of each relation."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypedDict

from datasets import ClassLabel, Features, List, Value

from ..models.rows import AnnotatedRelation, Row, as_text
from ..models.splitting import Span, split_by_language
from ..reading.errors import CorpusError
from ..results.parse_table import PARTS


class PlacedRelation(TypedDict):
    """A relation's type, its senses as the corpus writes them, and the character spans of its three parts."""

    type: str
    senses: list[str]
    connective: list[Span]
    arg1: list[Span]
    arg2: list[Span]


@dataclass(frozen=True, kw_only=True)
class Parse:
    """A row of the parser's schema. `labels` has each relation's senses, among the corpus's labels.

    The parser reads only `text`. The sentences tell a scorer which implicit relations lie inside one.
    """

    id: str
    text: str
    sentences: list[str]
    offsets: list[Span]
    relations: list[PlacedRelation]
    labels: list[list[str]]
    metadata: dict[str, str]


def parse_features(labels: Sequence[str]) -> Features:
    """Return the columns of a corpus of parses."""
    spans = List(List(Value("int32")))
    return Features(
        id=Value("string"),
        text=Value("string"),
        sentences=List(Value("string")),
        offsets=spans,
        relations=List({"type": Value("string"), "senses": List(Value("string")), **dict.fromkeys(PARTS, spans)}),
        labels=List(List(ClassLabel(names=list(labels)))),
        metadata={"domain": Value("string")},
    )


def whole_parse(row: dict[str, object], number: int) -> dict[str, object]:
    """Check a row that a user has made, and add what it may leave out: its id, its sentences, or its relations."""
    if not isinstance(row.get("text"), str):
        raise CorpusError(f"row {number} has no string under 'text'. Give each row its whole text.")
    given = as_text(row)
    text, written, labels = given["text"], given.get("relations") or [], given.get("labels") or []
    if len(labels) != len(written):
        raise CorpusError(f"row {number} has {len(labels)} labels for {len(written)} relations. Give each its own.")
    relations: list[Row] = [{"connective": [], **relation} for relation in written]
    for index, relation in enumerate(relations, 1):
        if "type" not in relation or not all(_are_spans(relation.get(part), len(text)) for part in PARTS):
            raise CorpusError(
                f"row {number}, relation {index}: give its 'type', and each of {', '.join(PARTS)} as a list of "
                f"[start, end] within the text's {len(text):,} characters."
            )
    offsets: Sequence[Sequence[int]] = given.get("offsets") or split_by_language(text)
    return row | {
        "id": row.get("id", str(number)),
        "sentences": [text[start:end] for start, end in offsets],
        "offsets": offsets,
        "relations": relations,
        "labels": [[entry] if isinstance(entry, str | int) else entry or [] for entry in labels],
    }


def _are_spans(spans: object, length: int) -> bool:
    """Return whether a value is a list of spans inside a text of this length."""
    try:
        return isinstance(spans, Iterable) and all(0 <= start < end <= length for start, end in spans)
    except (TypeError, ValueError):
        return False


def passages(row: Row, characters: int) -> Iterator[dict[str, object]]:
    """Cut a text between sentences into rows of about `characters` characters, so that a batch can mix texts.

    A relation goes to the passage of its connective, or of its later argument, and keeps the spans that lie there.
    """
    whole = as_text(row)
    text, relations = whole["text"], whole["relations"]
    sentences = split_by_language(text)
    length = max(len(text), 1) / max(round(len(text) / characters), 1)
    cuts = [0]
    for start, _ in sentences:
        if start >= (cuts[-1] // length + 1) * length and len(text) - start > length / 4:
            cuts.append(start)
    owners = [bisect_right(cuts, _position(relation)) for relation in relations]
    for number, (start, end) in enumerate(pairwise([*cuts, len(text)]), 1):
        own = [index for index, owner in enumerate(owners) if owner == number]
        offsets = _within(sentences, start, end)
        yield {
            **row,
            "text": text[start:end],
            "sentences": [text[start + left : start + right] for left, right in offsets],
            "offsets": offsets,
            "relations": [
                {**relations[index], **{part: _within(relations[index][part], start, end) for part in PARTS}}
                for index in own
            ],
            "labels": [whole["labels"][index] for index in own],
        }


def _position(relation: AnnotatedRelation) -> int:
    """Return the offset of a relation's connective, or of its later argument if it has none."""
    if relation["connective"]:
        return relation["connective"][0][0]
    return max((spans[0][0] for spans in (relation["arg1"], relation["arg2"]) if spans), default=0)


def _within(spans: Sequence[Sequence[int]], start: int, end: int) -> list[Span]:
    """Return the parts of the spans that lie between two offsets, counted from the first offset."""
    return [
        (max(left, start) - start, min(right, end) - start) for left, right in spans if left < end and right > start
    ]
