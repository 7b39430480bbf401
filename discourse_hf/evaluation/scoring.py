"""This module scores a head's probabilities, and fits its thresholds and its temperature."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit
from sklearn.metrics import precision_recall_curve
from torch import Tensor

from ..models.losses import IGNORE, OBJECTIVES
from ..models.task import Task
from .bootstrap import document_counts, intervals, predicted_labels, scored_sense
from .metric import DiscourseF1
from .score_types import Scores

# A few validation sentences that are all right would drive the temperature to 0.
_TEMPERATURES = (0.25, 4.0)
_LOWEST_PRECISION = 0.5


def annotated(probabilities: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Return the probabilities and the targets of only those rows that are annotated."""
    known = (targets if targets.dim() == 1 else targets[:, 0]) != IGNORE
    return probabilities[known], targets[known]


def gold_and_predicted(
    probabilities: Tensor, targets: Tensor, task: Task
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return the gold and the predicted labels as boolean arrays of (rows, labels). An unannotated row has none."""
    predicted, entries = (
        predicted_labels(probabilities.double().numpy(), task),
        targets.numpy().reshape(len(targets), -1),
    )
    known = entries[:, :1] != IGNORE
    if task["type"] == "multilabel":
        return entries == 1, predicted & known
    gold = np.array(list(map(scored_sense, predicted.argmax(1).tolist(), entries.tolist())))
    return gold[:, None] == np.arange(len(task["labels"])), predicted & known


def score(probabilities: Tensor, targets: Tensor, task: Task) -> Scores:
    """Score probabilities against `targets` as the collator makes them. Unannotated rows do not count."""
    known = annotated(probabilities, targets)
    gold, predicted = list[list[int]](), list[list[int]]()
    if len(known[0]):
        gold, predicted = ([row.nonzero()[0].tolist() for row in side] for side in gold_and_predicted(*known, task))
    scores: Scores = DiscourseF1().compute(predictions=predicted, references=gold, labels=task["labels"])
    return scores


def score_with_intervals(probabilities: Tensor, targets: Tensor, task: Task, lengths: Sequence[int]) -> Scores:
    """Return the scores of `score`, with their 95% bootstrap intervals.

    `lengths` gives each document's number of rows. A pair is a document by itself.
    """
    owners, _ = annotated(torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths)), targets)
    scores = score(probabilities, targets, task)
    counts = document_counts(owners.numpy(), *gold_and_predicted(*annotated(probabilities, targets), task))
    found = intervals(counts, task["labels"])
    if task["type"] != "relation":
        return {**scores, "documents": len(counts), **found}
    if found:
        found["intervals"] = {"accuracy": found["intervals"]["micro_f1"], "macro_f1": found["intervals"]["macro_f1"]}
    return {**scores, **found}


def best_thresholds(probabilities: Tensor, targets: Tensor) -> list[float]:
    """Return for each label the threshold with the best F1, among those with a precision of at least 0.5.

    A label that never reaches that precision gets 1, and so is never given. A label without a positive example gets
    0.5.
    """
    probabilities, targets = annotated(probabilities, targets)
    thresholds = []
    for scores, gold in zip(probabilities.double().numpy().T, targets.numpy().T, strict=True):
        if not gold.any():
            thresholds.append(0.5)
            continue
        precision, recall, cuts = precision_recall_curve(gold, scores)
        f1 = (2 * precision * recall / np.maximum(precision + recall, 1e-12) * (precision >= _LOWEST_PRECISION))[:-1]
        best = int(np.argmax(f1))
        # The threshold lies halfway to the next lower score, so that rounding cannot move a sentence across it.
        thresholds.append(float(cuts[best] + (cuts[best - 1] if best else 0)) / 2 if f1[best] else 1.0)
    return thresholds


def best_temperature(probabilities: Tensor, targets: Tensor, task_type: str) -> float:
    """Return the temperature that maximises the likelihood of the gold labels (Guo et al. 2017)."""
    probabilities, targets = annotated(probabilities, targets)
    exact, loss = probabilities.double(), OBJECTIVES[task_type].loss
    logits = exact.logit(1e-7) if task_type == "multilabel" else exact.clamp(min=1e-38).log()
    return float(minimize_scalar(lambda value: loss(logits / value, targets, 0, None).item(), bounds=_TEMPERATURES).x)


def tempered_thresholds(thresholds: Sequence[float], temperature: float) -> list[float]:
    """Return the thresholds that choose the same labels once the logits are divided by `temperature`."""
    return [float(expit(logit(threshold) / temperature)) for threshold in thresholds]
