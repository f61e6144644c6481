"""The bounds on a posterior as a function of epsilon."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from credalnet import inference
from credalnet._parallel import Progress, run_batch
from credalnet._results import Keyed, View
from credalnet._rounding import interval_text
from credalnet.errors import ModelError
from credalnet.inference.results import State, state_text
from credalnet.inference.targets import Target, Targets
from credalnet.model import CredalNetwork, Findings
from credalnet.model.network import as_network
from credalnet.model.perturbations import Neighbourhood, Perturbation, kind_of
from credalnet.model.variables import Evidence

if TYPE_CHECKING:
    import pandas as pd

EPSILONS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)


@dataclass(frozen=True, eq=False, repr=False)
class PosteriorCurve(Keyed[float, "inference.Posterior"]):
    """A mapping from each epsilon, in rising order, to the target's `Posterior` there.

    Attributes
    ----------
    target : str, or a tuple of them
    perturbation : str
    notes : tuple of str
    """

    _items: Mapping[float, inference.Posterior]
    target: str | tuple[str, ...]
    perturbation: str
    notes: tuple[str, ...]
    _findings: Findings

    @property
    def exact(self) -> bool:
        """Whether every bound is proved tight."""
        return all(posterior.exact for posterior in self.values())

    def records(self) -> list[dict[str, object]]:
        """Return the rows of `to_frame` as plain dicts."""
        return [
            {"epsilon": epsilon, "state": state_text(state)} | bounds.to_dict()
            for epsilon, posterior in self.items()
            for state, bounds in posterior.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the `records` as ``curve``, with the other attributes."""
        return {**super().to_dict(), "curve": self.records(), "exact": self.exact}

    def view(self) -> View:
        rows = [
            [epsilon, *(interval_text(b) + "*" * (not b.exact) for b in posterior.values())]
            for epsilon, posterior in self.items()
        ]
        remarks = ["* Guaranteed, but time ran out before it was proved tight."] * (not self.exact)
        first = next(iter(self.values()))
        title = f"Bounds on the posterior of {first.target} under {kind_of(self.perturbation)}"
        return View(title, ["epsilon", *map(state_text, first)], rows, [*remarks, *self.notes])

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each epsilon and state, with its guaranteed and attained bounds."""
        import pandas as pd

        return pd.DataFrame(self.records())


def posterior_curve(
    network: CredalNetwork,
    target: Target,
    evidence: Evidence | None = None,
    perturbation: Perturbation = "multiplicative",
    *,
    epsilons: Iterable[float] = EPSILONS,
    states: Iterable[State] | None = None,
    factors: Iterable[str] | None = None,
    keep_zeros: bool = False,
    tol: float = 1e-4,
    time_limit: float | None = 10.0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> PosteriorCurve:
    """Bound the posterior of each state of a target, at each of several epsilons.

    Parameters
    ----------
    network, target, evidence, perturbation, factors, keep_zeros
        As in `diagnosis_robustness`.
    epsilons : numbers in [0, 1]
    states, tol
        As in `credalnet.query`.
    time_limit : float or None
        Seconds for each epsilon.
    n_jobs : int, optional
        As in joblib.

    Examples
    --------
    >>> net = CredalNetwork({"coin": ["heads", "tails"]})
    >>> net.set_table("coin", [0.5, 0.5])
    >>> posterior_curve(net, "coin", epsilons=[0.1, 0.5])
    Bounds on the posterior of coin under multiplicative perturbation
    epsilon  heads         tails
    0.1      [0.45, 0.55]  [0.45, 0.55]
    0.5      [0.25, 0.75]  [0.25, 0.75]
    """
    targets = Targets.of(as_network(network), target)
    listed = None if states is None else targets.checked(states)
    neighbourhood = Neighbourhood(network, perturbation, factors, keep_zeros)
    if not isinstance(epsilons, Iterable) or not (grid := {*map(neighbourhood.checked, epsilons)}):
        raise ModelError("epsilons must be a list of at least one number")
    findings = Findings.of(network, evidence)
    asked = {"target": targets.given, "evidence": evidence, "states": listed}
    point = partial(_point, neighbourhood, asked | {"tol": tol, "time_limit": time_limit})
    posteriors = zip(sorted(grid), run_batch(point, sorted(grid), n_jobs, progress), strict=True)
    return PosteriorCurve(
        dict(posteriors), targets.given, perturbation, neighbourhood.notes, findings
    )


def _point(near: Neighbourhood, asked: dict[str, Any], epsilon: float) -> inference.Posterior:
    return inference.query(near.model_at(epsilon), **asked)
