"""This module reads a user's own corpus from spans that were annotated in brat, doccano or Label Studio."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from ...models.splitting import SPLITTERS
from ...models.suggestions import unknown_name
from ...reading.cells import cell_text
from ...reading.errors import CorpusError
from ...reading.file_types import named_format
from ...reading.sources import SourceFile
from ...reading.tables.records import Record
from ..base.builder import own_source, split_of
from ..base.rows import table_records
from ..base.sentences import split_text
from ..formats.standoff import (
    COUNTINGS,
    Controls,
    Mark,
    best_countings,
    convert_offsets,
    doccano_marks,
    label_studio_annotations,
    label_studio_marks,
    parse_text_bounds,
)
from ..labelling.projection import coverage
from ..schema import split_named
from .drafts import Draft, OwnCorpus, OwnOptions, file_splits

_FILE_ADDRESS = re.compile(r"(?:/data/|/storage-data/|(?:https?|s3|gs|azure-blob)://)[^\n]*\.\w{2,4}(?:\?\S*)?")


class Brat(OwnCorpus):
    """Your own corpus as a brat project, in which each text has an `.ann` file of labelled spans.

    The text is split into sentences, and a sentence gets the label of each span that touches it. In a multiclass task,
    the label that covers most of the sentence wins.
    """

    provenance = own_source("brat", "brat")
    layout = "NAME.txt files, each with its NAME.ann"

    def wants(self, file: SourceFile) -> bool:
        return file.suffix in (".ann", ".txt")

    def drafts(self) -> Iterator[Draft]:
        every_text = [file for file in self.files if file.suffix == ".txt"]
        texts = {file.path.with_suffix(".txt"): file for file in every_text}
        self.skip("texts whose name differs from another's only in its extension's case", len(every_text) - len(texts))
        for file in self.files:
            if file.suffix == ".ann":
                if (source := texts.pop(file.path.with_suffix(".txt"), None)) is None:
                    raise CorpusError(f"{file} has no text beside it. Add {file.path.stem}.txt.")
                yield self._document(file, source)
        self.skip("texts without an .ann file", len(texts))

    def _document(self, file: SourceFile, source: SourceFile) -> Draft:
        marks = [
            Mark(bound.label, bound.spans, bound.text, f"{file}, line {bound.line}")
            for bound in parse_text_bounds(file.read_text(), str(file))
        ]
        # Saving a text again can add a byte-order mark or carriage returns that the offsets do not count.
        stored = source.read_text(keep_offsets=True)
        readings = [stored, stored.removeprefix("\ufeff"), source.read_text()]
        text = max(readings, key=lambda reading: sum(mark.fits(reading) for mark in marks))
        name = "/".join(file.path.with_suffix("").parts[1:])
        return self.from_marks(Draft(id=name, split=split_of(file), place=str(file)), text, marks)


@dataclass(frozen=True, kw_only=True)
class ExportOptions(OwnOptions):
    """The options that say where an export keeps its text and labels, and how its offsets count characters.

    Attributes:
        text_column: The key that holds the text. It must hold the text itself, and not the path of an uploaded file.
        label_column: The key that holds doccano's spans, or the name of a control in Label Studio. By default it is
            doccano's `label`, `labels` or `entities`, and Label Studio's only control with spans, or its only control.
        offsets: How the offsets count: `characters`, `utf-16` (an emoji counts as two), `lf` (a Windows line ending
            counts as one) or `utf-16-lf`. By default, each document is read in the way that fits its text.
    """

    text_column: str = "text"
    label_column: str | None = None
    offsets: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.offsets not in (None, *COUNTINGS):
            raise CorpusError(unknown_name("way to count offsets", self.offsets, COUNTINGS))


class ToolExport(OwnCorpus):
    """The base class of the builders for an annotation tool's JSON export. A subclass implements `marks`."""

    options_class = ExportOptions
    options: ExportOptions

    def wants(self, file: SourceFile) -> bool:
        return named_format(file) == "json"

    def marks(self, record: Record) -> list[Mark]:
        """Return the labelled spans of one record."""
        raise NotImplementedError

    def records(self, file: SourceFile) -> Iterator[Record]:
        """Yield the records of one exported file."""
        keys = {"annotations", "completions", "data", "text", self.options.text_column}
        return table_records(file, lambda names: len(keys.intersection(names)), ["text"])

    def drafts(self) -> Iterator[Draft]:
        for file, split in file_splits(self.files).items():
            for number, record in enumerate(self.records(file), 1):
                place, data = record.place, record.values.get("data")
                fields = {**record.values, **(data if isinstance(data, dict) else {"text": data} if data else {})}
                text = self._text(fields, place)
                with self.checked_layout(place):
                    marks = self._convert_offsets(self.marks(record), text, place)
                draft = Draft(
                    id=cell_text(fields.get("id")) or f"{file.path}:{number:07}",
                    split=split_named(cell_text(fields.get("split")), place, otherwise=split),
                    place=place,
                    headline=cell_text(fields.get("headline") or fields.get("title")),
                )
                yield self.from_marks(draft, text, marks)

    @contextmanager
    def checked_layout(self, place: str) -> Iterator[None]:
        """Turn the errors that a malformed record causes in the block into a `CorpusError`."""
        try:
            yield
        except CorpusError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
            raise CorpusError(f"{place}: not {self.layout} ({error!r}). Export it again.") from error

    def _text(self, fields: dict[str, object], place: str) -> str:
        column = self.options.text_column
        if not isinstance(text := fields.get(column), str):
            names = ", ".join(name for name, value in fields.items() if isinstance(value, str))
            raise CorpusError(
                f"{place}: no text under {column!r}. Set text_column. Texts are under: {names[:300] or 'no key'}."
            )
        if _FILE_ADDRESS.fullmatch(text) and (text.startswith("/") or " " not in text):
            raise CorpusError(
                f"{place}: {column!r} holds the path of an uploaded file, {text[:80]!r}, and not its text. Put each "
                "file's text in place of its path."
            )
        return text

    def _convert_offsets(self, marks: list[Mark], text: str, place: str) -> list[Mark]:
        """Return the marks with their offsets as Python counts them.

        If no way of counting fits, they are left as they are, and `from_marks` reports the mark that does not fit.
        """
        spans = [mark for mark in marks if mark.spans]
        whole = [replace(mark, spans=[(0, len(text))], text=None) for mark in marks if not mark.spans]
        if self.options.offsets:
            return convert_offsets(spans, text, self.options.offsets) + whole
        readings = best_countings(spans, text)
        if len(readings) > 1 and len({self._sentence_labels_from(reading, text) for reading in readings.values()}) > 1:
            raise CorpusError(
                f"{place}: the offsets may or may not count UTF-16 units, and \\r\\n line endings as one character, "
                f"and the labels depend on it. Set offsets to {' or '.join(readings)}."
            )
        return next(iter(readings.values()), spans) + whole

    def _sentence_labels_from(self, marks: Sequence[Mark], text: str) -> tuple[tuple[str, ...], ...]:
        """Return the labels that the marks would give each sentence."""
        sentences = split_text(text, SPLITTERS[self.options.splitter]).offsets
        covered, _ = coverage([(mark.label, *span) for mark in marks for span in mark.spans], sentences)
        most = 1 if self.task_type == "multiclass" else None
        return tuple(tuple(sorted(label for label, _ in counts.most_common(most))) for counts in covered)


class Doccano(ToolExport):
    """Your own corpus as a JSON Lines export from doccano.

    Labelled spans become labels of sentences, as for `brat`.
    """

    provenance = own_source("doccano", "doccano")
    layout = "a JSON Lines export from doccano"

    def marks(self, record: Record) -> list[Mark]:
        return doccano_marks(record.values, record.place, self.options.label_column)


class LabelStudio(ToolExport):
    """Your own corpus as a JSON or JSON-MIN export from Label Studio.

    Labelled spans become labels of sentences, as for `brat`. If a task has several annotations, its ground truth is
    used, or else the first.
    """

    provenance = own_source("Label Studio", "label_studio")
    layout = "a JSON or JSON-MIN export from Label Studio"
    _FURTHER = "further annotations of a task, after its ground truth or its first"

    def records(self, file: SourceFile) -> Iterator[Record]:
        """Yield each task once, since JSON-MIN repeats a task for each of its annotations."""
        seen = set()
        for record in super().records(file):
            task = tuple(cell_text(record.values.get(name)) for name in ("id", self.options.text_column))
            if all(task) and task in seen and "annotations" not in record.values:
                self.skip(self._FURTHER)
            else:
                seen.add(task)
                yield record

    def marks(self, record: Record) -> list[Mark]:
        first, *others = self._annotations(record) or [{}]
        self.skip(self._FURTHER, len(others))
        for name, values in first.items():
            if name != self._control and not self.options.label_column:
                self.skip(f"choices for a whole document under {name!r} (label_column can name them)", len(values))
        return label_studio_marks(first.get(self._control, []), record.place)

    def _annotations(self, record: Record) -> list[Controls]:
        with self.checked_layout(record.place):
            return label_studio_annotations(record.values, self.options.label_column)

    @cached_property
    def _control(self) -> str:
        """Return the control whose labels are read: the named one, else the only one with spans, else the only one."""
        has_spans: dict[str, bool] = {}
        for record in (record for file in self.files for record in ToolExport.records(self, file)):
            for name, values in (item for controls in self._annotations(record) for item in controls.items()):
                has_spans[name] = has_spans.get(name, False) or any("start" in value for value in values)
        if chosen := self.options.label_column:
            if chosen not in has_spans:
                raise CorpusError(f"{self.location}: {unknown_name('control for label_column', chosen, has_spans)}")
            return chosen
        names = [name for name in has_spans if has_spans[name]] or list(has_spans)
        if len(names) > 1:
            raise CorpusError(
                f"{self.location}: the controls {' and '.join(map(repr, names))} all hold labels. Choose one with "
                "label_column."
            )
        return next(iter(names), "label")
