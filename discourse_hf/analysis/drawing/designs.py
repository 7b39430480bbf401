"""This module finds the sampling design of a checked file: from its record, from the user, or by reconstruction."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import gammaincc, gammaln

from ...models.errors import UserError
from ...models.language_id import UNDETERMINED
from ...reading.columns import names_in, plain
from ...results.checked_labels import CheckedFile, Design
from ...results.tagged import Tagged
from ..groups import Groups, find_groups
from .random_draw import digest_of, random_keys

UNKNOWN_SEED = -1
_SEEDS_TRIED = 2500
# A seed is accepted if another seed would fit the sample as well with less than this probability.
_MAX_P_VALUE = 3e-7


def with_design(files: Sequence[CheckedFile], design: str | None) -> list[CheckedFile]:
    """Return the files with their strata filled in, and refuse those that are not random samples.

    `design`, such as `articles:outlet`, is the user's statement for the files that do not record how they were drawn.
    """
    unit, _, columns = (design or "").partition(":")
    if design is not None and unit not in ("articles", "sentences"):
        raise UserError("--design is articles or sentences, with any strata after a colon, as in articles:outlet.")
    if files and all(file.adjudicates for file in files):
        raise UserError(f"{files[0].name} decides between coders' labels. Give the coders' files with it.")
    for file in random_samples(files):
        recorded = file.articles[0].design
        if recorded and recorded.for_training:
            raise UserError(
                f"{file.name} was picked for training, so it is no random sample and cannot correct shares. Draw one "
                "without --for-training."
            )
        if file.drawn_by is None and (design is None or recorded):
            raise UserError(
                f"{file.name} does not say how it was drawn. If discourse-hf sample wrote it, give it with its "
                "hidden columns. If you drew it at random yourself, say how: --design articles, --design sentences, "
                "or with strata --design articles:outlet."
            )
        if file.drawn_by is not None and unit == "sentences":
            raise UserError(f"{file.name} says how it was drawn, and cannot be joined with --design sentences.")
    return [file if file.drawn_by is not None else replace(file, drawn_by=names_in(columns)) for file in files]


def random_samples(files: Sequence[CheckedFile]) -> list[CheckedFile]:
    """Return the files that are random samples, which excludes an adjudicator's files of disagreements."""
    return [file for file in files if not file.adjudicates]


def strata_of(tagged: Tagged, files: Sequence[CheckedFile], date_format: str | None) -> Groups:
    """Group the archive by every column that was used to stratify any of the checked files."""
    if counts_undetermined_as_english(files):
        tagged = with_undetermined_as_english(tagged)
    return find_groups(tagged, strata_columns(files), date_format)


def counts_undetermined_as_english(files: Sequence[CheckedFile]) -> bool:
    """Return whether a file was stratified by language, with undetermined articles counted as English."""
    designs = (file.articles[0].design for file in files)
    return any(design and design.joins_undetermined for design in designs)


def strata_columns(files: Sequence[CheckedFile]) -> list[str]:
    """Return the columns by which any of the files was stratified."""
    return list(dict.fromkeys(name for file in files for name in file.drawn_by or ()))


def with_undetermined_as_english(tagged: Tagged) -> Tagged:
    """Put the articles that are too short to tell their language with the English ones.

    An English model calls them English, and a multilingual one undetermined. A sample that was drawn before either
    of them tagged the archive must fit both.
    """
    kept = dict(tagged.kept)
    for name in filter(is_language_column, tagged.kept):
        kept[name] = pd.Categorical(pd.Series(kept[name], dtype=object).replace(UNDETERMINED, "en"))
    return replace(tagged, kept=kept)


def is_language_column(name: str) -> bool:
    """Return whether a column holds each article's language."""
    return plain(name) == "language"


def designs_of(file: CheckedFile, tagged: Tagged, articles: np.ndarray, strata: np.ndarray) -> list[Design]:
    """Return the design of each article of a file.

    `articles` has the archive's row for each article of the file. `strata` has every article's stratum.

    A file in the first release's format, or one of the user's own, records neither its seed nor the order of its draw,
    and its rows may have been sorted. The seed is found by trying each in turn, and it gives the order.
    """
    if recorded := [article.design for article in file.articles if article.design]:
        return recorded
    keys, own, size_now = tagged.articles["key"], strata[articles], np.bincount(strata)[strata[articles]]
    size_at_draw = np.array(
        [article.stratum_articles or count for article, count in zip(file.articles, size_now, strict=True)]
    )
    drawn, members = keys[articles].tolist(), [own == stratum for stratum in np.unique(own)]
    seed = next(
        (seed for seed in range(_SEEDS_TRIED) if _is_seed_of_draw(random_keys(drawn, seed), members)), UNKNOWN_SEED
    )
    ranks = np.ones(len(articles))
    if seed != UNKNOWN_SEED:
        # In an unchanged stratum the ranks are taken among all of its articles, so that deleted rows leave gaps.
        numbers = pd.Series(random_keys(keys, seed))
        ranks = np.where(
            size_at_draw == size_now, numbers.groupby(strata).rank()[articles], numbers[articles].groupby(own).rank()
        )
    digests = keys.groupby(strata).agg(digest_of).to_numpy()[own] * (size_at_draw == size_now)
    return [
        Design(seed=seed, articles=count, digest=digest, rank=int(rank) - 1, rate=rank / count)
        for count, digest, rank in zip(size_at_draw.tolist(), digests.tolist(), ranks.tolist(), strict=True)
    ]


def _is_seed_of_draw(numbers: np.ndarray, strata: Sequence[np.ndarray]) -> bool:
    """Test whether a candidate seed is the one that a sample was drawn with.

    `numbers` are the sampled articles' random keys under that seed. A draw takes the smallest keys in order, so the
    right seed gives keys that are too small, or too well ordered, to be chance.
    """
    own = [numbers[members] for members in strata]
    by_size = gammaincc(len(own), -sum(len(some) * np.log(some.max()) for some in own))
    is_ordered = all((np.diff(some) > 0).all() for some in own)
    by_order = np.exp(-sum(gammaln(len(some) + 1) for some in own)) if is_ordered else 1
    return bool(by_size * by_order < _MAX_P_VALUE)
