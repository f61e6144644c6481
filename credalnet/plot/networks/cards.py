"""One variable in the picture of a network: its name, and a bar for each state."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from credalnet.inference import Bounds
from credalnet.plot.networks.canvas import Canvas, text_width
from credalnet.plot.style import BLUE, FAINT, GREY, INK, ORANGE, PALE_BLUE, bounds_text, shortened

MAX_STATES = 10
OBSERVED_FILL = "#fbdf9d"

_HEADER, _ROW, _PAD = 17.0, 12.5, 5.0
_TRACK, _BAR = 56.0, 7.5
_LEAST_BAR = 2.0


@dataclass(frozen=True)
class Card:
    """A variable's box. Of many states, it shows those with the greatest upper bounds.

    Attributes
    ----------
    bounds : mapping from state to its bounds; empty for a box with the name alone
    observed : the states that the evidence allows, or none if it is silent
    """

    name: str
    bounds: Mapping[str, Bounds]
    observed: tuple[str, ...]
    is_target: bool

    @cached_property
    def title(self) -> str:
        states = f" = {shortened(' or '.join(self.observed), 24)}" if self.observed else ""
        return shortened(self.name) + states

    @cached_property
    def rows(self) -> list[tuple[str, Bounds, str]]:
        """Each state that is shown, its bounds, and those as text."""
        likeliest = sorted(self.bounds, key=lambda state: -self.bounds[state].upper)
        shown = likeliest if len(likeliest) <= MAX_STATES else likeliest[: MAX_STATES - 1]
        return [
            (shortened(state, 20), bounds, bounds_text(bounds))
            for state, bounds in self.bounds.items()
            if state in shown
        ]

    @cached_property
    def footnote(self) -> str:
        hidden = len(self.bounds) - len(self.rows)
        return f"and {hidden:,} more states" if hidden else ""

    @cached_property
    def size(self) -> tuple[float, float]:
        title = text_width(self.title, "bold")
        if not self.rows:
            return title + 2 * _PAD, _HEADER
        body = self._columns[0] + _TRACK + self._columns[1] + 2 * _PAD
        lines = len(self.rows) + bool(self.footnote)
        return max(title, body, text_width(self.footnote)) + 2 * _PAD, _HEADER + lines * _ROW + _PAD

    def draw(self, canvas: Canvas, x: float, y: float) -> None:
        """Draw the card with its top left corner at (x, y)."""
        width, height = self.size
        fill, edge = (OBSERVED_FILL, ORANGE) if self.observed else (FAINT, GREY)
        ink = INK
        if self.is_target:
            fill, edge, ink = (fill, INK, INK) if self.observed else (INK, INK, "white")
        canvas.box(x, y, width, height, "white")
        canvas.box(x, y, width, _HEADER, fill)
        canvas.box(x, y, width, height, "none", edge, 1.3 if edge != GREY else 0.7)
        canvas.text(x + width / 2, y + _HEADER / 2, self.title, ink, ha="center", weight="bold")
        track, middle = x + 2 * _PAD + self._columns[0], y + _HEADER + (_PAD + _ROW) / 2
        for state, bounds, numbers in self.rows:
            canvas.text(x + _PAD, middle, state)
            self._draw_bar(canvas, track, middle - _BAR / 2, bounds)
            canvas.text(track + _TRACK + _PAD, middle, numbers)
            middle += _ROW
        if self.footnote:
            canvas.text(x + _PAD, middle, self.footnote, GREY)

    @cached_property
    def _columns(self) -> tuple[float, float]:
        """The widths of the states' names and of their numbers."""
        names = max((text_width(state) for state, _, _ in self.rows), default=0.0)
        return names, max((text_width(numbers) for _, _, numbers in self.rows), default=0.0)

    def _draw_bar(self, canvas: Canvas, x: float, y: float, bounds: Bounds) -> None:
        def span(lower: float, upper: float, colour: str) -> None:
            # Every bar is a little longer than its range, so that a single value shows.
            unit = _TRACK - _LEAST_BAR
            canvas.box(x + unit * lower, y, unit * (upper - lower) + _LEAST_BAR, _BAR, colour)

        span(0, 1, FAINT)
        span(bounds.lower, bounds.upper, PALE_BLUE)
        if not math.isnan(bounds.attained_lower + bounds.attained_upper):
            colour = ORANGE if len(self.observed) == 1 else BLUE
            span(bounds.attained_lower, bounds.attained_upper, colour)
