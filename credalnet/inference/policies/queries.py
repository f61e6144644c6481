"""Questions about an influence diagram."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from credalnet._arguments import as_count, check_flag
from credalnet._parallel import Progress
from credalnet.errors import ModelError
from credalnet.inference.budget import Budget
from credalnet.inference.policies.following import bounds_from, worst_case, worth_in
from credalnet.inference.policies.results import BestPolicy, Policy
from credalnet.inference.policies.search import PolicySearch
from credalnet.inference.policies.setting import Setting
from credalnet.inference.policies.stated import checked_policy
from credalnet.inference.results import Bounds
from credalnet.inference.solver import MEMORY_LIMIT, TIME_LIMIT, TOL, Options
from credalnet.model import CredalNetwork, Evidence
from credalnet.model.constructs.diagram import Diagram, Utility
from credalnet.model.network import as_network

MAX_POLICIES = 10


def best_policy(
    network: CredalNetwork,
    evidence: Evidence | None = None,
    *,
    remember: bool = True,
    top: int = MAX_POLICIES,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> BestPolicy:
    """Find the policy whose least expected utility is greatest, and those that no other beats.

    Further arguments are as in `probability`; `tol` is in the units of the utilities.

    Parameters
    ----------
    network : CredalNetwork
        An influence diagram.
    evidence : mapping, optional
        What is known now, and the actions of any decisions that are already taken.
    remember : bool
        Whether a decision knows, besides its parents, all that the decisions on paths to it knew
        and did.
    top : int
        The most unbeaten policies to list.
    progress : callable, optional
        Called with the number of stages done and their total: the policy, its bounds, its rivals.

    Raises
    ------
    LimitError
        If backward induction in even one precise diagram needs too large a table.

    Examples
    --------
    >>> net = CredalNetwork({"rain": ["yes", "no"]})
    >>> net.set_intervals("rain", 0.125, 0.5)
    >>> net.add_decision("umbrella", ["take", "leave"])
    >>> net.add_utility("comfort", ["umbrella", "rain"], [[7, 8], [0, 10]])
    >>> best_policy(net)
    Maximin policy: E(utility) lies in [7.5, 7.875]
    decision  when    action
    umbrella  always  take
    No policy beats these either:
      2. with umbrella=leave
    """
    check_flag(remember, "remember")
    limit = as_count(top, "top", 1)
    setting = Setting(network, evidence, remember, Options(tol, time_limit, memory_limit))
    if not setting.knows:
        raise ModelError("the network has no open decision; expected_utility gives its worth")
    budget = Budget.until(setting.limits.deadline)
    report = progress or (lambda *_: None)
    report(0, 3)
    search = PolicySearch(setting, budget)
    search.maximise(Budget(budget.left * 0.7))
    report(1, 3)
    best = search.best
    if setting.is_precise:
        value = best.worst.attained
        negated = best.worst._replace(guaranteed=-value, attained=-value)
    else:
        negated = worst_case(setting, best.choices, search.tol, budget.left / 2, sign=-1)
    report(2, 3)
    listed, is_complete = search.unbeaten(limit, budget)
    report(3, 3)
    utility = bounds_from(setting, f"E({setting.findings.given('utility')})", best.worst, negated)
    policies = tuple(Policy(choices, setting.sets.variables) for choices in listed)
    ceiling = max(float(search.ceiling), utility.lower)
    return BestPolicy(policies[0], utility, ceiling, search.is_optimal(), policies, is_complete)


def expected_utility(
    network: CredalNetwork,
    policy: Mapping[str, Any] | None = None,
    evidence: Evidence | None = None,
    *,
    versus: Mapping[str, Any] | None = None,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> Bounds:
    """Bound the expected utility of a policy. Further arguments are as in `probability`.

    Parameters
    ----------
    policy : a `Policy`, or a mapping from each open decision to what it does
        That is one action; or a mapping from the states of its parents to actions; or a list of
        pairs of a situation and an action, of which the first that fits counts.
    versus : like `policy`, optional
        Bound the lead over this policy, with both judged in the same compatible diagram.

    Examples
    --------
    >>> net = CredalNetwork({"rain": ["yes", "no"]})
    >>> net.set_intervals("rain", 0.125, 0.5)
    >>> net.add_decision("umbrella", ["take", "leave"], ["rain"])
    >>> net.add_utility("comfort", ["umbrella", "rain"], [[7, 8], [0, 10]])
    >>> expected_utility(net, {"umbrella": {"yes": "take", "no": "leave"}})
    E(utility)
    lower  upper
    8.5    9.625
    The bounds are exact.
    """
    setting = Setting(network, evidence, True, Options(tol, time_limit, memory_limit))
    choices = checked_policy(setting, {} if policy is None else policy)
    rival = None if versus is None else checked_policy(setting, versus)
    given = [choices] if rival is None else [choices, rival]
    if not setting.is_precise:
        tol = setting.tolerance(worth_in(setting, setting.centre, given)[1])
    low, negated = (
        worst_case(setting, choices, tol, seconds, versus=rival, sign=sign)
        for sign, seconds in Budget.until(setting.limits.deadline, progress).split([1, -1])
    )
    what = "utility" if versus is None else "lead in utility"
    return bounds_from(setting, f"E({setting.findings.given(what)})", low, negated)


def follow(network: CredalNetwork, policy: Mapping[str, Any]) -> CredalNetwork:
    """Return the network in which the decisions are ordinary variables that obey a policy.

    The `policy` is as in `expected_utility`. A decision gains as a parent whatever it recalls.
    """
    # What the policy is worth does not matter here, so the utilities need not be stated.
    nothing = Utility("", (), np.zeros(()), np.zeros(()))
    bare = as_network(network).with_diagram(Diagram(network.decisions, {"": nothing}))
    setting = Setting(bare, None, True, Options())
    followed = network.with_diagram(network.diagram.without(*network.decisions))
    for name, choice in checked_policy(setting, policy).items():
        for recalled in choice.scope:
            if recalled not in followed.parents(name):
                followed.add_arc(recalled, name)
        decision = followed.variable(name)
        table = np.eye(decision.row_length)[choice.over(decision.parent_names)]
        followed.set_table(name, np.broadcast_to(table, decision.shape))
    return followed
