"""From a sentence's probabilities to its labels."""

from collections.abc import Sequence
from typing import Any

from .task import Task


def chosen_labels(probabilities: Sequence[float], task: Task) -> list[int]:
    if task["type"] == "multilabel":
        return [index for index, threshold in enumerate(task["thresholds"]) if probabilities[index] >= threshold]
    return [max(range(len(probabilities)), key=probabilities.__getitem__)]


def describe_labels(probabilities: Sequence[float], task: Task) -> dict[str, Any]:
    """`label`, `score` and `scores`; for a multilabel task, `labels` and `scores`."""
    scores = dict(zip(task["labels"], probabilities, strict=True))
    names = [task["labels"][index] for index in chosen_labels(probabilities, task)]
    if task["type"] == "multilabel":
        return {"labels": names, "scores": scores}
    return {"label": names[0], "score": scores[names[0]], "scores": scores}
