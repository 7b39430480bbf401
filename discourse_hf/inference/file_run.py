"""This module begins, resumes and finishes a run that writes a file, or that adds to a finished file."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from .._runtime.files import check_same_run, remove_partial_writes
from ..models.errors import UserError
from ..models.splitting import Splitter
from ..results import earlier_outputs
from ..results.exports import Export, TextExport
from ..results.guard import check_output
from ..results.parts import Parts, RunPlan, cut_off_mark, edited_input, parts_folder, stored_plan
from ..results.run_record import RunRecord, content_digest, read_run_record, record_file
from ..results.survey import Survey
from ..results.table import Layout
from .splitters import find_splitter

logger = logging.getLogger(__name__)

# `--resume` can add new articles to files of these formats.
GROWING_FORMATS = ("jsonl", "csv", "html")
_RESTART = "start anew with --overwrite"
_NUMBER_SETTINGS = ("precision", "number_format")


def has_content(path: Path) -> bool:
    """Return whether there is a file with anything in it."""
    return path.is_file() and path.stat().st_size > 0


@dataclass(frozen=True)
class Start:
    """The state of a run when a worker joins it.

    Attributes:
        plan: The run's plan.
        held: How many of the input's first items stay as a finished file has them.
        finished: The blocks that have a part.
    """

    plan: RunPlan
    held: int
    finished: set[range]


@dataclass(frozen=True)
class FileRun:
    """One worker's view of a run. It `is_alone` if it is neither a shard nor one of several launched processes.

    `begin` and `finish` need the output's lock.
    """

    path: Path
    export: Export
    settings: dict[str, object]
    survey: Survey
    is_alone: bool

    @property
    def layout(self) -> Layout:
        """Return the columns of the results."""
        return self.export.layout

    @property
    def _splitter(self) -> Splitter:
        return find_splitter(str(self.settings.get("splitter") or "auto"))

    def parts(self, plan: RunPlan) -> Parts:
        """Return the parts of the run that has this plan."""
        return Parts(self.path, self.survey, self.layout, plan)

    def begin(self, characters: int, *, overwrite: bool) -> Start:
        """Join the output's unfinished run, or else begin one."""
        remove_partial_writes(self.path)
        remove_partial_writes(record_file(self.path))
        stored = None if overwrite else stored_plan(self.path)
        if stored is None:
            plan = RunPlan(settings=self.settings, characters=characters, replaces=overwrite)
            plan = plan if overwrite else self._plan_for_existing_file(plan)
        elif "format_version" in stored:
            plan = RunPlan.from_stored(stored, self.path)
            self._check_settings(plan.settings)
        else:
            plan = self._convert_earlier_run(stored)
        if stored is not None and plan.base and self._is_written():  # it was killed before it removed its parts
            self.parts(plan).remove()
            return Start(plan, len(self.survey), set())
        base = plan.base_record(self.path) if has_content(self.path) else None
        if base:
            self._check_input(base)
        if stored is not None and base:
            self._check_unchanged(base)
        if stored is None and not (base and base.items == len(self.survey)):
            self.parts(plan).begin()
        return Start(plan, base.items if base else 0, self.parts(plan).finished())

    def agree(self, start: Start | None) -> Start:
        """Check that all launched processes have the same input and settings, and return the first one's start.

        After this, the processes no longer communicate.
        """
        from accelerate.utils import gather_object
        from torch.distributed import destroy_process_group

        first: Start = gather_object([start])[0]
        inputs = gather_object([self.survey.digest(range(len(self.survey)))])
        settings, plans = gather_object([self.settings]), gather_object([stored_plan(self.path)])
        destroy_process_group()
        if len(set(inputs)) > 1 or not all(map(self._has_settings, settings)):
            raise UserError("the processes see different inputs, models or options. Give every machine the same ones.")
        if any(plan != plans[0] for plan in plans):
            raise UserError(f"the machines do not share the folder of {self.path}. Give --output in one that all see.")
        return first

    def store(self, parts: Parts, block: range, table: pa.Table) -> None:
        """Store a block's part. Its folder may be gone only if another worker has written the output meanwhile."""
        try:
            parts.write(block, table)
        except FileNotFoundError as error:
            if self.is_alone or not self._is_written():
                raise self._lost_parts_error() from error

    def finish(self, start: Start, own_blocks: Sequence[range]) -> int:
        """Write the output if every block has its part. Return the number of items that have none."""
        if start.plan.base and start.held == len(self.survey):
            return 0
        if (stored := stored_plan(self.path)) is None:
            if self.is_alone or not self._is_written():
                raise self._lost_parts_error()
            return 0
        if json.dumps(stored) != start.plan.to_json():
            raise UserError(f"another run has begun {self.path} anew, so this one's results are not used.")
        parts = self.parts(start.plan)
        needed = [block for block in self.survey.blocks(start.plan.characters) if block.stop > start.held]
        missing = set(needed) - parts.finished()
        if missing and (self.is_alone or not missing.isdisjoint(own_blocks)):
            raise self._lost_parts_error()
        if not missing:
            self._write(parts, needed, start.plan.base_record(self.path) if start.held else None)
            earlier_outputs.remove_cut_off_run(self.path)
            parts.remove()
        return sum(map(len, missing))

    def _write(self, parts: Parts, blocks: Sequence[range], base: RunRecord | None) -> None:
        """Export the parts. Given the `base` record of a finished file, append them to that file."""

        def tables() -> Iterator[pa.Table]:
            held = base.items if base else 0
            return (self.layout.without_first(parts.read(block), held - block.start) for block in blocks)

        rows, unlabelled, labelled = (base.rows, base.unlabelled, 0) if base else (0, 0, 0)
        for table in tables():
            rows += len(table)
            unlabelled += self.layout.count_unlabelled(table)
            labelled += self.layout.count_labelled(table)
        if parts.plan.replaces and not labelled and has_content(self.path):
            parts.remove()
            raise UserError(f"nothing in the input got a label, so {self.path} stays as it is. Check the input.")
        # `check_output` ran before the run, but someone may have saved a file under this name since.
        is_ours = parts.plan.replaces or bool(parts.plan.base) or not has_content(self.path) or self._is_written()
        check_output(self.path, overwrite=is_ours, advice="It was not there at the start. Move it away, and --resume.")
        record = self._record(parts.plan.settings, len(self.survey), rows, unlabelled)
        if base and isinstance(self.export, TextExport):
            self._check_unchanged(base)
            self.export.write(self.path, tables(), record, base)
        else:
            self.export.write(self.path, tables(), record)

    def _record(self, settings: dict[str, object], items: int, rows: int, unlabelled: int) -> RunRecord:
        """Return the record of an output that holds the first `items` articles or pairs of the input."""
        return RunRecord(
            kind=self.layout.kind.name,
            model=self.layout.model,
            heads=self.layout.head_records,
            settings=settings,
            items=items,
            input_digests=list(self.survey.recorded_digests(items).values()),
            rows=rows,
            unlabelled=unlabelled,
        )

    def _plan_for_existing_file(self, plan: RunPlan) -> RunPlan:
        """Return the plan of a new run that may not overwrite: it adds to the output if there is one."""
        if cut_off_mark(self.path).exists():
            earlier_outputs.check_cut_off_run(self.path, self.survey, self.settings, self.layout.unit)
            return self._plan_for_relabelling(plan)
        if not has_content(self.path):
            return plan
        base = read_run_record(self.path) or self._record_from_earlier_note()
        if base is None:
            return self._plan_for_relabelling(plan)
        self._check_settings(base.settings)
        if base.is_edited:
            raise self._resume_error("it is cut off, was edited, or was saved by another program. Restore it")
        self._check_input(base)
        if base.items < len(self.survey):
            if self.settings["format"] not in GROWING_FORMATS or not isinstance(self.export, TextExport):
                raise self._resume_error(
                    "it is finished, and its format cannot grow. Give the new input another --output"
                )
            if not self.export.can_add_to(self.path, base):
                return self._plan_for_relabelling(plan)
        return replace(plan, base=base.to_json())

    def _plan_for_relabelling(self, plan: RunPlan) -> RunPlan:
        """Return the plan that replaces an earlier release's output of the same input and settings."""
        logger.warning("An earlier release wrote %s in another way, so all of it is labelled again.", self.path)
        return replace(plan, replaces=True)

    def _record_from_earlier_note(self) -> RunRecord | None:
        """Return a record for an output that has none, or None if that output must be labelled again."""
        if (note := earlier_outputs.filed_note(self.path)) is None:
            beside = record_file(self.path).name
            advice = f"Put {beside} beside it" if self.settings["format"] in ("csv", "jsonl") else "Restore it"
            raise self._resume_error(
                f"it has no record of its run, so it is not known to come from this input. {advice}"
            )
        earlier_outputs.check_earlier_settings(self.path, note, self.settings)
        rows = earlier_outputs.check_finished_output(self.path, note, self.survey, self.layout, self._splitter)
        if rows is None:
            return None
        record = self._record(self.settings, len(note["checksums"]), rows, 0)
        return replace(record, size=note["bytes"], sha256=content_digest(self.path, note["bytes"]))

    def _convert_earlier_run(self, stored: dict[str, Any]) -> RunPlan:
        """Take over the unfinished run of an earlier release, with its finished parts."""
        earlier_outputs.check_earlier_settings(self.path, stored, self.settings)
        plan = RunPlan(settings=self.settings, characters=stored["characters"], replaces=not stored["adds"])
        if stored["adds"]:
            plan = self._plan_for_existing_file(plan)
        earlier_outputs.convert_parts(self.parts(plan), stored, self._splitter)
        return plan

    def _check_settings(self, stored: Mapping[str, object]) -> None:
        """Refuse settings that differ from the stored ones."""
        wanted = self.settings
        # `--precision auto` may mean another number format on another machine. It may also mean the format that the
        # first run named. So it is enough that either the option or the format is the same.
        if any(name in stored and stored[name] == wanted.get(name) for name in _NUMBER_SETTINGS):
            wanted = {name: value for name, value in wanted.items() if name not in _NUMBER_SETTINGS}
        check_same_run(self.path, stored, wanted, otherwise=_RESTART)

    def _has_settings(self, stored: Mapping[str, object]) -> bool:
        """Return whether this worker's settings are the stored ones."""
        try:
            self._check_settings(stored)
        except UserError:
            return False
        return True

    def _check_input(self, base: RunRecord) -> None:
        """Refuse input that does not begin with the items that a finished file holds."""
        if base.items > len(self.survey):
            counts = f"it holds {base.items:,} {self.layout.unit}s, and the input has only {len(self.survey):,}"
            raise self._resume_error(f"{counts}. Restore the input")
        recorded = iter(base.input_digests)
        for block, digest in self.survey.recorded_digests(base.items).items():
            if digest != next(recorded, None):
                raise edited_input(self.path, block, self.layout.unit)

    def _check_unchanged(self, base: RunRecord) -> None:
        """Refuse to add to a file that has changed since the run began."""
        size = base.size or 0
        is_whole = has_content(self.path) and self.path.stat().st_size in (size, size + len(base.as_comment()))
        if not is_whole or content_digest(self.path, size) != base.sha256:
            raise self._resume_error("it has changed since this run began to add to it. Restore it")

    def _is_written(self) -> bool:
        """Return whether the output is the whole result of this input and these settings."""
        record = read_run_record(self.path)
        if record is None or record.is_edited or not self._has_settings(record.settings):
            return False
        return record.input_digests == list(self.survey.recorded_digests(len(self.survey)).values())

    def _resume_error(self, reason_and_advice: str) -> UserError:
        return UserError(f"cannot resume {self.path}: {reason_and_advice}, or {_RESTART}.")

    def _lost_parts_error(self) -> UserError:
        return UserError(
            f"{self.path} was not written, since results in {parts_folder(self.path)} were deleted or could not be "
            "stored during the run. Repeat the command."
        )
