"""What a model's score is held against: cross-validation, the commonest class, and TF-IDF with a regression."""

import logging
from statistics import fmean, stdev
from typing import Any

import numpy as np
import torch
from datasets import concatenate_datasets
from scipy.sparse import hstack
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from ..corpora.catalogue import load_corpus
from ..corpora.lengths import document_lengths
from ..corpora.schema import named_rows
from ..evaluation.scoring import score, score_with_intervals
from ..models.base import DiscourseModel
from ..models.errors import UserError
from ..models.losses import IGNORE
from ..models.task import Task
from .recipe import Recipe
from .splits import cut_into_folds
from .trials import trial_of

logger = logging.getLogger(__name__)

COMMONEST, TFIDF = "commonest class", "TF-IDF"
_MEASURES = ("micro_f1", "macro_f1")


def baseline_probabilities(model: DiscourseModel, train: Any, scored: Any) -> dict[str, Tensor]:
    """By baseline, (rows, labels) for the sentences or pairs of `scored`, on the model's primary task."""
    head, gold = model.config.task(None), gold_labels(model, train)
    seen, unseen = _word_counts(train), _word_counts(scored)
    first = gold.reshape(len(gold), -1)[:, 0].numpy()
    known, used = first != IGNORE, np.unique(seen.indices)
    weigh = TfidfTransformer(sublinear_tf=True)
    seen, unseen = weigh.fit_transform(seen[known][:, used]), weigh.transform(unseen[:, used])
    if head["type"] == "multilabel":
        cells = gold.numpy()[known]
        commonest = cells.sum(0).argmax()
        fitted = np.stack([_regression(seen, column, unseen, 2)[:, 1] for column in cells.T], axis=1)
    else:
        commonest = np.bincount(first[known]).argmax()
        fitted = _regression(seen, first[known], unseen, len(head["labels"]))
    return {COMMONEST: torch.eye(len(head["labels"]))[commonest].expand(len(fitted), -1), TFIDF: torch.tensor(fitted)}


def baseline_scores(model: DiscourseModel, train: Any, scored: Any) -> dict[str, dict[str, float]]:
    gold = gold_labels(model, scored)
    return {
        name: untuned_score(model, rows, gold) for name, rows in baseline_probabilities(model, train, scored).items()
    }


def untuned_score(model: DiscourseModel, probabilities: Tensor, gold: Tensor) -> dict[str, float]:
    """A multilabel head's thresholds fit its own probabilities, so a baseline is cut at one half."""
    head: Task = model.config.task(None)
    scores = score(probabilities, gold, {**head, "thresholds": [0.5] * len(head["labels"])})
    return {key: scores[key] for key in ("micro_f1", "macro_f1")}


def gold_labels(model: DiscourseModel, dataset: Any) -> Tensor:
    return torch.cat([model.targets(row, None)["labels"] for row in named_rows(dataset)])


def _word_counts(dataset: Any) -> Any:
    """Words and word pairs; each argument of a relation has its own."""
    count = HashingVectorizer(
        ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", alternate_sign=False, norm=None
    ).transform
    if "arg1" in dataset.features:
        return hstack([count(dataset[side]) for side in ("arg1", "arg2")], format="csr")
    return count(text for sentences in dataset["sentences"] for text in sentences)


def _regression(seen: Any, classes: np.ndarray, unseen: Any, width: int) -> np.ndarray:
    result, present = np.zeros((unseen.shape[0], width)), np.unique(classes)
    if len(present) == 1:
        result[:, present] = 1
    else:
        regression = LogisticRegression(C=10, class_weight="balanced", solver="newton-cg", tol=1e-3)
        result[:, present] = regression.fit(seen, classes).predict_proba(unseen)
    return result


def cross_validate(recipe: Recipe) -> dict[str, Any]:
    """Over the training and validation documents; a test split is not touched. Each fold is a run of its own on the
    other folds' documents, so nothing is chosen on what is scored."""
    primary = recipe.tasks[0]
    splits = load_corpus(primary.corpus, primary.data_dir, **primary.options)
    if "train" not in splits:
        raise UserError(f"task {primary.name!r} has no train split, only {', '.join(splits)}. Check its data_dir.")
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
        lengths += document_lengths(held)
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
        "pooled": score_with_intervals(torch.cat(decisions), truth, already_decided, lengths),
        "baselines": {
            name: untuned_score(model, torch.cat([fold[name] for fold in baselines]), truth) for name in baselines[0]
        },
    }
