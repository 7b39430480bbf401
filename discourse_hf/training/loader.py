"""Serves the sampler's batches to `Trainer`, and keeps the sampler at the right epoch."""

import math
from typing import Any

import torch
from torch.utils.data import DataLoader, default_convert
from transformers import TrainerCallback

from .batches import TaskBatches
from .sampler import TaskSampler


def task_loader(batches: TaskBatches, sampler: TaskSampler, *, workers: int) -> DataLoader[dict[str, Any]]:
    """Its sampler has already shared the batches among the processes, so it must bypass `accelerator.prepare`."""
    plan: Any = sampler
    # With its own generator the loader draws nothing from the one that dropout uses.
    return DataLoader(
        batches, batch_sampler=plan, collate_fn=default_convert, num_workers=workers, generator=torch.Generator()
    )


class EpochCounter(TrainerCallback):
    """In place of a loader's `set_epoch`, which is lost when a resumed run skips its first batches."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        sampler = kwargs["train_dataloader"].batch_sampler
        sampler.epoch = state.global_step // math.ceil(len(sampler) / args.gradient_accumulation_steps)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        kwargs["train_dataloader"].batch_sampler.epoch += 1
