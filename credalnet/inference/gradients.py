"""The derivative of a precise network's posterior in every table entry at once."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import compress

import numpy as np

from credalnet._arrays import Bools, Floats
from credalnet._results import Result, View, figure
from credalnet.errors import LimitError, ModelError
from credalnet.inference.plan.contraction import differentiate
from credalnet.inference.results import Question
from credalnet.inference.solver import Options, Solver
from credalnet.model import CredalNetwork, Event, Evidence, Findings, Rewrite, Snapshot
from credalnet.model.network import as_network
from credalnet.model.variables import entry_labels

_DEFAULTS = Options()


@dataclass(frozen=True, eq=False, repr=False)
class Derivatives(Result):
    """A posterior, and the slopes of its numerator and denominator, each over P(evidence).

    The slopes are flat arrays in the layout of ``network.expanded().snapshot()``. They hold for
    changes that keep each row's sum, and up to a factor that the numerator and the denominator
    share: a table that cannot move the posterior has slopes of 0.

    Attributes
    ----------
    value : P(event | evidence)
    joint : the slopes of P(event, evidence)
    evidence : the slopes of P(evidence)
    """

    value: float
    joint: Floats
    evidence: Floats
    _snapshot: Snapshot
    _is_stated: Bools

    def view(self) -> View:
        labels = entry_labels(self._snapshot.variables.values())
        entries = zip(labels, self.joint.tolist(), self.evidence.tolist(), strict=True)
        rows = list(compress(entries, self._is_stated))
        title = f"The slopes of a posterior of {figure(self.value)}"
        return View(title, ("entry", "joint", "evidence"), rows)


def derivatives(
    network: CredalNetwork, event: Event, evidence: Evidence | Findings | None = None
) -> Derivatives:
    """Differentiate P(event | evidence) in a precise network, in one pass there and two back."""
    snapshot, rewrite = as_network(network).expanded().snapshot(), Rewrite(network, evidence)
    if snapshot.imprecise:
        label = snapshot.variables[min(snapshot.imprecise)].label
        raise ModelError(f"derivatives need a precise network, and {label} is not")
    for name, (lower, upper) in rewrite.findings.likelihoods.items():
        if (lower < upper).any():
            raise ModelError(f"derivatives need precise likelihoods, and those of {name!r} are not")
    targets, indicator = rewrite.indicator(Findings.of_event(network, event).observed)
    solver = Solver(Question.of(rewrite, targets), _DEFAULTS, _DEFAULTS.start())
    space, source = solver.space, solver.engine.problem.source
    slopes = np.zeros((2, len(solver.question.snapshot.centre)))
    for slope, gamble in zip(slopes, (indicator, np.ones(len(indicator))), strict=True):
        differentiate(space.tape, gamble, space.gradient)
        slope[source] = relevant = space.gradient[: len(source)]
        if not np.isfinite(relevant).all():
            raise LimitError("the derivatives lie beyond the range of floating-point numbers")
    of_joint, of_evidence = slopes[:, : len(snapshot.centre)]
    value = float(solver.centre @ indicator)
    return Derivatives(value, of_joint, of_evidence, snapshot, network.stated_entries())
