"""Which variable is worth observing before a decision."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from credalnet._arguments import as_amount
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet.errors import LimitError, ModelError, list_names
from credalnet.inference.bounds.context import Limits
from credalnet.inference.budget import Budget
from credalnet.inference.decisions.utilities import Utility, utility_table
from credalnet.inference.observations.appraisal import Appraisal, Outlook, Standing, is_independent
from credalnet.inference.observations.precise import joint_posteriors
from credalnet.inference.observations.results import Candidate, Candidates
from credalnet.inference.observations.stakes import MAX_OPTIONS, Stakes
from credalnet.inference.queries import rewrite_of
from credalnet.inference.results import Bounds, Question, Witness
from credalnet.inference.solver import MEMORY_LIMIT, TIME_LIMIT, TOL, Options
from credalnet.inference.targets import Target, Targets
from credalnet.model import CredalNetwork, Evidence, Findings
from credalnet.model.network import as_network
from credalnet.model.variables import as_names

_SHARE_TO_START = 0.05
_SECONDS_TO_START, _SECONDS_TO_COMPARE = 0.5, 0.1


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
        the chance of naming the true state. In an influence diagram, the target may be the next
        open decision. The options are then the policies, and the utilities are the diagram's.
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
    limits, targets = options.start(), Targets.of(as_network(network), target)
    findings = Findings.of(network, evidence)
    stakes, barred = _posed(network, targets, findings, utility, options)
    barred |= dict.fromkeys(network.decisions, "is a decision")
    barred |= {n: "is known already" for n, states in findings.observed.items() if len(states) == 1}
    if candidates is None:
        candidates = [n for n in network.variables if n not in barred and n not in targets.names]
    costs = _costs(network, candidates, barred)
    verdicts, skipped = _at_once(stakes, list(costs), limits), dict[str, str]()
    if (rest := [name for name in costs if name not in verdicts]) or not costs:
        searched, skipped = _in_turns(stakes, rest, tol, limits, progress)
        verdicts |= searched
    found = [_named(stakes, name, verdicts[name], cost) for name, cost in costs.items()]
    subject = f"What to observe for {findings.given(targets.label)}"
    return Candidates(subject, skipped, {each.name: each for each in sorted(found, key=_rank)})


def _posed(
    network: CredalNetwork,
    targets: Targets,
    findings: Findings,
    utility: Utility | None,
    options: Options,
) -> tuple[Stakes, dict[str, str]]:
    """Return what is to be decided, and why some variables cannot be observed before that."""
    if utility is None and not {*network.decisions}.isdisjoint(targets.names):
        from credalnet.inference.observations import policies

        if len(targets.names) > 1:
            raise ModelError("a decision must be the only target; the later ones follow from it")
        setting = policies.Setting(network, findings.by_name(), True, options)
        barred = policies.out_of_reach(network, setting, targets.label)
        return policies.stakes_of(setting), barred
    question = Question.of(rewrite_of(network, findings, with_statements=True), targets.names)
    if utility is not None:
        return Stakes.of(question, *utility_table(network, targets, utility)), {}
    if targets.size > MAX_OPTIONS:
        raise LimitError(
            f"there are {targets.size:,} diagnoses of {list_names(targets.names)}, and the limit "
            f"is {MAX_OPTIONS:,}; choose fewer targets, or give a `utility`"
        )
    return Stakes.of(question, targets.states(), np.eye(targets.size)), {}


def _at_once(stakes: Stakes, names: list[str], limits: Limits) -> dict[str, Standing]:
    """Return the verdicts that one sweep of a precise network gives."""
    if stakes.question.snapshot.imprecise or stakes.question.back.statements:
        return {}
    centre = Witness(stakes.question, None)
    return {
        name: Standing.of_one(centre, stakes.scale * stakes.value(joint), stakes.change(joint))
        for name, joint in joint_posteriors(stakes.question, names, limits).items()
    }


def _in_turns(
    stakes: Stakes, names: list[str], tol: float, limits: Limits, progress: Progress | None
) -> tuple[dict[str, Standing], dict[str, str]]:
    """Share the time among the candidates. Return the verdicts, and why any was skipped."""
    budget = Budget.until(limits.deadline, progress)
    start = clock() + min(_SHARE_TO_START * budget.left, _SECONDS_TO_START)
    outlook = Outlook.of(stakes, limits._replace(deadline=start))
    verdicts = dict.fromkeys(names, Standing.unknown(stakes, outlook))
    skipped = dict.fromkeys(names, "the time ran out")
    unfinished: dict[str, Appraisal] = {}

    def attempt(name: str, seconds: float) -> bool:
        if not seconds:
            return False
        turn = Budget(seconds)
        if name in skipped and is_independent(stakes.question, name):
            verdicts[name], is_finished = Standing.of_one(outlook.centre), True
        else:
            try:
                work = unfinished.pop(name, None) or Appraisal(stakes, name, outlook, tol, limits)
                is_finished = work.take_turn(turn)
            except LimitError as error:  # The work is now half done, so its last verdict stands.
                if name in skipped:
                    skipped[name] = str(error)
                return True
            verdicts[name] = work.verdict()
            if not is_finished:
                unfinished[name] = work
        skipped.pop(name, None)
        return is_finished

    budget.take_turns(names, attempt)
    return verdicts | _by_go_betweens(stakes.question, verdicts), skipped


def _by_go_betweens(question: Question, verdicts: dict[str, Standing]) -> dict[str, Standing]:
    """Sharpen open verdicts: what bears on the targets only through a variable tells no more."""
    budget, sharper = Budget(_SECONDS_TO_COMPARE), {}
    least_first = sorted(verdicts, key=lambda name: -verdicts[name].negated.guaranteed)
    for name, own in verdicts.items():
        for other in () if own.negated.exact or name in question.targets else least_first:
            theirs = verdicts[other]
            if theirs.negated.guaranteed <= own.negated.guaranteed or not budget.left:
                break
            given = question._replace(observed={**question.observed, other: [0]})
            if other not in question.targets and is_independent(given, name):
                guaranteed = min(theirs.negated.guaranteed, own.negated.attained)
                sharper[name] = own._replace(negated=replace(own.negated, guaranteed=guaranteed))
                break
    return sharper


def _costs(network: CredalNetwork, candidates: Any, barred: dict[str, str]) -> dict[str, float]:
    """Check the user's candidates, and return the cost of each."""
    given = candidates if hasattr(candidates, "items") else dict.fromkeys(as_names(candidates), 0)
    costs = {}
    for label, cost in given.items():
        if (name := network.variable(label).name) in barred:
            raise ModelError(f"{name!r} {barred[name]}, so it is no candidate for an observation")
        costs[name] = as_amount(cost, f"the cost of {name!r}")
        if costs[name] == math.inf:
            raise ModelError(f"the cost of {name!r} must be finite")
    return costs


def _named(stakes: Stakes, name: str, standing: Standing, cost: float) -> Candidate:
    (low, negated, can_change, change), question = standing, stakes.question
    if restored := stakes.restored:
        low, negated = (replace(end, _witness=restored(end._witness)) for end in (low, negated))
        change = (restored(change[0]), change[1]) if change else None
    value = Bounds.of(f"The value of knowing {name}", low, negated, question.back.notes)
    if not change:
        return Candidate(name, value, cost, can_change)
    witness, (outcome, before, after) = change
    state, options = question.snapshot.variables[name].states[outcome], stakes.options
    example = state, options[before], options[after]
    return Candidate(name, value, cost, True, *example, witness, tuple(question.targets))


def _rank(candidate: Candidate) -> tuple[float, bool]:
    value = candidate.value
    loss = candidate.cost - (value.attained_lower + value.attained_upper) / 2
    return math.inf if math.isnan(loss) else loss, candidate.can_change is False
