"""Tasks' datasets, encoded once and served as batches."""

from collections.abc import Mapping
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset

from ..corpora.schema import named_rows
from ..models.collator import label_tensor, stack_documents
from ..models.losses import IGNORE
from ..models.modeling_tagger import DiscourseTagger
from ..models.windows import encode_documents
from .cache import FrozenLayerCache
from .sampler import Batch, TaskSampler


class TaskBatches(Dataset[dict[str, Any]]):
    """Indexed by `(task, document indices)`; gives the arguments of the model's `forward`."""

    def __init__(self, model: DiscourseTagger, datasets: Mapping[str, Any]) -> None:
        self.cache: FrozenLayerCache | None = None
        self.documents, self.labels = {}, {}
        for name, dataset in datasets.items():
            task = model.config.task(name)
            rows = named_rows(dataset)
            for number, row in enumerate(rows, 1):
                if not isinstance(row, Mapping) or not isinstance(row.get("sentences"), list | tuple):
                    raise ValueError(f"task {name!r}, document {number}: expected a list of strings under 'sentences'.")
            self.labels[name] = [label_tensor(row, task) for row in rows]
            if all((labels == IGNORE).all() for labels in self.labels[name]):
                raise ValueError(
                    f"the data of task {name!r} has no labelled sentence. Give each document a 'labels' list with "
                    "an entry for each sentence, such as [['main_event'], None, ['evaluation']]."
                )
            self.documents[name] = encode_documents(rows, model.tokenizer, model.config)

    def use_cache(self, cache: FrozenLayerCache | None, *, progress: bool) -> None:
        self.cache = cache
        if cache is not None:
            cache.build((document for task in self.documents.values() for document in task), progress=progress)

    def __len__(self) -> int:
        return sum(map(len, self.documents.values()))

    def __getitem__(self, batch: Batch) -> dict[str, Any]:
        task, indices = batch
        documents = [self.documents[task][index] for index in indices]
        labels = torch.cat([self.labels[task][index] for index in indices])
        inputs = {**stack_documents(documents), "task": task, "labels": labels}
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
