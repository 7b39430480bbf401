"""Tasks' datasets, encoded once and served as batches."""

from collections.abc import Mapping
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset

from ..corpora.schema import named_rows
from ..models.base import DiscourseModel
from ..models.losses import IGNORE
from .cache import FrozenLayerCache
from .sampler import Batch, TaskSampler


class TaskBatches(Dataset[dict[str, Any]]):
    """Indexed by `(task, document indices)`; gives the arguments of the model's `forward`."""

    def __init__(self, model: DiscourseModel, datasets: Mapping[str, Any]) -> None:
        self.cache: FrozenLayerCache | None = None
        self.stack = model.stack
        self.documents, self.targets = {}, {}
        for name, dataset in datasets.items():
            rows = named_rows(dataset)
            self.documents[name] = model.encode(rows)
            self.targets[name] = [model.targets(row, name) for row in rows]
            if not rows or (self.labels(name) == IGNORE).all():
                raise ValueError(
                    f"the data of task {name!r} has no label. Give each row 'labels': for a document an entry for "
                    "each sentence, such as [['main_event'], None]; for a pair a list such as ['temporal']."
                )

    def labels(self, task: str) -> torch.Tensor:
        return torch.cat([targets["labels"] for targets in self.targets[task]])

    def use_cache(self, cache: FrozenLayerCache | None, *, progress: bool) -> None:
        self.cache = cache
        if cache is not None:
            cache.build((document for task in self.documents.values() for document in task), progress=progress)

    def __len__(self) -> int:
        return sum(map(len, self.documents.values()))

    def __getitem__(self, batch: Batch) -> dict[str, Any]:
        task, indices = batch
        documents = [self.documents[task][index] for index in indices]
        targets = {key: torch.cat([self.targets[task][i][key] for i in indices]) for key in self.targets[task][0]}
        inputs = {**self.stack(documents), **targets, "task": task}
        if self.cache is not None and (states := self.cache.load(documents)) is not None:
            inputs |= {"states": states, "start_layer": self.cache.depth}
        return inputs


class TaskLoader(DataLoader[dict[str, Any]]):
    """Already shared out by its sampler, so it bypasses `accelerator.prepare`, whose wrappers lose the epoch when a
    run resumes."""

    sampler: TaskSampler

    def __init__(self, batches: TaskBatches, sampler: TaskSampler, *, workers: int = 0) -> None:
        # With its own generator the loader draws nothing from the one that dropout uses.
        super().__init__(batches, sampler=sampler, batch_size=None, num_workers=workers, generator=torch.Generator())

    def set_epoch(self, epoch: int) -> None:
        self.sampler.epoch = epoch
