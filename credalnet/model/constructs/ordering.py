"""The order in which the inputs of each gate are combined, on which a query's width depends."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from credalnet.model.constructs.gates import Rule
from credalnet.model.variables import Variable

Merges: TypeAlias = list[tuple[int, int]]
"""Pairs to combine in turn. A rule's operands are numbered from 0, and each result comes next."""


def merge_orders(variables: Mapping[str, Variable]) -> dict[str, Merges]:
    """Choose how each rule combines its operands. `variables` has parents before children.

    Each rule becomes a chain, and all chains follow one order of the variables. Two rules with
    common inputs then pass them in step, and need remember none for long.
    """
    rank = _depth_first_ranks(variables)
    orders = {}
    for rule in variables.values():
        if isinstance(rule, Rule):
            count = len(rule.operands())
            ranks = [rank[name] for name in rule.parent_names] + [-1] * (count - len(rule.parents))
            first, *others = sorted(range(count), key=ranks.__getitem__)
            orders[rule.name] = list(zip([first, *range(count, 2 * count)], others, strict=False))
    return orders


def _depth_first_ranks(variables: Mapping[str, Variable]) -> dict[str, int]:
    """Number the variables as a walk up from the last ones meets them, so that kin are close."""
    rank: dict[str, int] = {}
    pending = list(variables)
    while pending:
        if (name := pending.pop()) not in rank:
            rank[name] = len(rank)
            pending += reversed(variables[name].parent_names)
    return rank
