"""The time of one epoch on the CPU, over a share of NewsDiscourse's training articles, in one run.

python benchmarks/training_speed.py [--every 32]
"""

import argparse
import tempfile
import time
from typing import Any

import torch
from news_text import news_articles
from results_file import save_results
from straightforward import ENCODER, StraightforwardTagger

from discourse_hf import DiscourseTagger, MultitaskArguments, MultitaskTrainer
from discourse_hf.corpora.published.news_discourse import ROLES
from discourse_hf.training.defaults import FEW_LABELS, Size
from discourse_hf.training.kinds import Tagging

LABELS = list(ROLES.values())


def straightforward_epoch(rows: list[dict[str, Any]]) -> float:
    model = StraightforwardTagger().train()
    optimizer = torch.optim.AdamW([parameter for parameter in model.parameters() if parameter.requires_grad], 1e-4)
    start = time.perf_counter()
    for number, row in enumerate(rows, 1):
        targets = torch.tensor([LABELS.index(label) for (label,) in row["labels"]])
        torch.nn.functional.cross_entropy(model(row), targets).backward()
        if number % 2 == 0:
            optimizer.step()
            optimizer.zero_grad()
    return time.perf_counter() - start


def package_epoch(rows: list[dict[str, Any]], window: int, epochs: int = 2) -> tuple[float, float]:
    """The seconds of an epoch, and of filling the cache, which happens once. The model is a large corpus's."""
    form = Tagging().architecture(Size(1, FEW_LABELS), encoder_is_costly=True) | {"window_tokens": window}
    model = DiscourseTagger.from_encoder(ENCODER, tasks=[{"name": "role", "labels": LABELS}], **form)
    with tempfile.TemporaryDirectory() as scratch:
        args = MultitaskArguments(
            output_dir=scratch,
            frozen_cache_dir=scratch,
            num_train_epochs=epochs,
            per_device_train_batch_size=2,
            eval_strategy="no",
            save_strategy="no",
            use_cpu=True,
        )
        start = time.perf_counter()
        training = MultitaskTrainer(model, args, train_dataset=rows).train().metrics["train_runtime"]
        return training / epochs, time.perf_counter() - start - training


def main(every: int) -> None:
    rows = news_articles("train", every)
    plain, windows = straightforward_epoch(rows), {}
    for window in (512, 256, 128):
        epoch, cache = package_epoch(rows, window)
        ratios = {"epoch ratio": plain / epoch, "ratio over six epochs with the cache": 6 * plain / (6 * epoch + cache)}
        windows[window] = {key: round(value, 1) for key, value in ({"epoch": epoch, "cache": cache} | ratios).items()}
    save_results(
        "training_speed", {"articles": len(rows), "straightforward epoch": round(plain, 1), "windows": windows}
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=32, help="take every n-th training article")
    main(parser.parse_args().every)
