"""This module manages a command's process: its rank under a launcher, its threads, its signals and its tuning."""

import atexit
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import psutil

# These set how long an idle OpenMP thread spins before it sleeps: in iterations for GNU, and in milliseconds for Intel
# and LLVM. The defaults keep a core from any other program that wants it, and then each waits for the other at every
# operation.
_IDLE_THREADS = {"GOMP_SPINCOUNT": "3000", "KMP_BLOCKTIME": "0"}
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_IMPORTING_PROCESS = os.getpid()


def process_rank() -> int:
    """Return this process's number among those that a launcher has started, from 0."""
    return int(os.environ.get("RANK", 0))


def process_count() -> int:
    """Return how many processes a launcher has started on all machines."""
    return int(os.environ.get("WORLD_SIZE", 1))


def local_process_count() -> int:
    """Return how many processes a launcher has started on this machine."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def tune_process() -> None:
    """Set how idle threads wait, and how often garbage is collected. Call it before torch is imported."""
    if "OMP_WAIT_POLICY" not in os.environ:
        for name, value in _IDLE_THREADS.items():
            os.environ.setdefault(name, value)
    # Importing transformers makes a million objects that are never garbage, and the collector would go through them
    # again and again, and once more on exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def use_all_cores() -> None:
    """Share this machine's cores among its launched processes, unless the user has asked for a number of threads.

    `accelerate launch` gives each process one thread, which suits GPUs and leaves a CPU mostly idle.
    """
    launched = "ACCELERATE_MIXED_PRECISION" in os.environ or "LOCAL_WORLD_SIZE" in os.environ
    if not launched or os.environ.get("OMP_NUM_THREADS") != "1" or "MKL_NUM_THREADS" in os.environ:
        return
    import torch

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cores = min(allowed, psutil.cpu_count(logical=False) or allowed)
    torch.set_num_threads(max(1, cores // local_process_count()))


def is_forked() -> bool:
    """Return whether this process is a fork of the one that imported the package."""
    return os.getpid() != _IMPORTING_PROCESS


def is_pool_worker() -> bool:
    """Return whether this process was started by `multiprocessing`, or by `multiprocess`, which `datasets` uses."""
    libraries = filter(None, map(sys.modules.get, ("multiprocessing", "multiprocess")))
    return any(library.parent_process() is not None for library in libraries)


@contextmanager
def cleaning_up_on_signals() -> Iterator[None]:
    """Let SIGTERM and SIGHUP unwind the block, as Ctrl-C does, so that its temporary files are removed.

    The process then ends by that signal. A second one ends it at once.
    """
    received: list[int] = []
    owner = os.getpid()

    def unwind(number: int, frame: FrameType | None) -> None:
        signal.signal(number, signal.SIG_DFL)
        if os.getpid() != owner:  # a forked worker must not remove its parent's files
            signal.raise_signal(number)
        received.append(number)
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if is_main and hasattr(signal, name)]
    # A signal that the caller handles or ignores, as nohup does, is left alone.
    handled = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
