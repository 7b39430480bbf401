"""`discourse-hf shares`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from .._runtime.terminal import printable
from .analysis_options import By, DateFormat, Tagged, TaggedTask
from .input_options import Overwrite, column_list
from .tables import counted, percent, print_table


def shares(
    tagged: Tagged,
    by: By = None,
    checked: Annotated[
        list[Path] | None, typer.Option(help="A checked sample, to correct the shares. Repeat it for each coder.")
    ] = None,
    compare: Annotated[str | None, typer.Option(metavar="A,B", help="Also give the difference of two groups.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv or .xlsx file, or a .html report. Default: print.")
    ] = None,
    task: TaggedTask = None,
    confidence: Annotated[float, typer.Option(help="The level of the intervals.")] = 0.95,
    date_format: DateFormat = None,
    overwrite: Overwrite = False,
) -> None:
    """Estimate each label's share of the sentences, by group, with intervals."""
    from ..analysis.counting import DECIMALS, run_shares
    from ..analysis.outputs import rows_of
    from ..results.exports import csv_rows

    path = None if str(output) == "-" else output
    findings = run_shares(tagged, column_list(by), checked, compare, task, confidence, date_format, path, overwrite)
    is_piped = path is None and not sys.stdout.isatty()
    if is_piped:
        sys.stdout.buffer.write(csv_rows(rows_of(findings.table.round(DECIMALS))).encode())
        sys.stdout.buffer.flush()
    elif path is None:
        _print(rows_of(findings.table), "{:.3f}")
    with contextlib.redirect_stdout(sys.stderr if is_piped else sys.stdout):
        if findings.differences is not None:
            _print(rows_of(findings.differences), "{:+.4f}")
        if findings.agreements:
            header = ["agreement of", "with", "sentences", "micro F1", "macro F1", "Cohen's kappa"]
            _print([header, *map(_agreement_row, findings.agreements)], "{:.3f}")
        for line in findings.advice:
            print(printable(line))
    if path:
        print(printable(f"Wrote the shares of {counted(len(findings.results), 'group')} to {path}."), file=sys.stderr)


def _agreement_row(row: dict[str, Any]) -> list[Any]:
    kappa = "n/a" if row["kappa"] is None else row["kappa"]
    return [row["first"], row["second"], row["sentences"], percent(row["micro_f1"]), percent(row["macro_f1"]), kappa]


def _print(rows: list[list[Any]], pattern: str) -> None:
    print_table([[pattern.format(cell) if isinstance(cell, float) else cell for cell in row] for row in rows])
    print()
