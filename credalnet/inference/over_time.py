"""Questions about a variable of an unrolled network at all its steps."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from credalnet._arrays import Floats
from credalnet._parallel import Progress
from credalnet._results import Result, View
from credalnet.errors import ModelError, suggest
from credalnet.inference.posteriors import Marginals, marginals
from credalnet.inference.queries import bound_gamble, gamble_of, rewrite_of
from credalnet.inference.results import Bounds, Posterior, UnknownName
from credalnet.inference.solver import MEMORY_LIMIT, TIME_LIMIT, TOL, Options
from credalnet.model import CredalNetwork, Evidence
from credalnet.model.edits.unrolling import by_step
from credalnet.model.network import as_network

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Timeline(Result, Mapping[int, Posterior]):
    """A mapping from each step to the `Posterior` of `target` at that step."""

    target: str
    subject: str
    _names: Mapping[int, str]
    _marginals: Marginals

    def __getitem__(self, step: int) -> Posterior:
        if step not in self._names:
            raise UnknownName(f"there is no posterior of {self.target!r} at step {step!r}")
        return self._marginals[self._names[step]]

    def __iter__(self) -> Iterator[int]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    @property
    def exact(self) -> bool:
        return self._marginals.exact

    def to_dict(self) -> dict[str, Any]:
        """Return the bounds by step and state, as plain data."""
        return {str(step): posterior.to_dict() for step, posterior in self.items()}

    def to_frame(self) -> pd.DataFrame:
        steps = {name: step for step, name in self._names.items()}
        frame = self._marginals.to_frame().rename(index=steps, level=0)
        return frame.rename_axis(["step", "state"])

    def view(self) -> View:
        view, steps = self._marginals.view(), {name: step for step, name in self._names.items()}
        rows = [[steps[str(name)], *cells] for name, *cells in view.rows]
        return View(self.subject, ["step", *view.header[1:]], rows, view.remarks)


def timeline(
    network: CredalNetwork,
    target: str,
    evidence: Evidence | None = None,
    *,
    steps: Iterable[int] | None = None,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> Timeline:
    """Bound the probability of each state of a variable at each step, given all the evidence.

    Further arguments are as in `marginals`. Each step has its own witnesses.

    Parameters
    ----------
    network : CredalNetwork
        It has the variables ``x[0]``, ``x[1]``, and so on, as `credalnet.unroll` names them.
    target : the name ``x``
    steps : whole numbers, optional
        By default all.
    """
    names = _names_by_step(network, target, steps)
    limits: dict[str, Any] = {"tol": tol, "time_limit": time_limit, "memory_limit": memory_limit}
    found = marginals(network, evidence, variables=names.values(), progress=progress, **limits)
    subject = found.subject.replace("Marginals", f"{target} at each step", 1)
    return Timeline(str(target), subject, names, found)


def expected_total(
    network: CredalNetwork,
    target: str,
    values: str | Mapping[str, float],
    evidence: Evidence | None = None,
    *,
    steps: Iterable[int] | None = None,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> Bounds:
    """Bound the expected sum of a variable's values over time, such as the downtime.

    The whole sum comes from one compatible network. Further arguments are as in `timeline`, and
    `tol` is in the units of the sum.

    Parameters
    ----------
    values : a state, or a mapping from every state to its value at one step
        With a state, the sum is the number of steps spent in it.
    steps : whole numbers, optional
        By default all from 1 on, since step 0 is only the start.

    Examples
    --------
    >>> from credalnet import unroll
    >>> step = CredalNetwork({"was": ["up", "down"], "pump": ["up", "down"]}, {"pump": ["was"]})
    >>> step.set_table("was", [1, 0])
    >>> step.set_table("pump", [[None, (0.1, 0.2)], [0, 1]])
    >>> expected_total(unroll(step, 2, {"pump": "was"}, stationary=True), "pump", "down")
    E(steps with pump=down)
    lower  upper
    0.29   0.56
    The bounds are exact.
    """
    options = Options(tol, time_limit, memory_limit)
    limits, rewrite = options.start(), rewrite_of(network, evidence, with_statements=True)
    by_step = _names_by_step(network, target, steps)
    names = [name for step, name in by_step.items() if step or steps is not None]
    if not names:
        raise ModelError(f"{target!r} has no step after the start")
    each_step = _values_of(network, names[0], values)
    least, most = float(each_step.min()), float(each_step.max())
    # The helper is true with the mean share, so let the more common end of the values be 0.
    if abs(least) > abs(most):
        least, most = most, least
    shares = (each_step - least) / (most - least or 1.0)
    mean = rewrite.add_mixture([([name], shares, 1.0) for name in names])
    what = f"steps with {target}={values}" if isinstance(values, str) else f"sum of f({target})"
    subject, gamble = f"E({rewrite.findings.given(what)})", len(names) * np.array([least, most])
    return bound_gamble(rewrite, [mean], gamble, subject, options, limits, progress)


def _values_of(network: CredalNetwork, name: str, values: Any) -> Floats:
    if isinstance(values, str):
        return np.eye(len(network.states(name)))[network.variable(name).index(values)]
    return gamble_of(network, name, values)[1]


def _names_by_step(
    network: CredalNetwork, target: str, steps: Iterable[int] | None
) -> dict[int, str]:
    """Return the name that a variable has at each step, in the order of time."""
    if not (repeated := by_step(as_network(network).variables)):
        raise ModelError("the network has no steps such as 'x[1]'; unroll one step's network first")
    if not (names := repeated.get(str(target))):
        hint = suggest(target, repeated)
        raise ModelError(f"no variable {target!r} changes over time; {hint}")
    if len({network.states(name) for name in names.values()}) > 1:
        raise ModelError(f"{target!r} must have the same states at every step")
    if steps is None:
        return names
    if not isinstance(steps, Iterable):
        raise ModelError(f"steps must be several steps, as in range(1, 11), not {steps!r}")
    chosen: dict[int, str] = {}
    for step in steps:
        if step not in names or step in chosen:
            raise ModelError(
                f"step {step!r} is repeated or unknown; those of {target!r} run from "
                f"{min(names)} to {max(names)}"
            )
        chosen[int(step)] = names[step]
    if not chosen:
        raise ModelError("steps must hold at least one step")
    return dict(sorted(chosen.items()))
