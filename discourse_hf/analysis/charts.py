"""The charts of the report on shares. Each shows one label, and a hollow mark is a share that is not corrected."""

from collections.abc import Sequence
from datetime import date
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from ..evaluation.report.svg import chart
from .dates import first_day
from .study import GroupShares

# Groups' shares, each under its name on the axis.
Points = Sequence[tuple[str, GroupShares]]
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d", "#555555")
_MOST_NAMED_PERIODS = 8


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
