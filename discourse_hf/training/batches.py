"""Tasks' datasets, encoded once and served as batches."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from typing import Any

import torch
from torch.utils.data import Dataset

from ..corpora.schema import named_rows
from ..models.base import DiscourseModel
from ..models.losses import IGNORE
from ..models.windows import EncodedWindows
from .cache import FrozenLayerCache
from .defaults import Size
from .sampler import Batch

_ENCODED = ContextVar[dict[str, dict[bytes, Sequence[EncodedWindows]]] | None]("encoded", default=None)


@contextmanager
def reusing_tokens() -> Iterator[None]:
    """Inside this, runs with the same model settings tokenise a dataset only once."""
    token = _ENCODED.set({})
    try:
        yield
    finally:
        _ENCODED.reset(token)


def needs_no_head(dataset: Any) -> bool:
    """Whether the rows train other tasks' heads: through their paraphrased copies, or their teachers' probabilities."""
    return len(dataset) > 0 and isinstance(dataset[0], Mapping) and bool({"copies", "soft_labels"} & set(dataset[0]))


def _encoded(model: DiscourseModel, rows: Sequence[Any]) -> Sequence[EncodedWindows]:
    if (kept := _ENCODED.get()) is None:
        return model.encode(rows)
    settings = repr((model.tokenizer.name_or_path, {**model.config.to_dict(), "tasks": None}))
    if settings not in kept:
        kept.clear()
    datasets, digest = kept.setdefault(settings, {}), hashlib.sha256(repr(rows).encode()).digest()
    if digest not in datasets:
        datasets[digest] = model.encode(rows)
    return datasets[digest]


class TaskBatches(Dataset[dict[str, Any]]):
    """Indexed by `(task, document indices)`; gives the arguments of the model's `forward`.

    A task without a head has documents with `copies`. Its batch holds such arguments under `originals` and `copies`,
    and under `owners` the original of each copy. Or its rows have `soft_labels`, probabilities by head, and its batch
    holds those, with the arguments under `text`.
    """

    def __init__(self, model: DiscourseModel, datasets: Mapping[str, Any]) -> None:
        self.cache: FrozenLayerCache | None = None
        self.stack = model.stack
        self.documents, self.targets, self.copies = {}, {}, {}
        self.soft_labels: dict[str, list[dict[str, torch.Tensor]]] = {}
        for name, dataset in datasets.items():
            rows = named_rows(dataset)
            self.documents[name] = _encoded(model, rows)
            if name not in model.config.task_names:
                if "soft_labels" in rows[0]:
                    self.soft_labels[name] = [row["soft_labels"] for row in rows]
                else:
                    self.copies[name] = [model.encode(_aligned_copies(row, name)) for row in rows]
                continue
            self.targets[name] = [model.targets(row, name) for row in rows]
            if not rows or (self.labels(name) == IGNORE).all():
                raise ValueError(
                    f"the data of task {name!r} has no label. Give each row 'labels': for a document an entry for "
                    "each sentence, such as [['main_event'], None]; for a pair a list such as ['temporal']."
                )

    def labels(self, task: str) -> torch.Tensor:
        return torch.cat([targets["labels"] for targets in self.targets[task]])

    def size(self, task: str) -> Size:
        return Size.of_targets([targets["labels"] for targets in self.targets[task]])

    def digest(self, task: str) -> str:
        """Of the task's tokens and gold labels."""
        labels = self.labels(task).tolist() if task in self.targets else None
        tokens = [(document.input_ids, document.token_pieces) for document in self.documents[task]]
        return hashlib.sha256(repr((tokens, labels)).encode()).hexdigest()[:12]

    def use_cache(self, cache: FrozenLayerCache | None, *, progress: bool) -> None:
        self.cache = cache
        if cache is not None:
            cache.build(chain(*self.documents.values(), *chain(*self.copies.values())), progress=progress)

    def __len__(self) -> int:
        return sum(map(len, self.documents.values()))

    def __getitem__(self, batch: Batch) -> dict[str, Any]:
        task, indices = batch
        documents = [self.documents[task][index] for index in indices]
        if task in self.copies:
            copies = [self.copies[task][index] for index in indices]
            owners = [owner for owner, versions in enumerate(copies) for _ in versions]
            sides = {"originals": self.inputs(documents), "copies": self.inputs(list(chain(*copies)))}
            return {**sides, "owners": owners, "task": task}
        if task in self.soft_labels:
            return {
                "text": self.inputs(documents),
                "soft_labels": _joined(self.soft_labels[task], indices),
                "task": task,
            }
        return {**self.inputs(documents), **_joined(self.targets[task], indices), "task": task}

    # A loader passes its batch sampler's items to this.
    __getitems__ = __getitem__

    def inputs(self, documents: Sequence[EncodedWindows]) -> dict[str, Any]:
        inputs: dict[str, Any] = self.stack(documents)
        if self.cache is not None and (states := self.cache.load(documents)) is not None:
            inputs |= {"states": states, "start_layer": self.cache.depth}
        return inputs


def _joined(targets: Sequence[Mapping[str, torch.Tensor]], indices: list[int]) -> dict[str, torch.Tensor]:
    return {key: torch.cat([targets[index][key] for index in indices]) for key in targets[0]}


def _aligned_copies(row: Mapping[str, Any], task: str) -> list[Mapping[str, Any]]:
    copies = row.get("copies") or []
    if {len(copy["sentences"]) for copy in copies} != {len(row["sentences"])}:
        raise ValueError(
            f"task {task!r}, document {row.get('id', '(no id)')!r}: it needs one or more copies, each with its own "
            f"{len(row['sentences'])} sentences."
        )
    return copies
