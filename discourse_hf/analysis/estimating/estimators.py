"""This module estimates shares and their confidence intervals, with the article as the primary sampling unit.

An array of sums has the shape (articles, labels + 1). Its last column is the denominator of the shares: the number of
sentences that count. Copies of an article are one row. The intervals are for the process that wrote the articles (a
superpopulation), so they keep a width even where every sentence is checked.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

# A group needs ten checked articles to be corrected. An effective sample size below five gives a warning.
MIN_CHECKED_ARTICLES, MIN_EFFECTIVE_ARTICLES = 10, 5
_MAX_WIDENING, _MAX_LEVERAGE = 4, 0.9
_MIN_FOR_EFFICIENCY, _MAX_EFFICIENCY = 50, 10


@dataclass(frozen=True, kw_only=True)
class Sample:
    """The weighted sums over the checked sentences of each sampled article.

    Attributes:
        rows: The positions of the sampled articles among the group's articles.
        checked: The weighted sums of the coders' labels.
        predicted: The weighted sums of the model's probabilities.
        squares: The sums of the squared weights.
        whole: Whether whole articles were drawn.
    """

    rows: np.ndarray
    checked: np.ndarray
    predicted: np.ndarray
    squares: np.ndarray
    whole: bool

    def among(self, rows: slice) -> "Sample":
        """Return the sums of the checked articles that lie in one group's `rows`."""
        own = slice(*np.searchsorted(self.rows, [rows.start, rows.stop]))
        sums = {"checked": self.checked[own], "predicted": self.predicted[own], "squares": self.squares[own]}
        return Sample(rows=self.rows[own] - rows.start, **sums, whole=self.whole)


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """Each label's share and interval. `low` and `high` are NaN where no interval can be trusted."""

    share: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Corrected(Estimate):
    """Each label's corrected share, which is `offset + power * mean probability`, and its interval.

    Attributes:
        offset: The rectifier, which corrects the bias of the scaled predictions.
        power: The coefficient of the model's predictions, which is lambda in PPI++.
        influence: Each article's linearised contribution to the error, with the shape (articles, labels).
        floor: About the variance that would remain if every sentence were checked.
        effective: The effective sample size, in articles.
    """

    offset: np.ndarray
    power: np.ndarray
    influence: np.ndarray
    floor: np.ndarray
    effective: float


def counted_share(counts: np.ndarray) -> Estimate:
    """Count the model's labels. There is no interval, since the error is mostly the model's unknown bias."""
    share = np.where(counts[:, -1].any(), ratio_estimate(counts)[0], np.nan)
    return Estimate(share=share, low=np.full_like(share, np.nan), high=np.full_like(share, np.nan))


def corrected_share(
    predicted: np.ndarray, sample: Sample, confidence: float, *, one_power: bool = True, use_model: bool = True
) -> Corrected:
    """Estimate shares by prediction-powered inference with power tuning (Angelopoulos, Duchi and Zrnic 2023).

        share = checked share of the sample + power * (mean probability overall - mean probability of the sample)

    `predicted` sums the probabilities of all the group's articles, those of the sample among them. With `one_power`
    for all labels, shares that sum to 1 still do so afterwards.
    """
    (overall, spread), (checked, u), (expected, v) = map(ratio_estimate, (predicted, sample.checked, sample.predicted))

    def pooled(products: np.ndarray) -> np.ndarray:
        return products.sum(1, keepdims=True) if one_power else products

    variation = pooled(v * v).sum(0)
    power = _safe_divide(pooled(u * v).sum(0), variation).clip(0, 1) * np.full_like(overall, use_model)
    # An article pulls the fit towards itself. Dividing by what is left gives the residual of a fit without it (HC3).
    parts, is_fitted = sample.checked[:, -1:] / sample.checked[:, -1].sum(), (power > 0) & (power < 1)
    leverage = parts + is_fitted * _safe_divide(pooled(v * v), variation)
    residuals = (u - power * v) / (1 - leverage.clip(0, _MAX_LEVERAGE))
    # An article moves the share through the mean of all, through the sample's mean, and through the power.
    influence = power * spread
    influence[sample.rows] += residuals + is_fitted * (overall - expected) * _safe_divide(
        pooled(v * residuals), variation
    )
    if sample.whole and use_model:
        influence *= np.sqrt(_variance_inflation(spread, v, sample))
    offset = checked - power * expected
    share, effective = (offset + power * overall).clip(0, 1), effective_sample_size(sample.squares)
    # A sample in which a label never occurs says nothing about how it varies, nor that it occurs at all.
    variance = (influence**2).sum(0) * ((checked > 0) & (checked < 1))
    low, high = _wilson_interval(
        share, variance, effective_sample_size(parts), critical_value(sample.squares, parts, confidence)
    )
    low, high = np.where(checked > 0, low, 0), np.where(checked < 1, high, 1)
    figures = {"offset": offset, "power": power, "influence": influence, "floor": (spread**2).sum(0)}
    return Corrected(share=share, low=low, high=high, **figures, effective=effective)


def relative_efficiency(checked: np.ndarray, predicted: np.ndarray) -> float:
    """Estimate the efficiency of the model-assisted estimator relative to the unassisted one.

    Both arguments have the shape (sentences, labels). The result only sets the proportions in which several samples are
    averaged, so an error in it costs precision and causes no bias.
    """
    if len(checked) < _MIN_FOR_EFFICIENCY:
        return 1.0
    checked, predicted = checked - checked.mean(0), predicted - predicted.mean(0)
    power = _safe_divide((checked * predicted).sum(), (predicted**2).sum()).clip(0, 1)
    remaining = _safe_divide(((checked - power * predicted) ** 2).sum(), (checked**2).sum())
    return 1 / max(float(remaining), 1 / _MAX_EFFICIENCY) if checked.any() else 1.0


def regression_outcomes(overall: Corrected, predicted: np.ndarray, sample: Sample) -> np.ndarray:
    """Return each article's predicted shares plus the weighted error on its checked sentences.

    These are the outcomes of design-based supervised learning (Egami et al. 2023). Over the draws of a sample, their
    mean is only approximately the true share. The offset and the power are fitted on the same sample, without
    cross-fitting, and sequential Poisson sampling only approximates the inclusion probabilities. Both errors shrink
    as the sample grows.
    """

    def fitted(sums: np.ndarray) -> np.ndarray:
        return overall.offset * sums[:, -1:] + overall.power * sums[:, :-1]

    counts = fitted(predicted)
    counts[sample.rows] += sample.checked[:, :-1] - fitted(sample.predicted)
    return counts / predicted[:, -1:]


def difference(first: Estimate, second: Estimate, correlation: np.ndarray | float = 0.0) -> Estimate:
    """Subtract two estimates by Newcombe's (1998) square-and-add method, with their errors' `correlation`."""

    def joined(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.sqrt((one**2 + other**2 - 2 * correlation * one * other).clip(0))

    gap = first.share - second.share
    low = gap - joined(first.share - first.low, second.high - second.share)
    return Estimate(share=gap, low=low, high=gap + joined(first.high - first.share, second.share - second.low))


def correlation(first: Corrected, second: Corrected, rows: np.ndarray, other_rows: np.ndarray) -> np.ndarray:
    """Estimate the correlation of two groups' errors, from the rows of the articles that are in both."""
    scale = np.sqrt((first.influence**2).sum(0) * (second.influence**2).sum(0))
    return _safe_divide((first.influence[rows] * second.influence[other_rows]).sum(0), scale)


def sample_size_factor(variance: float, floor: float, wanted: float) -> float:
    """Return the factor by which a sample must grow for its `variance` to fall to `wanted`.

    `floor` is the part of the variance that a larger sample does not reduce.
    """
    return (variance - floor) / (wanted - floor) if wanted > floor else np.inf


def ratio_estimate(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's ratio to the last column, and each row's linearised contribution to its error."""
    total = sums[:, -1].sum()
    share = _safe_divide(sums[:, :-1].sum(0), total)
    return share, _safe_divide(sums[:, :-1] - share * sums[:, -1:], total)


def effective_sample_size(sizes: np.ndarray) -> float:
    """Return Kish's effective sample size. For variances, this is Satterthwaite's degrees of freedom."""
    return float(sizes.sum() ** 2 / (sizes**2.0).sum())


def critical_value(squares: np.ndarray, totals: np.ndarray, confidence: float) -> float:
    """Return the critical value of Student's t for a confidence interval.

    `squares` and `totals` are each checked article's sum of squared weights and sum of weights. With n articles of
    equal weight there are n - 1 degrees of freedom. There are far fewer if a few articles have most of the weight.
    """
    freedom = effective_sample_size(squares) * (1 - 1 / effective_sample_size(totals))
    return float(stdtrit(max(freedom, 0.1), (1 + confidence) / 2))


def _safe_divide(above: np.ndarray | float, below: np.ndarray | float) -> np.ndarray:
    """Divide, and give 0 where `below` is no more than rounding error."""
    return np.where(below > 1e-14, above / np.maximum(below, 1e-14), 0.0)


def _variance_inflation(overall: np.ndarray, sampled: np.ndarray, sample: Sample) -> np.ndarray:
    """Return the factor by which the variance of a sample of whole articles is raised.

    A few long, unusual articles make much of the variance, and a small sample of whole ones often has none of them.
    The probabilities are known for every article and show when that has happened, so the variance grows in their ratio.
    """
    weights = _safe_divide(sample.squares, sample.checked[:, -1])[:, None]
    seen = _safe_divide(sampled**2, weights).sum(0) * weights.sum()
    return _safe_divide((overall**2).sum(0) * len(overall), seen).clip(1, _MAX_WIDENING)


def _wilson_interval(
    share: np.ndarray, variance: np.ndarray, min_size: float, critical: float
) -> tuple[np.ndarray, np.ndarray]:
    """Compute Wilson's interval, with the number of independent sentences that would give this variance.

    That number is at least `min_size`, which is what it would be if all sentences of an article had the same label.
    `min_size` is also used where the variance is 0.
    """
    spread = share * (1 - share)
    k = critical**2 / np.maximum(_safe_divide(spread, variance), min_size)
    centre, half = (share + k / 2) / (1 + k), np.sqrt(k * spread + k**2 / 4) / (1 + k)
    return (centre - half).clip(0, share), (centre + half).clip(share, 1)
