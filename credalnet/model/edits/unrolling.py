"""Models over time: one step's network, repeated."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from credalnet._arguments import as_count
from credalnet.errors import LimitError, ModelError, list_names
from credalnet.model.base import MAX_ENTRIES
from credalnet.model.constraints.system import sentences_of
from credalnet.model.constructs.diagram import Diagram, Utility
from credalnet.model.constructs.parameters import is_parameter
from credalnet.model.edits.carrying import Renaming, moved, new_headings, relinked, rewording
from credalnet.model.edits.promotion import with_parameters
from credalnet.model.expressions import Constraint
from credalnet.model.network import CredalNetwork, as_network
from credalnet.model.variables import Variable

MAX_STEPS = 100_000

_STEP = re.compile(r"(.+)\[(0|[1-9][0-9]{0,8})\]", re.DOTALL)


def by_step(names: Iterable[str]) -> dict[str, dict[int, str]]:
    """Group the names that `unroll` gives by the name that they had in the step.

    >>> by_step(["wear[1]", "maker", "wear[0]"])
    {'wear': {0: 'wear[0]', 1: 'wear[1]'}}
    """
    grouped: dict[str, dict[int, str]] = {}
    for name in names:
        stem, step = step_of(name)
        if step is not None:
            grouped.setdefault(stem, {})[step] = name
    return {name: dict(sorted(steps.items())) for name, steps in grouped.items()}


def step_of(name: str) -> tuple[str, int | None]:
    """Split a name such as ``wear[3]``. One that is not of a step comes back whole, with None."""
    match = _STEP.fullmatch(name)
    return (match[1], int(match[2])) if match else (name, None)


def unroll(
    step: CredalNetwork, steps: int, previous: Mapping[str, str], *, stationary: bool
) -> CredalNetwork:
    """Repeat a network over time. Its variable ``x`` becomes ``x[1]`` to ``x[steps]``.

    Parameters
    ----------
    step : CredalNetwork
        One step. Its parameters are shared by all the steps. Each step has its own decisions, and
        its own utilities, which add up.
    steps : int
    previous : mapping from a variable to the root that stands for its value one step before
        That root's table is the start, and the root becomes ``x[0]``. A root that is its own
        previous value never changes: it is not repeated, and keeps its name.
    stationary : bool
        Whether every step has the same numbers, or each may drift within its sets. If they are the
        same, each uncertain entry becomes a parameter that is named after it.

    Examples
    --------
    >>> step = CredalNetwork({"was": ["up", "down"], "is": ["up", "down"]}, {"is": ["was"]})
    >>> step.set_table("was", [1, 0])
    >>> step.set_table("is", [[(0.9, 0.95), None], [0, 1]])
    >>> chain = unroll(step, 2, {"is": "was"}, stationary=True)
    >>> chain.variables, list(chain.parameters)
    (('is[0]', 'is[1]', 'is[2]'), ['P(is=down | was=up)'])
    """
    as_network(step)
    if not isinstance(stationary, bool):
        raise ModelError(f"stationary must be True or False, not {stationary!r}")
    steps, later = as_count(steps, "steps", 1, MAX_STEPS), _checked(step, previous)
    diagram = step.diagram
    once = {*later, *diagram.decisions, *filter(is_parameter, step.system().tables)}
    repeated = [name for name in step.system().tables if name not in once]
    if steps * len(step.expanded().snapshot().lower) > MAX_ENTRIES:
        raise LimitError(f"with {steps:,} steps the tables would pass {MAX_ENTRIES:,} entries")
    step = with_parameters(step, repeated) if stationary else step.copy()
    stated, order = step.system(), step.parents_first()
    tables = {name: table for name, table in stated.tables.items() if is_parameter(name)}
    variables: dict[str, Variable] = {}
    times, decisions, utilities = [], list[str](), dict[str, Utility]()
    for time in range(1, steps + 1):
        names = {name: f"{name}[{time}]" for name in stated.variables}
        names |= {root: x if x == root else f"{x}[{time - 1}]" for root, x in later.items()}
        known = {root: variables[names[root]] for root in later} if time > 1 else {}
        now = relinked(order, names, known)
        fresh = [old for old in stated.variables.values() if old.name not in known]
        for variable in (now[old.name] for old in fresh):
            if variables.setdefault(variable.name, variable) is not variable:
                raise ModelError(f"two variables would be called {variable.name!r}")
        headings = new_headings(fresh, now, names)
        tables |= {
            new.name: replace(stated.tables[old], heading=new) for old, new in headings.items()
        }
        labels = {name: f"{name}[{time}]" for name in diagram.utilities}
        stamped = diagram.renamed(names | labels)
        decisions += stamped.decisions
        utilities |= stamped.utilities
        times.append((Renaming(names), {old: new.name for old, new in headings.items()}))
    reword = rewording(step, CredalNetwork.assembled(variables, tables))
    sentences, statements = sentences_of(step.statements), list[Constraint]()
    for time, (renaming, places) in enumerate(times, 1):
        for sentence in sentences:
            new = [
                moved(each, places) for each in sentence if _is_due(each, time, places, later, step)
            ]
            statements += (new and reword(sentence, new, renaming)) or []
    whole = CredalNetwork.assembled(variables, tables, statements, step.notes)
    return whole.with_diagram(Diagram(tuple(dict.fromkeys(decisions)), utilities))


def _is_due(
    statement: Constraint,
    time: int,
    places: Mapping[str, str],
    starts: Mapping[str, str],
    step: CredalNetwork,
) -> bool:
    """Whether a statement applies at a time. One on the start, or on parameters, applies once."""
    names = {name for name, _ in statement.terms}
    if time == 1 or names.isdisjoint(places):
        return time == 1
    if not names.isdisjoint(starts):
        raise ModelError(
            "this statement links the start to a table that may drift, so it has no meaning at "
            f"later steps: {step.system().describe(statement)}"
        )
    return True


def _checked(step: CredalNetwork, previous: Mapping[str, str]) -> dict[str, str]:
    """Return the variable whose earlier value each root stands for."""
    if not isinstance(previous, Mapping):
        raise ModelError(
            "previous must map variables to the roots that stand for their earlier values, as in "
            f"{{'wear': 'wear_before'}}, not be {previous!r}"
        )
    later: dict[str, str] = {}
    for name, earlier in previous.items():
        variable, root = step.variable(name), step.variable(earlier)
        if root.parents:
            raise ModelError(f"{root.name!r} stands for the step before, so it can have no parents")
        if root.name in step.decisions and root is not variable:
            raise ModelError(f"{root.name!r} stands for the step before, so it is no decision")
        if root.states != variable.states:
            raise ModelError(
                f"{root.name!r} stands for {variable.name!r} one step before, so it needs the "
                f"states {list_names(variable.states)}, not {list_names(root.states)}"
            )
        if later.setdefault(root.name, variable.name) != variable.name:
            raise ModelError(f"{root.name!r} is the previous value of two variables")
    for root_name, name in later.items():
        if name != root_name and name in later:
            raise ModelError(
                f"{name!r} is itself a previous value; to look two steps back, add a variable that "
                "copies it, and take that one's previous value"
            )
    return later
