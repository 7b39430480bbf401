"""How far the tagger agrees with each coder on the sample, and the coders with each other."""

from itertools import combinations
from typing import Any

import numpy as np

from ..evaluation.agreement import compare_labellings
from ..results.tagged import Tagged
from .correction import CheckedSample


def agreements(tagged: Tagged, sample: CheckedSample) -> list[dict[str, Any]]:
    """Over the sentences that both have labelled, unweighted. Several labels agree only if all of them do."""
    sides = [("the tagger", tagged.chosen[sample.rows].astype(float)), *sample.codings.items()]
    rows = []
    for (first, one), (second, other) in combinations(sides, 2):
        if (both := ~np.isnan(one[:, 0] + other[:, 0])).any():
            scores = compare_labellings(one[both] > 0, other[both] > 0)
            rows.append({"first": first, "second": second, "sentences": int(both.sum()), **scores})
    return rows
