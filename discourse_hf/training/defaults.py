"""This module measures the size of a corpus, and derives the default schedule and class weights from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

# Below this many labelled sentences or pairs, a corpus is small.
FEW_LABELS = 4000
# With less validation data than this, the best epoch and the best thresholds are mostly a matter of chance.
STEADY_DOCUMENTS, STEADY_LABELS = 10, 300

# Up to this many labels, classes are balanced in full. With more, a model cannot learn them all by heart, and the same
# weights would cost more accuracy.
_FULLY_BALANCED = 600
_MULTILABEL_BALANCE = 0.75
# A GPU's batch grows until it keeps the GPU busy, but an epoch keeps as many steps as NewsDiscourse's has.
_LARGEST_GPU_STEP, _FEWEST_GPU_STEPS = 512, 250


@dataclass(frozen=True)
class Size:
    """The size of the labelled part of a dataset. A pair counts as a document with one label."""

    documents: int
    labels: int
    median_length: int = 1

    @classmethod
    def of_counts(cls, counts: Sequence[int]) -> "Size":
        """Return the size of documents that have these numbers of labelled sentences."""
        labelled = sorted(count for count in counts if count)
        return cls(len(labelled), sum(labelled), labelled[len(labelled) // 2] if labelled else 0)

    @property
    def is_small(self) -> bool:
        """Whether the corpus has so few labels that it gets the defaults for a small corpus."""
        return self.labels < FEW_LABELS

    @property
    def is_steady(self) -> bool:
        """Whether a score on this much data is steady enough to choose an epoch or a threshold by."""
        return self.documents >= STEADY_DOCUMENTS and self.labels >= STEADY_LABELS

    def documents_with(self, labels: int) -> int:
        """Return how many documents of average length hold this many labels."""
        return round(labels * self.documents / max(self.labels, 1))


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The training arguments whose defaults depend on the corpus, under their names in `MultitaskArguments`."""

    per_device_train_batch_size: int = 2
    num_train_epochs: float = 6
    learning_rate: float = 1e-4
    head_learning_rate: float = 5e-4


def epochs_for_steps(size: Size, batch_size: int, steps: int, *, fewest: int, most: int) -> int:
    """Return the number of epochs, within the limits, that comes nearest to this many steps."""
    steps_in_an_epoch = math.ceil(max(size.documents, 1) / batch_size)
    return min(max(round(steps / steps_in_an_epoch), fewest), most)


def labels_in_a_step(size: Size, usual: int, *, on_gpu: bool) -> int:
    """Return the batch size, in labels, for a large corpus. It is `usual` on a CPU, and may be larger on a GPU."""
    return min(max(usual, size.labels // _FEWEST_GPU_STEPS), _LARGEST_GPU_STEP) if on_gpu else usual


def falling_class_balance(size: Size) -> float:
    """Return an exponent for class weights that is 1 for a few hundred labels, and falls as the corpus grows."""
    return math.sqrt(min(1, _FULLY_BALANCED / max(size.labels, 1)))


def weights_for_counts(counts: Sequence[float], exponent: float) -> list[float]:
    """Return each class's count to the power of minus `exponent`, scaled so that the mean label weighs 1.

    A class without examples weighs 1. As the rarest class it would get the most weight, and be predicted.
    """
    present = [max(count, 1) for count in counts if count]
    scale = sum(present) / sum(count ** (1 - exponent) for count in present) if present else 1
    return [round(scale * max(count, 1) ** -exponent, 6) if count else 1.0 for count in counts]


def weights_against_absence(counts: Sequence[int], total: int, exponent: float) -> list[float]:
    """Return the class weights of a multilabel task, which weigh each label against the rows that lack it."""
    odds = [max(total - count, 1) / max(count, 1) for count in counts]
    return [round(max(against, 1) ** (exponent * _MULTILABEL_BALANCE), 6) for against in odds]
