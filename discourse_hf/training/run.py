"""One run, from a recipe to `model/` and `metrics.json`."""

import gc
import json
import logging
import shutil
import time
from pathlib import Path
from typing import Any

from transformers import set_seed

from .. import __version__
from ..hub.model_card import render_model_card
from ..models.base import DiscourseModel
from ..models.cards import CARD_FILE, is_edited, write_card
from ..models.uploads import UploadError
from .arguments import MultitaskArguments
from .checkpoints import list_checkpoints
from .low_rank import add_low_rank, merge_low_rank, require_peft
from .recipe import Recipe
from .reporting import check_best_metric, describe_run, public_name
from .start import starting_model
from .task_data import TaskData, load_tasks
from .trainer import MultitaskTrainer

logger = logging.getLogger(__name__)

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
    model = starting_model(recipe, heads)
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
            delta.save(folder / "delta", model)
    metrics: dict[str, Any] = {"validation": trainer.score()}
    if args.do_predict:
        metrics["test"] = trainer.score(_split(main, "test"))
    metrics["run"] = {
        **describe_run(trainer),
        "task_weights": {task.name: task.weight for task in recipe.tasks},
        "start_from": recipe.start_from and public_name(recipe.start_from),
        "low_rank": vars(recipe.low_rank) if recipe.low_rank else None,
        "training_seconds": round(output.metrics["train_runtime"]),
        "total_seconds": round(time.monotonic() - started),
    }
    model.card = render_model_card(model.config, metrics, name=trainer.run_name())
    if args.should_save:
        (folder / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
        for name in ("model", "delta")[: 1 + bool(delta)]:
            write_card(model.card, folder / name)
    if args.push_to_hub:
        try:
            logger.warning("Pushed: %s", trainer.push_to_hub())
        except UploadError as error:
            raise UploadError(
                f"{error} The model is whole: publish {folder / 'model'} with discourse-hf push."
            ) from error
    return metrics if args.should_save else None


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
        "push_to_hub": False,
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
    """A card that someone has edited stays."""
    for path in paths:
        if is_edited(path / CARD_FILE):
            _remove([inner for inner in path.iterdir() if inner.name != CARD_FILE])
        elif path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
