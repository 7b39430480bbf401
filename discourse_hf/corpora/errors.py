"""The error that every corpus reader raises, and the wording of "did you mean"."""

from collections.abc import Iterable
from difflib import get_close_matches


class CorpusError(ValueError):
    """A corpus is missing, damaged or not in the expected format."""


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> str:
    """Say that `name` is not a valid `kind`, and offer the nearest one that is."""
    choices = sorted(valid)
    if not choices:
        return f"unknown {kind} {name!r}: there are none to choose from."
    (nearest,) = get_close_matches(str(name), choices, n=1, cutoff=0)
    listing = f" Valid: {', '.join(choices)}." if len(choices) <= 25 else ""
    return f"unknown {kind} {name!r}. Did you mean {nearest!r}?{listing}"
