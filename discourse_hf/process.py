"""Settings for a process that runs nothing but one command. They must be made before torch is imported."""

import atexit
import gc
import os

# How long an idle OpenMP thread spins before it sleeps, in GNU's turns and in Intel's and LLVM's milliseconds. Their
# defaults keep a core from any other program that wants it, and then each waits for the other at every operation.
_IDLE_THREADS = {"GOMP_SPINCOUNT": "3000", "KMP_BLOCKTIME": "0"}
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def tune_process() -> None:
    if "OMP_WAIT_POLICY" not in os.environ:
        for name, value in _IDLE_THREADS.items():
            os.environ.setdefault(name, value)
    # Importing transformers makes a million objects that are never garbage, and the collector would go through them
    # again and again, and once more on exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
