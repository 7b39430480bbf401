"""The options of the commands that read tagged articles."""

from pathlib import Path
from typing import Annotated

import typer

Tagged = Annotated[Path, typer.Argument(help="An output of tag: JSON Lines, CSV, Parquet or xlsx.")]
By = Annotated[
    list[str] | None,
    typer.Option(help="Kept columns, separated by commas. A date takes :year, :quarter, :month or :week."),
]
TaggedTask = Annotated[str | None, typer.Option(help="One of several heads in the tagged file. Default: the first.")]
DateFormat = Annotated[str | None, typer.Option(help="For dates such as 01/02/2024: %d/%m/%Y or %m/%d/%Y.")]
