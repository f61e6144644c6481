"""Conditional probabilities, odds and the statements on them, as rows of a circuit."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from credalnet.inference.plan.pruning import relevant_tables
from credalnet.inference.statements.arithmetic import ONE, ZERO, Value
from credalnet.inference.statements.probabilities import Probabilities
from credalnet.model import Constraint, Entry, Expression
from credalnet.model.constraints.chances import EventSystem, row_entries
from credalnet.model.events import Chance, Proposition
from credalnet.model.evidence import Observed


class Conditional(NamedTuple):
    """A probability is `part` over `whole`, and its odds are `part` over `rest`.

    If it `is_reduced`, a factor that all three share has been left out.
    """

    part: Value
    rest: Value
    whole: Value
    is_reduced: bool = False


class Quantities(Probabilities):
    """A circuit that holds a network's statements on events.

    Attributes
    ----------
    guards : the probability of each condition that some network might rule out
    wholes : the denominator of each conditional probability
    """

    def __init__(self, system: EventSystem, room: int) -> None:
        super().__init__(system.snapshot, room)
        self._variable = system.variables.__getitem__
        self.guards: dict[Proposition, Value] = {}
        self.wholes: list[Value] = []
        self._complements: list[tuple[Value, Value]] = []
        for statement in system.statements:
            self.state(statement)

    def state(self, statement: Constraint, is_soft: bool = False) -> list[Value]:
        """Demand a statement. If it `is_soft`, return new leaves that say by how much it fails."""
        quantities = [statement.quantity, Expression({}, 1.0)]
        (total, unit), guards = self.cleared(quantities, as_shares=is_soft)
        sides = [(statement.lower, 0.0, math.inf), (statement.upper, -math.inf, 0.0)]
        if statement.lower == statement.upper and not is_soft:
            sides = [(statement.lower, 0.0, 0.0)]
        slacks = []
        for end, at_least, at_most in sides:
            terms = [*total, *(term.scaled(-end) for term in unit)]
            if math.isinf(end):
                if (end > 0) == (at_least == 0):
                    self.require([], 1.0, 1.0)
                continue
            if is_soft:
                slacks.append(self.leaf(0.0, sum(abs(term.factor) for term in terms)))
                terms.append(slacks[-1].scaled(1.0 if at_most else -1.0))
            self.require(terms, at_least, at_most, guards)
        return slacks

    def cleared(
        self, quantities: Sequence[Expression], as_shares: bool = False
    ) -> tuple[list[list[Value]], list[int]]:
        """Multiply some quantities by their common denominator, which leaves each a sum of nodes.

        Return also the guards: if one is 0, a condition is ruled out and the sums mean nothing.
        """
        parts = {term: self._conditional(term) for each in quantities for term in each.terms}
        self.wholes += [each.whole for each in parts.values()]
        odds = [term for term in parts if isinstance(term, Chance) and term.is_odds]
        # An entry is no quotient, whatever it is given, and an edit can make any term an entry.
        givens = {None if each.whole == ONE else term.given for term, each in parts.items()}
        reduced = {term.given for term, each in parts.items() if each.is_reduced}
        if len(givens) == 1 and not (odds or as_shares or (reduced and len(parts) > 1)):
            # The wholes are all equal, and times one of them the quantities are linear.
            whole = next(iter(parts.values())).whole
            return [
                [
                    whole.scaled(each.constant),
                    *(parts[t].part.scaled(w) for t, w in each.terms.items()),
                ]
                for each in quantities
            ], self.guards_of(reduced)
        shares = {term: self.share(each.part, each.whole) for term, each in parts.items()}
        rests = {term: self.share(parts[term].rest, parts[term].whole) for term in odds}
        self._complements += [(shares[term], rests[term]) for term in odds]

        def times_denominator(value: Value, but: object = None) -> Value:
            """Multiply by 1 - p for the p of each odds. The product with p serves other terms."""
            for term in (term for term in odds if term != but):
                same = [value, self.product(shares[term], value).scaled(-1.0)]
                value = self.product(rests[term], value, same, is_linear=True)
            return value

        sums = [
            [times_denominator(shares[t], t).scaled(w) for t, w in each.terms.items()]
            + [times_denominator(ONE).scaled(each.constant)]
            for each in quantities
        ]
        conditional = (t for t, each in parts.items() if each.whole != ONE or each.is_reduced)
        return sums, self.guards_of(term.given for term in conditional)

    def identities(self) -> Iterator[list[Value]]:
        yield from super().identities()
        yield from ([*pair, Value(-1.0)] for pair in self._complements)

    def guards_of(self, conditions: Iterable[Proposition]) -> list[int]:
        """Return nodes that are all positive just where some conditions are all possible."""
        nodes = []
        for condition in sorted(set(conditions), key=str):
            if not self.is_positive(value := self._of_event(condition, {}, {})):
                self.guards[condition] = value
                nodes.append(value.node if value.factor else self.leaf(0.0, 0.0).node)
        return nodes

    def implied_guards(self, observed: Observed) -> list[int]:
        """Return the guards that are positive in any network that allows some observations."""
        return [
            value.node
            for condition, value in self.guards.items()
            if not any(_both(case, observed) is not None for case in self._cases(~condition))
        ]

    def _conditional(self, term: Any) -> Conditional:
        if not isinstance(term, Chance):
            return self._of_entries([term])
        if entries := row_entries(term, self._variable):
            return (
                self._of_entries(list(entries.terms))
                if entries.terms
                else Conditional(ZERO, ONE, ONE)
            )
        (first, *others), event = self._cases(term.given), term.event
        kept, fixed = ({}, {}) if others else self.bearing(event.variables, first)
        sides = (each & term.given if others else each for each in (event, ~event))
        part, rest = (self._of_event(each, kept, fixed) for each in sides)
        whole = self.total([part, rest]) if kept or others else ONE
        return Conditional(part, rest, whole, not others and len(kept) < len(first))

    def _of_entries(self, entries: Sequence[Entry]) -> Conditional:
        """Return the sum of some entries of one row."""
        (name, first), length = entries[0], self.snapshot.headings[entries[0][0]].row_length
        row, states = self.row((name, first // length)), {at % length for _, at in entries}
        rest = (entry for state, entry in enumerate(row) if state not in states)
        return Conditional(self.total(row[state] for state in states), self.total(rest), ONE)

    def bearing(
        self, targets: Sequence[str], observed: Observed
    ) -> tuple[Observed, dict[str, int]]:
        """Return the observations that do not cancel from a posterior, and the others' states."""
        dropped = set(relevant_tables(self.snapshot, targets, observed)[1])
        kept = {name: states for name, states in observed.items() if name not in dropped}
        return kept, {n: each[0] for n, each in observed.items() if n in dropped and len(each) == 1}

    def within(self, case: Observed, observed: Observed, fixed: Mapping[str, int]) -> Value:
        """Return the probability of a case together with some observations."""
        both = _both(case, observed)
        return ZERO if both is None else self.probability(both, fixed)

    def _of_event(self, event: Proposition, observed: Observed, fixed: Mapping[str, int]) -> Value:
        return self.total([self.within(case, observed, fixed) for case in self._cases(event)])

    def _cases(self, event: Proposition) -> Sequence[Observed]:
        return event.cases(self._variable)


def _both(first: Observed, second: Observed) -> Observed | None:
    """Return the conjunction of two cases, or None if they exclude each other."""
    shared = {name: sorted({*first[name]} & {*second[name]}) for name in first if name in second}
    return {**first, **second, **shared} if all(shared.values()) else None
