"""Whether a weighted sum of the probabilities of some patterns is positive in every network.

The usual sum is P(y, e) - P(x, e), for two joint states. Its sign is that of a posterior
expectation, which the engine is asked for in the cheapest of three ways:

- Where the patterns agree, their states become evidence, which cuts the network. What they share
  is then a common factor, and cancels. This needs a term that no network can make 0.
- The variables in which they differ are the targets of one gamble, if their joint states are few.
- Otherwise a helper, the *switch*, chooses between two patterns, and is the only target.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import LimitError
from credalnet.inference.bounds.context import Limits
from credalnet.inference.map.marginal.frontier import Frontier
from credalnet.inference.map.marginal.weighing import FREE, Pattern, PatternPlan, Weigher
from credalnet.inference.plan.pruning import relevant_tables
from credalnet.inference.results import Question, State, Witness
from credalnet.inference.solver import Options, Solver, solver_for
from credalnet.inference.targets import Targets
from credalnet.model import CredalNetwork, Rewrite, Snapshot

Terms: TypeAlias = Mapping[Pattern, float]

_FEW_CELLS = 256
_MAX_CELLS = 2**20


class Switch(NamedTuple):
    """A fair binary helper, and for each of its sides a reporter of each target.

    A reporter repeats its target's state if the switch is on its side, and else is uniform. So
    observing the reporters in two patterns leaves each side the probability of its own pattern,
    times a known constant. Helpers that are not observed are pruned, and cost nothing.
    """

    name: str
    reporters: Sequence[Sequence[str]]

    @classmethod
    def added_to(cls, rewrite: Rewrite[CredalNetwork], targets: Sequence[str]) -> Switch | None:
        """Add the helpers, unless the targets have few joint states."""
        states = [rewrite.model.states(target) for target in targets]
        if len(targets) == 1 or math.prod(map(len, states)) <= _FEW_CELLS:
            return None
        name = rewrite.add_helper(["first", "second"])
        rewrite.model.set_table(name, [0.5, 0.5])
        reporters: list[list[str]] = [[], []]
        for target, own in zip(targets, states, strict=True):
            for side in (0, 1):
                table = np.full((2, len(own), len(own)), 1 / len(own))
                table[side] = np.eye(len(own))
                reporters[side].append(rewrite.add_helper(own, [name, target]))
                rewrite.model.set_table(reporters[side][-1], table)
        return cls(name, reporters)


def likeliest_states(
    rewrite: Rewrite[CredalNetwork], targets: Targets, count: int, seconds: float
) -> list[State]:
    """Name the most probable states that are found in time, in a central network."""
    options, question = Options(time_limit=seconds), Question.of(rewrite, targets.names)
    limits = options.start()
    if question.back.statements:
        targets.check_size()
        states, centre = targets.states(), solver_for(question, options, limits).centre
        return [states[at] for at in np.argsort(-centre, kind="stable")[:count]]
    found, _ = PatternSigns(question, None, options, limits).likeliest(count, limits.deadline)
    return list(map(targets.named, found))


class Sign(NamedTuple):
    """What a search found. The two numbers have the signs of the sum's bounds, and not their size.

    `flat` holds all the entries of the `witness`.
    """

    guaranteed: float
    attained: float
    witness: Witness
    flat: Floats


class PatternSigns:
    """Sign tests on the patterns of one question's targets.

    Attributes
    ----------
    lowest : Weigher
        No network gives a pattern less weight than this does.
    """

    def __init__(
        self, question: Question, switch: Switch | None, options: Options, limits: Limits
    ) -> None:
        self.question, self._switch, self._options, self._limits = question, switch, options, limits
        snapshot, targets, observed, _ = question
        kept, _ = relevant_tables(snapshot, targets, observed)
        self.plan = PatternPlan(snapshot, kept, targets, observed, limits)
        self._sizes = [len(snapshot.variables[name].states) for name in targets]
        self._never_zero = {self.plan.root}
        self.lowest = Weigher(self.plan, snapshot.lower)
        # This refuses impossible evidence.
        Solver(question._replace(targets=targets[:1]), options, limits)

    def within(self, sets: Snapshot) -> PatternSigns:
        """Return the tests for other sets around the same centre."""
        other = copy.copy(self)
        other.question = self.question._replace(snapshot=sets)
        other.lowest, other._never_zero = Weigher(self.plan, sets.lower), {self.plan.root}
        return other

    def likeliest(self, count: int, deadline: float) -> tuple[list[Pattern], bool]:
        """Return the most probable joint states at the centre, and whether that is proved."""
        found, is_proved = Frontier(self.plan, self.question.snapshot.centre).best(count, deadline)
        return [pattern for pattern, _ in found], is_proved

    def posteriors(self, flat: Floats, patterns: Sequence[Pattern]) -> Floats:
        """Return the posterior of each pattern in a network that allows the evidence."""
        logs = Weigher(self.plan, flat).logs([self.plan.root, *patterns])
        return np.exp(logs[1:] - logs[0])

    def search(self, terms: Terms, deadline: float) -> Sign:
        """Search until the sum is proved positive or a witness shows that it is not."""
        root, gains = self.plan.root, [pattern for pattern, weight in terms.items() if weight > 0]
        if len(gains) == 1 and self._never_zero.isdisjoint(terms):
            # A network that gives the only gain no probability is a witness already.
            is_sure = self.lowest.logs(gains)[0] > -math.inf
            if not is_sure and (sign := self.search({gains[0]: 1, root: 0}, deadline))[0] <= 0:
                return sign
            self._never_zero.add(gains[0])
        posed = self._posed(terms, not self._never_zero.isdisjoint(terms))
        return self._run(posed, self._options, deadline)

    def sketch(self, terms: Terms, deadline: float) -> Floats:
        """Return the flat entries of a network with a low sum, from a brief local search.

        One of the patterns must be possible at the centre.
        """
        return self._run(
            self._posed(terms, True), replace(self._options, sketch=True), deadline
        ).flat

    def _run(self, posed: tuple[Question, Floats], options: Options, deadline: float) -> Sign:
        question, gamble = posed
        solver = Solver(question, options, self._limits._replace(deadline=deadline))
        (found,) = solver.search([gamble], threshold=None if options.sketch else 0.0)
        assert isinstance(found.entries, np.ndarray)
        flat = solver.engine.problem.lift(found.entries)
        return Sign(found.guaranteed, found.attained, Witness(question, found.entries), flat)

    def _posed(self, terms: Terms, is_never_zero: bool) -> tuple[Question, Floats]:
        """Return a question and a gamble whose expectation has the sign of the sum.

        Regular extension passes over a network that rules out the evidence. So the patterns may
        become evidence only if one of them `is_never_zero`.
        """
        names, observed = self.question.targets, dict(self.question.observed)
        used = [sorted(set(states)) for states in zip(*terms, strict=True)]
        differing = [at for at, states in enumerate(used) if states != [FREE]] or [0]
        if is_never_zero and len(terms) > 1:
            observed |= {n: s for n, s in zip(names, used, strict=True) if FREE not in s}
            differing = [at for at in differing if len(used[at]) > 1]
        shape = [self._sizes[at] for at in differing]
        if self._switch and is_never_zero and len(terms) == 2 and math.prod(shape) > _FEW_CELLS:
            gamble = np.array(list(terms.values()))
            for side, pattern in enumerate(terms):
                for at in (at for at in differing if pattern[at] != FREE):
                    observed[self._switch.reporters[side][at]] = [pattern[at]]
                    gamble[1 - side] *= self._sizes[at]
            return self.question._replace(targets=[self._switch.name], observed=observed), gamble
        if math.prod(shape) > _MAX_CELLS:
            raise LimitError(
                f"this criterion needs a table over {math.prod(shape):,} joint states, and the "
                f"limit is {_MAX_CELLS:,}; choose fewer variables or another criterion"
            )
        gamble = np.zeros(shape)
        for pattern, weight in terms.items():
            cell = (slice(None) if pattern[at] == FREE else pattern[at] for at in differing)
            gamble[*cell] += weight
        targets = [names[at] for at in differing]
        return self.question._replace(targets=targets, observed=observed), gamble.ravel()
