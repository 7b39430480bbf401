"""The part of training that reads text with its teachers' probabilities."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..models.base import DiscourseModel
from ..models.task import Task
from .arguments import MultitaskArguments
from .defaults import weights_for_counts


def soft_loss(task: Task, logits: Tensor, targets: Tensor, class_weights: Tensor) -> Tensor:
    """The expected class-scaled loss, were the labels drawn from `targets` (rows, labels)."""
    if task["type"] == "multilabel":
        return functional.binary_cross_entropy_with_logits(logits, targets, pos_weight=class_weights)
    return functional.cross_entropy(logits, targets, weight=class_weights)


class SoftLabelLoss:
    """Every taught head learns from one pass through the encoder. `labels` has each row's probabilities by head."""

    def __init__(
        self, model: DiscourseModel, primary: str, labels: Sequence[Mapping[str, Tensor]], args: MultitaskArguments
    ) -> None:
        self.config = model.config
        self.head_weights = {head: 1.0 if head == primary else args.distil_side_weight for head in labels[0]}
        self.class_weights = {}
        for head in labels[0]:
            counts = torch.cat([row[head] for row in labels]).sum(0).tolist()
            self.class_weights[head] = torch.tensor(weights_for_counts(counts, args.distil_class_balance))

    def loss(self, wrapped: nn.Module, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        targets = inputs["soft_labels"]
        outputs = wrapped(**inputs["text"], task=next(iter(targets)), tasks=list(targets))
        losses = [
            self.head_weights[head]
            * soft_loss(self.config.task(head), logits, targets[head], self.class_weights[head].to(logits.device))
            for head, logits in outputs.task_logits.items()
        ]
        return torch.stack(losses).sum(), outputs
