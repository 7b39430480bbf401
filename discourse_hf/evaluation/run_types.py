"""This module gives the types of what runs and searches write to their JSON files, and of the analyses of those."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

from .score_types import Differences, Scores

ScoredSplit = Literal["validation", "test"]
# This has the micro and macro F1 of each baseline, by its name.
BaselineScores = dict[str, dict[str, float]]


class TeacherRecord(TypedDict):
    """One teacher of a distilled model. `digest` identifies its weights and its heads."""

    name: str
    encoder: str
    digest: str


class TextCounts(TypedDict):
    """The counts of documents or pairs that distillation found, left out as overlapping, and labelled."""

    unit: str
    found: int
    overlapping: int
    labelled: int


class DistillationRecord(TextCounts):
    """The teachers of a distilled model, and the text that they labelled."""

    teachers: list[TeacherRecord]
    heads: list[str]
    weight: float
    corpus: str
    sources: dict[str, str]


class Origins(TypedDict, total=False):
    """The facts about a model's training that its card states, beyond what the trainer's arguments show."""

    class_balance: dict[str, float]
    augmented: dict[str, str]
    start_from: str | None
    low_rank: dict[str, float] | None
    distillation: DistillationRecord | None
    heads_left_out: list[str]
    heads_unchanged: list[str]


class RunDescription(Origins, total=False):
    """The settings and the course of a run. Only a run of a recipe has `plan` and the keys after it."""

    encoder: str
    task_weights: dict[str, float]
    training: dict[str, object]
    precision: str
    device: str
    processes: int
    threads: int
    steps: int
    best_step: int | None
    evaluations: list[dict[str, float]]
    plan: list[str]
    eight_bit: bool
    hold_out_run: bool
    already_learnt: int
    knows_what_was_learnt: bool
    training_seconds: int
    total_seconds: int


class CrossValidation(TypedDict):
    """The primary task's F1 in each fold, their mean and standard deviation, and the scores of all folds pooled."""

    task: str
    group_by: str | None
    folds: list[dict[str, float]]
    mean: dict[str, float]
    sd: dict[str, float]
    pooled: Scores
    baselines: BaselineScores


class RunMetrics(TypedDict, total=False):
    """The content of a run's metrics.json.

    Attributes:
        validation: The validation scores by task.
        test: The test scores by task, if the run had `do_predict`.
        baselines: The baselines' scores on the primary task, by split.
        before: The starting model's validation scores by task, if the run continued a trained model.
    """

    validation: dict[str, Scores]
    test: dict[str, Scores]
    baselines: dict[str, BaselineScores]
    before: dict[str, Scores]
    cross_validation: CrossValidation
    run: RunDescription


class GoldUnit(TypedDict):
    """A sentence or a pair with its gold labels, which are None if it is not annotated."""

    document: str
    text: str
    gold: Sequence[str] | None


class ScoredUnit(GoldUnit):
    """An entry of predictions.json: a sentence or a pair, with each head's probabilities."""

    scores: dict[str, list[float]]


class TrialRecord(TypedDict):
    """One trial of a search. Its scores are means over the seeds.

    Attributes:
        point: The value of each key that the search varies.
        alphas: The task weights, scaled to a sum of 1. It is empty unless the search varies the weights.
        objective: The value of `metric_for_best_model`, or minus that value for a loss.
        per_class: The F1 of each label.
        curve: The objective at each evaluation, for the first seed.
    """

    number: int
    point: dict[str, object]
    alphas: dict[str, float]
    pruned: bool
    objective: float
    micro_f1: float
    macro_f1: float
    by_seed: dict[str, list[float]]
    per_class: dict[str, float]
    curve: list[float]


class SearchSummary(TypedDict, total=False):
    """The numbers of the best trials by measure and by label, and each measure's regression on the task weights."""

    best: dict[str, int]
    best_for_label: dict[str, int]
    regression: dict[str, dict[str, dict[str, float]] | None]


class SearchRecord(SearchSummary, total=False):
    """The content of search.json. `data` has a digest of each corpus that the trials have read."""

    recipe: dict[str, object]
    values: dict[str, list[object]]
    seeds: list[int]
    trials: list[TrialRecord]
    follows_plans: bool
    data: dict[str, str]


class CalibrationBin(TypedDict):
    """One bin of a reliability diagram: its mean probability, the share of it that is right, and its size."""

    confidence: float
    right: float
    count: int


class Calibration(TypedDict):
    """The expected calibration error, with the bins that it was computed from."""

    error: float
    bins: list[CalibrationBin]


class HeadCorrelation(TypedDict):
    """The correlations between the primary head's labels (rows) and another head's `labels` (columns)."""

    labels: list[str]
    values: list[list[float | None]]


class Mistake(GoldUnit):
    """A sentence or a pair with the wrong label that it was given, and that label's probability."""

    predicted: str
    score: float


class RunAnalysis(TypedDict):
    """The analyses that the report shows for one run. Each is named after its function in `runs.py`."""

    name: str
    rows: int
    baselines: BaselineScores
    lacks_metrics: bool
    scores: Scores
    confusion: list[list[int]] | None
    largest_confusions: list[dict[str, object]]
    head_correlations: dict[str, HeadCorrelation]
    calibration: Calibration
    confident_mistakes: list[Mistake]
    learning_curve: list[dict[str, float]]


class RunComparison(Differences):
    """The differences between a run and its baseline run. A multilabel task has no `confusion_change`."""

    run: str
    baseline: str
    confusion_change: NotRequired[list[list[int]]]
