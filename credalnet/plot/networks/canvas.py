"""A drawing in points, whose text and lines scale with it on axes of any size."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PathCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import BoxStyle
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import TransformedPatchPath

from credalnet._arrays import Floats
from credalnet.plot.networks.placement import ARROW
from credalnet.plot.style import GREY, INK, PLAIN

FONT_SIZE = 9.0

_HINTING = 1.04
"""Glyphs that are fitted to pixels may be this much wider than their outlines."""


def text_width(text: str, weight: str = "normal") -> float:
    """Measure a line of text, in points."""
    return _width(text, FontProperties(weight=weight, size=FONT_SIZE)) if text else 0.0


@lru_cache(maxsize=4096)
def _width(text: str, font: FontProperties) -> float:
    return _HINTING * text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


class Canvas(Artist):
    """Gathers shapes into one collection, and sizes the text each time that it is drawn."""

    zorder = 0  # Before all that it scales.

    def __init__(self) -> None:
        super().__init__()
        self._shapes: list[tuple[Path, str, str, float]] = []
        self._texts: list[Text] = []

    def box(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        fill: str,
        edge: str = "none",
        line: float = 0.8,
    ) -> None:
        """Add a rectangle. One with an edge has round corners."""
        style = BoxStyle.Square(0) if edge == "none" else BoxStyle.Round(0, 2)
        self._shapes.append((style(x, y, width, height, 1), fill, edge, line))

    def polygon(self, corners: list[tuple[float, float]], fill: str, edge: str) -> None:
        self._shapes.append((Path([*corners, corners[0]], closed=True), fill, edge, 1.3))

    def arrow(self, curve: Floats) -> None:
        """Add a chain of cubic segments, with a head at its end."""
        ahead = curve[-1] - curve[-4]
        ahead *= ARROW / np.hypot(*ahead)
        base, aside = curve[-1] - ahead, 0.42 * ahead[::-1]
        shaft = Path(
            [*curve[:-3], base], [Path.MOVETO, *[Path.CURVE4] * (len(curve) - 4), Path.LINETO]
        )
        head = Path([curve[-1], base + aside, base - aside, curve[-1]], closed=True)
        self._shapes += [(shaft, "none", GREY, 0.9), (head, GREY, "none", 0.0)]

    def text(self, x: float, y: float, text: str, color: str = INK, **style: Any) -> None:
        """Add a line of text, whose middle is at the height y."""
        baseline = y + 0.35 * FONT_SIZE
        self._texts.append(Text(x, baseline, text, color=color, **PLAIN, **style))

    def show(self, ax: Axes, width: float, height: float, margin: float) -> None:
        """Put the drawing on axes, with y growing downwards."""
        paths, fills, edges, self._lines = zip(*self._shapes, strict=True)
        self._collection = PathCollection(paths, facecolors=fills, edgecolors=edges)
        ax.add_collection(self._collection, autolim=False)
        frame = TransformedPatchPath(ax.patch)
        for artist in (self, *self._texts):
            artist.set_clip_path(frame)  # Or the axes would make one for each, which is slow.
            ax.add_artist(artist).set_in_layout(False)
            artist.set_clip_path(None)
            artist.set_clip_box(ax.bbox)
        ax.set(xlim=(-margin, width + margin), ylim=(height + margin, -margin), aspect="equal")
        ax.set_axis_off()

    def draw(self, renderer: RendererBase) -> None:
        scale = self.get_transform().get_matrix()[0, 0] / renderer.points_to_pixels(1.0)
        self._collection.set_linewidth(scale * np.array(self._lines))
        for text in self._texts:
            text.set_fontsize(max(scale * FONT_SIZE, 1.0))
