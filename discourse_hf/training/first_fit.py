"""What a tagger learns before its first step: the spread of its sentence vectors, and a regression for each new head.

A few hundred labels give too few steps to learn a head from random weights, and its first gradients would disturb the
encoder.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..models.task import Task
from ..pretrained.loading import DiscourseTagger
from .batches import TaskBatches

_MOST_SENTENCES = 1500
_PENALTY = 0.5
_ITERATIONS = 60


@torch.no_grad()
def fit_new_heads(model: DiscourseTagger, batches: TaskBatches, dtype: torch.dtype) -> None:
    """The plain form on a large corpus is left alone: it has steps enough."""
    if not isinstance(model, DiscourseTagger):
        return
    new = [name for name in batches.targets if name in model.new_heads]
    names = [name for name in new if model.config.standardise or batches.sizes[name].is_small]
    samples = {name: _sample(batches, name) for name in names}
    seen: list[tuple[Any, ...]] = []
    hook = model.context.register_forward_pre_hook(lambda _, arguments: seen.append(arguments))
    try:
        for name, indices in samples.items():
            for index in indices:
                model.infer(batches.inputs([batches.documents[name][index]]), task=name, dtype=dtype)
    finally:
        hook.remove()
    was_training = model.training
    model.eval()
    if seen and model.context.standardiser is not None and model.is_new:
        # Each document's first unit is its headline, which may be empty.
        model.context.standardiser.fit(torch.cat([units[1:] for units, *_ in seen]))
    documents = iter(seen)
    for name, indices in samples.items():
        features = [model.context(*next(documents)) for _ in indices]
        labels = torch.cat([batches.targets[name][index]["labels"] for index in indices]).to(model.device)
        if not (task := model.config.task(name)).get("frozen_head"):
            fit_head(model.head(name), features, labels, task, model.config.label_smoothing)
    model.train(was_training)


def _labelled(labels: Tensor) -> int:
    return int(labels.reshape(len(labels), -1)[:, :1].ne(-100).sum())


def _sample(batches: TaskBatches, name: str) -> Sequence[int]:
    """Documents that have labels, evenly spaced where they are many."""
    counts = [_labelled(targets["labels"]) for targets in batches.targets[name]]
    return [index for index, count in enumerate(counts) if count][:: max(1, sum(counts) // _MOST_SENTENCES)]


def fit_head(head: Any, documents: Sequence[Tensor], labels: Tensor, task: Task, smoothing: float) -> None:
    """Minimise the head's own loss on fixed features, a tensor for each document, under a ridge penalty.

    For a linear head that is logistic regression. The penalty follows the features' variance, so their scale is
    immaterial.
    """
    features, counts = torch.cat(list(documents)).float(), list(map(len, documents))
    centre = features.mean(0)
    spread = (features - centre).square().sum(1).mean().sqrt().clamp(min=1e-6)
    features = (features - centre) / spread
    # A multilabel loss is a mean over the labels too.
    cells = _labelled(labels) * (labels.shape[1] if labels.dim() > 1 else 1)
    weight, bias = (
        torch.zeros_like(part, dtype=torch.float32, requires_grad=True) for part in (head.weight, head.bias)
    )
    optimizer = torch.optim.LBFGS([weight, bias], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        loss = head.loss(features @ weight.T + bias, labels, counts, task, smoothing)
        loss = loss + _PENALTY / 2 * weight.square().sum() / cells
        weight.grad, bias.grad = torch.autograd.grad(loss, [weight, bias])
        return loss

    optimizer.step(objective)
    with torch.no_grad():
        head.weight.copy_(weight / spread)
        head.bias.copy_(bias - weight @ centre / spread)
