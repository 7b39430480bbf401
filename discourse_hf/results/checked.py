"""Reads a sample that a person has checked: sorted, half done, or saved by another program."""

import contextlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..models.errors import UserError
from ..models.suggestions import unknown_name
from ..reading.cells import MISSING_MARKS, cell_text, label_name, labels_in, parse_list, unguarded
from ..reading.columns import plain
from ..reading.tables.formats import read_records
from ..reading.tables.records import BadRecord, NoHeaderError, Record
from .codebook import NONE_APPLIES, Codebook
from .frames import article_key, names_in, text_of
from .tagged_files import Source, name_of, table_file

# Files with these columns are on people's disks, the first ones without `design`. Every later release must read them.
CHECKED_LABEL = "checked_label"
DESIGN_COLUMNS = ("article_key", "drawn_by", "stratum", "stratum_articles", "task_type", "choices", "design")
_NEEDED = ("id", "sentence", CHECKED_LABEL)
_COLUMNS = {plain(name): name for name in (*_NEEDED, "text", "drawn", "coder", "checked_at", "headline")}
_COLUMNS |= {plain(name): name for name in DESIGN_COLUMNS}
Row = tuple[str, dict[str, str]]


@dataclass(frozen=True, kw_only=True)
class Design:
    """How one article was drawn. It is stored as JSON in one cell, which no spreadsheet takes for a number or a date.

    Attributes:
        seed: That of the draw.
        each: How many sentences an article gives; 0 for all of them.
        articles: The size of the article's stratum.
        digest: Stands for the stratum's articles; see `analysis.drawing.digest_of`.
        turn: The article's place in the draw of its stratum, from 0.
        reach: In a sample that ends with this article, any article's chance is `reach` times its size.
        length: The article's number of sentences.
        drawn: The numbers of the sentences to check; empty for all.
        unseen: Whether the articles that trained the model were passed over.
        shows_guess: Whether the coder was shown the model's labels.
        for_training: Whether the sentences were picked, and not drawn at random.
        crossed: Each further head's labels, and whether it is multilabel.
    """

    seed: int = 0
    each: int = 0
    articles: int = 0
    digest: int = 0
    turn: int = 0
    reach: float = 0.0
    length: int = 0
    drawn: list[int] = field(default_factory=list)
    unseen: bool = False
    shows_guess: bool = False
    for_training: bool = False
    crossed: dict[str, tuple[list[str], bool]] = field(default_factory=dict)

    def cell(self) -> str:
        return json.dumps({key: value for key, value in asdict(self).items() if value}, separators=(",", ":"))


@dataclass(frozen=True, kw_only=True)
class CheckedSentence:
    """`labels` has an entry for each head that is checked, which is empty where none of its labels applies."""

    place: str
    text: str
    labels: dict[str, list[str]]
    coder: str
    time: str


@dataclass(frozen=True, kw_only=True)
class CheckedArticle:
    """A file of the first format has no `design`, and gives only the size of the article's stratum."""

    id: str
    key: str
    headline: str
    stratum_articles: int
    design: Design | None
    sentences: dict[int, CheckedSentence] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class CheckedFile:
    """`books` hold the labels that the coder could choose from, where the file says.

    `drawn_by` names the strata's columns; it is None for a file that does not say how it was drawn.
    """

    name: str
    books: list[Codebook]
    drawn_by: tuple[str, ...] | None
    articles: list[CheckedArticle]

    def labels_given(self, head: str) -> set[str]:
        return {label for *_, sentence in in_order_of_time([self]) for label in sentence.labels.get(head, ())}

    def documents(self, head: str = "") -> Iterator[dict[str, Any]]:
        return documents_in([self], head)


def in_order_of_time(files: Sequence[CheckedFile]) -> list[tuple[CheckedFile, CheckedArticle, int, CheckedSentence]]:
    """Every labelled sentence, with its number. Unless all say when they were labelled, a later file is the newer."""
    found = [
        (file, article, number, sentence)
        for file in files
        for article in file.articles
        for number, sentence in article.sentences.items()
        if sentence.labels
    ]
    return sorted(found, key=lambda entry: entry[3].time) if all(entry[3].time for entry in found) else found


def documents_in(files: Sequence[CheckedFile], head: str = "") -> Iterator[dict[str, Any]]:
    """The articles with any checked sentence, as `id`, `headline`, `sentences` and `labels`. The later label wins."""
    labels: dict[str, dict[int, list[str]]] = {}
    for _, article, number, sentence in in_order_of_time(files):
        if head in sentence.labels:
            labels.setdefault(article.key, {})[number] = sentence.labels[head]
    articles: dict[str, CheckedArticle] = {}
    for article in (article for file in files for article in file.articles if article.key in labels):
        whole = articles.setdefault(article.key, replace(article, sentences={})).sentences
        differing = [n for n, own in article.sentences.items() if whole.setdefault(n, own).text != own.text]
        if len(differing) > len(article.sentences) / 2:
            places = f"{whole[differing[0]].place} and {article.sentences[differing[0]].place}"
            raise UserError(f"{places} give {article.id!r} different texts. Use samples of one archive.")
    ids = Counter(article.id for article in articles.values())
    for article in articles.values():
        numbers, sentences = zip(*sorted(article.sentences.items()), strict=True)
        if not any(sentence.text for sentence in sentences):
            raise UserError(f"{sentences[0].place}: the article has no text. Keep the column text in the file.")
        yield {
            "id": article.id if ids[article.id] == 1 else f"{article.id} ({article.key})",
            "headline": article.headline,
            "sentences": [sentence.text for sentence in sentences],
            "labels": list(map(labels[article.key].get, numbers)),
        }


def holds_labels(path: Path) -> bool:
    """Whether a coder has written in the file, whatever else may be wrong with it."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        return False
    try:
        records = _records(path, None)
    except NoHeaderError:
        return False
    except ValueError:  # damaged, or with several sheets of labels
        return path.stat().st_size > 0
    return any(cell_text(cell) for record in records for name, cell in record.values.items() if _is_label(name))


def sources_in(checked: Source | Sequence[Source] | None) -> list[Source]:
    return [checked] if isinstance(checked, str | os.PathLike | pd.DataFrame) else list(checked or ())


def read_all_checked(checked: Source | Sequence[Source] | None, sheet: str | None = None) -> list[CheckedFile]:
    named = {name_of(source, f"checked frame {at}"): source for at, source in enumerate(sources_in(checked), 1)}
    if len(named) < len(sources_in(checked)):
        raise UserError("a checked file is named twice. Give each file once.")
    return [read_checked(source, name=name, sheet=sheet) for name, source in named.items()]


def read_checked(source: Source, *, name: str = "the checked frame", sheet: str | None = None) -> CheckedFile:
    name = name_of(source, name)
    if not (rows := list(_rows(source, name, sheet))):
        raise _nothing_checked(name)
    columns, coders = rows[0][1], {cells.get("coder", "") for _, cells in rows} - {""}
    articles: dict[str, CheckedArticle] = {}
    keys = {cells["id"]: cells["article_key"] for _, cells in rows if cells.get("article_key")}
    kind, books = label_name(_one_value(rows, "task_type")), _books(rows)
    readers = [(book, {label_name(label): label for label in book.labels}) for book in books]
    for place, cells in rows:
        if not (cells["id"] or cells.get("article_key")):
            raise UserError(f"{place}: the id is empty. Restore it, or delete the row.")
        key = (cells.get("article_key") or keys.get(cells["id"]) or article_key(cells["id"])).lower()
        if key not in articles:
            articles[key] = _article(key, cells, place)
        given = {book.name: _labels(cells[book.column(CHECKED_LABEL)], book, known, place) for book, known in readers}
        sentence = CheckedSentence(
            place=place,
            text=cells.get("text", ""),
            labels={head: labels for head, labels in given.items() if labels is not None},
            # One name anywhere in a file is that of its coder.
            coder=min(coders) if len(coders) == 1 else cells.get("coder", ""),
            time=cells.get("checked_at", ""),
        )
        number = _number(cells["sentence"], place)
        if (first := articles[key].sentences.setdefault(number, sentence)) is not sentence:
            raise UserError(
                f"{place}: sentence {number} of {cells['id']!r} is also on {first.place}. Keep one row, and give each "
                "coder a file."
            )
    if not any(sentence.labels for article in articles.values() for sentence in article.sentences.values()):
        raise _nothing_checked(name)
    added = [article for article in articles.values() if not article.design]
    if 0 < len(added) < len(articles):
        place = next(iter(added[0].sentences.values())).place
        raise UserError(f"{place}: design is empty, so the row is not of this sample. Restore it, or delete the row.")
    is_recorded = {"drawn_by", "choices"} <= {*columns} and all(
        article.design or (article.stratum_articles and "drawn" not in columns) for article in articles.values()
    )
    return CheckedFile(
        name=name,
        books=books if kind else [replace(books[0], multilabel=_has_several(articles.values())), *books[1:]],
        drawn_by=names_in(_one_value(rows, "drawn_by")) if is_recorded else None,
        articles=list(articles.values()),
    )


def _nothing_checked(name: str) -> UserError:
    return UserError(f"{name}: no sentence has been checked. Fill in the column {CHECKED_LABEL}, and save the file.")


def _is_label(column: str) -> bool:
    return plain(column.rpartition(".")[2]) == plain(CHECKED_LABEL) or plain(column) == plain(CHECKED_LABEL)


def _score(cells: Sequence[str]) -> int:
    names = set(map(plain, cells))
    return len(names & _COLUMNS.keys()) if plain(CHECKED_LABEL) in names else 0


def _records(path: Path, sheet: str | None) -> list[Record]:
    file, records = table_file(path, _score), []
    for record in read_records(file, str(file.format), _score, sheet=sheet):
        if isinstance(record, BadRecord):
            raise UserError(str(record))
        records.append(record.unguarded() if file.format == "csv" else record)
    return records


def _rows(source: Source, name: str, sheet: str | None) -> Iterator[Row]:
    try:
        if isinstance(source, pd.DataFrame):
            values = source.rename(columns=str).to_dict("records")
            records = [Record(f"{name}, row {number}", row) for number, row in enumerate(values, 1)]
        else:
            records = _records(Path(source), sheet)
        columns = list(dict.fromkeys(column for record in records for column in record.values))
    except NoHeaderError as error:
        records, columns = [], error.columns or ["none"]
    known = {column: f"{column.rpartition('.')[0]}.{CHECKED_LABEL}" for column in filter(_is_label, columns)}
    known |= {column: _COLUMNS[plain(column)] for column in columns if plain(column) in _COLUMNS}
    if columns and (missing := [column for column in _NEEDED if column not in known.values()]):
        raise UserError(
            f"{name} has no column {missing[-1]}; it has {', '.join(column[:40] for column in columns[:30])}. "
            "Give a file that discourse-hf sample wrote, with its header."
        )
    for record in records:
        cells = {usual: text_of(record.values.get(column)).strip() for column, usual in known.items()}
        if any(cells.values()):
            yield record.place, cells


def _one_value(rows: Sequence[Row], column: str) -> str:
    places = {cells[column]: place for place, cells in reversed(rows) if cells.get(column)}
    if len(set(map(label_name, places))) > 1:
        raise UserError(
            f"{' and '.join(list(places.values())[:2])} differ in {column}, which is the same throughout a sample. "
            "Restore the cell, or keep different samples in different files."
        )
    return next(iter(places), "")


def _books(rows: Sequence[Row]) -> list[Codebook]:
    """Where the file does not say what kind a head is, it is read as multilabel, which refuses no cell."""
    place, first = rows[0]
    if not isinstance(choices := parse_list(_one_value(rows, "choices") or []), list):
        raise UserError(f"{place}: choices is not the list of labels that was written there. Restore it.")
    heads = {"": (choices, label_name(_one_value(rows, "task_type")) != "multiclass")}
    recorded = {label_name(name): head for name, head in (_design(first, place) or Design()).crossed.items()}
    for name in (column.rpartition(".")[0] for column in first if "." in column):
        heads[name] = recorded.get(label_name(name), ([], True))
    return [Codebook(name=name, labels=tuple(map(str, own)), multilabel=kind) for name, (own, kind) in heads.items()]


def _has_several(articles: Iterable[CheckedArticle]) -> bool:
    return any(len(one.labels.get("", "1")) != 1 for article in articles for one in article.sentences.values())


def _design(cells: dict[str, str], place: str) -> Design | None:
    if not cells.get("design"):
        return None
    with contextlib.suppress(ValueError, TypeError):
        design, plain_one = Design(**json.loads(cells["design"])), Design()
        if all(type(value) is type(getattr(plain_one, key)) for key, value in vars(design).items()):
            return design
    raise UserError(f"{place}: design is not as sample wrote it. Restore the cell, or upgrade the package.")


def _article(key: str, cells: dict[str, str], place: str) -> CheckedArticle:
    # A spreadsheet may have written 1200 as 1,200 or as 1200.00.
    total = re.sub(r"[.,]00?$|\D", "", cells.get("stratum_articles", ""))
    headline, design = cells.get("headline", ""), _design(cells, place)
    return CheckedArticle(id=cells["id"], key=key, headline=headline, stratum_articles=int(total or 0), design=design)


def _number(cell: str, place: str) -> int:
    with contextlib.suppress(ValueError):
        if (number := float(cell.replace(",", "."))).is_integer() and number > 0:
            return int(number)
    raise UserError(f"{place}: the sentence's number is {cell!r:.40}. Restore it, or delete the row.")


def _labels(cell: str, book: Codebook, spellings: dict[str, str], place: str) -> list[str] | None:
    if cell in book.labels:
        return [cell]
    if label_name(cell) not in spellings and cell_text(cell) in ("", *MISSING_MARKS):
        return None
    written = [cell] if label_name(cell) in spellings else list(map(unguarded, labels_in(cell, ";|,\n") or []))
    names = list(dict.fromkeys(map(label_name, written)))
    if book.multilabel and len(names) < 2 and {*names} <= {*NONE_APPLIES} - {*spellings}:
        return []
    for text in written if spellings else ():
        if label_name(text) not in spellings:
            raise UserError(f"{place}: {unknown_name('label', text, book.labels)}")
    if not book.multilabel and len(names) != 1:
        raise UserError(f"{place}: {cell!r:.60} is {len(names)} labels, and this task takes one. Choose one.")
    return [spellings.get(name, name) for name in names]
