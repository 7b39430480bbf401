"""This module manages a run's output folder: what a new run may replace in it, and how its models are written."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .._runtime.files import atomic_write, remove_partial_writes
from ..models.errors import UserError
from ..pretrained.cards import CARD_FILE, is_edited
from ..results.run_files import PREDICTIONS_FILE
from .checkpoints import is_complete, list_checkpoints

METRICS_FILE = "metrics.json"
_RESULTS = ("model", "delta", "eight_bit", METRICS_FILE, PREDICTIONS_FILE)


def checkpoint_folders(folder: Path) -> list[Path]:
    """Return the run's checkpoints, and the folder of its transfer stage if it has one."""
    return [*list_checkpoints(folder), *filter(Path.exists, [folder / "transfer"])]


def results_in(folder: Path) -> list[Path]:
    """Return the models and the score files that a folder holds."""
    return [folder / name for name in _RESULTS if (folder / name).exists()]


def checkpoints_to_replace(folder: Path, *, overwrite: bool, resume: str | bool | None) -> list[Path]:
    """Return the checkpoints that a new run in this folder deletes, and refuse to replace an earlier run unasked."""
    if isinstance(resume, str):
        if Path(resume).resolve().parent == folder.resolve():
            return []
        resume = None
    if resume and (any(map(is_complete, list_checkpoints(folder))) or not (folder / "model" / "config.json").exists()):
        return []
    if resume and not overwrite:
        raise UserError(
            f"{folder} holds a finished model and no checkpoint to resume from. Replace it with --overwrite, or choose "
            "another --output_dir. A run keeps its checkpoints only with --keep_checkpoints."
        )
    if (checkpoint_folders(folder) or results_in(folder)) and not overwrite:
        raise UserError(
            f"{folder} holds an earlier run. Continue it with --resume_from_checkpoint, replace it with --overwrite, "
            "or choose another --output_dir."
        )
    return checkpoint_folders(folder)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield a new folder that then replaces a model's folder. An edited card is carried over."""
    remove_partial_writes(folder)
    with atomic_write(folder) as new:
        new.mkdir()
        if is_edited(folder / CARD_FILE):
            shutil.copy2(folder / CARD_FILE, new)
        yield new


def remove(paths: Iterable[Path]) -> None:
    """Delete files and folders. A card that someone has edited stays."""
    for path in paths:
        if is_edited(path / CARD_FILE):
            remove([inner for inner in path.iterdir() if inner.name != CARD_FILE])
        elif path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
