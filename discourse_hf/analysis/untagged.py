"""Articles that no model has tagged, read and split as `tag` would, so that a sample of them fits its output later."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from ..models.errors import UserError
from ..models.splitting import Splitter
from ..reading.articles import ReadOptions, read_entries, table_entries
from ..reading.columns import ColumnChoice
from ..reading.entries import Entry
from ..reading.inputs import find_inputs
from ..reading.tables.records import BadRecord, Record, Table
from ..results.frames import text_of
from ..results.parts import check_not_cut_off
from ..results.tagged_files import Source, read_pieces

_ARTICLES = 500


def has_sentence_rows(source: Source) -> bool:
    """Whether it is a table with numbered sentences, as an output of `tag` is."""
    with suppress(ValueError, StopIteration):
        return {"id", "sentence", "text"} <= {*next(read_pieces(source))}
    return False


@dataclass(frozen=True)
class Untagged:
    source: Source
    options: ReadOptions
    splitter: Splitter
    input_format: str | None

    def pieces(self, ids: Collection[str] | None = None) -> Iterator[pd.DataFrame]:
        """As `read_pieces` gives those of a tagged file, without any labels."""
        entries = (entry for entry in self._entries() if ids is None or text_of(entry.id) in ids)
        while batch := list(islice(entries, _ARTICLES)):
            yield pd.DataFrame([row for entry in batch for row in self._rows(entry)], dtype=object)

    def _rows(self, entry: Entry) -> Iterator[dict[str, object]]:
        article = entry.article(self.splitter)
        for number, text in enumerate(article.sentences, 1) if article.sentences else [(None, "")]:
            own = {"id": entry.id, "sentence": number, "text": text, "headline": article.headline}
            yield own | {f"article_{name}" if name in own else name: value for name, value in entry.kept.items()}

    def _entries(self) -> Iterator[Entry]:
        """A bad record is an error, since a sample stands for the whole archive."""
        with tempfile.TemporaryDirectory() as scratch:
            if isinstance(self.source, pd.DataFrame):
                found = table_entries(Table(_records(self.source), "the frame"), self.options.columns)
            else:
                check_not_cut_off(Path(self.source))
                if not (Path(self.source).is_file() or Path(self.source).is_dir()):
                    raise UserError(f"{self.source} does not exist. Name a saved file, or a folder of articles.")
                files = find_inputs([str(self.source)], scratch=Path(scratch), input_format=self.input_format)
                found = read_entries(files, self.options)
            for entry in found:
                if isinstance(entry, BadRecord):
                    raise UserError(f"{entry} Mend or remove it, since a sample stands for every article.")
                yield entry


def _records(frame: pd.DataFrame) -> Iterator[Record]:
    """Without ids the articles are numbered from 1, as `to_frame` numbers them."""
    has_ids = ColumnChoice().find("id", list(map(str, frame)), "the frame")
    for number, row in enumerate(frame.rename(columns=str).to_dict("records"), 1):
        cells = {name: cell.tolist() if isinstance(cell, np.ndarray) else cell for name, cell in row.items()}
        yield Record(f"the frame, row {number}", cells if has_ids else {"id": number, **cells})
