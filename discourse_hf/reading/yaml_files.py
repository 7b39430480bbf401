"""YAML as people write it, for recipes and codebooks: no key twice, and errors that name the file and the line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from ..models.errors import UserError


class UniqueKeys:
    """A first base class for a loader. PyYAML itself keeps the last of two values in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise UserError(f"line {key.start_mark.line + 1}: the key {key.value!r} stands twice. Keep one.")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)  # type: ignore[misc]


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Errors then begin with the file's name."""
    try:
        yield
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise UserError(f"{place}: not valid YAML ({getattr(error, 'problem', error)}). Indent with spaces.") from error
    except ValueError as error:
        raise UserError(f"{path}: {error}") from error
