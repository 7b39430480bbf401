"""This module defines `shares`, which estimates each label's share of the sentences in each group."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

import pandas as pd

from ..models.errors import UserError
from ..reading.columns import names_in
from ..reports.pages import require_charts
from ..results.checked import encoding_for, read_all_checked, sources_in
from ..results.codebook import read_codebook
from ..results.tagged import unit_of
from ..results.tagged_files import Source, read_pieces
from ..results.workbook import add_sheet, new_workbook
from .drawing.sample_files import codebooks_for, write_sample
from .estimating.disagreements import disagreements_of
from .estimating.findings import Findings, Rows, gather_findings
from .estimating.opening import open_study
from .estimating.outcomes import Merges
from .estimating.regression_tables import INCLUSION_PROBABILITY
from .estimating.reliability import Agreement
from .estimating.study import Study
from .groups import find_groups
from .outputs import check_output, is_page, rows_of, write_csv, write_text

logger = logging.getLogger(__name__)

_DECIMALS = 6


class Summary(TypedDict):
    """The `attrs` of the table that `shares` returns. `disagreements` counts those that were written to a file."""

    differences: list[dict[str, object]]
    agreement: list[Agreement]
    accuracy: list[dict[str, object]]
    alpha: float | None
    disagreements: int | None
    unit: str
    cautions: list[str]
    advice: list[str]
    method: str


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
    per_sentence: bool = False,
    disagreements: str | os.PathLike[str] | None = None,
    labels: str | os.PathLike[str] | None = None,
    task: str | None = None,
    design: str | None = None,
    model: str | None = None,
    confidence: float = 0.95,
    date_format: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Estimate each label's share in each group, with a confidence interval if a checked sample corrects it.

    ```python
    table = shares("roles.csv", by="outlet", checked="check.xlsx", without="error", compare="all")
    ```

    Args:
        tagged: A DataFrame from `to_frame`, a file from `discourse-hf tag`, or any table with the columns `id`,
            `sentence` and `label`. Without the column `sentence`, each row is a whole document.
        by: The kept columns to group by. A date takes `:year`, `:quarter`, `:month` or `:week`. For the position in the
            article, give `sentence:half`, `sentence:third`, `sentence:quarter` or `sentence:fifth`.
        checked: One or more checked samples, as files or DataFrames. They correct the shares for the model's errors.
        compare: Two groups whose difference is estimated, or `all` for every pair.
        merge: Labels to count as one, as in `{"background": ["previous_event", "current_context"]}`.
        without: Labels whose sentences are left out of the total.
        cross: Further heads, whose labels are crossed with those of the first.
        per_article: Whether to return a row for each article, with corrected outcomes for a regression.
        per_sentence: Whether to return a row for each sentence, for R's `dsl` and for `ppi_py`.
        disagreements: A .xlsx or .csv file to which the coders' disagreements are written, for an adjudicator.
        labels: A YAML codebook that explains the labels. Any other label then counts as unknown.
        task: One of several heads in `tagged`. By default it is the first.
        design: What you drew at random, if you drew the sample yourself: `articles` or `sentences`. Name any strata
            after a colon, as in `articles:outlet`.
        model: The classifier's name for the paragraph on the method, if the file does not record it.
        confidence: The confidence level of the intervals.
        date_format: The format of ambiguous dates, such as `%d/%m/%Y`.
        sheet: The sheet to read in a checked workbook.
        encoding: The encoding of the CSV files that are not in UTF-8.
        output: A .csv, .xlsx or .html file to which the findings are also written.
        overwrite: Whether an existing output may be replaced.

    Returns:
        A table with a row for each group and label. Its `attrs` hold `differences`, `agreement`, `accuracy` (by group),
        `alpha`, `cautions`, `advice`, and the paragraph on the `method`.
    """
    if not 0.5 <= confidence < 1:
        raise UserError(f"the confidence is {confidence}; it must be from 0.5 to below 1, such as 0.95.")
    inputs, names = [tagged, *sources_in(checked)], names_in(by)
    path = check_output(output, overwrite, inputs)
    rows = _kind_of_rows(per_article, per_sentence, is_plain=not (without or compare is not None or is_page(path)))
    if is_page(path):
        require_charts()
    written = files_for(path, compare) if path else []
    for further in written[1:]:
        check_output(further, overwrite, inputs)
    disputes = check_output(disagreements, overwrite, inputs, "--disagreements")
    if disputes and (is_page(disputes) or disputes.resolve() in [file.resolve() for file in written]):
        raise UserError(f"cannot write the disagreements to {disputes}. Name a .xlsx or .csv file of their own.")

    codebook = None if labels is None else read_codebook(Path(labels))
    # A user's own sample of whole documents has no sentence numbers, which would be a fault in any other.
    of_documents = design is not None and unit_of(list(_first_piece(tagged, encoding))) == "document"
    study = open_study(
        tagged,
        read_all_checked(checked, sheet, encoding=encoding, of_documents=of_documents),
        by=names,
        task=task,
        cross=names_in(cross),
        codebook=codebook,
        merge=merge or {},
        without=names_in(without),
        design=design,
        model=model,
        confidence=confidence,
        date_format=date_format,
        encoding=encoding,
    )
    findings = gather_findings(study, find_groups(study.tagged, names, date_format), compare=compare, rows=rows)
    for caution in findings.cautions:
        logger.warning("%s", caution)
    disputed = _write_disagreements(study, disputes) if disputes else None
    if path:
        _write(findings, path)
    reliability = findings.reliability
    summary: Summary = {
        "differences": [] if findings.differences is None else findings.differences.to_dict("records"),
        "agreement": reliability.agreements,
        "accuracy": [] if reliability.by_group is None else reliability.by_group.to_dict("records"),
        "alpha": reliability.alpha,
        "disagreements": disputed,
        "unit": study.tagged.unit,
        "cautions": findings.cautions,
        "advice": findings.advice,
        "method": findings.method(),
    }
    findings.table.attrs = summary
    return findings.table


def _first_piece(source: Source, encoding: str | None) -> pd.DataFrame:
    return next(read_pieces(source, None, encoding_for(source, encoding)), pd.DataFrame())


def _kind_of_rows(per_article: bool, per_sentence: bool, *, is_plain: bool) -> Rows:
    """Decide what a row of the table is. Only a table of groups can leave labels out, be compared, or be a page."""
    if per_article and per_sentence:
        raise UserError("--per-article and --per-sentence give different tables. Ask for one of them.")
    if (per_article or per_sentence) and not is_plain:
        raise UserError(
            f"--per-{'article' if per_article else 'sentence'} gives a table of all sentences, for a regression. Leave "
            "out --without and --compare, and write .csv or .xlsx."
        )
    return "articles" if per_article else "sentences" if per_sentence else "groups"


def _write_disagreements(study: Study, path: Path) -> int:
    """Write the file for an adjudicator, unless the coders agree throughout, and return its number of sentences."""
    codebooks = codebooks_for(study.tagged, study.labeller.codebook, study.labeller.meanings)
    if (frame := disagreements_of(study, codebooks)) is None:
        return 0
    write_sample(frame, path, codebooks)
    return int(frame["drawn"].sum())


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    """Round the table's numbers, except for the inclusion probabilities, which can be tiny and are used as weights."""
    return table.round({name: _DECIMALS for name in table.select_dtypes("float") if name != INCLUSION_PROBABILITY})


def with_cautions(table: pd.DataFrame, cautions: Sequence[str]) -> pd.DataFrame:
    """Put the cautions into the first row of a further column, since a CSV file has no other place for them."""
    return _rounded(table).assign(cautions=[" ".join(cautions), *[""] * (len(table) - 1)])


def files_for(path: Path, compare: object) -> list[Path]:
    """List the files of an output. A CSV file holds one table, so the differences go into a second one."""
    has_second = compare is not None and path.suffix.lower() == ".csv"
    return [path, path.with_stem(f"{path.stem}_differences")] if has_second else [path]


def _write(findings: Findings, path: Path) -> None:
    """Write the findings in the format that the path's suffix names."""
    if is_page(path):
        from .estimating.shares_page import report_page

        write_text(path, report_page(findings))
    elif path.suffix.lower() == ".csv":
        for file, table in zip(
            files_for(path, findings.differences), (findings.table, findings.differences), strict=False
        ):
            write_csv(file, with_cautions(table, findings.cautions))
    else:
        _write_workbook(findings, path)


def _write_workbook(findings: Findings, path: Path) -> None:
    def rows(table: pd.DataFrame | None) -> list[list[object]]:
        return rows_of(_rounded(table)) if table is not None and len(table) else []

    reliability = findings.reliability
    agreement = rows(pd.DataFrame(reliability.agreements))
    if reliability.alpha is not None:
        agreement += [[], ["Krippendorff's alpha", round(reliability.alpha, _DECIMALS)]]
    if reliability.by_group is not None:
        agreement += [[], *rows(reliability.by_group)]
    sheets = {"shares": rows(findings.table), "differences": rows(findings.differences), "agreement": agreement}
    notes = ["notes", *findings.cautions, findings.method(), *findings.advice]
    with new_workbook(path) as workbook:
        for name, cells in sheets.items():
            if cells:
                add_sheet(workbook, name, cells).autofit()
        sheet = add_sheet(workbook, "notes", [[note] for note in notes])
        sheet.set_column(0, 0, 120, workbook.add_format({"text_wrap": True}))
