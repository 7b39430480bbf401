"""This module names the scores that a run logs, and describes the run's settings for its card."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

import torch

from ..evaluation.metric import ERROR_LABEL
from ..evaluation.run_types import RunDescription
from ..evaluation.score_types import MEASURES
from ..models.configuration import DiscourseConfig
from ..models.suggestions import check_choice
from ..models.task import Task
from ..pretrained.cards import public_name

if TYPE_CHECKING:
    from .trainer import MultitaskTrainer

MEAN_F1 = "mean_f1"
_LOGGED = ("loss", "accuracy", "micro_f1", "macro_f1", "weighted_f1")
_WITHOUT_ERROR = "macro_f1_without_error"
_CARD_SETTINGS = (
    "seed",
    "num_train_epochs",
    "learning_rate",
    "head_learning_rate",
    "per_device_train_batch_size",
    "task_sampling",
    "heads_only",
)
_UDA_SETTINGS = ("uda_coefficient", "uda_temperature", "uda_confidence", "uda_suppression")

_DISTIL_SETTINGS = ("distil_class_balance", "distil_side_weight")


def flat_metrics(scores: Mapping[str, Mapping[str, float]], primary: str, prefix: str) -> dict[str, float]:
    """Return the scores of all tasks under the flat names that `Trainer` logs."""
    means = {task: (values["micro_f1"] + values["macro_f1"]) / 2 for task, values in scores.items()}
    metrics = {}
    if primary in scores:
        metrics = {"primary_f1": means[primary]} | {
            key: scores[primary][key] for key in _LOGGED if key in scores[primary]
        }
    for task, values in scores.items():
        metrics |= {f"{task}_{key}": value for key, value in values.items() if key in (*_LOGGED, _WITHOUT_ERROR)}
    return {f"{prefix}_{key}": value for key, value in (metrics | {MEAN_F1: fmean(means.values())}).items()}


def check_best_metric(name: str | None, evaluated: Sequence[Task], primary: str) -> None:
    """Refuse an unknown `metric_for_best_model`, which `Trainer` would notice only after the first epoch."""
    zeros = {
        task["name"]: dict.fromkeys([*_LOGGED, *([_WITHOUT_ERROR] if ERROR_LABEL in task["labels"] else [])], 0)
        for task in evaluated
    }
    if name is not None:
        valid = [key.removeprefix("eval_") for key in flat_metrics(zeros, primary, "eval")]
        check_choice("metric_for_best_model", name.removeprefix("eval_"), valid)


def logged_scores(
    history: Sequence[Mapping[str, float]], step: int, tasks: Sequence[str]
) -> dict[str, dict[str, float]]:
    """Return each task's micro and macro F1 in the evaluation at `step`, if there was one."""
    logged = {key: value for entry in history if entry["step"] == step for key, value in entry.items()}
    return {
        task: {key: logged[f"eval_{task}_{key}"] for key in MEASURES}
        for task in tasks
        if f"eval_{task}_micro_f1" in logged
    }


def encoder_name(config: DiscourseConfig) -> str:
    """Return the name of a model's encoder without any local path, or else its type."""
    return public_name(config.encoder_config.name_or_path) or str(config.encoder_config.model_type)


def describe_run(trainer: "MultitaskTrainer") -> RunDescription:
    """Return a run's settings, its number of steps and its validation scores.

    The result goes into the model card, so it holds no local path.
    """
    args, state = trainer.args, trainer.state
    settings = [*_CARD_SETTINGS, "tsa"] if args.tsa else [*_CARD_SETTINGS]
    settings += _UDA_SETTINGS if trainer.train_batches.copies else ()
    settings += _DISTIL_SETTINGS if trainer.train_batches.soft_labels else ()
    return {
        "encoder": encoder_name(trainer.model.config),
        "task_weights": trainer.task_weights,
        "training": {name: getattr(args, name) for name in settings},
        "precision": "fp32" if args.mixed_precision == "no" else args.mixed_precision,
        "device": args.device.type,
        "processes": args.world_size,
        "threads": torch.get_num_threads(),
        "steps": state.global_step,
        "best_step": state.best_global_step if args.load_best_model_at_end else None,
        "evaluations": [entry for entry in state.log_history if "eval_primary_f1" in entry],
        **trainer.origins,
    }
