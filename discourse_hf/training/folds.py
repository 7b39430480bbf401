"""Cross-validation of a recipe's primary task, by document or by a group of documents."""

import logging
from statistics import fmean, stdev
from typing import Any

import torch
from datasets import concatenate_datasets

from ..corpora.lengths import document_lengths
from ..corpora.loading import load_corpus
from ..evaluation.intervals import clustered_intervals
from ..evaluation.scoring import score
from ..models.task import Task
from .baselines import baseline_probabilities, gold_labels, untuned_score
from .recipe import Recipe
from .search.trial import trial_of
from .splits import cut_into_folds

logger = logging.getLogger(__name__)

_MEASURES = ("micro_f1", "macro_f1")


def cross_validate(recipe: Recipe) -> dict[str, Any]:
    """Over the training and validation documents; a test split is not touched. Each fold is a run of its own on the
    other folds' documents, so nothing is chosen on what is scored."""
    primary = recipe.tasks[0]
    splits = load_corpus(primary.corpus, primary.data_dir, **primary.options)
    if "train" not in splits:
        raise ValueError(f"task {primary.name!r} has no train split, only {', '.join(splits)}. Check its data_dir.")
    pool = concatenate_datasets([splits[name] for name in ("train", "validation") if name in splits])
    runs, decisions, gold, baselines, lengths = [], [], [], [], []
    for number, (rest, held) in enumerate(cut_into_folds(pool, int(recipe.folds or 0), recipe.group_by), 1):
        logger.warning("Fold %d of %d", number, recipe.folds)
        with trial_of(recipe, primary_rows=rest) as trial:
            model = trial.trainer.model
            head = model.config.task(None)
            probabilities = torch.from_numpy(trial.trainer.predict({primary.name: held}).predictions[primary.name])
        # Each fold has its own thresholds, so it is decisions that are pooled.
        if head["type"] == "multilabel":
            probabilities = (probabilities >= torch.tensor(head["thresholds"])).float()
        decisions.append(probabilities)
        gold.append(gold_labels(model, held))
        lengths += document_lengths(held) if "sentences" in held.features else []
        baselines.append(baseline_probabilities(model, rest, held))
        runs.append(untuned_score(model, decisions[-1], gold[-1]))
    truth = torch.cat(gold)
    already_decided: Task = head.copy()
    already_decided["thresholds"] = [0.5] * len(head["labels"])
    pooled = (torch.cat(decisions), truth, already_decided)
    return {
        "task": primary.name,
        "group_by": recipe.group_by,
        "folds": runs,
        "mean": {key: fmean(run[key] for run in runs) for key in _MEASURES},
        "sd": {key: stdev(run[key] for run in runs) for key in _MEASURES},
        "pooled": score(*pooled) | (clustered_intervals(*pooled, lengths) if lengths else {}),
        "baselines": {
            name: untuned_score(model, torch.cat([fold[name] for fold in baselines]), truth) for name in baselines[0]
        },
    }
