"""This module defines the command `discourse-hf report`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from .._runtime.files import atomic_write
from ..models.errors import UserError
from .corpus import Options, parse_options
from .options import Overwrite


def report(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FOLDER...", help="The folders of runs and searches. The first run is the baseline."),
    ] = None,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="The HTML page to write. The same figures go to a .json file beside it."),
    ] = Path("report.html"),
    split: Annotated[
        str,
        typer.Option(help="The split to report on: validation, or test for runs that were trained with --do_predict."),
    ] = "validation",
    agreement: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="FIRST SECOND", help="Compare two labellings of the same texts, with Cohen's kappa."),
    ] = None,
    corpus: Annotated[
        str, typer.Option(help="The corpus format of the two files of --agreement, such as doccano.")
    ] = "table",
    option: Options = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one HTML page that analyses and compares runs and searches."""
    from ..corpora.catalogue import load_corpus
    from ..corpora.schema import named_rows
    from ..evaluation.agreement import agreement as agreement_of
    from ..evaluation.runs import gather, short_names
    from ..reports.pages import render_page, require_charts
    from ..results.guard import check_output
    from ..results.run_files import PREDICTIONS_FILE, SEARCH_FILE

    if not (folders or agreement):
        raise UserError("name what to report on: discourse-hf report runs/single runs/multitask")
    if output.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"the report is a page, so {output} must end in .html.")
    figures = output.with_suffix(".json")
    if figures.name in (PREDICTIONS_FILE, SEARCH_FILE, "metrics.json", "config.json") and figures.exists():
        raise UserError(f"the report's figures would replace {figures}. Give --output another name.")
    for path in (output, figures):
        check_output(path, overwrite=overwrite, inputs=agreement or ())
    require_charts()
    content = {**gather(folders or [], split), "agreement": None}
    if agreement:
        labellings = [load_corpus(corpus, path, **parse_options(option)) for path in agreement]
        rows = ([row for split in splits.values() for row in named_rows(split)] for splits in labellings)
        content["agreement"] = agreement_of(dict(zip(short_names(agreement), rows, strict=True)))
    page = render_page(content)
    output.parent.mkdir(parents=True, exist_ok=True)
    for path, text in ((output, page), (figures, json.dumps(content, indent=1) + "\n")):
        with atomic_write(path) as partial:
            partial.write_text(text, encoding="utf-8", errors="backslashreplace")
    print(f"Wrote {output} and {figures}.", file=sys.stderr)
