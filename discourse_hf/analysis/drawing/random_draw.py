"""This module draws articles and their sentences at random, and computes their inclusion probabilities.

Articles are drawn by sequential Poisson sampling (Ohlsson 1998): in the order of a random key divided by their size.
Where whole articles are checked all sizes are 1, which makes it a simple random sample. Where a few sentences of each
are checked, the size is the article's length, so that every sentence has about the same probability.

With unequal sizes the inclusion probabilities are only approximately proportional to them. The approximation is
worst in a very small sample, and for articles whose probability is near 1.
"""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ...models.errors import UserError
from ...results.checked_labels import Design
from ...results.tagged import Tagged
from ..groups import Groups

SENTENCES_PER_ARTICLE = 5
_DIGESTS = 2**48


def draw_articles(
    archive: Tagged,
    strata: Groups,
    population: np.ndarray,
    *,
    seed: int,
    model: str,
    articles: int | None,
    sentences: int | None,
) -> dict[int, Design]:
    """Draw from the articles that `population` marks, and return each one's row and design in the order of the draw.

    `model` is the identity of a user's model. Mixing it into the random keys makes the draw independent of the one
    that supplied the model's training labels, although both have the default seed.
    """
    candidates = np.flatnonzero(population)
    keys, lengths = archive.articles["key"].iloc[candidates], archive.sizes[candidates]
    stratum_of = strata.of_sentence[archive.first_rows[candidates]]
    per_article = sentences_per_article(lengths, sentences) if sentences else 0
    sizes, salt = sampling_sizes(lengths, per_article), f"{seed} {model}" if model else str(seed)

    order, ranks = draw_order(random_keys(keys, salt), stratum_of, sizes)
    counts = sentence_counts(lengths[order], per_article, sentences) if sentences else lengths[order][:articles]
    if len(counts) < (needed := len(np.unique(stratum_of))):
        raise UserError(f"{len(counts):,} articles cannot cover the {needed:,} groups of --by. Draw more, or by fewer.")
    order, ranks, rates = order[: len(counts)], ranks[: len(counts)], np.zeros(len(counts))
    for stratum in np.unique(stratum_of):
        is_own = stratum_of[order] == stratum
        rates[is_own] = inclusion_rate(sizes[stratum_of == stratum], ranks[is_own] + 1)

    totals, digests = np.bincount(stratum_of), keys.groupby(stratum_of).agg(digest_of)
    starts = random_keys(keys.iloc[order], f"{salt} start")
    designs = {}
    for chosen, rank, rate, count, start in zip(order, ranks, rates, counts, starts, strict=True):
        article = int(candidates[chosen])
        numbers = archive.number[archive.rows_of([article])]
        drawn = numbers[spaced_sentences(len(numbers), per_article, start)[:count]].tolist() if per_article else []
        designs[article] = Design(
            seed=int(seed),
            model=model,
            per_article=per_article,
            articles=int(totals[stratum_of[chosen]]),
            digest=int(digests[stratum_of[chosen]]),
            rank=int(rank),
            rate=float(rate),
            length=len(numbers),
            drawn=sorted(drawn),
        )
    return designs


def is_drawn(archive: Tagged, designs: dict[int, Design], rows: np.ndarray) -> np.ndarray:
    """Return, for some rows of the drawn articles, whether the sentence itself was drawn."""
    places = zip(archive.article[rows].tolist(), archive.number[rows].tolist(), strict=True)
    return np.array([number in (designs[article].drawn or [number]) for article, number in places])


def sentences_per_article(lengths: np.ndarray, wanted: int) -> int:
    """Return how many sentences to draw from each article.

    The number is five, unless the archive has too few articles to give `wanted` sentences that way.
    """
    choices = range(SENTENCES_PER_ARTICLE, max(lengths.max(), SENTENCES_PER_ARTICLE))
    return choices.start + bisect_left(choices, wanted, key=lambda count: np.minimum(lengths, count).sum())


def sentence_counts(lengths: np.ndarray, per_article: int, wanted: int) -> np.ndarray:
    """Return how many sentences to draw from each article in turn, until there are `wanted` in all.

    The last article may give fewer than `per_article`. Articles that are not needed are left out.
    """
    counts = np.diff(np.minimum(lengths, per_article).cumsum().clip(max=wanted), prepend=0)
    return counts[counts > 0]


def random_keys(keys: Iterable[str], salt: int | str) -> np.ndarray:
    """Give each article a number from 0 to 1 that depends only on its key and the salt, and not on the file's order.

    Samples that people have begun are extended and verified by these numbers, so they must never change.
    """
    digests = b"".join(hashlib.blake2b(f"{salt} {key}".encode(), digest_size=8).digest() for key in keys)
    return np.frombuffer(digests, ">u8") / 2**64


def digest_of(keys: Iterable[str]) -> int:
    """Compute a digest of a set of articles that does not depend on their order."""
    return sum_of_digests(int(key[1:], 16) for key in keys)


def sum_of_digests(digests: Iterable[int]) -> int:
    """Compute the digest of the union of sets that have no article in common."""
    return sum(digests) % _DIGESTS


def sampling_sizes(lengths: np.ndarray, per_article: int) -> np.ndarray:
    """Return each article's measure of size. An article shorter than `per_article` counts as that long."""
    return np.maximum(lengths, per_article) if per_article else np.ones_like(lengths)


def draw_order(keys: np.ndarray, strata: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put all articles in random order, and return that order and each one's rank within its stratum.

    The strata are interleaved, so that any number of first articles are a stratified sample with equal allocation.
    """
    shuffled = np.argsort(keys / sizes, kind="stable")
    ranks = pd.Series(strata[shuffled]).groupby(strata[shuffled]).cumcount().to_numpy()
    order = np.argsort(ranks, kind="stable")
    return shuffled[order], ranks[order]


def inclusion_rate(sizes: np.ndarray, counts: np.ndarray | int) -> np.ndarray:
    """Find the rate at which the probabilities `min(1, rate * size)` of a stratum's articles add up to each count."""
    largest = np.sort(sizes)[::-1]
    # At the rate 1 / largest[i], the articles up to the i-th are certain, and the rest have their part.
    drawn = np.arange(1, len(largest) + 1) + (largest.sum() - largest.cumsum()) / largest
    return np.asarray(np.interp(counts, np.r_[0, drawn], np.r_[0, 1 / largest]))


def spaced_sentences(length: int, per_article: int, start: float) -> np.ndarray:
    """Return the positions, from 0, of a circular systematic sample of an article's sentences.

    It begins at a random `start` between 0 and 1. So every sentence has the same probability of being in the sample,
    and also of being among its first few.
    """
    count = min(per_article, length)
    return (int(start * length) + np.arange(count) * length // count) % length


def sentence_weight(
    rate: np.ndarray | float, lengths: np.ndarray, per_article: int, drawn: np.ndarray | int
) -> np.ndarray:
    """Return the inverse inclusion probability of a sentence, in articles from which `drawn` sentences were taken."""
    return lengths / drawn / np.minimum(1, rate * sampling_sizes(lengths, per_article))
