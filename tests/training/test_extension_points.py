"""`MultitaskTrainer` as users of `Trainer` and of peft work with it."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest
import torch
from datasets import ClassLabel, Dataset
from huggingface_hub import ModelCard
from sklearn.metrics import accuracy_score, f1_score
from transformers import AutoConfig, AutoModel, TrainingArguments

from discourse_hf import DiscourseTagger, DocumentCollator, MultitaskArguments, MultitaskTrainer, RelationClassifier

from ..rounding import up_to_rounding
from ..tiny import EVERYTHING, ROLE, SETTINGS, make_classifier, make_documents, make_pairs, make_tagger
from .helpers import make_trainer, unlabelled_documents

TRAIN, OTHERS = make_documents(12), make_documents(5, 2)


@pytest.fixture
def arguments(tmp_path):
    def make(kind=MultitaskArguments, **changes):
        own = {"frozen_cache_gb": 0} if kind is MultitaskArguments else {}
        usual = {"num_train_epochs": 2, "bf16": False, "disable_tqdm": True, "per_device_train_batch_size": 3}
        return kind(str(tmp_path / "run"), **own | usual | changes)

    return make


def test_plain_arguments_are_taken_as_given(tagger, arguments, tmp_path, monkeypatch):
    monkeypatch.setattr("discourse_hf.training.cache.HF_HOME", tmp_path)
    given = arguments(TrainingArguments, num_train_epochs=1, label_smoothing_factor=0.2)
    trainer = MultitaskTrainer(tagger, given, train_dataset=TRAIN)
    assert trainer.train().global_step == 4
    assert {group["initial_lr"] for group in trainer.optimizer.param_groups} == {5e-5, 5e-4}
    assert (trainer.args.weight_decay, tagger.config.label_smoothing) == (0, 0.2)


def test_no_evaluation_data_is_needed_and_unused_parameters_are(tagger, arguments):
    assert MultitaskTrainer(tagger, arguments(), train_dataset=TRAIN).train().global_step == 8
    with pytest.raises(ValueError, match="ddp_find_unused_parameters cannot be false"):
        arguments(ddp_find_unused_parameters=False)


def test_the_loss_and_the_usual_scores(encoder, tmp_path):
    trainer = make_trainer(encoder, tmp_path, metric_for_best_model="eval_loss", per_device_eval_batch_size=2)
    trainer.train()
    metrics, model, history = trainer.evaluate(), trainer.model.eval(), trainer.state.log_history
    batch = DocumentCollator(model.tokenizer, model.config)(OTHERS)
    output = model(**batch)
    gold = batch["labels"]
    chosen = [
        ROLE["labels"].index(sentence["label"]) for row in model.predict(OTHERS, precision="fp32") for sentence in row
    ]
    assert metrics["eval_loss"] == pytest.approx(output.loss.item(), abs=1e-5)
    assert metrics["eval_loss"] == pytest.approx(min(entry["eval_loss"] for entry in history if "eval_loss" in entry))
    assert metrics["eval_accuracy"] == pytest.approx(accuracy_score(gold, chosen))
    assert metrics["eval_weighted_f1"] == pytest.approx(f1_score(gold, chosen, average="weighted"))
    assert metrics["eval_topics_loss"] > 0


def test_the_log_has_each_tasks_loss(encoder, tmp_path):
    trainer = make_trainer(encoder, tmp_path, logging_steps=12, num_train_epochs=1)
    trainer.train()
    logged = trainer.state.log_history[0]
    assert logged["loss"] == pytest.approx((8 * logged["role_loss"] + 4 * logged["topics_loss"]) / 12, abs=1e-4)


@pytest.mark.parametrize("pairs", [False, True])
def test_compute_metrics_can_choose_the_best_epoch(encoder, arguments, pairs):
    def compute_metrics(prediction):
        logits, labels = prediction
        return {"hits": (logits.argmax(-1) == labels).mean()}

    rows = make_pairs(9) if pairs else [*OTHERS, {"sentences": ["a vote", "the city"], "labels": [-100, [-100]]}]
    model, args = (make_classifier if pairs else make_tagger)(encoder), arguments(metric_for_best_model="hits")
    trainer = MultitaskTrainer(model, args, train_dataset=rows, eval_dataset=rows, compute_metrics=compute_metrics)
    trainer.train()
    assert trainer.evaluate()["eval_accuracy"] == pytest.approx(trainer.state.best_metric)


def test_compute_loss_func_gives_the_update_of_a_plain_loop(encoder, arguments):
    def squared(outputs, labels, num_items_in_batch):
        return (1 - outputs.logits.softmax(-1).gather(1, labels[:, None])).square().sum() / num_items_in_batch

    trained, mine = make_tagger(encoder, dropout=0), make_tagger(encoder, dropout=0)
    trained.new_heads, trained.is_new = frozenset(), False
    for model in (trained, mine):
        model.load_state_dict(model.state_dict())  # or each would standardise by the first batches that it sees
    plain = {"optim": "sgd", "warmup_steps": 0, "weight_decay": 0, "max_grad_norm": 0, "num_train_epochs": 1}
    args = arguments(gradient_accumulation_steps=4, learning_rate=0.1, head_learning_rate=0.1, **plain)
    MultitaskTrainer(trained, args, train_dataset=TRAIN, compute_loss_func=squared, keep_heads=["topics"]).train()
    batch = DocumentCollator(mine.tokenizer, mine.config)(TRAIN)
    squared(mine(**batch), batch["labels"], len(batch["labels"])).backward()
    torch.optim.SGD(mine.parameters(), 0.1).step()
    torch.testing.assert_close(trained.state_dict(), mine.state_dict(), atol=1e-6, rtol=0)


def test_a_vae_still_learns_beside_a_loss_of_ones_own(encoder, arguments):
    model = make_classifier(encoder, **EVERYTHING)
    before = model.vae.decoder.output.weight.clone()

    def loss(outputs, labels, num_items_in_batch):
        return torch.nn.functional.cross_entropy(outputs.logits, labels)

    MultitaskTrainer(model, arguments(weight_decay=0), train_dataset=make_pairs(6), compute_loss_func=loss).train()
    assert not torch.equal(model.vae.decoder.output.weight, before)


@pytest.mark.slow
def test_hyperparameter_search(encoder, arguments):
    sizes = []

    def model_init(trial):
        sizes.append(trial.suggest_categorical("lstm_size", [4, 6]) if trial else 8)
        return DiscourseTagger.from_encoder(encoder, tasks=[ROLE], **SETTINGS | {"lstm_size": sizes[-1]})

    def space(trial):
        return {"per_device_train_batch_size": trial.suggest_categorical("batch", [6])}

    trainer = MultitaskTrainer(args=arguments(), model_init=model_init, train_dataset=TRAIN, eval_dataset=OTHERS)
    best = trainer.hyperparameter_search(space, n_trials=2, direction="maximize", backend="optuna")
    assert (len(sizes), trainer.state.global_step) == (3, 4)
    assert AutoConfig.from_pretrained(f"{trainer.args.output_dir}/run-1/checkpoint-4").lstm_size == sizes[-1]
    assert 0 < trainer.objective <= best.objective <= 1


def test_frames_and_flat_tables_are_read_as_documents(tagger, arguments):
    tagger.config.id2label = {0: "Event", 1: "Context", 2: "Opinion"}
    rows = [{"id": r["id"], "sentences": r["sentences"], "labels": [x.title() for (x,) in r["labels"]]} for r in OTHERS]
    documents = pd.DataFrame(rows)
    flat = documents.explode(["sentences", "labels"]).set_axis(["doc_id", "text", "label"], axis=1)
    numbered = flat.assign(label=flat["label"].map(tagger.config.label2id))
    dataset = Dataset.from_pandas(flat, preserve_index=False).cast_column(
        "label", ClassLabel(names=sorted(set(flat.label)))
    )
    trainer = MultitaskTrainer(tagger, arguments())
    expected = trainer.predict(rows)
    renamed = [{"sentences": row["sentences"], "label": row["labels"]} for row in rows]
    for given in (documents, flat, numbered, dataset, renamed):
        assert trainer.predict(given).metrics == expected.metrics
    for given in (documents[["sentences"]], flat[["doc_id", "text"]], [{"sentences": r["sentences"]} for r in rows]):
        found = trainer.predict(given)
        np.testing.assert_array_equal(found.predictions["role"], expected.predictions["role"])
        assert (found.metrics, set(found.label_ids["role"])) == ({}, {-100})


def test_a_push_takes_card_metadata_and_any_task_name(hub, encoder, arguments):
    model = DiscourseTagger.from_encoder(encoder, tasks=[ROLE | {"name": "Rôles 2024"}], **SETTINGS)
    trainer = MultitaskTrainer(model, arguments(hub_model_id="lab/roles"), train_dataset=TRAIN, eval_dataset=OTHERS)
    trainer.train()
    trainer.push_to_hub(tags=["news"], license="mit", language="en")
    data = ModelCard(hub.repos["lab/roles"].files["README.md"].decode()).data
    assert (data.tags[-1], data.license, data.license_name, data.language) == ("news", "mit", None, "en")
    assert {result.dataset_type for result in data.eval_results} == {"Roles_2024"}


def test_the_model_marks_the_articles_that_it_learnt_from(tagger, arguments, tmp_path):
    seen, unseen = ({"sentences": [f"The {word} had a storm. " * 20], "labels": [0]} for word in ("city", "region"))
    MultitaskTrainer(tagger, arguments(), train_dataset=[*TRAIN, seen]).train()
    tagger.save_pretrained(tmp_path / "model")
    results = AutoModel.from_pretrained(tmp_path / "model").predict([seen, unseen])
    assert [result[0].get("trained_on") for result in results] == [True, None]


@pytest.mark.parametrize("seed", range(5))
def test_prediction_i_belongs_to_row_i(tagger, encoder, arguments, seed):
    generator = random.Random(seed)
    pairs = [
        {"id": number, "type": generator.choice(["implicit", "explicit"]), "arg1": pair["arg1"], "arg2": pair["arg2"]}
        | {"label": generator.choice([None, *pair["labels"]])}
        for number, pair in zip(generator.sample(range(1, 13), 12), make_pairs(12, seed), strict=True)
    ]
    classifier = make_classifier(encoder)
    found = MultitaskTrainer(classifier, arguments()).predict(pd.DataFrame(pairs)).predictions["relation"]
    alone = [classifier.predict({key: pair[key] for key in ("arg1", "arg2")}, precision="fp32") for pair in pairs]
    np.testing.assert_allclose(found, [list(result["scores"].values()) for result in alone], atol=1e-5)

    documents = {number: row["sentences"] for number, row in enumerate(make_documents(12, seed), 1)}
    flat = [
        {"doc_id": key, "position": str(at) if seed % 2 else at, "text": text}
        for key, row in documents.items()
        for at, text in enumerate(row)
    ]
    generator.shuffle(flat)
    found = MultitaskTrainer(tagger, arguments()).predict(pd.DataFrame(flat)).predictions["role"]
    alone = {key: tagger.predict({"sentences": sentences}, precision="fp32") for key, sentences in documents.items()}
    expected = [list(alone[row["doc_id"]][int(row["position"])]["scores"].values()) for row in flat]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_loss_of_ones_own_works_with_uda_and_accumulation(tagger, arguments):
    counts = []

    def loss(outputs, labels, num_items_in_batch):
        counts.append((len(labels), int(num_items_in_batch)))
        return torch.nn.functional.cross_entropy(outputs.logits, labels, reduction="sum") / num_items_in_batch

    data = {"role": TRAIN, "raw": unlabelled_documents()}
    args = arguments(gradient_accumulation_steps=8, num_train_epochs=3)
    MultitaskTrainer(tagger, args, train_dataset=data, compute_loss_func=loss).train()
    sentences = sum(len(row["sentences"]) for row in TRAIN)
    assert ({total for _, total in counts}, sum(own for own, _ in counts)) == ({sentences}, 3 * sentences)


@pytest.mark.slow
def test_the_loader_takes_the_dataloader_arguments_and_holds_no_model(encoder, tmp_path):
    options = {"dataloader_num_workers": 1, "dataloader_persistent_workers": True, "dataloader_prefetch_factor": 3}
    trainer, plain = make_trainer(encoder, tmp_path, **options), make_trainer(encoder, tmp_path / "plain")
    trainer.train()
    plain.train()
    torch.testing.assert_close(trainer.model.state_dict(), plain.model.state_dict())
    loader = trainer.get_train_dataloader()
    assert (loader.persistent_workers, loader.prefetch_factor) == (True, 3)
    assert loader.dataset.cache is not None
    assert b"DiscourseTagger" not in pickle.dumps(loader.dataset).replace(b"DiscourseTagger.stack", b"")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (DiscourseTagger, {}),
        (DiscourseTagger, {"modules_to_save": ["heads"], "task_type": "SEQ_CLS"}),
        (RelationClassifier, {}),
    ],
)
def test_peft_trains_saves_and_reloads(encoder, arguments, tmp_path, kind, options):
    from peft import LoraConfig, PeftModel, get_peft_model

    def base():
        settings = {"vae": "readout", "reanchoring": True} if kind is RelationClassifier else {}
        return kind.from_pretrained(encoder, id2label=dict(enumerate(ROLE["labels"])), **settings)

    def trainer_of(model):
        args = arguments(load_best_model_at_end=True, learning_rate=0.01)
        return MultitaskTrainer(model, args, train_dataset=rows, eval_dataset=rows)

    def wrapped():
        return get_peft_model(base(), LoraConfig(target_modules=["query", "value"], **options))

    rows, model = make_pairs(9) if kind is RelationClassifier else TRAIN, wrapped()
    untrained = model.predict(rows[0])
    (trainer := trainer_of(model)).train()
    trainer.save_model(tmp_path / "saved")
    model.save_pretrained(tmp_path / "adapter")
    assert any(weight.any() for name, weight in model.named_parameters() if "lora_B" in name)
    (resumed := trainer_of(wrapped())).train(True)
    probe = {"arg1": "a vote", "arg2": "the city"} if kind is RelationClassifier else "A vote. The city."
    assert model.predict(rows[0]) != untrained
    for other in (
        *(PeftModel.from_pretrained(base(), tmp_path / name) for name in ("saved", "adapter")),
        *(loader.from_pretrained(tmp_path / "saved") for loader in (kind, AutoModel)),
        resumed.model,
    ):
        assert other.predict(probe, precision="fp32") == up_to_rounding(model.predict(probe, precision="fp32"))


def test_an_adapter_on_a_calibrated_model_predicts_as_the_trained_model(encoder, arguments, tmp_path):
    from peft import LoraConfig, PeftModel, get_peft_model

    calibrated = make_tagger(encoder)
    calibrated.config.task("role")["temperature"] = 2.0
    calibrated.save_pretrained(tmp_path / "base")
    config = LoraConfig(target_modules=["query"], modules_to_save=["heads"])
    model = get_peft_model(DiscourseTagger.from_pretrained(tmp_path / "base"), config)
    # The validation data would be enough to tune the thresholds of the multilabel head.
    train = {"role": TRAIN, "topics": make_documents(12, 1, "topics")}
    validation = {"role": OTHERS, "topics": make_documents(120, 2, "topics")}
    trainer = MultitaskTrainer(model, arguments(num_train_epochs=1), train_dataset=train, eval_dataset=validation)
    assert trainer.eval_batches.sizes["topics"].is_steady
    trainer.train()
    model.save_pretrained(tmp_path / "adapter")

    again = PeftModel.from_pretrained(DiscourseTagger.from_pretrained(tmp_path / "base"), tmp_path / "adapter")
    assert again.config.task("topics")["thresholds"] == model.config.task("topics")["thresholds"]
    probe = "A vote. The city."
    expected = model.predict(probe, task="all", precision="fp32")
    assert again.predict(probe, task="all", precision="fp32") == up_to_rounding(expected)


def test_what_could_not_learn_is_refused(tagger, encoder, arguments):
    from peft import LoraConfig, get_peft_model

    tagger.heads.requires_grad_(False)
    with pytest.raises(ValueError, match="'role' is untrained, and frozen"):
        MultitaskTrainer(tagger, arguments(), train_dataset=TRAIN)
    wrapped = get_peft_model(make_tagger(encoder), LoraConfig(target_modules="all-linear"))
    with pytest.raises(ValueError, match=r"heads\.0, which lies above the encoder"):
        MultitaskTrainer(wrapped, arguments(), train_dataset=TRAIN)
