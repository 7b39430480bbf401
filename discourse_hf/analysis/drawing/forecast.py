"""What a sample will support once it is checked, told before anyone checks it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ...results.checked_labels import Design
from ...results.codebook import Codebook
from ...results.tagged import Tagged
from ...results.tagged_files import Head
from ..estimators import FEWEST_CHECKED, FEWEST_EFFECTIVE, critical_value, effective_count, enlargement, ratio
from ..group_sums import Cells
from ..groups import Groups
from ..outcomes import Outcomes
from ..random_draw import is_drawn, sentence_weight

_LEVEL, _POWER, _COMMON = 0.95, 0.8, 0.05
_MOST_NAMED = 10
# The correlation of the errors on two sentences of one article. It fits the corpora of `shares_coverage.py settings`.
_CORRELATION = 0.1
# By this factor a weak labeller's errors lower that correlation. `shares_coverage.py labels_alone` tries it.
_ATTENUATION, _MOST_ASSUMED = 3, 0.5
# The difference that a test finds, in its standard errors.
_DETECTED = ndtri((1 + _LEVEL) / 2) + ndtri(_POWER)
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
    """The forecast for a group of `available` sentences. `variance` and its `floor` are of the `labels` above 5%."""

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
        return np.minimum(2 * self.critical * np.sqrt(self.variance), 1)


def forecast_for(
    archive: Tagged,
    books: Sequence[Codebook],
    strata: Groups,
    population: np.ndarray,
    designs: dict[int, Design],
    detect: float,
) -> list[str]:
    """Describe what the drawn sample will support. `detect` is a difference in percentage points."""
    heads = [tags.head for tags in archive.tags] or [Head("", books[0].labels, books[0].multilabel)]
    equal_shares = np.broadcast_to(1 / max(len(heads[0].labels), 2), (len(archive.article), len(heads[0].labels)))
    outcomes = Outcomes(heads, {}, ())
    predicted = outcomes.of([tags.probabilities for tags in archive.tags] or [equal_shares])
    has_scores = bool(archive.tags) and all(tags.scores is not None for tags in archive.tags)
    of_article, rows = strata.of_sentence[archive.firsts], archive.rows_of(list(designs))
    rows, factors = rows[is_drawn(archive, designs, rows)], np.zeros(len(strata))
    for article, design in designs.items():
        factors[of_article[article]] = design.rate
    owners = archive.article[rows]
    per_article, counts = max(design.per_article for design in designs.values()), np.bincount(owners)
    weights = sentence_weight(factors[of_article[owners]], archive.sizes[owners], per_article, counts[owners])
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

    A model with scores is taken to err as often as its probabilities say. Labels without scores do not say how often
    they are wrong, so they are taken to be of no help. They still show how far a label gathers in some articles,
    which makes a sentence worth less to a sample of several from each.
    """
    sums, drawn = cells.sums(predicted), cells.sums(None, rows)
    totals, squares = cells.sums(weights, rows), cells.sums(weights**2, rows)
    probabilities = predicted[rows, :-1].clip(0, 1)
    deviations = weights[:, None] * np.sqrt(probabilities * (1 - probabilities))
    errors = (1 - _CORRELATION) * cells.sums(deviations**2, rows) + _CORRELATION * cells.sums(deviations, rows) ** 2
    found = {}
    for group, own in cells.groups():
        (share, spread), articles = ratio(sums[own]), int(np.count_nonzero(drawn[own]))
        labels, total = np.flatnonzero(share >= min(_COMMON, share.max())), sums[own, -1].sum()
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
            is_corrected=articles >= min(FEWEST_CHECKED, len(spread)),
            effective=effective_count(squares[own]) if articles else 0,
            critical=critical_value(squares[own], totals[own], _LEVEL) if articles else np.inf,
            labels=labels,
            variance=np.maximum(variance, floor)[labels],
            floor=floor[labels],
        )
    return found


def _assumed_correlation(sums: np.ndarray) -> np.ndarray:
    """Guess each true label's correlation within an article, from a labeller's counts as (articles, labels + 1).

    A labeller's errors scatter its labels, so the true ones gather more than its own do.
    """
    (share, spread), lengths = ratio(sums), sums[:, -1:]
    between = lengths.sum() * (spread**2 / lengths).sum(0) / np.maximum(share * (1 - share), 1e-9)
    by_chance = len(lengths) / lengths.sum()
    observed = (between - by_chance) / max(1 - by_chance, 1e-9)
    return np.clip(_ATTENUATION * observed, _CORRELATION, np.clip(observed, _MOST_ASSUMED, 1))


def _describe(
    strata: Groups, by_stratum: dict[int, Forecast], overall: Forecast, labels: Sequence[str], detect: float, unit: str
) -> Iterator[str]:
    named = {strata.name(group): one for group, one in by_stratum.items() if one.is_corrected and len(by_stratum) > 1}
    shown = list(named.items())[:_MOST_NAMED] + ([("all articles", overall)] if overall.is_corrected else [])
    for name, one in shown:
        widest = labels[one.labels[one.widths.argmax()]]
        size = f"{one.sentences:,} {unit}s" + ("" if unit == "document" else f" in {one.articles:,} articles")
        yield (
            f"For {name} ({size}), 95% intervals will be about "
            f"{100 * one.widths.mean():.1f} points wide, and {100 * one.widths.max():.1f} for {widest}."
        )
    if others := [100 * one.widths.mean() for one in list(named.values())[_MOST_NAMED:]]:
        yield f"For {len(others):,} more groups they will be {min(others):.1f} to {max(others):.1f} points wide."
    if few := sum(not one.is_corrected for one in by_stratum.values()):
        yield (
            f"{few:,} of {len(by_stratum):,} groups get fewer than the {FEWEST_CHECKED} articles that it takes to "
            "correct a group's own shares. Draw more, or by fewer groups."
        )
    if overall.is_corrected and overall.effective < max(FEWEST_EFFECTIVE, overall.articles / 10):
        yield (
            f"The shares of all articles will rest on {overall.effective:.0f} articles in effect, since large groups "
            "get no more than small ones. If those shares matter, draw without --by."
        )
    if named or overall.is_corrected:
        yield _power(list(named.values()) or [overall], detect, unit, is_split=not named)


def _power(groups: Sequence[Forecast], detect: float, unit: str, *, is_split: bool) -> str:
    """Say what difference can be found, for the least certain label of the median group and a group like it."""
    one = sorted(groups, key=lambda group: group.variance.max())[len(groups) // 2]
    label = one.variance.argmax()
    # Two groups add their variances, and each half of a sample has twice that of the whole.
    variance, floor = (own[label] * (4 if is_split else 2) for own in (one.variance, one.floor))
    needed = one.sentences * enlargement(variance, floor, (detect / 100 / _DETECTED) ** 2)
    size = f"about {np.ceil(needed / 10) * 10:,.0f} {unit}s{'' if is_split else ' a group'}"
    return (
        f"Between {'two halves of the archive' if is_split else 'two such groups'}, a difference of "
        f"{100 * _DETECTED * np.sqrt(variance):.1f} points in any label is found 4 times in 5. For {detect:g} points "
        f"it takes {size if needed <= one.available else 'more articles than the archive has'}."
    )
