"""What the pictures share: colours, new axes, legends, and text that stays text."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import CredalError

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

Kind = TypeVar("Kind")

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN = "#0072b2", "#e69f00", "#009e73"
SERIES = (BLUE, "#d55e00", GREEN, "#cc79a7", ORANGE, "#56b4e9", "#000000", "#999999")
PALE_BLUE, INK, GREY, FAINT = "#a9d2ec", "#1c2733", "#66717d", "#e7ebef"

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Given to every text that may hold a user's names, so that ``$`` starts no formula."""

ATTAINED, UNSETTLED = "attained by compatible networks", "not ruled out in the time allowed"

TOL = 1e-4
"""A gap that is too small to see."""

_SMALL = 0.05
"""If every bound is below this, an axis stops short of 1."""

_DWARFED = 0.01
"""A bar within this share of a linear axis cannot be read."""

_TITLE_CHARACTERS_PER_INCH = 11


def axes_or_new(
    ax: Axes | None, width: float, height: float, layout: str | None = "constrained"
) -> Axes:
    """Return the given axes, or those of a new pyplot figure of that size in inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout=layout)[1]


def expect(value: object, kind: type[Kind], maker: str) -> Kind:
    """Refuse a result of the wrong kind, and name the function that gives the right one."""
    if not isinstance(value, kind):
        raise CredalError(f"this picture needs the result of {maker}, not {type(value).__name__}")
    return value


def by_name(results: object, kind: type[Kind], maker: str) -> dict[str, Kind]:
    """Accept one result, which gets the empty name, or a mapping from names to results."""
    named = results if isinstance(results, Mapping) and results else {"": results}
    return {str(name): expect(result, kind, maker) for name, result in named.items()}


def shortened(name: object, limit: int = 32) -> str:
    """Put a name on one line. A long one loses its middle, as names often differ at the end.

    >>> shortened("temperature_of_sensor_12", 15)
    'tempera…nsor_12'
    """
    text = "".join(c if c.isprintable() else " " for c in str(name))
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[-((limit - 1) // 2) :]}"


def wrapped(text: str, width: int) -> str:
    """Break a label into at most three lines."""
    return textwrap.fill(shortened(text, 3 * width), width, break_on_hyphens=False)


def scale_probabilities(ax: Axes, which: Literal["x", "y"], lower: Floats, upper: Floats) -> None:
    """Choose an axis on which the bounds show. They have shape (states, points on each).

    If all are small, it stops short of 1. If one state leaves the others next to nothing, or the
    small ones span orders of magnitude, it is logarithmic.
    """
    greatest, ends = upper.max(axis=1), np.concatenate([lower.ravel(), upper.ravel()])
    top = 1.15 * greatest.max() if 0 < greatest.max() < _SMALL else 1.0
    least = ends[ends > 0].min(initial=1.0)
    is_rare = (greatest > 0) & (greatest < _DWARFED)
    is_lopsided = is_rare.any() and (greatest >= _DWARFED).sum() <= 1
    label, limits, axis = "probability", (0.0, top), ax.xaxis if which == "x" else ax.yaxis
    if is_lopsided and least < _DWARFED * top:
        ax.set(**{f"{which}scale": "log"})
        label, limits = "probability (log scale)", (10 ** np.floor(np.log10(least / 2)), top)
    ax.set(**{f"{which}lim": limits, f"{which}label": label})
    write_in_full(axis)


def write_in_full(axis: Axis) -> None:
    """Write each tick in full, with no factor or offset in a corner to be overlooked."""
    axis.set_major_formatter(lambda value, _: f"{value:.13g}")
    axis.set_minor_formatter("")


def add_title(ax: Axes, title: str, share: float = 1.0) -> None:
    """Set a title, in lines as wide as the share of the axes that their labels will leave."""
    inches = share * ax.bbox.width / ax.figure.dpi
    width = max(int(inches * _TITLE_CHARACTERS_PER_INCH), 20)
    # Whole words go from the end, since a cut in the middle would join two findings into one.
    words = " ".join(shortened(word, width) for word in title.split())
    text = textwrap.fill(words, width, max_lines=4, placeholder=" …", break_on_hyphens=False)
    ax.set_title(text, loc="left", pad=9, fontsize="medium", fontweight="bold", **PLAIN)


def name_rows(ax: Axes, labels: Sequence[str]) -> None:
    """Make the axes a list of rows at 0, 1, ..., from the top down."""
    ax.set_yticks(range(len(labels)), labels, **PLAIN)
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "top", "right"]].set_visible(False)
    ax.grid(axis="x", color=FAINT)
    ax.set_axisbelow(True)


def note_row(ax: Axes, row: int, text: str, **font: Any) -> None:
    """Write to the right of a row."""
    edge = ax.get_yaxis_transform()
    ax.annotate(text, (1, row), (10, 0), edge, "offset points", va="center", **font)


def add_legend(
    ax: Axes, entries: Iterable[tuple[Artist, str]], columns: int = 2, drop: float = 0.45
) -> None:
    """Put a legend `drop` inches under the axes, where it hides nothing."""
    from matplotlib.transforms import ScaledTranslation

    handles, labels = zip(*entries, strict=True)
    below = ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans)
    # The labels are set afterwards, since a legend drops any that begins with an underscore.
    legend = ax.legend(
        handles,
        [" "] * len(labels),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        ncols=columns,
        frameon=False,
        fontsize="small",
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **PLAIN)
