"""Survival bands."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

from matplotlib.patches import Patch

from credalnet.plot import style
from credalnet.stats import SurvivalCurves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MEAN, _BAND = 0.8, 0.18


def survival(
    curves: SurvivalCurves | Mapping[str, SurvivalCurves], *, ax: Axes | None = None
) -> Axes:
    """Draw the range of each group's mean survival curve, inside its pointwise credible band.

    Parameters
    ----------
    curves : from `credalnet.stats.survival_curves`, or a mapping from each group's name to that
        They are drawn as steps, which is exact at the default times.
    ax : Axes, optional
    """
    groups = style.by_name(curves, SurvivalCurves, "credalnet.stats.survival_curves")
    ax = style.axes_or_new(ax, 6.4, 4.2)
    entries = []
    for (name, group), colour in zip(groups.items(), cycle(style.SERIES)):
        order = group.time.argsort()
        steps: dict[str, Any] = {"x": group.time[order], "step": "post", "color": colour}
        below, above = group.band_lower[order], group.band_upper[order]
        ax.fill_between(**steps, y1=below, y2=above, alpha=_BAND, linewidth=0)
        # The outline keeps a thin range visible.
        ax.fill_between(**steps, y1=group.lower[order], y2=group.upper[order], alpha=_MEAN)
        if name:
            entries.append((Patch(color=colour), style.shortened(name)))
    levels = " or ".join(dict.fromkeys(f"{100 * group.level:g}%" for group in groups.values()))
    shade = style.GREY if entries else style.SERIES[0]
    entries += [
        (Patch(color=shade, alpha=_MEAN), "lower to upper mean"),
        (Patch(color=shade, alpha=_BAND, linewidth=0), f"pointwise {levels} band"),
    ]
    ax.margins(x=0)
    ax.set(ylim=(0, 1.01), xlabel="time", ylabel="probability of survival")
    ax.spines[["top", "right"]].set_visible(False)
    style.add_legend(ax, entries)
    return ax
