"""Shares of sentences and their intervals, with the article as the unit that is sampled.

Counts are (articles, labels), and `sizes` gives each article's number of sentences. The intervals are for the process
that wrote the articles, so they keep a width even where every article has been checked.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

_MOST_WIDENING = 4


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """Each array has an entry for each label."""

    share: np.ndarray
    low: np.ndarray
    high: np.ndarray
    variance: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Corrected(Estimate):
    """`power` is PPI++'s lambda. `floor` is the variance that would be left with every article checked."""

    power: np.ndarray
    floor: np.ndarray


@dataclass(frozen=True)
class Probabilities:
    """Each label's mean probability over some articles' sentences, and how much the articles vary about it."""

    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, sums: np.ndarray, sizes: np.ndarray, weights: np.ndarray | None = None) -> "Probabilities":
        size = np.average(sizes, weights=weights)
        mean = np.average(sums, 0, weights) / size
        squares = np.average(((sums - mean * sizes[:, None]) / size) ** 2, 0, weights)
        return cls(mean, squares * len(sizes) / (len(sizes) - 1))


def clustered_share(counts: np.ndarray, sizes: np.ndarray, confidence: float) -> Estimate:
    """The ratio estimator, with the variance of the jackknife that leaves out one article at a time."""
    share = counts.sum(0) / sizes.sum()
    variance = np.zeros_like(share)
    if len(sizes) > 1:
        variance = _jackknife_terms(_without_each(counts) / _without_each(sizes[:, None])).sum(0)
    low, high = _wilson(share, variance, sizes, len(sizes) - 1, confidence)
    return Estimate(share=share, low=low, high=high, variance=variance)


def corrected_share(
    checked: np.ndarray,
    predicted: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    overall: Probabilities,
    confidence: float,
    *,
    one_power: bool = True,
) -> Corrected:
    """Prediction-powered inference with power tuning (Angelopoulos, Duchi and Zrnic 2023), for a ratio:

        share = checked share of the sample + power * (mean probability overall - mean probability of the sample)

    `checked` holds the coder's counts and `predicted` the sums of the model's probabilities, for the articles of the
    sample. Each stands for `weights` articles. `overall` is of all the group's articles, those of the sample among
    them. With `one_power` for all labels, shares that sum to 1 still do so afterwards.
    """
    y, f, m = (weights[:, None] * values for values in (checked, predicted, sizes[:, None]))
    terms = (y, f, m, y * f, y * m, f * m, f * f, m * m)
    shares, powers = _tuned([term.sum(0, keepdims=True) for term in terms], overall.mean, one_power)
    # The power is tuned anew without each article, so that its own error is in the variance.
    of_correction = _jackknife_terms(_tuned(list(map(_without_each, terms)), overall.mean, one_power)[0])
    of_sample = _jackknife_terms(_without_each(y) / _without_each(m))
    # As in two-phase sampling: the archive varies as the coder's labels do, and the sample within it as the errors do.
    drawn = 1 / weights[:, None]
    widening = _widening(overall, Probabilities.of(predicted, sizes, weights))
    floor = widening * (drawn * of_sample).sum(0)
    variance = floor + widening * ((1 - drawn) * of_correction).sum(0)
    share = shares[0].clip(0, 1)
    # A sample in which a label never occurs says nothing about how it varies.
    seen = (checked.sum(0) > 0) & (checked.sum(0) < sizes.sum())
    low, high = _wilson(share, variance * seen, m[:, 0], len(sizes) - 2, confidence)
    power = np.broadcast_to(powers[0], share.shape)
    return Corrected(share=share, low=low, high=high, variance=variance, power=power, floor=floor)


def all_checked(checked: np.ndarray, sizes: np.ndarray, confidence: float) -> Corrected:
    """A group whose every article is checked needs no model."""
    estimate = clustered_share(checked, sizes, confidence)
    return Corrected(**vars(estimate), power=np.zeros_like(estimate.share), floor=estimate.variance)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Between two groups with no article in common, by Newcombe's (1998) square-and-add method."""
    gap = first.share - second.share
    return Estimate(
        share=gap,
        low=gap - np.hypot(first.share - first.low, second.high - second.share),
        high=gap + np.hypot(first.high - first.share, second.share - second.low),
        variance=first.variance + second.variance,
    )


def articles_to_halve(estimate: Corrected, checked: int, articles: int) -> int | None:
    """How many more of a group's `articles` would halve its intervals on average; None if all of them would not."""
    total, floor = estimate.variance.sum(), estimate.floor.sum()
    if checked >= articles or total / 4 <= floor:
        return None
    # What lies above the floor is proportional to 1 / checked - 1 / articles.
    needed = 1 / (1 / articles + (1 / checked - 1 / articles) * (total / 4 - floor) / (total - floor))
    return int(np.ceil(needed)) - checked


def _tuned(sums: list[np.ndarray], overall: np.ndarray, one_power: bool) -> tuple[np.ndarray, np.ndarray]:
    """The shares and the powers, for each row of sums over articles."""
    y, f, m, yf, ym, fm, ff, mm = sums
    checked, predicted = y / m, f / m
    covariance = yf - predicted * ym - checked * fm + checked * predicted * mm
    variance = ff - 2 * predicted * fm + predicted**2 * mm
    if one_power:
        covariance, variance = covariance.sum(1, keepdims=True), variance.sum(1, keepdims=True)
    power = np.divide(covariance, variance, out=np.zeros_like(variance), where=variance > 1e-12 * mm).clip(0, 1)
    return checked + power * (overall - predicted), power


def _widening(overall: Probabilities, sample: Probabilities) -> np.ndarray:
    """A few long, unusual articles make much of the variance, and a small sample often has none of them. The
    probabilities are known for every article and show when that has happened, so the variance grows in their ratio."""
    ratio = np.divide(overall.spread, sample.spread, out=np.ones_like(sample.spread), where=sample.spread > 1e-12)
    return ratio.clip(1, _MOST_WIDENING)


def _without_each(values: np.ndarray) -> np.ndarray:
    return values.sum(0) - values


def _jackknife_terms(estimates: np.ndarray) -> np.ndarray:
    return (estimates - estimates.mean(0)) ** 2 * (len(estimates) - 1) / len(estimates)


def _wilson(
    share: np.ndarray, variance: np.ndarray, sizes: np.ndarray, freedom: int, confidence: float
) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval with Student's t, for as many independent sentences as would give this variance.

    That number is never below Kish's for articles whose sentences all share one label, which also serves where the
    variance is 0.
    """
    if freedom < 1:
        return np.zeros_like(share), np.ones_like(share)
    spread = share * (1 - share)
    effective = np.divide(spread, variance, out=np.zeros_like(share), where=variance > 1e-20)
    k = stdtrit(freedom, (1 + confidence) / 2) ** 2 / np.maximum(effective, sizes.sum() ** 2 / (sizes**2.0).sum())
    centre, half = (share + k / 2) / (1 + k), np.sqrt(k * spread + k**2 / 4) / (1 + k)
    return (centre - half).clip(0, share), (centre + half).clip(share, 1)
