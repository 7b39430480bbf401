"""The random draw: the order of the articles, the sentences of each, and the chance that a sentence had.

Articles are drawn by sequential Poisson sampling (Ohlsson 1998): in the order of a lot divided by their size. Where
whole articles are checked all sizes are 1, which makes it a simple random sample. Where a few sentences of each are
checked, the size is the article's length, so that every sentence has about the same chance.
"""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..models.errors import UserError
from ..results.checked import Design
from ..results.tagged import Tagged
from .groups import Groups

SENTENCES_EACH = 5
_DIGESTS = 2**48


def draw_articles(
    archive: Tagged, groups: Groups, population: np.ndarray, seed: int, *, articles: int | None, sentences: int | None
) -> dict[int, Design]:
    """Each drawn article's row and record, in the order of the draw. `population` marks the articles that the sample
    is to stand for, of which those that trained the model are passed over."""
    keys, strata = archive.articles["key"], groups.of_sentence[archive.firsts]
    free = np.flatnonzero(population & ~archive.articles["trained"])
    lengths, own = archive.sizes[free], strata[free]
    each = sentences_each(lengths, sentences) if sentences else 0
    sizes = sizes_of(lengths, each)
    order, turns = draw(lots_of(keys[free], seed), own, sizes)
    counts = taken(lengths[order], each, sentences) if sentences else lengths[order][:articles]
    if len(counts) < (needed := len(np.unique(own))):
        raise UserError(f"{len(counts):,} articles cannot cover the {needed:,} groups of --by. Draw more, or by fewer.")
    order, turns, reaches = order[: len(counts)], turns[: len(counts)], np.zeros(len(counts))
    for stratum in np.unique(own):
        reaches[own[order] == stratum] = reach(sizes[own == stratum], turns[own[order] == stratum] + 1)
    totals, digests = np.bincount(strata[population]), keys[population].groupby(strata[population]).agg(digest_of)
    designs, starts = {}, lots_of(keys[free[order]], f"{seed} start")
    for article, turn, factor, count, start in zip(free[order].tolist(), turns, reaches, counts, starts, strict=True):
        numbers = archive.number[archive.rows_of([article])]
        designs[article] = Design(
            seed=int(seed),
            each=each,
            articles=int(totals[strata[article]]),
            digest=int(digests[strata[article]]),
            turn=int(turn),
            reach=float(factor),
            length=len(numbers),
            drawn=sorted(numbers[spaced_sentences(len(numbers), each, start)[:count]].tolist()) if each else [],
            unseen=len(free) < int(population.sum()),
        )
    return designs


def is_drawn(archive: Tagged, designs: dict[int, Design], rows: np.ndarray) -> np.ndarray:
    """For rows of the drawn articles."""
    places = zip(archive.article[rows].tolist(), archive.number[rows].tolist(), strict=True)
    return np.array([number in (designs[article].drawn or [number]) for article, number in places])


def sentences_each(lengths: np.ndarray, wanted: int) -> int:
    """Five, or as many more as it takes in an archive with too few articles."""
    choices = range(SENTENCES_EACH, max(lengths.max(), SENTENCES_EACH))
    return choices.start + bisect_left(choices, wanted, key=lambda each: np.minimum(lengths, each).sum())


def taken(lengths: np.ndarray, each: int, wanted: int) -> np.ndarray:
    """How many sentences the first articles give, to make `wanted` in all. The last may give fewer than the others."""
    counts = np.diff(np.minimum(lengths, each).cumsum().clip(max=wanted), prepend=0)
    return counts[counts > 0]


def lots_of(keys: Iterable[str], seed: int | str) -> np.ndarray:
    """A number from 0 to 1 that depends on the key and the seed alone, and not on the file's format or order.

    Samples that people have begun are extended and verified by it, so it must never change.
    """
    digests = b"".join(hashlib.blake2b(f"{seed} {key}".encode(), digest_size=8).digest() for key in keys)
    return np.frombuffer(digests, ">u8") / 2**64


def digest_of(keys: Iterable[str]) -> int:
    """Stands for a set of articles, in any order."""
    return sum_of_digests(int(key[1:], 16) for key in keys)


def sum_of_digests(digests: Iterable[int]) -> int:
    """The digest of sets that have no article in common, taken together."""
    return sum(digests) % _DIGESTS


def sizes_of(lengths: np.ndarray, each: int) -> np.ndarray:
    """For articles that give `each` sentences; 0 is all. A shorter one is checked whole, and counts as that long."""
    return np.maximum(lengths, each) if each else np.ones_like(lengths)


def draw(lots: np.ndarray, strata: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the articles in random order, with the strata taking turns, so that any beginning of it is a fair sample;
    and the place of each of them within its stratum."""
    shuffled = np.argsort(lots / sizes, kind="stable")
    turns = pd.Series(strata[shuffled]).groupby(strata[shuffled]).cumcount().to_numpy()
    order = np.argsort(turns, kind="stable")
    return shuffled[order], turns[order]


def reach(sizes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each number of articles drawn from a stratum, the factor by which the chances `min(1, factor * size)` of
    all its articles add up to that number."""
    largest = np.sort(sizes)[::-1]
    # At the factor 1 / largest[i], the articles up to the i-th are certain, and the rest have their part.
    drawn = np.arange(1, len(largest) + 1) + (largest.sum() - largest.cumsum()) / largest
    return np.interp(counts, np.r_[0, drawn], np.r_[0, 1 / largest])


def spaced_sentences(length: int, each: int, lot: float) -> np.ndarray:
    """The places, from 0, of `each` evenly spaced sentences. They go round the article from a random start, so that
    every sentence has the same chance, also among the first few of them."""
    count = min(each, length)
    return (int(lot * length) + np.arange(count) * length // count) % length


def sentence_weight(factor: np.ndarray | float, lengths: np.ndarray, each: int, drawn: np.ndarray | int) -> np.ndarray:
    """How many sentences each of an article's `drawn` ones stands for, given the `reach` of the sample."""
    return lengths / drawn / np.minimum(1, factor * sizes_of(lengths, each))
