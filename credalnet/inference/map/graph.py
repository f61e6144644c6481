"""The graph over which a mode is sought, in numbers only, and its restriction to some states."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Bools, Floats, Ints, runs, starts
from credalnet._jit import kernel


class Attempt(NamedTuple):
    """A solver's best assignment, if any, and whether it is proved best, or none to exist."""

    assignment: Ints | None
    proved: bool


class FactorGraph:
    """Variables, and the scopes of factors whose entries lie flattened in turn.

    The score of an assignment is the sum of one weight from each factor, and -inf forbids it.
    A *slot* is one variable's place in one scope.

    Attributes
    ----------
    sizes : shape (variables,)
    state_start : shape (variables + 1,)
    slot_start, entry_start : shape (factors + 1,)
    slot_variable, slot_factor, slot_stride : shape (slots,)
    """

    def __init__(self, sizes: Ints, slot_start: Ints, slot_variable: Ints) -> None:
        self.sizes, self.slot_start, self.slot_variable = sizes, slot_start, slot_variable
        self.state_start = starts(sizes)
        lengths = np.diff(slot_start)
        self.slot_factor = np.arange(len(lengths)).repeat(lengths)
        self.slot_stride = np.empty(len(slot_variable), np.int64)
        table_sizes = np.ones(len(lengths), np.int64)
        for from_end in range(lengths.max(initial=0)):
            factors = np.flatnonzero(lengths > from_end)
            slots = slot_start[factors + 1] - 1 - from_end
            self.slot_stride[slots] = table_sizes[factors]
            table_sizes[factors] *= sizes[slot_variable[slots]]
        self.entry_start = starts(table_sizes)

    @classmethod
    def of(cls, sizes: Sequence[int], scopes: Sequence[Sequence[int]]) -> FactorGraph:
        slots = np.fromiter(chain.from_iterable(scopes), np.int64)
        return cls(np.array(sizes, np.int64), starts([len(scope) for scope in scopes]), slots)

    @cached_property
    def scopes(self) -> list[list[int]]:
        slots = self.slot_variable.tolist()
        return [slots[first:end] for first, end in pairwise(self.slot_start.tolist())]

    def tables(self, weights: Floats) -> list[Floats]:
        """Cut flat weights into the factors' flattened tables."""
        return [weights[first:end] for first, end in pairwise(self.entry_start.tolist())]

    def entries(self, assignment: Ints) -> Ints:
        """Return the entry of each factor that an assignment picks."""
        entries = self.entry_start[:-1].copy()
        np.add.at(entries, self.slot_factor, self.slot_stride * assignment[self.slot_variable])
        return entries

    def score(self, weights: Floats, assignment: Ints) -> float:
        return float(weights[self.entries(assignment)].sum())

    def forbidding(self, weights: Floats, variable: int, state: int) -> Floats:
        """Return weights that forbid a state of a variable, which must be in some scope."""
        slot = (self.slot_variable == variable).argmax()
        factor, weights = self.slot_factor[slot], weights.copy()
        table = weights[self.entry_start[factor] : self.entry_start[factor + 1]]
        table.reshape(-1, self.sizes[variable], self.slot_stride[slot])[:, state] = -np.inf
        return weights

    def single_changes(self, assignment: Ints) -> tuple[Ints, Ints, Ints]:
        """List what changing one variable does to the factors around it.

        Returns
        -------
        states, entries, anchors : shape (changes,)
            The new state, among all variables' states; the new entry; and the old entry.
        """
        counts = self.sizes[self.slot_variable]
        slots = np.arange(len(counts)).repeat(counts)
        variables = self.slot_variable[slots]
        states = runs(self.state_start[self.slot_variable], counts)
        steps = states - self.state_start[variables] - assignment[variables]
        anchors = self.entries(assignment)[self.slot_factor[slots]]
        moved = steps != 0
        return states[moved], (anchors + steps * self.slot_stride[slots])[moved], anchors[moved]

    def restricted(self, allowed: Bools) -> Restriction:
        """Keep the allowed states, at least one of each variable.

        A variable that is left with one state leaves every scope.
        """
        sizes = np.diff(starts(allowed.astype(np.int64))[self.state_start])
        graph = _resized(self, sizes.tobytes())
        if allowed.all():
            return Restriction(
                self, graph, np.arange(len(allowed)), np.arange(self.entry_start[-1])
            )
        kept = _allowed_entries(
            allowed, self.state_start, self.slot_start, self.slot_variable, self.entry_start
        )
        return Restriction(self, graph, np.flatnonzero(allowed), np.flatnonzero(kept))


class Restriction(NamedTuple):
    """A graph cut down from a `whole` one, and where its states and entries lie in that."""

    whole: FactorGraph
    graph: FactorGraph
    states: Ints
    entries: Ints

    def lift(self, assignment: Ints) -> Ints:
        """Number an assignment's states as the whole graph does."""
        return self.states[self.graph.state_start[:-1] + assignment] - self.whole.state_start[:-1]

    def project(self, assignment: Ints) -> Ints | None:
        """Number an assignment of the whole graph as this one does; None if it is not allowed."""
        states = self.whole.state_start[:-1] + assignment
        if not np.isin(states, self.states).all():
            return None
        return np.searchsorted(self.states, states) - self.graph.state_start[:-1]


@lru_cache(maxsize=8)
def _resized(graph: FactorGraph, packed_sizes: bytes) -> FactorGraph:
    """Cases that observe the same variables get the same graph, and so share its plans."""
    sizes = np.frombuffer(packed_sizes, np.int64).copy()
    stays = sizes[graph.slot_variable] > 1
    slot_start = starts(stays.astype(np.int64))[graph.slot_start]
    return FactorGraph(sizes, slot_start, graph.slot_variable[stays])


@kernel
def _allowed_entries(
    allowed: Bools, state_start: Ints, slot_start: Ints, slot_variable: Ints, entry_start: Ints
) -> Bools:
    kept = np.ones(entry_start[-1], np.bool_)
    for factor in range(len(entry_start) - 1):
        for entry in range(entry_start[factor], entry_start[factor + 1]):
            rest = entry - entry_start[factor]
            for slot in range(slot_start[factor + 1] - 1, slot_start[factor] - 1, -1):
                variable = slot_variable[slot]
                rest, state = divmod(rest, state_start[variable + 1] - state_start[variable])
                kept[entry] &= allowed[state_start[variable] + state]
    return kept
