"""This module defines the command `discourse-hf export`."""

from pathlib import Path
from typing import Annotated

import typer

from ..models.suggestions import check_choice
from .bulk_run import say


def export(
    model: Annotated[
        str,
        typer.Argument(
            help="A tagger or a relation classifier: a folder, a Hub name, or one of the bundled models tagger, small, "
            "multilingual, general and relations."
        ),
    ],
    folder: Annotated[Path, typer.Argument(help="A new or empty folder for the exported files.")],
    precision: Annotated[
        str, typer.Option(help="The encoder's number format: fp32, or int8 for a smaller and faster model.")
    ] = "fp32",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier export in the folder.")] = False,
) -> None:
    """Export a model to ONNX, so that it runs without torch.

    The folder gets the model, its tokenizer and its labels. To use them, a program needs only onnxruntime and
    tokenizers. This command needs the 'fast' extra.
    """
    from ..inference.exporting.file_names import check_export_folder

    check_choice("precision", precision, ("fp32", "int8"))
    check_export_folder(folder, overwrite=overwrite)

    from ..inference.exporting.folder import export_to_folder, load_for_export

    export_to_folder(load_for_export(model), folder, in_int8=precision == "int8", overwrite=overwrite)
    say(f"Exported {model} in {precision} to {folder}.")
