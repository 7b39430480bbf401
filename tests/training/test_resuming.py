"""A resumed run is the run that was begun, and a folder has one writer."""

import os
import shutil

import pytest
import torch
from safetensors.torch import load_file

from discourse_hf._runtime.files import sole_writer
from discourse_hf.training.checkpoints import list_checkpoints

from ..processes import ROOT
from .helpers import write_recipe


@pytest.fixture
def half(cli, encoder, tmp_path):
    """Gives a function that resumes a run of which one epoch of two is left."""
    recipe, run = write_recipe(encoder, tmp_path, head_learning_rate=0.01), tmp_path / "run"
    assert cli("train", recipe, "--load_best_model_at_end", "false")[0] == 0
    shutil.move(run / "model", tmp_path / "unbroken")
    shutil.move(run / "checkpoint-18", tmp_path / "checkpoint-18")
    return lambda *options: cli(
        "train", recipe, "--load_best_model_at_end", "false", "--resume_from_checkpoint", *options
    )


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


@pytest.mark.slow
def test_other_data_or_settings_are_refused_by_name(half, tmp_path):
    corpus = tmp_path / "role.jsonl"
    text = corpus.read_text()
    swapped = text.replace('["event"]', '["x"]').replace('["opinion"]', '["event"]').replace('["x"]', '["opinion"]')
    for changed, options, message in [
        (swapped, [], "labels of task 'role'"),
        (text.replace('["event"]', '["report"]'), [], "labels of task 'role'"),
        (text.replace("storm", "vote"), [], "text and labels of task 'role'"),
        (text, ["--head_learning_rate", 0.5], "head_learning_rate = 0.01, and this run has 0.5"),
        (text, ["--dropout", 0.1], "dropout = 0.4, and this run has 0.1"),
    ]:
        corpus.write_text(changed)
        status, _, errors = half(*options)
        assert (status, message in errors, (tmp_path / "run/model").exists()) == (2, True, False), errors


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tagger_1", "tagger_2", "pairs_2"])
def test_a_checkpoint_of_an_earlier_release_ends_as_its_own_run_did(cli, tmp_path, monkeypatch, name):
    """Each archive holds what that release wrote after the first of two epochs, and its heads after the second."""
    shutil.unpack_archive(ROOT / f"tests/fixtures/checkpoint_{name}.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    command = ("train", "recipe.yaml", "--resume_from_checkpoint", "--keep_checkpoints")
    status, _, errors = cli(*command)
    assert (status, "Resuming from" in errors) == (0, True), errors
    last = load_file(list_checkpoints(tmp_path / "run")[0] / "model.safetensors")
    for key, expected in load_file("last_heads.safetensors").items():
        torch.testing.assert_close(last[key], expected, atol=1e-4, rtol=0)
    status, _, errors = cli(*command, "--num_train_epochs", 3)
    assert (status, "Resuming from" in errors) == (0, True), errors


def test_a_finished_run_leaves_no_checkpoint_unless_asked(cli, encoder, tmp_path):
    recipe = write_recipe(encoder, tmp_path, keep_checkpoints=False, max_steps=1)
    assert cli("train", recipe)[0] == 0
    assert sorted(os.listdir(tmp_path / "run")) == ["metrics.json", "model", "predictions.json"]


@pytest.mark.slow
def test_another_runs_checkpoint_does_not_replace_a_model(cli, encoder, tmp_path):
    recipe, other = write_recipe(encoder, tmp_path, max_steps=1), tmp_path / "other"
    assert (cli("train", recipe)[0], cli("train", recipe, "--output_dir", other, "--seed", 7)[0]) == (0, 0)
    kept = weights(other / "model")
    command = ("train", recipe, "--output_dir", other, "--resume_from_checkpoint", tmp_path / "run/checkpoint-1")
    status, _, errors = cli(*command)
    assert (status, "--overwrite" in errors, weights(other / "model") == kept) == (2, True, True)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["model.safetensors", "optimizer.pt"])
def test_a_damaged_checkpoint_gives_way_to_an_older_one(half, tmp_path, name):
    os.truncate(shutil.move(tmp_path / "checkpoint-18", tmp_path / "run") + f"/{name}", 5000)
    status, _, errors = half()
    assert (status, "checkpoint-18 is damaged" in errors, "checkpoint-9" in errors) == (0, True, True)
    assert weights(tmp_path / "run/model") == weights(tmp_path / "unbroken")


@pytest.mark.slow
def test_a_finished_model_is_not_replaced_by_a_resume_that_starts_anew(cli, encoder, tmp_path):
    command = ["train", write_recipe(encoder, tmp_path, save_strategy="no", max_steps=2), "--resume_from_checkpoint"]
    assert cli(*command)[0] == 0
    first = weights(tmp_path / "run/model")
    status, _, errors = cli(*command, "--seed", 1)
    assert (status, "--overwrite" in errors, weights(tmp_path / "run/model") == first) == (2, True, True)
    assert (cli(*command, "--seed", 1, "--overwrite")[0], weights(tmp_path / "run/model") == first) == (0, False)


def test_a_folder_has_one_writer_and_a_dead_ones_lock_blocks_nobody(cli, encoder, tmp_path):
    recipe, run = write_recipe(encoder, tmp_path, max_steps=1), tmp_path / "run"
    with sole_writer(run, is_folder=True):
        status, _, errors = cli("train", recipe)
        assert (status, f"another run is writing {run}" in errors, os.listdir(run)) == (2, True, [".lock"])
    run.mkdir()
    (run / ".lock").touch()
    assert (cli("train", recipe)[0], (run / ".lock").exists()) == (0, False)


@pytest.mark.slow
def test_cache_entries_of_the_right_size_and_wrong_content_are_computed_again(half, tmp_path):
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:-256] + bytes(256))
    assert half()[0] == 0
    assert weights(tmp_path / "run/model") == weights(tmp_path / "unbroken")


def test_a_truncated_encoder_is_called_damaged(cli, encoder, tmp_path):
    os.truncate(shutil.copytree(encoder, tmp_path / "cut") / "model.safetensors", 5000)
    status, _, errors = cli("train", write_recipe(tmp_path / "cut", tmp_path))
    assert (status, "cut are damaged" in errors, (tmp_path / "run").exists()) == (2, True, False)
