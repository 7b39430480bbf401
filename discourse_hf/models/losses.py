"""The loss and the probabilities of each task type.

Each loss is a mean over the annotated rows, and 0 rather than NaN when a batch has none. `weights`, one for each
class, scale the loss of the rows that have that class.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor
from torch.nn import functional

IGNORE = -100


def any_sense_cross_entropy(logits: Tensor, labels: Tensor, smoothing: float, weights: Tensor | None = None) -> Tensor:
    """`labels` is (rows, senses), filled up with -100. The senses of a row share its weight equally."""
    known = labels != IGNORE
    targets = (functional.one_hot(labels.clamp(min=0), logits.shape[-1]) * known[..., None]).sum(1)[known.any(1)]
    targets = targets / targets.sum(1, keepdim=True)
    rows = functional.cross_entropy(logits[known.any(1)].float(), targets, label_smoothing=smoothing, reduction="none")
    return (rows if weights is None else rows * (targets @ weights)).sum() / max(len(targets), 1)


def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float, weights: Tensor | None = None) -> Tensor:
    return any_sense_cross_entropy(logits, labels[:, None], smoothing, weights)


def binary_cross_entropy(logits: Tensor, labels: Tensor, smoothing: float, weights: Tensor | None = None) -> Tensor:
    known = labels != IGNORE
    targets = labels.clamp(min=0) * (1 - smoothing) + smoothing / 2
    cells = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    if weights is not None:
        cells = cells * weights.where(labels == 1, 1)
    return cells[known].sum() / known.sum().clamp(min=1)


@dataclass(frozen=True)
class Objective:
    loss: Callable[[Tensor, Tensor, float, Tensor | None], Tensor]
    probabilities: Callable[[Tensor], Tensor]


OBJECTIVES = {
    "multiclass": Objective(cross_entropy, lambda logits: logits.softmax(-1)),
    "multilabel": Objective(binary_cross_entropy, lambda logits: logits.sigmoid()),
    "relation": Objective(any_sense_cross_entropy, lambda logits: logits.softmax(-1)),
}


def task_loss(task: Mapping[str, Any], logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    weights = logits.new_tensor(task["class_weights"]) if "class_weights" in task else None
    return OBJECTIVES[task["type"]].loss(logits, labels, smoothing, weights)
