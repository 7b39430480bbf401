"""This module defines the commands `discourse-hf train` and `discourse-hf distil`."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .._runtime.terminal import printable
from ..evaluation.run_types import BaselineScores, RunMetrics, ScoredSplit
from ..evaluation.score_types import Measure, Scores
from ..models.errors import UserError
from .tables import counted, percent, print_classes, print_table

if TYPE_CHECKING:
    from ..training.recipe import Recipe

_SPLITS: tuple[ScoredSplit, ...] = ("validation", "test")
_MEASURES: dict[Measure, str] = {"micro_f1": "micro F1", "macro_f1": "macro F1"}

RecipeFile = Annotated[Path, typer.Argument(help="The YAML recipe, which names the corpora and any settings.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier run in the output folder.")]


def train(context: typer.Context, recipe: RecipeFile, overwrite: Overwrite = False) -> None:
    """Train a model from a recipe.

    Any key of the recipe can follow it as an option: --output_dir runs/mine --learning_rate 5e-5 --encoder NAME
    --model.context sentence --tasks.gum_rst.weight 0. Add --do_predict to score the test split too, --folds 5 to
    cross-validate, and --resume_from_checkpoint to continue a run.
    """
    train_and_report(read_given_recipe(recipe, context), overwrite)


def distil(context: typer.Context, recipe: RecipeFile, overwrite: Overwrite = False) -> None:
    """Train a model on the labels that trained models give to unlabelled text, and on the annotated corpora.

    The recipe is one for `train` with a `distil` section, and takes the same options, such as --distil.data_dir
    archive/ --distil.teachers runs/a/model,runs/b/model. The teachers' labels are stored, so the same command continues
    an interrupted labelling; add --resume_from_checkpoint to continue the training too.
    """
    parsed = read_given_recipe(recipe, context)
    if parsed.distil is None:
        raise UserError(
            f"{recipe} names no teacher. Add, for example: distil: {{teachers: [bundled], data_dir: archive}}"
        )
    train_and_report(parsed, overwrite)


def read_given_recipe(recipe: Path, context: typer.Context) -> "Recipe":
    """Read the recipe, with the keys that follow it on the command line."""
    from ..training.recipe_file import read_recipe

    if str(recipe).startswith("--"):
        raise UserError(f"the recipe comes first: discourse-hf {context.info_name} RECIPE.yaml --key value")
    return read_recipe(recipe, context.args)


def train_and_report(recipe: "Recipe", overwrite: bool) -> None:
    """Train from a recipe, and print the scores."""
    from ..corpora.catalogue import BUILDERS
    from ..training.run import run_recipe

    # Standard output is for the results, whatever a library prints.
    with contextlib.redirect_stdout(sys.stderr):
        metrics = run_recipe(recipe, overwrite=overwrite)
    if metrics is not None:
        _print_summary(metrics, recipe.tasks[0].name, BUILDERS[recipe.tasks[0].corpus].schema)
        print(f"\nThe model is in {Path(recipe.training['output_dir'], 'model')}")


def _print_summary(metrics: RunMetrics, primary: str, schema: str) -> None:
    """Print a run's scores. `primary` names its primary task, and `schema` is that of the task's corpus."""
    if rows := list(_score_rows(metrics, primary)):
        print_table([("task", "split", "micro F1", "macro F1"), *rows])
    for remark in (*_remarks(metrics, primary, schema), *_baseline_verdicts(metrics, primary)):
        print(printable(remark))
    detailed = {f"{task}, {split}": by for split in _SPLITS for task, by in metrics.get(split, {}).items()}
    if folds := metrics.get("cross_validation"):
        detailed.pop(f"{primary}, validation", None)
        detailed[f"{primary}, pooled folds"] = folds["pooled"]
    for title, scores in detailed.items():
        print()
        print_classes(title, scores, schema, is_cross_validated=bool(folds))
    for names, words in [
        (metrics["run"].get("heads_left_out"), "Left out, since the layers below them have changed"),
        (metrics["run"].get("heads_unchanged"), "Not trained, and unchanged"),
    ]:
        if names:
            print(printable(f"\n{words}: the heads {', '.join(names)}."))


def _remarks(metrics: RunMetrics, primary: str, schema: str) -> Iterator[str]:
    """Yield what a reader must know about where the primary task's scores come from."""
    run = metrics["run"]
    is_scored = "cross_validation" in metrics or any(primary in metrics.get(split, {}) for split in _SPLITS)
    if run["hold_out_run"]:
        yield f"The validation scores of {primary} come from a hold-out run, which learnt from four fifths of the data."
        yield "The saved model has learnt from all of it."
    if run["already_learnt"]:
        yield (
            f"The starting model or a teacher had already learnt {counted(run['already_learnt'], 'document')} of "
            f"{primary}. No score includes them."
        )
    if not is_scored:
        other_ways = "a hold-out run" if schema == "parses" else "folds or a hold-out run"
        yield f"{primary} has not been scored. That needs a validation split, or {other_ways} on new data."
    elif not run["knows_what_was_learnt"]:
        yield "The starting model or a teacher has no whole record of its training texts, so a score may include some."


def _baseline_verdicts(metrics: RunMetrics, primary: str) -> Iterator[str]:
    """Yield a sentence for each baseline that the model does not beat."""
    compared = {
        f"the {split} split": (metrics[split][primary], metrics["baselines"][split])
        for split in _SPLITS
        if split in metrics["baselines"]
    }
    if folds := metrics.get("cross_validation"):
        compared["the pooled folds"] = (folds["pooled"], folds["baselines"])
    for place, (scores, baselines) in compared.items():
        for name, baseline in baselines.items():
            if not_beaten := [words for key, words in _MEASURES.items() if scores[key] <= baseline[key]]:
                yield f"On {place}, the model is no better than the {name} baseline in {' and '.join(not_beaten)}."


def _score_rows(metrics: RunMetrics, primary: str) -> Iterator[tuple[str, ...]]:
    """Yield the rows of the table of F1 scores: each task on each split, the baselines, and any folds."""

    def row(name: str, split: str, scores: Scores | dict[str, float]) -> tuple[str, ...]:
        return name, split, percent(scores["micro_f1"]), percent(scores["macro_f1"])

    def baselines(split: str, by_name: BaselineScores) -> Iterator[tuple[str, ...]]:
        return (row(f"  baseline: {name}", split, scores) for name, scores in by_name.items())

    for split in _SPLITS:
        for task, scores in metrics.get(split, {}).items():
            yield row(task, split, scores)
            if split == "validation" and task in metrics.get("before", {}):
                yield row("  the starting model", split, metrics["before"][task])
            if task == primary:
                yield from baselines(split, metrics["baselines"].get(split, {}))
    if folds := metrics.get("cross_validation"):
        spreads = (f"{percent(folds['mean'][key])} ± {percent(folds['sd'][key])}" for key in ("micro_f1", "macro_f1"))
        yield primary, f"mean of {len(folds['folds'])} folds", *spreads
        yield row(primary, "pooled folds", folds["pooled"])
        yield from baselines("pooled folds", folds["baselines"])
