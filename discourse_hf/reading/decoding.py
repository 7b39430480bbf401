"""This module decodes bytes into text."""

import codecs
import io
import logging
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import chardet
from chardet import EncodingEra

from .errors import UnreadableError

logger = logging.getLogger(__name__)

EXAMINED_BYTES = 16 * 2**20
# chardet has this confidence in an encoding that a page declares, and less in one that it detects from the bytes.
_DECLARED_CONFIDENCE = 0.95
# `open_text` deals with the byte-order mark, and what is called Shift JIS is written in Windows' form of it.
_READ_AS = {"utf-8-sig": "utf-8", "shift_jis": "cp932", "shift_jis_2004": "cp932"}


def encoding_of(stream: IO[bytes], source: str) -> str:
    """Return the name of a stream's encoding, as chardet detects it, and leave the stream at its start."""
    start = bytearray()
    with suppress(EOFError):  # a gzip file that is cut short is reported when its reader gets there
        while len(start) < EXAMINED_BYTES and (block := stream.read(2**16)):
            start += block
    stream.seek(0)
    found = chardet.detect(
        start,
        max_bytes=EXAMINED_BYTES - 1,  # so that a character which the cut has halved is no error
        encoding_era=EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO,
        prefer_superset=True,  # as browsers do: a page that declares EUC-KR is written in cp949
        compat_names=False,
        no_match_encoding=None,
    )
    if (encoding := found["encoding"]) is None:
        problem = "not a text file. Name its encoding with --encoding, or give it its real extension."
        raise UnreadableError(source, problem)
    if encoding == "cp1252" and start.isascii():  # accents may follow beyond the examined bytes
        return "utf-8"
    if not encoding.startswith("utf") and found["confidence"] < _DECLARED_CONFIDENCE:
        logger.warning("%s is not UTF-8, and is read as %s. If letters look wrong, give --encoding", source, encoding)
    return _READ_AS.get(encoding, encoding)


def open_text(
    stream: IO[bytes], source: str, encoding: str | None = None, *, as_stored: bool = False
) -> io.TextIOWrapper:
    """Read a seekable stream as text. Unless `as_stored`, every line ends in `\\n` and there is no byte-order mark."""
    encoding = codecs.lookup(encoding or encoding_of(stream, source)).name
    if as_stored:
        return io.TextIOWrapper(stream, encoding, newline="")
    return io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding)


def decode(data: bytes, source: str) -> str:
    """Return the bytes as text, in the encoding that is detected."""
    return open_text(io.BytesIO(data), source).read()


def bounded_lines(stream: IO[str], limit: int) -> Iterator[str]:
    """Yield the lines of a stream. A line that is longer than `limit` is cut after `limit + 1` characters."""
    while line := stream.readline(limit + 1):
        yield line
        while len(line) > limit and not line.endswith("\n"):
            line = stream.readline(limit + 1)
