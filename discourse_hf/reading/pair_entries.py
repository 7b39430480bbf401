"""This module reads pairs: from a table, from a DISRPT file, or as the neighbouring sentences of an article."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import TypedDict

from ..models.errors import UserError
from ..models.splitting import Span, Splitter, split_paragraphs
from .articles import ReadOptions, header_score, identifier_of, kept_cells, read_files, table_entries
from .cells import as_text, cell_text
from .columns import ColumnChoice, find_named, require_named
from .entries import Entry
from .file_types import named_format
from .rels_files import BLANK, read_rels
from .sources import SourceFile
from .tables.records import BadRecord, Record, Table

logger = logging.getLogger(__name__)

USUAL_ARGUMENTS = ("arg1", "arg2")
_OWN_CSV = {"id", *USUAL_ARGUMENTS, "start", "end", "label", "score"}


class RelsSource(TypedDict):
    """The row of a `.rels` file that a pair comes from, and whether it is the file's first."""

    cells: dict[str, str]
    is_first: bool


@dataclass(frozen=True, kw_only=True)
class PairEntry:
    """One pair of the input.

    Attributes:
        span: For a pair from an article, the offsets of the first sentence's start and of the second's end.
        numbers: For a pair from an article, the numbers of its sentences, from 1.
        opens: Whether it is its article's first pair. A pair from a table is both the first and the last.
        closes: Whether it is its article's last pair.
        direction: The `dir` column of a `.rels` file. Only such a file gives this and the fields after it.
    """

    id: object
    arg1: str
    arg2: str
    span: Span | None = None
    numbers: tuple[int, int] | None = None
    kept: dict[str, object] = field(default_factory=dict)
    headline: str = ""
    opens: bool = True
    closes: bool = True
    crosses_paragraphs: bool = False
    direction: str = ""
    arg1_sentence: str = ""
    arg2_sentence: str = ""
    rels: RelsSource | None = None

    @property
    def texts(self) -> list[str]:
        """Return the two arguments."""
        return [self.arg1, self.arg2]

    @property
    def size(self) -> int:
        """Return the length of both arguments in characters."""
        return len(self.arg1) + len(self.arg2)

    def opening(self, length: int) -> str:
        """Return at most `length` characters from the start of the pair."""
        return f"{self.arg1[:length]} {self.arg2[:length]}"[:length]


def read_pairs(
    files: Sequence[SourceFile],
    arguments: tuple[str, str],
    options: ReadOptions,
    splitter: Splitter,
    pairs_per_article: Counter[int] | None = None,
) -> Iterator[PairEntry | BadRecord]:
    """Yield the pairs of each table of pairs or `.rels` file, and each two neighbouring sentences of every article.

    `arguments` names the two columns that make a file a table of pairs. `pairs_per_article` is filled with how many
    articles gave each number of pairs.
    """
    choice = options.columns

    def score(cells: Sequence[str]) -> int:
        found = sum(find_named(name, cells) is not None for name in arguments)
        return 100 if found == len(arguments) else header_score(choice, cells) or found

    for are_rels, group in groupby(files, is_rels):
        if are_rels:
            yield from (pair for file in group for pair in _rels_pairs(file, options))
            continue
        for item in read_files(list(group), options, score, lambda table: _table_items(table, arguments, choice)):
            if not isinstance(item, Entry):
                yield item
                continue
            pairs = _neighbours(item, splitter)
            if pairs_per_article is not None:
                pairs_per_article[len(pairs)] += 1
            yield from pairs


def is_rels(file: SourceFile) -> bool:
    """Return whether the file is in the format of the DISRPT shared tasks."""
    return named_format(file) == "rels"


def _rels_pairs(file: SourceFile, options: ReadOptions) -> Iterator[PairEntry]:
    """Yield a pair for every row, even one without text, since the task's scorer needs them all."""
    without_text = 0
    for number, row in enumerate(read_rels(file, options.encoding)):
        if number == 0:
            require_named(options.columns.named(), list(row.cells), file.name)
        without_text += not row.has_text
        yield PairEntry(
            id=row.id,
            arg1=row.units[0] or BLANK,
            arg2=row.units[1] or BLANK,
            kept=kept_cells(row.cells, options.columns.keep),
            direction=row.direction,
            arg1_sentence=row.sentences[0],
            arg2_sentence=row.sentences[1],
            rels=RelsSource(cells=row.cells, is_first=number == 0),
        )
    if without_text:
        message = "%s: %d rows have masked or empty units, so no label can be predicted. A .rels output gives them %s"
        logger.warning(message, file, without_text, BLANK)


def _neighbours(entry: Entry, splitter: Splitter) -> list[PairEntry]:
    """Return each pair of neighbouring sentences in an article."""
    article, starts = entry.article(splitter), {start for start, _ in split_paragraphs(entry.text)}
    numbered = enumerate(zip(article.sentences, article.spans, strict=True), 1)
    filled = [(at, text, span) for at, (text, span) in numbered if text.strip()]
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
            closes=number == len(filled) - 1,
            crosses_paragraphs=right[0] in starts,
        )
        for number, ((first_at, first, left), (second_at, second, right)) in enumerate(pairwise(filled), 1)
    ]


def _table_items(
    table: Table, arguments: tuple[str, str], choice: ColumnChoice
) -> Iterator[Entry | PairEntry | BadRecord]:
    """Yield the pairs of a table that has the columns of `arguments`, and the articles of any other."""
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
    """Return the pair in a record, or a `BadRecord` if an argument is empty."""
    if record.values.keys() >= _OWN_CSV and "scores" not in record.values:
        record = record.unguarded()
    cells = kept_cells(record.values, arguments)
    for name, cell in cells.items():
        if not cell_text(cell):
            return BadRecord(record.place, f"{name!r} is missing or empty. A pair needs both arguments.")
    return PairEntry(
        id=identifier_of(record, choice.find("id", list(record.values), record.place), default_id),
        arg1=as_text(cells[arguments[0]]),
        arg2=as_text(cells[arguments[1]]),
        kept=kept_cells(record.values, choice.keep),
    )
