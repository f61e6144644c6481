"""Convex hulls of points. Qhull proposes, and nothing is lost if it is wrong."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from credalnet._arrays import Bools, Floats, Ints
from credalnet.errors import LimitError
from credalnet.polytopes.exact.rational import LAST_BITS
from credalnet.polytopes.intervals import FINE

if TYPE_CHECKING:
    from scipy.spatial import ConvexHull

_SAME = 2.0**-40
"""Two numbers count as one if they differ by this share of their size, about 1e-12."""

_INSIDE = 1e-10
"""A mixture stands for a point if it gives each coordinate to within this share."""

_DEEP = 0.999
"""A point at this share of the way from a hull's middle to its surface is far from rounding."""

_FLAT = 1e-13
"""Points are flat in a direction in which they are thinner than this, in their own units."""

_THIN = 1e-6
"""The facets of a hull that is thinner than this meet at angles that rounding blurs."""

_MAX_DIMENSION = 6
_MAX_FACETS = 2_000_000
_PAIRS_AT_ONCE = 200_000


def constraints_of(vertices: Floats) -> tuple[Floats, Floats, Floats]:
    """Describe the convex hull of distributions as ``at_least <= matrix @ p <= at_most``.

    That p sums to 1 is left implied. A flat hull gets a pair of sides for each missing dimension.
    Each side is measured on the vertices and rounded outwards, so none of them is ever cut off.

    Parameters
    ----------
    vertices : shape (vertices, states)

    Returns
    -------
    matrix, at_least, at_most
    """
    from scipy.linalg import null_space

    greatest = vertices.max(axis=0)
    units = np.where((greatest > 0) & (greatest < FINE), greatest, 1.0)
    coordinates, axes, extent = _span(vertices / units)
    across = null_space(np.vstack([axes, units])).T
    normals = [_facet_normals(coordinates, axes, extent)]
    if (thick := extent > _THIN).any() and not thick.all():
        # The prism over a thin hull adds little to it, and keeps its rim in place.
        normals += [_facet_normals(coordinates[:, thick], axes[thick], extent[thick])]
        normals += [axes[~thick], -axes[~thick]]
    matrix = np.vstack([across, *normals]) / units
    matrix /= np.abs(matrix).max(axis=1, keepdims=True)
    values = vertices @ matrix.T
    rounding = (len(units) + 2) * LAST_BITS * (vertices @ np.abs(matrix).T)
    is_flat = np.arange(len(matrix)) < len(across)
    at_least = np.where(is_flat, (values - rounding).min(axis=0), -np.inf)
    return matrix, at_least, (values + rounding).max(axis=0)


def _facet_normals(coordinates: Floats, axes: Floats, extent: Floats) -> Floats:
    if len(axes) < 2:
        return np.vstack([axes, -axes])
    planes = _hull(coordinates).equations
    # Qhull cuts a facet into simplices, which all lie in one plane.
    distinct = np.unique(planes.round(10), axis=0, return_index=True)[1]
    return planes[distinct, :-1] / extent @ axes


def without_repeats(points: Floats) -> Ints:
    """Return the indices of the points that are no earlier one, but for their last few digits."""
    fraction, exponent = np.frexp(points + 0.0)
    rounded = np.ldexp(np.rint(fraction / _SAME) * _SAME, exponent)
    first: dict[bytes, int] = {}
    for index, point in enumerate(rounded):
        first.setdefault(point.tobytes(), index)
    return np.array(list(first.values()), np.int64)


def extreme_points(points: Floats) -> Ints:
    """Return the indices of some points whose convex hull holds them all.

    A point is dropped only if it is shown to lie in the hull of those kept, to ten digits of each
    coordinate, however tiny. As a rule that leaves just the vertices, if the points span at most
    six dimensions. Beyond that, where hulls cost too much, only repeats are dropped.
    """
    points = np.asfortranarray(points)  # Several times faster for sums over many short rows.
    size = np.abs(points).max(axis=0)
    coordinates, axes, _ = _span(points / np.where(size > 0, size, 1.0))
    if not 0 < len(axes) <= min(_MAX_DIMENSION, len(points) - 2):
        return without_repeats(points)
    if len(axes) == 1:
        facets = np.array([[coordinates.argmin()], [coordinates.argmax()]])
        planes = np.column_stack([[-1.0, 1.0], -np.abs(coordinates[facets[:, 0], 0])])
    else:
        try:
            hull = _hull(coordinates)
        except LimitError:
            return without_repeats(points)
        facets, planes = hull.simplices, hull.equations
    is_kept = np.zeros(len(points), bool)
    is_kept[facets] = True
    surface, others = _Surface(points, coordinates, facets, planes), np.flatnonzero(~is_kept)
    others = others[~surface.are_deep(others)]
    if not len(others):
        return np.flatnonzero(is_kept)
    for chunk in surface.chunks(others):
        is_kept[chunk] = ~surface.are_mixtures(chunk)
    kept = np.flatnonzero(is_kept)
    return kept[without_repeats(points[kept])] if is_kept[others].any() else kept


class _Surface:
    """The simplices that Qhull puts around some points, as seen from the mean of their corners.

    The *reach* of a point on a simplex is 0 at that mean, and 1 in the simplex's plane.
    """

    def __init__(self, points: Floats, coordinates: Floats, facets: Ints, planes: Floats) -> None:
        corners = np.unique(facets)
        middle = coordinates[corners].mean(axis=0)
        self._points, self._facets, self._mean = points, facets, points[corners].mean(axis=0)
        # A coordinate with both signs is a difference, which is no better than its largest value.
        self._least_size = np.abs(points[corners]).max(axis=0) * (points[corners].min(axis=0) < 0)
        self._spokes = coordinates - middle
        depths = -(planes[:, :-1] @ middle + planes[:, -1])
        self._normals = planes[:, :-1] / np.where(depths > 0, depths, np.nan)[:, None]

    def chunks(self, asked: Ints) -> list[Ints]:
        step = max(_PAIRS_AT_ONCE // len(self._facets), 1)
        return [asked[first : first + step] for first in range(0, len(asked), step)]

    def are_deep(self, asked: Ints) -> Bools:
        """Mark the points that lie well inside.

        The surface is closed, so the ray through a point meets some simplex. If that lies in its
        plane and the point's reach on it is below 1, the point comes first, and so is a mixture.
        """
        own = np.einsum("fvd,fd->fv", self._spokes[self._facets], self._normals)
        if not (own > (1 + _DEEP) / 2).all():
            return np.zeros(len(asked), bool)
        spokes = self._spokes[asked]
        steepest = np.square(self._normals).sum(axis=1).max()
        is_deep = np.einsum("pd,pd->p", spokes, spokes) * steepest < _DEEP**2
        spokes, normals = spokes.astype(np.float32), self._normals.astype(np.float32)
        for chunk in self.chunks(np.flatnonzero(~is_deep)):
            is_deep[chunk] = (normals @ spokes[chunk].T).max(axis=0) < _DEEP
        return is_deep

    def are_mixtures(self, asked: Ints) -> Bools:
        """Try to write points as mixtures of the mean and the simplex that lies behind them.

        Whatever gave the weights, if they are not negative, sum to 1 and reproduce a point, then it
        lies in the corners' hull.
        """
        points, reach = self._points, self._spokes[asked] @ self._normals.T
        # The simplices of one facet tie, and any of them may be the one.
        which, behind = np.nonzero(reach >= reach.max(axis=1, keepdims=True) - 1e-9)
        corners, asked_at = self._facets[behind], asked[which]
        bases = self._spokes[corners].transpose(0, 2, 1)
        with np.errstate(all="ignore"):
            bases[~(np.abs(np.linalg.det(bases)) > 0)] = np.eye(corners.shape[1])
            weights = np.linalg.solve(bases, self._spokes[asked_at, :, None])[..., 0]
            weights = np.column_stack([weights, 1 - weights.sum(axis=1)])
            weights[weights < _SAME] = 0.0
            weights /= weights.sum(axis=1, keepdims=True)
            mixed = np.einsum("pv,pvs->ps", weights[:, :-1], points[corners])
            mixed += weights[:, -1:] * self._mean
        allowed = _INSIDE * np.maximum(np.abs(points[asked_at]), self._least_size)
        is_shown = (np.abs(mixed - points[asked_at]) <= allowed).all(axis=1)
        return np.bincount(which[is_shown], minlength=len(asked)) > 0


def _span(points: Floats) -> tuple[Floats, Floats, Floats]:
    """Return coordinates of unit spread in the points' affine span, its axes and their extents."""
    coordinates, extent, axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    coordinates = np.asfortranarray(coordinates)
    real = np.abs(coordinates).max(axis=0) * extent > _FLAT
    return coordinates[:, real], axes[real], extent[real]


def _hull(coordinates: Floats) -> ConvexHull:
    from scipy.spatial import ConvexHull, QhullError

    count, dimension = coordinates.shape
    # McMullen's upper bound on the facets is far too gloomy in few dimensions.
    if dimension > 8 and math.comb(count - dimension // 2, dimension // 2) > _MAX_FACETS:
        raise LimitError(
            f"a set with {count} vertices in {dimension} dimensions may have too many faces "
            "to write as constraints"
        )
    try:
        return ConvexHull(coordinates, qhull_options="Qt Qx Q12" if dimension > 4 else "Qt Q12")
    except QhullError:
        raise LimitError(
            f"a set with {count} vertices in {dimension} dimensions is too nearly degenerate "
            "to write as constraints"
        ) from None
