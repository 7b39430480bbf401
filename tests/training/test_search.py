import json
import random

import pytest
from scipy.optimize import curve_fit

from discourse_hf import DiscourseTagger
from discourse_hf.training.batches import reusing_tokens
from discourse_hf.training.recipe_file import read_raw_recipe, read_recipe
from discourse_hf.training.search import runner
from discourse_hf.training.search.runner import Space, regression
from discourse_hf.training.trials import trial_of

from .helpers import write_recipe

pytestmark = pytest.mark.slow


def searched(folder):
    return json.loads((folder / "search.json").read_text())


def test_the_best_recipe_of_a_grid_repeats_its_trial(cli, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_recipe(encoder, tmp_path, head_learning_rate=0.01, disable_tqdm=True)
    command = ["search", "recipe.yaml", "--weights", "0.5,1", "--output_dir", "found"]
    status, output, _ = cli(*command)
    assert (status, output.split()[:3]) == (0, ["trial", "role", "topics"])
    search = searched(tmp_path / "found")
    assert [trial["alphas"]["topics"] for trial in search["trials"]] == [0, 0.5, 0.3333]

    assert cli("train", "found/best_macro.yaml", "--output_dir", "best")[0] == 0
    best = search["trials"][search["best"]["macro_f1"] - 1]
    assert (
        json.loads((tmp_path / "best/metrics.json").read_text())["validation"]["role"]["macro_f1"] == best["macro_f1"]
    )
    assert best["macro_f1"] == max(trial["macro_f1"] for trial in search["trials"])

    assert cli(*command)[1:] == (output, "")
    assert "begun with recipe.model.dropout = None, and this run has 0.1" in cli(*command, "--dropout", 0.1)[2]
    assert cli("report", "found")[0] == 0
    assert "Regression of F1" in (tmp_path / "report.html").read_text()


def test_a_sweep_of_any_key_over_seeds(cli, encoder, tmp_path):
    recipe, folder = write_recipe(encoder, tmp_path, num_train_epochs=1), tmp_path / "sweep"
    command = ["search", recipe, "--output_dir", folder, "--tasks.topics.weight", 0]
    assert "unknown pooling 'men'" in cli(*command, "--vary", "pooling=mean,men")[2]
    assert "learning_rate is -1" in cli(*command, "--vary", "learning_rate=1e-4,-1")[2]
    assert not folder.exists()
    assert cli(*command, "--vary", "augmentations=[],[headline,lead]", "--seeds", "0,1")[0] == 0
    trials = searched(folder)["trials"]
    assert [trial["point"]["augmentations"] for trial in trials] == [[], ["headline", "lead"]]
    assert trials[0]["macro_f1"] == pytest.approx(sum(trials[0]["by_seed"]["macro_f1"]) / 2)
    assert cli("report", folder, "-o", tmp_path / "sweep.html")[0] == 0


def test_a_sweep_over_folders_resumes_and_its_report_names_only_their_ends(cli, encoder, tmp_path):
    recipe, folder = write_recipe(encoder, tmp_path, max_steps=1), tmp_path / "sweep"
    corpora = [tmp_path / name / "topics.jsonl" for name in ("storms", "votes")]
    for path in corpora:
        path.parent.mkdir()
        path.write_text((tmp_path / "topics.jsonl").read_text().replace("storm", path.parent.name))
    command = ["search", recipe, "--output_dir", folder, "--vary", f"tasks.topics.data_dir={corpora[0]},{corpora[1]}"]
    assert (cli(*command)[0], cli(*command)[0], len(searched(folder)["trials"])) == (0, 0, 2)
    assert cli("report", folder, "-o", tmp_path / "sweep.html")[0] == 0
    page = (tmp_path / "sweep.html").read_text()
    assert (tmp_path.name in page, "storms/topics.jsonl" in page, "votes/topics.jsonl" in page) == (False, True, True)


def test_a_trial_ends_with_its_best_weights_or_is_pruned(encoder, tmp_path):
    recipe = read_recipe(
        write_recipe(encoder, tmp_path, num_train_epochs=4, head_learning_rate=0.05, save_strategy="best")
    )
    with trial_of(recipe) as trial:
        assert trial.trainer.score()["role"].items() >= trial.scores.items()
        assert (trial.scores["micro_f1"] + trial.scores["macro_f1"]) / 2 == max(trial.curve)
    with trial_of(recipe, lambda step, value: step == 1) as pruned:
        assert (pruned.pruned, pruned.curve) == (True, trial.curve[:2])


def test_trials_share_tokens_and_score_only_what_they_need(encoder, tmp_path, monkeypatch):
    path, encode, calls = write_recipe(encoder, tmp_path, num_train_epochs=1), DiscourseTagger.encode, []
    monkeypatch.setattr(DiscourseTagger, "encode", lambda *arguments: calls.append(1) or encode(*arguments))

    def measured(*overrides):
        calls.clear()
        with trial_of(read_recipe(path, overrides)) as trial:
            return len(calls), list(trial.trainer.latest_scores), trial.scores

    alone = measured("--seed", "1")
    with reusing_tokens():
        assert measured()[:2] == (3, ["role"])
        assert measured("--seed", "1") == (0, *alone[1:])
        assert measured("--metric_for_best_model", "topics_micro_f1")[:2] == (1, ["role", "topics"])
        assert measured("--pooling", "end")[0] == 3


def test_optuna_prunes_finds_the_peak_and_resumes_exactly(encoder, tmp_path, monkeypatch):
    def run_trial(number, space, point, seeds, should_stop):
        value = 1 - (point["dropout"] - 0.3) ** 2 - point["lstm_size"] / 100
        pruned = bool(should_stop) and any(should_stop(step, value) for step in range(2))
        scores = dict.fromkeys(("objective", "micro_f1", "macro_f1"), value)
        record = {"number": number, "point": point, "alphas": {}, "pruned": pruned}
        return {**record, **scores, "per_class": {}, "curve": [value] * 2}

    monkeypatch.setattr(runner, "_run_trial", run_trial)
    recipe = write_recipe(encoder, tmp_path)
    space = Space.of_keys(recipe, read_raw_recipe(recipe), ["dropout=0,.1,.2,.3,.4,.5,.6,.7", "lstm_size=1,2,3,4,5"])
    whole = runner.run_search(space, tmp_path / "whole", seeds=[0], count=25)
    runner.run_search(space, tmp_path / "parts", seeds=[0], count=13)
    assert runner.run_search(space, tmp_path / "parts", seeds=[0], count=25) == whole
    assert whole["trials"][whole["best"]["micro_f1"] - 1]["point"] == {"dropout": 0.3, "lstm_size": 1}
    assert any(trial["pruned"] for trial in whole["trials"])
    everything = runner.run_search(space, tmp_path / "parts", seeds=[0], count=99)["trials"]
    assert len({str(trial["point"]) for trial in everything}) == len(everything) == 40


def test_good_first_trials_do_not_prune_all_the_others(encoder, tmp_path, monkeypatch):
    def run_trial(number, space, point, seeds, should_stop):
        value = 0.6 if number <= 5 else 0.59 + random.Random(number - 1).gauss(0, 0.003)
        pruned = bool(should_stop) and any(should_stop(step, value) for step in range(2))
        scores = dict.fromkeys(("objective", "micro_f1", "macro_f1"), value)
        record = {"number": number, "point": point, "alphas": {}, "pruned": pruned}
        return {**record, **scores, "per_class": {}, "curve": [value] * 2}

    recipe = write_recipe(encoder, tmp_path)
    monkeypatch.setattr(runner, "_run_trial", run_trial)
    space = Space.of_keys(recipe, read_raw_recipe(recipe), ["dropout=0,.1,.2,.3,.4,.5,.6,.7", "lstm_size=1,2,3,4,5"])
    trials = runner.run_search(space, tmp_path / "search", seeds=[0], count=30)["trials"]
    assert sum(trial["pruned"] for trial in trials) < len(trials) / 3


def test_the_regression_against_scipy():
    generator = random.Random(0)
    points = [(generator.random() / 2, generator.random() / 2) for _ in range(30)]
    scores = [0.6 + 0.1 * a - 0.2 * b + generator.gauss(0, 0.01) for a, b in points]
    alphas = [{"main": 1 - a - b, "a": a, "b": b} for a, b in points]
    fit, covariance = curve_fit(lambda x, c, a, b: c + a * x[0] + b * x[1], list(zip(*points, strict=True)), scores)
    found = regression(alphas, scores)
    assert list(found) == ["intercept", "a", "b"]
    assert [row["coefficient"] for row in found.values()] == pytest.approx(fit, rel=1e-4)
    assert [row["standard_error"] for row in found.values()] == pytest.approx(covariance.diagonal() ** 0.5, rel=1e-4)
    assert regression(alphas[:3], scores[:3]) is None
