"""Edits of a network's names, arcs, states and variables. Each returns a new network."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from credalnet.errors import LimitError, ModelError, suggest
from credalnet.model.base import MAX_ENTRIES
from credalnet.model.constraints.chances import simplest
from credalnet.model.constraints.conflicts import refuse_conflict
from credalnet.model.constraints.sharing import driven_entries
from credalnet.model.constraints.system import Sentence, flatten, sentences_of
from credalnet.model.constructs.expansion import parents_first
from credalnet.model.constructs.gates import Gate, NoisyMax, Rule
from credalnet.model.constructs.parameters import Parameter, is_parameter
from credalnet.model.edits.carrying import (
    Carrier,
    Renaming,
    Reshaping,
    new_headings,
    relinked,
    rewording,
)
from credalnet.model.expressions import Constraint, EventConstraint, key_of
from credalnet.model.tables import StatedTable
from credalnet.model.variables import States, Variable

if TYPE_CHECKING:
    from credalnet.model.network import CredalNetwork

_STATEMENTS_SHOWN = 10


def rename(network: CredalNetwork, old: str, new: str) -> CredalNetwork:
    if old in network.utilities:
        if new != old:
            network.check_unused(new)
        return network.with_diagram(network.diagram.renamed({old: new}))
    titles = [parameter.title for parameter in network.system().parameters()]
    if old not in network and old in titles:
        if new != old and new in titles:
            raise ModelError(f"there is already a parameter {new!r}")
        return _edited(network, {}, renaming=Renaming(parameters={old: new}))
    if old not in network:
        known = suggest(old, [*network.variables, *network.utilities, *titles])
        raise ModelError(f"there is no variable or parameter {old!r}; {known}")
    if new != old:
        network.check_unused(new)
    return _edited(network, {}, renaming=Renaming(variables={old: new}))


def rename_state(network: CredalNetwork, name: str, old: str, new: str) -> CredalNetwork:
    variable = network.variable(name)
    at = variable.index(old)
    states = Variable.checked(name, [*variable.states[:at], new, *variable.states[at + 1 :]]).states
    renaming = Renaming(states={(variable.name, variable.states[at]): states[at]})
    return _edited(network, {variable.name: replace(variable, states=states)}, renaming=renaming)


def add_arc(network: CredalNetwork, tail: str, head: str, active: States | None) -> CredalNetwork:
    if (utility := network.utilities.get(str(head))) and active is None:
        wider = network.with_diagram(network.diagram.without(utility.name))
        spread = np.zeros(len(network.states(tail)))
        lower, upper = (ends[..., None] + spread for ends in (utility.lower, utility.upper))
        wider.add_utility(head, [*utility.parents, tail], lower, upper=upper)
        return network.with_diagram(network.diagram.with_utility(wider.utilities[utility.name]))
    parent, child = network.variable(tail), network.variable(head)
    if parent.name in child.parent_names:
        raise ModelError(f"there is already an arc from {parent.name!r} to {child.name!r}")
    _refuse_cycle(network, parent.name, child.name)
    if isinstance(child, Rule) == (active is None):
        raise ModelError(
            f"{child.name!r} is {child.noun}, so give the states of {parent.name!r} that count as "
            "`active`"
            if isinstance(child, Rule)
            else f"`active` is for gates and noisy effects, and {child.name!r} has a table"
        )
    changed = _with_inputs(child, {**_inputs(child), parent: active or ()})
    return _edited(network, {child.name: changed})


def remove_arc(network: CredalNetwork, tail: str, head: str) -> CredalNetwork:
    if utility := network.utilities.get(str(head)):
        if str(tail) not in utility.parents:
            raise ModelError(f"there is no arc from {tail!r} to {head!r}")
        return network.with_diagram(network.diagram.with_utility(utility.merged(str(tail))))
    parent, child = network.variable(tail), network.variable(head)
    if parent.name not in child.parent_names:
        raise ModelError(f"there is no arc from {parent.name!r} to {child.name!r}")
    return _edited(network, {child.name: _without_parent(child, parent.name)})


def add_state(network: CredalNetwork, name: str, state: str, before: str | None) -> CredalNetwork:
    variable = network.variable(name)
    at = len(variable.states) if before is None else variable.index(before)
    states, origins = list(variable.states), [[old] for old in range(len(variable.states))]
    states.insert(at, state)
    origins.insert(at, [])
    return _with_states(network, variable, states, origins)


def remove_state(network: CredalNetwork, name: str, state: str, into: str | None) -> CredalNetwork:
    variable = network.variable(name)
    at, origins = variable.index(state), [[old] for old in range(len(variable.states))]
    if into is not None:
        if variable.index(into) == at:
            raise ModelError(f"`into` must be another state of {variable.name!r} than {state!r}")
        origins[variable.index(into)].append(at)
    del origins[at]
    return _with_states(network, variable, [variable.states[old[0]] for old in origins], origins)


def remove_variable(network: CredalNetwork, name: str) -> CredalNetwork:
    if str(name) in network.utilities:
        return network.with_diagram(network.diagram.without(str(name)))
    if name not in network and Parameter.key(name) in network.system().tables:
        return _edited(network, {}, without=Parameter.key(name))
    name = network.variable(name).name
    children = {child.name: _without_parent(child, name) for child in _children(network, name)}
    return _edited(network, {name: None, **children})


def _children(network: CredalNetwork, name: str) -> list[Variable]:
    return [each for each in network.system().variables.values() if name in each.parent_names]


def _inputs(child: Variable) -> dict[Variable, States]:
    active = child.inputs if isinstance(child, Rule) else {}
    return {parent: active.get(parent.name, ()) for parent in child.parents}


def _with_inputs(child: Variable, inputs: Mapping[Variable, States]) -> Variable:
    if isinstance(child, Gate):
        return Gate.of(child.name, child.kind, inputs, child.states)
    if isinstance(child, NoisyMax):
        return NoisyMax.of(child.name, inputs, child.states)
    return Variable.checked(child.name, child.states, inputs)


def _without_parent(child: Variable, name: str) -> Variable:
    return _with_inputs(child, {p: on for p, on in _inputs(child).items() if p.name != name})


def _refuse_cycle(network: CredalNetwork, tail: str, head: str) -> None:
    next_on_path, pending = {tail: head}, [tail]
    while pending:
        name = pending.pop()
        if name == head:
            path = [head]
            while path[-1] != tail:
                path.append(next_on_path[path[-1]])
            raise ModelError(f"the arcs would form a cycle: {' -> '.join([*path, head])}")
        fresh = [parent for parent in network.parents(name) if parent not in next_on_path]
        next_on_path |= dict.fromkeys(fresh, name)
        pending += fresh


def _with_states(
    network: CredalNetwork, old: Variable, states: Sequence[str], origins: Sequence[Sequence[int]]
) -> CredalNetwork:
    """Give a variable other states, each of which stands for some of the old ones, or for none."""
    if isinstance(old, Rule):
        raise ModelError(
            f"{old.name!r} is {old.noun}, whose states its rule fixes; add it anew to change them"
        )
    new = Variable.checked(old.name, states, old.parents)
    changed = {old.name: new}
    for child in _children(network, old.name):
        inputs = {new if p.name == old.name else p: on for p, on in _inputs(child).items()}
        counts = {old.index(state) for state in inputs[new]}
        for sources in origins:
            if len({source in counts for source in sources}) > 1:
                raise ModelError(f"only one of the two states counts as an input of {child.name!r}")
        inputs[new] = [state for state in inputs[new] if state in new.states]
        changed[child.name] = _with_inputs(child, inputs)
    return _edited(network, changed, origins={old.name: origins})


def _edited(
    network: CredalNetwork,
    changed: Mapping[str, Variable | None],
    renaming: Renaming | None = None,
    origins: Mapping[str, Sequence[Sequence[int]]] | None = None,
    without: str | None = None,
) -> CredalNetwork:
    """Return a network with some variables changed or gone, and all that was said carried over.

    `origins` is as in `Reshaping.between`, and `without` is the table of a parameter that goes.
    """
    network, renaming, origins = network.copy(), renaming or Renaming(), origins or {}
    stated = network.system()
    kept = {name: new for name, old in stated.variables.items() if (new := changed.get(name, old))}
    made = relinked(parents_first(kept), renaming.variables, {})
    headings = new_headings(stated.variables.values(), made, renaming.variables)
    for parameter in (each for each in stated.parameters() if each.name != without):
        title = renaming.parameters.get(parameter.title, parameter.title)
        headings[parameter.name] = Parameter.named(title)
    if sum(heading.size for heading in headings.values()) > MAX_ENTRIES:
        raise LimitError(f"the tables would pass {MAX_ENTRIES:,} entries in all")
    pairs = {name: (network.heading(name), new) for name, new in headings.items()}
    reshapings = {
        name: Reshaping.between(old, new, origins, name)
        for name, (old, new) in pairs.items()
        if old.shape != new.shape
    }
    tables = {
        new.name: reshapings[name].table(stated.tables[name], new)
        if name in reshapings
        else replace(stated.tables[name], heading=new)
        for name, new in headings.items()
    }
    for name in origins:
        _close_driven_rows(network, tables[name], origins[name])
    for variable in (made[name] for name in changed if name in made):
        if isinstance(variable, NoisyMax):
            _complete_strengths(variable, tables)
    variables = {made[name].name: made[name] for name in kept}
    bare = network.assembled(variables, tables)
    lost = _lost_states(network, changed, origins)
    carrier = Carrier(pairs, reshapings, network.without_event_statements().statements, lost)
    statements = _followed(network, bare, carrier, renaming)
    linear = [each for each in statements if not isinstance(each, EventConstraint)]
    if origins or len(statements) - len(linear) < len(network.event_statements):
        refuse_conflict(bare.system(), linear)
    gone = {name: None for name, new in changed.items() if new is None}
    diagram = network.diagram.reshaped({**origins, **gone}).renamed(renaming.variables)
    edited = network.assembled(variables, tables, statements, network.notes).with_diagram(diagram)
    for statement in edited.event_statements if edited.decisions else ():
        try:
            edited.check_constraint(statement)
        except ModelError as error:
            raise ModelError(f"after this edit, {error}; retract that statement first") from None
    return edited


def _lost_states(
    network: CredalNetwork,
    changed: Mapping[str, Variable | None],
    origins: Mapping[str, Sequence[Sequence[int]]],
) -> set[tuple[str, str]]:
    """Return the states that go or are merged, each after its variable's name."""
    lost = set()
    for name in (name for name, new in changed.items() if new is None or name in origins):
        kept = {sources[0] for sources in origins.get(name, ()) if len(sources) == 1}
        lost |= {(name, each) for at, each in enumerate(network.states(name)) if at not in kept}
    return lost


def _close_driven_rows(
    network: CredalNetwork, table: StatedTable, origins: Sequence[Sequence[int]]
) -> None:
    """Give a new state nothing in the rows that follow parameters, which leave nothing over."""
    driven, _ = driven_entries(network.system(), network.without_event_statements().statements)
    name = table.heading.name
    rows = [at // network.heading(name).row_length for each, at in driven if each == name]
    for state in (state for state, sources in enumerate(origins) if not sources):
        table.upper[rows, state] = 0.0


def _complete_strengths(rule: NoisyMax, tables: dict[str, StatedTable]) -> None:
    """Leave a new cause's strengths open, and give none to a state that is not a cause."""
    for heading, blank in rule.blank_tables().items():
        if (old := tables.get(heading)) is not None:
            active = np.flatnonzero(blank.upper[:, 0])
            blank.set_intervals(active, old.lower[active], old.upper[active])
            blank.vertices = old.vertices
        tables[heading] = blank


def _followed(
    before: CredalNetwork, after: CredalNetwork, carrier: Carrier, renaming: Renaming
) -> list[Constraint]:
    """Carry every statement over, or name those that cannot follow."""
    reword = rewording(before, after)
    followed: list[Sentence] = []
    stuck: list[Constraint] = []
    unworded: set[object] = set()
    for sentence in sentences_of(before.statements):
        images = [carrier.carried(constraint, renaming) for constraint in sentence]
        # With other parents, a probability may have become an entry of a table.
        new = [simplest(each, after.variable) for image in images for each in image or ()]
        if len(sentence) == 1 and not sentence[0].source:
            if images[0] is None and not _is_of_removed_table(sentence[0], before, after):
                stuck += sentence
            followed += [[each] for each in new if key_of(each) not in unworded]
            unworded.update(map(key_of, new))
            continue
        distinct = list({key_of(each): each for each in new}.values())
        if (worded := reword(sentence, distinct, renaming, None not in images)) is None:
            stuck.append(sentence[0])
        else:
            followed.append(worded)
    if stuck:
        lines = [before.system().describe(each) for each in stuck[:_STATEMENTS_SHOWN]]
        more = len(stuck) - len(lines)
        heading = "these statements cannot follow the edit; retract or replace them first:"
        raise ModelError("\n  ".join([heading, *lines, *[f"... and {more:,} more"] * (more > 0)]))
    return flatten(followed)


def _is_of_removed_table(
    constraint: Constraint, before: CredalNetwork, after: CredalNetwork
) -> bool:
    """Whether it only sets an entry to parameters, in a table that goes as a whole."""
    if isinstance(constraint, EventConstraint):
        return False
    names = [name for name, _ in constraint.terms if not is_parameter(name)]
    is_formula = constraint.lower == constraint.upper and len(constraint.terms) > len(names) == 1
    return is_formula and names[0] not in after.system().tables


def retract(network: CredalNetwork, wanted: Iterable[Constraint | str]) -> CredalNetwork:
    stated, gone = network.system(), set[object]()
    known: dict[object, list[Constraint]] = {}
    for each in network.statements:
        for key in (key_of(each), stated.describe(each), each.source and each.source.text):
            known.setdefault(key, []).append(each)
    for statement in wanted:
        if isinstance(statement, Constraint):
            statement = simplest(statement, network.variable)
        key = key_of(statement) if isinstance(statement, Constraint) else str(statement).strip()
        if key not in known:
            text = stated.describe(statement) if isinstance(statement, Constraint) else statement
            raise ModelError(f"the network has no statement {text!r}")
        gone.update(each.sentence_key for each in known[key])
    kept = [each for each in network.statements if each.sentence_key not in gone]
    rest = network.assembled(stated.variables, network.copy().system().tables, kept, network.notes)
    return rest.with_diagram(network.diagram)
