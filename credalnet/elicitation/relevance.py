"""The part of a network that a question depends on, for work that copies it many times."""

from __future__ import annotations

from collections.abc import Iterable

from credalnet.model.constructs.gates import table_names
from credalnet.model.constructs.parameters import is_parameter
from credalnet.model.events import Chance
from credalnet.model.expressions import Constraint
from credalnet.model.network import CredalNetwork


def relevant_part(network: CredalNetwork, names: Iterable[str]) -> CredalNetwork:
    """Keep some variables, those of the statements on events, their ancestors and all linked."""
    stated = network.copy().system()
    owner = {table: name for name, each in stated.variables.items() for table in table_names(each)}

    def mentioned(constraints: Iterable[Constraint]) -> set[str]:
        found: set[str] = set()
        for term in (term for each in constraints for term in each.quantity.terms):
            if isinstance(term, Chance):
                found.update(atom.variable for atom in term.atoms)
            else:
                found.add(owner.get(term[0], term[0]))
        return found

    pending, kept = [*names, *mentioned(network.event_statements)], set()
    while pending:
        if (name := pending.pop()) not in kept:
            kept.add(name)
            own = [name] if is_parameter(name) else table_names(stated.variables[name])
            rows = ((each, row) for each in own for row in range(network.heading(each).row_count))
            pending += [
                *network.heading(name).parent_names,
                *mentioned(network.statements_on(rows)),
            ]
    return CredalNetwork.assembled(
        {name: variable for name, variable in stated.variables.items() if name in kept},
        {name: each for name, each in stated.tables.items() if owner.get(name, name) in kept},
        [each for each in network.statements if mentioned([each]) <= kept],
    )
