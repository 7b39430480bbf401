"""This module selects the sentences whose labels would teach a model most, by margin sampling (active learning).

`benchmarks/next_labels.py` measures the gain.
"""

import numpy as np


def select_by_margin(probabilities: np.ndarray, count: int, *, multilabel: bool) -> np.ndarray:
    """Return the rows of the `count` most informative sentences, with the best first.

    `probabilities` has the shape (sentences, labels). The labels choose in rotation, so a rare label gets as many
    sentences as a common one. Each label chooses the sentence on which its margin is closest to 0. For a label that the
    model never predicts, those are its likeliest sentences.
    """
    return round_robin(np.abs(margins(probabilities, multilabel=multilabel)), count)


def margins(probabilities: np.ndarray, *, multilabel: bool) -> np.ndarray:
    """Return each label's probability minus that of its best rival, or for a multilabel head minus 0.5."""
    if multilabel:
        return probabilities - 0.5
    second, first = np.hsplit(np.sort(probabilities, axis=1)[:, -2:], 2)
    return probabilities - np.where(probabilities == first, second, first)


def round_robin(costs: np.ndarray, count: int) -> np.ndarray:
    """Select `count` rows of a cost matrix. The columns take turns to select their cheapest remaining row."""
    queues = [iter(np.argsort(column, kind="stable")[:count].tolist()) for column in costs.T]
    chosen: dict[int, None] = {}
    for turn in range(min(count, len(costs))):
        chosen[next(row for row in queues[turn % len(queues)] if row not in chosen)] = None
    return np.array(list(chosen), dtype=int)
