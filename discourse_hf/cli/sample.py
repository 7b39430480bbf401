"""This module defines the command `discourse-hf sample`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .._runtime.terminal import printable
from . import options
from .tables import counted


def sample(
    archive: Annotated[
        Path,
        typer.Argument(
            help="A file that tag wrote. With --labels, it can also be a file or folder of untagged articles."
        ),
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="The sample to write: a .xlsx or .csv file, or a .html page on which to label it."
        ),
    ],
    sentences: Annotated[
        int | None, typer.Option(help="The number of sentences to draw. Each drawn article gives five.")
    ] = None,
    articles: Annotated[
        int | None,
        typer.Option(help="Draw this many whole articles instead. That gives wider intervals for the same work."),
    ] = None,
    by: options.By = None,
    seed: Annotated[
        int, typer.Option(help="The seed of the draw. With the same seed, a larger sample begins with the smaller one.")
    ] = 0,
    labels: Annotated[
        Path | None, typer.Option(help="A YAML codebook with your own labels, their meanings and the rules for coders.")
    ] = None,
    task: options.TaggedTask = None,
    cross: options.Cross = None,
    after: Annotated[
        list[Path] | None,
        typer.Option(
            help="Draw only from the articles that were added to the archive after this checked sample was drawn."
        ),
    ] = None,
    for_training: Annotated[
        bool,
        typer.Option(
            "--for-training",
            help="Pick the sentences that would teach the model most. Such a sample cannot correct shares.",
        ),
    ] = False,
    detect: Annotated[
        float, typer.Option(help="Report the sample size that detects a difference of this many percentage points.")
    ] = 5,
    coder: Annotated[str, typer.Option(help="The name of the person who will check the sample.")] = "",
    show_guess: Annotated[
        bool, typer.Option("--show-guess", help="Show the model's label to the coder, whom it may influence.")
    ] = False,
    date_format: options.DateFormat = None,
    model: Annotated[
        Path | None, typer.Option(help="The folder of your own model, from which the meanings of its labels are taken.")
    ] = None,
    overwrite: options.Overwrite = False,
    id_column: options.IdColumn = None,
    headline_column: Annotated[str | None, typer.Option(help="The column with the headline.")] = None,
    text_column: options.TextColumn = None,
    no_header: options.NoHeader = False,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    input_format: options.InputFormat = None,
    no_headline: Annotated[
        bool, typer.Option("--no-headline", help="Do not take the first line of a text file for its headline.")
    ] = False,
    whole_texts: options.WholeTexts = False,
    splitter: options.SplitterName = None,
) -> None:
    """Draw a random sample of sentences for a person to check.

    With --by, the sample is stratified, and each group gets the same number of articles. The options from --id-column
    on say how untagged articles are read, as they do for tag.
    """
    from ..analysis.sampling import sample as draw

    frame = draw(
        archive,
        articles,
        sentences=sentences,
        by=options.joined_columns(by),
        seed=seed,
        labels=labels,
        task=task,
        cross=options.joined_columns(cross),
        after=after,
        for_training=for_training,
        detect=detect,
        coder=coder,
        show_guess=show_guess,
        date_format=date_format,
        model=model,
        output=output,
        overwrite=overwrite,
        id_column=id_column,
        headline_column=headline_column,
        text_column=text_column,
        no_header=no_header,
        sheet=sheet,
        encoding=encoding,
        input_format=input_format,
        no_headline=no_headline,
        whole_texts=whole_texts,
        splitter=splitter,
    )
    for line in frame.attrs["forecast"]:
        print(printable(line))
    size = counted(int(frame["drawn"].sum()), frame.attrs["unit"])
    if frame.attrs["unit"] != "document":
        size += f" in {counted(frame['article_key'].nunique(), 'article')}"
    print(
        printable(f"Wrote {size} to {output}. Check them from the top down, and finish each article."), file=sys.stderr
    )
