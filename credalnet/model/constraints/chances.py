"""Statements on any probability, and those among them that are on a row of a table."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from credalnet.errors import ModelError
from credalnet.model.constructs.gates import Rule
from credalnet.model.events import Chance
from credalnet.model.expressions import Constraint, Entry, EventConstraint, Expression
from credalnet.model.variables import Variable

if TYPE_CHECKING:
    from credalnet.model.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class EventSystem:
    """A network at one moment, split into its linear sets and its statements on events.

    Attributes
    ----------
    snapshot : the expanded network without those statements
    variables : the user's own variables
    """

    snapshot: Snapshot
    variables: Mapping[str, Variable]
    statements: Sequence[EventConstraint]

    def describe(self, statement: Constraint) -> str:
        return statement.describe(self._label)

    def written(self, quantity: Expression) -> str:
        return quantity.written(self._label)

    def _label(self, name: str, position: int) -> str:
        return self.snapshot.headings[name].entry_label(position)


def check_chance(chance: Chance, variable_of: Callable[[str], Variable]) -> None:
    """Refuse unknown names, and a condition that logic alone rules out."""
    for atom in chance.atoms:
        variable_of(atom.variable).indices(atom.states)
    if not chance.event.atoms:
        raise ModelError("the event must name at least one variable")
    if not chance.given.cases(variable_of):
        raise ModelError(f"the condition of {chance} can never hold")
    chance.event.cases(variable_of)


def row_entries(chance: Chance, variable_of: Callable[[str], Variable]) -> Expression | None:
    """Return the entries whose sum is a chance's probability, if it is given just the parents."""
    if len(chance.event.variables) != 1:
        return None
    variable = variable_of(*chance.event.variables)
    if isinstance(variable, Rule) or {*chance.given.variables} != {*variable.parent_names}:
        return None
    (case, *others), row = chance.given.cases(variable_of), 0
    for parent in variable.parents:
        states = case.get(parent.name, range(len(parent.states)))
        if others or len(states) > 1:
            return None
        row = row * len(parent.states) + states[0]
    every, first = range(variable.row_length), row * variable.row_length
    chosen = [
        at for each in chance.event.cases(variable_of) for at in each.get(variable.name, every)
    ]
    return Expression({Entry(variable.name, first + at): 1.0 for at in chosen})


def simplest(statement: Constraint, variable_of: Callable[[str], Variable]) -> Constraint:
    """Return a statement as a linear one if the graph alone makes it so, and else as it is."""
    if not isinstance(statement, EventConstraint):
        return statement
    terms = statement.quantity.terms
    rows = {chance: row_entries(chance, variable_of) for chance in statement.chances}
    entries = {chance: each for chance, each in rows.items() if each is not None}
    if len(entries) < len(rows):
        return statement
    if not any(chance.is_odds for chance in rows):
        linear = statement.quantity.with_values(entries).between(statement.lower, statement.upper)
    elif len(terms) == 1:
        ((chance, weight),) = terms.items()
        least, most = sorted([statement.lower / weight, statement.upper / weight])
        if most < 0 or statement.lower > statement.upper:
            return statement
        low, high = (
            1.0 if odds == math.inf else odds / (1 + odds) for odds in (max(least, 0), most)
        )
        linear = entries[chance].between(low or -math.inf, high if high < 1 else math.inf)
    else:
        return statement
    return replace(linear, source=statement.source)
