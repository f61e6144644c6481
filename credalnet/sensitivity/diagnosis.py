"""How far a Bayesian network can be perturbed before one diagnosis changes.

The search keeps a bracket. Its upper end comes from a witness: any perturbed network in which the
diagnosis fails is drawn back towards the original until it only just does. Its lower end comes from
the engine's guarantee that no network within that epsilon fails. Each probe lies just below the
upper end, so it either proves the bracket tight or gives a better witness.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from credalnet import inference
from credalnet._arrays import Floats
from credalnet._parallel import Progress
from credalnet._results import Result, View, figure
from credalnet._rounding import interval_text, rounded_down, rounded_up
from credalnet.errors import CredalError, EvidenceError, ModelError
from credalnet.inference.budget import Budget
from credalnet.inference.queries import snapshot_of
from credalnet.model import CredalNetwork, Findings
from credalnet.model.perturbations import Neighbourhood, Perturbation, kind_of
from credalnet.model.variables import Evidence
from credalnet.sensitivity.roots import first_root

if TYPE_CHECKING:
    import pandas as pd

_TIE = 1e-12
"""A margin counts as 0 below this share of the probabilities that it compares."""

_TURNS_TO_HALVE = 4
"""Witnesses that only just fail gain little, so every so many probes one halves the bracket."""

_SHARE_OF_TIME = 0.3
"""A probe may take this much of the time left, so that a hard one leaves time for easier ones."""


@dataclass(frozen=True, eq=False, repr=False)
class DiagnosisRobustness(Result):
    """A bracket on the least epsilon at which a diagnosis can fail.

    Attributes
    ----------
    target, state : str
        The diagnosis.
    probability : float
        Its posterior in the network itself. Under interval likelihoods it is the least posterior,
        or the greatest if the diagnosis is that it stays below a threshold.
    threshold : float or None
        The diagnosis fails when its posterior reaches this, or if None, that of another state.
    lower : float
        Guaranteed: under any smaller perturbation the diagnosis holds.
    upper : float
        The epsilon of the witness; 1 if there is none.
    exact : bool
        Whether the two are within the relative tolerance.
    witness : CredalNetwork or None
        A precise network within `upper` in which the diagnosis just fails.
    witness_evidence : dict or None
        The evidence under which it does, with a number for each interval likelihood.
    rival : str or None
        The state that draws level in the witness, if there is no threshold.
    perturbation : str
    notes : tuple of str
    """

    target: str
    state: str
    probability: float
    threshold: float | None
    lower: float
    upper: float
    exact: bool
    witness: CredalNetwork | None = field(repr=False)
    witness_evidence: dict[str, Any] | None
    rival: str | None
    perturbation: str
    notes: tuple[str, ...]
    _findings: Findings
    _unperturbed: inference.Bounds

    def view(self) -> View:
        kind, subject = kind_of(self.perturbation), self._unperturbed.subject
        if self.threshold is None:
            holds, fails = "stays the most probable state", f"{self.rival!r} draws level with it"
        else:
            side, level = "above" if self.probability > self.threshold else "below", self.threshold
            holds, fails = f"stays {side} {figure(level)}", f"it reaches {figure(level)}"
        if self._findings.is_precise:
            lines, at_once = [f"{subject} is {figure(self.probability)}."], "It is a tie: even"
        else:
            lines = [f"{subject} lies in {interval_text(self._unperturbed)}."]
            at_once = "The likelihoods leave it open: for some of them, even"
        lower, upper = rounded_down(self.lower, 6), rounded_up(self.upper, 6)
        if self.lower > 0:
            lines.append(f"It {holds} under any {kind} with epsilon below {lower}.")
        if self.upper == 0:
            lines.append(f"{at_once} without any perturbation, {fails}.")
        elif self.witness is not None:
            lines.append(f"At epsilon {upper} there is a network in which {fails}.")
        if not self.exact:
            lines.append(f"Time ran out, leaving epsilon in [{lower}, {upper}].")
        return View("\n".join(lines), remarks=self.notes)

    def to_frame(self) -> pd.DataFrame:
        """Return the finding as one row."""
        import pandas as pd

        names = ("state", "probability", "threshold", "lower", "upper", "exact", "rival")
        index = pd.Index([self.target], name="target")
        return pd.DataFrame({name: getattr(self, name) for name in names}, index=index)


def diagnosis_robustness(
    network: CredalNetwork,
    target: str,
    evidence: Evidence | None = None,
    perturbation: Perturbation = "multiplicative",
    *,
    state: str | None = None,
    threshold: float | None = None,
    factors: Iterable[str] | None = None,
    keep_zeros: bool = False,
    tol: float = 1e-4,
    time_limit: float | None = 10.0,
    progress: Progress | None = None,
) -> DiagnosisRobustness:
    """Bracket the least epsilon that changes a most probable state, or crosses a threshold.

    Parameters
    ----------
    network : CredalNetwork
        Precise.
    target : str
    evidence : mapping, optional
        As in `credalnet.query`. Likelihoods are not perturbed. Where they are intervals, the
        diagnosis must hold for every choice of them.
    perturbation, factors, keep_zeros
        As in `credalnet.perturb`.
    state, threshold : optional
        With a threshold strictly between 0 and 1, ask when the posterior of `state` (by default
        the most probable one) can reach it, from above or below.
    tol : float
        The width of the bracket, relative to its upper end, at which it counts as exact.
    time_limit : float or None
        Seconds, after which the bracket so far is returned.
    progress : callable, optional

    Examples
    --------
    >>> net = CredalNetwork({"ill": ["yes", "no"], "test": ["+", "-"]}, {"test": ["ill"]})
    >>> net.set_table("ill", [0.2, 0.8])
    >>> net.set_table("test", [[0.9, 0.1], [0.1, 0.9]])
    >>> result = diagnosis_robustness(net, "ill", {"test": "+"}, "contamination")
    >>> result.state, result.rival, round(result.upper, 4)
    ('yes', 'no', 0.0909)
    """
    budget = Budget(time_limit)
    variable = snapshot_of(network).variable(target)
    if not (isinstance(tol, Real) and 1e-9 <= tol < 1):
        raise CredalError(f"tol must be between 1e-9 and 1, not {tol!r}")
    if threshold is None and state is not None:
        raise ModelError("a state needs a `threshold`; else the most probable state is meant")
    if not (threshold is None or (isinstance(threshold, Real) and 0 < threshold < 1)):
        raise ModelError(f"the threshold must be strictly between 0 and 1, not {threshold!r}")
    neighbourhood = Neighbourhood(network, perturbation, factors, keep_zeros)
    findings = Findings.of(network, evidence)
    posterior = inference.query(network, target, evidence, time_limit=budget.left)
    least = np.array([bounds.attained_lower for bounds in posterior.values()])
    own = int(least.argmax()) if state is None else variable.index(state)
    unperturbed = posterior[variable.states[own]]
    is_below = threshold is not None and least[own] <= threshold
    # The diagnosis holds while the expectation of each margin is positive.
    unit = np.eye(len(least))
    margins: dict[str | None, Floats]
    if threshold is None:
        rivals = [at for at in np.argsort(-least, kind="stable") if at != own]
        margins, tie = {variable.states[at]: unit[own] - unit[at] for at in rivals}, _TIE
    else:
        margins = {None: (unit[own] - threshold) * (-1 if is_below else 1)}
        tie = _TIE * min(threshold, 1 - threshold)
    bracket = _EpsilonBracket(neighbourhood, variable.name, evidence, margins, tol, tie)
    if findings.is_precise and (tied := [r for r, each in margins.items() if each @ least <= tie]):
        bracket.fails_at(0.0, network.copy(), findings.by_name(), tied[0])
    bracket.narrow(budget, progress)
    return DiagnosisRobustness(
        target=variable.name,
        state=variable.states[own],
        probability=unperturbed.attained_upper if is_below else unperturbed.attained_lower,
        threshold=threshold,
        lower=bracket.lower,
        upper=bracket.upper,
        exact=bracket.is_tight,
        witness=bracket.witness,
        witness_evidence=bracket.witness_evidence,
        rival=bracket.rival,
        perturbation=perturbation,
        notes=neighbourhood.notes,
        _findings=findings,
        _unperturbed=unperturbed,
    )


class _EpsilonBracket:
    """What is known of the least epsilon at which some margin's expectation can reach zero."""

    def __init__(
        self,
        neighbourhood: Neighbourhood,
        target: str,
        evidence: Evidence | None,
        margins: dict[str | None, Floats],
        tol: float,
        tie: float,
    ) -> None:
        self._neighbourhood, self._target, self._evidence = neighbourhood, target, evidence
        self._margins, self._tol, self._tie = margins, tol, tie
        self._safe = dict.fromkeys(margins, 0.0)
        self.upper = 1.0
        self.witness: CredalNetwork | None = None
        self.witness_evidence: dict[str, Any] | None = None
        self.rival: str | None = None

    @property
    def lower(self) -> float:
        return min([self.upper, *self._safe.values()])

    @property
    def is_tight(self) -> bool:
        return self.upper - self.lower <= self._tol * self.upper

    def fails_at(
        self, epsilon: float, witness: CredalNetwork, evidence: dict[str, Any], rival: str | None
    ) -> None:
        self.upper, self.witness = epsilon, witness
        self.witness_evidence, self.rival = evidence, rival

    def narrow(self, budget: Budget, progress: Progress | None) -> None:
        """Probe until the bracket is tight or time runs out."""
        too_hard = np.inf  # The least epsilon that a probe has left undecided.
        for turn in count(1):
            if self.is_tight or not (left := budget.left):
                return
            probe = self.upper * (1 - 0.9 * self._tol) if self.witness else self.upper
            if turn % _TURNS_TO_HALVE == 0:
                probe = (self.lower + self.upper) / 2
            share = _SHARE_OF_TIME
            if too_hard <= probe and too_hard - self.lower > self._tol * too_hard:
                probe = (self.lower + too_hard) / 2 if self.lower else too_hard / 4
            elif too_hard <= probe:
                share = 1.0
            if not self._probe(probe, Budget(share * left)):
                if share == 1:
                    return
                too_hard = probe
            if progress:
                progress(self.lower, self.upper)

    def _probe(self, epsilon: float, budget: Budget) -> bool:
        """Prove an epsilon safe or find a better witness, and return whether either was done."""
        wide = self._neighbourhood.model_at(epsilon)
        pending = [rival for rival, safe in self._safe.items() if safe < epsilon]
        for rival, seconds in budget.split(pending, at_most=2):
            bound = inference.lower_expectation(
                wide,
                self._target,
                self._margins[rival],
                self._evidence,
                threshold=0.0,
                tol=self._tie,
                time_limit=seconds,
            )
            if bound.guaranteed > 0:
                self._safe[rival] = epsilon
            elif bound.attained <= self._tie:
                self._draw_back(bound, epsilon, rival)
                return True
        return self.lower >= epsilon

    def _draw_back(self, failure: inference.LowerBound, epsilon: float, rival: str | None) -> None:
        """Mix a witness with the network. A share of it lies within that share of its epsilon."""
        nominal, far = self._neighbourhood.nominal, failure.witness.snapshot().centre
        evidence = failure.witness_evidence

        def mixed(share: float) -> CredalNetwork:
            values = (1 - share) * nominal.centre + share * far
            return self._neighbourhood.member(values)

        def shortfall(share: float) -> float:
            margin = self._margins[rival]
            try:
                bound = inference.lower_expectation(mixed(share), self._target, margin, evidence)
            except EvidenceError:
                return -1.0  # Only a perturbed network allows the likelihoods that were chosen.
            return self._tie - bound.attained

        share = first_root(shortfall, 1.0, rtol=self._tol / 100)
        self.fails_at(share * epsilon, mixed(share), evidence, rival)
