"""Listing the vertices of a polytope, in exact arithmetic.

This is the double description method (Motzkin and others, 1953): start from a simplex for each
row, and cut by one inequality at a time. A cut keeps the vertices inside it, and adds one where it
crosses an edge. Points are tuples of integers, so a tie is a tie and a tiny entry keeps its digits.
On the sets that have few enough vertices to list, that is also faster than arrays of floats.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from credalnet._arrays import Floats
from credalnet.polytopes.exact.rational import PLAYS, Inequality, RationalSet, Row
from credalnet.polytopes.hulls import extreme_points, without_repeats
from credalnet.polytopes.intervals import FINE, interval_vertices, tighten

if TYPE_CHECKING:
    from credalnet.polytopes.polytope import Polytope

Point: TypeAlias = tuple[int, ...]
"""A positive denominator, and then the numerator of each coordinate."""

_MAX_BITS = 2e9
"""The listing is given up once all the points that it has made hold this much."""

_MAX_CROSSINGS = 300_000
"""Of a lone hull of four states. Each further state makes sorting them out ten times as dear."""

_INNER_POINTS = 10
"""Cuts of hulls may make so many times more points than are wanted, since most lie inside."""

_NEAR = int(0.5 / PLAYS[0])

_FEW = 24
"""Among so many points, the inner ones cost less than finding them."""

_MAX_SIFTED_DIMENSION = 5
"""Beyond this, the hull of a few hundred points takes a second, and cannot be cut short."""


class _TooManyVertices(Exception):
    pass


def vertices_of(polytope: Polytope, limit: int) -> Floats | None:
    """List the vertices, shape (vertices, entries).

    Return None if that takes more than `limit` points, or if the set is empty or unbounded. Some
    inner points may be listed too, if a row was given by vertices or a number was rounded.
    """
    if _is_plain_row(polytope):
        return interval_vertices(*tighten(polytope.lower, polytope.upper), limit)
    stated = RationalSet.of(polytope)
    try:
        for play in (None, *PLAYS):
            shape = _shape_of(stated.loosened(play) if play else stated, limit)
            if shape.points:
                break
        else:
            return None
    except _TooManyVertices:
        return None
    points = shape.as_floats()[:, np.argsort(list(shape.place))]
    is_worth_sifting = len(points) > _FEW and shape.dimension <= _MAX_SIFTED_DIMENSION
    has_inner_points = polytope.hulls or (shape.was_grazed and is_worth_sifting)
    points = points[extreme_points(points) if has_inner_points else without_repeats(points)]
    return points.clip(polytope.lower, polytope.upper) if len(points) <= limit else None


def _is_plain_row(polytope: Polytope) -> bool:
    """Whether it is one distribution within intervals, none so tiny that floats would blur it."""
    if polytope.totals.tolist() != [1.0] or len(polytope.at_most) or polytope.hulls:
        return False
    lower, upper = polytope.lower.tolist(), polytope.upper.tolist()
    slacks = [1 - sum(lower), sum(upper) - 1]
    widths = [high - low for low, high in zip(lower, upper, strict=True)]
    sizes = [*lower, *(1 - high for high in upper), *widths, *slacks]
    return all(size == 0 or size > FINE for size in sizes)


def _shape_of(stated: RationalSet, limit: int) -> _Shape:
    """Cut by each inequality in turn, taking in a row only when one needs it."""
    row_of = {entry: number for number, row in enumerate(stated.rows) for entry in row.entries}
    waiting = dict(enumerate(stated.rows))
    if len(waiting) == 1 and waiting[0].vertices:
        shape = _row_shape(waiting.pop(0), 3 * limit, _LoneHull)
    else:
        limit *= _INNER_POINTS if any(row.vertices for row in stated.rows) else 1
        shape = _Shape((), [[]], limit)
    # Rounded inequalities come last, as only they can yield to the others.
    for inequality in sorted(
        stated.inequalities, key=lambda each: (each.is_rounded, max(each.terms, default=0))
    ):
        for number in sorted({row_of[entry] for entry in inequality.terms} & waiting.keys()):
            shape.join(_row_shape(waiting.pop(number), limit))
        shape.impose(inequality)
    for row in waiting.values():
        shape.join(_row_shape(row, limit))
    return shape


def _row_shape(row: Row, limit: int, kind: type[_Shape] | None = None) -> _Shape:
    if row.vertices:
        outermost = extreme_points(np.array(row.vertices, float))
        shape = (kind or _Shape)(row.entries, [row.vertices[at] for at in outermost], limit)
    elif row.total is not None:
        shape = _Shape(row.entries, _enclosing_simplex(row, row.total, limit), limit)
    else:
        shape = _Shape((), [[]], limit)
        for entry, low, high in zip(row.entries, row.lower, row.upper, strict=True):
            if high is None:
                raise _TooManyVertices
            shape.join(_Shape([entry], [[end] for end in {low.value, high.value}], limit))
    for bound in row.bounds():
        shape.impose(bound)
    return shape


def _enclosing_simplex(row: Row, total: Fraction, limit: int) -> list[list[Fraction]]:
    """Return the simplex that a row's lower bounds cut out, or its upper ones if it is smaller."""
    lower = [low.value for low in row.lower]
    upper = [total if high is None else high.value for high in row.upper]
    spare, excess = total - sum(lower), sum(upper) - total
    if spare < 0 or excess < 0:
        return []
    base, step = (upper, -excess) if excess < min(spare, *upper) else (lower, spare)
    free = [at for at in range(len(base)) if step and lower[at] != upper[at]]
    if len(free) > limit:
        raise _TooManyVertices
    return [[*base[:at], base[at] + step, *base[at + 1 :]] for at in free] or [base]


class _Shape:
    """A polytope as its vertices, and the faces on which each one lies.

    It starts as the simplex of weights on some corners. If those are affinely dependent, as a
    hull's may be, its points are the images of that simplex's vertices, and still span the set.

    Attributes
    ----------
    place : mapping from each entry to its position in a point
    faces : for each point, a bit for each inequality that is tight there
    was_grazed : whether a cut passed a vertex within rounding, which may split a face in two
    """

    def __init__(
        self, entries: Iterable[int], corners: Sequence[Sequence[Fraction]], limit: int
    ) -> None:
        self.place = {entry: position for position, entry in enumerate(entries, 1)}
        self._limit, self._bits, self.was_grazed = limit, 0.0, False
        self._start_from([_integers([Fraction(1), *corner]) for corner in corners])

    def _start_from(self, points: list[Point]) -> None:
        self.points, self._face_count, self.dimension = points, len(points), len(points) - 1
        self.faces = [(1 << len(points)) - 1 - (1 << number) for number in range(len(points))]

    def as_floats(self) -> Floats:
        return np.array([[x / point[0] for x in point[1:]] for point in self.points])

    def join(self, other: _Shape) -> None:
        """Become the product with a shape on other entries."""
        self._allow(len(self.points) * len(other.points))
        self.points = [_joined(mine, theirs) for mine in self.points for theirs in other.points]
        self.faces = [a | b << self._face_count for a in self.faces for b in other.faces]
        self.place |= {entry: len(self.place) + at for entry, at in other.place.items()}
        self._face_count += other._face_count
        self.dimension += other.dimension

    def _allow(self, count: int) -> None:
        if self.points:
            self._bits += count * len(self.place) * (256 + self.points[0][0].bit_length())
        if count > self._limit or self._bits > _MAX_BITS:
            raise _TooManyVertices

    def impose(self, inequality: Inequality) -> None:
        """Cut by an inequality.

        Rounding must not decide the shape, as it would if p <= q / 3 and q <= 3 * p left only 0.
        So a rounded inequality is skipped if it cuts off no more than its play, and is loosened if
        it would leave no more than that. Both can only widen the set.
        """
        terms = self._terms(inequality)
        excess = self._values(terms)
        if max(excess, default=0) <= 0:
            return
        if inequality.is_rounded and self._is_near_a_vertex(terms, excess):
            loose = self._values(self._terms(inequality.loosened(PLAYS[0])))
            if max(loose) <= 0:
                return
            tight = self._values(self._terms(inequality.loosened(-PLAYS[0])))
            grazed = [a for a, b, c in zip(excess, loose, tight, strict=True) if a and b <= 0 <= c]
            self.was_grazed |= bool(grazed)
            if min(tight) >= 0 and max(grazed, default=0) > 0:
                excess = loose
        self._cut(excess)

    def _terms(self, inequality: Inequality) -> list[tuple[int, int]]:
        """Write a multiple of the excess over the limit, as positions in a point and weights."""
        weights = _integers([inequality.limit.value, *(a.value for a in inequality.terms.values())])
        places = map(self.place.__getitem__, inequality.terms)
        return [(0, -weights[0]), *zip(places, weights[1:], strict=True)]

    def _values(self, terms: list[tuple[int, int]]) -> list[int]:
        return [sum([point[at] * weight for at, weight in terms]) for point in self.points]

    def _is_near_a_vertex(self, terms: list[tuple[int, int]], excess: list[int]) -> bool:
        sizes = self._values([(at, abs(weight)) for at, weight in terms])
        return any(0 < abs(a) * _NEAR <= size for a, size in zip(excess, sizes, strict=True))

    def _cut(self, excess: list[int]) -> None:
        face = 1 << self._face_count
        kept = [at for at, amount in enumerate(excess) if amount <= 0]
        points = [self.points[at] for at in kept]
        faces = [self.faces[at] | (0 if excess[at] else face) for at in kept]
        edges = list(self._crossed_edges(excess))
        self._allow(len(points) + len(edges))
        for near, far in edges:
            points.append(self._crossing(near, far, excess))
            faces.append(self.faces[near] & self.faces[far] | face)
        self.points, self.faces, self._face_count = points, faces, self._face_count + 1

    def _crossing(self, near: int, far: int, excess: list[int]) -> Point:
        a, b = excess[far], -excess[near]
        point = [a * x + b * y for x, y in zip(self.points[near], self.points[far], strict=True)]
        divisor = math.gcd(*point)
        return tuple([x // divisor for x in point])

    def _crossed_edges(self, excess: list[int]) -> Iterator[tuple[int, int]]:
        """Yield the edges from a vertex inside a cut to one outside.

        Two vertices span an edge just if no third lies on all the faces that they share. That
        takes at least dimension - 1 faces, which suffice if one of the two lies on only one more.
        """
        faces, needed = self.faces, self.dimension - 1
        outside = [(far, faces[far]) for far, amount in enumerate(excess) if amount > 0]
        members: list[int] = []
        for near in (at for at, amount in enumerate(excess) if amount < 0):
            own = faces[near]
            neighbours = [far for far, its in outside if (own & its).bit_count() >= needed]
            if neighbours and own.bit_count() > self.dimension:
                members = members or _transposed(faces, self._face_count)
                neighbours = [far for far in neighbours if _on_all(members, own & faces[far]) == 2]
            yield from ((near, far) for far in neighbours)


class _LoneHull(_Shape):
    """One row that was given by vertices. Each cut starts afresh from those that remain."""

    def _cut(self, excess: list[int]) -> None:
        kept = [at for at, amount in enumerate(excess) if amount <= 0]
        inside = [at for at in kept if excess[at]]
        outside = [at for at, amount in enumerate(excess) if amount > 0]
        if len(inside) * len(outside) * 10 ** min(max(len(self.place) - 4, 0), 3) > _MAX_CROSSINGS:
            raise _TooManyVertices
        pairs = list(itertools.product(inside, outside))
        if pairs:
            # Floats are enough to choose the crossings that are worth computing.
            points, (near, far) = self.as_floats(), np.array(pairs).T
            exact = [Fraction(abs(a), p[0]) for a, p in zip(excess, self.points, strict=True)]
            heights = (np.array(exact) / max(exact)).astype(float)[:, None]
            a, b = heights[far], heights[near]
            pairs = [
                pairs[at] for at in extreme_points((a * points[near] + b * points[far]) / (a + b))
            ]
        self._allow(len(kept) + len(pairs))
        crossings = [self._crossing(near, far, excess) for near, far in pairs]
        self._start_from([self.points[at] for at in kept] + crossings)


def _transposed(faces: list[int], count: int) -> list[int]:
    """Return for each face a bit for each point on it, and last the bits of all the points."""
    digits = [f"{each | 1 << count:b}"[::-1] for each in faces]
    return [int("".join(column), 2) for column in zip(*digits, strict=True)]


def _on_all(members: list[int], faces: int) -> int:
    """Count the points that lie on all of some faces."""
    common = members[-1]
    while faces:
        face = faces.bit_length() - 1
        common &= members[face]
        faces ^= 1 << face
    return common.bit_count()


def _integers(numbers: Sequence[Fraction]) -> Point:
    """Multiply fractions by their least common denominator."""
    common = math.lcm(*[number.denominator for number in numbers])
    return tuple([number.numerator * (common // number.denominator) for number in numbers])


def _joined(first: Point, second: Point) -> Point:
    common = math.lcm(first[0], second[0])
    a, b = common // first[0], common // second[0]
    return (*(first if a == 1 else [a * x for x in first]), *[b * x for x in second[1:]])
