"""This module maps each database's names for the abstract, title, year, journal and DOI to one set of names."""

import html
import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ..cells import NO_TEXT_MARKS, as_text, cell_text, object_text
from ..columns import ColumnChoice, find_named, plain, usual_columns
from ..documents.html import fragment_text, is_html
from ..errors import UnreadableError
from ..tables.records import BadRecord, Record, Table

logger = logging.getLogger(__name__)

_INVERTED_INDEX = "abstract_inverted_index"
_NO_ABSTRACT = re.compile(r"(?i)[\[(]?(?:no abstract(?: is)?(?: available)?|abstract (?:not |un)available)\.?[\])]?\.?")
# Publishers and databases add these notices at the end of an abstract.
_NOTICE = re.compile(
    r" ?\[ABSTRACT FROM [A-Z]+\]| ?Copyright of .{1,200} is the property of .{1,700}$"
    r"| ?\(Psyc(?:INFO|Info) Database Record .{1,80}$"
    r"|(?<=[.!?)\]\"”%]) ?(?:(?:Crown )?Copyright:? (?:©|\([Cc]\)|(?=\d{4}))|©|\([Cc]\) (?=[12]\d{3})).{1,400}$"
)
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d")
_DOI = re.compile(r"\b10\.\d{4,9}/\S+?(?=;? |$)")


@dataclass(frozen=True, kw_only=True)
class Database:
    """The names that one database's export gives to each field, with the preferred name first.

    An export is recognised by having all of the columns in `signs`.
    """

    signs: tuple[str, ...]
    id: tuple[str, ...] = ()
    abstract: tuple[str, ...] = ("abstract", "Abstract Note", "abstractText", _INVERTED_INDEX)
    title: tuple[str, ...] = ("title", "headline", "Document Title", "Article Title", "Item Title", "display_name")
    year: tuple[str, ...] = ("year", "Publication Year", "PubYear", "issued.date-parts", "Publication Date", "date")
    journal: tuple[str, ...] = (
        *("journal.name", "journal", "journaltitle", "Source title", "Publication Title", "container-title"),
        *("primary_location.source.display_name", "journalInfo.journal.title", "Journal/Book", "booktitle", "venue"),
    )
    doi: tuple[str, ...] = ("doi", "Item DOI", "externalIds.DOI")


def _nested_database(container: str, **fields: tuple[str, ...]) -> Database:
    """Declare a database that keeps the usual fields in an object."""
    usual = Database(signs=())
    names = {role: tuple(f"{container}.{name}" for name in getattr(usual, role)) for role in _FIELDS}
    return Database(**names | fields)


_FIELDS = ("abstract", "title", "year", "journal", "doi")
_RIS = Database(
    signs=("TY",),
    abstract=("AB", "N2"),
    title=("TI", "T1"),
    year=("PY", "Y1", "YR", "DA"),
    journal=("JF", "JO", "T2", "JA", "J2", "SO"),
    doi=("DO", "L3", "M3", "UR"),
)
# A table belongs to the first database whose `signs` it has.
_DATABASES = {
    "RIS": _RIS,
    "PubMed": Database(
        signs=("PMID", "DP"),
        id=("PMID",),
        abstract=("AB", "OAB"),
        title=("TI", "BTI"),
        year=("DP",),
        journal=("JT", "TA", "SO"),
        doi=("LID", "AID"),
    ),
    "Web of Science": replace(_RIS, signs=("TI", "UT"), id=("UT",), year=("PY", "EA"), doi=("DI",)),
    "Ovid, and other tables of tags": replace(_RIS, signs=("TI", "AB"), doi=("DO", "DI")),
    "EndNote": Database(
        signs=("%0",), abstract=("%X",), title=("%T",), year=("%D",), journal=("%J", "%B"), doi=("%R",)
    ),
    "BibTeX": Database(signs=("citation_key",)),
    "Scopus": Database(signs=("Title", "EID"), id=("EID",)),
    "Web of Science's workbook": Database(signs=("Article Title", "UT (Unique WOS ID)"), id=("UT (Unique WOS ID)",)),
    "PubMed's table": Database(signs=("PMID", "Title", "Citation"), id=("PMID",)),
    "Springer": Database(signs=("Item Title", "Item DOI")),
    "Crossref": Database(signs=("DOI", "issued.date-parts")),
    "one work of Crossref": _nested_database("message", signs=("message.DOI",), id=("message.URL",)),
    "OpenReview's papers": _nested_database("content", signs=("forum", "content.abstract")),
}
# IEEE, OpenAlex, Dimensions, Zotero and many others need only the usual names.
_GENERIC_DATABASE = Database(signs=())


def header_score(cells: Sequence[str]) -> int:
    """Score a row as the header of a bibliographic export.

    The score is 1 plus the number of known names in the row, or 0 if the row is no such header.
    """
    if (database := _database_of(cells)) is None:
        return 0
    return 1 + max(len(database.signs), sum(bool(_find_columns(getattr(database, name), cells)) for name in _FIELDS))


def as_abstracts(table: Table, choice: ColumnChoice) -> tuple[Table, ColumnChoice] | None:
    """Add the fields `abstract`, `title`, `year`, `journal` and `doi` to an export's records, and choose its columns.

    Return None for any other table, and for one whose text is something other than its abstracts.
    """
    if not table.first or (database := _database_of(table.names)) is None:
        return None
    abstracts = _find_columns(database.abstract, table.names)
    if choice.text is None:
        containers = {name.partition(".")[0] for name in abstracts}
        if set(usual_columns("text", table.names)) - containers:
            return None
        if not abstracts and all(record.values.keys() == table.first[0].values.keys() for record in table.first):
            raise UnreadableError(
                table.source,
                "this bibliographic export has no abstracts. Export the records with their abstracts, or name another "
                f"column with --text-column. Columns: {table.listing()}.",
            )
    is_abstract = choice.text is None or find_named(choice.text, abstracts) is not None
    if not (is_abstract or database.signs):
        return None
    # In the tagged formats, `ID` is not a stable id. Web of Science keeps its keywords there.
    is_identified = "AB" in database.abstract or bool(database.id and not usual_columns("id", table.names))
    records = _with_fields(table, database, is_identified=is_identified)
    return Table(records, table.source), replace(
        choice,
        text="abstract" if is_abstract else choice.text,
        headline=choice.headline or "title",
        id=choice.id or ("id" if is_identified else None),
    )


def _database_of(names: Sequence[str]) -> Database | None:
    """Return the database whose export has these column names, or None if the table is not a bibliographic export."""
    # A single sign must be spelt exactly, since a short name such as `ty` means many things.
    known = set(map(plain, names))
    signed = (
        database
        for database in _DATABASES.values()
        if (known.issuperset(map(plain, database.signs)) if database.signs[1:] else database.signs[0] in names)
    )
    return next(signed, _GENERIC_DATABASE if _find_columns(_GENERIC_DATABASE.abstract, names) else None)


def _find_columns(wanted: Iterable[str], names: Sequence[str]) -> list[str]:
    """Return the columns that have the wanted names, in the order of `wanted`."""
    by_plain_name = {plain(name): name for name in reversed(names)}
    found = (name if name in names else by_plain_name.get(plain(name)) for name in wanted)
    return [name for name in found if name]


def _with_fields(table: Table, database: Database, *, is_identified: bool) -> Iterator[Record | BadRecord]:
    """Yield the records with the standard fields added, and with copyright notices removed from the abstracts."""
    notices = 0
    for record in table:
        if isinstance(record, BadRecord):
            yield record
            continue
        values = {name: value for name, value in record.values.items() if not name.startswith(f"{_INVERTED_INDEX}.")}
        try:
            texts = {name: _field_texts(values, getattr(database, name), record.place) for name in _FIELDS}
        except (ValueError, TypeError) as error:
            yield BadRecord(record.place, str(error))
            continue
        written = next(iter(texts["abstract"]), "")
        abstract = _NOTICE.sub("", written)
        notices += abstract != written
        fields = {
            "abstract": "" if _NO_ABSTRACT.fullmatch(abstract) else abstract,
            "title": " ".join(next(iter(texts["title"]), "").split()),
            "year": _first_match(_YEAR, texts["year"]),
            "journal": next(iter(texts["journal"]), None),
            "doi": _first_match(_DOI, texts["doi"]),
        }
        if is_identified:
            fields["id"] = next((cell_text(values[name]) for name in _find_columns(database.id, list(values))), None)
        # The user's own `year` and `doi` columns keep their values.
        own: dict[str, object] = {name: values[name] for name in ("year", "doi") if name in values}
        yield Record(record.place, {"text": fields["abstract"], **values, **fields, **own})
    if notices:
        logger.warning("%s: the copyright notices at the end of %d abstracts are not tagged", table.source, notices)


def _first_match(pattern: re.Pattern[str], texts: Iterable[str]) -> str | None:
    return next((found[0] for text in texts if (found := pattern.search(text))), None)


def _field_texts(values: Mapping[str, object], wanted: Sequence[str], place: str) -> list[str]:
    """Return the plain text of each of the wanted fields that a record has filled."""
    texts = []
    for name in _find_columns(wanted, list(values)):
        value = _from_inverted_index(values[name]) if name == _INVERTED_INDEX else values[name]
        if isinstance(value, dict):  # OpenReview wraps each value; a journal may be an object of several names
            value = object_text(value, name, place) if "value" in value else value.get("name") or value.get("title")
        if isinstance(value, list):
            value = "\n\n".join(map(as_text, value))
        text = as_text(value)
        text = fragment_text(text) if is_html(text) else re.sub(r"&#?\w+;", lambda name: html.unescape(name[0]), text)
        if text.strip() and text.strip() not in NO_TEXT_MARKS:
            texts.append(text.rstrip())
    return texts


def _from_inverted_index(index: object) -> str:
    """Return the text of an abstract that OpenAlex gives as the positions of each word. A cell holds that as JSON."""
    if isinstance(index, str):
        with suppress(ValueError):
            index = json.loads(index.strip() or "null")
    if index is None:
        return ""
    if not isinstance(index, dict) or not all(isinstance(places, list | None) for places in index.values()):
        raise ValueError(f"{_INVERTED_INDEX!r} must give a list of positions for each word, not {index!r:.40}.")
    return " ".join(
        word for _, word in sorted((int(at), word) for word, places in index.items() for at in places or ())
    )
