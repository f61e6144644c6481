"""Small classification problems: a fixed one with known answers, and random ones."""

import copy
from dataclasses import dataclass

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from credalnet import classifiers as cc

GAP = -1
KNOWN_ROWS = {
    "A": "000 001 100 100 100 100 101 101 120 121",
    "B": "001 010 020 100 120 120 121 121",
    "C": "001 100 100 110",
}
EVERY_KIND = [
    cc.NaiveCredalClassifier(),
    cc.NaiveCredalClassifier(epsilon=0.5, conservative_train=True, conservative_test=True),
    cc.NaiveCredalClassifier(prior="local"),
    cc.LikelihoodCredalClassifier(),
    cc.LikelihoodCredalClassifier(semi_supervised=False),
    cc.SequentialCredalClassifier(),
    cc.LazyCredalClassifier(),
    cc.CredalTAN(),
    cc.CredalTAN(prior="extreme"),
    cc.CredalModelAveraging(),
    cc.CredalAODE(),
    cc.CredalAODE("bma"),
]


def as_published(classifier):
    """Keep empty classes and drop the likelihood's safeguards, as the references do."""
    names = {"keep_empty_classes", "published"} & classifier.get_params().keys()
    return classifier.set_params(**dict.fromkeys(names, True))


def frame(codes, sizes):
    columns = zip(np.asarray(codes).reshape(-1, len(sizes)).T, sizes, strict=True)
    return pd.DataFrame(
        {f"f{i}": pd.Categorical.from_codes(c, range(k)) for i, (c, k) in enumerate(columns)}
    )


def digits(rows, sizes=(2, 3, 2)):
    return frame([[GAP if d == "?" else int(d) for d in row] for row in rows.split()], sizes)


def known(**more):
    rows = {label: f"{KNOWN_ROWS[label]} {more.get(label, '')}" for label in KNOWN_ROWS}
    return digits(" ".join(rows.values())), pd.Series([c for c in rows for _ in rows[c].split()])


@dataclass
class Problem:
    sizes: list
    class_count: int
    codes: np.ndarray
    labels: np.ndarray
    row: np.ndarray

    def fit(self, classifier):
        y = pd.Categorical.from_codes(self.labels, range(self.class_count))
        return as_published(classifier).fit(frame(self.codes, self.sizes), y)

    @property
    def X(self):
        return frame(self.row, self.sizes)

    def count(self, label=None, given=()):
        """Count the rows of a class in which features have states, or for None any state."""
        chosen = np.ones(len(self.labels), bool) if label is None else self.labels == label
        for feature, state in dict(given).items():
            column = self.codes[:, feature]
            chosen &= column != GAP if state is None else column == state
        return int(chosen.sum())


@st.composite
def problems(draw, features=3, states=3, classes=3, rows=25, train_gaps=3, test_gaps=True):
    """Unequal state counts, zero counts, absent classes, ties and gaps."""
    rng = np.random.default_rng(draw(st.integers(0, 2**31)))
    sizes = rng.integers(2, states + 1, rng.integers(1, features + 1)).tolist()
    class_count, row_count = rng.integers(2, classes + 1), rng.integers(1, rows + 1)
    labels = rng.choice(class_count, row_count + 1, p=rng.dirichlet([2] * class_count))
    tables = [rng.dirichlet([1] * size, class_count) for size in sizes]
    codes = np.array([[rng.choice(len(t[c]), p=t[c]) for t in tables] for c in labels])
    for _ in range(rng.integers(0, train_gaps + 1)):
        codes[rng.integers(row_count), rng.integers(len(sizes))] = GAP
    if test_gaps:
        codes[-1, rng.random(len(sizes)) < 0.25] = GAP
    return Problem(sizes, int(class_count), codes[:-1], labels[:-1], codes[-1])


def least_ratios(joints):
    """Return the least log ratios over models' joints, shape (models, classes). 0 / 0 is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(joints)
        ratios = logs[:, :, None] - logs[:, None, :]
    ratios = np.where(np.isnan(ratios), -np.inf, ratios).min(axis=0)
    np.fill_diagonal(ratios, 0)
    return ratios


def assert_agrees(classifier, X, joints, tol=1e-9, exact=None):
    """Hold a row's ratios, set and posterior bounds to those of a list of models."""
    joints = np.asarray(joints, float)
    expected, found = least_ratios(joints), classifier.log_ratios(X)[0]
    assert (found <= expected + 1e-9).all()
    np.testing.assert_allclose(np.exp(found), np.exp(expected), rtol=tol, atol=1e-12)
    np.testing.assert_array_equal(classifier.predict_set(X)[0], ~(found > 1e-9).any(axis=0))
    assert_decides(classifier, X, joints, tol)
    bounds = assert_encloses(classifier, X, joints, tol)
    assert exact is None or bounds.exact[0] == exact


def with_costs(fitted, costs):
    """Give a fitted classifier other costs, without the time that fitting takes."""
    costly = copy.copy(fitted)
    costly.costs = costs
    costly._take_costs()
    return costly


def assert_decides(classifier, X, joints, tol=1e-9):
    """Hold the set under costs to the models: small whole costs, which tie, and near ties."""
    rng, count = np.random.default_rng(len(joints)), joints.shape[1]
    posteriors = joints[joints.sum(axis=1) > 0]
    posteriors = posteriors / posteriors.sum(axis=1, keepdims=True)
    close = rng.random((2, count, count))
    for costs, margin in zip(close, [-0.01, 0.01], strict=True):
        costs[:, 1] += margin - (posteriors @ (costs[:, 1] - costs[:, 0])).min()
        costs[:, 2:] += 2
    for costs in [*rng.integers(0, 4, (2, count, count)), *close]:
        gains = costs[:, None, :] - costs[:, :, None]
        saved, at_stake = (np.tensordot(posteriors, g, 1) for g in (gains, np.abs(gains)))
        kept = with_costs(classifier, costs).predict_set(X)[0]
        assert kept[~(saved > 1e-10 * at_stake).all(axis=0).any(axis=0)].all()
        assert not kept[(saved.min(axis=0) > max(tol, 1e-8)).any(axis=0)].any()


def assert_encloses(classifier, X, joints, tol=1e-9):
    possible = joints[joints.sum(axis=1) > 0]
    posteriors = possible / possible.sum(axis=1, keepdims=True)
    bounds = classifier.predict_bounds(X)
    slack = np.concatenate(
        [posteriors.min(0) - bounds.lower[0], bounds.upper[0] - posteriors.max(0)]
    )
    assert slack.min() > -1e-9
    assert not bounds.exact[0] or slack.max() < tol
    return bounds
