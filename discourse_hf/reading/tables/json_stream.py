"""The values of a JSON file of any size, one at a time, through ijson."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import IO, Any

import ijson

from .records import MAX_RECORD_CHARACTERS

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
