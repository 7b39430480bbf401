"""What one run's predictions show."""

from typing import Any

import numpy as np
from scipy.stats import spearmanr

from ..metric import DiscourseF1
from .runs import Run, decided

_BINS = 10
_MISTAKES = 20


def scores(run: Run) -> dict[str, Any]:
    """Table 2, and for Figure 4 how often each class was `predicted`."""
    predictions, references = ([row.nonzero()[0].tolist() for row in side] for side in (run.predicted, run.gold))
    found = dict(DiscourseF1().compute(predictions=predictions, references=references, labels=run.labels))
    for label, count in zip(run.labels, run.predicted.sum(0).tolist(), strict=True):
        found["per_class"][label]["predicted"] = count
    return found


def confusion(run: Run) -> list[list[int]] | None:
    """Rows are the gold labels."""
    return (run.gold.T.astype(int) @ run.predicted).tolist() if run.has_one_label else None


def head_correlations(run: Run) -> dict[str, dict[str, Any]]:
    """Tables 4 and 5: Spearman's correlation between the labels that the primary head gives (rows) and those that each
    other head gives the same sentences. None stands where a label is given always or never."""
    found = {}
    for name, head in run.heads.items():
        if name != run.task:
            others = decided(run.scores[name], head).T
            values = [[_correlation(mine, theirs) for theirs in others] for mine in run.predicted.T]
            found[name] = {"labels": head["labels"], "values": values}
    return found


def _correlation(first: np.ndarray, second: np.ndarray) -> float | None:
    both_vary = all(side.any() and not side.all() for side in (first, second))
    return float(spearmanr(first, second).statistic) if both_vary else None


def calibration(run: Run) -> dict[str, Any]:
    """Of the chosen label, or for a multilabel task of each."""
    counted = run.predicted if run.has_one_label else np.ones_like(run.predicted)
    return calibration_of(run.scores[run.task][counted], run.gold[counted])


def calibration_of(confidence: np.ndarray, right: np.ndarray) -> dict[str, Any]:
    """The expected calibration error over ten equal bins."""
    places = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    bins = [
        {
            "confidence": float(confidence[inside].mean()),
            "right": float(right[inside].mean()),
            "count": int(inside.sum()),
        }
        for inside in (places == place for place in np.unique(places))
    ]
    error = sum(row["count"] * abs(row["confidence"] - row["right"]) for row in bins) / len(confidence)
    return {"error": error, "bins": bins}


def confident_mistakes(run: Run) -> list[dict[str, Any]]:
    """By the probability of a label that was wrongly given."""
    wrong = np.where(run.predicted & ~run.gold, run.scores[run.task], 0)
    return [
        {
            **{key: run.items[row][key] for key in ("document", "text", "gold")},
            "predicted": run.labels[wrong[row].argmax()],
            "score": float(wrong[row].max()),
        }
        for row in np.argsort(-wrong.max(1), kind="stable")[:_MISTAKES]
        if wrong[row].any()
    ]


def learning_curve(run: Run) -> list[dict[str, float]]:
    return [
        {"epoch": entry["epoch"], **{key: entry[f"eval_{run.task}_{key}"] for key in ("micro_f1", "macro_f1")}}
        for entry in run.evaluations
    ]


def analyse(run: Run) -> dict[str, Any]:
    parts = (scores, confusion, head_correlations, calibration, confident_mistakes, learning_curve)
    return {"name": run.name, **{part.__name__: part(run) for part in parts}}
