"""Whether two runs differ by more than the choice of documents would explain."""

from typing import Any

import numpy as np

from .runs import Run

_RESAMPLES = 2000


def _f1(counts: np.ndarray) -> np.ndarray:
    """From (..., 2, labels), the true positives and the sizes of both sides, to micro, macro and each label's F1."""
    right, sizes = counts[..., 0, :], counts[..., 1, :]
    each = 2 * right / sizes.clip(1)
    micro, macro = 2 * right.sum(-1) / sizes.sum(-1).clip(1), each.sum(-1) / (sizes > 0).sum(-1).clip(1)
    return np.concatenate([micro[..., None], macro[..., None], each], axis=-1)


def paired_bootstrap(run: Run, baseline: Run) -> dict[str, Any]:
    """`run` minus `baseline`, with a 95% interval and a two-sided p-value. Both get the same resampled documents,
    since a document's sentences are not independent. It says nothing about other seeds."""
    documents, owner = np.unique([item["document"] for item in run.items], return_inverse=True)
    size = len(documents)
    draws = np.vstack([np.ones(size), np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), _RESAMPLES)])
    scores = []
    for side in (run, baseline):
        counts = np.zeros((size, 2, len(run.labels)))
        np.add.at(counts, owner, np.stack([side.gold & side.predicted, side.gold.astype(int) + side.predicted], axis=1))
        scores.append(_f1(np.tensordot(draws, counts, 1)))
    observed, samples = (scores[0] - scores[1])[0], (scores[0] - scores[1])[1:]
    low, high = np.percentile(samples, [2.5, 97.5], axis=0)
    p = np.minimum(2 * (np.minimum((samples <= 0).sum(0), (samples >= 0).sum(0)) + 1) / (_RESAMPLES + 1), 1)
    if size < 2:
        p = np.ones_like(p)
    micro, macro, *each = (
        {"difference": float(observed[at]), "interval": [float(low[at]), float(high[at])], "p": float(p[at])}
        for at in range(len(observed))
    )
    return {
        "documents": size,
        "micro_f1": micro,
        "macro_f1": macro,
        "per_class": dict(zip(run.labels, each, strict=True)),
    }


def compare(run: Run, baseline: Run) -> dict[str, Any]:
    """With Figure 5: the change in each cell of the confusion matrix."""
    found = {"run": run.name, "baseline": baseline.name, **paired_bootstrap(run, baseline)}
    if run.has_one_label:
        after, before = (side.gold.T.astype(int) @ side.predicted for side in (run, baseline))
        found["confusion_change"] = (after - before).tolist()
    return found
