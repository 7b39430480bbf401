"""The one place where the accuracy benchmarks read a test split."""

from typing import Any

import torch

from discourse_hf import MultitaskTrainer, load_corpus
from discourse_hf.evaluation.corpus_score import final_scores
from discourse_hf.evaluation.runs import decided, document_counts
from discourse_hf.evaluation.scoring import credited_senses
from discourse_hf.models.losses import IGNORE, label_cells
from discourse_hf.models.task import Task


def scores_on_test(trainer: MultitaskTrainer, task: Task, *, by_document: bool = False) -> dict[str, Any]:
    """`by_document` adds what a paired bootstrap needs."""
    test = load_corpus(task["corpus"], **task["options"])["test"]
    output = trainer.predict({task["name"]: test})
    probabilities, gold = (torch.from_numpy(side[task["name"]]) for side in (output.predictions, output.label_ids))
    scores = final_scores(probabilities, gold, task)
    if by_document:
        if task["type"] == "relation":
            gold, owners = credited_senses(probabilities.argmax(-1), gold), list(test["doc_id"])
        else:
            owners = [row["id"] for row in test for _ in row["sentences"]]
        cells = label_cells(gold, len(task["labels"])).numpy()
        known = cells[:, 0] != IGNORE
        predicted = decided(probabilities.numpy(), task) & known[:, None]
        scores["by_document"] = document_counts(owners, cells == 1, predicted).tolist()
    return scores
