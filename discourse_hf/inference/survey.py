"""A first pass over the input, before any model loads: it counts the articles and finds every problem."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..reading.entries import Entry
from ..reading.tables.records import BadRecord

# Bad records are held back until a file proves to have a text column: otherwise one message says it all.
_MOST_HELD = 10_000


@dataclass(frozen=True, kw_only=True)
class Survey:
    articles: int
    bad_records: int
    digest: str


def survey_input(entries: Iterable[Entry | BadRecord], report: Callable[[BadRecord], None]) -> Survey:
    articles = bad_records = 0
    digest = hashlib.sha256()
    held: list[BadRecord] = []
    for entry in entries:
        if isinstance(entry, BadRecord):
            bad_records += 1
            held.append(entry)
        else:
            articles += 1
            digest.update(ascii((entry.id, entry.size)).encode())
        if isinstance(entry, Entry) or len(held) > _MOST_HELD:
            for record in held:
                report(record)
            held.clear()
    for record in held:
        report(record)
    return Survey(articles=articles, bad_records=bad_records, digest=digest.hexdigest())
