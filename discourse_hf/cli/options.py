"""This module defines the options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Inputs = Annotated[
    list[str] | None,
    typer.Argument(metavar="INPUT...", help="Files, folders, zip archives or patterns. Use - for standard input."),
]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="The file to write. Without it, or with -, the results go to standard output."),
]
Resume = Annotated[bool, typer.Option("--resume", help="Continue an interrupted run.")]
Shard = Annotated[
    str | None, typer.Option(metavar="I/N", help="Do share I of N of the work. The last to finish writes the output.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing output.")]
HeadlineColumn = Annotated[str | None, typer.Option(help="The column with the headline.")]
NoHeadline = Annotated[bool, typer.Option("--no-headline", help="Never take a text file's first line as its headline.")]
IdColumn = Annotated[str | None, typer.Option(help="The column with each row's id.")]
TextColumn = Annotated[str | None, typer.Option(help="The column with the text, or a list of sentences.")]
TextColumns = Annotated[
    list[str] | None,
    typer.Option(help="The column with the text, or a list of sentences. Several, separated by commas, are joined."),
]
WholeTexts = Annotated[
    bool, typer.Option("--whole-texts", help="Each row or file is a whole text, even if it has only one sentence.")
]
Keep = Annotated[list[str] | None, typer.Option(help="Columns to copy to the output, separated by commas.")]
NoHeader = Annotated[
    bool, typer.Option("--no-header", help="The table has no header row. Its columns are then named 1, 2, 3 and so on.")
]
Sheet = Annotated[str | None, typer.Option(help="The sheet to read from a workbook.")]
Encoding = Annotated[
    str | None,
    typer.Option(help="The inputs' encoding, such as cp1250 or shift_jis. Default: detected from the content."),
]
_INPUT_FORMATS = "txt, md, html, docx, rtf, pdf, json, jsonl, csv, tsv, xlsx, parquet, ris, nbib, ciw or bib"
InputFormat = Annotated[
    str | None, typer.Option(help=f"The inputs' format: {_INPUT_FORMATS}. Default: detected for each file.")
]
PairInputFormat = Annotated[
    str | None, typer.Option(help=f"The inputs' format: rels, {_INPUT_FORMATS}. Default: detected for each file.")
]
Language = Annotated[
    str | None,
    typer.Option(
        help="The language that the model knows, such as en, de or any. Default: the one in its config.",
        parser=str.lower,
        metavar="CODE",
    ),
]
SplitterName = Annotated[
    str | None,
    typer.Option(
        help="How to split sentences: english, lines (one sentence a line), or your own module:function. "
        "Default: by each text's language."
    ),
]

Model = Annotated[
    str | None,
    typer.Option(
        help="A model's folder, its name on the Hub, or a bundled model: small or multilingual for news, and "
        "general for many fields."
    ),
]
RelationModel = Annotated[
    str | None, typer.Option(help="A model's folder, or its name on the Hub. Default: the bundled relation classifier.")
]
Fast = Annotated[
    bool,
    typer.Option(
        "--fast",
        help="Run the encoder on the CPU in int8, or in bf16 on a processor with AMX. This needs the 'fast' extra.",
    ),
]
Precision = Annotated[
    str, typer.Option(help="The number format: fp32, bf16, fp16, or auto for the fastest on this hardware.")
]
Device = Annotated[
    str | None, typer.Option(help="The device, such as cpu, cuda or cuda:1. Default: a GPU if there is one.")
]

By = Annotated[
    list[str] | None,
    typer.Option(
        help="Group by these kept columns, separated by commas. After a date column, add :year, :quarter, "
        ":month or :week."
    ),
]
TaggedTask = Annotated[str | None, typer.Option(help="One of several heads in the tagged file. Default: the first.")]
Cross = Annotated[
    list[str] | None,
    typer.Option(metavar="HEAD", help="A further head, to cross with the first. The coder labels both."),
]
DateFormat = Annotated[str | None, typer.Option(help="How to read dates such as 01/02/2024: %d/%m/%Y or %m/%d/%Y.")]


def joined_columns(values: list[str] | None) -> str | None:
    """Return the values of a repeated option as one, with commas between them."""
    return ",".join(values) if values else None
