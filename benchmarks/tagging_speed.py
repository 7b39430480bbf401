"""Sentences a second on the CPU, on NewsDiscourse test articles, for every path in one run.

    python benchmarks/tagging_speed.py [--every 8]

The paths take turns, forwards and then backwards, so that a machine's drift hits all alike. A quick path goes through
the same articles several times.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from news_text import news_articles, raw
from peers import SMALL_ENCODER, exported_peer, peer, use_stock_int8
from results_file import save_results
from straightforward import ENCODER, StraightforwardTagger

from discourse_hf.inference.destination import Destination
from discourse_hf.inference.model_labeller import SentenceLabeller, shared_cores
from discourse_hf.inference.running import label_all
from discourse_hf.models.precision import has_native_bf16
from discourse_hf.models.task import Task
from discourse_hf.reading.entries import Entry
from discourse_hf.results.survey import Survey

Rows = list[dict[str, Any]]
CPU = torch.device("cpu")


class Tagging:
    """What `discourse-hf tag` does once its model is loaded: from raw text to a file."""

    def __init__(self, model: str | None, *, change: Callable[[Any], None] | None = None, **options: Any) -> None:
        with shared_cores(CPU, items=10**6):
            self.labeller = SentenceLabeller.open(model, device="cpu", **options)
            self.predictor = self.labeller.predictor
            if change:
                change(self.predictor)
        self.scores = torch.empty(0)

    def __call__(self, rows: Rows) -> None:
        entries = [Entry(id=number, **raw(row)) for number, row in enumerate(rows)]  # type: ignore[arg-type]
        survey = Survey(entries.__iter__, print)
        with tempfile.TemporaryDirectory() as scratch, shared_cores(CPU, items=10**6) as workers:
            output = Destination(path=Path(scratch, "roles.jsonl"))
            label_all(survey, self.labeller, output, {}, workers=workers)
            lines = map(json.loads, Path(scratch, "roles.jsonl").read_bytes().splitlines())
        self.scores = torch.tensor([list(s["scores"].values()) for line in lines for s in line["sentences"]])

    @property
    def head(self) -> Task:
        return self.predictor.model.config.task(None)

    def least_operations(self, rows: Rows) -> int:
        """In the products with the encoder's weights. The last layer needs only its keys and values."""
        model = self.predictor.model
        *lower, last = model.encoder_layers.layers
        weights = sum(weight.numel() for layer in lower for weight in layer.parameters() if weight.dim() == 2)
        tokens = sum(len(document.input_ids) for document in model.encode(rows))
        return int(2 * (weights + 2 * last.attention.self.key.weight.numel()) * tokens)


def product_rate(dtype: torch.dtype) -> float:
    """The best rate, in operations a second, of a large matrix product."""
    left, right, times = torch.randn(2048, 768).to(dtype), torch.randn(768, 3072).to(dtype), []
    for _ in range(30):
        start = time.perf_counter()
        left @ right
        times.append(time.perf_counter() - start)
    return 2 * 2048 * 768 * 3072 / min(times)


def all_paths(bf16: bool) -> dict[str, tuple[Callable[[Rows], Any], float]]:
    """Each with the number of times that it goes through the articles in one of its two turns."""
    plain = StraightforwardTagger().eval()
    paths: dict[str, tuple[Callable[[Rows], Any], float]] = {
        "straightforward": (lambda rows: [plain(row) for row in rows], 0.5)
    }
    for name, model, encoder, times in (("default", None, ENCODER, 1), ("small", "small", SMALL_ENCODER, 3)):
        paths[name] = Tagging(model), times
        with patch("discourse_hf.inference.runtime.has_amx", return_value=False):
            paths[f"{name}, int8"] = Tagging(model, fast=True), times
            paths[f"{name}, stock quantize_dynamic"] = Tagging(model, fast=True, change=use_stock_int8), times
        for dtype in [torch.qint8, *([torch.bfloat16] if bf16 else []), *([torch.float32] if model else [])]:
            paths[f"sentence-transformers, {encoder}, {dtype}"] = peer(encoder, dtype), times / 2 if times == 1 else 1
    paths["multilingual"] = Tagging("multilingual"), 1
    return paths | {f"sentence-transformers' way, {SMALL_ENCODER}, int8 ONNX export": (exported_peer(), 1)}


@torch.no_grad()
def main(every: int) -> None:
    rows, bf16 = news_articles("test", every), has_native_bf16(CPU)
    paths, seconds = all_paths(bf16), dict[str, float]()
    for path, _ in paths.values():
        path([{**rows[0], **{key: rows[0][key][:6] for key in ("sentences", "paragraph")}}])
    for turn, names in enumerate((list(paths), list(paths)[::-1])):
        for name in names:
            path, times = paths[name]
            start = time.perf_counter()
            path(rows[turn::2] if times < 1 else rows * int(times))
            seconds[name] = seconds.get(name, 0) + (time.perf_counter() - start) / (2 * times)

    ours = {name: path for name, (path, _) in paths.items() if isinstance(path, Tagging)}
    exact, dtype = {}, torch.bfloat16 if bf16 else torch.float32
    rate = product_rate(dtype)
    for name, model in (("default", None), ("small", "small")):
        exact[name] = Tagging(model, precision="fp32") if bf16 else ours[name]
        seconds[f"{name}, matrix-product bound, {dtype}"] = exact[name].least_operations(rows) / rate
        if bf16:
            exact[name](rows)
    count = sum(len(row["sentences"]) for row in rows)
    speeds: dict[str, dict[str, float]] = {
        name: {"sentences_a_second": round(count / taken, 1), "ratio": round(seconds["straightforward"] / taken, 2)}
        for name, taken in seconds.items()
    }
    del ours["multilingual"]
    for name, path in ours.items():
        wanted = exact["small" if name.startswith("small") else "default"].scores
        found = path.scores[: len(wanted)]
        speeds[name]["labels_equal_to_fp32"] = round((found.argmax(1) == wanted.argmax(1)).double().mean().item(), 4)
        speeds[name]["mean_change_of_probability"] = round((found - wanted).abs().mean().item(), 4)
    figures = {"articles": len(rows), "sentences": count, "paths": speeds}
    save_results("tagging_speed", figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=8, help="take every n-th test article")
    main(parser.parse_args().every)
