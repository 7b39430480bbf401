import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from discourse_hf import MultitaskArguments, MultitaskTrainer, load_tagger
from discourse_hf.models.losses import IGNORE
from discourse_hf.training.refit import correction, refit

from ..tiny import make_documents
from .helpers import make_trainer, write_recipe


def head_and_sentences(seed, *, width=6, documents=30):
    torch.manual_seed(seed)
    return torch.nn.Linear(width, 3), 3 * torch.randn(documents * 10, width) + 5


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([0.25, 4.0]))
def test_a_correction_of_zero_logits_is_ridge_logistic_regression(seed, penalty):
    torch.manual_seed(seed)
    features, labels, weights = torch.randn(60, 4), torch.arange(60) % 3, torch.tensor([1, 2, 0.5])
    expected = LogisticRegression(C=1 / (2 * penalty), fit_intercept=False, tol=1e-8)
    expected.fit(features.double(), labels, sample_weight=weights[labels].numpy())
    found = correction(torch.zeros(60, 3), features, labels, weights, penalty)
    np.testing.assert_allclose(found.T, expected.coef_, atol=5e-3)


def test_the_head_learns_a_habit_of_the_validation_labels():
    head, embeddings = head_and_sentences(0, documents=60)
    labels = head(embeddings).argmax(1).where(embeddings[:, 0] < 6, 2)
    seen, unseen = slice(300), slice(300, None)
    before = (head(embeddings).argmax(1) == labels)[unseen].float().mean()
    held_out = refit(head, embeddings[seen], list(labels[seen].split(10)), {})
    after = (head(embeddings).argmax(1) == labels)[unseen].float().mean()
    assert after > before + 0.1
    assert (held_out.argmax(1) == labels[seen]).float().mean() == pytest.approx(after.item(), abs=0.06)


def test_random_labels_look_random_when_held_out():
    head, embeddings = head_and_sentences(1, width=400)
    labels = torch.randint(3, (300,))
    held_out = refit(head, embeddings, list(labels.split(10)), {})
    assert (head(embeddings).argmax(1) == labels).float().mean() > 0.5
    assert (held_out.argmax(1) == labels).float().mean() < 0.42


def test_unlabelled_documents_leave_no_fold_without_labels():
    head, embeddings = head_and_sentences(2, documents=25)
    labels = [torch.full((10,), 1 if number % 5 == 0 else IGNORE) for number in range(25)]
    held_out = refit(head, embeddings, labels, {})
    assert (held_out.argmax(1)[torch.cat(labels) == 1] == 1).float().mean() > 0.8


def test_only_the_primary_head_moves(encoder, tmp_path):
    trainer = make_trainer(encoder, tmp_path)
    before = {name: value.clone() for name, value in trainer.model.state_dict().items()}
    trainer.refit_head()
    moved = {name for name, value in trainer.model.state_dict().items() if not torch.equal(value, before[name])}
    assert moved == {"heads.0.weight", "heads.0.bias"}


def test_a_run_reports_cross_validated_scores_and_evaluate_warns(encoder, tmp_path, cli):
    recipe = write_recipe(encoder, tmp_path, refit_head=True, calibrate=True, num_train_epochs=1)
    rows = [json.loads(line) for line in (tmp_path / "role.jsonl").read_text().splitlines()]
    validation = {row["id"]: row for row in rows if row["split"] == "validation"}
    for row in validation.values():
        row["labels"][1:] = [["opinion"]] * (len(row["labels"]) - 1)
    (tmp_path / "role.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert cli("train", recipe)[0] == 0
    run = tmp_path / "run"
    items = json.loads((run / "predictions.json").read_text())["splits"]["validation"]
    model = load_tagger(run / "model")
    gold = torch.tensor([model.config.task("role")["labels"].index(item["gold"][0]) for item in items])
    reported = torch.tensor([item["scores"]["role"] for item in items])
    accuracy = json.loads((run / "metrics.json").read_text())["validation"]["role"]["micro_f1"]
    assert accuracy == pytest.approx((reported.argmax(1) == gold).float().mean().item())
    results = model.predict([validation[name] for name in dict.fromkeys(item["document"] for item in items)])
    learnt = torch.tensor([list(sentence["scores"].values()) for result in results for sentence in result])
    assert learnt[range(len(gold)), gold].log().mean() > reported[range(len(gold)), gold].log().mean()
    assert "refitted on validation, calibrated" in model.card
    evaluate = ("evaluate", "--model", run / "model", "--corpus", "table", "--data-dir", tmp_path / "role.jsonl")
    assert "too high" in cli(*evaluate, "--task", "role", "--split", "validation")[2]
    assert "too high" not in cli(*evaluate, "--task", "role")[2]


@pytest.mark.parametrize(
    ("task", "count", "words"),
    [("role", 4, "needs 5 or more labelled validation documents, and 'role' has 4"), ("topics", 9, "a multiclass")],
)
def test_a_refit_that_cannot_work_is_refused_before_training(tagger, tmp_path, task, count, words):
    data = {task: make_documents(count, task=task)}
    with pytest.raises(ValueError, match=words):
        MultitaskTrainer(tagger, MultitaskArguments(tmp_path, refit_head=True), train_dataset=data, eval_dataset=data)
