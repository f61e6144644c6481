"""Credal classifiers beside each other and their precise counterparts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from credalnet.classifiers import Evaluation
from credalnet.plot import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_APART = 0.17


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
