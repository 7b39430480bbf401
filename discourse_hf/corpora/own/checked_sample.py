"""This module reads, as a corpus, the samples from `discourse-hf sample` that people have wholly or partly checked."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ...models.suggestions import unknown_name
from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ...results.checked import read_checked
from ...results.checked_labels import CheckedFile, documents_in, in_order_of_time
from ...results.codebook import Codebook
from ..base.builder import CorpusBuilder, own_source
from ..base.rows import is_table
from ..schema import Document


@dataclass(frozen=True, kw_only=True)
class CheckedOptions:
    """The options of a checked sample.

    Attributes:
        head: The name of a head that was added with `sample --cross`. By default, the first head's labels are read.
        sheet: The sheet to read, if a workbook has several with checked labels.
    """

    head: str = ""
    sheet: str | None = None


class Checked(CorpusBuilder):
    """Your own corpus as one or more samples that `discourse-hf sample` drew and someone has checked.

    All of it is the training split. Sentences that nobody has checked are only read as context. Where two files differ
    on a sentence, the later label is used.
    """

    provenance = own_source("checked sample", "checked")
    options_class = CheckedOptions
    options: CheckedOptions
    layout = "a workbook or CSV file from discourse-hf sample with checked_label filled in, or a folder of them"

    def wants(self, file: SourceFile) -> bool:
        return is_table(file) and not file.member

    def find_files(self) -> list[SourceFile]:
        return super().find_files() if self.path.is_dir() else []

    @cached_property
    def _checked(self) -> list[CheckedFile]:
        paths = [file.container for file in self.files] or [self.path]
        return [read_checked(path, sheet=self.options.sheet) for path in paths]

    @cached_property
    def _codebook(self) -> Codebook:
        """Return the codebook of the chosen head, and refuse files that have different labels."""
        codebooks = []
        for file in self._checked:
            by_name = {codebook.name: codebook for codebook in file.codebooks}
            if self.options.head not in by_name:
                raise CorpusError(f"{file.name}: {unknown_name('head', self.options.head, filter(None, by_name))}")
            codebooks.append(codebook := by_name[self.options.head])
            if {*codebook.labels} != {*codebooks[0].labels}:
                raise CorpusError(f"{self._checked[0].name} and {file.name} have different labels. Keep one scheme.")
        return max(codebooks, key=lambda codebook: codebook.multilabel)

    @property
    def task_type(self) -> str:  # type: ignore[override]
        return "multilabel" if self._codebook.multilabel else "multiclass"

    def labels(self) -> Sequence[str]:
        return self._codebook.labels or sorted(
            set().union(*(file.labels_given(self._codebook.name) for file in self._checked))
        )

    def contents(self) -> object:
        return hashlib.sha256(ascii(self._checked).encode()).hexdigest()

    def read(self) -> Iterator[tuple[str, Document]]:
        documents = [Document(**document) for document in documents_in(self._checked, self.options.head)]
        keys = {article.key for file in self._checked for article in file.articles}
        self.skip("articles that are not checked yet", len(keys) - len(documents))
        if context := sum(labels is None for document in documents for labels in document.labels):
            self.note(f"{context:,} sentences without a label are only read as context")
        versions: dict[tuple[str, int], set[frozenset[str]]] = {}
        for _, article, number, sentence in in_order_of_time(self._checked):
            if (labels := sentence.labels.get(self.options.head)) is not None:
                versions.setdefault((article.key, number), set()).add(frozenset(labels))
        if differing := sum(len(labels) > 1 for labels in versions.values()):
            self.note(f"the files differ on {differing:,} sentences, which get the later label")
        return (("train", document) for document in documents)
