"""What every classifier promises, as a scikit-learn estimator and on awkward data."""

import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from credalnet import CredalError, LimitError
from credalnet import classifiers as cc
from credalnet.classifiers import base
from tests.classifiers.problems import EVERY_KIND, frame, known, problems


@pytest.fixture(params=EVERY_KIND, ids=lambda kind: "".join(repr(kind).split()))
def classifier(request):
    return clone(request.param)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks(classifier):
    check_estimator(classifier)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks_of_the_discretizer():
    check_estimator(cc.MDLDiscretizer())


def test_pipeline_search_and_pickle(classifier):
    X, y = load_iris(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(cc.MDLDiscretizer(), classifier)
    grid = {"mdldiscretizer__discretize": ["auto", True]}
    search = GridSearchCV(pipeline, grid, scoring=cc.set_scorer("u65"), cv=2).fit(X, y)
    assert search.best_score_ > 0.8
    restored = pickle.loads(pickle.dumps(search))
    np.testing.assert_array_equal(cc.predict_set(restored, X), classifier.fit(X, y).predict_set(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", EVERY_KIND, ids=lambda kind: type(kind).__name__)
@settings(max_examples=10)
@given(problems(features=4, classes=5))
def test_predict_is_the_likeliest_class_of_the_set(kind, problem):
    classifier = problem.fit(clone(kind))
    X = frame(np.vstack([problem.row, problem.codes]), problem.sizes)
    sets, posteriors = classifier.predict_set(X), classifier.predict_proba(X)
    chosen = np.arange(len(X)), classifier.predict(X)
    assert sets[chosen].all()
    np.testing.assert_allclose(posteriors[chosen], (posteriors * sets).max(axis=1))


@pytest.mark.filterwarnings("error")
def test_thousands_of_features_do_not_underflow(classifier):
    rng = np.random.default_rng(0)
    y = np.arange(84) % 2
    X = np.where(rng.random((84, 2000)) < 0.6, y[:, None], 1 - y[:, None])
    classifier.fit(X[:80], y[:80])
    assert classifier.predict(X[80:]).tolist() == y[80:].tolist()
    assert np.isfinite(classifier.predict_log_proba(X[80:])).all()
    bounds = classifier.predict_bounds(X[80:81])
    assert (bounds.lower >= 0).all() and bounds.upper[0, 0] > 0.99


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        ([["same"]] * 12, ["a"] * 10 + ["b"] * 2, ("a",)),
        ([[None]] * 4, ["a", "a", "b", "b"], ("a", "b")),
        ([["x"], ["y"]], ["only", "only"], ("only",)),
    ],
)
def test_without_a_useful_feature_or_a_second_class(classifier, X, y, expected):
    assert classifier.fit(X, y).predict_labels(X[:1]) == [expected]
    bounds = classifier.predict_bounds(X[:1])
    assert bounds.lower.sum() <= 1 + 1e-9 and bounds.upper.sum() >= 1 - 1e-9


def test_batches_do_not_change_the_answers(classifier, monkeypatch):
    X, y = known(A="1?0", B="??1")
    whole = classifier.fit(X, y).predict_set(X)
    monkeypatch.setattr(base, "BATCH_ENTRIES", 100)
    np.testing.assert_array_equal(classifier.fit(X, y).predict_set(X), whole)


def test_a_million_rows_need_little_more_memory_than_their_answer():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (1_000_000, 12), np.int8)
    classifier = cc.NaiveCredalClassifier().fit(X[:20_000], X[:20_000, :3].sum(axis=1))
    classifier.predict_set(X[:100])
    tracemalloc.start()
    sets = classifier.predict_set(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * sets.nbytes + 40e6


@pytest.mark.parametrize(
    ("classifier", "message"),
    [
        (cc.NaiveCredalClassifier(s=0), "`s` must be a number"),
        (cc.NaiveCredalClassifier(epsilon=float("nan")), "`epsilon` must be a number from 0 to 1"),
        (cc.NaiveCredalClassifier(prior="extreme"), "'global', 'local'"),
        (cc.NaiveCredalClassifier(conservative_test=["F1"]), "did you mean 'f1'"),
        (cc.NaiveCredalClassifier(discretize="all"), "`discretize` must be"),
        (cc.CredalModelAveraging(epsilon=0.6), "to 0.5"),
        (cc.LikelihoodCredalClassifier(alpha="0.5"), "`alpha` must be a number"),
        (cc.LazyCredalClassifier(step=0), "step must be a whole number"),
    ],
)
def test_bad_parameters_are_named(classifier, message):
    with pytest.raises(CredalError, match=message):
        classifier.fit(*known())


def test_a_failed_fit_leaves_the_old_one():
    X, y = known()
    classifier = cc.NaiveCredalClassifier(conservative_test=["f1"]).fit(X, y)
    before = classifier.predict_labels(X)
    with pytest.raises(CredalError):
        classifier.fit(X[["f0"]], y.str.lower())
    assert classifier.predict_labels(X) == before


@pytest.mark.parametrize("classifier", [cc.CredalTAN(), cc.CredalAODE()])
def test_tables_over_too_many_states_are_refused_by_name(classifier):
    names = [f"n{number}" for number in range(8_000)] * 2
    X = pd.DataFrame({"customer": names, "order": names[1:] + names[1:2]})
    with pytest.raises(LimitError, match="'customer' has the most states"):
        classifier.fit(X, np.arange(len(X)) % 2)


def test_a_class_without_rows_changes_nothing(classifier):
    X, y = known(A="1?0")
    usual = clone(classifier).fit(X, y)
    classifier.fit(X, pd.Categorical(y, ["A", "AB", "B", "C"]))
    assert classifier.classes_.tolist() == ["A", "AB", "B", "C"]
    assert classifier.notes_ == ("Never predicted, since no training row has the class: 'AB'.",)
    assert classifier.predict_labels(X) == usual.predict_labels(X)
    assert classifier.predict(X).tolist() == usual.predict(X).tolist()
    for ask in (lambda c: c.predict_proba(X), lambda c: c.predict_bounds(X).upper):
        np.testing.assert_allclose(ask(classifier), np.insert(ask(usual), 1, 0, axis=1))
    is_dominated = (classifier.log_ratios(X) > 0).any(axis=1)
    assert is_dominated[:, 1].all() and (classifier.log_ratios(X)[:, 1] <= 0).all()


@pytest.mark.parametrize("kind", [cc.NaiveCredalClassifier, cc.CredalNetworkClassifier])
@pytest.mark.parametrize("as_type", ["category", object])
def test_an_identifier_and_an_empty_class_are_left_out_and_named(kind, as_type):
    X, y = known()
    named = X.assign(id=pd.Series([f"case {n}" for n in X.index], dtype=as_type))
    classifier = kind().fit(named, pd.Categorical(y, ["0", "A", "B", "C"]))
    assert classifier.predict_labels(named) == kind().fit(X, y).predict_labels(X)
    assert ["'id'" in classifier.notes_[0], "'0'" in classifier.notes_[1]] == [True, True]


def test_results_are_strict_json():
    X, y = known()
    naive = cc.NaiveCredalClassifier().fit(X, y)
    tuning = cc.tune_output_size(naive, X, y, 1.2, cv=2, tol=0.5)
    bounds, tuned = (
        json.loads(json.dumps(r.to_dict(), allow_nan=False))
        for r in (naive.predict_bounds(X), tuning)
    )
    assert bounds["upper"] == naive.predict_bounds(X).upper.tolist()
    assert tuned["evaluation"]["scores"]["output_size"] == tuning.output_size


def test_printed_posteriors_are_rounded_outwards():
    third = np.array([[1 / 3, 2 / 3]])
    bounds = cc.PosteriorBounds(np.array(["a", "b"]), third, third, np.array([True]))
    assert "[0.3333, 0.3334]  [0.6666, 0.6667]" in str(bounds)
