"""`discourse-hf train`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from .tables import percent, print_table


def train(
    context: typer.Context,
    recipe: Annotated[Path, typer.Argument(help="A YAML recipe.")],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier run in the output folder.")
    ] = False,
) -> None:
    """Train a model from a recipe.

    Any key of the recipe can follow it as an option: --output_dir runs/mine --learning_rate 5e-5 --encoder NAME
    --model.context sentence --tasks.gum_rst.weight 0. Add --do_predict to score the test split too, and
    --resume_from_checkpoint to continue a run.
    """
    from ..training.recipe_file import read_recipe
    from ..training.run import run_recipe

    if str(recipe).startswith("--"):
        raise ValueError("the recipe comes first: discourse-hf train RECIPE.yaml --key value")
    parsed = read_recipe(recipe, context.args)
    # The Trainer prints its progress to standard output, which is for results.
    with contextlib.redirect_stdout(sys.stderr):
        metrics = run_recipe(parsed, overwrite=overwrite)
    if metrics is not None:
        rows = [
            (task, split, percent(scores["micro_f1"]), percent(scores["macro_f1"]))
            for split in ("validation", "test")
            for task, scores in metrics.get(split, {}).items()
        ]
        print_table([("task", "split", "micro F1", "macro F1"), *rows])
        print(f"\nThe model is in {Path(parsed.training['output_dir'], 'model')}")
