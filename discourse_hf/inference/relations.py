"""`discourse-hf relate`: the pairs in a table, or each two neighbouring sentences of an article."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from ..models.splitting import Splitter
from ..reading.columns import find_named
from ..reading.entries import as_json_value, as_text
from ..reading.inputs import InputFile
from ..reading.stream import ReadOptions, read_entries
from ..reading.tables.formats import TABLE_FORMATS, read_table
from ..reading.tables.records import BadRecord, NoHeaderError, Record
from .writers import CsvWriter, JsonLinesWriter, Writer, csv_rows, one_line_json, rounded


def read_pairs(
    files: Sequence[InputFile], arguments: tuple[str, str], options: ReadOptions, splitter: Splitter
) -> Iterator[dict[str, Any] | BadRecord]:
    """`arguments` names the two columns that make a file a table of pairs."""
    for file in files:
        if _holds_pairs(file, arguments, options):
            for number, record in enumerate(_records(file, arguments, options), 1):
                yield (
                    record
                    if isinstance(record, BadRecord)
                    else _pair(record, arguments, options, f"{file.name}:{number}")
                )
            continue
        for entry in read_entries([file], options):
            if isinstance(entry, BadRecord):
                yield entry
                continue
            article = entry.article(splitter)
            spoken = [(text, span) for text, span in zip(article.sentences, article.spans, strict=True) if text.strip()]
            for (first, left), (second, right) in pairwise(spoken):
                yield {
                    "id": entry.id,
                    "arg1": first,
                    "arg2": second,
                    "start": left[0],
                    "end": right[1],
                    **_kept(entry.kept),
                }


def _records(file: InputFile, arguments: tuple[str, str], options: ReadOptions) -> Iterator[Record | BadRecord]:
    def score(cells: Sequence[str]) -> int:
        return all(find_named(name, cells) for name in arguments)

    with file.open() as stream:
        yield from read_table(
            stream, file.name, str(file.format), score, encoding=options.encoding, sheet=options.sheet
        )


def _holds_pairs(file: InputFile, arguments: tuple[str, str], options: ReadOptions) -> bool:
    if file.format not in TABLE_FORMATS.values():
        return False
    try:
        first = next((record for record in _records(file, arguments, options) if isinstance(record, Record)), None)
    except NoHeaderError:
        return False
    return first is not None and any(find_named(name, list(first.values)) for name in arguments)


def _pair(
    record: Record, arguments: tuple[str, str], options: ReadOptions, default_id: str
) -> dict[str, Any] | BadRecord:
    def cell(name: str | None) -> Any:
        return as_json_value(record.values.get(find_named(name or "", list(record.values)) or ""))

    for name in arguments:
        if not as_text(cell(name)).replace("\ufeff", "").strip():
            return BadRecord(record.place, f"{name!r} is missing or empty. A pair needs both arguments.")
    identifier = cell(options.columns.find("id", list(record.values), record.place))
    first, second = (as_text(cell(name)) for name in arguments)
    kept = _kept({name: cell(name) for name in options.columns.keep})
    return {"id": default_id if identifier in (None, "") else identifier, "arg1": first, "arg2": second, **kept}


def _kept(values: Mapping[str, Any]) -> dict[str, Any]:
    """The prefix keeps a column such as `label` apart from the result."""
    return {f"input_{name}": value for name, value in values.items()}


class PairLinesWriter(JsonLinesWriter):
    def pair(self, pair: Mapping[str, Any], result: Mapping[str, Any]) -> str:
        return one_line_json({**pair, **rounded(result)}) + "\n"


class PairCsvWriter(CsvWriter):
    def columns(self) -> list[str]:
        scores = [f"score_{label}" for label in self.task["labels"]]
        return ["id", "arg1", "arg2", "start", "end", "label", "score", *scores, *_kept(dict.fromkeys(self.keep))]

    def pair(self, pair: Mapping[str, Any], result: Mapping[str, Any]) -> str:
        values = {**pair, **rounded(result)}
        values |= {f"score_{label}": score for label, score in values["scores"].items()}
        return csv_rows([[values.get(name) for name in self.columns()]])


PAIR_WRITERS: dict[type[Writer], type[PairLinesWriter | PairCsvWriter]] = {
    JsonLinesWriter: PairLinesWriter,
    CsvWriter: PairCsvWriter,
}
