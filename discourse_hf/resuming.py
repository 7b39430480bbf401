"""The guards of every run that can be continued: one writer at a time, and the same settings as before."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout


def first_difference(before: Mapping[str, Any], now: Mapping[str, Any]) -> str | None:
    """Compares two records of what a run depends on. A key that an earlier release did not record is let through."""
    for key, value in json.loads(json.dumps(now)).items():
        if before.get(key, value) != value:
            return f"{key} = {before[key]}, and this run has {value}"
    return None


@contextmanager
def sole_writer(target: Path, *, is_folder: bool = False) -> Iterator[None]:
    """The system releases the lock of a run that is killed, so a file that it leaves behind blocks nobody. A folder
    that is made for the lock goes again if nothing else has come into it."""
    if is_folder and target.is_file():
        raise ValueError(f"{target} is a file. Name a folder.")
    lock_file = target / ".lock" if is_folder else target.with_name(f".{target.name}.lock")
    lock, is_new = FileLock(lock_file), not lock_file.parent.exists()
    try:
        lock.acquire(timeout=0)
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
