"""What a launcher tells each process. It needs no torch, and holds before the processes have joined up."""

import os


def process_rank() -> int:
    return int(os.environ.get("RANK", 0))


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def local_process_count() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))
