"""The Markov random field: a product of non-negative factors, each precise or a set of tables."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from credalnet._arrays import Floats
from credalnet.errors import ConflictError, LimitError, ModelError, list_names, suggest
from credalnet.model.constraints.statements import from_inequalities
from credalnet.model.expressions import Constraint, Entry, Expression
from credalnet.model.field_factors import Factor, Region, linked_groups
from credalnet.model.network import MAX_ENTRIES
from credalnet.model.variables import Variable, look_up


class MarkovRandomField:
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

    def __init__(self, states: Mapping[str, Iterable[str]] | None = None) -> None:
        self._variables: dict[str, Variable] = {}
        self._factors: dict[str, Factor] = {}
        self._statements: list[Constraint] = []
        self._entry_count = 0
        for name, domain in (states or {}).items():
            self.add_variable(name, domain)

    # The graph

    def add_variable(self, name: str, states: Iterable[str]) -> None:
        """Add a variable."""
        if str(name) in self._variables:
            raise ModelError(f"there is already a variable {name!r}")
        self._variables[str(name)] = Variable.checked(name, states)

    def add_factor(self, scope: Sequence[str], table: ArrayLike, name: str | None = None) -> str:
        """Add a precise factor, and return its name: by default ``f0``, ``f1`` and so on."""
        if name is None:
            numbers = range(len(self._factors), 2 * len(self._factors) + 1)
            name = next(f"f{n}" for n in numbers if f"f{n}" not in self._factors)
        if str(name) in self._factors:
            raise ModelError(f"there is already a factor {name!r}")
        names = [scope] if isinstance(scope, str) else scope
        factor = Factor.checked(str(name), [self.variable(each) for each in names], table)
        if self._entry_count + factor.lower.size > MAX_ENTRIES:
            raise LimitError(f"with {name!r} the factors would pass {MAX_ENTRIES:,} entries in all")
        self._factors[factor.name] = factor
        self._entry_count += factor.lower.size
        return factor.name

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the variables, in the order in which they were declared."""
        return tuple(self._variables)

    @property
    def factors(self) -> tuple[str, ...]:
        """The names of the factors, in the order in which they were added."""
        return tuple(self._factors)

    def variable(self, name: str) -> Variable:
        """Return a variable."""
        return look_up(self._variables, name)

    def factor(self, name: str) -> Factor:
        """Return a factor, which knows its scope and its bounds and names its entries."""
        factor = self._factors.get(str(name))
        if factor is None:
            raise ModelError(f"there is no factor {name!r}; {suggest(name, self._factors)}")
        return factor

    def states(self, name: str) -> tuple[str, ...]:
        """Return a variable's states."""
        return self.variable(name).states

    def scope(self, name: str) -> tuple[str, ...]:
        """Return a factor's variables, in the order of its table's axes."""
        return tuple(variable.name for variable in self.factor(name).scope)

    # Stating the sets

    def set_table(self, name: str, table: ArrayLike) -> None:
        """Make a factor precise."""
        self.set_intervals(name, table, table)

    def set_intervals(self, name: str, lower: ArrayLike, upper: ArrayLike) -> None:
        """Let a factor be any table between a lower and an upper bound on each entry."""
        self._replace(self.factor(name).between(lower, upper))

    def set_constraints(self, name: str, A: ArrayLike, b: ArrayLike) -> None:
        """Let a factor be any non-negative table with ``A @ table.ravel() <= b``.

        The constraints must give every entry an upper bound. `A` may be sparse.
        """
        factor = self.factor(name)
        flat = Variable(factor.name, ("",) * factor.lower.size)
        constraints = from_inequalities(flat, np.zeros(1, np.int64), A, b)
        self._replace(factor.enclosing(constraints))
        self._statements += [constraint for constraint in constraints if constraint.terms]

    def entry(self, name: str, states: Sequence[str] | Mapping[str, str]) -> Expression:
        """Return an entry of a factor, for use in `constrain`.

        `states` gives a state for each variable of the scope, in order or by name.
        """
        factor = self.factor(name)
        return Expression({Entry(factor.name, factor.position(states)): 1.0})

    def constrain(self, *constraints: Constraint) -> None:
        """Add linear constraints, which may link factors.

        Adding many in one call is faster than one at a time.

        Raises
        ------
        ConflictError
            If no field would be left.
        """
        for constraint in constraints:
            self._check(constraint)
        added = [constraint for constraint in constraints if constraint.terms]
        touched = {name for constraint in added for name, _ in constraint.terms}
        for names, group in linked_groups([*self._statements, *added]):
            if touched.intersection(names):
                region = Region.of([self._factors[name] for name in names], group)
                if region.is_empty():
                    raise ConflictError(
                        f"no tables for {list_names(names)} satisfy both their bounds and "
                        "these constraints; give a factor room with set_intervals",
                        region.conflict(group),
                    )
        self._statements += added

    def _check(self, constraint: Constraint) -> None:
        if not isinstance(constraint, Constraint):
            raise ModelError(
                f"expected a constraint such as field.entry(...) >= 0.5, not {constraint!r}"
            )
        for (name, position), coefficient in constraint.terms.items():
            if not 0 <= position < self.factor(name).lower.size:
                raise ModelError(f"a constraint names an entry that the factor {name!r} lacks")
            if not (math.isfinite(coefficient) and coefficient):
                raise ModelError(f"a constraint on {name!r} has the coefficient {coefficient}")
        lower, upper = constraint.lower, constraint.upper
        if not (lower <= upper if constraint.terms else lower <= 0 <= upper):
            raise ConflictError(
                f"a constraint with the bounds {lower:g} and {upper:g} can never hold", [constraint]
            )

    def _replace(self, factor: Factor) -> None:
        self._factors[factor.name] = factor
        self._statements = [
            constraint
            for constraint in self._statements
            if all(name != factor.name for name, _ in constraint.terms)
        ]

    # Reading the sets

    @property
    def is_precise(self) -> bool:
        """Whether every factor is a single table."""
        return all(factor.is_precise for factor in self._factors.values())

    def table(self, name: str) -> Floats:
        """Return a precise factor's table."""
        factor = self.factor(name)
        if not factor.is_precise:
            raise ModelError(f"the factor {name!r} is not precise; ask for its intervals")
        return factor.lower.copy()

    def intervals(self, name: str) -> tuple[Floats, Floats]:
        """Return the bounds stated for a factor's entries. `statements` may narrow them."""
        factor = self.factor(name)
        return factor.lower.copy(), factor.upper.copy()

    @property
    def statements(self) -> tuple[Constraint, ...]:
        """The linear constraints, oldest first. Their entries carry the names of factors."""
        return tuple(self._statements)

    # Copies

    def copy(self) -> MarkovRandomField:
        """Return a field that can be edited without changing this one."""
        other = self.with_bounds(())
        other._statements = list(self._statements)
        return other

    __copy__ = copy

    def with_bounds(self, factors: Iterable[Factor]) -> MarkovRandomField:
        """Return a copy without constraints, in which trusted factors replace their namesakes."""
        other = MarkovRandomField()
        other._variables = dict(self._variables)
        other._factors = self._factors | {factor.name: factor for factor in factors}
        other._entry_count = self._entry_count
        return other

    def __contains__(self, name: object) -> bool:
        return name in self._variables

    def _repr_html_(self) -> str:
        from credalnet.model.overview.display import model_html

        return model_html(self)

    def __repr__(self) -> str:
        return (
            f"<MarkovRandomField: {len(self._variables)} variables, {len(self._factors)} factors, "
            f"{self._entry_count} entries, {len(self._statements)} linear constraints>"
        )
