"""Known answers on one small data set. Pairs are in the order AB, AC, BA, BC, CA, CB."""

import numpy as np
import pandas as pd
import pytest

from credalnet import classifiers as cc
from credalnet.classifiers import NaiveCredalClassifier as Naive
from credalnet.classifiers.tan import classifier as tan
from tests.classifiers.problems import digits, known

PAIRS = ~np.eye(3, dtype=bool)


def close(expected):
    return pytest.approx(expected, abs=6e-7)


def check(classifier, row, ratios, output):
    assert np.exp(classifier.log_ratios(digits(row))[0][PAIRS]) == close(ratios)
    assert classifier.predict_labels(digits(row)) == [tuple(output)]


@pytest.mark.parametrize(
    ("classifier", "row", "ratios", "output"),
    [
        (Naive(), "100", [2.88, 1.5, 0.160751, 0.305176, 0.28125, 1.258389], "A"),
        (Naive(), "111", [0, 0, 0.630208, 0.366211, 0.504167, 0.316406], "ABC"),
        (Naive(), "021", [0.135, 1, 1.890625, 4.394531, 0, 0], "B"),
        (Naive(), "1?0", [1.2, 1.5, 0.545635, 0.976562, 0.375, 0.560428], "A"),
        (
            Naive(1, 1, "local"),
            "1?0",
            [0.991736, 1.239669, 0.431119, 0.771605, 0.251429, 0.36],
            "AB",
        ),
        (Naive(1, 0), "111", [0.135263, 0.161975, 7.393032, 1.197486, 6.173795, 0.835083], "B"),
        (Naive(1, 0.5), "111", [0.023595, 0.025084, 1.581626, 0.678654, 1.255367, 0.506681], "BC"),
        (
            Naive(conservative_test=True),
            "?00",
            [1.08, 0.75, 0.160751, 0.305176, 0.28125, 0.632812],
            "AC",
        ),
        (Naive(2, conservative_test=["f1"]), "1?0", [0, 0, 0.129898, 0.1875, 0, 0], "ABC"),
        (
            cc.CredalModelAveraging(),
            "111",
            [0.302435, 0.330635, 0.804126, 1.061905, 0.432899, 0.522915],
            "AB",
        ),
        (
            cc.CredalAODE("bma"),
            "100",
            [5.99268, 1.887908, 0.140391, 0.315036, 0.363782, 2.591208],
            "A",
        ),
    ],
)
def test_ratios(classifier, row, ratios, output):
    check(classifier.fit(*known()), row, ratios, output)


@pytest.mark.parametrize(
    ("conservative", "ratios"),
    [
        (False, [2.454545, 1.789773, 0.218254, 0.488281, 0.235714, 0.856227]),
        (True, [2.125148, 1.627066, 0.192063, 0.434028, 0.230476, 0.806348]),
    ],
)
def test_gaps_in_training(conservative, ratios):
    classifier = Naive(conservative_train=conservative).fit(*known(A="1?0", B="?00"))
    check(classifier, "100", ratios, "A")


@pytest.mark.parametrize(
    ("prior", "row", "ratios", "output"),
    [
        ("local", "1?0", [0.745921, 0.923521, 0.311891, 0.564374, 0.142105, 0.207692], "ABC"),
        ("extreme", "100", [2.8125, 1.666667, 0.088889, 0.222222, 0.266667, 1], "A"),
    ],
)
def test_tan_on_a_chain(monkeypatch, prior, row, ratios, output):
    monkeypatch.setattr(tan, "tree_parents", lambda *_, **__: np.array([-1, 0, 1]))
    check(cc.CredalTAN(prior=prior).fit(*known()), row, ratios, output)


@pytest.mark.parametrize(
    ("semi_supervised", "row", "alphas", "output"),
    [
        (False, "100", [0.185945, 0.601178, 1, 1, 1, 0.771922], "AC"),
        (True, "100", [0.173368, 0.609246, 1, 1, 1, 0.748927], "AC"),
        (True, "021", [1, 0.349411, 0.404423, 0.052896, 1, 1], "B"),
    ],
)
def test_relative_likelihoods(semi_supervised, row, alphas, output):
    classifier = cc.LikelihoodCredalClassifier(0.5, semi_supervised, published=True).fit(*known())
    assert classifier.relative_likelihoods(digits(row))[0][PAIRS] == close(alphas)
    assert classifier.predict_labels(digits(row)) == [tuple(output)]


@pytest.mark.parametrize(
    ("semi_supervised", "critical", "ratio"),
    [(True, 0.609246, 1.804195), (False, 0.601178, 1.735071)],
)
def test_critical_alpha_and_the_cut_of_a_ratio(semi_supervised, critical, ratio):
    classifier = cc.LikelihoodCredalClassifier(0.5, semi_supervised, published=True).fit(*known())
    assert classifier.critical_alpha(digits("100")) == close([critical])
    assert np.exp(classifier.log_ratios(digits("100"))[0, 0, 1]) == close(ratio)


def test_posterior_bounds_say_whether_they_are_exact():
    local = Naive(prior="local").fit(*known()).predict_bounds(digits("100"))
    assert local.lower[0] == close([0.435135, 0.074464, 0.128282])
    assert local.upper[0] == close([0.768359, 0.262344, 0.427112])
    outer = Naive().fit(*known()).predict_bounds(digits("100"))
    assert [outer.lower[0, 0], outer.upper[0, 0]] == close([0.496552, 0.693481])
    assert local.exact[0] and "exact" in str(local)
    assert not outer.exact[0] and "outer" in str(outer)
    assert outer.to_frame()["class"].tolist() == ["A", "B", "C"]


def test_a_declared_class_without_rows_can_stay_in_the_model():
    X, y = known()
    classifier = Naive(keep_empty_classes=True).fit(X, pd.Categorical(y, list("DCBA")))
    assert classifier.classes_.tolist() == list("ABCD")
    assert np.exp(classifier.log_ratios(digits("100"))[0, :2, 3]) == close([3.84, 0.78125])


def test_model_averaging():
    classifier = cc.CredalModelAveraging().fit(*known())
    assert list(classifier.log_bayes_factors_.values()) == close([-3.653048, -0.936178, -3.987495])
    assert classifier.predict_proba(digits("111"))[0] == close([0.337877, 0.393611, 0.268512])


def test_compression_margins():
    classifier = cc.CredalAODE().fit(*known())
    assert list(classifier.log_likelihoods_.values()) == close([-15.319985, -15.962044, -15.968598])
    (contest,) = classifier._contests(digits("111"))
    posteriors = np.exp(contest._logs[0]).T
    differences = (posteriors[:, None] - posteriors)[PAIRS]
    margins = np.vecdot(classifier._weights.lightest(differences), differences)
    assert margins == close([2.190253, -1.253376, -3.758957, -4.800993, -2.423278, 0.114314])
    assert classifier.predict_labels(digits("111")) == [("A", "C")]


def test_the_worst_prior_may_give_mass_to_a_third_class():
    X = digits("1111111 0000000 0000000 1111111", [2] * 7)
    ratios = Naive(epsilon=0.5).fit(X, list("ABBC")).log_ratios(X.iloc[[1]])
    assert np.exp(ratios[0, 0, 1]) == pytest.approx(4.57173e-11, rel=2e-6, abs=0)
