"""This module words the error for an unknown name, with a suggestion."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from .errors import UserError

_MOST_LISTED = 25
_SIMILAR = 0.5


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> str:
    """Return a message that `name` is not a valid `kind`, which suggests the nearest valid one."""
    choices = sorted(valid)
    if not choices:
        return f"unknown {kind} {name!r}: there are none to choose from."
    listing = f" Valid: {', '.join(choices)}." if len(choices) <= _MOST_LISTED else ""
    # Beside the whole list, a name that is hardly similar would only mislead.
    nearest = get_close_matches(str(name), choices, n=1, cutoff=_SIMILAR if listing else 0)
    suggestion = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"unknown {kind} {name!r}.{suggestion}{listing}"


def check_choice(kind: str, value: object, valid: Collection[str]) -> None:
    """Raise `UserError`, with a suggestion, unless `value` is among the valid ones."""
    if value not in list(valid):
        raise UserError(unknown_name(kind, value, valid))
