"""Whether two runs differ by more than the choice of documents would explain."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .analyses import confusion
from .runs import Run

_RESAMPLES = 2000


def _f1(counts: np.ndarray) -> np.ndarray:
    """From (..., 2, labels), the true positives and the sizes of both sides, to micro, macro and each label's F1."""
    right, sizes = counts[..., 0, :], counts[..., 1, :]
    each = 2 * right / sizes.clip(1)
    micro, macro = 2 * right.sum(-1) / sizes.sum(-1).clip(1), each.sum(-1) / (sizes > 0).sum(-1).clip(1)
    return np.concatenate([micro[..., None], macro[..., None], each], axis=-1)


def document_counts(documents: Sequence[str], gold: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """What `_f1` reads, as (documents, 2, labels), from each row's document and its labels as true and false."""
    names, owner = np.unique(documents, return_inverse=True)
    counts = np.zeros((len(names), 2, gold.shape[1]), dtype=int)
    np.add.at(counts, owner, np.stack([gold & predicted, gold.astype(int) + predicted], axis=1))
    return counts


def _draws(size: int, generator: np.random.Generator) -> np.ndarray:
    """How often each item is drawn in each resample. The first row is the sample itself."""
    return np.vstack([np.ones(size), generator.multinomial(size, np.full(size, 1 / size), _RESAMPLES)])


def paired_bootstrap(runs: Sequence[Any], baselines: Sequence[Any], labels: Sequence[str]) -> dict[str, Any]:
    """The mean of `runs` minus that of `baselines`, with a 95% interval and a two-sided p-value.

    Each side has the `document_counts` of one or more seeds, which are resampled too (Sellam et al. 2022). Both get
    the same resampled documents, since a document's sentences are not independent.
    """
    size, generator = len(runs[0]), np.random.default_rng(0)
    documents, scores = _draws(size, generator), []
    for side in (runs, baselines):
        by_seed = _f1(np.einsum("rd,sdkl->rskl", documents, np.array(side), optimize=True))
        scores.append((by_seed * _draws(len(side), generator)[..., None]).mean(1))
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
        "per_class": dict(zip(labels, each, strict=True)),
    }


def compare(run: Run, baseline: Run) -> dict[str, Any]:
    """With Figure 5: the change in each cell of the confusion matrix."""
    documents = [item["document"] for item in run.items]
    mine, theirs = (document_counts(documents, side.gold, side.predicted) for side in (run, baseline))
    found = {"run": run.name, "baseline": baseline.name, **paired_bootstrap([mine], [theirs], run.labels)}
    if run.has_one_label:
        found["confusion_change"] = (np.array(confusion(run)) - np.array(confusion(baseline))).tolist()
    return found
