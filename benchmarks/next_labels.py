"""Measure what `sample --for-training` gains over a random choice, at 300, 600 and 1,200 labels.

    python benchmarks/next_labels.py [--cache FOLDER]

Each run starts from 150 random sentences of a pool of about 4,000, and chooses the rest in three rounds, each by the
model of the round before. The learner is the regression on the frozen encoder of `few_label_peers.py`, so that a pool
is encoded only once. The method with the best macro F1 on validation is chosen; only it and random choice get test
scores. `rarest` is the F1 of the pool's rarest label, `examples` its count among the labels, and `documents` how many
have a label.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from few_label_peers import FROZEN_STRENGTH, frozen_features, regression
from few_labels import CORPORA, SCORED, first_sentences, opened
from results_file import save_results

from discourse_hf.analysis.drawing.for_training import margins, round_robin, select_by_margin
from discourse_hf.evaluation.bootstrap import document_counts, f1_scores
from discourse_hf.evaluation.scoring import gold_and_predicted
from discourse_hf.models.collator import label_tensor
from discourse_hf.models.losses import label_cells

SENTENCES = {"train": 4000, "validation": 1000, "test": SCORED}
SIZES, SEEDS = (150, 300, 600, 1200), range(5)
MEASURES = ["micro", "macro", "rarest"]


def closest_calls(probabilities: np.ndarray, count: int, *, multilabel: bool) -> np.ndarray:
    """Choose the sentences with the smallest margins."""
    return np.abs(margins(probabilities, multilabel=multilabel)).min(1).argsort(kind="stable")[:count]


def closest_and_rare(probabilities: np.ndarray, count: int, *, multilabel: bool) -> np.ndarray:
    """Choose half of the sentences by the smallest margins, and half as the likeliest cases of the rarer labels."""
    rare = probabilities.mean(0).argsort()[: probabilities.shape[1] // 2]
    doubt = np.abs(margins(probabilities, multilabel=multilabel)).min(1)
    return round_robin(np.column_stack([cost for label in rare for cost in (doubt, -probabilities[:, label])]), count)


METHODS: dict[str, Any] = {
    "random": lambda probabilities, count, multilabel: np.arange(count),  # the pool is shuffled
    "closest calls": closest_calls,
    "closest calls of each label": select_by_margin,
    "closest calls, and likely rare labels": closest_and_rare,
    "likeliest of each label": lambda probabilities, count, multilabel: round_robin(-probabilities, count),
}


def runs(corpus: str, cache: Path) -> Iterator[dict[str, Any]]:
    """Yield the scores of every method on one corpus, for each seed, number of labels and split."""
    task, data = opened(corpus)
    rows = {split: first_sentences(data[split], count, 0) for split, count in SENTENCES.items()}
    if not (path := cache / f"{corpus}.npy").exists():
        np.save(path, np.vstack(frozen_features(rows["train"], rows["validation"] + rows["test"])))
    features, multilabel = np.load(path), task["type"] == "multilabel"
    gold = {split: torch.cat([label_tensor(row, task) for row in part]) for split, part in rows.items()}
    targets = label_cells(gold["train"], len(task["labels"])).numpy()
    pool = np.flatnonzero(targets[:, 0] >= 0)
    owners = np.repeat(range(len(rows["train"])), [len(row["sentences"]) for row in rows["train"]])
    rarest = targets[pool].sum(0).argmin()

    def scores(probabilities: torch.Tensor, truth: torch.Tensor) -> dict[str, float]:
        counts = document_counts(np.zeros(len(truth)), *gold_and_predicted(probabilities, truth, task))
        return dict(zip(MEASURES, 100 * f1_scores(counts[0])[[0, 1, 2 + rarest]], strict=True))

    def learn(seen: np.ndarray) -> np.ndarray:
        return regression(features[seen], targets[seen], features, multilabel=multilabel, strength=FROZEN_STRENGTH)

    for seed in SEEDS:
        order = np.random.default_rng(seed).permutation(pool)
        first = learn(order[: SIZES[0]])
        for method, choose in METHODS.items():
            seen, found = order[: SIZES[0]], first
            for size in SIZES[1:]:
                left = order[~np.isin(order, seen)]
                picked = choose(found[left], size - len(seen), multilabel=multilabel)
                found = learn(seen := np.concatenate([seen, left[picked]]))
                parts = dict(zip(gold, torch.tensor(found).split(list(map(len, gold.values()))), strict=True))
                run = {"method": method, "corpus": corpus, "labels": size, "seed": seed}
                run |= {"examples": targets[seen, rarest].sum(), "documents": len(set(owners[seen]))}
                for split in ("validation", "test"):
                    yield run | {"split": split} | scores(parts[split], gold[split])


def nested(table: pd.DataFrame) -> dict[str, Any]:
    """Return a table's rows as rounded mappings, under the names in its index."""
    return {", ".join(map(str, np.atleast_1d(key))): row.round(2).to_dict() for key, row in table.iterrows()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the encoded sentences, 120 MB a corpus")
    with tempfile.TemporaryDirectory() as scratch:
        cache = parser.parse_args().cache or Path(scratch)
        table = pd.DataFrame([run for corpus in CORPORA for run in runs(corpus, cache)])
    table = table.set_index(["split", "method", "corpus", "labels", "seed"]).sort_index()
    validation = table.loc["validation"].groupby("method").mean()
    chosen = validation["macro"].idxmax()
    sides = {"random": table.loc["test", "random"], "chosen": table.loc["test", chosen]}
    test = pd.concat({**sides, "gain": sides["chosen"] - sides["random"]}, axis=1)
    test.columns = test.columns.map(" ".join)

    def over_seeds(keys: list[str]) -> dict[str, Any]:
        seeds = test.groupby([*keys, "seed"]).mean().groupby(keys)
        return nested(seeds.mean().join(seeds.std()[["gain micro", "gain macro"]].add_suffix(" sd")))

    figures = {"validation": nested(validation), "chosen": chosen, "test": over_seeds(["labels"])}
    save_results("next_labels", figures | {"test by corpus": over_seeds(["corpus", "labels"])})


if __name__ == "__main__":
    main()
