"""This module is the runner, which labels any number of articles or pairs in constant memory with any labeller.

The labeller's jobs never run on the thread that reads, splits and writes, so a GPU or a server works meanwhile.
"""

import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing
from typing import Protocol, TypeVar, cast

from tqdm import tqdm

from .._runtime.processes import process_rank
from ..results.survey import Survey
from ..results.table import Item, Labelled, Layout, Results
from .destination import Destination, Work

Outcome = TypeVar("Outcome")
# What a labeller labels: an article or a pair.
Input = TypeVar("Input", bound=Item, contravariant=True)

_SECONDS_FOR_PACE = 45


class Labeller(Protocol[Input]):
    """The interface of anything that gives labels: a tagger, a relation classifier or a language model.

    A labeller whose jobs can take long may also have a method `stop()`. The runner calls it when a run ends early,
    before it waits for the jobs that have started.
    """

    @property
    def layout(self) -> Layout:
        """Return the columns of its results, and the record of its model."""

    @property
    def settings(self) -> Mapping[str, object]:
        """Return the JSON values that change its labels. They are stored with the output, and compared on resuming."""

    @property
    def block_characters(self) -> int:
        """Return the number of characters that it is given at once. A block's results are stored together."""

    def job(self, items: Sequence[Input]) -> Callable[[], Sequence[Results]]:
        """Prepare a block of items on the caller's thread, and return the job that gives the results of each."""


def run_jobs(
    jobs: Iterable[Callable[[], Outcome]], workers: int, *, in_order: bool, stop: Callable[[], None] | None = None
) -> Generator[Outcome, None, None]:
    """Run the jobs on other threads, and yield their outcomes in order, or else as they finish.

    The jobs are created on the caller's thread, and only a few ahead of the outcomes. Once one has failed, no other
    starts. Without `in_order`, the outcomes of those that had started are still yielded before the error is raised.
    """
    pool = ThreadPoolExecutor(workers)
    waiting: list[Future[Outcome]] = []
    errors: list[Exception] = []
    has_failed = threading.Event()

    def run(job: Callable[[], Outcome]) -> Outcome:
        if has_failed.is_set():
            raise CancelledError
        try:
            return job()
        except Exception as error:
            errors.append(error)
            has_failed.set()
            raise

    def next_outcomes() -> Iterator[Outcome]:
        ended, _ = wait(waiting[:1] if in_order else waiting, return_when=FIRST_COMPLETED)
        for future in [future for future in waiting if future in ended]:
            waiting.remove(future)
            if future.exception() is None:
                yield future.result()
            elif in_order:
                raise errors[0]
            elif stop:
                stop()

    try:
        for job in jobs:
            waiting.append(pool.submit(run, job))
            if len(waiting) > 2 * workers:
                yield from next_outcomes()
            if has_failed.is_set():
                break
        while waiting:
            yield from next_outcomes()
        if errors:
            raise errors[0]
    except BaseException:
        has_failed.set()
        if stop:
            stop()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def label_all(
    survey: Survey,
    labeller: Labeller[Input],
    destination: Destination,
    settings: Mapping[str, object],
    *,
    workers: int,
    forecast: Callable[[float], str | None] | None = None,
) -> Work:
    """Label this process's share of the input on `workers` threads, and write the output if it is then whole.

    Args:
        survey: The input.
        labeller: What gives the labels.
        destination: Where the results go.
        settings: The command's own settings that change the output, beside the labeller's.
        workers: How many jobs run at once.
        forecast: Is given the seconds that the run will take, once its pace is known, and may answer with a remark.
    """
    started, layout = time.monotonic(), labeller.layout
    # On a terminal, the results themselves show the progress.
    is_quiet = process_rank() > 0 or destination.terminal
    interval = 0.5 if sys.stderr.isatty() else 30
    with destination.open(layout, _all_settings(labeller, settings), survey, labeller.block_characters) as work:
        total = sum(map(len, work.blocks))
        blocks = zip(work.blocks, survey.items_of(work.blocks), strict=True)
        jobs = (_block_job(labeller, block, items) for block, items in blocks)
        outcomes = run_jobs(jobs, workers, in_order=destination.is_stream, stop=getattr(labeller, "stop", None))
        bar = tqdm(total=total, unit=layout.unit, disable=is_quiet, mininterval=interval, smoothing=0.05, delay=2)
        with closing(outcomes), bar:
            for block, labelled in outcomes:
                table = layout.table(labelled)
                work.deliver(block, table)
                new = layout.without_first(table, work.held - block.start)
                work.labelled += block.stop - max(block.start, work.held)
                work.unlabelled += layout.count_unlabelled(new)
                work.sentences += layout.count_labelled(new) + layout.count_unlabelled(new)
                bar.update(len(block))
                if forecast and process_rank() == 0 and (seconds := time.monotonic() - started) > _SECONDS_FOR_PACE:
                    if remark := forecast(seconds / work.labelled * total):
                        bar.write(remark, sys.stderr)
                    forecast = None
    work.seconds = time.monotonic() - started
    return work


def _block_job(
    labeller: Labeller[Input], block: range, items: Sequence[Item]
) -> Callable[[], tuple[range, list[Labelled]]]:
    """Return the job that gives a block with its items and their results."""
    label = labeller.job(cast("Sequence[Input]", items))
    return lambda: (block, list(zip(items, label(), strict=True)))


def _all_settings(labeller: Labeller[Input], settings: Mapping[str, object]) -> dict[str, object]:
    """Return the settings that a resumed run must share with the first. A refusal names the first difference."""
    layout = labeller.layout
    return {
        "task": ",".join(head["name"] for head in layout.heads),
        **labeller.settings,
        **settings,
        "prompt_digest": layout.model.prompt_digest,
        "model_digest": layout.model.digest,
        "result_columns": list(layout.columns),
    }
