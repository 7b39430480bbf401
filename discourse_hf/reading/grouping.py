"""The one rule that makes articles of sentence rows."""

import logging
import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby, pairwise
from operator import itemgetter

from .cells import as_text, cell_text
from .errors import CorpusError
from .sentence_rows import RowColumns
from .tables.records import BadRecord, Record

logger = logging.getLogger(__name__)

_MOST_NAMED = 3
_WIDEST_SPACE = 12
_BY_ARTICLE = """SELECT first, record FROM (SELECT key, MIN(rowid) AS first FROM rows GROUP BY key)
    JOIN rows USING (key) ORDER BY first, rows.rowid"""


def group_rows(
    records: Iterable[Record | BadRecord], columns: RowColumns, source: str
) -> Iterator[list[Record] | BadRecord]:
    """Rows with one id are one article, wherever they stand, in the order of their numbers. An empty id continues the
    article above. Without an id column the headline serves. Articles that lack rows are named in one warning.

    The rows wait in a temporary database, so that memory does not grow with the table.
    """
    incomplete, examples, previous = 0, list[str](), 0.0
    try:
        with closing(sqlite3.connect("")) as store:
            store.execute("CREATE TABLE rows (key, record)")
            store.execute("CREATE INDEX by_key ON rows (key)")
            yield from _store(store, records, columns)
            for _, stored in groupby(store.execute(_BY_ARTICLE), key=itemgetter(0)):
                for numbers, rows in _in_order([pickle.loads(record) for _, record in stored], columns):
                    if lack := _lack(numbers, rows, columns, previous):
                        incomplete += 1
                        name = cell_text(rows[0].values.get(columns.id or "")) or rows[0].place
                        if incomplete <= _MOST_NAMED:
                            examples.append(f"{name[:60]} {lack}")
                    previous = max(numbers, default=0)
                    yield rows
    except sqlite3.Error as error:
        raise CorpusError(f"{source}: its rows cannot be sorted ({error}). Make room in TMPDIR.") from error
    if incomplete:
        logger.warning(
            "%s: sentences are missing or repeated in %d of its articles: %s. A sentence's role depends on its whole "
            "article, so give all of its rows, once each.",
            source,
            incomplete,
            "; ".join(examples),
        )


def _store(
    store: sqlite3.Connection, records: Iterable[Record | BadRecord], columns: RowColumns
) -> Iterator[BadRecord]:
    key, written, column = "", None, columns.id or columns.whole or columns.headline or ""
    for record in records:
        if isinstance(record, BadRecord):
            yield record
            continue
        if columns.own:
            record = record.unguarded()
        identifier = cell_text(record.values.get(column))
        if key and not identifier:
            record.values[column] = written
        else:
            key, written = identifier, record.values.get(column)
        store.execute("INSERT INTO rows VALUES (?, ?)", (ascii(key), pickle.dumps(record)))


def _in_order(rows: list[Record], columns: RowColumns) -> Iterator[tuple[list[float], list[Record]]]:
    """The rows of one id, with the numbers of those that have one. A row without a number follows the row above."""
    numbers = [_number(row, columns.order) for row in rows]
    starts = [0]
    if columns.own and columns.counted:
        # Where the rows count up from 1 several times over, several articles share the id. An empty one has one row.
        counts = [
            number or int(not cell_text(row.values.get(columns.text)))
            for number, row in zip(numbers, rows, strict=True)
        ]
        if all(after in (before + 1, 1) for before, after in pairwise([0, *counts])):
            starts = [index for index, count in enumerate(counts) if count == 1]
    ranks: list[float] = []
    for number in numbers:
        ranks.append(number if number is not None else ranks[-1] if ranks else 0)
    for start, end in pairwise([*starts, len(rows)]):
        ranked = sorted(range(start, end), key=ranks.__getitem__)
        yield [number for index in ranked if (number := numbers[index]) is not None], [rows[index] for index in ranked]


def _number(row: Record, column: str | None) -> float | None:
    cell = cell_text(row.values.get(column or ""))
    try:
        return float(cell) if cell else None
    except ValueError:
        raise CorpusError(f"{row.place}: the sentence's position is {cell!r:.30}. Give a number.") from None


def _lack(numbers: list[float], rows: list[Record], columns: RowColumns, previous: float) -> str:
    """What is wrong with an article's rows, if that can be seen. Rows missing from its end leave no trace."""
    texts = [as_text(row.values.get(columns.text)) for row in rows]
    whole = as_text(rows[0].values.get(columns.whole or ""))
    if len("".join("".join(texts).split())) < len("".join(whole.split())):
        return f"lacks part of its {columns.whole!r}"
    if columns.own and not columns.counted:  # the numbers are offsets
        gaps = (after - before - len(text) for (before, after), text in zip(pairwise(numbers), texts, strict=False))
        return "lacks text between two rows" if max(gaps, default=0) > _WIDEST_SPACE else ""
    if not (columns.counted and numbers):
        return ""
    # Other programs count from 0, or on through the whole file.
    if numbers[0] > 1 and (columns.own or numbers[0] != previous + 1):
        return "lacks sentence 1"
    for before, after in pairwise(numbers):
        if after == before:
            return f"has sentence {after:g} twice"
        if after > before + 1:
            return f"lacks sentence {before + 1:g}"
    return ""
