"""Metrics, cross-validation and tuning."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import KFold, cross_val_predict, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from credalnet import CredalError
from credalnet import classifiers as cc
from credalnet.stats import RuleClassifier
from tests.classifiers.problems import known

TRUTH = ["a", "b", "a", "c", "z", None]
SETS = [("a",), ("a",), ("a", "b"), ("a", "b", "c"), ("b", "c"), ("a",)]


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        (cc.determinacy, 2 / 5),
        (cc.single_accuracy, 1 / 2),
        (cc.set_accuracy, 2 / 3),
        (cc.coverage, 3 / 5),
        (cc.output_size, 9 / 5),
        (cc.indeterminate_output_size, 7 / 3),
        (cc.discounted_accuracy, (1 + 1 / 2 + 1 / 3) / 5),
        (cc.u65, (1 + 0.65 + 1.6 / 3 - 0.6 / 9) / 5),
        (cc.u80, (1 + 0.8 + 2.2 / 3 - 1.2 / 9) / 5),
    ],
)
def test_metrics_on_names_and_on_booleans(metric, expected):
    marks = np.array([[label in names for label in "abc"] for names in SETS])
    assert metric(TRUTH, SETS) == pytest.approx(expected)
    assert metric(TRUTH, marks, list("abc")) == pytest.approx(expected)
    assert metric(TRUTH, SETS, list("abc")) == pytest.approx(expected)
    weights = [2, 1, 0, 3, 1, 5]
    copied = metric(np.repeat(TRUTH, weights), marks.repeat(weights, axis=0), list("abc"))
    assert metric(TRUTH, SETS, sample_weight=weights) == pytest.approx(copied)


@pytest.mark.filterwarnings("error")
def test_a_mean_over_no_rows_is_nan():
    assert np.isnan(cc.set_accuracy(["a"], [("a",)]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cc.u65([0], np.array([[True, False]])), "need `classes`"),
        (lambda: cc.u65([0], [[True, False]]), "need `classes`"),
        (lambda: cc.u65(["ab"], ["ab"]), "collection of classes"),
        (lambda: cc.u65([0, 1], [(0,)]), "2 true classes for 1 sets"),
        (lambda: cc.set_scorer("output_size"), "did you mean 'neg_output_size'"),
        (lambda: cc.evaluate(GaussianNB(), *known()), "not a credal classifier"),
        (lambda: cc.evaluate(cc.CredalTAN(), *known(), cv=1), "cv must be"),
        (
            lambda: cc.tune_output_size(cc.CredalTAN(), *known(), 1.5, parameter="alpha"),
            "no alpha to",
        ),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(CredalError, match=message):
        call()


def test_evaluation_agrees_with_scikit_learns_cross_validation():
    X, y = load_iris(return_X_y=True)
    classifier, folds = cc.NaiveCredalClassifier(s=4), KFold(5, shuffle=True, random_state=0)
    evaluation = cc.evaluate(classifier, X, y, cv=folds, n_jobs=2)
    scoring = {name: cc.set_scorer(name) for name in ("u80", "neg_output_size")}
    expected = cross_validate(classifier, X, y, cv=folds, scoring=scoring)
    assert evaluation.scores["u80"] == pytest.approx(expected["test_u80"].mean())
    assert evaluation.scores["output_size"] == pytest.approx(
        -expected["test_neg_output_size"].mean()
    )
    posteriors = cross_val_predict(classifier, X, y, cv=folds, method="predict_proba")
    np.testing.assert_allclose(evaluation.probabilities, posteriors)
    assert evaluation.to_frame().shape == (1, 15) and "150 held-out rows" in str(evaluation)


def test_the_rejection_rule_abstains_on_as_many_rows():
    sets = np.array([[1, 0], [1, 1], [1, 0], [1, 1], [1, 0]], bool)
    first = np.array([0.9, 0.8, 0.6, 0.55, 0.7])
    truth, posteriors = np.array([0, 1, 0, 1, 0]), np.column_stack([first, 1 - first])
    scores = cc.Evaluation(np.arange(2), truth, sets, posteriors).scores
    assert scores["precise_determinate_accuracy"] == 1
    assert scores["precise_indeterminate_accuracy"] == 0
    assert scores["accepted_accuracy"] == pytest.approx(2 / 3)
    assert scores["rejected_accuracy"] == scores["rejection_overlap"] == 0.5


@pytest.mark.filterwarnings("error")
def test_folds_cope_with_rare_classes_and_missing_labels():
    X, y = known()
    y[0], y[1] = None, "rare"
    evaluation = cc.evaluate(cc.NaiveCredalClassifier(), X, y, cv=50)
    assert evaluation.truth.tolist() == y[1:].tolist() and evaluation.sets.shape == (21, 4)
    given = cc.evaluate(cc.NaiveCredalClassifier(), X, y, cv=[(np.arange(3, 22), np.arange(3))])
    assert given.truth.tolist() == ["rare", "A"]


@pytest.mark.parametrize(
    "classifier",
    [
        cc.NaiveCredalClassifier(s=5),
        cc.LikelihoodCredalClassifier(),
        make_pipeline(cc.MDLDiscretizer(), cc.NaiveCredalClassifier(s=5, prior="local")),
        cc.CredalModelAveraging(),
        cc.CredalNetworkClassifier(),
    ],
)
def test_tuning_reaches_a_target_size(classifier):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 200)
    X = np.where(rng.random((200, 8)) < 0.25, y[:, None], rng.integers(0, 3, (200, 8)))
    tuning = cc.tune_output_size(classifier, X, y, 1.2, cv=2, tol=0.02)
    assert tuning.reached and tuning.output_size == pytest.approx(1.2, abs=0.02)
    assert cc.evaluate(tuning.classifier, X, y, cv=2).scores["output_size"] == tuning.output_size


def test_tuning_says_when_the_target_is_out_of_reach():
    tuning = cc.tune_output_size(cc.NaiveCredalClassifier(), *load_iris(return_X_y=True), 2.9)
    assert not tuning.reached and tuning.value == 1 and "No value of epsilon" in str(tuning)


def test_sets_in_a_frame_are_found_by_their_labels():
    sets = pd.DataFrame({"b": [False, True], "a": [True, False]})
    assert cc.u65(["a", "b"], sets, ["a", "b"]) == cc.u65(["a", "b"], sets) == 1


def test_costs_of_sets():
    truth, sets = TRUTH[:4], SETS[:4]
    equal = pd.DataFrame(1 - np.eye(3), list("cab"), list("cab"))
    for cost, utility in [(cc.average_cost, cc.discounted_accuracy), (cc.cost80, cc.u80)]:
        assert cost(truth, sets, costs=equal) == pytest.approx(1 - utility(truth, sets))
    costs = [[1, 11, 5], [2, 0, 7], [3, 6, 0]]
    expected = (1 + 2 + (0.65 * 1 + 0.35 * 11) + (3 - 0.6 * 6 / 6)) / 4
    assert cc.cost65(truth, sets, list("abc"), costs=costs) == pytest.approx(expected)
    with pytest.raises(CredalError, match="each true class must be one of them"):
        cc.cost65(TRUTH, SETS, costs=equal)
    with pytest.raises(CredalError, match="need `classes`"):
        cc.cost65(truth, sets, costs=costs)


def test_evaluation_with_costs_and_weights():
    X, y = known()
    costs, weights = np.array([[0, 1, 4], [9, 0, 1], [2, 3, 0]]), np.arange(22) % 3
    classifier = make_pipeline(cc.NaiveCredalClassifier(costs=costs))
    halves = [(np.arange(0, 22, 2), np.arange(1, 22, 2))]
    weighted = cc.evaluate(classifier, X, y, sample_weight=weights, cv=halves)
    copies = np.arange(22).repeat(weights)
    halves = [(np.flatnonzero(copies % 2 == 0), np.flatnonzero(copies % 2 == 1))]
    copied = cc.evaluate(classifier, X.iloc[copies], y.iloc[copies], cv=halves)
    assert weighted.scores == pytest.approx(copied.scores, nan_ok=True)
    assert {"cost65", "precise_cost"} < set(weighted.scores) and "cost65" in str(weighted)


def test_a_scorer_from_a_function_or_with_costs():
    X, y = known()
    naive = cc.NaiveCredalClassifier().fit(X, y)

    def size(y_true, sets, classes, power):
        return (sets.sum(axis=1) ** power).mean()

    own = cc.set_scorer(size, greater_is_better=False, power=1)
    assert own(naive, X, y) == cc.set_scorer("neg_output_size")(naive, X, y) < -1
    costly = cc.set_scorer("neg_cost65", costs=1 - np.eye(3))
    assert costly(naive, X, y) == pytest.approx(cc.set_scorer(cc.u65)(naive, X, y) - 1)
    for call in (lambda: cc.set_scorer("neg_cost65"), lambda: cc.set_scorer(cc.output_size)):
        with pytest.raises(CredalError, match=r"`costs`|`greater_is_better`"):
            call()


def test_a_learning_curve_ends_at_the_evaluation():
    X, y = load_wine(return_X_y=True)
    curve = cc.learning_curve(cc.NaiveCredalClassifier(), X, y, cv=3)
    assert (curve.sizes[0], curve.sizes[-1]) == (10, 118)
    whole = cc.evaluate(cc.NaiveCredalClassifier(), X, y, cv=3)
    assert curve.evaluations[-1].scores["u65"] == pytest.approx(whole.scores["u65"], abs=0.02)
    assert curve.to_frame().u65.iloc[0] < 0.8 < curve.to_frame().u65.iloc[-1]
    with pytest.raises(CredalError, match="from 1 to 118"):
        cc.learning_curve(cc.NaiveCredalClassifier(), X, y, [119], cv=3)


def test_what_cannot_be_evaluated_is_named():
    X, y = [["sun"], ["rain"]] * 5, ["walk", "bus"] * 5
    with pytest.raises(CredalError, match="`cv` has no folds"):
        cc.evaluate(cc.NaiveCredalClassifier(), X, y, cv=iter([]))
    with pytest.raises(CredalError, match="RuleClassifier has no posteriors"):
        cc.evaluate(RuleClassifier(), X, y)


@pytest.mark.parametrize("unit", ["ns", "us", "D"])
@pytest.mark.parametrize("holder", [np.asarray, pd.Series])
def test_classes_that_are_dates_are_found_again(unit, holder):
    X = pd.DataFrame({"a": list("xy") * 12})
    y = holder(np.array(["2020-01-01", "2021-01-01"] * 12, f"datetime64[{unit}]"))
    classifier = cc.NaiveCredalClassifier().fit(X, y)
    assert classifier.score(X, y) == 1
    marks = np.tile(np.eye(2, dtype=bool), (12, 1))
    assert cc.single_accuracy(y, marks, classes=classifier.classes_) == 1
    assert cc.single_accuracy(y, [(each,) for each in classifier.predict(X)]) == 1
