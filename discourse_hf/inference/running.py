"""The one runner: it labels any number of articles or pairs in constant memory, in one process or many.

A CPU's cores are shared among whole batches. Threads that split one matrix product wait for each other hundreds of
times a batch, and stand idle while Python splits sentences or writes. Threads that each take a batch never wait, so
they also keep their fair share of a busy machine.
"""

import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import torch
from accelerate.utils import gather_object
from tqdm import tqdm

from .._runtime.processes import process_count, process_rank
from ..models.pairs import classify_pairs, encode_pairs
from ..models.prediction import Predictor
from ..models.sentence_encoder import chunk_tokens
from ..reading.tables.records import BadRecord
from ..results.exports import Export
from ..results.table import Item, Layout
from .output import Destination, Work
from .survey import Survey, checksum

Given = TypeVar("Given")
Result = TypeVar("Result")
# Tokenises a block, in the caller's thread since a tokenizer cannot be shared, and gives the work that labels it.
Labeller = Callable[[Sequence[Any]], Callable[[], list[Any]]]

# With more, they would queue for the interpreter's lock.
_MOST_WORKERS = 12
# With fewer, most workers would have nothing to do.
_FEWEST_ITEMS_EACH = 12
_CHARACTERS_PER_TOKEN = 4
_SECONDS_FOR_PACE = 45


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Items that this run `labelled`, that were done `earlier`, and that are still `missing`; and its sentences."""

    labelled: int
    sentences: int
    earlier: int
    missing: int
    seconds: float


def article_labeller(predictor: Predictor, layout: Layout) -> Labeller:
    tasks = [head["name"] for head in layout.heads]

    def prepare(entries: Sequence[Any]) -> Callable[[], list[Any]]:
        batches = list(predictor.batches(entry.article(predictor.splitter) for entry in entries))
        return lambda: [result for batch in batches for result in predictor.tag(batch, tasks)]

    return prepare


def pair_labeller(model: Any, layout: Layout, dtype: torch.dtype, were_cut: Counter[bool]) -> Labeller:
    def prepare(pairs: Sequence[Any]) -> Callable[[], list[Any]]:
        encoded = encode_pairs(list(map(vars, pairs)), model.tokenizer, model.config)
        were_cut.update(pair.was_cut for pair in encoded)
        return lambda: list(classify_pairs(model, encoded, layout.heads[0]["name"], dtype))

    return prepare


@contextmanager
def shared_cores(device: torch.device, items: int) -> Iterator[int]:
    """Gives the number of workers. Inside it, each operation takes one worker's share of torch's threads."""
    threads = torch.get_num_threads()
    wanted = min(threads, _MOST_WORKERS, items // _FEWEST_ITEMS_EACH) if device.type == "cpu" else 1
    each = -(-threads // max(wanted, 1))
    if each == threads:
        yield 1
        return
    torch.set_num_threads(each)
    try:
        yield -(-threads // each)
    finally:
        torch.set_num_threads(threads)


def in_order(work: Callable[[Given], Result], items: Iterable[Given], workers: int) -> Iterator[Result]:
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


def label_all(
    read: Callable[[], Iterator[Item | BadRecord]],
    survey: Survey,
    labeller: Labeller,
    export: Export,
    destination: Destination,
    settings: dict[str, Any],
    *,
    device: torch.device,
    workers: int = 1,
    forecast: Callable[[float], str | None] | None = None,
) -> Summary:
    """Every process reads all of the input and labels its share of the blocks on `workers` threads. The first writes.

    Once the pace is known, `forecast` is given the seconds that the run will take, and may answer with a remark.
    """

    def items() -> Iterator[Item]:
        return (item for item in read() if not isinstance(item, BadRecord))

    def turns(blocks: list[range]) -> Iterator[list[tuple[range, list[Item], Callable[[], list[Any]]]]]:
        """Each has one block, or none where the blocks do not divide among the processes."""
        mine = _items_of(blocks[rank::processes], items(), survey)
        for _ in range(0, len(blocks), processes):
            yield [(block, given, labeller(given)) for block, given in islice(mine, 1)]

    def tables(turn: list[tuple[range, list[Item], Callable[[], list[Any]]]]) -> list[tuple[range, Any]]:
        return [(block, export.layout.table(list(zip(given, work(), strict=True)))) for block, given, work in turn]

    rank, processes = process_rank(), process_count()
    gather = gather_object if processes > 1 else list
    started, labelled, sentences = time.monotonic(), 0, 0
    characters = 3 * chunk_tokens(device) * _CHARACTERS_PER_TOKEN
    with destination.open(export, settings, items(), survey, characters) if rank == 0 else nullcontext(Work()) as work:
        views = gather([(work.blocks, (survey.checksums.tobytes(), settings["model"], characters))])
        if len({view for _, view in views}) > 1:
            raise ValueError("the processes see different inputs, models or devices. Give every machine the same ones.")
        total = sum(map(len, views[0][0]))
        # On a terminal the results are their own progress.
        quiet, interval = rank > 0 or destination.terminal, 0.5 if sys.stderr.isatty() else 30
        with tqdm(
            total=total, unit=export.layout.unit, disable=quiet, mininterval=interval, smoothing=0.05, delay=2
        ) as bar:
            for mine in in_order(tables, turns(views[0][0]), workers):
                for block, table in gather(mine):
                    work.deliver(block, table)
                    labelled, sentences = labelled + len(block), sentences + len(table) - table["text"].null_count
                    bar.update(len(block))
                if forecast and rank == 0 and (seconds := time.monotonic() - started) > _SECONDS_FOR_PACE:
                    remark, forecast = forecast(seconds / labelled * total), None
                    if remark:
                        bar.write(remark, sys.stderr)
    seconds = time.monotonic() - started
    return Summary(labelled=labelled, sentences=sentences, earlier=work.earlier, missing=work.missing, seconds=seconds)


def _items_of(blocks: Sequence[range], items: Iterator[Item], survey: Survey) -> Iterator[tuple[range, list[Item]]]:
    """They must be those of the survey, after which their parts are named."""
    passed = 0
    for block in blocks:
        given, passed = list(islice(items, block.start - passed, block.stop - passed)), block.stop
        is_longer = block.stop == survey.items and next(items, None) is not None
        if is_longer or list(map(checksum, given)) != survey.checksums[block.start : block.stop].tolist():
            raise ValueError("the input changed during the run. Repeat the command with --resume.")
        yield block, given
