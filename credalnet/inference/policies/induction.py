"""Backward induction in one precise diagram (Jensen, Jensen and Dittmer, 1994).

Variables are eliminated from the last to the first: a chance variable by averaging, and a decision
by taking its best action. Probabilities and utilities are kept in separate tables, and a utility
table always holds a conditional expectation, so the probabilities may be scaled at will.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from functools import reduce
from textwrap import shorten
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Bools, Floats
from credalnet.errors import EvidenceError, LimitError
from credalnet.inference.budget import Budget, heed_interruption
from credalnet.inference.plan.ordering import greedy_order
from credalnet.inference.policies.setting import Choice, Choices, Scenario, Setting, Tables

MAX_TABLE = 2**24
_BYTES_PER_ENTRY = 40
_SMALL_TABLE = 64
_TIE = 1e-14
_TREMBLE = 1e-6


class Potential(NamedTuple):
    """A table of probabilities or of utilities. Its variables are numbered, and in order."""

    scope: tuple[int, ...]
    values: Floats
    is_utility: bool


class Response(NamedTuple):
    """A good policy in one scenario.

    Attributes
    ----------
    value : its expected utility
    ceiling : what no policy exceeds
    ties : for each decision, 1 where another action does as well, if `choices` is known to be best
    """

    choices: Choices
    value: float
    ceiling: float
    ties: Choices | None


class Elimination:
    """The tables that are left of a diagram, in which the decisions in `tables` follow those."""

    def __init__(self, setting: Setting, scenario: Scenario, tables: Tables) -> None:
        self._setting, sets = setting, setting.sets
        self._names, self._number = list(sets.variables), sets.number
        self._sizes = list(setting.sizes.values())
        self._limit = min(MAX_TABLE, setting.limits.memory // _BYTES_PER_ENTRY)
        self._fixed = {name: at[0] for name, at in setting.observed.items() if len(at) == 1}
        self._holding: dict[int, dict[int, Potential]] = defaultdict(dict)
        self.total = 0.0
        self.choices: dict[str, Choice] = {}
        self.ties: dict[str, Choice] = {}
        needed = {*setting.observed}
        for name, values in scenario.values.items():
            self._state(setting.utilities[name].parents, values, is_utility=True)
            needed.update(setting.utilities[name].parents)
        for name in setting.knows:
            needed.update((name, *(tables[name][0] if name in tables else ())))
        for name, variable in reversed([*sets.variables.items()]):
            if name in needed:
                needed.update(variable.parent_names)
                if name in tables:
                    self._state((*tables[name][0], name), tables[name][1])
                elif name not in setting.knows and name not in setting.taken:
                    self._state((*variable.parent_names, name), sets.table(scenario.flat, name))
        for name, states in setting.observed.items():
            if name not in self._fixed:
                self._state([name], np.isin(range(setting.sizes[name]), states).astype(float))

    def following(self, tables: Tables) -> Elimination:
        """Return a copy in which more decisions follow tables."""
        other = copy(self)
        other._holding = defaultdict(dict, {at: dict(each) for at, each in self._holding.items()})
        other.choices, other.ties = {}, {}
        for name, (scope, table) in tables.items():
            other._state((*scope, name), table)
        return other

    def _state(self, names: Sequence[str], values: Floats, is_utility: bool = False) -> None:
        if self._fixed:
            values = values[tuple(self._fixed.get(name, slice(None)) for name in names)]
        numbers = [self._number[name] for name in names if name not in self._fixed]
        order = sorted(range(len(numbers)), key=numbers.__getitem__)
        self._add(tuple(sorted(numbers)), values.transpose(order), is_utility)

    def _add(self, scope: tuple[int, ...], values: Floats, is_utility: bool) -> None:
        if not is_utility and not values.any():
            evidence = shorten(str(self._setting.findings), 300, placeholder=" ...")
            raise EvidenceError(
                f"the evidence {evidence} has probability 0 in every compatible network"
            )
        if is_utility and not scope:
            self.total += float(values)
        potential = Potential(scope, values, is_utility)
        for variable in scope:
            self._holding[variable][id(potential)] = potential

    def _take(self, variables: Iterable[int]) -> tuple[list[Potential], list[Potential]]:
        """Remove the tables that hold some variables: the probabilities, and the utilities."""
        taken: tuple[list[Potential], list[Potential]] = [], []
        for variable in variables:
            for key, potential in self._holding.pop(variable, {}).items():
                taken[potential.is_utility].append(potential)
                for other in potential.scope:
                    if other != variable:
                        del self._holding[other][key]
        return taken

    def _scope(self, potentials: Iterable[Potential], *more: int) -> tuple[int, ...]:
        scope = tuple(sorted({*more}.union(*(each.scope for each in potentials))))
        self._check_size(math.prod([self._sizes[at] for at in scope]))
        return scope

    def _check_size(self, entries: float) -> None:
        if entries > self._limit:
            several = len(self._setting.knows) > 1
            raise LimitError(
                f"the diagram is too large: it needs a table of over {self._limit:,.0f} entries"
                + "; with `remember` off, each decision sees only its parents" * several
            )

    def _spread(self, potential: Potential, scope: tuple[int, ...]) -> Floats:
        own = potential.scope
        return potential.values.reshape([self._sizes[at] if at in own else 1 for at in scope])

    def _join(self, potentials: list[Potential], scope: tuple[int, ...], how: np.ufunc) -> Floats:
        tables = [self._spread(each, scope) for each in potentials]
        return reduce(how, tables) if tables else np.full([1] * len(scope), float(how.identity))

    def _average(self, variable: int) -> None:
        chances, utilities = self._take([variable])
        narrow = self._scope(chances, variable)
        chances = chances or [Potential(narrow, np.ones(self._sizes[variable]), False)]
        weights = Potential(narrow, self._join(chances, narrow, np.multiply), False)
        total = weights.values.sum(narrow.index(variable), keepdims=True)
        if utilities:
            shares = weights._replace(values=weights.values / np.where(total > 0, total, 1.0))
            scope = self._scope(utilities, *narrow)
            mean = self._spread(shares, scope) * self._join(utilities, scope, np.add)
            self._add(_less(scope, variable), mean.sum(scope.index(variable)), True)
        self._add_weights(_less(narrow, variable), total.squeeze(narrow.index(variable)))

    def _add_weights(self, scope: tuple[int, ...], weights: Floats) -> None:
        """Keep a table of probabilities, unless it is constant, and save it from underflow."""
        largest = weights.max()
        if not weights.min() > largest * (1 - 1e-15):
            self._add(scope, weights / (largest or 1.0), False)

    def average(self, names: Collection[str]) -> None:
        """Average over those of some chance variables that are left."""
        variables = {at for name in names if self._holding.get(at := self._number[name])}
        order = list(variables)
        if len(order) > 1:
            scopes = {each.scope for at in order for each in self._holding[at].values()}
            kept = {at for scope in scopes for at in scope} - variables
            order, entries = greedy_order(scopes, self._sizes, keep=kept)
            self._check_size(entries / len(order))
        for variable in order:
            self._average(variable)

    def shrink(self, kept: Collection[str]) -> None:
        """Average over the other variables, as far as that makes no table grow large."""
        waiting = sorted(self._holding.keys() - {self._number[name] for name in kept})
        while waiting:
            count, passed = len(waiting), []
            for variable in waiting:
                held = self._holding[variable].values()
                others = {at for each in held for at in each.scope} - {variable}
                allowed = max([_SMALL_TABLE, *(each.values.size for each in held)])
                if math.prod([self._sizes[at] for at in others]) > allowed:
                    passed.append(variable)
                else:
                    self._average(variable)
            waiting = passed[::-1] if len(passed) < count else []

    def maximise(self, name: str) -> None:
        """Take a decision, all of whose consequences are gone, in view of all that is left."""
        variable = self._number[name]
        chances, utilities = self._take([variable])
        if chances:
            # No action changes the probability of what comes before it.
            narrow = self._scope(chances)
            weights = self._join(chances, narrow, np.multiply).max(narrow.index(variable))
            self._add_weights(_less(narrow, variable), weights)
        scope = self._scope(utilities, variable)
        worth = self._join(utilities, scope, np.add)
        axis, rest = scope.index(variable), _less(scope, variable)
        best = worth.max(axis, keepdims=True)
        is_best = worth >= best - _TIE * self._setting.spread
        rivals = is_best.sum(axis) if utilities else np.array(self._sizes[variable])
        seen = tuple(self._names[at] for at in rest)
        self.choices[name] = Choice(seen, np.asarray(is_best.argmax(axis))).simplified()
        self.ties[name] = Choice(seen, np.asarray(rivals > 1, np.int64))
        self._add(rest, best.squeeze(axis), True)

    def joint(self, names: Sequence[str]) -> tuple[Floats, Floats]:
        """Return the weight of each joint state of some variables, and the utility given it."""
        self.average({*self._names} - {*names})
        numbers = [self._number[name] for name in names]
        chances, utilities = self._take(numbers)
        scope = self._scope((), *numbers)
        shape, order = [self._sizes[at] for at in scope], [scope.index(at) for at in numbers]
        weights = self._join(chances, scope, np.multiply)
        worth = self._join(utilities, scope, np.add) + self.total
        weights, worth = (
            np.broadcast_to(each, shape).transpose(order) for each in (weights, worth)
        )
        return weights, worth


def _less(scope: tuple[int, ...], variable: int) -> tuple[int, ...]:
    return tuple([at for at in scope if at != variable])


def induced(
    setting: Setting, scenario: Scenario, tables: Tables, is_clairvoyant: bool = False
) -> Elimination:
    """Take the decisions that have no table, as if each knew all that any earlier one does.

    If they are clairvoyant, each also knows all that is no consequence of it or of a later one.
    """
    heed_interruption()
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
    for name in free:
        del stages[name]
    groups: list[list[str]] = [[] for _ in range(len(free) + 1)]
    for name, stage in stages.items():
        groups[stage].append(name)
    left = Elimination(setting, scenario, tables)
    left.average(groups.pop())
    for name in reversed(free):
        left.maximise(name)
        left.average(groups.pop())
    return left


def worth_of(setting: Setting, scenario: Scenario, choices: Choices) -> float:
    """Return a policy's expected utility in one scenario."""
    return induced(setting, scenario, setting.tables(choices)).total


def can_arise(setting: Setting, choices: Choices, scope: Sequence[str]) -> Bools:
    """Mark the joint states of some variables that a policy can lead to."""
    weights, _ = Elimination(setting, setting.support, setting.tables(choices)).joint(scope)
    return weights > 0


def best_response(setting: Setting, scenario: Scenario, budget: Budget) -> Response:
    """Find the best policy in one scenario, or a good one where decisions forget what matters."""
    try:
        ideal = induced(setting, scenario, {})
    except LimitError:
        if setting.has_perfect_recall:
            raise
        ideal = induced(setting, scenario, {}, is_clairvoyant=True)
    choices = {name: ideal.choices[name] for name in setting.knows}
    if all({*choices[name].scope} <= {*known} for name, known in setting.knows.items()):
        return Response(choices, ideal.total, ideal.total, ideal.ties)
    return Response(*_improved(setting, scenario, budget), ideal.total, None)


def _improved(setting: Setting, scenario: Scenario, budget: Budget) -> tuple[Choices, float]:
    """Improve one decision at a time, from the last, starting with random actions.

    This is the single policy updating of Lauritzen and Nilsson (2001). Each decision keeps a tiny
    chance of any action, so that the later ones stay ready for what another action would lead to.
    Otherwise no inspection would be taken up again, once its findings had ceased to be heeded.
    """
    choices = {name: Choice((), np.array(0)) for name in setting.knows}
    tables = dict(setting.at_random())

    def sweep(left: Elimination, names: list[str]) -> float:
        """Update the decisions that are open in `left`, and return the value after that.

        Each half shares the work on all that lies outside it, so n steps of time cost n log n.
        """
        heed_interruption()
        if len(names) == 1:
            (name,) = names
            left.average(setting.sizes.keys() - {name, *setting.knows[name]})
            left.maximise(name)
            left.average(setting.knows[name])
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
    while budget.left and not value <= before + setting.tol:
        before, value = value, sweep(Elimination(setting, scenario, {}), list(choices))
    return choices, worth_of(setting, scenario, choices)
