"""The importance of a fault tree's basic events."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from credalnet._arguments import as_count, check_choice
from credalnet.plot import style
from credalnet.plot.charts.bars import bar_key, draw_bars, fit_axis, numbers_of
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
TOP = 20


def inches_for(rows: int) -> tuple[float, float]:
    return 7.0, 1.6 + 0.3 * rows


def importance(
    result: Importance, measure: str = "criticality", *, top: int = TOP, ax: Axes | None = None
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
    ax = style.axes_or_new(ax, *inches_for(len(rows)))
    # A range that time left open reaches down to 0 or less, and must not decide the scale.
    shown = numbers[np.isfinite(numbers) & (numbers > 0)]
    if (numbers[2:] > 0).all() and len(shown) and _LOG_RATIO * shown.min() < shown.max():
        ax.set(xscale="log", xlim=(shown.min() / 1.5, 1.5 * shown.max()))
    else:
        fit_axis(ax, numbers, including=[0.0])
    draw_bars(ax, rows, map(cell_text, rows.values()), fontsize="small")
    shown_part = f" ({len(rows)} of {len(result)} events)" if len(rows) < len(result) else ""
    ax.set_xlabel(_LABELS[measure] + shown_part)
    style.add_title(ax, f"Importance for {result.bounds.subject}", share=0.7)
    style.add_legend(ax, bar_key(all(bounds.exact for bounds in rows.values())))
    return ax
