"""This module turns tagged articles into a table with a row for each sentence, in the columns of `tag`'s CSV."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypedDict, cast

import numpy as np
import pandas as pd

from ..models.errors import UserError
from ..models.result_types import Labels, Prediction
from ..reading.cells import as_text, cell_text
from ..reading.columns import ColumnChoice, find_named, names_in
from .kinds import TRAINED_ON
from .label_columns import Head, Row
from .table import storable_text

_OWN_KEYS = ("id", "headline", "sentences")


class TaggedArticle(TypedDict):
    """A line of `tag`'s JSON Lines. It also has a key for each kept column."""

    id: object
    headline: object
    sentences: list[Prediction]


def text_of(cell: object) -> str:
    """Return a cell as text. Half a surrogate pair becomes its escape, as it does in `tag`'s CSV."""
    if not isinstance(cell, str):
        cell = "" if pd.isna(cell) is True else cell_text(cell) if isinstance(cell, float) else as_text(cell)
    return storable_text(cell) or ""


def article_key(identifier: str) -> str:
    """Return a hash that identifies an article in a sample, since Excel turns ids such as 007 into numbers or dates.

    Samples that people have already checked depend on it, so it must never change.
    """
    return "a" + hashlib.blake2b(identifier.lstrip("'").strip().encode(), digest_size=8).hexdigest()


def to_frame(
    results: Iterable[object], articles: Iterable[object] | None = None, *, keep: str | Sequence[str] = ()
) -> pd.DataFrame:
    """Make a DataFrame with a row for each sentence, in the columns of the CSV file that `discourse-hf tag` writes.

    ```python
    frame = to_frame(model.predict(articles), articles, keep="outlet")
    ```

    Args:
        results: A tagger's results, or the parsed lines of the JSON Lines that `tag` writes.
        articles: What was tagged. It gives each result its id and its headline. Articles without an id are numbered
            from 1.
        keep: The columns of `articles` to copy to each row.
    """
    found = list(as_articles(results, articles, keep))
    frame = sentence_table(found).infer_objects()
    return frame.astype(dict.fromkeys(("sentence", "start", "end"), "Int64"))


def as_articles(
    results: Iterable[object], inputs: Iterable[object] | None = None, keep: str | Sequence[str] = ()
) -> Iterator[TaggedArticle]:
    """Yield each result as a line of `tag`'s JSON Lines."""
    if isinstance(results, str | bytes | pd.DataFrame) or not isinstance(results, Iterable):
        raise UserError(f"expected the results of a tagger, not {type(results).__name__}. Tag the articles first.")
    by_article: list[object] = [results] if isinstance(results, Mapping) else list(results)
    if by_article and isinstance(first := by_article[0], Mapping) and "sentences" not in first:
        by_article = [by_article]
    rows = _input_rows([None] * len(by_article) if inputs is None else inputs)
    if len(rows) != len(by_article):
        raise UserError(f"there are {len(by_article)} results for {len(rows)} articles. Give the articles as tagged.")
    for name in names_in(keep):
        if rows and not any(find_named(name, list(row)) for row in rows):
            raise UserError(f"there is no column {name!r} to keep. Give the articles that have it, after the results.")
    for number, (result, row) in enumerate(zip(by_article, rows, strict=True), 1):
        article = {"id": number, "headline": "", **_article_fields(row, names_in(keep), f"article {number}")}
        article |= result if isinstance(result, Mapping) else {"sentences": result}
        sentences = article.get("sentences")
        if not isinstance(sentences, list) or not all(map(_is_tagged_sentence, sentences)):
            raise UserError(f"result {number} is not a list of tagged sentences, each with 'text' and a label.")
        if sentences and "language" in sentences[0] and not isinstance(result, Mapping):
            article.setdefault("language", sentences[0]["language"])
        yield cast(TaggedArticle, article)


def _is_tagged_sentence(sentence: object) -> bool:
    return isinstance(sentence, Mapping) and "text" in sentence and ("label" in sentence or "labels" in sentence)


def _input_rows(inputs: Iterable[object]) -> list[Mapping[str, object]]:
    """Return each input as a mapping. A bare text has no columns."""
    if isinstance(inputs, pd.DataFrame):
        inputs = inputs.rename(columns=str).to_dict("records")
    rows = [inputs] if isinstance(inputs, str | Mapping) else inputs
    return [row if isinstance(row, Mapping) else {} for row in rows]


def _article_fields(row: Mapping[str, object], keep: Sequence[str], place: str) -> Row:
    """Return an input's id, its headline and its kept values."""
    names = list(row)
    usual = {role: row.get(ColumnChoice().find(role, names, place) or "") for role in ("id", "headline")}
    kept = {f"article_{name}" if name in _OWN_KEYS else name: row.get(find_named(name, names) or "") for name in keep}
    return {role: value for role, value in usual.items() if pd.isna(value) is not True} | kept


def sentence_table(articles: Sequence[TaggedArticle]) -> pd.DataFrame:
    """Return a table with a row for each sentence of the articles, which are given as in `tag`'s JSON Lines."""
    counts = np.array([len(article["sentences"]) for article in articles], dtype=int)
    sentences = [sentence for article in articles for sentence in article["sentences"]]
    own = {key: _object_array([sentence.get(key) for sentence in sentences]) for key in ("text", "start", "end")}
    if sentences:
        own |= _head_columns(sentences, "")
        for task in sentences[0].get("tasks", {}):
            own |= _head_columns([sentence["tasks"][task] for sentence in sentences], task)
    if any(marks := [bool(sentence.get(TRAINED_ON)) for sentence in sentences]):
        own[TRAINED_ON] = np.array(marks, dtype=int)
    return article_table(articles, counts, {name: pd.Series(cells, dtype=cells.dtype) for name, cells in own.items()})


def article_table(articles: Sequence[TaggedArticle], counts: np.ndarray, own: dict[str, pd.Series]) -> pd.DataFrame:
    """Add each article's id, headline and kept values, unconverted, to the columns of its `counts` sentences.

    An article without sentences keeps one row, so that its id is not lost.
    """
    own = {"sentence": pd.Series(np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts) + 1), **own}
    owners, columns = np.arange(len(articles)).repeat(counts.clip(1)), dict(own)
    if not counts.all():
        rows = np.flatnonzero(counts[owners])
        columns = {name: values.set_axis(rows).reindex(range(len(owners))) for name, values in own.items()}
    for name in dict.fromkeys(["id", "headline", *(name for article in articles for name in article)]):
        if name != "sentences":
            values = _object_array([article.get(name) for article in articles])[owners]
            columns[f"article_{name}" if name in own else name] = pd.Series(values, dtype=object)
    if TRAINED_ON in own:
        columns[TRAINED_ON] = columns.pop(TRAINED_ON).fillna(0).astype(int)
    return pd.DataFrame({"id": columns["id"]} | columns)


def _object_array(values: Sequence[object]) -> np.ndarray:
    """Return an array that holds the values unconverted."""
    return np.fromiter(values, object, len(values))


def _head_columns(results: Sequence[Labels], name: str) -> dict[str, np.ndarray]:
    """Return the columns of one head's results. A missing label or score stays missing."""
    labels = next((tuple(result["scores"]) for result in results if result.get("scores")), ())
    head = Head(name, labels, multilabel="labels" in results[0])
    given: list[str | None]
    if head.multilabel:
        given = [None if result["labels"] is None else "|".join(result["labels"]) for result in results]
    else:
        given = [result["label"] for result in results]
    rows = [result.get("scores") or dict.fromkeys(labels, np.nan) for result in results]
    return head.columns(
        label=_object_array(given),
        score=np.array([result.get("score") for result in results], dtype=float),
        scores=[np.array([row[label] for row in rows], dtype=float) for label in labels] or None,
        unlabelled=np.array([one is None for one in given], dtype=int),
    )
