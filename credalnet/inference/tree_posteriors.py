"""The posteriors of many variables in the parts of a network that have no loop.

A message is the same whatever the target, so each is found once, and the cost is about linear.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from credalnet._arrays import Bools, Floats, Ints
from credalnet._jit import clock
from credalnet.inference.bounds.bracket import SIGNIFICANT, exact_gap
from credalnet.inference.bounds.context import Limits
from credalnet.inference.bounds.trees.boxes import Boxes
from credalnet.inference.bounds.trees.forecasts import Ancestry, forecast
from credalnet.inference.bounds.trees.messages import POLYGON_STATES, GambleBatch, TooLarge
from credalnet.inference.bounds.trees.propagation import Origins, Propagation, accuracies
from credalnet.inference.bounds.trees.steps import Tree
from credalnet.inference.bounds.trees.windows import AT_CUT, can_cut, window_of
from credalnet.inference.budget import heed_interruption
from credalnet.inference.plan.pruning import Problem, loopless_tables
from credalnet.inference.queries import bound_states
from credalnet.inference.results import Found, Question
from credalnet.inference.solver import Options, Solver

_FEWEST_TARGETS = 8
"""Fewer of a large network are quicker one by one, since a query need not treat every message."""

_MAX_STATES = 256
_LEAST_RADIUS = 4.0


class TreePosteriors:
    """Four ways to bound a posterior. Each gives findings in the order of `bound_states`.

    Attributes
    ----------
    names : the targets that are served, in their order
    """

    def __init__(self, question: Question, tables: Sequence[str], options: Options) -> None:
        self._question, self._options = question, options
        self._problem = Problem(question.snapshot, tables, (), question.observed)
        number = {name: at for at, name in enumerate(tables)}
        targets = [number[name] for name in question.targets if name in number]
        targets = [target for target in targets if self._problem.sizes[target] <= _MAX_STATES]
        self._tree = tree = Tree(self._problem, targets)
        self._last = {tables[at]: tree.posterior[at] for at in targets if at in tree.posterior}
        self.names = list(self._last)
        self._boxes = Boxes(self._tree)
        self._scratch = self._problem.centre.copy()
        self._radius = _LEAST_RADIUS

    @classmethod
    def of(cls, question: Question, options: Options) -> TreePosteriors | None:
        """Prepare for a question's targets, if enough can gain. The evidence must be possible."""
        fewest = min(_FEWEST_TARGETS, max(len(question.snapshot.variables) // 2, 3))
        if len(question.targets) < fewest:
            return None
        tables = loopless_tables(question.snapshot, question.targets, question.observed)
        if len(set(tables).intersection(question.targets)) < fewest:
            return None
        return cls(question, tables, options)

    @cached_property
    def _lines(self) -> tuple[Ancestry, set[int]]:
        return Ancestry.of(self._tree)

    def has_few_states(self, name: str) -> bool:
        """Whether the sets that reach a variable are small enough for `propagated`."""
        return self._tree.steps[self._last[name]].most_states <= POLYGON_STATES

    def sketched(self, name: str, deadline: float) -> list[Found] | None:
        """Return a rough guarantee and the centre's value, or None if the time runs out."""
        last = self._last[name]
        if not _finishes(self._boxes.reach(last), deadline):
            return None
        gambles = self._gambles(last)
        guaranteed, _ = gambles.least_means(self._boxes.outer(last))
        attained, _ = gambles.least_means(self._boxes.centre(last))
        return list(map(self._found, guaranteed.tolist(), attained.tolist()))

    def forecasted(self, name: str, deadline: float) -> list[Found] | None:
        """Return exact findings, or None if the variable is no plain forecast or time runs out."""
        last, findings = self._last[name], []
        # Over two states propagation is linear even if the chain never forgets, and this is not.
        if self._tree.steps[last].most_states <= 2 or last not in self._lines[1]:
            return None
        variable, tol = self._tree.steps[last].variable, float(self._options.tol)
        for gamble in self._gambles(last).values:
            if not _has_time(deadline):
                return None
            walk = partial(_walked, self._lines[0], variable, gamble, tol)
            findings.append(self._found(*walk(self._scratch), partial(_rerun, self._problem, walk)))
        return findings

    def propagated(self, names: Sequence[str], limits: Limits) -> Iterator[tuple[str, list[Found]]]:
        """Yield what set propagation finds. A variable that is not exact comes again, finer."""
        memory = limits.memory
        for accuracy in accuracies(self._options.tol):
            run, still_open = (
                Propagation(self._tree, self._boxes, accuracy, memory=memory),
                [],
            )
            for name in names:
                last = self._last[name]
                if not _finishes(run.reach(last), limits.deadline):
                    return
                try:
                    guaranteed, attained, corners = run.least_means(last, self._gambles(last))
                except TooLarge:
                    continue
                witnesses = map(partial(partial, _traced, run.origins, last), *corners)
                findings = [*map(self._found, guaranteed.tolist(), attained.tolist(), witnesses)]
                yield name, findings
                if not all(found.exact for found in findings):
                    still_open.append(name)
            if not still_open or run.was_too_large:
                return
            names, memory = still_open, run.memory

    def searched(self, name: str, limits: Limits) -> Iterator[list[Found]]:
        """Yield what the general search finds in ever larger windows, until one is enough.

        It begins at about the radius that the variable before needed.
        """
        last = self._last[name]
        while _finishes(self._boxes.reach(last), limits.deadline):
            inside, cuts = self._tree.window(last, int(self._radius), self._is_sharp)
            if not can_cut(self._boxes, cuts):
                inside, cuts = self._tree.window(last, len(self._tree.steps))
            findings, is_solved = self._search_window(inside, cuts, limits)
            yield findings
            if not is_solved or all(found.exact for found in findings):
                self._radius = max(0.98 * self._radius, _LEAST_RADIUS)
                return
            if all(map(self._is_sharp, cuts)):
                yield self._search_window(*self._tree.window(last, len(self._tree.steps)), limits)[
                    0
                ]
                return
            self._radius *= 1.5

    def _is_sharp(self, step: int) -> bool:
        return self._boxes.width(step) <= 1e-2 * min(self._options.tol, 1e-4)

    def _search_window(
        self, inside: dict[int, int], cuts: list[int], limits: Limits
    ) -> tuple[list[Found], bool]:
        """Return the findings, and whether the search closed the window's own gaps."""
        window = window_of(self._tree, self._boxes, inside, cuts)
        last = max(inside)
        target = str(self._tree.steps[last].variable)
        question = Question(window.snapshot, [target], window.observed, self._question.back)
        options = replace(self._options, tol=self._options.tol / 2) if cuts else self._options
        solver = Solver(question, options, limits)
        sides, problem = bound_states(solver), solver.engine.problem
        entries = window.entries[problem.source]
        at_cut, own = np.flatnonzero(entries == AT_CUT), np.flatnonzero(entries >= 0)
        findings, entries = [], entries[own]
        for gamble, side in zip(self._gambles(last).values, sides, strict=True):
            point = np.array(problem.centre if side.entries is None else side.entries)
            point[at_cut] = problem.centre[at_cut]
            # The centre's messages are positive wherever a box is, so the evidence stays possible.
            attained = float(solver.posterior_at(point) @ gamble)
            witness = partial(_pasted, self._problem, entries, point[own])
            findings.append(self._found(side.guaranteed, attained, witness))
        return findings, all(side.exact for side in sides)

    def _gambles(self, last: int) -> GambleBatch:
        return _indicators(self._problem.sizes[self._tree.steps[last].variable])

    def _found(
        self, guaranteed: float, attained: float, witness: Callable[[], Floats] | None = None
    ) -> Found:
        is_exact = attained - guaranteed <= exact_gap(abs(attained), self._options.tol)
        return Found(min(guaranteed, attained), attained, is_exact, witness)


def _finishes(work: Iterator[None], deadline: float) -> bool:
    return _has_time(deadline) and all(_has_time(deadline) for _ in work)


def _has_time(deadline: float) -> bool:
    heed_interruption()
    return clock() < deadline


@cache
def _indicators(states: int) -> GambleBatch:
    return GambleBatch(np.vstack([np.eye(states), -np.eye(states)]))


def _walked(
    lines: Ancestry, variable: int, gamble: Floats, tol: float, entries: Floats
) -> tuple[float, float]:
    return forecast(lines, variable, gamble, tol / 2, SIGNIFICANT / 2, entries)


def _rerun(problem: Problem, walk: Callable[[Floats], object]) -> Floats:
    walk(entries := problem.centre.copy())
    return problem.lift(entries)


def _traced(origins: Origins, last: int, box: int, at_high: Bools) -> Floats:
    return origins.problem.lift(origins.entries(last, box, at_high))


def _pasted(problem: Problem, entries: Ints, values: Floats) -> Floats:
    point = problem.centre.copy()
    point[entries] = values
    return problem.lift(point)
