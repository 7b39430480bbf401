"""The records of a table as articles."""

import ast
import contextlib
import json
import logging
from collections.abc import Iterable, Iterator
from typing import Any

from ..models.articles import Article
from ..models.suggestions import unknown_name
from .columns import ColumnChoice, find_named, plain
from .entries import Entry, as_json_value, as_text
from .tables.records import BadRecord, NoHeaderError, Record

logger = logging.getLogger(__name__)


def table_entries(
    records: Iterable[Record | BadRecord], source: str, choice: ColumnChoice
) -> Iterator[Entry | BadRecord]:
    """A record without text is a bad record; a file in which no record has the column is a wrong command."""
    seen: dict[str, None] = {}
    has_text = False
    try:
        for number, record in enumerate(_join_sentence_rows(records, choice), 1):
            if isinstance(record, BadRecord):
                yield record
                continue
            if len(seen) < 1000:
                seen |= dict.fromkeys(record.values)
            columns = {
                role: choice.find(role, list(record.values), record.place) for role in ("id", "headline", "text")
            }
            has_text |= columns["text"] is not None
            try:
                yield _entry(record, columns, choice.keep, default_id=f"{source}:{number}")
            except (ValueError, RecursionError) as error:
                yield BadRecord(record.place, str(error))
    except NoHeaderError as error:
        seen = dict.fromkeys(error.columns or ["(none)"])
    if not seen:
        logger.warning("%s holds no usable record", source)
    if seen and not has_text and choice.text is None:
        listed = ", ".join(name[:40] for name in list(seen)[:30])
        raise ValueError(
            f"{source}: no column has a usual name for the text. Name it with --text-column. Columns: {listed}."
        )
    for name, option in reversed(choice.named().items()):
        if seen and (find_named(name, list(seen)) is None):
            raise ValueError(f"{source}: {unknown_name(f'column for {option}', name, seen)}")


def _entry(record: Record, columns: dict[str, str | None], keep: tuple[str, ...], *, default_id: str) -> Entry:
    identifier, headline, body = (record.values.get(columns[role] or "") for role in ("id", "headline", "text"))
    column, names = columns["text"] or "text", list(record.values)
    identifier, headline = as_json_value(identifier), as_text(headline)
    common: dict[str, Any] = {
        "id": default_id if identifier in (None, "") else identifier,
        "headline": headline,
        "kept": {name: as_json_value(record.values.get(find_named(name, names) or "")) for name in keep},
    }
    whole = record.values.get(find_named("text", names) or "") if plain(column) == "sentences" else None
    if plain(column) == "sentences":
        # Where ready sentences are missing, or the column only counts them, the raw text serves.
        body = _sentence_list(body)
        if not isinstance(body, list) and isinstance(whole, str):
            body = whole
    elif plain(column) == "paragraphs" and isinstance(body, list) and all(isinstance(part, str) for part in body):
        body = "\n\n".join(body)
    if isinstance(body, str):
        return Entry(text=body, **common)
    if isinstance(body, list):
        text = whole if isinstance(whole, str) and whole else None
        return Entry(text=text or "", ready=Article.from_sentences(body, headline=headline, text=text), **common)
    found = "is missing" if as_json_value(body) is None else f"holds {body!r:.40}"
    raise ValueError(f"no text: {column!r} {found}. Give a string, or a list of sentences.")


def parse_list(value: Any) -> Any:
    """A cell may hold a list as JSON, or as Python prints it. Anything else comes back as it is."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        for parse in (json.loads, ast.literal_eval):
            with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return parse(value.strip())
    return value


def _sentence_list(value: Any) -> Any:
    """This package's own output holds objects with `text`."""
    value = parse_list(value)
    if isinstance(value, list):
        return [item.get("text") if isinstance(item, dict) else item for item in value]
    return value


def _join_sentence_rows(records: Iterable[Record | BadRecord], choice: ColumnChoice) -> Iterator[Record | BadRecord]:
    """Where the text column is named `sentence`, neighbouring rows with one id are one article."""
    article: Record | None = None
    for record in records:
        if isinstance(record, BadRecord):
            yield record
            continue
        names = list(record.values)
        text, key = choice.find("text", names, record.place), choice.find("id", names, record.place)
        is_row = text is not None and plain(text) == "sentence" and isinstance(record.values[text], str)
        if (
            article
            and is_row
            and text in article.values
            and record.values.get(key or "") == article.values.get(key or "")
        ):
            article.values[text or ""].append(record.values[text or ""])
            continue
        if article:
            yield article
        article = Record(record.place, {**record.values, text: [record.values[text]]}) if is_row and text else None
        if article is None:
            yield record
    if article:
        yield article
