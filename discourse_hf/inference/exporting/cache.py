"""This module keeps the exports that `--fast` makes, so that each model is exported only once on a machine."""

import logging
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import cached_assets_path

from ..._runtime.files import atomic_write, sole_writer
from .file_names import MODEL_FILE, WEIGHTS_FILE

logger = logging.getLogger(__name__)

# All of the bundled models together take about a third of this.
MAX_BYTES = 2 * 10**9
_CHECKSUM_FILE = "checksum"
_KEY_LENGTH = 32
_BYTES_AT_ONCE = 2**20


@contextmanager
def cached_export(key: str, export: Callable[[Path], None]) -> Iterator[Path]:
    """Yield the folder of the export that a hexadecimal key names. `export` fills a folder if there is no such one.

    A damaged entry is made again. If the cache cannot be written, the export is made in a temporary folder.
    """
    try:
        entry = _entry(key, export)
    except OSError as error:
        logger.warning("Cannot cache the model for --fast (%s). Set HF_ASSETS_CACHE to a folder with room.", error)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            export(Path(scratch))
            yield Path(scratch)
    else:
        yield entry


def _entry(key: str, export: Callable[[Path], None]) -> Path:
    """Return a whole entry. Of several processes that start together, one makes it while the others wait."""
    entry = cached_assets_path("discourse_hf", subfolder="int8") / key[:_KEY_LENGTH]
    # The time of the last use decides which entries are deleted first. A read-only cache is used as it is.
    with suppress(OSError):
        os.utime(entry)
    if _is_whole(entry):
        return entry
    with sole_writer(entry.parent, is_folder=True, wait=True):
        if not _is_whole(entry):
            with atomic_write(entry) as partial:
                partial.mkdir()
                export(partial)
                (partial / _CHECKSUM_FILE).write_bytes(_checksum(partial))
            _delete_oldest(keep=entry)
    return entry


def _checksum(folder: Path) -> bytes:
    checksum = 0
    for name in (MODEL_FILE, WEIGHTS_FILE):
        with (folder / name).open("rb") as file:
            while block := file.read(_BYTES_AT_ONCE):
                checksum = zlib.crc32(block, checksum)
    return str(checksum).encode()


def _is_whole(entry: Path) -> bool:
    with suppress(OSError):
        return (entry / _CHECKSUM_FILE).read_bytes() == _checksum(entry)
    return False


def _delete_oldest(*, keep: Path) -> None:
    """Delete what killed writers have left, and the least recently used entries beyond the cache's limit."""
    pattern = "[0-9a-f]" * _KEY_LENGTH
    for leftover in keep.parent.glob(f".{pattern}.*"):
        shutil.rmtree(leftover, ignore_errors=True)
    others = sorted(set(keep.parent.glob(pattern)) - {keep}, key=os.path.getmtime, reverse=True)
    room = MAX_BYTES - _size(keep)
    for entry in others:
        room -= _size(entry)
        if room < 0:
            shutil.rmtree(entry, ignore_errors=True)


def _size(entry: Path) -> int:
    return sum(path.stat().st_size for path in entry.iterdir())
