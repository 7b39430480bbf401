"""The share of each label in each group, from tagged articles and perhaps a checked sample."""

import csv
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..reports.pages import require_charts
from ..results.checked import read_checked
from ..results.frames import names_in
from ..results.tagged_files import Source, name_of
from ..results.workbook import add_sheet, new_workbook
from .findings import Findings, find, method_paragraph
from .outputs import check_output, is_page, rows_of, write_csv, write_text
from .study import open_study

DECIMALS = 6


def shares(
    tagged: Source,
    *,
    by: str | Sequence[str] | None = None,
    checked: Source | Sequence[Source] | None = None,
    compare: str | Sequence[object] | None = None,
    task: str | None = None,
    confidence: float = 0.95,
    date_format: str | None = None,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """A row for each group and label, with its share and an interval clustered by article. See `docs/shares.md`.

    `tagged` is a frame from `to_frame`, or a file from `discourse-hf tag`. `checked` is a filled-in sample, or one
    for each coder. The frame's `attrs` hold `differences`, `agreement`, `advice` and `method`. `output` also writes
    the findings, as .csv, .xlsx or .html.
    """
    findings = run_shares(tagged, by, checked, compare, task, confidence, date_format, output, overwrite)
    findings.table.attrs = {
        "differences": [] if findings.differences is None else findings.differences.to_dict("records"),
        "agreement": findings.agreements,
        "advice": findings.advice,
        "method": method_paragraph(findings),
    }
    return findings.table


def run_shares(
    tagged: Source,
    by: str | Sequence[str] | None,
    checked: Source | Sequence[Source] | None,
    compare: str | Sequence[object] | None,
    task: str | None,
    confidence: float,
    date_format: str | None,
    output: str | os.PathLike[str] | None,
    overwrite: bool,
) -> Findings:
    if not 0.5 <= confidence < 1:
        raise ValueError(f"the confidence is {confidence}; it must be from 0.5 to below 1, such as 0.95.")
    sources = (
        [] if checked is None else [checked] if isinstance(checked, str | os.PathLike | pd.DataFrame) else list(checked)
    )
    path = check_output(output, overwrite, [tagged, *sources])
    if is_page(path):
        require_charts()
    named = {name_of(source, f"checked frame {number}"): source for number, source in enumerate(sources, 1)}
    if len(named) < len(sources):
        raise ValueError("a checked file is named twice. Give each coder's file once.")
    files = [read_checked(source, name=name) for name, source in named.items()]
    study = open_study(tagged, files, by=names_in(by), task=task, confidence=confidence, date_format=date_format)
    if isinstance(compare, str):
        compare = next(csv.reader([" ".join(compare.split())], skipinitialspace=True), [])
    findings = find(study, compare)
    if path:
        _write(findings, path)
    return findings


def _write(findings: Findings, path: Path) -> None:
    if is_page(path):
        from .shares_page import report_page

        write_text(path, report_page(findings))
    elif path.suffix.lower() == ".csv":
        write_csv(path, findings.table.round(DECIMALS))
    else:
        agreement = pd.DataFrame(findings.agreements).fillna("")
        tables = {"shares": findings.table, "differences": findings.differences, "agreement": agreement}
        notes = ["notes", method_paragraph(findings), *findings.cautions, *findings.advice]
        with new_workbook(path) as workbook:
            for name, table in tables.items():
                if table is not None and len(table):
                    add_sheet(workbook, name, rows_of(table.round(DECIMALS))).autofit()
            sheet = add_sheet(workbook, "notes", [[note] for note in notes])
            sheet.set_column(0, 0, 120, workbook.add_format({"text_wrap": True}))
