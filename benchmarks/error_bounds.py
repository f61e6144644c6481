"""Coverage of the bounds on a learner's error

Each learner gets 200 uniform points, 3,000 times over, and its true error is worked out exactly.
A cell is the share of runs in which that error lies within `error_bound` at level 0.95, with the
mean upper limit in brackets. The rectangles learn the square [0.2, 0.8]² with 4 sentries. The
thresholds learn 0.5 with 1 sentry, and make as few mistakes as they can. Only "compression" claims
to hold in every row.

The second table is for support vector machines with C = 1, which learn two Gaussian classes in the
plane, 40 times over. Their true error is estimated on 5,000 new points.
"""

from functools import cache, partial
from itertools import product

import numpy as np
from sklearn.svm import SVC

from benchmarks._support import table
from credalnet.stats import error_bound, svm_error_bound

SIZE = 200
METHODS = ("compression", "support", "discarding", "published")


def _square(random):
    points = random.random((SIZE, 2))
    inside = (np.abs(points - 0.5) <= 0.3).all(axis=1)
    return points[inside], points[~inside]


def _box_error(lower, upper):
    shared = np.prod(np.minimum(upper, 0.8) - np.maximum(lower, 0.2))
    return np.prod(upper - lower) + 0.36 - 2 * shared


def tightest_rectangle(random, discarded=0):
    """Return (error, sentries, mistakes). Each discarded point is the one that adds most error."""
    positives, _ = _square(random)
    for _ in range(discarded):
        extremes = {*positives.argmin(axis=0), *positives.argmax(axis=0)}
        options = (np.delete(positives, at, axis=0) for at in extremes)
        positives = min(options, key=lambda rest: np.ptp(rest, axis=0).prod())
    return _box_error(positives.min(axis=0), positives.max(axis=0)), 4, discarded


def worst_rectangle(random):
    """Push each side out to the nearest negative point, wherever that adds to the error."""
    positives, negatives = _square(random)
    box = np.array([positives.min(axis=0), positives.max(axis=0)])
    for side, axis in np.ndindex(2, 2):
        across = negatives[:, 1 - axis]
        facing = negatives[(box[0, 1 - axis] < across) & (across < box[1, 1 - axis]), axis]
        wider = box.copy()
        above, below = facing[facing > 0.5], facing[facing < 0.5]
        wider[side, axis] = above.min(initial=1) if side else below.max(initial=0)
        box = max(box, wider, key=lambda corners: _box_error(*corners))
    return _box_error(*box), 4, 0


def best_threshold(random, noise):
    x = np.sort(random.random(SIZE))
    y = (x >= 0.5) ^ (random.random(SIZE) < noise)
    mistakes = (y.cumsum() - y) + (~y)[::-1].cumsum()[::-1]
    return noise + (1 - 2 * noise) * abs(x[mistakes.argmin()] - 0.5), 1, int(mistakes.min())


LEARNERS = {
    "tightest rectangle": tightest_rectangle,
    "a bad consistent rectangle": worst_rectangle,
    "tightest rectangle, 10 points discarded": partial(tightest_rectangle, discarded=10),
    "best threshold, 30% noise": partial(best_threshold, noise=0.3),
    "best threshold, 50% noise": partial(best_threshold, noise=0.5),
}


@cache
def _limits(sentries, mistakes, method):
    bound = error_bound(SIZE, sentries, mistakes, method=method)
    return bound.lower, bound.upper


def coverage(learner, runs):
    """Return each method's coverage, and under ``"METHOD limit"`` its mean upper limit."""
    random = np.random.default_rng(0)
    errors, *counts = zip(*(learner(random) for _ in range(runs)), strict=True)
    found = {}
    for method in METHODS:
        lower, upper = np.array([_limits(*pair, method) for pair in zip(*counts, strict=True)]).T
        found[method] = np.mean((lower <= errors) & (errors <= upper))
        found[f"{method} limit"] = upper.mean()
    return found


SVM_METHODS = ("support", "margin", "rademacher")


def _gaussians(random, size, distance):
    y = random.integers(0, 2, size)
    return random.normal(size=(size, 2)) + np.outer(y - 0.5, [distance, 0]), y


def svm_trial(random, kernel, size, distance):
    """Return a machine's true error, and each method's limit."""
    X, y = _gaussians(random, size, distance)
    svm = SVC(kernel=kernel, gamma=0.5).fit(X, y)
    by_margins = (svm_error_bound(svm, X, y, method=m).upper for m in SVM_METHODS[1:])
    return (
        1 - svm.score(*_gaussians(random, 5000, distance)),
        svm_error_bound(svm).upper,
        *by_margins,
    )


def machines():
    random = np.random.default_rng(0)
    for kernel, distance, size in product(("linear", "rbf"), (2, 5), (200, 2000)):
        errors, *limits = np.transpose(
            [svm_trial(random, kernel, size, distance) for _ in range(40)]
        )
        cells = (f"{np.mean(errors <= upper):.3f} ({upper.mean():.3f})" for upper in limits)
        yield kernel, distance, size, f"{errors.mean():.3f}", *cells


def run() -> str:
    rows = []
    for name, learner in LEARNERS.items():
        found = coverage(learner, 3000)
        rows.append([name, *(f"{found[m]:.3f} ({found[f'{m} limit']:.3f})" for m in METHODS)])
    header = ["Kernel", "Distance of the means", "Points", "True error", *SVM_METHODS]
    return f"{table(['Learner', *METHODS], rows)}\n\n{table(header, machines())}"
