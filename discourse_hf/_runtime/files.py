"""This module writes files atomically, allows one writer at a time, and records a run's settings.

Tagging keeps its record with its output, training and distillation in each checkpoint, a search with its trials, and
`augment` on its file's first line.
"""

import errno
import glob
import json
import logging
import os
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

from ..models.errors import UserError

logger = logging.getLogger(__name__)

# These are the seconds to wait after each refused rename. Virus scanners and sync clients hold a new file for a moment.
_RENAME_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)
# A file system without locks answers with one of these error codes.
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)
# On such a file system, a lease is taken over if its holder has not renewed it for this many seconds.
_LEASE_SECONDS = 60.0
_SECONDS_OF_SILENT_WAITING = 5.0


def no_room(path: Path, error: BaseException) -> OSError:
    """Return the error for a disk that is full."""
    return OSError(f"{path} could not be written ({error}). Make room on its disk, or choose another place.")


@contextmanager
def naming_a_full_disk(path: Path) -> Iterator[None]:
    """Add the file's name to the error for a full disk, since the system's own message lacks it."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise no_room(path, error) from error
        raise


def _rename(source: Path, target: Path) -> None:
    """Rename a file or a folder, and try again for a few seconds if the system refuses."""
    for pause in _RENAME_PAUSES:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def check_replaceable(path: Path) -> None:
    """Refuse a file that another program holds open.

    Windows cannot replace such a file. It cannot rename the file to its own name either, which is the test.
    """
    try:
        if path.is_file():
            _rename(path, path)
    except PermissionError as error:
        raise OSError(f"{path} cannot be replaced. Close the program that has it open, such as Excel.") from error


def make_private_folder(folder: Path) -> None:
    """Make a folder that only its owner can enter."""
    # On Windows this mode sets an access list, which a file would keep after it was moved out of the folder.
    folder.mkdir(mode=0o700 if os.name == "posix" else 0o777, exist_ok=True)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or a folder, which replaces `path` when the block ends without an error.

    The temporary path is in a private, hidden folder beside `path`, whose name ends in `.partial`. The replacement
    keeps the permissions of the original, and a symbolic link remains a link.
    """
    path = Path(os.path.realpath(path))
    holder = path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex}.partial")
    new = holder / "new"
    try:
        with naming_a_full_disk(path):
            make_private_folder(holder)
            if path.is_file():
                new.touch(mode=0o600)
            yield new
        check_replaceable(path)
        if path.exists():
            shutil.copymode(path, new)
        if new.is_dir():
            _replace_folder(new, path, holder.with_suffix(".earlier"))
        else:
            _rename(new, path)
    finally:
        shutil.rmtree(holder, ignore_errors=True)


def _replace_folder(new: Path, path: Path, aside: Path) -> None:
    """Put a new folder in the place of `path`. If that fails, keep both the old and the new one, and say where."""
    try:
        # One folder cannot be renamed over another, so the old one is moved aside until the new one is in place.
        if path.is_dir():
            _rename(path, aside)
        _rename(new, path)
    except PermissionError as error:
        # The new folder is copied, since the system has just refused to move it. It may hold hours of training.
        rescued = shutil.copytree(new, path.with_name(f"{path.name}.new-{uuid.uuid4().hex[:6]}"))
        with suppress(PermissionError):
            _put_back(aside, path)
        old = f" The old one is in {aside}." if aside.exists() else ""
        raise OSError(
            f"{path} could not be replaced ({error}), so the new one is in {rescued}.{old} Close the programs that "
            "use the folder, and rename it."
        ) from error
    except BaseException:
        _put_back(aside, path)
        raise
    shutil.rmtree(aside, ignore_errors=True)


def _put_back(aside: Path, path: Path) -> None:
    """Move the old folder back to `path`, if nothing has taken its place."""
    if aside.exists() and not path.exists():
        _rename(aside, path)


def remove_partial_writes(path: Path) -> None:
    """Delete what killed writers of `path` have left. The caller must be its sole writer."""
    path = Path(os.path.realpath(path))
    for leftover in path.parent.glob(f".{glob.escape(path.name[:100])}.{'[0-9a-f]' * 32}.partial"):
        if leftover.is_dir():
            shutil.rmtree(leftover, ignore_errors=True)
        else:
            leftover.unlink(missing_ok=True)


def write_record(path: Path, record: Mapping[str, object]) -> None:
    """Write a JSON object. A kill leaves the earlier file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        partial.write_text(json.dumps(record) + "\n", encoding="utf-8")


def read_record(path: Path) -> dict[str, Any]:
    """Read a JSON object that `write_record` wrote."""
    try:
        record = json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Copy it again, or repeat the run.") from error
    if not isinstance(record, dict):
        raise UserError(f"{path} was not written by discourse-hf. Name the folder of a run or a search.")
    return record


def check_same_run(run: Path, record: Mapping[str, object], settings: Mapping[str, object], *, otherwise: str) -> None:
    """Refuse to continue `run` if the `settings` differ from its `record`.

    `otherwise` tells the user how to start again. A setting that an earlier release did not record is not compared.
    """
    stored, wanted = json.loads(json.dumps([record, settings], default=str))
    for name, before, now in _differences(stored, {name: wanted[name] for name in wanted if name in stored}):
        raise UserError(
            f"cannot resume {run}: it was begun with {name} = {before}, and this run has {now}. Repeat the first "
            f"command on the same data, or {otherwise}."
        )


def _differences(stored: dict[str, object], wanted: dict[str, object]) -> Iterator[tuple[str, object, object]]:
    """Yield each changed setting's name and its two values. A setting inside another has a dotted name."""
    for name, now in wanted.items():
        if isinstance(before := stored.get(name), dict) and isinstance(now, dict):
            inner = _differences(before, dict.fromkeys(before) | now)
            yield from ((f"{name}.{key}", old, new) for key, old, new in inner)
        elif before != now:
            yield name, before, now


@contextmanager
def sole_writer(target: Path, *, is_folder: bool = False, wait: bool = False) -> Iterator[None]:
    """Hold the lock of a file or a folder. If another run holds it, `wait` for that run, or else refuse.

    A killed run blocks nobody for long. A folder that was created for the lock is removed again if it is still empty.
    """
    if is_folder and target.is_file():
        raise UserError(f"{target} is a file. Name a folder.")
    lock_file = target / ".lock" if is_folder else target.with_name(f".{target.name}.lock")
    is_new = not lock_file.parent.exists()
    lock = _acquire_lock(lock_file, target, wait=wait)
    try:
        yield
    finally:
        # The file is deleted while it is still locked, and filelock never accepts a lock on a deleted file. Windows
        # refuses this, and deletes the file on release. A lease has a file of its own, which only filelock deletes.
        with suppress(OSError):
            lock_file.unlink()
        lock.release()
        if is_new:
            with suppress(OSError):
                lock_file.parent.rmdir()


def _acquire_lock(lock_file: Path, target: Path, *, wait: bool) -> BaseFileLock:
    """Take the system's lock, which ends with its process. On a file system without locks, take a lease."""
    try:
        return _wait_for(FileLock(lock_file, fallback_to_soft=False), target, None if wait else 0)
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
    # Only watching a lease for its whole duration tells a killed holder on another machine from a live one.
    lease = SoftFileLease(lock_file.with_name(f"{lock_file.name}.lease"), lease_duration=_LEASE_SECONDS)
    return _wait_for(lease, target, None if wait else 1.5 * _LEASE_SECONDS)


def _wait_for(lock: BaseFileLock, target: Path, seconds: float | None) -> BaseFileLock:
    """Acquire the lock within `seconds`, or without a limit if that is None. Log a warning if it takes a while."""
    with suppress(Timeout):
        lock.acquire(
            timeout=_SECONDS_OF_SILENT_WAITING if seconds is None else min(seconds, _SECONDS_OF_SILENT_WAITING)
        )
        return lock
    if seconds != 0:
        logger.warning("Waiting for another run to release %s.", lock.lock_file)
        with suppress(Timeout):
            lock.acquire(timeout=-1 if seconds is None else seconds)
            return lock
    raise UserError(f"another run is writing {target}. Wait for it, or stop it first.")
