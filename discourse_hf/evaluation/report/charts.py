"""The report's charts."""

from collections.abc import Sequence
from statistics import fmean
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .svg import chart

_MEASURES = {"micro_f1": "micro F1", "macro_f1": "macro F1"}

Runs = Sequence[dict[str, Any]]


def _name_ticks(axes: Axes, names: Sequence[str]) -> None:
    axes.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")


def _by_support(runs: Runs) -> dict[str, int]:
    supports = {label: row["support"] for label, row in runs[0]["scores"]["per_class"].items()}
    return dict(sorted(supports.items(), key=lambda item: item[1]))


@chart
def f1_by_support(axes: Axes, runs: Runs) -> list[str]:
    supports = _by_support(runs)
    for run in runs:
        axes.plot([100 * run["scores"]["per_class"][label]["f1"] for label in supports], "o-")
    _name_ticks(axes, [f"{label} ({support:,})" for label, support in supports.items()])
    axes.set(ylabel="F1", ylim=(0, 100))
    return [run["name"] for run in runs]


@chart
def class_counts(axes: Axes, runs: Runs) -> list[str]:
    supports, width = _by_support(runs), 0.8 / (len(runs) + 1)
    places = np.arange(len(supports)) - 0.4 + width / 2
    axes.bar(places, list(supports.values()), width, color="0.6")
    for number, run in enumerate(runs):
        counts = [run["scores"]["per_class"][label]["predicted"] for label in supports]
        axes.bar(places + (number + 1) * width, counts, width, color=f"C{number}")
    _name_ticks(axes, list(supports))
    axes.set(ylabel="count")
    return ["true", *(run["name"] for run in runs)]


@chart
def learning_curves(axes: Axes, runs: Runs) -> list[str]:
    for key, style in zip(_MEASURES, ("o-", "x--"), strict=True):
        for number, curve in enumerate(run["learning_curve"] for run in runs):
            axes.plot([row["epoch"] for row in curve], [100 * row[key] for row in curve], style, color=f"C{number}")
    axes.set(xlabel="epoch", ylabel="F1: micro solid, macro dashed")
    return [run["name"] for run in runs]


@chart
def reliability(axes: Axes, runs: Runs) -> list[str]:
    for bins in (run["calibration"]["bins"] for run in runs):
        axes.plot([row["confidence"] for row in bins], [row["right"] for row in bins], "o-")
    axes.plot([0, 1], [0, 1], ":", color="0.5")
    axes.set(xlabel="probability given", ylabel="share that is right")
    return [f"{run['name']}, error {100 * run['calibration']['error']:.1f}" for run in runs]


@chart
def sweep(axes: Axes, search: dict[str, Any], key: str) -> list[str]:
    """A line through the mean at each value, and a dot for each run."""
    whole = [trial for trial in search["trials"] if not trial["pruned"]]
    groups = [(value, [trial for trial in whole if trial["point"][key] == value]) for value in search["values"][key]]
    groups = [group for group in groups if group[1]]
    scores = [
        [[100 * score for trial in trials for score in trial["by_seed"][measure]] for _, trials in groups]
        for measure in _MEASURES
    ]
    for by_value in scores:
        axes.plot(list(map(fmean, by_value)), "o-")
    for number, by_value in enumerate(scores):
        for place, values in enumerate(by_value):
            axes.plot([place] * len(values), values, ".", color=f"C{number}", alpha=0.35)
    _name_ticks(axes, [fill(str(value), 42) for value, _ in groups])
    axes.set(xlabel=key, ylabel="F1")
    return list(_MEASURES.values())
