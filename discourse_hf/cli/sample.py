"""`discourse-hf sample`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .._runtime.terminal import printable
from .analysis_options import By, DateFormat, Tagged, TaggedTask
from .input_options import Overwrite, column_list
from .tables import counted


def sample(
    tagged: Tagged,
    articles: Annotated[int, typer.Option(help="How many to draw in all. The groups of --by get equal numbers.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .xlsx or .csv file, or a .html page for coding.")],
    by: By = None,
    seed: Annotated[int, typer.Option(help="With the same seed, a larger sample begins with the smaller one.")] = 0,
    task: TaggedTask = None,
    show_guess: Annotated[
        bool, typer.Option("--show-guess", help="Show the model's label, which may sway the coder.")
    ] = False,
    date_format: DateFormat = None,
    model: Annotated[Path | None, typer.Option(help="Your own model's folder, for the meanings of its labels.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw tagged articles at random, for a person to check."""
    from ..analysis.sampling import sample as draw

    drawn = draw(
        tagged,
        articles,
        by=column_list(by),
        seed=seed,
        task=task,
        show_guess=show_guess,
        date_format=date_format,
        model=model,
        output=output,
        overwrite=overwrite,
    )
    size = f"{counted(drawn['article_key'].nunique(), 'article')} ({counted(len(drawn), 'sentence')})"
    print(
        printable(f"Wrote {size} to {output}. Check them from the top down, whole articles at a time."), file=sys.stderr
    )
