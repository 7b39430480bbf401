"""This module analyses the predictions of finished runs, and compares runs by a paired bootstrap over documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.stats import spearmanr

from .._runtime.files import read_record
from ..corpora.schema import without_folders
from ..models.errors import UserError
from ..models.task import Task
from ..results.run_files import PREDICTIONS_FILE, SEARCH_FILE, read_result
from .bootstrap import document_counts, intervals, paired_bootstrap, predicted_labels, scored_sense
from .metric import DiscourseF1
from .run_types import (
    BaselineScores,
    Calibration,
    CalibrationBin,
    HeadCorrelation,
    Mistake,
    RunAnalysis,
    RunComparison,
    ScoredUnit,
)
from .score_types import MEASURES, Scores

_BINS = 10
_MAX_MISTAKES = 20
_MAX_CONFUSIONS = 5


@dataclass(frozen=True, kw_only=True)
class Run:
    """A run's predictions for the annotated sentences or pairs of one split.

    `gold` and `predicted` have the shape (rows, labels), and `scores` has an array for each head. `evaluations` and
    `baselines` come from the run's metrics.json, and are empty if it `lacks_metrics`.
    """

    name: str
    task: str
    heads: dict[str, Task]
    items: list[ScoredUnit]
    scores: dict[str, NDArray[np.float64]]
    gold: NDArray[np.bool_]
    predicted: NDArray[np.bool_]
    evaluations: list[dict[str, float]]
    baselines: BaselineScores
    lacks_metrics: bool

    @property
    def labels(self) -> list[str]:
        return list(self.heads[self.task]["labels"])

    @property
    def has_one_label(self) -> bool:
        return bool(self.heads[self.task]["type"] != "multilabel")

    @property
    def counts(self) -> NDArray[np.int64]:
        return document_counts([item["document"] for item in self.items], self.gold, self.predicted)

    @classmethod
    def read(cls, folder: Path, name: str, split: str) -> "Run":
        """Read a split's predictions from a run's folder."""
        saved = read_result(folder / PREDICTIONS_FILE)
        if split not in saved["splits"]:
            raise UserError(
                f"{folder} has no predictions on the {split} split, only on {', '.join(saved['splits'])}. For the "
                "test split, repeat its training command with --resume_from_checkpoint --do_predict."
            )
        task, heads = saved["task"], saved["heads"]
        items, labels = [item for item in saved["splits"][split] if item["gold"] is not None], heads[task]["labels"]
        for item, short in zip(items, without_folders([item["document"] for item in items]), strict=True):
            item["document"] = short
        scores = {head: np.array([item["scores"][head] for item in items]) for head in heads}
        predicted, golds = predicted_labels(scores[task], heads[task]), [item["gold"] for item in items]
        if heads[task]["type"] == "relation":
            guesses = (labels[index] for index in predicted.argmax(1))
            golds = [[scored_sense(guess, gold)] for guess, gold in zip(guesses, golds, strict=True)]
        metrics_file = folder / "metrics.json"
        metrics = read_record(metrics_file) if metrics_file.is_file() else {}
        return cls(
            name=name,
            task=task,
            heads=heads,
            items=items,
            scores=scores,
            gold=np.array([[label in gold for label in labels] for gold in golds]),
            predicted=predicted,
            evaluations=metrics.get("run", {}).get("evaluations", []),
            baselines=metrics.get("baselines", {}).get(split, {}),
            lacks_metrics=not metrics,
        )

    def check_same_data(self, first: "Run") -> None:
        """Refuse a run that was scored on other data than the `first`."""
        mine, theirs = ([(item["document"], item["text"], item["gold"]) for item in run.items] for run in (self, first))
        if mine != theirs or self.labels != first.labels:
            raise UserError(
                f"{self.name} and {first.name} were scored on different sentences or labels, so they cannot be "
                "compared. Give each a report of its own."
            )


def scores(run: Run) -> Scores:
    """Return the paper's Table 2 with its intervals, and for Figure 4 how often each class was `predicted`."""
    predictions, references = ([row.nonzero()[0].tolist() for row in side] for side in (run.predicted, run.gold))
    found: Scores = DiscourseF1().compute(predictions=predictions, references=references, labels=run.labels)
    return {**found, "documents": len(run.counts), **intervals(run.counts, run.labels)}


def confusion(run: Run) -> list[list[int]] | None:
    """Return the confusion matrix, whose rows are the gold labels. A multilabel task has none."""
    return (run.gold.T.astype(int) @ run.predicted).tolist() if run.has_one_label else None


def largest_confusions(run: Run) -> list[dict[str, object]]:
    """Return the commonest cases of a true label that was missed and another label that was wrongly given.

    A case's `share` is of all rows that have the true label.
    """
    counts = (run.gold & ~run.predicted).T.astype(int) @ (run.predicted & ~run.gold)
    largest = np.argsort(-counts, axis=None, kind="stable")[:_MAX_CONFUSIONS]
    return [
        {
            "gold": run.labels[gold],
            "predicted": run.labels[predicted],
            "count": int(counts[gold, predicted]),
            "share": float(counts[gold, predicted] / run.gold[:, gold].sum()),
        }
        for gold, predicted in zip(*np.unravel_index(largest, counts.shape), strict=True)
        if counts[gold, predicted]
    ]


def head_correlations(run: Run) -> dict[str, HeadCorrelation]:
    """Return Spearman's correlation between the primary head's labels (rows) and each other head's (Tables 4 and 5).

    None stands where a label is given always or never. Labels that both heads have come first, in the primary head's
    order.
    """
    found = {}
    for name, head in run.heads.items():
        if name != run.task:
            others = dict(zip(head["labels"], predicted_labels(run.scores[name], head).T, strict=True))
            labels = [label for label in dict.fromkeys([*run.labels, *others]) if label in others]
            values = [[_correlation(mine, others[label]) for label in labels] for mine in run.predicted.T]
            found[name] = HeadCorrelation(labels=labels, values=values)
    return found


def _correlation(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> float | None:
    both_vary = all(side.any() and not side.all() for side in (first, second))
    return float(spearmanr(first, second).statistic) if both_vary else None


def calibration(run: Run) -> Calibration:
    """Return the calibration of the chosen label, or for a multilabel task that of every label."""
    counted = run.predicted if run.has_one_label else np.ones_like(run.predicted)
    return calibration_of(run.scores[run.task][counted], run.gold[counted])


def calibration_of(confidence: NDArray[np.float64], is_correct: NDArray[np.bool_]) -> Calibration:
    """Return the expected calibration error over ten equal bins."""
    places = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    bins: list[CalibrationBin] = [
        {
            "confidence": float(confidence[inside].mean()),
            "right": float(is_correct[inside].mean()),
            "count": int(inside.sum()),
        }
        for inside in (places == place for place in np.unique(places))
    ]
    error = sum(row["count"] * abs(row["confidence"] - row["right"]) for row in bins) / len(confidence)
    return {"error": error, "bins": bins}


def confident_mistakes(run: Run) -> list[Mistake]:
    """Return the rows where a wrong label had the highest probability."""
    wrong = np.where(run.predicted & ~run.gold, run.scores[run.task], 0)
    return [
        {
            "document": run.items[row]["document"],
            "text": run.items[row]["text"],
            "gold": run.items[row]["gold"],
            "predicted": run.labels[wrong[row].argmax()],
            "score": float(wrong[row].max()),
        }
        for row in np.argsort(-wrong.max(1), kind="stable")[:_MAX_MISTAKES]
        if wrong[row].any()
    ]


def learning_curve(run: Run) -> list[dict[str, float]]:
    """Return the F1 on validation at each evaluation."""
    return [
        {"epoch": entry["epoch"], **{key: entry[f"eval_{run.task}_{key}"] for key in MEASURES}}
        for entry in run.evaluations
    ]


def analyse(run: Run) -> RunAnalysis:
    """Return every analysis that the report shows for one run."""
    return {
        "name": run.name,
        "rows": len(run.items),
        "baselines": run.baselines,
        "lacks_metrics": run.lacks_metrics,
        "scores": scores(run),
        "confusion": confusion(run),
        "largest_confusions": largest_confusions(run),
        "head_correlations": head_correlations(run),
        "calibration": calibration(run),
        "confident_mistakes": confident_mistakes(run),
        "learning_curve": learning_curve(run),
    }


def compare(run: Run, baseline: Run) -> RunComparison:
    """Return the differences in F1, and the change in each cell of the confusion matrix (Figure 5)."""
    found: RunComparison = {
        "run": run.name,
        "baseline": baseline.name,
        **paired_bootstrap([run.counts], [baseline.counts], run.labels),
    }
    if run.has_one_label:
        found["confusion_change"] = (np.array(confusion(run)) - np.array(confusion(baseline))).tolist()
    return found


def short_names(paths: Sequence[Path]) -> list[str]:
    """Return the shortest ends of the paths that tell them apart, since a report is shared with others."""
    whole = [path.resolve() for path in paths]
    if twice := next((path for path in whole if whole.count(path) > 1), None):
        raise UserError(f"{twice} is named twice. Name it once.")
    return without_folders(list(map(str, whole)))


def gather(folders: Sequence[Path], split: str) -> dict[str, object]:
    """Return the figures of the report on these runs and searches. Each run is compared with the first."""
    runs, searches = [], []
    for folder, name in zip(folders, short_names(folders), strict=True):
        if (folder / SEARCH_FILE).is_file():
            search = read_result(folder / SEARCH_FILE)
            searches.append({"name": name, **{key: value for key, value in search.items() if key != "recipe"}})
        elif (folder / PREDICTIONS_FILE).is_file():
            runs.append(Run.read(folder, name, split))
            runs[-1].check_same_data(runs[0])
        else:
            raise UserError(
                f"{folder} holds neither {PREDICTIONS_FILE} nor {SEARCH_FILE}. Name the output_dir of a finished run "
                "or of a search."
            )
    return {
        "split": split,
        "task": runs[0].task if runs else None,
        "unit": "pairs" if runs and runs[0].heads[runs[0].task]["type"] == "relation" else "sentences",
        "labels": runs[0].labels if runs else [],
        "runs": list(map(analyse, runs)),
        "comparisons": [compare(run, runs[0]) for run in runs[1:]],
        "searches": searches,
    }
