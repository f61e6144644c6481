"""The importance of a fault tree's basic events."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from credalnet._arguments import as_count, check_choice
from credalnet.plot import style
from credalnet.plot.charts.posteriors import bar_key, numbers_of
from credalnet.sensitivity.importance_measures import MEASURES, Importance, cell_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LABELS = {
    "birnbaum": "Birnbaum importance",
    "criticality": "criticality",
    "diagnostic": "diagnostic importance",
    "achievement": "risk achievement worth",
    "reduction": "risk reduction worth",
}
_LOG_RATIO = 100


def importance(
    result: Importance, measure: str = "criticality", *, top: int = 20, ax: Axes | None = None
) -> Axes:
    """Draw the range of one measure for each of the events that can matter most by it.

    Where two ranges overlap, the bounds do not say which event matters more.

    Parameters
    ----------
    result : from `credalnet.importance`
    measure : {"birnbaum", "criticality", "diagnostic", "achievement", "reduction"}
    top : how many events to show
    ax : Axes, optional
    """
    style.expect(result, Importance, "credalnet.importance")
    check_choice(measure, "measure", MEASURES)
    ranked = sorted(result, key=lambda event: -result[event][measure].attained_upper)
    rows = {event: result[event][measure] for event in islice(ranked, as_count(top, "top", 1))}
    numbers = numbers_of(rows.values())
    ax = style.axes_or_new(ax, 7.0, 1.6 + 0.3 * len(rows))
    finite = numbers[np.isfinite(numbers)]
    least, most = (finite.min(), finite.max()) if len(finite) else (1.0, 2.0)
    if 0 < _LOG_RATIO * least < most:
        ax.set(xscale="log", xlim=(least / 1.5, 1.5 * most))
    else:
        ax.set_xlim(min(least, 0.0), most + 0.05 * (most - min(least, 0.0) or 1.0))
    # An infinite bound runs to the edge, and has no whisker.
    lower, upper, low, high = numbers.clip(*ax.get_xlim())
    y = np.arange(len(rows))
    ax.barh(y, upper - lower, 0.45, lower, color=style.PALE_BLUE)
    ax.barh(y, high - low, 0.45, low, color=style.BLUE)
    for ends in numbers[:2]:
        shown = np.isfinite(ends)
        ax.vlines(ends[shown], y[shown] - 0.32, y[shown] + 0.32, style.INK, clip_on=False)
    for at, bounds in enumerate(rows.values()):
        style.note_row(ax, at, cell_text(bounds), fontsize="small")
    style.name_rows(ax, [style.shortened(event) for event in rows])
    style.write_in_full(ax.xaxis)
    shown_part = f" ({len(rows)} of {len(result)} events)" if len(rows) < len(result) else ""
    ax.set_xlabel(_LABELS[measure] + shown_part)
    style.add_title(ax, f"Importance for {result.top.subject}", share=0.7)
    style.add_legend(ax, bar_key(all(bounds.exact for bounds in rows.values())))
    return ax
