"""A file of running text as its articles: one, or those of a news database's download."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from striprtf.striprtf import rtf_to_text

from ...models.splitting import LIST_MARKER, split_paragraphs
from ..columns import find_named, require_named
from ..decoding import bounded_lines, open_text
from ..entries import MAX_ARTICLE_CHARACTERS, Entry
from ..errors import CorpusError, UnreadableError
from ..sources import SourceFile
from ..tables.records import BadRecord
from .databases import CLASSIC, FACTIVA, UNI, Database
from .html import Page

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(\w[\w-]*:.*?\n)---[ \t]*\n", re.DOTALL)
_TITLE_KEY = re.compile(r"""^title:[ \t]*(["']?)(.*?)\1[ \t]*$""", re.MULTILINE)
_MARKDOWN_TITLE = re.compile(r"\s*(?:#{1,6}[^\S\n]+([^\n]+)|([^\n]+)\n={3,}[ \t]*)(?:\n|$)")
_ENDS_A_SENTENCE = re.compile(r"""[.!?:;,…。！？：।॥]["'”’)\]」』]*$""")
_MOST_HEADLINE_WORDS = 25
_DATABASES = (CLASSIC, UNI, FACTIVA)
_WIDEST_LINE = 100
# A download may lack any of these without its name being a mistake.
_USUAL_FIELDS = ("headline", "text", "date", "outlet", "byline", "section", "length", "language", "dateline", "subject")


def text_entry(text: str, name: str, *, markdown: bool, find_headline: bool) -> Entry:
    """The headline is a Markdown title, or else a short first paragraph that does not end as a sentence does."""
    start, headline = 0, ""
    if markdown and (front := _FRONT_MATTER.match(text)):
        title = _TITLE_KEY.search(front[1])
        start, headline = front.end(), title[2] if title else ""
    if not find_headline:
        return Entry(id=name, text=text, start=start)
    if markdown and (heading := _MARKDOWN_TITLE.match(text, start)):
        start, headline = heading.end(), (heading[1] or heading[2]).strip()
    elif not headline:
        paragraphs = split_paragraphs(text[start:])
        first, second = next(paragraphs, None), next(paragraphs, None)
        if first and second:
            words = text[start + first[0] : start + first[1]].split()
            is_body = _ENDS_A_SENTENCE.search(words[-1]) or all(
                LIST_MARKER.match(text, start + left) for left, _ in (first, second)
            )
            if len(words) <= _MOST_HEADLINE_WORDS and not is_body:
                start, headline = start + first[1], " ".join(words)
    return Entry(id=name, headline=headline, text=text, start=start)


def rtf_lines(data: bytes, source: str) -> list[str]:
    """A line for each paragraph and each cell of a table."""
    markup = data.removeprefix(b"\xef\xbb\xbf").decode("cp1252", "replace").strip(" \t\r\n\0\x1a")
    if not (markup.startswith("{\\rtf") and markup.endswith("}")):
        raise UnreadableError(source, "not a whole RTF document. Save it again, or give it its real extension.")
    # Left as they are, links get their address added to the text, and cells a bar.
    markup = re.sub(r"\\(?:nest)?cell(?![a-z])", r"\\par", markup.replace("{\\field{", "{\\field {"))
    try:
        # RTF writes a character beyond U+FFFF as two halves.
        text = rtf_to_text(markup, errors="replace").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise UnreadableError(source, f"not valid RTF ({error}). Save it again.") from error
    return text.split("\n")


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
        from .word import docx_lines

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
