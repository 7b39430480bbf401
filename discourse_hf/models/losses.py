"""The loss and the probabilities of each task type."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

IGNORE = -100


# Each loss is a mean over the annotated rows, and 0 rather than NaN when a batch has none.
def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    total = functional.cross_entropy(logits, labels, ignore_index=IGNORE, label_smoothing=smoothing, reduction="sum")
    return total / (labels != IGNORE).sum().clamp(min=1)


def binary_cross_entropy(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    known = labels != IGNORE
    targets = labels[known] * (1 - smoothing) + smoothing / 2
    return functional.binary_cross_entropy_with_logits(logits[known], targets, reduction="sum") / known.sum().clamp(
        min=1
    )


def any_sense_cross_entropy(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """`labels` is (pairs, senses), filled up with -100. The senses of a pair share its weight equally."""
    known = labels != IGNORE
    targets = (functional.one_hot(labels.clamp(min=0), logits.shape[-1]) * known[..., None]).sum(1)[known.any(1)]
    targets = targets / targets.sum(1, keepdim=True)
    total = functional.cross_entropy(logits[known.any(1)].float(), targets, label_smoothing=smoothing, reduction="sum")
    return total / max(len(targets), 1)


@dataclass(frozen=True)
class Objective:
    loss: Callable[[Tensor, Tensor, float], Tensor]
    probabilities: Callable[[Tensor], Tensor]


OBJECTIVES = {
    "multiclass": Objective(cross_entropy, lambda logits: logits.softmax(-1)),
    "multilabel": Objective(binary_cross_entropy, lambda logits: logits.sigmoid()),
    "relation": Objective(any_sense_cross_entropy, lambda logits: logits.softmax(-1)),
}
