"""This module is the entry point, and the one place where an error becomes a message and an exit status."""

import io
import logging
import os
import sys
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from typer.core import TyperGroup

from .. import __version__
from .._runtime.processes import cleaning_up_on_signals, process_rank, tune_process
from .._runtime.terminal import printable
from ..models.errors import UserError
from .augment import augment
from .corpus import corpus
from .evaluate import evaluate
from .export import export
from .parse import parse
from .push import push
from .relate import relate
from .report import report
from .sample import sample
from .search import search
from .shares import shares
from .tag import tag
from .train import distil, train

if TYPE_CHECKING:
    from typer._click import Context, HelpFormatter

_SECTIONS: dict[str, tuple[Callable[..., None], ...]] = {
    "Tag and count": (tag, relate, parse, sample, shares),
    "Train your own model": (train, evaluate, push, export),
    "Experiments": (distil, search, augment, report, corpus),
}
# These take any key of a recipe as an option.
_OPEN_OPTIONS = {"allow_extra_args": True, "ignore_unknown_options": True}


class _SectionedGroup(TyperGroup):
    """A command group that lists its commands under headings in `--help`."""

    def format_commands(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        for title, commands in _SECTIONS.items():
            names = [command.__name__ for command in commands]
            with formatter.section(title):
                formatter.write_dl([(f"{name:8}", self.commands[name].get_short_help_str(200)) for name in names])


app = typer.Typer(
    cls=_SectionedGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in chain(*_SECTIONS.values()):
    app.command(context_settings=_OPEN_OPTIONS if _command in (train, distil, search) else None)(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version."),
) -> None:
    """Tag each sentence's role in a document, and classify the relations between spans."""


class _OnceFilter(logging.Filter):
    """A filter that shows each warning once, although inputs are read more than once, and by every process."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: set[int] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        message = hash(record.getMessage())
        is_new = message not in self.seen
        self.seen.add(message)
        return is_new and process_rank() == 0


class _PrintableFormatter(logging.Formatter):
    """A formatter that keeps users' text from controlling the terminal."""

    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command in `arguments`, or else that of the command line, and exit with its status."""
    if "torch" not in sys.modules:
        tune_process()
        if not sys.stderr.isatty():
            # In a log, transformers' bars for loading and saving weights are only noise.
            os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    for stream in (sys.stdout, sys.stderr):
        # When they are redirected on Windows, the streams would have a code page that lacks most letters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    logger, handler = logging.getLogger("discourse_hf"), logging.StreamHandler()
    handler.addFilter(_OnceFilter())
    handler.setFormatter(_PrintableFormatter())
    logger.addHandler(handler)
    try:
        with cleaning_up_on_signals():
            app(arguments, prog_name="discourse-hf")
    except (UserError, OSError, FloatingPointError) as error:
        if os.environ.get("DISCOURSE_HF_DEBUG"):
            raise
        print(printable(f"error: {error}"), file=sys.stderr)
        sys.exit(1 if isinstance(error, FloatingPointError) else 2)
    finally:
        logger.removeHandler(handler)


def export_corpus(name: str) -> None:
    """Export a corpus, as each file in dataset_scripts/ does."""
    arguments = sys.argv[1:]
    if not arguments or arguments[0].startswith("-"):
        print(f"usage: {sys.argv[0]} FOLDER [--data-dir D] [--option KEY=VALUE]", file=sys.stderr)
        sys.exit(0 if "--help" in arguments else 2)
    main(["corpus", name, "--export", *arguments])


def run_example(script: Path, demonstration: str, real: str) -> None:
    """Train the given recipe, or else the demonstration, as each training script in examples/ does."""
    arguments, recipes = sys.argv[1:], script.parent / "recipes"
    if arguments and (not arguments[0].startswith("--") or arguments[0] == "--help"):
        main(["train", *arguments])
    try:
        # Only the bare demonstration replaces its earlier run: with options, the folder may be someone's work.
        main(["train", str(recipes / demonstration), *(arguments or ["--overwrite"])])
    except SystemExit as end:
        if not end.code and process_rank() == 0:
            print(
                "\nThat was a demonstration on a small model-labelled sample; its scores mean nothing. The real recipe:"
            )
            print(f"\n    accelerate launch {os.path.relpath(script)} {os.path.relpath(recipes / real)}")
        raise
