"""A sample as a workbook, a CSV file or a page for coding."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from textwrap import wrap
from typing import Any

import pandas as pd

from ..evaluation.report.page import render
from ..inference.workbook import add_sheet, new_workbook
from ..inference.writers import CsvWriter, csv_rows
from .checked import CHECKED_LABEL, DESIGN_COLUMNS, none_word
from .outputs import is_page, rows_of, write_csv, write_text

GUESS = "model_label"
Codebook = Sequence[tuple[str, str, str]]

_WIDTHS = {"id": 16, "sentence": 11, "text": 90, CHECKED_LABEL: 22, GUESS: 22, "headline": 50, "meaning": 65}
_LINE_POINTS, _TALLEST_ROW = 15, 409
_KEYS = "1234567890abcdefghijklmnopqrstuvwxyz"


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
        "header": CsvWriter.file_mark + csv_rows([header]),
        "labels": labels,
        "cells": [csv_rows([[label]])[1:-3] for label in labels],
        "keys": _KEYS[: len(labels)],
        "none": none,
        "articles": list(articles.values()),
        "sentences": sentences,
    }
    return render(Path(__file__).with_name("coding_page.html.jinja"), data=data, book=book)
