"""This module defines the PDTB's sense hierarchies down to their second level, and the direction of a sense."""

import re
from dataclasses import dataclass

TOP_LEVEL = ("comparison", "contingency", "expansion", "temporal")
_DIRECTIONS = {"reason": "result", "precedence": "succession", "arg1": "arg2"}
_OPPOSITES = _DIRECTIONS | {second: first for first, second in _DIRECTIONS.items()}


def snake_case(name: str) -> str:
    """Return a name in lower case, with underscores between its words."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


@dataclass(frozen=True)
class Hierarchy:
    """A sense hierarchy. `second_level` holds the senses that are common enough to be classified at that level."""

    second_level: tuple[str, ...]

    def labels(self, level: int) -> tuple[str, ...]:
        """Return the labels at level 1 or 2."""
        return TOP_LEVEL if level == 1 else self.second_level


def sense_at(sense: str, level: int) -> str | None:
    """Return a sense's label at a level: `contingency` or `contingency_cause` for `Contingency.Cause.Reason`."""
    parts = [snake_case(part) for part in sense.split(".")]
    return "_".join(parts[:level]) if parts[0] in TOP_LEVEL and len(parts) >= level else None


def reversed_sense(sense: str) -> str:
    """Return the PDTB 3 sense that holds when the two arguments change places, such as a result for a reason.

    A direction that has no opposite, such as NegResult, is left out.
    """
    levels = sense.split(".")
    if len(levels) < 3:
        return sense
    direction, *rest = re.split(r"(?=\W)", levels[2], maxsplit=1)
    opposite = _OPPOSITES.get(direction.lower())
    return ".".join([*levels[:2], *([opposite.capitalize() + "".join(rest)] if opposite else [])])


def _hierarchy(**children: str) -> Hierarchy:
    return Hierarchy(tuple(f"{top}_{child}" for top, names in children.items() for child in names.split()))


PDTB2 = _hierarchy(
    comparison="concession contrast",
    contingency="cause pragmatic_cause",
    expansion="alternative conjunction instantiation list restatement",
    temporal="asynchronous synchrony",
)
PDTB3 = _hierarchy(
    comparison="concession contrast",
    contingency="cause cause_belief condition purpose",
    expansion="conjunction equivalence instantiation level_of_detail manner substitution",
    temporal="asynchronous synchronous",
)
