"""Measure the speed of every bundled model on the CPU, from raw text to a file, with and without --fast.

    python benchmarks/tagging_speed.py [--against OTHER_CHECKOUT] [--models NAME...] [--size FACTOR] [--peers]

Use an idle machine. The taggers and the parser read NewsDiscourse's test articles, and the relation classifier reads
GDTB's test pairs. Start-up is left out; tagging_command.py measures it. With --against, the other checkout runs each
command straight after this one. It may refuse those that it does not have.

The int8 bound is the speed at which the encoder's linear layers alone would run, at the rate of one large int8 product
in ONNX Runtime. A parser's label counts as equal only if its relation also has the same connective and arguments.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from news_text import news_articles, raw
from results_file import save_results
from timed_commands import Runner, runner

from discourse_hf import load_corpus
from discourse_hf.models.precision import has_native_bf16

ROOT = Path(__file__).resolve().parent.parent
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Case:
    """A bundled model's command, and about how many sentences or pairs it is timed on."""

    command: tuple[str, ...]
    size: int

    @property
    def unit(self) -> str:
        return "pairs" if self.command[0] == "relate" else "sentences"


CASES = {
    "default": Case(("tag",), 1000),
    "small": Case(("tag", "--model", "small"), 3000),
    "general": Case(("tag", "--model", "general"), 1300),
    "multilingual": Case(("tag", "--model", "multilingual"), 300),
    "relations": Case(("relate",), 300),
    "parser": Case(("parse",), 120),
}


@cache
def shuffled(unit: str) -> Rows:
    """Return the test pairs or the test articles in a fixed random order."""
    rows = list(load_corpus("gdtb")["test"]) if unit == "pairs" else news_articles("test")
    return Random(0).sample(rows, len(rows))


def first_articles(sentences: float) -> Rows:
    """Return the fewest articles that have this many sentences, or else all."""
    rows = shuffled("sentences")
    before = accumulate((len(row["sentences"]) for row in rows), initial=0)
    return [row for row, count in zip(rows, before, strict=False) if count < sentences]


def write_input(path: Path, unit: str, size: float) -> int:
    """Write about `size` sentences or pairs as JSON Lines, and return their exact number."""
    if unit == "pairs":
        rows = [{key: row[key] for key in ("arg1", "arg2")} for row in shuffled(unit)[: max(1, round(size))]]
        count = len(rows)
    else:
        articles = first_articles(size)
        rows, count = list(map(raw, articles)), sum(len(row["sentences"]) for row in articles)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return count


def labels_in(output: Path) -> dict[str, str]:
    """Return the labels in a command's output, each under a key that says what it labels."""
    labels = {}
    for number, line in enumerate(map(json.loads, output.read_bytes().splitlines())):
        for item in line.get("sentences", line.get("relations", [line])):
            parts = [item[name]["spans"] for name in ("connective", "arg1", "arg2")] if "relations" in line else []
            labels[repr((number, item.get("start"), parts))] = item["label"]
    return labels


def int8_rate() -> float:
    """Return the best rate of a large int8 product on torch's number of threads, in operations a second."""
    left, right = np.ones((2048, 768), np.uint8), np.ones((768, 3072), np.int8)
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 20]>'
        "product (uint8[2048, 768] left) => (int32[2048, 3072] sums) { sums = MatMulInteger(left, right) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(right, "right"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session, times = onnxruntime.InferenceSession(model.SerializeToString(), options), []
    for _ in range(20):
        start = time.perf_counter()
        session.run(None, {"left": left})
        times.append(time.perf_counter() - start)
    return 2 * left.size * right.shape[1] / min(times)


def measure(case: Case, size: float, runners: Mapping[str, Runner], rate: float, scratch: Path) -> dict[str, object]:
    """Run one model's command in each number format and each checkout, and return the figures."""
    source, output = scratch / "input.jsonl", scratch / "output.jsonl"
    count = write_input(source, case.unit, case.size * size)
    # Without bf16 instructions, the plain command runs in fp32. The first run gives the labels to compare with.
    paths = {"fp32": ["--precision", "fp32"]} if has_native_bf16(torch.device("cpu")) else {}
    paths |= {"plain": [], "fast": ["--fast"]}
    figures: dict[str, object] = {case.unit: count}
    exact: dict[str, str] = {}
    for path, options in paths.items():
        for checkout, run in runners.items():
            timing = run([*case.command, source, "--output", output, "--overwrite", "--device", "cpu", *options])
            if timing is None and checkout == "this":
                raise SystemExit(f"{' '.join((*case.command, *options))} failed.")
            if timing is None:
                continue
            labels = labels_in(output)
            exact = exact or labels
            equal = sum(labels.get(key) == label for key, label in exact.items())
            figures[path if checkout == "this" else f"{path}, other checkout"] = {
                f"{case.unit}_a_second": round(count / timing["seconds"], 1),
                "cpu_seconds": round(timing["cpu_seconds"], 1),
                "share_of_int8_bound": round(timing["operations"] / rate / timing["seconds"], 3),
                # Another checkout may bundle other weights, whose labels differ for that reason.
                **({"labels_equal_to_fp32": round(equal / len(exact), 4)} if checkout == "this" else {}),
            }
    return figures | ratios(figures, f"{case.unit}_a_second")


def ratios(figures: Mapping[str, Any], speed: str) -> dict[str, float]:
    """Return how many times as fast `--fast` is as each other path."""
    others = [path for path in ("plain", "plain, other checkout", "fast, other checkout") if path in figures]
    return {f"fast / {path}": round(figures["fast"][speed] / figures[path][speed], 2) for path in others}


@torch.no_grad()
def peer_speeds(size: float) -> dict[str, float]:
    """Return the sentences a second of a straightforward tagger and of sentence-transformers, on ready sentences."""
    from peers import SMALL_ENCODER, exported_peer, peer
    from straightforward import ENCODER, StraightforwardTagger

    tagger, rows, speeds = StraightforwardTagger().eval(), first_articles(300 * size), {}
    dtypes = [torch.qint8, torch.bfloat16 if has_native_bf16(torch.device("cpu")) else torch.float32]
    paths = {
        "straightforward": lambda rows: [tagger(row) for row in rows],
        **{f"{name}, {dtype}": peer(name, dtype) for name in (ENCODER, SMALL_ENCODER) for dtype in dtypes},
        f"{SMALL_ENCODER}, int8 ONNX export": exported_peer(),
    }
    for name, path in paths.items():
        path(rows[:1])
        start = time.perf_counter()
        path(rows)
        speeds[name] = round(sum(len(row["sentences"]) for row in rows) / (time.perf_counter() - start), 1)
    return speeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", type=Path, help="another checkout to compare with")
    parser.add_argument("--models", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--size", type=float, default=1, help="multiply the size of each input by this")
    parser.add_argument("--peers", action="store_true", help="time sentence-transformers too (the benchmarks extra)")
    given = parser.parse_args()
    rate, checkouts = int8_rate(), {"this": ROOT}
    figures: dict[str, object] = {"int8_gigaoperations_a_second": round(rate / 1e9)}
    if given.against:
        checkouts["other"] = given.against
        commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=given.against, text=True)
        figures["other_checkout"] = commit.strip()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        runners = {name: stack.enter_context(runner(folder)) for name, folder in checkouts.items()}
        # A process loads the sentence splitter during its first command, which must not count against that command.
        write_input(warm_up := Path(scratch, "warm_up.jsonl"), "sentences", 1)
        for run in runners.values():
            run([*CASES["small"].command, warm_up, "--output", Path(scratch, "output.jsonl"), "--overwrite"])
        for name in given.models:
            figures[name] = measure(CASES[name], given.size, runners, rate, Path(scratch))
    if given.peers:
        figures["peers"] = peer_speeds(given.size)
    save_results("tagging_speed", figures)


if __name__ == "__main__":
    main()
