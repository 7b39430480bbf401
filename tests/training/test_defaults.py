"""What follows a corpus's size, and what a tagger learns before its first step."""

import csv
import json
import random

import numpy as np
import pytest
import torch
import yaml
from sklearn.linear_model import LogisticRegression

from discourse_hf import (
    DiscourseTagger,
    MultitaskArguments,
    MultitaskTrainer,
    load_tagger,
)
from discourse_hf.models.heads import LinearHead
from discourse_hf.models.losses import task_loss
from discourse_hf.training import first_fit
from discourse_hf.training.defaults import weights_against_absence, weights_for_counts

from ..tiny import FILLER, ROLE, TOPICS, WORDS, make_documents, make_tagger
from .helpers import make_trainer


def test_the_weights_fall_with_a_classs_count_and_average_one():
    assert weights_for_counts([9, 1], 1) == pytest.approx([10 / 18, 5], abs=1e-5)
    assert weights_for_counts([9, 1], 0.5) == pytest.approx([10 / 12, 10 / 4], abs=1e-5)
    assert weights_for_counts([9, 0, 1], 1) == pytest.approx([10 / 18, 1, 5], abs=1e-5)


def test_a_multilabel_class_is_weighed_against_its_own_absence():
    common, rare = weights_against_absence([17, 1], 17, 1)
    assert common == 1
    assert 4 <= rare <= 16


def test_a_rows_loss_is_scaled_by_its_classs_weight():
    logits, task = torch.tensor([[1.0, -1.0], [0.5, 2.0], [3.0, 0.0]]), {"class_weights": [0.5, 3.0]}
    logs = logits.log_softmax(-1)
    loss = task_loss({**task, "type": "multiclass"}, logits, torch.tensor([0, 1, -100]), 0)
    torch.testing.assert_close(loss, -(0.5 * logs[0, 0] + 3 * logs[1, 1]) / 2)
    targets = torch.tensor([[1, 0], [0, 1], [-100, -100]])
    expected = torch.nn.BCEWithLogitsLoss(pos_weight=torch.tensor([0.5, 3.0]))(logits[:2], targets[:2].float())
    torch.testing.assert_close(task_loss({**task, "type": "multilabel"}, logits, targets, 0), expected)


def test_the_first_fit_is_a_logistic_regression():
    generator = torch.Generator().manual_seed(0)
    features, labels = torch.randn(60, 5, generator=generator) * 7 + 3, torch.randint(3, (60,), generator=generator)
    labels[:4] = -100
    task = {**ROLE, "type": "multiclass", "class_weights": [0.5, 1.0, 3.0]}
    head = LinearHead(5, task)
    first_fit.fit_linear_map(
        head, features, lambda outputs: head.loss(outputs, labels, [20] * 3, task, 0), penalty=first_fit._PENALTY / 56
    )
    strength = 1 / first_fit._PENALTY / features.var(0, correction=0).sum().item()
    reference = LogisticRegression(C=strength, class_weight=dict(enumerate(task["class_weights"])), tol=1e-8)
    expected = reference.fit(features[4:].double(), labels[4:]).predict_proba(features.double())
    np.testing.assert_allclose(head(features).softmax(1).detach(), expected, atol=2e-3)


@pytest.mark.slow
def test_a_new_model_is_standardised_and_fitted_once(encoder, tmp_path):
    trainer = make_trainer(encoder, tmp_path, learning_rate=0, head_learning_rate=0, num_train_epochs=1)
    trainer.train()
    model, seen = trainer.model, []
    assert trainer.score(trainer.train_dataset)["role"]["micro_f1"] > 0.95
    model.context.standardiser.register_forward_hook(lambda module, inputs, output: seen.append(output[1:]))
    for rows in trainer.train_dataset.values():
        for row in rows:
            model.predict({key: row[key] for key in ("headline", "sentences")}, precision="fp32")
    assert torch.cat(seen).mean(0).abs().max() < 1e-3
    assert torch.cat(seen).square().sum(1).mean() == pytest.approx(8**2, rel=0.01)

    fitted = {name: weight.clone() for name, weight in model.state_dict().items()}
    arguments = MultitaskArguments(output_dir=str(tmp_path), learning_rate=0, head_learning_rate=0, eval_strategy="no")
    MultitaskTrainer(model, arguments, train_dataset=make_documents(4, 9), keep_heads=["topics"]).train()
    torch.testing.assert_close(model.state_dict(), fitted)


@pytest.mark.parametrize(("documents", "chooses"), [(9, False), (100, True)])
def test_only_enough_validation_data_chooses_the_epoch_and_the_thresholds(encoder, tmp_path, documents, chooses):
    model = DiscourseTagger.from_encoder(encoder, tasks=[TOPICS], lstm_size=8)
    arguments = MultitaskArguments(output_dir=str(tmp_path), num_train_epochs=1, frozen_cache_gb=0)
    train, validation = make_documents(8, 0, "topics"), make_documents(documents, 1, "topics")
    MultitaskTrainer(model, arguments, train_dataset=train, eval_dataset=validation).train()
    assert arguments.load_best_model_at_end is chooses
    assert (model.config.task(None)["thresholds"] != [0.5, 0.5]) is chooses


def test_what_the_user_sets_stays(encoder, tmp_path):
    arguments = MultitaskArguments(output_dir=str(tmp_path), per_device_train_batch_size=2, load_best_model_at_end=True)
    arguments.num_train_epochs = 1
    MultitaskTrainer(make_tagger(encoder), arguments, train_dataset=make_documents(9), eval_dataset=make_documents(2))
    assert (arguments.per_device_train_batch_size, arguments.num_train_epochs) == (2, 1)
    assert arguments.load_best_model_at_end


def own_recipe(folder, start, documents, rare=0.04):
    generator = random.Random(0)
    with (folder / "labels.csv").open("w", newline="") as stream:
        csv.writer(stream).writerow(["doc_id", "sentence", "label"])
        for number in range(550):
            (label,) = generator.choices(list(WORDS), [0.7, 0.3 - rare, rare])
            words = [generator.choice(WORDS[label][:2]), *generator.choices(FILLER, k=4)]
            csv.writer(stream).writerow([number * documents // 550, " ".join(words), label])
    (folder / "mine.yaml").write_text(
        yaml.safe_dump({**start, "tasks": [{"corpus": "table", "data_dir": "labels.csv"}]})
    )
    return folder / "mine.yaml", "--output_dir", folder / "run", "--frozen_cache_dir", folder / "cache"


@pytest.mark.slow
def test_a_table_and_no_settings_give_a_model_that_finds_its_rare_class(cli, encoder, tmp_path):
    status, output, _ = cli("train", *own_recipe(tmp_path, {"encoder": str(encoder)}, 55))
    found = load_tagger(tmp_path / "run/model").predict(
        {"sentences": ["storm of the city on", "awful people said on Monday", "market of a city said"]}
    )
    assert (status, [sentence["label"] for sentence in found]) == (0, ["event", "opinion", "context"])
    scores = json.loads((tmp_path / "run/metrics.json").read_text())["validation"]["table"]
    (row,) = (line.split() for line in output.splitlines() if line.startswith("event"))
    assert row[3:5] == [f"{100 * scores['per_class']['event']['f1']:.1f}", str(scores["per_class"]["event"]["support"])]
    assert "macro F1" in next(line for line in output.splitlines() if ", 95% interval" in line and "macro" in line)
    assert "110 sentences in 11 documents, too few" in output


@pytest.mark.slow
def test_three_long_documents_are_all_trained_on(cli, encoder, tmp_path):
    status, output, _ = cli(
        "train", *own_recipe(tmp_path, {"encoder": str(encoder)}, 3), "--num_train_epochs", 1, "--keep_checkpoints"
    )
    schedule = json.loads((tmp_path / "run/checkpoint-3/schedule.json").read_text())
    assert (status, schedule["sizes"]) == (0, {"table": 3})
    assert all(
        words in output for words in ("a hold-out run", "in 1 document, too few for a steady score or an interval")
    )


@pytest.mark.slow
def test_a_class_that_is_never_predicted_is_named(cli, encoder, tmp_path):
    start = DiscourseTagger.from_encoder(encoder, tasks=[{**ROLE, "name": "table"}])
    start.heads[0].bias.data[2] = -50
    start.save_pretrained(tmp_path / "start")
    recipe = own_recipe(tmp_path, {"start_from": str(tmp_path / "start")}, 55, rare=0.2)
    lines = cli("train", *recipe, "--max_steps", 1)[1].splitlines()
    assert "opinion" in next(line for line in lines if line.startswith("Never predicted"))
