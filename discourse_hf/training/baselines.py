"""This module computes the baselines for a model's scores: the commonest class, and a logistic regression on TF-IDF."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import csr_matrix, hstack
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from ..corpora.in_memory import Row
from ..evaluation.run_types import BaselineScores
from ..evaluation.score_types import MEASURES
from ..evaluation.scoring import score
from ..models.base import DiscourseModel
from ..models.losses import IGNORE
from ..models.task import Task
from .kinds import ModelKind, kind_of_model

COMMONEST, TFIDF = "commonest class", "TF-IDF"


def baseline_probabilities(model: DiscourseModel, train: Sequence[Row], scored: Sequence[Row]) -> dict[str, Tensor]:
    """Return each baseline's probabilities for the sentences or pairs of `scored`, on the model's primary task."""
    kind, head, gold = kind_of_model(model.config.model_type), model.config.task(None), gold_labels(model, train)
    seen, unseen = _word_counts(kind, train), _word_counts(kind, scored)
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


def baseline_scores(model: DiscourseModel, train: Sequence[Row], scored: Sequence[Row]) -> BaselineScores:
    """Return each baseline's micro and macro F1 on `scored`."""
    gold, head = gold_labels(model, scored), model.config.task(None)
    return {name: plain_score(rows, gold, head) for name, rows in baseline_probabilities(model, train, scored).items()}


def plain_head(head: Task) -> Task:
    """Return a copy of a head that neither favours rare classes nor has tuned thresholds."""
    return Task(name=head["name"], labels=head["labels"], type=head["type"], thresholds=[0.5] * len(head["labels"]))


def plain_score(probabilities: Tensor, gold: Tensor, head: Task) -> dict[str, float]:
    """Return the micro and macro F1 of probabilities, without the head's own thresholds and class weights."""
    scores = score(probabilities, gold, plain_head(head))
    return {key: scores[key] for key in MEASURES}


def gold_labels(model: DiscourseModel, rows: Sequence[Row]) -> Tensor:
    """Return the rows' gold labels for the primary task, as one tensor."""
    return torch.cat([model.targets(row, None)["labels"] for row in rows])


def _word_counts(kind: ModelKind, rows: Sequence[Row]) -> csr_matrix:
    """Count each unit's words and word pairs. Each argument of a relation has columns of its own."""
    vectorizer = HashingVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", alternate_sign=False, norm=None)
    parts = zip(*(unit for row in rows for unit in kind.unit_texts(row)), strict=True)
    return hstack([vectorizer.transform(texts) for texts in parts], format="csr")


def _regression(seen: csr_matrix, classes: np.ndarray, unseen: csr_matrix, width: int) -> np.ndarray:
    """Fit a logistic regression on the rows `seen`, and return its probabilities for the rows `unseen`."""
    result, present = np.zeros((unseen.shape[0], width)), np.unique(classes)
    if len(present) == 1:
        result[:, present] = 1
    else:
        regression = LogisticRegression(C=10, class_weight="balanced", solver="newton-cg", tol=1e-3)
        result[:, present] = regression.fit(seen, classes).predict_proba(unseen)
    return result
