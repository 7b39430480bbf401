"""This module manages the hidden folder that holds an unfinished run's plan and a part for each finished block.

A part is written atomically and never changes. So workers need not communicate, and killing a run loses only the blocks
that are in progress.
"""

import hashlib
import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa
from pyarrow import feather

from .._runtime.files import atomic_write, make_private_folder, read_record
from ..models.errors import UserError
from .run_record import RunRecord
from .survey import Survey, describe_edit
from .table import Layout

_PLAN_FILE = "run.json"
_FORMAT_VERSION = 2


def parts_folder(output: Path) -> Path:
    """Return the folder that holds an output's parts until the output is whole."""
    return output.with_name(f".{output.name}.parts")


def is_unfinished(output: Path) -> bool:
    """Return whether a run has begun to write `output`, or to add to it, and has not finished."""
    return (parts_folder(output) / _PLAN_FILE).exists()


def stored_plan(output: Path) -> dict[str, object] | None:
    """Return the plan of the output's unfinished run as any release stored it, or None if there is no such run."""
    with suppress(FileNotFoundError):
        return read_record(parts_folder(output) / _PLAN_FILE)
    return None


def cut_off_mark(output: Path) -> Path:
    """Return the file that the first release kept beside an output while that output was still growing."""
    return output.with_name(f".{output.name}.unfinished")


def check_not_cut_off(output: Path) -> None:
    """Refuse an output that the package's first release began to write and did not finish."""
    if cut_off_mark(output).exists():
        raise UserError(
            f"{output} is unfinished, and was begun by an earlier release. Repeat the command that began it with "
            f"--resume, or tag again with --overwrite. If it is whole, delete {cut_off_mark(output)}."
        )


@dataclass(frozen=True, kw_only=True)
class RunPlan:
    """The decisions that the first worker of a run makes, and that all other workers follow.

    Attributes:
        settings: Every setting that changes the output.
        characters: The size at which blocks are cut.
        base: The record of the finished file that the run adds to, as JSON.
        replaces: Whether the user has allowed the run to replace an existing file.
        format_version: The version of the format of the plan and its parts. Earlier releases stored none.
    """

    settings: dict[str, object]
    characters: int
    base: str | None = None
    replaces: bool = False
    format_version: int = _FORMAT_VERSION

    @classmethod
    def from_stored(cls, stored: Mapping[str, object], output: Path) -> "RunPlan":
        """Make the plan from what `stored_plan` has returned."""
        from pydantic import TypeAdapter, ValidationError  # slow to import, and a new run does not need it

        if stored.get("format_version") == _FORMAT_VERSION:
            with suppress(ValidationError):
                return TypeAdapter(cls).validate_python(stored)
        raise UserError(
            f"cannot resume {output}: {parts_folder(output) / _PLAN_FILE} is damaged, or is from a later release. "
            "Upgrade the package, or start anew with --overwrite."
        )

    def to_json(self) -> str:
        """Return the plan as it is stored."""
        return json.dumps(asdict(self))

    def base_record(self, output: Path) -> RunRecord | None:
        """Return the record of the finished file that the run adds to."""
        return RunRecord.from_json(self.base, parts_folder(output) / _PLAN_FILE) if self.base else None


@dataclass(frozen=True)
class Parts:
    """The stored parts of one run, one for each finished block.

    A part's name has its block's place, a digest of its input, and a digest of the plan. The last one matters because
    a shard may still be writing after another run has replaced its own.
    """

    output: Path
    survey: Survey
    layout: Layout
    plan: RunPlan

    @property
    def folder(self) -> Path:
        """Return the folder that holds the parts."""
        return parts_folder(self.output)

    def begin(self) -> None:
        """Replace any earlier run's folder by an empty, private one with this run's plan."""
        self.remove()
        make_private_folder(self.folder)
        self.write_plan()

    def write_plan(self) -> None:
        """Store the plan, which makes the parts with its digest valid."""
        with atomic_write(self.folder / _PLAN_FILE) as partial:
            partial.touch(mode=0o600)
            partial.write_text(self.plan.to_json() + "\n", encoding="utf-8")

    def remove(self) -> None:
        """Delete the folder. The plan goes first, since parts without one are never used."""
        (self.folder / _PLAN_FILE).unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def remove_if_empty(self) -> None:
        """Delete the folder if it holds no part, so that a run that failed at once needs no `--resume`."""
        if not any(self.folder.glob("*.arrow")):
            self.remove()

    def finished(self) -> set[range]:
        """Return the blocks that have a part. A part that was made from other input is an error."""
        found = set()
        for path in sorted(self.folder.glob(f"[0-9]*{self._ending}")):
            block = block_of(path)
            if path != self._path(block):
                raise edited_input(self.output, block, self.layout.unit)
            found.add(block)
        return found

    def write(self, block: range, table: pa.Table) -> None:
        """Store a block's result table."""
        with atomic_write(self._path(block)) as partial:
            partial.touch(mode=0o600)
            feather.write_feather(table, partial, compression="zstd")

    def read(self, block: range) -> pa.Table:
        """Return a block's result table."""
        return read_part(self._path(block))

    @cached_property
    def _ending(self) -> str:
        return f"-{hashlib.sha256(self.plan.to_json().encode()).hexdigest()[:16]}.arrow"

    def _path(self, block: range) -> Path:
        return self.folder / f"{block.start:09}-{block.stop:09}-{self.survey.digest(block)}{self._ending}"


def block_of(part: Path) -> range:
    """Return the range of items that a part holds, which its name gives."""
    start, stop, *_ = part.name.split("-")
    return range(int(start), int(stop))


def read_part(part: Path) -> pa.Table:
    """Read one part."""
    try:
        return feather.read_table(part, use_threads=False, memory_map=False)
    except pa.ArrowInvalid as error:
        raise UserError(f"{part} is damaged ({error}). Delete it, and resume.") from error


def edited_input(output: Path, block: range, unit: str) -> UserError:
    """Return the error for finished items that no longer match the input."""
    return UserError(
        f"cannot resume {output}: {describe_edit(block, unit)}. Restore it, or start anew with --overwrite."
    )
