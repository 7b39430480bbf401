"""From a head's probabilities to its scores and their intervals, its thresholds and its temperature."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit
from sklearn.metrics import precision_recall_curve
from torch import Tensor

from ..models.losses import IGNORE, OBJECTIVES
from ..models.task import Task, chosen_labels
from .metric import DiscourseF1

# A few validation sentences that are all right would drive the temperature to 0.
_TEMPERATURES = (0.25, 4.0)
_RESAMPLES = 2000
# Resampling fewer documents than this gives intervals that are far too narrow.
_FEWEST_DOCUMENTS = 5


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
