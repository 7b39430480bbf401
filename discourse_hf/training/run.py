"""One run, from a recipe to `model/` and `metrics.json`."""

import gc
import json
import os
import shutil
import time
from pathlib import Path
from typing import Any

import torch
from transformers import set_seed

from .. import __version__
from ..hub.model_card import write_model_card
from ..models.base import DiscourseModel
from .arguments import MultitaskArguments
from .checkpoints import list_checkpoints
from .low_rank import add_low_rank, merge_low_rank, require_peft
from .recipe import Recipe
from .reporting import check_best_metric
from .task_data import TaskData, load_tasks
from .trainer import MultitaskTrainer

_RESULTS = ("model", "delta", "transfer", "metrics.json")


def run_recipe(recipe: Recipe, *, overwrite: bool = False) -> dict[str, Any] | None:
    """Train, save and score. Returns what is written to metrics.json, or None in a process that does not write."""
    started = time.monotonic()
    # First of all: until the arguments exist, CPU processes do not know of each other.
    args = MultitaskArguments(**recipe.training)
    folder = Path(str(args.output_dir))
    earlier = [] if args.resume_from_checkpoint else _earlier_run(folder, overwrite)
    if recipe.low_rank:
        require_peft()
    tasks = load_tasks(recipe.tasks)
    heads, main = [task.head(recipe.model) for task in tasks], [task for task in tasks if not task.recipe.transfer]
    check_best_metric(args.metric_for_best_model, [task.head({}) for task in main], heads[0]["name"])
    if args.do_predict and not _split(main, "test"):
        raise ValueError("do_predict scores the test split, and no task has one. Remove do_predict.")

    set_seed(args.seed)
    model = recipe.model_class.from_encoder(recipe.encoder, tasks=heads, **recipe.model)
    model.config.package_version = __version__
    if recipe.low_rank:
        add_low_rank(model, recipe.low_rank)
    trainer = _trainer(model, args, main)
    trainer.accelerator.wait_for_everyone()
    if args.should_save:
        _remove(earlier)
    if transfer := [task for task in tasks if task.recipe.transfer]:
        _transfer(model, recipe, args, transfer)
    output = trainer.train(args.resume_from_checkpoint)

    delta = merge_low_rank(model, recipe.encoder) if recipe.low_rank else None
    if args.should_save:
        model.save_pretrained(folder / "model")
        if delta:
            delta.save(folder / "delta", model.config)
    metrics = {"validation": trainer.score()}
    if args.do_predict:
        metrics["test"] = trainer.score(_split(main, "test"))
    if not args.should_save:
        return None
    metrics["run"] = _describe_run(recipe, trainer, output.metrics["train_runtime"], time.monotonic() - started)
    (folder / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
    write_model_card(
        folder / "model", model.config, [task.corpus.provenance for task in tasks], metrics, name=folder.resolve().name
    )
    return metrics


def _trainer(model: DiscourseModel, args: MultitaskArguments, tasks: list[TaskData]) -> MultitaskTrainer:
    weights = {task.recipe.name: task.recipe.weight for task in tasks}
    validation = _split(tasks, "validation")
    return MultitaskTrainer(
        model, args, train_dataset=_split(tasks, "train"), eval_dataset=validation, task_weights=weights
    )


def _transfer(model: DiscourseModel, recipe: Recipe, args: MultitaskArguments, tasks: list[TaskData]) -> None:
    """A run of its own before the main one, in transfer/. Resumed after its end, it only restores its weights."""
    stage = {
        "output_dir": str(Path(str(args.output_dir), "transfer")),
        "num_train_epochs": args.transfer_epochs,
        "metric_for_best_model": "primary_f1",
        "early_stopping_patience": None,
        "load_best_model_at_end": False,
    }
    _trainer(model, MultitaskArguments(**{**recipe.training, **stage}), tasks).train(bool(args.resume_from_checkpoint))
    # Until that trainer's DDP wrapper is collected, its hooks stay on the weights.
    gc.collect()


def _split(tasks: list[TaskData], name: str) -> dict[str, Any]:
    return {task.recipe.name: task.splits[name] for task in tasks if name in task.splits}


def _earlier_run(folder: Path, overwrite: bool) -> list[Path]:
    if folder.is_file():
        raise ValueError(f"output_dir {folder} is a file. Name a folder.")
    found = list_checkpoints(folder) + [folder / name for name in _RESULTS if (folder / name).exists()]
    if found and not overwrite:
        raise ValueError(
            f"{folder} holds an earlier run. Continue it with --resume_from_checkpoint, replace it with --overwrite, "
            "or choose another --output_dir."
        )
    return found


def _remove(paths: list[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _describe_run(recipe: Recipe, trainer: MultitaskTrainer, training_seconds: float, seconds: float) -> dict[str, Any]:
    """The settings and the course of a run. It names no local path, since it goes into the model card."""
    args, state = trainer.args, trainer.state
    names = (
        "seed",
        "num_train_epochs",
        "learning_rate",
        "head_learning_rate",
        "per_device_train_batch_size",
        "task_sampling",
    )
    return {
        "encoder": Path(recipe.encoder).name if os.path.isdir(recipe.encoder) else recipe.encoder,
        "task_weights": {task.name: task.weight for task in recipe.tasks},
        "low_rank": vars(recipe.low_rank) if recipe.low_rank else None,
        "training": {name: getattr(args, name) for name in names},
        "precision": "fp32" if args.mixed_precision == "no" else args.mixed_precision,
        "device": args.device.type,
        "processes": args.world_size,
        "threads": torch.get_num_threads(),
        "steps": state.global_step,
        "best_step": state.best_global_step,
        "training_seconds": round(training_seconds),
        "total_seconds": round(seconds),
        "evaluations": [entry for entry in state.log_history if "eval_primary_f1" in entry],
    }
