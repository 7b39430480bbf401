"""Cross-validation of a recipe's primary task, by document or by a group of documents."""

import logging
from statistics import fmean, stdev
from typing import Any

import numpy as np
import torch
from datasets import Dataset, concatenate_datasets
from sklearn.model_selection import GroupKFold

from ..corpora.loading import load_corpus
from ..evaluation.scoring import score
from ..models.suggestions import check_choice
from ..models.task import Task
from .baselines import baseline_probabilities, gold_labels, untuned_score
from .recipe import Recipe
from .search.trial import trial_of
from .task_data import hold_out, owners_of

logger = logging.getLogger(__name__)

_MEASURES = ("micro_f1", "macro_f1")


def cut_into_folds(dataset: Dataset, count: int, group_by: str | None) -> list[tuple[Dataset, Dataset]]:
    """The rest and the held-out part, for each fold. A document, or a group, is never on both sides."""
    groups = owners_of(dataset)
    if group_by is not None:
        check_choice("metadata column in group_by", group_by, list(dataset.features["metadata"]))
        groups = [metadata[group_by] for metadata in dataset["metadata"]]
        if empty := groups.count(""):
            raise ValueError(f"{empty} of {len(groups)} rows have no {group_by}. Fill it in, or leave out --group_by.")
    if not 2 <= count <= len(set(groups)):
        units = f"values of {group_by}" if group_by else "documents"
        raise ValueError(f"folds is {count}; it must be from 2 to the number of {units}, which is {len(set(groups))}.")
    sides = GroupKFold(count).split(np.zeros(len(groups)), groups=groups)
    return [
        (dataset.select(rest, keep_in_memory=True), dataset.select(held, keep_in_memory=True)) for rest, held in sides
    ]


def cross_validate(recipe: Recipe) -> dict[str, Any]:
    """Over the training and validation documents; a test split is not touched. Each fold chooses its epoch and its
    thresholds on a tenth of its own training documents, so nothing is chosen on what is scored."""
    primary = recipe.tasks[0]
    splits = load_corpus(primary.corpus, primary.data_dir, **primary.options)
    if "train" not in splits:
        raise ValueError(f"task {primary.name!r} has no train split, only {', '.join(splits)}. Check its data_dir.")
    pool = concatenate_datasets([splits[name] for name in ("train", "validation") if name in splits])
    runs, decisions, gold, baselines = [], [], [], []
    for number, (rest, held) in enumerate(cut_into_folds(pool, int(recipe.folds or 0), recipe.group_by), 1):
        logger.warning("Fold %d of %d", number, recipe.folds)
        with trial_of(recipe, primary_splits=hold_out(rest, primary.name)) as trial:
            model = trial.trainer.model
            head = model.config.task(None)
            probabilities = torch.from_numpy(trial.trainer.predict({primary.name: held}).predictions[primary.name])
        # Each fold has its own thresholds, so it is decisions that are pooled.
        if head["type"] == "multilabel":
            probabilities = (probabilities >= torch.tensor(head["thresholds"])).float()
        decisions.append(probabilities)
        gold.append(gold_labels(model, held))
        baselines.append(baseline_probabilities(model, rest, held))
        runs.append(untuned_score(model, decisions[-1], gold[-1]))
    truth = torch.cat(gold)
    already_decided: Task = head.copy()
    already_decided["thresholds"] = [0.5] * len(head["labels"])
    return {
        "task": primary.name,
        "group_by": recipe.group_by,
        "folds": runs,
        "mean": {key: fmean(run[key] for run in runs) for key in _MEASURES},
        "sd": {key: stdev(run[key] for run in runs) for key in _MEASURES},
        "pooled": score(torch.cat(decisions), truth, already_decided),
        "baselines": {
            name: untuned_score(model, torch.cat([fold[name] for fold in baselines]), truth) for name in baselines[0]
        },
    }
