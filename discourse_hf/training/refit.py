"""Refitting a trained head on the validation split, whose labels may follow other habits than the training split's."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad

from ..models.losses import IGNORE

FOLDS = 5
# Under the last, the head stays as it is.
_PENALTIES = (0.25, 1.0, 4.0, 16.0, 1e6)


def check_refit(task: Mapping[str, Any], labelled_documents: int) -> None:
    if task["type"] != "multiclass" or task.get("head", "linear") != "linear" or task.get("frozen_head"):
        raise ValueError(
            f"refit_head needs a multiclass sentence task with a linear head that trains, and {task['name']!r} is "
            "not one. Remove refit_head."
        )
    if labelled_documents < FOLDS:
        raise ValueError(
            f"refit_head needs {FOLDS} or more labelled validation documents, and {task['name']!r} has "
            f"{labelled_documents}. Add some, or remove refit_head."
        )


def correction(logits: Tensor, features: Tensor, labels: Tensor, class_weights: Tensor, penalty: float) -> Tensor:
    """The (width, labels) matrix C that minimises the summed loss of `logits + features @ C`, plus penalty * |C|^2."""
    change = features.new_zeros(features.shape[1], logits.shape[1], requires_grad=True)
    optimizer: Any = torch.optim.LBFGS([change], max_iter=100, tolerance_change=1e-4, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimizer.zero_grad()
        loss = cross_entropy(logits + features @ change, labels, class_weights, reduction="sum")
        loss = loss + penalty * change.square().sum()
        loss.backward()
        return loss

    optimizer.step(objective)
    return change.detach()


@torch.no_grad()
def refit(head: nn.Linear, embeddings: Tensor, labels: list[Tensor], task: Mapping[str, Any]) -> Tensor:
    """Add a correction to `head`, under the penalty that cross-validates best. `labels` has a tensor a document.

    Returns each sentence's probabilities under a correction that was fitted without its document.
    """
    logits, targets = head(embeddings.to(head.weight)).float().cpu(), torch.cat(labels)
    numbers = torch.tensor([(document != IGNORE).any() for document in labels]).cumsum(0)
    folds = (numbers % FOLDS).repeat_interleave(torch.tensor([len(document) for document in labels]))
    # Centred and of unit length on average, so that one list of penalties suits every encoder.
    centre = embeddings.mean(0)
    scale = (embeddings - centre).square().sum(1).mean().sqrt().clamp(min=1e-6)
    features = pad((embeddings - centre) / scale, (0, 1), value=1.0)
    # The full class weights cost more micro F1 than they gain in macro F1.
    weights = torch.tensor(task.get("class_weights", [1.0] * logits.shape[1])).sqrt()

    held_out = {penalty: logits.clone() for penalty in _PENALTIES}
    for penalty, corrected in held_out.items():
        for fold in range(FOLDS):
            rest = folds != fold
            change = correction(logits[rest], features[rest], targets[rest], weights, penalty)
            corrected[~rest] += features[~rest] @ change
    best = min(held_out, key=lambda penalty: cross_entropy(held_out[penalty], targets, weights).item())
    change = correction(logits, features, targets, weights, best)
    slope = change[:-1].T / scale
    head.weight.add_(slope.to(head.weight))
    head.bias.add_((change[-1] - slope @ centre).to(head.bias))
    return held_out[best].softmax(-1)
