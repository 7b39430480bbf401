"""What `tag` and `relate` do before and after their model runs."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from .._runtime.processes import process_count, process_rank
from .._runtime.terminal import printable
from .tables import counted

if TYPE_CHECKING:
    from ..inference.output import Destination
    from ..inference.running import Summary
    from ..inference.survey import Survey
    from ..reading.articles import ReadOptions
    from ..reading.sources import SourceFile
    from ..reading.tables.records import BadRecord
    from ..results.table import Item


def say(message: object) -> None:
    if process_rank() == 0:
        print(printable(str(message)), file=sys.stderr)


def checked_destination(output: Path | None, format: str | None, **how: Any) -> "Destination":
    """`-` is standard output."""
    from ..inference.output import Destination

    destination = Destination(path=None if str(output) == "-" else output, format=format, **how)
    if process_rank() == 0:
        destination.check()
    return destination


@contextmanager
def input_files(
    inputs: list[str] | None, input_format: str | None, destination: "Destination", *, example: str
) -> Iterator[list["SourceFile"]]:
    """Without `inputs`, standard input. `example` is the message for a user who has given neither."""
    from ..reading.inputs import find_inputs

    if not inputs and sys.stdin.isatty():
        raise ValueError(example)
    if "-" in (inputs or ["-"]) and process_count() > 1:
        raise ValueError("several processes cannot share standard input. Save it to a file first.")
    with tempfile.TemporaryDirectory() as scratch:
        yield find_inputs(inputs or ["-"], scratch=Path(scratch), input_format=input_format, output=destination.path)


def surveyed(items: Iterable["Item | BadRecord"], language: str, unit: str) -> "Survey":
    from ..inference.survey import survey_input
    from ..reading.languages import LanguageSample

    languages = LanguageSample(language)
    survey = survey_input(items, lambda record: say(f"bad record: {record}"), languages)
    if process_rank() == 0:
        languages.warn(unit)
    return survey


def reading_settings(options: "ReadOptions") -> dict[str, Any]:
    """For the note that keeps a run from being resumed with other options."""
    return {**vars(options), "columns": vars(options.columns)}


def finish(done: str, summary: "Summary", survey: "Survey") -> None:
    earlier = f", after {summary.earlier:,} done earlier" if summary.earlier else ""
    say(f"{done} in {summary.seconds:.0f} s{earlier}.")
    if summary.missing:
        say(f"{summary.missing:,} more are left to other shards, and the last of those writes the output.")
    if survey.bad_records and process_rank() == 0:
        say(f"Left out {counted(survey.bad_records, 'bad record')}; each is listed above.")
        raise typer.Exit(1)
