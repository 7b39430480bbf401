"""What a search varies, the recipe at each of its points, and Optuna's choice of the next.

Optuna's study is made anew from the finished trials each time, so a search resumes from its own file alone.
"""

import copy
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from ..recipe import Recipe, parse_recipe
from ..recipe_file import naming, override
from .trial import ShouldStop

Point = dict[str, Any]
_RANDOM_TRIALS = 10
_ATTEMPTS = 20
# Only finished trials set the bar, so each pruning raises it. At the median, nearly every later trial would be pruned.
_KEPT_PERCENT = 90


def parse_values(text: str, option: str) -> list[Any]:
    try:
        values = yaml.safe_load(f"[{text}]")
    except yaml.YAMLError:
        values = None
    if not values:
        raise ValueError(f"{option} needs values with commas between them, as in 0,0.1 or [a],[a,b]; got {text!r}.")
    return [value for at, value in enumerate(map(_number, values)) if value not in map(_number, values[:at])]


def _number(value: Any) -> Any:
    """To YAML, 1e-4 is text."""
    try:
        return float(value) if isinstance(value, str) and math.isfinite(float(value)) else value
    except ValueError:
        return value


@dataclass(frozen=True, kw_only=True)
class Space:
    """`values` gives each varied key its values. `tasks` is empty unless those keys are the auxiliary tasks' weights,
    which are relative to the primary task's and then scaled to a sum of 1."""

    path: Path
    raw: dict[str, Any]
    values: dict[str, list[Any]]
    tasks: list[str]

    @classmethod
    def of_weights(cls, path: Path, raw: dict[str, Any], weights: list[Any]) -> "Space":
        with naming(path):
            parse_recipe(raw, name=path.stem)
        tasks = [str(task.get("name", task["corpus"])) for task in raw["tasks"]]
        if len(tasks) < 2:
            raise ValueError(f"{path} has one task, so there are no weights to search. Add tasks, or use --vary.")
        if not all(isinstance(weight, int | float) and 0 <= weight < math.inf for weight in weights) or not any(
            weights
        ):
            raise ValueError(f"--weights is {weights}; they must be numbers of 0 or more, and not all 0.")
        return cls(path=path, raw=raw, values=dict.fromkeys(tasks[1:], sorted({0, *weights})), tasks=tasks)

    @classmethod
    def of_keys(cls, path: Path, raw: dict[str, Any], options: Sequence[str]) -> "Space":
        values = {}
        for option in options:
            key, _, text = option.partition("=")
            if key in values or key.rpartition(".")[2] == "seed":
                raise ValueError(f"--vary {key}: give each key once, and seeds through --seeds.")
            values[key] = parse_values(text, f"--vary {key}=")
        return cls(path=path, raw=raw, values=values, tasks=[])

    @property
    def size(self) -> int:
        return math.prod(map(len, self.values.values()))

    def grid(self) -> Iterator[Point]:
        return (dict(zip(self.values, values, strict=True)) for values in product(*self.values.values()))

    def references(self) -> list[Point]:
        """The primary task alone, and with each other task by itself at the middle weight above 0."""
        if not self.tasks:
            return []
        alone = dict.fromkeys(self.values, 0)
        return [alone, *({**alone, task: values[(len(values) + 1) // 2]} for task, values in self.values.items())]

    def alphas(self, point: Point) -> dict[str, float]:
        weights = {self.tasks[0]: 1, **point} if self.tasks else {}
        return {task: round(weight / sum(weights.values()), 4) for task, weight in weights.items()}

    def raw_at(self, point: Point, seed: int) -> dict[str, Any]:
        raw = copy.deepcopy(self.raw)
        with naming(self.path):
            for task, alpha in self.alphas(point).items():
                override(raw, ["tasks", task, "weight"], alpha)
            for key, value in {**({} if self.tasks else point), "seed": seed}.items():
                override(raw, key.split("."), copy.deepcopy(value))
        return raw

    def recipe_at(self, point: Point, seed: int) -> Recipe:
        raw = self.raw_at(point, seed)
        with naming(self.path):
            return parse_recipe(raw, name=self.path.stem)


def require_optuna() -> Any:
    try:
        import optuna
    except ImportError as error:
        raise ValueError("--trials needs the 'search' extra. Install it with: pip install optuna") from error
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna


def propose(space: Space, trials: Sequence[dict[str, Any]]) -> tuple[Point, ShouldStop]:
    """A point that no trial has had. There must be one."""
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
