"""This module decides, for every command, whether it may write a file."""

from collections.abc import Iterable
from pathlib import Path

from .._runtime.files import check_replaceable
from ..models.errors import UserError
from ..reading.inputs import is_among
from .own_files import holds_checked_labels


def check_output(
    path: Path,
    *,
    overwrite: bool | None,
    inputs: Iterable[object] = (),
    option: str = "--output",
    advice: str | None = None,
) -> None:
    """Refuse to write `path` if that would destroy something. Call it before any work is done.

    A folder, an input and a file with a coder's labels are never replaced. Any other file needs `overwrite`.

    Args:
        path: The file that the command is going to write.
        overwrite: Whether the user has allowed an existing file to be replaced. None if there is no such option.
        inputs: What the command reads. Anything but a path is ignored.
        option: The option that names the file, for the messages.
        advice: What to tell the user about an existing file, in place of the usual sentence.
    """
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give {option} the name of a file.")
    if not path.is_file():
        return
    if is_among(path, inputs):
        raise UserError(f"{path} is both an input and the output. Give {option} another name.")
    if holds_checked_labels(path):
        raise UserError(f"{path} holds a coder's labels, so it is never replaced. Give {option} another name.")
    if not overwrite:
        usual = "Replace it with --overwrite, or choose another name."
        raise UserError(f"{path} exists. {advice or (f'Give {option} another name.' if overwrite is None else usual)}")
    check_replaceable(path)
