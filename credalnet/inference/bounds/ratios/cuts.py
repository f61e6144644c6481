"""Sharpen a bound where a small message parts the network in two.

Above such a cut, every context picks its own table from those that the message allows, though a
real network sends one table to all. The sum of (gamble - level) * joint is linear in that table, so
if it is never negative at the extreme rays of the message's set, it is never negative. The pass
above the cut is therefore run again for each ray, with the ray as a precise table.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats
from credalnet.inference.bounds.ratios.messages import Algebra, RatioMessage, Scope
from credalnet.inference.bounds.ratios.tree import Bucket, Inward

_MAX_CUTS = 8
_MAX_CELLS = 8
_MAX_RAYS = 600
_MAX_WORK = 300_000
"""The cells of the buckets above a cut, times its rays."""


def bounds_at_cuts(inward: Inward) -> Iterator[Floats]:
    """Yield a lower bound on the expectation of each gamble, for the cuts nearest to the root."""
    for cut, message, cells in islice(_cuts(inward), _MAX_CUTS):
        inward.algebra.heed_limits()
        rays = _extreme_rays(inward.algebra, message, min(int(_MAX_WORK / cells), _MAX_RAYS))
        if rays is not None and len(rays) > 1:
            yield _bound_above(inward, cut, message.scope, rays)


def _cuts(inward: Inward) -> Iterator[tuple[Bucket, RatioMessage, float]]:
    """Yield each bucket that sends a small likelihood, with that and the cells above it."""
    sizes, pending = np.array(inward.algebra.sizes, float), [(inward.root, 0.0)]
    for bucket, above in pending:
        cells = above + sizes[[*bucket.scope, bucket.variable]].prod()
        sent = inward.factors[bucket][len(bucket.inputs) :]
        for child, message in zip(bucket.children, sent, strict=True):
            pending.append((child, cells))
            is_small = 1 < len(message.low) <= _MAX_CELLS and message.means is None
            if is_small and (child.children or child.inputs):
                yield child, message, cells


def _extreme_rays(algebra: Algebra, message: RatioMessage, limit: int) -> Floats | None:
    """List the vertices of the message's tables, scaled to sum to 1, unless they are too many."""
    from scipy import sparse

    count = len(message.low)
    unit, rows = np.eye(count), []
    for variable in message.scope:
        others = algebra.along(variable, message.scope)
        for (cell, state), ratio in np.ndenumerate(algebra.ratios_along(variable, message)):
            if (other := others[cell, state]) != cell and ratio < np.inf:
                rows.append(unit[cell] - ratio * unit[other])
    matrix = sparse.csr_array(np.reshape(rows, (-1, count)))
    at_least, at_most = np.full(len(rows), -np.inf), np.zeros(len(rows))
    upper = (message.high > 0).astype(float)
    polytope = polytopes.Polytope(np.array([count]), matrix, at_least, at_most, 0 * upper, upper)
    return polytopes.vertices_of(polytope, limit)


def _bound_above(inward: Inward, cut: Bucket, scope: Scope, rays: Floats) -> Floats:
    """Run the pass from a cut to the root for all rays at once, as the states of a new variable."""
    algebra, bucket = inward.algebra.extended(len(rays)), cut
    message = RatioMessage.between((len(algebra.sizes) - 1, *scope), rays.ravel(), rays.ravel())
    while parent := bucket.parent:
        factors = list(inward.factors[parent])
        factors[len(parent.inputs) + parent.children.index(bucket)] = message
        message, bucket = (
            algebra.sum_out(parent.variable, factors, inward.tables.get(parent)),
            parent,
        )
    assert message.means is not None
    return -message.means[message.high > 0].max(axis=0, initial=-np.inf)
