"""This module runs a search's trials one after another, and summarises them (Spangher et al., Tables 3 and 8).

Optuna's study is made anew from the finished trials each time, so a search resumes from its own file alone.
"""

import copy
import hashlib
import json
import logging
import math
import os
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from operator import itemgetter
from pathlib import Path
from statistics import fmean
from types import ModuleType
from typing import Any, cast

import numpy as np
import yaml

from ..._runtime.files import check_same_run, sole_writer
from ...corpora.catalogue import open_corpus
from ...corpora.schema import named_rows
from ...evaluation.run_types import SearchRecord, SearchSummary, TrialRecord
from ...evaluation.score_types import MEASURES, Scores
from ...models.errors import UserError
from ...results.run_files import SEARCH_FILE, read_as_written, write_result
from ..arguments import MultitaskArguments
from ..batches import reusing_tokens
from ..recipe import Recipe, parse_recipe
from ..recipe_file import FILE_KEYS, map_paths, naming, override
from ..trials import ShouldStop, trial_of

logger = logging.getLogger(__name__)

_HOW_TO_START_AGAIN = "choose another --output_dir"
_LARGEST_GRID, _CHECKED_WHOLE = 5000, 200
# These change no result, so a search can go on with others.
_INCIDENTAL = ("output_dir", "disable_tqdm", "frozen_cache_dir", "frozen_cache_gb", "logging_steps", "report_to")
# A point gives a value to each key that the search varies.
Point = dict[str, object]
_RANDOM_TRIALS = 10
_ATTEMPTS = 20
# Only finished trials set the bar, so each pruning raises it. At the median, nearly every later trial would be pruned.
_KEPT_PERCENT = 90


def parse_values(text: str, option: str) -> list[object]:
    """Return the distinct values in a text that has commas between them. `option` names it in an error message."""
    try:
        values = yaml.safe_load(f"[{text}]")
    except yaml.YAMLError:
        values = None
    if not values:
        raise UserError(f"{option} needs values with commas between them, as in 0,0.1 or [a],[a,b]; got {text!r}.")
    return [value for at, value in enumerate(map(_number, values)) if value not in map(_number, values[:at])]


def _number(value: object) -> object:
    """Return a value as a number if it is one. To YAML, 1e-4 is text."""
    try:
        return float(value) if isinstance(value, str) and math.isfinite(float(value)) else value
    except ValueError:
        return value


@dataclass(frozen=True, kw_only=True)
class Space:
    """The recipes that a search can try.

    `values` gives each varied key its values. `tasks` is empty unless those keys are the auxiliary tasks' weights,
    which are relative to the primary task's and then scaled to a sum of 1.
    """

    path: Path
    raw: dict[str, object]
    values: dict[str, list[object]]
    tasks: list[str]

    @classmethod
    def of_weights(cls, path: Path, raw: dict[str, Any], weights: Sequence[object]) -> "Space":
        """Return the space in which each auxiliary task has one of these weights, or 0."""
        with naming(path):
            parse_recipe(raw, name=path.stem)
        tasks = [str(task.get("name", task["corpus"])) for task in raw["tasks"]]
        if len(tasks) < 2:
            raise UserError(f"{path} has one task, so there are no weights to search. Add tasks, or use --vary.")
        numbers = [weight for weight in weights if isinstance(weight, int | float) and 0 <= weight < math.inf]
        if len(numbers) < len(weights) or not any(numbers):
            raise UserError(f"--weights is {weights}; they must be numbers of 0 or more, and not all 0.")
        return cls(path=path, raw=raw, values={task: [*sorted({0, *numbers})] for task in tasks[1:]}, tasks=tasks)

    @classmethod
    def of_keys(cls, path: Path, raw: dict[str, object], options: Sequence[str]) -> "Space":
        """Return the space that options of the form `KEY=A,B` describe."""
        values = {}
        for option in options:
            key, _, text = option.partition("=")
            if key in values or key.rpartition(".")[2] == "seed":
                raise UserError(f"--vary {key}: give each key once, and seeds through --seeds.")
            values[key] = parse_values(text, f"--vary {key}=")
        return cls(path=path, raw=raw, values=values, tasks=[])

    @property
    def size(self) -> int:
        """The number of points in the grid."""
        return math.prod(map(len, self.values.values()))

    def grid(self) -> Iterator[Point]:
        """Yield every combination of the values."""
        return (dict(zip(self.values, values, strict=True)) for values in product(*self.values.values()))

    def references(self) -> list[Point]:
        """Return the reference points of a search for weights, which are tried first.

        They are the primary task alone, and the primary task with each other task at its middle weight.
        """
        if not self.tasks:
            return []
        alone: Point = dict.fromkeys(self.values, 0)
        return [alone, *({**alone, task: values[(len(values) + 1) // 2]} for task, values in self.values.items())]

    def alphas(self, point: Point) -> dict[str, float]:
        """Return all tasks' weights at a point, scaled to a sum of 1. It is empty unless the weights are searched."""
        weights = {self.tasks[0]: 1, **cast(dict[str, float], point)} if self.tasks else {}
        return {task: round(weight / sum(weights.values()), 4) for task, weight in weights.items()}

    def raw_at(self, point: Point, seed: int) -> dict[str, object]:
        """Return the unchecked recipe for a point and a seed."""
        raw = copy.deepcopy(self.raw)
        with naming(self.path):
            for task, alpha in self.alphas(point).items():
                override(raw, ["tasks", task, "weight"], alpha)
            for key, value in {**({} if self.tasks else point), "seed": seed}.items():
                override(raw, key.split("."), copy.deepcopy(value))
        return raw

    def recipe_at(self, point: Point, seed: int) -> Recipe:
        """Return the validated recipe for a point and a seed."""
        raw = self.raw_at(point, seed)
        with naming(self.path):
            return parse_recipe(raw, name=self.path.stem)


def require_optuna() -> ModuleType:
    """Import Optuna and make it quiet, or raise `UserError` if it is not installed."""
    try:
        import optuna
    except ImportError as error:
        raise UserError("--trials needs the 'search' extra. Install it with: pip install optuna") from error
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna


def propose(space: Space, trials: Sequence[TrialRecord]) -> tuple[Point, ShouldStop]:
    """Return a point that no trial has had, with its rule for pruning. There must be such a point."""
    optuna = require_optuna()
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=len(trials), n_startup_trials=_RANDOM_TRIALS),
        pruner=optuna.pruners.PercentilePruner(_KEPT_PERCENT, n_startup_trials=_RANDOM_TRIALS, n_warmup_steps=1),
    )
    # Optuna chooses positions in the lists, so that neighbouring numbers count as alike.
    kinds = {
        key: optuna.distributions.IntDistribution(0, len(values) - 1)
        if all(type(value) in (int, float) for value in values)
        else optuna.distributions.CategoricalDistribution(range(len(values)))
        for key, values in space.values.items()
    }
    for trial in trials:
        study.add_trial(
            optuna.trial.create_trial(
                state=optuna.trial.TrialState.PRUNED if trial["pruned"] else optuna.trial.TrialState.COMPLETE,
                params={key: space.values[key].index(value) for key, value in trial["point"].items()},
                distributions=kinds,
                value=None if trial["pruned"] else trial["objective"],
                intermediate_values=dict(enumerate(trial["curve"])),
            )
        )
    tried, generator = [trial["point"] for trial in trials], random.Random(len(trials))
    while True:
        if len(study.trials) >= len(trials) + _ATTEMPTS:
            study.enqueue_trial({key: generator.randrange(len(values)) for key, values in space.values.items()})
        asked = study.ask(kinds)
        if (point := {key: space.values[key][at] for key, at in asked.params.items()}) not in tried:
            break
        study.tell(asked, state=optuna.trial.TrialState.FAIL)

    def should_stop(step: int, value: float) -> bool:
        asked.report(value, step)
        return bool(asked.should_prune())

    return point, should_stop


def regression(alphas: Sequence[dict[str, float]], scores: Sequence[float]) -> dict[str, dict[str, float]] | None:
    """Regress a score on the auxiliary tasks' weights by least squares, or return None if there are too few trials.

    The weights sum to 1, so the primary task's is left out. The intercept is then that task's score alone, and a
    coefficient the effect of moving weight from it to another task.
    """
    names = ["intercept", *list(alphas[0])[1:]]
    design = np.array([[1, *list(alpha.values())[1:]] for alpha in alphas])
    if len(scores) <= len(names) or np.linalg.matrix_rank(design) < len(names):
        return None
    coefficients = np.linalg.lstsq(design, np.array(scores))[0]
    variance = np.square(scores - design @ coefficients).sum() / (len(scores) - len(names))
    errors = np.sqrt(variance * np.linalg.inv(design.T @ design).diagonal())
    return {
        name: {"coefficient": float(value), "standard_error": float(error)}
        for name, value, error in zip(names, coefficients, errors, strict=True)
    }


def summarise(trials: Sequence[TrialRecord]) -> SearchSummary:
    """Return the numbers of the best trials, and the regression. Pruned trials do not count."""
    whole = [trial for trial in trials if not trial["pruned"]]
    labels = dict.fromkeys(label for trial in whole for label in trial["per_class"])
    found: SearchSummary = {
        "best": {measure: max(whole, key=lambda trial: trial[measure])["number"] for measure in MEASURES},
        "best_for_label": {
            label: max(whole, key=lambda trial: trial["per_class"].get(label, -1))["number"] for label in labels
        },
    }
    if whole[0]["alphas"]:
        alphas = [trial["alphas"] for trial in whole]
        found["regression"] = {key: regression(alphas, [trial[key] for trial in whole]) for key in MEASURES}
    return found


@reusing_tokens()
def run_search(space: Space, folder: Path, *, seeds: Sequence[int], count: int | None) -> SearchRecord:
    """Run the whole grid, or `count` trials of Optuna's choice, and return what search.json holds."""
    _check(space, seeds[0], count)
    with sole_writer(folder, is_folder=True):
        return _search(space, folder, seeds, count)


def _search(space: Space, folder: Path, seeds: Sequence[int], count: int | None) -> SearchRecord:
    settings = {"recipe": _comparable_recipe(space.raw, folder), "values": space.values, "seeds": list(seeds)}
    search: SearchRecord = json.loads(json.dumps({**settings, "trials": [], "follows_plans": True}, default=str))
    if (folder / SEARCH_FILE).exists():
        search = cast(SearchRecord, read_as_written(folder / SEARCH_FILE))
        check_same_run(folder, search, settings, otherwise=_HOW_TO_START_AGAIN)
    trials, digests = search["trials"], search.setdefault("data", {})
    _check_data(space, [trial["point"] for trial in trials], seeds[0], digests, folder)
    for point, should_stop in _points(space, trials, count):
        if "follows_plans" not in search:
            _check_defaults_are_unchanged(space.recipe_at(point, seeds[0]), folder)
        _check_data(space, [point], seeds[0], digests, folder)
        trials.append(_run_trial(len(trials) + 1, space, point, seeds, should_stop))
        scores = " / ".join(f"{100 * trials[-1][key]:.1f}" for key in MEASURES)
        logger.warning("Trial %d, %s: %s%s", len(trials), point, scores, " (pruned)" if trials[-1]["pruned"] else "")
        search = {**search, **summarise(trials)}
        for measure, number in search["best"].items():
            best = _with_relative_paths(space.raw_at(trials[number - 1]["point"], seeds[0]), folder)
            text = f"# Trial {number}, the best by validation {measure}.\n{yaml.safe_dump(best, sort_keys=False)}"
            (folder / f"best_{measure.removesuffix('_f1')}.yaml").write_text(text, encoding="utf-8")
        write_result(folder / SEARCH_FILE, dict(search))
    return search


def _check(space: Space, seed: int, count: int | None) -> None:
    """Refuse a search whose grid is too large or has an invalid training argument, before any trial runs."""
    if count is not None:
        require_optuna()
    elif space.size > _LARGEST_GRID:
        raise UserError(f"the grid has {space.size:,} points, and the limit is {_LARGEST_GRID:,}. Use --trials.")
    first = next(space.grid())
    changes = [{**first, key: value} for key, values in space.values.items() for value in values]
    for point in changes if space.size > _CHECKED_WHOLE else space.grid():
        MultitaskArguments(**{**space.recipe_at(point, seed).training, "push_to_hub": False})


def _check_defaults_are_unchanged(recipe: Recipe, folder: Path) -> None:
    """Refuse to continue an earlier release's search if the defaults for its recipe have changed since.

    New trials would be trained differently, so their scores could not be compared with the old ones.
    """
    primary = recipe.tasks[0]
    has_validation = "validation" in open_corpus(primary.corpus, primary.data_dir, **primary.options).splits
    if not (recipe.kind.has_documents and (recipe.encoder or recipe.start_from) and has_validation):
        raise UserError(
            f"an earlier release began the search in {folder}, under other defaults, so new trials could not be "
            f"compared with its own. Finish it with that release, or {_HOW_TO_START_AGAIN}."
        )


def _check_data(space: Space, points: Sequence[Point], seed: int, digests: dict[str, str], folder: Path) -> None:
    """Refuse data that has changed since the first trial. `digests` has one for each corpus that a trial has read."""
    tasks = (task for point in points for task in space.recipe_at(point, seed).tasks)
    for task in {repr((task.name, task.data_dir, task.options)): task for task in tasks}.values():
        place = map_paths(task.data_dir, lambda path: os.path.relpath(path, folder))
        source = hashlib.sha256(repr((place, task.options)).encode()).hexdigest()[:8]
        splits = open_corpus(task.corpus, task.data_dir, **task.options).splits
        digest = hashlib.sha256(
            repr({name: sorted(named_rows(rows), key=itemgetter("id")) for name, rows in splits.items()}).encode()
        ).hexdigest()
        found = {f"the digest of the data of task {task.name!r} (source {source})": digest[:16]}
        check_same_run(folder, digests, found, otherwise=_HOW_TO_START_AGAIN)
        digests |= found


def _points(space: Space, trials: list[TrialRecord], count: int | None) -> Iterator[tuple[Point, ShouldStop | None]]:
    """Yield the points that are still to be tried. `trials` grows while this runs."""
    for point in [*islice(space.references(), count), *(space.grid() if count is None else ())]:
        if all(point != trial["point"] for trial in trials):
            yield point, None
    while len(trials) < min(count or 0, space.size):
        yield propose(space, trials)


def _run_trial(
    number: int, space: Space, point: Point, seeds: Sequence[int], should_stop: ShouldStop | None
) -> TrialRecord:
    """Train with one point's settings for each seed, and return the mean scores.

    If the run with the first seed is pruned, the other seeds are skipped.
    """
    runs: list[Scores] = []
    curves, objectives = [], []
    for seed in seeds:
        with trial_of(space.recipe_at(point, seed), None if runs else should_stop) as trial:
            runs.append(trial.scores)
            curves.append(trial.curve)
            objectives.append(trial.objective)
        if trial.pruned:
            break
    return {
        "number": number,
        "point": point,
        "alphas": space.alphas(point),
        "pruned": trial.pruned,
        "objective": fmean(objectives),
        "micro_f1": fmean(run["micro_f1"] for run in runs),
        "macro_f1": fmean(run["macro_f1"] for run in runs),
        "by_seed": {key: [run[key] for run in runs] for key in MEASURES},
        "per_class": {label: fmean(run["per_class"][label]["f1"] for run in runs) for label in runs[0]["per_class"]},
        "curve": curves[0],
    }


def _with_relative_paths(raw: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Return the recipe as it must stand in `folder`, since its files are found relative to it."""

    def relative(path: str) -> str:
        return os.path.relpath(Path(path).resolve(), folder.resolve())

    def moved(section: dict[str, object]) -> dict[str, object]:
        return section | {key: map_paths(section[key], relative) for key in FILE_KEYS if section.get(key)}

    distil = {"distil": moved(raw["distil"])} if raw.get("distil") else {}
    training = {key: value for key, value in (raw.get("training") or {}).items() if key != "output_dir"}
    return {**raw, "tasks": list(map(moved, raw["tasks"])), **distil, "training": training}


def _comparable_recipe(raw: dict[str, object], folder: Path) -> dict[str, object]:
    """Return the recipe without the keys that change no result, to compare it when a search is resumed."""
    recipe = _with_relative_paths(raw, folder)
    return {**recipe, "training": {key: value for key, value in recipe["training"].items() if key not in _INCIDENTAL}}
