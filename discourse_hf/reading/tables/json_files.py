"""This module reads the records of JSON Lines and JSON files, one value at a time. It repairs nothing."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

from ..cells import with_dotted_names
from ..columns import first_named, plain, usual_columns
from ..decoding import bounded_lines
from ..errors import CorpusError
from ..sources import MAX_FILE_BYTES
from .records import MAX_RECORD_CHARACTERS, BadRecord, HeaderScore, Record

_CHUNK, _BREAK = 2**18, "\n"
_MAX_LIST_DEPTH = 4
# An object at the top of a file may hold a whole archive.
_MAX_OBJECT_CHARACTERS = 2**31
_PARTS = ("sentences", "paragraphs")
_WRAPPERS = ("articles", "results", "docs", "documents", "items", "data", "records", "hits", "posts", "stories", "rows")
# The decoder is not strict, because a raw tab inside a string does no harm.
_DECODER = json.JSONDecoder(strict=False)
# These match what stands before a value, outside a list and inside one. Files that were joined keep their byte-order
# marks.
_OUTSIDE = re.compile(r"(?:[\s\ufeff]|\[\s*\])*+(?P<opens>\[\s*+)?")
_INSIDE = re.compile(rf"\s*+(?:(?P<comma>,)\s*+|\]{_OUTSIDE.pattern})")


def read_json(stream: IO[str], source: str, score: HeaderScore) -> Iterator[Record | BadRecord]:
    """Return the records of a JSON or JSON Lines file.

    The layout is detected from the content, since people use .json and .jsonl for both layouts.
    """
    lines = [line.strip() for line in islice(filter(str.strip, bounded_lines(stream, _CHUNK)), 2)]
    stream.seek(0)
    if len(lines) == 2 and lines[0][0] != "[" and lines[0][-1] not in "[{" and any(map(_is_object, lines)):
        return _read_lines(stream, source, score)
    return _read_values(stream, source, score)


def _is_object(line: str) -> bool:
    try:
        return isinstance(_DECODER.decode(line), dict)
    except (ValueError, RecursionError):
        return False


def _read_lines(stream: IO[str], source: str, score: HeaderScore) -> Iterator[Record | BadRecord]:
    """Yield the records of a JSON Lines file."""
    for number, line in enumerate(bounded_lines(stream, MAX_RECORD_CHARACTERS), 1):
        place = f"{source}, line {number}"
        if len(line) > MAX_RECORD_CHARACTERS:
            yield BadRecord(place, f"longer than the limit of {MAX_RECORD_CHARACTERS:,} characters. Split it up.")
        elif text := line.strip().lstrip("\ufeff"):
            try:
                value = _DECODER.decode(text)
            except (ValueError, RecursionError) as error:
                yield BadRecord(place, f"not valid JSON ({_reason(error)}). Write one whole object a line.")
            else:
                yield from records_in(value, place, score)


def _read_values(stream: IO[str], source: str, score: HeaderScore) -> Iterator[Record | BadRecord]:
    """Yield the records of each top-level value. A list is read item by item, so only one item is in memory."""
    text, at, line, item = "", 0, 1, 0
    while True:
        gap = (_INSIDE if item else _OUTSIDE).match(text, at)
        start = gap.end() if gap else len(text)
        number = item + 1 if not gap or gap.lastgroup == "comma" else int(gap.lastgroup == "opens")
        which = f" (item {number})" if number else ""
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            held, limit = len(text) - at, MAX_FILE_BYTES if number else _MAX_OBJECT_CHARACTERS
            if more := stream.read(min(max(_CHUNK, 3 * held), limit - held)):
                text, at = text[at:] + more, 0
                continue
            stop = getattr(error, "pos", start) if gap else at
            place = f"{source}, line {line + text.count(_BREAK, at, stop)}{which}"
            if held == limit:
                yield BadRecord(place, f"no valid JSON ends within the limit of {held:,} characters. Use JSON Lines.")
            elif number or start < len(text):
                reason = _reason(error) if gap else "Expecting ',' or ']'"
                yield BadRecord(place, f"not valid JSON ({reason}), so nothing after it was read. Correct it.")
            return
        place = f"{source}, line {line + text.count(_BREAK, at, start)}{which}"
        yield from records_in(value, place, score, whole_file=not number)
        line, at, item = line + text.count(_BREAK, at, end), end, number


def _reason(error: BaseException) -> str:
    return "nested too deeply" if isinstance(error, RecursionError) else str(getattr(error, "msg", error))[:100]


def records_in(
    value: object, place: str, score: HeaderScore, *, whole_file: bool = False
) -> Iterator[Record | BadRecord]:
    """Yield the records in a JSON value, which is one record, a table of columns, or a wrapper around a list."""
    if not isinstance(value, dict):
        yield BadRecord(place, f'expected an object such as {{"text": "..."}}, not {value!r:.40}.')
    elif (rows := _rows_of_columns(value, whole_file)) is not None:
        yield from (Record(f"{place}, row {number}", row) for number, row in enumerate(rows, 1))
    elif path := _wrapped_path(value, place, score):
        items = value
        for key in path:
            items = items[key]
        for number, item in enumerate(items, 1):
            yield from records_in(_with_path_prefix(item, path, score), f"{place}, {path[-1]} {number}", score)
    else:
        yield Record(place, value)


def _wrapped_path(value: dict[str, object], place: str, score: HeaderScore) -> tuple[str, ...]:
    """Return the keys that lead to the records of an export such as `{"response": {"results": [...]}}`.

    The result is empty if the value is a record itself.
    """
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
            is_body = score([path[-1]]) and not (usual_columns("id", names) or usual_columns("headline", names))
            # A list in something with a headline may be an article's comments, so it is read only when it is named.
            is_part = plain(path[-1]) in _PARTS or is_body or usual_columns("headline", list(own))
            if plain(path[-1]) in _WRAPPERS or not is_part:
                found.append(path)
        elif score([".".join((*path, name)) for name in names]) and plain(path[-1]) not in _PARTS:
            return path
    if len(found) > 1:
        first, second = (".".join(path) for path in found[:2])
        raise CorpusError(
            f"{place}: both {first!r} and {second!r} hold records. Choose one by the full name of its text, as in "
            f"--text-column {first}.text."
        )
    if found or score(list(taken)) or usual_columns("headline", list(own)):
        return next(iter(found), ())
    # No list has the wanted columns. The likeliest is read, so that the error can list the columns that it has.
    return next((path for path in lists if plain(path[-1]) in _WRAPPERS), ())


def _with_path_prefix(item: object, path: tuple[str, ...], score: HeaderScore) -> object:
    """Add keys such as `response.results.title` to an item of a nested list, if the user named columns that way."""
    if not isinstance(item, dict) or score(list(names := with_dotted_names(item))):
        return item
    prefixed = {".".join((*path, name)): cell for name, cell in names.items()}
    return item | prefixed if score(list(prefixed)) else item


def _lists_of_objects(
    value: dict[str, object], path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], dict[str, object]]]:
    """Yield the path and the first item of each list of objects inside a value."""
    for key, item in value.items():
        if isinstance(item, list) and item and isinstance(item[0], dict):
            yield (*path, key), item[0]
        elif isinstance(item, dict) and len(path) < _MAX_LIST_DEPTH:
            yield from _lists_of_objects(item, (*path, key))


def _rows_of_columns(value: dict[str, object], whole_file: bool) -> list[dict[str, object]] | None:
    """Return the rows of a table that pandas wrote as one object, or None for any other object.

    pandas writes a list for each column, an object for each column, or `columns` beside `data`.
    """
    names = list(value)
    if {"columns", "data"} <= set(names) <= {"columns", "data", "index"}:
        header, rows = value["columns"], value["data"]
        if not (isinstance(header, list) and isinstance(rows, list)):
            return None
        is_table = all(isinstance(row, list) and len(row) == len(header) for row in rows)
        return [dict(zip(map(str, header), row, strict=True)) for row in rows] if is_table else None
    if not names or not value[names[0]]:
        return None
    objects = {name: column for name, column in value.items() if isinstance(column, dict)}
    if len(objects) == len(names):
        index = objects[names[0]].keys()
        is_table = all(map(str.isdecimal, index)) and all(column.keys() == index for column in objects.values())
        return [{name: column[key] for name, column in objects.items()} for key in index] if is_table else None
    lists = {name: column for name, column in value.items() if isinstance(column, list)}
    is_even = len(lists) == len(names) > 1 and len(set(map(len, lists.values()))) == 1
    if is_even and not all(isinstance(column[0], dict) for column in lists.values()) and _is_table(lists, whole_file):
        return [dict(zip(names, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    return None


def _is_table(lists: dict[str, list[object]], whole_file: bool) -> bool:
    """Return whether lists of equal length are the columns of a table.

    They can also be one document's sentences, with a value such as a label for each.
    """
    names = list(lists)
    if usual_columns("id", names) or usual_columns("headline", names) or not (texts := usual_columns("text", names)):
        return True
    are_parts = plain(texts[0]) in _PARTS or first_named(("label", "labels"), names)
    return isinstance(lists[texts[0]][0], list) or (whole_file and not are_parts)
