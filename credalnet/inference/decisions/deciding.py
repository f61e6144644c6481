"""Which states, joint states or actions the network does not rule out."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet.errors import CredalError, suggest
from credalnet.inference.bounds.context import Limits
from credalnet.inference.budget import Budget
from credalnet.inference.decisions.criteria import CRITERIA, Ruling, Utilities
from credalnet.inference.decisions.dominance import (
    ContenderTests,
    DominanceTests,
    GambleTests,
    Unsettled,
)
from credalnet.inference.decisions.results import Decision, JointDecision
from credalnet.inference.decisions.screening import Screening, choose_leader, screen
from credalnet.inference.decisions.signs import PatternSigns, Switch
from credalnet.inference.decisions.utilities import Utility, utility_table
from credalnet.inference.map.marginal.weighing import FREE, Pattern
from credalnet.inference.queries import rewrite_of
from credalnet.inference.results import Question, State, Witness
from credalnet.inference.solver import MEMORY_LIMIT, TIME_LIMIT, Options
from credalnet.inference.targets import MAX_TARGET_STATES, Target, Targets
from credalnet.model import CredalNetwork, Evidence, Rewrite

_GRACE_SECONDS = 0.25
"""For so long past the time limit, options are still settled from what is known already."""

_SHARE_TO_SCREEN = 0.5
_MOST_TURNS = 60
"""Hundreds of joint states would get turns too short for any proof, so each may take this part."""


def decide(
    network: CredalNetwork,
    target: Target,
    evidence: Evidence | None = None,
    *,
    utility: Utility | None = None,
    criterion: str = "maximality",
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> Decision:
    """Find the states, the joint states or the actions that a criterion does not rule out.

    A tie rules nothing out. An option whose test does not end in time is kept as undecided.

    Parameters
    ----------
    network, target, evidence
        As in `query`. For a list of targets the options are tuples of states, which are found by
        a search over partial assignments.
    utility : DataFrame or mapping, optional
        A row for each action and a column for each state of `target`, or a mapping from each
        action to its utilities, by state or in the states' order. More is better. By default the
        options are the states, and naming the true one is worth 1. With several targets, an
        action's utilities have an axis or a level of labels for each.
    criterion : {"maximality", "interval_dominance", "maximin", "maximax", "e_admissibility"}
        Reject an option if a rival is better in every compatible network; if its upper expected
        utility is below a rival's lower one; if its lower one is; if its upper one is below a
        rival's upper one; or if it is best under no posterior in the convex hull of the compatible
        ones.
    time_limit, memory_limit
        For the whole call, as in `probability`.
    progress : callable, optional
        Called with the number of options settled and their total.

    Examples
    --------
    >>> net = CredalNetwork({"sky": ["sun", "cloud", "rain"]})
    >>> net.set_intervals("sky", [0.3, 0.3, 0.1], [0.6, 0.6, 0.2])
    >>> decide(net, "sky").options
    ('sun', 'cloud')
    >>> decide(net, "sky", utility={"walk": [5, 2, -4], "read": [1, 1, 1]})
    sky, by maximality
    option  verdict   beaten by
    walk    kept
    read    rejected  walk
    Every verdict is proved.
    """
    options = Options(0.0, time_limit, memory_limit)
    limits, rewrite = options.start(), rewrite_of(network, evidence, with_statements=True)
    rule = DecisionRule.checked(network, target, utility, criterion)
    question = rule.question(rewrite)
    return rule.decision(question, rule.apply(question, options, limits, progress))


class Rulings(NamedTuple):
    """What a worker sends back: numbers, and no network.

    Attributes
    ----------
    by_option : the ruling on each option that has one
    witnesses : each one's targets, observations and entries
    screening : for joint states, whose options are then its contenders
    """

    by_option: dict[int, Ruling]
    witnesses: list[tuple[Any, ...]]
    screening: Screening | None


class DecisionRule(NamedTuple):
    """The options, their utilities and the criterion, ready for any evidence.

    A choice among joint states has no list of options and no `utilities`: it searches for them.
    """

    targets: Targets
    criterion: str
    candidates: tuple[str, ...] = ()
    utilities: Utilities | None = None

    @classmethod
    def checked(
        cls, network: CredalNetwork, target: Target, utility: Utility | None, criterion: str
    ) -> DecisionRule:
        targets, name = Targets.of(network, target), re.sub("[ -]", "_", str(criterion).lower())
        if name not in CRITERIA:
            raise CredalError(f"there is no criterion {criterion!r}; {suggest(name, CRITERIA)}")
        if utility is not None:
            actions, table = utility_table(network, targets, utility)
            return cls(targets, name, actions, Utilities.of(table))
        if targets.is_joint and not network.event_statements:
            return cls(targets, name)
        targets.check_size()
        return cls(targets, name, tuple(targets.states()), Utilities.of(np.eye(targets.size)))

    def question(self, rewrite: Rewrite[CredalNetwork]) -> tuple[Question, Switch | None]:
        """Add any helpers that the tests need."""
        names = self.targets.names
        switch = None if self.utilities else Switch.added_to(rewrite, names)
        return Question.of(rewrite, names), switch

    def apply(
        self,
        posed: tuple[Question, Switch | None],
        options: Options,
        limits: Limits,
        progress: Progress | None = None,
    ) -> Rulings:
        """Rule on as many options as the time allows."""
        tests: DominanceTests
        if utilities := self.utilities:
            tests, screening = GambleTests(posed[0], options, limits, len(self.candidates)), None
        else:
            signs = PatternSigns(*posed, options, limits)
            budget = Budget(_SHARE_TO_SCREEN * Budget.until(limits.deadline).left)
            leader = choose_leader(signs, clock() + budget.left / 4)
            screening = screen(signs, leader, budget, self.criterion == "interval_dominance")
            tests = ContenderTests(signs, screening.contenders)
            utilities = Utilities.of_contenders(tests.posteriors[0], self.criterion)
        rulings = self._rule(utilities, tests, limits.deadline, progress)
        if screening and screening.unexplored:
            # A joint state that was never met may beat those that all the others have not.
            rulings = {option: each for option, each in rulings.items() if not each.is_kept}
        witnesses = [(*each.question[1:3], each.entries) for each in tests.witnesses]
        return Rulings(rulings, witnesses, screening)

    def _rule(
        self,
        utilities: Utilities,
        tests: DominanceTests,
        deadline: float,
        progress: Progress | None,
    ) -> dict[int, Ruling]:
        rulings: dict[int, Ruling] = {}
        least_turn = 0.0 if self.utilities else Budget.until(deadline).left / _MOST_TURNS
        give_up = max(deadline, clock()) + _GRACE_SECONDS

        def attempt(option: int, seconds: float) -> bool:
            if clock() > give_up:
                return False
            tests.work_until(min(clock() + max(seconds, least_turn * (seconds > 0)), deadline))
            try:
                rulings[option] = CRITERIA[self.criterion](option, utilities, tests)
            except Unsettled:
                return not tests.is_out_of_time
            return True

        # The strong options go first, since their witnesses and proofs serve the weak ones too.
        order = np.argsort(-tests.attained(utilities.worse), kind="stable").tolist()
        if self.criterion == "maximality" and not self.utilities:
            order.reverse()  # Weak joint states are many and quick, and need no one's witnesses.
        Budget.until(deadline, progress).take_turns(order, attempt)
        for option in set(order) - set(rulings):
            attempt(option, -math.inf)  # What was found since its last turn may settle it.
        return rulings

    def decision(self, posed: tuple[Question, Switch | None], rulings: Rulings) -> Decision:
        """Put rulings in the user's names."""
        (question, _), screening = posed, rulings.screening
        names: Sequence[State] = self.candidates
        beaten_by: dict[State, dict[State, float]] = {}
        if screening:
            names = [*map(self.targets.named, screening.contenders)]
            beaten_by = {each: {names[0]: 1.0} for each in self._listed(screening.beaten, question)}
            unexplored = self._listed(screening.unexplored, question)
            names = list(dict.fromkeys([*names, *unexplored, *beaten_by]))
        ruled = sorted(rulings.by_option.items())
        beaten_by |= {
            names[option]: {names[rival]: weight for rival, weight in ruling.weights.items()}
            for option, ruling in ruled
            if not ruling.is_kept
        }
        kept = {at: name for at, name in enumerate(names) if name not in beaten_by}
        return (JointDecision if screening or isinstance(names[0], tuple) else Decision)(
            self.targets.given,
            question.back.findings.given(self.targets.label),
            self.criterion,
            tuple(names),
            tuple(kept.values()),
            tuple(name for at, name in kept.items() if at not in rulings.by_option),
            beaten_by,
            {names[at]: each.weights for at, each in ruled if each.is_kept and each.weights},
            question.back.notes,
            tuple(
                Witness(question._replace(targets=targets, observed=observed), entries)
                for targets, observed, entries in rulings.witnesses
            ),
        )

    def _listed(self, patterns: list[Pattern], question: Question) -> list[State]:
        """Name some patterns, or all their completions if the targets have few joint states."""
        if self.targets.size > MAX_TARGET_STATES:
            return list(map(self.targets.named, patterns))
        allowed = [
            question.observed.get(each.name, range(len(each.states)))
            for each in self.targets.variables
        ]
        return [
            self.targets.named(full)
            for pattern in patterns
            for full in product(
                *(every if at == FREE else [at] for at, every in zip(pattern, allowed, strict=True))
            )
        ]
