from types import SimpleNamespace

import pytest
import torch

from discourse_hf.evaluation.case_study import case_study
from discourse_hf.evaluation.corpus_score import sense_scores
from discourse_hf.evaluation.scoring import score, score_with_intervals


def test_double_senses_follow_the_conll_scorer():
    senses = torch.tensor([[0, 1], [0, 1], [2, -100]])
    scores = score(torch.eye(3)[[1, 2, 2]], senses, {"type": "relation", "labels": list("abc")})
    assert scores["accuracy"] == pytest.approx(2 / 3)
    assert [(row["support"], row["recall"]) for row in scores["per_class"].values()] == [(1, 0), (1, 1), (1, 1)]


def test_the_accuracy_interval_is_the_binomial_one():
    gold = torch.arange(600) % 3
    predicted = torch.where(torch.arange(600) < 450, gold, (gold + 1) % 3)
    task, margin = {"type": "relation", "labels": list("abc")}, 1.96 * (0.75 * 0.25 / 600) ** 0.5
    intervals = score_with_intervals(torch.eye(3)[predicted], gold[:, None], task, [1] * 600)["intervals"]
    for name in ("accuracy", "macro_f1"):
        assert intervals[name] == pytest.approx([0.75 - margin, 0.75 + margin], abs=0.004)


def test_the_case_study_counts_similar_pairs_with_different_relations():
    def model(labels):
        vectors = [[1, 0], [1, 0.1], [1, 0.2], [0, 1], [0.1, 1]]
        results = [{"label": label, "embedding": vector} for label, vector in zip(labels, vectors, strict=True)]
        return SimpleNamespace(predict=lambda *_, **__: results)

    rows = [{"arg1": "one", "arg2": "two", "labels": [label]} for label in "abaab"]
    counts = case_study(model("aaaab"), model("abbaa"), rows, 3)
    assert counts == {"groups": 3, "wrong_with_plain_vae": 2, "saved": 1, "spoiled": 1}


def test_second_level_senses_by_hand():
    gold = [["A.x.1"], ["A.x", "B.y.2"], ["B.y"], ["A"], ["B.y"]]
    scores = sense_scores(
        [{"arg1": "one", "arg2": "two", "senses": each} for each in gold],
        [{"sense": s} for s in ("a.x", "b.y", "a.x", "a.x", None)],
    )
    assert scores["senses"] == pytest.approx({"pairs": 4, "accuracy": 2 / 4, "macro_f1": (2 / 3 + 2 / 4) / 2})
