"""This module reads a user's own corpus from a table with a row for each sentence, paragraph or document."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import ClassVar

from ...models.splitting import SPLITTERS
from ...models.suggestions import unknown_name
from ...reading.cells import MISSING_MARKS, cell_text, is_list_of_strings, label_name, object_text, parse_list
from ...reading.columns import ColumnChoice, find_named, first_named, plain
from ...reading.errors import CorpusError
from ...reading.file_types import named_format, suffix_of
from ...reading.sentence_rows import RowColumns, group_rows, row_columns
from ...reading.sources import SourceFile
from ...reading.tables.formats import TableLayout
from ...reading.tables.records import Record, is_marker
from ..base.builder import own_source
from ..base.rows import checked_columns, is_table, missing_column, table_records
from ..base.sentences import split_text
from ..schema import NO_LABEL, split_named
from .drafts import Draft, OwnCorpus, OwnOptions, file_splits, without_rejected
from .written_labels import plain_label, repeated_passages, written_labels_in

_UNITS = ("sentence", "paragraph")
_DOCUMENTS = ("file", "blank_line", "marker")
_LABELS = ("labels", "label", "role", "tag", "tags", "class", "category")
_ROLES = ("text", "label", "id", "headline", "order", "split")
# A row is its place in the file, and its cells under their roles.
Row = tuple[str, dict[str, object]]


@dataclass(frozen=True, kw_only=True)
class TableOptions(OwnOptions):
    """The options that describe a table's columns and layout.

    Attributes:
        text_column: The column with the sentence, or with a list of sentences. By default it is found by its name, such
            as `sentences`, `text`, `sentence` or `paragraph`.
        label_column: The column with the labels. By default it is the only one named `labels`, `label`, `role`, `tag`,
            `tags`, `class` or `category`.
        id_column: The column that says which document a row belongs to. By default it is found by its name, such as
            `doc_id`. Without such a column or the option `documents`, each row is a document.
        headline_column: The column with the headline. By default it is `headline` or `title`.
        order_column: The column that numbers the sentences of a document. By default it is found by its name, such as
            `sentence_id` or `position`. Without one, the rows keep their order.
        split_column: The column that names each document's split. By default it is `split`.
        label_separators: The characters that separate several labels in one cell. By default they are the semicolon,
            the vertical bar, the comma, a line break, and a `#` that joins two labels.
        unit: What a row holds: a `sentence`, or a `paragraph`. A paragraph is split, and each of its sentences gets
            its labels.
        sheet: The sheet of a workbook. By default it is the one sheet that has the columns.
        header: Whether the table has a header row. Without one, the columns are named by their numbers, from 1.
        delimiter: The character between the cells of a text file. By default it is whichever of the tab, the comma,
            the semicolon and the vertical bar fits.
        documents: Where a document begins, if no column says so: at each `file`, after each `blank_line`, or at each
            `marker`, which is a line such as `###123`. A table that opens with a marker needs no option.
    """

    text_column: str | None = None
    label_column: str | None = None
    id_column: str | None = None
    headline_column: str | None = None
    order_column: str | None = None
    split_column: str | None = None
    label_separators: str | None = None
    unit: str = "sentence"
    sheet: str | None = None
    header: bool = True
    delimiter: str | None = None
    documents: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.unit not in _UNITS:
            raise CorpusError(unknown_name("unit", self.unit, _UNITS))
        if self.documents not in (None, *_DOCUMENTS):
            raise CorpusError(unknown_name("value of documents", self.documents, _DOCUMENTS))
        if self.documents and self.id_column:
            raise CorpusError("documents and id_column both say where a document begins. Keep one.")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise CorpusError(f"delimiter is {self.delimiter!r}; it must be one character. A tab needs no option.")


class Table(OwnCorpus):
    """Your own corpus as a table with a row for each sentence, paragraph or document.

    Rows with the same document id form one document. A document's split is given by its `split` column, by the end of
    its file's name (`roles_dev.csv`), or by its folder's name. Otherwise it is `train`.
    """

    provenance = own_source("own table", "table")
    options_class: ClassVar[type] = TableOptions
    options: TableOptions
    layout = "a CSV, TSV, text, xlsx, JSON Lines or Parquet table with a column of sentences and one of labels"

    def wants(self, file: SourceFile) -> bool:
        return is_table(file) or suffix_of(file.path.name) == ".txt"

    def tables(self) -> list[SourceFile]:
        """Return the files to read. Text files beside other tables are skipped, since they probably describe them."""
        tables = list(filter(is_table, self.files))
        if tables:
            self.skip("text files beside the tables", len(self.files) - len(tables))
        return tables or [replace(file, format="csv") for file in self.files]

    def drafts(self) -> Iterator[Draft]:
        options = self.options
        layout = TableLayout(sheet=options.sheet, header=options.header, delimiter=options.delimiter)
        splits = file_splits(self.tables())
        sizes = Counter(splits.values())
        for file, split in splits.items():
            _refuse_webanno(file)
            needed = self._named_columns() if options.text_column else ["sentence", *self._named_columns()]
            records = list(table_records(file, self._header_score, needed, **layout))
            typed = named_format(file) in ("json", "parquet")
            is_one_document = file.suffix == ".txt" and sizes[split] > 1
            yield from self.table_drafts(records, str(file.path), split, typed=typed, is_one_document=is_one_document)

    def table_drafts(
        self, records: list[Record], name: str, split: str, *, typed: bool, is_one_document: bool = False
    ) -> Iterator[Draft]:
        """Yield the documents of one table.

        A `typed` table has a null value for an empty cell, so `NA` in it is a label. With `is_one_document`, the table
        is one document, unless a column or an option tells several apart.
        """
        documents = self.options.documents or self._detect_marker(records)
        blocks = _split_documents(records, documents, name) if documents else []
        if not (records := [record for _, block in blocks for record in block] if documents else records):
            return
        names, place = checked_columns(records, self._named_columns()), records[0].place
        found = row_columns(records, self._column_choice(), order=self.options.order_column, assumed=True)
        if found is None:
            raise missing_column("sentence", names, place)
        label_column = self._label_column(names, found.text, place)
        columns = {
            "text": found.text,
            "id": found.id,
            "headline": found.headline,
            "label": label_column,
            "split": find_named(self.options.split_column or "split", names),
            "answer": find_named("answer", names),
            "statuses": find_named(f"{label_column}.status", names),
        }
        if is_one_document and not (documents or found.id):
            documents, blocks = "file", [(name, records)]
        if label_column and not self.provenance.homepage:  # a published corpus has a layout that we know
            _unwrap_labels(records, label_column)
            blocks = [(key, self._merge_codes(block, found, label_column)) for key, block in blocks]
            records = records if documents else self._merge_codes(records, found, label_column)

        def as_row(record: Record) -> Row:
            cells = {role: record.values.get(name or "") for role, name in columns.items()}
            cells |= {
                role: object_text(cells[role], columns[role] or "", record.place) for role in ("text", "headline")
            }
            if not typed and self._is_missing(cells["label"]):
                cells["label"] = None
            cells["label"] = without_rejected(self, cells["label"], answer=cells["answer"], statuses=cells["statuses"])
            return record.place, cells

        if documents:
            yield from (self._draft_from_rows(key, list(map(as_row, block)), split) for key, block in blocks)
            return
        parts, numbers = [], dict[str, int]()
        for number, record in enumerate(records, 1):
            if plain(found.text) == "sentences" or isinstance(record.values.get(found.text), list):
                place, cells = as_row(record)
                yield self._draft_from_row(place, cells, cell_text(cells["id"]) or f"{name}:{number:07}", split)
            else:
                parts.append(record)
                numbers.setdefault(record.place, number)
        if parts and not found.id:
            self.note(f"{place}: no column names the document, so each row is one. Set id_column or documents.")
        for group in group_rows(parts, found, name) if found.id else ([record] for record in parts):
            assert isinstance(group, list)
            rows = list(map(as_row, group))
            yield self._draft_from_rows(cell_text(rows[0][1]["id"]) or f"{name}:{numbers[rows[0][0]]:07}", rows, split)

    def _merge_codes(self, records: list[Record], columns: RowColumns, label_column: str) -> list[Record]:
        """Merge the rows of one passage, where a coding tool has written a row for each of the passage's codes.

        Only a multilabel task merges them. Any other task keeps the rows, with a warning.
        """
        names = [*records[0].values]
        # Each row has its own verdict.
        if any(find_named(name, names) for name in ("answer", f"{label_column}.status")):
            return records
        codes = {id(record): self._codes(record.values.get(label_column)) for record in records}
        places = [columns.order, find_named("start", names), find_named(self.options.split_column or "split", names)]
        repeats = []
        for first, repeat in repeated_passages(records, columns.text, columns.id, [*filter(None, places)]):
            given, added = ({*map(plain_label, codes[id(record)])} for record in (first, repeat))
            if given and added - given:
                repeats.append(repeat)
                codes[id(first)] += codes[id(repeat)]
                if self.task_type == "multilabel":
                    first.values[label_column] = codes[id(first)]
        if not repeats:
            return records
        found = f"{repeats[0].place}: the row repeats a passage with another label ({len(repeats)} in all)"
        if self.task_type != "multilabel":
            self.note(f"{found}. With task_type: multilabel, each passage is one sentence with all its labels")
            return records
        self.note(f"{found}; each passage is one sentence with all its labels")
        merged = set(map(id, repeats))
        return [record for record in records if id(record) not in merged]

    def _codes(self, cell: object) -> list[str]:
        """Return the codes in a cell that may be merged with those of other rows of the same passage.

        A list, or a vector of 0 and 1, already holds all of a passage's labels. The result for such a cell is empty.
        """
        labels = [] if isinstance(parse_list(cell), list) else self._labels_in(cell) or []
        is_vector = len(labels) > 1 and {*labels} <= {"0", "1"}
        return [] if is_vector else [label for label in labels if label not in (*MISSING_MARKS, NO_LABEL)]

    def _labels_in(self, cell: object) -> list[str] | None:
        return written_labels_in(cell, self.options.label_separators, self._known_names)

    def _detect_marker(self, records: list[Record]) -> str | None:
        """Return "marker" if the table's documents are separated by `###` lines, and otherwise None.

        This is assumed if the table opens with such a line, and the user has named no id column.
        """
        opens_with_one = records and len(records[0].values) == 1 and is_marker(list(records[0].values.values()))
        return "marker" if opens_with_one and not self.options.id_column else None

    def _column_choice(self) -> ColumnChoice:
        options = self.options
        return ColumnChoice(id=options.id_column, headline=options.headline_column, text=options.text_column)

    def _named_columns(self) -> list[str]:
        """Return the columns that the options name."""
        return [name for role in _ROLES if (name := getattr(self.options, f"{role}_column"))]

    def _header_score(self, cells: Sequence[str]) -> int:
        text = self._column_choice().header_score(cells) or (
            not self.options.text_column and find_named("paragraph", cells)
        )
        named = sum(find_named(name, cells) is not None for name in self._named_columns())
        return named + (1 + bool(first_named(_LABELS, cells)) if text else 0)

    def _label_column(self, names: list[str], text: str, place: str) -> str | None:
        """Return the column with the labels. A list of sentences may carry its own, and then needs none."""
        wanted: Sequence[str] = [self.options.label_column] if self.options.label_column else _LABELS
        # Where Prodigy offered a choice, the chosen labels are under `accept`.
        wanted = ["accept"] if wanted == _LABELS and {"accept", "answer"} <= set(names) else wanted
        labels = [found for name in wanted if (found := find_named(name, names))]
        if len(labels) > 1:
            raise CorpusError(f"{place}: both {labels[0]!r} and {labels[1]!r} could be the label. Set label_column.")
        if not labels and plain(text) != "sentences":
            raise CorpusError(f"{place}: there is no 'label' among {', '.join(names[:30])}. Set label_column.")
        return next(iter(labels), None)

    def _is_missing(self, cell: object) -> bool:
        """Return whether a cell such as `NA` stands for an empty one, and count it if so."""
        if (mark := cell_text(cell)) not in MISSING_MARKS or label_name(mark) in (*self._declared, *self._mapping):
            return False
        self.skip(f"labels {mark}, taken for empty cells (for a class of that name, list it in labels or label_map)")
        return True

    def _draft_from_row(self, place: str, cells: dict[str, object], key: str, split: str) -> Draft:
        """Return the document that one row holds as a list of sentences."""
        units, labels = parse_list(cells["text"]), parse_list(cells["label"])
        if isinstance(units, list) and labels is None and cells["answer"]:
            labels = [None] * len(units)
        # As `discourse-hf tag` writes them, the sentences are objects that carry their labels.
        if isinstance(units, list) and all(isinstance(unit, dict) for unit in units):
            labels = labels or [unit.get("labels", unit.get("label")) for unit in units]
            units = [unit.get("text") for unit in units]
        if not is_list_of_strings(units) or not isinstance(labels, list) or len(labels) != len(units):
            raise CorpusError(f"{place}: expected a list of sentences, and a list of labels with an entry for each.")
        draft = self._new_draft(key, place, cells, split)
        for number, (unit, cell) in enumerate(zip(units, labels, strict=True), 1):
            self._add_unit(draft, f"{place}, sentence {number}", unit, cell)
        return self._split_paragraphs(draft)

    def _draft_from_rows(self, key: str, rows: list[Row], split: str) -> Draft:
        """Return the document that these rows make up."""
        draft = self._new_draft(key, *rows[0], split)
        for place, cells in rows:
            if (other := split_named(cell_text(cells["split"]), place, otherwise=draft.split)) != draft.split:
                raise CorpusError(
                    f"{place}: the document {key!r} is in {other} here, and in {draft.split} on {draft.place}. "
                    "Keep a document in one split."
                )
            draft.headline = draft.headline or cell_text(cells["headline"])
            self._add_unit(draft, place, cells["text"], cells["label"])
        return self._split_paragraphs(draft)

    def _new_draft(self, key: str, place: str, cells: dict[str, object], split: str) -> Draft:
        split = split_named(cell_text(cells["split"]), place, otherwise=split)
        return Draft(id=key, split=split, place=place, headline=cell_text(cells["headline"]))

    def _add_unit(self, draft: Draft, place: str, text: object, cell: object) -> None:
        """Append a sentence or a paragraph to the draft, with the labels in `cell`."""
        labels = self._labels_in(cell)
        if not cell_text(text):
            if labels:
                raise CorpusError(f"{place}: the label {labels[0]!r} has no text. Add the text, or remove the label.")
            self.skip("rows without text")
            return
        draft.sentences.append(str(text) if self.options.unit == "paragraph" else cell_text(text))
        draft.labels.append(labels)
        draft.places.append(place)

    def _split_paragraphs(self, draft: Draft) -> Draft:
        """Split a draft of paragraphs into sentences. They are split as one text, as `tag` would split them."""
        if self.options.unit != "paragraph":
            return draft
        split = split_text("\n\n".join(draft.sentences), SPLITTERS[self.options.splitter])
        starts = list(accumulate((len(paragraph) + 2 for paragraph in draft.sentences), initial=0))
        rows = [bisect_right(starts, start) - 1 for start, _ in split.offsets]
        labels, places = [draft.labels[row] for row in rows], [draft.places[row] for row in rows]
        return replace(draft, sentences=split.sentences, labels=labels, places=places, paragraph=rows)


def _unwrap_labels(records: list[Record], column: str) -> None:
    """Remove the line breaks from a label cell, if another row has the same label on one line.

    In any other cell, each line is a separate label.
    """
    cells = [(record, cell) for record in records if isinstance(cell := record.values.get(column), str)]
    on_one_line = {label_name(cell) for _, cell in cells if len(cell.splitlines()) == 1}
    for record, cell in cells:
        if len(cell.splitlines()) > 1 and label_name(cell) in on_one_line:
            record.values[column] = cell_text(cell)


def _refuse_webanno(file: SourceFile) -> None:
    with file.open() as stream:
        if b"#FORMAT=WebAnno" in stream.read(64).replace(b"\0", b""):
            raise CorpusError(
                f"{file} is WebAnno TSV, with a row for each token. Export the project as brat, and read it as the "
                "corpus brat; or convert it to a CSV with a row for each sentence."
            )


def _split_documents(records: list[Record], documents: str, name: str) -> list[tuple[str, list[Record]]]:
    """Return each document's id and its rows, where the file's layout and not a column tells them apart."""
    blocks: list[tuple[str, list[Record]]] = []
    for record in records:
        cells = list(record.values.values())
        marks = documents == "marker" and is_marker(cells)
        if marks or not blocks or (documents == "blank_line" and record.after_blank_row):
            given = "".join(map(cell_text, cells)).strip("# ") if marks else ""
            blocks.append((given or (name if documents == "file" else f"{name}:{len(blocks) + 1:07}"), []))
        if not marks:
            blocks[-1][1].append(record)
    return [block for block in blocks if block[1]]
