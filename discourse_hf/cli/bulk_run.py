"""What `tag` and `relate` do before and after their model runs."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from .._runtime.processes import process_count, process_rank
from .._runtime.terminal import printable
from ..models.errors import UserError
from .tables import counted

if TYPE_CHECKING:
    from ..inference.output import Destination, Work
    from ..results.parts import Survey

# What a run's record calls the default splitter.
RECORDED_SPLITTER = "english"
_NO_INPUT = {
    "article": "name the articles to tag: discourse-hf tag articles.csv --output roles.csv",
    "pair": "name the pairs or the articles: discourse-hf relate pairs.csv",
}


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
def surveyed(
    inputs: list[str] | None,
    input_format: str | None,
    read: Callable[[list[Any]], Iterable[Any]],
    destination: "Destination",
    *,
    language: str | None,
    unit: str,
) -> Iterator["Survey"]:
    """Says all that is wrong with what `read` finds in the files, or without `inputs` in standard input, before a
    model loads. Bad records set the exit status at the end."""
    from ..models.language_id import check_language
    from ..reading.inputs import find_inputs
    from ..results.parts import Survey

    check_language(language or "en")
    if not inputs and sys.stdin.isatty():
        raise UserError(_NO_INPUT[unit])
    if "-" in (inputs or ["-"]) and process_count() > 1:
        raise UserError("several processes cannot share standard input. Save it to a file first.")
    with tempfile.TemporaryDirectory() as scratch:
        files = find_inputs(inputs or ["-"], scratch=Path(scratch), input_format=input_format, output=destination.path)
        survey = Survey(partial(read, files), lambda record: say(f"bad record: {record}"))
        yield survey
    if survey.bad_records and process_rank() == 0:
        say(f"Left out {counted(survey.bad_records, 'bad record')}; each is listed above.")
        raise typer.Exit(1)


def report(done: str, work: "Work") -> None:
    """Each process speaks of its own share."""
    earlier = f", after {work.earlier:,} done earlier" if work.earlier else ""
    left = f"\n{work.missing:,} more are left to other workers, and the last of those writes the output."
    print(f"{done} in {work.seconds:.0f} s{earlier}.{left if work.missing else ''}", file=sys.stderr)
