"""This module reads an output of `discourse-hf tag` as a corpus, so that a tagger can learn from another labeller."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from ...models.suggestions import unknown_name
from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ...results.frames import text_of
from ...results.label_columns import UNLABELLED, Head
from ...results.tagged_files import read_pieces, run_of
from ...results.tags import label_indices, labels_in_cell
from ..base.builder import CorpusBuilder, own_source
from ..schema import Document

# A sentence is its text and its labels, which are None if it is unlabelled.
_Sentence = tuple[str, list[str] | None]


class TaggedOutput(CorpusBuilder):
    """A file that `discourse-hf tag` wrote, such as one with a language model's labels.

    The first head's labels are read, and all of it is the training split. The record of the run gives the set of labels
    and the task type.
    """

    provenance = own_source("tagged file", "tagged")
    layout = "a CSV, JSON Lines, Parquet or xlsx file that discourse-hf tag wrote"

    def find_files(self) -> list[SourceFile]:
        return []

    @property
    def task_type(self) -> str:  # type: ignore[override]
        return "multilabel" if self._head.multilabel else "multiclass"

    def labels(self) -> Sequence[str]:
        return self._head.labels

    def contents(self) -> object:
        digest = hashlib.sha256(ascii(self._head).encode())
        for document in self._documents:
            digest.update(ascii(document).encode())
        return digest.hexdigest()

    def read(self) -> Iterator[tuple[str, Document]]:
        labels = [labels for document in self._documents for labels in document.labels]
        if unlabelled := labels.count(None):
            self.note(f"{unlabelled:,} of {len(labels):,} sentences are unlabelled, and are only read as context")
        for document in self._documents:
            if any(labels is not None for labels in document.labels):
                yield "train", document
            else:
                self.skip("articles without a labelled sentence")

    @cached_property
    def _head(self) -> Head:
        record = run_of(self.path)
        if record is None or record.kind != "sentences":
            raise CorpusError(
                f"{self.location} is not {self.layout}, or has lost the record of its run. Name that file, with its "
                ".run-record beside it if it has one. For any other table, use the corpus `table`."
            )
        head = record.tasks[0]
        return Head("", tuple(head["labels"]), multilabel=head["type"] == "multilabel")

    @cached_property
    def _documents(self) -> list[Document]:
        """Return the articles with their sentences in order, even if a spreadsheet has sorted the rows."""
        needed = ("id", "sentence", "text", self._head.label_column)
        headlines: dict[str, str] = {}
        articles: dict[str, dict[int, _Sentence]] = {}
        occurrences = Counter[tuple[str, int]]()
        for piece in read_pieces(self.path):
            for place, row in zip(piece.index, piece.to_dict("records"), strict=True):
                cells = {str(name): text_of(cell) for name, cell in row.items()}
                # An article without sentences has one row, without a number.
                if cells.get("sentence") == cells.get("text") == "":
                    articles.setdefault(cells.get("id", ""), {})
                    continue
                where = place if isinstance(place, str) else f"{self.location}, row {place}"
                if missing := [name for name in needed if name not in cells]:
                    raise CorpusError(f"{where}: there is no column {missing[0]!r}. Restore it, or tag again.")
                if (number := _whole_number(cells["sentence"])) is None:
                    raise CorpusError(f"{where}: {cells['sentence']!r:.40} is not a sentence's number. Restore it.")
                # `tag` accepts several articles with one id, and a corpus does not.
                occurrences[cells["id"], number] += 1
                repeat = occurrences[cells["id"], number]
                key = cells["id"] if repeat == 1 else f"{cells['id']} (article {repeat} with this id)"
                headlines.setdefault(key, cells.get("headline", ""))
                articles.setdefault(key, {})[number] = (cells["text"], self._labels_of(cells, where))
        return [
            Document(
                id=key,
                headline=headlines.get(key, ""),
                sentences=[sentences[number][0] for number in sorted(sentences)],
                labels=[sentences[number][1] for number in sorted(sentences)],
            )
            for key, sentences in articles.items()
        ]

    def _labels_of(self, cells: dict[str, str], where: str) -> list[str] | None:
        """Return a row's labels. An empty cell of a multilabel head means that none applies, unless it is marked."""
        head, cell = self._head, cells[self._head.label_column]
        # A label that someone has filled in counts, whatever the mark says.
        if not cell and _whole_number(cells.get(UNLABELLED, "")) == 1:
            return None
        written = labels_in_cell(cell, head)
        if written is None:
            return None
        columns = label_indices(written, head)
        if columns is None:
            raise CorpusError(f"{where}: {unknown_name('label', cell, head.labels)}")
        return [head.labels[column] for column in sorted(set(columns))]


def _whole_number(cell: str) -> int | None:
    """Return a cell's whole number. pandas writes `1.0` in a column that has an empty cell."""
    digits = cell.removesuffix(".0")
    return int(digits) if digits.isdecimal() else None
