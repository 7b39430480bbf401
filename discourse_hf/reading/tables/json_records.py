"""JSON Lines, and JSON as a list of objects, one object, or an object around such a list."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from ..errors import CorpusError
from .records import MAX_RECORD_CHARACTERS, BadRecord, HeaderScore, Record

# Not strict: a raw tab inside a string harms nothing.
_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,\ufeff]*")
_CHUNK = 2**18


def read_json(stream: IO[str], source: str, score: HeaderScore) -> Iterator[Record | BadRecord]:
    """The layout is told from the content, since .json and .jsonl are both used for each."""
    lines = [line.rstrip() for line in islice(filter(str.strip, iter(lambda: stream.readline(_CHUNK), "")), 2)]
    stream.seek(0)
    if not lines:
        return
    first = lines[0].lstrip()
    # An object that goes on over several lines, rather than a first record that is broken or very long.
    spread = first[0] == "{" and first[-1] in "{[," and len(lines[0]) < _CHUNK and not _is_object(first)
    spread = spread and (first[-1] != "," or not _is_object(lines[-1]))
    yield from (_read_values if first[0] == "[" or spread else _read_lines)(stream, source, score)


def _is_object(line: str) -> bool:
    try:
        return isinstance(_DECODER.decode(line.rstrip(",")), dict)
    except (ValueError, RecursionError):
        return False


def _read_lines(stream: IO[str], source: str, score: HeaderScore) -> Iterator[Record | BadRecord]:
    number = 0
    while line := stream.readline(MAX_RECORD_CHARACTERS + 1):
        number += 1
        place = f"{source}, line {number}"
        if len(line) > MAX_RECORD_CHARACTERS:
            while line and not line.endswith("\n"):
                line = stream.readline(_CHUNK)
            yield BadRecord(place, f"longer than the limit of {MAX_RECORD_CHARACTERS:,} characters. Split it up.")
        elif text := line.strip().lstrip("\ufeff").rstrip(",\x1a"):
            try:
                value = _DECODER.decode(text)
            except (ValueError, RecursionError) as error:
                yield BadRecord(place, f"not valid JSON ({_reason(error)}). Write one whole object a line.")
            else:
                yield from _records(value, place, score)


def _read_values(stream: IO[str], source: str, score: HeaderScore) -> Iterator[Record | BadRecord]:
    """Values one after the other, inside a list or not, holding only one of them in memory."""
    buffer, position, line, count, in_list = "", 0, 1, 0, False
    while True:
        start = _BETWEEN.match(buffer, position).end()  # type: ignore[union-attr]
        line += buffer.count("\n", position, start)
        position, place = start, f"{source}, line {line} (item {count + 1})"
        if buffer[start : start + 1] == ("]" if in_list else "["):
            in_list, position = not in_list, start + 1
            continue
        try:
            value, position = _DECODER.raw_decode(buffer, start)
        except (ValueError, RecursionError) as error:
            held = len(buffer) - start
            if held <= MAX_RECORD_CHARACTERS and (more := stream.read(max(_CHUNK, held))):
                buffer, position = buffer[start:] + more, 0
                continue
            if held or in_list:
                reason = (
                    f"{_reason(error)}, or an item beyond {MAX_RECORD_CHARACTERS:,} characters"
                    if held
                    else "no closing ]"
                )
                yield BadRecord(
                    place, f"not valid JSON ({reason}), so nothing after it was read. Repair it, or use JSON Lines."
                )
            return
        line += buffer.count("\n", start, position)
        count += 1
        yield from _records(value, place, score)


def _reason(error: Exception) -> str:
    return "nested too deeply" if isinstance(error, RecursionError) else str(getattr(error, "msg", error))


def _records(value: Any, place: str, score: HeaderScore) -> Iterator[Record | BadRecord]:
    if not isinstance(value, dict):
        yield BadRecord(place, f'expected an object such as {{"text": "..."}}, not {value!r:.40}.')
        return
    # An export often wraps its records: {"status": "ok", "articles": [...]}.
    wrapped = [
        key
        for key, items in value.items()
        if isinstance(items, list) and items and isinstance(items[0], dict) and score(list(items[0]))
    ]
    if not wrapped or score([key for key in value if key not in wrapped]) or wrapped == ["sentences"]:
        yield Record(place, value)
    elif len(wrapped) > 1:
        raise CorpusError(
            f"{place}: both {wrapped[0]!r} and {wrapped[1]!r} hold records. Save one of them as its own file."
        )
    else:
        for number, item in enumerate(value[wrapped[0]], 1):
            yield from _records(item, f"{place}, {wrapped[0]} {number}", score)
