"""The analyses behind a report, within one time limit."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import networkx as nx
import numpy as np

from credalnet import elicitation, inference, sensitivity
from credalnet._arguments import as_count
from credalnet.errors import EvidenceError, LimitError, ModelError
from credalnet.inference.budget import Budget
from credalnet.inference.decisions.signs import likeliest_states
from credalnet.inference.observations.stakes import MAX_OPTIONS
from credalnet.inference.results import State
from credalnet.inference.targets import MAX_TARGET_STATES, Target, Targets
from credalnet.model import CredalNetwork, Evidence, Findings, Rewrite, contaminate
from credalnet.model.constructs.gates import Gate
from credalnet.model.network import as_network
from credalnet.model.variables import with_ancestors
from credalnet.plot.style import TOL
from credalnet.sensitivity.importance_measures import Importance, importance

MAX_DRAWN = 60
MAX_RIVALS = 5

_MAX_CONTENDERS = 8
_CURVES_DRAWN = 4
_EPSILONS = np.array([0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1])
_SHARE_OF_TARGET = 0.5
"""The target's own bounds come first, and may take this much of the time."""

_NEARLY_CERTAIN = 0.9


class Analysis:
    """All that a report says. See `report` for the arguments.

    Attributes
    ----------
    stated, network : CredalNetwork
        The user's, and that after contamination by `epsilon`.
    posterior : Posterior
        Of joint states it holds only the likeliest few.
    leader : a state
        Of the states that no other always beats, that with the greatest attained lower bound.
    state : a state
        The one whose probability `rows` is about.
    rows : Tornado if there is a single posterior, and else Ranking
    tornado : Tornado, unless the network is precise and a likelihood is not
    variations : FindingSensitivity, if anything is observed
    candidates : Candidates, unless the targets have too many joint states
    leads : mapping from each close rival to the bounds on P(leader) - P(rival)
        Empty if there is a single posterior.
    robustness, curve : None unless `stated` is precise and allows the evidence
    policy : of an influence diagram, its `BestPolicy` or the reason why it has none
    is_forgetful : whether that policy's decisions see only their parents, as memory was too large
    importance : Importance, if the target is the gate of a fault tree and nothing is observed
    drawn : mapping from each variable in the picture to its posterior
    """

    leader: State
    state: State
    decision: inference.Decision
    rows: sensitivity.Tornado | elicitation.Ranking
    drawn: dict[str, inference.Posterior]

    def __init__(
        self,
        stated: CredalNetwork,
        target: Target,
        evidence: Evidence | None,
        budget: Budget,
        *,
        state: State,
        epsilon: float,
        keep_zeros: bool,
        top: int,
    ) -> None:
        self.targets, self.findings = (
            Targets.of(as_network(stated), target),
            Findings.of(stated, evidence),
        )
        self.target, self.evidence = self.targets.given, self.findings.by_name()
        for variable in self.targets.variables:
            possible = self.findings.observed.get(variable.name, range(len(variable.states)))
            if len(possible) == 1:
                only = variable.states[possible[0]]
                raise ModelError(f"{variable.name!r} can only be {only!r}; choose another target")
        self.chosen = None if state is None else self.targets.checked([state])[0]
        self.epsilon, self.keep_zeros, self._top = epsilon, keep_zeros, as_count(top, "top", 1)
        self.stated = stated.copy()  # The page is written later, when the user may have edited it.
        # Statements on events cannot be contaminated, so such a page shows the model as it is.
        is_fixed = bool(stated.event_statements) and epsilon == 0
        self.network = (
            self.stated if is_fixed else contaminate(stated, epsilon, keep_zeros=keep_zeros)
        )
        self.leads: dict[State, inference.Bounds] = {}
        self.robustness: sensitivity.DiagnosisRobustness | None = None
        self.curve: sensitivity.PosteriorCurve | None = None
        self.variations: sensitivity.FindingSensitivity | None = None
        self.candidates: inference.Candidates | None = None
        self.policy: inference.BestPolicy | str | None = None
        self.is_forgetful = False
        self.importance: Importance | None = None
        self.tornado: sensitivity.Tornado | None = None
        first = Budget(_SHARE_OF_TARGET * budget.left)
        states = self._contenders(first.left / 2) if self.targets.is_joint else None
        self.posterior = inference.query(
            self.network, self.target, self.evidence, states=states, time_limit=first.left
        )
        steps = [self._decide]
        steps += [] if self.is_single else [self._measure_leads]
        if stated.has_one_distribution and not is_fixed:
            steps += [self._find_critical_epsilon, self._trace_curve]
        steps += [self._vary_findings] if self.findings else []
        if self.targets.size <= MAX_OPTIONS and {*stated.decisions}.isdisjoint(self.targets.names):
            steps.append(self._weigh_observations)
        steps += [self._find_policy] if stated.decisions and stated.utilities else []
        if isinstance(self.targets.variables[0], Gate) and not (
            self.targets.is_joint or self.findings
        ):
            steps.append(self._measure_importance)
        # The ranking takes many queries, so it comes last and gets all that the others leave.
        for step, seconds in budget.split([*steps, self._solve_picture, self._rank_rows]):
            step(seconds)

    @property
    def is_single(self) -> bool:
        """Whether the model and the evidence give one posterior, and not a set of them."""
        is_plain = self.network.has_one_distribution and not self.network.event_statements
        return is_plain and self.findings.is_precise

    @property
    def rivals(self) -> list[State]:
        """The states other than the leader, the likeliest first."""
        others = (state for state in self.posterior if state != self.leader)
        return sorted(others, key=lambda state: -self.posterior[state].attained_upper)

    @property
    def is_lopsided(self) -> bool:
        """Whether the leader is nearly certain, as "ok" is in a fault tree, and so is no news."""
        is_alone = len(self.decision.options) == 1
        return is_alone and self.posterior[self.leader].attained_upper >= _NEARLY_CERTAIN

    @property
    def curve_states(self) -> list[State]:
        """The states to draw against epsilon. Beside a near certainty they would be flat."""
        leader = [] if self.is_lopsided else [self.leader]
        return list(dict.fromkeys([self.state, *leader, *self.rivals]))[:_CURVES_DRAWN]

    def _contenders(self, seconds: float) -> list[State]:
        """Decide among the joint states, and choose the few that the page bounds."""
        self.decision = inference.decide(
            self.network, self.target, self.evidence, time_limit=seconds / 2
        )
        kept = [each for each in self.decision.options if None not in each]
        rewrite = Rewrite(self.network, self.evidence, with_statements=True)
        likeliest = likeliest_states(rewrite, self.targets, MAX_RIVALS + 1, seconds / 4)
        chosen = [] if self.chosen is None else [self.chosen]
        return [*kept[:_MAX_CONTENDERS], *likeliest, *chosen]

    def _decide(self, seconds: float) -> None:
        if not self.targets.is_joint:
            self.decision = inference.decide(
                self.network, self.target, self.evidence, time_limit=seconds
            )
        bounded = set(self.posterior).intersection(self.decision.options)
        self.leader = max(
            filter(bounded.__contains__, self.posterior),
            key=lambda state: self.posterior[state].attained_lower,
        )
        default = self.rivals[0] if self.is_lopsided and self.rivals else self.leader
        self.state = default if self.chosen is None else self.chosen

    def _rank_rows(self, seconds: float) -> None:
        query = self.network, self.targets.event(self.state), self.evidence
        if self.is_single:
            self.rows = sensitivity.parameter_sensitivity(*query).tornado(top=self._top)
            self.tornado = self.rows
            return
        budget = Budget(seconds)
        if not self.network.has_one_distribution and seconds:
            with suppress(ModelError, LimitError):  # Gates and parameters may have no full tables.
                analysis = sensitivity.parameter_sensitivity(*query)
                self.tornado = analysis.tornado(top=self._top, time_limit=seconds / 4)
        self.rows = elicitation.what_to_ask(*query, top=self._top, time_limit=budget.left)

    def _find_policy(self, seconds: float) -> None:
        budget, search = (
            Budget(seconds),
            partial(inference.best_policy, self.network, self.evidence),
        )
        try:
            with suppress(LimitError):
                self.policy = search(time_limit=budget.left)
            if self.policy is None:
                self.policy, self.is_forgetful = (
                    search(remember=False, time_limit=budget.left),
                    True,
                )
        except (ModelError, LimitError) as refusal:
            self.policy = f"No policy is given: {refusal}."

    def _measure_importance(self, seconds: float) -> None:
        with suppress(ModelError, LimitError):  # Not every gate has basic events under it.
            self.importance = importance(self.network, self.targets.names[0], time_limit=seconds)

    def _vary_findings(self, seconds: float) -> None:
        self.variations = sensitivity.finding_sensitivity(
            self.network, self.target, self.evidence, state=self.state, time_limit=seconds
        )

    def _weigh_observations(self, seconds: float) -> None:
        self.candidates = inference.what_to_observe(
            self.network, self.target, self.evidence, tol=TOL, time_limit=seconds
        )

    def _measure_leads(self, seconds: float) -> None:
        rivals = self.rivals[:MAX_RIVALS] if self.targets.size <= MAX_TARGET_STATES else []
        for rival, share in Budget(seconds).split(rivals):
            lead = np.zeros([len(variable.states) for variable in self.targets.variables])
            lead[self.targets.positions(self.leader)], lead[self.targets.positions(rival)] = 1, -1
            self.leads[rival] = inference.expectation(
                self.network, self.target, lead, self.evidence, time_limit=share
            )

    def _perturbed_query(self) -> dict[str, Any]:
        """Perturb as the report's own epsilon does, if it has one, so that the two compare."""
        return {
            "network": self.stated,
            "target": self.target,
            "evidence": self.evidence,
            "perturbation": "contamination" if self.epsilon else "multiplicative",
            "keep_zeros": self.keep_zeros,
        }

    def _find_critical_epsilon(self, seconds: float) -> None:
        with suppress(EvidenceError):  # The evidence may be possible only after contamination.
            query = self._perturbed_query()
            self.robustness = sensitivity.diagnosis_robustness(**query, time_limit=seconds)

    def _trace_curve(self, seconds: float) -> None:
        if self.robustness is None:
            return
        # The curve reaches a round number past the epsilon at which the diagnosis fails.
        wanted = 1.2 * max(self.robustness.upper, self.epsilon)
        end = next((each for each in (0.02, 0.05, 0.1, 0.2, 0.5) if each >= wanted), 1.0)
        self.curve = sensitivity.posterior_curve(
            **self._perturbed_query(),
            states=self.curve_states if self.targets.is_joint else None,
            epsilons=(end * _EPSILONS).tolist(),
            time_limit=seconds / len(_EPSILONS),
        )

    def _solve_picture(self, seconds: float) -> None:
        names = _nearest(self.network, self.targets.names, list(self.findings.variables))
        others = [name for name in names if name != self.target]
        solved = inference.marginals(
            self.network, self.evidence, variables=others, tol=TOL, time_limit=seconds
        )
        self.drawn = {name: solved.get(name, self.posterior) for name in names}


def _nearest(network: CredalNetwork, targets: list[str], observed: list[str]) -> list[str]:
    """Choose what to draw: all, or else the target, the ways to the evidence, and what is near."""
    if len(network.variables) <= MAX_DRAWN:
        return list(network.variables)
    target, relevant = targets[0], with_ancestors(network.system().variables, [*targets, *observed])
    graph = network.graph().to_undirected()
    graph.remove_nodes_from(set(network.variables) - relevant)
    way_back = dict(nx.bfs_predecessors(graph, target))

    def way_to(name: str) -> deque[str]:
        way = deque([name])
        while way[0] in way_back:
            way.appendleft(way_back[way[0]])
        return way

    def by_interest() -> Iterator[str]:
        yield from targets
        for name in islice(filter({*targets, *observed}.__contains__, way_back), MAX_DRAWN):
            yield from way_to(name)
        yield from way_back

    kept = set(islice(dict.fromkeys(by_interest()), MAX_DRAWN))
    return [name for name in network.variables if name in kept]
