"""Tags any number of articles in constant memory, in one process or many.

A CPU's cores are shared among whole batches. Threads that split one matrix product wait for each other hundreds of
times a batch, and stand idle while Python splits sentences or writes. Threads that each take a batch never wait, so
they also keep their fair share of a busy machine.
"""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import torch
from accelerate.utils import gather_object
from tqdm import tqdm

from .._runtime.processes import process_count, process_rank
from ..models.prediction import Batch, Predictor
from ..models.sentence_encoder import chunk_tokens
from ..reading.entries import Entry
from ..reading.tables.records import BadRecord
from ..results.writers import Writer, encode
from .output import Destination
from .survey import Summary, Survey

Item = TypeVar("Item")
Result = TypeVar("Result")
# With more, they would queue for the interpreter's lock.
_MOST_WORKERS = 12
# With fewer, most workers would have nothing to do.
_FEWEST_ARTICLES_EACH = 12
_CHARACTERS_PER_TOKEN = 4
_MOST_PER_BLOCK = 256
_SECONDS_FOR_PACE = 45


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


@dataclass(frozen=True)
class _Turn:
    """One process's block, split and tokenised. The output holds its first `already_done` articles."""

    entries: list[Entry]
    batches: list[Batch]
    already_done: int


def blocks(entries: Iterable[Entry], characters: int) -> Iterator[tuple[int, list[Entry]]]:
    """Runs of articles, each with the number before it. The cuts depend on the input alone, so an article shares its
    batch with the same others however many processes there are, and wherever a run was resumed."""
    block: list[Entry] = []
    first = size = 0
    for entry in entries:
        block.append(entry)
        size += entry.size
        if size >= characters or len(block) == _MOST_PER_BLOCK:
            yield first, block
            first, block, size = first + len(block), [], 0
    if block:
        yield first, block


def tag_all(
    read: Callable[[], Iterator[Entry | BadRecord]],
    survey: Survey,
    predictor: Predictor,
    writer: Writer,
    destination: Destination,
    settings: dict[str, Any],
    *,
    workers: int = 1,
    forecast: Callable[[float], str | None] | None = None,
) -> Summary:
    """Every process reads all of the input and tags its share of the blocks on `workers` threads. The first writes.

    Once the pace is known, `forecast` is given the seconds that the run will take, and may answer with a remark.
    """

    def entries() -> Iterator[Entry]:
        return (entry for entry in read() if isinstance(entry, Entry))

    def turns(remaining: Iterator[tuple[int, list[Entry]]], done: int) -> Iterator[_Turn]:
        while dealt := list(islice(remaining, processes)):
            first, block = dealt[rank] if rank < len(dealt) else (done, [])
            batches = predictor.batches(entry.article(predictor.splitter) for entry in block)
            yield _Turn(block, list(batches), max(done - first, 0))

    rank, processes = process_rank(), process_count()
    gather = gather_object if processes > 1 else list
    started, tagged, sentences = time.monotonic(), 0, 0
    characters = 3 * chunk_tokens(predictor.model.device) * _CHARACTERS_PER_TOKEN
    opened: Any = destination.open(writer, settings, entries(), survey) if rank == 0 else nullcontext((None, 0))
    with opened as (stream, held):
        views = gather([(held, (survey.checksums.tobytes(), settings["model"], characters))])
        if len({view for _, view in views}) > 1:
            raise ValueError("the processes see different inputs, models or devices. Give every machine the same ones.")
        done = views[0][0]
        remaining = ((first, block) for first, block in blocks(entries(), characters) if first + len(block) > done)
        # On a terminal the results are their own progress.
        quiet = rank > 0 or destination.terminal
        interval = 0.5 if sys.stderr.isatty() else 30
        with tqdm(
            total=survey.items,
            initial=done,
            unit="article",
            disable=quiet,
            mininterval=interval,
            smoothing=0.05,
            delay=2,
        ) as bar:
            for mine in in_order(partial(_tag, predictor, writer), turns(remaining, done), workers):
                rows = gather(mine)
                if stream is not None:
                    stream.write(b"".join(text for text, _ in rows))
                    stream.flush()
                tagged, sentences = tagged + len(rows), sentences + sum(count for _, count in rows)
                bar.update(len(rows))
                if forecast and rank == 0 and (seconds := time.monotonic() - started) > _SECONDS_FOR_PACE:
                    remark, forecast = forecast(seconds / tagged * (survey.items - done)), None
                    if remark:
                        bar.write(remark, sys.stderr)
        survey.check_count(done + tagged, writer.unit)
    return Summary(tagged=tagged, sentences=sentences, already_done=done, seconds=time.monotonic() - started)


def _tag(predictor: Predictor, writer: Writer, turn: _Turn) -> list[tuple[bytes, int]]:
    tasks = [task["name"] for task in (writer.task, *writer.further)]
    results = [result for batch in turn.batches for result in predictor.tag(batch, tasks)]
    new = list(zip(turn.entries, results, strict=True))[turn.already_done :]
    return [(encode(writer.article(entry, result)), len(result)) for entry, result in new]
