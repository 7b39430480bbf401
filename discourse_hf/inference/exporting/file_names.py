"""This module names the files of an export, and decides whether an export may take the place of a folder."""

import json
from contextlib import suppress
from pathlib import Path

from ...models.errors import UserError

MODEL_FILE = "model.onnx"
# An ONNX file cannot exceed 2 GB, so the weights have a file of their own.
WEIGHTS_FILE = "model.onnx.data"
TOKENIZER_FILE = "tokenizer.json"
ARG2_TOKENIZER_FILE = "arg2_tokenizer.json"
LABELS_FILE = "labels.json"
# This key tells an export's labels file from any other of that name.
VERSION_KEY = "discourse_hf_version"
_OWN_FILES = (MODEL_FILE, WEIGHTS_FILE, TOKENIZER_FILE, ARG2_TOKENIZER_FILE, LABELS_FILE)


def check_export_folder(folder: Path, *, overwrite: bool) -> None:
    """Refuse a folder unless it is new or empty. With `overwrite`, it may also hold an earlier export and no more."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a new folder.")
    if folder.samefile("."):
        raise UserError("an export replaces its whole folder, so that cannot be the working directory. Name a new one.")
    paths = sorted(folder.iterdir())
    own_files = _OWN_FILES if _is_export(folder) else ()
    if others := [path.name for path in paths if path.name not in own_files or not path.is_file()]:
        raise UserError(f"{folder} holds {others[0]}, which is not part of an export. Name a new or empty folder.")
    if paths and not overwrite:
        raise UserError(f"{folder} holds an earlier export. Replace it with --overwrite, or name another folder.")


def _is_export(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        labels = json.loads((folder / LABELS_FILE).read_bytes())
        return isinstance(labels, dict) and VERSION_KEY in labels
    return False
