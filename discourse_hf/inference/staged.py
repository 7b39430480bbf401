"""Parquet and xlsx, which cannot be appended to. Their rows are staged in a hidden file, which can be resumed."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from ..atomic import atomic_write
from ..models.articles import Sentences
from ..models.splitting import Splitter
from ..reading.cells import as_text
from ..reading.entries import Entry
from .workbook import add_sheet, fitting, new_workbook
from .writers import TableWriter, encode

_ROW_GROUP = 20_000


class StagedWriter(TableWriter):
    """The staged file has the columns on its first line, and then an article a line, as its id and its rows."""

    def header(self) -> str:
        return json.dumps(self.columns()) + "\n"

    def article(self, entry: Entry, sentences: Sentences) -> str:
        kinds = self.column_types().values()
        rows = [
            [_text(cell) if kind is str else cell for kind, cell in zip(kinds, row, strict=True)]
            for row in self.rows(entry, sentences)
        ]
        return json.dumps([entry.id, rows]) + "\n"

    def scan(self, stream: IO[bytes]) -> Iterator[tuple[str, int]]:
        while (line := stream.readline()).endswith(b"\n"):
            yield self.key(json.loads(line)[0]), stream.tell()

    def convert(self, staged: Path, path: Path) -> None:
        with staged.open("rb") as lines:
            self.write(path, (row for line in islice(lines, 1, None) for row in json.loads(line)[1]))

    def write(self, path: Path, rows: Iterator[list[Any]]) -> None:
        raise NotImplementedError


class ParquetWriter(StagedWriter):
    def write(self, path: Path, rows: Iterator[list[Any]]) -> None:
        import pyarrow
        from pyarrow import parquet

        kinds = {int: pyarrow.int64(), float: pyarrow.float64(), str: pyarrow.string()}
        schema = pyarrow.schema([(name, kinds[kind]) for name, kind in self.column_types().items()])
        with atomic_write(path) as partial, parquet.ParquetWriter(partial, schema) as file:
            while group := list(islice(rows, _ROW_GROUP)):
                file.write_table(pyarrow.table(list(map(list, zip(*group, strict=True))), schema=schema))


class WorkbookWriter(StagedWriter):
    def write(self, path: Path, rows: Iterator[list[Any]]) -> None:
        with new_workbook(path, constant_memory=True) as workbook:
            sheet = add_sheet(workbook, "sentences", chain([self.columns()], rows))
            sheet.set_column(2, 2, 80)


def check_fits_a_sheet(entries: Iterable[Entry], keep: Iterable[str], splitter: Splitter) -> None:
    """Splitting is quick, and finds out before any tagging what would otherwise end the run at its last step."""
    names = list(keep)
    rows = (
        [_text(cell) for cell in (entry.id, sentence, entry.headline, *map(entry.kept.get, names))]
        for entry in entries
        for sentence in entry.article(splitter).sentences or [""]
    )
    for _ in fitting(chain([["id", "text", "headline", *names]], rows)):
        pass


def _text(cell: Any) -> str | None:
    """Ids and kept values differ in type from row to row, and a column has one."""
    return None if cell is None else encode(as_text(cell)).decode()
