"""Least expectations at the end of a line of descent, where nothing else is observed.

For a variable x with parent u, E f(x) = sum over u of P(u) E[f | u]. The weights P(u) are not
negative and the rows are free of each other, so each row minimises E[f | u] by itself. That gives a
gamble on the parent, and so on upwards. No set is listed, so this suits any number of states.

An expectation is at least its gamble's least value. So the walk can stop once the gamble is nearly
constant, which is soon on a chain that mixes.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints, starts
from credalnet._jit import kernel
from credalnet.inference.bounds.trees.boxes import descending
from credalnet.inference.bounds.trees.steps import Operation, Tree
from credalnet.polytopes.intervals import NARROW, ROUNDING


class Ancestry(NamedTuple):
    """Tables of intervals, each with at most one parent.

    Attributes
    ----------
    parent, table, first : shape (variables,)
        Its parent or -1, its first entry, and its place in `marginals`.
    marginals : the centre's distribution of each variable in turn
    """

    parent: Ints
    table: Ints
    first: Ints
    marginals: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, tree: Tree) -> tuple[Ancestry, set[int]]:
        """Return the lines, and the steps whose messages come down one with no evidence."""
        problem, first = tree.problem, starts(tree.problem.sizes)
        parent, table = np.full((2, len(problem.sizes)), -1)
        marginals, ranges = np.zeros(first[-1]), problem.upper - problem.lower
        # The mass left in a row cannot show a tiny range.
        is_unfit = (ranges > 0) & (ranges < NARROW)
        is_unfit[: len(problem.source)] |= np.isin(problem.source, [*problem.snapshot.vertices_at])
        served: set[int] = set()
        for number, step in enumerate(tree.steps):
            if len(step.inputs) > 1 or not served.issuperset(step.inputs):
                continue
            if step.kind is Operation.SEND and step.factors[0].child == step.variable:
                (factor,), variable = step.factors, step.variable
                span = problem.span_of(factor)
                if is_unfit[span].any():
                    continue
                above = np.ones(1)
                if step.inputs:
                    parent[variable] = at = factor.scope[0]
                    above = marginals[first[at] : first[at + 1]]
                rows = problem.centre[span].reshape(len(above), -1)
                marginals[first[variable] : first[variable + 1]] = above @ rows
                table[variable] = span.start
            elif not step.is_stored:
                continue
            served.add(number)
        return cls(parent, table, first, marginals, problem.lower, problem.upper), served


@kernel
def forecast(
    lines: Ancestry, variable: int, gamble: Floats, tol: float, share: float, entries: Floats
) -> tuple[float, float]:
    """Return a guaranteed and an attained least expectation, and write its tables into `entries`.

    The two differ by at most `tol`, and by at most a `share` of their size. Tables above those that
    are written are at the centre.
    """
    while True:
        least, most, mean = math.inf, -math.inf, 0.0
        for state in range(len(gamble)):
            least, most = min(least, gamble[state]), max(most, gamble[state])
            mean += gamble[state] * lines.marginals[lines.first[variable] + state]
        if most - least <= min(tol, share * min(abs(least), abs(most))):
            return least, mean
        order, parent = descending(gamble, -1.0), lines.parent[variable]
        means = np.zeros(lines.first[parent + 1] - lines.first[parent] if parent >= 0 else 1)
        for row in range(len(means)):
            start, spare = lines.table[variable] + row * len(gamble), 1.0
            for state in range(len(gamble)):
                spare -= lines.lower[start + state]
            for state in order:
                low, high = lines.lower[start + state], lines.upper[start + state]
                entry = high if high - low <= spare + ROUNDING else low + spare
                entries[start + state] = entry = entry if spare > ROUNDING else low
                spare -= entry - low
                means[row] += entry * gamble[state]
        if parent < 0:
            return means[0], means[0]
        variable, gamble = parent, means
