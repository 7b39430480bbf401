"""How far the tagger agrees with each coder on the sample, and the coders with each other."""

from itertools import combinations
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from ..evaluation.agreement import kappa
from ..results.tagged import Tagged
from .correction import CheckedSample


def agreements(tagged: Tagged, sample: CheckedSample) -> list[dict[str, Any]]:
    """Over the sentences that both have labelled, unweighted. Several labels agree only if all of them do."""
    sides = [("the tagger", tagged.chosen[sample.rows].astype(float)), *sample.codings.items()]
    rows = []
    for (first, one), (second, other) in combinations(sides, 2):
        if (both := ~np.isnan(one[:, 0] + other[:, 0])).any():
            rows.append({"first": first, "second": second, **_scores(one[both] > 0, other[both] > 0)})
    return rows


def _scores(one: np.ndarray, other: np.ndarray) -> dict[str, Any]:
    # An empty extra column keeps scikit-learn from reading a one-label task as two classes.
    one, other = (np.pad(side, ((0, 0), (0, 1))) for side in (one, other))
    occurring = np.flatnonzero((one | other).any(0)).tolist() or None
    f1 = {
        f"{average}_f1": float(f1_score(other, one, labels=occurring, average=average, zero_division=0))
        for average in ("micro", "macro")
    }
    return {"sentences": len(one), **f1, "kappa": kappa(*([row.tobytes().hex() for row in s] for s in (one, other)))}
