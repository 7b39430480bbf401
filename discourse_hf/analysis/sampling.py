"""Draws whole articles at random, and writes them for a person to check: as a workbook, a CSV file or a page."""

import hashlib
import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from textwrap import wrap
from typing import Any

import numpy as np
import pandas as pd

from ..reports.pages import render
from ..results.checked import CHECKED_LABEL, DESIGN_COLUMNS, none_word
from ..results.exports import CsvExport, csv_rows
from ..results.frames import names_in
from ..results.meanings import codebook
from ..results.tagged import Tagged, read_tagged
from ..results.tagged_files import Source
from ..results.workbook import add_sheet, new_workbook
from .correction import FEWEST_CHECKED
from .groups import columns_for, find_groups
from .outputs import check_output, is_page, rows_of, write_csv, write_text

logger = logging.getLogger(__name__)

GUESS = "model_label"
Codebook = Sequence[tuple[str, str, str]]
_WIDTHS = {"id": 16, "sentence": 11, "text": 90, CHECKED_LABEL: 22, GUESS: 22, "headline": 50, "meaning": 65}
_LINE_POINTS, _TALLEST_ROW = 15, 409
_KEYS = "1234567890abcdefghijklmnopqrstuvwxyz"
MOST_ARTICLES = 10_000


def write_sample(frame: pd.DataFrame, path: Path, book: Codebook, *, multilabel: bool) -> None:
    none = none_word([label for label, *_ in book]) if multilabel else None
    if is_page(path):
        write_text(path, _coding_page(frame, path.with_suffix(".csv").name, book, none))
    elif path.suffix.lower() == ".xlsx":
        _write_workbook(frame, path, book, none)
    else:
        write_csv(path, frame)


def _write_workbook(frame: pd.DataFrame, path: Path, book: Codebook, none: str | None) -> None:
    choices = [*book, (none, "no label applies", "")] if none else book
    advice = "Give every label that applies, with | between them." if none else "Give one label."
    advice = f"{advice} The sheet 'labels' explains them. Finish each article that you begin."
    with new_workbook(path) as workbook:
        wrapped, top = (
            workbook.add_format({"align": "left", "valign": "top", "text_wrap": on}) for on in (True, False)
        )
        sheet = add_sheet(workbook, "sentences", rows_of(frame))
        for column, name in enumerate(frame):
            style = wrapped if name == "text" else top
            sheet.set_column(column, column, _WIDTHS.get(name), style, {"hidden": name in DESIGN_COLUMNS})
        _fit_rows(sheet, [[text] for text in frame["text"]], _WIDTHS["text"])
        # The filter's range makes a sort take the hidden columns along.
        sheet.autofilter(0, 0, len(frame), frame.shape[1] - 1)
        column = list(frame).index(CHECKED_LABEL)
        # A range, since a list written out may have only 255 characters.
        rule = {"validate": "list", "source": f"=labels!$A$2:$A${len(choices) + 1}", "error_type": "warning"}
        sheet.data_validation(1, column, len(frame), column, {**rule, "show_error": not none, "error_message": advice})
        rows = [*choices, ("",), ("", advice)]
        labels = add_sheet(workbook, "labels", [("label", "meaning", "made-up example"), *rows])
        _fit_rows(labels, rows, _WIDTHS["meaning"])
        labels.set_column(0, 0, 22, top)
        labels.set_column(1, 2, _WIDTHS["meaning"], wrapped)


def _fit_rows(sheet: Any, rows: Sequence[Sequence[str]], width: int) -> None:
    """LibreOffice does not make room for wrapped text when it opens a file."""
    for number, cells in enumerate(rows, 1):
        lines = max(sum(len(wrap(line, width)) or 1 for line in cell.split("\n")) for cell in cells)
        if lines > 1:
            sheet.set_row(number, min(_LINE_POINTS * lines, _TALLEST_ROW))


def _coding_page(frame: pd.DataFrame, file_name: str, book: Codebook, none: str | None) -> str:
    """Each row's CSV is made here, before and after its label, so that the page needs no CSV writer of its own."""
    header, *rows = rows_of(frame)
    cut = header.index(CHECKED_LABEL)
    articles: dict[str, dict[str, object]] = {}
    sentences = []
    for row in rows:
        cells = dict(zip(header, row, strict=True))
        key = cells["article_key"]
        article = articles.setdefault(key, {"number": len(articles), "id": cells["id"], "headline": cells["headline"]})
        sentences.append(
            {"name": f"{key}/{cells['sentence']}", "article": article["number"], "text": cells["text"]}
            | {"guess": cells.get(GUESS), "before": csv_rows([row[:cut]])[:-2], "after": csv_rows([row[cut + 1 :]])}
        )
    labels = [label for label, *_ in book]
    data = {
        "store": hashlib.sha256(
            ascii((frame["article_key"].tolist(), frame["text"].tolist(), labels)).encode()
        ).hexdigest(),
        "fileName": file_name,
        "header": CsvExport.file_mark + csv_rows([header]),
        "labels": labels,
        "cells": [csv_rows([[label]])[1:-3] for label in labels],
        "keys": _KEYS[: len(labels)],
        "none": none,
        "articles": list(articles.values()),
        "sentences": sentences,
    }
    return render("coding", data=data, book=book)


def sample(
    tagged: Source,
    articles: int,
    *,
    by: str | Sequence[str] | None = None,
    seed: int = 0,
    task: str | None = None,
    show_guess: bool = False,
    date_format: str | None = None,
    model: str | os.PathLike[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """The sentences of `articles` random articles, with an empty `checked_label`. See `docs/shares.md`.

    `tagged` is a frame from `to_frame`, or a file from `discourse-hf tag`. The groups that `by` names get equal
    numbers of articles. `output` also writes the sample, as .xlsx, .csv or .html.
    """
    if not isinstance(articles, int | np.integer) or not 1 <= articles <= MOST_ARTICLES:
        raise ValueError(f"a sample has from 1 to {MOST_ARTICLES:,} articles, not {articles}.")
    path, names = check_output(output, overwrite, [tagged]), names_in(by)
    archive = read_tagged(tagged, columns=columns_for(names), task=task)
    book = codebook(archive.head.labels, None if model is None else Path(model))
    strata = find_groups(archive, names, date_format)
    if articles < len(strata):
        raise ValueError(
            f"{articles} articles cannot cover the {len(strata):,} groups of {', '.join(names)}. Draw "
            f"{FEWEST_CHECKED} or more for each, or make the groups larger."
        )
    if articles > len(archive.articles):
        logger.warning("%s has only %d articles, so all of them are drawn", archive.name, len(archive.articles))
    drawn = draw(archive.articles["key"], strata.of_article, seed)[:articles]
    sizes, counts = np.bincount(strata.of_article), np.bincount(strata.of_article[drawn])
    if few := np.sum(counts < np.minimum(sizes, FEWEST_CHECKED)):
        logger.warning(
            "%d of %d groups get fewer than the %d articles that it takes to correct a group's own shares",
            *(few, len(strata), FEWEST_CHECKED),
        )
    rows = _sentences(tagged, archive, drawn, task)
    owners, stratum = archive.articles.iloc[rows["article"]], strata.of_article[rows["article"]]
    design = (
        owners["key"].to_numpy(),
        ",".join(names),
        np.array([strata.name(group) for group in range(len(strata))], dtype=object)[stratum],
        sizes[stratum],
        "multilabel" if archive.head.multilabel else "multiclass",
        json.dumps(archive.head.labels),
    )
    frame = pd.DataFrame(
        {"id": owners["id"].to_numpy(), "sentence": rows["sentence"].astype(int), "text": rows["text"]}
        | {CHECKED_LABEL: "", **({GUESS: rows["guess"]} if show_guess else {}), "headline": rows["headline"]}
        | dict(zip(DESIGN_COLUMNS, design, strict=True))
    ).reset_index(drop=True)
    if path:
        write_sample(frame, path, book, multilabel=archive.head.multilabel)
    return frame


def draw(keys: Sequence[str], strata: np.ndarray, seed: int) -> np.ndarray:
    """All the articles in random order, with the strata taking turns, so that any beginning of it is a fair sample.

    An article's lot depends on its key and the seed alone, and not on the file's format or order.
    """
    lots = np.array([hashlib.blake2b(f"{seed} {key}".encode(), digest_size=8).hexdigest() for key in keys])
    shuffled = np.argsort(lots, kind="stable")
    turns = pd.Series(strata[shuffled]).groupby(strata[shuffled]).cumcount().to_numpy()
    return shuffled[np.argsort(turns, kind="stable")]


def _sentences(source: Source, archive: Tagged, drawn: np.ndarray, task: str | None) -> pd.DataFrame:
    """A second pass, since an archive's text would not fit in memory."""
    wanted = archive.articles.iloc[drawn]
    again = read_tagged(source, task=task, excerpt=set(wanted["key"]), ids=set(wanted["id"]))
    rows = again.excerpt
    if rows["text"].eq("").all():
        raise ValueError(f"{archive.name} has no text to check. Keep the column text in it.")
    turns = pd.Index(wanted["key"]).get_indexer(again.articles["key"].iloc[rows["article"]])
    return rows.assign(article=drawn[turns]).iloc[np.lexsort((rows["sentence"], turns))]
