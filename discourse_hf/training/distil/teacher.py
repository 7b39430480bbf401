"""A trained model that labels text with all of its heads."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from torch import Tensor
from tqdm.auto import tqdm

from ...inference.int8 import Int8Layers
from ...models.base import DiscourseModel
from ...models.digests import weights_digest
from ...models.losses import OBJECTIVES
from ...models.precision import has_native_bf16
from .store import read_labels, text_key, write_labels
from .text import Row, texts_in

# The text in one stored file, and so the most work that a kill can lose.
_CHARACTERS_AT_ONCE = 30_000


class Teacher:
    """`fast` runs a tagger's encoder in int8."""

    def __init__(self, model: Any, store: Path, *, fast: bool = False) -> None:
        self.model: DiscourseModel = model.eval()
        heads = [(task["name"], task["labels"], task.get("temperature")) for task in model.config.tasks]
        identity = repr((weights_digest(model.state_dict().items()), heads, fast))
        self.folder = store / hashlib.sha256(identity.encode()).hexdigest()[:16]
        self.lower_layers = Int8Layers(model) if fast else None

    def label(self, rows: Sequence[Row], *, progress: bool = True) -> list[dict[str, Tensor]]:
        """Each row's probabilities by head. Every process must call this with the same rows; they share out those
        that are not stored yet, and each machine keeps all of the results."""
        state, keys, found = PartialState(), list(map(text_key, rows)), read_labels(self.folder)
        lacking = set(gather_object([key for key in keys if key not in found]))
        missing = {key: row for key, row in zip(keys, rows, strict=True) if key in lacking}
        groups, show = _groups(missing), progress and state.is_local_main_process
        with tqdm(
            desc="Labelling", total=len(rows), initial=len(rows) - len(missing), delay=2, disable=not show
        ) as bar:
            while turn := list(islice(groups, state.num_processes)):
                mine = [self._probabilities(group) for group in turn[state.process_index :: state.num_processes]]
                for arrays in gather_object(mine):
                    labels = {key: torch.from_numpy(array) for key, array in arrays.items()}
                    if state.is_local_main_process:
                        write_labels(self.folder, labels)
                    found |= labels
                    bar.update(len(labels))
        names, widths = self.model.config.task_names, [len(task["labels"]) for task in self.model.config.tasks]
        return [dict(zip(names, found[key].float().split(widths, dim=1), strict=True)) for key in keys]

    @torch.no_grad()
    def _probabilities(self, rows: dict[str, Row]) -> dict[str, Any]:
        model, config = self.model, self.model.config
        inputs: dict[str, Any] = model.stack(model.encode(list(rows.values())))
        inputs |= {"tasks": config.task_names, **(self.lower_layers(inputs) if self.lower_layers else {})}
        bf16 = has_native_bf16(model.device) and self.lower_layers is None
        logits = model.infer(inputs, task=None, bf16=bf16).task_logits
        joined = torch.cat([OBJECTIVES[task["type"]].probabilities(logits[task["name"]]) for task in config.tasks], 1)
        counts = [len(row["sentences"]) if "sentences" in row else 1 for row in rows.values()]
        # Rounded as they are stored, so that a resumed run learns from the same numbers.
        return {key: part.numpy() for key, part in zip(rows, joined.half().cpu().split(counts), strict=True)}


def _groups(rows: dict[str, Row]) -> Iterator[dict[str, Row]]:
    group, size = {}, 0
    for key, row in rows.items():
        group[key], size = row, size + sum(map(len, texts_in(row)))
        if size >= _CHARACTERS_AT_ONCE:
            yield group
            group, size = {}, 0
    if group:
        yield group
