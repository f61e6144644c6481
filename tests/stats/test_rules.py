"""Short rules against an enumeration of formulas, and the bounds from margins."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.rules import trial
from credalnet import CredalError
from credalnet.stats import RuleClassifier, formulas, svm_error_bound


@settings(max_examples=12)
@given(st.integers(0, 2**31), st.sampled_from([0.1, 0.6, 2.0]))
def test_no_formula_of_three_terms_is_cheaper(seed, price):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(0, 2, (24, 3)), columns=list("abc"))
    y = rng.integers(0, 2, 8)[X @ [1, 2, 4]] ^ (rng.random(24) < 0.1)
    y[:2] = 0, 1
    rules = RuleClassifier(price).fit(X, y)
    terms = [
        (((wanted == X) | (np.array(wanted) < 0)).all(axis=1).to_numpy(), 3 - wanted.count(-1))
        for wanted in map(list, product([-1, 0, 1], repeat=3))
    ]
    least = min(
        (np.any([np.zeros(24), *(t for t, _ in chosen)], axis=0) != y).sum()
        + price * sum(length for _, length in chosen)
        for count in range(4)
        for chosen in combinations(terms, count)
    )
    as_code = " | ".join(f"({rule})" for rule in ["a < 0", *rules.rules_[1]])
    mistakes = (X.eval(as_code.replace("=", "==").replace("always", "a >= 0")) != y).sum()
    assert mistakes == rules.mistakes_[1]
    assert mistakes + price * as_code.count("=") <= least + 1e-9


@pytest.mark.parametrize(("problem", "least"), [("MONK 1", 99), ("MONK 2", 72.6), ("MONK 3", 80.5)])
def test_the_monk_problems(problem, least):
    assert trial(problem, 1000)[0] > least


def test_measurements_gaps_and_sets():
    X = pd.DataFrame({"age": np.arange(60) + 0.5, "job": ["cook", "nurse", "pilot"] * 20})
    rules = RuleClassifier().fit(X, np.where((X.age > 30) & (X.job != "pilot"), "yes", "no"))
    assert rules.rules_["yes"] == ["age > 30 and job != pilot"]
    rows = pd.DataFrame({"age": [50, None, None], "job": ["cook", "pilot", "cook"]})
    assert rules.predict_set(rows).tolist() == [[False, True], [True, False], [True, True]]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks(monkeypatch):
    monkeypatch.setattr(formulas, "_ROUNDS", 3)
    check_estimator(RuleClassifier())


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("method", ["margin", "rademacher"])
def test_bounds_from_margins_hold_and_say_something(kernel, method):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 3000)
    X = rng.normal(size=(3000, 1)) + 5 * y[:, None] - 2.5
    svm = SVC(kernel=kernel, gamma=0.2, coef0=1, degree=2).fit(X, y)
    assert norm.cdf(-2.5) < svm_error_bound(svm, X, y, method=method).upper < 0.5
    assert svm_error_bound(svm, X, 1 - y, method=method).upper == 1
    with pytest.raises(CredalError, match="fitted on"):
        svm_error_bound(svm, X[:9], y[:9], method=method)


def test_the_rademacher_bound_of_two_points():
    X, y = np.array([[-1.0], [1.0]] * 500), [0, 1] * 500
    chance = 3 * np.sqrt(np.log(2 * 48 / 0.05) / 2000)
    bound = svm_error_bound(SVC(kernel="linear").fit(X, y), X, y, method="rademacher")
    assert bound.upper == pytest.approx(2 * np.sqrt(2000) / 1000 + chance)
