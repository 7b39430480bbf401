import pytest
import torch
from datasets import ClassLabel, Dataset, List
from tqdm import tqdm

from discourse_hf import DocumentCollator, MultitaskArguments, MultitaskTrainer, load_tagger
from discourse_hf.training import first_fit
from discourse_hf.training.defaults import FEW_LABELS, Size
from discourse_hf.training.kinds import Tagging
from discourse_hf.training.plan import Choices, TaskFacts, make_plan

from ..tiny import make_documents, make_tagger
from .helpers import make_trainer


@pytest.mark.slow
def test_it_learns_both_tasks(encoder, tmp_path):
    args = MultitaskArguments(
        output_dir=str(tmp_path),
        frozen_cache_dir=str(tmp_path),
        head_learning_rate=0.01,
        learning_rate=3e-3,
        num_train_epochs=5,
        per_device_train_batch_size=4,
        bf16=False,
    )
    data = [
        {task: make_documents(count, seed, task) for task in ("role", "topics")} for count, seed in ((120, 0), (20, 1))
    ]
    trainer = MultitaskTrainer(make_tagger(encoder), args, train_dataset=data[0], eval_dataset=data[1])
    trainer.train()
    metrics = trainer.evaluate()
    assert min(metrics["eval_role_macro_f1"], metrics["eval_topics_macro_f1"]) > 0.8
    assert metrics["eval_primary_f1"] == (metrics["eval_role_micro_f1"] + metrics["eval_role_macro_f1"]) / 2


@pytest.mark.parametrize("sampling", ["proportional", "even"])
def test_the_update_equals_a_plain_loop(encoder, tmp_path, sampling):
    plain = {
        "optim": "sgd",
        "lr_scheduler_type": "constant",
        "weight_decay": 0,
        "max_grad_norm": 0,
        "eval_strategy": "no",
    }
    model = make_tagger(encoder, dropout=0)
    model.new_heads = frozenset()
    trainer = make_trainer(
        encoder,
        tmp_path,
        model=model,
        task_sampling=sampling,
        gradient_accumulation_steps=2,
        num_train_epochs=1,
        **plain,
    )
    plan = trainer.get_train_dataloader().batch_sampler.batches_of_epoch(0)
    trainer.train()

    mine = make_tagger(encoder, dropout=0)
    mine.config.tasks = model.config.tasks
    above = [*mine.context.parameters(), *mine.heads.parameters()]
    optimizer = torch.optim.SGD([{"params": mine.encoder.parameters(), "lr": 1e-3}, {"params": above, "lr": 0.01}])
    for step, (task, indices) in enumerate(plan):
        batch = DocumentCollator(mine.tokenizer, mine.config, task=task)(
            [trainer.train_dataset[task][i] for i in indices]
        )
        alpha = 0.5 if (sampling, task) == ("even", "topics") else 1
        (mine(**batch).loss * alpha / 2).backward()
        if step % 2:
            optimizer.step()
            optimizer.zero_grad()
    torch.testing.assert_close(model.state_dict(), mine.state_dict(), atol=1e-6, rtol=0)


def test_the_best_epoch_comes_back_with_its_thresholds(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(Size, "is_steady", True)
    trainer = make_trainer(
        encoder, tmp_path, num_train_epochs=3, greater_is_better=False, metric_for_best_model="role_micro_f1"
    )
    trainer.train()
    best = load_tagger(trainer.state.best_model_checkpoint)
    assert trainer.state.best_global_step < trainer.state.global_step
    assert trainer.model.config.tasks == best.config.tasks
    assert best.config.task("topics")["thresholds"] != [0.5, 0.5]
    assert trainer.evaluate()["eval_role_micro_f1"] == trainer.state.best_metric
    trainer.predict({"topics": make_documents(4, 9, "topics")})
    assert trainer.model.config.tasks == best.config.tasks


def test_early_stopping(encoder, tmp_path):
    trainer = make_trainer(
        encoder, tmp_path, num_train_epochs=9, early_stopping_patience=2, learning_rate=0, head_learning_rate=0
    )
    trainer.train()
    assert trainer.state.epoch == 3


def test_a_task_of_weight_zero_is_never_trained(encoder, tmp_path):
    trainer = make_trainer(encoder, tmp_path, weights={"topics": 0}, num_train_epochs=1)
    before = trainer.model.heads[1].weight.clone()
    assert trainer.train().global_step == 8
    assert torch.equal(trainer.model.heads[1].weight, before)


def test_a_nan_loss_stops_the_run(encoder, tmp_path):
    trainer = make_trainer(encoder, tmp_path)
    trainer.model.new_heads = frozenset()
    trainer.model.heads[1].bias.data.fill_(torch.nan)
    with pytest.raises(FloatingPointError, match="task 'topics' became nan at step"):
        trainer.train()


@pytest.mark.slow
def test_bf16_training(encoder, tmp_path):
    trainer = make_trainer(encoder, tmp_path, bf16=True, num_train_epochs=8, eval_strategy="no")
    assert trainer.score(make_documents(16))["role"]["micro_f1"] < 0.55
    trainer.train()
    assert trainer.score(make_documents(16))["role"]["micro_f1"] > 0.8
    assert trainer.get_train_dataloader().dataset["role", [0]]["states"].dtype == torch.bfloat16


def test_each_trainer_of_a_model_computes_in_its_own_precision(encoder, tagger, tmp_path):
    seen = []
    tagger.encoder_layers.layers[-1].intermediate.register_forward_hook(lambda *call: seen.append(call[2].dtype))
    for bf16 in (False, True, False):
        seen.clear()
        make_trainer(encoder, tmp_path, model=tagger, bf16=bf16, max_steps=1, eval_strategy="no").train()
        assert set(seen) == {torch.bfloat16 if bf16 else torch.float32}


def test_class_labels_are_matched_by_name(encoder, tmp_path):
    documents, trainer = make_documents(6), make_trainer(encoder, tmp_path)
    names = ["opinion", "event", "context"]
    rows = [{**row, "labels": [[names.index(label)] for (label,) in row["labels"]]} for row in documents]
    dataset = Dataset.from_list(rows).cast_column("labels", List(List(ClassLabel(names=names))))
    assert trainer.score(dataset) == trainer.score(documents)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": {"topic": 1}}, "Did you mean 'topics'"),
        ({"weights": {"topics": -1}}, "must be 0 or more"),
        ({"metric_for_best_model": "role_f1"}, "unknown metric_for_best_model"),
        ({"hub_strategy": "checkpoint"}, "a pickle"),
    ],
)
def test_wrong_arguments(encoder, tmp_path, arguments, message):
    with pytest.raises(ValueError, match=message):
        make_trainer(encoder, tmp_path, **arguments)


def test_a_saved_model_holds_no_pickle_token_or_local_path(encoder, tmp_path):
    make_trainer(encoder, tmp_path, hub_token="secret-token").save_model(str(tmp_path / "model"))
    files = list((tmp_path / "model").iterdir())
    assert {path.suffix for path in files} == {".json", ".safetensors", ".py"}
    assert not any(secret in path.read_bytes() for path in files for secret in (b"secret-token", bytes(encoder)))


@pytest.mark.slow
def test_calibration_changes_probabilities_and_no_label(encoder, tmp_path):
    trainer = make_trainer(encoder, tmp_path, calibrate=True)
    trainer.train()
    trainer.save_model(tmp_path / "model")
    model, rows = load_tagger(tmp_path / "model"), make_documents(5, 2)
    batch = DocumentCollator(model.tokenizer, model.config)(rows)
    calibrated, temperature = model(**batch).logits, model.config.task("role").pop("temperature")
    plain = model(**batch).logits
    torch.testing.assert_close(calibrated * temperature, plain)
    after, before = (torch.nn.functional.cross_entropy(logits, batch["labels"]) for logits in (calibrated, plain))
    assert after < before
    plain_run = make_trainer(encoder, tmp_path / "plain")
    plain_run.train()
    ours, theirs = ([s for row in m.predict(rows, task="topics") for s in row] for m in (model, plain_run.model))
    assert [s["labels"] for s in ours] == [s["labels"] for s in theirs]
    assert ours[0]["scores"] != pytest.approx(theirs[0]["scores"], abs=1e-3)
    again = make_trainer(encoder, tmp_path / "again", model=trainer.model, num_train_epochs=1)
    again.train()
    assert "temperature" not in again.model.config.task("role")
    with pytest.raises(ValueError, match="calibrate needs validation data"):
        MultitaskTrainer(model, trainer.args, train_dataset=rows)


@pytest.mark.parametrize(("planned_labels", "is_fitted"), [(FEW_LABELS - 1, True), (FEW_LABELS, False)])
def test_the_size_in_the_plan_decides_whether_a_head_starts_from_a_regression(
    encoder, tmp_path, planned_labels, is_fitted
):
    """A fold has fewer rows than the final model, and must still start as that does."""
    model = make_tagger(encoder, standardise=False, middle_layer=0)
    facts = TaskFacts(name="role", is_multilabel=False, train=Size(200, planned_labels))
    plan = make_plan(Tagging(), Choices(), [facts])
    frozen = {"learning_rate": 0, "head_learning_rate": 0, "max_steps": 1, "save_strategy": "no", "frozen_cache_gb": 0}
    before = model.head("role").weight.detach().clone()
    args = MultitaskArguments(output_dir=str(tmp_path), **frozen)
    MultitaskTrainer(model, args, train_dataset=make_documents(8), plan=plan).train()
    assert torch.equal(model.head("role").weight.cpu(), before) != is_fitted


@pytest.mark.parametrize("disable_tqdm", [False, True])
def test_fitting_the_new_heads_shows_its_progress(encoder, tmp_path, monkeypatch, capsys, disable_tqdm):
    monkeypatch.setattr(first_fit, "tqdm", lambda **options: tqdm(**options | {"delay": 0}))
    make_trainer(encoder, tmp_path, max_steps=1, save_strategy="no", disable_tqdm=disable_tqdm).train()
    assert ("Fitting the new heads: 100%" in capsys.readouterr().err) != disable_tqdm
