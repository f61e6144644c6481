"""Bounds on the error of a support vector machine."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import ndtr, rel_entr

from credalnet._arguments import check_choice, check_fraction
from credalnet._arrays import Floats
from credalnet.errors import DataError
from credalnet.stats.generalisation import error_bound
from credalnet.stats.parameters import Interval

_SCALES = 2.0 ** np.arange(-2, 10, 0.25)


def svm_error_bound(
    svm: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    level: float = 0.95,
    method: Literal["support", "margin", "rademacher"] = "support",
) -> Interval:
    """Bound the error of a fitted `sklearn.svm.SVC`.

    The kernel, C and any scaling or weights must not depend on the training cases; note that
    ``gamma="scale"`` does, through their variance.

    Parameters
    ----------
    X, y
        The training cases, of two classes. The method "support" takes none.
    method
        "support" counts the support vectors, which are the sentry points and include the mistakes.
        "margin" is the PAC-Bayes bound from the margins of the training cases, and "rademacher"
        the bound from the complexity of the functions that have so small a norm.
    """
    from sklearn.svm import SVC

    if not (isinstance(svm, SVC) and hasattr(svm, "support_")):
        raise DataError(
            "expected a fitted sklearn.svm.SVC (of a pipeline, its last step), "
            f"not {'an unfitted one' if isinstance(svm, SVC) else type(svm).__name__}"
        )
    check_choice(method, "method", ("support", "margin", "rademacher"))
    if (X is None, y is None) != (method == "support",) * 2:
        raise DataError("give `X` and `y` for the methods 'margin' and 'rademacher', and only then")
    if method == "support":
        return error_bound(svm.shape_fit_[0], len(svm.support_), level=level, method="support")
    check_fraction(level, "level")
    limit = _margin_limit if method == "margin" else _rademacher_limit
    return Interval("error", 0.0, min(limit(*_geometry(svm, X, y), 1 - level), 1.0), level)


def _geometry(svm: Any, X: Any, y: Any) -> tuple[Floats, Floats]:
    """Return each case's margin along the unit normal, and its length, in the kernel's space.

    One more coordinate, which is always 1, makes the intercept a weight like the others.
    """
    points, labels = np.asarray(X, float), np.asarray(y).ravel()
    are_its_cases = points.shape == svm.shape_fit_ and len(labels) == len(points)
    if len(svm.classes_) != 2 or not (are_its_cases and np.isin(labels, svm.classes_).all()):
        raise DataError("`X` and `y` must be the cases, of two classes, that the SVC was fitted on")
    values, (intercept,) = svm.decision_function(X), svm.intercept_
    norm = math.sqrt(max(svm.dual_coef_[0] @ (values[svm.support_] - intercept), 0) + intercept**2)
    margins = np.where(labels == svm.classes_[1], values, -values) / (norm or 1.0)
    return margins, np.sqrt(_own_products(svm, points) + 1)


def _own_products(svm: Any, points: Floats) -> Floats:
    """Return the kernel's value at each point with itself."""
    squares = (points**2).sum(axis=1)
    if svm.kernel == "linear":
        return squares
    if isinstance(svm.gamma, str):
        raise DataError(f"give the SVC's gamma as a number, not {svm.gamma!r}")
    if svm.kernel == "rbf":
        return np.ones(len(points))
    if svm.kernel == "poly" and svm.coef0 >= 0:
        return (svm.gamma * squares + svm.coef0) ** svm.degree
    raise DataError("the SVC's kernel must be 'linear', 'rbf', or 'poly' with coef0 at least 0")


def _margin_limit(margins: Floats, lengths: Floats, risk: float) -> float:
    """Langford and Shawe-Taylor (2002), which holds for all scales at once.

    Stretch the normal by a scale, and add standard Gaussian noise. That classifier's error on the
    sample and its true error have a divergence of at most (scale^2 / 2 + ln((m + 1) / risk)) / m.
    Wherever the machine errs, it errs with a chance of at least a half.
    """
    size = len(margins)

    def noisy_error(scale: float) -> float:
        seen = float(ndtr(-scale * margins / lengths).mean())
        allowed = (scale**2 / 2 + math.log((size + 1) / risk)) / size

        def excess(error: float) -> float:
            return float(rel_entr(seen, error) + rel_entr(1 - seen, 1 - error) - allowed)

        return brentq(excess, max(seen, 1e-300), 0.5) if seen < 0.5 and excess(0.5) > 0 else 0.5

    return 2 * min(map(noisy_error, _SCALES))


def _rademacher_limit(margins: Floats, lengths: Floats, risk: float) -> float:
    """Bartlett and Mendelson (2002), with the risk shared among the scales.

    The functions of norm at most B have an empirical Rademacher complexity of at most
    B sqrt(trace of the kernel) / m, and the ramp loss, which bounds the error, does not raise it.
    """
    size = len(margins)
    ramp_losses = np.array([np.clip(1 - scale * margins, 0, 1).mean() for scale in _SCALES])
    complexities = _SCALES * np.linalg.norm(lengths) / size
    chance = 3 * math.sqrt(math.log(2 * len(_SCALES) / risk) / (2 * size))
    return float((ramp_losses + 2 * complexities).min() + chance)
