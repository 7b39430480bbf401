"""How far a relation classifier's scores could move with another sample of pairs."""

import numpy as np
from torch import Tensor

from .scoring import credited_senses

_RESAMPLES = 2000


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
    return {name: np.percentile(values, [2.5, 97.5]).tolist() for name, values in samples.items()}
