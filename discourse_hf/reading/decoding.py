"""From bytes to text."""

import codecs
import io
import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from charset_normalizer import from_bytes

from .errors import UnreadableError

logger = logging.getLogger(__name__)

_SAMPLE = 2**16
_NARROW = ["utf_8", "utf_16", "utf_32", "cp1252"]
# Any even number of bytes can pass for these, so they are likely only where many bytes are zero.
_WIDE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]


def open_text(
    stream: IO[bytes], source: str, encoding: str | None = None, *, as_stored: bool = False
) -> io.TextIOWrapper:
    """Read a seekable stream as text. Unless `as_stored`, every line ends in `\\n` and there is no byte-order mark."""
    encoding = codecs.lookup(encoding or _encoding_of(stream, source)).name
    if as_stored:
        return io.TextIOWrapper(stream, encoding, newline="")
    return io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding)


def decode(data: bytes, source: str) -> str:
    return open_text(io.BytesIO(data), source).read()


def bounded_lines(stream: IO[str], limit: int) -> Iterator[str]:
    """Of a line beyond `limit`, only one character more than that is held."""
    while line := stream.readline(limit + 1):
        yield line
        while len(line) > limit and not line.endswith("\n"):
            line = stream.readline(limit + 1)


def _encoding_of(stream: IO[bytes], source: str) -> str:
    sample = _sample(stream)
    likely = _WIDE if sample.count(0) > len(sample) / 8 else _NARROW
    matches = from_bytes(sample, cp_isolation=likely, threshold=math.inf, preemptive_behaviour=False)
    # The library's own ranking can put Windows-1252 above valid UTF-8, as in a file of markup with a few dashes.
    match = matches.best() if likely is _WIDE else min(matches, key=lambda m: likely.index(m.encoding), default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos >= 1):
        raise UnreadableError(
            source,
            "not a text file in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, name its encoding with --encoding, "
            "or give it its real extension.",
        )
    if match.encoding == "cp1252":
        logger.warning("%s is not valid UTF-8; reading it as Windows-1252. If that is wrong, give --encoding", source)
    return match.encoding


def _sample(stream: IO[bytes]) -> bytes:
    """The first block that is more than plain ASCII, cut between two characters."""
    block = stream.read(_SAMPLE)
    with suppress(EOFError):  # a gzip file that is cut short is reported when its reader gets there
        while block.isascii() and b"\0" not in block and (following := stream.read(_SAMPLE)):
            block = following
    stream.seek(0)
    if len(block) < _SAMPLE:
        return block
    ends = range(_SAMPLE - 4, 0, -4)
    # No UTF-8 sequence and no pair of surrogates goes on past such an end.
    whole = (end for end in ends if block[end] >> 6 != 2 and all(byte >> 2 != 0x36 for byte in block[end - 2 : end]))
    return block[: next(whole, _SAMPLE)]
