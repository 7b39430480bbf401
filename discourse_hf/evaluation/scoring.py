"""From a head's probabilities to its scores, its thresholds and its temperature."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit
from sklearn.metrics import precision_recall_curve
from torch import Tensor

from ..models.decisions import chosen_labels
from ..models.losses import IGNORE, OBJECTIVES
from ..models.task import Task
from .metric import DiscourseF1

# A few validation sentences that are all right would drive the temperature to 0.
_TEMPERATURES = (0.25, 4.0)


def _annotated(probabilities: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    known = (targets if targets.dim() == 1 else targets[:, 0]) != IGNORE
    return probabilities[known], targets[known]


def score(probabilities: Tensor, targets: Tensor, task: Task) -> dict[str, Any]:
    """`targets` are as the collator makes them. Sentences that are not annotated do not count."""
    probabilities, targets = _annotated(probabilities, targets)
    predicted = [chosen_labels(row, task) for row in probabilities.tolist()]
    if task["type"] == "multilabel":
        gold = [row.nonzero()[:, 0].tolist() for row in targets]
    else:
        gold = credited_senses(probabilities.argmax(-1), targets.reshape(len(targets), -1))[:, None].tolist()
    scores = dict(DiscourseF1().compute(predictions=predicted, references=gold, labels=task["labels"]))
    return {"accuracy": scores["micro_f1"], **scores} if task["type"] == "relation" else scores


def credited_senses(predicted: Tensor, senses: Tensor) -> Tensor:
    """The CoNLL scorer's rule for double senses: a prediction that is any gold sense counts as the gold label, and a
    wrong one is charged to the first."""
    return predicted.where((senses == predicted[:, None]).any(1), senses[:, 0])


def best_thresholds(probabilities: Tensor, targets: Tensor) -> list[float]:
    """For each label, the threshold with the best F1; 0.5 for a label with no positive example."""
    probabilities, targets = _annotated(probabilities, targets)
    thresholds = []
    for scores, gold in zip(probabilities.double().numpy().T, targets.numpy().T, strict=True):
        if not gold.any():
            thresholds.append(0.5)
            continue
        precision, recall, cuts = precision_recall_curve(gold, scores)
        best = int(np.argmax((2 * precision * recall / np.maximum(precision + recall, 1e-12))[:-1]))
        # Halfway to the next score down, so that rounding cannot move a sentence across the threshold.
        thresholds.append(float(cuts[best] + (cuts[best - 1] if best else 0)) / 2)
    return thresholds


def best_temperature(probabilities: Tensor, targets: Tensor, task_type: str) -> float:
    """Temperature scaling (Guo et al. 2017): the divisor of the logits under which the gold labels are likeliest."""
    probabilities, targets = _annotated(probabilities, targets)
    exact, loss = probabilities.double(), OBJECTIVES[task_type].loss
    logits = exact.logit(1e-7) if task_type == "multilabel" else exact.clamp(min=1e-38).log()
    return float(minimize_scalar(lambda value: loss(logits / value, targets, 0, None).item(), bounds=_TEMPERATURES).x)


def tempered_thresholds(thresholds: Sequence[float], temperature: float) -> list[float]:
    """The thresholds that choose the same labels once the logits are divided by `temperature`."""
    return [float(expit(logit(threshold) / temperature)) for threshold in thresholds]
