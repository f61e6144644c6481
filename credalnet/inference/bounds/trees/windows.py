"""The surroundings of one target as a small network of their own, for the general search.

What lies beyond is replaced by findings whose likelihoods are the `boxes` of its messages. Every
compatible network then has a match in the window, so a guarantee there holds in the whole. With the
centre's messages for those likelihoods, a value in the window is attained in the whole.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints, starts
from credalnet.inference.bounds.trees.boxes import CENTRE, HIGH, Boxes
from credalnet.inference.bounds.trees.steps import Tree
from credalnet.inference.plan.pruning import Operand
from credalnet.model import Snapshot
from credalnet.model.variables import Variable

FOREIGN, AT_CUT = -1, -2

_LEAST_LOG = -300.0


class Window(NamedTuple):
    """A plain network whose variables are named by their numbers in a tree's problem.

    Attributes
    ----------
    entries : shape (entries,)
        Where the problem holds each one. A box's likelihood has `AT_CUT`, and the rest `FOREIGN`.
    """

    snapshot: Snapshot
    observed: dict[str, list[int]]
    entries: Ints


def can_cut(boxes: Boxes, cuts: list[int]) -> bool:
    """Whether the boxes can leave the logarithms without an underflow."""
    centres = [boxes[cut][CENTRE] - boxes[cut][HIGH].max() for cut in cuts]
    return not any(((-np.inf < centre) & (centre < _LEAST_LOG)).any() for centre in centres)


def window_of(tree: Tree, boxes: Boxes, inside: Iterable[int], cuts: list[int]) -> Window:
    """Build the network for what `Tree.window` returned."""
    builder = _Builder(tree)
    steps = [tree.steps[number] for number in (*inside, *cuts)]
    factors = [factor for step in steps for factor in step.factors]
    tables = {factor.child: factor for factor in factors}
    for variable in sorted({step.variable for step in steps}):
        builder.add_variable(variable, tables.get(variable))
    for factor in factors:
        if factor.child < 0:
            builder.add_finding(factor.scope, *builder.entries_of(factor))
    for cut in cuts:
        likelihoods = np.exp(boxes[cut] - boxes[cut][HIGH].max())
        marks = np.full(likelihoods.shape[1], AT_CUT)
        builder.add_finding((tree.steps[cut].variable,), likelihoods, marks)
    return builder.window()


class _Builder:
    """Gathers the tables of a window. Their values have the rows lower, centre and upper."""

    def __init__(self, tree: Tree) -> None:
        self._problem = tree.problem
        self._variables: dict[str, Variable] = {}
        self._observed: dict[str, list[int]] = {}
        self._vertices: dict[tuple[str, int], Floats] = {}
        self._values: list[Floats] = []
        self._entries: list[Ints] = []

    def entries_of(self, factor: Operand) -> tuple[Floats, Ints]:
        problem, span = self._problem, self._problem.span_of(factor)
        values = np.array([problem.lower[span], problem.centre[span], problem.upper[span]])
        return values, np.arange(span.start, span.stop)

    def add_variable(self, variable: int, table: Operand | None) -> None:
        """Add a variable. If its table is outside the window, it is uniform."""
        whole, name = self._problem.snapshot, str(variable)
        states = whole.variables[self._problem.names[variable]].states
        if table is None:
            uniform = np.full((3, len(states)), 1 / len(states))
            self._add(name, states, (), uniform, np.full(len(states), FOREIGN))
            return
        values, entries = self.entries_of(table)
        self._add(name, states, table.scope[:-1], values, entries)
        for row, entry in enumerate(entries[:: len(states)] if whole.vertices else ()):
            if (points := whole.vertices_at.get(self._problem.source[entry])) is not None:
                self._vertices[name, row] = points

    def add_finding(self, scope: tuple[int, ...], likelihoods: Floats, entries: Ints) -> None:
        name = f"finding {len(self._observed)}"
        self._observed[name] = [1]
        values, marks = np.empty((3, 2 * len(entries))), np.full(2 * len(entries), FOREIGN)
        values[:, ::2], values[:, 1::2], marks[1::2] = 1 - likelihoods[::-1], likelihoods, entries
        self._add(name, ("false", "true"), scope, values, marks)

    def _add(
        self,
        name: str,
        states: tuple[str, ...],
        parents: tuple[int, ...],
        values: Floats,
        entries: Ints,
    ) -> None:
        above = tuple([self._variables[str(parent)] for parent in parents])
        self._variables[name] = Variable(name, states, above)
        self._values.append(values)
        self._entries.append(entries)

    def window(self) -> Window:
        variables = self._variables
        lower, centre, upper = np.concatenate(self._values, axis=1)
        sizes = np.array([len(entries) for entries in self._entries])
        lengths = np.array([len(variable.states) for variable in variables.values()])
        row_start = starts(sizes // lengths)
        snapshot = replace(
            self._problem.snapshot,
            declared=tuple(variables),
            variables=variables,
            headings=variables,
            number={name: number for number, name in enumerate(variables)},
            entry_start=starts(sizes),
            row_start=row_start,
            row_length=lengths,
            totals=np.ones(row_start[-1]),
            lower=lower,
            upper=upper,
            centre=centre,
            vertices=self._vertices,
            blocks=(),
        )
        return Window(snapshot, self._observed, np.concatenate(self._entries))
