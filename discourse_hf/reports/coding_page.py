"""This module renders the page on which a person labels a sample, and which saves it as the sample's CSV file."""

import hashlib
import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TypedDict

from ..results.checked import CHECKED_LABEL
from ..results.codebook import Codebook
from ..results.exports import csv_rows
from ..results.table import encode
from .direction import article_direction, sentence_direction
from .pages import render

_KEYS = "1234567890abcdefghijklmnopqrstuvwxyz"
_PAGE_DATA = re.compile(rb'<script id="data" type="application/json">(.*?)</script>', re.DOTALL)
Record = Mapping[str, object]


class _Store(TypedDict):
    """The description by which a browser reads one page's stored work from another page.

    The work is stored under `id`, with labels as their numbers in `heads`. `digests` stand for the texts of the
    sentences to check.
    """

    id: str
    heads: list[dict[str, object]]
    digests: dict[str, int]


class _Head(TypedDict):
    """A head as the page's script gets it. `cells` are its labels as CSV, and `keys` are their shortcuts."""

    column: str
    none: str | None
    labels: Sequence[str]
    cells: list[str]
    keys: list[str]


class _Sentence(TypedDict):
    """A sentence as the page's script gets it. `cells` are its row of the sample as CSV."""

    name: str
    text: object
    direction: str
    drawn: bool
    guesses: list[object]
    cells: list[str]


class _Article(TypedDict):
    """An article as the page's script gets it."""

    id: object
    headline: str
    headlineDirection: str
    direction: str
    sentences: list[_Sentence]


def coding_page(
    rows: Sequence[Sequence[object]], codebooks: Sequence[Codebook], file_name: str, *, replaces: Path | None = None
) -> str:
    """Return the page for a sample's `rows`, the first of which is the header.

    The page gets each cell as CSV, so it needs no writer of its own. If the file that it `replaces` is a coding page,
    it takes over the work that a browser holds for that one.
    """
    header, keys = list(map(str, rows[0])), iter(_KEYS)
    records = [dict(zip(header, row, strict=True)) for row in rows[1:]]
    heads = [_head(codebook, keys) for codebook in codebooks]
    articles = [_article(list(own), codebooks) for _, own in groupby(records, lambda record: record["article_key"])]
    # Browsers hold work under this id, so the same sample with the same labels must always give the same one.
    work = [(record["article_key"], record["text"], record["drawn"]) for record in records]
    store = hashlib.sha256(ascii((work, heads)).encode()).hexdigest()[:16]
    data = {
        "store": store,
        "stem": file_name.removesuffix(".csv"),
        "coder": records[0]["coder"],
        "columns": header,
        "header": csv_rows([header]),
        "heads": heads,
        "articles": articles,
        "stores": [_store_of(store, heads, articles), *_replaced_stores(replaces)],
    }
    return render("coding_page", data=data, codebooks=codebooks)


def _head(codebook: Codebook, keys: Iterator[str]) -> _Head:
    """Describe a head to the page's script, and give its labels the next free `keys`."""
    return {
        "column": codebook.column(CHECKED_LABEL),
        "none": codebook.none,
        "labels": codebook.labels,
        "cells": [_cell(label)[1:-1] for label in codebook.labels],
        "keys": [next(keys, "") for _ in codebook.labels],
    }


def _article(records: Sequence[Record], codebooks: Sequence[Codebook]) -> _Article:
    """Describe an article to the page's script."""
    headline = str(records[0]["headline"])
    direction = article_direction([headline, *(str(record["text"]) for record in records)])
    guess_columns = [codebook.column("model_label") for codebook in codebooks]
    sentences: list[_Sentence] = [
        {
            "name": f"{record['article_key']}/{record['sentence']}",
            "text": record["text"],
            "direction": sentence_direction(str(record["text"]), direction),
            "drawn": bool(record["drawn"]),
            "guesses": [record[column] or "none" for column in guess_columns if column in record],
            "cells": list(map(_cell, record.values())),
        }
        for record in records
    ]
    return {
        "id": records[0]["id"],
        "headline": headline,
        "headlineDirection": sentence_direction(headline, direction),
        "direction": direction,
        "sentences": sentences,
    }


def _store_of(identifier: str, heads: Sequence[_Head], articles: Sequence[_Article]) -> _Store:
    """Describe how a coding page keeps the coder's work in the browser, so that another page can read that work."""
    drawn = [sentence for article in articles for sentence in article["sentences"] if sentence["drawn"]]
    return {
        "id": identifier,
        "heads": [{"column": head["column"], "labels": head["labels"]} for head in heads],
        "digests": {sentence["name"]: zlib.crc32(encode(str(sentence["text"]))) for sentence in drawn},
    }


def _replaced_stores(path: Path | None) -> list[_Store]:
    """Return the descriptions of stored work that a new page must take over from the page at `path`.

    A coding page tells the browser how it stores the coder's work. Older pages, which have no `stores`, did not. The
    pages that replace them do it for them, so that the work can still be read.
    """
    if path is None or not path.is_file() or not (match := _PAGE_DATA.search(path.read_bytes())):
        return []
    try:
        data = json.loads(match[1])
        if "stores" in data:
            return list(data["stores"][1:])
        return [_store_of(data["store"], data["heads"], data["articles"])]
    except (ValueError, KeyError, TypeError):  # The file is some other page, so no coder's work belongs to it.
        return []


def _cell(value: object) -> str:
    return encode(csv_rows([[value]])).decode().removesuffix("\r\n")
