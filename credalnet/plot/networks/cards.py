"""One variable in the picture of a network: its name, and a bar for each state."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from credalnet._rounding import bounds_text
from credalnet.inference import Bounds
from credalnet.model.evidence import likelihood_text
from credalnet.plot.networks.canvas import Canvas, text_width
from credalnet.plot.style import BLUE, FAINT, GREEN, GREY, INK, ORANGE, PALE_BLUE, shortened

MAX_STATES = 10
OBSERVED_FILL, WEIGHED_FILL = "#fbdf9d", "#bfe6d9"
DECISION_FILL, UTILITY_FILL = "#d5e5f5", "#ecd9ea"

_HEADER, _ROW, _PAD = 17.0, 12.5, 5.0
_TRACK, _BAR = 56.0, 7.5
_LEAST_BAR = 2.0


@dataclass(frozen=True)
class Card:
    """A variable's box. Of many states, it shows those with the greatest upper bounds.

    Attributes
    ----------
    bounds : mapping from state to its bounds; empty for a box with the name alone
    finding : a state, a list of states, likelihoods by state, or None if the evidence is silent
    caption : a line under the name, such as the kind of a gate
    kind : {"chance", "decision", "utility"}
        A decision has square corners, and a utility is a hexagon.
    """

    name: str
    bounds: Mapping[str, Bounds]
    finding: Any
    is_target: bool
    caption: str = ""
    kind: str = "chance"

    @cached_property
    def title(self) -> str:
        if self.finding is None:
            return shortened(self.name)
        if self.is_weighed:
            ratio = " : ".join(map(likelihood_text, self.finding.values()))
            return f"{shortened(self.name)} ~ {shortened(ratio, 28)}"
        states = [self.finding] if isinstance(self.finding, str) else self.finding
        return f"{shortened(self.name)} = {shortened(' or '.join(states), 24)}"

    @property
    def is_weighed(self) -> bool:
        """Whether the evidence gives the states likelihoods."""
        return isinstance(self.finding, Mapping)

    @cached_property
    def rows(self) -> list[tuple[str, Bounds, str]]:
        """Each state that is shown, its bounds, and those as text."""
        likeliest = sorted(self.bounds, key=lambda state: -self.bounds[state].upper)
        shown = likeliest if len(likeliest) <= MAX_STATES else likeliest[: MAX_STATES - 1]
        return [
            (shortened(state, 20), bounds, bounds_text(bounds, 2))
            for state, bounds in self.bounds.items()
            if state in shown
        ]

    @cached_property
    def footnote(self) -> str:
        hidden = len(self.bounds) - len(self.rows)
        return f"and {hidden:,} more states" if hidden else ""

    @cached_property
    def size(self) -> tuple[float, float]:
        title = max(text_width(self.title, "bold"), text_width(self.caption))
        if not self.rows:
            return title + (4 if self.kind == "utility" else 2) * _PAD, self._header
        body = self._columns[0] + _TRACK + self._columns[1] + 2 * _PAD
        lines = len(self.rows) + bool(self.footnote)
        return max(
            title, body, text_width(self.footnote)
        ) + 2 * _PAD, self._header + lines * _ROW + _PAD

    def draw(self, canvas: Canvas, x: float, y: float) -> None:
        """Draw the card with its top left corner at (x, y)."""
        width, _ = self.size
        fill, edge, ink = DECISION_FILL if self.kind == "decision" else FAINT, GREY, INK
        if self.finding is not None:
            fill, edge = (WEIGHED_FILL, GREEN) if self.is_weighed else (OBSERVED_FILL, ORANGE)
        if self.is_target:
            fill, edge, ink = (INK, INK, "white") if self.finding is None else (fill, INK, INK)
        self._draw_frame(canvas, x, y, fill, edge)
        canvas.text(x + width / 2, y + _HEADER / 2, self.title, ink, ha="center", weight="bold")
        if self.caption:
            canvas.text(x + width / 2, y + _HEADER + _ROW / 4, self.caption, ink, ha="center")
        track, middle = x + 2 * _PAD + self._columns[0], y + self._header + (_PAD + _ROW) / 2
        for state, bounds, numbers in self.rows:
            canvas.text(x + _PAD, middle, state)
            self._draw_bar(canvas, track, middle - _BAR / 2, bounds)
            canvas.text(track + _TRACK + _PAD, middle, numbers)
            middle += _ROW
        if self.footnote:
            canvas.text(x + _PAD, middle, self.footnote, GREY)

    def _draw_frame(self, canvas: Canvas, x: float, y: float, fill: str, edge: str) -> None:
        width, height = self.size
        right, middle, bottom = x + width, y + height / 2, y + height
        if self.kind == "utility":
            near, far = x + 1.5 * _PAD, right - 1.5 * _PAD
            corners = [(near, y), (far, y), (right, middle), (far, bottom), (near, bottom)]
            canvas.polygon([*corners, (x, middle)], UTILITY_FILL, edge)
            return
        canvas.box(x, y, width, height, "white")
        canvas.box(x, y, width, self._header, fill)
        if self.kind == "decision":
            canvas.polygon([(x, y), (right, y), (right, bottom), (x, bottom)], "none", edge)
        else:
            canvas.box(x, y, width, height, "none", edge, 1.3 if edge != GREY else 0.7)

    @property
    def _header(self) -> float:
        return _HEADER + _ROW * bool(self.caption)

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
            colour = ORANGE if isinstance(self.finding, str) else BLUE
            span(bounds.attained_lower, bounds.attained_upper, colour)
