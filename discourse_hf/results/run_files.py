"""This module writes and reads the JSON files that training leaves for a report."""

from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

from .._runtime.files import read_record, write_record
from ..models.errors import UserError

PREDICTIONS_FILE, SEARCH_FILE = "predictions.json", "search.json"
_FORMAT_VERSION = 1


def write_result(path: Path, content: Mapping[str, object]) -> None:
    """Write a run's or a search's figures, with their format version."""
    write_record(path, {"format_version": _FORMAT_VERSION, **content})


def read_as_written(path: Path) -> dict[str, object]:
    """Read what `write_result` wrote."""
    content = read_record(path)
    if (version := content.pop("format_version", None)) != _FORMAT_VERSION:
        fix = "Upgrade the package." if isinstance(version, int) else "Name the folder of a run or a search."
        raise UserError(f"{path} has format version {version}, and this release reads {_FORMAT_VERSION}. {fix}")
    return content


def read_result(path: Path) -> dict[str, Any]:
    """Read the figures for a report that others will see. Absolute paths are cut to the ends that tell them apart."""
    content, texts = read_as_written(path), list[str]()
    _map_strings(content.get("values"), texts.append)
    # This class reads the paths of any system.
    parts = {text: PureWindowsPath(text).parts[1:] for text in texts if PureWindowsPath(text).root}
    kept = next(n for n in count(1) if len({one[-n:] for one in parts.values()}) == len(set(parts.values())))
    ends = {text: "/".join(one[-kept:]) for text, one in parts.items()}
    if not ends:
        return content
    return {key: _map_strings(value, lambda text: ends.get(text, text)) for key, value in content.items()}


def _map_strings(value: object, change: Callable[[str], object]) -> object:
    """Return a JSON value with `change` applied to each text in it."""
    if isinstance(value, dict):
        return {key: _map_strings(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [_map_strings(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value
