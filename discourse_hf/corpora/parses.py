"""The schema of the parser's corpora: whole texts, with each relation's place in them."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypedDict

from datasets import ClassLabel, Features, List, Value

from ..models.splitting import Span, split_by_language
from ..reading.errors import CorpusError

PARTS = ("connective", "arg1", "arg2")


class PlacedRelation(TypedDict):
    """A relation's type, its senses as the corpus writes them, and the character spans of its three parts."""

    type: str
    senses: list[str]
    connective: list[Span]
    arg1: list[Span]
    arg2: list[Span]


@dataclass(frozen=True, kw_only=True)
class Parse:
    """One row. `labels` has an entry for each relation, with its senses among the corpus's labels.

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


def whole_parse(row: dict[str, Any], number: int) -> dict[str, Any]:
    """Check a row that a user has made, and add what it may leave out: its id, its sentences, or its relations."""
    if not isinstance(text := row.get("text"), str):
        raise CorpusError(f"row {number} has no string under 'text'. Give each row its whole text.")
    relations, labels = row.get("relations") or [], row.get("labels") or []
    if len(labels) != len(relations):
        raise CorpusError(f"row {number} has {len(labels)} labels for {len(relations)} relations. Give each its own.")
    relations = [{"connective": [], **relation} for relation in relations]
    for index, relation in enumerate(relations, 1):
        if "type" not in relation or not all(_are_spans(relation.get(part), len(text)) for part in PARTS):
            raise CorpusError(
                f"row {number}, relation {index}: give its 'type', and each of {', '.join(PARTS)} as a list of "
                f"[start, end] within the text's {len(text):,} characters."
            )
    offsets = row.get("offsets") or split_by_language(text)
    return row | {
        "id": row.get("id", str(number)),
        "sentences": [text[start:end] for start, end in offsets],
        "offsets": offsets,
        "relations": relations,
        "labels": [[entry] if isinstance(entry, str | int) else entry or [] for entry in labels],
    }


def _are_spans(spans: Any, length: int) -> bool:
    try:
        return all(0 <= start < end <= length for start, end in spans)
    except (TypeError, ValueError):
        return False


def passages(row: Mapping[str, Any], characters: int) -> Iterator[dict[str, Any]]:
    """Cut a text between sentences into rows of about so many characters, so that a batch can mix many texts.

    A relation goes to the passage of its connective, or of its later argument, and keeps the spans that lie there.
    """
    text, sentences = row["text"], split_by_language(row["text"])
    length = max(len(text), 1) / max(round(len(text) / characters), 1)
    cuts = [0]
    for start, _ in sentences:
        if start >= (cuts[-1] // length + 1) * length and len(text) - start > length / 4:
            cuts.append(start)
    owners = [bisect_right(cuts, _position(relation)) for relation in row["relations"]]
    for number, (start, end) in enumerate(pairwise([*cuts, len(text)]), 1):
        own = [index for index, owner in enumerate(owners) if owner == number]
        offsets = _within(sentences, start, end)
        yield {
            **row,
            "text": text[start:end],
            "sentences": [text[start + left : start + right] for left, right in offsets],
            "offsets": offsets,
            "relations": [
                row["relations"][index] | {part: _within(row["relations"][index][part], start, end) for part in PARTS}
                for index in own
            ],
            "labels": [row["labels"][index] for index in own],
        }


def _position(relation: PlacedRelation) -> int:
    if relation["connective"]:
        return relation["connective"][0][0]
    return max((spans[0][0] for spans in (relation["arg1"], relation["arg2"]) if spans), default=0)


def _within(spans: Sequence[Span], start: int, end: int) -> list[Span]:
    """Return what lies of the spans between two offsets, counted from the first."""
    return [
        (max(left, start) - start, min(right, end) - start) for left, right in spans if left < end and right > start
    ]
