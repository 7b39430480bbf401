import numpy as np
import pytest
import torch

from discourse_hf.evaluation.bootstrap import predicted_labels
from discourse_hf.evaluation.scoring import score
from discourse_hf.models.task import (
    chosen_labels,
    effective_thresholds,
    set_effective_thresholds,
    unweight_probabilities,
)

from ..tiny import make_documents


@pytest.mark.parametrize("kind", ["multiclass", "multilabel"])
@pytest.mark.parametrize("seed", range(5))
def test_labels_are_those_of_boosted_logits(kind, seed):
    generator = torch.Generator().manual_seed(seed)
    logits = torch.randn(200, 4, generator=generator, dtype=torch.float64)
    weights = torch.randn(4, generator=generator, dtype=torch.float64).exp()
    task = {"name": "x", "labels": list("abcd"), "type": kind, "thresholds": [0.2, 0.5, 0.7, 1.0]}
    task |= {"class_weights": weights.tolist(), "rare_boost": 0.6, "temperature": 1.7}
    boosted = (logits + 0.6 * weights.log()) / 1.7
    if kind == "multilabel":
        probabilities, expected = (logits / 1.7).sigmoid(), boosted.sigmoid() >= torch.tensor(task["thresholds"])
    else:
        probabilities, expected = (logits / 1.7).softmax(1), boosted == boosted.amax(1, keepdim=True)
        assert score(probabilities, boosted.argmax(1), task)["micro_f1"] == 1
    assert np.array_equal(predicted_labels(probabilities.numpy(), task), expected.numpy())
    assert [chosen_labels(row, task) for row in probabilities.tolist()] == [
        r.nonzero()[:, 0].tolist() for r in expected
    ]


def test_the_lean_changes_labels_and_no_probability(tagger):
    (row,) = make_documents(1, 5)
    plain = tagger.predict(row)
    rare = min(plain[0]["scores"], key=plain[0]["scores"].get)
    head = tagger.config.tasks[0]
    head |= {"class_weights": [1e6 if label == rare else 1 for label in head["labels"]], "rare_boost": 1}
    leaning = tagger.predict(row)
    assert [sentence["scores"] for sentence in leaning] == [sentence["scores"] for sentence in plain]
    assert (leaning[0]["label"], leaning[0]["score"]) == (rare, plain[0]["scores"][rare])
    assert tagger.predict(row, top_k=1)[0][0]["label"] == rare


@pytest.mark.parametrize("name", ["role", "topics"])
def test_unweighting_lowers_a_heavy_class_and_changes_no_label(tagger, name):
    head, rows = tagger.config.task(name), make_documents(20)
    weights = [1.1, 1.0, 0.9][: len(head["labels"])]
    head |= {"class_weights": weights, "temperature": 0.5}
    before = [sentence for result in tagger.predict(rows, task=name) for sentence in result]
    unweight_probabilities(head)
    after = [sentence for result in tagger.predict(rows, task=name) for sentence in result]
    key = "label" if name == "role" else "labels"
    assert [sentence[key] for sentence in after] == [sentence[key] for sentence in before]
    old, new = (torch.tensor([list(sentence["scores"].values()) for sentence in side]) for side in (before, after))
    shift = head["unweighting"] / 0.5 * torch.tensor(weights).log()
    torch.testing.assert_close(
        new, (old.log() - shift).softmax(1) if name == "role" else (old.logit() - shift).sigmoid()
    )


def test_tuned_thresholds_hold_whatever_the_lean():
    task = {"name": "x", "labels": list("abc"), "type": "multilabel", "class_weights": [9, 1, 0.3], "unweighting": 0.5}
    set_effective_thresholds(task, [0.2, 0.6, 1.0])
    assert effective_thresholds(task) == pytest.approx([0.2, 0.6, 1.0])
