"""The user's own corpus as a table, with a row for each sentence, paragraph or document."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ...models.splitting import SPLITTERS
from ...models.suggestions import unknown_name
from ...reading.articles import parse_list
from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ...reading.tables.formats import TABLE_FORMATS
from ..base.builder import own_source, split_of_table
from ..base.rows import Needed, Row, cell_text, first_of, table_rows
from ..base.sentences import split_text
from ..labelling.labels import labels_in
from ..schema import split_named
from .builder import Draft, OwnCorpus, OwnOptions, wanted_column

_UNITS = ("sentence", "paragraph")
_USUAL = {
    "text": ("sentences", "text", "sentence_text", "sentence", "paragraph"),
    "label": ("labels", "label", "role", "tag", "tags", "class", "category"),
    "id": ("doc_id", "document_id", "article_id", "story_id", "doc", "document", "article", "file", "id"),
    "headline": ("headline", "title"),
    "order": ("sentence_index", "sentence_number", "sent_idx", "position"),
    "split": ("split",),
}


@dataclass(frozen=True, kw_only=True)
class TableOptions(OwnOptions):
    text_column: str | None = None
    label_column: str | None = None
    id_column: str | None = None
    headline_column: str | None = None
    order_column: str | None = None
    split_column: str | None = None
    label_separators: str = ";|,"
    unit: str = "sentence"
    sheet: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.unit not in _UNITS:
            raise CorpusError(unknown_name("unit", self.unit, _UNITS))


class Table(OwnCorpus):
    provenance = own_source("own table", "table")
    options_class: ClassVar[type] = TableOptions
    layout = "a CSV, TSV, xlsx, JSON Lines or Parquet table with a column of sentences and one of labels"

    def wants(self, file: SourceFile) -> bool:
        return file.path.suffix.lower() in TABLE_FORMATS

    def drafts(self) -> Iterator[Draft]:
        for file in filter(lambda file: Table.wants(self, file), self.files):
            rows = table_rows(file, self.needed(), self.options.sheet)
            yield from self.table_drafts(rows, str(file.path), split_of_table(file))

    def needed(self) -> Needed:
        chosen = [role for role in _USUAL if role == "text" or getattr(self.options, f"{role}_column")]
        return [self._names(role) for role in chosen]

    def table_drafts(self, rows: Iterable[Row], name: str, split: str) -> Iterator[Draft]:
        """Rows with one id are one document, wherever they stand. An empty id continues the document above."""
        groups: dict[str, list[Row]] = {}
        key, column = "", dict[str, str | None]()
        for number, (place, row) in enumerate(rows, 1):
            if number == 1:
                column = self._columns(place, row)
            cells = {role: row.get(found or "") for role, found in column.items()}
            if column["text"] == "sentences" or isinstance(cells["text"], list):
                yield self._whole(place, cells, cell_text(cells["id"]) or f"{name}:{number:07}", split)
                continue
            if number == 1 and not column["id"]:
                self.note(f"{place}: no column names the document, so each row is one. id_column can name it.")
            key = cell_text(cells["id"]) or (key if column["id"] and key else f"{name}:{number:07}")
            groups.setdefault(key, []).append((place, cells))
        for key, group in groups.items():
            yield self._joined(key, group, split)

    def _names(self, role: str) -> Sequence[str]:
        return wanted_column(getattr(self.options, f"{role}_column"), _USUAL[role])

    def _columns(self, place: str, row: dict[str, Any]) -> dict[str, str | None]:
        column = {role: first_of(self._names(role), row) for role in _USUAL}
        labels = [name for name in self._names("label") if name in row]
        if len(labels) > 1:
            raise CorpusError(f"{place}: both {labels[0]!r} and {labels[1]!r} could be the label. Set label_column.")
        if not labels and column["text"] != "sentences":
            raise CorpusError(f"{place}: there is no 'label' among {', '.join(row)}. Set label_column.")
        return column

    def _whole(self, place: str, cells: dict[str, Any], key: str, split: str) -> Draft:
        units, labels = parse_list(cells["text"]), parse_list(cells["label"])
        # As `discourse-hf tag` writes them, the sentences are objects that carry their labels.
        if isinstance(units, list) and all(isinstance(unit, dict) for unit in units):
            labels = labels or [unit.get("labels", unit.get("label")) for unit in units]
            units = [unit.get("text") for unit in units]
        is_text = isinstance(units, list) and all(isinstance(unit, str) for unit in units)
        if not is_text or not isinstance(labels, list) or len(labels) != len(units):
            raise CorpusError(f"{place}: expected a list of sentences, and a list of labels with an entry for each.")
        draft = self._draft(key, place, cells, split)
        for number, (unit, cell) in enumerate(zip(units, labels, strict=True), 1):
            self._add(draft, f"{place}, sentence {number}", unit, cell)
        return draft

    def _joined(self, key: str, rows: list[Row], split: str) -> Draft:
        draft = self._draft(key, *rows[0], split)
        for place, cells in sorted(rows, key=_position):
            if (other := split_named(cell_text(cells["split"]), place, otherwise=draft.split)) != draft.split:
                raise CorpusError(
                    f"{place}: the document {key!r} is in {other} here, and in {draft.split} on {draft.place}. "
                    "Keep a document in one split."
                )
            draft.headline = draft.headline or cell_text(cells["headline"])
            self._add(draft, place, cells["text"], cells["label"])
        return draft

    def _draft(self, key: str, place: str, cells: dict[str, Any], split: str) -> Draft:
        split = split_named(cell_text(cells["split"]), place, otherwise=split)
        paragraph = list[int]() if self.options.unit == "paragraph" else None
        return Draft(id=key, split=split, place=place, headline=cell_text(cells["headline"]), paragraph=paragraph)

    def _add(self, draft: Draft, place: str, text: Any, cell: Any) -> None:
        labels = labels_in(cell, self.options.label_separators)
        if not cell_text(text):
            if labels:
                raise CorpusError(f"{place}: the label {labels[0]!r} has no text. Add the text, or remove the label.")
            self.skip("rows without text")
            return
        sentences = [cell_text(text)]
        if draft.paragraph is not None:
            sentences = split_text(str(text), SPLITTERS[self.options.splitter]).sentences
            draft.paragraph += [draft.paragraph[-1] + 1 if draft.paragraph else 0] * len(sentences)
        draft.sentences += sentences
        draft.labels += [labels] * len(sentences)
        draft.places += [place] * len(sentences)


def _position(row: Row) -> float:
    place, cells = row
    try:
        return 0 if cells["order"] is None else float(cells["order"])
    except (ValueError, TypeError):
        raise CorpusError(f"{place}: the sentence's position is {cells['order']!r:.30}. Give a number.") from None
