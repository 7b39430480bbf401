"""SetFit's method for a multilabel corpus: a sentence encoder tuned on pairs, then a logistic regression a label."""

import random
from typing import Any

import numpy as np
import torch
from datasets import DatasetDict
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from transformers import get_linear_schedule_with_warmup, set_seed

from discourse_hf.corpora.schema import label_names
from discourse_hf.evaluation.scoring import best_thresholds, score
from discourse_hf.models.precision import has_native_bf16
from discourse_hf.models.task import Task

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_STEPS, _PAIRS, _RATE = 300, 16, 2e-5


def tune(encoder: SentenceTransformer, sentences: list[str], targets: np.ndarray) -> None:
    """The cosine of two sentences is drawn to 1 if they share a label, else to 0. Each batch has half of each kind."""
    shares = targets @ targets.T > 0
    np.fill_diagonal(shares, False)
    kinds = [np.argwhere(shares), np.argwhere(~shares & ~np.eye(len(shares), dtype=bool))]
    wanted = torch.tensor([1.0, 0.0], device=encoder.device).repeat_interleave(_PAIRS // 2)
    optimizer = torch.optim.AdamW(encoder.parameters(), _RATE)
    schedule = get_linear_schedule_with_warmup(optimizer, _STEPS // 10, _STEPS)
    encoder.train()
    for _ in range(_STEPS):
        pairs = [random.choice(kind) for kind in kinds for _ in range(_PAIRS // 2)]
        batch = encoder.tokenizer([sentences[i] for pair in pairs for i in pair], padding=True, truncation=True)
        with torch.autocast(encoder.device.type, torch.bfloat16, enabled=has_native_bf16(encoder.device)):
            vectors = encoder({key: torch.tensor(ids, device=encoder.device) for key, ids in batch.items()})
        cosines = torch.cosine_similarity(*vectors["sentence_embedding"].float().view(_PAIRS, 2, -1).unbind(1))
        torch.nn.functional.mse_loss(cosines, wanted).backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()


def few_shot_scores(splits: DatasetDict, seed: int) -> dict[str, Any]:
    """Its thresholds are tuned on the validation split, as a tagger's are."""
    set_seed(seed)
    names, encoder = label_names(splits["train"]), SentenceTransformer(ENCODER)
    sentences = {split: [text for row in rows["sentences"] for text in row] for split, rows in splits.items()}
    targets = {
        split: np.array([np.isin(range(len(names)), labels) for row in rows["labels"] for labels in row], dtype=int)
        for split, rows in splits.items()
    }
    tune(encoder, sentences["train"], targets["train"])
    head = OneVsRestClassifier(LogisticRegression()).fit(encoder.encode(sentences["train"]), targets["train"])
    results = {
        split: (torch.tensor(head.predict_proba(encoder.encode(sentences[split]))), torch.tensor(targets[split]))
        for split in ("validation", "test")
    }
    task = Task(name="few_shot", type="multilabel", labels=names, thresholds=best_thresholds(*results["validation"]))
    return {split: score(*result, task) for split, result in results.items()}
