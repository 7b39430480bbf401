"""Finds the id, headline and text among a record's columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

# Within a role, a name of an earlier group wins; two names of one group are ambiguous.
_USUAL = {
    "text": (
        ("sentences",),
        (
            "text",
            "body",
            "content",
            "article",
            "story",
            "fulltext",
            "maintext",
            "bodytext",
            "articletext",
            "articlebody",
            "contents",
        ),
        ("paragraphs", "document", "sentence"),
    ),
    "headline": (("headline", "title", "heading", "articletitle"),),
    "id": (("id",), ("articleid", "docid", "documentid", "storyid", "uid", "uuid", "guid"), ("url",)),
}


def plain(name: str) -> str:
    """`Full Text`, `full_text` and `fullText` are one name."""
    return re.sub(r"[\W_]", "", name.casefold())


@dataclass(frozen=True, kw_only=True)
class ColumnChoice:
    """The columns named on the command line; None where the usual names are to be tried."""

    id: str | None = None
    headline: str | None = None
    text: str | None = None
    keep: tuple[str, ...] = ()

    def find(self, role: str, columns: Sequence[str], place: str) -> str | None:
        if (wanted := getattr(self, role)) is not None:
            return find_named(wanted, columns)
        free = [
            name
            for name in columns
            if all(plain(name) != plain(taken or "") for taken in (self.id, self.headline, self.text))
        ]
        for group in _USUAL[role]:
            found = [name for name in free if plain(name) in group]
            if len(found) > 1:
                raise ValueError(
                    f"{place}: both {found[0]!r} and {found[1]!r} could be the {role}. Choose one with --{role}-column."
                )
            if found:
                return found[0]
        return None

    def named(self) -> dict[str, str]:
        """Each column that was asked for, with the option that asked."""
        roles = {getattr(self, role): f"--{role}-column" for role in _USUAL if getattr(self, role) is not None}
        return {**dict.fromkeys(self.keep, "--keep"), **roles}

    def header_score(self, cells: Sequence[str]) -> int:
        names = {plain(cell) for cell in cells if len(cell) < 100}
        usual = {role: {name for group in groups for name in group} for role, groups in _USUAL.items()}
        if not (names & usual["text"] if self.text is None else find_named(self.text, cells)):
            return 0
        return 1 + len(names & set().union(*usual.values(), map(plain, self.named())))


def find_named(wanted: str, columns: Sequence[str]) -> str | None:
    if wanted in columns:
        return wanted
    return next((name for name in columns if plain(name) and plain(name) == plain(wanted)), None)
