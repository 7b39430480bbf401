"""This module gives the types of the rows that the models read: documents, pairs, and texts with their relations.

Rows come from users, so a function takes a plain `Row` and checks it with `as_document`, `as_pair` or `as_text`. Each
check covers the row's text. The labels are checked where they are turned into tensors.
"""

from collections.abc import Mapping
from typing import Required, TypeAlias, TypedDict, TypeGuard, cast

from .errors import UserError

Row: TypeAlias = Mapping[str, object]


class DocumentRow(TypedDict, total=False):
    """A document, which the tagger reads. `labels` has an entry for each sentence: None if it is not annotated."""

    id: str
    headline: str
    sentences: Required[list[str]]
    labels: list[list[str] | None]
    metadata: dict[str, str]


class PairRow(TypedDict, total=False):
    """A pair of arguments, which the relation classifier reads. `senses` are written as the corpus writes them."""

    id: str
    doc_id: str
    arg1: Required[str]
    arg2: Required[str]
    type: str
    connective: str
    senses: list[str]
    labels: list[str]
    metadata: dict[str, str]


class AnnotatedRelation(TypedDict):
    """One relation of a `TextRow`. Each of its parts is a list of character spans in the text."""

    type: str
    connective: list[list[int]]
    arg1: list[list[int]]
    arg2: list[list[int]]


class TextRow(TypedDict, total=False):
    """A text, which the parser reads. `offsets` are its sentences' spans, and `labels` are each relation's senses."""

    id: str
    text: Required[str]
    offsets: list[list[int]]
    relations: list[AnnotatedRelation]
    labels: list[list[str]]


def is_document(row: Row) -> TypeGuard[DocumentRow]:
    """Return whether a row is a document, and not a pair."""
    return "sentences" in row


def as_document(row: object) -> DocumentRow:
    """Return the row as a document, or raise `UserError` if it has no list of sentences."""
    if not isinstance(row, Mapping) or not isinstance(row.get("sentences"), list | tuple):
        raise UserError(f"a document is a mapping with a list of strings under 'sentences'; got {row!r:.80}.")
    return cast(DocumentRow, row)


def as_pair(row: object) -> PairRow:
    """Return the row as a pair, or raise `UserError` if it lacks an argument."""
    if not isinstance(row, Mapping) or not all(isinstance(row.get(key), str) for key in ("arg1", "arg2")):
        raise UserError(f"a pair is a mapping with the strings 'arg1' and 'arg2'; got {row!r:.80}.")
    return cast(PairRow, row)


def as_text(row: object) -> TextRow:
    """Return the row as a text for the parser, or raise `UserError` if it has no text."""
    if not isinstance(row, Mapping) or not isinstance(row.get("text"), str):
        raise UserError(f"a row for the parser is a mapping with a string under 'text'; got {row!r:.80}.")
    return cast(TextRow, row)
