"""What a search varies, and the recipe at each of its points."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from ..recipe import Recipe, parse_recipe
from ..recipe_file import naming, override

Point = dict[str, Any]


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
