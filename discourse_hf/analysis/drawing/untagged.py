"""This module reads and splits untagged articles as `tag` does, so that a sample of them fits its output later."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import pandas as pd

from ...models.errors import UserError
from ...models.language_id import language_of
from ...models.splitting import Splitter
from ...reading.articles import ReadOptions, frame_entries, read_entries
from ...reading.entries import Entry
from ...reading.errors import CorpusError
from ...reading.inputs import find_inputs
from ...reading.tables.records import BadRecord
from ...results.codebook import Codebook
from ...results.frames import text_of
from ...results.label_columns import Head
from ...results.own_files import is_own_file
from ...results.parts import check_not_cut_off
from ...results.tagged_files import Source, read_pieces
from ...results.tags import label_indices, labels_in_cell
from .designs import is_language_column

_ARTICLES = 500
# The tagger reads this many sentences to identify an article's language.
_LANGUAGE_SENTENCES = 20


def is_labelled_table(source: Source, codebook: Codebook, encoding: str | None) -> bool:
    """Return whether a source has numbered sentences, or whole documents with the codebook's labels."""
    with suppress(ValueError, StopIteration):
        piece = next(read_pieces(source, None, encoding))
        if {"id", "sentence", "text"} <= {*piece}:
            return True
        head = Head("", codebook.labels, codebook.multilabel)
        if {"id", "text", head.label_column} <= {*piece}:
            given = [labels_in_cell(text_of(cell), head) for cell in piece[head.label_column]]
            known = [label_indices(labels, head) is not None for labels in given if labels]
            return 2 * sum(known) > len(known)
    return False


@dataclass(frozen=True)
class Untagged:
    """A frame, a file or a folder of articles, and the options for reading it."""

    source: Source
    options: ReadOptions
    splitter: Splitter
    input_format: str | None

    @cached_property
    def detected_columns(self) -> list[str]:
        """Return the kept column `language` if the articles lack it. It is then detected, as `tag` does."""
        names = list(filter(is_language_column, self.options.columns.keep))
        # Reading fails on a table without that column. Any other fault shows again when the articles are read.
        with suppress(CorpusError, StopIteration):
            if names and text_of(next(self._entries(self.options)).kept[names[0]]):
                return []
        return names

    def pieces(self, ids: Collection[str] | None = None) -> Iterator[pd.DataFrame]:
        """Yield the sentences as DataFrames without labels, in the same layout as `read_pieces`."""
        keep = tuple(name for name in self.options.columns.keep if name not in self.detected_columns)
        options = replace(self.options, columns=replace(self.options.columns, keep=keep))
        entries = (entry for entry in self._entries(options) if ids is None or text_of(entry.id) in ids)
        while batch := list(islice(entries, _ARTICLES)):
            yield pd.DataFrame([row for entry in batch for row in self._rows(entry)], dtype=object)

    def _rows(self, entry: Entry) -> Iterator[dict[str, object]]:
        article = entry.article(self.splitter)
        kept = entry.kept
        if self.detected_columns:
            language = language_of(" ".join(article.sentences[:_LANGUAGE_SENTENCES]))
            kept = kept | dict.fromkeys(self.detected_columns, language)
        for number, text in enumerate(article.sentences, 1) if article.sentences else [(None, "")]:
            own = {"id": entry.id, "sentence": number, "text": text, "headline": article.headline}
            yield own | {f"article_{name}" if name in own else name: value for name, value in kept.items()}

    def _entries(self, options: ReadOptions) -> Iterator[Entry]:
        """Read the articles. A bad record is an error, since a sample stands for the whole archive."""
        with tempfile.TemporaryDirectory() as scratch:
            if isinstance(self.source, pd.DataFrame):
                found = frame_entries(self.source, options)
            else:
                check_not_cut_off(Path(self.source))
                if not (Path(self.source).is_file() or Path(self.source).is_dir()):
                    raise UserError(f"{self.source} does not exist. Name a saved file, or a folder of articles.")
                files = find_inputs(
                    [str(self.source)], scratch=Path(scratch), input_format=self.input_format, is_own=is_own_file
                )
                found = read_entries(files, options)
            for entry in found:
                if isinstance(entry, BadRecord):
                    raise UserError(f"{entry} Mend or remove it, since a sample stands for every article.")
                yield entry
