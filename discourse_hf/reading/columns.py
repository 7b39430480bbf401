"""This module finds a column by its usual name, or by the name that the user gave."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..models.suggestions import unknown_name
from .errors import CorpusError


def _ranked_groups(*groups: str) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(group.split()) for group in groups)


# Within a role, a name of an earlier group wins; two names of one group are ambiguous.
_USUAL_NAMES = {
    "text": _ranked_groups(
        "sentences",
        "text body content article story fulltext maintext bodytext articletext articlebody contents",
        "paragraphs document sentence",
        "sentencetext",
    ),
    "headline": _ranked_groups("headline title heading articletitle", "webtitle"),
    "id": _ranked_groups("id", "articleid docid documentid storyid uid uuid guid", "url"),
}
_ALL_USUAL_NAMES = {name for groups in _USUAL_NAMES.values() for group in groups for name in group}
# These objects hold a record's own fields, whereas `source.id` or `image.title` is about something else.
_CONTAINERS = {"fields", "_source", "data", "attributes", "properties", "article", "story", "doc", "document"}


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Return a name without its case and separators, so that `Full Text`, `full_text` and `fullText` are one."""
    return re.sub(r"[\W_]", "", name.casefold())


@dataclass(frozen=True, kw_only=True)
class ColumnChoice:
    """The columns that the user named. None means that the usual names are tried.

    `text` may name several columns, separated by commas, whose texts are then joined.
    """

    id: str | None = None
    headline: str | None = None
    text: str | None = None
    keep: tuple[str, ...] = ()

    def find(self, role: str, columns: Sequence[str], place: str) -> str | None:
        """Return the column for `role` (`id`, `headline` or `text`), or None. Two equally good columns are an error."""
        if (wanted := getattr(self, role)) is not None:
            return find_named(wanted, columns)
        taken = {plain(name) for name in (self.id, self.headline, *self.text_columns(columns)) if name}
        found = usual_columns(role, [name for name in columns if plain(name) not in taken])
        if len(found) > 1:
            raise ambiguous(role, found[0], found[1], place)
        return next(iter(found), None)

    def text_columns(self, columns: Sequence[str]) -> list[str]:
        """Return the names that `text` lists. A column's own name may have commas in it."""
        pieces, names = self.text.split(",") if self.text else [], []
        while pieces:
            counts = range(len(pieces), 1, -1)
            count = next((count for count in counts if find_named(",".join(pieces[:count]), columns)), 1)
            names.append(",".join(pieces[:count]).strip())
            pieces = pieces[count:]
        return [name for name in names if name]

    def named(self) -> dict[str, str]:
        """Return each column that was asked for, with the option that asked."""
        roles = {getattr(self, role): f"--{role}-column" for role in _USUAL_NAMES if getattr(self, role) is not None}
        return {**dict.fromkeys(self.keep, "--keep"), **roles}

    def header_score(self, cells: Sequence[str]) -> int:
        """Score a row as a header.

        The score is 0 if the row names no text column. Otherwise it is 1 plus the number of known column names in the
        row, and at least 2.
        """
        names = [cell for cell in cells if len(cell) < 100]
        if not (usual_columns("text", names) if self.text is None else first_named(self.text_columns(cells), cells)):
            return 0
        return 1 + max(1, len(set(map(plain, names)) & _ALL_USUAL_NAMES.union(map(plain, self.named()))))


def usual_columns(role: str, columns: Sequence[str]) -> list[str]:
    """Return the columns whose names best match the usual names for `role`.

    Top-level keys are preferred to keys inside a nested object.
    """
    parents = {name.rpartition(".")[0] for name in columns if "." in name}
    present = parents.intersection(columns)
    own, contained = {}, {}
    for name in columns:
        parent, _, leaf = name.rpartition(".")
        if name in present and leaf in _CONTAINERS:
            continue
        if parent not in present:
            own[name] = plain(name)
        if parent and _CONTAINERS.issuperset(parent.split(".")):
            contained[name] = plain(leaf)
    for names in (own, contained):
        for group in _USUAL_NAMES[role]:
            if found := [name for name, known in names.items() if known in group]:
                return found
    return []


def names_in(names: str | Iterable[str] | None) -> tuple[str, ...]:
    """Return the distinct names in a list, or in text with commas."""
    parts = names.split(",") if isinstance(names, str) else names or ()
    return tuple(dict.fromkeys(name.strip() for name in parts if name.strip()))


def find_named(wanted: str, columns: Sequence[str]) -> str | None:
    """Return the column named `wanted`, or None. Case and separators are ignored if no name matches exactly."""
    if wanted in columns:
        return wanted
    return next((name for name in columns if plain(name) and plain(name) == plain(wanted)), None)


def first_named(wanted: Sequence[str], columns: Sequence[str]) -> str | None:
    """Return the column that matches the earliest of the `wanted` names, or None."""
    return next(filter(None, (find_named(name, columns) for name in wanted)), None)


def require_named(named: dict[str, str], columns: Sequence[str], source: str) -> None:
    """Refuse a column that is not there. `named` maps each column that was asked for to the option that asked."""
    for name, option in reversed(named.items()):
        if find_named(name, columns) is None:
            by_number = " Columns have numbers with --no-header." if name.isdigit() else ""
            raise CorpusError(f"{source}: {unknown_name(f'column for {option}', name, columns)}{by_number}")


def ambiguous(role: str, first: str, second: str, place: str) -> CorpusError:
    """Return the error for two columns that could both have `role`."""
    return CorpusError(
        f"{place}: both {first!r} and {second!r} could be the {role}. Choose one with --{role}-column, or for a "
        f"corpus with {role}_column."
    )
