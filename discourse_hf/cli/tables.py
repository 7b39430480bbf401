"""This module formats numbers and small tables for the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from .._runtime.terminal import printable

_RARE = 5


def percent(value: float) -> str:
    """Format a fraction as a percentage with one decimal, without the sign."""
    return f"{100 * value:.1f}"


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as `1 row` or `2,000 rows`."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Print a table whose first column is aligned left and whose others are aligned right. Nothing is cut."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *others in cells:
        print(first.ljust(widths[0]), *map(str.rjust, others, widths[1:]), sep="  ")


def print_classes(title: str, scores: Mapping[str, Any]) -> None:
    """Print each class's scores, the totals with their intervals, and any cautions."""
    keys = ("precision", "recall", "f1")
    rows = [(label, *(percent(row[key]) for key in keys), row["support"]) for label, row in scores["per_class"].items()]
    totals = [
        (key.replace("_f1", "").replace("_", " "), "", "", percent(scores[key]), "") for key in scores if "f1" in key
    ]
    table = [(title, "precision", "recall", "F1", "support"), *rows, *totals]
    if by_label := scores.get("per_class_intervals"):
        spans = [" to ".join(map(percent, span)) if span else "" for span in by_label.values()]
        table = [(*row, cell) for row, cell in zip_longest(table, ["95% interval of F1", *spans], fillvalue="")]
    print_table(table)
    for name, (low, high) in scores.get("intervals", {}).items():
        print(f"{name.replace('_f1', ' F1')} {percent(scores[name])}, 95% interval {percent(low)} to {percent(high)}")
    for caution in _cautions(scores):
        print(printable(caution))


def _cautions(scores: Mapping[str, Any]) -> Iterator[str]:
    from ..training.defaults import Size

    classes = scores["per_class"].items()
    for words, labels in [
        ("Never predicted", [label for label, row in classes if row["support"] and not row["predicted"]]),
        ("Not among the scored labels, so untested", [label for label, row in classes if not row["support"]]),
        (f"Scored on fewer than {_RARE} examples", [label for label, row in classes if 0 < row["support"] < _RARE]),
    ]:
        if labels:
            yield f"{words}: {', '.join(labels)}."
    if "documents" in scores and not Size(scores["documents"], scores["support"]).is_steady:
        basis = f"{counted(scores['support'], 'sentence')} in {counted(scores['documents'], 'document')}"
        limit = "a steady score" if "intervals" in scores else "a steady score or an interval"
        yield f"These figures rest on {basis}, too few for {limit}. Training with --folds 5 scores every document."
