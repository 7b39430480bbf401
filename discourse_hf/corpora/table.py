"""The user's own corpus, as JSON Lines in the documents schema."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .builder import CorpusBuilder, Provenance
from .errors import CorpusError, unknown_name
from .files import SourceFile
from .formats.decoding import decode
from .schema import Document, split_named

_TYPES = ("multiclass", "multilabel")


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    task_type: str = "multiclass"
    label_column: str = "labels"

    def __post_init__(self) -> None:
        if self.task_type not in _TYPES:
            raise CorpusError(unknown_name("task_type", self.task_type, _TYPES))


class Table(CorpusBuilder):
    provenance = Provenance(
        title="Own table",
        credit="See the table's source",
        homepage="",
        terms="Those of the table's source.",
        folder="table",
        downloads=(),
    )
    options_class = TableOptions
    layout = "a .jsonl file with 'sentences' and 'labels' on each line"

    @property
    def task_type(self) -> str:  # type: ignore[override]
        return str(self.options.task_type)

    def wants(self, file: SourceFile) -> bool:
        return file.path.suffix.lower() == ".jsonl"

    def labels(self) -> Sequence[str]:
        return sorted(
            {label for _, document in self._documents for labels in document.labels for label in labels or ()}
        )

    def read(self) -> Iterator[tuple[str, Document]]:
        return iter(self._documents)

    @cached_property
    def _documents(self) -> list[tuple[str, Document]]:
        documents: list[tuple[str, Document]] = []
        places: dict[str, str] = {}
        for file in self.files:
            for number, line in enumerate(decode(file.read_bytes(), str(file)).split("\n"), 1):
                if line.strip():
                    place = f"{file}, line {number}"
                    split, document = self._document(line, file, f"{file.path.stem}:{len(documents) + 1:07}", place)
                    if places.setdefault(document.id, place) != place:
                        raise CorpusError(
                            f"{place}: the id {document.id!r} is also on {places[document.id]}. Keep one."
                        )
                    documents.append((split, document))
        return documents

    def _document(self, line: str, file: SourceFile, default_id: str, place: str) -> tuple[str, Document]:
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise CorpusError(f"{place}: not valid JSON ({error}). Write one object a line.") from error
        column = self.options.label_column
        sentences, labels = (row.get(key) if isinstance(row, dict) else None for key in ("sentences", column))
        if not _is_strings(sentences) or not isinstance(labels, list) or len(labels) != len(row["sentences"]):
            raise CorpusError(
                f"{place}: expected 'sentences', a list of strings, and {column!r}, with an entry for each."
            )
        labels = [[entry] if isinstance(entry, str) else entry for entry in labels]
        for number, entry in enumerate(labels, 1):
            if entry is not None and not (_is_strings(entry) and all(entry)):
                raise CorpusError(f"{place}, sentence {number}: a label is a name, a list of names, or null.")
            if entry is not None and self.task_type == "multiclass" and len(entry) != 1:
                raise CorpusError(
                    f"{place}, sentence {number}: {len(entry)} labels. Give one, or set task_type: multilabel."
                )
        split = split_named(row.get("split"), place, file_name=file.path.stem)
        identifier, headline = str(row.get("id", default_id)), str(row.get("headline") or "")
        return split, Document(id=identifier, headline=headline, sentences=row["sentences"], labels=labels)


def _is_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
