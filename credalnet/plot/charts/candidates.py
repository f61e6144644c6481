"""What each observation would be worth."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from credalnet._arguments import as_count
from credalnet._rounding import bounds_text
from credalnet.inference import Candidates
from credalnet.plot import style
from credalnet.plot.charts.bars import bar_key, draw_bars, fit_axis, numbers_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_VERDICTS = {True: "", False: ", same decision", None: ", undecided"}


def candidates(result: Candidates, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """Draw the range of the value of each of the best observations, less its cost.

    Parameters
    ----------
    result : from `credalnet.what_to_observe`
    top : how many variables to show
    ax : Axes, optional
    """
    style.expect(result, Candidates, "credalnet.what_to_observe")
    shown = list(islice(result.values(), as_count(top, "top", 1)))
    rows = {each.name: each.net_value for each in shown}
    ax = style.axes_or_new(ax, 7.5, 1.6 + 0.3 * len(rows))
    fit_axis(ax, numbers_of(rows.values()), including=[0.0])
    notes = [bounds_text(each.net_value) + _VERDICTS[each.can_change] for each in shown]
    draw_bars(ax, rows, notes, fontsize="small")
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    costs = ", less the cost" if any(each.cost for each in shown) else ""
    part = f" ({len(rows)} of {len(result)} variables)" if len(rows) < len(result) else ""
    ax.set_xlabel(f"value of information{costs}{part}")
    style.add_title(ax, result.subject, share=0.7)
    style.add_legend(ax, bar_key(all(bounds.exact for bounds in rows.values())))
    return ax
