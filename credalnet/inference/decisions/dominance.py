"""Tell whether gambles have a positive lower expectation, searching as little as possible."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet.inference.bounds.context import Limits
from credalnet.inference.budget import Budget
from credalnet.inference.decisions.signs import PatternSigns
from credalnet.inference.map.marginal.weighing import Pattern
from credalnet.inference.results import Entries, Question, Witness
from credalnet.inference.solver import Options, Solver, solver_for

_TINY = np.finfo(float).tiny
_CERTAIN_LEAD = 1 - 1e-9


class Unsettled(Exception):
    """A sign is not known: the time is up, or it is too near 0 to tell."""


class DominanceTests(ABC):
    """Sign tests on one question, made in turns. Each leaves a witness and a proof for later ones.

    Attributes
    ----------
    posteriors : shape (witnesses, states)
        The posterior in each compatible network found so far. The first is the centre.
    witnesses : those networks
    """

    def __init__(self, question: Question, centre: Floats, entries: Entries = None) -> None:
        self.posteriors, self.witnesses = centre[None], [Witness(question, entries)]
        self._until = np.inf
        self._stalls: Counter[bytes] = Counter()

    @abstractmethod
    def _is_proved(self, gamble: Floats) -> bool:
        """Tell whether an earlier proof shows a gamble to be positive."""

    @abstractmethod
    def _search(self, gamble: Floats) -> tuple[float, float]:
        """Search, keep what is found, and return the guaranteed and the attained value."""

    def _keep(self, witness: Witness, posterior: Floats) -> None:
        if not (posterior == self.posteriors).all(axis=1).any():
            self.posteriors = np.vstack([self.posteriors, posterior])
            self.witnesses.append(witness)

    def work_until(self, until: float) -> None:
        """Begin a turn. Once it is over, tests use only what is known already."""
        self._until = until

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
        if self._is_proved(gamble):
            return True
        if self.is_out_of_time:
            raise Unsettled
        guaranteed, attained = self._search(gamble)
        if guaranteed <= 0 < attained:
            self._stalls[gamble.tobytes()] += 1
            raise Unsettled
        return guaranteed > 0

    def first_positive(self, gambles: Floats) -> int | None:
        """Find a positive gamble, or return None if there is none.

        The likeliest go first, except that one which used up an earlier turn waits for the rest.
        """
        return self._first_of(self.attained(gambles), gambles.__getitem__)

    def first_dominator(self, option: int, worse: Floats, better: Floats) -> int | None:
        """Find a rival whose `worse` utilities beat an option's `better` ones in every network."""
        return self.first_positive(worse - better[option])

    def _first_of(self, promise: Floats, gamble_of: Callable[[int], Floats]) -> int | None:
        """Test the gambles whose promise is positive. The witnesses have refuted the others."""
        candidates = np.flatnonzero(promise > 0).tolist()
        candidates.sort(key=lambda at: -promise[at])
        if self._stalls:
            candidates.sort(key=lambda at: self._stalls[gamble_of(at).tobytes()])
        is_unsettled = False
        for at in candidates:
            try:
                if self.is_positive(gamble_of(at)):
                    return at
            except Unsettled:
                is_unsettled = True
        if is_unsettled:
            raise Unsettled
        return None


class GambleTests(DominanceTests):
    """Tests on all the targets' joint states, with one solver. The first round has `turns`."""

    def __init__(self, question: Question, options: Options, limits: Limits, turns: int) -> None:
        self._question, self._options, self._limits = question, options, limits
        first = limits._replace(deadline=clock() + Budget.until(limits.deadline).first_turn(turns))
        self._solver = solver_for(question, options, first, Solver)
        super().__init__(question, self._solver.centre, self._solver.centre_entries)
        self._turn_has_begun = True
        # Gambles whose lower expectation is proved not to be negative.
        self._proved = np.zeros_like(self.posteriors)

    def work_until(self, until: float) -> None:
        self._until, self._turn_has_begun = until, False

    def _is_proved(self, gamble: Floats) -> bool:
        return bool((gamble > self._proved).all(axis=1).any())

    def _search(self, gamble: Floats) -> tuple[float, float]:
        solver = self._solver_for_turn()
        (found,) = solver.search([gamble], threshold=0.0)
        self._proved = np.vstack([self._proved, gamble - found.guaranteed])
        self._keep(Witness(self._question, found.entries), solver.posterior_at(found.entries))
        return found.guaranteed, found.attained

    def _solver_for_turn(self) -> Solver:
        """Return a solver that stops with the turn. The last one serves if it stops near enough."""
        if not self._turn_has_begun:
            if not (clock() + self._until) / 2 <= self._solver.limits.deadline <= self._until:
                limits = self._limits._replace(deadline=self._until)
                self._solver = solver_for(self._question, self._options, limits, Solver)
            self._until, self._turn_has_begun = self._solver.limits.deadline, True
        return self._solver


class ContenderTests(DominanceTests):
    """Tests whose states are a few joint states of the targets, and last all the others as one."""

    def __init__(self, signs: PatternSigns, contenders: Sequence[Pattern]) -> None:
        self._signs, self._contenders = signs, contenders
        self._states = np.array(contenders)
        super().__init__(signs.question, self._posterior(signs.question.snapshot.centre))
        self._proved = np.empty((0, len(contenders) + 1))

    def first_dominator(self, option: int, worse: Floats, better: Floats) -> int | None:
        """Try first the rivals with the greatest lead for each variable in which they differ.

        The more two states share, the more cancels, and the cheaper and tighter is their test.
        """
        shares = self.posteriors[:, :-1]
        leads = (shares - shares[:, [option]]) / (shares + shares[:, [option]]).clip(min=_TINY)
        distances = (self._states != self._states[option]).sum(axis=1).clip(min=1)
        promise = np.arctanh(leads.min(axis=0).clip(0, _CERTAIN_LEAD)) / distances
        return self._first_of(promise, lambda rival: worse[rival] - better[option])

    def _posterior(self, flat: Floats) -> Floats:
        shares = self._signs.posteriors(flat, self._contenders)
        return np.append(shares, max(1 - shares.sum(), 0.0))

    def _is_proved(self, gamble: Floats) -> bool:
        return bool((gamble >= self._proved).all(axis=1).any())

    def _search(self, gamble: Floats) -> tuple[float, float]:
        rest, weights = float(gamble[-1]), gamble - gamble[-1]
        terms = {
            self._contenders[at]: float(weights[at]) for at in np.flatnonzero(weights).tolist()
        }
        if rest:
            root = self._signs.plan.root
            terms[root] = terms.get(root, 0.0) + rest
        sign = self._signs.search(terms, self._until)
        if sign.guaranteed > 0:
            self._proved = np.vstack([self._proved, gamble])
        else:
            self._keep(sign.witness, self._posterior(sign.flat))
        return sign.guaranteed, sign.attained
