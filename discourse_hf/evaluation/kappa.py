"""Cohen's kappa."""

from collections.abc import Sequence
from typing import Any

from sklearn.metrics import cohen_kappa_score


def kappa(first: Sequence[Any], second: Sequence[Any]) -> float | None:
    """Undefined where both give one and the same label throughout."""
    return float(cohen_kappa_score(first, second)) if len({*first, *second}) > 1 else None
