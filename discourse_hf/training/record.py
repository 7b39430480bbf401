"""What a training run depends on. A resumed run must agree with its checkpoint on all of it."""

from collections.abc import Mapping
from typing import Any

from ..models.configuration import DiscourseConfig
from .arguments import MultitaskArguments
from .batches import TaskBatches
from .sampler import TaskSampler

# The number of epochs is not among them, so that a run can be made longer.
_ARGUMENTS = ("learning_rate", "head_learning_rate", "weight_decay", "warmup_steps", "lr_scheduler_type", "optim")
_ARGUMENT_FAMILIES = ("adam_", "distil_", "heads_only", "max_grad_norm", "tsa", "uda_")


def run_record(
    sampler: TaskSampler,
    batches: TaskBatches,
    config: DiscourseConfig,
    args: MultitaskArguments,
    origins: Mapping[str, Any],
) -> dict[str, Any]:
    order = ("sizes", "weights", "batch_size", "sampling", "seed", "processes")
    arguments = [*_ARGUMENTS, *(name for name in vars(args) if name.startswith(_ARGUMENT_FAMILIES))]
    teachers = (origins.get("distillation") or {}).get("teachers", [])
    return {
        "tasks": config.task_names,
        **{name: getattr(sampler, name) for name in order},
        "accumulation": args.gradient_accumulation_steps,
        **{name: getattr(args, name) for name in arguments},
        **{name: getattr(config, name) for name in config.settings()},
        "low_rank": origins.get("low_rank"),
        "the digests of the teachers": [teacher["digest"] for teacher in teachers],
        **{f"the labels of task {task['name']!r}": task["labels"] for task in config.tasks},
        **{f"the digest of the text and labels of task {name!r}": batches.digest(name) for name in batches.documents},
        **{f"the class weights of task {task['name']!r}": task.get("class_weights") or None for task in config.tasks},
    }
