"""The layers of a drawing of a directed acyclic graph, and the order within each.

This is the method of Sugiyama, Tagawa and Toda. An arc that skips layers gets a waypoint in each
of them, so that room is kept for it between the nodes.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from credalnet._arrays import Ints
from credalnet.errors import LimitError
from credalnet.polytopes import LinearProgram

MAX_WAYPOINTS = 10_000

_SWEEPS = 6
_MOST_STARTS = 12
_NODES_IN_ALL_STARTS = 1_500

Pair = tuple[int, int]


class Layers(NamedTuple):
    """Numbered nodes, first the graph's own and then the waypoints.

    Attributes
    ----------
    rows : the nodes of each layer, in order
    routes : for each arc, its parent, its waypoints and its child
    above, below : each node's neighbours in the layers before and after its own
    """

    rows: list[list[int]]
    routes: list[list[int]]
    above: list[list[int]]
    below: list[list[int]]


def layers_of(count: int, arcs: Sequence[Pair]) -> Layers:
    """Arrange the nodes ``0..count-1`` so that arcs are short and few of them cross."""
    rank = _ranks(count, arcs)
    if sum(rank[child] - rank[parent] - 1 for parent, child in arcs) > MAX_WAYPOINTS:
        raise LimitError(
            f"the arcs would pass over {MAX_WAYPOINTS:,} layers in all; "
            "draw a part of the network with `variables`"
        )
    routes = []
    for parent, child in arcs:
        skipped = range(rank[parent] + 1, rank[child])
        routes.append([parent, *range(len(rank), len(rank) + len(skipped)), child])
        rank += skipped
    layers = Layers([[] for _ in set(rank)], routes, [[] for _ in rank], [[] for _ in rank])
    for node, layer in enumerate(rank):
        layers.rows[layer].append(node)
    for upper, lower in (step for route in routes for step in pairwise(route)):
        layers.below[upper].append(lower)
        layers.above[lower].append(upper)
    return layers._replace(rows=_untangled(layers))


def differences(pairs: Sequence[Pair], count: int) -> sparse.csr_array:
    """Return the matrix that gives ``x[second] - x[first]`` for each pair."""
    columns = np.array(pairs, np.int64).ravel()
    signs = np.tile([-1.0, 1.0], len(pairs))
    return sparse.csr_array((signs, (np.arange(len(signs)) // 2, columns)), (len(pairs), count))


def _ranks(count: int, arcs: Sequence[Pair]) -> list[int]:
    """Minimise the arcs' total length. The program is a flow's dual, so its vertices are whole."""
    if not arcs:
        return [node // int(np.ceil(np.sqrt(count))) for node in range(count)]
    matrix = differences(arcs, count)
    upwards = 0.5 / count  # This only breaks ties, and leaves no layer empty.
    ranks = LinearProgram(matrix, 1.0, np.inf).vertex(matrix.sum(axis=0) + upwards)
    return ranks.round().astype(int).tolist()


def _untangled(layers: Layers) -> list[list[int]]:
    """Sweep from the declared order, and from a few shuffled ones, and keep the best result."""
    random, rows = np.random.default_rng(0), [list(row) for row in layers.rows]
    place = [0] * len(layers.above)
    best, fewest = rows, np.inf
    for _ in range(int(np.clip(_NODES_IN_ALL_STARTS // len(place), 1, _MOST_STARTS))):
        for row in rows:
            _number(row, place)
        for sweep in range(_SWEEPS):
            side, order = (layers.below, rows[::-1]) if sweep % 2 else (layers.above, rows)
            for row in order:
                _sort_by_neighbours(row, side, place)
            for row in order:
                _swap_neighbours(row, layers, place)
            crossings = sum(_crossings(row, layers.below, place) for row in rows)
            if crossings < fewest:
                best, fewest = [list(row) for row in rows], crossings
            if not fewest:
                return best
        for row in rows:
            random.shuffle(row)
    return best


def _number(row: list[int], place: list[int]) -> None:
    for position, node in enumerate(row):
        place[node] = position


def _sort_by_neighbours(row: list[int], side: list[list[int]], place: list[int]) -> None:
    """Sort by the mean place of the neighbours on one side. A node with none stays put."""
    centre = {n: sum(place[m] for m in side[n]) / len(side[n]) for n in row if side[n]}
    moving = iter(sorted(centre, key=centre.__getitem__))
    row[:] = [next(moving) if node in centre else node for node in row]
    _number(row, place)


def _swap_neighbours(row: list[int], layers: Layers, place: list[int]) -> None:
    """Move each node leftwards for as long as that removes crossings."""

    def saving(left: int, right: int) -> int:
        sides = (layers.above, layers.below)
        ends = ((place[a], place[b]) for side in sides for a in side[left] for b in side[right])
        return sum((a > b) - (a < b) for a, b in ends)

    for at in range(1, len(row)):
        while at and saving(row[at - 1], row[at]) > 0:
            row[at - 1], row[at] = row[at], row[at - 1]
            at -= 1
    _number(row, place)


def _crossings(row: list[int], below: list[list[int]], place: list[int]) -> int:
    ends: Ints = np.array([end for node in row for end in sorted(place[m] for m in below[node])])
    return int(np.triu(ends[:, None] > ends).sum())
