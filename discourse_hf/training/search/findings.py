"""What the finished trials of a search show: Tables 3 and 8 of Spangher et al."""

from collections.abc import Sequence
from typing import Any

import numpy as np

MEASURES = ("micro_f1", "macro_f1")


def regression(alphas: Sequence[dict[str, float]], scores: Sequence[float]) -> dict[str, dict[str, float]] | None:
    """Least squares of a score on the auxiliary tasks' weights; None until the trials decide it.

    The weights sum to 1, so the primary task's is left out. The intercept is then that task's score alone, and a
    coefficient the effect of moving weight from it to another task.
    """
    names = ["intercept", *list(alphas[0])[1:]]
    design = np.array([[1, *list(alpha.values())[1:]] for alpha in alphas])
    if len(scores) <= len(names) or np.linalg.matrix_rank(design) < len(names):
        return None
    coefficients = np.linalg.lstsq(design, np.array(scores))[0]
    variance = np.square(scores - design @ coefficients).sum() / (len(scores) - len(names))
    errors = np.sqrt(variance * np.linalg.inv(design.T @ design).diagonal())
    return {
        name: {"coefficient": float(value), "standard_error": float(error)}
        for name, value, error in zip(names, coefficients, errors, strict=True)
    }


def findings(trials: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A trial is named by its `number`. Pruned ones do not count, since they did not train to the end."""
    whole = [trial for trial in trials if not trial["pruned"]]
    labels = dict.fromkeys(label for trial in whole for label in trial["per_class"])
    found: dict[str, Any] = {
        "best": {measure: max(whole, key=lambda trial: trial[measure])["number"] for measure in MEASURES},
        "best_for_label": {
            label: max(whole, key=lambda trial: trial["per_class"].get(label, -1))["number"] for label in labels
        },
    }
    if whole[0]["alphas"]:
        alphas = [trial["alphas"] for trial in whole]
        found["regression"] = {key: regression(alphas, [trial[key] for trial in whole]) for key in MEASURES}
    return found
