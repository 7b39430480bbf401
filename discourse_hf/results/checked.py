"""This module reads a checked sample, also if it was sorted, left half done or saved by another program."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..models.errors import UserError
from ..models.suggestions import unknown_name
from ..reading.cells import MISSING_MARKS, cell_text, label_name, labels_in, parse_list, unguarded
from ..reading.columns import names_in, plain
from ..reading.tables.formats import read_records
from ..reading.tables.records import BadRecord, NoHeaderError, Record
from .checked_labels import CheckedArticle, CheckedFile, CheckedSentence, Design, in_order_of_time
from .codebook import NONE_APPLIES, Codebook
from .frames import article_key, text_of
from .tagged_files import Source, name_of, table_file

# Files with these columns are on people's disks, the first ones without `design`. Every later release must read them.
CHECKED_LABEL = "checked_label"
DESIGN_COLUMNS = ("article_key", "drawn_by", "stratum", "stratum_articles", "task_type", "choices", "design")
_NEEDED = ("id", "sentence", CHECKED_LABEL)
_COLUMNS = {plain(name): name for name in (*_NEEDED, "text", "drawn", "coder", "checked_at", "headline")}
_COLUMNS |= {plain(name): name for name in DESIGN_COLUMNS}
Row = tuple[str, dict[str, str]]


def encoding_for(source: Source, encoding: str | None) -> str | None:
    """Return the encoding to read a file with: None if it is valid UTF-8, and otherwise the user's `encoding`.

    One command may read both this package's own files, which are UTF-8, and files that a coder's spreadsheet has saved
    in another encoding.
    """
    if encoding is None or isinstance(source, pd.DataFrame) or not Path(source).is_file():
        return None
    try:
        with open(source, encoding="utf-8") as stream:
            while stream.read(2**20):
                pass
    except UnicodeDecodeError:
        return encoding
    return None


def sources_in(checked: Source | Sequence[Source] | None) -> list[Source]:
    """Return one file or frame, or several, as a list."""
    return [checked] if isinstance(checked, str | os.PathLike | pd.DataFrame) else list(checked or ())


def read_all_checked(
    checked: Source | Sequence[Source] | None,
    sheet: str | None = None,
    *,
    encoding: str | None = None,
    of_documents: bool = False,
) -> list[CheckedFile]:
    """Read one checked sample or several, of which at least one must hold a label."""
    named = {name_of(source, f"checked frame {at}"): source for at, source in enumerate(sources_in(checked), 1)}
    if len(named) < len(sources_in(checked)):
        raise UserError("a checked file is named twice. Give each file once.")
    files = [
        read_checked(source, name=name, sheet=sheet, encoding=encoding, of_documents=of_documents)
        for name, source in named.items()
    ]
    if files and not in_order_of_time(files):
        raise _nothing_checked(files[-1].name)
    return files


def read_checked(
    source: Source,
    *,
    name: str = "the checked frame",
    sheet: str | None = None,
    encoding: str | None = None,
    of_documents: bool = False,
) -> CheckedFile:
    """Read a checked sample. With `of_documents`, a row is a whole document, and needs no `sentence`."""
    name = name_of(source, name)
    defaults = {"sentence": "1"} if of_documents else {}
    if not (rows := list(_rows(source, name, sheet, encoding, defaults))):
        raise _nothing_checked(name)
    columns, sole_coder = rows[0][1], _sole_coder(rows)
    # A time that someone has filled down the whole column does not say that the empty rows' labels were removed.
    is_filled_down = len(rows) > 1 and len({cells.get("checked_at") for _, cells in rows}) == 1
    articles: dict[str, CheckedArticle] = {}
    keys = {cells["id"]: cells["article_key"] for _, cells in rows if cells.get("article_key")}
    kind, codebooks = label_name(_one_value(rows, "task_type")), _codebooks(rows)
    readers = [(codebook, {label_name(label): label for label in codebook.labels}) for codebook in codebooks]
    for place, cells in rows:
        if not (cells["id"] or cells.get("article_key")):
            raise UserError(f"{place}: the id is empty. Restore it, or delete the row.")
        key = (cells.get("article_key") or keys.get(cells["id"]) or article_key(cells["id"])).lower()
        if key not in articles:
            articles[key] = _article(key, cells, place)
        given = {
            codebook.name: _checked_labels(cells[codebook.column(CHECKED_LABEL)], codebook, known, place)
            for codebook, known in readers
        }
        labels = {head: own for head, own in given.items() if own is not None}
        sentence = CheckedSentence(
            place=place,
            text=cells.get("text", ""),
            labels=labels,
            coder=sole_coder or cells.get("coder", ""),
            time=cells.get("checked_at", "") if labels or not is_filled_down else "",
        )
        number = _sentence_number(cells["sentence"], place)
        if (first := articles[key].sentences.setdefault(number, sentence)) is not sentence:
            raise UserError(
                f"{place}: sentence {number} of {cells['id']!r} is also on {first.place}. Keep one row, and give each "
                "coder a file."
            )
    # A file whose labels were all removed still says that they were.
    if not any(one.labels or one.time for article in articles.values() for one in article.sentences.values()):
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
        codebooks=codebooks
        if kind
        else [replace(codebooks[0], multilabel=_has_several(articles.values())), *codebooks[1:]],
        drawn_by=names_in(_one_value(rows, "drawn_by")) if is_recorded else None,
        articles=list(articles.values()),
    )


def _sole_coder(rows: Sequence[Row]) -> str:
    """Return the coder's name if the rows name exactly one coder, and otherwise "".

    Names that differ only in case or separators count as the same name.
    """
    names = [cells["coder"] for _, cells in rows if cells.get("coder")]
    return names[0] if len(set(map(label_name, names))) == 1 else ""


def _nothing_checked(name: str) -> UserError:
    return UserError(f"{name}: no sentence has been checked. Fill in the column {CHECKED_LABEL}, and save the file.")


def _is_label_column(column: str) -> bool:
    return plain(column.rpartition(".")[2]) == plain(CHECKED_LABEL) or plain(column) == plain(CHECKED_LABEL)


def _header_score(cells: Sequence[str]) -> int:
    names = set(map(plain, cells))
    return len(names & _COLUMNS.keys()) if plain(CHECKED_LABEL) in names else 0


def _records(path: Path, sheet: str | None, encoding: str | None) -> list[Record]:
    encoding = encoding_for(path, encoding)
    file, records = table_file(path, _header_score, encoding), []
    for record in read_records(file, str(file.format), _header_score, sheet=sheet, encoding=encoding):
        if isinstance(record, BadRecord):
            raise UserError(str(record))
        records.append(record.unguarded() if file.format == "csv" else record)
    return records


def _rows(
    source: Source, name: str, sheet: str | None, encoding: str | None, defaults: dict[str, str]
) -> Iterator[Row]:
    """Yield each row's place and the cells of the columns that we know, with `defaults` for those that are absent."""
    try:
        if isinstance(source, pd.DataFrame):
            values = source.rename(columns=str).to_dict("records")
            records = [Record(f"{name}, row {number}", row) for number, row in enumerate(values, 1)]
        else:
            records = _records(Path(source), sheet, encoding)
        columns = list(dict.fromkeys(column for record in records for column in record.values))
    except NoHeaderError as error:
        records, columns = [], error.columns or ["none"]
    known = {column: f"{column.rpartition('.')[0]}.{CHECKED_LABEL}" for column in filter(_is_label_column, columns)}
    known |= {column: _COLUMNS[plain(column)] for column in columns if plain(column) in _COLUMNS}
    if columns and (missing := [column for column in _NEEDED if column not in (*known.values(), *defaults)]):
        raise UserError(
            f"{name} has no column {missing[-1]}; it has {', '.join(column[:40] for column in columns[:30])}. "
            "Give a file that discourse-hf sample wrote, with its header."
        )
    for record in records:
        cells = {usual: text_of(record.values.get(column)).strip() for column, usual in known.items()}
        if any(cells.values()):
            yield record.place, defaults | cells


def _one_value(rows: Sequence[Row], column: str) -> str:
    """Return the value that a column has throughout the file, and refuse a column that varies."""
    places = {cells[column]: place for place, cells in reversed(rows) if cells.get(column)}
    if len(set(map(label_name, places))) > 1:
        raise UserError(
            f"{' and '.join(list(places.values())[:2])} differ in {column}, which is the same throughout a sample. "
            "Restore the cell, or keep different samples in different files."
        )
    return next(iter(places), "")


def _codebooks(rows: Sequence[Row]) -> list[Codebook]:
    """Find each head's labels. A head of unstated kind is read as multilabel, which refuses no cell."""
    place, first = rows[0]
    if not isinstance(choices := parse_list(_one_value(rows, "choices") or []), list):
        raise UserError(f"{place}: choices is not the list of labels that was written there. Restore it.")
    heads = {"": (choices, label_name(_one_value(rows, "task_type")) != "multiclass")}
    recorded = {label_name(name): head for name, head in (_design(first, place) or Design()).crossed.items()}
    for name in (column.rpartition(".")[0] for column in first if "." in column):
        heads[name] = recorded.get(label_name(name), ([], True))
    return [Codebook(name=name, labels=tuple(map(str, own)), multilabel=kind) for name, (own, kind) in heads.items()]


def _has_several(articles: Iterable[CheckedArticle]) -> bool:
    """Return whether any sentence has no label or several, which only a multilabel task allows."""
    return any(len(one.labels.get("", "1")) != 1 for article in articles for one in article.sentences.values())


def _design(cells: dict[str, str], place: str) -> Design | None:
    if not cells.get("design"):
        return None
    with contextlib.suppress(ValueError, TypeError):
        return Design.from_cell(cells["design"])
    raise UserError(f"{place}: design is not as sample wrote it. Restore the cell, or upgrade the package.")


def _article(key: str, cells: dict[str, str], place: str) -> CheckedArticle:
    # A spreadsheet may have written 1200 as 1,200 or as 1200.00.
    total = re.sub(r"[.,]00?$|\D", "", cells.get("stratum_articles", ""))
    headline, design = cells.get("headline", ""), _design(cells, place)
    return CheckedArticle(id=cells["id"], key=key, headline=headline, stratum_articles=int(total or 0), design=design)


def _sentence_number(cell: str, place: str) -> int:
    with contextlib.suppress(ValueError):
        if (number := float(cell.replace(",", "."))).is_integer() and number > 0:
            return int(number)
    raise UserError(f"{place}: the sentence's number is {cell!r:.40}. Restore it, or delete the row.")


def _checked_labels(cell: str, codebook: Codebook, spellings: dict[str, str], place: str) -> list[str] | None:
    """Return the labels in a coder's cell as the codebook spells them, or None if the cell is empty."""
    if cell in codebook.labels:
        return [cell]
    if label_name(cell) not in spellings and cell_text(cell) in ("", *MISSING_MARKS):
        return None
    written = [cell] if label_name(cell) in spellings else list(map(unguarded, labels_in(cell, ";|,\n") or []))
    names = list(dict.fromkeys(map(label_name, written)))
    if codebook.multilabel and len(names) < 2 and {*names} <= {*NONE_APPLIES} - {*spellings}:
        return []
    for text in written if spellings else ():
        if label_name(text) not in spellings:
            raise UserError(f"{place}: {unknown_name('label', text, codebook.labels)}")
    if not codebook.multilabel and len(names) != 1:
        raise UserError(f"{place}: {cell!r:.60} is {len(names)} labels, and this task takes one. Choose one.")
    return [spellings.get(name, name) for name in names]
