"""Text files in the encodings that people really save them in."""

import codecs
import io
import logging
import re
from typing import IO

from .errors import CorpusError

logger = logging.getLogger(__name__)

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_CHUNK = 2**20
# The name of an error handler that reads each undecodable byte as Windows-1252.
STRAY_BYTES = "discourse_hf.cp1252"


class NotTextError(CorpusError):
    """A file is binary, or in an encoding that cannot be guessed."""


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    byte = bytes(error.object[error.start : error.start + 1])
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error(STRAY_BYTES, _as_windows_1252)


def open_text(stream: IO[bytes], source: str, encoding: str | None = None) -> io.TextIOWrapper:
    """Read a seekable stream as text, with every line ending turned into `\\n` and no byte-order mark.

    Without `encoding`: UTF-8, UTF-16 or UTF-32; failing those Windows-1252, with a warning.
    """
    errors = "strict"
    if encoding is None:
        encoding, errors = _detect(stream, source)
        stream.seek(0)
    return io.TextIOWrapper(stream, "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding, errors)


def decode(data: bytes, source: str) -> str:
    return open_text(io.BytesIO(data), source).read()


def _detect(stream: IO[bytes], source: str) -> tuple[str, str]:
    chunk = stream.read(_CHUNK)
    for mark, encoding in _MARKS:
        if chunk.startswith(mark):
            return encoding, "strict"
    even, odd = chunk[0::2].count(0), chunk[1::2].count(0)
    if max(even, odd) > max(len(chunk) / 8, 10 * min(even, odd)):
        return "utf-16-le" if odd > even else "utf-16-be", "strict"
    if len(re.findall(b"[\x00-\x08\x0e-\x19]", chunk[:4096])) > max(2, len(chunk[:4096]) / 50):
        raise NotTextError(f"{source} is not a text file. Save it as UTF-8 text, or give it its real extension.")

    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    total = stray = beyond_ascii = 0
    try:
        while chunk:
            text = decoder.decode(chunk)
            total += len(text)
            if not text.isascii():
                stray += len(_STRAY_BYTE.findall(text))
                beyond_ascii += len(text) - len(text.encode("ascii", "ignore"))
            chunk = stream.read(_CHUNK)
    except EOFError:  # a gzip file cut short; its reader reports that when it gets there
        pass
    stray += len(decoder.decode(b"", final=True))
    if not stray:
        return "utf-8", "strict"
    if stray > max(20, 0.3 * total):
        raise NotTextError(f"{source} is neither UTF-8 nor Western text. Save it as UTF-8, or name its encoding.")
    # Where most accented characters are valid UTF-8, only the stray bytes are read as Windows-1252.
    mostly_utf8 = beyond_ascii - stray >= stray
    logger.warning(
        "%s is not valid UTF-8; reading %s as Windows-1252", source, f"{stray} bytes" if mostly_utf8 else "it"
    )
    return "utf-8" if mostly_utf8 else "cp1252", STRAY_BYTES
