import errno
import json
import shutil

import pytest
import torch
import yaml

from discourse_hf import DiscourseTagger, load_tagger
from discourse_hf.pretrained.compact import DELTA_FILE, Delta

from ..rounding import up_to_rounding
from ..tiny import ROLE, make_documents, make_tagger
from .helpers import write_recipe

TEXT = "The city storm. People said awful."


def recipe_from(start, folder, name="mine", rename=str.upper, documents=30, **sections):
    rows = [
        {**row, "labels": [rename(label) + "x" * (name == "mine") for (label,) in row["labels"]]}
        for row in make_documents(documents)
    ]
    (folder / "mine.jsonl").write_text("\n".join(map(json.dumps, rows)))
    training = {"output_dir": str(folder / "run"), "frozen_cache_gb": 0, "num_train_epochs": 1, "bf16": False}
    training["keep_checkpoints"] = True
    task = {"corpus": "table", "name": name, "data_dir": "mine.jsonl", "class_balance": 0.5}
    recipe = {"start_from": str(start), "tasks": [task], "training": training, **sections}
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    return folder / "recipe.yaml"


@pytest.mark.slow
def test_old_heads_stay_unchanged_where_only_the_new_one_trains(cli, saved_tagger, tmp_path):
    status, output, _ = cli("train", recipe_from(saved_tagger, tmp_path), "--heads_only")
    old, new = load_tagger(saved_tagger), load_tagger(tmp_path / "run/model")
    assert (status, new.config.task_names) == (0, ["mine", "role", "topics"])
    assert set(new.predict(TEXT)[0]["scores"]) == {"contextx", "eventx", "opinionx"}
    assert new.predict(TEXT, task="role") == up_to_rounding(old.predict(TEXT))
    assert "unchanged: the heads role, topics" in output
    assert "**`role`** (multiclass, not trained in this run, and unchanged)" in new.card


@pytest.mark.slow
@pytest.mark.parametrize("form", ["model", "eight_bit"])
def test_old_heads_are_left_out_where_the_layers_below_them_train(cli, saved_tagger, tmp_path, form):
    status, output, _ = cli("train", recipe_from(saved_tagger, tmp_path), "--eight_bit")
    assert (status, load_tagger(tmp_path / "run" / form).config.task_names) == (0, ["mine"])
    assert "have changed: the heads role, topics" in output


@pytest.mark.slow
def test_a_model_that_is_continued_in_place_stays_until_the_new_one_is_whole(cli, saved_tagger, tmp_path, monkeypatch):
    shutil.copytree(saved_tagger, model := tmp_path / "run/model")
    before = {path.name: path.read_bytes() for path in model.iterdir()}
    command = ("train", recipe_from(model, tmp_path), "--overwrite", "--save_strategy", "no")

    def full_disk(self, folder, **_):
        (folder / "model.safetensors").write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(DiscourseTagger, "save_pretrained", full_disk)
        assert cli(*command)[0] == 2
    assert {path.name: path.read_bytes() for path in model.iterdir()} == before
    assert list(model.parent.iterdir()) == [model]
    assert (cli(*command)[0], load_tagger(model).config.task_names) == (0, ["mine"])


@pytest.mark.slow
def test_a_known_name_trains_its_head_on_in_the_same_order(cli, saved_tagger, tmp_path):
    recipe = recipe_from(saved_tagger, tmp_path, "role", model={"trainable_layers": 1})
    assert cli("train", recipe, "--head_learning_rate", 1e-6)[0] == 0
    old, new = load_tagger(saved_tagger), load_tagger(tmp_path / "run/model")
    assert (new.config.task(None)["labels"], new.config.trainable_layers) == (ROLE["labels"], 1)
    assert 0 < (new.heads[0].weight - old.heads[0].weight).abs().max() < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize(("settings", "rate"), [({}, 0), ({"trainable_layers": 0}, 0), ({"token_dropout": 0.2}, 0.2)])
def test_token_dropout_is_not_inherited(cli, encoder, tmp_path, settings, rate):
    make_tagger(encoder, token_dropout=0.7).save_pretrained(tmp_path / "start")
    assert cli("train", recipe_from(tmp_path / "start", tmp_path, model=settings))[0] == 0
    assert load_tagger(tmp_path / "run/model").config.token_dropout == rate


def test_a_changed_setting_is_checked_against_the_models_own(cli, encoder, tmp_path):
    make_tagger(encoder, pooling="end").save_pretrained(tmp_path / "start")
    status, _, errors = cli("train", recipe_from(tmp_path / "start", tmp_path, model={"token_dropout": 0.5}))
    assert (status, "token_dropout needs pooling: mean" in errors) == (2, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "role", "rename": lambda label: label[:3]}, "Give it another name"),
        ({"model": {"lstm_size": 4}}, "lstm_size cannot be set"),
        ({"low_rank": {"rank": 2}}, "low_rank cannot be set"),
    ],
)
def test_what_would_not_fit_the_trained_model_is_refused(cli, saved_tagger, tmp_path, options, message):
    status, _, errors = cli("train", recipe_from(saved_tagger, tmp_path, **options))
    assert (status, message in errors) == (2, True)


@pytest.mark.slow
def test_a_continued_head_is_scored_before_and_calibrated_again(cli, encoder, tmp_path):
    start = make_tagger(encoder)
    start.config.tasks[0]["temperature"] = 1.2345
    start.heads[0].bias.data[2] = 9
    start.save_pretrained(tmp_path / "start")
    status, output, _ = cli("train", recipe_from(tmp_path / "start", tmp_path, "role", documents=900), "--max_steps", 2)
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    before = metrics["before"]["role"]
    assert (status, "the starting model" in output) == (0, True)
    assert before["micro_f1"] == pytest.approx(before["per_class"]["opinion"]["support"] / before["support"])
    assert load_tagger(tmp_path / "run/model").config.task("role")["temperature"] != 1.2345


@pytest.mark.slow
def test_low_rank_updates_go_on_from_a_delta(cli, encoder, tmp_path):
    first = write_recipe(encoder, tmp_path, num_train_epochs=1, learning_rate=0.01)
    assert cli("train", first, "--low_rank.rank", 2, "--output_dir", tmp_path / "first")[0] == 0
    second = recipe_from(tmp_path / "first/delta", tmp_path, low_rank={"rank": 3}, model={"trainable_layers": 3})
    assert cli("train", second, "--learning_rate", 0.01)[0] == 0
    whole, delta = (load_tagger(tmp_path / "run" / name) for name in ("model", "delta"))
    torch.testing.assert_close(delta.state_dict(), whole.state_dict())
    assert {len(down) for _, down in Delta.read(tmp_path / "run/delta" / DELTA_FILE).updates.values()} == {3, 2 + 3}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "replacement"),
    [
        ("--low_rank.rank 2", ""),
        ("", "--model.kept_layers 2"),
        ("--load_best_model_at_end --eval_strategy steps --eval_steps 2", "--kept_layers 1 --trainable_layers 1"),
    ],
)
def test_a_run_resumes_after_its_start_has_been_replaced(cli, encoder, tmp_path, options, replacement):
    start = write_recipe(encoder, tmp_path, num_train_epochs=1, learning_rate=0.01).rename(tmp_path / "start.yaml")
    first = ("train", start, "--low_rank.rank", 2, "--model.trainable_layers", 2, "--output_dir", tmp_path / "first")
    assert cli(*first)[0] == 0
    recipe = recipe_from(tmp_path / "first/delta", tmp_path, model={"trainable_layers": 2})
    second = (
        "train",
        recipe,
        *f"--max_steps 4 --save_strategy steps --save_steps 2 --save_total_limit 2 {options}".split(),
    )
    assert cli(*second)[0] == 0
    unbroken = load_tagger(tmp_path / "run/model").state_dict()
    shutil.rmtree(tmp_path / "run/checkpoint-4")
    assert cli(*first, "--overwrite", "--seed", 1, *replacement.split())[0] == 0
    assert cli(*second, "--resume_from_checkpoint")[0] == 0
    torch.testing.assert_close(load_tagger(tmp_path / "run/model").state_dict(), unbroken)
    assert not (tmp_path / "run/delta").exists()


@pytest.mark.slow
def test_a_resumed_run_on_the_same_start_keeps_its_delta_and_refuses_another_start(cli, encoder, tmp_path):
    first = write_recipe(encoder, tmp_path, num_train_epochs=1)
    assert cli("train", first, "--low_rank.rank", 2, "--output_dir", tmp_path / "first")[0] == 0
    command = ("train", recipe_from(tmp_path / "first/delta", tmp_path, low_rank={"rank": 2}))
    assert [cli(*command, *more)[0] for more in ([], ["--resume_from_checkpoint"])] == [0, 0]
    assert (tmp_path / "run/delta").exists()
    other = shutil.copytree(tmp_path / "first/delta", tmp_path / "other")
    status, _, errors = cli(*command, "--resume_from_checkpoint", "--start_from", other)
    assert (status, "begun with start_from" in errors) == (2, True)
