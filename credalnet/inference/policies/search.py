"""The search for the maximin policy, and for the policies that no other beats.

With sets, backward induction is not exact, since one choice of tables serves all the branches. So
the search plays a game. It keeps some scenarios, and proposes the policy that does best in the
worst of them, which no policy can better against all scenarios. The engine answers with the worst
scenario for that policy, which joins the others. It ends when the two values meet.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

import numpy as np

from credalnet._arrays import Bools, Floats
from credalnet.errors import LimitError
from credalnet.inference.budget import Budget, heed_interruption
from credalnet.inference.policies.following import Worst, worst_case
from credalnet.inference.policies.histories import Barred, Histories
from credalnet.inference.policies.induction import best_response, can_arise
from credalnet.inference.policies.kernels import UNREACHED
from credalnet.inference.policies.setting import Choice, Choices, Setting

_RESPONSES = 4
"""The rounds of backward induction that come before the integer program."""

_FEW_PATTERNS = 16
_TREMBLE = 1e-3


@dataclass(eq=False)
class Tried:
    """A policy, and what is known of its least expected utility."""

    choices: Choices
    worst: Worst
    is_pursued: bool = False


def _glance(budget: Budget) -> float:
    """Return the seconds in which a proposal is first judged. Only the best needs a proof."""
    return min(budget.left / 20, 0.5)


class PolicySearch:
    """Finds the maximin policy, and then its unbeaten rivals.

    Attributes
    ----------
    ceiling : float
        No policy guarantees more.
    tol : float
        The difference in expected utility that counts as none.
    """

    def __init__(self, setting: Setting, budget: Budget) -> None:
        self._setting = setting
        self._response = best_response(setting, setting.centre, Budget(budget.left / 2))
        self.ceiling, self.tol = self._response.ceiling, self._response.tol
        is_plain = setting.is_precise and len(setting.knows) == 1 and self._response.ties == {}
        self._tree = None if is_plain else Histories.of(setting, budget.left / 4)
        self._scenarios = [setting.centre]
        self._gains: list[Floats] = []
        self._trials: dict[object, Tried] = {}

    @property
    def best(self) -> Tried:
        """The policy whose worst case seems best. A later one must be clearly better to count."""
        best, *others = self._trials.values()
        for trial in others:
            if trial.worst.attained > best.worst.attained + self.tol / 4:
                best = trial
        return best

    def is_optimal(self) -> bool:
        gap = self.ceiling - self.best.worst.guaranteed
        return bool(gap <= self.tol)

    def _is_promising(self) -> bool:
        return self.best.worst.attained >= self.ceiling - self.tol * 3 / 4

    def maximise(self, budget: Budget) -> None:
        """Look for the maximin policy. A third of the time is kept to prove its worth."""
        proposing = Budget(budget.left * 2 / 3)
        self._try(self._response.choices, proposing)
        self._respond(proposing)
        while not self.is_optimal() and budget.left:
            if not self._is_promising() and proposing.left and self._propose(proposing):
                continue
            if (best := self.best).is_pursued or best.worst.exact:
                return
            best.is_pursued, share = True, 3 / 4 if proposing.left else 1
            again = worst_case(self._setting, best.choices, self.tol, budget.left * share)
            best.worst = best.worst.sharpened(again)
            self._scenarios.append(best.worst.scenario)
            self._respond(proposing)

    def _try(self, choices: Choices, budget: Budget) -> Tried | None:
        """Judge a policy quickly, unless it has been tried."""
        key: object = tuple((each.scope, each.actions.tobytes()) for each in choices.values())
        if self._tree:
            paths = self._tree.paths(choices)
            key, choices = paths.tobytes(), self._tree.choices(paths)
        if key in self._trials:
            return None
        if self._setting.is_precise and not self._trials:
            worst = Worst(self._response.value, self._response.value, True, self._setting.centre)
        else:
            worst = worst_case(self._setting, choices, self.tol, _glance(budget))
        if not self._setting.is_precise:
            self._scenarios.append(worst.scenario)
        self._trials[key] = Tried(choices, worst)
        return self._trials[key]

    def _respond(self, budget: Budget) -> None:
        """Answer each policy's worst scenario with the best policy there, while that is new."""
        trial: Tried | None = self.best
        while trial and budget.left and not self._setting.is_precise and not self._is_promising():
            if self._tree and len(self._trials) > _RESPONSES:
                return
            scenario = trial.worst.scenario
            if not self._tree:
                # A hand that trembles makes the scenario bad where the policy never goes, too.
                seconds = 4 * _glance(budget)
                scenario = worst_case(
                    self._setting, trial.choices, self.tol, seconds, tremble=_TREMBLE
                ).scenario
            response = best_response(self._setting, scenario, budget)
            self.ceiling = min(self.ceiling, response.ceiling)
            trial = None if self._is_promising() else self._try(response.choices, budget)

    def _propose(self, budget: Budget) -> bool:
        """Try the policy that does best in the worst scenario so far. Return whether that helped.

        It need not be quite the best while the ceiling is still far above.
        """
        if not self._tree:
            return False
        heed_interruption()
        gains = self._all_gains(self._tree)
        floor = (gains @ self._tree.paths(self.best.choices)).min()
        room, seconds = self.ceiling - floor, budget.left / 2
        tol = max(self.tol, room / 2)
        paths, ceiling = self._tree.best(gains, np.zeros(len(gains)), floor, tol, Budget(seconds))
        self.ceiling = min(self.ceiling, ceiling)
        if self._is_promising():
            return False
        is_new = paths is not None and self._try(self._tree.choices(paths), budget) is not None
        return is_new or (tol > self.tol and ceiling - floor < room / 2)

    def _all_gains(self, tree: Histories) -> Floats:
        """Return the gains of the histories, with a row for each scenario."""
        self._gains += map(tree.gains, self._scenarios[len(self._gains) :])
        return np.array(self._gains)

    def unbeaten(self, limit: int, budget: Budget) -> tuple[list[Choices], bool]:
        """List policies that no other was proved to beat, and say whether these are just all.

        The first candidates are the best in the central scenario. One that is beaten bars every
        policy that shares its mistake, so a dominated action is tested once.
        """
        tree, listed, is_sure = self._tree, [self.best.choices], self.is_optimal()
        if not tree:
            return [_trimmed(self._setting, listed[0], budget)], self._is_unique()
        if (is_unique := self._is_unique()) or limit == 1:
            return listed, is_unique
        barred = [_just(tree.paths(listed[0]))]
        floor = self.ceiling - 2 * self.tol if self._setting.is_precise else -math.inf
        central, guide = self._all_gains(tree)[:1], tree.paths(self._response.choices)
        nearby: deque[Iterator[Bools]] = deque()
        while budget.left:
            # Many barred patterns slow the program down, so it is then the last resort.
            paths = _unbarred(nearby, barred, budget) if len(barred) > _FEW_PATTERNS else None
            if paths is None:
                paths, ceiling = tree.best(central, np.zeros(1), floor, self.tol, budget, barred)
                if paths is None or ceiling <= floor:
                    return listed, is_sure and ceiling <= floor
            if not self._setting.is_precise:
                nearby.append(tree.steps(paths, guide, anywhere=True))
            better, is_settled = self._better(tree, paths, budget)
            barred.append(
                _just(paths) if better is None else tree.sharing_the_mistake(paths, better)
            )
            if better is None:
                if len(listed) == limit or not budget.left:
                    break
                listed.append(tree.choices(paths))
                is_sure &= is_settled
        return listed, False

    def _is_unique(self) -> bool:
        """Whether backward induction has shown that every other policy is worse."""
        if not self._setting.is_precise or (ties := self._response.ties) is None:
            return False
        if not (ties and (tree := self._tree)):
            return not ties
        paths = tree.paths(self.best.choices)
        return not any(tree.meets(paths, marks) for marks in ties.values())

    def _better(self, tree: Histories, paths: Bools, budget: Budget) -> tuple[Bools | None, bool]:
        """Return a policy that beats another with little change, if any, and whether that is sure.

        It is the same game: a rival that leads in the scenarios so far is put to the engine.
        """
        margin, rival, ceiling = self.tol, tree.paths(self._response.choices), None
        while budget.left:
            heed_interruption()
            gains = self._all_gains(tree)
            own, steps = gains @ paths, chain(tree.steps(paths, rival), [rival])
            better = next((step for step in steps if (gains @ step - own).min() > margin), None)
            if better is None and ceiling is not None:
                return None, ceiling <= 2 * margin
            if better is None:
                found, ceiling = tree.best(gains, own, margin / 2, margin, budget)
                rival = paths if found is None else found
                continue
            first, second = tree.choices(better), tree.choices(paths)
            seconds, ceiling = budget.left / 4, None
            lead = worst_case(
                self._setting, first, margin, seconds, versus=second, threshold=margin / 2
            )
            if lead.guaranteed > 0:
                return better, True
            if lead.attained > margin * 3 / 4:
                break
            self._scenarios.append(lead.scenario)
        return None, False


def _trimmed(setting: Setting, choices: Choices, budget: Budget) -> Choices:
    """Drop the rules for memories that the policy itself rules out, as far as time allows."""
    trimmed = dict(choices)
    for name, (scope, actions) in choices.items():
        if budget.left and not {*scope} <= {*setting.sets.variables[name].parent_names}:
            with suppress(LimitError):
                arises = can_arise(setting, choices, scope, budget.left)
                reached = np.where(arises, actions, UNREACHED)
                trimmed[name] = Choice(scope, reached).simplified()
    return trimmed


def _just(paths: Bools) -> Barred:
    return Barred(np.flatnonzero(paths), np.zeros(0, np.int64))


def _unbarred(
    waiting: deque[Iterator[Bools]], barred: Sequence[Barred], budget: Budget
) -> Bools | None:
    """Take the next waiting policy that is not barred."""
    while waiting and budget.left:
        if (paths := next(waiting[0], None)) is None:
            waiting.popleft()
        elif not any(bar.holds(paths) for bar in reversed(barred)):
            return paths
    return None
