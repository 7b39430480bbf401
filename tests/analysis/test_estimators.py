import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from discourse_hf.analysis.estimating.estimators import (
    Estimate,
    Sample,
    corrected_share,
    correlation,
    difference,
    regression_outcomes,
    sample_size_factor,
)


def population(count, seed, longest=30):
    """Two labels that sum to 1, and a model that finds too few of the first."""
    random = np.random.default_rng(seed)
    sizes = random.integers(1, longest + 1, count)
    first = random.binomial(sizes, random.beta(2, 4, count))
    guess = (0.9 * first + random.normal(0, 0.2 * np.sqrt(sizes))).clip(0, sizes)
    return np.c_[first, sizes - first, sizes].astype(float), np.c_[guess, sizes - guess, sizes]


def sample_of(y, f, drawn, weights=None, whole=True):
    w = np.broadcast_to(len(y) / len(drawn) if weights is None else weights, len(drawn))[:, None]
    return Sample(
        rows=drawn, checked=w * y[drawn], predicted=w * f[drawn], squares=(w**2 * y[drawn])[:, -1], whole=whole
    )


def corrected(y, f, drawn, confidence=0.95, **options):
    return corrected_share(f, sample_of(y, f, drawn), confidence, **options)


def alone(y, confidence=0.95):
    return corrected(y, y, np.arange(len(y)), confidence, use_model=False)


def width(estimates):
    return np.mean([one.high[0] - one.low[0] for one in estimates])


def test_single_sentences_give_the_textbook_wilson_interval():
    estimate = alone(np.c_[np.arange(2000) < 300, np.ones(2000)], 0.9)
    expected = stats.binomtest(300, 2000).proportion_ci(0.9, "wilson")
    assert (estimate.low[0], estimate.high[0]) == pytest.approx(tuple(expected), abs=2e-5)


def test_repeating_every_sentence_does_not_narrow_the_interval():
    y, _ = population(50, 0)
    once, often = alone(y), alone(9 * y)
    np.testing.assert_allclose([once.low, once.high], [often.low, often.high])


def test_the_unclustered_case_is_that_of_the_paper():
    """PPI++ for a mean, with n labelled and N other points, and the variance of its section on power tuning."""
    random, n, big = np.random.default_rng(0), 2000, 8000
    y = (random.random(n + big) < 0.3).astype(float)
    f = np.where(random.random(n + big) < 0.85, y, 1 - y) * 0.9
    power = np.cov(y[:n], f[:n])[0, 1] / ((1 + n / big) * f[:n].var(ddof=1))
    mean = power * f[n:].mean() + (y[:n] - power * f[:n]).mean()
    error = np.sqrt(power**2 * f[n:].var() / big + (y[:n] - power * f[:n]).var() / n)
    estimate = corrected(np.c_[y, np.ones(n + big)], np.c_[f, np.ones(n + big)], np.arange(n))
    assert estimate.share[0] == pytest.approx(mean, abs=1e-12)
    assert estimate.high[0] - estimate.low[0] == pytest.approx(2 * 1.96 * error, rel=0.02)


@pytest.mark.parametrize("one_power", [True, False])
def test_the_variance_is_near_that_of_a_jackknife_written_as_a_loop(one_power):
    (y, f), count = population(50_000, 1), 100
    y[:, 1], weights, mean = y[:, 1] // 2, (np.arange(count) % 3 + 2.0) * 166, f[:, :2].sum(0) / f[:, 2].sum()

    def share(kept):
        w, m = weights[kept, None], y[kept, 2:]
        checked, predicted = ((w * values[kept, :2]).sum(0) / (w * m).sum() for values in (y, f))
        u, v = w * (y[kept, :2] - checked * m), w * (f[kept, :2] - predicted * m)
        axis = None if one_power else 0
        return checked + np.clip((u * v).sum(axis) / (v * v).sum(axis), 0, 1) * (mean - predicted)

    everyone = np.arange(count)
    without = np.array([share(np.delete(everyone, i)) for i in everyone])
    found = corrected_share(f, sample_of(y, f, everyone, weights, whole=False), 0.95, one_power=one_power)
    np.testing.assert_allclose(found.share, share(everyone))
    np.testing.assert_allclose((found.influence**2).sum(0), without.var(0) * (count - 1), rtol=0.1)


def test_a_sample_of_whole_articles_that_misses_the_unusual_ones_is_widened():
    y, f = population(2000, 5)
    usual = np.argsort(abs(f[:, 0] - f[:, 2] / 3))[:40]
    plain, widened = (corrected_share(f, sample_of(y, f, usual, whole=whole), 0.95) for whole in (False, True))
    np.testing.assert_allclose(widened.influence, 2 * plain.influence)


def test_corrected_intervals_cover_and_are_narrower_and_advice_halves_them():
    y, f = population(20_000, 2)
    truth, random = y[:, 0].sum() / y[:, 2].sum(), np.random.default_rng(3)
    draws = [random.choice(len(y), 40, replace=False) for _ in range(200)]
    found = [corrected(y, f, drawn) for drawn in draws]
    assert 0.93 <= np.mean([one.low[0] <= truth <= one.high[0] for one in found]) < 0.995
    assert width(found) < 0.5 * width([alone(y[drawn]) for drawn in draws])
    variance, floor = np.mean([((one.influence**2).sum(), one.floor.sum()) for one in found], 0)
    larger = int(40 * sample_size_factor(variance, floor, variance / 4))
    after = [corrected(y, f, random.choice(len(y), larger, replace=False)) for _ in range(30)]
    assert width(after) / width(found) == pytest.approx(0.5, abs=0.1)
    assert sample_size_factor(1, 0.3, 0.25) == np.inf


def test_an_interval_holds_where_two_articles_stand_for_most_of_the_archive():
    (y, f), random, held = population(3000, 6), np.random.default_rng(0), []
    weights = np.r_[[2500 / 2] * 2, [500 / 98] * 98]
    for _ in range(200):
        drawn = np.r_[random.choice(2500, 2, replace=False), 2500 + random.choice(500, 98, replace=False)]
        one = corrected_share(f, sample_of(y, f, drawn, weights), 0.95)
        held.append(one.low[0] <= y[:, 0].sum() / y[:, 2].sum() <= one.high[0])
    assert np.mean(held) >= 0.95


def test_a_regression_on_the_outcomes_covers_the_true_slope_where_the_models_does_not():
    (y, f), random, held = population(3000, 7), np.random.default_rng(0), []
    group = np.arange(3000) % 2 == 0
    f[group, :2] = np.c_[0.6 * f[group, 0], f[group, 2] - 0.6 * f[group, 0]]

    def holds(outcomes):
        """With one dummy, least squares with robust errors is Welch's test."""
        low, high = stats.ttest_ind(outcomes[group], outcomes[~group], equal_var=False).confidence_interval()
        return low <= (y[group, 0] / y[group, 2]).mean() - (y[~group, 0] / y[~group, 2]).mean() <= high

    for _ in range(200):
        sample = sample_of(y, f, random.choice(3000, 150, replace=False))
        held.append(holds(regression_outcomes(corrected_share(f, sample, 0.95), f, sample)[:, 0]))
    assert (np.mean(held) >= 0.93, holds(f[:, 0] / f[:, 2])) == (True, False)


def test_a_useless_model_falls_back_on_the_sample():
    y, _ = population(200, 4)
    estimate = corrected(y, np.outer(y[:, 2], [0.9, 0.1, 1]), np.arange(30))
    np.testing.assert_allclose(estimate.share, y[:30, :2].sum(0) / y[:30, 2].sum())


def test_a_label_that_was_never_seen_and_a_single_article_keep_an_interval():
    assert alone(np.tile([0.0, 20], (40, 1))).high[0] == pytest.approx(0.093, abs=0.001)
    y, f = population(200, 0)
    y[:, 0], lowest = 0, np.argsort(f[:, 0] / f[:, 2])[:40]
    unseen = corrected(y, f, lowest)
    assert unseen.low[0] == 0 < unseen.share[0]
    single = alone(np.array([[3.0, 10]]))
    assert (single.low[0], single.share[0], single.high[0]) == pytest.approx((0, 0.3, 1))


def test_a_difference_matches_newcombes_example():
    def wilson(count, total):
        low, high = stats.binomtest(count, total).proportion_ci(method="wilson")
        return Estimate(share=np.array(count / total), low=np.array(low), high=np.array(high))

    gap = difference(wilson(56, 70), wilson(48, 80))
    assert (gap.share, gap.low, gap.high) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


def test_a_difference_within_the_same_articles_is_that_of_a_paired_test():
    random, everyone = np.random.default_rng(0), np.arange(2000)
    counts = random.binomial(10, random.beta(2, 2, (2000, 1)), (2000, 2))
    one, other = (alone(np.c_[own, np.full(2000, 10)]) for own in counts.T)
    gap = difference(one, other, correlation(one, other, everyone, everyone))
    expected = stats.ttest_rel(*counts.T / 10).confidence_interval()
    assert (gap.low[0], gap.high[0]) == pytest.approx(tuple(expected), abs=1e-4)


@given(st.integers(0, 10_000), st.integers(10, 30), st.integers(1, 40))
def test_shares_lie_inside_their_intervals_and_sum_to_one(seed, count, longest):
    y, f = population(50, seed, longest)
    for estimate in (corrected(y, f, np.arange(count)), alone(y[:count])):
        assert (np.diff([[0, 0], estimate.low, estimate.share, estimate.high, [1, 1]], axis=0) >= 0).all()
        assert estimate.share.sum() == pytest.approx(1)
