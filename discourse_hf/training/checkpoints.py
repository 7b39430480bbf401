"""This module finds complete checkpoints, and stores what a resumed run must keep and must agree with."""

import logging
import re
import shutil
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from torch import Tensor
from transformers import AutoConfig
from transformers.utils import SAFE_WEIGHTS_NAME

from .._runtime.files import check_same_run, read_record, write_record
from ..evaluation.run_types import Origins
from ..models.configuration import DiscourseConfig
from ..models.errors import UserError
from ..models.task import Task
from ..pretrained.compact import read_tensors
from .arguments import MultitaskArguments
from .batches import TaskBatches, TaskSampler
from .earlier_runs import plan_of_earlier_release
from .plan import Plan, TaskFacts

logger = logging.getLogger(__name__)

# The number of epochs is not among them, so that a run can be made longer.
_ARGUMENTS = ("learning_rate", "head_learning_rate", "weight_decay", "warmup_steps", "lr_scheduler_type", "optim")
_ARGUMENT_FAMILIES = ("adam_", "distil_", "heads_only", "max_grad_norm", "tsa", "uda_")
SCHEDULE_FILE, PLAN_FILE = "schedule.json", "plan.json"
# Versions 1 and 2 stored no plan.
CHECKPOINT_VERSION = 3


def run_record(
    sampler: TaskSampler,
    batches: TaskBatches,
    config: DiscourseConfig,
    args: MultitaskArguments,
    origins: Origins,
) -> dict[str, object]:
    """Return everything that decides a run's weights. The error for a changed run quotes these keys."""
    order = ("sizes", "weights", "batch_size", "sampling", "seed", "processes")
    arguments = [*_ARGUMENTS, *(name for name in vars(args) if name.startswith(_ARGUMENT_FAMILIES))]
    teachers = distillation["teachers"] if (distillation := origins.get("distillation")) else []
    return {
        "tasks": config.task_names,
        # The data comes early, so that the error names it, and not a size that follows from it.
        **{f"the labels of task {task['name']!r}": task["labels"] for task in config.tasks},
        **{f"the digest of the text and labels of task {name!r}": batches.digest(name) for name in batches.documents},
        **{name: getattr(sampler, name) for name in order},
        "accumulation": args.gradient_accumulation_steps,
        **{name: getattr(args, name) for name in arguments},
        # Training fills the language in, and it changes no weight.
        **{name: getattr(config, name) for name in config.settings() if name != "language"},
        **{name: origins.get(name) for name in ("low_rank", "start_from")},
        "the digests of the teachers": [teacher["digest"] for teacher in teachers],
        **{f"the class weights of task {task['name']!r}": task.get("class_weights") or None for task in config.tasks},
    }


def list_checkpoints(output_dir: Path) -> list[Path]:
    """Return the checkpoints in a folder, newest first."""
    found = [path for path in output_dir.glob("checkpoint-*") if re.fullmatch(r"checkpoint-\d+", path.name)]
    return sorted(found, key=lambda path: -int(path.name.split("-")[1]))


def is_complete(checkpoint: Path) -> bool:
    """Say whether a checkpoint can be resumed.

    trainer_state.json is written last, after every process has saved. The other files are looked for too, since a kill
    can also fall while an old checkpoint is being deleted.
    """
    try:
        read_record(checkpoint / "trainer_state.json")
        processes = read_record(checkpoint / SCHEDULE_FILE)["processes"]
    except (OSError, ValueError):
        return False
    patterns = ("config.json", "*model*.safetensors", "optimizer.pt", "scheduler.pt")
    if not all(any(checkpoint.glob(name)) for name in patterns) or len(list(checkpoint.glob("rng_state*"))) < processes:
        return False
    if damaged := [path for path in sorted(checkpoint.iterdir()) if _is_cut_short(path)]:
        logger.warning("%s is damaged: its %s is cut short.", checkpoint, damaged[0].name)
    return not damaged


def _is_cut_short(path: Path) -> bool:
    if path.suffix == ".safetensors":
        try:
            safe_open(path, "pt")
        except SafetensorError:
            return True
    return path.suffix in (".pt", ".pth") and not zipfile.is_zipfile(path)


@dataclass(frozen=True)
class Checkpoint:
    """A complete checkpoint, from which one can read the settings that its run began with."""

    folder: Path

    @classmethod
    def find(cls, output_dir: Path, wanted: str | bool | None) -> "Checkpoint | None":
        """Return the checkpoint at the path `wanted`, or for True the newest complete one in `output_dir`."""
        if not wanted:
            return None
        if wanted is True:
            return next(map(cls, filter(is_complete, list_checkpoints(output_dir))), None)
        if not is_complete(Path(wanted)):
            raise UserError(
                f"{wanted} is not a complete checkpoint. Set resume_from_checkpoint to true to take the newest."
            )
        return cls(Path(wanted))

    def read(self, name: str) -> dict[str, Any]:
        """Read one of the checkpoint's JSON files."""
        return read_record(self.folder / name)

    @property
    def format_version(self) -> int:
        """The checkpoint format with which the run began. Resuming the run does not change it."""
        return int(self.read(SCHEDULE_FILE).get("format_version", 1))

    def heads(self) -> dict[str, Task]:
        """Return the model's tasks by name."""
        return {task["name"]: task for task in self.read("config.json")["tasks"]}

    def model_settings(self) -> dict[str, object]:
        """Return the value of every setting in the model's config."""
        config = AutoConfig.from_pretrained(self.folder)
        return {name: getattr(config, name) for name in config.settings()}

    def weights(self) -> dict[str, Tensor]:
        """Return the weights without any low-rank updates, under an ordinary model's names."""
        stored = read_tensors(self.folder / SAFE_WEIGHTS_NAME)[0]
        return {name.replace(".base_layer", ""): weight for name, weight in stored.items() if ".lora_" not in name}

    def plan(self, fresh: Plan, tasks: Sequence[TaskFacts]) -> Plan:
        """Return the plan that the run began with. `fresh` is the one that it would get today."""
        if (self.folder / PLAN_FILE).exists():
            begun = Plan.from_json(self.read(PLAN_FILE))
        else:
            begun = plan_of_earlier_release(self, fresh, tasks)
        # The plan gets every setting, since a later release may build a new model from other defaults.
        return replace(begun, model_settings=self.model_settings())

    def check(self, record: Mapping[str, object]) -> None:
        """Refuse to resume a run whose `record` differs from the checkpoint's."""
        stored = self.model_settings() | self.read(SCHEDULE_FILE)
        check_same_run(self.folder, stored, record, otherwise="start again in another output_dir")


def write_run_files(folder: Path, plan: Plan, record: Mapping[str, object], format_version: int) -> None:
    """Write the plan and the run's record into a checkpoint, so that a resumed run can be checked against them."""
    write_record(folder / PLAN_FILE, plan.to_json())
    write_record(folder / SCHEDULE_FILE, {**record, "format_version": format_version})


def remove_torn_checkpoints(output_dir: Path) -> None:
    """Delete the checkpoints that were never finished. One would count towards `save_total_limit`."""
    for checkpoint in list_checkpoints(output_dir):
        if not (checkpoint / "trainer_state.json").exists():
            shutil.rmtree(checkpoint)
