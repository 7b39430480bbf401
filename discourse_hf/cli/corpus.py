"""This module defines the command `discourse-hf corpus`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..models.errors import UserError
from .tables import print_table

DataDir = Annotated[
    Path | None,
    typer.Option(
        help="The corpus's file, folder or zip archive. Default: its folder in $DISCOURSE_HF_DATA, or a download."
    ),
]
Options = Annotated[
    list[str] | None,
    typer.Option(
        "--option",
        metavar="KEY=VALUE",
        help="Set an option of the corpus, as in label_column=Role. It can be repeated.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the results as one JSON object.")]


def parse_options(options: list[str] | None) -> dict[str, str]:
    """Parse the `KEY=VALUE` texts of `--option` into a dictionary."""
    for option in options or []:
        if "=" not in option:
            raise UserError(f"--option takes KEY=VALUE, as in projection=head; got {option!r}.")
    return dict(option.split("=", 1) for option in options or [])


def corpus(
    name: Annotated[str, typer.Argument(help="The corpus, such as news_discourse.")],
    data_dir: DataDir = None,
    option: Options = None,
    as_json: AsJson = False,
    export: Annotated[
        Path | None, typer.Option(help="Also write Parquet files and a dataset card to this new folder.")
    ] = None,
) -> None:
    """Count a corpus's documents, sentences or pairs, and labels."""
    from ..corpora.catalogue import class_imbalance, count_corpus, describe, open_corpus
    from ..hub.dataset_export import export_corpus

    opened = open_corpus(name, data_dir, **parse_options(option))
    if export:
        export_corpus(opened, name, export)
    if as_json:
        print(json.dumps({"corpus": name, **describe(opened)}))
        return
    whole, splits = count_corpus(opened)
    imbalance = class_imbalance(splits.get("train", whole).support.values())
    header = ("corpus", "documents", f"{whole.unit}s", "labels", "type", "class imbalance")
    totals = (name, whole.documents, whole.units, len(whole.support), opened.task_type)
    print_table([header, (*totals, "n/a" if imbalance is None else f"{imbalance:.2f}")])
    print()
    documents = ("documents", *(split.documents for split in splits.values()))
    units = (f"{whole.unit}s", *(split.units for split in splits.values()))
    supports = [(label, *(split.support[label] for split in splits.values())) for label in whole.support]
    print_table([("", *splits), documents, units, *supports])
