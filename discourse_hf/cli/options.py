"""This module defines the options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Inputs = Annotated[
    list[str] | None, typer.Argument(metavar="INPUT...", help="Files, folders, zips or patterns; - for standard input.")
]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="A file. Default, or -: standard output.")]
Resume = Annotated[bool, typer.Option("--resume", help="Continue an interrupted run.")]
Shard = Annotated[
    str | None, typer.Option(metavar="I/N", help="Do share I of N of the work. The last to finish writes the output.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing output.")]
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
NoHeader = Annotated[bool, typer.Option("--no-header", help="A table has no header row; name its columns 1, 2, 3...")]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook.")]
Encoding = Annotated[str | None, typer.Option(help="Such as cp1250 or shift_jis. Default: told from the content.")]
InputFormat = Annotated[
    str | None,
    typer.Option(help="txt, md, html, docx, rtf, pdf, json, jsonl, csv, tsv, xlsx, parquet, ris, nbib, ciw or bib."),
]
Language = Annotated[
    str | None,
    typer.Option(
        help="What the model knows, as en, de or any. Default: what it records.", parser=str.lower, metavar="CODE"
    ),
]
SplitterName = Annotated[
    str | None,
    typer.Option(help="english, lines (one sentence a line), or module:function. Default: by each text's language."),
]

Model = Annotated[
    str | None,
    typer.Option(help="A folder, a Hub name, small or multilingual (news), or general (many fields)."),
]
RelationModel = Annotated[
    str | None, typer.Option(help="A folder or a Hub name. Default: the bundled relation classifier.")
]
Fast = Annotated[
    bool, typer.Option("--fast", help="Run on the CPU, in int8 if that is faster. Needs the 'fast' extra.")
]
Precision = Annotated[str, typer.Option(help="auto, fp32, bf16 or fp16. auto takes what the hardware is built for.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, cuda:1... Default: a GPU if there is one.")]

By = Annotated[
    list[str] | None,
    typer.Option(help="Kept columns, separated by commas. A date takes :year, :quarter, :month or :week."),
]
TaggedTask = Annotated[str | None, typer.Option(help="One of several heads in the tagged file. Default: the first.")]
Cross = Annotated[
    list[str] | None,
    typer.Option(metavar="HEAD", help="A further head, to cross with the first. The coder labels both."),
]
DateFormat = Annotated[str | None, typer.Option(help="For dates such as 01/02/2024: %d/%m/%Y or %m/%d/%Y.")]


def column_list(values: list[str] | None) -> tuple[str, ...]:
    """Return the distinct names in the values of a repeated option. Each value may list several, with commas."""
    return tuple(dict.fromkeys(name.strip() for names in values or [] for name in names.split(",") if name.strip()))


def joined_columns(values: list[str] | None) -> str | None:
    """Return the values of a repeated option as one, with commas between them."""
    return ",".join(values) if values else None
