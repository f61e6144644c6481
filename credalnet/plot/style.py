"""What the pictures share: colours, new axes, legends, and text that stays text."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from decimal import ROUND_FLOOR, Context
from typing import TYPE_CHECKING, Any, TypeVar

from credalnet.errors import CredalError

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

    from credalnet.inference import Bounds

Kind = TypeVar("Kind")

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE = "#0072b2", "#e69f00"
SERIES = (BLUE, "#d55e00", "#009e73", "#cc79a7", ORANGE, "#56b4e9", "#000000", "#999999")
PALE_BLUE, INK, GREY, FAINT = "#a9d2ec", "#1c2733", "#66717d", "#e7ebef"

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Given to every text that may hold a user's names, so that ``$`` starts no formula."""

ATTAINED, UNSETTLED = "attained by compatible networks", "not ruled out in the time allowed"

TOL = 1e-4
"""A gap that is too small to see."""

_NOISE = 1e-9
_TITLE_CHARACTERS_PER_INCH = 11


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    """Return the given axes, or those of a new pyplot figure of that size in inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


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


def wrapped(text: str, width: int, lines: int = 3) -> str:
    """Break a label into a few lines."""
    return textwrap.fill(shortened(text, width * lines), width, break_on_hyphens=False)


def bounds_text(bounds: Bounds, digits: int = 2) -> str:
    """Write bounds. Exact ones go by the attained values, or 0.2 would come out as 0.19."""
    gap = max(bounds.attained_lower - bounds.lower, bounds.upper - bounds.attained_upper)
    if bounds.exact and gap <= TOL:
        return range_text(bounds.attained_lower, bounds.attained_upper, digits)
    return range_text(bounds.lower, bounds.upper, digits)


def range_text(lower: float, upper: float, digits: int = 2) -> str:
    """Write a range, rounded outwards so that a guarantee holds as printed, or a point.

    >>> range_text(0.0129, 0.401), range_text(0.4, 0.6), range_text(0.99994, 0.99994)
    ('0.012 – 0.41', '0.4 – 0.6', '0.9999')
    """
    if math.isclose(lower, upper, rel_tol=_NOISE):
        # A probability that is not 1 must not look certain.
        spellings = (f"{lower + 0.0:.{count}g}" for count in range(digits + 1, 10))
        return next((text for text in spellings if text != "1"), "1")
    low, high = rounded_down(lower, digits), 0.0 - rounded_down(-upper, digits)
    return f"{low:g} {'to' if low < 0 else '–'} {high:g}"


def rounded_down(value: float, digits: int) -> float:
    """Round down to some significant digits, unless the shortfall is only the arithmetic's."""
    return float(Context(digits, ROUND_FLOOR).create_decimal(value + _NOISE * abs(value))) + 0.0


def add_title(ax: Axes, title: str, share: float = 1.0) -> None:
    """Set a title, in lines as wide as the share of the axes that their labels will leave."""
    inches = share * ax.bbox.width / ax.figure.dpi
    text = wrapped(title, max(int(inches * _TITLE_CHARACTERS_PER_INCH), 20))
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
