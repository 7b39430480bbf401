"""This module reads and writes the `.rels` files of the DISRPT shared tasks, which are tab-separated and unquoted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .errors import CorpusError
from .sources import SourceFile

# The format writes this in an empty cell, and in place of each letter of a licensed text.
BLANK = "_"
LABEL_COLUMNS = ("orig_label", "label")
_NEEDED = ("doc", "unit1_txt", "unit2_txt")
_GAP = "<*>"
_CSV_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


@dataclass(frozen=True)
class RelsRow:
    """One row of a `.rels` file. `cells` has the file's columns in their order, which differ from year to year."""

    id: str
    cells: dict[str, str]

    @property
    def units(self) -> tuple[str, str]:
        """Return the two units, untokenised if the file has them in that form."""
        first, second = (self._text(f"u{number}_raw") or self._text(f"unit{number}_txt") for number in (1, 2))
        return first, second

    @property
    def has_text(self) -> bool:
        """Return whether both units have text that is not masked with underscores."""
        return all(self.units) and bool("".join(self.units).strip(f"{BLANK} "))

    @property
    def sentences(self) -> tuple[str, str]:
        """Return the sentences in which the units lie, or empty strings if the file lacks them."""
        return self._text("unit1_sent"), self._text("unit2_sent")

    @property
    def direction(self) -> str:
        """Return the relation's direction, from the column `dir`."""
        return self.cells.get("dir", "").strip()

    @property
    def label(self) -> str:
        """Return the gold label, or an empty string if the row has none."""
        label = self.cells.get("label", "").strip()
        return "" if label == BLANK else label

    def with_label(self, label: str) -> dict[str, str]:
        """Return the cells with a predicted label. The task's scorer needs both label columns, so they are added."""
        missing = () if "label" in self.cells else (name for name in LABEL_COLUMNS if name not in self.cells)
        return self.cells | dict.fromkeys(missing, BLANK) | {"label": label if self.has_text else BLANK}

    def _text(self, column: str) -> str:
        return " ".join(self.cells.get(column, "").replace(_GAP, " ").split())


def read_rels(file: SourceFile, encoding: str | None = None) -> Iterator[RelsRow]:
    """Yield a file's rows. The label columns may be empty or absent."""
    header, *lines = (line.split("\t") for line in file.read_text(encoding=encoding).split("\n"))
    _refuse_csv_quoting([header, *lines], file)
    header = [name.strip() for name in header]
    if missing := [name for name in _NEEDED if name not in header]:
        raise CorpusError(
            f"{file}, line 1: the column {missing[0]} is missing. The first line must name the columns, separated by "
            f"tabs, and it begins with {header[0]!r:.40}. Use the file as it was published."
        )
    if len(set(header)) < len(header):
        raise CorpusError(f"{file}, line 1: two columns have the same name. Use the file as it was published.")
    for number, cells in enumerate(lines, 2):
        if not "".join(cells).strip():
            continue
        # An editor may have removed the tabs before empty labels at the end of a line.
        absent = header[len(cells) :]
        if len(cells) > len(header) or not set(absent) <= set(LABEL_COLUMNS):
            raise CorpusError(f"{file}, line {number}: {len(cells)} cells under {len(header)} columns.")
        by_column = dict(zip(header, [*cells, *(BLANK for _ in absent)], strict=True))
        yield RelsRow(f"{file.path.stem}/{number:06}", by_column)


def _refuse_csv_quoting(lines: list[list[str]], file: SourceFile) -> None:
    """Refuse a file that pandas or a spreadsheet has saved with quoted cells, since its texts would be misread.

    A unit can be a quotation. So the file counts as quoted only if every cell with a quotation mark is quoted as in a
    CSV file, and one of those cells is in the header or has a doubled mark inside it.
    """
    marked = [(number, cell) for number, cells in enumerate(lines, 1) for cell in cells if '"' in cell]
    if not all(_CSV_QUOTED.fullmatch(cell) for _, cell in marked):
        return
    for number, cell in marked:
        if number == 1 or '""' in cell[1:-1]:
            raise CorpusError(
                f"{file}, line {number}: the cell {cell!r:.40} is quoted as in a CSV file, and a .rels file has no "
                "quoting. Save it without quotes, for example with quoting=csv.QUOTE_NONE."
            )


def rels_lines(cells: dict[str, str], *, with_header: bool) -> str:
    """Return a row as a line of the file, after the header line if that is wanted."""
    header = "\t".join(cells) + "\n" if with_header else ""
    return header + "\t".join(cells.values()) + "\n"
