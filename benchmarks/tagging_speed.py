"""Sentences a second on the CPU, on NewsDiscourse test articles, for every path in one run.

    python benchmarks/tagging_speed.py [--every 8]

The articles are cut into slices and the paths take turns on each, so that a machine's drift hits all alike.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import torch
from news_text import news_articles, raw
from results_file import save_results
from sentence_transformers import SentenceTransformer
from straightforward import ENCODER, StraightforwardTagger

from discourse_hf.inference.runtime import open_predictor
from discourse_hf.models.precision import has_native_bf16

Path = Callable[[list[dict[str, Any]]], Any]
_SLICES = 4


def peer(batch_size: int = 32, *, dtype: torch.dtype = torch.float32) -> Path:
    model = SentenceTransformer(ENCODER, device="cpu")
    if dtype == torch.qint8:
        model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear}, dtype)
    else:
        model = model.to(dtype)
    return lambda rows: model.encode([sentence for row in rows for sentence in row["sentences"]], batch_size=batch_size)


def product_rate(dtype: torch.dtype) -> float:
    """The best rate, in operations a second, of the encoder's largest matrix product."""
    left, right, times = torch.randn(2048, 768).to(dtype), torch.randn(768, 3072).to(dtype), []
    for _ in range(30):
        start = time.perf_counter()
        left @ right
        times.append(time.perf_counter() - start)
    return 2 * 2048 * 768 * 3072 / min(times)


def batching_change(predict: Any, documents: list[dict[str, str]]) -> float:
    """The largest difference in a probability between documents that are tagged together and one by one."""
    together, alone = (
        torch.tensor([list(sentence["scores"].values()) for result in results for sentence in result])
        for results in (predict(documents), map(predict, documents))
    )
    return float((together - alone).abs().max())


@torch.no_grad()
def main(every: int) -> None:
    rows, bf16 = news_articles("test", every), has_native_bf16(torch.device("cpu"))
    plain, default, fast = (
        StraightforwardTagger().eval(),
        open_predictor(None, device="cpu"),
        open_predictor(None, fast=True),
    )
    paths: dict[str, Path] = {
        "straightforward": lambda part: [plain(row) for row in part],
        "sentence-transformers, default": peer(),
        "sentence-transformers, int8, batches of 16": peer(16, dtype=torch.qint8),
        **({"sentence-transformers, bf16": peer(dtype=torch.bfloat16)} if bf16 else {}),
        "discourse_hf": lambda part: default([raw(row) for row in part]),
        "discourse_hf --fast": lambda part: fast([raw(row) for row in part]),
    }
    seconds = dict.fromkeys(paths, 0.0)
    labels: dict[str, list[str]] = {name: [] for name in paths if name.startswith("discourse_hf")}
    for path in paths.values():
        path([{**rows[0], **{key: rows[0][key][:6] for key in ("sentences", "paragraph")}}])
    for index in range(_SLICES):
        for name, path in paths.items():
            start = time.perf_counter()
            results = path(rows[index::_SLICES])
            seconds[name] += time.perf_counter() - start
            if name in labels:
                labels[name] += [sentence["label"] for result in results for sentence in result]

    exact = labels["discourse_hf"]
    if bf16:
        ordered = [raw(row) for index in range(_SLICES) for row in rows[index::_SLICES]]
        exact = [s["label"] for result in open_predictor(None, precision="fp32", device="cpu")(ordered) for s in result]
    sentences = [sentence for row in rows for sentence in row["sentences"]]
    tokens = sum(map(len, plain.tokenizer(sentences)["input_ids"]))
    weights = sum(p.numel() for p in plain.encoder.encoder.parameters() if p.dim() == 2)
    for dtype in [torch.float32] + [torch.bfloat16] * bf16:
        seconds[f"matrix-product bound, {dtype}"] = 2 * weights * tokens / product_rate(dtype)
    speeds = {
        name: {
            "sentences_a_second": round(len(sentences) / taken, 1),
            "ratio": round(seconds["straightforward"] / taken, 2),
        }
        for name, taken in seconds.items()
    }
    for name, found in labels.items():
        speeds[name]["labels_equal_to_fp32"] = round(sum(map(str.__eq__, found, exact)) / len(exact), 4)
    for name, predict in {"discourse_hf": default, "discourse_hf --fast": fast}.items():
        speeds[name]["largest_change_with_batching"] = batching_change(predict, [raw(row) for row in rows[:8]])
    save_results("tagging_speed", {"articles": len(rows), "sentences": len(sentences), "paths": speeds})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=8, help="take every n-th test article")
    main(parser.parse_args().every)
