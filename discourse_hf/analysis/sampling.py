"""Draws whole articles at random, for a person to check."""

import hashlib
import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from .checked import CHECKED_LABEL, DESIGN_COLUMNS
from .codebook import codebook
from .correction import FEWEST_CHECKED
from .frames import names_in
from .groups import columns_for, find_groups
from .outputs import check_output
from .sample_files import GUESS, write_sample
from .sources import Source
from .tagged import Tagged, read_tagged

logger = logging.getLogger(__name__)

MOST_ARTICLES = 10_000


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
