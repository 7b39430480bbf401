"""This module measures the agreement between two labellings, such as those of a coder and of the tagger."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import cohen_kappa_score

from ..models.errors import UserError
from ..models.rows import Row, as_pair, is_document
from .bootstrap import document_counts, f1_scores
from .score_types import Agreement

Place = tuple[str, int]


class AgreementScores(TypedDict):
    """The F1 scores and Cohen's kappa between two labellings. `kappa` is None where it is undefined."""

    micro_f1: float
    macro_f1: float
    kappa: float | None


def kappa(first: Sequence[Hashable], second: Sequence[Hashable]) -> float | None:
    """Compute Cohen's kappa. It is undefined where both give one and the same label throughout."""
    return float(cohen_kappa_score(first, second)) if len({*first, *second}) > 1 else None


def krippendorff_alpha(codings: Sequence[Sequence[Hashable | None]]) -> float | None:
    """Compute Krippendorff's alpha for nominal labels, from each coder's label for each item, or None for no label.

    It is undefined unless the items that have two coders show more than one label.
    """
    from nltk.metrics.agreement import AnnotationTask  # slow to import, and only a team of coders needs it

    ratings: list[tuple[int, int, Hashable]] = []
    for item, labels in enumerate(zip(*codings, strict=True)):
        given = [(coder, item, label) for coder, label in enumerate(labels) if label is not None]
        ratings += given if len(given) > 1 else []
    return float(AnnotationTask(ratings).alpha()) if len({label for *_, label in ratings}) > 1 else None


def compare_labellings(one: NDArray[np.bool_], other: NDArray[np.bool_]) -> AgreementScores:
    """Compare two boolean arrays of (rows, labels). For kappa, the labels of a row agree only if all of them do."""
    micro, macro, *_ = f1_scores(document_counts(np.zeros(len(one)), one, other)[0]).tolist()
    first, second = ([row.tobytes().hex() for row in side] for side in (one, other))
    return {"micro_f1": micro, "macro_f1": macro, "kappa": kappa(first, second)}


def _units(rows: Sequence[Row]) -> dict[Place, tuple[str, list[str]]]:
    """Return the text and the labels of each labelled sentence or pair, by its row's id and its number there."""
    units = {}
    for row in rows:
        if is_document(row):
            texts, entries = row["sentences"], row["labels"]
        else:
            pair = as_pair(row)
            texts, entries = [f"{pair['arg1']} {pair['arg2']}"], [pair["labels"]]
        for number, (text, labels) in enumerate(zip(texts, entries, strict=True), 1):
            if labels is not None:
                units[str(row["id"]), number] = (" ".join(text.split()), sorted(labels))
    return units


def agreement(labellings: Mapping[str, Sequence[Row]]) -> Agreement:
    """Measure the agreement between two named labellings of the same sentences or pairs.

    For the overall figures, a sentence with several labels agrees only if all of them do.
    """
    names, (first, second) = list(labellings), map(_units, labellings.values())
    shared = [place for place in first if place in second]
    if not shared:
        raise UserError(f"{names[0]} and {names[1]} label no sentence in common. Give their documents the same ids.")
    for place in shared:
        if first[place][0] != second[place][0]:
            raise UserError(
                f"document {place[0]!r}, sentence {place[1]} reads {first[place][0]!r:.60} in {names[0]} and "
                f"{second[place][0]!r:.60} in {names[1]}. Both need the same sentences in the same order."
            )
    sides = [[side[place][1] for place in shared] for side in (first, second)]
    labels = sorted({label for side in sides for given in side for label in given})
    one, other = (np.array([[label in given for label in labels] for given in side], dtype=bool) for side in sides)
    return {
        "labellings": names,
        "shared": len(shared),
        "only_in_one": len(first) + len(second) - 2 * len(shared),
        "same": float((one == other).all(1).mean()),
        "kappa": compare_labellings(one, other)["kappa"],
        "per_class": {label: kappa(one[:, at].tolist(), other[:, at].tolist()) for at, label in enumerate(labels)},
    }
