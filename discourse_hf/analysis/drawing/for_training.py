"""Picks the sentences whose labels would teach a first model most. benchmarks/next_labels.py measures the gain."""

import numpy as np


def worth_labelling(probabilities: np.ndarray, count: int, *, multilabel: bool) -> np.ndarray:
    """Return the rows of `count` sentences, best first, from a model's `probabilities` as (sentences, labels).

    The labels take turns, so a rare one gets as many as a common one. Each takes the sentence on which it was the
    closest call; for a label that the model never gives, those are its likeliest cases.
    """
    return in_turns(np.abs(leads(probabilities, multilabel=multilabel)), count)


def leads(probabilities: np.ndarray, *, multilabel: bool) -> np.ndarray:
    """Return how far each label is ahead of its best rival, or for a multilabel head of even odds."""
    if multilabel:
        return probabilities - 0.5
    second, first = np.hsplit(np.sort(probabilities, axis=1)[:, -2:], 2)
    return probabilities - np.where(probabilities == first, second, first)


def in_turns(costs: np.ndarray, count: int) -> np.ndarray:
    """Choose rows by letting the columns take turns. Each takes its cheapest row that none has taken."""
    queues = [iter(np.argsort(column, kind="stable")[:count].tolist()) for column in costs.T]
    chosen: dict[int, None] = {}
    for turn in range(min(count, len(costs))):
        chosen[next(row for row in queues[turn % len(queues)] if row not in chosen)] = None
    return np.array(list(chosen), dtype=int)
