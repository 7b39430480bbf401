"""A run's predictions on one split, as arrays."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...corpora.schema import without_folders
from ...models.task import Task
from .files import PREDICTIONS_FILE, read_json, read_result


def decided(scores: np.ndarray, head: Task) -> np.ndarray:
    """Which labels each row gets, as (rows, labels) of true and false."""
    if head["type"] == "multilabel":
        return scores >= np.array(head["thresholds"])
    return np.eye(len(head["labels"]), dtype=bool)[scores.argmax(1)]


@dataclass(frozen=True, kw_only=True)
class Run:
    """The annotated sentences or pairs only. `gold` and `predicted` are (rows, labels), and `scores` is by head."""

    name: str
    task: str
    heads: dict[str, Task]
    items: list[dict[str, Any]]
    scores: dict[str, np.ndarray]
    gold: np.ndarray
    predicted: np.ndarray
    evaluations: list[dict[str, Any]]

    @property
    def labels(self) -> list[str]:
        return list(self.heads[self.task]["labels"])

    @property
    def has_one_label(self) -> bool:
        return bool(self.heads[self.task]["type"] != "multilabel")

    @classmethod
    def read(cls, folder: Path, name: str, split: str) -> "Run":
        saved = read_result(folder / PREDICTIONS_FILE)
        if split not in saved["splits"]:
            raise ValueError(
                f"{folder} has no predictions on the {split} split, only on {', '.join(saved['splits'])}. For the "
                "test split, repeat its training command with --resume_from_checkpoint --do_predict."
            )
        task, heads = saved["task"], saved["heads"]
        items, labels = [item for item in saved["splits"][split] if item["gold"] is not None], heads[task]["labels"]
        for item, short in zip(items, without_folders([item["document"] for item in items]), strict=True):
            item["document"] = short
        scores = {head: np.array([item["scores"][head] for item in items]) for head in heads}
        predicted, golds = decided(scores[task], heads[task]), [item["gold"] for item in items]
        if heads[task]["type"] == "relation":
            guesses = (labels[index] for index in predicted.argmax(1))
            golds = [[guess] if guess in gold else gold[:1] for guess, gold in zip(guesses, golds, strict=True)]
        return cls(
            name=name,
            task=task,
            heads=heads,
            items=items,
            scores=scores,
            gold=np.array([[label in gold for label in labels] for gold in golds]),
            predicted=predicted,
            evaluations=read_json(folder / "metrics.json")["run"]["evaluations"],
        )

    def check_same_data(self, first: "Run") -> None:
        mine, theirs = ([(item["document"], item["text"], item["gold"]) for item in run.items] for run in (self, first))
        if mine != theirs or self.labels != first.labels:
            raise ValueError(
                f"{self.name} and {first.name} were scored on different sentences or labels, so they cannot be "
                "compared. Give each a report of its own."
            )
