"""The least expected utility of a policy, or of its lead over another, as one query."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from credalnet._arrays import Bools, Floats
from credalnet._jit import clock
from credalnet.inference.policies.induction import followed_in
from credalnet.inference.policies.setting import Choice, Choices, Scenario, Setting
from credalnet.inference.results import Bounds, LowerBound, Question, Witness
from credalnet.inference.solver import solver_for
from credalnet.model import CredalNetwork, Rewrite, Variable
from credalnet.model.tables import StatedTable
from credalnet.model.variables import HELPER

_ROUNDING = 1e-14
"""The share of the utilities' range that is lost when they are written as probabilities."""

_UNSEEN = 1e-10
"""That loss is allowed for, unless it is below this share of the size of a value's own terms."""

_SWITCH = Variable(f"{HELPER}policy", ("first", "second"))


class Worst(NamedTuple):
    """A least value, which lies between `guaranteed` and what it is in `scenario`."""

    guaranteed: float
    attained: float
    exact: bool
    scenario: Scenario

    def sharpened(self, other: Worst) -> Worst:
        """Join two searches for the same value."""
        best = other if other.attained < self.attained else self
        guaranteed = min(max(self.guaranteed, other.guaranteed), best.attained)
        return best._replace(guaranteed=guaranteed, exact=self.exact or other.exact)


def worst_case(
    setting: Setting,
    policy: Choices,
    tol: float,
    seconds: float,
    *,
    versus: Choices | None = None,
    sign: int = 1,
    threshold: float | None = None,
    tremble: float = 0.0,
) -> Worst:
    """Minimise `sign` times a policy's expected utility, less that of `versus`.

    With a `tremble`, each decision is taken at random with that probability.
    """
    policies = [policy] if versus is None else [policy, versus]
    if setting.is_precise:
        value = sign * worth_in(setting, setting.centre, policies)[0]
        return Worst(value, value, True, setting.centre)
    rewrite = Rewrite(followed(setting, policies, tremble), with_statements=True)
    rewrite.observed = dict(setting.observed)
    # Without a rival, the worst of an uncertain utility is simply one of its ends.
    ends = {
        name: (each.lower, each.upper) if versus is not None else (worst, worst)
        for name, each in setting.utilities.items()
        for worst in [each.lower if sign > 0 else each.upper]
    }
    total = Total(setting, rewrite, ends, [] if tremble else policies)
    targets, gamble = [total.link], total.least + np.array([0.0, total.spread])
    if versus is not None:
        # Each position of the switch has probability 1/2, whatever the evidence.
        targets, gamble = [_SWITCH.name, total.link], total.spread * np.array([0.0, 2, 0, -2])
    question = Question.of(rewrite, targets)
    limits = setting.limits._replace(deadline=min(clock() + seconds, setting.limits.deadline))
    solver = solver_for(question, replace(setting.options, tol=tol / 4), limits)
    (found,) = solver.search([sign * gamble], threshold=threshold)
    scenario = total.scenario(question, Witness(question, found.entries).flat)
    rounding = _ROUNDING * (abs(total.least) + total.spread)
    if rounding > min(tol, _UNSEEN * abs(found.attained)):
        value, magnitude = worth_in(setting, scenario, policies)
        if rounding > min(tol, _UNSEEN * magnitude):
            is_exact = found.exact and rounding <= tol / 2
            return Worst(found.guaranteed - rounding, sign * value, is_exact, scenario)
    return Worst(found.guaranteed, found.attained, found.exact, scenario)


def worth_in(setting: Setting, scenario: Scenario, policies: list[Choices]) -> tuple[float, float]:
    """Return a policy's expected utility, less that of any second, and the size of its terms."""
    own, *rivals = (followed_in(setting, scenario, policy) for policy in policies)
    magnitude = max(each.magnitude for each in (own, *rivals))
    return own.total - sum(rival.total for rival in rivals), magnitude


def bounds_from(setting: Setting, subject: str, low: Worst, negated: Worst) -> Bounds:
    """Name what was found of an expected utility and of its negative."""
    sides = [
        LowerBound(float(guaranteed), float(attained), bool(exact), setting.witness(scenario))
        for guaranteed, attained, exact, scenario in (low, negated)
    ]
    return Bounds.of(subject, sides[0], sides[1], setting.plain.notes)


def followed(setting: Setting, policies: list[Choices], tremble: float) -> CredalNetwork:
    """Return the plain network whose decisions follow a policy, or one of two that a coin picks."""
    stated = setting.plain.system()
    tables, coin = dict(stated.tables), (_SWITCH,) * (len(policies) - 1)
    made = dict.fromkeys(coin, np.full(2, 0.5))
    for name, action in setting.taken.items():
        made[Variable(name, stated.variables[name].states)] = np.eye(setting.sizes[name])[action]
    for name in setting.knows:
        scope = tuple(dict.fromkeys(each for policy in policies for each in policy[name].scope))
        parents = [*coin, *(stated.variables[each] for each in scope)]
        decision = Variable.checked(name, stated.variables[name].states, parents)
        shape, count = [setting.sizes[each] for each in scope], decision.row_length
        actions = [np.broadcast_to(policy[name].over(scope), shape) for policy in policies]
        made[decision] = (1 - tremble) * np.eye(count)[np.array(actions)] + tremble / count
    tables |= {each.name: StatedTable.between(each, table, table) for each, table in made.items()}
    variables = {name: cast(Variable, table.heading) for name, table in tables.items()}
    return CredalNetwork.assembled(variables, tables, setting.statements)


def _allowed_by(setting: Setting, policy: Choices, scope: tuple[str, ...]) -> Bools:
    """Mark the joint states of some variables, less those that a policy plainly rules out."""
    allowed = np.ones([1] * len(scope), bool)
    for name in scope:
        actions = Choice((name,), np.arange(setting.sizes[name])).over(scope)
        if name in setting.fixed:
            allowed = allowed & (actions == setting.fixed[name])
        elif name in policy and {*policy[name].scope} <= {*scope}:
            allowed = allowed & (actions == policy[name].over(scope))
        elif name in policy:
            allowed = allowed & np.isin(actions, policy[name].actions)
    return allowed | ~allowed.any()  # The evidence may be impossible.


class Total:
    """A helper, `link`, whose probability is the total utility as a share of its `spread`.

    If some `policies` are given, values that none of them can lead to do not widen the spread.
    """

    def __init__(
        self,
        setting: Setting,
        rewrite: Rewrite[CredalNetwork],
        ends: dict[str, tuple[Floats, Floats]],
        policies: Sequence[Choices] = (),
    ) -> None:
        self._setting, self._ends, number = setting, ends, setting.sets.number
        parents = {name: each.parents for name, each in setting.utilities.items()}
        self._ranges = {}
        for name, (low, high) in ends.items():
            is_met = np.full(low.shape, not policies)
            for policy in policies:
                is_met |= _allowed_by(setting, policy, parents[name])
            least = low[is_met].min()
            self._ranges[name] = least, high[is_met].max() - least
        self.least, self.spread = np.sum(list(self._ranges.values()), axis=0)
        self._helpers: dict[str, str] = {}
        terms: list[tuple[Sequence[str], Floats, float]] = []
        # In the order of time, the chain of sums runs beside the network and keeps it narrow.
        for name in sorted(ends, key=lambda u: max(map(number.__getitem__, parents[u]), default=0)):
            least, spread = self._ranges[name]
            lower, upper = (np.clip(end - least, 0, spread) / (spread or 1.0) for end in ends[name])
            if np.array_equal(lower, upper):
                terms.append((parents[name], lower, spread))
            else:
                self._helpers[name] = rewrite.add_binary(parents[name], lower, upper)
                terms.append(([self._helpers[name]], np.array([0.0, 1.0]), spread))
        self.link = rewrite.add_mixture(
            [term for term in terms if term[2]] or [([], np.zeros(()), 1)]
        )

    def scenario(self, question: Question, flat: Floats) -> Scenario:
        """Read the user's numbers off a witness of the network with the helpers."""
        setting, sets = self._setting, question.snapshot
        entries, decisions = setting.sets.centre.copy(), set(setting.diagram.decisions)
        for name in setting.sets.imprecise - decisions:
            entries[setting.sets.entries(name)] = flat[sets.entries(name)]
        values = {name: lower for name, (lower, _) in self._ends.items()}
        for name, helper in self._helpers.items():
            least, spread = self._ranges[name]
            values[name] = np.clip(
                least + spread * sets.table(flat, helper)[..., 1], *self._ends[name]
            )
        return Scenario(entries, values)
