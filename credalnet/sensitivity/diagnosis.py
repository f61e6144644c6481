"""How far a Bayesian network can be perturbed before one diagnosis changes.

The search keeps a bracket. Its upper end comes from a witness: any perturbed network in which the
diagnosis fails is drawn back towards the original until it only just does. Its lower end comes from
the engine's guarantee that no network within that epsilon fails. Each probe lies just below the
upper end, so it either proves the bracket tight or gives a better witness.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from credalnet import inference
from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet._results import Result, View
from credalnet.errors import CredalError, ModelError
from credalnet.inference.map.queries import deadline_after
from credalnet.inference.queries import snapshot_of
from credalnet.model import CredalNetwork
from credalnet.model.perturbations import Neighbourhood, Perturbation, kind_of
from credalnet.model.variables import Evidence
from credalnet.sensitivity.roots import first_root
from credalnet.sensitivity.wording import posterior_label

if TYPE_CHECKING:
    import pandas as pd

_TIE = 1e-12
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
        Its posterior in the network itself.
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
    witness: CredalNetwork | None
    rival: str | None
    perturbation: str
    notes: tuple[str, ...]
    _label: str

    def view(self) -> View:
        kind = kind_of(self.perturbation)
        if self.threshold is None:
            holds, fails = "stays the most probable state", f"{self.rival!r} draws level with it"
        else:
            side = "above" if self.probability > self.threshold else "below"
            holds, fails = f"stays {side} {self.threshold:g}", f"it reaches {self.threshold:g}"
        lines = [f"{self._label} is {self.probability:.6g}."]
        if self.lower > 0:
            lines.append(f"It {holds} under any {kind} with epsilon below {self.lower:.6g}.")
        if self.upper == 0:
            lines.append(f"It is a tie: even without any perturbation, {fails}.")
        elif self.witness is not None:
            lines.append(f"At epsilon {self.upper:.6g} there is a network in which {fails}.")
        if not self.exact:
            lines.append(f"Time ran out, leaving epsilon in [{self.lower:.6g}, {self.upper:.6g}].")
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
    time_limit: float = 10.0,
    progress: Progress | None = None,
) -> DiagnosisRobustness:
    """Bracket the least epsilon that changes a most probable state, or crosses a threshold.

    Parameters
    ----------
    network : CredalNetwork
        Precise.
    target : str
    evidence : mapping from variable to a state or a list of possible states, optional
    perturbation, factors, keep_zeros
        As in `credalnet.perturb`.
    state, threshold : optional
        With a threshold strictly between 0 and 1, ask when the posterior of `state` (by default
        the most probable one) can reach it, from above or below.
    tol : float
        The width of the bracket, relative to its upper end, at which it counts as exact.
    time_limit : float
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
    deadline = deadline_after(time_limit)
    variable = snapshot_of(network).variable(target)
    if not (isinstance(tol, Real) and 1e-9 <= tol < 1):
        raise CredalError(f"tol must be between 1e-9 and 1, not {tol!r}")
    if threshold is None and state is not None:
        raise ModelError("a state needs a threshold; without one the most probable state is meant")
    if not (threshold is None or (isinstance(threshold, Real) and 0 < threshold < 1)):
        raise ModelError(f"the threshold must be strictly between 0 and 1, not {threshold!r}")
    neighbourhood = Neighbourhood(network, perturbation, factors, keep_zeros)
    answer = inference.query(network, target, evidence, time_limit=time_limit)
    posterior = np.array([answer[each].attained_lower for each in variable.states])
    own = int(posterior.argmax()) if state is None else variable.index(state)
    # The diagnosis holds while the expectation of each margin is positive.
    unit = np.eye(len(posterior))
    margins: dict[str | None, Floats]
    if threshold is None:
        rivals = [at for at in np.argsort(-posterior, kind="stable") if at != own]
        margins = {variable.states[at]: unit[own] - unit[at] for at in rivals}
    else:
        margins = {None: (unit[own] - threshold) * (1 if posterior[own] > threshold else -1)}
    bracket = _Bracket(neighbourhood, variable.name, evidence, margins, tol)
    if tied := [rival for rival, margin in margins.items() if margin @ posterior <= _TIE]:
        bracket.upper, bracket.witness, bracket.rival = 0.0, network.copy(), tied[0]
    bracket.narrow(deadline, progress)
    return DiagnosisRobustness(
        target=variable.name,
        state=variable.states[own],
        probability=float(posterior[own]),
        threshold=threshold,
        lower=bracket.lower,
        upper=bracket.upper,
        exact=bracket.is_tight,
        witness=bracket.witness,
        rival=bracket.rival,
        perturbation=perturbation,
        notes=neighbourhood.notes,
        _label=posterior_label(network.snapshot(), {variable.name: variable.states[own]}, evidence),
    )


class _Bracket:
    """What is known of the least epsilon at which some margin's expectation can reach zero."""

    def __init__(
        self,
        neighbourhood: Neighbourhood,
        target: str,
        evidence: Evidence | None,
        margins: dict[str | None, Floats],
        tol: float,
    ) -> None:
        self._neighbourhood, self._target, self._evidence = neighbourhood, target, evidence
        self._margins, self._tol = margins, tol
        self._safe = dict.fromkeys(margins, 0.0)
        self.upper = 1.0
        self.witness: CredalNetwork | None = None
        self.rival: str | None = None

    @property
    def lower(self) -> float:
        return min([self.upper, *self._safe.values()])

    @property
    def is_tight(self) -> bool:
        return self.upper - self.lower <= self._tol * self.upper

    def narrow(self, deadline: float, progress: Progress | None) -> None:
        """Probe until the bracket is tight or time runs out."""
        too_hard = np.inf  # The least epsilon that a probe has left undecided.
        for turn in count(1):
            if self.is_tight or (left := deadline - clock()) <= 0:
                return
            probe = self.upper * (1 - 0.9 * self._tol) if self.witness else self.upper
            if turn % _TURNS_TO_HALVE == 0:
                probe = (self.lower + self.upper) / 2
            seconds = _SHARE_OF_TIME * left
            if too_hard <= probe and too_hard - self.lower > self._tol * too_hard:
                probe = (self.lower + too_hard) / 2 if self.lower else too_hard / 4
            elif too_hard <= probe:
                seconds = left
            if not self._probe(probe, clock() + seconds):
                if seconds == left:
                    return
                too_hard = probe
            if progress:
                progress(self.lower, self.upper)

    def _probe(self, epsilon: float, deadline: float) -> bool:
        """Prove an epsilon safe or find a better witness, and return whether either was done."""
        wide = self._neighbourhood.model_at(epsilon)
        pending = [rival for rival, safe in self._safe.items() if safe < epsilon]
        for done, rival in enumerate(pending):
            seconds = max(deadline - clock(), 0.0) / min(len(pending) - done, 2)
            bound = inference.lower_expectation(
                wide,
                self._target,
                self._margins[rival],
                self._evidence,
                threshold=0.0,
                tol=_TIE,
                time_limit=seconds,
            )
            if bound.guaranteed > 0:
                self._safe[rival] = epsilon
            elif bound.attained <= _TIE:
                self._draw_back(bound.witness, epsilon, rival)
                return True
        return self.lower >= epsilon

    def _draw_back(self, witness: CredalNetwork, epsilon: float, rival: str | None) -> None:
        """Mix a witness with the network. A share of it lies within that share of its epsilon."""
        nominal, far = self._neighbourhood.nominal, witness.snapshot().centre

        def mixed(share: float) -> CredalNetwork:
            values = (1 - share) * nominal.centre + share * far
            return self._neighbourhood.member(values)

        def shortfall(share: float) -> float:
            margin = self._margins[rival]
            bound = inference.lower_expectation(mixed(share), self._target, margin, self._evidence)
            return _TIE - bound.attained

        share = first_root(shortfall, 1.0, rtol=self._tol / 100)
        self.upper, self.witness, self.rival = share * epsilon, mixed(share), rival
