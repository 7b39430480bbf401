"""This module helps to load recipes and codebooks from YAML, with errors that name the file and the line."""

import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from ..models.errors import UserError


class UniqueKeys:
    """A mixin for a YAML loader that refuses duplicate keys.

    It must be the first base class. PyYAML itself silently keeps the last of two values.
    """

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, object]:
        """Build a mapping as PyYAML does, after checking that no key stands twice."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise UserError(f"line {key.start_mark.line + 1}: the key {key.value!r} stands twice. Keep one.")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)  # type: ignore[misc]


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn a YAML error or a `ValueError` in the block into a `UserError` that begins with the file's name."""
    try:
        yield
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise UserError(f"{place}: not valid YAML ({getattr(error, 'problem', error)}). {_advice(mark)}") from error
    except ValueError as error:
        raise UserError(f"{path}: {error}") from error


def _advice(mark: yaml.Mark | None) -> str:
    """Return the likeliest fix for a syntax error, judging by the lines up to its place."""
    lines = (mark.buffer or "").split("\n")[: mark.line + 1] if mark else []
    if lines and lines[-1].startswith("```"):
        return "Remove the code fence."
    for number, line in enumerate(lines, 1):
        if re.match(r" *\xa0|[^:]*:\xa0", line):
            return f"Line {number} has a no-break space, as text from a web page does. Type a plain space there."
    if lines and lines[-1].count(": ") > 1 and "\t" not in lines[-1]:
        return "Put quotes around a text that holds a colon."
    return "Indent with spaces."
