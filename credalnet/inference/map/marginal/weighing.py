"""The probability of a partial assignment, and a bound on that of its best completion.

A *pattern* gives each target a state, or leaves it `FREE`. Eliminating the free targets by sums
gives P(pattern, evidence). Eliminating them by maxima gives at least P(x, evidence) for every
completion x, in whatever order, since a sum of maxima is at least the maximum of the sums (Park
and Darwiche, 2003). So the order may be nearly as cheap as that of one ordinary query.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from credalnet._arrays import Bools, Floats, Ints, log
from credalnet._jit import inner_kernel, lean_kernel
from credalnet.inference.bounds.context import Limits, checked_draft
from credalnet.inference.plan.buckets import Draft, Plan
from credalnet.inference.plan.contraction import SMALL
from credalnet.inference.plan.ordering import greedy_order
from credalnet.inference.plan.planner import improved
from credalnet.inference.plan.pruning import Problem
from credalnet.model import Snapshot
from credalnet.model.evidence import Observed

Pattern: TypeAlias = tuple[int, ...]
FREE = -1

_PATIENCE = 3.0
"""A target waits for a summed neighbour, for a tighter bound, unless that costs so much more."""

_PASSES = 30
_BUFFERS = 4


class Switches(NamedTuple):
    """Each target's 0/1 factor: its first entry, its length, and the step that reads it."""

    first: Ints
    length: Ints
    step: Ints


class PatternPlan:
    """One plan over some tables, which serves every pattern and every choice of their entries.

    Attributes
    ----------
    problem : Problem
    allowed : for each target, the states that the evidence leaves it
    order : the positions of the targets, from the last to be eliminated to the first
        Fixing them in this order changes the fewest steps.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        tables: Sequence[str],
        targets: Sequence[str],
        observed: Observed,
        limits: Limits,
    ) -> None:
        every = {name: range(len(snapshot.variables[name].states)) for name in targets}
        possible = {**every, **observed}
        self.allowed = [possible[name] for name in targets]
        # A problem gives a 0/1 factor to each variable that is observed in a set of states.
        self.problem = problem = Problem(snapshot, tables, (), possible)
        number = {name: at for at, name in enumerate(tables)}
        position = {number[name]: at for at, name in enumerate(targets) if len(possible[name]) > 1}
        scopes = [factor.scope for factor in problem.factors]
        waits = {(a, b) for s in scopes for a in s if a in position for b in s if b not in position}
        order = greedy_order(scopes, problem.sizes, waits_for=waits, patience=_PATIENCE)
        order = improved(
            order, scopes, problem.sizes, [], problem.entry_count, _PASSES, limits.deadline
        )
        draft = Draft(problem, order.variables, signed=False) if order.total < math.inf else None
        self.plan = checked_draft(draft, limits, _BUFFERS).plan
        steps = self.plan.steps
        self.order = [position[each] for each in reversed(order.variables) if each in position]
        # The target that each step eliminates, or FREE.
        self.target_of = np.full(len(steps), FREE)
        self.target_of[steps["terms"] > 1] = [
            position.get(each, FREE) for each in order.variables if problem.sizes[each] > 1
        ]
        switches = np.zeros((3, len(targets)), np.int64)
        for factor in problem.factors[len(tables) :]:
            if (at := position.get(variable := factor.scope[0])) is not None:
                reads = (steps["a"] == factor.start) | (steps["b"] == factor.start)
                switches[:, at] = factor.start, problem.sizes[variable], reads.argmax()
        self.switches = Switches(*switches)
        self.ruled_out: list[int] = []  # Entries that later evidence has set to 0.

    def narrowed(self, targets: Sequence[str], observed: Observed) -> PatternPlan:
        """Fit a plan whose targets are all the variables, in the snapshot's order, to a query."""
        number, other = self.problem.snapshot.number, copy.copy(self)
        position = {number[name]: at for at, name in enumerate(targets)}
        other.allowed = [observed.get(name, self.allowed[number[name]]) for name in targets]
        other.order = [position[each] for each in self.order if each in position]
        other.target_of = np.array([position.get(each, FREE) for each in self.target_of.tolist()])
        other.switches = Switches(*(column[list(position)] for column in self.switches))
        other.ruled_out = [
            self.switches.first[number[name]] + state
            for name, states in observed.items()
            for state in self.allowed[number[name]]
            if state not in states
        ]
        return other

    @property
    def root(self) -> Pattern:
        """The pattern that fixes only what the evidence does."""
        return tuple(states[0] if len(states) == 1 else FREE for states in self.allowed)

    def allows(self, pattern: Pattern) -> bool:
        """Tell whether a full pattern agrees with the evidence."""
        return all(state in states for state, states in zip(pattern, self.allowed, strict=True))

    def children(self, pattern: Pattern) -> list[Pattern]:
        """Fix the next free target to each of its states. A full pattern has no children."""
        for at in self.order:
            if pattern[at] == FREE:
                return [(*pattern[:at], state, *pattern[at + 1 :]) for state in self.allowed[at]]
        return []


class Weigher:
    """Weighs patterns under some entries, and redoes only the steps that a new pattern changes.

    Parameters
    ----------
    entries : flat as in the snapshot
        With upper or lower entries, the weights are bounds over all compatible networks.
    maximise : whether free targets go by maxima, and not by sums
    """

    def __init__(self, plan: PatternPlan, entries: Floats, maximise: bool = False) -> None:
        self._plan, self._entries = plan, plan.problem.gather(entries)
        self._entries[plan.ruled_out] = 0.0
        self._by_maximum = (plan.target_of != FREE) & maximise
        self._values = np.empty(plan.plan.length)
        self._restart(in_logs=bool(((self._entries > 0) & (self._entries < SMALL)).any()))

    def _restart(self, in_logs: bool) -> None:
        if in_logs:
            self._entries = log(self._entries)
        self._values[: len(self._entries)] = self._entries
        held = np.full(len(self._plan.allowed), FREE)
        is_stale = np.ones(len(self._by_maximum), bool)
        self._state = _State(self._entries, self._values, held, is_stale, self._by_maximum, in_logs)

    def logs(self, patterns: Sequence[Pattern] | Ints) -> Floats:
        """Return the natural log of each pattern's weight."""
        plan, rows, logs = self._plan, np.asarray(patterns, np.int64), np.empty(len(patterns))
        while not _weigh(plan.plan, plan.switches, self._state, rows, logs):
            self._restart(in_logs=True)
        return logs


class _State(NamedTuple):
    """The buffer for the pattern `held`, apart from the steps that are stale."""

    entries: Floats
    values: Floats
    held: Ints
    is_stale: Bools
    by_maximum: Bools
    in_logs: bool


@lean_kernel
def _weigh(plan: Plan, switches: Switches, state: _State, patterns: Ints, logs: Floats) -> bool:
    """Fill in `logs`, or return False if a product might leave the range of floating point."""
    values, ruled_out = state.values, -math.inf if state.in_logs else 0.0
    for number in range(len(patterns)):
        for target in range(len(state.held)):
            wanted, first = patterns[number, target], switches.first[target]
            if wanted != state.held[target] and switches.length[target]:
                state.held[target], state.is_stale[switches.step[target]] = wanted, True
                for at in range(switches.length[target]):
                    is_kept = wanted in (FREE, at)
                    values[first + at] = state.entries[first + at] if is_kept else ruled_out
        for at in range(len(plan.steps)):
            if state.is_stale[at]:
                step = plan.steps[at]
                if not _run_step(plan, step, values, state.by_maximum[at], state.in_logs):
                    return False
                state.is_stale[at] = False
                if step.consumer >= 0:
                    state.is_stale[step.consumer] = True
        logs[number] = values[-1] if state.in_logs else np.log(values[-1])
    return True


@inner_kernel
def _run_step(plan: Plan, step: Any, values: Floats, by_maximum: bool, in_logs: bool) -> bool:
    offsets, rows, contexts = plan.offsets, step.rows, step.contexts
    inner = offsets[step.offsets + 2 * rows : step.offsets + 2 * rows + contexts]
    nothing, is_safe = -math.inf if in_logs else 0.0, True
    for row in range(rows):
        out = values[step.out + row * contexts : step.out + (row + 1) * contexts]
        for context in range(contexts):
            out[context] = nothing
        for term in range(step.terms):
            weight = values[step.b + offsets[step.offsets + rows + row] + term * step.b_stride]
            a = values[step.a + offsets[step.offsets + row] + term * step.a_stride :]
            for context in range(contexts if weight != nothing else 0):
                value = a[np.uint32(inner[context])]
                value = weight + value if in_logs else weight * value
                if by_maximum:
                    out[context] = max(out[context], value)
                elif in_logs:
                    out[context] = np.logaddexp(out[context], value)
                else:
                    out[context] += value
        for value in out:
            is_safe &= value == 0 or SMALL <= value <= 1 / SMALL
    return is_safe or in_logs
