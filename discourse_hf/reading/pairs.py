"""The pairs in a table, or each two neighbouring sentences of an article."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from ..models.splitting import Span, Splitter
from .articles import identifier_of, kept_of, table_entries
from .cells import as_text, cell_text
from .columns import ColumnChoice, find_named, require_named
from .entries import Entry
from .sources import SourceFile
from .stream import ReadOptions, read_files
from .tables.records import BadRecord, NoHeaderError, Record, SeenColumns, peek

USUAL_ARGUMENTS = ("arg1", "arg2")


@dataclass(frozen=True, kw_only=True)
class PairEntry:
    """`span` reaches from the first sentence's start to the second's end, where the pair comes from an article."""

    id: Any
    arg1: str
    arg2: str
    span: Span | None = None
    kept: dict[str, Any] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return len(self.arg1) + len(self.arg2)

    def opening(self, length: int) -> str:
        return f"{self.arg1[:length]} {self.arg2[:length]}"[:length]


def read_pairs(
    files: Sequence[SourceFile], arguments: tuple[str, str], options: ReadOptions, splitter: Splitter
) -> Iterator[PairEntry | BadRecord]:
    """`arguments` names the two columns that make a file a table of pairs."""
    choice = options.columns

    def score(cells: Sequence[str]) -> int:
        found = sum(find_named(name, cells) is not None for name in arguments)
        return 100 if found == len(arguments) else choice.header_score(cells) or found

    def from_table(records: Iterable[Record | BadRecord], source: str) -> Iterable[Entry | PairEntry | BadRecord]:
        return _table_items(records, source, arguments, choice)

    for item in read_files(files, options, score, from_table):
        if not isinstance(item, Entry):
            yield item
            continue
        article = item.article(splitter)
        spoken = [(text, span) for text, span in zip(article.sentences, article.spans, strict=True) if text.strip()]
        for (first, left), (second, right) in pairwise(spoken):
            yield PairEntry(id=item.id, arg1=first, arg2=second, span=(left[0], right[1]), kept=item.kept)


def _table_items(
    records: Iterable[Record | BadRecord], source: str, arguments: tuple[str, str], choice: ColumnChoice
) -> Iterator[Entry | PairEntry | BadRecord]:
    named = dict(zip(arguments, ("--arg1-column", "--arg2-column"), strict=True))
    seen = SeenColumns()
    try:
        first, records = peek(seen.watch(records))
    except NoHeaderError as error:
        if error.holds_data:
            raise
        raise ValueError(
            f"{source}: name the columns of a pair with --arg1-column and --arg2-column, or that of an article with "
            f"--text-column. Columns: {', '.join(name[:40] for name in error.columns[:30])}."
        ) from error
    found = sum(find_named(name, seen.names) is not None for name in arguments)
    if not first or (arguments == USUAL_ARGUMENTS and (not found or (found == 1 and choice.header_score(seen.names)))):
        yield from table_entries(records, source, choice)
        return
    for number, record in enumerate(records, 1):
        yield record if isinstance(record, BadRecord) else _pair(record, arguments, choice, f"{source}:{number}")
    require_named(choice.named() | named, seen.names, source)


def _pair(record: Record, arguments: tuple[str, str], choice: ColumnChoice, default_id: str) -> PairEntry | BadRecord:
    cells = kept_of(record.values, arguments)
    for name, cell in cells.items():
        if not cell_text(cell):
            return BadRecord(record.place, f"{name!r} is missing or empty. A pair needs both arguments.")
    return PairEntry(
        id=identifier_of(record, choice.find("id", list(record.values), record.place), default_id),
        arg1=as_text(cells[arguments[0]]),
        arg2=as_text(cells[arguments[1]]),
        kept=kept_of(record.values, choice.keep),
    )
