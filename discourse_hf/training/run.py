"""This module runs a recipe: it makes the plan, trains, saves the model and scores it."""

import json
import logging
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from accelerate import PartialState

from .._runtime.files import sole_writer
from ..evaluation.run_types import RunMetrics, ScoredSplit
from ..hub.model_card import render_model_card
from ..models.errors import UserError
from ..pretrained.cards import write_card
from ..pretrained.compact import Delta, round_to_eight_bits, save_eight_bit
from ..pretrained.uploads import UploadError
from ..results.run_files import PREDICTIONS_FILE, write_result
from .arguments import MultitaskArguments
from .cross_validation import Fold, cross_validate, folds_of, hold_out_fold, run_hold_out
from .low_rank import earlier_delta, merge_low_rank
from .planning import PlannedRun, plan_recipe
from .preparation import PreparedRun, prepare
from .progress import announce_plan, describe_plan, rough_duration
from .recipe import Recipe
from .reporting import describe_run
from .run_folder import METRICS_FILE, checkpoint_folders, checkpoints_to_replace, remove, replacing, results_in
from .split_scores import SplitScores, score_split, starting_scores

logger = logging.getLogger(__name__)


def run_recipe(recipe: Recipe, *, overwrite: bool = False) -> RunMetrics | None:
    """Train, save and score the model of a recipe.

    Return the content of metrics.json, or None in a process that writes no files.
    """
    # The arguments are made first, since CPU processes do not know of each other before that.
    args = MultitaskArguments(**recipe.training)
    folder = Path(str(args.output_dir))
    with sole_writer(folder, is_folder=True) if args.should_save else nullcontext():
        metrics = _run(recipe, args, folder, overwrite)
    return metrics if args.should_save else None


def _run(recipe: Recipe, args: MultitaskArguments, folder: Path, overwrite: bool) -> RunMetrics:
    started = time.monotonic()
    # An earlier run's models and scores stay until the new ones are whole.
    replaced = checkpoints_to_replace(folder, overwrite=overwrite, resume=args.resume_from_checkpoint)
    if recipe.start_from and any(Path(recipe.start_from).resolve().is_relative_to(p.resolve()) for p in replaced):
        raise UserError(
            f"this run would delete {recipe.start_from}, which it starts from. Choose another --output_dir."
        )
    base_delta = earlier_delta(recipe)
    planned = plan_recipe(recipe, args)
    folds, hold_out = folds_of(planned), hold_out_fold(planned)
    planned = replace(planned, plan=replace(planned.plan, hold_out_run=hold_out is not None))
    announce_plan(planned.plan)

    run = prepare(planned, args)
    _announce_duration(run, [hold_out] if hold_out else folds)
    run.trainer.accelerator.wait_for_everyone()
    if args.should_save:
        remove(replaced)
    before = starting_scores(run, run.split("validation"))
    output = run.train()
    # The folds and the hold-out run begin from `start_from`, which may be the model that this run is about to replace.
    with _with_copy_of_start(planned, folder, is_needed=bool(folds or hold_out)) as for_scoring:
        saved = _save_models(run, folder, base_delta)
        splits: dict[ScoredSplit, SplitScores] = {"validation": score_split(run, run.split("validation"))}
        if args.do_predict:
            splits["test"] = score_split(run, run.split("test"))
        if hold_out:
            scores, earlier_scores = run_hold_out(for_scoring, hold_out)
            splits["validation"] = replace(scores, by_task=scores.by_task | splits["validation"].by_task)
            before = earlier_scores | before
        by_folds = cross_validate(for_scoring, folds) if folds else None

    metrics = RunMetrics()
    for split, split_scores in splits.items():
        metrics[split] = split_scores.by_task
    metrics["baselines"] = {split: scores.baselines for split, scores in splits.items() if scores.baselines}
    if before:
        metrics["before"] = before
    if by_folds:
        metrics["cross_validation"] = by_folds
    metrics["run"] = {
        **describe_run(run.trainer),
        "plan": describe_plan(planned.plan),
        "task_weights": {task.name: task.weight for task in recipe.tasks},
        "eight_bit": recipe.eight_bit,
        "hold_out_run": hold_out is not None,
        "already_learnt": len(planned.corpora[0].learnt),
        "knows_what_was_learnt": planned.knows_what_was_learnt,
        "training_seconds": round(output.metrics["train_runtime"]),
        "total_seconds": round(time.monotonic() - started),
    }
    _write_results(run, folder, saved, metrics, splits)
    if args.should_save and not args.keep_checkpoints:
        remove(checkpoint_folders(folder))
    if args.push_to_hub:
        _push(run, folder)
    return metrics


def _announce_duration(run: PreparedRun, further_runs: Sequence[Fold]) -> None:
    """Log how long the training will take, and how long the folds or the hold-out run will."""
    seconds = run.trainer.estimate_seconds()
    message = f"A whole training takes {rough_duration(seconds)} on this machine."
    if further_runs:
        share = sum(len(rest) for rest, _ in further_runs) / len(run.main[0].originals)
        name = "The folds then take" if run.planned.recipe.folds else "The hold-out run then takes"
        message += f" {name} {rough_duration(seconds * share)}."
    logger.warning(message)


@contextmanager
def _with_copy_of_start(planned: PlannedRun, folder: Path, *, is_needed: bool) -> Iterator[PlannedRun]:
    """Yield the planned run, with a temporary copy of its starting model if that lies in the output folder."""
    start = planned.plan.start
    if not (is_needed and start.is_trained and Path(start.name).resolve().is_relative_to(folder.resolve())):
        yield planned
        return
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(start.name, Path(scratch, "start"))
        PartialState().wait_for_everyone()
        yield replace(planned, plan=replace(planned.plan, start=replace(start, name=str(copy))))


def _save_models(run: PreparedRun, folder: Path, base_delta: Delta | None) -> list[Path]:
    """Write the model in each of the recipe's formats, remove an earlier run's results, and return the folders."""
    recipe, start, model = run.planned.recipe, run.planned.plan.start, run.trainer.bare_model
    delta = merge_low_rank(model, start.name) if recipe.low_rank else None
    if delta and run.start_is_gone:
        logger.warning("No delta/ is written: %s has changed since this run began. model/ is whole.", start.name)
        delta = None
    if delta and base_delta:
        delta = delta.on_top_of(base_delta)
    rounded = round_to_eight_bits(model) if recipe.eight_bit else None
    if rounded:
        run.trainer.drop_cache()
    if not run.trainer.args.should_save:
        return []
    saved = [folder / "model"]
    with replacing(saved[-1]) as new:
        model.save_pretrained(new)
    if delta:
        saved.append(folder / "delta")
        with replacing(saved[-1]) as new:
            delta.save(new, model)
    if rounded:
        saved.append(folder / "eight_bit")
        with replacing(saved[-1]) as new:
            save_eight_bit(rounded, new, model)
    remove(path for path in results_in(folder) if path not in saved)
    logger.warning("The model is saved in %s.", saved[0])
    return saved


def _write_results(
    run: PreparedRun, folder: Path, saved: Sequence[Path], metrics: RunMetrics, splits: dict[ScoredSplit, SplitScores]
) -> None:
    """Write predictions.json, the models' cards and metrics.json."""
    trainer, model = run.trainer, run.trainer.bare_model
    model.card = render_model_card(model.config, metrics, name=trainer.publisher.model_name)
    if not trainer.args.should_save:
        return
    # These keys turn a head's probabilities into its labels.
    keys = ("labels", "type", "thresholds", "class_weights", "rare_boost", "unweighting", "temperature")
    heads = {task["name"]: {key: value for key, value in task.items() if key in keys} for task in model.config.tasks}
    units = {split: scores.units for split, scores in splits.items() if scores.units}
    write_result(folder / PREDICTIONS_FILE, {"task": trainer.primary_task, "heads": heads, "splits": units})
    for model_folder in saved:
        write_card(model.card, model_folder)
    (folder / METRICS_FILE).write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")


def _push(run: PreparedRun, folder: Path) -> None:
    try:
        logger.warning("Pushed: %s", run.trainer.push_to_hub())
    except UploadError as error:
        raise UploadError(f"{error} The model is whole: publish {folder / 'model'} with discourse-hf push.") from error
