import json
import re

import pytest
import torch
from huggingface_hub import ModelCard

from discourse_hf import DiscourseTagger, load_tagger

from ..processes import ROOT, launch, python
from ..tiny import make_tagger
from ..training.helpers import write_recipe


@pytest.mark.slow
def test_train_then_evaluate_then_use(cli, encoder, tmp_path):
    recipe, run = write_recipe(encoder, tmp_path), tmp_path / "run"
    status, output, errors = cli("train", recipe, "--do_predict")
    assert (status, output.split()[:2]) == (0, ["task", "split"])
    assert re.search(
        r"Task topics: .* in 22 documents. It has no validation split, so it holds out .* in 2 doc", errors
    )
    assert ("A whole training takes" in errors, "{'" in errors) == (True, False)
    metrics = json.loads((run / "metrics.json").read_text())

    options = [
        "--model",
        run / "model",
        "--corpus",
        "table",
        "--data-dir",
        tmp_path / "role.jsonl",
        "--precision",
        "fp32",
    ]
    assert "Choose one with --task: role, topics" in cli("evaluate", *options)[2]
    scores = json.loads(cli("evaluate", *options, "--task", "role", "--json")[1])
    assert {key: scores[key] for key in metrics["test"]["role"]} == metrics["test"]["role"]
    assert f"{100 * scores['macro_f1']:.1f}" in cli("evaluate", *options, "--task", "role")[1]

    card = ModelCard.load(run / "model/README.md")
    assert card.data.eval_results[0].metric_value == round(metrics["validation"]["role"]["micro_f1"], 4)
    assert str(tmp_path) not in card.content
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1].replace("MODEL", str(run / "model")), namespace)
    assert namespace["predict"].model.config.task_names == ["role", "topics"]

    status, _, errors = cli("train", recipe)
    assert (status, "holds an earlier run" in errors) == (2, True)
    assert cli("train", recipe, "--resume_from_checkpoint")[0] == 0
    assert json.loads((run / "metrics.json").read_text())["validation"] == metrics["validation"]
    assert cli("train", recipe, "--overwrite", "--max_steps", "1")[0] == 0
    assert [path.name for path in run.glob("checkpoint-*")] == ["checkpoint-1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--lerning_rate", "1"], "Did you mean '--learning_rate'"),
        (["--tasks.topic.weight", "1"], "Did you mean 'topics'"),
        (["--tasks.topics.weight", "-1"], "must be 0 or more"),
        (["--tasks.topics.data_dir", "nowhere"], "nowhere does not exist"),
        (["--metric_for_best_model", "role_micro"], "Did you mean 'role_micro_f1'"),
    ],
)
def test_mistakes_are_refused_before_a_model_loads(cli, encoder, tmp_path, monkeypatch, arguments, message):
    monkeypatch.setattr(DiscourseTagger, "from_encoder", lambda *_, **__: pytest.fail("a model was loaded"))
    status, output, errors = cli("train", write_recipe(encoder, tmp_path), *arguments)
    assert (status, output) == (2, "")
    assert message in errors.splitlines()[-1]


def test_a_low_rank_run_gives_a_delta_that_equals_its_model(cli, encoder, tmp_path):
    recipe, run = write_recipe(encoder, tmp_path, learning_rate=0.01, head_learning_rate=0.01), tmp_path / "run"
    assert cli("train", recipe, "--low_rank.rank", "2")[0] == 0
    whole, merged, base = (
        m.state_dict() for m in (load_tagger(run / "model"), load_tagger(run / "delta"), make_tagger(encoder))
    )
    torch.testing.assert_close(merged, whole, atol=0, rtol=0)
    changes = {
        name: whole[name] - base[name]
        for name in base
        if name.startswith("encoder.") and not whole[name].equal(base[name])
    }
    assert len(changes) == 2 * 6
    assert {torch.linalg.matrix_rank(change, atol=1e-5).item() for change in changes.values()} == {2}
    # Merging must keep what was trained: the best epoch's score, measured before it.
    metrics = json.loads((run / "metrics.json").read_text())
    best = next(entry for entry in metrics["run"]["evaluations"] if entry["step"] == metrics["run"]["steps"])
    assert metrics["validation"]["role"]["macro_f1"] == pytest.approx(best["eval_role_macro_f1"])
    with pytest.raises(ValueError, match="only resumes"):
        load_tagger(next(run.glob("checkpoint-*")))


@pytest.mark.slow
def test_the_example_script_runs_its_demonstration_in_two_processes(encoder, tmp_path):
    options = [
        "--encoder",
        encoder,
        "--output_dir",
        tmp_path,
        "--frozen_cache_dir",
        tmp_path / "cache",
        "--num_train_epochs",
        2,
    ]
    output = launch(2, ROOT / "examples/run_mt.py", *options).stdout
    assert output.count("recipes/news_multitask.yaml") == 1
    assert json.loads((tmp_path / "metrics.json").read_text())["run"]["processes"] == 2
    assert load_tagger(tmp_path / "model").config.task_names == ["role", "speech"]


def test_help_lists_the_everyday_commands_before_those_for_experiments(cli):
    everyday, experiments = cli("--help")[1].split("Experiments:")
    assert ("  tag " in everyday, "  train " in everyday, "  distil " in experiments) == (True, True, True)


@pytest.mark.parametrize("command", [[], ["tag"], ["train"]])
def test_help_does_not_import_torch(command):
    result = python("-X", "importtime", "-m", "discourse_hf", *command, "--help")
    assert "Usage: discourse-hf" in result.stdout
    assert not re.search(r"\| +(torch|transformers|datasets)$", result.stderr, re.MULTILINE)
