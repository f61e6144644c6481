"""Where the boxes of a layered graph stand, and the curves of its arcs.

Lengths are in points, and y grows downwards. The work is done *along* the layers and *across*
them; a graph with wide layers is then turned, so that it runs from left to right.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from credalnet._arrays import Floats
from credalnet.plot.networks.layers import Layers, Pair, differences, layers_of
from credalnet.polytopes import LinearProgram

MAX_VARIABLES = 1_200

_SPACING = 12.0
_LEAST_GAP, _GREATEST_GAP = 26.0, 110.0
_GAP_PER_RUN = 0.1
_PORT_SPACING = 16.0
_PAGE = np.array([1.3, 1.0])

ARROW = 6.0
"""The straight end of every arc, which its head covers."""


class Placement(NamedTuple):
    """Boxes that do not overlap, and arcs that pass under none.

    Attributes
    ----------
    corners : shape (nodes, 2)
        The top left corner of each box.
    curves : for each arc, shape (3 * segments + 1, 2)
        The control points of a chain of cubic Bezier segments.
    size : shape (2,)
    """

    corners: Floats
    curves: list[Floats]
    size: Floats


def lay_out(sizes: Floats, arcs: Sequence[Pair]) -> Placement:
    """Place boxes, given their widths and heights, so that all arcs point down or all right."""
    layers = layers_of(len(sizes), arcs)
    padded = np.vstack([sizes, np.zeros((len(layers.above) - len(sizes), 2))])
    axes = min([0, 1], [1, 0], key=lambda axes: _page_scale(layers, padded, axes))
    breadth, depth = padded[:, axes].T
    along = _along(layers, breadth)
    across, band = _across(layers, depth, along)
    centres, boxes = np.column_stack([along, across]), np.column_stack([breadth, depth])
    curves = [_curve(route, layers, centres, boxes, band)[:, axes] for route in layers.routes]
    corners = (centres - boxes / 2)[: len(sizes), axes]
    return Placement(corners, curves, (centres + boxes / 2).max(axis=0)[axes])


def _page_scale(layers: Layers, sizes: Floats, axes: list[int]) -> float:
    """Estimate how large a page the drawing needs. Turning it must pay well."""
    breadth, depth = sizes[:, axes].T
    along = max((breadth[row] + _SPACING).sum() for row in layers.rows)
    across = sum(depth[row].max() + _LEAST_GAP for row in layers.rows)
    return float((np.array([along, across])[axes] / _PAGE).max()) * (1 + 0.3 * axes[0])


def _along(layers: Layers, breadth: Floats) -> Floats:
    """Keep each layer's order and spacing, with arcs straight and nodes amid their neighbours."""
    count = len(breadth)
    steps = [step for route in layers.routes for step in pairwise(route)]
    pulls = [differences(steps, count)]
    # Long arcs are the ones that the eye loses, so those between waypoints pull hardest.
    weights = [1.0 + 3.0 * (not breadth[a] and not breadth[b]) for a, b in steps]
    for side in (layers.above, layers.below):
        for node in (node for node in range(count) if len(side[node]) > 1):
            ends = differences([(node, other) for other in side[node]], count)
            pulls.append(
                sparse.csr_array(np.full((1, len(side[node])), 1 / len(side[node]))) @ ends
            )
            weights.append(0.6)
    pull, slack = sparse.vstack(pulls), sparse.eye_array(len(weights))
    beside = [pair for row in layers.rows for pair in pairwise(row)]
    apart = [(breadth[a] + breadth[b]) / 2 + _SPACING for a, b in beside]
    matrix = sparse.block_array(
        [
            [sparse.eye_array(count), None],
            [differences(beside, count), None],
            [pull, slack],
            [-pull, slack],
        ],
        format="csr",
    )
    at_least = np.concatenate([breadth / 2, apart, np.zeros(2 * len(weights))])
    leftwards = np.full(count, 0.05 / count)
    return LinearProgram(matrix, at_least, np.inf).vertex(np.append(leftwards, weights))[:count]


def _across(layers: Layers, depth: Floats, along: Floats) -> tuple[Floats, Floats]:
    """Return the middle of each node's layer, and that layer's depth."""
    middle, band, start = np.zeros(len(depth)), np.zeros(len(depth)), 0.0
    for row in layers.rows:
        band[row] = depth[row].max()
        middle[row] = start + band[row] / 2
        run = max((abs(along[n] - along[m]) for n in row for m in layers.below[n]), default=0.0)
        start += band[row[0]] + min(_LEAST_GAP + _GAP_PER_RUN * run, _GREATEST_GAP)
    return middle, band


def _curve(
    route: list[int], layers: Layers, centres: Floats, boxes: Floats, band: Floats
) -> Floats:
    """Cross each layer straight, and bend only in the gaps between layers."""

    def port(node: int, other: int, side: list[list[int]]) -> float:
        others = centres[side[node], 0]
        spacing = min(_PORT_SPACING, boxes[node, 0] / (len(others) + 1))
        return centres[node, 0] + spacing * (
            (others < centres[other, 0]).sum() - (len(others) - 1) / 2
        )

    parent, child = route[0], route[-1]
    along = centres[route, 0]
    along[0], along[-1] = port(parent, route[1], layers.below), port(child, route[-2], layers.above)
    enters, leaves = centres[route, 1] - band[route] / 2, centres[route, 1] + band[route] / 2
    enters[0] = centres[parent, 1] + boxes[parent, 1] / 2
    enters[-1] -= ARROW
    leaves[-1] = centres[child, 1] - boxes[child, 1] / 2
    knots = np.column_stack([along.repeat(2), np.column_stack([enters, leaves]).ravel()])
    points = [knots[0]]
    for start, end in pairwise(knots):
        halfway = (start[1] + end[1]) / 2
        points += [(start[0], halfway), (end[0], halfway), end]
    return np.array(points)
