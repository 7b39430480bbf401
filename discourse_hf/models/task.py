"""This module defines a task, which describes one head of a model, and chooses labels from its probabilities."""

from collections.abc import Sequence
from typing import Required, TypedDict

from .result_types import Labels
from .rows import Row

# This is less than 1, because class weights have little effect on the examples that a model has memorised.
_UNWEIGHTING = 0.75


class Task(TypedDict, total=False):
    """One entry of `config.tasks`, as config.json holds it.

    Attributes:
        name: How recipes, `--task` and `predict` refer to the head.
        labels: The head's labels, in the order of its outputs.
        type: `multiclass`, `multilabel` or `relation`. A config fills in its model's default.
        thresholds: For a multilabel head, the lowest probability at which each label is given, before `label_boosts`.
        temperature: What the logits of a calibrated head are divided by.
        meanings: The labels in plain words, for cards and legends.
        corpus: The corpus that the head was trained on.
        options: That corpus's options.
        class_weights: What each label's loss is multiplied by. Empty for none; if absent, the trainer decides.
        rare_boost: How strongly the choice of label favours rare classes. It is made as if the logits had gained this
            times the logarithm of `class_weights`. The probabilities do not change.
        unweighting: How much of the effect of `class_weights` is taken out of the probabilities: the logits lose this
            times their logarithm. The chosen labels do not change.
        loss: A Dice loss, in place of cross-entropy.
        frozen_head: Whether the head keeps its weights in training.
        single_sentences: Whether the head learnt from documents of one sentence, and so needs no context.
        head: A tagger's kind of head, where it is not `linear`.
        clusters: The groups of labels of a hierarchical head.
        connectives: The connectives that a relation head also predicts, for an auxiliary loss.
        connective_weight: The weight of that loss, in place of the model's.
        subsenses: The senses below its labels that a relation head also predicts, down to their last known level.
    """

    name: Required[str]
    labels: Required[list[str]]
    type: str
    thresholds: list[float]
    temperature: float
    meanings: dict[str, str]
    corpus: str
    options: dict[str, object]
    class_weights: list[float]
    rare_boost: float
    unweighting: float
    loss: str
    frozen_head: bool
    single_sentences: bool
    head: str
    clusters: list[list[str]]
    connectives: list[str]
    connective_weight: float
    subsenses: list[str]


def gold_of(row: Row) -> object:
    """Return a row's `labels`, which transformers' users also call `label`."""
    return row.get("labels", row.get("label"))


def unweight_probabilities(task: Task) -> None:
    """Set a task to remove the bias that its class weights put into its probabilities.

    A weighted loss multiplies each label's odds by its weight, and so overstates the rare ones. The labels that the
    head chooses stay those of its weighted probabilities.
    """
    if task.get("class_weights"):
        task.setdefault("unweighting", _UNWEIGHTING)


def _with_odds_divided(probability: float, divisor: float) -> float:
    return probability if divisor == 1 else probability / (probability + divisor * (1 - probability))


def label_boosts(task: Task) -> list[float]:
    """Return the factor by which each label's odds are multiplied when labels are chosen."""
    exponent = (task.get("rare_boost", 0) + task.get("unweighting", 0)) / task.get("temperature", 1)
    return [weight**exponent for weight in task.get("class_weights") or [1.0] * len(task["labels"])]


def effective_thresholds(task: Task) -> list[float]:
    """Return the lowest probability at which a multilabel head gives each label, after `label_boosts`."""
    return list(map(_with_odds_divided, task["thresholds"], label_boosts(task)))


def set_effective_thresholds(task: Task, thresholds: Sequence[float]) -> None:
    """Set a multilabel head's thresholds so that `effective_thresholds` returns these."""
    task["thresholds"] = list(map(_with_odds_divided, thresholds, (1 / boost for boost in label_boosts(task))))


def chosen_labels(probabilities: Sequence[float], task: Task) -> list[int]:
    """Return the indices of the labels that a row gets. A multiclass head's is not always the likeliest."""
    if task["type"] == "multilabel":
        thresholds = effective_thresholds(task)
        return [index for index, threshold in enumerate(thresholds) if probabilities[index] >= threshold]
    boosted = [probability * boost for probability, boost in zip(probabilities, label_boosts(task), strict=True)]
    return [boosted.index(max(boosted))]


def describe_labels(probabilities: Sequence[float], task: Task) -> Labels:
    """Return `label`, `score` and `scores`, or for a multilabel task `labels` and `scores`."""
    scores = dict(zip(task["labels"], probabilities, strict=True))
    names = [task["labels"][index] for index in chosen_labels(probabilities, task)]
    if task["type"] == "multilabel":
        return {"labels": names, "scores": scores}
    return {"label": names[0], "score": scores[names[0]], "scores": scores}
