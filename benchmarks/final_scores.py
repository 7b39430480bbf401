"""The one place where the accuracy benchmarks read a test split."""

from typing import Any

import torch

from discourse_hf import MultitaskTrainer, load_corpus
from discourse_hf.corpora.lengths import document_lengths
from discourse_hf.evaluation.bootstrap import document_counts
from discourse_hf.evaluation.scoring import gold_and_predicted, score_with_intervals
from discourse_hf.models.task import Task


def scores_on_test(trainer: MultitaskTrainer, task: Task, *, by_document: bool = False) -> dict[str, Any]:
    """`by_document` adds what a paired bootstrap needs."""
    test = load_corpus(task["corpus"], **task["options"])["test"]
    output = trainer.predict({task["name"]: test})
    probabilities, gold = (torch.from_numpy(side[task["name"]]) for side in (output.predictions, output.label_ids))
    scores = score_with_intervals(probabilities, gold, task, document_lengths(test))
    if by_document:
        is_pairs = task["type"] == "relation"
        owners = list(test["doc_id"]) if is_pairs else [row["id"] for row in test for _ in row["sentences"]]
        scores["by_document"] = document_counts(owners, *gold_and_predicted(probabilities, gold, task)).tolist()
    return scores
