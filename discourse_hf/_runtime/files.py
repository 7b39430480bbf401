"""Writing so that no work is lost: whole files or none, one writer at a time, and the same settings on resuming."""

import errno
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout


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


def first_difference(before: Mapping[str, Any], now: Mapping[str, Any]) -> str | None:
    """Compares two records of what a run depends on. A key that an earlier release did not record is let through."""
    for key, value in json.loads(json.dumps(now)).items():
        if before.get(key, value) != value:
            return f"{key} = {before[key]}, and this run has {value}"
    return None


@contextmanager
def sole_writer(target: Path, *, is_folder: bool = False, wait: bool = False) -> Iterator[None]:
    """The system releases the lock of a run that is killed, so a file that it leaves behind blocks nobody. A folder
    that is made for the lock goes again if nothing else has come into it."""
    if is_folder and target.is_file():
        raise ValueError(f"{target} is a file. Name a folder.")
    lock_file = target / ".lock" if is_folder else target.with_name(f".{target.name}.lock")
    lock, is_new = FileLock(lock_file), not lock_file.parent.exists()
    try:
        lock.acquire(timeout=-1 if wait else 0)
    except Timeout:
        raise ValueError(f"another run is writing {target}. Wait for it, or stop it first.") from None
    try:
        yield
    finally:
        # While it is still held. Windows refuses that, and deletes the file on release.
        with suppress(OSError):
            lock_file.unlink()
        lock.release()
        if is_new:
            with suppress(OSError):
                lock_file.parent.rmdir()
