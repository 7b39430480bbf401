"""This module holds the three training objectives: gold labels, consistency on paraphrases, and soft labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.utils import ModelOutput

from ..models.base import DiscourseModel
from ..models.losses import IGNORE
from ..models.task import Task
from .arguments import MultitaskArguments
from .augment.uda import check_multiclass, consistency_loss, suppression, tsa_threshold
from .batches import TaskBatches, TrainingBatch
from .defaults import weights_for_counts


class Objective(Protocol):
    """The loss of one task's batches."""

    def loss(self, wrapped: nn.Module, inputs: TrainingBatch, progress: float) -> tuple[Tensor, ModelOutput]:
        """Return the loss and the model's output for one batch.

        `wrapped` is the model inside any wrappers that the trainer has added. `progress` is the finished share of the
        training, from 0 to 1.
        """


@dataclass(frozen=True)
class Supervised:
    """The model's own loss on gold labels, with training signal annealing if `tsa` names a schedule."""

    tsa: str | None = None
    classes: int = 0

    def loss(self, wrapped: nn.Module, inputs: TrainingBatch, progress: float) -> tuple[Tensor, ModelOutput]:
        if self.tsa and wrapped.training:
            outputs = wrapped(**inputs, tsa_threshold=tsa_threshold(self.tsa, progress, self.classes))
        else:
            outputs = wrapped(**inputs)
        return outputs.loss, outputs


class Consistency:
    """The loss of UDA, which makes the primary head predict the same for a document and for its paraphrases."""

    def __init__(self, model: DiscourseModel, task: str, labels: Tensor, args: MultitaskArguments) -> None:
        check_multiclass(model.config.task(task), "UDA")
        self.model, self.task, self.args = model, task, args
        counts = torch.bincount(labels[labels != IGNORE], minlength=len(model.config.task(task)["labels"]))
        self.class_weights = suppression(counts, args.uda_suppression)

    def loss(self, wrapped: nn.Module, inputs: TrainingBatch, progress: float) -> tuple[Tensor, ModelOutput]:
        originals = inputs["originals"]
        # The targets come from outside the training wrapper, and without dropout.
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


class Distillation:
    """The loss on teachers' probabilities. Every taught head learns from one pass through the encoder."""

    def __init__(
        self, model: DiscourseModel, primary: str, labels: Sequence[Mapping[str, Tensor]], args: MultitaskArguments
    ) -> None:
        self.config = model.config
        self.head_weights = {head: 1.0 if head == primary else args.distil_side_weight for head in labels[0]}
        self.class_weights = {}
        for head in labels[0]:
            counts = torch.cat([row[head] for row in labels]).sum(0).tolist()
            self.class_weights[head] = torch.tensor(weights_for_counts(counts, args.distil_class_balance))

    def loss(self, wrapped: nn.Module, inputs: TrainingBatch, progress: float) -> tuple[Tensor, ModelOutput]:
        targets = inputs["soft_labels"]
        outputs = wrapped(**inputs["text"], task=next(iter(targets)), tasks=list(targets))
        losses = [
            self.head_weights[head]
            * soft_loss(self.config.task(head), logits, targets[head], self.class_weights[head].to(logits.device))
            for head, logits in outputs.task_logits.items()
        ]
        return torch.stack(losses).sum(), outputs


def soft_loss(task: Task, logits: Tensor, targets: Tensor, class_weights: Tensor) -> Tensor:
    """Return the class-weighted loss that is expected if the labels are drawn from `targets` (rows, labels)."""
    if task["type"] == "multilabel":
        return functional.binary_cross_entropy_with_logits(logits, targets, pos_weight=class_weights)
    return functional.cross_entropy(logits, targets, weight=class_weights)


def objectives_by_task(
    model: DiscourseModel, primary: str, batches: TaskBatches, args: MultitaskArguments
) -> dict[str, Objective]:
    """Return the objective of every head, and of each training task that has no head."""
    objectives: dict[str, Objective] = dict.fromkeys(model.config.task_names, Supervised())
    if args.tsa:
        check_multiclass(model.config.task(primary), "tsa")
        objectives[primary] = Supervised(args.tsa, len(model.config.task(primary)["labels"]))
    for name in batches.copies:
        objectives[name] = Consistency(model, primary, batches.labels(primary), args)
    for name, labels in batches.soft_labels.items():
        objectives[name] = Distillation(model, primary, labels, args)
    return objectives
