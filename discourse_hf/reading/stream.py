"""From files to a stream of articles and bad records."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from .articles import table_entries
from .columns import ColumnChoice
from .documents.reader import read_document
from .entries import MAX_ARTICLE_CHARACTERS, Entry
from .errors import UnreadableError
from .file_types import format_of
from .sources import SourceFile
from .tables.formats import TABLE_FORMATS, read_records
from .tables.records import BadRecord, HeaderScore, Table

Item = TypeVar("Item")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    columns: ColumnChoice = field(default_factory=ColumnChoice)
    encoding: str | None = None
    sheet: str | None = None
    find_headline: bool = True
    header: bool = True

    def __post_init__(self) -> None:
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"unknown encoding {self.encoding!r}. Try utf-8, cp1251 or shift_jis, for example."
            ) from None


def read_entries(files: Sequence[SourceFile], options: ReadOptions) -> Iterator[Entry | BadRecord]:
    choice = options.columns
    return read_files(files, options, choice.header_score, lambda table: table_entries(table, choice))


def read_files(
    files: Sequence[SourceFile],
    options: ReadOptions,
    score: HeaderScore,
    from_table: Callable[[Table], Iterable[Item]],
) -> Iterator[Item | Entry | BadRecord]:
    """Damage to a file or a record gives a `BadRecord`. A choice that the user has to make raises `ValueError`."""
    for file in files:
        try:
            items: Iterable[Item | Entry | BadRecord]
            kind = format_of(file, score, options.encoding)
            if kind == "text" and not options.header:
                kind = "csv"
            if kind in TABLE_FORMATS.values():
                records = read_records(
                    file, kind, score, encoding=options.encoding, sheet=options.sheet, header=options.header
                )
                items = from_table(Table(records, file.name))
            else:
                items = read_document(
                    file, kind, options.columns.keep, encoding=options.encoding, find_headline=options.find_headline
                )
            for item in items:
                if isinstance(item, Entry) and item.size > MAX_ARTICLE_CHARACTERS:
                    item = _too_long(item, file.name)
                yield item
        except UnreadableError as error:
            yield BadRecord(error.place, error.problem)


def _too_long(entry: Entry, source: str) -> BadRecord:
    place = source if entry.id == source else f"{source}, article {entry.id!r}"
    return BadRecord(
        place, f"longer than the limit of {MAX_ARTICLE_CHARACTERS:,} characters for an article. Split it up."
    )
