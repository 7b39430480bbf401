"""What the predictions of finished runs show, and whether two differ by more than their documents would explain."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from ..corpora.schema import without_folders
from ..models.task import Task
from ..results.run_files import PREDICTIONS_FILE, SEARCH_FILE, read_json, read_result
from .metric import DiscourseF1

_BINS = 10
_MISTAKES = 20
_RESAMPLES = 2000


def decided(scores: np.ndarray, head: Task) -> np.ndarray:
    """Which labels each row gets, as (rows, labels) of true and false."""
    if head["type"] == "multilabel":
        return scores >= np.array(head["thresholds"])
    return np.eye(len(head["labels"]), dtype=bool)[scores.argmax(1)]


@dataclass(frozen=True, kw_only=True)
class Run:
    """The annotated sentences or pairs only. `gold` and `predicted` are (rows, labels), and `scores` is by head."""

    name: str
    task: str
    heads: dict[str, Task]
    items: list[dict[str, Any]]
    scores: dict[str, np.ndarray]
    gold: np.ndarray
    predicted: np.ndarray
    evaluations: list[dict[str, Any]]

    @property
    def labels(self) -> list[str]:
        return list(self.heads[self.task]["labels"])

    @property
    def has_one_label(self) -> bool:
        return bool(self.heads[self.task]["type"] != "multilabel")

    @classmethod
    def read(cls, folder: Path, name: str, split: str) -> "Run":
        saved = read_result(folder / PREDICTIONS_FILE)
        if split not in saved["splits"]:
            raise ValueError(
                f"{folder} has no predictions on the {split} split, only on {', '.join(saved['splits'])}. For the "
                "test split, repeat its training command with --resume_from_checkpoint --do_predict."
            )
        task, heads = saved["task"], saved["heads"]
        items, labels = [item for item in saved["splits"][split] if item["gold"] is not None], heads[task]["labels"]
        for item, short in zip(items, without_folders([item["document"] for item in items]), strict=True):
            item["document"] = short
        scores = {head: np.array([item["scores"][head] for item in items]) for head in heads}
        predicted, golds = decided(scores[task], heads[task]), [item["gold"] for item in items]
        if heads[task]["type"] == "relation":
            guesses = (labels[index] for index in predicted.argmax(1))
            golds = [[guess] if guess in gold else gold[:1] for guess, gold in zip(guesses, golds, strict=True)]
        return cls(
            name=name,
            task=task,
            heads=heads,
            items=items,
            scores=scores,
            gold=np.array([[label in gold for label in labels] for gold in golds]),
            predicted=predicted,
            evaluations=read_json(folder / "metrics.json")["run"]["evaluations"],
        )

    def check_same_data(self, first: "Run") -> None:
        mine, theirs = ([(item["document"], item["text"], item["gold"]) for item in run.items] for run in (self, first))
        if mine != theirs or self.labels != first.labels:
            raise ValueError(
                f"{self.name} and {first.name} were scored on different sentences or labels, so they cannot be "
                "compared. Give each a report of its own."
            )


def scores(run: Run) -> dict[str, Any]:
    """Table 2, and for Figure 4 how often each class was `predicted`."""
    predictions, references = ([row.nonzero()[0].tolist() for row in side] for side in (run.predicted, run.gold))
    found = dict(DiscourseF1().compute(predictions=predictions, references=references, labels=run.labels))
    for label, count in zip(run.labels, run.predicted.sum(0).tolist(), strict=True):
        found["per_class"][label]["predicted"] = count
    return found


def confusion(run: Run) -> list[list[int]] | None:
    """Rows are the gold labels."""
    return (run.gold.T.astype(int) @ run.predicted).tolist() if run.has_one_label else None


def head_correlations(run: Run) -> dict[str, dict[str, Any]]:
    """Tables 4 and 5: Spearman's correlation between the labels that the primary head gives (rows) and those that each
    other head gives the same sentences. None stands where a label is given always or never."""
    found = {}
    for name, head in run.heads.items():
        if name != run.task:
            others = decided(run.scores[name], head).T
            values = [[_correlation(mine, theirs) for theirs in others] for mine in run.predicted.T]
            found[name] = {"labels": head["labels"], "values": values}
    return found


def _correlation(first: np.ndarray, second: np.ndarray) -> float | None:
    both_vary = all(side.any() and not side.all() for side in (first, second))
    return float(spearmanr(first, second).statistic) if both_vary else None


def calibration(run: Run) -> dict[str, Any]:
    """Of the chosen label, or for a multilabel task of each."""
    counted = run.predicted if run.has_one_label else np.ones_like(run.predicted)
    return calibration_of(run.scores[run.task][counted], run.gold[counted])


def calibration_of(confidence: np.ndarray, right: np.ndarray) -> dict[str, Any]:
    """The expected calibration error over ten equal bins."""
    places = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    bins = [
        {
            "confidence": float(confidence[inside].mean()),
            "right": float(right[inside].mean()),
            "count": int(inside.sum()),
        }
        for inside in (places == place for place in np.unique(places))
    ]
    error = sum(row["count"] * abs(row["confidence"] - row["right"]) for row in bins) / len(confidence)
    return {"error": error, "bins": bins}


def confident_mistakes(run: Run) -> list[dict[str, Any]]:
    """By the probability of a label that was wrongly given."""
    wrong = np.where(run.predicted & ~run.gold, run.scores[run.task], 0)
    return [
        {
            **{key: run.items[row][key] for key in ("document", "text", "gold")},
            "predicted": run.labels[wrong[row].argmax()],
            "score": float(wrong[row].max()),
        }
        for row in np.argsort(-wrong.max(1), kind="stable")[:_MISTAKES]
        if wrong[row].any()
    ]


def learning_curve(run: Run) -> list[dict[str, float]]:
    return [
        {"epoch": entry["epoch"], **{key: entry[f"eval_{run.task}_{key}"] for key in ("micro_f1", "macro_f1")}}
        for entry in run.evaluations
    ]


def analyse(run: Run) -> dict[str, Any]:
    parts = (scores, confusion, head_correlations, calibration, confident_mistakes, learning_curve)
    return {"name": run.name, **{part.__name__: part(run) for part in parts}}


def _f1(counts: np.ndarray) -> np.ndarray:
    """From (..., 2, labels), the true positives and the sizes of both sides, to micro, macro and each label's F1."""
    right, sizes = counts[..., 0, :], counts[..., 1, :]
    each = 2 * right / sizes.clip(1)
    micro, macro = 2 * right.sum(-1) / sizes.sum(-1).clip(1), each.sum(-1) / (sizes > 0).sum(-1).clip(1)
    return np.concatenate([micro[..., None], macro[..., None], each], axis=-1)


def document_counts(documents: Sequence[str], gold: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """What `_f1` reads, as (documents, 2, labels), from each row's document and its labels as true and false."""
    names, owner = np.unique(documents, return_inverse=True)
    counts = np.zeros((len(names), 2, gold.shape[1]), dtype=int)
    np.add.at(counts, owner, np.stack([gold & predicted, gold.astype(int) + predicted], axis=1))
    return counts


def _draws(size: int, generator: np.random.Generator) -> np.ndarray:
    """How often each item is drawn in each resample. The first row is the sample itself."""
    return np.vstack([np.ones(size), generator.multinomial(size, np.full(size, 1 / size), _RESAMPLES)])


def paired_bootstrap(runs: Sequence[Any], baselines: Sequence[Any], labels: Sequence[str]) -> dict[str, Any]:
    """The mean of `runs` minus that of `baselines`, with a 95% interval and a two-sided p-value.

    Each side has the `document_counts` of one or more seeds, which are resampled too (Sellam et al. 2022). Both get
    the same resampled documents, since a document's sentences are not independent.
    """
    size, generator = len(runs[0]), np.random.default_rng(0)
    documents, scores = _draws(size, generator), []
    for side in (runs, baselines):
        by_seed = _f1(np.einsum("rd,sdkl->rskl", documents, np.array(side), optimize=True))
        scores.append((by_seed * _draws(len(side), generator)[..., None]).mean(1))
    observed, samples = (scores[0] - scores[1])[0], (scores[0] - scores[1])[1:]
    low, high = np.percentile(samples, [2.5, 97.5], axis=0)
    p = np.minimum(2 * (np.minimum((samples <= 0).sum(0), (samples >= 0).sum(0)) + 1) / (_RESAMPLES + 1), 1)
    if size < 2:
        p = np.ones_like(p)
    micro, macro, *each = (
        {"difference": float(observed[at]), "interval": [float(low[at]), float(high[at])], "p": float(p[at])}
        for at in range(len(observed))
    )
    return {
        "documents": size,
        "micro_f1": micro,
        "macro_f1": macro,
        "per_class": dict(zip(labels, each, strict=True)),
    }


def compare(run: Run, baseline: Run) -> dict[str, Any]:
    """With Figure 5: the change in each cell of the confusion matrix."""
    documents = [item["document"] for item in run.items]
    mine, theirs = (document_counts(documents, side.gold, side.predicted) for side in (run, baseline))
    found = {"run": run.name, "baseline": baseline.name, **paired_bootstrap([mine], [theirs], run.labels)}
    if run.has_one_label:
        found["confusion_change"] = (np.array(confusion(run)) - np.array(confusion(baseline))).tolist()
    return found


def short_names(paths: Sequence[Path]) -> list[str]:
    """As little of each path as tells them apart, since a report is passed around."""
    whole = [path.resolve() for path in paths]
    if twice := next((path for path in whole if whole.count(path) > 1), None):
        raise ValueError(f"{twice} is named twice. Name it once.")
    if len({path.name for path in whole}) == len(whole):
        return [path.name for path in whole]
    common = os.path.commonpath([path.parent for path in whole])
    return [path.relative_to(common).as_posix() for path in whole]


def gather(folders: Sequence[Path], split: str) -> dict[str, Any]:
    """Each run is compared with the first."""
    runs, searches = [], []
    for folder, name in zip(folders, short_names(folders), strict=True):
        if (folder / SEARCH_FILE).is_file():
            search = read_result(folder / SEARCH_FILE)
            searches.append({"name": name, **{key: value for key, value in search.items() if key != "recipe"}})
        elif (folder / PREDICTIONS_FILE).is_file():
            runs.append(Run.read(folder, name, split))
            runs[-1].check_same_data(runs[0])
        else:
            raise ValueError(
                f"{folder} holds neither {PREDICTIONS_FILE} nor {SEARCH_FILE}. Name the output_dir of a finished run "
                "or of a search."
            )
    return {
        "split": split,
        "task": runs[0].task if runs else None,
        "labels": runs[0].labels if runs else [],
        "runs": list(map(analyse, runs)),
        "comparisons": [compare(run, runs[0]) for run in runs[1:]],
        "searches": searches,
    }
