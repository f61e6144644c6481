"""What networks and fields share: variables, tables of sets, and linear constraints on them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from credalnet._arrays import Bools, Floats, Ints
from credalnet.errors import LimitError, ModelError
from credalnet.model.constraints.conflicts import refuse_conflict
from credalnet.model.constraints.resolution import unconstrained_bounds
from credalnet.model.constraints.sharing import resolve_shared
from credalnet.model.constraints.statements import Statements
from credalnet.model.constraints.system import Row, System
from credalnet.model.expressions import Constraint, EventConstraint
from credalnet.model.overview.display import model_html
from credalnet.model.snapshot import Snapshot, are_equal
from credalnet.model.tables import StatedTable
from credalnet.model.variables import HELPER, Heading, Variable, look_up

MAX_ENTRIES = 2**26

SomeModel = TypeVar("SomeModel", bound="Model")


class Model:
    """The base of `CredalNetwork` and `MarkovRandomField`: a product of tables, each one a set.

    Attributes
    ----------
    notes : tuple of str
        Caveats that belong with every result, such as that the sets are an outer approximation.
    """

    is_network: ClassVar[bool]

    def __init__(self) -> None:
        self.notes: tuple[str, ...] = ()
        # Parents come before their children. With the tables first, pickling a long chain
        # therefore does not recurse along it.
        self._tables: dict[str, StatedTable] = {}
        self._variables: dict[str, Variable] = {}
        self._statements = Statements()
        self._entry_count = 0
        # Copies share their tables. These are the ones that this model alone holds.
        self._unshared: set[str] = set()
        # The last snapshot, for as long as it is true of the tables that it holds.
        self._snapshot: Snapshot | None = None
        # Other models that were made from this one. Every edit starts a new mapping.
        self._derived: dict[str, Any] = {}

    # The variables and the tables

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the variables, in the order in which they were declared."""
        return tuple(self._variables)

    def variable(self, name: str) -> Variable:
        """Return a variable. In a network, it also names the rows and entries of its table."""
        return look_up(self._variables, name)

    def states(self, name: str) -> tuple[str, ...]:
        """Return a variable's states."""
        return self.variable(name).states

    def heading(self, name: str) -> Heading:
        """Return the heading of a table: a network's variable, or a field's factor."""
        raise NotImplementedError

    def check_unused(self, name: str) -> None:
        """Refuse a name for a new variable if it is taken."""
        if str(name) in self._variables:
            raise ModelError(f"there is already a variable {name!r}")

    def _check_room(self, heading: Heading) -> None:
        if self._entry_count + heading.size > MAX_ENTRIES:
            raise LimitError(
                f"with {heading.name!r} the tables would pass {MAX_ENTRIES:,} entries in all"
            )

    def _add_table(self, table: StatedTable) -> None:
        self._tables[table.heading.name] = table
        self._entry_count += table.heading.size
        self._derived = {}

    # Editing

    def constrain(self, *constraints: Constraint) -> None:
        """Add linear constraints, which may link rows and tables.

        Adding many in one call is faster than one at a time.

        Raises
        ------
        ConflictError
            If no model would be left. It names constraints that cannot hold together.
        """
        for constraint in constraints:
            self.check_constraint(constraint)
        system = self.system()
        refuse_conflict(system, [*self._statements.linked_to(constraints, system), *constraints])
        self._state(constraints)

    def check_constraint(self, constraint: Constraint) -> None:
        """Refuse anything but a well-formed constraint on entries of this model."""
        if not isinstance(constraint, Constraint):
            entry = "net.p" if self.is_network else "field.entry"
            raise ModelError(
                f"expected a constraint such as {entry}(...) >= 0.5, not {constraint!r}"
            )
        for (name, position), coefficient in constraint.terms.items():
            if not 0 <= position < self._constrained(name).size:
                raise ModelError(f"a constraint names an entry that the table of {name!r} lacks")
            if not (math.isfinite(coefficient) and coefficient):
                raise ModelError(f"a constraint on {name!r} has the coefficient {coefficient}")
        if math.isnan(constraint.lower) or math.isnan(constraint.upper):
            raise ModelError(
                f"a constraint has the bound nan: {self.system().describe(constraint)}"
            )

    def _constrained(self, name: str) -> Heading:
        """Return the heading of a table that a constraint mentions."""
        if name in self._tables:
            return self._tables[name].heading
        if str(name).startswith(HELPER):
            raise ModelError("a constraint mentions a parameter or a strength of another network")
        raise ModelError(f"{self.heading(name).name!r} has no table for a constraint to mention")

    def _state(self, constraints: Sequence[Constraint]) -> None:
        self._statements.add(constraints, self.system())
        if self.event_statements:
            self._snapshot, self._derived = None, {}
        else:
            self._outdate(name for constraint in constraints for name, _ in constraint.terms)

    def _clear(self, name: str, rows: Ints) -> StatedTable:
        """Forget the constraints that mention some rows, and return their table for editing."""
        self._statements.drop(name, rows.ravel())
        self._outdate([name])
        if name not in self._unshared:
            self._tables[name] = self._tables[name].copy()
            self._unshared.add(name)
        return self._tables[name]

    def _replace(self, table: StatedTable, constraints: Sequence[Constraint] = ()) -> None:
        """Put a table, and constraints on it, in the place of all that was said of its namesake."""
        name = table.heading.name
        self._statements.drop(name, np.arange(table.heading.row_count))
        self._outdate([name])
        self._unshared.discard(name)
        self._tables[name] = table
        if constraints:
            self._state(constraints)

    def _outdate(self, changed: Iterable[str]) -> None:
        """Drop the snapshot if it holds a table that has changed."""
        self._derived = {}
        if self._snapshot and not self._snapshot.headings.keys().isdisjoint(changed):
            self._snapshot = None

    # Reading the sets

    @property
    def is_precise(self) -> bool:
        """Whether every set is a single point, as in a Bayesian network."""
        snapshot = self.snapshot()
        return np.array_equal(snapshot.lower, snapshot.upper)

    def table(self, name: str) -> Floats:
        """Return a precise table."""
        lower, upper = self.intervals(name)
        if not are_equal(lower, upper):
            others = "intervals or vertices" if self.is_network else "intervals"
            raise ModelError(f"the table of {name!r} is not precise; ask for its {others}")
        return lower

    def intervals(self, name: str) -> tuple[Floats, Floats]:
        """Return the least and greatest value of each entry of a table, given all constraints."""
        heading = self.heading(name)
        bounds = None
        if self._current_snapshot() is None and not self._statements.mention(heading):
            # A loop that reads one table and sets it must not resolve the whole model each time.
            bounds = unconstrained_bounds(self._tables[heading.name])
        if bounds is None:
            snapshot = self.snapshot()
            entries = snapshot.entries(heading.name)
            bounds = snapshot.lower[entries], snapshot.upper[entries]
        lower, upper = bounds
        return lower.reshape(heading.shape).copy(), upper.reshape(heading.shape).copy()

    @property
    def statements(self) -> tuple[Constraint, ...]:
        """The constraints that were added, oldest first, each with its sentence if any."""
        return tuple(self._statements)

    @property
    def event_statements(self) -> tuple[EventConstraint, ...]:
        """Those of the `statements` that are not linear in the entries of the tables."""
        return self._statements.on_events

    def statements_on(self, rows: Iterable[Row]) -> list[Constraint]:
        """Return the linear constraints that mention one of the rows, oldest first."""
        return self._statements.on(rows)

    def expanded(self: SomeModel) -> SomeModel:
        """Return a model of tables alone that stands for this one. It is for reading only."""
        return self

    def stated_entries(self) -> Bools:
        """Mark the entries of the expanded model that a user states, and that can be perturbed."""
        return np.ones(len(self.snapshot().lower), bool)

    def with_entries(self: SomeModel, flat: Floats) -> SomeModel:
        """Return the precise model of the same form, given all the expanded model's entries."""
        return self.from_arrays(self.snapshot(), flat, flat)

    def system(self) -> System:
        """Return a live view of the tables as they were stated. It is for reading only."""
        return System(self._variables, self._tables)

    def snapshot(self) -> Snapshot:
        """Return the sets as flat read-only arrays, which later edits do not change."""
        if (snapshot := self._current_snapshot()) is None:
            stated = self.system(), self.statements
            snapshot = resolve_shared(*stated, self.is_network, self._snapshot)
            self._snapshot = snapshot
        return snapshot

    def _current_snapshot(self) -> Snapshot | None:
        """Return the last snapshot, unless tables or variables have been added since."""
        last, sizes = self._snapshot, (len(self._tables), len(self._variables))
        return last if last and (len(last.headings), len(last.variables)) == sizes else None

    # Copies

    def copy(self: SomeModel) -> SomeModel:
        """Return a model that can be edited without changing this one."""
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__)
        other._variables, other._tables = dict(self._variables), dict(self._tables)
        other._statements = self._statements.copy()
        self._unshared, other._unshared = set(), set()
        return other

    __copy__ = copy

    def without_statements(self: SomeModel) -> SomeModel:
        """Return a copy that keeps the stated tables and none of the linear constraints."""
        other = self.copy()
        other._statements, other._snapshot, other._derived = Statements(), None, {}
        return other

    def without_event_statements(self: SomeModel) -> SomeModel:
        """Return the wider model that has the linear constraints alone. It is for reading only."""
        if not self.event_statements:
            return self
        if "linear" not in self._derived:
            other = self.copy()
            other._statements.drop_events()
            other._snapshot, other._derived = None, {}
            self._derived["linear"] = other
        linear: SomeModel = self._derived["linear"]
        linear.notes = self.notes
        return linear

    def with_tables(
        self: SomeModel, tables: Iterable[tuple[StatedTable, Sequence[Constraint]]]
    ) -> SomeModel:
        """Return a copy with other tables, each with its constraints. All are trusted."""
        other = self.copy()
        for table, constraints in tables:
            other._replace(table, constraints)
        return other

    @classmethod
    def from_arrays(
        cls: type[SomeModel], snapshot: Snapshot, lower: Floats, upper: Floats
    ) -> SomeModel:
        """Make a model on a snapshot's graph from flat bounds, which are trusted to be valid."""
        model, lower, upper = cls(), lower.copy(), upper.copy()
        model._variables = {name: snapshot.variables[name] for name in snapshot.declared}
        for name, heading in snapshot.headings.items():
            entries = snapshot.entries(name)
            model._add_table(StatedTable.between(heading, lower[entries], upper[entries]))
        return model

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_snapshot": None, "_derived": {}}

    def __contains__(self, name: object) -> bool:
        return name in self._variables

    def _repr_html_(self) -> str:
        return model_html(self)


def refuse_open_decisions(model: Model, what: str) -> None:
    """Refuse an influence diagram, where `what` needs a table for every variable."""
    for name in model.system().decisions:
        raise ModelError(
            f"{what} needs every decision taken, and {name!r} is open; take it with intervene, "
            "or follow a policy"
        )


def check_model(model: object) -> None:
    """Refuse an argument that is not a model."""
    if not isinstance(model, Model):
        raise ModelError(f"expected a network or a Markov random field, not {type(model).__name__}")
