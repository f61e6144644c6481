"""The plain tables that stand for a rule: small ones on helper variables, or one full table."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TypeAlias, cast

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet.errors import LimitError, ModelError
from credalnet.model.base import MAX_ENTRIES
from credalnet.model.constraints.system import System
from credalnet.model.constructs.factoring import factored
from credalnet.model.constructs.gates import Gate, NoisyMax, Rule, Scores, Strengths
from credalnet.model.constructs.merging import Merges, merge_orders
from credalnet.model.constructs.parameters import Parameter, is_parameter
from credalnet.model.expressions import Constraint, Entry, Expression, substituted
from credalnet.model.snapshot import Snapshot, are_equal
from credalnet.model.tables import StatedTable
from credalnet.model.variables import HELPER, MAX_PARENTS, MAX_TABLE_ENTRIES, Variable

Parts: TypeAlias = tuple[Mapping[str, Variable], Mapping[str, StatedTable], Sequence[Constraint]]
"""The variables, the tables and the statements of a network."""

_Merge: TypeAlias = tuple[Scores, tuple[str, ...], Floats]


def parents_first(variables: Mapping[str, Variable]) -> list[Variable]:
    """Sort variables so that each comes after its parents, and otherwise as they were declared."""
    placed: dict[str, Variable] = {}
    pending = list(variables)[::-1]
    while pending:
        variable = variables[pending[-1]]
        if waiting := [name for name in variable.parent_names if name not in placed]:
            pending += reversed(waiting)
        else:
            placed[pending.pop()] = variable
    return list(placed.values())


def in_table_order(
    variables: Mapping[str, Variable], tables: Mapping[str, StatedTable]
) -> dict[str, StatedTable]:
    """Sort tables so that parents come before children, as a snapshot needs."""
    names = [variable.name for variable in parents_first(variables) if variable.name in tables]
    return {**{name: tables[name] for name in names}, **tables}


def expanded(system: System, statements: Sequence[Constraint]) -> Parts:
    """Make each parameter and each cause's strengths a variable, and each rule small tables."""
    variables = {variable.name: variable for variable in parents_first(factored(system.variables))}
    tables = dict(system.tables)
    made: dict[Hashable, _Merge] = {}
    for name, merges in merge_orders(variables).items():
        rule = cast(Rule, variables[name])
        tables |= {table.heading.name: table for table in helper_tables(rule, merges, made)}
    order = {**system.variables, **tables}
    return {name: cast(Variable, tables[name].heading) for name in order}, tables, statements


def stated_tables(
    variables: Mapping[str, Variable], expansion: Mapping[str, StatedTable]
) -> dict[str, StatedTable]:
    """Pick the tables that a user stated out of those of an expanded network."""
    return {
        name: table
        for name, table in expansion.items()
        if isinstance(table.heading, Parameter | Strengths)
        or (name in variables and not isinstance(variables[name], Rule))
    }


def tabulated(
    system: System, statements: Sequence[Constraint], sets: Snapshot, keep_gates: bool
) -> Parts:
    """Give rules their full tables, and put numbers in for the parameters and the strengths.

    `sets` is the snapshot of the expanded network.
    """
    listed = [v for v in system.variables.values() if not (keep_gates and isinstance(v, Gate))]
    if sum(min(variable.size, MAX_TABLE_ENTRIES) for variable in listed) > MAX_ENTRIES:
        raise LimitError(f"this needs full tables, which would pass {MAX_ENTRIES:,} entries in all")
    tables = {
        v.name: full_table(v, sets) if isinstance(v, Rule) else system.tables[v.name]
        for v in listed
    }
    kept = [c for c in statements if not tables.keys().isdisjoint(name for name, _ in c.terms)]
    values = {
        entry: Expression({}, _precise(sets, entry.variable).item(entry.position))
        for constraint in kept
        for entry in map(Entry._make, constraint.terms)
        if entry.variable not in tables
    }
    headings = {name: cast(Variable, table.heading) for name, table in tables.items()}
    return {**system.variables, **headings}, tables, [substituted(each, values) for each in kept]


def _precise(sets: Snapshot, name: str) -> Floats:
    """Return the table of a parameter or of strengths, or refuse it if it is uncertain."""
    heading, lower = sets.variables[name], sets.table(sets.lower, name)
    if not are_equal(lower, sets.table(sets.upper, name)):
        what = f"the parameter {heading.label!r}" if is_parameter(name) else heading.label
        raise ModelError(
            f"this needs full tables, and they cannot say that {what} is one uncertain number "
            "wherever it enters"
        )
    return lower


def helper_tables(
    rule: Rule, merges: Merges, made: dict[Hashable, _Merge]
) -> Iterator[StatedTable]:
    """Yield a table for each merge of two operands. The last one is of the rule's own variable.

    Large models repeat a few tables, which `made` remembers from call to call.
    """
    groups = [(variable, numbers, 1) for variable, numbers in rule.operands()]
    kind, count = rule.wording, len(groups)
    if not merges:
        ((only, numbers, _),) = groups
        variable = Variable(rule.name, rule.states, (only,))
        yield _deterministic(variable, rule.outcome(np.array(numbers)))
    for first, second in merges:
        (left, lefts, some), (right, rights, more) = groups[first], groups[second]
        covered = some + more
        if (key := (kind, count, covered, lefts, rights)) not in made:
            made[key] = _merged(rule, lefts, rights, covered, covered == count)
        numbers, states, table = made[key]
        if covered == count:
            variable = Variable(rule.name, rule.states, (left, right))
        else:
            variable = Variable(f"{HELPER}+{len(groups)} {rule.name}", states, (left, right))
        groups.append((variable, numbers, covered))
        yield StatedTable(variable, table, table)


def _merged(rule: Rule, lefts: Scores, rights: Scores, covered: int, is_last: bool) -> _Merge:
    """Return the numbers that a merge can give, states to stand for them, and its table."""
    numbers = rule.combined(np.array(lefts)[:, None], np.array(rights), covered).ravel()
    if is_last:
        return (), rule.states, np.eye(len(rule.states))[rule.outcome(numbers)]
    reached = tuple(range(numbers.min(), numbers.max() + 1))
    return reached, tuple(map(str, reached)), np.eye(len(reached))[numbers - reached[0]]


def full_table(rule: Rule, sets: Snapshot) -> StatedTable:
    """Write a rule out over all its parents. `sets` holds the strengths."""
    if rule.size > MAX_TABLE_ENTRIES or len(rule.parents) > MAX_PARENTS:
        raise LimitError(
            f"this needs full tables, and {rule.name!r} is {rule.noun} with "
            f"{len(rule.parents):,} inputs, whose table would pass {MAX_TABLE_ENTRIES:,} entries"
        )
    variable = Variable(rule.name, rule.states, rule.parents)
    if not isinstance(rule, NoisyMax):
        numbers, *others = (np.array(each) for _, each in rule.operands())
        for covered, more in enumerate(others, 2):
            numbers = rule.combined(numbers[..., None], more, covered)
        return _deterministic(variable, rule.outcome(numbers))
    *causes, table = (_precise(sets, heading.name) for heading in rule.mechanisms.values())
    for strengths in causes:
        # A level is the worst if one side has it and the other is milder, or both have it. Sums
        # of products keep the digits of a rare effect, which 1 less a product would lose.
        so_far = table[..., None, :]
        table = so_far * (strengths + _milder(strengths)) + _milder(so_far) * strengths
    return StatedTable.between(variable, table.clip(0, 1), table.clip(0, 1))


def _milder(distributions: Floats) -> Floats:
    """Return the probability of all the later states, for each state."""
    tails = np.zeros_like(distributions)
    tails[..., -2::-1] = distributions[..., :0:-1].cumsum(axis=-1)
    return tails


def _deterministic(variable: Variable, states: Ints) -> StatedTable:
    table = np.eye(len(variable.states))[states.ravel()]
    return StatedTable(variable, table, table)
