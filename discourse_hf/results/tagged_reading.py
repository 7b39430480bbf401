"""This module reads the pieces of a table of labels into a `Tagged` archive."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..models.errors import UserError
from ..models.suggestions import unknown_name
from ..reading.cells import MISSING_MARKS, label_name
from ..reading.columns import find_named
from .frames import article_key, text_of
from .kinds import TRAINED_ON
from .label_columns import UNLABELLED, Head
from .tagged import Tagged, Unit, choose_heads, unit_of
from .tags import UNLABELLED_CELL, Tags, label_indices, labels_in_cell


def read_tagged(
    pieces: Iterable[pd.DataFrame],
    name: str,
    choose: Callable[[Sequence[str], str], list[Head]] = choose_heads,
    *,
    columns: Sequence[str] = (),
    excerpt: Collection[str] = (),
) -> Tagged:
    """Read an archive from the pieces of its table.

    `choose` picks the heads from the first piece's columns and the name. `columns` are the kept ones to read, and
    `excerpt` the keys of the articles whose text is wanted.
    """
    register, kept = _ArticleIndex(), {column: _CategoricalColumn() for column in columns}
    heads: list[_HeadReader] | None = None
    parts: list[tuple[np.ndarray, ...]] = []
    excerpts: list[pd.DataFrame] = []
    rows = empty = 0
    unit: Unit = "sentence"
    for whole in pieces:
        if "sentence" not in whole or "id" not in whole:
            choose_heads(list(whole), name)
        if not rows:
            unit = unit_of(list(whole))
        # An article without sentences has one row, with neither a number nor a label.
        numbered = whole.assign(sentence=1) if unit == "document" else whole
        cells = numbered[[column for column in ("sentence", "label") if column in numbered]]
        piece = numbered[(cells.notna() & cells.ne("")).any(axis=1)]
        empty += len(whole) - len(piece)
        if piece.empty:
            continue
        if heads is None:
            heads = [_HeadReader(head, name) for head in choose(list(piece), name)]
        for head in heads:
            head.add(piece)
        for column, values in kept.items():
            values.add(*_factorize(piece[_kept_column(column, list(piece), name)]))
        number = _numbers(piece, "sentence", name, 1, 2**31 - 1).astype(np.int32)
        article = register.add(piece, number == 1, name)
        # Only equality within this process matters, so Python's own hash is enough. An empty text hashes to 0.
        written = piece["text"].fillna("").tolist() if "text" in piece else [""] * len(piece)
        parts.append((article, number, np.fromiter(map(hash, written), np.int64)))
        wanted = np.flatnonzero(np.isin(article, [i for i in np.unique(article) if register.keys[i] in excerpt]))
        if len(wanted) or not excerpts:
            some = piece.iloc[wanted].reindex(columns=["text", "headline"])
            texts = {column: list(map(text_of, some[column])) for column in some}
            where = {"article": article[wanted], "sentence": number[wanted]}
            excerpts.append(pd.DataFrame(where | texts, rows + wanted))
        rows += len(piece)
    if not parts:
        raise UserError(f"{name} holds no tagged sentence. Give an output of discourse-hf tag.")
    article, number, hashes = map(np.concatenate, zip(*parts, strict=True))
    places = np.sort(article.astype(np.int64) << 32 | number)
    if len(twice := places[1:][places[1:] == places[:-1]]):
        raise UserError(
            f"{name}: the article {register.ids[twice[0] >> 32]!r} has sentence {twice[0] % 2**32} twice. Give each "
            "article its own id, or keep the rows in the order that tag wrote them."
        )
    if unit == "document" and (repeated := register.repeated_id()) is not None:
        raise UserError(
            f"{name} has no column sentence, so each row is a document, but the id {repeated!r} has several rows. "
            "Number each article's sentences from 1 in a column sentence, or give each document its own id."
        )
    return Tagged(
        name=name,
        unit=unit,
        tags=[head.tags() for head in heads or ()],
        articles=register.table(article, hashes),
        article=article,
        number=number,
        hashes=hashes,
        kept={column: cells.whole() for column, cells in kept.items()},
        excerpt=pd.concat(excerpts),
        without_sentences=empty,
    )


class _CategoricalColumn:
    """A column with few distinct values, gathered piece by piece."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self._parts: list[np.ndarray] = []

    def add(self, codes: np.ndarray, written: Sequence[str]) -> np.ndarray:
        """Add a piece, as `_factorize` gives it, and return its cells' codes in the whole column."""
        self._parts.append(np.array([self._codes.setdefault(cell, len(self._codes)) for cell in written], "i4")[codes])
        return self._parts[-1]

    def whole(self) -> pd.Categorical:
        return pd.Categorical.from_codes(np.concatenate(self._parts), pd.Index(list(self._codes), dtype=object))


class _ArticleIndex:
    """An index that numbers the articles, wherever their rows stand.

    If an id has a second sentence 1, that row begins another article.
    """

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.keys: list[str] = []
        self._rows: dict[tuple[str, int], int] = {}
        self._begun: Counter[str] = Counter()
        self._keyed: Counter[str] = Counter()
        self._trained: set[int] = set()

    def add(self, piece: pd.DataFrame, is_first: np.ndarray, source: str) -> np.ndarray:
        """Register the rows of a piece, and return the number of each row's article."""
        codes, written = _factorize(piece["id"])
        if "" in written:
            place = _place(piece, np.argmax(codes == written.index("")), source)
            raise UserError(f"{place}: the id is empty. Give every row its article's id.")
        before = np.array([self._begun[name] for name in written])
        copies = np.maximum(before[codes] + pd.Series(is_first).groupby(codes).cumsum().to_numpy(), 1)
        self._begun.update(written[code] for code in codes[is_first])
        inverse, found = pd.factorize(copies * len(written) + codes)
        rows = [self._row(written[code], copy) for copy, code in (divmod(one, len(written)) for one in found.tolist())]
        article = np.array(rows, dtype=np.int32)[inverse]
        if TRAINED_ON in piece:
            self._trained.update(article[_is_marked(piece[TRAINED_ON])])
        return article

    def repeated_id(self) -> str | None:
        """Return an id that several articles share, or None."""
        return next((name for name, count in self._begun.items() if count > 1), None)

    def _row(self, name: str, copy: int) -> int:
        if (name, copy) not in self._rows:
            self._rows[name, copy] = len(self.ids)
            self.ids.append(name)
            # Repeats are counted by key, since ids such as "7" and "7 " have the same key.
            self._keyed[key := article_key(name)] += 1
            self.keys.append(key if self._keyed[key] == 1 else article_key(f"{name}\0{self._keyed[key]}"))
        return self._rows[name, copy]

    def table(self, article: np.ndarray, hashes: np.ndarray) -> pd.DataFrame:
        """Return a table with a row for each article.

        It has the article's `id` and `key`, the first article with the same sentences (`original`), and whether the
        model was `trained` on it.
        """
        rows, texts = np.arange(len(self.ids)), np.zeros(len(self.ids), dtype=np.int64)
        np.add.at(texts, article, hashes)
        _, firsts, same = np.unique(texts, return_index=True, return_inverse=True)
        original, trained = np.where(texts == 0, rows, firsts[same]), np.isin(rows, list(self._trained))
        return pd.DataFrame({"id": self.ids, "key": self.keys, "original": original, "trained": trained})


class _HeadReader:
    """A reader that gathers one head's labels and scores, piece by piece."""

    def __init__(self, head: Head, source: str) -> None:
        self._head, self._source = head, source
        self._cells = _CategoricalColumn()
        self._places: list[str] = []
        self._scores: list[np.ndarray] = []

    def add(self, piece: pd.DataFrame) -> None:
        head, source = self._head, self._source
        if missing := [column for column in (head.label_column, *head.score_columns) if column not in piece]:
            raise UserError(
                f"{_place(piece, 0, source)}: from here on there is no {missing[0]}. Give one task's output."
            )
        column = piece[head.label_column]
        if (marks := head.column(UNLABELLED)) in piece:
            column = column.astype(object).mask(_is_marked(piece[marks]), UNLABELLED_CELL)
        codes, cells = _factorize(column)
        if head.labels:
            self._add_scores(piece, codes, cells)
        distinct, first_rows = np.unique(self._cells.add(codes, cells), return_index=True)
        self._places += [_place(piece, row, source) for row in first_rows[distinct >= len(self._places)]]

    def _add_scores(self, piece: pd.DataFrame, codes: np.ndarray, cells: Sequence[str]) -> None:
        """Read the scores. A row without a usable label may lack all of them, and any other fault is an error."""
        head, source = self._head, self._source
        given = [labels_in_cell(cell, head) for cell in cells]
        is_usable = np.array([labels is not None and label_indices(labels, head) is not None for labels in given])
        has_scores = np.ones(len(piece), dtype=bool)
        if not is_usable.all():
            written = piece[head.score_columns]
            has_scores = (
                is_usable[codes] | (written.notna() & ~written.isin(["", *MISSING_MARKS])).any(axis=1).to_numpy()
            )
        for row in np.flatnonzero(has_scores & ~is_usable[codes]):
            if unknown := [label for label in given[codes[row]] or () if label_indices([label], head) is None]:
                raise UserError(f"{_place(piece, row, source)}: {unknown_name('label', unknown[0], head.labels)}")
        scored = piece if has_scores.all() else piece[has_scores]
        scores = np.zeros((len(piece), len(head.labels)), dtype=np.float32)
        scores[has_scores] = np.column_stack([_numbers(scored, name, source, 0, 1) for name in head.score_columns])
        self._scores.append(scores)

    def tags(self) -> Tags:
        head, cells = self._head, self._cells.whole()
        if not head.labels:
            given = {label_name(label) for cell in cells.categories for label in labels_in_cell(cell, head) or ()}
            head = replace(head, labels=tuple(sorted(given)))
        return Tags(head, cells, self._places, np.concatenate(self._scores) if self._scores else None)


def _is_marked(column: pd.Series) -> np.ndarray:
    codes, cells = _factorize(column)
    return np.isin([cell.lower() for cell in cells], ("1", "1.0", "true"))[codes]


def _factorize(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each cell's code, and each code's text."""
    if column.dtype == object:
        column = pd.Series([cell if type(cell) is str and cell.isascii() else text_of(cell) for cell in column])
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return codes, list(map(text_of, values.tolist()))


def _kept_column(name: str, columns: list[str], source: str) -> str:
    """Return the table's column for the kept column `name`, or raise `UserError` if it was not kept."""
    found = find_named(f"article_{name}", columns) if name in ("text", "start", "end", "label", "score") else None
    found = found or find_named(name, columns)
    own = [column for column in columns if column.rpartition(".")[2].startswith("score_")]
    if found is None or found in (*own, "sentence", "text", "start", "end", "label", "score"):
        kept = columns[columns.index("headline") + 1 :] if "headline" in columns else {*columns} - {*own, name}
        raise UserError(f"{source}: {unknown_name('kept column', name, kept)} Keep one with: tag --keep {name}")
    return found


def _place(piece: pd.DataFrame, row: int | np.integer, source: str) -> str:
    place = piece.index[row]
    return place if isinstance(place, str) else f"{source}, row {place}"


def _numbers(piece: pd.DataFrame, name: str, source: str, minimum: int, maximum: int) -> np.ndarray:
    """Return a column as numbers, and refuse a cell that is not a number in the given range."""
    column = piece[name]
    if not pd.api.types.is_numeric_dtype(column):
        # A number below 1 has no thousands, so its comma is a decimal one.
        column = pd.to_numeric(column.astype(str).str.replace(",", ".").str.strip(), errors="coerce")
    values = column.to_numpy(dtype=float, na_value=np.nan)
    fits = (minimum <= values) & (values <= maximum)
    if maximum > 1:
        fits &= values == np.floor(values)
    if not fits.all():
        row = np.argmin(fits)
        raise UserError(
            f"{_place(piece, row, source)}: {name} is {text_of(piece[name].iloc[row])!r:.40}, where a "
            f"{'number from 0 to 1' if maximum == 1 else f'whole number from {minimum}'} belongs. Restore the cell."
        )
    return values
