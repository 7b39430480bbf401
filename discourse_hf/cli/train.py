"""`discourse-hf train`."""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .tables import percent, print_table

if TYPE_CHECKING:
    from ..training.recipe import Recipe

RecipeFile = Annotated[Path, typer.Argument(help="A YAML recipe.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier run in the output folder.")]


def train(context: typer.Context, recipe: RecipeFile, overwrite: Overwrite = False) -> None:
    """Train a model from a recipe.

    Any key of the recipe can follow it as an option: --output_dir runs/mine --learning_rate 5e-5 --encoder NAME
    --model.context sentence --tasks.gum_rst.weight 0. Add --do_predict to score the test split too, and
    --resume_from_checkpoint to continue a run.
    """
    train_and_report(read_given_recipe(recipe, context), overwrite)


def read_given_recipe(recipe: Path, context: typer.Context) -> "Recipe":
    from ..training.recipe_file import read_recipe

    if str(recipe).startswith("--"):
        raise ValueError(f"the recipe comes first: discourse-hf {context.info_name} RECIPE.yaml --key value")
    return read_recipe(recipe, context.args)


def train_and_report(recipe: "Recipe", overwrite: bool) -> None:
    from ..training.run import run_recipe

    # The Trainer prints its progress to standard output, which is for results.
    with contextlib.redirect_stdout(sys.stderr):
        metrics = run_recipe(recipe, overwrite=overwrite)
    if metrics is not None:
        rows = [
            (task, split, percent(scores["micro_f1"]), percent(scores["macro_f1"]))
            for split in ("validation", "test")
            for task, scores in metrics.get(split, {}).items()
        ]
        print_table([("task", "split", "micro F1", "macro F1"), *rows])
        print(f"\nThe model is in {Path(recipe.training['output_dir'], 'model')}")
