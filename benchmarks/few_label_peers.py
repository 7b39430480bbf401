"""Provide the baselines for `few_labels.py`: TF-IDF, and a logistic regression on the frozen encoder.

Each function is given the training rows, their targets as (sentences, labels) of 0 and 1, and all rows to label.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from transformers import AutoModel, AutoTokenizer

from discourse_hf.models.document_context import neighbours, relative_positions
from discourse_hf.training.starts import ENGLISH_SMALL

_AT_ONCE = 8
FROZEN_STRENGTH = 3
Rows = Sequence[dict[str, Any]]


def sentences_of(rows: Rows) -> list[str]:
    """Return the sentences of all rows, in order."""
    return [text for row in rows for text in row["sentences"]]


def regression(seen: Any, targets: np.ndarray, unseen: Any, *, multilabel: bool, strength: float) -> np.ndarray:
    """Fit a logistic regression with balanced class weights on `seen`, and return its probabilities for `unseen`.

    A sentence without a label has targets below 0.
    """
    known, result = targets[:, 0] >= 0, np.zeros((unseen.shape[0], targets.shape[1]))
    model = LogisticRegression(C=strength, class_weight="balanced", solver="newton-cg", tol=1e-3)
    if not multilabel:
        model.fit(seen[known], targets[known].argmax(1))
        result[:, model.classes_] = model.predict_proba(unseen)
    for label, column in enumerate(targets[known].T if multilabel else []):
        if column.any():
            result[:, label] = model.fit(seen[known], column).predict_proba(unseen)[:, 1]
    return result


class Encoder:
    """A frozen encoder with its tokenizer."""

    def __init__(self, name: str) -> None:
        self.model, self.tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)

    def means(self, texts: list[str]) -> torch.Tensor:
        """Return the mean of each text's tokens in each layer, as (texts, layers, hidden)."""
        order, parts = np.argsort(list(map(len, texts))), []
        for start in range(0, len(texts), _AT_ONCE):
            chosen = [texts[index] for index in order[start : start + _AT_ONCE]]
            batch = self.tokenizer(chosen, padding=True, truncation=True, max_length=256, return_tensors="pt")
            layers = torch.stack(self.model(**batch, output_hidden_states=True).hidden_states[1:], 1)
            mask = batch["attention_mask"][:, None, :, None]
            parts.append((layers * mask).sum(2) / mask.sum(2))
        return torch.cat(parts)[np.argsort(order)]


def tfidf(train: Rows, targets: np.ndarray, scored: Rows, *, multilabel: bool, encoder: str) -> np.ndarray:
    """Return the probabilities of a regression on the TF-IDF of words and word pairs."""
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", sublinear_tf=True)
    seen = words.fit_transform(sentences_of(train))
    return regression(seen, targets, words.transform(sentences_of(scored)), multilabel=multilabel, strength=10)


_FROZEN: dict[tuple[str, ...], np.ndarray] = {}


@torch.no_grad()
def frozen_features(train: Rows, scored: Rows, encoder: str = ENGLISH_SMALL) -> list[np.ndarray]:
    """Return every layer's mean, standardised, with the neighbours' mean of those and the sentence's place."""
    texts = [tuple(sentences_of(rows)) for rows in (train, scored)]
    for key in texts:
        if key not in _FROZEN:
            _FROZEN[key] = Encoder(encoder).means(list(key)).flatten(1).numpy()
    scaler, sides = StandardScaler().fit(_FROZEN[texts[0]]), []
    for rows, key in zip((train, scored), texts, strict=True):
        vectors = torch.from_numpy(scaler.transform(_FROZEN[key])) / scaler.n_features_in_**0.5
        documents = vectors.split([len(row["sentences"]) for row in rows])
        parts = [(own, 0.7 * neighbours(own), 0.45 * relative_positions(len(own), own.device)) for own in documents]
        sides.append(torch.cat([torch.cat(part, 1) for part in parts]).numpy())
    return sides


def frozen(train: Rows, targets: np.ndarray, scored: Rows, *, multilabel: bool, encoder: str) -> np.ndarray:
    """Return the probabilities of a regression on `frozen_features`."""
    seen, unseen = frozen_features(train, scored, encoder)
    return regression(seen, targets, unseen, multilabel=multilabel, strength=FROZEN_STRENGTH)


PEERS = {"tfidf": tfidf, "frozen": frozen}
