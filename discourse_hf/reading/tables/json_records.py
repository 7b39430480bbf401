"""JSON Lines, and JSON files."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO

from ..decoding import bounded_lines
from .json_shapes import as_named, records_in, wrapped_path
from .json_stream import JsonError, JsonStream
from .records import MAX_RECORD_CHARACTERS, BadRecord, HeaderScore, Record

# Not strict: a raw tab inside a string harms nothing.
_DECODER = json.JSONDecoder(strict=False)
_LONG_LINE = 2**18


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
