"""This module defines the command `discourse-hf relate`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import typer

from .._runtime.processes import process_count
from ..models.errors import UserError
from . import options
from .bulk_run import checked_destination, report, say, surveyed
from .tables import counted

_NEIGHBOURS = "gum_neighbours"
# About as much work as one article is for the tagger.
_PAIRS_AN_ARTICLE = 10


def relate(
    inputs: options.Inputs = None,
    model: options.RelationModel = None,
    output: options.Output = None,
    output_format: Annotated[
        str | None,
        typer.Option(
            "--format", help="The output's format: jsonl, csv, parquet, xlsx, html or rels. Default: by its name."
        ),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(help=f"The head to use. Default: {_NEIGHBOURS} for articles, and otherwise the model's first."),
    ] = None,
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
    shard: options.Shard = None,
    arg1_column: Annotated[str, typer.Option(help="The column with each pair's first argument.")] = "arg1",
    arg2_column: Annotated[str, typer.Option(help="The column with each pair's second argument.")] = "arg2",
    id_column: options.IdColumn = None,
    text_column: options.TextColumns = None,
    keep: options.Keep = None,
    no_header: options.NoHeader = False,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    input_format: options.PairInputFormat = None,
    splitter: options.SplitterName = None,
    language: options.Language = None,
    fast: options.Fast = False,
    precision: options.Precision = "auto",
    device: options.Device = None,
) -> None:
    """Classify the relation in each pair of a table or a DISRPT file, or between neighbouring sentences of articles."""
    from ..inference.splitters import find_splitter
    from ..reading.articles import ReadOptions
    from ..reading.columns import ColumnChoice, names_in
    from ..reading.pair_entries import PairEntry, is_rels, read_pairs
    from ..reading.sources import SourceFile
    from ..reading.tables.records import BadRecord
    from ..results.exports import check_fits_a_sheet
    from ..results.kinds import PAIRS
    from ..results.rels_export import RelsExport

    output_format = output_format or ("jsonl" if str(output or "-") == "-" else None)
    destination = checked_destination(
        output, output_format, resume=resume, overwrite=overwrite, shard=shard, further_exports={"rels": RelsExport}
    )
    if destination.kind == "text":
        raise UserError("relate writes no plain text. End the output's name in .jsonl, .csv, .parquet, .xlsx or .html.")
    kept = names_in(options.joined_columns(keep))
    columns = ColumnChoice(id=id_column, text=options.joined_columns(text_column), keep=kept)
    reading = ReadOptions(columns=columns, encoding=encoding, sheet=sheet, header=not no_header)
    arguments, split = (arg1_column, arg2_column), find_splitter(splitter)
    pairs_per_article = Counter[int]()
    other_than_rels: list[SourceFile] = []

    def read(files: list[SourceFile]) -> Iterator[PairEntry | BadRecord]:
        if destination.kind == "rels" and not (len(files) == 1 and is_rels(files[0])):
            raise UserError("a .rels output has the rows of one .rels input. Give that file alone, or another format.")
        other_than_rels[:] = [file for file in files if not is_rels(file)]
        pairs_per_article.clear()
        return read_pairs(files, arguments, reading, split, pairs_per_article)

    with surveyed(inputs, input_format, read, destination, language=language, unit="pair") as survey:
        if destination.kind == "xlsx":
            check_fits_a_sheet(survey, PAIRS, columns.keep, split)
        if pairs_per_article[0]:
            say(f"No pair comes from {counted(pairs_per_article[0], 'article')} with fewer than two sentences.")

        from ..inference.model_labeller import PairLabeller, shared_cores
        from ..inference.running import label_all
        from ..inference.runtime import load_for_predicting, stored_language
        from ..pretrained.loading import RelationClassifier

        survey.languages.check(language or stored_language(RelationClassifier, model), "pair")
        classifier = load_for_predicting(RelationClassifier, model, fast=fast, precision=precision, device=device)
        if other_than_rels and (classifier.config.reads_direction or classifier.config.context_tokens):
            say(
                "This model has learnt to read the directions or the sentences that a .rels file gives. "
                f"{other_than_rels[0]} has neither, so its labels will be less accurate."
            )
        if task is None and pairs_per_article and _NEIGHBOURS in classifier.config.task_names:
            task = _NEIGHBOURS
            if sum(pairs_per_article.elements()) < len(survey) and classifier.config.task_names[0] != task:
                raise UserError(
                    f"the input has both articles, for which the head {task} is the default, and tables of pairs, for "
                    f"which it is {classifier.config.task_names[0]}. Give them separately, or choose one with --task."
                )
        settings = {"splitter": splitter or "auto", "arguments": arguments, **asdict(reading)}
        with shared_cores(classifier.device, len(survey) // process_count() // _PAIRS_AN_ARTICLE) as workers:
            labeller = PairLabeller(classifier, model, task=task, keep=kept, precision=precision, fast=fast)
            work = label_all(survey, labeller, destination, settings, workers=workers)
        labeller.report_cuts()
        report(f"Classified {counted(work.labelled, 'pair')}", work)
