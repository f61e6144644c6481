"""What the graph of a fault tree says: its top event, and which states of the others do harm."""

from __future__ import annotations

from collections.abc import Iterator

from credalnet.errors import ModelError, list_names
from credalnet.model import CredalNetwork
from credalnet.model.constructs.gates import Rule
from credalnet.model.constructs.state_order import absent_state
from credalnet.model.variables import Variable


def top_event(tree: CredalNetwork, top: str | None) -> str:
    """Check the user's top event, or find the only one that there can be."""
    if top is None:
        inputs = {parent for name in tree.variables for parent in tree.parents(name)}
        tops = [name for name in tree.variables if name not in inputs and tree.parents(name)]
        if len(tops) != 1:
            among = f", such as one of {list_names(tops)}" if tops else ""
            raise ModelError(f"the model has no single top event; give `target`{among}")
        (top,) = tops
    if len((variable := tree.variable(top)).states) != 2:
        raise ModelError(f"the top event {top!r} needs two states, of which the first is failure")
    return variable.name


def failures(tree: CredalNetwork, top: str) -> dict[str, int]:
    """Return the position of the state in which each variable counts as happening."""
    failure, active = tree.states(top)[0], dict[str, set[int]]()
    for variable in tree.parents_first():
        if isinstance(variable, Rule):
            for parent, positions in zip(variable.parent_names, variable.active, strict=True):
                active.setdefault(parent, set()).update(positions)
    # A "yes" says only that the top event happens, and a cause of that may well be "power=no".
    is_mere_yes = absent_state(tree.variable(top)) is not None
    by_gates = {name for name, each in active.items() if is_mere_yes and len(each) == 1}
    return {
        name: states.index(failure)
        if failure in (states := tree.states(name)) and name not in by_gates
        else min(active.get(name, {0}))
        for name in tree.variables
    }


def harmful_states(tree: CredalNetwork, top: str) -> dict[str, set[int]]:
    """Return the states of each ancestor that may be worse for the top event than its others.

    A binary variable has just one if all its paths to the top event are rules that agree.
    """
    harmful = {top: {0}}
    for child in reversed(tree.parents_first()):
        if child.name in harmful:
            for name, states in _harmful_inputs(child, harmful[child.name]):
                harmful.setdefault(name, set()).update(states)
    return harmful


def _harmful_inputs(child: Variable, own: set[int]) -> Iterator[tuple[str, set[int]]]:
    """Yield each parent with its states that may favour the child's harmful states, `own`."""
    is_one_way = len(child.states) == 2 and len(own) == 1
    if not (is_one_way and isinstance(child, Rule) and child.kind != "xor"):
        yield from ((parent.name, set(range(len(parent.states)))) for parent in child.parents)
        return
    active_is_harmful = (own == {0}) != (child.kind == "not")
    for parent, active in zip(child.parents, map(set, child.active), strict=True):
        inactive = set(range(len(parent.states))) - active
        # A noisy cause that is active in every state may be stronger in any of them.
        yield parent.name, active if active_is_harmful or not inactive else inactive
