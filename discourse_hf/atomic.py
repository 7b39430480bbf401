"""Writing a file or a folder so that nobody ever finds half of it."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def no_room(path: Path, error: BaseException) -> OSError:
    return OSError(f"{path} could not be written ({error}). Make room on its disk, or choose another place.")


@contextmanager
def naming_a_full_disk(path: Path) -> Iterator[None]:
    """The system's own message does not say which file was being written."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise no_room(path, error) from error
        raise


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """A path to write a file or a folder to, which takes the place of `path` when the block ends without an error.

    It is hidden, lies beside `path`, ends in `.partial` and is never shared by two writers. What is replaced keeps its
    permissions, and a symbolic link stays one.
    """
    path = Path(os.path.realpath(path))
    partial = path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex}.partial")
    earlier = partial.with_suffix(".earlier")
    try:
        with naming_a_full_disk(path):
            yield partial
        if path.exists():
            shutil.copymode(path, partial)
        # One folder cannot be renamed over another, so the old one steps aside, whole, until the new one stands.
        if partial.is_dir() and path.is_dir():
            path.rename(earlier)
        partial.replace(path)
        shutil.rmtree(earlier, ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        with suppress(OSError):
            partial.unlink()
