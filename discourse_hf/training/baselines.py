"""Two scores that a trained model should beat: the commonest class, and TF-IDF with logistic regression."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import hstack
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from ..corpora.schema import named_rows
from ..evaluation.scoring import score
from ..models.base import DiscourseModel
from ..models.losses import IGNORE
from ..models.task import Task

COMMONEST, TFIDF = "commonest class", "TF-IDF"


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
