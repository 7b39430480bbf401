"""JSON Lines, and JSON files of any size: their values, one at a time through ijson, and the records in those."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import IO, Any

import ijson

from ..cells import with_dotted_names
from ..columns import first_named, plain, usual_columns
from ..decoding import bounded_lines
from ..errors import CorpusError
from .records import MAX_RECORD_CHARACTERS, BadRecord, HeaderScore, Record

_CHUNK = 2**18
_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+(?:"|\\?\Z))', re.DOTALL)
_WHOLE_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"', re.DOTALL)
# What Python's json module and people write, and a strict parser refuses.
_IN_STRINGS = re.compile(
    r"\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<half>u[dD][89a-fA-F]\w\w)|.)|(?P<control>[\x00-\x1f])", re.DOTALL
)
_NOT_NUMBERS = re.compile("NaN|-?Infinity")
_LAST_COMMA = re.compile(r",(?=\s*+[\]}])|[\ufeff\x1a]")
_NO_COMMA = re.compile(r"(?<=[}\]])(?=\s*+[{\[])")
JsonError = (ijson.JSONError, ValueError, RecursionError)
_DEEPEST_LIST = 4
_PARTS = ("sentences", "paragraphs")
_WRAPPERS = ("articles", "results", "docs", "documents", "items", "data", "records", "hits", "posts", "stories", "rows")
_ASIDES = ("comments", "replies", "related", "quotes", "images", "captions", "annotations", "entities", "links")
_SHORTEST_BODY_WORDS = 10
_TWO_SENTENCES = re.compile(r"[a-z]{4}[.!?]\s+[A-Z]")
# Not strict: a raw tab inside a string harms nothing.
_DECODER = json.JSONDecoder(strict=False)
_LONG_LINE = 2**18


class JsonStream:
    """`line` is the line on which the latest value began."""

    def __init__(self, stream: IO[str]) -> None:
        stream.seek(0)
        self.line = self._line_read = 1
        self._held = 0
        self._events = self._parse(stream)

    def values(self, path: Sequence[str] = ()) -> Iterator[Any]:
        """Each value at the top of the file, or under the keys of `path`. A list there gives its items."""
        next(self._events)
        for event in self._until("end_array"):
            yield from self._below(*event, path)
        next(self._events, None)

    def outline(self) -> Any:
        """The file's value with only the first item of each list; None if the file holds several values."""
        next(self._events)
        first = self._build(*next(self._events), outline=True)
        return first if next(self._events)[0] == "end_array" else None

    def _below(self, kind: str, value: Any, path: Sequence[str]) -> Iterator[Any]:
        if path:
            for _, key in self._until("end_map"):
                if key == path[0]:
                    yield from self._below(*next(self._events), path[1:])
                else:
                    self._build(*next(self._events), outline=True)
            return
        for event in self._until("end_array") if kind == "start_array" else [(kind, value)]:
            self.line, self._held = self._line_read, 0
            yield self._build(*event)

    def _build(self, kind: str, value: Any, outline: bool = False) -> Any:
        if kind == "start_map":
            return {key: self._build(*next(self._events), outline) for _, key in self._until("end_map")}
        if kind != "start_array":
            return float(value) if isinstance(value, Decimal) else value
        items: list[Any] = []
        for event in self._until("end_array"):
            held, item = self._held, self._build(*event, outline)
            if outline and items:
                self._held = held
            else:
                items.append(item)
        return items

    def _until(self, end: str) -> Iterator[tuple[str, Any]]:
        while (event := next(self._events))[0] != end:
            yield event

    def _parse(self, stream: IO[str]) -> Iterator[tuple[str, Any]]:
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events)
        for piece in _strict_json(stream):
            for line in piece.encode("utf-8", "replace").splitlines(keepends=True):
                try:
                    parser.send(line)
                finally:  # what came before an error is whole
                    for event in events:
                        self._held += len(event[1]) + 1 if isinstance(event[1], str) else 1
                        _check_size(self._held)
                        yield event
                    events.clear()
                self._line_read += line.endswith(b"\n")
        parser.close()


def _check_size(size: int) -> None:
    if size > MAX_RECORD_CHARACTERS:
        raise ValueError(f"an item is beyond the limit of {MAX_RECORD_CHARACTERS:,} characters")


def _strict_json(stream: IO[str]) -> Iterator[str]:
    """The file's values as one list, in pieces that end after a string."""
    rest = "["
    while more := stream.read(max(_CHUNK, len(rest))):
        parts = _STRING.split(rest + more)
        # The last string may go on in the next chunk, and so may whatever follows the last whole one.
        end = len(parts) - (3 if len(parts) > 1 and not _WHOLE_STRING.fullmatch(parts[-2]) else 1)
        rest = "".join(parts[end:])
        yield _mended(parts[:end])
        _check_size(len(rest))
    yield _mended(_STRING.split(rest + "]"))


def _mended(parts: list[str]) -> str:
    """`parts` holds what stands between strings, and the strings, by turns."""
    parts[::2] = (
        part if len(part) < 2 else _NO_COMMA.sub(",", _LAST_COMMA.sub("", _NOT_NUMBERS.sub("null", part)))
        for part in parts[::2]
    )
    parts[1::2] = (_IN_STRINGS.sub(_escaped, part) for part in parts[1::2])
    return "".join(parts)


def _escaped(match: re.Match[str]) -> str:
    return "\ufffd" if match["half"] else f"\\u{ord(match[0]):04x}" if match["control"] else match[0]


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


def read_json(stream: IO[str], source: str, score: HeaderScore) -> Iterator[Record | BadRecord]:
    """The layout is told from the content, since .json and .jsonl are both used for each."""
    lines = [line.strip() for line in islice(filter(str.strip, bounded_lines(stream, _LONG_LINE)), 2)]
    stream.seek(0)
    if not lines:
        return
    first, is_long = lines[0], len(lines[0]) >= _LONG_LINE
    # An object that goes on over several lines, rather than a first record that is broken or very long.
    spread = first[-1] in "{[," and not is_long and not _is_object(first)
    spread = spread and (first[-1] != "," or not _is_object(lines[-1]))
    if first[0] == "[" or (first[0] == "{" and (spread or (is_long and len(lines) == 1))):
        yield from _read_values(stream, source, score, is_object=first[0] == "{")
    else:
        yield from _read_lines(stream, source, score)


def _is_object(line: str) -> bool:
    try:
        return isinstance(_DECODER.decode(line.rstrip(",")), dict)
    except (ValueError, RecursionError):
        return False


def _read_lines(stream: IO[str], source: str, score: HeaderScore) -> Iterator[Record | BadRecord]:
    for number, line in enumerate(bounded_lines(stream, MAX_RECORD_CHARACTERS), 1):
        place = f"{source}, line {number}"
        if len(line) > MAX_RECORD_CHARACTERS:
            yield BadRecord(place, f"longer than the limit of {MAX_RECORD_CHARACTERS:,} characters. Split it up.")
        elif text := line.strip().lstrip("\ufeff").rstrip(",\x1a"):
            try:
                value = _DECODER.decode(text)
            except (ValueError, RecursionError) as error:
                yield BadRecord(place, f"not valid JSON ({_reason(error)}). Write one whole object a line.")
            else:
                yield from records_in(value, place, score)


def _read_values(stream: IO[str], source: str, score: HeaderScore, *, is_object: bool) -> Iterator[Record | BadRecord]:
    """Only one record is held at a time. For that, a first pass over an object finds the list that it may wrap."""
    outline = None
    with suppress(*JsonError):  # which the second pass reports
        outline = JsonStream(stream).outline() if is_object else None
    path = wrapped_path(outline, source, score) if outline else ()
    parser, count = JsonStream(stream), 0
    values = parser.values(path)
    while True:
        count += 1
        try:
            value = next(values)
        except StopIteration:
            return
        except UnicodeError:
            raise
        except JsonError as error:
            yield BadRecord(
                f"{source}, line {parser.line} (item {count})",
                f"not valid JSON ({_reason(error)}), so nothing after it was read. Repair it, or use JSON Lines.",
            )
            return
        item = as_named(value, path, score) if path else value
        yield from records_in(item, f"{source}, line {parser.line} (item {count})", score)


def _reason(error: BaseException) -> str:
    if isinstance(error, RecursionError):
        return "nested too deeply"
    return str(getattr(error, "msg", error)).split("\n")[0].rstrip(".")[:100]
