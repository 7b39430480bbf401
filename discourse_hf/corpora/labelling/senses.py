"""The PDTB sense hierarchies, down to their second level."""

import re
from dataclasses import dataclass

TOP_LEVEL = ("comparison", "contingency", "expansion", "temporal")


def snake_case(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


@dataclass(frozen=True)
class Hierarchy:
    """`second_level` holds the senses that are common enough for second-level classification to use."""

    second_level: tuple[str, ...]

    def labels(self, level: int) -> tuple[str, ...]:
        return TOP_LEVEL if level == 1 else self.second_level


def sense_at(sense: str, level: int) -> str | None:
    """`Contingency.Cause.Reason` is `contingency` at level 1 and `contingency_cause` at level 2."""
    parts = [snake_case(part) for part in sense.split(".")]
    return "_".join(parts[:level]) if parts[0] in TOP_LEVEL and len(parts) >= level else None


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
