"""A file of running text as its articles: one, or those of a news database's download."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ..columns import find_named, require_named
from ..decoding import bounded_lines, open_text
from ..entries import MAX_ARTICLE_CHARACTERS, Entry
from ..errors import CorpusError, UnreadableError
from ..sources import SourceFile
from ..tables.records import BadRecord
from .clippings import Database
from .factiva import FACTIVA
from .html import Page
from .nexis import CLASSIC, UNI
from .rtf import rtf_lines
from .text import text_entry

_DATABASES = (CLASSIC, UNI, FACTIVA)
_WIDEST_LINE = 100
# A download may lack any of these without its name being a mistake.
_USUAL_FIELDS = ("headline", "text", "date", "outlet", "byline", "section", "length", "language", "dateline", "subject")


def read_document(
    file: SourceFile, kind: str, keep: Sequence[str], *, encoding: str | None, find_headline: bool
) -> Iterator[Entry | BadRecord]:
    if kind in ("text", "markdown"):
        with file.open() as stream:
            text = open_text(stream, file.name, encoding)
            content = text.read(MAX_ARTICLE_CHARACTERS + 1)
            if database := _database_of(content.split("\n")):
                text.seek(0)
                yield from _clippings(
                    database, bounded_lines(text, MAX_ARTICLE_CHARACTERS), file.name, keep, wrapped=True
                )
            else:
                yield text_entry(content, file.name, markdown=kind == "markdown", find_headline=find_headline)
        return
    page, titled = None, False
    if kind == "html":
        page = _page(file, encoding)
        lines = page.text.replace("\n\n", "\n").split("\n")
    elif kind == "rtf":
        lines = rtf_lines(file.read_bytes(), file.name)
    else:
        from .word import docx_lines  # its library is slow to import

        lines, titled = docx_lines(file.read_bytes(), file.name)
    if database := _database_of(lines):
        yield from _clippings(database, lines, file.name, keep, wrapped=_looks_wrapped(lines))
        return
    if page:
        headline, body = page.article()
        entry = Entry(id=file.name, headline=headline, text=body)
    else:
        entry = text_entry(
            _joined(lines, _looks_wrapped(lines) and not titled), file.name, markdown=False, find_headline=find_headline
        )
        first, _, rest = entry.text.partition("\n\n")
        if titled and rest and find_headline:
            entry = replace(entry, headline=first, start=len(first))
    yield _extracted(entry, page.fields if page else {}, keep)


def _page(file: SourceFile, encoding: str | None) -> Page:
    try:
        return Page(file.read_text(encoding=encoding))
    except CorpusError:
        raise
    except ValueError as error:
        raise UnreadableError(file.name, str(error)) from error


def _database_of(lines: Sequence[str]) -> Database | None:
    return next((database for database in _DATABASES if database.wrote(lines)), None)


def _clippings(
    database: Database, lines: Iterable[str], source: str, keep: Sequence[str], *, wrapped: bool
) -> Iterator[Entry | BadRecord]:
    names = dict.fromkeys(_USUAL_FIELDS)
    for number, (line, block, problem) in enumerate(database.blocks(lines, MAX_ARTICLE_CHARACTERS), 1):
        place = f"{source}, line {line} (article {number})"
        if problem:
            yield BadRecord(place, problem)
            continue
        try:
            clipping = database.parse(block, wrapped)
        except ValueError as error:
            yield BadRecord(place, f"not laid out as a {database.name} article: {error}. Download its full text.")
            continue
        names |= dict.fromkeys(clipping.fields)
        text = _joined(clipping.body, wrapped)
        entry = Entry(id=clipping.id or f"{source}:{number}", headline=clipping.headline, text=text)
        yield _extracted(entry, clipping.fields, keep)
    require_named(dict.fromkeys(keep, "--keep"), list(names), source)


def _looks_wrapped(lines: Sequence[str]) -> bool:
    """Whether a word processor's paragraphs are really the lines of a plain text that was pasted into it."""
    goes_on = (before[-1:].isalpha() and after[:1].islower() for before, after in pairwise(lines))
    return max(map(len, lines), default=0) <= _WIDEST_LINE and any(goes_on)


def _joined(lines: Sequence[str], wrapped: bool) -> str:
    return "\n".join(lines).strip() if wrapped else "\n\n".join(filter(None, map(str.strip, lines)))


def _extracted(entry: Entry, fields: dict[str, str], keep: Sequence[str]) -> Entry:
    values = {**fields, "headline": entry.headline, "text": entry.text}
    kept = {name: values.get(find_named(name, list(values)) or "") or None for name in keep}
    return replace(entry, kept=kept, extracted=True)
