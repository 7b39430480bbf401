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


def package_epoch(rows: list[dict[str, Any]], epochs: int = 2) -> tuple[float, float]:
    """The seconds of an epoch, and of filling the cache, which happens once."""
    model = DiscourseTagger.from_encoder(ENCODER, tasks=[{"name": "role", "labels": LABELS}])
    with tempfile.TemporaryDirectory() as scratch:
        args = MultitaskArguments(
            output_dir=scratch,
            frozen_cache_dir=scratch,
            num_train_epochs=epochs,
            eval_strategy="no",
            save_strategy="no",
            use_cpu=True,
        )
        start = time.perf_counter()
        training = MultitaskTrainer(model, args, train_dataset=rows).train().metrics["train_runtime"]
        return training / epochs, time.perf_counter() - start - training


def main(every: int) -> None:
    rows = news_articles("train", every)
    plain, (epoch, cache) = straightforward_epoch(rows), package_epoch(rows)
    seconds = {"straightforward_epoch": plain, "epoch": epoch, "cache": cache}
    ratios = {"epoch": plain / epoch, "six_epochs_with_the_cache": 6 * plain / (6 * epoch + cache)}
    rounded = [{key: round(value, 1) for key, value in figures.items()} for figures in (seconds, ratios)]
    save_results("training_speed", {"articles": len(rows), "seconds": rounded[0], "ratios": rounded[1]})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=32, help="take every n-th training article")
    main(parser.parse_args().every)
