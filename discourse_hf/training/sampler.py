"""Which task, and which of its documents, each training step takes."""

import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

Batch = tuple[str, list[int]]


def check_weights(weights: Mapping[str, float]) -> None:
    """The first task is the primary one."""
    for name, weight in weights.items():
        if not 0 <= weight < math.inf:
            raise ValueError(f"the weight of task {name!r} is {weight}; it must be 0 or more.")
    if not next(iter(weights.values())):
        raise ValueError(f"the first task, {next(iter(weights))!r}, is the primary one; its weight must be above 0.")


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
