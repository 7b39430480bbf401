"""Peak memory of `discourse-hf tag` at 1,000 and at 10,000 articles (Linux).

    python benchmarks/tagging_memory.py

The model is a tiny random one with the real tokenizer: a real model's fixed size would hide growth, and take hours.
"""

import json
import os
import tempfile
from itertools import cycle, islice
from pathlib import Path

from command_cost import COMMAND, cost_of
from news_text import news_articles, raw
from results_file import save_results
from straightforward import ENCODER
from transformers import AutoConfig, AutoTokenizer

from discourse_hf import DiscourseTagger, DiscourseTaggerConfig


def save_tiny_model(folder: Path) -> None:
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    encoder, tasks = AutoConfig.from_pretrained(ENCODER, **sizes), [{"name": "role", "labels": list("abcdefghi")}]
    model = DiscourseTagger(DiscourseTaggerConfig(encoder_config=encoder, tasks=tasks, trainable_layers=1, lstm_size=8))
    model.tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    model.save_pretrained(folder)


def peak_megabytes(folder: Path, count: int) -> float:
    source = folder / f"{count}.jsonl"
    with source.open("w", encoding="utf-8") as stream:
        for number, row in enumerate(islice(cycle(news_articles("train")), count)):
            print(json.dumps({"id": number, **raw(row)}), file=stream)
    options = ("--model", folder / "model", "--output", os.devnull, "--format", "jsonl")
    return cost_of(*COMMAND, "tag", source, *options)["peak_megabytes"]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        save_tiny_model(Path(scratch, "model"))
        peaks = {count: round(peak_megabytes(Path(scratch), count)) for count in (1000, 10_000)}
    save_results("tagging_memory", {"peak_megabytes": peaks, "ratio": round(peaks[10_000] / peaks[1000], 3)})


if __name__ == "__main__":
    main()
