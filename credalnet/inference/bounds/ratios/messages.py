"""Tables that are known up to scale, and how to multiply and sum them.

A posterior does not change when a likelihood is multiplied by a constant. With many findings the
lower and the upper bound on a likelihood lie far apart, but mostly by such a constant. So a message
also bounds the ratio of any two of its cells that differ in one variable, within one network.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._jit import clock
from credalnet.inference.bounds.meter import STOP
from credalnet.inference.bounds.ratios import products, sums
from credalnet.inference.bounds.ratios.fibres import TINY, Ends, Terms

Scope: TypeAlias = tuple[int, ...]

_NO_RATIOS, _NO_PAIRS = np.empty((0, 0, 0)), np.empty((0, 0, 0, 0, 0))
_CACHED_CELLS = 4_096


class CutShort(Exception):
    """The time is up, or the search was stopped."""


class RatioMessage(NamedTuple):
    """What holds in every network of a table M >= 0, whose cells run over `scope`.

    Attributes
    ----------
    low, high : shape (cells,)
        Bounds on a fixed multiple of M. Each is 0 or at least `TINY`, and at most 1.
    ratios : mapping from variable to shape (cells, its states)
        M(cell) <= ratio * M(cell with the variable in that state). An infinite ratio says nothing.
        For a variable that is left out, `low` and `high` imply the ratios.
    means : shape (cells, n), or None
        If the targets were among the factors of M: upper bounds on the expectations of n gambles,
        given a cell and the evidence in M. They hold wherever M is positive.
    """

    scope: Scope
    low: Floats
    high: Floats
    ratios: Mapping[int, Floats]
    means: Floats | None = None

    @classmethod
    def between(cls, scope: Scope, low: Floats, high: Floats) -> RatioMessage:
        """Return the message of a table whose cells lie between two bounds."""
        message = cls(scope, low.copy(), high.copy(), {})
        products.rescale(message.low, message.high)
        return message


class Table(NamedTuple):
    """A variable's rows of intervals, each of shape (rows, states), and its parents.

    If the rows are linked, `pairs` has for each parent the corners of what a row can be together
    with that of each state of the parent: shape (rows, parent's states, corners, 2, states).
    """

    parents: Scope
    rows: Ends
    pairs: Mapping[int, Floats]

    def as_message(self, variable: int) -> RatioMessage:
        low, high = (ends.ravel() for ends in self.rows)
        ratios = {}
        for parent, pairs in self.pairs.items():
            with np.errstate(all="ignore"):
                most = np.fmax.reduce(pairs[..., 0, :] / pairs[..., 1, :], axis=2, initial=TINY)
            ratios[parent] = np.ascontiguousarray(most.transpose(0, 2, 1)).reshape(len(low), -1)
        return RatioMessage.between((*self.parents, variable), low, high)._replace(ratios=ratios)


class Algebra:
    """The operations on the messages of one problem.

    Parameters
    ----------
    sizes : the number of states of each variable
    tracked : the variables along which ratios are kept
    meter, deadline : an operation raises `CutShort` at the meter's flag, or after the deadline
    """

    def __init__(
        self, sizes: Sequence[int], tracked: Collection[int], meter: Ints, deadline: float
    ) -> None:
        self.sizes, self.tracked = sizes, tracked
        self._meter, self._deadline = meter, deadline

    def extended(self, size: int) -> Algebra:
        """Return the algebra with one more variable, the last, along which no ratios are kept."""
        return Algebra([*self.sizes, size], self.tracked, self._meter, self._deadline)

    def cells_in(self, part: Scope, scope: Scope) -> Ints:
        """For each cell over a scope, return the cell over some of its variables."""
        strides, stride = {}, 1
        for variable in reversed(part):
            strides[variable], stride = stride, stride * self.sizes[variable]
        axes = tuple([(self.sizes[variable], strides.get(variable, 0)) for variable in scope])
        is_small = math.prod([size for size, _ in axes]) <= _CACHED_CELLS
        return _cached_offsets(axes) if is_small else _offsets(axes)

    def multiply(self, factors: Sequence[RatioMessage], scope: Scope | None = None) -> RatioMessage:
        """Multiply messages, over their own variables or over `scope`, which holds them."""
        product = _Product(self, factors, joined(factors) if scope is None else scope)
        ratios = {axis: product.ratios(axis) for axis in product.scope if axis in self.tracked}
        return RatioMessage(product.scope, product.low, product.high, ratios, product.means)

    def ratios_along(self, variable: int, message: RatioMessage) -> Floats:
        """Return the message's ratios along a variable of its scope, kept or implied."""
        if variable in message.ratios:
            return message.ratios[variable]
        ratios = np.full((len(message.high), self.sizes[variable]), np.inf)
        products.cap_ratios(ratios, message.low, message.high, self.stride(variable, message.scope))
        return ratios

    def sum_out(
        self,
        variable: int,
        factors: Sequence[RatioMessage],
        table: Table | None = None,
        wanted: Collection[int] | None = None,
    ) -> RatioMessage:
        """Sum the product of some messages over a variable, weighted by its table if one is given.

        The result keeps ratios along the tracked variables, or along those of them `wanted`.
        """
        states = self.sizes[variable]
        table = table or Table((), Ends(*np.full((2, 1, states), 1 / states)), {})
        others = tuple([each for each in joined(factors) if each != variable])
        scope = (*others, *[parent for parent in table.parents if parent not in others])
        product = _Product(self, factors, (*others, variable))
        job = self._prepare(product, table, scope)
        cells, by_fibre = len(job.row_of), (*job.values.low.shape, -1)
        low, high = np.empty((2, cells))
        sums.bound_values(job, Ends(low, high))
        products.rescale(low, high)
        means = None
        if product.means is not None:
            means = np.empty((cells, product.means.shape[1]))
            sums.bound_means(job, product.means.reshape(by_fibre), means)
        ratios = {}
        for axis in scope:
            if axis in self.tracked and (wanted is None or axis in wanted):
                below = product.ratios(axis).reshape(by_fibre) if axis in others else _NO_RATIOS
                ratios[axis], stride = np.empty((cells, self.sizes[axis])), self.stride(axis, scope)
                sums.bound_ratios(
                    job, below, table.pairs.get(axis, _NO_PAIRS), stride, ratios[axis]
                )
                products.cap_ratios(ratios[axis], low, high, stride)
        self.heed_limits()
        return RatioMessage(scope, low, high, ratios, means)

    def heed_limits(self) -> None:
        if self._meter[STOP] or clock() > self._deadline:
            raise CutShort

    def _prepare(self, product: _Product, table: Table, scope: Scope) -> sums.Sum:
        """Cut a product into fibres along its last variable, and enclose each in a box."""
        *others, variable = product.scope
        states = self.sizes[variable]
        values = Ends(product.low.reshape(-1, states), product.high.reshape(-1, states))
        within, boxes = _NO_RATIOS, values
        # Without kept ratios the bounds on the values say all that is known, and serve as boxes.
        if any(variable in factor.ratios for factor in product.factors):
            within = product.ratios(variable).reshape(-1, states, states)
            boxes = Ends(*np.empty((2, *values.low.shape)))
        places = self.cells_in(tuple(others), scope), self.cells_in(table.parents, scope)
        box, terms = Ends(*np.empty((2, states))), Terms(*np.empty((6, states)))
        job = sums.Sum(values, within, boxes, box, table.rows, *places, terms, self._meter)
        sums.enclose_fibres(job)
        return job

    def marginal(
        self, factors: Sequence[RatioMessage], keep: Scope, with_ratios: bool
    ) -> RatioMessage:
        """Sum all other variables out of a product, with or without the ratios on those kept."""
        factors, rest = list(factors), set(joined(factors)).difference(keep)
        for variable in sorted(rest, key=lambda each: (-self.sizes[each], -each)):
            rest.remove(variable)
            holding = [factor for factor in factors if variable in factor.scope]
            factors = [factor for factor in factors if variable not in factor.scope]
            factors.append(self.sum_out(variable, holding, None, None if with_ratios else rest))
        return self.multiply(factors, keep)

    def along(self, variable: int, scope: Sequence[int]) -> Ints:
        """For each cell, list those that have each state of one variable in place of its own."""
        stride, size = self.stride(variable, scope), self.sizes[variable]
        cells = np.arange(math.prod([self.sizes[each] for each in scope]))[:, None]
        return cells + (np.arange(size) - cells // stride % size) * stride

    def stride(self, variable: int, scope: Sequence[int]) -> int:
        """Return the cells from one state of a variable to the next."""
        return math.prod([self.sizes[later] for later in scope[scope.index(variable) + 1 :]])


class _Product:
    """Some messages multiplied over one scope. Its ratios are large, so each is made on demand."""

    def __init__(self, algebra: Algebra, factors: Sequence[RatioMessage], scope: Scope) -> None:
        self.factors, self.scope, self._algebra = factors, scope, algebra
        self._cells = [algebra.cells_in(factor.scope, scope) for factor in factors]
        self.low, self.high = np.ones((2, math.prod([algebra.sizes[each] for each in scope])))
        self.means = None
        for factor, cells in zip(factors, self._cells, strict=True):
            products.multiply_bounds(self.low, self.high, factor.low, factor.high, cells)
            if factor.means is not None:
                self.means = factor.means[cells]

    def ratios(self, variable: int) -> Floats:
        ratios = np.ones((len(self.high), self._algebra.sizes[variable]))
        for factor, cells in zip(self.factors, self._cells, strict=True):
            if variable in factor.scope:
                products.multiply_ratios(
                    ratios, self._algebra.ratios_along(variable, factor), cells
                )
        return ratios


def joined(factors: Sequence[RatioMessage], more: Sequence[int] = ()) -> Scope:
    """Return the variables of some messages, and then any `more`."""
    return tuple(dict.fromkeys([*(each for factor in factors for each in factor.scope), *more]))


def _offsets(axes: tuple[tuple[int, int], ...]) -> Ints:
    offsets = np.zeros(1, np.int64)
    for size, stride in axes:
        offsets = (offsets[:, None] + stride * np.arange(size)).ravel()
    return offsets


_cached_offsets = lru_cache(maxsize=2_048)(_offsets)
