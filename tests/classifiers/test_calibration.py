"""Calibration to a coverage."""

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from credalnet import CredalError
from credalnet import classifiers as cc
from tests.classifiers.problems import EVERY_KIND, known


def noisy(rows, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.choice(4, rows, p=[0.5, 0.3, 0.19, 0.01])
    return np.where(rng.random((rows, 8)) < 0.15, y[:, None], rng.integers(0, 4, (rows, 8))), y


@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.9])
def test_whichever_row_is_new_the_promised_share_is_covered(coverage):
    """Exchangeable rows are each as likely to be the new one, so this is the guarantee itself."""
    X, y = noisy(230)
    frozen = FrozenEstimator(cc.NaiveCredalClassifier(epsilon=0).fit(X[:200], y[:200]))
    X, y, hits = X[200:], y[200:], 0
    for new in range(30):
        calibrated = cc.CalibratedCredalClassifier(frozen, coverage)
        calibrated.fit(np.delete(X, new, axis=0), np.delete(y, new))
        hits += y[new] in calibrated.predict_labels(X[[new]])[0]
    assert coverage * 30 <= hits <= max(coverage * 30 + 2, frozen.score(X, y) * 30 + 3)


@pytest.mark.parametrize(
    "kind",
    [*EVERY_KIND, cc.CredalNetworkClassifier(), make_pipeline(cc.MDLDiscretizer(), cc.CredalTAN())],
)
def test_the_calibrated_set_contains_the_credal_one(kind):
    X, y = noisy(900)
    calibrated = cc.CalibratedCredalClassifier(kind).fit(X[:600], y[:600])
    sets = calibrated.predict_set(X[600:])
    assert sets[cc.predict_set(calibrated.classifier_, X[600:])].all()
    assert cc.coverage(y[600:], sets, calibrated.classes_) > 0.85 and sets.sum(axis=1).mean() < 3.9


def test_too_few_rows_give_every_class_and_say_so():
    X, y = known()
    calibrated = cc.CalibratedCredalClassifier(cc.CredalAODE(), 0.95).fit(X, y)
    assert calibrated.predict_set(X).all() and "needs 19 rows" in calibrated.notes_[0]
    explained = calibrated.explain(X)
    assert {tuple(sorted(each)) for each in explained.classes + explained.added} == {tuple("ABC")}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks():
    check_estimator(cc.CalibratedCredalClassifier(cc.NaiveCredalClassifier()))


@pytest.mark.parametrize(
    ("calibrated", "message"),
    [
        (cc.CalibratedCredalClassifier(cc.CredalTAN(), 90), "`coverage` must be"),
        (cc.CalibratedCredalClassifier(CategoricalNB()), "not a credal classifier"),
    ],
)
def test_mistakes_are_named(calibrated, message):
    with pytest.raises(CredalError, match=message):
        calibrated.fit(*noisy(50))


def test_the_costs_of_a_frozen_classifier_are_scored():
    X, y = [["sun"], ["rain"]] * 20, ["walk", "bus"] * 20
    frozen = FrozenEstimator(cc.CredalAODE(costs=[[0, 5], [1, 0]]).fit(X, y))
    evaluation = cc.evaluate(cc.CalibratedCredalClassifier(frozen), X, y, cv=2)
    assert evaluation.costs.tolist() == [[0, 5], [1, 0]]


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_pipeline_is_calibrated_and_explained(is_frozen):
    X, y = [[1.5], [9.5]] * 20, ["walk", "bus"] * 20
    pipeline = make_pipeline(cc.MDLDiscretizer(), cc.NaiveCredalClassifier())
    inner = FrozenEstimator(pipeline.fit(X, y)) if is_frozen else pipeline
    explained = cc.CalibratedCredalClassifier(inner).fit(X, y).explain(X[:2])
    assert explained.classes.tolist() == [("walk",), ("bus",)]
