"""The names under which scores are logged."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..evaluation.metric import ERROR_LABEL
from ..models.configuration import check_choice


def flat_metrics(scores: Mapping[str, Mapping[str, Any]], primary: str, prefix: str) -> dict[str, float]:
    metrics = {
        f"{task}_{key}": value for task, values in scores.items() for key, value in values.items() if "f1" in key
    }
    if primary in scores:
        metrics = {"primary_f1": (scores[primary]["micro_f1"] + scores[primary]["macro_f1"]) / 2, **metrics}
    return {f"{prefix}_{key}": value for key, value in metrics.items()}


def check_best_metric(name: str | None, evaluated: Sequence[Mapping[str, Any]], primary: str) -> None:
    """Refuse now what the Trainer would notice only after the first epoch."""
    valid = ["primary_f1"] if any(task["name"] == primary for task in evaluated) else []
    for task in evaluated:
        keys = ("micro_f1", "macro_f1", *(["macro_f1_without_error"] if ERROR_LABEL in task["labels"] else []))
        valid += [f"{task['name']}_{key}" for key in keys]
    if name is not None:
        check_choice("metric_for_best_model", name.removeprefix("eval_"), valid)
