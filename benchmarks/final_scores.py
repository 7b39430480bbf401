"""Score a model on a test split. This is the one place where the accuracy benchmarks read one."""

import torch

from discourse_hf import MultitaskTrainer
from discourse_hf.corpora.catalogue import open_corpus
from discourse_hf.corpora.lengths import document_lengths
from discourse_hf.evaluation.bootstrap import document_counts
from discourse_hf.evaluation.score_types import Scores
from discourse_hf.evaluation.scoring import gold_and_predicted, score_with_intervals
from discourse_hf.models.task import Task


class FinalScores(Scores, total=False):
    """A head's test scores. `by_document` has the counts in each document, which a paired bootstrap needs."""

    by_document: list[list[list[int]]]


def scores_on_test(trainer: MultitaskTrainer, task: Task, *, by_document: bool = False) -> FinalScores:
    """Score one head on the test split of its corpus."""
    test = open_corpus(task["corpus"], **task["options"]).splits["test"]
    output = trainer.predict({task["name"]: test})
    probabilities, gold = (torch.from_numpy(side[task["name"]]) for side in (output.predictions, output.label_ids))
    scores = FinalScores(**score_with_intervals(probabilities, gold, task, document_lengths(test)))
    if by_document:
        is_pairs = task["type"] == "relation"
        owners = list(test["doc_id"]) if is_pairs else [row["id"] for row in test for _ in row["sentences"]]
        scores["by_document"] = document_counts(owners, *gold_and_predicted(probabilities, gold, task)).tolist()
    return scores
