"""`discourse-hf tag`."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ..launcher import process_count, process_rank
from . import input_options as reading
from .model_options import Device, Fast, Model, Precision, Task
from .tables import counted

_LARGE_PAGE = 2000


def tag(
    inputs: reading.Inputs = None,
    output: reading.Output = None,
    output_format: Annotated[
        str | None, typer.Option("--format", help="jsonl, csv, html or text. Default: by the output's name.")
    ] = None,
    model: Model = None,
    task: Task = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue an interrupted run.")] = False,
    overwrite: reading.Overwrite = False,
    id_column: reading.IdColumn = None,
    headline_column: Annotated[str | None, typer.Option(help="The column with the headline.")] = None,
    text_column: reading.TextColumn = None,
    keep: reading.Keep = None,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    input_format: reading.InputFormat = None,
    no_headline: Annotated[
        bool, typer.Option("--no-headline", help="Never take a text file's first line as its headline.")
    ] = False,
    splitter: reading.SplitterName = "english",
    fast: Fast = False,
    precision: Precision = "auto",
    device: Device = None,
) -> None:
    """Tag each sentence of your articles with its role.

    Reads .txt, .md, JSON, JSON Lines, CSV, TSV (all also gzipped), .xlsx and Parquet. The exit status is 1 if some
    records could not be used, and 2 if the command is wrong.
    """
    from ..inference.output import WRITERS, Destination
    from ..inference.splitters import find_splitter
    from ..inference.survey import survey_input
    from ..reading.columns import ColumnChoice
    from ..reading.inputs import find_inputs
    from ..reading.stream import ReadOptions, read_entries

    is_first = process_rank() == 0

    def say(message: object) -> None:
        if is_first:
            print(message, file=sys.stderr)

    if not inputs and sys.stdin.isatty():
        raise ValueError("name the articles to tag: discourse-hf tag articles.csv --output roles.csv")
    if "-" in (inputs or ["-"]) and process_count() > 1:
        raise ValueError("several processes cannot share standard input. Save it to a file first.")
    path = None if str(output) == "-" else output
    destination = Destination(path=path, format=output_format, resume=resume, overwrite=overwrite)
    if is_first:
        destination.check()
    kept = reading.column_list(keep)
    columns = ColumnChoice(id=id_column, headline=headline_column, text=text_column, keep=kept)
    options = ReadOptions(columns=columns, encoding=encoding, sheet=sheet, find_headline=not no_headline)
    split = find_splitter(splitter)

    with tempfile.TemporaryDirectory() as scratch:
        files = find_inputs(inputs or ["-"], scratch=Path(scratch), input_format=input_format, output=path)
        read = partial(read_entries, files, options)
        survey = survey_input(read(), lambda record: say(f"bad record: {record}"))
        if destination.writer_class() is WRITERS["html"] and survey.articles > _LARGE_PAGE:
            say(f"A page of more than {_LARGE_PAGE:,} articles is slow in a browser. Consider CSV or JSON Lines.")

        from ..inference.bulk import tag_all
        from ..inference.runtime import model_identity, open_predictor

        predictor = open_predictor(model, fast=fast, precision=precision, device=device, splitter=split)
        head = predictor.model.config.task(task)
        writer = destination.writer_class()(
            head, kept, terminal=destination.terminal and not os.environ.get("NO_COLOR")
        )
        settings = {"model": model_identity(predictor.model), "task": head["name"], "fast": fast, "splitter": splitter}
        summary = tag_all(
            read, survey, predictor, writer, destination, {**settings, **vars(options), "columns": vars(columns)}
        )

    earlier = f", after {summary.already_done:,} done earlier" if summary.already_done else ""
    articles, sentences = counted(summary.tagged, "article"), counted(summary.sentences, "sentence")
    say(f"Tagged {articles} ({sentences}) in {summary.seconds:.0f} s{earlier}.")
    if survey.bad_records and is_first:
        say(f"Left out {counted(survey.bad_records, 'bad record')}; each is listed above.")
        raise typer.Exit(1)
