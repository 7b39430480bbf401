"""This module defines the command `discourse-hf shares`."""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .._runtime.terminal import printable
from .options import Cross, DateFormat, Overwrite, TaggedTask, joined_columns
from .tables import counted, percent, print_table

if TYPE_CHECKING:
    from ..analysis.counting import Summary
    from ..analysis.estimating.reliability import Agreement


def shares(
    tagged: Annotated[
        Path,
        typer.Argument(
            help="A file that tag wrote, or any table with the columns id, sentence and label. "
            "Without the column sentence, each row is a whole document."
        ),
    ],
    by: Annotated[
        list[str] | None,
        typer.Option(
            help="Group by these kept columns, separated by commas. A date takes :year, :quarter, :month or :week. "
            "For the position in the article, give sentence:half, :third, :quarter or :fifth."
        ),
    ] = None,
    checked: Annotated[
        list[Path] | None,
        typer.Option(help="A checked sample, with which the shares are corrected. Repeat it for each file."),
    ] = None,
    compare: Annotated[
        str | None,
        typer.Option(
            metavar="A,B|all", help="Also estimate the difference between two groups, or between every pair of groups."
        ),
    ] = None,
    merge: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=A,B", help="Count several labels as one, under a new name. It can be repeated."),
    ] = None,
    without: Annotated[
        list[str] | None, typer.Option(help="Leave the sentences with these labels out of the total.")
    ] = None,
    cross: Cross = None,
    per_article: Annotated[
        bool,
        typer.Option("--per-article", help="Give a row for each article, with corrected outcomes for a regression."),
    ] = False,
    per_sentence: Annotated[
        bool, typer.Option("--per-sentence", help="Give a row for each sentence, for R's dsl and for ppi_py.")
    ] = False,
    disagreements: Annotated[
        Path | None, typer.Option(help="Write the coders' disagreements to a .xlsx or .csv file, to be adjudicated.")
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(help="A YAML codebook that explains the labels. Any other label then counts as unknown."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="The .csv file, .xlsx file or .html report to write. Default: standard output."
        ),
    ] = None,
    task: TaggedTask = None,
    design: Annotated[
        str | None,
        typer.Option(
            help="What you drew at random, if you drew the sample yourself: articles or sentences. "
            "Name any strata after a colon, as in articles:outlet."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(help="The classifier's name for the paragraph on the method, if the file does not record it."),
    ] = None,
    confidence: Annotated[float, typer.Option(help="The confidence level of the intervals.")] = 0.95,
    date_format: DateFormat = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet to read in a checked workbook.")] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The encoding of the CSV files that are not in UTF-8, such as cp1250.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Estimate each label's share of the sentences, by group, with confidence intervals."""
    from ..analysis import counting
    from ..analysis.estimating.outcomes import merges_in
    from ..analysis.outputs import csv_blocks, rows_of

    path = None if str(output) == "-" else output
    table = counting.shares(
        tagged,
        by=joined_columns(by),
        checked=checked,
        compare=compare,
        merge=merges_in(merge or ()),
        without=joined_columns(without),
        cross=joined_columns(cross),
        per_article=per_article,
        per_sentence=per_sentence,
        disagreements=disagreements,
        labels=labels,
        task=task,
        design=design,
        model=model,
        confidence=confidence,
        date_format=date_format,
        sheet=sheet,
        encoding=encoding,
        output=path,
        overwrite=overwrite,
    )
    found: Summary = table.attrs
    table.attrs = {}
    is_piped = path is None and not sys.stdout.isatty()
    if is_piped:
        sys.stdout.buffer.writelines(csv_blocks(counting.with_cautions(table, found["cautions"])))
        sys.stdout.buffer.flush()
    elif path is None:
        _print_rows(rows_of(table), "{:z.3f}")
    with contextlib.redirect_stdout(sys.stderr if is_piped else sys.stdout):
        _print_findings(found)
    if path:
        written = " and ".join(map(str, counting.files_for(path, compare)))
        rows = counted(len(table), "row") + ("" if per_sentence else " of shares")
        print(printable(f"Wrote {rows} to {written}."), file=sys.stderr)
    if found["disagreements"]:
        said = f"Wrote {counted(found['disagreements'], 'disagreement')} to {disagreements}."
        print(
            printable(f"{said} Fill in checked_label, and give it with --checked beside the others."), file=sys.stderr
        )
    elif disagreements:
        print(printable(f"No disagreement is left, so {disagreements} is not written."), file=sys.stderr)


def _print_findings(found: "Summary") -> None:
    """Print what the table's `attrs` hold: the differences, the scores and the advice."""
    import pandas as pd

    from ..analysis.outputs import rows_of

    if found["differences"]:
        _print_rows(rows_of(pd.DataFrame(found["differences"])), "{:+z.4f}")
    if found["agreement"]:
        header: list[object] = ["agreement of", "with", f"{found['unit']}s", "micro F1", "macro F1", "Cohen's kappa"]
        _print_rows([header, *map(_agreement_row, found["agreement"])], "{:z.3f}")
    if found["alpha"] is not None:
        print(f"Krippendorff's alpha between the coders is {found['alpha']:z.3f}.\n")
    if found["accuracy"]:
        print("The model's accuracy in each group:")
        accuracy = pd.DataFrame(found["accuracy"]).rename(columns={"micro_f1": "micro F1", "macro_f1": "macro F1"})
        for column in accuracy.columns.intersection(["accuracy", "low", "high", "micro F1", "macro F1"]):
            accuracy[column] = accuracy[column].map(percent, na_action="ignore")
        _print_rows(rows_of(accuracy), "{:z.3f}")
    for line in found["advice"]:
        print(printable(line))


def _agreement_row(row: "Agreement") -> list[object]:
    kappa = "n/a" if row["kappa"] is None else row["kappa"]
    return [row["first"], row["second"], row["sentences"], percent(row["micro_f1"]), percent(row["macro_f1"]), kappa]


def _print_rows(rows: list[list[object]], pattern: str) -> None:
    print_table([[pattern.format(cell) if isinstance(cell, float) else cell for cell in row] for row in rows])
    print()
