"""Costs, weights and explanations, which every classifier has.

The tests of each family also hold its decisions under costs to that family's brute force.
"""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_iris

import credalnet as cn
from credalnet import classifiers as cc
from credalnet.classifiers import options
from tests.classifiers.problems import EVERY_KIND, digits, frame, known, problems, with_costs

EVERY = pytest.mark.parametrize(
    "kind",
    [*EVERY_KIND, cc.CredalNetworkClassifier()],
    ids=lambda kind: "".join(repr(kind).split()),
)
COSTS = pd.DataFrame([[0, 1, 4], [9, 0, 1], [2, 3, 0]], list("ABC"), list("ABC"))


@EVERY
@pytest.mark.filterwarnings("error")
@settings(max_examples=6)
@given(problems(features=4, classes=4, rows=40))
def test_equal_costs_change_nothing(kind, problem):
    classifier = problem.fit(clone(kind))
    X = frame(np.vstack([problem.row, problem.codes[:5]]), problem.sizes)
    costs = 7 - 2 * np.eye(problem.class_count) + np.arange(problem.class_count)[:, None]
    np.testing.assert_array_equal(
        with_costs(classifier, costs).predict_set(X), classifier.predict_set(X)
    )


@EVERY
def test_predict_is_the_cheapest_answer_of_the_set(kind):
    X, y = known(A="1?0", B="??1")
    classifier = clone(kind).set_params(costs=COSTS).fit(X, y)
    expected = np.where(classifier.predict_set(X), classifier.predict_proba(X) @ COSTS.values, 99)
    assert classifier.predict(X).tolist() == COSTS.columns[expected.argmin(axis=1)].tolist()
    assert classifier.predict_labels(X) != clone(kind).fit(X, y).predict_labels(X)


@pytest.mark.parametrize(
    "kind", [cc.NaiveCredalClassifier(prior="local"), cc.CredalTAN(), cc.CredalModelAveraging()]
)
@settings(max_examples=15)
@given(problems(features=6, classes=5, rows=60), st.integers(0, 99))
def test_the_engine_decides_alike_under_costs(kind, problem, seed):
    costs = np.random.default_rng(seed).random((problem.class_count,) * 2)
    classifier = problem.fit(clone(kind).set_params(costs=costs))
    evidence = classifier.to_cases(problem.X).iloc[0].dropna().to_dict()
    utility = {str(answer): -column for answer, column in enumerate(costs.T)}
    decision = cn.decide(classifier.to_network(), "class", evidence, utility=utility)
    assert decision.options == tuple(map(str, classifier.predict_labels(problem.X)[0]))


def test_a_search_that_is_cut_short_keeps_more(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 3, (60, 8)), rng.choice(list("ABC"), 60)
    classifier = cc.CredalModelAveraging(0.01, costs=COSTS).fit(X, y)
    whole = classifier.predict_set(X)
    monkeypatch.setattr(options, "MAX_BRANCHES", 0)
    cut_short = classifier.predict_set(X)
    assert cut_short[whole].all() and cut_short.sum() > whole.sum()


def test_labels_of_costs_decide_their_order():
    X, y = known()
    expected = cc.CredalAODE(costs=COSTS.values.tolist()).fit(X, y).predict_labels(X)
    for costs in (COSTS.iloc[[2, 0, 1], [1, 2, 0]], COSTS.iloc[::-1].to_dict("index")):
        assert cc.CredalAODE(costs=costs).fit(X, y).predict_labels(X) == expected


def test_a_class_without_rows_can_be_the_cheapest_answer():
    X, y = known()
    names = [*"ABC", "refer", "useless"]
    costs = pd.DataFrame(1 - np.eye(5), names, names).assign(refer=0.01)
    classifier = cc.CredalModelAveraging(costs=costs).fit(X, pd.Categorical(y, names))
    assert set(classifier.predict_labels(X)) == {("refer",)} and "refer" not in classifier.notes_[0]


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        (np.eye(2), "each of the 3 classes"),
        (COSTS.rename(columns={"B": "D"}), "a column for 'D', which is no class"),
        (COSTS.iloc[:2], "no rows for the class 'C'"),
        (COSTS.replace(9, np.nan), "predicting 'A' when the class is 'B'"),
        ({"A": 1}, "to a mapping"),
    ],
)
def test_bad_costs_are_named(costs, message):
    with pytest.raises(cn.DataError, match=message):
        cc.NaiveCredalClassifier(costs=costs).fit(*known())


@EVERY
def test_a_weight_is_a_number_of_copies(kind):
    X, y = load_iris(return_X_y=True, as_frame=True)
    X.iloc[::7, 1] = np.nan
    X["code"], weights = y * 20 + np.arange(150) % 4, np.random.default_rng(0).integers(0, 4, 150)
    weighted = clone(kind).fit(X, y, sample_weight=weights)
    copied = clone(kind).fit(X.iloc[X.index.repeat(weights)], y.repeat(weights))
    assert weighted.states_ == copied.states_
    np.testing.assert_allclose(weighted.log_ratios(X[::9]), copied.log_ratios(X[::9]), atol=1e-8)


@pytest.mark.parametrize("kind", [cc.NaiveCredalClassifier(), cc.CredalTAN(prior="extreme")])
def test_lighter_rows_are_a_stronger_prior(kind):
    X, y = known(A="1?0", B="??1")
    light = clone(kind).fit(X, y, sample_weight=np.full(len(y), 0.1))
    np.testing.assert_allclose(
        light.log_ratios(X), clone(kind).set_params(s=10).fit(X, y).log_ratios(X), atol=1e-9
    )


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1], "`sample_weight` has shape"), ([-1] * 22, "at least 0"), ([0] * 22, "is zero")],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(cn.DataError, match=message):
        cc.NaiveCredalClassifier().fit(*known(), sample_weight=weights)


@EVERY
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("costs", [None, COSTS], ids=["equal", "unequal"])
def test_the_critical_caution_is_where_a_row_gets_one_class(kind, costs):
    X, y = known()
    classifier = clone(kind).set_params(costs=costs).fit(X, y)
    rows = digits("100 111 021 1?0 001").set_axis(list("vwxyz"))
    explained = classifier.explain(rows)
    assert explained.classes.to_dict() == dict(
        zip(rows.index, classifier.predict_labels(rows), strict=True)
    )
    name = explained.columns[-1].removeprefix("critical_")

    def size(row, value):
        return (
            clone(classifier)
            .set_params(**{name: value})
            .fit(X, y)
            .predict_set(rows.loc[[row]])
            .sum()
        )

    for row, (classes, features, *_, critical) in explained.iterrows():
        assert bool(features) == (len(classes) > 1)
        if len(classes) > 1 and not np.isnan(critical):
            own = getattr(classifier, f"{name}_", None) or getattr(classifier, name)
            step = np.clip(own - critical, -0.01 * critical, 0.01 * critical)
            assert size(row, critical + step) > 1
            assert (name == "alpha" and critical == 1) or size(row, critical - step * 1e-4) == 1


@pytest.mark.parametrize(
    "kind",
    [
        cc.NaiveCredalClassifier(),
        cc.LazyCredalClassifier(),
        cc.LikelihoodCredalClassifier(semi_supervised=False),
        cc.CredalNetworkClassifier(),
    ],
)
def test_the_zero_count_that_keeps_a_row_undecided_is_named(kind):
    X = pd.DataFrame(
        {"road": ["short"] * 9 + ["long"] * 9, "sky": ["sun", "rain"] * 8 + ["sun", "fog"]}
    )
    classifier = clone(kind).fit(X.assign(shoes=X.road), ["walk"] * 9 + ["bus"] * 9)
    row = pd.DataFrame({"road": ["short"], "sky": "fog", "shoes": "short"})
    (explained,) = classifier.explain(row).itertuples()
    assert explained.features == ("sky",)
    assert explained.thin_counts == ("sky = fog in 0 of 9 walk rows",)


@pytest.mark.parametrize("kind", [cc.CredalTAN(), cc.CredalNetworkClassifier])
def test_a_count_in_a_tree_names_the_parent(kind):
    X, y = known()
    if isinstance(kind, type):
        kind = kind(list(cc.CredalTAN().fit(X, y).to_network().graph().edges))
    counts = kind.fit(X, y).explain(digits("111")).thin_counts[0]
    assert counts == ("f2 = 1 in 0 of 3 C rows with f0 = 1",)
