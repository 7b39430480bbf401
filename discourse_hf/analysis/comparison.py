"""The difference between two groups' shares."""

import logging
from collections.abc import Sequence

import pandas as pd

from ..models.suggestions import unknown_name
from ..reading.cells import cell_text
from .estimators import difference
from .groups import Groups
from .study import GroupShares

logger = logging.getLogger(__name__)


def compared_column(groups: Groups, pair: Sequence[object]) -> tuple[str, str, str]:
    """The column in which the two groups differ, and their values there."""
    if groups.values.columns.empty or len(pair) != 2 or pair[0] == pair[1]:
        raise ValueError("--compare takes two values of a column in --by, as in --by outlet --compare Herald,Post.")
    first, second = map(cell_text, pair)
    fitting = [name for name, values in groups.values.items() if {first, second} <= {*values}]
    if len(fitting) > 1:
        raise ValueError(f"both {fitting[0]} and {fitting[1]} have {first!r} and {second!r}. Group by one of them.")
    if not fitting:
        known = set(groups.values.to_numpy().ravel())
        if unknown := [value for value in (first, second) if value not in known]:
            raise ValueError(f"--compare: {unknown_name('group', unknown[0], known)}")
        raise ValueError(f"--compare: {first!r} and {second!r} belong to different columns. Take both from one.")
    return str(fitting[0]), first, second


def differences(
    groups: Groups, results: Sequence[GroupShares], labels: Sequence[str], pair: Sequence[object]
) -> pd.DataFrame:
    """The first minus the second, within each value of any other column of the groups."""
    column, first, second = compared_column(groups, pair)
    others = groups.values.drop(columns=column)
    sides: dict[tuple[str, ...], dict[str, GroupShares]] = {}
    for result in results:
        if (value := groups.values[column][result.group]) in (first, second):
            sides.setdefault(tuple(others.iloc[result.group]), {})[value] = result
    rows = []
    for within, found in sides.items():
        place = f" in {', '.join(within)}" if within else ""
        if len(found) < 2:
            logger.warning("only %s has articles%s, so there is no difference to give", *found, place)
            continue
        a, b = found[first], found[second]
        if a.method != b.method:
            logger.warning(
                "only one of %s and %s is corrected%s, so the model's shares are compared", first, second, place
            )
        gap = difference(a.best, b.best) if a.method == b.method else difference(a.model, b.model)
        method = a.method if a.method == b.method else "model"
        figures = zip(labels, gap.share, gap.low, gap.high, strict=True)
        rows += [(*within, first, second, *row, method) for row in figures]
    if not rows:
        raise ValueError(f"--compare: {first} and {second} never have the same {', '.join(others)}. Group by less.")
    own = ["first", "second", "label", "difference", "low", "high", "method"]
    return pd.DataFrame(rows, columns=[f"article_{name}" if name in own else name for name in others] + own)
