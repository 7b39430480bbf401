"""This module computes micro, macro and per-class F1 as an `evaluate.Metric`."""

from collections.abc import Sequence

import datasets
import evaluate
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_fscore_support

from ..models.errors import UserError
from .score_types import ClassScores, Scores

# This is NewsDiscourse's class for text that is not part of the article. It is easy, and lifts the macro average.
ERROR_LABEL = "error"


class DiscourseF1(evaluate.Metric):
    """A metric for micro, macro and per-class F1. Predictions and references list each sentence's label indices.

    ```python
    DiscourseF1().compute(predictions=[[0], [1]], references=[[0], [0]], labels=["claim", "evidence"])
    ```

    The macro average covers the classes that occur on either side, as scikit-learn's does. For `accuracy`, all of
    a sentence's labels must be right.
    """

    def __init__(self, **kwargs: object) -> None:
        # One process needs no cache file. Several processes can exchange their predictions only through files.
        super().__init__(**{"keep_in_memory": kwargs.get("num_process", 1) == 1, **kwargs})

    def _info(self) -> evaluate.MetricInfo:
        # The indices are stored as floats, because an integer feature would truncate a probability passed by mistake.
        indices = datasets.List(datasets.Value("float64"))
        return evaluate.MetricInfo(
            description="Micro, macro and per-class F1 over sentences, multiclass or multilabel.",
            citation="",
            inputs_description=type(self).__doc__,
            features=datasets.Features(predictions=indices, references=indices),
        )

    def _compute(
        self, *, predictions: Sequence[Sequence[float]], references: Sequence[Sequence[float]], labels: Sequence[str]
    ) -> Scores:
        if not len(references):
            raise UserError("there is no annotated sentence to score.")
        gold, predicted = _indicators(references, len(labels)), _indicators(predictions, len(labels))
        precision, recall, f1, support = precision_recall_fscore_support(gold, predicted, zero_division=0)
        micro = precision_recall_fscore_support(gold, predicted, average="micro", zero_division=0)[2]
        occurring = [index for index in range(len(labels)) if gold[:, index].any() or predicted[:, index].any()]
        scores: Scores = {"micro_f1": float(micro), "macro_f1": _mean(f1[occurring])}
        scores["weighted_f1"] = float(f1 @ support / max(support.sum(), 1))
        scores["accuracy"] = float((gold == predicted).all(1).mean())
        if ERROR_LABEL in labels:
            scores["macro_f1_without_error"] = _mean(f1[[i for i in occurring if labels[i] != ERROR_LABEL]])
        per_class: dict[str, ClassScores] = {
            name: {
                "precision": float(precision[i]),
                "recall": float(recall[i]),
                "f1": float(f1[i]),
                "support": int(support[i]),
                "predicted": int(predicted[:, i].sum()),
            }
            for i, name in enumerate(labels)
        }
        return {**scores, "support": len(gold), "per_class": per_class}


def _mean(values: NDArray[np.float64]) -> float:
    return float(values.mean()) if len(values) else 0.0


def _indicators(rows: Sequence[Sequence[float]], count: int) -> NDArray[np.bool_]:
    """Turn each row's label indices into a boolean array of (rows, count + 1)."""
    # An empty extra column keeps scikit-learn from reading a one-label task as two classes.
    matrix = np.zeros((len(rows), count + 1), dtype=bool)
    for position, row in enumerate(rows):
        for index in row:
            if index not in range(count):
                raise UserError(f"sentence {position + 1} has the label {index}; give indices from 0 to {count - 1}.")
            matrix[position, int(index)] = True
    return matrix
