"""This module defines the command `discourse-hf parse`."""

import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Annotated, cast

import typer

from .._runtime.processes import process_count
from ..evaluation.score_types import CorpusScores
from ..models.errors import UserError
from . import options
from .bulk_run import checked_destination, report, say, surveyed
from .tables import counted, percent, print_table

_LARGE_PAGE = 500
_CONDITIONS = {
    "f1_found": "found",
    "f1_sense": "with sense",
    "f1_full_sense": "with full sense",
    "f1_arguments": "with arguments",
    "f1": "with both",
}


def parse(
    inputs: options.Inputs = None,
    output: options.Output = None,
    output_format: Annotated[
        str | None,
        typer.Option(
            "--format", help="The output's format: jsonl, csv, parquet, xlsx, html or text. Default: by its name."
        ),
    ] = None,
    per_document: Annotated[
        bool,
        typer.Option(
            "--per-document", help="Write a row for each document, with its relations by sense per 100 sentences."
        ),
    ] = False,
    model: Annotated[
        str | None, typer.Option(help="A model's folder, or its name on the Hub. Default: the bundled parser.")
    ] = None,
    task: Annotated[str | None, typer.Option(help="The head to use. Default: the model's first.")] = None,
    classifier: Annotated[
        str | None,
        typer.Option(help="The relation classifier for implicit relations, or none. Default: the parser's choice."),
    ] = None,
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
    shard: options.Shard = None,
    id_column: options.IdColumn = None,
    headline_column: options.HeadlineColumn = None,
    text_column: options.TextColumns = None,
    keep: options.Keep = None,
    no_header: options.NoHeader = False,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    input_format: options.InputFormat = None,
    no_headline: options.NoHeadline = False,
    whole_texts: options.WholeTexts = False,
    splitter: options.SplitterName = None,
    language: options.Language = None,
    fast: options.Fast = False,
    precision: options.Precision = "auto",
    device: options.Device = None,
) -> None:
    """Find the discourse relations in your texts, with their connectives, arguments and senses.

    Reads all that `tag` reads. The exit status is 1 if some records could not be used, and 2 if the command is wrong.
    """
    from ..inference.splitters import find_splitter
    from ..models.splitting import splitter_version
    from ..reading.articles import ReadOptions, read_entries
    from ..reading.columns import ColumnChoice, names_in
    from ..results.exports import check_fits_a_sheet
    from ..results.parse_table import RATES, RELATIONS

    destination = checked_destination(output, output_format, resume=resume, overwrite=overwrite, shard=shard)
    if per_document and destination.terminal and output_format is None:
        destination = replace(destination, format="csv")
    if per_document and destination.kind in ("html", "text"):
        raise UserError("--per-document writes a table. End the output's name in .csv, .xlsx, .parquet or .jsonl.")
    kept = names_in(options.joined_columns(keep))
    columns = ColumnChoice(id=id_column, headline=headline_column, text=options.joined_columns(text_column), keep=kept)
    reading = ReadOptions(
        columns=columns,
        encoding=encoding,
        sheet=sheet,
        find_headline=not no_headline,
        header=not no_header,
        whole_texts=whole_texts,
    )
    split = find_splitter(splitter)
    splitter = splitter or "auto"
    settings = {"splitter": splitter, "splitter_version": splitter_version(splitter), **asdict(reading)}

    read = partial(read_entries, options=reading)
    with surveyed(inputs, input_format, read, destination, language=language, unit="text") as survey:
        if destination.kind == "xlsx":
            check_fits_a_sheet(survey, RATES if per_document else RELATIONS, kept, split)
        if destination.kind == "html" and len(survey) > _LARGE_PAGE:
            say(f"A page of more than {_LARGE_PAGE:,} texts is slow in a browser. Consider CSV or JSON Lines.")

        from ..inference.model_labeller import shared_cores
        from ..inference.parse_labeller import ParseLabeller
        from ..inference.running import label_all
        from ..inference.runtime import load_for_predicting, stored_language
        from ..pretrained.loading import DiscourseParser

        survey.languages.check(language or stored_language(DiscourseParser, model), "text")
        parser = load_for_predicting(
            DiscourseParser, model, fast=fast, precision=precision, device=device, language=language
        )
        parser.config.classifier = classifier or parser.config.classifier
        with shared_cores(parser.device, len(survey) // process_count()) as workers:
            labeller = ParseLabeller(
                parser,
                model,
                task=task,
                keep=kept,
                per_text=per_document,
                precision=precision,
                splitter=split,
                fast=fast,
            )
            work = label_all(survey, labeller, destination, settings, workers=workers)
        report(f"Parsed {counted(work.labelled, 'text')} ({counted(work.sentences, 'relation')})", work)


def evaluate_parser(
    corpus: str,
    model: str | None,
    data_dir: Path | None,
    split: str | None,
    task: str | None,
    *,
    as_json: bool,
    precision: str,
    device: str | None,
    fast: bool = False,
) -> None:
    """Do the work of `discourse-hf evaluate` for a corpus of parses."""
    from ..evaluation.parser_on_corpus import score_parser
    from ..inference.runtime import load_for_predicting, make_predictor
    from ..models.parsing import ParsePredictor
    from ..pretrained.loading import DiscourseParser

    parser = load_for_predicting(DiscourseParser, model, fast=fast, precision=precision, device=device)
    predictor = make_predictor(ParsePredictor, parser, fast=fast, precision=precision)
    scores = score_parser(predictor, corpus, data_dir=data_dir, split=split, task=task)
    if as_json:
        print(json.dumps(scores))
        return
    _print_scores(f"{corpus}, {scores['split']}", scores)
    if left_out := scores["left_out"]:
        print(f"left out: {counted(left_out, 'text')} that the model has learnt")


def _print_scores(title: str, scores: CorpusScores) -> None:
    """Print each group of relations' F1 under each condition. The last column needs the sense and both arguments."""
    rows = [
        (group.replace("_", " "), row["support"], *(percent(cast(dict[str, float], row)[key]) for key in _CONDITIONS))
        for group, row in scores["per_class"].items()
    ]
    print_table([(f"{title}: F1", "annotated", *_CONDITIONS.values()), *rows])
    if interval := scores.get("intervals", {}).get("micro_f1"):
        low, high = map(percent, interval)
        print(f"all relations, with sense and arguments: {percent(scores['micro_f1'])}, 95% interval {low} to {high}")
