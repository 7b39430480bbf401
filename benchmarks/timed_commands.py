"""This module runs a checkout's commands in one process, and times their labelling without their start-up.

It runs as a script, in a process that imports the package from that checkout. Each line of standard input is a
command's arguments as JSON, and is answered by one line of JSON.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict
from unittest.mock import patch


class Timing(TypedDict):
    """The cost of one command. `operations` are those of the products with the encoder's weights."""

    seconds: float
    cpu_seconds: float
    operations: int


Runner = Callable[[Sequence[object]], Timing | None]


@contextmanager
def runner(checkout: Path) -> Iterator[Runner]:
    """Yield a function that runs a command of this checkout, and gives its timing, or None if the command failed."""
    environment = {**os.environ, "PYTHONPATH": str(checkout.resolve())}
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, __file__], stdin=pipe, stdout=pipe, env=environment, text=True) as process:

        def run(arguments: Sequence[object]) -> Timing | None:
            assert process.stdout is not None
            print(json.dumps(list(map(str, arguments))), file=process.stdin, flush=True)
            timing: Timing | None = json.loads(process.stdout.readline())
            return timing

        yield run


def _timed(arguments: list[str]) -> Timing | None:
    """Run a command, and time the part from the raw text to the finished file."""
    from discourse_hf.cli.main import main
    from discourse_hf.inference import running
    from discourse_hf.models.base import DiscourseModel

    timing = Timing(seconds=0, cpu_seconds=0, operations=0)
    label_all, infer, operations = running.label_all, DiscourseModel.infer, []

    def timed_label_all(*args, **kwargs):  # type: ignore[no-untyped-def]
        start, cpu_start = time.perf_counter(), time.process_time()
        work = label_all(*args, **kwargs)
        timing["seconds"], timing["cpu_seconds"] = time.perf_counter() - start, time.process_time() - cpu_start
        return work

    def counted_infer(model, inputs, **options):  # type: ignore[no-untyped-def]
        encoder = model.config.encoder_config
        layer = 4 * encoder.hidden_size**2 + 2 * encoder.hidden_size * encoder.intermediate_size
        # The last layer needs only each token's key and value. The rest of it runs for each pooled piece.
        keys_and_values = 2 * encoder.hidden_size**2
        for_tokens = len(inputs["input_ids"]) * ((encoder.num_hidden_layers - 1) * layer + keys_and_values)
        operations.append(2 * (for_tokens + int(inputs["window_pieces"].sum()) * (layer - keys_and_values)))
        return infer(model, inputs, **options)

    with patch.object(running, "label_all", timed_label_all), patch.object(DiscourseModel, "infer", counted_infer):
        try:
            main(arguments)
        except SystemExit as end:
            if end.code:
                return None
    timing["operations"] = sum(operations)
    return timing


if __name__ == "__main__":
    from discourse_hf._runtime.processes import tune_process

    # A command does this itself only if torch has not been imported yet.
    tune_process()
    for line in sys.stdin:
        print(json.dumps(_timed(json.loads(line))), flush=True)
