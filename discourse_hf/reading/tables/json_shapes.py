"""Where the records are in a JSON value: it is one, it wraps a list of them, or it holds their columns."""

import re
from collections.abc import Iterator
from typing import Any

from ..cells import with_dotted_names
from ..columns import first_named, plain, usual_columns
from ..errors import CorpusError
from .records import BadRecord, HeaderScore, Record

_DEEPEST_LIST = 4
_PARTS = ("sentences", "paragraphs")
_WRAPPERS = ("articles", "results", "docs", "documents", "items", "data", "records", "hits", "posts", "stories", "rows")
_ASIDES = ("comments", "replies", "related", "quotes", "images", "captions", "annotations", "entities", "links")
_SHORTEST_BODY_WORDS = 10
_TWO_SENTENCES = re.compile(r"[a-z]{4}[.!?]\s+[A-Z]")


def records_in(value: Any, place: str, score: HeaderScore) -> Iterator[Record | BadRecord]:
    if not isinstance(value, dict):
        yield BadRecord(place, f'expected an object such as {{"text": "..."}}, not {value!r:.40}.')
    elif (rows := _rows_of_columns(value)) is not None:
        yield from (Record(f"{place}, row {number}", row) for number, row in enumerate(rows, 1))
    elif path := wrapped_path(value, place, score):
        for key in path:
            value = value[key]
        for number, item in enumerate(value, 1):
            yield from records_in(as_named(item, path, score), f"{place}, {path[-1]} {number}", score)
    else:
        yield Record(place, value)


def wrapped_path(value: dict[str, Any], place: str, score: HeaderScore) -> tuple[str, ...]:
    """The keys that lead to the records of an export such as `{"response": {"results": [...]}}`; none for a record."""
    lists = dict(_lists_of_objects(value, ()))
    if not lists:
        return ()
    taken = {".".join(path) for path in lists}
    own = {name: item for name, item in with_dotted_names(value).items() if name not in taken}
    if score(list(own)):
        return ()
    found = []
    for path, item in lists.items():
        names = list(with_dotted_names(item))
        if score(names):
            if not _belongs_to(own, path[-1], names, score):
                found.append(path)
        elif score([".".join((*path, name)) for name in names]) and plain(path[-1]) not in _PARTS:
            return path
    if len(found) > 1:
        first, second = (".".join(path) for path in found[:2])
        raise CorpusError(
            f"{place}: both {first!r} and {second!r} hold records. Choose one by the full name of its text, as in "
            f"--text-column {first}.text."
        )
    if found or score(list(taken)) or _signs_of_article(own) > 1:
        return next(iter(found), ())
    # No list has the wanted columns. The likeliest is read, so that the error can list the columns that it has.
    return next((path for path in lists if plain(path[-1]) in _WRAPPERS), ())


def as_named(item: Any, path: tuple[str, ...], score: HeaderScore) -> Any:
    """An item of a wrapped list. If the user's column names start with the list's, so do the item's."""
    if not isinstance(item, dict) or score(list(names := with_dotted_names(item))):
        return item
    prefixed = {".".join((*path, name)): cell for name, cell in names.items()}
    return item | prefixed if score(list(prefixed)) else item


def _lists_of_objects(value: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    for key, item in value.items():
        if isinstance(item, list) and item and isinstance(item[0], dict):
            yield (*path, key), item[0]
        elif isinstance(item, dict) and len(path) < _DEEPEST_LIST:
            yield from _lists_of_objects(item, (*path, key))


def _belongs_to(outer: dict[str, Any], key: str, inner: list[str], score: HeaderScore) -> bool:
    """Whether a list holds an article's paragraphs or its comments, and so no articles of its own."""
    if plain(key) in _WRAPPERS:
        return False
    is_body = score([key]) and not (usual_columns("id", inner) or usual_columns("headline", inner))
    return bool(plain(key) in _PARTS or is_body or _signs_of_article(outer) > (plain(key) not in _ASIDES))


def _signs_of_article(values: dict[str, Any]) -> int:
    has_id, has_headline = (bool(usual_columns(role, list(values))) for role in ("id", "headline"))
    has_prose = any(isinstance(item, str) and item.count(" ") >= _SHORTEST_BODY_WORDS for item in values.values())
    return has_id + has_headline + has_prose


def _rows_of_columns(value: dict[str, Any]) -> list[dict[str, Any]] | None:
    """pandas writes a table as a list for each column, an object for each column, or `columns` beside `data`."""
    names, columns = list(value), list(value.values())
    if {"columns", "data"} <= set(names) <= {"columns", "data", "index"}:
        header, rows = value["columns"], value["data"]
        if not (isinstance(header, list) and isinstance(rows, list)):
            return None
        is_table = all(isinstance(row, list) and len(row) == len(header) for row in rows)
        return [dict(zip(map(str, header), row, strict=True)) for row in rows] if is_table else None
    if not (columns and columns[0] and all(type(column) is type(columns[0]) for column in columns)):
        return None
    first = columns[0]
    if (
        isinstance(first, dict)
        and all(map(str.isdecimal, first))
        and all(other.keys() == first.keys() for other in columns)
    ):
        return [{name: value[name][key] for name in names} for key in first]
    is_even = isinstance(first, list) and len(columns) > 1 and len(set(map(len, columns))) == 1
    if is_even and not all(isinstance(column[0], dict) for column in columns) and not _is_one_document(value):
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    return None


def _is_one_document(lists: dict[str, list[Any]]) -> bool:
    """Sentences with something for each, such as a label. A list of ids or of headlines is a table's."""
    names = list(lists)
    if usual_columns("id", names) or usual_columns("headline", names) or not (texts := usual_columns("text", names)):
        return False
    are_parts = plain(texts[0]) in _PARTS or first_named(("label", "labels"), names)
    return bool(are_parts) or not any(isinstance(text, str) and _TWO_SENTENCES.search(text) for text in lists[texts[0]])
