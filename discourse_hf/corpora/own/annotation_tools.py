"""The user's own corpus, as spans from brat, doccano or Label Studio."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import own_source, split_of, split_of_table
from ..base.rows import cell_text, table_records
from ..formats.brat import parse_text_bounds
from ..formats.marks import Mark
from ..formats.tool_exports import doccano_marks, label_studio_marks
from ..schema import split_named
from .builder import Draft, OwnCorpus, OwnOptions


class Brat(OwnCorpus):
    provenance = own_source("brat", "brat")
    layout = "NAME.txt files, each with its NAME.ann"

    def wants(self, file: SourceFile) -> bool:
        return file.path.suffix in (".ann", ".txt")

    def drafts(self) -> Iterator[Draft]:
        texts = {file.path: file for file in self.files if file.path.suffix == ".txt"}
        for file in self.files:
            if file.path.suffix == ".ann":
                if (source := texts.pop(file.path.with_suffix(".txt"), None)) is None:
                    raise CorpusError(f"{file} has no text beside it. Add {file.path.stem}.txt.")
                yield self._document(file, source)
        self.skip("texts without an .ann file", len(texts))

    def _document(self, file: SourceFile, source: SourceFile) -> Draft:
        marks = [
            Mark(bound.label, bound.spans, bound.text, f"{file}, line {bound.line}")
            for bound in parse_text_bounds(file.read_text(otherwise="cp1252"), str(file))
        ]
        # Saving a text again can add a byte-order mark or carriage returns that the offsets do not count.
        stored = source.read_text(keep_offsets=True, otherwise="cp1252")
        readings = [stored, stored.removeprefix("\ufeff"), source.read_text(otherwise="cp1252")]
        text = max(readings, key=lambda reading: sum(mark.fits(reading) for mark in marks))
        name = "/".join(file.path.with_suffix("").parts[1:])
        return self.from_marks(Draft(id=name, split=split_of(file), place=str(file)), text, marks)


@dataclass(frozen=True, kw_only=True)
class ExportOptions(OwnOptions):
    text_column: str = "text"
    label_column: str | None = None


class ToolExport(OwnCorpus):
    options_class = ExportOptions

    def wants(self, file: SourceFile) -> bool:
        return file.path.suffix.lower() in (".json", ".jsonl")

    def marks(self, record: dict[str, Any], text: str, place: str) -> list[Mark]:
        raise NotImplementedError

    def drafts(self) -> Iterator[Draft]:
        for file in self.files:
            for number, record in enumerate(table_records(file, [["annotations", "data", "text"]]), 1):
                place, data = record.place, record.values.get("data")
                fields = {**record.values, **(data if isinstance(data, dict) else {"text": data} if data else {})}
                if not isinstance(text := fields.get(self.options.text_column), str):
                    raise CorpusError(f"{place}: no text under {self.options.text_column!r}. Set text_column.")
                try:
                    marks = self.marks(record.values, text, place)
                except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
                    raise CorpusError(f"{place}: not {self.layout} ({error!r}). Export it again.") from error
                draft = Draft(
                    id=cell_text(fields.get("id")) or f"{file.path}:{number:07}",
                    split=split_named(cell_text(fields.get("split")), place, otherwise=split_of_table(file)),
                    place=place,
                    headline=cell_text(fields.get("headline") or fields.get("title")),
                )
                yield self.from_marks(draft, text, marks)


class Doccano(ToolExport):
    provenance = own_source("doccano", "doccano")
    layout = "a JSON Lines export from doccano"

    def marks(self, record: dict[str, Any], text: str, place: str) -> list[Mark]:
        return doccano_marks(record, text, place, self.options.label_column)


class LabelStudio(ToolExport):
    provenance = own_source("Label Studio", "label_studio")
    layout = "a JSON or JSON-MIN export from Label Studio"

    def marks(self, record: dict[str, Any], text: str, place: str) -> list[Mark]:
        first, *others = label_studio_marks(record, text, place, self.options.label_column) or [[]]
        self.skip("further annotations of a task, after its ground truth or its first", len(others))
        return first
