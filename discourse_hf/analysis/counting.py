"""The share of each label in each group, from tagged articles and perhaps a checked sample."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..models.errors import UserError
from ..reports.pages import require_charts
from ..results.checked import read_all_checked, sources_in
from ..results.frames import names_in
from ..results.tagged_files import Source, tagger_of
from ..results.workbook import add_sheet, new_workbook
from .findings import Findings, find
from .groups import find_groups
from .outcomes import Merges
from .outputs import check_output, is_page, rows_of, write_csv, write_text
from .study import open_study

logger = logging.getLogger(__name__)

_DECIMALS = 6


def shares(
    tagged: Source,
    *,
    by: str | Sequence[str] | None = None,
    checked: Source | Sequence[Source] | None = None,
    compare: str | Sequence[object] | None = None,
    merge: Merges | None = None,
    without: str | Sequence[str] | None = None,
    cross: str | Sequence[str] | None = None,
    per_article: bool = False,
    task: str | None = None,
    design: str | None = None,
    model: str | None = None,
    confidence: float = 0.95,
    date_format: str | None = None,
    sheet: str | None = None,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Estimates each label's share in each group, with an interval if a sample corrects it. See `docs/shares.md`.

        shares("roles.csv", by="outlet", checked="check.xlsx", without="error", compare="all")

    `tagged` is a frame from `to_frame`, a file from `discourse-hf tag`, or any table of `id`, `sentence` and `label`.
    `checked` is one filled-in sample or several. The frame's `attrs` hold `differences`, `agreement`, `cautions`,
    `advice` and `method`. `output` also writes the findings, as .csv, .xlsx or .html.
    """
    if not 0.5 <= confidence < 1:
        raise UserError(f"the confidence is {confidence}; it must be from 0.5 to below 1, such as 0.95.")
    inputs, names = [tagged, *sources_in(checked)], names_in(by)
    path = check_output(output, overwrite, inputs)
    if per_article and (without or compare is not None or is_page(path)):
        raise UserError(
            "--per-article gives a table of shares of all of each article's sentences. Leave out --without and "
            "--compare, and write .csv or .xlsx."
        )
    if is_page(path):
        require_charts()
    for further in files_for(path, compare)[1:] if path else ():
        check_output(further, overwrite, inputs)
    study = open_study(
        tagged,
        read_all_checked(checked, sheet),
        by=names,
        task=task,
        cross=names_in(cross),
        merge=merge or {},
        without=names_in(without),
        design=design,
        confidence=confidence,
        date_format=date_format,
    )
    groups = find_groups(study.tagged, names, date_format)
    findings = find(study, groups, compare=compare, per_article=per_article, tagger=model or tagger_of(tagged))
    for caution in findings.cautions:
        logger.warning("%s", caution)
    if path:
        _write(findings, path)
    findings.table.attrs = {
        "differences": [] if findings.differences is None else findings.differences.to_dict("records"),
        "agreement": findings.agreements,
        "cautions": findings.cautions,
        "advice": findings.advice,
        "method": findings.method(),
    }
    return findings.table


def with_cautions(table: pd.DataFrame, cautions: Sequence[str]) -> pd.DataFrame:
    """A CSV file has no other place for them than a column. They stand in its first row."""
    return table.round(_DECIMALS).assign(cautions=[" ".join(cautions), *[""] * (len(table) - 1)])


def files_for(path: Path, compare: object) -> list[Path]:
    """A CSV file holds one table, so the differences go into a second one beside it."""
    has_second = compare is not None and path.suffix.lower() == ".csv"
    return [path, path.with_stem(f"{path.stem}_differences")] if has_second else [path]


def _write(findings: Findings, path: Path) -> None:
    if is_page(path):
        from .shares_page import report_page

        write_text(path, report_page(findings))
    elif path.suffix.lower() == ".csv":
        for file, table in zip(
            files_for(path, findings.differences), (findings.table, findings.differences), strict=False
        ):
            write_csv(file, with_cautions(table, findings.cautions))
    else:
        agreement = pd.DataFrame(findings.agreements)
        tables = {"shares": findings.table, "differences": findings.differences, "agreement": agreement}
        notes = ["notes", *findings.cautions, findings.method(), *findings.advice]
        with new_workbook(path) as workbook:
            for name, table in tables.items():
                if table is not None and len(table):
                    add_sheet(workbook, name, rows_of(table.round(_DECIMALS))).autofit()
            sheet = add_sheet(workbook, "notes", [[note] for note in notes])
            sheet.set_column(0, 0, 120, workbook.add_format({"text_wrap": True}))
