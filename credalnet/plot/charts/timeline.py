"""A variable's posterior at every step of time."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from matplotlib.ticker import MaxNLocator

from credalnet.inference import Timeline
from credalnet.plot import style
from credalnet.plot.charts.bars import numbers_of
from credalnet.plot.charts.posteriors import chosen_states, draw_bands

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def timeline(
    result: Timeline, *, states: Iterable[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a band for each state, between its least and its greatest probability at each step.

    Parameters
    ----------
    result : from `credalnet.timeline`
    states : names, optional
        By default all.
    ax : Axes, optional
    """
    style.expect(result, Timeline, "credalnet.timeline")
    names = chosen_states(states, next(iter(result.values())))
    numbers = {name: numbers_of(each[name] for each in result.values()) for name in names}
    ax = style.axes_or_new(ax, 6.4, 4.0)
    entries = draw_bands(ax, list(result), numbers, result.exact)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlabel("step")
    style.add_title(ax, result.subject)
    style.add_legend(ax, entries, columns=4)
    return ax
