"""The order in which the inputs of each gate are combined, on which a query's width depends.

The order is read off an elimination of the *wiring*, the graph that joins each rule to each of its
inputs and does not join the inputs to each other. Two parts of a rule are merged where they first
meet in that elimination, so no step has to carry more than one part of any rule.
"""

from __future__ import annotations

import heapq
from collections.abc import Mapping
from typing import TypeAlias

from credalnet.model.constructs.gates import Rule
from credalnet.model.variables import Variable

Merges: TypeAlias = list[tuple[int, int]]
"""Pairs to combine in turn. A rule's operands are numbered from 0, and each result comes next."""

_HOPELESS = 64
"""Once every variable has more neighbours than this, no order will do, and any will serve."""


def merge_orders(variables: Mapping[str, Variable]) -> dict[str, Merges]:
    """Choose how each rule combines its operands. `variables` has parents before children."""
    rules = {name: rule for name, rule in variables.items() if isinstance(rule, Rule)}
    later = _eliminate(_wiring(variables)) if rules else {}
    turn = {name: at for at, name in enumerate(later)}
    counts = {name: len(rule.operands()) for name, rule in rules.items()}
    merges: dict[str, Merges] = {name: [] for name in rules}
    # What has been merged so far of each rule, as it reaches each variable's step.
    parts: dict[str, dict[str, int]] = {name: {} for name in later}

    def join(step: str, rule: str, operand: int) -> None:
        if rule in parts[step]:
            merges[rule].append((parts[step][rule], operand))
            operand = counts[rule] + len(merges[rule]) - 1
        parts[step][rule] = operand

    wires: dict[str, list[tuple[int, str, int]]] = {name: [] for name in later}
    for name, rule in rules.items():
        inputs = [*rule.parent_names, name][: counts[name]]  # A leak has no input.
        for operand, source in enumerate(inputs):
            wires[source if turn[source] < turn[name] else name].append(
                (turn[source], name, operand)
            )
    for step, around in later.items():
        for _, name, operand in sorted(wires[step]):
            join(step, name, operand)
        heir = min(around, key=turn.__getitem__, default=step)
        for name, operand in parts[step].items():
            if name != step:
                join(heir, name, operand)
    return merges


def _wiring(variables: Mapping[str, Variable]) -> dict[str, set[str]]:
    """Return each variable's neighbours. An ordinary table joins its whole family."""
    neighbours = {name: set(variable.parent_names) for name, variable in variables.items()}
    for name, variable in variables.items():
        for parent in variable.parent_names:
            neighbours[parent].add(name)
            if not isinstance(variable, Rule):
                neighbours[parent].update(set(variable.parent_names) - {parent})
    return neighbours


def _eliminate(neighbours: dict[str, set[str]]) -> dict[str, set[str]]:
    """Take the variable with the fewest neighbours each time, and return those that it has then."""
    number = {name: at for at, name in enumerate(neighbours)}
    queue = [(len(around), number[name], name) for name, around in neighbours.items()]
    heapq.heapify(queue)
    later: dict[str, set[str]] = {}
    while queue:
        degree, _, name = heapq.heappop(queue)
        if name in later or degree != len(neighbours[name]):
            continue
        if degree > _HOPELESS:
            rest = [each for each in neighbours if each not in later]
            return later | {each: set(rest[at + 1 : at + 2]) for at, each in enumerate(rest)}
        around = later[name] = neighbours[name]
        for other in around:
            joined = neighbours[other]
            joined |= around
            joined -= {other, name}
            heapq.heappush(queue, (len(joined), number[other], other))
    return later
