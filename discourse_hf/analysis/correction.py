"""Joins checked files to the tagged archive, and weights their articles."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..models.suggestions import unknown_name
from ..results.checked import CheckedArticle, CheckedFile
from ..results.tagged import Tagged
from .groups import find_groups

logger = logging.getLogger(__name__)

FEWEST_CHECKED = 10


@dataclass(frozen=True, kw_only=True)
class CheckedSample:
    """`rows` are the sentences of the files' articles, as indices of the tagged ones.

    `codings` gives each file's labels for them as (rows, labels), with NaN where it has none, and `votes` the mean
    over the files. Each tagged article has an entry in `weights`, which is 0 unless it is wholly checked, and in
    `covered`, which says whether any article of its stratum is.
    """

    rows: np.ndarray
    codings: dict[str, np.ndarray]
    votes: np.ndarray
    weights: np.ndarray
    covered: np.ndarray
    drawn_by: tuple[str, ...]


def common_design(files: Sequence[CheckedFile]) -> tuple[str, ...]:
    """The columns of the strata."""
    for file in files:
        if file.drawn_by is None:
            logger.warning("%s does not say how it was drawn, so it is taken to be a simple random sample", file.name)
        if {*(file.drawn_by or ())} != {*(files[0].drawn_by or ())}:
            raise ValueError(
                f"{files[0].name} and {file.name} were drawn with different --by, so they cannot be weighted together. "
                "Give one of them."
            )
    return (files[0].drawn_by or ()) if files else ()


def join_checked(
    tagged: Tagged, files: Sequence[CheckedFile], drawn_by: tuple[str, ...], date_format: str | None
) -> CheckedSample:
    rows = tagged.excerpt.index.to_numpy()
    places: dict[str, dict[int, tuple[int, str]]] = {}
    keys = tagged.articles["key"].iloc[tagged.article[rows]]
    for index, (key, number, text) in enumerate(zip(keys, tagged.number[rows], tagged.excerpt["text"], strict=True)):
        places.setdefault(key, {})[int(number)] = (index, text)
    codings = {file.name: _coding(file, tagged, places) for file in files}
    stacked = np.stack(list(codings.values()))
    coders = (~np.isnan(stacked[:, :, 0])).sum(0)
    done, sizes = tagged.sizes(rows[coders > 0]), tagged.sizes()
    if len(partly := np.flatnonzero((done > 0) & (done < sizes))):
        listed = [f"{tagged.articles['id'][i]!r} ({done[i]} of {sizes[i]} sentences)" for i in partly[:20]]
        logger.warning(
            "partly checked articles do not correct the shares (%d): %s%s",
            *(len(partly), ", ".join(listed), " and others" if len(partly) > len(listed) else ""),
        )
    if untouched := len(places) - np.count_nonzero(done):
        logger.warning("articles of the sample that are not checked yet: %d of %d", untouched, len(places))
    strata = find_groups(tagged, drawn_by, date_format).of_article
    totals = np.bincount(strata)[strata]
    _check_totals(files, tagged, dict(zip(keys, totals[tagged.article[rows]], strict=True)))
    # From the articles that are finished rather than those drawn, so that a half-done sample is weighted rightly.
    finished = np.bincount(strata, done == sizes)[strata]
    return CheckedSample(
        rows=rows,
        codings=codings,
        votes=np.nansum(stacked, 0) / np.maximum(coders, 1)[:, None],
        weights=np.where(done == sizes, totals, 0) / np.maximum(finished, 1),
        covered=finished > 0,
        drawn_by=drawn_by,
    )


def _coding(file: CheckedFile, tagged: Tagged, places: dict[str, dict[int, tuple[int, str]]]) -> np.ndarray:
    head = tagged.head
    known = head.indices
    coding = np.full((len(tagged.excerpt), len(head.labels)), np.nan)
    for article in filter(lambda article: article.done, file.articles):
        _check_article(article, places.get(article.key, {}), tagged.name)
        for number, sentence in article.sentences.items():
            if sentence.labels is None:
                continue
            if unknown := [label for label in sentence.labels if label not in known]:
                raise ValueError(f"{sentence.place}: {unknown_name('label', unknown[0], head.labels)}")
            if len(sentence.labels) != 1 and not head.multilabel:
                raise ValueError(f"{sentence.place}: {len(sentence.labels)} labels, where this task takes one.")
            row = coding[places[article.key][number][0]]
            row[:] = 0
            row[[known[label] for label in sentence.labels]] = 1
    return coding


def _check_article(article: CheckedArticle, tagged: dict[int, tuple[int, str]], source: str) -> None:
    fix = "Give the tagged file that the sample was drawn from."
    for number, sentence in article.sentences.items():
        if number not in tagged:
            what = f"no sentence {number} in" if tagged else "no article"
            raise ValueError(f"{sentence.place}: {source} has {what} {article.id!r}. {fix}")
    texts = [(sentence, tagged[number][1]) for number, sentence in article.sentences.items()]
    changed = [(own, text) for own, text in texts if own.text and text and _letters(own.text) != _letters(text)]
    # A coder may mend a typing error, and Excel may turn a short sentence into a number.
    if len(changed) > len(texts) / 2:
        own, text = changed[0]
        raise ValueError(
            f"{own.place} reads {own.text!r:.60}, where {source} has {text!r:.60}. {fix} If you sorted the sample, "
            "sort all of its columns together."
        )


def _letters(text: str) -> str:
    """What survives any encoding that the file may have been saved in."""
    return re.sub("[^a-zA-Z0-9]", "", unicodedata.normalize("NFC", text))


def _check_totals(files: Sequence[CheckedFile], tagged: Tagged, totals: dict[str, int]) -> None:
    for file in files:
        for article in file.articles:
            then, now = re.sub(r"[.,]0+$|\D", "", article.stratum_articles), totals.get(article.key)
            if then and now and str(now) not in (then, re.sub(r"\D", "", article.stratum_articles)):
                logger.warning(
                    "%s: %r was drawn from %s articles, and %s now has %d in their place; the correction holds only "
                    "if the sample is a random one of these",
                    *(file.name, article.id, then, tagged.name, now),
                )
                break
