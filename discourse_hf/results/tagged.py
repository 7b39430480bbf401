"""A tagged archive in memory: a few numbers for each sentence, and no text but that which is asked for."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..models.errors import UserError
from ..models.suggestions import unknown_name
from ..reading.cells import label_name, labels_in
from ..reading.columns import find_named
from .frames import article_key, text_of
from .meanings import corpus_with
from .tagged_files import Head, heads_in

TRAINED_ON = "trained_on"


@dataclass(frozen=True)
class Tags:
    """What one head says of each sentence, as (sentences, labels). Labels from another source have no `scores`."""

    head: Head
    chosen: np.ndarray
    scores: np.ndarray | None

    @property
    def probabilities(self) -> np.ndarray:
        return self.chosen if self.scores is None else self.scores

    def offering(self, labels: Sequence[str]) -> "Tags":
        """Without scores the only known labels are those that were given. This adds the others, in their order."""
        if self.scores is not None:
            return self
        own = [label for label in self.head.labels if label not in map(label_name, labels)]
        places = [self.head.indices.get(label_name(label), -1) for label in (*labels, *own)]
        chosen = np.pad(self.chosen, ((0, 0), (0, 1)))[:, places]
        return Tags(replace(self.head, labels=(*labels, *own)), chosen, None)


@dataclass(frozen=True, kw_only=True)
class Tagged:
    """`articles` has a row for each, with its `id`, its `key`, whether it `trained` the model, and its `story`: the
    row of the first article with the same text.

    For each sentence, `article` is that row, `number` its place in it from 1, `hashes` stands for its text, and `kept`
    has the columns asked for. `excerpt` has the `article`, `sentence`, `text` and `headline` of some sentences, under
    their rows in those arrays.
    """

    name: str
    tags: list[Tags]
    articles: pd.DataFrame
    article: np.ndarray
    number: np.ndarray
    hashes: np.ndarray
    kept: dict[str, pd.Categorical]
    excerpt: pd.DataFrame
    without_sentences: int

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.article, minlength=len(self.articles))

    @cached_property
    def firsts(self) -> np.ndarray:
        """The row of each article's first sentence."""
        return self._order[self._starts]

    @cached_property
    def _order(self) -> np.ndarray:
        return np.lexsort((self.number, self.article))

    @cached_property
    def _starts(self) -> np.ndarray:
        return self.sizes.cumsum() - self.sizes

    def rows_of(self, articles: Sequence[int]) -> np.ndarray:
        """Those of their sentences, in order."""
        return np.concatenate([self._order[self._starts[one] :][: self.sizes[one]] for one in articles])

    def remarks(self) -> Iterator[str]:
        """What a reader of figures from this archive should know."""
        ids, stories = self.articles["id"], self.articles["story"]
        if self.without_sentences:
            yield f"Articles without sentences are not counted ({self.without_sentences:,})."
        if len(repeated := ids[ids.duplicated()].unique()):
            yield f"Some ids stand for several articles ({len(repeated):,}, such as {repeated[0]!r}); each is counted."
        if len(copies := stories[stories != stories.index]):
            yield (
                f"{len(copies):,} of the {len(ids):,} articles are copies, as {ids[copies.index[0]]!r} is of "
                f"{ids[copies.iloc[0]]!r}. Each copy counts in the shares, and none narrows an interval."
            )
        if len(gaps := ids[self.number[self._order[self._starts + self.sizes - 1]] != self.sizes]):
            yield (
                f"Some articles lack sentences ({len(gaps):,}, such as {gaps.iloc[0]!r}); shares are of the sentences "
                "that are there."
            )


def all_heads(columns: Sequence[str]) -> list[Head]:
    """The tagger's, and then the columns of labels without scores, as heads whose labels are not known yet."""
    heads = {head.name: head for head in heads_in(columns)}
    for task, _, last in (name.rpartition(".") for name in columns):
        if last in ("label", "labels"):
            heads.setdefault(task, Head(task, (), multilabel=last == "labels"))
    return sorted(heads.values(), key=lambda head: bool(head.name)) if {"id", "sentence"} <= {*columns} else []


def choose_heads(
    columns: Sequence[str], source: str, task: str | None = None, cross: Sequence[str] = (), labels: Sequence[str] = ()
) -> list[Head]:
    """The head named `task`, or else the first that has these `labels`, or else the first; then those to `cross`."""
    if not (heads := all_heads(columns)):
        raise UserError(
            f"{source} is not an output of discourse-hf tag, nor a table with the columns id, sentence and label: it "
            f"has {', '.join(name[:40] for name in columns[:30])}. Tag it, or draw a sample of it with --labels."
        )
    named = {head.name or corpus_with(head.labels): head for head in heads if head.name or head.labels}
    for name in (task, *cross):
        if name is not None and name not in named:
            others = f" The others are {', '.join(head.name for head in heads[1:])}." if heads[1:] else ""
            raise UserError(f"{source} has no columns for a task {name!r}. Leave out --task for the first.{others}")
    fitting = (head for head in heads if labels and {*head.labels} == {*labels})
    chosen = [next(fitting, heads[0]) if task is None else named[task], *(named[name] for name in cross)]
    if len(set(chosen)) < len(chosen):
        raise UserError("a head cannot be crossed with itself. Give --cross another head than --task.")
    return chosen


def read_tagged(
    pieces: Iterable[pd.DataFrame],
    name: str,
    choose: Callable[[Sequence[str], str], list[Head]] = choose_heads,
    *,
    columns: Sequence[str] = (),
    excerpt: Collection[str] = (),
) -> Tagged:
    """`choose` picks the heads from the first piece's columns and the name. `columns` are the kept ones to read, and
    `excerpt` the keys of the articles whose text is wanted."""
    register, kept = _Register(), {column: _Cells() for column in columns}
    heads: dict[Head, tuple[_Cells, list[np.ndarray]]] = {}
    parts: list[tuple[np.ndarray, ...]] = []
    excerpts: list[pd.DataFrame] = []
    rows = empty = 0
    for whole in pieces:
        if "sentence" not in whole or "id" not in whole:
            choose_heads(list(whole), name)
        # An article without sentences has one row, with neither a number nor a label.
        cells = whole[[column for column in ("sentence", "label") if column in whole]]
        piece = whole[(cells.notna() & cells.ne("")).any(axis=1)]
        empty += len(whole) - len(piece)
        if piece.empty:
            continue
        heads = heads or {head: (_Cells(), []) for head in choose(list(piece), name)}
        for head, (labels, scores) in heads.items():
            scores += _read_head(piece, head, labels, name)
        for column, values in kept.items():
            values.add(piece[_kept_column(column, list(piece), name)])
        number = _numbers(piece, "sentence", name, 1, 2**31 - 1).astype(np.int32)
        article = register.add(piece, number == 1, name)
        # Only equality within this process matters, so Python's own hash serves. That of no text is 0.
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
    return Tagged(
        name=name,
        tags=[_tags(head, labels.whole(), scores) for head, (labels, scores) in heads.items()],
        articles=register.table(article, hashes),
        article=article,
        number=number,
        hashes=hashes,
        kept={column: cells.whole() for column, cells in kept.items()},
        excerpt=pd.concat(excerpts),
        without_sentences=empty,
    )


class _Cells:
    """A column with few distinct values, gathered piece by piece."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self._parts: list[np.ndarray] = []

    def add(self, column: pd.Series) -> tuple[np.ndarray, list[str]]:
        codes, written = _factorized(column)
        self._parts.append(np.array([self._codes.setdefault(cell, len(self._codes)) for cell in written], "i4")[codes])
        return codes, written

    def whole(self) -> pd.Categorical:
        return pd.Categorical.from_codes(np.concatenate(self._parts), pd.Index(list(self._codes), dtype=object))


class _Register:
    """Numbers the articles, wherever their rows stand. An id's second first sentence begins another article."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.keys: list[str] = []
        self._rows: dict[tuple[str, int], int] = {}
        self._begun: Counter[str] = Counter()
        self._keyed: Counter[str] = Counter()
        self._trained: set[int] = set()

    def add(self, piece: pd.DataFrame, is_first: np.ndarray, source: str) -> np.ndarray:
        codes, written = _factorized(piece["id"])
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
            marks, cells = _factorized(piece[TRAINED_ON])
            self._trained.update(article[np.isin([cell.lower() for cell in cells], ("1", "1.0", "true"))[marks]])
        return article

    def _row(self, name: str, copy: int) -> int:
        if (name, copy) not in self._rows:
            self._rows[name, copy] = len(self.ids)
            self.ids.append(name)
            # Counted by key, since ids such as "7" and "7 " have the same one.
            self._keyed[key := article_key(name)] += 1
            self.keys.append(key if self._keyed[key] == 1 else article_key(f"{name}\0{self._keyed[key]}"))
        return self._rows[name, copy]

    def table(self, article: np.ndarray, hashes: np.ndarray) -> pd.DataFrame:
        rows, texts = np.arange(len(self.ids)), np.zeros(len(self.ids), dtype=np.int64)
        np.add.at(texts, article, hashes)
        _, firsts, same = np.unique(texts, return_index=True, return_inverse=True)
        story, trained = np.where(texts == 0, rows, firsts[same]), np.isin(rows, list(self._trained))
        return pd.DataFrame({"id": self.ids, "key": self.keys, "story": story, "trained": trained})


def _factorized(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's code, and each code's text."""
    if column.dtype == object:
        column = pd.Series([cell if type(cell) is str and cell.isascii() else text_of(cell) for cell in column])
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return codes, list(map(text_of, values.tolist()))


def _kept_column(name: str, columns: list[str], source: str) -> str:
    found = find_named(f"article_{name}", columns) if name in ("text", "start", "end", "label", "score") else None
    found = found or find_named(name, columns)
    own = [column for column in columns if column.rpartition(".")[2].startswith("score_")]
    if found is None or found in (*own, "sentence", "text", "start", "end", "label", "score"):
        kept = columns[columns.index("headline") + 1 :] if "headline" in columns else {*columns} - {*own, name}
        raise UserError(f"{source}: {unknown_name('kept column', name, kept)} Keep one with: tag --keep {name}")
    return found


def _place(piece: pd.DataFrame, row: Any, source: str) -> str:
    place = piece.index[row]
    return place if isinstance(place, str) else f"{source}, row {place}"


def _numbers(piece: pd.DataFrame, name: str, source: str, least: int, most: int) -> np.ndarray:
    column = piece[name]
    if not pd.api.types.is_numeric_dtype(column):
        # A number below 1 has no thousands, so its comma is a decimal one.
        column = pd.to_numeric(column.astype(str).str.replace(",", ".").str.strip(), errors="coerce")
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if not (fits := (least <= values) & (values <= most)).all():
        row = np.argmin(fits)
        raise UserError(
            f"{_place(piece, row, source)}: {name} is {text_of(piece[name].iloc[row])!r:.40}, where a number from "
            f"{least}{' to 1' if most == 1 else ''} belongs. Restore the cell."
        )
    return values


def _read_head(piece: pd.DataFrame, head: Head, labels: _Cells, source: str) -> list[np.ndarray]:
    """Adds the piece's cells to `labels`, and returns its scores, if the head has any."""
    if missing := [column for column in (head.label_column, *head.score_columns) if column not in piece]:
        raise UserError(f"{_place(piece, 0, source)}: from here on there is no {missing[0]}. Give one task's output.")
    codes, cells = labels.add(piece[head.label_column])
    known = head.indices
    for code, label in _labels(cells, head):
        if not label_name(label) or (known and label not in known and label_name(label) not in known):
            problem = (
                unknown_name("label", label, head.labels) if known else "the label is empty. Give one, such as other."
            )
            raise UserError(f"{_place(piece, np.argmax(codes == code), source)}: {problem}")
    scores = [_numbers(piece, column, source, 0, 1) for column in head.score_columns]
    return [np.column_stack(scores).astype(np.float32)] if scores else []


def _tags(head: Head, cells: pd.Categorical, scores: list[np.ndarray]) -> Tags:
    given = list(_labels(list(cells.categories), head))
    head = head if scores else replace(head, labels=tuple(sorted({label_name(label) for _, label in given})))
    known, table = head.indices, np.zeros((len(cells.categories), len(head.labels)), dtype=bool)
    for code, label in given:
        table[code, known[label if label in known else label_name(label)]] = True
    return Tags(head, table[cells.codes], np.concatenate(scores) if scores else None)


def _labels(cells: list[str], head: Head) -> Iterator[tuple[int, str]]:
    for code, cell in enumerate(cells):
        is_list = head.multilabel and cell not in head.labels
        for label in labels_in(cell, "|" if head.labels else "|;,") or [] if is_list else [cell]:
            yield code, label
