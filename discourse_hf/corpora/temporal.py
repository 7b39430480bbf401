"""PDTB-t: the temporal relations of a PDTB-style corpus, as labelled spans."""

from collections.abc import Iterator
from itertools import accumulate

from .formats.pdtb3 import PdtbRelation
from .projection import LabelledSpan, squeeze

TEMPORAL_LABELS = ("temporal", "asynchronous", "precedence", "synchrony", "succession")
_SPELLINGS = {"synchronous": "synchrony"}


def temporal_labels(sense: str) -> list[str]:
    """Each level of a temporal sense is a label: `Temporal.Asynchronous.Precedence` gives three."""
    levels = [_SPELLINGS.get(level, level) for level in sense.lower().split(".")]
    return [level for level in levels if level in TEMPORAL_LABELS] if levels[0] == "temporal" else []


def temporal_spans(relations: list[PdtbRelation], raw: str) -> Iterator[LabelledSpan]:
    """Both arguments of each temporal relation, in the positions of `squeeze(raw)`.

    An argument has no head unit, so its end nearest to the other argument stands in for one.
    """
    position = [0, *accumulate(len(squeeze(character)) for character in raw)]
    for relation in relations:
        labels = {label for sense in relation.senses for label in temporal_labels(sense)}
        extents = sorted((position[arg[0][0]], position[arg[-1][1]]) for arg in (relation.arg1, relation.arg2) if arg)
        for index, (start, end) in enumerate(extents):
            if start < end:
                yield from (LabelledSpan(label, start, end, start if index else end - 1) for label in labels)
