"""Stating what is known of the probability of any event.

Only a search can tell what such statements leave. So this module alone imports the engine, which
lies above it, and only once a network has one.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, cast

from credalnet._arrays import Floats
from credalnet.errors import ModelError
from credalnet.model.constraints.chances import EventSystem, check_chance, row_entries, simplest
from credalnet.model.events import CERTAIN, Chance, Proposition
from credalnet.model.evidence import Findings
from credalnet.model.expressions import Constraint, EventConstraint, Expression
from credalnet.model.network_parts.sets import NetworkSets
from credalnet.model.variables import Event, States, is_labelled

if TYPE_CHECKING:
    from credalnet.model.network import CredalNetwork


class NetworkEvents(NetworkSets):
    """The part of `CredalNetwork` that speaks of probabilities other than the tables' entries."""

    def event(self, name: str | Event | Proposition, state: States | None = None) -> Proposition:
        """Return the event that a variable has a state, or one of several, for `p` and `odds`.

        A mapping from variables to states stands for all of them at once. Events combine with
        ``&`` for "and", ``|`` for "or" and ``~`` for "not".

        Examples
        --------
        >>> from credalnet import CredalNetwork
        >>> net = CredalNetwork({"flu": ["yes", "no"], "cold": ["yes", "no"]})
        >>> print(net.event("flu", "yes") | ~net.event({"cold": "no"}))
        flu=yes or not cold=no
        """
        is_whole = isinstance(name, Proposition) or is_labelled(name)
        if is_whole and state is not None:
            raise ModelError("only a variable's name takes a `state`; pass a condition as `given`")
        if isinstance(name, Proposition):
            return name
        if not is_whole and state is None:
            raise ModelError(f"an event needs a state of {self.variable(str(name)).name!r}")
        named: Any = name
        found = Findings.of_event(self, dict(named.items()) if is_whole else {name: state})
        return Proposition.all_of(
            Proposition.of(each, [self.states(each)[at] for at in positions])
            for each, positions in found.observed.items()
        )

    def p(
        self,
        name: str | Event | Proposition,
        state: States | None = None,
        given: Event | Proposition | None = None,
    ) -> Expression:
        """Return the probability of an event given another, for use in `constrain`.

        The event is a variable's `name` with its `state`, or anything else that `event` takes.
        Given just a state of each parent, the result is a table entry, or a sum of entries of one
        row. A statement on any other probability holds in a network that rules out its condition.

        Examples
        --------
        >>> from credalnet import CredalNetwork
        >>> net = CredalNetwork({"ill": ["yes", "no"], "test": ["pos", "neg"]}, {"test": ["ill"]})
        >>> net.set_table("test", [[0.75, 0.25], [0.25, 0.75]])
        >>> net.constrain(net.p("ill", "yes", given={"test": "pos"}) >= 0.75)
        >>> net.intervals("ill")[0].round(6).tolist()
        [0.5, 0.0]
        """
        chance = self._chance(name, state, given, is_odds=False)
        return row_entries(chance, self.variable) or Expression({chance: 1.0})

    def odds(
        self,
        name: str | Event | Proposition,
        state: States | None = None,
        given: Event | Proposition | None = None,
    ) -> Expression:
        """Return p / (1 - p) for the probability that `p` gives, for use in `constrain`.

        An odds ratio of at least 2 is ``net.odds(...) >= 2 * net.odds(...)``.
        """
        return Expression({self._chance(name, state, given, is_odds=True): 1.0})

    def _chance(self, name: Any, state: States | None, given: Any, is_odds: bool) -> Chance:
        if not (given is None or isinstance(given, Proposition) or is_labelled(given)):
            raise ModelError(f"`given` must map variables to states, or be an event, not {given!r}")
        condition = CERTAIN if given is None else self.event(given)
        chance = Chance(self.event(name, state), condition, is_odds)
        check_chance(chance, self.variable)
        return chance

    # Stating

    def constrain(self, *constraints: Constraint) -> None:
        """Add constraints on entries, which may link rows and tables, or on any probabilities.

        Adding many in one call is faster than one at a time.

        Raises
        ------
        ConflictError
            If no network would be left. It names constraints that cannot hold together. A conflict
            among statements on events that a short search cannot prove is left to the queries.
        """
        events = [each for each in constraints if isinstance(each, EventConstraint)]
        if not events and not self.event_statements:
            super().constrain(*constraints)
            return
        from credalnet.inference.statements.checks import refuse_unsatisfiable

        grown = self.with_statements(constraints)
        added = grown.statements[len(self.statements) :]
        linear = [each for each in added if not isinstance(each, EventConstraint)]
        self.without_event_statements().copy().constrain(*linear)
        refuse_unsatisfiable(cast("CredalNetwork", grown))
        self._become(grown)

    def check_constraint(self, constraint: Constraint) -> None:
        """Refuse anything but a well-formed constraint on this network."""
        if isinstance(constraint, EventConstraint):
            constraint.check(lambda chance: check_chance(chance, self.variable))
            constraint = constraint.on_entries()
        super().check_constraint(constraint)

    def with_statements(self, constraints: Sequence[Constraint]) -> Self:
        """Return a copy with further constraints, without asking whether they can all hold."""
        for constraint in constraints:
            self.check_constraint(constraint)
        other = self.copy()
        other._state([simplest(constraint, self.variable) for constraint in constraints])
        return other

    # Reading

    def event_system(self) -> EventSystem:
        """Return what the engine needs of the statements on events. It is kept until an edit."""
        if "events" not in self._derived:
            sets = self.without_event_statements().expanded().snapshot()
            variables: Mapping[str, Any] = dict(self._variables)
            self._derived["events"] = EventSystem(sets, variables, self.event_statements)
        system: EventSystem = self._derived["events"]
        return system

    def _sets_of(self, name: str) -> tuple[Floats, Floats]:
        if not self.event_statements:
            return super()._sets_of(name)
        from credalnet.inference.statements.checks import entry_ranges

        return entry_ranges(self.event_system(), name)
