"""Credal classifiers beside each other and their precise counterparts."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from credalnet.classifiers import Evaluation, LearningCurve
from credalnet.plot import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_APART = 0.17
_BINS = 10
_CURVES = {
    "determinacy": ("rows that get one class", style.BLUE, "o-"),
    "single_accuracy": ("accuracy on those", style.GREEN, "s-"),
    "u65": ("u65", style.ORANGE, "D-"),
    "precise_accuracy": ("precise counterpart's accuracy", style.INK, "x--"),
}


def classifiers(
    evaluations: Evaluation | Mapping[str, Evaluation], *, ax: Axes | None = None
) -> Axes:
    """Compare credal classifiers with each other and with their precise counterparts.

    Each has two lines. The upper runs from its u65 to its u80. The lower has the counterpart's
    accuracy: on the rows that got several classes, on all rows, and on those that got one.

    Parameters
    ----------
    evaluations : from `credalnet.classifiers.evaluate`, or a mapping from names to those
    ax : Axes, optional
    """
    named = style.by_name(evaluations, Evaluation, "credalnet.classifiers.evaluate")
    ax = style.axes_or_new(ax, 7.6, 1.6 + 0.5 * len(named))
    scores = [evaluation.scores for evaluation in named.values()]
    y = np.arange(len(named))

    def column(name: str) -> list[float]:
        return [each[name] for each in scores]

    several, one = column("precise_indeterminate_accuracy"), column("precise_determinate_accuracy")
    ax.hlines(y - _APART, column("u65"), column("u80"), style.BLUE, linewidth=3)
    ax.hlines(y + _APART, several, one, style.GREY, linewidth=0.8)
    marks = [
        ("u65", -_APART, "s", "white", style.BLUE, "credal: u65"),
        ("u80", -_APART, "s", style.BLUE, style.BLUE, "credal: u80"),
        (
            "precise_indeterminate_accuracy",
            _APART,
            "o",
            "white",
            style.ORANGE,
            "precise, on rows that got several classes",
        ),
        (
            "precise_determinate_accuracy",
            _APART,
            "o",
            style.ORANGE,
            style.ORANGE,
            "precise, on rows that got one class",
        ),
        ("precise_accuracy", _APART, "D", style.INK, style.INK, "precise, on all rows"),
    ]
    entries = []
    for name, shift, marker, fill, edge, label in marks:
        size = {"s": 6, "o": 8, "D": 4}[marker]
        (dots,) = ax.plot(
            column(name), y + shift, marker, mfc=fill, mec=edge, ms=size, clip_on=False
        )
        entries.append((dots, label))
    for at, share in enumerate(column("determinacy")):
        style.note_row(ax, at, f"{share:.1%} get one class", fontsize="small")
    style.name_rows(ax, [style.shortened(name) for name in named])
    for between in y[1:] - 0.5:
        ax.axhline(between, color=style.FAINT, linewidth=0.8)
    ax.set(xlim=(max(ax.get_xlim()[0], 0), 1), xlabel="accuracy or utility on held-out rows")
    style.add_legend(ax, entries)
    return ax


def learning_curve(curve: LearningCurve, *, ax: Axes | None = None) -> Axes:
    """Draw a classifier's determinacy, accuracy and utility against its number of training rows.

    Parameters
    ----------
    curve : from `credalnet.classifiers.learning_curve`
    ax : Axes, optional
    """
    scores = style.expect(curve, LearningCurve, "credalnet.classifiers.learning_curve").to_frame()
    ax, entries = style.axes_or_new(ax, 6.4, 4.2), []
    for name, (label, colour, form) in _CURVES.items():
        (line,) = ax.plot(curve.sizes, scores[name], form, color=colour, ms=5, clip_on=False)
        entries.append((line, label))
    ax.set(xscale="log", xlabel="training rows (log scale)", xticks=curve.sizes)
    style.write_in_full(ax.xaxis)
    return _finished(ax, "on held-out rows", entries)


def determinacy(
    evaluations: Evaluation | Mapping[str, Evaluation], *, ax: Axes | None = None
) -> Axes:
    """Draw the share of the rows that get one class against the best precise posterior.

    A rejection rule would be a step from 0 to 1. Where the line stays low on the right, the credal
    classifier doubts rows of which the precise one is sure. A larger dot has more rows.

    Parameters
    ----------
    evaluations : from `credalnet.classifiers.evaluate`, or a mapping from names to those
    ax : Axes, optional
    """
    named = style.by_name(evaluations, Evaluation, "credalnet.classifiers.evaluate")
    ax, entries = style.axes_or_new(ax, 6.4, 4.2), []
    for (name, evaluation), colour in zip(named.items(), cycle(style.SERIES)):
        best = evaluation.probabilities.max(axis=1)
        weights = np.ones(len(best)) if evaluation.weights is None else evaluation.weights
        bins = np.unique(np.minimum(best * _BINS, _BINS - 1).astype(int), return_inverse=True)[1]
        cases = np.bincount(bins, weights)
        x, y = (np.bincount(bins, weights * v) / cases for v in (best, evaluation.sets.sum(1) == 1))
        entries.append((ax.plot(x, y, color=colour, clip_on=False)[0], style.shortened(name)))
        ax.scatter(x, y, 10 + 250 * cases / cases.sum(), colour, clip_on=False)
    ax.set(xlim=(max(ax.get_xlim()[0], 0), 1), xlabel="the precise counterpart's best posterior")
    return _finished(ax, "share of the rows that get one class", entries if any(named) else [])


def _finished(ax: Axes, shown: str, entries: list[tuple[Any, str]]) -> Axes:
    ax.set(ylim=(0, 1), ylabel=shown)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color=style.FAINT)
    ax.set_axisbelow(True)
    if entries:
        style.add_legend(ax, entries)
    return ax
