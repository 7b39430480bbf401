"""Scores a saved model on one split of a corpus."""

from pathlib import Path
from typing import Any

import torch
from tqdm.auto import tqdm

from ..corpora.errors import unknown_name
from ..corpora.loading import load_corpus
from ..corpora.schema import named_rows
from ..models.collator import label_tensor
from ..models.prediction import Predictor
from .scoring import score


def score_corpus(
    predictor: Predictor, corpus: str, *, data_dir: Path | None, split: str, task: str | None, options: dict[str, Any]
) -> dict[str, Any]:
    """The corpus is read with the options that the head was trained with, unless `options` says otherwise."""
    head = predictor.model.config.task(task or _head_for(corpus, predictor.model.config.tasks))
    trained_with = head.get("options", {}) if head.get("corpus") == corpus else {}
    splits = load_corpus(corpus, data_dir, **{**trained_with, **options})
    if split not in splits:
        raise ValueError(unknown_name(f"split of {corpus}", split, splits))
    rows = named_rows(splits[split])
    targets = torch.cat([label_tensor(row, head) for row in rows])
    batches = predictor.batches(tqdm(rows, desc="Scoring", unit="doc", delay=2))
    probabilities = torch.cat(
        [predictor.run([encoded for _, encoded in batch], head["name"])[0].cpu() for batch in batches]
    )
    return {"corpus": corpus, "split": split, "task": head["name"], **score(probabilities, targets, head)}


def _head_for(corpus: str, tasks: list[dict[str, Any]]) -> str:
    fitting = [task["name"] for task in tasks if task.get("corpus", task["name"]) == corpus]
    if len(fitting) != 1:
        names = ", ".join(task["name"] for task in tasks)
        raise ValueError(f"the model has {len(fitting)} heads trained on {corpus}. Choose one with --task: {names}.")
    return str(fitting[0])
