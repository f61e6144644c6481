"""Sum one variable out of a table that is known through bounds on its values and on its ratios.

The table V(s, x) has a fibre along x for each state s of its other variables. The result is

    M(c) = sum over x of theta(x) * V(s, x),

where each cell c of the result names one fibre s, and one row of intervals for theta.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from credalnet._arrays import Floats, Ints
from credalnet._jit import fused_kernel, inlined, lean_kernel
from credalnet.inference.bounds.meter import STOP
from credalnet.inference.bounds.ratios.fibres import (
    TINY,
    Ends,
    Terms,
    enclose,
    extreme_sum,
    greatest_mean,
    greatest_quotient,
)


class Sum(NamedTuple):
    """One sum, ready to run.

    Attributes
    ----------
    values, boxes : each of shape (fibres, states)
        Bounds on V itself, and for each fibre a box that holds a multiple of it.
    ratios : shape (fibres, states, states)
        The ratios within each fibre. It is empty if `values` say as much, and are the boxes.
    box : room for one box
    rows : each of shape (rows, states)
    fibre_of, row_of : shape (cells of the result,)
    meter : has at `STOP` a flag that another thread may raise
    """

    values: Ends
    ratios: Floats
    boxes: Ends
    box: Ends
    rows: Ends
    fibre_of: Ints
    row_of: Ints
    terms: Terms
    meter: Ints


@inlined
def _at(ranges: Ends, index: int) -> Ends:
    return Ends(ranges.low[index], ranges.high[index])


@lean_kernel
def enclose_fibres(job: Sum) -> None:
    """Find the boxes, with no state favoured."""
    for x in range(len(job.terms.cost)):
        job.terms.cost[x] = 0.0
    for fibre in range(len(job.ratios)):
        enclose(job.ratios[fibre], job.values.high[fibre], job.terms.cost, _at(job.boxes, fibre))


@fused_kernel
def _fit_box(job: Sum, fibre: int, row: Ends, other: Ends) -> None:
    """Write into `job.box` a box for the fibre that suits the quotient to come.

    `terms.n` has about the size of each term. With two states, all boxes are the same.
    """
    terms, size, states = job.terms, job.values.high[fibre], len(job.terms.v)
    if states > 2 and len(job.ratios):
        numerator = denominator = 0.0
        for x in range(states):
            numerator += (row.low[x] + row.high[x]) * terms.n[x]
            denominator += (other.low[x] + other.high[x]) * size[x]
        for x in range(states):
            gain = (row.low[x] + row.high[x]) * terms.n[x] / size[x] if size[x] > 0 else 0.0
            terms.cost[x] = gain - numerator / denominator * (other.low[x] + other.high[x])
        has_gains = abs(numerator) < math.inf and denominator > 0
        if has_gains and enclose(job.ratios[fibre], size, terms.cost, job.box):
            return
    for x in range(states):
        job.box.low[x], job.box.high[x] = job.boxes.low[fibre, x], job.boxes.high[fibre, x]


@lean_kernel
def bound_values(job: Sum, result: Ends) -> None:
    """Bound M itself: each cell picks the row that suits its lower or its upper fibre."""
    for cell in range(len(job.fibre_of)):
        row, fibre = _at(job.rows, job.row_of[cell]), _at(job.values, job.fibre_of[cell])
        result.low[cell] = extreme_sum(row, fibre.low, -1.0, job.terms)[0]
        result.high[cell] = extreme_sum(row, fibre.high, 1.0, job.terms)[0]


@lean_kernel
def bound_means(job: Sum, means: Floats, result: Floats) -> None:
    """Carry upper bounds on conditional expectations, shape (fibres, states, n), through the sum.

    Given a cell c, the expectation is the mean over x of those given (s, x), with the weights
    theta(x) * V(s, x). The scale of the fibre cancels.
    """
    terms = job.terms
    for cell in range(len(job.fibre_of)):
        if job.meter[STOP]:
            return
        fibre = job.fibre_of[cell]
        row, box = _at(job.rows, job.row_of[cell]), _at(job.boxes, fibre)
        for column in range(means.shape[2]):
            for x in range(len(terms.v)):
                is_possible = row.high[x] > 0 and box.high[x] > 0
                terms.slopes[x] = means[fibre, x, column] if is_possible else 0.0
                terms.caps[x] = math.inf if is_possible else 0.0
                terms.n[x] = terms.slopes[x] * job.values.high[fibre, x]
            _fit_box(job, fibre, row, row)
            mean = greatest_mean(terms, row, job.box)
            result[cell, column] = mean if abs(mean) >= TINY else TINY * (mean > 0)


@lean_kernel
def bound_ratios(job: Sum, ratios: Floats, pairs: Floats, stride: int, result: Floats) -> None:
    """Bound M(c) / M(c'), where c' is c with one variable in each of its states in turn.

    Parameters
    ----------
    ratios : shape (fibres, states of x, states of the variable), or empty if V lacks the variable
    pairs : shape (rows, states of the variable, corners, 2, states of x), or empty
        The corners of what the rows of c and c' can be together, if they are linked.
    stride : from one state of the variable to the next, among the cells of the result
    result : shape (cells, states of the variable)
    """
    count = result.shape[1]
    for cell in range(len(job.fibre_of)):
        if job.meter[STOP]:
            return
        own_state = cell // stride % count
        for state in range(count):
            other = cell + (state - own_state) * stride
            result[cell, state] = 1.0
            if other != cell:
                result[cell, state] = _ratio(job, ratios, pairs, cell, other, state)


@fused_kernel
def _ratio(job: Sum, ratios: Floats, pairs: Floats, cell: int, other: int, state: int) -> float:
    """Bound M(cell) / M(other), with both fibres on the scale that puts the other's in its box.

    Then V(s, x) is at most its ratio times v[x]. Where v[x] can vanish that says nothing, so the
    term is also capped, in two ways. The scale of the first fibre is at most what any one state
    allows. And the common scale is at least what the other fibre's lower bounds demand.
    """
    fibre, other_fibre, terms = job.fibre_of[cell], job.fibre_of[other], job.terms
    row, box = _at(job.rows, job.row_of[cell]), _at(job.boxes, fibre)
    other_row, other_box, states = _at(job.rows, job.row_of[other]), job.box, len(terms.v)
    for x in range(states):
        terms.n[x] = job.values.high[fibre, x]
    _fit_box(job, other_fibre, row, other_row)
    most_scale, least_unit = math.inf, 0.0
    for x in range(states):
        terms.slopes[x] = ratios[fibre, x, state] if len(ratios) else 1.0
        if box.low[x] > 0 and terms.slopes[x] < math.inf:
            most_scale = min(most_scale, terms.slopes[x] * other_box.high[x] / box.low[x])
        if other_box.high[x] > 0:
            least_unit = max(least_unit, job.values.low[other_fibre, x] / other_box.high[x])
    for x in range(states):
        if row.high[x] > 0 and box.high[x] > 0:
            terms.caps[x] = min(most_scale * box.high[x], job.values.high[fibre, x] / least_unit)
        else:
            terms.slopes[x] = terms.caps[x] = 0.0
    if job.row_of[cell] == job.row_of[other]:
        return greatest_mean(terms, row, other_box)
    # The claim M(cell) <= ratio * M(other) is linear in two linked rows, so their corners suffice.
    greatest = 0.0
    for corner in range(pairs.shape[2] if len(pairs) else 1):
        if len(pairs):
            both = pairs[job.row_of[cell], state, corner]
            row, other_row = Ends(both[0], both[0]), Ends(both[1], both[1])
        greatest = max(greatest, greatest_quotient(terms, row, other_row, other_box))
    return greatest
