"""This module computes bootstrap intervals for F1 scores, and tests whether two models differ.

Labels are boolean arrays of (rows, labels) here. Whole documents are resampled, with a fixed seed, since a document's
sentences are not independent.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..models.task import Task, chosen_labels
from .score_types import Difference, Differences, Intervals

Label = TypeVar("Label")

_RESAMPLES = 2000
# Resampling fewer documents than this gives intervals that are far too narrow.
_FEWEST_DOCUMENTS = 5


def predicted_labels(probabilities: NDArray[np.float64], head: Task) -> NDArray[np.bool_]:
    """Return the labels that the head chooses from each row of probabilities, as a boolean array."""
    predicted = np.zeros((len(probabilities), len(head["labels"])), dtype=bool)
    for index, row in enumerate(probabilities.tolist()):
        predicted[index, chosen_labels(row, head)] = True
    return predicted


def scored_sense(predicted: Label, senses: Sequence[Label]) -> Label:
    """Return the gold sense that a prediction is scored against: the predicted one if it is gold, or else the first.

    This is the rule of the CoNLL scorer for a relation with two senses.
    """
    return predicted if predicted in senses else senses[0]


def document_counts(documents: ArrayLike, gold: NDArray[np.bool_], predicted: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Count each label's true positives, and its gold and predicted labels together, in each document.

    `documents` gives each row's document. The result is (documents, 2, labels).
    """
    names, owner = np.unique(documents, return_inverse=True)
    counts = np.zeros((len(names), 2, gold.shape[1]), dtype=int)
    np.add.at(counts, owner, np.stack([gold & predicted, gold.astype(int) + predicted], axis=1))
    return counts


def f1_scores(counts: NDArray[np.int64] | NDArray[np.float64]) -> NDArray[np.float64]:
    """Compute micro F1, macro F1 and each label's F1 from counts of (..., 2, labels), in that order.

    Macro F1 is the mean over the labels that occur.
    """
    true_positives, sizes = counts[..., 0, :], counts[..., 1, :]
    each = 2 * true_positives / sizes.clip(1)
    micro, macro = 2 * true_positives.sum(-1) / sizes.sum(-1).clip(1), each.sum(-1) / (sizes > 0).sum(-1).clip(1)
    return np.concatenate([micro[..., None], macro[..., None], each], axis=-1)


def _resampled_sums(
    items: NDArray[np.int64] | NDArray[np.float64], generator: np.random.Generator
) -> NDArray[np.float64]:
    """Sum along the first axis, for the sample itself and then for each resample.

    Equal items are drawn as one kind, so that any number of pairs takes little memory.
    """
    kinds, sizes = np.unique(items, axis=0, return_counts=True)
    draws = np.vstack([sizes, generator.multinomial(len(items), sizes / len(items), _RESAMPLES)])
    return np.tensordot(draws.astype(np.float64), kinds.astype(np.float64), 1)


def _central_interval(values: NDArray[np.float64]) -> list[float]:
    """Return the range of the central 95% of the values, or an empty list if there are none."""
    return np.percentile(values, [2.5, 97.5]).tolist() if len(values) else []


def intervals(counts: NDArray[np.int64], labels: Sequence[str]) -> Intervals:
    """Return 95% bootstrap percentile intervals of the F1 scores, from the result of `document_counts`.

    The result is empty if there are too few documents. A label that occurs in too few documents gets no interval.
    """
    if len(counts) < _FEWEST_DOCUMENTS:
        return {}
    sums = _resampled_sums(counts, np.random.default_rng(0))[1:]
    micro, macro, *each = f1_scores(sums).T
    usable = (sums[:, 1] > 0) & ((counts[:, 1] > 0).sum(0) >= _FEWEST_DOCUMENTS)
    return {
        "intervals": {"micro_f1": _central_interval(micro), "macro_f1": _central_interval(macro)},
        "per_class_intervals": {label: _central_interval(each[at][usable[:, at]]) for at, label in enumerate(labels)},
    }


def paired_bootstrap(
    runs: Sequence[NDArray[np.int64]], baselines: Sequence[NDArray[np.int64]], labels: Sequence[str]
) -> Differences:
    """Return the mean of `runs` minus that of `baselines`, with a 95% interval and a two-sided p-value.

    Each side has the `document_counts` of one or more seeds, which are resampled too (Sellam et al. 2022). Both get
    the same resampled documents.
    """
    size, generator = len(runs[0]), np.random.default_rng(0)
    by_seed = f1_scores(_resampled_sums(np.stack([*runs, *baselines], axis=1), generator))
    mine, theirs = (
        (side * _resampled_sums(np.eye(side.shape[1]), generator)[..., None]).mean(1)
        for side in np.split(by_seed, [len(runs)], axis=1)
    )
    observed, samples = (mine - theirs)[0], (mine - theirs)[1:]
    p = np.minimum(2 * (np.minimum((samples <= 0).sum(0), (samples >= 0).sum(0)) + 1) / (_RESAMPLES + 1), 1)
    micro, macro, *each = (
        Difference(
            difference=float(observed[at]),
            interval=_central_interval(samples[:, at]),
            p=float(p[at]) if size > 1 else 1.0,
        )
        for at in range(len(observed))
    )
    per_class = dict(zip(labels, each, strict=True))
    return {"documents": size, "micro_f1": micro, "macro_f1": macro, "per_class": per_class}
