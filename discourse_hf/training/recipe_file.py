"""This module reads a YAML recipe, and applies the overrides from the command line to it."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from ..models.errors import UserError
from ..models.suggestions import unknown_name
from ..pretrained.loading import MODELS
from ..reading.decoding import decode
from ..reading.yaml_files import UniqueKeys, naming
from .recipe import Recipe, parse_recipe, training_keys

_TOP_KEYS = ("encoder", "start_from", "low_rank", "eight_bit", "folds", "group_by", "hold_out_run")
FILE_KEYS = ("data_dir", "augmented")
_PATH_KEYS = (*FILE_KEYS, "output_dir", "encoder", "start_from", "frozen_cache_dir", "labels_dir", "run_name", "name")


class _Loader(UniqueKeys, yaml.SafeLoader):
    """A safe YAML loader that refuses a key which is given twice."""


def read_recipe(path: Path, overrides: Sequence[str] = ()) -> Recipe:
    """Read and check a recipe. `overrides` are words such as `--seed 1 --tasks.gum_rst.weight 0`."""
    raw = read_raw_recipe(path, overrides)
    with naming(path):
        return parse_recipe(raw, name=path.stem)


def read_raw_recipe(path: Path, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """Return a recipe as an unchecked mapping, whose paths no longer depend on where the file lies."""
    if not path.is_file():
        beside = [str(other) for other in path.parent.glob("*.yaml")]
        raise UserError(
            unknown_name("recipe file", str(path), beside) if beside else f"the recipe {path} does not exist."
        )
    with naming(path):
        raw = yaml.load(decode(path.read_bytes(), str(path)), _Loader)
        if not isinstance(raw, dict):
            raise UserError("a recipe is a mapping with the keys encoder, model, tasks and training.")
        for section in (*_tasks(raw), raw.get("distil")):
            for name in FILE_KEYS:
                if isinstance(section, dict) and name in section:
                    section[name] = map_paths(section[name], lambda file: str(path.parent / Path(file).expanduser()))
        for key, value in _parse_overrides(overrides):
            override(raw, key, value)
        return raw


def map_paths(value: object, change: Callable[[str], str]) -> object:
    """Change the path or the list of paths under one of `FILE_KEYS`. Any other value is left for the recipe's check."""
    if isinstance(value, list):
        return [map_paths(item, change) for item in value]
    return change(os.fspath(value)) if isinstance(value, str | os.PathLike) else value


def _tasks(raw: dict[str, object]) -> list[dict[str, object]]:
    """Return those entries under `tasks` that are mappings. Any others are left for the recipe's check."""
    tasks = raw.get("tasks")
    return [task for task in tasks if isinstance(task, dict)] if isinstance(tasks, list) else []


def _parse_overrides(words: Sequence[str]) -> Iterator[tuple[list[str], object]]:
    """Yield the dotted key and the value of each `--key value` among the words. A key alone means true."""
    remaining = list(words)
    while remaining:
        word = remaining.pop(0)
        if not word.startswith("--"):
            raise UserError(f"unexpected argument {word!r}. Overrides have the form --key value.")
        name, equals, text = word[2:].partition("=")
        if not equals:
            text = remaining.pop(0) if remaining and not remaining[0].startswith("--") else "true"
        key = name.split(".")
        key[-1] = key[-1].replace("-", "_")
        try:
            yield key, text if key[-1] in _PATH_KEYS else yaml.safe_load(text)
        except yaml.YAMLError:
            yield key, text


def override(raw: dict[str, Any], key: list[str], value: object) -> None:
    """Set the value under a dotted key, such as `["tasks", "gum_rst", "weight"]`, in an unchecked recipe."""
    if len(key) == 1 and key[0] not in _TOP_KEYS:
        # A bare key belongs to whichever section has it.
        sections = {
            **{name: "model" for model in MODELS.values() for name in model.config_class.settings()},
            **dict.fromkeys(training_keys(), "training"),
        }
        if key[0] not in sections:
            raise UserError(unknown_name("option", f"--{key[0]}", [f"--{name}" for name in (*sections, *_TOP_KEYS)]))
        key = [sections[key[0]], key[0]]
    target = raw
    if key[0] == "tasks":
        tasks = {str(task.get("name", task.get("corpus"))): task for task in _tasks(raw)}
        if key[1] not in tasks:
            raise UserError(unknown_name("task", key[1], tasks))
        if len(key) < 3:
            raise UserError(f"--{'.'.join(key)} needs a key of that task, as in --tasks.{key[1]}.weight 0.5")
        target, key = tasks[key[1]], key[2:]
    for part in key[:-1]:
        if not isinstance(target.get(part), dict):
            target[part] = {}
        target = target[part]
    target[key[-1]] = value
