"""The analyses behind a report, within one time limit."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import networkx as nx
import numpy as np

from credalnet import elicitation, inference, sensitivity
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet.errors import EvidenceError, ModelError
from credalnet.inference.queries import snapshot_of
from credalnet.inference.solver import Options
from credalnet.model import CredalNetwork, Evidence, contaminate
from credalnet.model.variables import states_by_name, states_by_position
from credalnet.plot.style import TOL

MAX_DRAWN = 60
MAX_RIVALS = 5

_EPSILONS = np.array([0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1])
_LEAST_SECONDS = 0.05


@dataclass(frozen=True)
class Analysis:
    """All that a report says.

    Attributes
    ----------
    stated, network : CredalNetwork
        The user's, and that after contamination by `epsilon`.
    leader : str
        The state with the greatest attained lower probability.
    state : str
        The one whose probability `rows` is about.
    drawn : Marginals
        Of the variables in the picture.
    rows : Tornado if `network` is precise, and else Ranking
    leads : mapping from each close rival to the bounds on P(leader) - P(rival)
        Empty if `network` is precise.
    robustness, curve : None unless `stated` is precise and allows the evidence
    """

    stated: CredalNetwork
    network: CredalNetwork
    epsilon: float
    keep_zeros: bool
    evidence: dict[str, list[str]]
    posterior: inference.Posterior
    decision: inference.Decision
    leader: str
    state: str
    drawn: inference.Marginals
    rows: sensitivity.Tornado | elicitation.Ranking
    leads: dict[str, inference.Bounds]
    robustness: sensitivity.DiagnosisRobustness | None
    curve: sensitivity.PosteriorCurve | None


class _Budget:
    """Gives each of some steps an even share of the time left, so that none can starve another."""

    def __init__(self, seconds: float, steps: int, progress: Progress | None) -> None:
        self._deadline = clock() + seconds
        self._steps, self._done, self._progress = steps, 0, progress

    def next(self, parts: int = 1) -> float:
        """Begin a step, and return the seconds for each of its parts."""
        if self._progress:
            self._progress(self._done, self._steps)
        share = (self._deadline - clock()) / (self._steps - self._done)
        self._done += 1
        return max(share, _LEAST_SECONDS) / max(parts, 1)


def analyse(
    stated: CredalNetwork,
    target: str,
    evidence: Evidence | None,
    *,
    state: str | None,
    epsilon: float,
    keep_zeros: bool,
    top: int,
    time_limit: float,
    progress: Progress | None,
) -> Analysis:
    """Run every analysis. See `report` for the arguments."""
    snapshot = snapshot_of(stated)
    variable = snapshot.variable(target)
    target, states = variable.name, variable.states
    observed = states_by_name(snapshot.variables, states_by_position(snapshot.variables, evidence))
    if len(possible := observed.get(target, states)) == 1:
        raise ModelError(f"{target!r} can only be {possible[0]!r}; choose another target")
    chosen = None if state is None else states[variable.index(state)]
    network = contaminate(stated, epsilon, keep_zeros=keep_zeros)
    steps = 4 + (not network.is_precise) + 2 * stated.is_precise
    budget = _Budget(Options(time_limit=time_limit).seconds, steps, progress)

    posterior = inference.query(network, target, observed, time_limit=budget.next())
    decision = inference.decide(network, target, observed, time_limit=budget.next())
    leader = max(decision.options, key=lambda each: posterior[each].attained_lower)
    event = {target: leader if chosen is None else chosen}
    rows: sensitivity.Tornado | elicitation.Ranking
    leads, robustness, curve = {}, None, None
    if network.is_precise:
        budget.next()
        analysis = sensitivity.parameter_sensitivity(network, event, observed)
        rows = analysis.tornado(top=top)
    else:
        rows = elicitation.what_to_ask(network, event, observed, top=top, time_limit=budget.next())
        leads = _leads(network, posterior, observed, leader, budget)
    if stated.is_precise:
        with suppress(EvidenceError):  # The evidence may be possible only after contamination.
            robustness, curve = _under_perturbation(
                stated, target, observed, epsilon, keep_zeros, budget
            )
    names = _nearest(network, target, list(observed))
    drawn = inference.marginals(
        network, observed, variables=names, tol=TOL, time_limit=budget.next()
    )
    return Analysis(
        stated,
        network,
        epsilon,
        keep_zeros,
        observed,
        posterior,
        decision,
        leader,
        event[target],
        drawn,
        rows,
        leads,
        robustness,
        curve,
    )


def ancestry(network: CredalNetwork, names: list[str]) -> set[str]:
    """Return some variables and their ancestors. No other table enters a query about them."""
    return {name for layer in nx.bfs_layers(network.graph().reverse(), names) for name in layer}


def _leads(
    network: CredalNetwork,
    posterior: inference.Posterior,
    evidence: Evidence,
    leader: str,
    budget: _Budget,
) -> dict[str, inference.Bounds]:
    unit = dict(zip(posterior, np.eye(len(posterior)), strict=True))
    others = (state for state in posterior if state != leader)
    rivals = sorted(others, key=lambda state: -posterior[state].attained_upper)[:MAX_RIVALS]
    seconds = budget.next(len(rivals))
    return {
        rival: inference.expectation(
            network, posterior.target, unit[leader] - unit[rival], evidence, time_limit=seconds
        )
        for rival in rivals
    }


def _under_perturbation(
    network: CredalNetwork,
    target: str,
    evidence: Evidence,
    epsilon: float,
    keep_zeros: bool,
    budget: _Budget,
) -> tuple[sensitivity.DiagnosisRobustness, sensitivity.PosteriorCurve]:
    """Perturb in the manner of the report's own epsilon if it has one, so that the two compare."""
    shared: dict[str, Any] = {
        "perturbation": "contamination" if epsilon else "multiplicative",
        "keep_zeros": keep_zeros,
    }
    robustness = sensitivity.diagnosis_robustness(
        network, target, evidence, time_limit=budget.next(), **shared
    )
    # The curve reaches a round number past the epsilon at which the diagnosis fails.
    wanted = 1.2 * max(robustness.upper, epsilon)
    end = next((each for each in (0.02, 0.05, 0.1, 0.2, 0.5) if each >= wanted), 1.0)
    epsilons = (end * _EPSILONS).tolist()
    curve = sensitivity.posterior_curve(
        network,
        target,
        evidence,
        epsilons=epsilons,
        time_limit=budget.next(len(epsilons)),
        **shared,
    )
    return robustness, curve


def _nearest(network: CredalNetwork, target: str, observed: list[str]) -> list[str]:
    """Choose what to draw: all, or else the target, the ways to the evidence, and what is near."""
    if len(network.variables) <= MAX_DRAWN:
        return list(network.variables)
    relevant = ancestry(network, [target, *observed])
    graph = network.graph().to_undirected()
    graph.remove_nodes_from(set(network.variables) - relevant)
    way_back = dict(nx.bfs_predecessors(graph, target))

    def way_to(name: str) -> deque[str]:
        way = deque([name])
        while way[0] in way_back:
            way.appendleft(way_back[way[0]])
        return way

    def by_interest() -> Iterator[str]:
        yield target
        for name in islice(filter(set(observed).__contains__, way_back), MAX_DRAWN):
            yield from way_to(name)
        yield from way_back

    kept = set(islice(dict.fromkeys(by_interest()), MAX_DRAWN))
    return [name for name in network.variables if name in kept]
