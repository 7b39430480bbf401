"""Numbers and small tables for the terminal."""

from collections.abc import Sequence

from ..terminal import printable


def percent(value: float) -> str:
    return f"{100 * value:.1f}"


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """The first column is aligned left and the others right. Nothing is cut to fit the terminal."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *others in cells:
        print(first.ljust(widths[0]), *map(str.rjust, others, widths[1:]), sep="  ")
