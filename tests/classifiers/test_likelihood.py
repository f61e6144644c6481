"""The likelihood-based classifiers against a general optimiser over all the parameters."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp

from credalnet.classifiers import (
    LikelihoodCredalClassifier,
    NaiveCredalClassifier,
    SequentialCredalClassifier,
)
from tests.classifiers.problems import GAP, as_published, frame, problems, with_costs


def best_fit(problem, semi_supervised, limit=None):
    """Maximise over log probabilities, among the models in which some gains do not gain."""
    labels, seen = range(problem.class_count), np.flatnonzero(problem.row != GAP)
    classes = np.array([problem.count(c) for c in labels])
    # Only the row's state and "any other" matter, so each distribution has one parameter.
    matching = np.array([[problem.count(c, {i: problem.row[i]}) for i in seen] for c in labels])
    others = np.array([[problem.count(c, {i: None}) for i in seen] for c in labels]) - matching

    def parts(point):
        logits = point[len(labels) :].reshape(matching.shape)
        return (
            log_softmax(point[: len(labels)]),
            -np.logaddexp(0, -logits),
            -np.logaddexp(0, logits),
        )

    def joint(point):
        prior, match, _ = parts(point)
        return prior + match.sum(axis=1)

    def loss(point):
        prior, match, other = parts(point)
        fit = classes @ prior + (matching * match + others * other).sum()
        return -fit - (np.logaddexp.reduce(joint(point)) if semi_supervised else 0)

    def room(point):
        logs = joint(point)
        lost, won = (np.logaddexp.reduce(logs[g > 0] + np.log(g[g > 0])) for g in (-limit, limit))
        return lost - won

    constraints = [{"type": "ineq", "fun": room}] if limit is not None else []
    runs = []
    for leader, pull in product(np.eye(len(labels)), [1, 4]):
        start = np.concatenate([leader / pull, np.repeat(pull * (2 * leader - 1), len(seen))])
        run = minimize(loss, start, method="SLSQP", constraints=constraints, tol=1e-9)
        if limit is None or room(run.x) > -1e-6:
            runs.append(-run.fun)
    return logsumexp(max(runs))


@pytest.mark.parametrize("semi_supervised", [False, True])
@settings(max_examples=10)
@given(problems(rows=15))
def test_relative_likelihoods_and_ratios_match_an_optimiser(semi_supervised, problem):
    classifier = problem.fit(
        LikelihoodCredalClassifier(0.4, semi_supervised, keep_empty_classes=True)
    )
    alphas, ratios = classifier.relative_likelihoods(problem.X)[0], classifier.log_ratios(problem.X)
    free = best_fit(problem, semi_supervised)
    one = np.eye(problem.class_count)
    for own, rival in [(0, 1), (1, 0)]:
        expected = np.exp(best_fit(problem, semi_supervised, one[own] - one[rival]) - free)
        assert alphas[own, rival] == pytest.approx(expected, abs=2e-3)
        ratio = ratios[0, own, rival]
        at_the_end = np.exp(
            best_fit(problem, semi_supervised, one[own] - np.exp(max(ratio, -12)) * one[rival])
            - free
        )
        assert at_the_end > 0.399 if ratio < -12 else at_the_end == pytest.approx(0.4, abs=2e-3)


@pytest.mark.parametrize("semi_supervised", [False, True])
@settings(max_examples=6)
@given(problems(classes=4, rows=20).filter(lambda problem: problem.class_count > 2))
def test_decisions_under_costs_match_an_optimiser(semi_supervised, problem):
    gains = np.random.default_rng(len(problem.labels)).uniform(0.5, 2, problem.class_count)
    fitted = problem.fit(LikelihoodCredalClassifier(semi_supervised=semi_supervised))
    order = np.argsort(fitted.predict_proba(problem.X)[0])
    gains[order[: 1 + len(problem.labels) % 2]] *= -1
    # The first answer saves `gains` over the second, and the others are never worth giving.
    costs = np.column_stack([0 * gains, gains, *[0 * gains + 9] * (len(gains) - 2)])
    free = best_fit(problem, semi_supervised)
    alphas = [np.exp(best_fit(problem, semi_supervised, g) - free) for g in (gains, -gains)]
    costly = with_costs(fitted, costs)
    assert costly.critical_alpha(problem.X)[0] == pytest.approx(min(alphas), abs=3e-3)
    assert costly.predict_set(problem.X)[0, :2].tolist() == [alphas[1] >= 0.5, alphas[0] >= 0.5]


@given(problems(features=5, classes=5, rows=40), st.booleans(), st.sampled_from([0, 0.1, 0.6, 1]))
def test_shortcuts_agree_with_the_full_table_of_pairs(problem, semi_supervised, alpha):
    classifier = problem.fit(LikelihoodCredalClassifier(alpha, semi_supervised))
    X = frame(np.vstack([problem.row, problem.codes[:5]]), problem.sizes)
    plausibility = classifier.relative_likelihoods(X).min(axis=1)
    np.testing.assert_array_equal(classifier.predict_set(X), plausibility >= alpha * (1 - 1e-9))
    np.testing.assert_allclose(
        classifier.critical_alpha(X), np.sort(plausibility)[:, -2], atol=1e-7
    )


@settings(max_examples=15)
@given(problems(), st.booleans())
def test_posterior_bounds_enclose_those_of_the_ratios(problem, semi_supervised):
    classifier = problem.fit(LikelihoodCredalClassifier(0.3, semi_supervised))
    bounds, ratios = classifier.predict_bounds(problem.X), classifier.log_ratios(problem.X)[0]
    assert (bounds.lower[0] <= np.exp(-logsumexp(-ratios, axis=1)) + 1e-8).all()
    assert (bounds.upper[0] >= np.exp(-logsumexp(ratios, axis=0)) - 1e-8).all()
    assert bounds.exact[0] == (problem.class_count == 2 and not semi_supervised)


@given(problems(features=4, classes=4, rows=40), st.sampled_from([0.5, 1]))
def test_the_second_stage_chooses_among_the_classes_of_the_first(problem, alpha):
    X = frame(np.vstack([problem.row, problem.codes[:5]]), problem.sizes)
    first = problem.fit(NaiveCredalClassifier())
    kept, alphas = (
        first.predict_set(X),
        problem.fit(LikelihoodCredalClassifier()).relative_likelihoods(X),
    )
    plausibility = np.where(kept[:, :, None], alphas, 1).min(axis=1) * kept
    both = problem.fit(SequentialCredalClassifier(alpha=alpha))
    np.testing.assert_array_equal(both.predict_set(X), plausibility >= alpha * (1 - 1e-9))
    np.testing.assert_allclose(both.critical_alpha(X), np.sort(plausibility)[:, -2], atol=1e-7)
    explained = both.explain(X)
    assert explained.first_stage.tolist() == first.predict_labels(X)
    assert explained.classes.tolist() == both.predict_labels(X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [LikelihoodCredalClassifier, SequentialCredalClassifier])
def test_a_class_without_rows_does_not_take_over(kind):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 3, (60, 20)), rng.choice(["b", "c"], 40)
    declared = kind().fit(X[:40], pd.Categorical(y, ["a", "b", "c"]))
    present = kind().fit(X[:40], y)
    assert "a" not in declared.predict(X[40:])
    if kind is LikelihoodCredalClassifier:
        assert declared.predict_labels(X[40:]) == present.predict_labels(X[40:])
        np.testing.assert_allclose(declared.critical_alpha(X[40:]), present.critical_alpha(X[40:]))
        found, expected = declared.predict_bounds(X[40:]), present.predict_bounds(X[40:])
        np.testing.assert_allclose(found.upper, np.pad(expected.upper, [(0, 0), (1, 0)]), atol=1e-9)
        kept = as_published(kind()).fit(X[:40], pd.Categorical(y, ["a", "b", "c"]))
        assert set(kept.predict(X[40:])) == {"a"}


@pytest.mark.parametrize("kind", [LikelihoodCredalClassifier, SequentialCredalClassifier])
def test_a_class_that_lacks_most_features_does_not_take_over(kind):
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    X = np.where(rng.random((300, 20)) < 0.6, y[:, None], rng.integers(0, 3, (300, 20)))
    X = np.where((y[:, None] == 2) & (np.arange(20) > 0), None, X)
    complete = 150 + np.flatnonzero(y[150:] < 2)
    assert kind().fit(X[:150], y[:150]).score(X[complete], y[complete]) > 0.9
    published = kind(published=True).fit(X[:150], y[:150])
    assert published.score(X[complete], y[complete]) < 0.7


@pytest.mark.parametrize("kind", [LikelihoodCredalClassifier, SequentialCredalClassifier])
def test_a_class_of_one_row_is_not_the_sure_answer_for_rows_of_others(kind):
    rng = np.random.default_rng(0)
    y = np.r_[2, np.arange(240) % 2]
    X = np.where(rng.random((241, 20)) < 0.35, y[:, None], rng.integers(0, 6, (241, 20)))

    def wrongly_sure(classifier):
        return classifier.fit(X[:41], y[:41]).predict_labels(X[41:]).count((2,))

    assert wrongly_sure(kind(published=True)) > 100 and wrongly_sure(kind()) < 5
    guarded = kind().fit(X[:41], y[:41])
    sets, likeliest = guarded.predict_set(X), guarded.predict_proba(X).argmax(axis=1)
    assert sets[np.arange(len(X)), likeliest].all()
    np.testing.assert_array_equal(sets.sum(axis=1) == 1, guarded.critical_alpha(X) < guarded.alpha)
