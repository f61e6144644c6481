"""Ranges as bars: dark between the attained values, pale out to the guaranteed ones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from credalnet._arrays import Floats
from credalnet.inference import Bounds
from credalnet.inference.results import State, state_text
from credalnet.plot import style

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes


def numbers_of(bounds: Iterable[Bounds]) -> Floats:
    """Return the guaranteed and then the attained bounds, shape (4, n)."""
    ends = [(b.lower, b.upper, b.attained_lower, b.attained_upper) for b in bounds]
    return np.reshape(ends, (-1, 4)).T


def fit_axis(ax: Axes, numbers: Floats, including: Iterable[float] = ()) -> None:
    """Give a linear axis room for the finite ones among some numbers."""
    finite = [*numbers[np.isfinite(numbers)], *including]
    margin = 0.05 * (np.ptp(finite) or abs(finite[0]) or 1.0)
    ax.set_xlim(min(finite) - margin, max(finite) + margin)


def draw_bars(ax: Axes, rows: Mapping[State, Bounds], notes: Iterable[str], **font: str) -> None:
    """Draw a row for each range, with a note to its right, on an axis whose limits are set.

    A bound beyond the axis stands at its end, as 0 does on a logarithmic one. An infinite bound
    has no whisker.
    """
    numbers, y = numbers_of(rows.values()), np.arange(len(rows))
    lower, upper, low, high = numbers.clip(*ax.get_xlim())
    ax.barh(y, upper - lower, 0.4, lower, color=style.PALE_BLUE)
    ax.barh(y, high - low, 0.4, low, color=style.BLUE)
    ends, at = np.array([lower, upper]), np.array([y, y])
    shown = np.isfinite(numbers[:2])
    ax.vlines(ends[shown], at[shown] - 0.32, at[shown] + 0.32, style.INK, clip_on=False)
    for row, note in enumerate(notes):
        style.note_row(ax, row, note, **font)
    style.name_rows(ax, [style.shortened(state_text(name)) for name in rows])
    style.write_in_full(ax.xaxis)


def bar_key(exact: bool) -> list[tuple[Artist, str]]:
    """Return the legend's entries for such bars."""
    whisker = Line2D([], [], color=style.INK, marker="|", markersize=11, linestyle="none")
    attained = (Patch(color=style.BLUE), style.ATTAINED)
    if exact:
        return [attained, (whisker, "guaranteed bounds, proved exact")]
    return [
        attained,
        (Patch(color=style.PALE_BLUE), style.UNSETTLED),
        (whisker, "guaranteed bounds"),
    ]
