"""This module labels text with all the heads of each teacher, and stores their probabilities.

The store has small safetensors files, each written whole, in a folder named after the teacher. A text is found by its
content, so labelling continues after a kill, with any number of processes, and a larger sample reuses a smaller one's.
"""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor
from tqdm.auto import tqdm

from ..._runtime.files import atomic_write
from ...corpora.in_memory import Row
from ...inference.runtime import speed_up
from ...models.base import DiscourseModel
from ...models.collator import EncodedWindows, normalise
from ...models.losses import OBJECTIVES
from ...models.precision import number_format
from ...pretrained.compact import weights_digest
from ..cache import FrozenLayerCache, cache_depth, frozen_identities, frozen_states
from ..grouping import groups_of_size
from ..kinds import ModelKind, kind_of_model

logger = logging.getLogger(__name__)

# One stored file covers this much text, which is therefore the most work that a kill can lose.
_CHARACTERS_AT_ONCE = 30_000


def text_key(kind: ModelKind, row: Row) -> str:
    """Return the name under which the labels of a row's text are stored."""
    return hashlib.sha256(json.dumps(list(map(normalise, kind.texts(row)))).encode()).hexdigest()[:32]


def read_labels(folder: Path) -> dict[str, Tensor]:
    """Return the stored probabilities by `text_key`, as (sentences, labels) with every head's side by side."""
    found: dict[str, Tensor] = {}
    for path in sorted(folder.glob("*.safetensors")):
        try:
            found |= load(path.read_bytes())
        except SafetensorError:
            logger.warning("%s is damaged, so its text is labelled again.", path)
    return found


def write_labels(folder: Path, labels: Mapping[str, Tensor]) -> None:
    """Store some texts' probabilities as one new file, in fp16."""
    folder.mkdir(parents=True, exist_ok=True)
    with atomic_write(folder / f"{next(iter(labels))}.safetensors") as partial:
        partial.write_bytes(save({key: rows.half().clone() for key, rows in labels.items()}))


class Teacher:
    """A trained model with its store of labels. `fast` runs a tagger as `tag --fast` does."""

    def __init__(self, model: DiscourseModel, store: Path, *, fast: bool = False) -> None:
        self.model: DiscourseModel = model.eval()
        self.kind = kind_of_model(model.config.model_type)
        heads = [(task["name"], task["labels"], task.get("temperature")) for task in model.config.tasks]
        identity = repr((weights_digest(model.state_dict().items()), heads, fast))
        self.folder = store / hashlib.sha256(identity.encode()).hexdigest()[:16]
        self.stored = read_labels(self.folder)
        dtype = number_format("auto", model.device)
        self.frozen_depth = 0 if fast else cache_depth(model)
        self.frozen_identity = frozen_identities(model, self.frozen_depth, dtype)[-1]
        self.int8 = speed_up(model, dtype, fast=True) if fast else None
        self.dtype = torch.float32 if self.int8 else dtype
        self.cache: FrozenLayerCache | None = None

    def share_cache(self, cache: FrozenLayerCache) -> bool:
        """Use the student's cache if this teacher has the same frozen layers, and return whether it does."""
        fits = cache.identity == self.frozen_identity
        self.cache = cache if fits else None
        return fits

    @torch.no_grad()
    def probabilities(self, rows: dict[str, Row], shared: dict[str, Tensor]) -> dict[str, np.ndarray]:
        """Label the rows. `shared` keeps the output of frozen layers, for the next teacher that has the same ones."""
        model, config = self.model, self.model.config
        encoded = model.encode(list(rows.values()))
        tensors = model.stack(encoded)
        inputs: dict[str, object] = {**tensors, "tasks": config.task_names}
        if self.int8:
            inputs.update(self.int8(tensors))
        elif self.frozen_depth:
            if (key := repr((self.frozen_identity, encoded))) not in shared:
                shared[key] = self._frozen_states(encoded)
            inputs |= {"states": shared[key], "start_layer": self.frozen_depth}
        logits = model.infer(inputs, task=None, dtype=self.dtype).task_logits
        joined = torch.cat([OBJECTIVES[task["type"]].probabilities(logits[task["name"]]) for task in config.tasks], 1)
        counts = [len(self.kind.unit_texts(row)) for row in rows.values()]
        # The probabilities are rounded as they are stored, so that a resumed run learns from the same numbers.
        return {key: part.numpy() for key, part in zip(rows, joined.half().cpu().split(counts), strict=True)}

    def _frozen_states(self, encoded: Sequence[EncodedWindows]) -> Tensor:
        if self.cache and (states := self.cache.entries.load(encoded)) is not None:
            return states.to(self.model.device)
        return frozen_states(self.model, encoded, self.frozen_depth, self.dtype)

    def by_head(self, key: str) -> dict[str, Tensor]:
        """Return a text's stored probabilities, split by head."""
        widths = [len(task["labels"]) for task in self.model.config.tasks]
        return dict(zip(self.model.config.task_names, self.stored[key].float().split(widths, dim=1), strict=True))


def label_rows(
    teachers: Sequence[Teacher], rows: Sequence[Row], *, progress: bool = True
) -> list[list[dict[str, Tensor]]]:
    """Return, for each teacher, each row's probabilities by head.

    Every process must call this with the same rows. They share out those that are not stored yet, and each machine
    keeps all of the results.
    """
    state, kind = PartialState(), teachers[0].kind
    keys_of_rows = [text_key(kind, row) for row in rows]
    by_key = dict(zip(keys_of_rows, rows, strict=True))
    lacking = [set(gather_object([key for key in by_key if key not in teacher.stored])) for teacher in teachers]
    missing = {key: row for key, row in by_key.items() if any(key in keys for keys in lacking)}
    groups = groups_of_size(missing, lambda key: sum(map(len, kind.texts(missing[key]))), _CHARACTERS_AT_ONCE)
    show = progress and state.is_local_main_process
    with tqdm(
        desc="Labelling", total=len(by_key), initial=len(by_key) - len(missing), delay=2, disable=not show
    ) as bar:
        while next_groups := list(islice(groups, state.num_processes)):
            mine, shared = [], dict[str, Tensor]()
            for group in next_groups[state.process_index :: state.num_processes]:
                for number, keys in enumerate(lacking):
                    if wanted := {key: missing[key] for key in group if key in keys}:
                        mine.append((number, teachers[number].probabilities(wanted, shared)))
            for number, arrays in gather_object(mine):
                labels = {key: torch.from_numpy(array) for key, array in arrays.items()}
                teachers[number].stored |= labels
                if state.is_local_main_process:
                    write_labels(teachers[number].folder, labels)
            bar.update(sum(map(len, next_groups)))
    return [[teacher.by_head(key) for key in keys_of_rows] for teacher in teachers]
