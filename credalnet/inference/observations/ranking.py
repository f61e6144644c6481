"""Which variable is worth observing before a decision."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from credalnet._arguments import as_amount
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet.errors import LimitError, ModelError, list_names
from credalnet.inference.bounds.context import Limits
from credalnet.inference.budget import Budget
from credalnet.inference.decisions.utilities import Utility, utility_table
from credalnet.inference.observations.appraisal import Appraisal, Outlook, Verdict, is_independent
from credalnet.inference.observations.precise import joint_posteriors
from credalnet.inference.observations.results import Candidate, Candidates
from credalnet.inference.observations.stakes import Stakes
from credalnet.inference.queries import rewrite_of
from credalnet.inference.results import Bounds, Question, State, Witness
from credalnet.inference.solver import MEMORY_LIMIT, TIME_LIMIT, TOL, Options
from credalnet.inference.targets import Target, Targets
from credalnet.model import CredalNetwork, Evidence, Findings
from credalnet.model.variables import as_names

MAX_DIAGNOSES = 1_024

_SHARE_TO_START = 0.05
_SECONDS_TO_START = 0.5


def what_to_observe(
    network: CredalNetwork,
    target: Target,
    evidence: Evidence | None = None,
    *,
    utility: Utility | None = None,
    candidates: str | Iterable[str] | Mapping[str, float] | None = None,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> Candidates:
    """Tell whether observing each variable can change a decision, and bound what that is worth.

    In one precise network, a variable's value of information is the expected utility of choosing
    after its outcome is known, less that of choosing now. The bounds are the range of that number
    over the compatible networks, so both terms always come from the same network.

    Parameters
    ----------
    network, target, evidence, utility
        As in `decide`. Without `utility` the decision is the diagnosis, and a value is the rise in
        the chance of naming the true state.
    candidates : names, or a mapping from each name to its cost in the units of the utilities
        By default every variable that is neither a target nor known, at no cost.
    tol, time_limit, memory_limit
        For the whole call, as in `expectation`. Each candidate has a short turn, and then the
        hard ones share the rest of the time evenly.
    progress : callable, optional
        Called with the number of candidates settled and their total.

    Examples
    --------
    >>> net = CredalNetwork({"ill": ["yes", "no"], "test": ["+", "-"]}, {"test": ["ill"]})
    >>> net.set_intervals("ill", [0.2, 0.7], [0.3, 0.8])
    >>> net.set_table("test", [[0.9, 0.1], [0.1, 0.9]])
    >>> what_to_observe(net, "ill")
    What to observe for ill
    variable  value      can change it  for example
    test      0.1 – 0.2  yes            if +, from no to yes
    Every yes and no is proved, and the values are exact.
    """
    options = Options(tol, time_limit, memory_limit)
    limits, rewrite = options.start(), rewrite_of(network, evidence, with_statements=True)
    targets = Targets.of(network, target)
    costs = _costs(network, candidates, targets, rewrite.findings)
    actions: Sequence[State]
    if utility is not None:
        actions, table = utility_table(network, targets, utility)
    elif targets.size > MAX_DIAGNOSES:
        raise LimitError(
            f"there are {targets.size:,} diagnoses of {list_names(targets.names)}, and the limit "
            f"is {MAX_DIAGNOSES:,}; choose fewer targets, or give a `utility`"
        )
    else:
        actions, table = targets.states(), np.eye(targets.size)
    stakes = Stakes.of(Question.of(rewrite, targets.names), table)
    verdicts, skipped = _at_once(stakes, list(costs), limits), dict[str, str]()
    if (rest := [name for name in costs if name not in verdicts]) or not costs:
        searched, skipped = _in_turns(stakes, rest, tol, limits, progress)
        verdicts |= searched
    notes = stakes.question.back.notes
    found = [_named(network, name, verdicts[name], costs[name], actions, notes) for name in costs]
    subject = f"What to observe for {rewrite.findings.given(targets.label)}"
    return Candidates(subject, skipped, {each.name: each for each in sorted(found, key=_rank)})


def _at_once(stakes: Stakes, names: list[str], limits: Limits) -> dict[str, Verdict]:
    """Return the verdicts that one sweep of a precise network gives."""
    if stakes.question.snapshot.imprecise or stakes.question.back.statements:
        return {}
    centre = Witness(stakes.question, None)
    return {
        name: Verdict.of_one(centre, stakes.scale * stakes.value(joint), stakes.change(joint))
        for name, joint in joint_posteriors(stakes.question, names, limits).items()
    }


def _in_turns(
    stakes: Stakes, names: list[str], tol: float, limits: Limits, progress: Progress | None
) -> tuple[dict[str, Verdict], dict[str, str]]:
    """Share the time among the candidates. Return the verdicts, and why any was skipped."""
    budget = Budget.until(limits.deadline, progress)
    start = clock() + min(_SHARE_TO_START * budget.left, _SECONDS_TO_START)
    outlook = Outlook.of(stakes, limits._replace(deadline=start))
    verdicts = dict.fromkeys(names, Verdict.unknown(stakes, outlook))
    skipped = dict.fromkeys(names, "the time ran out")
    unfinished: dict[str, Appraisal] = {}

    def attempt(name: str, seconds: float) -> bool:
        if not seconds:
            return False
        turn = Budget(seconds)
        try:
            if skipped.pop(name, None):
                if is_independent(stakes.question, name):
                    verdicts[name] = Verdict.of_one(outlook.centre)
                    return True
                unfinished[name] = Appraisal(stakes, name, outlook, tol, limits)
            is_finished = unfinished[name].take_turn(turn)
        except LimitError as error:
            if name not in unfinished:
                skipped[name] = str(error)
                return True
            is_finished = bool(turn.left)
        verdicts[name] = (unfinished.pop(name) if is_finished else unfinished[name]).verdict()
        return is_finished

    budget.take_turns(names, attempt)
    return verdicts, skipped


def _costs(
    network: CredalNetwork, candidates: Any, targets: Targets, findings: Findings
) -> dict[str, float]:
    """Check the user's candidates, and return the cost of each."""
    known = {name for name, states in findings.observed.items() if len(states) == 1}
    if candidates is None:
        passed = {*known, *targets.names, *network.decisions}
        return {name: 0.0 for name in network.variables if name not in passed}
    given = candidates.items() if hasattr(candidates, "items") else None
    costs = {}
    for label, cost in given or [(name, 0.0) for name in as_names(candidates)]:
        if (name := network.variable(label).name) in known or name in network.decisions:
            reason = "is known already" if name in known else "is a decision"
            raise ModelError(f"{name!r} {reason}, so it is no candidate for an observation")
        if not math.isfinite(as_amount(cost, f"the cost of {name!r}")):
            raise ModelError(f"the cost of {name!r} must be finite")
        costs[name] = float(cost)
    return costs


def _named(
    network: CredalNetwork,
    name: str,
    verdict: Verdict,
    cost: float,
    actions: Sequence[State],
    notes: tuple[str, ...],
) -> Candidate:
    value = Bounds.of(f"The value of knowing {name}", verdict.low, verdict.negated, notes)
    if not verdict.change:
        return Candidate(name, value, cost, verdict.can_change)
    witness, (outcome, before, after) = verdict.change
    change = network.states(name)[outcome], actions[before], actions[after]
    return Candidate(name, value, cost, True, *change, witness)


def _rank(candidate: Candidate) -> tuple[float, bool]:
    value = candidate.value
    middle = (value.attained_lower + value.attained_upper) / 2
    return math.inf if math.isnan(
        middle
    ) else candidate.cost - middle, candidate.can_change is False
