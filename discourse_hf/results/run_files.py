"""The JSON files that training leaves for a report."""

import json
from pathlib import Path
from typing import Any

from .._runtime.files import atomic_write

PREDICTIONS_FILE, SEARCH_FILE = "predictions.json", "search.json"
_FORMAT_VERSION = 1


def write_result(path: Path, content: dict[str, Any]) -> None:
    """A kill leaves the earlier file whole."""
    with atomic_write(path) as partial:
        partial.write_text(json.dumps({"format_version": _FORMAT_VERSION, **content}) + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged ({error}). Copy it again, or repeat the run.") from error
    if not isinstance(content, dict):
        raise ValueError(f"{path} was not written by discourse-hf. Name the folder of a run or a search.")
    return content


def read_result(path: Path) -> dict[str, Any]:
    content = read_json(path)
    if (version := content.pop("format_version", None)) != _FORMAT_VERSION:
        fix = "Upgrade the package." if isinstance(version, int) else "Name the folder of a run or a search."
        raise ValueError(f"{path} has format version {version}, and this release reads {_FORMAT_VERSION}. {fix}")
    return content
