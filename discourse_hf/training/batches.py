"""This module tokenises the tasks' datasets once, and chooses the task and the rows of each training batch."""

import hashlib
import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeAlias, TypedDict, cast

import pandas as pd
import torch
from torch.utils.data import DataLoader, Dataset, default_convert
from tqdm.auto import tqdm
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from ..corpora.in_memory import Row, Rows
from ..models.base import DiscourseModel
from ..models.collator import EncodedWindows
from ..models.configuration import DiscourseConfig
from ..models.errors import UserError
from ..models.rows import as_document
from .cache import CacheEntries, FrozenLayerCache
from .defaults import Size
from .kinds import kind_of_model

# A batch is identified by its task and by the indices of its rows.
BatchIndex = tuple[str, list[int]]
# A trainer takes the rows of the model's first task, or rows by task.
Datasets: TypeAlias = Rows | Mapping[str, Rows]
_ENCODED = ContextVar[dict[str, dict[bytes, Sequence[EncodedWindows]]] | None]("encoded", default=None)


class ModelInputs(TypedDict, total=False):
    """The arguments of `forward` that training itself reads. Each kind of model has further ones."""

    input_ids: torch.Tensor
    token_pieces: torch.Tensor
    window_lengths: torch.Tensor
    window_pieces: torch.Tensor
    sentence_counts: torch.Tensor
    states: torch.Tensor
    start_layer: int


class TrainingBatch(ModelInputs, total=False):
    """One batch of one task. With gold labels, it consists of the arguments of `forward`.

    Attributes:
        originals: For UDA, the inputs of the original documents.
        copies: For UDA, the inputs of their paraphrased copies.
        owners: For UDA, the index of each copy's original.
        text: For distillation, the inputs of the unlabelled text.
        soft_labels: For distillation, the teachers' probabilities by head.
    """

    task: str
    labels: torch.Tensor
    originals: ModelInputs
    copies: ModelInputs
    owners: list[int]
    text: ModelInputs
    soft_labels: dict[str, torch.Tensor]


def soft_labels_of(row: Row) -> dict[str, torch.Tensor]:
    """Return the probabilities that teachers have given to a row, as (sentences, labels) for each head."""
    return cast(dict[str, torch.Tensor], row["soft_labels"])


def check_weights(weights: Mapping[str, float]) -> None:
    """Refuse a negative task weight, and a weight of 0 for the first task, which is the primary one."""
    for name, weight in weights.items():
        if not 0 <= weight < math.inf:
            raise UserError(f"the weight of task {name!r} is {weight}; it must be 0 or more.")
    if not next(iter(weights.values())):
        raise UserError(f"the first task, {next(iter(weights))!r}, is the primary one; its weight must be above 0.")


@dataclass(kw_only=True)
class TaskSampler:
    """A sampler whose batches each hold one task. An epoch is one pass over the primary (first) task.

    `proportional` draws the tasks in proportion to their weights. `even` is the paper's reading: every task is drawn
    equally often, and its loss is multiplied by its weight. The other tasks carry on through their shuffled
    documents from one epoch to the next. The order depends only on the seed and the epoch, so every process makes the
    same one and takes its own share.
    """

    sizes: dict[str, int]
    weights: dict[str, float]
    batch_size: int
    sampling: str = "proportional"
    seed: int = 0
    processes: int = 1
    rank: int = 0
    epoch: int = field(default=0, init=False)

    def loss_scale(self, task: str) -> float:
        """Return the factor by which a task's loss is multiplied."""
        return self.weights[task] if self.sampling == "even" else 1.0

    def batch_counts(self) -> dict[str, int]:
        """Return how many batches of each task an epoch has."""
        primary = next(iter(self.sizes))
        steps = self.batches_per_pass(primary)
        shares = {
            name: 1 if self.sampling == "even" else self.weights[name] / self.weights[primary] for name in self.sizes
        }
        return {name: max(1, round(steps * share)) for name, share in shares.items() if self.weights[name]}

    def batches_of_epoch(self, epoch: int) -> list[BatchIndex]:
        """Return an epoch's batches for all processes, in their order."""
        batches = [
            batch for task, count in self.batch_counts().items() for batch in self._draw(task, epoch * count, count)
        ]
        random.Random(f"{self.seed}/order/{epoch}").shuffle(batches)
        # Every process must take the same number of steps, so the first batches may come twice.
        return [batches[index % len(batches)] for index in range(len(self) * self.processes)]

    def __len__(self) -> int:
        return math.ceil(sum(self.batch_counts().values()) / self.processes)

    def __iter__(self) -> Iterator[BatchIndex]:
        return iter(self.batches_of_epoch(self.epoch)[self.rank :: self.processes])

    def batches_per_pass(self, task: str) -> int:
        """Return how many batches one pass over a task takes."""
        return math.ceil(self.sizes[task] / self.batch_size)

    def _draw(self, task: str, first: int, count: int) -> Iterator[BatchIndex]:
        """Yield `count` batches of a task, from position `first` in its endless series of shuffled passes."""
        order: list[int] = []
        for position in range(first, first + count):
            cycle, index = divmod(position, self.batches_per_pass(task))
            if not order or index == 0:
                order = list(range(self.sizes[task]))
                random.Random(f"{self.seed}/{task}/{cycle}").shuffle(order)
            yield task, order[index * self.batch_size : (index + 1) * self.batch_size]


@contextmanager
def reusing_tokens() -> Iterator[None]:
    """Let the runs inside this block tokenise a dataset only once, if they have the same model settings."""
    token = _ENCODED.set({})
    try:
        yield
    finally:
        _ENCODED.reset(token)


def needs_no_head(dataset: Rows) -> bool:
    """Return whether a dataset needs no head of its own, because its rows hold paraphrases or soft labels."""
    first = None if isinstance(dataset, pd.DataFrame) else next(iter(dataset), None)
    return isinstance(first, Mapping) and bool({"copies", "soft_labels"} & set(first))


def by_task(dataset: Datasets | None, config: DiscourseConfig, *, training: bool = False) -> dict[str, list[Row]]:
    """Return what a trainer is given as rows by task. A lone dataset stands for the model's first task."""
    given = {} if dataset is None else dataset if isinstance(dataset, Mapping) else {config.task_names[0]: dataset}
    kind = kind_of_model(config.model_type)
    return {
        name: [dict(row) for row in rows]
        if training and name not in config.task_names and needs_no_head(rows)
        else kind.read_rows(rows, config.task(name))
        for name, rows in given.items()
    }


def _encoded(model: DiscourseModel, rows: Sequence[Row]) -> Sequence[EncodedWindows]:
    """Tokenise the rows, or inside `reusing_tokens` return their tokens from an earlier run."""
    if (kept := _ENCODED.get()) is None:
        return model.encode(rows)
    settings = repr((model.tokenizer.name_or_path, {**model.config.to_dict(), "tasks": None}))
    if settings not in kept:
        kept.clear()
    datasets, digest = kept.setdefault(settings, {}), hashlib.sha256(repr(rows).encode()).digest()
    if digest not in datasets:
        datasets[digest] = model.encode(rows)
    return datasets[digest]


class TaskBatches(Dataset[TrainingBatch]):
    """The tokenised rows of several tasks. Indexing it by `(task, row indices)` gives a `TrainingBatch`.

    A task without a head has either documents with `copies`, for UDA, or rows with `soft_labels`, for distillation.

    It holds no reference to the model, which a loader would otherwise copy to each of its workers.
    """

    def __init__(
        self,
        model: DiscourseModel,
        datasets: Mapping[str, Sequence[Row]],
        *,
        needs_labels: bool = True,
        progress: bool = False,
    ) -> None:
        self.cache: CacheEntries | None = None
        self.stack = model.stack
        self.rows = datasets
        self.documents: dict[str, Sequence[EncodedWindows]] = {}
        self.targets: dict[str, list[dict[str, torch.Tensor]]] = {}
        self.copies: dict[str, list[Sequence[EncodedWindows]]] = {}
        self.soft_labels: dict[str, list[dict[str, torch.Tensor]]] = {}
        self.sizes: dict[str, Size] = {}
        kind = kind_of_model(model.config.model_type)
        for name, rows in tqdm(datasets.items(), desc="Tokenising", unit="task", delay=2, disable=not progress):
            self.documents[name] = _encoded(model, rows)
            if name in model.config.task_names:
                self.targets[name] = [model.targets(row, name) for row in rows]
                self.sizes[name] = kind.size(rows)
                if not rows or (needs_labels and not self.sizes[name].labels):
                    raise UserError(
                        f"the data of task {name!r} has no label. Give each row 'labels': for a document an entry for "
                        "each sentence, such as [['main_event'], None]; for a pair a list such as ['temporal']."
                    )
            elif "soft_labels" in rows[0]:
                self.soft_labels[name] = [soft_labels_of(row) for row in rows]
            else:
                self.copies[name] = [model.encode(_aligned_copies(row, name)) for row in rows]

    def labels(self, task: str) -> torch.Tensor:
        """Return all of a task's gold labels, as one tensor."""
        return torch.cat([targets["labels"] for targets in self.targets[task]])

    def lengths(self, task: str) -> list[int]:
        """Return the number of labels in each of a task's rows."""
        return [len(targets["labels"]) for targets in self.targets[task]]

    def tokens(self, task: str) -> int:
        """Count the tokens that one pass over a task reads."""
        return sum(len(document.input_ids) for document in chain(self.documents[task], *self.copies.get(task, ())))

    def digest(self, task: str) -> str:
        """Return a digest of the task's tokens and gold labels."""
        labels = self.labels(task).tolist() if task in self.targets else None
        tokens = [(document.input_ids, document.token_pieces) for document in self.documents[task]]
        return hashlib.sha256(repr((tokens, labels)).encode()).hexdigest()[:12]

    def use_cache(self, cache: FrozenLayerCache | None, *, progress: bool) -> None:
        """Fill the cache for these rows, and read the frozen layers' output from it. None turns the cache off."""
        self.cache = cache.entries if cache else None
        if cache is not None:
            cache.build(chain(*self.documents.values(), *chain(*self.copies.values())), progress=progress)

    def __len__(self) -> int:
        return sum(map(len, self.documents.values()))

    def __getitem__(self, batch: BatchIndex) -> TrainingBatch:
        task, indices = batch
        documents = [self.documents[task][index] for index in indices]
        if task in self.copies:
            copies = [self.copies[task][index] for index in indices]
            owners = [owner for owner, versions in enumerate(copies) for _ in versions]
            originals, paraphrased = self.inputs(documents), self.inputs(list(chain(*copies)))
            return {"originals": originals, "copies": paraphrased, "owners": owners, "task": task}
        if task in self.soft_labels:
            soft_labels = _joined(self.soft_labels[task], indices)
            return {"text": self.inputs(documents), "soft_labels": soft_labels, "task": task}
        return cast(TrainingBatch, {**self.inputs(documents), **_joined(self.targets[task], indices), "task": task})

    # A loader passes its batch sampler's items to this.
    __getitems__ = __getitem__

    def inputs(self, documents: Sequence[EncodedWindows]) -> ModelInputs:
        """Return the arguments of `forward` for these documents, with their cached states if there are any."""
        inputs = cast(ModelInputs, self.stack(documents))
        if self.cache is not None and (states := self.cache.load(documents)) is not None:
            inputs |= {"states": states, "start_layer": self.cache.depth}
        return inputs


def _joined(targets: Sequence[Mapping[str, torch.Tensor]], indices: list[int]) -> dict[str, torch.Tensor]:
    return {key: torch.cat([targets[index][key] for index in indices]) for key in targets[0]}


def _aligned_copies(row: Row, task: str) -> list[Row]:
    """Return a document's copies, and refuse them unless each has as many sentences as the document."""
    copies, count = cast(list[Row], row.get("copies") or []), len(as_document(row)["sentences"])
    if {len(as_document(copy)["sentences"]) for copy in copies} != {count}:
        raise UserError(
            f"task {task!r}, document {row.get('id', '(no id)')!r}: it needs one or more copies, each with its own "
            f"{count} sentences."
        )
    return copies


def task_loader(batches: TaskBatches, sampler: TaskSampler, args: TrainingArguments) -> DataLoader[TrainingBatch]:
    """Return the training loader. It must bypass `accelerator.prepare`: its sampler already takes a process's share."""
    worker_options = {
        "persistent_workers": args.dataloader_persistent_workers,
        "prefetch_factor": args.dataloader_prefetch_factor,
        # The lowest supported transformers lacks this argument.
        "multiprocessing_context": getattr(args, "dataloader_multiprocessing_context", None),
    }
    return DataLoader(
        batches,
        batch_sampler=cast(Iterable[list[int]], sampler),
        collate_fn=default_convert,
        num_workers=args.dataloader_num_workers,
        pin_memory=args.dataloader_pin_memory and args.device.type not in ("cpu", "mps"),
        # With its own generator the loader draws nothing from the one that dropout uses.
        generator=torch.Generator(),
        **(worker_options if args.dataloader_num_workers else {}),
    )


class EpochCounter(TrainerCallback):
    """A callback that tells the sampler its epoch. A loader's `set_epoch` is lost when a resumed run skips batches."""

    def on_train_begin(
        self,
        args: TrainingArguments,
        state: TrainerState,
        control: TrainerControl,
        *,
        train_dataloader: DataLoader[TrainingBatch],
        **_: object,
    ) -> None:
        sampler = cast(TaskSampler, train_dataloader.batch_sampler)
        sampler.epoch = state.global_step // math.ceil(len(sampler) / args.gradient_accumulation_steps)

    def on_epoch_end(
        self,
        args: TrainingArguments,
        state: TrainerState,
        control: TrainerControl,
        *,
        train_dataloader: DataLoader[TrainingBatch],
        **_: object,
    ) -> None:
        cast(TaskSampler, train_dataloader.batch_sampler).epoch += 1
