"""Tell whether gambles have a positive lower expectation, searching as little as possible."""

from __future__ import annotations

from collections import Counter

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet.inference.bounds.context import Limits
from credalnet.inference.budget import Budget
from credalnet.inference.results import Question
from credalnet.inference.solver import Options, Solver


class Unsettled(Exception):
    """A sign is not known: the time is up, or it is too near 0 to tell."""


class DominanceTests:
    """Sign tests on one question. Each one leaves a witness and a proof for the later ones.

    They are made in turns, of which the first round has `turns`.

    Attributes
    ----------
    posteriors : shape (witnesses, states)
        The target's posterior in each compatible network found so far. The first is the centre.
    entries : the chosen entries of those networks
    """

    def __init__(self, question: Question, options: Options, limits: Limits, turns: int) -> None:
        self._question, self._options, self._limits = question, options, limits
        first = limits._replace(deadline=clock() + Budget.until(limits.deadline).first_turn(turns))
        self._solver = Solver(question, options, first)
        self._until = limits.deadline
        self._turn_has_begun = True
        self._stalls: Counter[bytes] = Counter()
        self.posteriors = self._solver.centre[None]
        self.entries: list[Floats | None] = [None]
        # Gambles whose lower expectation is proved not to be negative.
        self._proved = np.zeros_like(self.posteriors)

    def work_until(self, until: float) -> None:
        """Begin a turn. Once it is over, tests use only what is known already."""
        self._until, self._turn_has_begun = until, False

    @property
    def is_out_of_time(self) -> bool:
        return clock() >= self._until

    def attained(self, gambles: Floats) -> Floats:
        """Return the least expectation of each gamble among the witnesses."""
        return (gambles @ self.posteriors.T).min(axis=-1)

    def is_positive(self, gamble: Floats) -> bool:
        """Return whether the expectation is positive in every compatible network."""
        if self.attained(gamble) <= 0:
            return False
        if (gamble > self._proved).all(axis=1).any():
            return True
        if self.is_out_of_time:
            raise Unsettled
        solver = self._solver_for_turn()
        (found,) = solver.search([gamble], threshold=0.0)
        self._proved = np.vstack([self._proved, gamble - found.guaranteed])
        assert found.entries is not None
        posterior = solver.posterior_at(found.entries)
        if not (posterior == self.posteriors).all(axis=1).any():
            self.posteriors = np.vstack([self.posteriors, posterior])
            self.entries.append(found.entries)
        if found.guaranteed <= 0 < found.attained:
            self._stalls[gamble.tobytes()] += 1
            raise Unsettled
        return found.guaranteed > 0

    def first_positive(self, gambles: Floats) -> int | None:
        """Find a positive gamble, or return None if there is none.

        The likeliest go first, except that one which used up an earlier turn waits for the rest.
        """
        attained = self.attained(gambles)
        candidates = np.flatnonzero(attained > 0).tolist()
        candidates.sort(key=lambda at: (self._stalls[gambles[at].tobytes()], -attained[at]))
        is_unsettled = False
        for at in candidates:
            try:
                if self.is_positive(gambles[at]):
                    return at
            except Unsettled:
                is_unsettled = True
        if is_unsettled:
            raise Unsettled
        return None

    def _solver_for_turn(self) -> Solver:
        """Return a solver that stops with the turn. The last one serves if it stops near enough."""
        if not self._turn_has_begun:
            if not (clock() + self._until) / 2 <= self._solver.limits.deadline <= self._until:
                limits = self._limits._replace(deadline=self._until)
                self._solver = Solver(self._question, self._options, limits)
            self._until, self._turn_has_begun = self._solver.limits.deadline, True
        return self._solver
