"""Backward induction in one precise diagram.

Variables are eliminated from the last to the first: a chance variable by averaging, and a decision
by taking its best action.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Bools, Floats, log
from credalnet.errors import LimitError
from credalnet.inference.budget import Budget, heed_interruption
from credalnet.inference.plan.ordering import Order, greedy_order
from credalnet.inference.policies.kernels import eliminate, positions
from credalnet.inference.policies.setting import Choice, Choices, Scenario, Setting, Tables
from credalnet.inference.solver import impossible_evidence

MAX_TABLE = 2**24
_BYTES_PER_ENTRY, _ENTRIES_PER_SECOND = 88, 2e7
_TREMBLE = 1e-6

_UNPLANNED = 2**17
"""If no table is larger than this, a better order would take longer to find than it saves."""

_SMALL_TABLE = 512


class Potential(NamedTuple):
    """A flat table over some numbered variables: of utilities, or of log probabilities."""

    scope: list[int]
    values: Floats
    is_utility: bool


class Response(NamedTuple):
    """A good policy in one scenario.

    Attributes
    ----------
    value : its expected utility
    ceiling : what no policy exceeds
    tol : the difference from that which counts as none
    ties : if `choices` is known to be best, 1 where another action does as well, for each decision
        that has such a situation
    """

    choices: Choices
    value: float
    ceiling: float
    tol: float
    ties: Choices | None


class Induction:
    """The tables that are left of a diagram, in which the decisions in `tables` follow those.

    Attributes
    ----------
    total, magnitude : the expected utility so far, and the expected size of its terms
    choices, ties : as in `Response`, for the decisions that were taken
    """

    def __init__(self, setting: Setting, scenario: Scenario, tables: Tables) -> None:
        self._setting, self._number, sets = setting, setting.sets.number, setting.sets
        self._limit = int(min(MAX_TABLE, setting.limits.memory / _BYTES_PER_ENTRY))
        self._left: list[Potential] = []
        self.total = self.magnitude = 0.0
        self.choices: dict[str, Choice] = {}
        self.ties: dict[str, Choice] = {}
        needed, logs = {*setting.observed, *setting.knows}, log(scenario.flat)
        for name, values in scenario.values.items():
            self._state(setting.utilities[name].parents, values, is_utility=True)
            needed.update(setting.utilities[name].parents)
        for name, (scope, table) in tables.items():
            self._state((*scope, name), log(table))
            needed.update(scope)
        spans = reversed([*pairwise(sets.entry_start.tolist())])
        for name, (start, end) in zip(reversed(setting.names), spans, strict=True):
            if name in needed:
                needed.update(parents := sets.variables[name].parent_names)
                if name not in setting.knows and name not in setting.taken:
                    self._state((*parents, name), logs[start:end])
        for name, states in setting.observed.items():
            if name not in setting.fixed:
                self._state([name], log(np.bincount(states, minlength=setting.sizes[name])))
        self._small = max(_SMALL_TABLE, 4 * max([len(t.values) for t in self._left], default=0))

    def following(self, tables: Tables) -> Induction:
        """Return a copy in which more decisions follow tables."""
        other = copy(self)
        other._left, other.choices, other.ties = [*self._left], {}, {}
        for name, (scope, table) in tables.items():
            other._state((*scope, name), log(table))
        return other

    def _state(self, names: Sequence[str], values: Floats, is_utility: bool = False) -> None:
        if (fixed := self._setting.fixed) and not fixed.keys().isdisjoint(names):
            values = values.reshape([self._setting.sizes[name] for name in names])
            values = values[tuple([fixed.get(name, slice(None)) for name in names])]
            names = [name for name in names if name not in fixed]
        self._left.append(Potential([self._number[n] for n in names], values.ravel(), is_utility))

    def remove(
        self,
        stages: Sequence[Iterable[str]],
        deciding: Iterable[str] = (),
        seconds: float = math.inf,
    ) -> None:
        """Eliminate some variables, stage by stage. Those in `deciding` take their best action.

        Raise `LimitError` if a table is too large, or the work would take well over some `seconds`.
        """
        groups = [[self._number[name] for name in stage] for stage in stages]
        is_decision = np.zeros(len(self._number), bool)
        is_decision[[self._number[name] for name in deciding]] = True
        if self._run(groups, is_decision, min(_UNPLANNED, self._limit)):
            return
        order, entries = self._order([group for group in groups if group])
        is_affordable = entries <= min(self._limit * len(order), _ENTRIES_PER_SECOND * seconds)
        if not (is_affordable and self._run([[at] for at in order], is_decision, self._limit)):
            raise self._too_large()

    def _order(self, groups: list[list[int]]) -> Order:
        """Plan the order within each group. Of two that are neighbours, one is just a decision."""
        return greedy_order(
            [*(each.scope for each in self._left), *([at] for group in groups for at in group)],
            [*self._setting.sizes.values()],
            keep={*self._number.values()}.difference(*groups),
            waits_for=[(b, a) for one, two in pairwise(groups) for a in one for b in two],
        )

    def _too_large(self) -> LimitError:
        return LimitError(
            f"the diagram is too large: it needs a table of over {self._limit:,} entries"
            + "; with `remember` off, each decision sees only its parents"
            * (len(self._setting.knows) > 1)
        )

    def shrink(self, kept: Collection[str]) -> None:
        """Average over the other variables, as far as that makes no table grow large."""
        others = [self._number[name] for name in self.held_besides(kept)]
        nothing = np.zeros(len(self._number), bool)
        self._run([others], nothing, min(self._small, self._limit), is_partial=True)

    def held_besides(self, kept: Collection[str]) -> list[str]:
        """Return the other variables that some table holds, the last first."""
        held, names = {at for each in self._left for at in each.scope}, self._setting.names
        return [names[at] for at in sorted(held, reverse=True) if names[at] not in kept]

    def _run(
        self, groups: list[list[int]], is_decision: Bools, most_cells: int, is_partial: bool = False
    ) -> bool:
        """Return whether all variables are gone. If not, nothing is, unless it `is_partial`."""
        heed_interruption()
        layout, stages, setting = list[int](), list[int](), self._setting
        for scope, _, is_utility in self._left:
            layout += is_utility, len(scope), *scope
        for group in groups:
            stages += len(group), *group
        left, taken, is_done = eliminate(
            np.array(layout, np.int64),
            np.concatenate([np.empty(0), *(each.values for each in self._left)]),
            setting.counts,
            np.array(stages, np.int64),
            is_decision,
            most_cells,
        )
        if not (is_done or is_partial):
            return False
        self._left = []
        for numbers, values, magnitudes in left:
            if len(numbers):
                self._left.append(Potential(numbers.tolist(), values, bool(len(magnitudes))))
            elif len(magnitudes):
                self.total += values.item()
                self.magnitude += magnitudes.item()
            elif values.item() == -math.inf:
                raise impossible_evidence(setting.question)
        for decision, numbers, actions, ties in taken:
            name, seen = setting.names[decision], [setting.names[at] for at in numbers.tolist()]
            shape = [setting.sizes[each] for each in seen]
            self.choices[name] = Choice(tuple(seen), actions.reshape(shape)).simplified()
            if np.count_nonzero(ties):
                self.ties[name] = Choice(tuple(seen), ties.reshape(shape))
        return is_done

    def joint(self, names: Sequence[str], seconds: float = math.inf) -> tuple[Floats, Floats]:
        """Return the flat log weights of some variables' joint states, and the utility given each.

        The greatest is 0.
        """
        setting, scope = self._setting, np.array([self._number[name] for name in names], np.int64)
        if (cells := math.prod([setting.sizes[name] for name in names])) > self._limit:
            raise self._too_large()
        self.remove([self.held_besides(names)], (), seconds)
        logs, worth = np.zeros(cells), np.full(cells, self.total)
        for own, values, is_utility in self._left:
            total = worth if is_utility else logs
            total += values[positions(np.array(own), scope, setting.counts)]
        if (most := logs.max()) == -math.inf:
            raise impossible_evidence(setting.question)
        return logs - most, worth


def induced(
    setting: Setting,
    scenario: Scenario,
    tables: Tables,
    is_clairvoyant: bool = False,
    seconds: float = math.inf,
) -> Induction:
    """Take the decisions that have no table, as if each knew all that any earlier one does.

    If they are clairvoyant, each also knows all that is no consequence of it or of a later one.
    """
    free = [name for name in setting.knows if name not in tables]
    stages = dict.fromkeys(setting.sizes, len(free))
    for at, name in reversed(list(enumerate(free))):
        stages.update(dict.fromkeys(setting.knows[name], at))
    if is_clairvoyant:
        after = {name: at for at, name in enumerate(free, 1)}
        for name, variable in setting.sets.variables.items():
            stages[name] = max(
                [after.get(name, 0), *map(stages.__getitem__, variable.parent_names)]
            )
    groups: list[list[str]] = [[] for _ in range(2 * len(free) + 1)]
    for at, name in enumerate(free):
        del stages[name]
        groups[2 * at + 1].append(name)
    for name, stage in reversed(stages.items()):
        groups[2 * stage].append(name)
    left = Induction(setting, scenario, tables)
    left.remove(groups[::-1], free, seconds)
    return left


def followed_in(setting: Setting, scenario: Scenario, choices: Choices) -> Induction:
    """Find a policy's expected utility in one scenario."""
    return induced(setting, scenario, setting.tables(choices))


def can_arise(
    setting: Setting, choices: Choices, scope: Sequence[str], seconds: float = math.inf
) -> Bools:
    """Mark the joint states of some variables that a policy can lead to."""
    logs, _ = Induction(setting, setting.support, setting.tables(choices)).joint(scope, seconds)
    return (logs > -math.inf).reshape([setting.sizes[name] for name in scope])


def best_response(setting: Setting, scenario: Scenario, budget: Budget) -> Response:
    """Find the best policy in one scenario, or a good one where decisions forget what matters."""
    seconds = math.inf if setting.has_perfect_recall else budget.left
    try:
        ideal = induced(setting, scenario, {}, seconds=seconds)
    except LimitError:
        if setting.has_perfect_recall:
            raise
        ideal = induced(setting, scenario, {}, is_clairvoyant=True)
    choices = {name: ideal.choices[name] for name in setting.knows}
    tol = setting.tolerance(ideal.magnitude)
    if all({*choices[name].scope} <= {*known} for name, known in setting.knows.items()):
        return Response(choices, ideal.total, ideal.total, tol, ideal.ties)
    return Response(*_improved(setting, scenario, tol, budget), ideal.total, tol, None)


def _improved(
    setting: Setting, scenario: Scenario, tol: float, budget: Budget
) -> tuple[Choices, float]:
    """Improve one decision at a time, from the last, starting with random actions.

    This is the single policy updating of Lauritzen and Nilsson (2001). Each decision keeps a tiny
    chance of any action, so that the later ones stay ready for what another action would lead to.
    Otherwise no inspection would be taken up again, once its findings had ceased to be heeded.
    """
    choices = {name: Choice((), np.array(0)) for name in setting.knows}
    tables = dict(setting.at_random())

    def sweep(left: Induction, names: list[str]) -> float:
        """Update the decisions that are open in `left`, and return the value after that.

        Each half shares the work on all that lies outside it, so n steps of time cost n log n.
        """
        if len(names) == 1:
            (name,) = names
            known = setting.knows[name]
            left.remove([left.held_besides({name, *known}), [name], known], [name])
            choices[name], count = left.choices[name], setting.sizes[name]
            table = (1 - _TREMBLE) * choices[name].table(count) + _TREMBLE / count
            tables[name] = choices[name].scope, table
            return left.total
        earlier, later, value = names[: len(names) // 2], names[len(names) // 2 :], -math.inf
        for half, rest in ((later, earlier), (earlier, later)):
            if budget.left:
                inner = left.following({name: tables[name] for name in rest})
                inner.shrink({each for name in half for each in (name, *setting.knows[name])})
                value = sweep(inner, half)
        return value

    value, before = -math.inf, math.nan
    while budget.left and not value <= before + tol:
        before, value = value, sweep(Induction(setting, scenario, {}), list(choices))
    return choices, followed_in(setting, scenario, choices).total
