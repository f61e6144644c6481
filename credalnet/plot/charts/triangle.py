"""A set of distributions over three states, on the triangle of all of them."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import Polygon

from credalnet._arrays import Floats
from credalnet.errors import LimitError, ModelError
from credalnet.model import CredalNetwork
from credalnet.plot import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CORNERS = np.array([[0.5, np.sqrt(0.75)], [0.0, 0.0], [1.0, 0.0]])
"""Where the first, second and third state is certain."""

_LEVELS = (0.2, 0.4, 0.6, 0.8)


def credal_set(
    network: CredalNetwork,
    name: str,
    given: Mapping[str, str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows of a three-state variable's table as polygons on a triangle.

    Each corner is one state for certain. A row that constraints link to others is drawn as all
    the values that it can take.

    Parameters
    ----------
    network : CredalNetwork
    name : str
    given : mapping from parent to state, optional
        Every row that agrees with it is drawn, up to eight.
    ax : Axes, optional
    """
    variable = style.expect(network, CredalNetwork, "credalnet.CredalNetwork").variable(name)
    if len(variable.states) != 3:
        raise ModelError(f"a triangle needs 3 states, and {name!r} has {len(variable.states)}")
    rows = variable.rows(given).ravel().tolist()
    if len(rows) > len(style.SERIES):
        raise LimitError(
            f"a triangle holds at most {len(style.SERIES)} rows, not {len(rows):,}; "
            f"fix more parents of {name!r} with `given`"
        )
    outlines = [_in_turn(network.vertices(name, variable.given(row)) @ CORNERS) for row in rows]
    ax = style.axes_or_new(ax, 4.8, 4.4 + 0.2 * len(rows))
    _draw_triangle(ax, variable.states)
    entries = []
    for row, outline, colour in zip(rows, outlines, cycle(style.SERIES)):
        shape = Polygon(outline, facecolor=to_rgba(colour, 0.3), edgecolor=colour, zorder=2)
        ax.add_patch(shape)
        ax.plot(*outline.T, "o", color=colour, markersize=3 if len(outline) > 1 else 6)
        entries.append((shape, style.wrapped(variable.row_label(row), 60)))
    style.add_legend(ax, entries, columns=1, drop=0.0)
    return ax


def _in_turn(points: Floats) -> Floats:
    """Order the vertices of a convex polygon around it."""
    x, y = (points - points.mean(axis=0)).T
    return points[np.argsort(np.arctan2(y, x))]


def _draw_triangle(ax: Axes, states: tuple[str, ...]) -> None:
    """Draw each state's scale along a side that ends in its corner, with ticks along its grid."""
    grid = []
    for at, state in enumerate(states):
        own, start, other = np.roll(CORNERS, -at, axis=0)[[0, 2, 1]]
        outwards = start - other
        for level in _LEVELS:
            tick, far = (level * own + (1 - level) * end for end in (start, other))
            grid.append([tick + 0.025 * outwards, far])
            x, y = tick + 0.07 * outwards
            ax.text(x, y, f"{level:g}", ha="center", va="center", size="x-small", color=style.GREY)
        x, y = own + np.array([0, -0.12 if at else 0.06])
        label = style.shortened(state, 20)
        ax.text(x, y, label, ha="center", va="center", weight="bold", **style.PLAIN)
    ax.add_collection(LineCollection(grid, colors="#ccd3da", linewidths=0.6, zorder=1))
    ax.add_patch(Polygon(CORNERS, fill=False, edgecolor=style.GREY))
    ax.set(xlim=(-0.12, 1.12), ylim=(-0.17, 0.98), aspect="equal")
    ax.set_axis_off()
