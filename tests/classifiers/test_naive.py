"""The naive and lazy classifiers against a search over priors and completions."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from credalnet.classifiers import LazyCredalClassifier, NaiveCredalClassifier
from tests.classifiers.problems import GAP, assert_agrees, problems

strengths = st.sampled_from([0.5, 1.0, 4.0])
epsilons = st.sampled_from([0.0, 0.3, 0.9, 1.0, 1.0])
columns = st.lists(st.booleans(), min_size=3, max_size=3)


def completions(problem, in_training, in_test):
    cells = np.vstack([problem.codes, problem.row])
    is_open = np.vstack([np.tile(in_training, (len(problem.codes), 1)), in_test])
    gaps = np.argwhere((cells == GAP) & is_open[:, : len(problem.sizes)])
    for states in product(*(range(problem.sizes[feature]) for _, feature in gaps)):
        filled = cells.copy()
        filled[tuple(gaps.T)] = states
        yield replace(problem, codes=filled[:-1], row=filled[-1])


def class_priors(class_count, steps):
    grid = [g for g in product(range(steps + 1), repeat=class_count - 1) if sum(g) <= steps]
    return np.array([[*point, steps - sum(point)] for point in grid]) / steps


def joints(problem, s, epsilon, is_local):
    """List models: class priors on a grid, and each class's likelihood at either extreme."""
    count = problem.class_count
    free = class_priors(count, 1 if is_local else 400 if count == 2 else 40)
    masses = s * ((1 - epsilon) / count + epsilon * free)
    own_masses = np.full(masses.shape, s) if is_local else np.maximum(masses, 1e-14)
    models = []
    for ends in product([0, 1], repeat=count):
        joint = masses + [problem.count(label) for label in range(count)]
        for feature, state in enumerate(problem.row):
            if state != GAP:
                share = (1 - epsilon) / problem.sizes[feature] + epsilon * np.array(ends)
                matching = [problem.count(label, {feature: state}) for label in range(count)]
                observed = [problem.count(label, {feature: None}) for label in range(count)]
                joint = joint * (matching + share * own_masses) / (observed + own_masses)
        models.append(joint)
    return np.concatenate(models)


@pytest.mark.parametrize("prior", ["global", "local"])
@given(problems(), strengths, epsilons, columns, columns)
def test_ratios_sets_and_bounds_match_a_search(prior, problem, s, epsilon, in_training, in_test):
    train, test = (np.flatnonzero(m[: len(problem.sizes)]) for m in (in_training, in_test))
    classifier = NaiveCredalClassifier(
        s, epsilon, prior, conservative_train=train, conservative_test=test
    )
    filled = completions(problem, in_training, in_test)
    models = np.concatenate([joints(each, s, epsilon, prior == "local") for each in filled])
    assert_agrees(problem.fit(classifier), problem.X, models, 1e-9 if prior == "local" else 3e-3)


@pytest.mark.parametrize("prior", ["global", "local"])
@given(problems(), strengths)
def test_the_precise_counterpart_has_the_uniform_prior(prior, problem, s):
    classifier = problem.fit(NaiveCredalClassifier(s, prior=prior, conservative_train=True))
    joint = joints(problem, s, 0, prior == "local")[0]
    np.testing.assert_allclose(classifier.predict_proba(problem.X)[0], joint / joint.sum())


@given(
    problems(features=5, rows=60), st.integers(1, 25), st.integers(1, 20), epsilons, st.booleans()
)
def test_the_lazy_classifier_is_the_naive_one_on_a_growing_neighbourhood(
    problem, first, step, epsilon, has_costs
):
    costs = np.random.default_rng(first).random((problem.class_count,) * 2) if has_costs else None
    distances = ((problem.codes != problem.row) | (problem.row == GAP)).sum(axis=1)
    wanted = first
    while True:
        near = distances <= np.sort(distances)[:wanted][-1]
        neighbours = replace(problem, codes=problem.codes[near], labels=problem.labels[near])
        naive = neighbours.fit(NaiveCredalClassifier(epsilon=epsilon, costs=costs))
        if near.all() or naive.predict_set(problem.X).sum() == 1:
            break
        wanted = near.sum() + step
    lazy = problem.fit(LazyCredalClassifier(first, step, epsilon=epsilon, costs=costs))
    for method in ("predict_set", "predict_proba", "log_ratios"):
        found, expected = (getattr(model, method)(problem.X) for model in (lazy, naive))
        np.testing.assert_allclose(found, expected, atol=1e-10)


def test_the_lazy_classifier_keeps_neighbourhoods_only_where_they_do_no_harm():
    rng = np.random.default_rng(0)
    y, X = rng.integers(0, 2, 2000), rng.integers(0, 4, (2000, 60))
    X[(y[:, None] == 1) & (np.arange(60) < 4) & (rng.random(X.shape) < 0.9)] = 0
    train, test = (X[:1700], y[:1700]), (X[1700:], y[1700:])
    assert LazyCredalClassifier(25).fit(*train).score(*test) < 0.8
    lazy = LazyCredalClassifier().fit(*train)
    assert lazy.n_neighbors_ == 1700 and lazy.score(*test) > 0.9
    assert LazyCredalClassifier().fit(X[:, 4:7], X[:, 4] == X[:, 5]).n_neighbors_ == 25
