"""This module formats numbers and small tables for the terminal."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from .._runtime.terminal import printable
from ..evaluation.score_types import Scores

_RARE = 5
# This says what is scored in a corpus of each schema.
_UNITS = {"documents": "sentence", "pairs": "pair", "parses": "relation"}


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


def print_classes(title: str, scores: Scores, schema: str, *, is_cross_validated: bool = False) -> None:
    """Print each class's scores, the totals with their intervals, and any cautions. `schema` is the corpus's."""
    rows = [
        (label, percent(row["precision"]), percent(row["recall"]), percent(row["f1"]), row["support"])
        for label, row in scores["per_class"].items()
    ]
    figures = {key: value for key, value in scores.items() if isinstance(value, int | float)}
    f1_scores = {key: value for key, value in figures.items() if "f1" in key}
    totals = [(key.replace("_f1", "").replace("_", " "), "", "", percent(f1), "") for key, f1 in f1_scores.items()]
    table: list[tuple[object, ...]] = [(title, "precision", "recall", "F1", "support"), *rows, *totals]
    if by_label := scores.get("per_class_intervals"):
        spans = [" to ".join(map(percent, span)) if span else "" for span in by_label.values()]
        table = [(*row, cell) for row, cell in zip_longest(table, ["95% interval of F1", *spans], fillvalue="")]
    print_table(table)
    for name, (low, high) in scores.get("intervals", {}).items():
        interval = f"{percent(low)} to {percent(high)}"
        print(f"{name.replace('_f1', ' F1')} {percent(figures[name])}, 95% interval {interval}")
    for caution in _cautions(scores, schema, suggests_folds=schema != "parses" and not is_cross_validated):
        print(printable(caution))


def _cautions(scores: Scores, schema: str, *, suggests_folds: bool) -> Iterator[str]:
    """Yield what a reader of the scores might overlook."""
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
        basis = f"{counted(scores['support'], _UNITS[schema])} in {counted(scores['documents'], 'document')}"
        limit = "a steady score" if "intervals" in scores else "a steady score or an interval"
        advice = " Training with --folds 5 scores every document." if suggests_folds else ""
        yield f"These figures rest on {basis}, too few for {limit}.{advice}"
