"""The class-scaled loss: rare classes count for more."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from datasets import Dataset

from ..corpora.schema import label_names


def class_weights(dataset: Dataset, exponent: float) -> list[float]:
    found = Counter(_flattened(list(dataset["labels"])))
    return weights_for_counts([found[index] for index in range(len(label_names(dataset)))], exponent)


def weights_for_counts(counts: Sequence[float], exponent: float) -> list[float]:
    """Each class's count to the power of minus `exponent`, scaled so that the mean label weighs 1."""
    counts = [max(count, 1) for count in counts]
    scale = sum(counts) / sum(count ** (1 - exponent) for count in counts)
    return [round(scale * count**-exponent, 6) for count in counts]


def _flattened(labels: Any) -> Iterator[int]:
    if isinstance(labels, list):
        for item in labels:
            yield from _flattened(item)
    elif labels is not None:
        yield labels
