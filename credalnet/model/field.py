"""The Markov random field: a product of non-negative factors, each precise or a set of tables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from credalnet.errors import CredalError, ModelError, suggest
from credalnet.model.base import Model
from credalnet.model.constraints.conflicts import refuse_conflict
from credalnet.model.constraints.statements import from_inequalities
from credalnet.model.constraints.system import System
from credalnet.model.expressions import Entry, Expression
from credalnet.model.labels import Numbers
from credalnet.model.tables import StatedTable, as_weights, check_order
from credalnet.model.variables import Factor, Variable, as_names, check_ordered


class MarkovRandomField(Model):
    """A distribution that is proportional to a product of factors.

    A factor's table has one axis for each variable of its scope, in order. It starts precise.
    Each ``set_*`` method replaces all that was said of a factor, and `constrain` adds to it. An
    edit that fails changes nothing.

    Parameters
    ----------
    states : mapping from variable to its states, optional

    Examples
    --------
    >>> field = MarkovRandomField({"A": ["on", "off"], "B": ["on", "off"]})
    >>> field.add_factor(["A"], [6, 4])
    'f0'
    >>> field.add_factor(["A", "B"], [[9, 1], [2, 8]], name="agree")
    'agree'
    >>> field.set_intervals("agree", [[8, 1], [1, 7]], [[9, 3], [3, 9]])
    >>> field.constrain(field.entry("agree", ["on", "off"]) == field.entry("agree", ["off", "on"]))
    >>> field
    <MarkovRandomField: 2 variables, 2 factors, 6 entries, 1 linear constraints>
    """

    is_network = False

    def __init__(self, states: Mapping[str, Iterable[str]] | None = None) -> None:
        super().__init__()
        if not (states is None or isinstance(states, Mapping)):
            raise ModelError(
                "a field starts from a mapping from each variable to its states, "
                "as in MarkovRandomField({'a': ['on', 'off'], 'b': ['on', 'off']})"
            )
        for name, domain in (states or {}).items():
            self.add_variable(name, domain)

    # The graph

    def add_variable(self, name: str, states: Iterable[str]) -> None:
        """Add a variable."""
        self.check_unused(name)
        self._variables[str(name)] = Variable.checked(name, states)

    def add_factor(self, scope: Sequence[str], table: Numbers, name: str | None = None) -> str:
        """Add a precise factor, and return its name: by default ``f0``, ``f1`` and so on."""
        if name is None:
            numbers = range(len(self._tables), 2 * len(self._tables) + 1)
            name = next(f"f{n}" for n in numbers if f"f{n}" not in self._tables)
        if str(name) in self._tables:
            raise ModelError(f"there is already a factor {name!r}")
        check_ordered(scope, f"the scope of {name!r}")
        factor = Factor.checked(str(name), [self.variable(each) for each in as_names(scope)])
        self._check_room(factor)
        weights = as_weights(factor, table)
        self._add_table(StatedTable.between(factor, weights, weights))
        return factor.name

    @property
    def factors(self) -> tuple[str, ...]:
        """The names of the factors, in the order in which they were added."""
        return tuple(self._tables)

    def factor(self, name: str) -> Factor:
        """Return a factor, which knows its scope and names its entries."""
        table = self._tables.get(str(name))
        if table is None:
            raise ModelError(f"there is no factor {name!r}; {suggest(name, self._tables)}")
        return cast(Factor, table.heading)

    heading = factor

    def scope(self, name: str) -> tuple[str, ...]:
        """Return a factor's variables, in the order of its table's axes."""
        return tuple(variable.name for variable in self.factor(name).scope)

    # Stating the sets

    def set_table(self, name: str, table: Numbers) -> None:
        """Make a factor precise."""
        self.set_intervals(name, table, table)

    def set_intervals(self, name: str, lower: Numbers, upper: Numbers) -> None:
        """Let a factor be any table between a lower and an upper bound on each entry."""
        factor = self.factor(name)
        low, high = as_weights(factor, lower), as_weights(factor, upper)
        check_order(factor, np.arange(factor.row_count), low, high)
        self._replace(StatedTable.between(factor, low, high))

    def set_constraints(self, name: str, A: ArrayLike, b: ArrayLike) -> None:
        """Let a factor be any non-negative table with ``A @ table.ravel() <= b``.

        The constraints must give every entry an upper bound. `A` may be sparse.
        """
        factor = self.factor(name)
        constraints = from_inequalities(factor, np.arange(factor.row_count), factor.scope, A, b)
        lower, upper = np.zeros(factor.size), np.full(factor.size, np.inf)
        system = System(self._variables, {factor.name: StatedTable.between(factor, lower, upper)})
        refuse_conflict(system, constraints)
        rows = [(factor.name, row) for row in range(factor.row_count)]
        program, greatest = system.polytope(rows, constraints).program(), np.empty(factor.size)
        for at in range(factor.size):
            try:
                greatest[at] = program.vertex(-1.0 * (np.arange(factor.size) == at))[at]
            except CredalError:
                raise ModelError(
                    f"the constraints give {factor.entry_label(at)} no upper bound"
                ) from None
        self._replace(StatedTable.between(factor, lower, greatest), constraints)

    def entry(self, name: str, states: Sequence[str] | Mapping[str, str]) -> Expression:
        """Return an entry of a factor, for use in `constrain`.

        `states` gives a state for each variable of the scope, in order or by name.
        """
        factor = self.factor(name)
        return Expression({Entry(factor.name, factor.position(states)): 1.0})

    def __repr__(self) -> str:
        return (
            f"<MarkovRandomField: {len(self._variables)} variables, {len(self._tables)} factors, "
            f"{self._entry_count} entries, {len(self.statements)} linear constraints>"
        )
