"""The credal network: a graph, and linear constraints on the entries of its tables."""

from __future__ import annotations

import graphlib
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from credalnet import polytopes
from credalnet._arrays import Floats, Ints
from credalnet.errors import ConflictError, LimitError, ModelError
from credalnet.model import tables
from credalnet.model.constraints.statements import Statements, from_inequalities
from credalnet.model.constraints.system import ConstraintSystem, Row, System
from credalnet.model.expressions import Constraint, Entry, Expression
from credalnet.model.snapshot import Snapshot
from credalnet.model.tables import Probabilities
from credalnet.model.variables import States, Variable, as_names, look_up

if TYPE_CHECKING:
    import networkx as nx

MAX_ENTRIES = 2**26
MAX_LISTED_VERTICES = 5_000

Given = Mapping[str, str] | None


class CredalNetwork:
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

    def __init__(
        self,
        states: Mapping[str, Iterable[str]] | None = None,
        parents: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.notes: tuple[str, ...] = ()
        self._variables: dict[str, Variable] = {}
        self._tables: dict[str, tables.StatedTable] = {}  # Parents come before their children.
        self._statements = Statements()
        self._entry_count = 0
        self._snapshot: Snapshot | None = None
        if states or parents:
            self._add_graph(states or {}, parents or {})

    # The graph

    def add_variable(self, name: str, states: Iterable[str], parents: Sequence[str] = ()) -> None:
        """Add a variable with a vacuous table. Its parents must be in the network already."""
        parents = as_names(parents)
        if str(name) in self._variables:
            raise ModelError(f"there is already a variable {name!r}")
        if str(name) in parents:
            raise ModelError(f"the arcs form a cycle: {name} -> {name}")
        variable = Variable.checked(name, states, [self.variable(parent) for parent in parents])
        if self._entry_count + variable.size > MAX_ENTRIES:
            raise LimitError(f"with {name!r} the tables would pass {MAX_ENTRIES:,} entries in all")
        self._tables[variable.name] = tables.StatedTable.vacuous(variable)
        self._variables[variable.name] = variable
        self._entry_count += variable.size
        self._snapshot = None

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
        arcs.update((str(child), as_names(family)) for child, family in parents.items())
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

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the variables, in the order in which they were declared."""
        return tuple(self._variables)

    def variable(self, name: str) -> Variable:
        """Return a variable, which knows its table's shape and names its rows and entries."""
        return look_up(self._variables, name)

    def states(self, name: str) -> tuple[str, ...]:
        """Return a variable's states."""
        return self.variable(name).states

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

    def set_table(self, name: str, table: Probabilities, given: Given = None) -> None:
        """Make rows precise. A row that misses 1 by up to 0.001 is rescaled."""
        variable = self.variable(name)
        rows = variable.rows(given)
        values = tables.normalised(
            variable, rows.ravel(), tables.as_rows(variable, given, table, "table")
        )
        self._clear(variable, rows).set_intervals(rows.ravel(), values, values)

    def set_intervals(
        self, name: str, lower: Probabilities, upper: Probabilities, given: Given = None
    ) -> None:
        """Let rows be any distributions between a lower and an upper bound on each entry."""
        variable = self.variable(name)
        rows = variable.rows(given)
        bounds = tables.checked_intervals(
            variable,
            rows.ravel(),
            tables.as_rows(variable, given, lower, "lower bounds"),
            tables.as_rows(variable, given, upper, "upper bounds"),
        )
        self._clear(variable, rows).set_intervals(rows.ravel(), *bounds)

    def set_vertices(self, name: str, vertices: ArrayLike, given: Given = None) -> None:
        """Let each row that agrees with `given` be any mixture of `vertices`, shape (n, states)."""
        variable = self.variable(name)
        rows = variable.rows(given)
        vertices = tables.by_label(vertices, [None, variable])
        points = tables.as_numbers(vertices, f"the vertices of {name!r}")
        if points.shape[1:] != (len(variable.states),) or not len(points):
            raise ModelError(
                f"the vertices of {name!r} must have shape (n, {len(variable.states)}) "
                f"with n >= 1, not {points.shape}"
            )
        row_of_point = np.full(len(points), rows.item(0))
        tables.check_probabilities(variable, row_of_point, points)
        points = tables.normalised(variable, row_of_point, points, "a vertex of ")
        self._clear(variable, rows).set_vertices(rows.ravel(), points)

    def set_constraints(self, name: str, A: ArrayLike, b: ArrayLike, given: Given = None) -> None:
        """Let rows be any distributions with ``A @ table.ravel() <= b``. `A` may be sparse."""
        variable = self.variable(name)
        rows = variable.rows(given)
        constraints = from_inequalities(variable, rows.ravel(), A, b)
        vacuous = {variable.name: tables.StatedTable.vacuous(variable)}
        _refuse_conflict(System(self._variables, vacuous), constraints)
        self._clear(variable, rows).set_intervals(rows.ravel(), 0.0, 1.0)
        self._statements.add(constraints, self.system())

    def p(self, name: str, state: States, given: Given = None) -> Expression:
        """Return a table entry, or a sum of entries of one row, for use in `constrain`."""
        variable = self.variable(name)
        first = variable.row(given) * len(variable.states)
        return Expression({Entry(variable.name, first + i): 1.0 for i in variable.indices(state)})

    def constrain(self, *constraints: Constraint) -> None:
        """Add linear constraints, which may link rows and tables.

        Adding many in one call is faster than one at a time.

        Raises
        ------
        ConflictError
            If no network would be left. It names constraints that cannot hold together.
        """
        for constraint in constraints:
            self._check(constraint)
        system = self.system()
        _refuse_conflict(system, [*self._statements.linked_to(constraints, system), *constraints])
        self._statements.add(constraints, system)
        self._snapshot = None

    def _check(self, constraint: Constraint) -> None:
        if not isinstance(constraint, Constraint):
            raise ModelError(f"expected a constraint such as net.p(...) >= 0.5, not {constraint!r}")
        for (name, position), coefficient in constraint.terms.items():
            if not 0 <= position < self.variable(name).size:
                raise ModelError(f"a constraint names an entry that the table of {name!r} lacks")
            if not (math.isfinite(coefficient) and coefficient):
                raise ModelError(f"a constraint on {name!r} has the coefficient {coefficient}")
        if math.isnan(constraint.lower) or math.isnan(constraint.upper):
            raise ModelError(
                f"a constraint has the bound nan: {self.system().describe(constraint)}"
            )

    def _clear(self, variable: Variable, rows: Ints) -> tables.StatedTable:
        """Forget the constraints that mention the rows, and return their table for editing."""
        self._statements.drop(variable.name, rows.ravel())
        self._snapshot = None
        return self._tables[variable.name]

    # Reading the sets

    @property
    def is_precise(self) -> bool:
        """Whether every set is a single point, as in a Bayesian network."""
        snapshot = self.snapshot()
        return np.array_equal(snapshot.lower, snapshot.upper)

    def table(self, name: str) -> Floats:
        """Return a precise table, with the axes (parents..., states)."""
        lower, upper = self.intervals(name)
        if not np.allclose(lower, upper, rtol=1e-12, atol=0):
            raise ModelError(
                f"the table of {name!r} is not precise; ask for its intervals or vertices"
            )
        return lower

    def intervals(self, name: str) -> tuple[Floats, Floats]:
        """Return the least and greatest value of each entry of a table, given all constraints."""
        snapshot = self.snapshot()
        lower, upper = snapshot.table(snapshot.lower, name), snapshot.table(snapshot.upper, name)
        return lower.copy(), upper.copy()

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

    @property
    def statements(self) -> tuple[Constraint, ...]:
        """The linear constraints that were added, oldest first, each with its sentence if any."""
        return tuple(self._statements)

    def statements_on(self, rows: Iterable[Row]) -> list[Constraint]:
        """Return the linear constraints that mention one of the rows, oldest first."""
        return self._statements.on(rows)

    def system(self) -> System:
        """Return a live view of the tables as they were stated. It is for reading only."""
        return System(self._variables, self._tables)

    def snapshot(self) -> Snapshot:
        """Return the sets as flat read-only arrays, which later edits do not change."""
        if self._snapshot is None:
            self._snapshot = Snapshot(self.system(), list(self._tables), self.statements)
        return self._snapshot

    # Copies

    def copy(self) -> CredalNetwork:
        """Return a network that can be edited without changing this one."""
        other = CredalNetwork()
        other.__dict__.update(self.__dict__)
        other._variables = dict(self._variables)
        other._tables = {name: table.copy() for name, table in self._tables.items()}
        other._statements = self._statements.copy()
        return other

    __copy__ = copy

    def without_statements(self) -> CredalNetwork:
        """Return a copy that keeps the stated tables and none of the linear constraints."""
        other = self.copy()
        other._statements, other._snapshot = Statements(), None
        return other

    @classmethod
    def from_arrays(cls, snapshot: Snapshot, lower: Floats, upper: Floats) -> CredalNetwork:
        """Make a network on a snapshot's graph from flat bounds, which are trusted to be valid."""
        network = cls()
        network._variables = {name: snapshot.variables[name] for name in snapshot.declared}
        network._entry_count = len(lower)
        for name, variable in snapshot.variables.items():
            entries, count = snapshot.entries(name), len(variable.states)
            network._tables[name] = tables.StatedTable(
                lower[entries].reshape(-1, count).copy(), upper[entries].reshape(-1, count).copy()
            )
        return network

    def __getstate__(self) -> dict[str, Any]:
        # With parents first, pickling a long chain does not recurse along it.
        ordered = [self._variables[name] for name in self._tables]
        return {"ordered": ordered, **self.__dict__, "_snapshot": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        del state["ordered"]
        self.__dict__.update(state)

    def __contains__(self, name: object) -> bool:
        return name in self._variables

    def _repr_html_(self) -> str:
        from credalnet.model.overview.display import model_html

        return model_html(self)

    def __repr__(self) -> str:
        arcs = sum(len(variable.parents) for variable in self._variables.values())
        return (
            f"<CredalNetwork: {len(self._variables)} variables, {arcs} arcs, "
            f"{self._entry_count} entries, {len(self.statements)} linear constraints>"
        )


def _refuse_conflict(system: System, constraints: Sequence[Constraint]) -> None:
    absurd = [
        c for c in constraints if c.lower > c.upper or not (c.terms or c.lower <= 0 <= c.upper)
    ]
    linear = [constraint for constraint in constraints if constraint.terms]
    if conflict := absurd[:1] or (linear and system.conflict(linear)):
        raise ConflictError(system.explain(conflict), conflict)
