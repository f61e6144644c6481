"""How far a Bayesian network can be perturbed before a diagnosis changes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from credalnet import inference
from credalnet._arguments import check_between, check_fraction
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet._results import Result, View, figure
from credalnet._rounding import interval_text, rounded_down, rounded_up
from credalnet.errors import LimitError, ModelError
from credalnet.inference.budget import Budget
from credalnet.inference.decisions.signs import PatternSigns, Switch
from credalnet.inference.map.marginal.weighing import Pattern
from credalnet.inference.results import Question, State, state_text
from credalnet.inference.solver import Options
from credalnet.inference.targets import Target, Targets
from credalnet.model import CredalNetwork, Findings, Rewrite
from credalnet.model.network import as_network
from credalnet.model.perturbations import Neighbourhood, Perturbation, kind_of
from credalnet.model.variables import Evidence
from credalnet.sensitivity.critical_epsilon import EpsilonBracket

if TYPE_CHECKING:
    import pandas as pd

_FIRST_RIVALS = 6
"""Local search for a witness tries so many runners-up. The proof then meets any others."""

_SHARE_TO_START = 0.2


@dataclass(frozen=True, eq=False, repr=False)
class DiagnosisRobustness(Result):
    """A bracket on the least epsilon at which a diagnosis can fail.

    Attributes
    ----------
    target, state : str, or a tuple of them for a list of targets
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
    rival : like `state`, or None
        The challenger: the state that draws level in the witness, if there is no threshold.
    perturbation : str
    notes : tuple of str
    """

    target: str | tuple[str, ...]
    state: State
    probability: float
    threshold: float | None
    lower: float
    upper: float
    exact: bool
    witness: CredalNetwork | None = field(repr=False)
    witness_evidence: dict[str, Any] | None
    rival: State | None
    perturbation: str
    notes: tuple[str, ...]
    _findings: Findings
    _unperturbed: inference.Bounds

    def view(self) -> View:
        kind, subject = kind_of(self.perturbation), self._unperturbed.subject
        if self.threshold is None:
            is_one = isinstance(self.rival, str)
            rival = repr(self.rival) if is_one else state_text(self.rival, self.target)
            holds, fails = "stays the most probable state", f"{rival} draws level with it"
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
        cells = [getattr(self, name) for name in names]
        row = [state_text(cell) if isinstance(cell, tuple) else cell for cell in cells]
        return pd.DataFrame([row], pd.Index([state_text(self.target)], name="target"), names)


def diagnosis_robustness(
    network: CredalNetwork,
    target: Target,
    evidence: Evidence | None = None,
    perturbation: Perturbation = "multiplicative",
    *,
    state: State = None,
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
    target : a name, or a list of names
        For a list, the diagnosis is their most probable joint state (the marginal MAP).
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
    targets = Targets.of(as_network(network), target)
    check_between(tol, "tol", 1e-9, 0.999)
    if threshold is not None:
        check_fraction(threshold, "threshold")
    elif state is not None:
        raise ModelError("a state needs a `threshold`; else the most probable state is meant")
    neighbourhood = Neighbourhood(network, perturbation, factors, keep_zeros)
    rewrite = Rewrite(neighbourhood.member(neighbourhood.nominal.centre), evidence)
    switch, options = Switch.added_to(rewrite, targets.names), Options(0.0, budget.left)
    signs = PatternSigns(Question.of(rewrite, targets.names), switch, options, options.start())
    leader, rivals = _contestants(signs, targets, state, budget)
    event = targets.event(targets.named(leader))
    unperturbed = inference.probability(network, event, evidence, time_limit=budget.left / 2)
    is_below = threshold is not None and unperturbed.attained_lower <= threshold
    bracket = EpsilonBracket(
        neighbourhood.extended_to(rewrite.model), signs, leader, tol, threshold, is_below
    )
    first = Budget(_SHARE_TO_START * budget.left)
    if threshold is not None:
        # The evidence may settle the state for good, as true or as false.
        is_open = leader != signs.plan.root and signs.plan.allows(leader)
        rivals = [signs.plan.root] if is_open else []
    bracket.start(rivals, first)
    bracket.narrow(budget, progress)
    back, flat = signs.question.back, bracket.witness
    return DiagnosisRobustness(
        target=targets.given,
        state=targets.named(leader),
        probability=unperturbed.attained_upper if is_below else unperturbed.attained_lower,
        threshold=threshold,
        lower=bracket.lower,
        upper=bracket.upper,
        exact=bracket.is_tight,
        witness=None if flat is None else back.network(flat),
        witness_evidence=None if flat is None else back.evidence(flat),
        rival=targets.named(bracket.rival) if bracket.rival and threshold is None else None,
        perturbation=perturbation,
        notes=neighbourhood.notes,
        _findings=rewrite.findings,
        _unperturbed=unperturbed,
    )


def _contestants(
    signs: PatternSigns, targets: Targets, state: State, budget: Budget
) -> tuple[Pattern, list[Pattern]]:
    """Return the state that is diagnosed, and its closest rivals."""
    if state is not None:
        return targets.positions(state), []
    (leader,), is_proved = signs.likeliest(1, budget.deadline)
    if not is_proved:
        raise LimitError(
            "the most probable joint state was not proved in time; raise the time limit"
        )
    ranked, _ = signs.likeliest(1 + _FIRST_RIVALS, clock() + _SHARE_TO_START * budget.left)
    return leader, [each for each in ranked if each != leader]
