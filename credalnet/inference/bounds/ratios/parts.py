"""A part of the compatible networks as ratio bounds see it, and the ways to split it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats, Ints, runs
from credalnet.inference.bounds.choices import Sets
from credalnet.inference.bounds.context import Cell, Engine
from credalnet.inference.bounds.ratios.links import Links
from credalnet.inference.plan.pruning import Operand

_MAX_CORNERS = 6


class Part(NamedTuple):
    """The ranges of the entries, and the links between rows. Narrowing changes both in place."""

    sets: Sets
    links: dict[Operand, Links]

    def copy(self) -> Part:
        return Part(self.sets.copy(), dict(self.links))

    @property
    def width(self) -> float:
        return float((self.sets.upper - self.sets.lower).sum())

    @property
    def bytes(self) -> int:
        arrays = [*self.sets[1:], *(links.ratios for links in self.links.values())]
        return sum(array.nbytes for array in arrays)

    def link(self, links: Links) -> None:
        """Replace a table's links, and with them its ranges."""
        self.links[links.table] = links
        self.sets.lower[links.span], self.sets.upper[links.span] = links.entry_ranges()

    def as_cell(self, engine: Engine) -> Cell:
        """Return a cell that holds a part which was narrowed, and never split."""
        regions = engine.root.regions
        for links in self.links.values():
            regions = [links.within(region) for region in regions]
        return engine.cell(regions, (self.sets.lower, self.sets.upper))

    def free_groups(self) -> Iterator[Ints]:
        """Yield each group of entries that `split` can take: a cluster of rows, or a choice."""
        choices, is_free = self.sets.choices, self.sets.lower < self.sets.upper
        for links in self.links.values():
            is_free[links.span], cluster = False, links.clusters()
            for head in np.unique(cluster[cluster >= 0]):
                rows = np.flatnonzero(cluster == head)
                yield runs(links.span.start + links.width * rows, np.full(len(rows), links.width))
        for first, width, _ in choices.records[np.unique(choices.owner[is_free])].tolist():
            yield choices.entries[first : first + width]

    def split(self, entries: Ints) -> list[Part]:
        """Return parts that together hold a group's vertices, or none if that takes many."""
        for links in self.links.values():
            if links.span.start <= entries[0] < links.span.stop:
                halves = links.split((entries[0] - links.span.start) // links.width)
                parts = [self.copy() for _ in halves]
                for part, half in zip(parts, halves, strict=True):
                    part.link(half)
                return parts
        parts = []
        for corner in self._corners(entries):
            parts.append(part := self.copy())
            part.sets.lower[entries] = part.sets.upper[entries] = corner
        return parts

    def _corners(self, entries: Ints) -> Floats:
        choices, lower, upper, points = self.sets
        if (at := choices.records["points"][choices.owner[entries[0]]]) >= 0:
            count = int(points[at]) if points[at] <= _MAX_CORNERS else 0
            return points[at + 1 :][: count * len(entries)].reshape(count, len(entries))
        corners = polytopes.interval_vertices(lower[entries], upper[entries], _MAX_CORNERS)
        return np.empty((0, len(entries))) if corners is None else corners
