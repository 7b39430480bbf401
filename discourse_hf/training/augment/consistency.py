"""The part of training that reads unlabelled documents with their copies."""

from typing import Any

import torch
from torch import Tensor, nn

from ...models.base import DiscourseModel
from ...models.losses import IGNORE
from ...models.task import Task
from ..arguments import MultitaskArguments
from .uda import consistency_loss, suppression


def check_multiclass(task: Task, method: str) -> None:
    if task["type"] != "multiclass":
        raise ValueError(
            f"{method} needs one label a sentence, and the primary task {task['name']!r} is {task['type']}. Remove it."
        )


class Consistency:
    """Keeps the primary head's predictions on a document's copies close to those on the document."""

    def __init__(self, model: DiscourseModel, task: str, labels: Tensor, args: MultitaskArguments) -> None:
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
