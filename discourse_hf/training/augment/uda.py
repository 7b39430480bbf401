"""This module implements unsupervised data augmentation (Xie et al. 2020), by appendix G of Spangher et al."""

import math

from torch import Tensor
from torch.nn.functional import kl_div

from ...models.errors import UserError
from ...models.task import Task

TSA_SCHEDULES = {
    "linear": lambda progress: progress,
    "log": lambda progress: 1 - math.exp(-5 * progress),
    "exp": lambda progress: math.exp(5 * (progress - 1)),
}


def tsa_threshold(schedule: str, progress: float, classes: int) -> float:
    """Return the confidence threshold of training signal annealing, which the paper calls eta.

    It rises from 1 / `classes` towards 1 as `progress` goes from 0 to 1.
    """
    return float(TSA_SCHEDULES[schedule](progress) * (1 - 1 / classes) + 1 / classes)


def suppression(class_counts: Tensor, beta: float) -> Tensor:
    """Return each class's weight in the consistency loss, which is g(N_c) of Hyun et al. (2020).

    The weight is 1 for the largest class, and nearly `beta` for a rare one.
    """
    return beta ** (1 - class_counts / class_counts.max())


def consistency_loss(
    original: Tensor, augmented: Tensor, *, temperature: float, confidence: float, class_weights: Tensor
) -> Tensor:
    """Return L_con: the mean KL divergence from each sentence's sharpened prediction to that on its paraphrase.

    Both are logits, (sentences, labels). The original's take no gradient. A sentence counts as 0 unless its likeliest
    class is above `confidence`, and is scaled by that class's weight.
    """
    highest, predicted = original.detach().softmax(-1).max(-1)
    target = (original.detach() / temperature).log_softmax(-1)
    divergence = kl_div(augmented.log_softmax(-1), target, log_target=True, reduction="none").sum(-1)
    return (divergence * class_weights[predicted]).where(highest > confidence, 0).sum() / max(len(divergence), 1)


def check_multiclass(task: Task, method: str) -> None:
    """Refuse a primary task that is not multiclass, which `method` needs."""
    if task["type"] != "multiclass":
        raise UserError(
            f"{method} needs one label a sentence, and the primary task {task['name']!r} is {task['type']}. Remove it."
        )
