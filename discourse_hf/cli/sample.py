"""`discourse-hf sample`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .._runtime.terminal import printable
from . import options
from .tables import counted


def sample(
    archive: Annotated[
        Path, typer.Argument(help="An output of tag. With --labels, also a file or folder of articles.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .xlsx or .csv file, or a .html page for coding.")],
    sentences: Annotated[int | None, typer.Option(help="How many to draw in all, five from an article.")] = None,
    articles: Annotated[
        int | None, typer.Option(help="Draw whole articles instead, which gives wider intervals.")
    ] = None,
    by: options.By = None,
    seed: Annotated[int, typer.Option(help="With the same seed, a larger sample begins with the smaller one.")] = 0,
    labels: Annotated[Path | None, typer.Option(help="A YAML codebook: your labels, their meanings and rules.")] = None,
    task: options.TaggedTask = None,
    cross: options.Cross = None,
    after: Annotated[
        list[Path] | None,
        typer.Option(help="A checked sample from before the archive grew: draw from the new articles."),
    ] = None,
    for_training: Annotated[
        bool, typer.Option("--for-training", help="Pick what would teach the model most. It cannot correct shares.")
    ] = False,
    detect: Annotated[float, typer.Option(help="Say what it takes to detect a difference of so many points.")] = 5,
    coder: Annotated[str, typer.Option(help="The name of the person who will check it.")] = "",
    show_guess: Annotated[
        bool, typer.Option("--show-guess", help="Show the model's label, which may sway the coder.")
    ] = False,
    date_format: options.DateFormat = None,
    model: Annotated[Path | None, typer.Option(help="Your own model's folder, for the meanings of its labels.")] = None,
    overwrite: options.Overwrite = False,
    id_column: options.IdColumn = None,
    headline_column: Annotated[str | None, typer.Option(help="The column with the headline.")] = None,
    text_column: options.TextColumn = None,
    no_header: options.NoHeader = False,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    input_format: options.InputFormat = None,
    no_headline: Annotated[
        bool, typer.Option("--no-headline", help="A text file's first line is no headline.")
    ] = False,
    whole_texts: options.WholeTexts = False,
    splitter: options.SplitterName = None,
) -> None:
    """Draw sentences at random, for a person to check. The groups of --by get equal numbers.

    The options from --id-column on are for untagged articles, and are those of tag.
    """
    from ..analysis.sampling import sample as draw

    frame = draw(
        archive,
        articles,
        sentences=sentences,
        by=options.column_list(by),
        seed=seed,
        labels=labels,
        task=task,
        cross=options.column_list(cross),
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
