"""An influence diagram and its evidence made ready: what is open, and what each decision knows."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from credalnet._arrays import Floats, Ints, starts
from credalnet.errors import LimitError, ModelError
from credalnet.inference.bounds.bracket import SIGNIFICANT
from credalnet.inference.policies.kernels import drop_idle
from credalnet.inference.queries import rewrite_of
from credalnet.inference.results import Question, Witness
from credalnet.inference.solver import Options, solver_for
from credalnet.model import CredalNetwork, Evidence
from credalnet.model.constructs.diagram import Diagram

MAX_MEMORIES = 10_000_000
"""The variables that the decisions know, each counted once for every decision."""

_FINEST, _ROUNDING = 1e-8, 1e-12
"""Expected utilities are told apart down to these shares of their usual and their largest size."""


class Choice(NamedTuple):
    """What one decision does: the position of an action for each joint state of some variables.

    A situation that cannot arise may have `UNREACHED`.
    """

    scope: tuple[str, ...]
    actions: Ints

    def table(self, count: int) -> Floats:
        """Return it as the table of a variable with so many states."""
        return np.eye(count)[self.actions]

    def over(self, scope: tuple[str, ...]) -> Ints:
        """Return the actions with an axis for each variable of a wider scope, to broadcast."""
        order = np.argsort([scope.index(name) for name in self.scope])
        others = [at for at, name in enumerate(scope) if name not in self.scope]
        return np.expand_dims(self.actions.transpose(order), others)

    def simplified(self) -> Choice:
        """Drop each variable that makes no difference where it can be seen, from the first on."""
        if not self.scope:
            return self
        actions, shape = self.actions.flatten(), np.array(self.actions.shape)
        count, lengths = drop_idle(actions, shape), shape.tolist()
        kept = actions[:count].reshape([*filter(None, lengths)])
        return Choice(tuple(compress(self.scope, lengths)), kept)


Choices: TypeAlias = Mapping[str, Choice]
"""A policy, as the algorithms hold it."""


class Scenario(NamedTuple):
    """One compatible diagram: all the entries of the plain network, and each utility's values."""

    flat: Floats
    values: Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class DiagramWitness(Witness):
    """A witness that is a precise diagram, whose decisions are open again."""

    diagram: Diagram
    values: Mapping[str, Floats]

    @cached_property
    def network(self) -> CredalNetwork:
        utilities = {
            name: replace(self.diagram.utilities[name], lower=values, upper=values)
            for name, values in self.values.items()
        }
        diagram = replace(self.diagram, utilities=utilities)
        return self.question.back.network(self.flat).with_diagram(diagram)


class Setting:
    """What the algorithms on one diagram share.

    Attributes
    ----------
    plain, sets : the rewritten network, and its snapshot
    names, sizes, counts : its variables, and their numbers of states by name and by position
    fixed : the state of each variable that has only one, or is observed in one
    taken : the position of the action of each decision that the evidence gives
    knows : for each open decision, all that it may depend on
        An earlier decision comes before a later one.
    support : Scenario
        Entries that are positive wherever those of any compatible diagram are.
    centre : Scenario
        A compatible diagram that allows the evidence, if any does.
    """

    def __init__(
        self, network: CredalNetwork, evidence: Evidence | None, remember: bool, options: Options
    ) -> None:
        self.options, self.limits = options, options.start()
        rewrite = rewrite_of(network, evidence, with_statements=True)
        self.diagram, self.utilities = network.diagram, network.utilities
        if not self.utilities:
            raise ModelError("the network has no utility, so no policy is better than another")
        self.plain, self.observed = rewrite.model, rewrite.observed
        self.question = Question.of(rewrite, ())
        self.sets, self.findings = self.question.snapshot, rewrite.findings
        terms = self.utilities.values()
        lower = np.concatenate([each.lower for each in terms], axis=None)
        upper = np.concatenate([each.upper for each in terms], axis=None)
        firsts = starts([each.lower.size for each in terms])[:-1]
        self._largest = float(np.maximum.reduceat(np.maximum(-lower, upper), firsts).sum())
        for utility in terms if math.isnan(self._largest) else ():
            utility.check_stated(self.sets.variables)
        self.names, self.counts = [*self.sets.variables], self.sets.row_length
        self.sizes = dict(zip(self.names, self.counts.tolist(), strict=True))
        self.fixed = {name: 0 for name, size in self.sizes.items() if size == 1}
        self.fixed |= {name: at[0] for name, at in self.observed.items() if len(at) == 1}
        self.statements = (*self.plain.statements, *network.event_statements)
        self.taken = self._taken()
        self.knows = self._knowledge(remember)
        self.support = Scenario(self.sets.centre, {})
        self.centre = Scenario(self._compatible(), {each.name: each.lower for each in terms})
        is_certain = not np.count_nonzero(lower < upper)
        self.is_precise = is_certain and self.sets.imprecise <= {*network.decisions}

    def _compatible(self) -> Floats:
        if self.question.back.statements is None:
            return self.sets.centre
        question = self.question._replace(targets=[next(iter(self.sets.variables))])
        solver = solver_for(question, self.options, self.limits)
        return Witness(question, solver.centre_entries).flat

    def _taken(self) -> dict[str, int]:
        """Check that the evidence has the same probability under every policy."""
        taken, open_before = {}, dict[str, str]()
        decisions = set(self.diagram.decisions)
        for name, variable in self.sets.variables.items():
            if name in decisions and name in self.findings.variables:
                if len(self.observed.get(name, ())) != 1:
                    raise ModelError(f"the evidence must give the decision {name!r} one action")
                taken[name] = self.observed[name][0]
            elif name in decisions:
                open_before[name] = name
            elif before := [open_before[p] for p in variable.parent_names if p in open_before]:
                open_before[name] = before[0]
                if name in self.findings.variables:
                    raise ModelError(
                        f"{name!r} comes after the decision {before[0]!r}, so it can be evidence "
                        "only once the evidence gives that decision's action too"
                    )
        return taken

    def _knowledge(self, remember: bool) -> dict[str, tuple[str, ...]]:
        """Let each decision know its parents, and what the decisions that lead to it knew and did.

        The parents come last.
        """
        decisions, nothing = set(self.diagram.decisions), dict[str, None]()
        fixed = {name for name, states in self.observed.items() if len(states) == 1}
        knows, passed_on, memories = {}, dict[str, dict[str, None]](), 0
        for name, variable in self.sets.variables.items():
            memory = nothing
            for other in (passed_on[parent] for parent in variable.parent_names):
                memory = memory | other if memory and other else memory or other
            passed_on[name] = memory
            if name in decisions:
                seen = variable.parent_names
                known = [*(each for each in memory if each not in seen), *seen]
                if (memories := memories + len(known)) > MAX_MEMORIES:
                    raise LimitError(
                        f"the decisions would remember over {MAX_MEMORIES:,} values in all; "
                        "with `remember` off, each decision sees only its parents"
                    )
                if remember:
                    passed_on[name] = dict.fromkeys([*known, name])
                if name not in self.taken:
                    knows[name] = tuple(each for each in known if each not in fixed)
        return knows

    def tolerance(self, magnitude: float) -> float:
        """Return the difference that counts as none, given the size of a good policy's terms.

        A penalty that the policy avoids, or seldom meets, never costs it its first digits.
        """
        usual = magnitude or min(self._largest, 1.0) or 1.0
        rounding = min(_ROUNDING * self._largest, SIGNIFICANT * usual)
        return max(self.options.tol * min(usual, 1.0), _FINEST * usual, rounding)

    @cached_property
    def has_perfect_recall(self) -> bool:
        """Whether each open decision knows all that the one before it knew and did."""
        pairs = pairwise(self.knows.items())
        return all({name, *known} <= {*later} for (name, known), (_, later) in pairs)

    def witness(self, scenario: Scenario) -> Witness:
        """Return what makes a scenario the user's own precise diagram."""
        entries = partial(np.asarray, scenario.flat)
        return DiagramWitness(self.question, entries, self.diagram, scenario.values)

    def at_random(self) -> Tables:
        """Return the policy that takes each action with the same probability."""
        return {name: ((), np.full(self.sizes[name], 1 / self.sizes[name])) for name in self.knows}

    def tables(self, choices: Choices) -> Tables:
        return {name: (c.scope, c.table(self.sizes[name])) for name, c in choices.items()}


Tables: TypeAlias = Mapping[str, tuple[tuple[str, ...], Floats]]
"""A policy that may toss coins: for each decision, some variables and a table over them."""
