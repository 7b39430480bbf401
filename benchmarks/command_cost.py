"""The time and the peak memory of a command in a process of its own (Linux)."""

import subprocess
import sys
from typing import Any

# A child's peak starts from its parent's size, so a small process stands between this one and the command.
_MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"""
COMMAND = (sys.executable, "-m", "discourse_hf")


def cost_of(*command: object, **options: Any) -> dict[str, float]:
    figures = subprocess.check_output([sys.executable, "-c", _MEASURE, *map(str, command)], **options).split()
    seconds, processor, peak = map(float, figures)
    return {"seconds": round(seconds, 1), "cpu_seconds": round(processor, 1), "peak_megabytes": round(peak)}
