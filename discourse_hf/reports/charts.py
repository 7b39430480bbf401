"""This module draws the charts for runs and shares, as SVG images that include their titles and legends."""

import base64
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from functools import partial, wraps
from statistics import fmean
from textwrap import fill
from typing import TYPE_CHECKING, NamedTuple

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.container import Container
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .._runtime.terminal import printable
from ..evaluation.run_types import RunAnalysis, SearchRecord
from ..reading.dates import first_day

if TYPE_CHECKING:
    from matplotlib.typing import RcKeyType

_STYLE: "dict[RcKeyType, object]" = {
    # A label with dollar signs is text, and the browser draws it, in any script.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.labelspacing": 0.25,
}
_MEASURES = {"micro_f1": "micro F1", "macro_f1": "macro F1"}
Runs = Sequence[RunAnalysis]
# A point stands at a day, in a named category, or in a numbered row.
Position = date | str | int
# A legend is a list of marks, each with its name.
Legend = list[tuple[Artist | Container, str]]
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d", "#555555")
_MAX_NAMED_PERIODS = 8
# The share of a smaller group varies so much that it must not set the scale.
_MIN_ARTICLES = 5
_MAX_NAME_LENGTH = 84
_SHARE_AXIS = "% of sentences"


class Chart(NamedTuple):
    """A finished chart. Its `address` is a data URL that holds the image itself."""

    title: str
    address: str

    @property
    def file_name(self) -> str:
        return "-".join(re.findall(r"\w+", self.title))[:80] + ".svg"


class Point(NamedTuple):
    """One label's share in a group, with its number of `articles`. Without an interval, `low` and `high` are NaN."""

    name: str
    share: float
    low: float
    high: float
    corrected: bool
    articles: int


def chart(draw: Callable[..., Legend]) -> Callable[..., Chart]:
    """Turn a function that draws on axes into one that takes a title in their place, and returns the image.

    The new function also takes a `subtitle`, which stands between the title and the legend.
    """

    @wraps(draw)
    def image(title: str, *arguments: object, subtitle: str = "") -> Chart:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings(), io.BytesIO() as file:
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure(figsize=(5.6, 3.4))
            axes = figure.subplots()
            entries = draw(axes, *arguments)
            width = int(12 * figure.get_figwidth())
            legend = axes.legend(
                [mark for mark, _ in entries],
                _fit_names([name for _, name in entries], 48),
                title=_wrap_text(subtitle, width + 8),
                title_fontsize=9,
                loc="lower left",
                bbox_to_anchor=(0, 1),
                alignment="left",
            )
            axes.annotate(_wrap_text(title, width), (0.01, 1), xycoords=legend, va="bottom", weight="bold")
            figure.savefig(file, format="svg", bbox_inches="tight", metadata={"Date": None})
            return Chart(title, f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}")

    return image


def _wrap_text(text: str, width: int) -> str:
    """Break text into lines, without control characters, which would make the whole image invalid."""
    return fill(printable(text), width)


def _fit_names(names: Sequence[str], width: int) -> list[str]:
    """Break names into lines, and shorten very long ones so that they can still be told apart."""
    short = [_shorten_name(name, names) for name in names]
    owners = Counter(cut for cut, _ in set(zip(short, names, strict=True)))
    numbered = (f"{cut} ({number})" if owners[cut] > 1 else cut for number, cut in enumerate(short, 1))
    return [_wrap_text(name, width) for name in numbered]


def _shorten_name(name: str, names: Sequence[str]) -> str:
    """Keep the beginning of a long name, and the part where it departs from the most similar of the `names`."""
    if len(name) <= _MAX_NAME_LENGTH:
        return name
    half = _MAX_NAME_LENGTH // 2
    shared = max((_shared_length(name, other) for other in names if other != name), default=0)
    start = len(name) - half if shared < half else min(max(shared - half // 2, half), len(name) - half)
    gap, rest = "…" if start > half else "", "…" if start + half < len(name) else ""
    return name[:half] + gap + name[start : start + half] + rest


def _shared_length(one: str, other: str) -> int:
    """Return the length of the beginning that two texts share."""
    differing = (at for at, (mine, theirs) in enumerate(zip(one, other, strict=False)) if mine != theirs)
    return next(differing, min(len(one), len(other)))


def _name_series(axes: Axes, names: Iterable[str]) -> Legend:
    """Pair the names with the first groups of bars, or else with the first lines."""
    marks: list[Artist | Container] = [*(axes.containers or axes.lines)]
    return list(zip(marks, names, strict=False))


def _name_ticks(axes: Axes, names: Sequence[str]) -> None:
    axes.set_xticks(range(len(names)), _fit_names(names, 42), rotation=35, ha="right", rotation_mode="anchor")


def _by_support(runs: Runs) -> dict[str, int]:
    """Return the support of each label, from the rarest label to the commonest."""
    supports = {label: row["support"] for label, row in runs[0]["scores"]["per_class"].items()}
    return dict(sorted(supports.items(), key=lambda item: item[1]))


@chart
def f1_by_support(axes: Axes, runs: Runs) -> Legend:
    """Draw each run's F1 for each label, with the labels in the order of their support."""
    supports = _by_support(runs)
    for run in runs:
        axes.plot([100 * run["scores"]["per_class"][label]["f1"] for label in supports], "o-")
    _name_ticks(axes, [f"{label} ({support:,})" for label, support in supports.items()])
    axes.set(ylabel="F1", ylim=(0, 100))
    return _name_series(axes, [run["name"] for run in runs])


@chart
def class_counts(axes: Axes, runs: Runs) -> Legend:
    """Draw the true count of each label beside the count that each run predicted."""
    supports, width = _by_support(runs), 0.8 / (len(runs) + 1)
    places = np.arange(len(supports)) - 0.4 + width / 2
    axes.bar(places, list(supports.values()), width, color="0.6")
    for number, run in enumerate(runs):
        counts = [run["scores"]["per_class"][label]["predicted"] for label in supports]
        axes.bar(places + (number + 1) * width, counts, width, color=f"C{number}")
    _name_ticks(axes, list(supports))
    axes.set(ylabel="count")
    return _name_series(axes, ["true", *(run["name"] for run in runs)])


@chart
def learning_curves(axes: Axes, runs: Runs) -> Legend:
    """Draw each run's micro and macro F1 by epoch."""
    for key, style in zip(_MEASURES, ("o-", "x--"), strict=True):
        for number, curve in enumerate(run["learning_curve"] for run in runs):
            axes.plot([row["epoch"] for row in curve], [100 * row[key] for row in curve], style, color=f"C{number}")
    axes.set(xlabel="epoch", ylabel="F1: micro solid, macro dashed")
    return _name_series(axes, [run["name"] for run in runs])


@chart
def reliability(axes: Axes, runs: Runs) -> Legend:
    """Draw each run's reliability diagram, which plots accuracy against predicted probability."""
    for bins in (run["calibration"]["bins"] for run in runs):
        axes.plot([row["confidence"] for row in bins], [row["right"] for row in bins], "o-")
    axes.plot([0, 1], [0, 1], ":", color="0.5")
    axes.set(xlabel="probability given", ylabel="share that is right")
    gaps = (f"{run['name']}: off by {100 * run['calibration']['error']:.1f} points on average" for run in runs)
    return _name_series(axes, gaps)


@chart
def sweep(axes: Axes, search: SearchRecord, key: str) -> Legend:
    """Draw a line through the mean F1 at each value of a setting, and a dot for each run."""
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
    _name_ticks(axes, [str(value) for value, _ in groups])
    axes.set(xlabel=key, ylabel="F1")
    return _name_series(axes, _MEASURES.values())


def _axis_limit(points: Sequence[Point]) -> float:
    """Return the upper limit of the axis in percent. A few tiny groups or one very wide interval do not stretch it."""
    large = [point for point in points if point.articles >= _MIN_ARTICLES]
    are_most = sum(point.articles for point in large) > 0.75 * sum(point.articles for point in points)
    shares, _, high = _percentages(large if are_most else points)
    above = high - shares
    usual = np.median(known) if len(known := above[np.isfinite(above)]) else 0
    return float(max(1.08 * (shares + np.nan_to_num(above).clip(0, 3 * usual)).max(initial=0), 1))


def _is_beyond(point: Point, end: float) -> bool:
    return 100 * point.share > end or 100 * point.high > end


def _draw_points(
    axes: Axes, places: Sequence[Position], points: Sequence[Point], colour: str, end: float, *, upright: bool
) -> None:
    """Draw a dot for each share, and an arrow at the axis's `end` where a share or its interval goes beyond it."""
    placed = list(zip(places, points, strict=True))
    dots = [(at, 100 * one.share, one) for at, one in placed if 100 * one.share <= end]
    arrows = [(at, end, one) for at, one in placed if _is_beyond(one, end)]
    for chosen, marker in ((dots, "o"), (arrows, "^" if upright else ">")):
        sides = [at for at, _, _ in chosen], [value for _, value, _ in chosen]
        faces = [colour if one.corrected else "white" for *_, one in chosen]
        size = 24 if len(points) <= 30 or chosen is arrows else 5
        x, y = sides if upright else sides[::-1]
        axes.scatter(
            np.array(x), np.array(y), size, marker=marker, facecolors=faces, edgecolors=colour, zorder=3, clip_on=False
        )


def _key(points: Sequence[Point], interval: Artist, level: str, end: float, beyond: str) -> Legend:
    """Return the legend's entries for the kinds of mark that the chart has."""
    mark = partial(Line2D, [], [], linestyle="", color="0.3", markersize=5)
    entries = [
        (mark(marker="o"), "corrected by a checked sample", any(one.corrected for one in points)),
        (
            mark(marker="o", markerfacecolor="white"),
            "the model's labels, uncorrected",
            not all(one.corrected for one in points),
        ),
        (interval, f"{level} interval", any(np.isfinite(one.high) for one in points)),
        (mark(marker=beyond), "goes off the scale", any(_is_beyond(one, end) for one in points)),
    ]
    return [(drawn, name) for drawn, name, is_used in entries if is_used]


def _percentages(points: Sequence[Point]) -> np.ndarray:
    return 100 * np.array([(point.share, point.low, point.high) for point in points]).reshape(-1, 3).T


def _draw_bands(
    axes: Axes, lines: Sequence[Sequence[Point]], place: Callable[[str], Position], level: str, axis: str
) -> Legend:
    """Draw each line of shares with a band for its intervals. `place` turns a point's name into its x value."""
    every = [point for points in lines for point in points]
    end = _axis_limit(every)
    for points, colour in zip(lines, COLOURS, strict=False):
        places = np.array([place(point.name) for point in points])
        share, low, high = _percentages(points)
        axes.plot(places, share, color=colour, linewidth=1.3)
        axes.fill_between(places, low, high, color=colour, alpha=0.18, linewidth=0)
        # A band needs two neighbours with intervals.
        known = np.pad(np.isfinite(high), 1)
        axes.vlines(places, low, np.where(known[:-2] | known[2:], np.nan, high), colour, alpha=0.18, linewidth=6)
        _draw_points(axes, list(places), points, colour, end, upright=True)
    axes.figure.get_figure(root=True).set_size_inches(3.6, 2.2)
    axes.set(ylabel=_wrap_text(axis, 28), ylim=(0, end))
    return _key(every, Patch(color="0.85"), level, end, "^")


@chart
def shares_over_time(axes: Axes, lines: Mapping[str, Sequence[Point]], level: str, axis: str = _SHARE_AXIS) -> Legend:
    """Draw a line for each group. Each point is named by its period."""
    key = _draw_bands(axes, list(lines.values()), first_day, level, axis)
    days = {first_day(point.name): point.name for points in lines.values() for point in points}
    if len(days) <= _MAX_NAMED_PERIODS:
        axes.set_xticks(
            np.array(list(days)), list(days.values()), rotation=35 if len("".join(days.values())) > 28 else 0
        )
    else:
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    return _name_series(axes, lines) + key


@chart
def shares_by_position(axes: Axes, points: Sequence[Point], level: str, axis: str = _SHARE_AXIS) -> Legend:
    """Draw the shares from the first fifth of an article to the last."""
    axes.set_xlabel("fifth of the article")
    return _draw_bands(axes, [points], str, level, axis)


@chart
def shares_by_group(axes: Axes, points: Sequence[Point], level: str, axis: str = _SHARE_AXIS) -> Legend:
    """Draw each group's share and interval in a row of its own."""
    names = _fit_names([point.name for point in points], 30)
    places, end = range(len(points)), _axis_limit(points)
    step = 0.24 + 0.16 * max((name.count("\n") for name in names), default=0)
    axes.figure.get_figure(root=True).set_size_inches(3.0, 0.5 + step * len(points))
    axes.hlines(places, *_percentages(points)[1:], color=COLOURS[0])
    _draw_points(axes, places, points, COLOURS[0], end, upright=False)
    axes.set_yticks(places, names)
    axes.set(xlabel=_wrap_text(axis, 40), xlim=(0, end), ylim=(len(points) - 0.5, -0.5))
    return _key(points, Line2D([], [], color="0.3"), level, end, ">")
