"""One run, from a recipe to its output folder."""

import json
import logging
import shutil
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ..evaluation.report.files import PREDICTIONS_FILE, write_result
from ..hub.model_card import render_model_card
from ..models.cards import CARD_FILE, is_edited, write_card
from ..models.uploads import UploadError
from ..pretrained.eight_bit import round_to_eight_bits, save_eight_bit
from ..resuming import sole_writer
from .arguments import MultitaskArguments
from .baselines import baseline_scores
from .checkpoints import is_complete, list_checkpoints
from .folds import cross_validate
from .low_rank import merge_low_rank
from .predictions import collect_predictions
from .preparation import PreparedRun, prepare
from .recipe import Recipe
from .reporting import describe_run
from .start import earlier_delta

logger = logging.getLogger(__name__)

_RESULTS = ("model", "delta", "eight_bit", "transfer", "metrics.json", PREDICTIONS_FILE)


def run_recipe(recipe: Recipe, *, overwrite: bool = False) -> dict[str, Any] | None:
    """Train, save and score. Returns what is written to metrics.json, or None in a process that does not write."""
    # First of all: until the arguments exist, CPU processes do not know of each other.
    args = MultitaskArguments(**recipe.training)
    folder = Path(str(args.output_dir))
    if folder.is_file():
        raise ValueError(f"output_dir {folder} is a file. Name a folder.")
    is_new = not folder.exists()
    try:
        with sole_writer(folder, folder / ".lock") if args.should_save else nullcontext():
            return _run(recipe, args, folder, overwrite)
    finally:
        if is_new and args.should_save and folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


def _run(recipe: Recipe, args: MultitaskArguments, folder: Path, overwrite: bool) -> dict[str, Any] | None:
    started = time.monotonic()
    earlier = _earlier_run(folder, overwrite, args.resume_from_checkpoint)
    underneath = earlier_delta(recipe)
    folds = {} if recipe.folds is None else {"cross_validation": cross_validate(recipe)}
    run = prepare(recipe, args)
    trainer, model = run.trainer, run.trainer.model
    trainer.accelerator.wait_for_everyone()
    if args.should_save:
        _remove(earlier)
    before = _starting_scores(run)
    output = run.train()

    delta = merge_low_rank(model, recipe.encoder) if recipe.low_rank else None
    if delta and underneath:
        delta = delta.on_top_of(underneath)
    rounded = round_to_eight_bits(model) if recipe.eight_bit else None
    if rounded:
        trainer.drop_cache()
    if args.should_save:
        model.save_pretrained(folder / "model")
        if delta:
            delta.save(folder / "delta", model)
        if rounded:
            save_eight_bit(rounded, folder / "eight_bit", model)
    metrics: dict[str, Any] = {"validation": trainer.score(), **before, **folds}
    if args.do_predict:
        metrics["test"] = trainer.score(run.split("test"))
    wanted = [split for split in ("validation", "test") if trainer.primary_task in metrics.get(split, {})]
    predictions = collect_predictions(trainer, {split: run.split(split)[trainer.primary_task] for split in wanted})
    metrics["baselines"] = {
        split: baseline_scores(model, run.main[0].originals, run.split(split)[trainer.primary_task]) for split in wanted
    }
    metrics["run"] = {
        **describe_run(trainer),
        "task_weights": {task.name: task.weight for task in recipe.tasks},
        "eight_bit": recipe.eight_bit,
        "training_seconds": round(output.metrics["train_runtime"]),
        "total_seconds": round(time.monotonic() - started),
    }
    model.card = render_model_card(model.config, metrics, name=trainer.run_name())
    if args.should_save:
        (folder / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
        write_result(folder / PREDICTIONS_FILE, predictions)
        for name, was_saved in (("model", True), ("delta", delta), ("eight_bit", rounded)):
            if was_saved:
                write_card(model.card, folder / name)
    if args.push_to_hub:
        try:
            logger.warning("Pushed: %s", trainer.push_to_hub())
        except UploadError as error:
            raise UploadError(
                f"{error} The model is whole: publish {folder / 'model'} with discourse-hf push."
            ) from error
    return metrics if args.should_save else None


def _starting_scores(run: PreparedRun) -> dict[str, Any]:
    """On validation, for the trained heads that this run continues."""
    validation = {name: rows for name, rows in run.split("validation").items() if name in run.continued}
    return {"before": run.trainer.score(validation)} if validation else {}


def _earlier_run(folder: Path, overwrite: bool, resume: str | bool | None) -> list[Path]:
    """What this run replaces."""
    if isinstance(resume, str) or (resume and any(map(is_complete, list_checkpoints(folder)))):
        return []
    if resume and not (folder / "model" / "config.json").exists():
        return []
    if resume and not overwrite:
        raise ValueError(
            f"{folder} holds a finished model and no checkpoint to resume from. Replace it with --overwrite, or choose "
            "another --output_dir."
        )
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
