"""One run, from a recipe to its output folder."""

import json
import logging
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from torch import Tensor

from .._runtime.files import atomic_write, sole_writer
from ..corpora.schema import named_rows
from ..hub.model_card import render_model_card
from ..models.errors import UserError
from ..pretrained.cards import CARD_FILE, is_edited, write_card
from ..pretrained.compact import round_to_eight_bits, save_eight_bit
from ..pretrained.uploads import UploadError
from ..results.run_files import PREDICTIONS_FILE, write_result
from .arguments import MultitaskArguments
from .baselines import baseline_scores, cross_validate
from .checkpoints import is_complete, list_checkpoints
from .low_rank import earlier_delta, merge_low_rank
from .preparation import UNSAVED, PreparedRun, prepare
from .recipe import Recipe
from .reporting import describe_run
from .trainer import MultitaskTrainer

logger = logging.getLogger(__name__)

_REHEARSAL_SHARE = 0.2
_MODELS = ("model", "delta", "eight_bit")
_RESULTS = (*_MODELS, "transfer", "metrics.json", PREDICTIONS_FILE)


def described_heads(trainer: MultitaskTrainer) -> dict[str, Any]:
    heads = {
        task["name"]: {key: task[key] for key in ("labels", "type", "thresholds") if key in task}
        for task in trainer.model.config.tasks
    }
    return {"task": trainer.primary_task, "heads": heads}


def scored_units(probabilities: dict[str, Tensor], dataset: Any) -> list[dict[str, Any]]:
    """Each sentence or pair in a split of the primary task, with every head's probabilities."""
    by_head = {name: rows.double().round(decimals=6).tolist() for name, rows in probabilities.items()}
    return [
        {**unit, "scores": {name: rows[at] for name, rows in by_head.items()}}
        for at, unit in enumerate(_units(dataset))
    ]


def _units(dataset: Any) -> Iterator[dict[str, Any]]:
    for row in named_rows(dataset):
        if "sentences" in row:
            for text, gold in zip(row["sentences"], row["labels"], strict=True):
                yield {"document": row["id"], "text": text, "gold": gold}
        else:
            yield {
                "document": row["doc_id"] or row["id"],
                "text": f"{row['arg1']} | {row['arg2']}",
                "gold": row["labels"],
            }


def run_recipe(recipe: Recipe, *, overwrite: bool = False) -> dict[str, Any] | None:
    """Train, save and score. Returns what is written to metrics.json, or None in a process that does not write."""
    # First of all: until the arguments exist, CPU processes do not know of each other.
    args = MultitaskArguments(**recipe.training)
    folder = Path(str(args.output_dir))
    with sole_writer(folder, is_folder=True) if args.should_save else nullcontext():
        return _run(recipe, args, folder, overwrite)


def _run(recipe: Recipe, args: MultitaskArguments, folder: Path, overwrite: bool) -> dict[str, Any] | None:
    started = time.monotonic()
    earlier = _earlier_run(folder, overwrite, args.resume_from_checkpoint)
    # The earlier run's models and scores stay until the new ones are whole.
    unfinished = [path for path in earlier if path.name.startswith(("checkpoint-", "transfer"))]
    if recipe.start_from and any(Path(recipe.start_from).resolve().is_relative_to(p.resolve()) for p in unfinished):
        raise UserError(
            f"this run would delete {recipe.start_from}, which it starts from. Choose another --output_dir."
        )
    underneath = earlier_delta(recipe)
    folds = {} if recipe.folds is None else {"cross_validation": cross_validate(recipe)}
    run = prepare(recipe, args)
    trainer, model = run.trainer, run.trainer.model
    trainer.accelerator.wait_for_everyone()
    if args.should_save:
        _remove(unfinished)
    before = _starting_scores(run)
    output = run.train()
    rehearsal = None
    if not (folds or "validation" in run.main[0].splits):
        rehearsal, before = _rehearse(run)

    delta = merge_low_rank(model, recipe.encoder) if recipe.low_rank else None
    if delta and run.start_is_gone:
        logger.warning("No delta/ is written: %s has changed since this run began. model/ is whole.", recipe.start_from)
        delta = None
    if delta and underneath:
        delta = delta.on_top_of(underneath)
    rounded = round_to_eight_bits(model) if recipe.eight_bit else None
    if rounded:
        trainer.drop_cache()
    if args.should_save:
        with _replacing(folder / "model") as new:
            model.save_pretrained(new)
        if delta:
            with _replacing(folder / "delta") as new:
                delta.save(new, model)
        if rounded:
            with _replacing(folder / "eight_bit") as new:
                save_eight_bit(rounded, new, model)
        saved = [name for name, made in zip(_MODELS, (model, delta, rounded), strict=True) if made]
        _remove([folder / name for name in _RESULTS if name not in (*saved, "transfer") and (folder / name).exists()])
    splits = {"validation": rehearsal or run} | ({"test": run} if args.do_predict else {})
    scores, predictions = _scores(splits)
    metrics: dict[str, Any] = {**scores, **before, **folds}
    metrics["run"] = {
        **describe_run(trainer),
        "task_weights": {task.name: task.weight for task in recipe.tasks},
        "eight_bit": recipe.eight_bit,
        "rehearsed": rehearsal is not None,
        "training_seconds": round(output.metrics["train_runtime"]),
        "total_seconds": round(time.monotonic() - started),
    }
    model.card = render_model_card(model.config, metrics, name=trainer.run_name())
    if args.should_save:
        (folder / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
        write_result(folder / PREDICTIONS_FILE, predictions)
        for name in saved:
            write_card(model.card, folder / name)
    if args.push_to_hub:
        try:
            logger.warning("Pushed: %s", trainer.push_to_hub())
        except UploadError as error:
            raise UploadError(
                f"{error} The model is whole: publish {folder / 'model'} with discourse-hf push."
            ) from error
    return metrics if args.should_save else None


def _rehearse(run: PreparedRun) -> tuple[PreparedRun, dict[str, Any]]:
    """A corpus that has no document to spare is scored by a model of its own, which learns from four fifths of it."""
    logger.warning("The model has learnt from every document. A rehearsal on four fifths of them now gives its scores.")
    with tempfile.TemporaryDirectory() as scratch:
        args = MultitaskArguments(**{**run.recipe.training, **UNSAVED, "output_dir": scratch, "report_to": "none"})
        rehearsal = prepare(run.recipe, args, validation_share=_REHEARSAL_SHARE)
        before = _starting_scores(rehearsal)
        rehearsal.train()
    if thresholds := rehearsal.trainer.model.config.task(None).get("thresholds"):
        run.trainer.model.config.task(None)["thresholds"] = thresholds
    return rehearsal, before


def _scores(runs: dict[str, PreparedRun]) -> tuple[dict[str, Any], dict[str, Any]]:
    """What metrics.json and predictions.json say of each split, by the run that is named for it."""
    metrics: dict[str, Any] = {"validation": {}, "baselines": {}}
    predicted = {}
    for split, run in runs.items():
        trainer, rows = run.trainer, run.split(split)
        if not rows:
            continue
        metrics[split], probabilities = trainer.score_and_ask_heads(None if split == "validation" else rows)
        if primary := rows.get(trainer.primary_task):
            predicted[split] = scored_units(probabilities, primary)
            metrics["baselines"][split] = baseline_scores(trainer.model, run.main[0].originals, primary)
    return metrics, {**described_heads(trainer), "splits": predicted}


def _starting_scores(run: PreparedRun) -> dict[str, Any]:
    """On validation, for the trained heads that this run continues."""
    validation = {name: rows for name, rows in run.split("validation").items() if name in run.continued}
    return {"before": run.trainer.score(validation)} if validation and not run.start_is_gone else {}


def _earlier_run(folder: Path, overwrite: bool, resume: str | bool | None) -> list[Path]:
    """What this run replaces."""
    if isinstance(resume, str):
        if Path(resume).resolve().parent == folder.resolve():
            return []
        resume = None
    if resume and any(map(is_complete, list_checkpoints(folder))):
        return []
    if resume and not (folder / "model" / "config.json").exists():
        return []
    if resume and not overwrite:
        raise UserError(
            f"{folder} holds a finished model and no checkpoint to resume from. Replace it with --overwrite, or choose "
            "another --output_dir."
        )
    found = list_checkpoints(folder) + [folder / name for name in _RESULTS if (folder / name).exists()]
    if found and not overwrite:
        raise UserError(
            f"{folder} holds an earlier run. Continue it with --resume_from_checkpoint, replace it with --overwrite, "
            "or choose another --output_dir."
        )
    return found


@contextmanager
def _replacing(folder: Path) -> Iterator[Path]:
    """A new folder for a model, with the old one's card if someone has edited that."""
    with atomic_write(folder) as new:
        new.mkdir()
        if is_edited(folder / CARD_FILE):
            shutil.copy2(folder / CARD_FILE, new)
        yield new


def _remove(paths: list[Path]) -> None:
    """A card that someone has edited stays."""
    for path in paths:
        if is_edited(path / CARD_FILE):
            _remove([inner for inner in path.iterdir() if inner.name != CARD_FILE])
        elif path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
