"""Tagged articles as a table with a row for each sentence, and the columns of the CSV that `tag` writes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from ..reading.columns import ColumnChoice, find_named

Article = Mapping[str, Any]
_OWN_KEYS = ("id", "headline", "sentences")


def to_frame(results: Any, articles: Any = None, *, keep: str | Sequence[str] = ()) -> pd.DataFrame:
    """A tagger's results, or the lines of `tag`'s JSON Lines, with a row for each sentence.

    `articles` is what was tagged. It gives each result its id, its headline and the columns named in `keep`. Without
    an id, the articles are numbered from 1.
    """
    found = list(as_articles(results, articles, keep))
    frame = pd.DataFrame(sentence_columns(found)).infer_objects()
    return frame.astype(dict.fromkeys(("sentence", "start", "end"), "Int64"))


def names_in(names: str | Iterable[str] | None) -> tuple[str, ...]:
    """From a list, or from text with commas."""
    parts = names.split(",") if isinstance(names, str) else names or ()
    return tuple(dict.fromkeys(name.strip() for name in parts if name.strip()))


def as_articles(results: Any, inputs: Any = None, keep: str | Sequence[str] = ()) -> Iterator[Article]:
    """Each result as a line of `tag`'s JSON Lines."""
    if isinstance(results, str | bytes | pd.DataFrame) or not isinstance(results, Iterable):
        raise ValueError(f"expected the results of a tagger, not {type(results).__name__}. Tag the articles first.")
    results = [results] if isinstance(results, Mapping) else list(results)
    if results and isinstance(results[0], Mapping) and "sentences" not in results[0]:
        results = [results]
    rows = [{}] * len(results) if inputs is None else _input_rows(inputs)
    if len(rows) != len(results):
        raise ValueError(f"there are {len(results)} results for {len(rows)} articles. Give the articles as tagged.")
    for name in names_in(keep):
        if rows and not any(find_named(name, list(row)) for row in rows):
            raise ValueError(f"there is no column {name!r} to keep. Give the articles that have it, after the results.")
    for number, (result, row) in enumerate(zip(results, rows, strict=True), 1):
        article = {"id": number, "headline": "", **_details(row, names_in(keep), f"article {number}")}
        article |= result if isinstance(result, Mapping) else {"sentences": result}
        sentences = article.get("sentences")
        if not isinstance(sentences, list) or not all(
            isinstance(sentence, Mapping) and {"text", "scores"} <= sentence.keys() for sentence in sentences
        ):
            raise ValueError(f"result {number} is not a list of tagged sentences, each with 'text' and 'scores'.")
        yield article


def _input_rows(inputs: Any) -> list[Mapping[str, Any]]:
    if isinstance(inputs, pd.DataFrame):
        inputs = inputs.rename(columns=str).to_dict("records")
    rows = [inputs] if isinstance(inputs, str | Mapping) else inputs
    return [row if isinstance(row, Mapping) else {} for row in rows]


def _details(row: Mapping[str, Any], keep: Sequence[str], place: str) -> dict[str, Any]:
    names = list(row)
    usual = {role: row.get(ColumnChoice().find(role, names, place) or "") for role in ("id", "headline")}
    kept = {f"article_{name}" if name in _OWN_KEYS else name: row.get(find_named(name, names) or "") for name in keep}
    return {role: value for role, value in usual.items() if pd.isna(value) is not True} | kept


def sentence_columns(articles: Sequence[Article]) -> dict[str, pd.Series]:
    """An article without sentences keeps one row, so that its id is not lost. Nothing is converted."""
    sizes = [len(article["sentences"]) or 1 for article in articles]
    sentences = [sentence for article in articles for sentence in article["sentences"] or [None]]

    def repeated(name: str) -> pd.Series:
        return pd.Series([article.get(name) for article in articles], dtype=object).repeat(sizes).reset_index(drop=True)

    numbers = [number for article in articles for number in range(1, len(article["sentences"]) + 1) or [None]]
    columns = {"id": repeated("id"), "sentence": pd.Series(numbers, dtype=float)}
    for key in ("text", "start", "end"):
        columns[key] = pd.Series([sentence and sentence.get(key) for sentence in sentences], dtype=object)
    if first := next(filter(None, sentences), None):
        columns |= _head_columns(sentences, first, "")
        for task, example in first.get("tasks", {}).items():
            results = [sentence and sentence["tasks"][task] for sentence in sentences]
            columns |= _head_columns(results, example, f"{task}.")
    columns["headline"] = repeated("headline")
    kept = dict.fromkeys(name for article in articles for name in article if name not in _OWN_KEYS)
    return columns | {f"article_{name}" if name in columns else name: repeated(name) for name in kept}


def _head_columns(results: Sequence[Any], example: Mapping[str, Any], prefix: str) -> dict[str, pd.Series]:
    if "labels" in example:
        columns = {"labels": pd.Series([result and "|".join(result["labels"]) for result in results], dtype=object)}
    else:
        columns = {
            key: pd.Series([result and result[key] for result in results], dtype=kind)
            for key, kind in (("label", object), ("score", float))
        }
    scores = [result and result["scores"] for result in results]
    for label in example["scores"]:
        columns[f"score_{label}"] = pd.Series([row and row[label] for row in scores], dtype=float)
    return {prefix + name: column for name, column in columns.items()}
