"""This module holds the steps that `tag`, `relate` and `parse` take before and after their model runs."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from .._runtime.processes import process_count, process_rank
from .._runtime.terminal import printable
from ..models.errors import UserError
from .tables import counted

if TYPE_CHECKING:
    from ..inference.destination import Destination, Work
    from ..reading.sources import SourceFile
    from ..reading.tables.records import BadRecord
    from ..results.exports import Export
    from ..results.survey import Survey
    from ..results.table import Item

_NO_INPUT = {
    "article": "name the articles to tag: discourse-hf tag articles.csv --output roles.csv",
    "text": "name the texts to parse: discourse-hf parse essays/ --output relations.csv",
    "pair": "name the pairs or the articles: discourse-hf relate pairs.csv",
}


def say(message: object) -> None:
    """Print a remark to standard error, once for all processes."""
    if process_rank() == 0:
        print(printable(str(message)), file=sys.stderr)


def checked_destination(
    output: Path | None,
    format: str | None,
    *,
    resume: bool,
    overwrite: bool,
    shard: str | None,
    further_exports: Mapping[str, type["Export"]] | None = None,
) -> "Destination":
    """Return where the results go, or refuse the place before any input is read. `-` is standard output."""
    from ..inference.destination import Destination

    path = None if str(output) == "-" else output
    destination = Destination(
        path=path, format=format, resume=resume, overwrite=overwrite, shard=shard, further_exports=further_exports or {}
    )
    if process_rank() == 0:
        destination.check()
    return destination


@contextmanager
def surveyed(
    inputs: list[str] | None,
    input_format: str | None,
    read: Callable[[list["SourceFile"]], Iterable["Item | BadRecord"]],
    destination: "Destination",
    *,
    language: str | None,
    unit: str,
) -> Iterator["Survey"]:
    """Yield a survey of what `read` finds in the inputs, or else in standard input, and print each bad record.

    This happens before a model loads. Bad records set the exit status when the block ends.
    """
    from ..models.language_id import check_language
    from ..reading.inputs import find_inputs
    from ..results.own_files import is_own_file
    from ..results.survey import Survey

    check_language(language or "en")
    if not inputs and sys.stdin.isatty():
        raise UserError(_NO_INPUT[unit])
    if "-" in (inputs or ["-"]) and process_count() > 1:
        raise UserError("several processes cannot share standard input. Save it to a file first.")
    with tempfile.TemporaryDirectory() as scratch:
        files = find_inputs(
            inputs or ["-"],
            scratch=Path(scratch),
            input_format=input_format,
            output=destination.path,
            is_own=is_own_file,
        )
        if process_rank() == 0:
            destination.check({file.container for file in files})
        survey = Survey(partial(read, files), lambda record: say(f"bad record: {record}"))
        destination.check_not_empty(survey, unit)
        yield survey
    if survey.bad_records and process_rank() == 0:
        say(f"Left out {counted(survey.bad_records, 'bad record')}; each is listed above.")
        raise typer.Exit(1)


def report(done: str, work: "Work") -> None:
    """Print what this process has `done`, and what is left."""
    earlier = f", after {work.earlier:,} done earlier" if work.earlier else ""
    left = f"\n{work.missing:,} more are left to other workers, and the last of those writes the output."
    print(f"{done} in {work.seconds:.0f} s{earlier}.{left if work.missing else ''}", file=sys.stderr)
    if work.unlabelled:
        print(f"{work.unlabelled:,} of these {work.sentences:,} sentences are left unlabelled.", file=sys.stderr)
