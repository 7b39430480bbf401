"""The one place where the accuracy benchmarks read a test split."""

from typing import Any

import torch

from discourse_hf import MultitaskTrainer, load_corpus
from discourse_hf.evaluation.intervals import bootstrap_intervals
from discourse_hf.evaluation.scoring import score


def scores_on_test(trainer: MultitaskTrainer, task: dict[str, Any]) -> dict[str, Any]:
    """A relation task's scores come with their bootstrap intervals."""
    output = trainer.predict({task["name"]: load_corpus(task["corpus"], **task["options"])["test"]})
    probabilities, gold = (torch.from_numpy(side[task["name"]]) for side in (output.predictions, output.label_ids))
    scores = score(probabilities, gold, task)
    if task["type"] == "relation":
        scores["intervals"] = bootstrap_intervals(probabilities.argmax(-1), gold)
    return scores
