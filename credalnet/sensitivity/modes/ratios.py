"""How far the sets of a model can favour one entry of a table over another, its *anchor*.

For two entries that vary apart, the greatest ratio is the upper bound of the one over the lower
bound of the other. That also holds within a row that has only intervals and a total, because tight
bounds on two of its entries can be reached together. Within a block or a list of vertices, the
greatest ratio is a linear-fractional program.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet.model import Snapshot

Argmin: TypeAlias = Callable[[Floats], Floats]

_STEPS = np.array([1.0, 1 - 1e-6, 0.9, 0.75, 0.5, 0.25, 0.1, 0.01])
_MAX_ASCENT = 200
_NOTHING = np.empty(0, np.int64)


class Ratios:
    """The ratios within a snapshot's sets. A *part* is a block, or a row given by its vertices."""

    def __init__(self, sets: Snapshot) -> None:
        self._sets = sets
        hulls = sets.vertices_at if sets.vertices else {}
        self._hulls = list(hulls.values())
        self._parts = [block.entries for block in sets.blocks]
        self._parts += [at + np.arange(hull.shape[1]) for at, hull in hulls.items()]

    def greatest_logs(self, entries: Ints, anchors: Ints) -> Floats:
        """Return the log of the greatest ratio of each entry to its anchor in the same table.

        It is 0 for the anchor itself, and -inf for an entry that is always zero. A model in which
        both are zero does not count.
        """
        sets = self._sets
        upper = sets.upper[entries]
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.where(upper > 0, np.log(upper) - np.log(sets.lower[anchors]), -np.inf)
        ratios[entries == anchors] = 0.0
        if not self._parts:
            return ratios
        part_of, place = self._places
        together = (part_of[entries] >= 0) & (part_of[entries] == part_of[anchors])
        pending = np.flatnonzero(together & (entries != anchors) & (upper > 0))
        for part, members in _grouped(part_of[entries[pending]], pending):
            argmin, centre = self._minimiser(part), sets.centre[self._parts[part]]
            for at in members:
                raised, lowered = place[entries[at, None]], place[anchors[at, None]]
                point = _ascend(argmin, centre, raised, lowered)
                ratios[at] = _log_quotient(point, raised, lowered)
        return ratios

    def favouring(self, entries: Ints, anchors: Ints) -> Floats:
        """Return a compatible model, flat, that favours one entry of each table over its anchor.

        It attains all the `greatest_logs` at once, unless a part spans several tables.
        """
        sets, differ = self._sets, entries != anchors
        raised, lowered = entries[differ], anchors[differ]
        values = sets.centre.copy()
        values[raised], values[lowered] = sets.upper[raised], sets.lower[lowered]
        sets.restore_totals(values, np.concatenate([raised, lowered]))
        part_of, place = self._places
        roles = [
            dict(_grouped(part_of[at], place[at])) for at in (raised, lowered, entries[~differ])
        ]
        for part in (roles[0].keys() | roles[1].keys()) - {-1}:
            values[self._parts[part]] = _ascend(
                self._minimiser(part),
                sets.centre[self._parts[part]],
                *(role.get(part, _NOTHING) for role in roles),
            )
        return values

    def _minimiser(self, part: int) -> Argmin:
        blocks = self._sets.blocks
        if part < len(blocks):
            return blocks[part].polytope.program().vertex
        points = self._hulls[part - len(blocks)]
        return lambda cost: points[(points @ cost).argmin()]

    @cached_property
    def _places(self) -> tuple[Ints, Ints]:
        """Each entry's part, or -1, and its position in that part."""
        part_of, place = np.full((2, len(self._sets.centre)), -1)
        for part, entries in enumerate(self._parts):
            part_of[entries], place[entries] = part, np.arange(len(entries))
        return part_of, place


def _grouped(keys: Ints, items: Ints) -> list[tuple[int, Ints]]:
    order = np.argsort(keys, kind="stable")
    distinct, first = np.unique(keys[order], return_index=True)
    return list(zip(distinct.tolist(), np.split(items[order], first[1:]), strict=False))


def _log_quotient(point: Floats, raised: Ints, lowered: Ints, kept: Ints = _NOTHING) -> float:
    if not (point[raised].all() and point[kept].all()):
        return -np.inf
    if not point[lowered].all():
        return np.inf
    return float(np.log(point[raised]).sum() - np.log(point[lowered]).sum())


def _ascend(
    argmin: Argmin, point: Floats, raised: Ints, lowered: Ints, kept: Ints = _NOTHING
) -> Floats:
    """Maximise the product of the raised entries over that of the lowered, keeping some positive.

    For one of each this is a linear-fractional program, and the steps are Dinkelbach's: exact and
    few. For more they are those of Frank and Wolfe, and the result is only a local optimum.
    """
    point = _made_positive(argmin, point, raised)
    quotient = partial(_log_quotient, raised=raised, lowered=lowered, kept=kept)
    for _ in range(_MAX_ASCENT):
        if not np.isfinite(value := quotient(point)):
            break
        cost = np.zeros(len(point))
        cost[raised], cost[lowered] = -1 / point[raised], 1 / point[lowered]
        vertex = argmin(cost / np.abs(cost).max())
        steps = _STEPS if len(raised) + len(lowered) + len(kept) > 2 or len(kept) else _STEPS[:1]
        best = max(((1 - step) * point + step * vertex for step in steps), key=quotient)
        if quotient(best) <= value + 1e-14:
            break
        point = best
    return point


def _made_positive(argmin: Argmin, point: Floats, entries: Ints) -> Floats:
    """Mix a point with vertices until each of the entries is positive, if it can be."""
    total, count = point.copy(), 1
    for entry in entries:
        if total[entry] <= 0:
            total += argmin(-1.0 * (np.arange(len(point)) == entry))
            count += 1
    return total / count
