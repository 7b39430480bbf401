"""How far a model's scores could move with another sample of pairs or of documents."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from ..models.decisions import chosen_labels
from ..models.losses import IGNORE
from ..models.task import Task
from .scoring import credited_senses

_RESAMPLES = 2000
# Resampling fewer documents than this gives intervals that are far too narrow.
_FEWEST_DOCUMENTS = 5


def bootstrap_intervals(predicted: Tensor, senses: Tensor) -> dict[str, list[float]]:
    """95% percentile intervals of accuracy and macro F1, resampling the pairs with a fixed seed."""
    gold = credited_senses(predicted, senses)
    classes = int(max(gold.max(), predicted.max())) + 1
    cells = np.bincount((gold * classes + predicted).numpy(), minlength=classes**2)
    # Resampling the pairs is drawing a confusion matrix from the observed one.
    tables = (
        np.random.default_rng(0).multinomial(len(gold), cells / len(gold), _RESAMPLES).reshape(-1, classes, classes)
    )
    right, sizes = tables.diagonal(axis1=1, axis2=2), tables.sum(1) + tables.sum(2)
    samples = {
        "accuracy": right.sum(1) / len(gold),
        "macro_f1": (2 * right / sizes.clip(1)).sum(1) / (sizes > 0).sum(1),
    }
    return {name: _middle(values) for name, values in samples.items()}


def clustered_intervals(probabilities: Tensor, targets: Tensor, task: Task, lengths: Sequence[int]) -> dict[str, Any]:
    """95% percentile intervals of a tagger's micro, macro and per-class F1, resampling whole documents with a fixed
    seed. `lengths` gives each document's number of sentences. Too few documents give no intervals."""
    labels, entries = task["labels"], targets.numpy().reshape(len(targets), -1)
    gold = entries == (1 if task["type"] == "multilabel" else np.arange(len(labels)))
    predicted = np.zeros_like(gold)
    for row, scores in zip(predicted, probabilities.tolist(), strict=True):
        row[chosen_labels(scores, task)] = True
    known = entries[:, 0] != IGNORE
    documents, owners = np.unique(np.repeat(np.arange(len(lengths)), lengths)[known], return_inverse=True)
    if len(documents) < _FEWEST_DOCUMENTS:
        return {"documents": len(documents)}
    counts = np.zeros((len(documents), 2, len(labels)))
    np.add.at(counts, owners, np.stack([2 * (gold & predicted), gold.astype(int) + predicted], 1)[known])
    generator = np.random.default_rng(0)
    sums = [counts[generator.integers(len(counts), size=len(counts))].sum(0) for _ in range(_RESAMPLES)]
    right, sizes = np.stack(sums, 1)
    f1, occurs, enough = right / sizes.clip(1), sizes > 0, (counts[:, 1] > 0).sum(0) >= _FEWEST_DOCUMENTS
    samples = {"micro_f1": right.sum(1) / sizes.sum(1).clip(1), "macro_f1": f1.sum(1) / occurs.sum(1).clip(1)}
    return {
        "documents": len(documents),
        "intervals": {name: _middle(values) for name, values in samples.items()},
        "per_class_intervals": {label: _middle(f1[occurs[:, i] & enough[i], i]) for i, label in enumerate(labels)},
    }


def _middle(values: np.ndarray) -> list[float]:
    return np.percentile(values, [2.5, 97.5]).tolist() if len(values) else []
