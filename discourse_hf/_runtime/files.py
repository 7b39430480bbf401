"""Writing so that no work is lost: whole files or none, one writer at a time, and the record of a run's settings.

Tagging keeps its record among its parts, training and distillation in each checkpoint, a search with its trials, and
`augment` on its file's first line.
"""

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

from ..models.errors import UserError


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


def check_replaceable(path: Path) -> None:
    """Windows cannot replace a file that a program holds open, and refuses to give it its own name just the same."""
    try:
        if path.is_file():
            path.rename(path)
    except PermissionError as error:
        raise OSError(f"{path} cannot be replaced. Close the program that has it open, such as Excel.") from error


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
        check_replaceable(path)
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


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    """A kill leaves the earlier file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        partial.write_text(json.dumps(record) + "\n", encoding="utf-8")


def read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Copy it again, or repeat the run.") from error
    if not isinstance(record, dict):
        raise UserError(f"{path} was not written by discourse-hf. Name the folder of a run or a search.")
    return record


def check_same_run(run: Path, record: Mapping[str, Any], settings: Mapping[str, Any], *, otherwise: str) -> None:
    """Refuses to continue `run` with other `settings` than its `record` has, and names the way to start anew.

    A setting that an earlier release did not record is let through.
    """
    stored, wanted = json.loads(json.dumps([record, settings], default=str))
    for name, before, now in _differences(stored, {name: wanted[name] for name in wanted if name in stored}):
        raise UserError(
            f"cannot resume {run}: it was begun with {name} = {before}, and this run has {now}. Repeat the first "
            f"command on the same data, or {otherwise}."
        )


def _differences(stored: dict[str, Any], wanted: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    """A setting inside another has a dotted name."""
    for name, now in wanted.items():
        if isinstance(before := stored.get(name), dict) and isinstance(now, dict):
            inner = _differences(before, dict.fromkeys(before) | now)
            yield from ((f"{name}.{key}", old, new) for key, old, new in inner)
        elif before != now:
            yield name, before, now


@contextmanager
def sole_writer(target: Path, *, is_folder: bool = False, wait: bool = False) -> Iterator[None]:
    """The system releases the lock of a run that is killed, so a file that it leaves behind blocks nobody. A folder
    that is made for the lock goes again if nothing else has come into it."""
    if is_folder and target.is_file():
        raise UserError(f"{target} is a file. Name a folder.")
    lock_file = target / ".lock" if is_folder else target.with_name(f".{target.name}.lock")
    lock, is_new = FileLock(lock_file), not lock_file.parent.exists()
    try:
        lock.acquire(timeout=-1 if wait else 0)
    except Timeout:
        raise UserError(f"another run is writing {target}. Wait for it, or stop it first.") from None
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
