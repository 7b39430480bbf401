"""This module computes the loss and the probabilities of each task type.

Each loss is a mean over the annotated rows, and 0 rather than NaN when a batch has none. `weights`, one for each
class, scale the loss of the rows that have that class.
"""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

from .task import Task

IGNORE = -100
_TINY = 1e-8


def any_sense_cross_entropy(logits: Tensor, labels: Tensor, smoothing: float, weights: Tensor | None = None) -> Tensor:
    """Return the cross-entropy of rows that may have several senses, which share the row's weight equally.

    `labels` is (rows, senses), padded with -100.
    """
    known = labels != IGNORE
    targets = functional.one_hot(labels.clamp(min=0), logits.shape[-1]).where(known[..., None], 0).sum(1)[known.any(1)]
    targets = targets / targets.sum(1, keepdim=True)
    rows = functional.cross_entropy(logits[known.any(1)].float(), targets, label_smoothing=smoothing, reduction="none")
    return (rows if weights is None else rows * (targets @ weights)).sum() / max(len(targets), 1)


def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float, weights: Tensor | None = None) -> Tensor:
    """Return the cross-entropy of rows with one label each."""
    return any_sense_cross_entropy(logits, labels[:, None], smoothing, weights)


def binary_cross_entropy(logits: Tensor, labels: Tensor, smoothing: float, weights: Tensor | None = None) -> Tensor:
    """Return the binary cross-entropy of a multilabel task. `weights` scale only the positive cells."""
    known = labels != IGNORE
    targets = labels.clamp(min=0) * (1 - smoothing) + smoothing / 2
    cells = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    if weights is not None:
        cells = cells * weights.where(labels == 1, 1)
    return cells[known].sum() / known.sum().clamp(min=1)


def generalised_dice(overlap: Tensor, size: Tensor, targets: Tensor) -> Tensor:
    """Return the mean of 1 - (2 overlap + 1) / (size + 1) over the batch's classes, weighted by 1 / N_j^2.

    All are (rows, classes), and N_j is the class's count in the batch. Spangher et al. smooth with the number of
    rows, under which a model gives every sentence the commonest class.
    """
    counts = targets.sum(0)
    weights = (counts > 0) / counts.clamp(min=1).square()
    losses = 1 - (2 * overlap.sum(0) + 1) / (size.sum(0) + 1)
    return (weights * losses).sum() / weights.sum().clamp(min=_TINY)


def dice(p: Tensor, y: Tensor) -> Tensor:
    """Return the Dice loss of the probabilities `p` against the targets `y`."""
    return generalised_dice(p * y, p + y, y)


def squared_dice(p: Tensor, y: Tensor) -> Tensor:
    """Return the Dice loss with squares in its denominator."""
    return generalised_dice(p * y, p.square() + y.square(), y)


def self_adjusting_dice(p: Tensor, y: Tensor) -> Tensor:
    """Return the Dice loss of (1 - p) p, under which easy examples count for less."""
    return dice((1 - p) * p, y)


DICE_LOSSES = {loss.__name__: loss for loss in (dice, squared_dice, self_adjusting_dice)}


@dataclass(frozen=True)
class Objective:
    """The loss of a task type, and the function that turns its logits into probabilities."""

    loss: Callable[[Tensor, Tensor, float, Tensor | None], Tensor]
    probabilities: Callable[[Tensor], Tensor]


OBJECTIVES = {
    "multiclass": Objective(cross_entropy, lambda logits: logits.softmax(-1)),
    "multilabel": Objective(binary_cross_entropy, lambda logits: logits.sigmoid()),
    "relation": Objective(any_sense_cross_entropy, lambda logits: logits.softmax(-1)),
}


def task_loss(task: Task, logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """Return the task's Dice loss if it has one, and otherwise its type's loss under its class weights."""
    objective = OBJECTIVES[task["type"]]
    if "loss" in task:
        cells = label_cells(labels, logits.shape[-1])
        known = cells[:, 0] != IGNORE
        return DICE_LOSSES[task["loss"]](objective.probabilities(logits[known]), cells[known].float())
    weights = logits.new_tensor(task["class_weights"]) if task.get("class_weights") else None
    return objective.loss(logits, labels, smoothing, weights)


def label_cells(labels: Tensor, classes: int) -> Tensor:
    """Return the labels of either task type as (rows, classes) of 0, 1 and -100."""
    if labels.dim() == 2:
        return labels
    return functional.one_hot(labels.clamp(min=0), classes).where(labels[:, None] != IGNORE, IGNORE)


def without_confident(logits: Tensor, labels: Tensor, threshold: float) -> Tensor:
    """Apply training signal annealing: keep a multiclass label only while its probability is below `threshold`."""
    gold = logits.detach().softmax(-1).gather(1, labels.clamp(min=0)[:, None])[:, 0]
    return labels.where(gold < threshold, IGNORE)
