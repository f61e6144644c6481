"""A bracket on the least epsilon at which a diagnosis fails.

The upper end comes from a witness: any perturbed network in which the diagnosis fails is drawn back
towards the original until it only just does. The lower end comes from the engine's guarantee that
no network within that epsilon fails. Each probe lies below the upper end, so it either proves the
bracket narrower or gives a better witness.
"""

from __future__ import annotations

import math
from itertools import count

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet.inference.budget import Budget
from credalnet.inference.decisions.screening import screen
from credalnet.inference.decisions.signs import PatternSigns, Terms
from credalnet.inference.map.marginal.frontier import Frontier
from credalnet.inference.map.marginal.weighing import Pattern, Weigher
from credalnet.model import CredalNetwork
from credalnet.model.perturbations import Neighbourhood
from credalnet.sensitivity.roots import first_root

_TIE = 1e-12
"""A margin counts as 0 below this share of the probabilities that it compares."""

_TURNS_TO_HALVE = 4
"""Witnesses that only just fail gain little, so every so many probes one halves the bracket."""

_FIRST_SHARE, _FIRST_PROOF_SHARE, _LATER_SHARE = 0.05, 0.25, 0.6
"""The parts of the time left for a search: to close the bracket outright, for a first proof, and
for any other."""

_FIRST_GAP, _RUNG = 0.4, 0.2
"""The ladder's first gap, and the share of a gap that the next rung leaves."""

_STARTS = (0.5, 0.95)
"""Where local search begins. At epsilon 1 its first step would often rule the evidence out."""

_RIVALS_OF_A_WITNESS = 4

_WORTH_SPLITTING = 1.5
"""A gap between a proved one and a too hard one is tried if those differ by this factor."""


class EpsilonBracket:
    """What is known of the least epsilon at which a rival draws level with the `leader`.

    With a `threshold` the only rival is the pattern that fixes nothing, whose posterior is 1, and
    it counts at the threshold's weight.

    Attributes
    ----------
    lower, upper : float
    witness : the flat entries of a network within `upper` in which `rival` draws level, or None
    """

    def __init__(
        self,
        neighbourhood: Neighbourhood[CredalNetwork],
        signs: PatternSigns,
        leader: Pattern,
        tol: float,
        threshold: float | None = None,
        is_below: bool = False,
    ) -> None:
        self._neighbourhood, self._signs = neighbourhood, signs
        self._leader, self._tol = leader, tol
        self._threshold, self._side = threshold, -1.0 if is_below else 1.0
        self._tie = _TIE * (1 - (threshold or 0.0))
        # Up to which epsilon each known rival, and each other joint state, is proved to lose.
        self._safe: dict[Pattern, float] = {}
        self._others_safe = 0.0 if threshold is None else 1.0
        self.upper = 1.0
        self.witness: Floats | None = None
        self.rival: Pattern | None = None

    @property
    def lower(self) -> float:
        return min([self.upper, self._others_safe, *self._safe.values()])

    @property
    def is_tight(self) -> bool:
        return self.upper - self.lower <= self._tol * self.upper

    def start(self, rivals: list[Pattern], budget: Budget) -> None:
        """Find a good witness by local search against the likeliest rivals."""
        self._safe = dict.fromkeys(rivals, 0.0)
        for rival in rivals:
            self._draw_back(self._neighbourhood.nominal.centre, 0.0, rival)
        for start in _STARTS:
            waiting = list(self._safe) if self.witness is None else []
            while waiting and self.upper and budget.left:
                epsilon, rival = min(self.upper, start), waiting.pop(0)
                signs = self._signs.within(self._neighbourhood.at(epsilon))
                flat = signs.sketch(self._terms(rival), budget.deadline)
                before = self.upper
                self._draw_back(flat, epsilon, rival)
                if self.upper < (1 - self._tol) * before:
                    waiting = [rival, *waiting, *self._further_rivals(flat, budget)]

    def _further_rivals(self, flat: Floats, budget: Budget) -> list[Pattern]:
        """Note the joint states that do well in a perturbed network, and return the new ones."""
        if self._threshold is not None:
            return []
        found, _ = Frontier(self._signs.plan, flat).best(_RIVALS_OF_A_WITNESS, budget.deadline)
        fresh = [each for each, _ in found if each != self._leader and each not in self._safe]
        self._safe |= dict.fromkeys(fresh, 0.0)
        return fresh

    def narrow(self, budget: Budget, progress: Progress | None) -> None:
        """Probe until the bracket is tight or time runs out.

        A probe is the harder, the smaller its *gap* below the upper end. If a brief try at the
        final gap fails, the gaps shrink rung by rung, so that there is always a proof to show.
        """
        is_easy, first_share = True, _FIRST_PROOF_SHARE
        too_hard, tried = math.inf, 0.0  # What a long probe has left undecided, and its seconds.
        for turn in count(1):
            if self.is_tight or not (left := budget.left):
                return
            closing = 0.0 if self.witness is None and is_easy else 0.9 * self._tol
            proved, hard = 1 - self.lower / self.upper, 1 - too_hard / self.upper
            if is_easy:
                gap, share = closing if turn % _TURNS_TO_HALVE else proved / 2, _FIRST_SHARE
            elif not self.lower:
                # On a large network any search takes long, so a failure also earns more time.
                gap, share = _FIRST_GAP if hard <= 0 else 1 - (1 - hard) / 4, first_share
                first_share = min(2 * first_share, _LATER_SHARE)
            elif hard <= 0 or hard >= proved:
                gap, share = _RUNG * proved, _LATER_SHARE
                gap = gap if gap > self._tol / _RUNG else closing
            elif proved > _WORTH_SPLITTING * hard or left < tried:
                gap, share = math.sqrt(hard * proved), _LATER_SHARE
            else:
                gap, share = hard, 1.0
            epsilon, start = self.upper * (1 - gap), clock()
            if not self._probe(epsilon, left * share, budget):
                if share == 1 or epsilon < self._tol * self.upper:
                    return
                too_hard, is_easy = math.inf if is_easy else epsilon * (1 - 1e-12), False
                tried = clock() - start
            if progress:
                progress(self.lower, self.upper)

    def _terms(self, rival: Pattern) -> Terms:
        """Return the sum that is positive for as long as the diagnosis holds against a rival."""
        return {self._leader: self._side, rival: -self._side * (self._threshold or 1.0)}

    def _probe(self, epsilon: float, seconds: float, budget: Budget) -> bool:
        """Prove an epsilon safe or find a better witness, and return whether either was done.

        Each search gets the `seconds`: once the hardest rival is beaten, the others are worth it.
        """
        signs = self._signs.within(self._neighbourhood.at(epsilon))
        while self.lower < epsilon:
            turn = Budget(min(seconds, budget.left))
            if pending := [rival for rival, safe in self._safe.items() if safe < epsilon]:
                rival = self.rival if self.rival in pending else pending[0]
                sign = signs.search(self._terms(rival), turn.deadline)
                if sign.guaranteed > 0:
                    self._safe[rival] = epsilon
                elif self._draw_back(sign.flat, epsilon, rival):
                    return True
                else:
                    self._safe = {rival: 0.0} | self._safe  # The hard one goes first next time.
                    return False
                continue
            found = screen(signs, self._leader, Budget(turn.left / 2))
            if found.unexplored:
                return False
            self._safe |= {
                p: self._others_safe for p in found.contenders[1:] if p not in self._safe
            }
            self._others_safe = epsilon
        return True

    def _draw_back(self, far: Floats, epsilon: float, rival: Pattern) -> bool:
        """Keep a network within `epsilon` if the diagnosis fails in it, and tell whether it does.

        It is mixed with the original, and a share of it lies within that share of its epsilon.
        The likelihoods that it has chosen stay as they are.
        """
        nominal, plan, terms = self._neighbourhood.nominal, self._signs.plan, self._terms(rival)
        near = far.clip(nominal.lower, nominal.upper)

        def mixed(share: float) -> Floats:
            return np.where(near == far, far, (1 - share) * near + share * far)

        def shortfall(share: float) -> float:
            evidence, *logs = Weigher(plan, mixed(share)).logs([plan.root, *terms]).tolist()
            if evidence == -math.inf:
                return -1.0  # Only a perturbed network allows the likelihoods that were chosen.
            parts = [
                w * math.exp(log - evidence) for w, log in zip(terms.values(), logs, strict=True)
            ]
            return self._tie - sum(parts) / (sum(map(abs, parts)) or 1.0)

        if shortfall(1.0) < 0:
            return False
        share = first_root(shortfall, 1.0, rtol=self._tol / 100)
        if self.witness is None or share * epsilon < self.upper:
            self.upper, self.witness, self.rival = share * epsilon, mixed(share), rival
        return True
