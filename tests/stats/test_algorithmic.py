import itertools
import math
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.svm import SVC, LinearSVC

import credalnet as cn
from benchmarks.error_bounds import LEARNERS, coverage
from credalnet.stats import (
    MonotoneClassifier,
    RectangleClassifier,
    bernoulli_parameter,
    error_bound,
    exponential_rate,
    regression_region,
    sample_size,
    svm_error_bound,
)


def test_the_bernoulli_vector_and_its_edges():
    result = bernoulli_parameter(7, 20, level=0.9)
    assert_allclose([result.lower, result.upper], [0.177311, 0.558035], atol=1e-6)
    assert_allclose(result.cdf(0.4), [0.584107, 0.749989], atol=1e-6)
    assert (result.lower_mean, result.upper_mean) == (7 / 21, 8 / 21)
    nothing = bernoulli_parameter(0, 0)
    assert (nothing.lower, nothing.upper) == (0, 1)
    assert_allclose(nothing.cdf([-1, 0, 0.5, 1]), [[0, 0, 0, 1], [0, 1, 1, 1]])


def test_the_bernoulli_interval_covers_every_p():
    table = pd.concat(bernoulli_parameter(k, 20, level=0.9).to_frame() for k in range(21))
    p = np.linspace(0.001, 0.999, 999)[:, None]
    covered = (table["lower"].to_numpy() <= p) & (p <= table["upper"].to_numpy())
    assert (stats.binom.pmf(np.arange(21), 20, p) * covered).sum(axis=1).min() == pytest.approx(
        0.9009, abs=1e-4
    )


def test_the_exponential_interval():
    result = exponential_rate([0.5] * 10, level=0.9)
    assert_allclose([result.lower, result.upper], [1.085081, 3.141043], atol=1e-6)
    results = [
        exponential_rate(x, level=0.9)
        for x in np.random.default_rng(0).exponential(1 / 3, (3000, 6))
    ]
    assert np.mean([r.lower <= 3 <= r.upper for r in results]) == pytest.approx(0.9, abs=0.015)


def test_the_regression_region():
    x = np.arange(1, 6)
    region = regression_region(x, [2, 4, 5, 4, 5], level=0.9)
    assert_allclose([region.y_mean, region.slope, region.intercept], [4, 0.6, 2.2])
    assert_allclose(np.diff(region.band([3, 5]), axis=0)[0] / 2, [1.322105, 2.289954], atol=1e-6)
    intercept, slope = np.mgrid[-4:8:600j, -1:3:600j]
    heights = (intercept + 5 * slope)[region.contains(intercept, slope)]
    assert_allclose([heights.min(), heights.max()], region.band(5), atol=0.01)
    samples = np.random.default_rng(0).normal(1 + 2 * x, 3, (3000, 5))
    covered = [regression_region(x, y, level=0.9).contains(1, 2) for y in samples]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.015)


def test_the_error_bound_vectors():
    assert error_bound(100, 4, method="published").upper == pytest.approx(0.075711, abs=1e-6)
    assert error_bound(100, 10, method="published").upper == pytest.approx(0.151795, abs=1e-6)
    assert error_bound(100, 10, method="support").upper == pytest.approx(0.205290, abs=1e-6)
    discarding = error_bound(200, 4, 10, method="discarding").upper
    assert math.comb(13, 10) * stats.binom.cdf(13, 200, discarding) == pytest.approx(0.05)
    assert [sample_size(0.1, 4, method=m) for m in ("published", "closed-form")] == [76, 165]


def test_the_default_bound_is_its_union_bound_even_where_floats_underflow():
    result = error_bound(300, 2, 90)
    share = 0.05 / (2 * 3 * 4 * 300**2)
    assert stats.binom.cdf(90, 298, result.upper) == pytest.approx(share)
    assert stats.binom.sf(87, 298, result.lower) == pytest.approx(share)
    upper = error_bound(10**6, 500).upper
    assert (10**6 - 500) * math.log1p(-upper) == pytest.approx(
        math.log(0.05 / (2 * 501 * 502)) - 500 * math.log(10**6)
    )


@given(
    st.sampled_from([0.01, 0.2, 0.9]),
    st.integers(0, 200),
    st.integers(0, 30),
    st.sampled_from(["compression", "support", "discarding", "published"]),
)
def test_the_sample_size_is_the_first_that_meets_the_bound(error, sentries, mistakes, method):
    size = sample_size(error, sentries, mistakes, method=method)
    assert error_bound(size, sentries, mistakes, method=method).upper <= error
    if size > 1:
        assert error_bound(size - 1, sentries, mistakes, method=method).upper > error


@pytest.mark.parametrize("name", LEARNERS)
def test_the_default_bound_covers_where_the_published_one_may_not(name):
    found = coverage(LEARNERS[name], runs=300)
    assert found["compression"] >= 0.95
    if name == "tightest rectangle":
        assert found["published"] == pytest.approx(0.95, abs=0.03)
    else:
        assert found["published"] < 0.92
    if "discard" in name:
        assert found["discarding"] >= 0.95


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_svm_bound_covers(kernel):
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 6000)
    X = random.normal(np.outer(y, [2.5, 1]))
    for train in np.arange(3000).reshape(30, 100):
        svm = SVC(kernel=kernel, gamma=0.5).fit(X[train], y[train])
        assert 1 - svm.score(X[3000:], y[3000:]) < svm_error_bound(svm).upper < 0.75


CUBE = np.array(list(itertools.product([0, 1], repeat=4)))
GRID = np.array(list(itertools.product(range(5), repeat=2)))


@cache
def monotone_functions():
    tables = (np.arange(2**16)[:, None] >> np.arange(16)) & 1 == 1
    low, high = np.nonzero((CUBE[:, None] <= CUBE).all(axis=2))
    return tables[(tables[:, low] <= tables[:, high]).all(axis=1)]


@cache
def rectangles():
    return np.array(
        [((a <= GRID) & (b >= GRID)).all(axis=1) for a in GRID for b in GRID if (a <= b).all()]
    )


@pytest.mark.parametrize(
    ("learner", "points", "family"),
    [(MonotoneClassifier, CUBE, monotone_functions), (RectangleClassifier, GRID, rectangles)],
)
@given(seed=st.integers(0, 2**32), size=st.integers(2, 10))
def test_sets_are_the_classes_under_all_consistent_hypotheses(learner, points, family, seed, size):
    random = np.random.default_rng(seed)
    truth, seen = random.choice(family()), random.integers(0, len(points), size)
    assume(len(set(truth[seen])) == 2)
    consistent = family()[(family()[:, seen] == truth[seen]).all(axis=1)]
    model = learner(pos_label="in").fit(points[seen], np.where(truth[seen], "in", "out"))
    expected = np.column_stack([consistent.any(axis=0), ~consistent.all(axis=0)])
    assert (model.predict_set(points) == expected).all()
    assert ((model.predict(points) == "in") == consistent.all(axis=0)).all()


def test_the_monotone_vector():
    assert len(monotone_functions()) == 168
    X = pd.DataFrame([[1, 1, 0], [1, 1, 1], [1, 0, 0], [0, 0, 0]], columns=["x1", "x2", "x3"])
    assert MonotoneClassifier().fit(X, [1, 1, 0, 0]).formulas() == ("(x1 and x2)", "(x2 or x3)")


def test_the_learners_own_bounds_cover():
    random, covered = np.random.default_rng(0), []
    cube = np.array(list(itertools.product([0, 1], repeat=7)))
    for _ in range(200):
        X = random.random((100, 2))
        box = RectangleClassifier().fit(X, (np.abs(X - 0.5) < 0.35).all(axis=1))
        bits = random.choice(cube, 60)
        formula = MonotoneClassifier().fit(bits, bits.sum(axis=1) > 3)
        errors = (
            0.49 - np.prod(box.upper_ - box.lower_),
            1 - formula.score(cube, cube.sum(axis=1) > 3),
        )
        covered.append(
            np.less_equal(errors, [box.error_bound().upper, formula.error_bound().upper])
        )
    assert (np.mean(covered, axis=0) >= 0.95 - 2 * 0.015).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bernoulli_parameter(3, 2), "successes must be a whole number, from 0 to 2"),
        (lambda: exponential_rate([1, -1]), "not be negative"),
        (lambda: exponential_rate([0]), "all zeros"),
        (lambda: regression_region([1, 2, 3], [1, 2]), "x has 3 values but y has 2"),
        (lambda: regression_region([1, 1, 1], [1, 2, 3]), "two different values"),
        (lambda: error_bound(10, 1, 11), "mistakes must be"),
        (lambda: sample_size(1e-15, 1), "needs more than"),
        (lambda: svm_error_bound(SVC()), "an unfitted one"),
        (lambda: svm_error_bound(LinearSVC()), "not LinearSVC"),
        (
            lambda: RectangleClassifier().fit([[0], [1], [2]], [1, 0, 1]),
            "no rectangle fits.*case 1",
        ),
        (lambda: MonotoneClassifier().fit([[0], [1]], [1, 0]), "no monotone formula fits"),
        (lambda: MonotoneClassifier().fit([[0], [2]], [0, 1]), "must be 0 or 1"),
        (lambda: MonotoneClassifier().fit([[0], [1]], [1, 1]), "two classes"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(cn.CredalError, match=message):
        call()


@pytest.mark.parametrize("kind", [RectangleClassifier, MonotoneClassifier])
def test_a_failed_fit_keeps_the_earlier_hypothesis(kind):
    X = [[0, 0], [1, 1], [0, 1]]
    learner = kind().fit(X[:2], [0, 1])
    before = learner.predict_set(X)
    with pytest.raises(cn.DataError, match="fits"):
        learner.fit(X, [1, 1, 0])
    assert learner.predict_set(X).tolist() == before.tolist()
