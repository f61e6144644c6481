"""All the policies of a diagram as one integer program, over the histories that can occur.

A *history* is a state of all that any decision knows, and an action for each decision. A policy is
the set of histories that it allows, and in any one scenario its expected utility is a sum over
that set (the sequence form of Koller, Megiddo and von Stengel, 1994). The histories form a tree,
with a level for each decision.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from credalnet._arrays import Bools, Floats, Ints, starts
from credalnet.errors import LimitError
from credalnet.inference.budget import Budget
from credalnet.inference.milp.boxed import PAD, Rows
from credalnet.inference.policies.induction import Induction
from credalnet.inference.policies.kernels import UNREACHED, positions
from credalnet.inference.policies.setting import Choice, Choices, Scenario, Setting

if TYPE_CHECKING:
    from scipy import sparse

MAX_HISTORIES = 2**16
_MAX_AXES = 30


class DecisionLevel(NamedTuple):
    """One decision. Its *nodes* are the joint states of the first `depth` variables of a history.

    Attributes
    ----------
    shape : the sizes of the variables that it knows
    situations, actions : shape (histories,)
        The joint state of those variables, and the action, in each history.
    """

    name: str
    depth: int
    shape: tuple[int, ...]
    situations: Ints
    actions: Ints

    def table(self, paths: Bools) -> Ints:
        """Return a policy's action in each situation."""
        table = np.full(math.prod(self.shape), UNREACHED)
        table[self.situations[paths]] = self.actions[paths]
        return table


class Barred(NamedTuple):
    """The policies that allow each of some histories, and none of some others."""

    each: Ints
    none: Ints

    def holds(self, paths: Bools) -> bool:
        return bool(paths[self.each].all() and not paths[self.none].any())


class Histories:
    """The tree of histories. A policy's `paths` mark those that it allows and that can occur."""

    def __init__(self, setting: Setting, names: tuple[str, ...], seconds: float) -> None:
        self._setting, self._names = setting, names
        self._shape = tuple(setting.sizes[name] for name in names)
        self._scope = self._numbers(names)
        self._live = Induction(setting, setting.support, {}).joint(names, seconds)[0] > -math.inf
        self._levels = []
        for name, known in setting.knows.items():
            shape = tuple(setting.sizes[each] for each in known)
            situations, actions = self._cells(known), self._cells([name])
            self._levels.append(DecisionLevel(name, names.index(name), shape, situations, actions))

    @classmethod
    def of(cls, setting: Setting, seconds: float) -> Histories | None:
        """Return the tree, unless it is too large."""
        names: dict[str, None] = {}
        for name, known in setting.knows.items():
            names |= dict.fromkeys((*known, name))
            if (
                len(names) > _MAX_AXES
                or math.prod(map(setting.sizes.__getitem__, names)) > MAX_HISTORIES
            ):
                return None
        with suppress(LimitError):
            return cls(setting, tuple(names), seconds)
        return None

    def gains(self, scenario: Scenario) -> Floats:
        """Return what each history adds to the expected utility of a policy that allows it."""
        logs, worth = Induction(self._setting, scenario, {}).joint(self._names)
        paths = math.prod(self._setting.sizes[level.name] for level in self._levels)
        weights = np.exp(logs)
        return weights * worth * (paths / weights.sum())

    def _numbers(self, names: Sequence[str]) -> Ints:
        return np.array([self._setting.sets.number[name] for name in names], np.int64)

    def _cells(self, names: Sequence[str]) -> Ints:
        """Return the joint state of some variables in each history."""
        return positions(self._numbers(names), self._scope, self._setting.counts)

    def _along(self, choice: Choice) -> Ints:
        """Return a table's value in each history."""
        return choice.actions.ravel()[self._cells(choice.scope)]

    def paths(self, choices: Choices) -> Bools:
        allowed = self._live.copy()
        for level in self._levels:
            allowed &= self._along(choices[level.name]) == level.actions
        return allowed

    def meets(self, paths: Bools, marks: Choice) -> bool:
        """Whether a policy may reach a situation that is marked with 1."""
        is_known = {*marks.scope} <= {*self._names}
        return bool((self._along(marks)[paths] if is_known else marks.actions).any())

    def choices(self, paths: Bools) -> Choices:
        """Return the policy that has these paths, in its simplest form."""
        knows = self._setting.knows
        return {
            each.name: Choice(knows[each.name], each.table(paths).reshape(each.shape)).simplified()
            for each in self._levels
        }

    def steps(self, paths: Bools, guide: Bools, *, anywhere: bool = False) -> Iterator[Bools]:
        """Yield the policies that act otherwise in one situation, as a guide does or `anywhere`.

        They follow the guide wherever this leads them off their own paths.
        """
        pairs = [(each.table(paths), each.table(guide)) for each in self._levels]
        tables = [np.where(own == UNREACHED, theirs.clip(0), own) for own, theirs in pairs]
        for level, table, (own, theirs) in reversed(
            [*zip(self._levels, tables, pairs, strict=True)]
        ):
            for situation in np.flatnonzero(own != UNREACHED).tolist():
                actions = (
                    range(self._setting.sizes[level.name]) if anywhere else [theirs[situation]]
                )
                for action in {*actions} - {own[situation], UNREACHED}:
                    table[situation] = action
                    obeyed = zip(tables, self._levels, strict=True)
                    yield np.all(
                        [self._live, *(t[at.situations] == at.actions for t, at in obeyed)], 0
                    )
                table[situation] = own[situation]

    def sharing_the_mistake(self, paths: Bools, other: Bools) -> Barred:
        """Return the policies that can make the change from `paths` to `other`, with its effect.

        They go the same ways through each situation that the two meet once they have parted.
        """
        has_parted, is_touched = np.zeros((2, len(paths)), bool)
        for level in self._levels:
            has_parted |= (level.table(paths) != level.table(other))[level.situations]
            is_touched |= np.isin(level.situations, level.situations[has_parted & (paths ^ other)])
        # With perfect recall, a situation has one past, so allowing some ways bars the others.
        others = is_touched & self._live & ~paths & (not self._setting.has_perfect_recall)
        return Barred(np.flatnonzero(is_touched & paths), np.flatnonzero(others))

    def best(
        self,
        gains: Floats,
        offsets: Floats,
        floor: float,
        tol: float,
        budget: Budget,
        barred: Sequence[Barred] = (),
    ) -> tuple[Bools | None, float]:
        """Maximise the least of ``gains @ paths - offsets``, whose rows are scenarios.

        The policies of the `barred` patterns are left out, and so are those below a `floor`.

        Returns
        -------
        paths : the best policy that was found, if any
        ceiling : what no policy is proved to exceed, which is the floor if none is left
        """
        from scipy import sparse

        from credalnet.inference.milp.whole import whole_argmin

        tree, least, most = self._constraints
        live, width = np.flatnonzero(self._live), tree.shape[1]
        first, place = width - 1 - len(live), np.cumsum(self._live) - 1
        gains = gains[:, live]
        highest = (1 + PAD) * gains.clip(min=0).sum(axis=1) - offsets
        base = max(floor, ((1 + PAD) * gains.clip(max=0).sum(axis=1) - offsets).min())
        if highest.min() < base:
            return None, float(floor)
        # A history that nothing can make up for is ruled out, lest its size drown the others.
        is_ruinous = (gains + highest[:, None] < base - tol).any(axis=0)
        values = np.zeros((len(gains) + 1, width))
        values[:-1, first:-1], values[:-1, -1] = np.where(is_ruinous, 0.0, gains), -1.0
        values[-1, first:-1] = is_ruinous
        parts = [part for bar in barred for part in bar]
        sizes = np.array([len(part) for part in parts], int).reshape(-1, 2)
        columns = first + place[np.concatenate([np.zeros(0, int), *parts])]
        signs = np.tile([1.0, -1.0], len(sizes)).repeat(sizes.ravel())
        bars = sparse.csr_array((signs, columns, starts(sizes.sum(axis=1))), (len(sizes), width))
        matrix = sparse.vstack([tree, sparse.csr_array(values), bars], format="csr")
        rows = Rows(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int64),
            matrix.data,
            np.r_[least, offsets + base, np.full(1 + len(sizes), -np.inf)],
            np.r_[most, np.full(len(gains), np.inf), 0.0, sizes[:, 0] - 1],
        )
        # The last unknown is the rise of the objective above the base.
        cost = -np.eye(1, width, width - 1)[0]
        point, bound = whole_argmin(rows, cost, highest.min() - base + tol, tol / 4, budget)
        if point is None:
            return None, float(max(base - bound, floor))
        paths = np.zeros(len(self._live), bool)
        paths[live] = point[first:-1] > 0.5
        return paths, float(base - bound)

    @cached_property
    def _constraints(self) -> tuple[sparse.csr_array, Floats, Floats]:
        """Say that the unknowns are a policy. The last ones are the histories, and the objective.

        An unknown for each action at each node is 1 if the policy goes there. A decision that
        cannot tell some nodes apart also has one for each action in each of its situations.
        """
        from scipy import sparse

        entries: list[tuple[Ints, Ints, float]] = []
        sides: list[tuple[float, float]] = []
        width = 0

        def unknowns(*shape: int) -> Ints:
            nonlocal width
            width += math.prod(shape)
            return np.arange(width - math.prod(shape), width).reshape(shape)

        def require(added: Ints, less: Ints | None, least: float, most: float) -> None:
            rows = len(sides) + np.arange(len(added))
            sides.extend([(least, most)] * len(rows))
            entries.append((rows.repeat(added.shape[1]), added.ravel(), 1.0))
            entries.extend([] if less is None else [(rows, less.ravel(), -1.0)])

        above: Ints | None = None
        for name, depth, shape, by_history, _ in self._levels:
            size, count = math.prod(self._shape[:depth]), self._setting.sizes[name]
            nodes = np.flatnonzero(self._live.reshape(size, -1).any(axis=1))
            if forgets := len(shape) < depth:
                by_node = by_history.reshape(size, -1)[nodes, 0]
                situations, at = np.unique(by_node, return_inverse=True)
                acts = unknowns(len(situations), count)
                require(acts, None, 1, 1)
            goes = unknowns(len(nodes), count)
            if forgets:
                require(goes.reshape(-1, 1), acts[at], -1, 0)
            if above is None:
                require(goes, None, 1, 1)
            else:
                require(goes, above[nodes // (size // len(above))], 0, 0)
            above = np.zeros(size * count, np.int64)
            above.reshape(-1, count)[nodes] = goes
        rows, columns = (np.concatenate([each[at] for each in entries]) for at in (0, 1))
        weights = np.concatenate([np.full(len(row), weight) for row, _, weight in entries])
        matrix = sparse.csr_array((weights, (rows, columns)), (len(sides), width + 1))
        least, most = np.array(sides, float).T
        return matrix, least, most
