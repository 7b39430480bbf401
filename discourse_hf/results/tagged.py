"""A tagged archive in memory: a few numbers for each sentence, and no text but that which is asked for."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..models.suggestions import unknown_name
from ..reading.cells import label_name
from ..reading.columns import find_named
from .frames import article_key, text_of
from .tagged_files import Head, Source, choose_head, name_of, read_pieces

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Tagged:
    """`articles` has `id` and `key`, and `kept` the columns asked for, both with a row for each article.

    For each sentence, `article` is that row and `number` its place in it, from 1. `chosen` and `probabilities` are
    (sentences, labels). `excerpt` has the `article`, `sentence`, `text`, `headline` and `guess` of some sentences, and
    is indexed by their rows in those arrays.
    """

    name: str
    head: Head
    articles: pd.DataFrame
    kept: pd.DataFrame
    article: np.ndarray
    number: np.ndarray
    chosen: np.ndarray
    probabilities: np.ndarray
    excerpt: pd.DataFrame

    def sizes(self, among: Any = slice(None)) -> np.ndarray:
        """Each article's number of sentences, or of those `among` some."""
        return np.bincount(self.article[among], minlength=len(self.articles))

    def sums(self, values: np.ndarray, among: Any = slice(None)) -> np.ndarray:
        """From (sentences, labels) to (articles, labels)."""
        owners = self.article[among]
        return np.column_stack([np.bincount(owners, column[among], len(self.articles)) for column in values.T])


def read_tagged(
    source: Source,
    *,
    columns: Sequence[str] = (),
    task: str | None = None,
    labels: Sequence[str] = (),
    excerpt: Collection[str] = (),
    ids: Collection[str] | None = None,
) -> Tagged:
    """`columns` are the kept ones to read, and `excerpt` the keys of the articles whose text is wanted.

    `ids` is for reading some articles again, so the remarks on the file are not repeated.
    """
    name, head = name_of(source), None
    register = _Register(columns)
    parts: list[tuple[np.ndarray, ...]] = []
    excerpts: list[pd.DataFrame] = []
    rows = empty = 0
    for whole in read_pieces(source, ids):
        piece = _with_sentences(whole, name)
        empty += len(whole) - len(piece)
        if ids is not None:
            codes, written = _factorized(piece["id"])
            piece = piece[np.array([identifier in ids for identifier in written], dtype=bool)[codes]]
        if piece.empty:
            continue
        head = head or choose_head(list(piece), name, task, labels)
        if missing := [column for column in (head.label_column, *head.score_columns) if column not in piece]:
            raise ValueError(
                f"{_place(piece, 0, name)}: from here on there is no {missing[0]}. Give one task's output."
            )
        number = _numbers(piece, "sentence", name, 1, 2**31 - 1).astype(np.int32)
        scores = np.column_stack([_numbers(piece, column, name, 0, 1) for column in head.score_columns])
        article = register.add(piece, number == 1, name)
        parts.append((article, number, _chosen(piece, head, name), scores.astype(np.float32)))
        wanted = np.flatnonzero(np.isin(article, [i for i in np.unique(article) if register.keys[i] in excerpt]))
        if len(wanted) or not excerpts:
            texts = {"text": "text", "headline": "headline", "guess": head.label_column}
            some = piece.iloc[wanted].reindex(columns=list(texts.values()))
            cells = {new: list(map(text_of, some[old])) for new, old in texts.items()}
            excerpts.append(
                pd.DataFrame({"article": article[wanted], "sentence": number[wanted], **cells}, rows + wanted)
            )
        rows += len(piece)
    if head is None:
        raise ValueError(f"{name} holds no tagged sentence. Give an output of discourse-hf tag.")
    article, number, chosen, scores = map(np.concatenate, zip(*parts, strict=True))
    tagged = Tagged(
        name=name,
        head=head,
        articles=pd.DataFrame({"id": register.ids, "key": register.keys}),
        kept=pd.DataFrame(register.kept, index=range(len(register.ids))),
        article=article,
        number=number,
        chosen=chosen,
        probabilities=scores,
        excerpt=pd.concat(excerpts),
    )
    if ids is None:
        _review(tagged, register.repeated(), empty)
    return tagged


class _Register:
    """Numbers the articles, wherever their rows stand. An id's second first sentence begins another article."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.ids: list[str] = []
        self.keys: list[str] = []
        self.kept: dict[str, list[str]] = {name: [] for name in columns}
        self._rows: dict[tuple[str, int], int] = {}
        self._begun: Counter[str] = Counter()

    def add(self, piece: pd.DataFrame, is_first: np.ndarray, source: str) -> np.ndarray:
        codes, written = _factorized(piece["id"])
        if "" in written:
            place = _place(piece, np.argmax(codes == written.index("")), source)
            raise ValueError(f"{place}: the id is empty. Give every row its article's id.")
        before = np.array([self._begun[name] for name in written])
        copies = np.maximum(before[codes] + pd.Series(is_first).groupby(codes).cumsum().to_numpy(), 1)
        self._begun.update(written[code] for code in codes[is_first])
        _, firsts, inverse = np.unique(copies * len(written) + codes, return_index=True, return_inverse=True)
        found = [(written[code], copy) for code, copy in zip(codes[firsts], copies[firsts].tolist(), strict=True)]
        new = [(article, row) for article, row in zip(found, firsts, strict=True) if article not in self._rows]
        for (name, copy), _ in new:
            self._rows[name, copy] = len(self.ids)
            self.ids.append(name)
            self.keys.append(article_key(name if copy == 1 else f"{name}\0{copy}"))
        for name, values in self.kept.items():
            values += map(text_of, piece[_kept_column(name, list(piece), source)].iloc[[row for _, row in new]])
        return np.array([self._rows[article] for article in found], dtype=np.int32)[inverse]

    def repeated(self) -> list[str]:
        return [name for name, count in self._begun.items() if count > 1]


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
        raise ValueError(f"{source}: {unknown_name('kept column', name, kept)} Keep one with: tag --keep {name}")
    return found


def _place(piece: pd.DataFrame, row: Any, source: str) -> str:
    place = piece.index[row]
    return place if isinstance(place, str) else f"{source}, row {place}"


def _with_sentences(piece: pd.DataFrame, source: str) -> pd.DataFrame:
    if "sentence" not in piece or "id" not in piece:
        choose_head(list(piece), source, None)
    return piece[piece["sentence"].notna() & piece["sentence"].ne("")]


def _numbers(piece: pd.DataFrame, name: str, source: str, least: int, most: int) -> np.ndarray:
    column = piece[name]
    if not pd.api.types.is_numeric_dtype(column):
        # A number below 1 has no thousands, so its comma is a decimal one.
        column = pd.to_numeric(column.astype(str).str.replace(",", ".").str.strip(), errors="coerce")
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if not (fits := (least <= values) & (values <= most)).all():
        row = np.argmin(fits)
        raise ValueError(
            f"{_place(piece, row, source)}: {name} is {text_of(piece[name].iloc[row])!r:.40}, where discourse-hf tag "
            f"writes a number from {least}{' to 1' if most == 1 else ''}. Use its output as it was written."
        )
    return values


def _chosen(piece: pd.DataFrame, head: Head, source: str) -> np.ndarray:
    codes, cells = _factorized(piece[head.label_column])
    known = head.indices
    table = np.zeros((len(cells), len(head.labels)), dtype=bool)
    for code, label in _labels(cells, head):
        if (index := known.get(label, known.get(label_name(label)))) is None:
            place = _place(piece, np.argmax(codes == code), source)
            raise ValueError(f"{place}: {unknown_name('label', label, head.labels)}")
        table[code, index] = True
    return table[codes]


def _labels(cells: list[str], head: Head) -> Iterator[tuple[int, str]]:
    for code, cell in enumerate(cells):
        for label in filter(None, cell.split("|")) if head.multilabel and cell not in head.labels else [cell]:
            yield code, label


def _review(tagged: Tagged, repeated: list[str], empty: int) -> None:
    places = np.sort(tagged.article.astype(np.int64) << 32 | tagged.number)
    if len(twice := places[1:][places[1:] == places[:-1]]):
        raise ValueError(
            f"{tagged.name}: the article {tagged.articles['id'][twice[0] >> 32]!r} has sentence {twice[0] % 2**32} "
            "twice. Give each article its own id, or keep the rows in the order that tag wrote them."
        )
    if empty:
        logger.warning("%s: articles without sentences are not counted (%d)", tagged.name, empty)
    if repeated:
        logger.warning(
            "%s: ids that stand for several articles (%d, such as %r); each is counted, so remove any that are copies",
            *(tagged.name, len(repeated), repeated[0]),
        )
    sizes = tagged.sizes()
    if len(gaps := np.flatnonzero(places[sizes.cumsum() - 1] % 2**32 != sizes)):
        logger.warning(
            "%s: articles that lack some sentences (%d, such as %r); shares are of the sentences that are there",
            *(tagged.name, len(gaps), tagged.articles["id"][gaps[0]]),
        )
