"""Stating the decisions and the utilities that make a network an influence diagram."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet.errors import ModelError, list_names, suggest
from credalnet.model.constraints.system import System
from credalnet.model.constructs.diagram import Diagram, Utility, stated_values
from credalnet.model.events import Chance
from credalnet.model.expressions import Constraint
from credalnet.model.network_parts.rules import NetworkRules
from credalnet.model.network_parts.sets import Given
from credalnet.model.tables import StatedTable
from credalnet.model.variables import Variable, as_names, check_ordered, with_ancestors


class NetworkDecisions(NetworkRules):
    """The part of `CredalNetwork` that holds decisions and utilities."""

    def add_decision(self, name: str, actions: Iterable[str], parents: Sequence[str] = ()) -> None:
        """Add a variable whose state is chosen, by someone who has seen its parents."""
        self.add_variable(name, actions, parents)
        self._add_decision(str(name))

    def add_utility(
        self, name: str, parents: Sequence[str], values: Any = None, *, upper: Any = None
    ) -> None:
        """Add a term of the total utility, which is the sum of all the terms.

        Parameters
        ----------
        name : str
        parents : the variables and decisions on which it depends
        values : array or labelled numbers, with an axis for each parent
            Each is a number, a tuple (lower, upper), or None if it is to be stated later.
        upper : optional, like `values`
            The upper ends, if `values` has the lower ones.

        Examples
        --------
        >>> from credalnet import CredalNetwork
        >>> net = CredalNetwork({"rain": ["yes", "no"]})
        >>> net.add_decision("umbrella", ["take", "leave"])
        >>> net.add_utility("comfort", ["umbrella", "rain"], [[7, 8], [(0, 2), 10]])
        >>> net.utilities["comfort"].upper.tolist()
        [[7.0, 8.0], [2.0, 10.0]]
        """
        check_ordered(parents, f"the parents of {name!r}")
        self.check_unused(name)
        axes = [self.variable(parent) for parent in as_names(parents)]
        heading = Variable.checked(name, [""], axes)
        ends = stated_values(heading.name, axes, values, upper)
        self._put(Utility(heading.name, heading.parent_names, *ends))

    def set_utility(
        self, name: str, values: Any, given: Given = None, *, upper: Any = None
    ) -> None:
        """Replace the values of a utility that agree with `given`. They are as in `add_utility`."""
        if (old := self.utilities.get(str(name))) is None:
            raise ModelError(f"there is no utility {name!r}; {suggest(name, self.utilities)}")
        heading = Variable(old.name, ("",), tuple(map(self.variable, old.parents)))
        cells, least, most = heading.rows(given), old.lower.copy(), old.upper.copy()
        stated = stated_values(old.name, heading.free_axes(given)[:-1], values, upper)
        least.reshape(-1)[cells], most.reshape(-1)[cells] = stated
        self._put(replace(old, lower=least, upper=most))

    def _put(self, utility: Utility) -> None:
        utility.check(self._variables)
        self._set_diagram(self._diagram.with_utility(utility))

    @property
    def decisions(self) -> tuple[str, ...]:
        """The names of the decisions. They are among the `variables` too."""
        return self._diagram.decisions

    @property
    def utilities(self) -> Mapping[str, Utility]:
        """The terms of the utility by name, each with `parents`, `lower` and `upper`."""
        return MappingProxyType(self._diagram.utilities)

    @property
    def is_diagram(self) -> bool:
        """Whether it has a decision or a utility."""
        return bool(self._diagram)

    @property
    def is_precise(self) -> bool:
        """Whether every set and every utility is a single point. Decisions have no set."""
        sets = self.without_event_statements().expanded().snapshot()
        imprecise = sets.imprecise.difference(self.decisions)
        return not imprecise and all(each.is_precise for each in self.utilities.values())

    @property
    def has_one_distribution(self) -> bool:
        """Whether every set is a point and no decision is open, whatever the utilities."""
        return not self.without_event_statements().expanded().snapshot().imprecise

    def chance_alone(self) -> Self:
        """Return the network with no utilities, in which each decision is taken at random."""
        tables = []
        for decision in map(self.variable, self.decisions):
            even = np.full(decision.shape, 1 / decision.row_length)
            tables.append((StatedTable.between(decision, even, even), ()))
        return self.with_diagram(Diagram()).with_tables(tables)

    # A decision has no table, and a utility is no variable.

    def system(self) -> System:
        return System(self._variables, self._tables, self._diagram.decisions)

    def check_unused(self, name: str) -> None:
        super().check_unused(name)
        if str(name) in self._diagram.utilities:
            raise ModelError(f"there is already a utility {name!r}")

    def variable(self, name: str) -> Variable:
        if found := self._variables.get(str(name)):
            return found
        if str(name) in self._diagram.utilities:
            raise ModelError(f"{name!r} is a utility, not a variable; see expected_utility")
        return super().variable(name)

    def table(self, name: str) -> Floats:
        self._refuse_decision(str(name))
        return super().table(name)

    def check_constraint(self, constraint: Constraint) -> None:
        super().check_constraint(constraint)
        for term in constraint.quantity.terms if self._diagram.decisions else ():
            if not isinstance(term, Chance):
                self._refuse_decision(term[0])
                continue
            above = with_ancestors(self._variables, (atom.variable for atom in term.atoms))
            if chosen := sorted(above.intersection(self._diagram.decisions)):
                raise ModelError(f"{term} depends on the policy for {list_names(chosen)}")

    def _clear(self, name: str, rows: Ints) -> StatedTable:
        self._refuse_decision(name)
        return super()._clear(name, rows)

    def _refuse_decision(self, name: str) -> None:
        if name in self._diagram.decisions:
            raise ModelError(f"{name!r} is a decision, so it has a policy and no probabilities")
