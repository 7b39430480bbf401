"""PDTB-t: the temporal relations of a PDTB-style corpus, as labelled spans."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from .projection import LabelledSpan, squeeze

TEMPORAL_LABELS = ("temporal", "asynchronous", "precedence", "synchrony", "succession")
_SPELLINGS = {"synchronous": "synchrony"}
# Its senses, and the sorted character spans of each argument.
Relation = tuple[list[str], Sequence[list[tuple[int, int]]]]


def temporal_labels(sense: str) -> list[str]:
    """Each level of a temporal sense is a label: `Temporal.Asynchronous.Precedence` gives three."""
    levels = [_SPELLINGS.get(level, level) for level in sense.lower().split(".")]
    return [level for level in levels if level in TEMPORAL_LABELS] if levels[0] == "temporal" else []


def temporal_spans(relations: Iterable[Relation], raw: str) -> Iterator[LabelledSpan]:
    """Both arguments of each temporal relation, in the positions of `squeeze(raw)`.

    An argument has no head unit, so its end nearest to the other argument stands in for one.
    """
    position = [0, *accumulate(len(squeeze(character)) for character in raw)]
    for senses, arguments in relations:
        labels = {label for sense in senses for label in temporal_labels(sense)}
        extents = sorted((position[arg[0][0]], position[max(end for _, end in arg)]) for arg in arguments if arg)
        for index, (start, end) in enumerate(extents):
            if start < end:
                yield from (LabelledSpan(label, start, end, start if index else end - 1) for label in labels)
