"""This module defines the command `discourse-hf search`."""

import contextlib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from ..evaluation.run_types import SearchRecord
from ..models.errors import UserError
from .tables import percent, print_table


def search(
    context: typer.Context,
    recipe: Annotated[Path, typer.Argument(help="The YAML recipe that each trial starts from.")],
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=A,B",
            help="Try these values of a recipe key, in place of the task weights. It can be repeated.",
        ),
    ] = None,
    weights: Annotated[
        str | None,
        typer.Option(
            help="The weights to try for each auxiliary task. The primary task has weight 1. Default: 0,0.1,0.3."
        ),
    ] = None,
    trials: Annotated[
        int | None,
        typer.Option(
            min=1, help="Let Optuna choose this many trials, and stop the poor ones early. Default: try the whole grid."
        ),
    ] = None,
    seeds: Annotated[
        str | None,
        typer.Option(help="The seeds over which each trial is averaged, as in 0,1,2. Default: the recipe's seed."),
    ] = None,
    output_dir: Annotated[
        Path | None,
        typer.Option(
            "--output_dir",
            "--output-dir",
            help="The folder for the results. Default: runs/search_NAME, after the recipe's name.",
        ),
    ] = None,
) -> None:
    """Search for the task weights, or sweep other keys of a recipe, by validation scores.

    Recipe keys can follow, as for train. The same command continues an interrupted search.
    """
    from ..training.recipe_file import read_raw_recipe, read_recipe
    from ..training.search.runner import Space, parse_values, run_search

    if str(recipe).startswith("--"):
        raise UserError("the recipe comes first: discourse-hf search RECIPE.yaml --key value")
    if vary and weights:
        raise UserError("--weights is for the search without --vary. Write --vary tasks.NAME.weight=0,0.1 instead.")
    own_seed = read_recipe(recipe, context.args).training.get("seed", 42)
    raw, folder = read_raw_recipe(recipe, context.args), output_dir or Path("runs", f"search_{recipe.stem}")
    given_seeds = parse_values(seeds, "--seeds") if seeds else [own_seed]
    chosen_seeds = [seed for seed in given_seeds if type(seed) is int]
    if len(chosen_seeds) < len(given_seeds):
        raise UserError(f"--seeds takes whole numbers, as in 0,1,2; got {seeds!r}.")
    if vary:
        space = Space.of_keys(recipe, raw, vary)
    else:
        space = Space.of_weights(recipe, raw, parse_values(weights or "0,0.1,0.3", "--weights"))
    with contextlib.redirect_stdout(sys.stderr):
        found = run_search(space, folder, seeds=chosen_seeds, count=trials)
    _print_trials(found)
    print(f"\nThe best recipes are in {folder}. For the rest: discourse-hf report {folder} --output report.html")


def _print_trials(found: SearchRecord) -> None:
    """Print the trials that were not pruned, with the best first."""
    finished = sorted((t for t in found["trials"] if not t["pruned"]), key=lambda trial: -trial["objective"])
    settings: list[Mapping[str, object]] = [trial["alphas"] or trial["point"] for trial in finished]
    rows = [
        (trial["number"], *map(str, values.values()), percent(trial["micro_f1"]), percent(trial["macro_f1"]))
        for trial, values in zip(finished, settings, strict=True)
    ]
    print_table([("trial", *settings[0], "micro F1", "macro F1"), *rows])
    if pruned := len(found["trials"]) - len(finished):
        print(f"Pruned trials: {pruned}")
