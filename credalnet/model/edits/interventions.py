"""Interventions: setting a variable from outside, as opposed to observing it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from credalnet.errors import ModelError
from credalnet.model.constructs.gates import table_names
from credalnet.model.edits.carrying import new_headings, relinked
from credalnet.model.edits.promotion import with_parameters
from credalnet.model.evidence import Findings
from credalnet.model.network import CredalNetwork, as_network
from credalnet.model.tables import StatedTable
from credalnet.model.variables import Variable


def checked_intervention(network: CredalNetwork, do: Mapping[str, str]) -> Findings:
    """Check that an intervention gives each of its variables one state."""
    forced = Findings.of_event(as_network(network), do)
    for name, states in forced.observed.items():
        if len(states) > 1:
            raise ModelError(f"an intervention gives {name!r} one state, not several")
    return forced


def intervene(network: CredalNetwork, do: Mapping[str, str]) -> CredalNetwork:
    """Return the network in which some variables are made to have the given states.

    Each loses its parents and its table, so that it says nothing of its causes. What a statement
    that links its table to others implies for those is kept, with parameters for the old entries.

    Examples
    --------
    >>> net = CredalNetwork({"rain": ["yes", "no"], "wet": ["yes", "no"]}, {"wet": ["rain"]})
    >>> hosed = intervene(net, {"wet": "yes"})
    >>> hosed.parents("wet"), hosed.table("wet").tolist()
    ((), [1.0, 0.0])
    """
    forced = checked_intervention(network, do).observed
    cut = {table for name in forced for table in table_names(network.variable(name))}
    mentioned = ({name for name, _ in statement.terms} for statement in network.statements)
    linked = {name for names in mentioned if not names <= cut for name in names & cut}
    diagram = network.diagram.without(*forced)
    before, network = network.system().tables, network.copy()
    if linked:
        # A table that is tied to a linked one passes its own statements on as well.
        network = with_parameters(network, sorted(cut))
    stated = network.system()
    statements = [s for s in network.statements if cut.isdisjoint(name for name, _ in s.terms)]
    needed = {name for statement in statements for name, _ in statement.terms}
    roots = {name: Variable(name, network.states(name)) for name in forced}
    made = relinked(network.parents_first(), {}, roots)
    headings = new_headings([v for v in stated.variables.values() if v.name not in roots], made, {})
    tables = {name: replace(stated.tables[name], heading=new) for name, new in headings.items()}
    for parameter in stated.parameters():
        if parameter.name in before or parameter.name in needed:
            tables[parameter.name] = stated.tables[parameter.name]
    for name, root in roots.items():
        certain = np.eye(len(root.states))[list(forced[name])]
        tables[name] = StatedTable(root, certain, certain)
    variables = {name: made[name] for name in stated.variables}
    changed = CredalNetwork.assembled(variables, tables, statements, network.notes)
    return changed.with_diagram(diagram)
