"""One query made ready, on which any number of gambles can be minimised."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from textwrap import shorten
from typing import Any

import numpy as np

from credalnet._arguments import as_amount
from credalnet._arrays import Bools, Floats
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet.errors import EvidenceError
from credalnet.inference.bounds.bracket import Bracket, exact_gap
from credalnet.inference.bounds.context import Engine, Limits
from credalnet.inference.bounds.gates.modules import Collapsed
from credalnet.inference.bounds.scheduling import settle
from credalnet.inference.bounds.workspace import Workspace
from credalnet.inference.plan.contraction import contract
from credalnet.inference.results import Entries, Found, Question, Witness

TOL = 1e-6
TIME_LIMIT = 10.0
MEMORY_LIMIT = 1.5e9


@dataclass(frozen=True)
class Options:
    """The user's limits on one call, checked.

    A long search that has no `progress` of its own calls `watch`, which can end it by raising.
    """

    tol: float = TOL
    time_limit: float | None = TIME_LIMIT
    memory_limit: float = MEMORY_LIMIT
    threads: int = 2
    sketch: bool = False  # Whether to find attained values only.
    watch: Progress | None = None

    def __post_init__(self) -> None:
        given = {"tol": self.tol, "time_limit": self.seconds, "memory_limit": self.memory_limit}
        for name, value in given.items():
            as_amount(value, name)

    @property
    def seconds(self) -> float:
        return math.inf if self.time_limit is None else self.time_limit

    def start(self) -> Limits:
        """Start the clock."""
        return Limits(clock() + self.seconds, self.memory_limit)


def impossible_evidence(question: Question) -> EvidenceError:
    evidence = shorten(str(question.back.findings), 300, placeholder=" ...")
    return EvidenceError(f"the evidence {evidence} has probability 0 in every compatible network")


class Solver:
    """Minimises expectations of gambles on some targets, under one deadline.

    Attributes
    ----------
    centre : flat over the targets' states
        The posterior in one compatible network.
    centre_entries : that network, as a `Witness` takes it
    is_precise : whether all compatible networks give the same posterior
    """

    centre_entries: Entries = None

    def __init__(self, question: Question, options: Options, limits: Limits) -> None:
        if question.back.statements:
            raise question.back.statements.statements[0].refusal()
        self.question, self.options, self.limits = question, options, limits
        self.engine = Engine(question.snapshot, question.targets, question.observed, limits)
        self.space = Workspace(self.engine)
        centre = self.engine.centre_posterior(self.space.tape)
        if centre is None:
            raise impossible_evidence(question)
        self.centre, self.is_precise = centre, self.engine.problem.is_precise

    def posterior_at(self, entries: Entries) -> Floats:
        """Return the flat posterior of the targets in a network that a search found."""
        assert isinstance(entries, np.ndarray)
        posterior = self.space.tape.distribution(entries)
        assert posterior is not None, "a search keeps only networks that allow the evidence"
        return posterior

    @cached_property
    def _possible(self) -> Bools:
        """Mark the targets' states, less those that the evidence or a zero surely rules out."""
        tape, support = self.space.tape, (self.engine.problem.upper > 0).astype(float)
        # After an underflow, a posterior of 0 would prove nothing.
        if contract(tape, support) and (shares := tape.distribution(support)) is not None:
            return (shares > 0) | (self.centre > 0)
        return np.ones(len(self.centre), bool)

    def _within_possible(self, gamble: Floats) -> Floats:
        """Clip a gamble to its range on the possible states, which changes no expectation."""
        if self.engine.problem.is_precise or np.count_nonzero(self.centre) == len(self.centre):
            return gamble
        values = gamble[self._possible]
        return gamble.clip(values.min(), values.max())

    def search(
        self,
        gambles: Sequence[Floats],
        *,
        threshold: float | None = None,
        progress: Progress | None = None,
    ) -> list[Found]:
        """Bound the least expectation of each flat gamble."""
        gambles = [self._within_possible(gamble) for gamble in gambles]
        scales = [float(np.abs(gamble).max()) or 1.0 for gamble in gambles]
        brackets = [
            Bracket(
                self.engine,
                gamble / scale,
                self.centre,
                max(self.options.tol / max(scale, 1.0), 1e-13),
                None if threshold is None else threshold / scale,
            )
            for gamble, scale in zip(gambles, scales, strict=True)
        ]
        if self.options.sketch:
            for bracket in brackets:
                if clock() < self.limits.deadline:
                    bracket.sketch(self.space)
        else:
            settle(self.space, brackets, self.options.threads, progress or self.options.watch)
        return [
            Found(
                bracket.guaranteed * scale,
                bracket.attained * scale,
                bracket.gap <= exact_gap(bracket.size, self.options.tol / scale),
                bracket.best,
            )
            for bracket, scale in zip(brackets, scales, strict=True)
        ]


class ModularSolver(Solver):
    """A solver that first collapses the modules of a fault tree, where there are any.

    It serves callers that want only findings, since its engine may work on another network.
    """

    def __init__(self, question: Question, options: Options, limits: Limits) -> None:
        self._collapsed = Collapsed.of(
            question.snapshot, question.targets, question.observed, limits
        )
        snapshot = self._collapsed.snapshot if self._collapsed else question.snapshot
        self._reduced = question._replace(snapshot=snapshot)
        super().__init__(self._reduced, options, limits)
        self.question = question

    def search(self, gambles: Sequence[Floats], **settings: Any) -> list[Found]:
        findings = super().search(gambles, **settings)
        if not self._collapsed:
            return findings
        lifted = partial(partial, _lifted, self._collapsed, self._reduced)
        return [found._replace(entries=lifted(found.entries)) for found in findings]


def solver_for(
    question: Question, options: Options, limits: Limits, usual: type[Solver] = ModularSolver
) -> Solver:
    """Return a solver that honours any statements on events, and else one of the `usual` kind."""
    if question.back.statements is None:
        return usual(question, options, limits)
    from credalnet.inference.statements.solver import StatementSolver

    return StatementSolver(question, options, limits)


def _lifted(collapsed: Collapsed, question: Question, entries: Floats) -> Floats:
    return collapsed.lift(Witness(question, entries).flat)
