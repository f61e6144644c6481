"""Bounds on the likelihood of a row in a tree whose rows are linear-vacuous, leaves first.

A table row is ``lower + slack * q`` for any distribution q. Let g(v) be the least probability of
what is observed below a node in state v. Then, for each state of the node's parent,

    least probability = sum of lower(v) g(v) + slack * min of g(v),

and likewise for the greatest, with a maximum. Each row is chosen apart from all the others, and
every coefficient is at least 0, so taking the extreme at each node gives the extreme of the whole.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Codes, Floats, Ints, log, starts
from credalnet._jit import inner_kernel, kernel


class FeatureTree(NamedTuple):
    """A tree over the features. The root's parent is an extra, last node with a single state.

    The arrays of starts locate a node's states, rows and entries in flat arrays.
    """

    parents: Ints
    leaves_first: Ints
    state_starts: Ints
    row_starts: Ints
    entry_starts: Ints

    @classmethod
    def of(cls, parents: Ints, sizes: Ints) -> FeatureTree:
        """Lay out the tree in which the root's parent is given as -1."""
        top = len(parents)
        parents, sizes = np.where(parents < 0, top, parents), np.append(sizes, 1)
        children: list[list[int]] = [[] for _ in sizes]
        for child, parent in enumerate(parents):
            children[parent].append(child)
        order = [top]
        for node in order:
            order.extend(children[node])
        return cls(
            parents,
            np.array(order[:0:-1], np.int64),
            starts(sizes),
            starts(sizes[parents]),
            starts(sizes[parents] * sizes[:top]),
        )


class LogTables(NamedTuple):
    """Logarithms, by class, of each entry's bounds and of the mass that each row leaves free."""

    lower: Floats
    upper: Floats
    slack: Floats

    @classmethod
    def of(cls, lower: Floats, slack: Floats, row_of_entry: Ints) -> LogTables:
        """Take the logarithms."""
        return cls(log(lower), log(lower + slack[row_of_entry]), log(slack))


@kernel
def log_likelihoods(tree: FeatureTree, tables: LogTables, codes: Codes, is_upper: bool) -> Floats:
    """Return the exact lower or upper ``log P(row | class)``, with the gaps summed out."""
    top, class_count = len(tree.parents), tables.lower.shape[1]
    results = np.empty((len(codes), class_count))
    # For each state of a node, the log probability of what is observed below it.
    below = np.empty((tree.state_starts[-1], class_count))
    first, stop = np.zeros(top + 1, np.int64), np.ones(top + 1, np.int64)
    is_informed = np.empty(top + 1, np.bool_)
    bounds = tables.upper if is_upper else tables.lower
    for row in range(len(codes)):
        for node in range(top):
            state, size = codes[row, node], tree.state_starts[node + 1] - tree.state_starts[node]
            is_informed[node] = state >= 0
            first[node], stop[node] = (state, state + 1) if state >= 0 else (0, size)
        for node in range(top + 1):
            below[tree.state_starts[node] + first[node] : tree.state_starts[node] + stop[node]] = 0
        for node in tree.leaves_first:
            if not is_informed[node]:
                continue
            parent, state, own = tree.parents[node], codes[row, node], tree.state_starts[node]
            size = tree.state_starts[node + 1] - own
            is_informed[parent] = True
            for given in range(first[parent], stop[parent]):
                entry, above = tree.entry_starts[node] + given * size, tree.state_starts[parent]
                for label in range(class_count):
                    if state >= 0:
                        message = bounds[entry + state, label] + below[own + state, label]
                    else:
                        message = _expectation(
                            tables.lower[entry : entry + size, label],
                            tables.slack[tree.row_starts[node] + given, label],
                            below[own : own + size, label],
                            is_upper,
                        )
                    below[above + given, label] += message
        for label in range(class_count):
            results[row, label] = below[-1, label]
    return results


@kernel
def least_with_mass(
    tree: FeatureTree, without: LogTables, local: LogTables, codes: Codes
) -> Floats:
    """Return the least ``log P(row | class)`` if the prior's mass lies on one joint state.

    The mass either hits a node's observed state or misses it. Where it misses the parent's, the
    table row is as `without` a prior. Where it hits, the entry is at its `local` upper bound if the
    node is hit too, and else at its lower one. Entries that involve a gap are left out.
    """
    top, class_count = len(tree.parents), local.lower.shape[1]
    results = np.empty((len(codes), class_count))
    # The least log likelihood below each node, if the mass misses its state and if it hits.
    missed, hit = np.empty((top + 1, class_count)), np.empty((top + 1, class_count))
    for row in range(len(codes)):
        missed.fill(0.0)
        hit.fill(0.0)
        for node in tree.leaves_first:
            parent, state = tree.parents[node], codes[row, node]
            given = codes[row, parent] if parent < top else 0
            if state < 0 or given < 0:
                continue
            size = tree.state_starts[node + 1] - tree.state_starts[node]
            entry = tree.entry_starts[node] + given * size + state
            for label in range(class_count):
                if_missed, if_hit = missed[node, label], hit[node, label]
                missed[parent, label] += without.lower[entry, label] + min(if_missed, if_hit)
                hit[parent, label] += min(
                    local.lower[entry, label] + if_missed, local.upper[entry, label] + if_hit
                )
        for label in range(class_count):
            results[row, label] = hit[top, label]
    return results


@inner_kernel
def _expectation(lower: Floats, slack: float, values: Floats, is_upper: bool) -> float:
    """Return the log of an extreme expectation: the free mass goes to the extreme value."""
    extreme, largest = values[0], -np.inf
    for state in range(len(values)):
        extreme = max(extreme, values[state]) if is_upper else min(extreme, values[state])
        largest = max(largest, lower[state] + values[state])
    largest = max(largest, slack + extreme)
    if largest == -np.inf:
        return largest
    total = math.exp(slack + extreme - largest)
    for state in range(len(values)):
        total += math.exp(lower[state] + values[state] - largest)
    return largest + math.log(total)
