"""Unsupervised data augmentation (Xie et al. 2020), by the formulas in appendix G of Spangher et al."""

import math
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.nn.functional import kl_div

from ...models.base import DiscourseModel
from ...models.errors import UserError
from ...models.losses import IGNORE
from ...models.task import Task

if TYPE_CHECKING:
    from ..arguments import MultitaskArguments

TSA_SCHEDULES = {
    "linear": lambda progress: progress,
    "log": lambda progress: 1 - math.exp(-5 * progress),
    "exp": lambda progress: math.exp(5 * (progress - 1)),
}


def tsa_threshold(schedule: str, progress: float, classes: int) -> float:
    """Eta: it rises from 1 / K towards 1 as `progress` goes from 0 to 1."""
    return float(TSA_SCHEDULES[schedule](progress) * (1 - 1 / classes) + 1 / classes)


def suppression(class_counts: Tensor, beta: float) -> Tensor:
    """g(N_c) of Hyun et al. (2020): 1 for the largest class, and nearly beta for a rare one."""
    return beta ** (1 - class_counts / class_counts.max())


def consistency_loss(
    original: Tensor, augmented: Tensor, *, temperature: float, confidence: float, class_weights: Tensor
) -> Tensor:
    """L_con: the mean KL divergence from each sentence's sharpened prediction to the prediction on its paraphrase.

    Both are logits, (sentences, labels). The original's take no gradient. A sentence counts as 0 unless its likeliest
    class is above `confidence`, and is scaled by that class's weight.
    """
    highest, predicted = original.detach().softmax(-1).max(-1)
    target = (original.detach() / temperature).log_softmax(-1)
    divergence = kl_div(augmented.log_softmax(-1), target, log_target=True, reduction="none").sum(-1)
    return (divergence * class_weights[predicted]).where(highest > confidence, 0).sum() / max(len(divergence), 1)


def check_multiclass(task: Task, method: str) -> None:
    if task["type"] != "multiclass":
        raise UserError(
            f"{method} needs one label a sentence, and the primary task {task['name']!r} is {task['type']}. Remove it."
        )


class Consistency:
    """Keeps the primary head's predictions on a document's copies close to those on the document."""

    def __init__(self, model: DiscourseModel, task: str, labels: Tensor, args: "MultitaskArguments") -> None:
        check_multiclass(model.config.task(task), "UDA")
        self.model, self.task, self.args = model, task, args
        counts = torch.bincount(labels[labels != IGNORE], minlength=len(model.config.task(task)["labels"]))
        self.class_weights = suppression(counts, args.uda_suppression)

    def loss(self, wrapped: nn.Module, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        """`wrapped` is the model as it trains. The targets come from outside that wrapper, and without dropout."""
        originals = inputs["originals"]
        targets = self.model.infer(originals, task=self.task, dtype=torch.float32).logits
        documents = targets.split(originals["sentence_counts"].tolist())
        outputs = wrapped(**inputs["copies"], task=self.task)
        loss = consistency_loss(
            torch.cat([documents[owner] for owner in inputs["owners"]]),
            outputs.logits,
            temperature=self.args.uda_temperature,
            confidence=self.args.uda_confidence,
            class_weights=self.class_weights.to(targets.device),
        )
        return self.args.uda_coefficient * loss, outputs
