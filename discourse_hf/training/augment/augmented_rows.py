"""This module adds the paraphrased copies to a task's training documents."""

import logging
import random
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from ...corpora.in_memory import Row
from ...models.errors import UserError
from ..recipe import TaskRecipe
from .paraphrases import Paraphrases

logger = logging.getLogger(__name__)

Item = TypeVar("Item")


def fixed_sample(rows: Sequence[Item], count: int | None) -> list[Item]:
    """Return a sample that is always the same. A larger sample holds every smaller one."""
    return random.Random(0).sample(list(rows), len(rows))[:count]


def _with_copies(dataset: Sequence[Row], task: TaskRecipe) -> list[tuple[Row, list[Row]]]:
    """Return each document that has enough paraphrased copies, together with those copies."""
    paraphrases = Paraphrases.read(Path(str(task.augmented)))
    count = task.copies or paraphrases.copies
    found = [(row, copies) for row in dataset if (copies := paraphrases.copies_of(row, count))]
    if not found:
        raise UserError(
            f"{task.augmented} has {max(count, 1)} copies of no training document of {task.name!r}. Lower copies, or "
            f"make them with: discourse-hf augment {task.corpus} --copies {max(count, 1)} --output {task.augmented}"
        )
    logger.warning("%s: %d of %d training documents have %d copies", task.name, len(found), len(dataset), count)
    return found


def labelled_copies(dataset: Sequence[Row], task: TaskRecipe) -> list[Row]:
    """Return the documents, followed by their copies with the same labels (training data augmentation, or TDA)."""
    added = [
        {**row, **copy, "id": f"{row['id']}~{number}", "offsets": None}
        for row, copies in _with_copies(dataset, task)
        for number, copy in enumerate(copies, 1)
    ]
    return [*dataset, *added]


def unlabelled_copies(dataset: Sequence[Row], task: TaskRecipe, labelled: int) -> list[Row]:
    """Return the documents for UDA, each with its `copies`. `labelled` is the primary task's number of documents."""
    rows = [{**row, "copies": copies} for row, copies in _with_copies(dataset, task)]
    if task.ratio is None:
        return rows
    if (wanted := max(round(task.ratio * labelled), 1)) > len(rows):
        raise UserError(
            f"ratio {task.ratio} asks for {wanted} documents of {task.name!r}, and {task.augmented} has copies of "
            f"{len(rows)}. Lower ratio, or back-translate more."
        )
    return fixed_sample(rows, wanted)
