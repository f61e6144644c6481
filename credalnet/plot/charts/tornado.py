"""The tornado chart."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from credalnet._results import figure
from credalnet.model.perturbations import kind_of
from credalnet.plot import style
from credalnet.sensitivity import Tornado

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LABEL_WIDTH = 46
_SHORT_TICK = 6


def tornado(result: Tornado, *, ax: Axes | None = None) -> Axes:
    """Draw how far each entry, alone, swings a posterior, with the entry's range beside it.

    Parameters
    ----------
    result : from `credalnet.sensitivity.ParameterSensitivity.tornado`
    ax : Axes, optional
    """
    style.expect(result, Tornado, "parameter_sensitivity(...).tornado()")
    ax = style.axes_or_new(ax, *inches_for(result))
    y = np.arange(len(result))
    ends = np.reshape([(bar.at_low, bar.at_high) for bar in result], (-1, 2))
    # In a credal network a bar may be taken around a witness, away from the central value.
    start = np.clip(result.value, ends.min(axis=1), ends.max(axis=1))
    ax.barh(y, ends[:, 0] - start, 0.6, start, color=style.ORANGE)
    ax.barh(y, ends[:, 1] - start, 0.6, start, color=style.BLUE)
    ax.axvline(result.value, color=style.INK, linewidth=1)
    for at, bar in enumerate(result):
        note = f"entry {figure(bar.low, 4)} – {figure(bar.high, 4)}"
        style.note_row(ax, at, note, fontsize="small")
    style.name_rows(ax, _labels(result))
    ax.tick_params(axis="y", labelsize="small")
    if not result:
        ax.set_yticks([0], ["No single entry moves it."])
    ax.use_sticky_edges = False
    ax.margins(x=0.05)
    ax.locator_params(axis="x", nbins=5 if len(figure(result.value, 3)) <= _SHORT_TICK else 3)
    style.write_in_full(ax.xaxis)
    moves, base = "each entry over its own range", "at the centre"
    if result.perturbation:
        moves, base = f"{kind_of(result.perturbation)}, epsilon {result.epsilon:g}", "as it stands"
    ax.set_xlabel(f"posterior ({moves})")
    style.add_title(ax, result.label, share=0.55)
    entries = [
        (Patch(color=style.ORANGE), "entry lowered"),
        (Patch(color=style.BLUE), "entry raised"),
        (Line2D([], [], color=style.INK), f"{base}: {figure(result.value, 4)}"),
    ]
    style.add_legend(ax, entries, columns=3)
    return ax


def inches_for(result: Tornado) -> tuple[float, float]:
    """Return a size at which the labels do not touch."""
    lines = max((label.count("\n") + 1 for label in _labels(result)), default=1)
    return 8.0, 1.6 + (0.14 + 0.15 * lines) * max(len(result), 1)


def _labels(result: Tornado) -> list[str]:
    return [style.wrapped(bar.entry, _LABEL_WIDTH) for bar in result]
