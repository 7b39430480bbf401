"""How many threads a process takes on the CPU."""

import os

import psutil
import torch

from .launcher import local_process_count


def use_all_cores() -> None:
    """`accelerate launch` gives each process one thread, which suits GPUs and leaves a CPU mostly idle. Share this
    machine's cores among its processes instead, unless MKL_NUM_THREADS or the launcher asks for another number."""
    launched = "ACCELERATE_MIXED_PRECISION" in os.environ or "LOCAL_WORLD_SIZE" in os.environ
    if not launched or os.environ.get("OMP_NUM_THREADS") != "1" or "MKL_NUM_THREADS" in os.environ:
        return
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cores = min(allowed, psutil.cpu_count(logical=False) or allowed)
    torch.set_num_threads(max(1, cores // local_process_count()))
