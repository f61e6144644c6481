"""The work on one candidate, which can stop and go on: its verdict, and the ends of its value."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Bools
from credalnet._jit import clock
from credalnet.errors import EvidenceError
from credalnet.inference.bounds.context import Limits
from credalnet.inference.budget import Budget
from credalnet.inference.decisions.criteria import Utilities
from credalnet.inference.decisions.dominance import GambleTests, Unsettled
from credalnet.inference.observations.search import End, ValueSearch
from credalnet.inference.observations.stakes import Cells, Reversal, Stakes
from credalnet.inference.observations.subsets import Subset
from credalnet.inference.plan.pruning import relevant_tables
from credalnet.inference.results import LowerBound, Question, Witness
from credalnet.inference.solver import Options, solver_for

_SHARE_TO_SCREEN, _SHARE_FOR_VERDICT = 0.4, 0.8
"""The parts of a turn for the tests after each outcome, with a verdict and without one."""

_ROUGH = 1e-2


class Outlook(NamedTuple):
    """What holds for all candidates.

    Attributes
    ----------
    contenders : shape (actions,)
        The actions that may be best as things stand.
    cap : a bound on the value of knowing the targets themselves, which nothing exceeds
    centre : a compatible network
    """

    contenders: Bools
    cap: float
    centre: Witness

    @classmethod
    def of(cls, stakes: Stakes, limits: Limits) -> Outlook:
        """Work until a deadline. Impossible evidence is refused."""
        tests = _tests(stakes.question, limits, Budget.until(limits.deadline).left / 2)
        contenders = _contenders(tests, stakes.ties, np.ones(len(stakes.table), bool))
        # No value exceeds the expected regret of any action, or of any mixture of them.
        leader = stakes.table[(stakes.table @ tests.posteriors[0]).argmax()]
        gambles = [leader, stakes.table[contenders].mean(axis=0)]
        findings = solver_for(stakes.question, Options(_ROUGH), limits).search(gambles)
        return cls(contenders, -max(found.guaranteed for found in findings), tests.witnesses[0])


class Standing(NamedTuple):
    """What is known of a candidate: its least value and least negative, and a change if any."""

    low: LowerBound
    negated: LowerBound
    can_change: bool | None
    change: tuple[Witness, Reversal] | None = None

    @classmethod
    def unknown(cls, stakes: Stakes, outlook: Outlook) -> Standing:
        low = LowerBound(0.0, math.nan, False, outlook.centre)
        return cls(low, replace(low, guaranteed=-outlook.cap * stakes.scale), None)

    @classmethod
    def of_one(
        cls, centre: Witness, value: float = 0.0, change: Reversal | None = None
    ) -> Standing:
        """Return the verdict on a candidate that is the same in every network."""
        low, negated = (LowerBound(v, v, True, centre) for v in (value, -value))
        return cls(low, negated, bool(change), (centre, change) if change else None)


class Appraisal:
    """One candidate. The *leader* is the action that is best now in the central network."""

    def __init__(
        self, stakes: Stakes, name: str, outlook: Outlook, tol: float, limits: Limits
    ) -> None:
        self._stakes, self._name, self._limits = stakes, name, limits
        self._cells = cells = Cells(stakes, name)
        self._whole = Subset.of(cells.question, limits)
        self._search = ValueSearch(cells, self._whole, *outlook[:2], tol / stakes.scale)
        self._leader = int(cells.gains(self._whole.met[0].posterior).sum(axis=1).argmax())
        outcomes = range(cells.outcomes)
        self._unscreened, self._possible, self._in_doubt = [*outcomes], {*outcomes}, {*outcomes}
        self._is_fresh = True

    def take_turn(self, budget: Budget) -> bool:
        """Work for a while, and return whether more time would be of no use."""
        search = self._search
        if self._is_fresh:
            self._is_fresh = False
            search.explore(clock() + budget.left / 2)
        if self._is_open:
            part = Budget(budget.left * (_SHARE_TO_SCREEN if search.change else _SHARE_FOR_VERDICT))
            for outcome, seconds in part.split(list(self._unscreened), at_most=2):
                if seconds:
                    self._screen(outcome, seconds)
        if self._is_open:
            search.advance(budget)
        return not self._is_open

    @property
    def _is_open(self) -> bool:
        needs_tests = bool(self._unscreened) and not self._search.change
        return not self._is_steady and (self._search.is_open or needs_tests)

    @property
    def _is_steady(self) -> bool:
        """Whether it is proved that no outcome changes the decision in any network."""
        is_certain = self._whole.is_precise or len(self._possible) == 1
        return not self._search.change and (is_certain or not self._possible & self._in_doubt)

    def _screen(self, outcome: int, seconds: float) -> None:
        """Drop the actions that cannot be best after an outcome, and see if the leader stays."""
        question, ties, search = self._stakes.question, self._stakes.ties, self._search
        tests, after = None, search.after[:, outcome]
        is_leader = np.arange(len(after)) == self._leader
        if outcome in question.observed.get(self._name, [outcome]):
            given = question._replace(observed={**question.observed, self._name: [outcome]})
            with suppress(EvidenceError):
                tests = _tests(given, self._limits, seconds)
        if not tests:
            after[:] = is_leader
            self._possible.remove(outcome)
            self._unscreened.remove(outcome)
            return
        after[:] = _contenders(tests, ties, after)
        with suppress(Unsettled):
            leads = ties.better[self._leader] - ties.worse[after & ~is_leader]
            if not search.change and all(map(tests.is_positive, leads)):
                self._in_doubt.discard(outcome)
        for witness in tests.witnesses[1:]:
            search.meet(self._whole, self._whole.borrowed(witness))
        if not tests.is_out_of_time:
            self._unscreened.remove(outcome)

    def verdict(self) -> Standing:
        search, scale = self._search, self._stakes.scale
        low, high = search.ends
        floor = -math.inf
        if self._is_steady:  # No more is left of the value than an advantage that counts as a tie.
            has_rivals = search.after.any(axis=1).sum() > 1 and len(self._possible) > 1
            floor = min(-self._stakes.slack if has_rivals else 0.0, high.attained)

        def named(end: End, guaranteed: float) -> LowerBound:
            is_exact = end.attained - guaranteed <= search.exact_gap
            witness = self._whole.witness(end.best)
            return LowerBound(
                float(scale * guaranteed), scale * end.attained, bool(is_exact), witness
            )

        ends = named(low, low.guaranteed), named(high, max(high.guaranteed, floor))
        if not search.change:
            return Standing(*ends, False if self._is_steady else None)
        network, change = search.change
        return Standing(*ends, True, (self._whole.witness(network), change))


def _tests(question: Question, limits: Limits, seconds: float) -> GambleTests:
    until = clock() + seconds
    tests = GambleTests(question, Options(0.0), limits._replace(deadline=until), 1)
    tests.work_until(until)
    return tests


def _contenders(tests: GambleTests, ties: Utilities, allowed: Bools) -> Bools:
    """Drop the actions that the best one at the centre beats in every network, many at a time."""
    actions = np.flatnonzero(allowed)
    actions = actions[np.argsort(-ties.worse[actions] @ tests.posteriors[0], kind="stable")]
    kept, groups = np.zeros(len(allowed), bool), [actions]
    while groups:
        group = groups.pop()
        with suppress(Unsettled):
            if tests.is_positive(ties.worse[actions[0]] - ties.better[group].max(axis=0)):
                continue
        if len(group) > 1:
            groups += np.array_split(group, 2)
        else:
            kept[group] = True
    return kept


def is_independent(question: Question, name: str) -> bool:
    """Tell whether the graph separates a variable from the targets, given the evidence."""
    snapshot, targets, observed, _ = question
    # Constraints link the stakes of tables, and not the variables of any one network.
    kept, _ = relevant_tables(replace(snapshot, blocks=()), targets, {**observed, name: ()})
    return name not in kept
