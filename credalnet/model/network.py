"""The credal network: a graph, and linear constraints on the entries of its tables."""

from __future__ import annotations

import graphlib
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from credalnet import polytopes
from credalnet._arrays import Floats
from credalnet.errors import LimitError, ModelError
from credalnet.model import tables
from credalnet.model.base import Model
from credalnet.model.constraints.conflicts import refuse_conflict
from credalnet.model.constraints.statements import from_inequalities
from credalnet.model.constraints.system import ConstraintSystem, System
from credalnet.model.expressions import Entry, Expression
from credalnet.model.labels import Numbers, as_numbers, by_label
from credalnet.model.variables import States, Variable, as_names, check_ordered

if TYPE_CHECKING:
    import networkx as nx

MAX_LISTED_VERTICES = 5_000

Given = Mapping[str, str] | None


class CredalNetwork(Model):
    """A Bayesian network whose tables are sets of distributions.

    A row of which nothing is said is vacuous. Each ``set_*`` method replaces all that was said of
    the rows that it sets, and `constrain` adds to it. An edit that fails changes nothing. Tables
    have the axes (parents..., states); with ``given={parent: state}`` a method sets only the rows
    that agree, and its arrays lack those parents' axes.

    Parameters
    ----------
    states : mapping from variable to its states, optional
    parents : mapping from variable to its parents, optional
        With `states`, a whole graph at once, in any order.

    Attributes
    ----------
    notes : tuple of str
        Caveats that belong with every result, such as that the sets are an outer approximation.

    Examples
    --------
    >>> net = CredalNetwork()
    >>> net.add_variable("smoke", ["yes", "no"])
    >>> net.add_variable("lung", ["yes", "no"], parents=["smoke"])
    >>> net.set_intervals("lung", [[0.02, 0.88], [0.03, 0.95]], [[0.12, 0.98], [0.05, 0.97]])
    >>> smoker, other = (net.p("lung", "yes", given={"smoke": s}) for s in ["yes", "no"])
    >>> net.constrain(smoker >= 2 * other)
    >>> net.intervals("lung")[0][:, 0].round(2).tolist()
    [0.06, 0.03]
    """

    is_network = True

    def __init__(
        self,
        states: Mapping[str, Iterable[str]] | None = None,
        parents: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        super().__init__()
        if states or parents:
            self._add_graph(states or {}, parents or {})

    # The graph

    def add_variable(self, name: str, states: Iterable[str], parents: Sequence[str] = ()) -> None:
        """Add a variable with a vacuous table. Its parents must be in the network already."""
        check_ordered(parents, f"the parents of {name!r}")
        parents = as_names(parents)
        self._check_unused(name)
        if str(name) in parents:
            raise ModelError(f"the arcs form a cycle: {name} -> {name}")
        variable = Variable.checked(name, states, [self.variable(parent) for parent in parents])
        self._check_room(variable)
        self._add_table(tables.StatedTable.vacuous(variable))
        self._unshared.add(variable.name)
        self._variables[variable.name] = variable

    def _add_graph(
        self, states: Mapping[str, Iterable[str]], parents: Mapping[str, Sequence[str]]
    ) -> None:
        if not (isinstance(states, Mapping) and isinstance(parents, Mapping)):
            raise ModelError(
                "a graph is two mappings, from each variable to its states and to its parents, "
                "as in CredalNetwork({'a': ['yes', 'no'], 'b': ['yes', 'no']}, {'b': ['a']})"
            )
        domains = {str(name): domain for name, domain in states.items()}
        arcs: dict[str, list[str]] = {name: [] for name in domains}
        for child, listed in parents.items():
            check_ordered(listed, f"the parents of {child!r}")
            arcs[str(child)] = as_names(listed)
        for child, family in arcs.items():
            for name in (child, *family):
                if name not in domains:
                    raise ModelError(f"the table of {child!r} names {name!r}, which has no states")
        try:
            order = list(graphlib.TopologicalSorter(arcs).static_order())
        except graphlib.CycleError as error:
            raise ModelError(f"the arcs form a cycle: {' -> '.join(error.args[1])}") from None
        for name in order:
            self.add_variable(name, domains[name], arcs[name])
        self._variables = {name: self._variables[name] for name in domains}

    def heading(self, name: str) -> Variable:
        """Return the heading of a variable's table, which is the variable itself."""
        return self.variable(name)

    def parents(self, name: str) -> tuple[str, ...]:
        """Return a variable's parents, in the order of its table's axes."""
        return self.variable(name).parent_names

    def graph(self) -> nx.DiGraph:
        """Return the graph, with each variable's states as the node attribute ``states``."""
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from((v.name, {"states": v.states}) for v in self._variables.values())
        graph.add_edges_from((p, v.name) for v in self._variables.values() for p in v.parent_names)
        return graph

    # Stating the sets

    def set_table(self, name: str, table: Numbers, given: Given = None) -> None:
        """Make rows precise. One that misses 1 by up to 0.001, or by rounding, is rescaled."""
        variable = self.variable(name)
        rows = variable.rows(given)
        values = tables.normalised(
            variable, rows.ravel(), tables.as_rows(variable, given, table, "table")
        )
        self._clear(variable.name, rows).set_intervals(rows.ravel(), values, values)

    def set_intervals(self, name: str, lower: Numbers, upper: Numbers, given: Given = None) -> None:
        """Let rows be any distributions between a lower and an upper bound on each entry."""
        variable = self.variable(name)
        rows = variable.rows(given)
        bounds = tables.checked_intervals(
            variable,
            rows.ravel(),
            tables.as_rows(variable, given, lower, "lower bounds"),
            tables.as_rows(variable, given, upper, "upper bounds"),
        )
        self._clear(variable.name, rows).set_intervals(rows.ravel(), *bounds)

    def set_vertices(self, name: str, vertices: Numbers, given: Given = None) -> None:
        """Let each row that agrees with `given` be any mixture of `vertices`, shape (n, states)."""
        variable = self.variable(name)
        rows = variable.rows(given)
        vertices = by_label(vertices, [None, variable])
        points = as_numbers(vertices, f"the vertices of {name!r}")
        if points.shape[1:] != (len(variable.states),) or not len(points):
            raise ModelError(
                f"the vertices of {name!r} must have shape (n, {len(variable.states)}) "
                f"with n >= 1, not {points.shape}"
            )
        row_of_point = np.full(len(points), rows.item(0))
        tables.check_probabilities(variable, row_of_point, points)
        points = tables.normalised(variable, row_of_point, points, "a vertex of ")
        self._clear(variable.name, rows).set_vertices(rows.ravel(), points)

    def set_constraints(self, name: str, A: ArrayLike, b: ArrayLike, given: Given = None) -> None:
        """Let rows be any distributions with ``A @ table.ravel() <= b``. `A` may be sparse."""
        variable = self.variable(name)
        rows = variable.rows(given)
        constraints = from_inequalities(variable, rows.ravel(), variable.free_axes(given), A, b)
        vacuous = {variable.name: tables.StatedTable.vacuous(variable)}
        refuse_conflict(System(self._variables, vacuous), constraints)
        self._clear(variable.name, rows).set_intervals(rows.ravel(), 0.0, 1.0)
        self._state(constraints)

    def p(self, name: str, state: States, given: Given = None) -> Expression:
        """Return a table entry, or a sum of entries of one row, for use in `constrain`."""
        variable = self.variable(name)
        first = variable.row(given) * len(variable.states)
        return Expression({Entry(variable.name, first + i): 1.0 for i in variable.indices(state)})

    # Reading the sets

    def vertices(self, name: str, given: Given = None) -> Floats:
        """Return the extreme distributions of one row, shape (vertices, states).

        For a row that constraints link to others, these span all the values that it can take.
        """
        variable = self.variable(name)
        row = variable.row(given)
        points = self.snapshot().row_vertices((variable.name, row), MAX_LISTED_VERTICES)
        if points is None:
            raise LimitError(
                f"listing the vertices of {variable.row_label(row)} takes over "
                f"{MAX_LISTED_VERTICES:,} points"
            )
        return points[polytopes.extreme_points(points)]

    def constraints(self) -> ConstraintSystem:
        """Return the whole network as one sparse system ``A @ x <= b``, with labelled columns."""
        return self.system().whole(self.statements)

    def __repr__(self) -> str:
        arcs = sum(len(variable.parents) for variable in self._variables.values())
        return (
            f"<CredalNetwork: {len(self._variables)} variables, {arcs} arcs, "
            f"{self._entry_count} entries, {len(self.statements)} linear constraints>"
        )
