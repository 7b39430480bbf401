import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from discourse_hf.analysis.estimators import (
    Estimate,
    Probabilities,
    articles_to_halve,
    clustered_share,
    corrected_share,
    difference,
)


def population(count, seed, longest=30):
    """Two labels that sum to 1, and a model that finds too few of the first."""
    random = np.random.default_rng(seed)
    sizes = random.integers(1, longest + 1, count)
    first = random.binomial(sizes, random.beta(2, 4, count))
    guess = (0.9 * first + random.normal(0, 0.2 * np.sqrt(sizes))).clip(0, sizes)
    return np.c_[first, sizes - first].astype(float), np.c_[guess, sizes - guess], sizes


def corrected(y, f, sizes, drawn, **options):
    weights = np.full(len(drawn), len(sizes) / len(drawn))
    return corrected_share(y[drawn], f[drawn], sizes[drawn], weights, Probabilities.of(f, sizes), 0.95, **options)


def test_single_sentences_give_the_textbook_wilson_interval():
    counts = (np.arange(2000) < 300)[:, None].astype(float)
    estimate = clustered_share(counts, np.ones(2000, dtype=int), 0.9)
    expected = stats.binomtest(300, 2000).proportion_ci(0.9, "wilson")
    assert (estimate.low[0], estimate.high[0]) == pytest.approx(tuple(expected), abs=2e-5)


def test_repeating_every_sentence_does_not_narrow_the_interval():
    y, _, sizes = population(50, 0)
    once, often = clustered_share(y, sizes, 0.95), clustered_share(9 * y, 9 * sizes, 0.95)
    np.testing.assert_allclose([once.low, once.high], [often.low, often.high])


def test_the_unclustered_case_is_that_of_the_paper():
    """PPI++ for a mean, with n labelled and N other points, and the variance of its section on power tuning."""
    random, n, big = np.random.default_rng(0), 2000, 8000
    y = (random.random(n + big) < 0.3).astype(float)
    f = np.where(random.random(n + big) < 0.85, y, 1 - y) * 0.9
    power = np.cov(y[:n], f[:n])[0, 1] / ((1 + n / big) * f[:n].var(ddof=1))
    mean = power * f[n:].mean() + (y[:n] - power * f[:n]).mean()
    error = np.sqrt(power**2 * f[n:].var() / big + (y[:n] - power * f[:n]).var() / n)
    estimate = corrected(y[:, None], f[:, None], np.ones(n + big, dtype=int), np.arange(n))
    assert estimate.share[0] == pytest.approx(mean, abs=1e-12)
    assert estimate.high[0] - estimate.low[0] == pytest.approx(2 * 1.96 * error, rel=0.02)


@pytest.mark.parametrize("one_power", [True, False])
def test_the_variance_is_that_of_a_jackknife_written_as_a_loop(one_power):
    y, f, sizes = population(15, 1)
    y[:, 1], weights, mean = y[:, 1] // 2, np.arange(15) % 3 + 2.0, np.array([0.3, 0.7])

    def estimates(kept):
        w, m = weights[kept, None], sizes[kept, None]
        checked, predicted = ((w * values[kept]).sum(0) / (w * m).sum() for values in (y, f))
        u, v = w * (y[kept] - checked * m), w * (f[kept] - predicted * m)
        axis = None if one_power else 0
        return checked + np.clip((u * v).sum(axis) / (v * v).sum(axis), 0, 1) * (mean - predicted), checked

    without = np.array([estimates(np.arange(15) != i) for i in range(15)])
    squares = (without - without.mean(0)) ** 2 * 14 / 15
    variance = ((1 - 1 / weights[:, None]) * squares[:, 0] + squares[:, 1] / weights[:, None]).sum(0)
    spread = Probabilities.of(f, sizes, weights).spread
    for ratio, factor in ((0.5, 1), (2, 2), (100, 4)):
        found = corrected_share(y, f, sizes, weights, Probabilities(mean, ratio * spread), 0.95, one_power=one_power)
        np.testing.assert_allclose(found.share, estimates(np.arange(15))[0])
        np.testing.assert_allclose(found.variance, factor * variance)


def test_corrected_intervals_cover_and_are_narrower_and_advice_halves_them():
    y, f, sizes = population(20_000, 2)
    truth, random = y[:, 0].sum() / sizes.sum(), np.random.default_rng(3)
    draws = [random.choice(len(sizes), 40, replace=False) for _ in range(300)]
    found = [corrected(y, f, sizes, drawn) for drawn in draws]
    alone = [clustered_share(y[drawn], sizes[drawn], 0.95) for drawn in draws]

    def width(estimates):
        return np.mean([one.high[0] - one.low[0] for one in estimates])

    assert 0.93 <= np.mean([one.low[0] <= truth <= one.high[0] for one in found]) < 0.995
    assert width(found) < 0.5 * width(alone)
    larger = 40 + int(np.mean([articles_to_halve(one, 40, len(sizes)) for one in found]))
    after = [corrected(y, f, sizes, random.choice(len(sizes), larger, replace=False)) for _ in range(50)]
    assert width(after) / width(found) == pytest.approx(0.5, abs=0.07)
    assert articles_to_halve(corrected(y[:60], f[:60], sizes[:60], np.arange(40)), 40, 60) is None


def test_a_useless_model_falls_back_on_the_sample():
    y, _, sizes = population(200, 4)
    estimate = corrected(y, np.outer(sizes, [0.9, 0.1]), sizes, np.arange(30))
    np.testing.assert_allclose(estimate.share, y[:30].sum(0) / sizes[:30].sum())


def test_a_label_that_was_never_seen_and_a_single_article_keep_an_interval():
    assert clustered_share(np.zeros((40, 1)), np.full(40, 20), 0.95).high[0] == pytest.approx(0.093, abs=0.001)
    single = clustered_share(np.array([[3.0]]), np.array([10]), 0.95)
    assert (single.low[0], single.share[0], single.high[0]) == (0, 0.3, 1)


def test_a_difference_matches_newcombes_example():
    def wilson(count, total):
        low, high = stats.binomtest(count, total).proportion_ci(method="wilson")
        return Estimate(share=np.array(count / total), low=np.array(low), high=np.array(high), variance=np.array(0))

    gap = difference(wilson(56, 70), wilson(48, 80))
    assert (gap.share, gap.low, gap.high) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


@given(st.integers(0, 10_000), st.integers(10, 30), st.integers(1, 40))
def test_shares_lie_inside_their_intervals_and_sum_to_one(seed, count, longest):
    y, f, sizes = population(50, seed, longest)
    for estimate in (corrected(y, f, sizes, np.arange(count)), clustered_share(y[:count], sizes[:count], 0.95)):
        assert (np.diff([[0, 0], estimate.low, estimate.share, estimate.high, [1, 1]], axis=0) >= 0).all()
        assert estimate.share.sum() == pytest.approx(1)
