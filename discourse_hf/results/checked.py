"""Reads a sample that a person has checked: sorted, half done, or saved by another program."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ..models.suggestions import unknown_name
from ..reading.cells import MISSING_MARKS, cell_text, label_name, labels_in, parse_list, unguarded
from ..reading.columns import plain
from ..reading.tables.records import NoHeaderError, Record
from .frames import article_key, names_in, text_of
from .tagged_files import Source, file_records, name_of, table_file

# Files with these columns are on people's disks. Every later release must read them.
CHECKED_LABEL = "checked_label"
DESIGN_COLUMNS = ("article_key", "drawn_by", "stratum", "stratum_articles", "task_type", "choices")
_NEEDED = ("id", "sentence", CHECKED_LABEL)
_COLUMNS = {plain(name): name for name in (*_NEEDED, "text", "headline", *DESIGN_COLUMNS)}
_NONE_APPLIES = ("none", "no_label")


@dataclass(frozen=True)
class CheckedSentence:
    """`labels` is None where nobody has checked it, and empty where none applies."""

    place: str
    text: str
    labels: list[str] | None


@dataclass(frozen=True, kw_only=True)
class CheckedArticle:
    id: str
    key: str
    headline: str
    stratum_articles: str
    sentences: dict[int, CheckedSentence] = field(default_factory=dict)

    @property
    def done(self) -> int:
        return sum(sentence.labels is not None for sentence in self.sentences.values())


@dataclass(frozen=True, kw_only=True)
class CheckedFile:
    """`drawn_by` names the strata's columns; it is None for a file that does not say how it was drawn."""

    name: str
    labels: list[str]
    multilabel: bool
    drawn_by: tuple[str, ...] | None
    articles: list[CheckedArticle]

    def documents(self) -> Iterator[dict[str, Any]]:
        """The articles with any checked sentence, as `id`, `headline`, `sentences` and `labels`."""
        ids = Counter(article.id for article in self.articles)
        for article in filter(lambda article: article.done, self.articles):
            sentences = [sentence for _, sentence in sorted(article.sentences.items())]
            if not any(sentence.text for sentence in sentences):
                raise ValueError(f"{sentences[0].place}: the article has no text. Keep the column text in the file.")
            yield {
                "id": article.id if ids[article.id] == 1 else f"{article.id} ({article.key})",
                "headline": article.headline,
                "sentences": [sentence.text for sentence in sentences],
                "labels": [sentence.labels for sentence in sentences],
            }


def none_word(labels: Sequence[str]) -> str:
    """What a coder writes where no label of a multilabel task applies."""
    return _NONE_APPLIES[_NONE_APPLIES[0] in labels]


def read_checked(source: Source, *, name: str = "the checked frame") -> CheckedFile:
    name = name_of(source, name)
    rows = list(_rows(source, name))
    choices, kind = _choices(rows), label_name(_one_value(rows, "task_type"))
    spellings = {label_name(label): label for label in choices}
    articles: dict[str, CheckedArticle] = {}
    keys = {cells["id"]: cells["article_key"] for _, cells in rows if cells.get("article_key")}
    for place, cells in rows:
        if not (cells["id"] or cells.get("article_key")):
            raise ValueError(f"{place}: the id is empty. Restore it, or delete the row.")
        key = cells.get("article_key") or keys.get(cells["id"]) or article_key(cells["id"])
        if (key := key.lower()) not in articles:
            headline, total = cells.get("headline", ""), cells.get("stratum_articles", "")
            articles[key] = CheckedArticle(id=cells["id"], key=key, headline=headline, stratum_articles=total)
        labels = _labels(cells[CHECKED_LABEL], spellings, kind, place)
        sentence, number = CheckedSentence(place, cells.get("text", ""), labels), _number(cells["sentence"], place)
        if (first := articles[key].sentences.setdefault(number, sentence)) is not sentence:
            raise ValueError(
                f"{place}: sentence {number} of {cells['id']!r} is also on {first.place}. Keep one row, and give each "
                "coder a file."
            )
    given = [s.labels for article in articles.values() for s in article.sentences.values() if s.labels is not None]
    if not given:
        raise ValueError(
            f"{name}: no sentence has been checked. Fill in the column {CHECKED_LABEL}, and save the file."
        )
    return CheckedFile(
        name=name,
        labels=choices or sorted({label for labels in given for label in labels}),
        multilabel=kind == "multilabel" if kind else any(len(labels) != 1 for labels in given),
        drawn_by=names_in(_one_value(rows, "drawn_by")) if "drawn_by" in rows[0][1] else None,
        articles=list(articles.values()),
    )


Row = tuple[str, dict[str, str]]


def _rows(source: Source, name: str) -> Iterator[Row]:
    records: Iterable[Record]
    try:
        if isinstance(source, pd.DataFrame):
            values = source.rename(columns=str).to_dict("records")
            records = [Record(f"{name}, row {number}", row) for number, row in enumerate(values, 1)]
        else:
            records = list(file_records(table_file(Path(source), _score), _score))
        columns = list(dict.fromkeys(column for record in records for column in record.values))
    except NoHeaderError as error:
        records, columns = [], error.columns or ["none"]
    known = {column: _COLUMNS[plain(column)] for column in columns if plain(column) in _COLUMNS}
    if columns and (missing := [column for column in _NEEDED if column not in known.values()]):
        raise ValueError(
            f"{name} has no column {missing[-1]}; it has {', '.join(column[:40] for column in columns[:30])}. "
            "Give a file that discourse-hf sample wrote, with its header."
        )
    for record in records:
        cells = {usual: text_of(record.values.get(column)).strip() for column, usual in known.items()}
        if any(cells.values()):
            yield record.place, cells


def _score(cells: Sequence[str]) -> int:
    names = set(map(plain, cells))
    return len(names & _COLUMNS.keys()) if plain(CHECKED_LABEL) in names else 0


def _one_value(rows: Sequence[Row], column: str) -> str:
    places = {cells[column]: place for place, cells in reversed(rows) if cells.get(column)}
    if len(set(map(label_name, places))) > 1:
        raise ValueError(
            f"{' and '.join(list(places.values())[:2])} differ in {column}, which is the same throughout a sample. "
            "Restore the cell, or keep different samples in different files."
        )
    return next(iter(places), "")


def _choices(rows: Sequence[Row]) -> list[str]:
    choices = parse_list(_one_value(rows, "choices") or [])
    if not isinstance(choices, list):
        raise ValueError(f"{rows[0][0]}: choices is not the list of labels that was written there. Restore it.")
    return list(map(str, choices))


def _number(cell: str, place: str) -> int:
    with contextlib.suppress(ValueError):
        if (number := float(cell.replace(",", "."))).is_integer() and number > 0:
            return int(number)
    raise ValueError(f"{place}: the sentence's number is {cell!r:.40}. Restore it, or delete the row.")


def _labels(cell: str, spellings: dict[str, str], kind: str, place: str) -> list[str] | None:
    if cell in spellings.values():
        return [cell]
    if label_name(cell) not in spellings and cell_text(cell) in ("", *MISSING_MARKS):
        return None
    written = [cell] if label_name(cell) in spellings else list(map(unguarded, labels_in(cell, ";|,\n") or []))
    names = list(dict.fromkeys(map(label_name, written)))
    if kind != "multiclass" and len(names) < 2 and {*names} <= {*_NONE_APPLIES} - {*spellings}:
        return []
    for text in written if spellings else ():
        if label_name(text) not in spellings:
            raise ValueError(f"{place}: {unknown_name('label', text, spellings.values())}")
    if kind == "multiclass" and len(names) != 1:
        raise ValueError(f"{place}: {cell!r:.60} is {len(names)} labels, and this task takes one. Choose one.")
    return [spellings.get(name, name) for name in names]
