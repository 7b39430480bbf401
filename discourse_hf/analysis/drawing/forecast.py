"""This module forecasts the interval widths and the statistical power of a sample, before anyone checks it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ...results.checked_labels import Design
from ...results.codebook import Codebook
from ...results.label_columns import Head
from ...results.tagged import Tagged
from ..estimating.estimators import (
    MIN_CHECKED_ARTICLES,
    MIN_EFFECTIVE_ARTICLES,
    critical_value,
    effective_sample_size,
    ratio_estimate,
    sample_size_factor,
)
from ..estimating.group_sums import Cells
from ..estimating.outcomes import Outcomes
from ..groups import Groups
from .random_draw import is_drawn, sentence_weight

_LEVEL, _POWER = 0.95, 0.8
# The forecast is for the labels that have at least this share.
_COMMON_SHARE = 0.05
_MAX_NAMED = 10
# This is the intraclass correlation of the errors on the sentences of one article. It fits the corpora that
# `shares_coverage.py settings` measures.
_CORRELATION = 0.1
# A weak labeller's errors lower that correlation by this factor, which `shares_coverage.py labels_alone` tests.
_ATTENUATION, _MAX_ASSUMED = 3, 0.5
# This is the smallest difference that a test detects at that level and power, in standard errors.
_DETECTABLE_DIFFERENCE = ndtri((1 + _LEVEL) / 2) + ndtri(_POWER)
_WITHOUT_SCORES = (
    "These labels have no probabilities, so the forecast counts on no help from them, and is an upper bound. Labels "
    "that are right five times in six give intervals about half as wide."
)
_WITHOUT_LABELS = (
    "Without labels, the forecast takes all to be equally common and well spread over the articles. Where articles "
    "differ much, the intervals will be wider."
)


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """The forecast for one group.

    Attributes:
        articles: The number of the group's drawn articles.
        sentences: The number of its drawn sentences.
        available: The number of all its sentences.
        is_corrected: Whether enough of its articles are drawn to correct its shares.
        effective: The effective sample size, in articles.
        critical: The critical value of Student's t.
        labels: The indices of the labels whose share is at least 5%.
        variance: The expected variance of each of those labels' estimates.
        floor: The variance that would remain if every sentence were checked.
    """

    articles: int
    sentences: int
    available: int
    is_corrected: bool
    effective: float
    critical: float
    labels: np.ndarray
    variance: np.ndarray
    floor: np.ndarray

    @property
    def widths(self) -> np.ndarray:
        """Return the expected width of each label's confidence interval."""
        return np.minimum(2 * self.critical * np.sqrt(self.variance), 1)


def forecast_for(
    archive: Tagged,
    codebooks: Sequence[Codebook],
    strata: Groups,
    population: np.ndarray,
    designs: dict[int, Design],
    detect: float,
) -> list[str]:
    """Describe what the drawn sample will support. `detect` is a difference in percentage points."""
    heads = [tags.head for tags in archive.tags] or [Head("", codebooks[0].labels, codebooks[0].multilabel)]
    equal_shares = np.broadcast_to(1 / max(len(heads[0].labels), 2), (len(archive.article), len(heads[0].labels)))
    outcomes = Outcomes(heads, {}, ())
    predicted = outcomes.of([tags.probabilities for tags in archive.tags] or [equal_shares])
    has_scores = bool(archive.tags) and all(tags.scores is not None for tags in archive.tags)
    of_article, rows = strata.of_sentence[archive.first_rows], archive.rows_of(list(designs))
    rows, rates = rows[is_drawn(archive, designs, rows)], np.zeros(len(strata))
    for article, design in designs.items():
        rates[of_article[article]] = design.rate
    owners = archive.article[rows]
    per_article, counts = max(design.per_article for design in designs.values()), np.bincount(owners)
    weights = sentence_weight(rates[of_article[owners]], archive.sizes[owners], per_article, counts[owners])
    originals, among = archive.articles["original"].to_numpy()[archive.article], population[archive.article]
    by_stratum, overall = (
        forecasts(Cells(groups.of_sentence, originals, among), predicted, rows, weights, has_scores=has_scores)
        for groups in (strata, strata.by([]))
    )
    lines = list(_describe(strata, by_stratum, overall[0], outcomes.labels, detect, archive.unit))
    if not has_scores and any(forecast.is_corrected for forecast in (*by_stratum.values(), overall[0])):
        lines.insert(-1, _WITHOUT_SCORES if archive.tags else _WITHOUT_LABELS)
    return lines


def forecasts(
    cells: Cells, predicted: np.ndarray, rows: np.ndarray, weights: np.ndarray, *, has_scores: bool = True
) -> dict[int, Forecast]:
    """Forecast each group's intervals. `rows` are the drawn sentences.

    A model with probabilities is assumed to be calibrated, so they give its error rate. Labels without probabilities do
    not say how often they are wrong, so they are assumed to be of no help. They still show how far a label clusters in
    articles, which raises the design effect of drawing several sentences from each.
    """
    sums, drawn = cells.sums(predicted), cells.sums(None, rows)
    totals, squares = cells.sums(weights, rows), cells.sums(weights**2, rows)
    probabilities = predicted[rows, :-1].clip(0, 1)
    deviations = weights[:, None] * np.sqrt(probabilities * (1 - probabilities))
    errors = (1 - _CORRELATION) * cells.sums(deviations**2, rows) + _CORRELATION * cells.sums(deviations, rows) ** 2
    found = {}
    for group, own in cells.groups():
        (share, spread), articles = ratio_estimate(sums[own]), int(np.count_nonzero(drawn[own]))
        labels, total = np.flatnonzero(share >= min(_COMMON_SHARE, share.max())), sums[own, -1].sum()
        floor = (spread**2).sum(0)
        # The estimator allows for having fitted a mean and a power.
        inflation = (articles / max(articles - 2, 1)) ** 2 / total**2
        if has_scores:
            variance = floor + inflation * errors[own].sum(0)
        else:
            correlation = _assumed_correlation(sums[own])
            clustered = (1 - correlation) * squares[own].sum() + correlation * (totals[own] ** 2).sum()
            variance = inflation * share * (1 - share) * clustered
        found[group] = Forecast(
            articles=articles,
            sentences=int(drawn[own].sum()),
            available=round(total),
            is_corrected=articles >= min(MIN_CHECKED_ARTICLES, len(spread)),
            effective=effective_sample_size(squares[own]) if articles else 0,
            critical=critical_value(squares[own], totals[own], _LEVEL) if articles else np.inf,
            labels=labels,
            variance=np.maximum(variance, floor)[labels],
            floor=floor[labels],
        )
    return found


def _assumed_correlation(sums: np.ndarray) -> np.ndarray:
    """Estimate each true label's intraclass correlation from a labeller's counts.

    `sums` has the shape (articles, labels + 1). A labeller's errors attenuate the correlation, so the true labels
    cluster more than its own do.
    """
    (share, spread), lengths = ratio_estimate(sums), sums[:, -1:]
    between = lengths.sum() * (spread**2 / lengths).sum(0) / np.maximum(share * (1 - share), 1e-9)
    by_chance = len(lengths) / lengths.sum()
    observed = (between - by_chance) / max(1 - by_chance, 1e-9)
    return np.clip(_ATTENUATION * observed, _CORRELATION, np.clip(observed, _MAX_ASSUMED, 1))


def _describe(
    strata: Groups, by_stratum: dict[int, Forecast], overall: Forecast, labels: Sequence[str], detect: float, unit: str
) -> Iterator[str]:
    """Yield the sentences of the forecast."""
    named = {strata.name(group): one for group, one in by_stratum.items() if one.is_corrected and len(by_stratum) > 1}
    shown = list(named.items())[:_MAX_NAMED] + ([("all articles", overall)] if overall.is_corrected else [])
    for name, one in shown:
        widest = labels[one.labels[one.widths.argmax()]]
        size = f"{one.sentences:,} {unit}s" + ("" if unit == "document" else f" in {one.articles:,} articles")
        usual, largest = f"{100 * one.widths.mean():.1f}", f"{100 * one.widths.max():.1f}"
        exception = "" if largest == usual else f", and {largest} for {widest}"
        yield f"For {name} ({size}), 95% intervals will be about {usual} points wide{exception}."
    if others := [100 * one.widths.mean() for one in list(named.values())[_MAX_NAMED:]]:
        yield f"For {len(others):,} more groups they will be {min(others):.1f} to {max(others):.1f} points wide."
    if few := sum(not one.is_corrected for one in by_stratum.values()):
        yield (
            f"{few:,} of {len(by_stratum):,} groups get fewer than the {MIN_CHECKED_ARTICLES} articles that it takes "
            "to correct a group's own shares. Draw more, or by fewer groups."
        )
    if overall.is_corrected and overall.effective < max(MIN_EFFECTIVE_ARTICLES, overall.articles / 10):
        yield (
            f"For all articles together, the effective sample size will be {overall.effective:.0f} articles, since "
            "large groups get no more than small ones. If those shares matter, draw without --by."
        )
    if named or overall.is_corrected:
        yield _describe_power(list(named.values()) or [overall], detect, unit, is_split=not named)


def _describe_power(groups: Sequence[Forecast], detect: float, unit: str, *, is_split: bool) -> str:
    """Describe the detectable difference between two typical groups, for the label with the most variance."""
    one = sorted(groups, key=lambda group: group.variance.max())[len(groups) // 2]
    label = one.variance.argmax()
    # Two groups add their variances, and each half of a sample has twice that of the whole.
    variance, floor = (own[label] * (4 if is_split else 2) for own in (one.variance, one.floor))
    needed = one.sentences * sample_size_factor(variance, floor, (detect / 100 / _DETECTABLE_DIFFERENCE) ** 2)
    size = f"about {np.ceil(needed / 10) * 10:,.0f} {unit}s{'' if is_split else ' a group'}"
    return (
        f"Between {'two halves of the archive' if is_split else 'two such groups'}, a difference of "
        f"{100 * _DETECTABLE_DIFFERENCE * np.sqrt(variance):.1f} points in any label is detected with 80% power. "
        f"For {detect:g} points it takes {size if needed <= one.available else 'more articles than the archive has'}."
    )
