"""This module gives the types of the scores that evaluation returns. Every score is a fraction from 0 to 1."""

from typing import Literal, TypedDict

Measure = Literal["micro_f1", "macro_f1"]
MEASURES: tuple[Measure, ...] = ("micro_f1", "macro_f1")


class ClassScores(TypedDict, total=False):
    """The scores of one class.

    `support` counts its gold labels, and `predicted` counts its predictions. Only a parser has the last four keys,
    which are its F1 under conditions that are less strict than those of `f1`.
    """

    precision: float
    recall: float
    f1: float
    support: int
    predicted: int
    f1_found: float
    f1_sense: float
    f1_full_sense: float
    f1_arguments: float


class Intervals(TypedDict, total=False):
    """The 95% bootstrap intervals by measure and by class. A class with too few documents has an empty list."""

    intervals: dict[str, list[float]]
    per_class_intervals: dict[str, list[float]]


class Scores(Intervals, total=False):
    """One head's scores on one split. `support` counts the scored sentences, pairs or relations."""

    micro_f1: float
    macro_f1: float
    weighted_f1: float
    accuracy: float
    macro_f1_without_error: float
    support: int
    per_class: dict[str, ClassScores]
    documents: int


class SenseScores(TypedDict):
    """The scores of the finer senses, over the pairs that have a gold one."""

    pairs: int
    accuracy: float
    macro_f1: float


class SharedTaskScores(TypedDict):
    """The DISRPT shared task's accuracy, over all rows of the gold file."""

    accuracy: float
    rows: int
    without_prediction: int


class CorpusScores(Scores, total=False):
    """A saved model's scores on a corpus, as `discourse-hf evaluate --json` prints them.

    Attributes:
        left_out: How many documents or pairs were not scored, because the model has learnt them.
        unknown_labels: The count of each gold label that the head lacks.
    """

    corpus: str
    split: str
    task: str
    left_out: int
    unknown_labels: dict[str, int]
    shared_task: SharedTaskScores
    senses: SenseScores
    directed_senses: SenseScores


class Difference(TypedDict):
    """The difference between two models in one score, with its 95% interval and its two-sided p-value."""

    difference: float
    interval: list[float]
    p: float


class Differences(TypedDict):
    """The result of a paired bootstrap."""

    documents: int
    micro_f1: Difference
    macro_f1: Difference
    per_class: dict[str, Difference]


class Agreement(TypedDict):
    """The agreement between two labellings of the same corpus.

    Attributes:
        labellings: The names of the two labellings.
        shared: How many sentences or pairs both have labelled.
        only_in_one: How many only one of them has labelled.
        same: The share of the shared ones that have the same labels in both.
        kappa: Cohen's kappa, or None where it is undefined.
        per_class: Cohen's kappa for each label.
    """

    labellings: list[str]
    shared: int
    only_in_one: int
    same: float
    kappa: float | None
    per_class: dict[str, float | None]
