"""The charts of the reports on runs and on shares, each as the address of an SVG image that holds the image itself.

A chart of shares shows one label, and a hollow mark in it is a share that is not corrected.
"""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from datetime import date
from functools import wraps
from statistics import fmean
from textwrap import fill
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from ..reading.dates import first_day

_STYLE: Any = {
    # A label with dollar signs is text, and the browser draws it, in any script.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_MEASURES = {"micro_f1": "micro F1", "macro_f1": "macro F1"}
Runs = Sequence[dict[str, Any]]
# Groups' shares, each under its name on the axis.
Points = Sequence[tuple[str, Any]]
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d", "#555555")
_MOST_NAMED_PERIODS = 8


def chart(draw: Callable[..., Sequence[str]]) -> Callable[..., str]:
    """`draw` returns the names of its first lines or groups of bars, for the legend."""

    @wraps(draw)
    def image(*arguments: Any) -> str:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings(), io.BytesIO() as file:
            warnings.filterwarnings("ignore", "Glyph .* missing")
            axes = Figure(figsize=(5.6, 3.4)).subplots()
            names = draw(axes, *arguments)
            if names:
                drawn = axes.containers or axes.lines
                axes.legend(drawn[: len(names)], names, loc="lower left", bbox_to_anchor=(0, 1))
            axes.figure.get_figure(root=True).savefig(file, format="svg", bbox_inches="tight", metadata={"Date": None})
            return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"

    return image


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


def _percentages(points: Points, label: int) -> np.ndarray:
    return 100 * np.array([[one.best.share[label], one.best.low[label], one.best.high[label]] for _, one in points]).T


def _faces(points: Points, colour: str) -> list[str]:
    return [colour if result.corrected else "white" for _, result in points]


def _band(axes: Axes, places: Any, points: Points, label: int, colour: str) -> None:
    share, low, high = _percentages(points, label)
    axes.figure.get_figure(root=True).set_size_inches(3.6, 2.2)
    axes.plot(places, share, color=colour, linewidth=1.3)
    axes.fill_between(places, low, high, color=colour, alpha=0.18, linewidth=4 if len(points) == 1 else 0)
    size = 22 if len(points) < 30 else 5
    axes.scatter(places, share, size, facecolors=_faces(points, colour), edgecolors=colour, zorder=3)
    axes.set_ylabel("% of sentences")


@chart
def over_time(axes: Axes, lines: Sequence[Points], label: int) -> list[str]:
    days: dict[date, str] = {}
    for points, colour in zip(lines, COLOURS, strict=False):
        places = [first_day(name) for name, _ in points]
        days |= zip(places, (name for name, _ in points), strict=True)
        _band(axes, places, points, label, colour)
    if len(days) <= _MOST_NAMED_PERIODS:
        ticks: Any = list(days)
        axes.set_xticks(ticks, list(days.values()), rotation=35 if len("".join(days.values())) > 28 else 0)
    else:
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.set_ylim(bottom=0)
    return []


@chart
def by_position(axes: Axes, points: Points, label: int) -> list[str]:
    _band(axes, [name for name, _ in points], points, label, COLOURS[0])
    axes.set(xlabel="fifth of the article", ylim=(0, None))
    return []


@chart
def by_group(axes: Axes, points: Points, label: int) -> list[str]:
    share, low, high = _percentages(points, label)
    names = [fill(name, 22, max_lines=2, placeholder="…") for name, _ in points]
    step = 0.36 if any("\n" in name for name in names) else 0.24
    axes.figure.get_figure(root=True).set_size_inches(3.0, 0.5 + step * len(points))
    places = range(len(points))
    axes.hlines(places, low, high, color=COLOURS[0])
    axes.scatter(share, places, 26, facecolors=_faces(points, COLOURS[0]), edgecolors=COLOURS[0], zorder=3)
    axes.set_yticks(places, names)
    axes.set(xlabel="% of sentences", xlim=(0, None), ylim=(len(points) - 0.5, -0.5))
    return []
