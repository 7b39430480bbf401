"""The pairs in a table, or each two neighbouring sentences of an article."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from ..models.errors import UserError
from ..models.splitting import Span, Splitter, split_paragraphs
from .articles import ReadOptions, header_score, identifier_of, kept_of, read_files, table_entries
from .cells import as_text, cell_text
from .columns import ColumnChoice, find_named, require_named
from .entries import Entry
from .sources import SourceFile
from .tables.records import BadRecord, Record, Table

USUAL_ARGUMENTS = ("arg1", "arg2")
_OWN_CSV = {"id", *USUAL_ARGUMENTS, "start", "end", "label", "score"}


@dataclass(frozen=True, kw_only=True)
class PairEntry:
    """`span` reaches from the first sentence's start to the second's end, where the pair comes from an article,
    and `numbers` are theirs in it, from 1. The article's first pair `opens` it and its last `closes` it; a pair
    from a table does both."""

    id: Any
    arg1: str
    arg2: str
    span: Span | None = None
    numbers: tuple[int, int] | None = None
    kept: dict[str, Any] = field(default_factory=dict)
    headline: str = ""
    opens: bool = True
    closes: bool = True
    crosses_paragraphs: bool = False

    @property
    def texts(self) -> list[str]:
        return [self.arg1, self.arg2]

    @property
    def size(self) -> int:
        return len(self.arg1) + len(self.arg2)

    def opening(self, length: int) -> str:
        return f"{self.arg1[:length]} {self.arg2[:length]}"[:length]


def read_pairs(
    files: Sequence[SourceFile],
    arguments: tuple[str, str],
    options: ReadOptions,
    splitter: Splitter,
    pairs_per_article: Counter[int] | None = None,
) -> Iterator[PairEntry | BadRecord]:
    """Yield the pairs of each table of pairs, and each two neighbouring sentences of every article.

    `arguments` names the two columns that make a file a table of pairs. `pairs_per_article` is filled with how many
    articles gave each number of pairs.
    """
    choice = options.columns

    def score(cells: Sequence[str]) -> int:
        found = sum(find_named(name, cells) is not None for name in arguments)
        return 100 if found == len(arguments) else header_score(choice, cells) or found

    for item in read_files(files, options, score, lambda table: _table_items(table, arguments, choice)):
        if not isinstance(item, Entry):
            yield item
            continue
        pairs = _neighbours(item, splitter)
        if pairs_per_article is not None:
            pairs_per_article[len(pairs)] += 1
        yield from pairs


def _neighbours(entry: Entry, splitter: Splitter) -> list[PairEntry]:
    article, starts = entry.article(splitter), {start for start, _ in split_paragraphs(entry.text)}
    numbered = enumerate(zip(article.sentences, article.spans, strict=True), 1)
    spoken = [(at, text, span) for at, (text, span) in numbered if text.strip()]
    return [
        PairEntry(
            id=entry.id,
            arg1=first,
            arg2=second,
            span=(left[0], right[1]),
            numbers=(first_at, second_at),
            kept=entry.kept,
            headline=entry.headline,
            opens=number == 1,
            closes=number == len(spoken) - 1,
            crosses_paragraphs=right[0] in starts,
        )
        for number, ((first_at, first, left), (second_at, second, right)) in enumerate(pairwise(spoken), 1)
    ]


def _table_items(
    table: Table, arguments: tuple[str, str], choice: ColumnChoice
) -> Iterator[Entry | PairEntry | BadRecord]:
    found = sum(find_named(name, table.names) is not None for name in arguments)
    has_text = bool(choice.text or header_score(choice, table.names))
    if table.names and not table.first and not has_text:
        raise UserError(
            f"{table.source}: name the columns of a pair with --arg1-column and --arg2-column, or that of an article "
            f"with --text-column. Columns: {table.listing()}."
        )
    if not table.first or (arguments == USUAL_ARGUMENTS and (not found or (found == 1 and has_text))):
        yield from table_entries(table, choice)
        return
    for number, record in enumerate(table, 1):
        yield record if isinstance(record, BadRecord) else _pair(record, arguments, choice, f"{table.source}:{number}")
    named = dict(zip(arguments, ("--arg1-column", "--arg2-column"), strict=True))
    require_named(choice.named() | named, table.names, table.source)


def _pair(record: Record, arguments: tuple[str, str], choice: ColumnChoice, default_id: str) -> PairEntry | BadRecord:
    if record.values.keys() >= _OWN_CSV and "scores" not in record.values:
        record = record.unguarded()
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
