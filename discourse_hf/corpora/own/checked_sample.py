"""A sample from `discourse-hf sample` that a person has checked."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property

from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ...results.checked import CheckedFile, read_checked
from ..base.builder import CorpusBuilder, own_source
from ..schema import Document


class Checked(CorpusBuilder):
    provenance = own_source("checked sample", "checked")
    layout = "a workbook or CSV file from discourse-hf sample, with checked_label filled in"

    def find_files(self) -> list[SourceFile]:
        if self.location.is_dir():
            raise CorpusError(f"{self.location} is a folder. Name one checked file.")
        return []

    @cached_property
    def _file(self) -> CheckedFile:
        return read_checked(self.location)

    @property
    def task_type(self) -> str:  # type: ignore[override]
        return "multilabel" if self._file.multilabel else "multiclass"

    def labels(self) -> Sequence[str]:
        return self._file.labels

    def contents(self) -> object:
        return hashlib.sha256(ascii(self._file).encode()).hexdigest()

    def read(self) -> Iterator[tuple[str, Document]]:
        for article in self._file.articles:
            self.skip("articles that are not checked yet", not article.done)
            if 0 < article.done < (length := max(article.sentences)):
                self.note(f"{article.id!r} is partly checked: {article.done} of {length} sentences are used")
        return (("train", Document(**document)) for document in self._file.documents())
