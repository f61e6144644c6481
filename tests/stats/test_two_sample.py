import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import credalnet as cn
from credalnet.stats import rank_sum_test, survival_curves, survival_test

samples = st.lists(st.integers(0, 5), min_size=1, max_size=6)
censored = st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=1, max_size=5)


def probabilities(result):
    return result.lower_probability, result.upper_probability


def moments(result):
    return result.lower_mean, result.lower_std, result.upper_mean, result.upper_std


def wins(x, y):
    return (np.sign(np.subtract.outer(y, x).T) + 1) / 2


def test_the_rank_sum_vector():
    x, y = [1, 3, 4], [2, 4, 5, 6]
    result = rank_sum_test(x, y)
    assert_allclose(moments(result), [0.630347, 0.189120, 0.834119, 0.130017], atol=1e-6)
    assert_allclose(probabilities(result), [0.751, 0.976], atol=0.003)
    assert (result.method, result.decision) == ("sampling", "indeterminate")
    assert result == rank_sum_test(x, y)
    assert_allclose(
        probabilities(rank_sum_test(x, y, method="normal")), [0.7547, 0.9949], atol=1e-4
    )
    assert "X tends to be less, at level 0.95: indeterminate" in str(result)
    assert result.to_frame().loc[0, "decision"] == "indeterminate"


@given(samples, samples, st.sampled_from([0, 0.25, 2]))
def test_moments_equal_the_trace_formula(x, y, s):
    alphas = [np.r_[s, np.ones(len(group))] for group in (x, y)]
    W, V = ((np.outer(a, a) + np.diag(a)) / (a.sum() * (a.sum() + 1)) for a in alphas)
    expected = []
    for border in (0, 1):
        A = np.pad(wins(x, y), (1, 0), constant_values=border)
        mean = W.sum(axis=0) @ A @ V.sum(axis=0)
        expected += [mean, np.sqrt(max(np.trace(A.T @ W @ A @ V) - mean**2, 0))]
    assert_allclose(moments(rank_sum_test(x, y, s=s, draws=1)), expected, atol=1e-7)


@pytest.mark.parametrize(
    ("sizes", "decimals", "method"),
    [
        ((8, 5), 3, "sampling"),
        ((60, 45), 3, "sampling"),
        ((150, 150), 0, "sampling"),
        ((130, 130), 3, "normal"),
    ],
)
def test_probabilities_agree_with_dirichlet_weights_on_the_observations(sizes, decimals, method):
    random = np.random.default_rng(1)
    x, y = (
        random.normal(mean, 1, n).round(decimals) for mean, n in zip((0, 0.2), sizes, strict=True)
    )
    w, v = (random.dirichlet(np.r_[np.sqrt(2) - 1, np.ones(n)], 30_000) for n in sizes)
    lower = ((w[:, 1:] @ wins(x, y)) * v[:, 1:]).sum(axis=1)
    upper = lower + w[:, 0] + v[:, 0] - w[:, 0] * v[:, 0]
    result = rank_sum_test(x, y)
    assert result.method == method
    assert_allclose(probabilities(result), [np.mean(lower > 0.5), np.mean(upper > 0.5)], atol=0.01)
    assert_allclose(
        result.interval, [np.quantile(lower, 0.025), np.quantile(upper, 0.975)], atol=0.01
    )


@pytest.mark.parametrize(
    ("shift", "decisions"),
    [
        (12, ["yes", "no", "yes"]),
        (-12, ["no", "yes", "yes"]),
        (0, ["no", "no", "no"]),
        (3.5, ["indeterminate", "no", "no"]),
        (4.5, ["yes", "no", "indeterminate"]),
    ],
)
def test_decisions(shift, decisions):
    x = np.arange(30)
    sides = ["less", "greater", "two-sided"]
    assert [rank_sum_test(x, x + shift, alternative=a).decision for a in sides] == decisions


@pytest.mark.parametrize("method", ["auto", "normal"])
def test_equal_constants_do_not_differ_without_a_prior(method):
    result = rank_sum_test([1, 1], [1], s=0, alternative="two-sided", method=method)
    assert (result.decision, *probabilities(result)) == ("no", 0, 0)


def test_the_survival_vectors():
    result = survival_test([1, 2, 3, 5], [1, 0, 1, 1], [2, 4, 5, 6, 7], [1, 0, 1, 1, 0])
    assert_allclose(moments(result), [0.698828, 0.171787, 0.821590, 0.126810], atol=1e-6)
    assert_allclose(probabilities(result), [0.861, 0.977], atol=0.003)
    result = survival_test([3, 4, 5], [1, 1, 1], [1, 2, 2, 6], [0, 0, 0, 1])
    assert_allclose(moments(result), [48 / 65, 0.269207, 1, 0], atol=1e-6)
    result = survival_test([3, 7, 7], [1, 1, 1], [3, 4, 5, 7], [1, 0, 0, 1], s=1)
    assert result.lower_mean == pytest.approx(0.316421, abs=1e-6)


def mean_masses(group, prior, grid):
    """The posterior mean of each point's mass, for a prior with the given masses on the grid."""
    deaths = np.array([sum(t == at and dead for t, dead in group) for at in grid])
    at_risk = np.array([sum(t >= at for t, _ in group) for at in grid])
    hazard = (deaths + prior) / (at_risk + prior[::-1].cumsum()[::-1])
    return hazard * np.r_[1, (1 - hazard).cumprod()[:-1]]


@given(censored, censored)
def test_the_lower_mean_is_the_least_over_priors(x, y):
    grid, s = np.arange(-0.5, 5, 0.5), 0.5
    point = np.eye(len(grid))
    x_masses = mean_masses(x, s * point[-1], grid)
    y_end = max(t for t, _ in y) + 0.5
    beaten = np.where(grid <= y_end, x_masses[:-1] @ wins(grid[:-1], grid), 1)
    leak = 1e-9 * (point[grid == y_end][0] + 1e-9 * point[-1])
    means = [
        mean_masses(y, s * point[list(places)].mean(axis=0) + leak, grid) @ beaten
        for places in itertools.combinations_with_replacement(range(0, len(grid), 2), 4)
    ]
    found = survival_test(*zip(*x, strict=True), *zip(*y, strict=True), s=s, draws=1).lower_mean
    assert min(means) - 1e-3 <= found <= min(means) + 1e-7


def test_one_late_death_with_much_mass_is_sampled_despite_many_times():
    time, event = np.r_[np.arange(600), 700, 900], np.r_[np.arange(600) % 4 == 0, 1, 0]
    assert (
        survival_test(time, event, np.r_[np.arange(600) + 0.5, 800, 850], event).method
        == "sampling"
    )


def test_large_groups_need_no_matrix():
    random = np.random.default_rng(0)
    x, y, event = random.random(100_000), random.random(100_000), random.random(100_000) < 0.7
    survival_test([1], [1], [2], [0])
    tracemalloc.start()
    plain, with_censoring = rank_sum_test(x, y), survival_test(x, event, y, event)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6
    classical = stats.mannwhitneyu(x, y, alternative="less").pvalue
    assert_allclose(probabilities(plain), 1 - classical, atol=0.005)
    assert with_censoring.lower_mean <= with_censoring.upper_mean < 0.51


@pytest.mark.external
@pytest.mark.parametrize(
    ("column", "x", "y", "means", "normal", "decision"),
    [
        ("state", ["QLD"], ["NSW"], (0.53391, 0.54174), (0.9283, 0.9700), "indeterminate"),
        ("T.categ", ["hs", "het"], ["hsid", "id"], (0.56549, 0.57221), (0.9848, 0.9896), "yes"),
        ("T.categ", ["blood"], ["haem"], (0.61727, 0.63356), (0.9917, 0.9966), "yes"),
        ("sex", ["M"], ["F"], (0.50772, 0.52543), (0.5813, 0.7367), "no"),
        ("state", ["NSW"], ["VIC"], (0.51928, 0.52081), (0.9054, 0.9205), "no"),
    ],
)
def test_the_australian_aids_data(data, column, x, y, means, normal, decision):
    frame = cn.read_table(data / "aids" / "aids2.csv")
    groups = [frame[frame[column].isin(values)] for values in (x, y)]
    arguments = [part for g in groups for part in (g["death"] - g["diag"], g["status"] == "D")]
    result = survival_test(*arguments)
    assert result.decision == decision
    assert_allclose((result.lower_mean, result.upper_mean), means, atol=1e-5)
    assert_allclose(probabilities(result), normal, atol=0.01)
    assert_allclose(probabilities(survival_test(*arguments, method="normal")), normal, atol=1e-4)


def test_the_interval_of_theta_covers():
    random, truth = np.random.default_rng(0), stats.norm.cdf(0.5 / np.sqrt(2))
    intervals = np.array(
        [
            rank_sum_test(
                random.normal(0, 1, 12), random.normal(0.5, 1, 15), level=0.9, draws=1000
            ).interval
            for _ in range(400)
        ]
    )
    assert np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])) >= 0.9


def test_the_curve_vector():
    curves = survival_curves([1, 2, 3, 5], [1, 0, 1, 1], at=[0.5, 2, 2.5, 3, 5])
    assert_allclose(curves.lower, [0.941176, 0.705882, 0.679739, 0.339869, 0], atol=1e-6)
    assert_allclose(curves.upper, [1, 0.764706, 0.764706, 0.424837, 0.084967], atol=1e-6)
    whole = survival_curves([1, 2, 3, 5], [1, 0, 1, 1])
    assert [row[0] for row in whole.view().rows] == ["0", "1", "2", "2+", "3", "5"]
    assert_allclose(whole.to_frame()["lower"][2:], curves.lower[1:])


@pytest.mark.parametrize("size", [6, 150])
def test_curves_and_bands_agree_with_kaplan_meier_and_with_products_of_betas(size):
    random = np.random.default_rng(size)
    time, event = random.integers(1, 40, size), random.random(size) < 0.6
    at = np.r_[0.5, np.quantile(time, [0.1, 0.5, 0.9], method="lower"), time.max() - 0.5]
    plain = survival_curves(time, event, at=at, s=0)
    estimate = stats.ecdf(stats.CensoredData.right_censored(time, ~event)).sf.evaluate(at)
    assert_allclose([plain.lower, plain.upper], [estimate, estimate])
    curves = survival_curves(time, event, at=at)
    for t, low, high in zip(at, curves.band_lower, curves.band_upper, strict=True):
        draws = np.ones(20_000)
        for death in np.unique(time[event & (time <= t)]):
            count = (event & (time == death)).sum()
            draws *= random.beta((time >= death).sum() - count + 0.25, count, len(draws))
        alive = ((time > t) | ((time == t) & ~event)).sum()
        least = draws * random.beta(alive, 0.25, len(draws)) if alive else 0
        assert_allclose(
            [low, high], [np.quantile(least, 0.025), np.quantile(draws, 0.975)], atol=0.012
        )


def test_the_band_and_the_censored_interval_cover():
    random, covered = np.random.default_rng(0), []
    for _ in range(300):
        death, leaving = random.exponential(1, (2, 130)), random.exponential(2, (2, 130))
        time, event = np.minimum(death, leaving), death <= leaving
        band = survival_curves(time[0], event[0], at=0.3, level=0.9)
        low, high = survival_test(
            time[0], event[0], time[1], event[1], level=0.9, draws=500
        ).interval
        covered.append(
            [band.band_lower[0] <= np.exp(-0.3) <= band.band_upper[0], low <= 0.5 <= high]
        )
    assert (np.mean(covered, axis=0) >= 0.9 - 2 * 0.017).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rank_sum_test([], [1]), "x is empty"),
        (lambda: rank_sum_test([1], [2, np.nan]), "y must hold no NaN.*position 1"),
        (lambda: rank_sum_test(["a"], [1]), "x must hold only numbers"),
        (lambda: rank_sum_test([[1]], [1]), "one dimension"),
        (lambda: rank_sum_test([1], [1], alternative="two_sided"), "did you mean 'two-sided'"),
        (lambda: rank_sum_test([1], [1], level=95), "`level` must be"),
        (lambda: rank_sum_test([1], [1], s=-1), "`s` must be"),
        (lambda: rank_sum_test([1], [1], draws=0), "draws must be"),
        (lambda: survival_test([-1], [1], [1], [1]), "x_time must not be negative"),
        (lambda: survival_test([1], [1], [1, 2], [1]), "y_time has 2 values but y_event has 1"),
        (lambda: survival_curves([1], [2]), "event must be 1, or 0 if censored"),
        (lambda: survival_curves(np.array([1], "m8[D]"), [1]), "unit such as days"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(cn.CredalError, match=message):
        call()


def test_labels_in_another_order_are_not_paired_by_position():
    time, event = pd.Series([1, 2, 3]), pd.Series([1, 0, 0])
    with pytest.raises(cn.DataError, match="same labels in different orders"):
        survival_curves(time, event[::-1])


def test_a_number_of_draws_is_never_ignored():
    x, y = np.arange(400), np.arange(400) + 9.5
    assert [rank_sum_test(x, y, draws=n).method for n in (None, 1000)] == ["normal", "sampling"]
    with pytest.raises(cn.DataError, match="`draws` has no effect"):
        rank_sum_test(x, y, draws=1000, method="normal")
