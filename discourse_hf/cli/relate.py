"""`discourse-hf relate`."""

from collections import Counter
from functools import partial
from typing import Annotated, Any

import typer

from . import input_options as reading
from .bulk_run import checked_destination, finish, input_files, reading_settings, say, surveyed
from .model_options import Device, Model, Precision, Task
from .tables import counted

_NEIGHBOURS = "gum_neighbours"


def relate(
    inputs: reading.Inputs = None,
    model: Model = None,
    output: reading.Output = None,
    output_format: Annotated[
        str | None, typer.Option("--format", help="jsonl, csv or html. Default: by the output's name.")
    ] = None,
    task: Task = None,
    resume: reading.Resume = False,
    overwrite: reading.Overwrite = False,
    arg1_column: Annotated[str, typer.Option(help="The column with each pair's first span.")] = "arg1",
    arg2_column: Annotated[str, typer.Option(help="The column with the second.")] = "arg2",
    id_column: reading.IdColumn = None,
    text_column: reading.TextColumn = None,
    keep: reading.Keep = None,
    no_header: reading.NoHeader = False,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    input_format: reading.InputFormat = None,
    splitter: reading.SplitterName = "english",
    language: reading.Language = "en",
    precision: Precision = "auto",
    device: Device = None,
) -> None:
    """Classify the relation in each pair of a table, or between each two neighbouring sentences of your articles."""
    from ..inference.relations import PAIR_WRITERS, relate_all
    from ..inference.splitters import find_splitter
    from ..reading.articles import ReadOptions
    from ..reading.columns import ColumnChoice
    from ..reading.pair_entries import read_pairs

    output_format = output_format or ("jsonl" if str(output or "-") == "-" else None)
    destination = checked_destination(output, output_format, resume=resume, overwrite=overwrite)
    if destination.writer_class() not in PAIR_WRITERS:
        raise ValueError("relate writes JSON Lines, CSV or a page. End the output's name in .jsonl, .csv or .html.")
    columns = ColumnChoice(id=id_column, text=text_column, keep=reading.column_list(keep))
    options = ReadOptions(columns=columns, encoding=encoding, sheet=sheet, header=not no_header)
    arguments = (arg1_column, arg2_column)

    example = "name the pairs or the articles: discourse-hf relate pairs.csv"
    with input_files(inputs, input_format, destination, example=example) as files:
        read = partial(read_pairs, files, arguments, options, find_splitter(splitter))
        pairs_per_article = Counter[int]()
        survey = surveyed(read(pairs_per_article), language, "pair")
        if pairs_per_article[0]:
            say(f"No pair comes from {counted(pairs_per_article[0], 'article')} with fewer than two sentences.")

        from ..inference.runtime import model_identity, open_relation_classifier

        classifier: Any = open_relation_classifier(model, device=device)
        head = classifier.config.task(task)
        if pairs_per_article and task is None and _NEIGHBOURS in classifier.config.task_names[1:]:
            say(f"For articles, --task {_NEIGHBOURS} fits better: it also knows connectives, and unrelated sentences.")
        writer = PAIR_WRITERS[destination.writer_class()](head, columns.keep)
        settings = {
            "model": model_identity(classifier),
            "task": head["name"],
            "splitter": splitter,
            "arguments": arguments,
        }
        predict = partial(classifier.predict, task=task, precision=precision)
        summary = relate_all(read, survey, predict, writer, destination, settings | reading_settings(options))
    finish(f"Classified {counted(summary.tagged, 'pair')}", summary, survey)
