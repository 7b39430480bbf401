"""This module projects relations between spans, such as PDTB-t's, onto sentences (Spangher et al., B.2)."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from ...models.suggestions import unknown_name
from ...reading.errors import CorpusError

TEMPORAL_LABELS = ("temporal", "asynchronous", "precedence", "synchrony", "succession")
_SPELLINGS = {"synchronous": "synchrony"}
# A relation is its senses, and the sorted character spans of each argument.
Relation = tuple[list[str], Sequence[list[tuple[int, int]]]]


@dataclass(frozen=True)
class LabelledSpan:
    """One side of a relation: the positions `start` to `end` (exclusive), and one position in its head unit."""

    label: str
    start: int
    end: int
    head: int


# Each rule gets the sentences that hold the span's first, last and head positions.
RULES: dict[str, Callable[[int, int, int], Iterable[int]]] = {
    "contained": lambda first, last, head: [first] if first == last else [],
    "overlap": lambda first, last, head: range(first, last + 1),
    "head": lambda first, last, head: [head],
}


@dataclass(frozen=True, kw_only=True)
class ProjectionOptions:
    """The options of a corpus whose labels stand on spans, and are projected onto sentences.

    Attributes:
        projection: When a sentence gets a relation's label. With `contained`, one of the relation's spans must lie
            inside the sentence, as the paper says. With `overlap`, a span must touch the sentence. With `head`, the
            sentence must hold a span's head unit; for a PDTB argument, that is its end nearest to the other argument.
    """

    projection: str = "contained"

    def __post_init__(self) -> None:
        if self.projection not in RULES:
            raise CorpusError(unknown_name("projection", self.projection, RULES))


def project(spans: Iterable[LabelledSpan], sentence_lengths: Sequence[int], rule: str) -> list[set[str]]:
    """Return the labels that the spans give each sentence under `rule`.

    The sentences follow each other from position 0 without gaps.
    """
    ends = list(accumulate(sentence_lengths))
    labels: list[set[str]] = [set() for _ in ends]
    for span in spans:
        for index in RULES[rule](*(bisect_right(ends, position) for position in (span.start, span.end - 1, span.head))):
            labels[index].add(span.label)
    return labels


def coverage(
    marks: Iterable[tuple[str, int, int]], sentences: Sequence[tuple[int, int]]
) -> tuple[list[Counter[str]], int]:
    """Count the characters that each label marks in each sentence, and the marks that touch no sentence."""
    ends, outside = [end for _, end in sentences], 0
    covered: list[Counter[str]] = [Counter() for _ in sentences]
    for label, start, end in marks:
        index = first = bisect_right(ends, start)
        while index < len(sentences) and max(start, sentences[index][0]) < end:
            covered[index][label] += min(end, ends[index]) - max(start, sentences[index][0])
            index += 1
        outside += index == first
    return covered, outside


def squeeze(text: str) -> str:
    """Drop white space and byte-order marks, so that layers tokenised in different ways share their positions."""
    return "".join(text.replace("\ufeff", "").split())


def temporal_labels(sense: str) -> list[str]:
    """Return a label for each level of a temporal sense. `Temporal.Asynchronous.Precedence` gives three."""
    levels = [_SPELLINGS.get(level, level) for level in sense.lower().split(".")]
    return [level for level in levels if level in TEMPORAL_LABELS] if levels[0] == "temporal" else []


def temporal_spans(relations: Iterable[Relation], raw: str) -> Iterator[LabelledSpan]:
    """Yield both arguments of each temporal relation as labelled spans, with positions in `squeeze(raw)`.

    An argument has no head unit, so its end nearest to the other argument stands in for one.
    """
    position = [0, *accumulate(len(squeeze(character)) for character in raw)]
    for senses, arguments in relations:
        labels = {label for sense in senses for label in temporal_labels(sense)}
        extents = sorted((position[arg[0][0]], position[max(end for _, end in arg)]) for arg in arguments if arg)
        for index, (start, end) in enumerate(extents):
            if start < end:
                yield from (LabelledSpan(label, start, end, start if index else end - 1) for label in labels)
