"""Shares a CPU's cores among whole batches.

Threads that split one matrix product wait for each other hundreds of times a batch, and stand idle while Python splits
sentences or writes. Threads that each take a batch never wait, so they also keep their fair share of a busy machine.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

# With more, they would queue for the interpreter's lock.
_MOST_WORKERS = 12
# With fewer, most workers would have nothing to do.
_FEWEST_ARTICLES_EACH = 12


@contextmanager
def shared_cores(device: torch.device, articles: int) -> Iterator[int]:
    """Gives the number of workers. Inside it, each operation takes one worker's share of torch's threads."""
    threads = torch.get_num_threads()
    wanted = min(threads, _MOST_WORKERS, articles // _FEWEST_ARTICLES_EACH) if device.type == "cpu" else 1
    each = -(-threads // max(wanted, 1))
    if each == threads:
        yield 1
        return
    torch.set_num_threads(each)
    try:
        yield -(-threads // each)
    finally:
        torch.set_num_threads(threads)


def in_order(work: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """`map` on several threads. The items are made in the caller's thread, and only a few ahead of the results."""
    if workers == 1:
        yield from map(work, items)
        return
    pool, waiting = ThreadPoolExecutor(workers), deque[Future[Result]]()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
