"""A teacher's stored probabilities: small safetensors files, each written whole, in a folder named after the teacher.

A row is found by its text. So labelling continues after a kill, with any number of processes, and a larger sample
reuses a smaller one's labels.
"""

import hashlib
import json
import logging
from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from ...atomic import atomic_write
from ...models.windows import normalise
from .text import Row, texts_in

logger = logging.getLogger(__name__)


def text_key(row: Row) -> str:
    return hashlib.sha256(json.dumps(list(map(normalise, texts_in(row)))).encode()).hexdigest()[:32]


def read_labels(folder: Path) -> dict[str, Tensor]:
    """By `text_key`, (sentences, labels): every head's probabilities side by side. A pair has one row."""
    found: dict[str, Tensor] = {}
    for path in sorted(folder.glob("*.safetensors")):
        try:
            found |= load(path.read_bytes())
        except SafetensorError:
            logger.warning("%s is damaged, so its text is labelled again.", path)
    return found


def write_labels(folder: Path, labels: Mapping[str, Tensor]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with atomic_write(folder / f"{next(iter(labels))}.safetensors") as partial:
        partial.write_bytes(save({key: rows.half().clone() for key, rows in labels.items()}))
