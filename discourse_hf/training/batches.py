"""Tasks' datasets, encoded once and served as batches: which task, and which of its documents, each step takes."""

import hashlib
import json
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import pandas as pd
import torch
from torch.utils.data import DataLoader, Dataset, default_convert
from transformers import TrainerCallback

from ..corpora.catalogue import load_corpus
from ..corpora.schema import named_rows
from ..models.base import DiscourseModel
from ..models.collator import EncodedWindows
from ..models.configuration import DiscourseConfig
from ..models.digests import article_digests
from ..models.errors import UserError
from ..models.losses import IGNORE
from ..models.task import Task
from ..reading.cells import label_name
from .cache import FrozenLayerCache
from .defaults import Size
from .distil.text import texts_in

Batch = tuple[str, list[int]]
_LANGUAGE_ROWS = 50
_ENCODED = ContextVar[dict[str, dict[bytes, Sequence[EncodedWindows]]] | None]("encoded", default=None)


def check_weights(weights: Mapping[str, float]) -> None:
    """The first task is the primary one."""
    for name, weight in weights.items():
        if not 0 <= weight < math.inf:
            raise UserError(f"the weight of task {name!r} is {weight}; it must be 0 or more.")
    if not next(iter(weights.values())):
        raise UserError(f"the first task, {next(iter(weights))!r}, is the primary one; its weight must be above 0.")


@dataclass(kw_only=True)
class TaskSampler:
    """One task a batch, with an exact length. An epoch is one pass over the primary (first) task.

    `proportional` draws the tasks in proportion to their weights. `even` is the paper's reading: every task is drawn
    equally often, and its loss is multiplied by its weight. The other tasks carry on through their shuffled
    documents from one epoch to the next. The plan depends only on the seed and the epoch, so every process makes the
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
        return self.weights[task] if self.sampling == "even" else 1.0

    def batch_counts(self) -> dict[str, int]:
        primary = next(iter(self.sizes))
        steps = self._batches_per_pass(primary)
        shares = {
            name: 1 if self.sampling == "even" else self.weights[name] / self.weights[primary] for name in self.sizes
        }
        return {name: max(1, round(steps * share)) for name, share in shares.items() if self.weights[name]}

    def plan(self, epoch: int) -> list[Batch]:
        batches = [
            batch for task, count in self.batch_counts().items() for batch in self._draw(task, epoch * count, count)
        ]
        random.Random(f"{self.seed}/order/{epoch}").shuffle(batches)
        # Every process must take the same number of steps, so the first batches may come twice.
        return [batches[index % len(batches)] for index in range(len(self) * self.processes)]

    def __len__(self) -> int:
        return math.ceil(sum(self.batch_counts().values()) / self.processes)

    def __iter__(self) -> Iterator[Batch]:
        return iter(self.plan(self.epoch)[self.rank :: self.processes])

    def _batches_per_pass(self, task: str) -> int:
        return math.ceil(self.sizes[task] / self.batch_size)

    def _draw(self, task: str, first: int, count: int) -> Iterator[Batch]:
        order: list[int] = []
        for position in range(first, first + count):
            cycle, index = divmod(position, self._batches_per_pass(task))
            if not order or index == 0:
                order = list(range(self.sizes[task]))
                random.Random(f"{self.seed}/{task}/{cycle}").shuffle(order)
            yield task, order[index * self.batch_size : (index + 1) * self.batch_size]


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


def by_task(dataset: Any, config: DiscourseConfig, *, training: bool = False) -> dict[str, Any]:
    """What a trainer is given, as rows by task. A lone dataset stands for the model's first task."""
    given = {} if dataset is None else dataset if isinstance(dataset, Mapping) else {config.task_names[0]: dataset}
    datasets = {}
    for name, rows in given.items():
        is_flat = "text" in (getattr(rows, "features", None) or ()) and "sentences" not in rows.features
        if is_flat or isinstance(rows, pd.DataFrame):
            rows = _table_rows(pd.DataFrame(named_rows(rows)) if is_flat else rows, config.task(name))
        elif not (training and needs_no_head(rows)):
            config.task(name)
        datasets[name] = rows
    return datasets


def _table_rows(frame: pd.DataFrame, task: Task) -> list[dict[str, Any]]:
    """Read as the same file would be. The reader gives a label its plain name, which may also be its id."""
    names = {str(index): label for index, label in enumerate(task["labels"])}
    names |= {label_name(label): label for label in task["labels"]}
    frame, is_labelled = frame.drop(columns="split", errors="ignore"), bool({"label", "labels"} & set(frame))
    if not is_labelled and {"sentences", "arg1"} & set(frame):
        return list(json.loads(frame.to_json(orient="records")))
    options = {} if task["type"] == "relation" else {"task_type": task["type"]}
    corpus = "table" if options else "pair_table"
    rows = named_rows(load_corpus(corpus, frame if is_labelled else frame.assign(label="x"), split="train", **options))

    def renamed(labels: Any) -> Any:
        return list(map(renamed, labels)) if isinstance(labels, list) else names.get(labels, labels)

    return [{**row, "labels": renamed(row["labels"]) if is_labelled else None} for row in rows]


def _encoded(model: DiscourseModel, rows: Sequence[Any]) -> Sequence[EncodedWindows]:
    if (kept := _ENCODED.get()) is None:
        return model.encode(rows)
    settings = repr((model.tokenizer.name_or_path, {**model.config.to_dict(), "tasks": None, "trained_on": None}))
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

    def __init__(self, model: DiscourseModel, datasets: Mapping[str, Any], *, needs_labels: bool = True) -> None:
        self.cache: FrozenLayerCache | None = None
        self.stack = model.stack
        self.documents, self.targets, self.copies = {}, {}, {}
        # The digests of the documents that have a label.
        self.articles: set[str] = set()
        # Of a few rows of each task, to tell their language by.
        self.openings: list[str] = []
        self.soft_labels: dict[str, list[dict[str, torch.Tensor]]] = {}
        for name, dataset in datasets.items():
            rows = named_rows(dataset)
            self.documents[name] = _encoded(model, rows)
            self.openings += [" ".join(texts_in(row)[:20]) for row in rows[:: len(rows) // _LANGUAGE_ROWS + 1]]
            if name not in model.config.task_names:
                if "soft_labels" in rows[0]:
                    self.soft_labels[name] = [row["soft_labels"] for row in rows]
                else:
                    self.copies[name] = [model.encode(_aligned_copies(row, name)) for row in rows]
                continue
            self.targets[name] = [model.targets(row, name) for row in rows]
            for row, targets in zip(rows, self.targets[name], strict=True):
                if "sentences" in row and targets["labels"].ne(IGNORE).any():
                    self.articles.update(article_digests(row["sentences"]))
            if not rows or (needs_labels and (self.labels(name) == IGNORE).all()):
                raise UserError(
                    f"the data of task {name!r} has no label. Give each row 'labels': for a document an entry for "
                    "each sentence, such as [['main_event'], None]; for a pair a list such as ['temporal']."
                )

    def labels(self, task: str) -> torch.Tensor:
        return torch.cat([targets["labels"] for targets in self.targets[task]])

    def lengths(self, task: str) -> list[int]:
        return [len(targets["labels"]) for targets in self.targets[task]]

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
        raise UserError(
            f"task {task!r}, document {row.get('id', '(no id)')!r}: it needs one or more copies, each with its own "
            f"{len(row['sentences'])} sentences."
        )
    return copies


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
