"""How far a precise model can be perturbed before its mode changes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeAlias

from credalnet._arrays import Floats
from credalnet._parallel import Progress
from credalnet._results import View
from credalnet.inference.budget import Budget
from credalnet.inference.map.graph import FactorGraph
from credalnet.inference.map.queries import (
    ModeProblem,
    for_maximising,
    graph_of,
    require_precise_likelihoods,
)
from credalnet.inference.map.search import ModeSolver
from credalnet.model import Findings, Model
from credalnet.model.expressions import Constraint
from credalnet.model.perturbations import Neighbourhood, Perturbation, kind_of
from credalnet.model.rewrites import WayBack
from credalnet.model.variables import Evidence
from credalnet.sensitivity.modes.challenge import Challenge, earliest_challenge
from credalnet.sensitivity.modes.ratios import Ratios
from credalnet.sensitivity.modes.rivalry import Rivalry
from credalnet.sensitivity.modes.scores import VariableScores, variable_scores

_Posed: TypeAlias = tuple[ModeProblem, Neighbourhood[Any]]


@dataclass(frozen=True, eq=False, repr=False)
class MapRobustness(Rivalry):
    """The mode of a model, and the least perturbation under which it is not the only one.

    Attributes
    ----------
    mode : mapping from every variable to its state
    epsilon : float
        Below it, the mode is the only mode of every perturbed model. It is 0 for a tie, and the
        end of epsilon's range if there is no challenger.
    challenger : mapping from every variable to its state, or None
        The assignment that draws level with the mode at `epsilon`.
    exact : bool
        If not, time ran out: the challenger stands, but another may come at a smaller epsilon.
    log_value : float
        The natural log of the product of the unperturbed factors at the mode. Likelihoods count
        as factors, and an interval as its middle.
    perturbation : str
    solves : int
        How many modes were computed, the model's own included.
    observed : frozenset of str
    notes : tuple of str
    """

    epsilon: float
    exact: bool
    log_value: float
    perturbation: str
    solves: int
    _pose: Callable[[], _Posed]  # A batch would run out of memory if results kept their problems.
    _challenge: Challenge
    _has_intervals: bool

    @property
    def tied(self) -> bool:
        """Whether the challenger is at least level with the mode in the model itself."""
        return self.challenger is not None and self.epsilon == 0

    @cached_property
    def witness(self) -> Model | None:
        """A precise model within `epsilon` in which the challenger draws level with the mode."""
        return self.witness_at(self.epsilon)

    @cached_property
    def witness_evidence(self) -> dict[str, Any] | None:
        """The evidence that goes with a witness: each interval likelihood has become a number."""
        way_back, values = self._favouring(self.epsilon)
        return None if values is None else way_back.evidence(values)

    def witness_at(self, epsilon: float) -> Model | None:
        """Return the precise model within an epsilon that most favours the challenger.

        Above the critical epsilon the challenger overtakes the mode in it, unless constraints or
        fixed factors hold the two level.
        """
        way_back, values = self._favouring(epsilon)
        return None if values is None else way_back.model(values)

    def _favouring(self, epsilon: float) -> tuple[WayBack, Floats | None]:
        problem, neighbourhood = self._pose()
        ratios = Ratios(neighbourhood.at(neighbourhood.checked(epsilon)))
        mode, challenger, _, _ = self._challenge
        way_back = problem.rewrite.way_back()
        if challenger is None:
            return way_back, None
        return way_back, ratios.favouring(problem.picked(challenger), problem.picked(mode))

    def scores(
        self, *, time_limit: float | None = 60.0, progress: Progress | None = None
    ) -> VariableScores:
        """Compute a robustness score for each unobserved variable. See `VariableScores`."""
        deadline = Budget(time_limit).deadline
        problem, neighbourhood = self._pose()
        findings = problem.rewrite.findings
        require_precise_likelihoods(findings, "the scores need", "give a number for each state")
        return variable_scores(problem, neighbourhood, self._challenge.mode, deadline, progress)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data, with `tied` and `changed`. The witness is left out."""
        return {**super().to_dict(), "tied": self.tied}

    def view(self) -> View:
        kind = kind_of(self.perturbation)
        if self.tied and self._has_intervals:
            finding = (
                "The likelihoods alone leave the mode open: within their intervals a challenger "
                f"is at least as probable. It {self._difference()}."
            )
        elif self.tied:
            finding = (
                f"The mode is not unique: it ties with an assignment that {self._difference()}."
            )
        elif self.challenger is None and self.exact:
            finding = f"No {kind} with epsilon below {self.epsilon:.6g} changes the mode."
        elif self.challenger is None:
            finding = f"Time ran out before any {kind} was found to change the mode."
        elif self.exact:
            finding = (
                f"The mode withstands any {kind} with epsilon below {self.epsilon:.6g}.\n"
                f"There a challenger draws level, which {self._difference()}."
            )
        else:
            finding = (
                f"At epsilon {self.epsilon:.6g}, {kind} lets a challenger draw level with the "
                f"mode. It {self._difference()}.\nTime ran out, so a smaller epsilon may do."
            )
        return self._view(finding)


def map_robustness(
    model: Model,
    evidence: Evidence | None = None,
    perturbation: Perturbation = "multiplicative",
    *,
    factors: Iterable[str] | None = None,
    constraints: Iterable[Constraint] = (),
    keep_zeros: bool = False,
    rescale: bool = True,
    solver: ModeSolver = "auto",
    time_limit: float | None = 60.0,
    progress: Progress | None = None,
) -> MapRobustness:
    """Find the mode, and the least epsilon at which a perturbed model has another.

    Likelihoods are never perturbed. Where they are intervals, the mode must hold for all their
    values, and epsilon is 0 if they alone can change it.

    Parameters
    ----------
    model : MarkovRandomField or CredalNetwork
        Precise. For a credal one, see `mode_stability`.
    evidence : mapping, optional
        From each variable to its state, a list of possible states, or a likelihood for each state,
        which is a number or a pair (lower, upper).
    perturbation, factors, keep_zeros, rescale
        As in `credalnet.perturb`.
    constraints : list of Constraint
        Linear constraints that the model satisfies and every perturbed model must too, such as a
        symmetry. Each is written with ``field.entry`` or ``net.p`` and mentions one factor.
    solver : as in `credalnet.mode`
    time_limit : float
        Seconds for all the solves.
    progress : callable, optional

    Raises
    ------
    EvidenceError
        If the evidence has probability zero.
    LimitError
        If time runs out before the mode itself is proved.

    Examples
    --------
    >>> from credalnet import MarkovRandomField
    >>> field = MarkovRandomField({"A": ["on", "off"], "B": ["on", "off"]})
    >>> for scope, table in [("A", [6, 4]), (["A", "B"], [[9, 1], [2, 8]]), ("B", [5, 4])]:
    ...     _ = field.add_factor(scope, table)
    >>> map_robustness(field)
    The mode withstands any multiplicative perturbation with epsilon below 0.123761.
    There a challenger draws level, which differs in 2 of the 2 unobserved variables.
    variable  mode  challenger
    A         on    off
    B         on    off
    """
    deadline = Budget(time_limit).deadline
    neighbourhood = Neighbourhood(
        for_maximising(model), perturbation, factors, keep_zeros, rescale, constraints
    )
    graph, findings = graph_of(neighbourhood.nominal), Findings.of(model, evidence)
    return robustness_within(neighbourhood, graph, findings, solver, deadline, progress)


def robustness_within(
    neighbourhood: Neighbourhood[Any],
    graph: FactorGraph,
    findings: Findings,
    solver: ModeSolver,
    deadline: float,
    progress: Progress | None = None,
) -> MapRobustness:
    """Answer for one case, given what all cases share."""
    pose = partial(_pose, neighbourhood, graph, findings, solver)
    problem, neighbourhood = pose()
    challenge = earliest_challenge(problem, neighbourhood, deadline, progress)
    return MapRobustness(
        mode=problem.states(challenge.mode),
        challenger=None if challenge.challenger is None else problem.states(challenge.challenger),
        observed=problem.observed,
        notes=neighbourhood.notes,
        epsilon=challenge.epsilon,
        exact=challenge.proved,
        log_value=problem.log_value(challenge.mode),
        perturbation=neighbourhood.perturbation,
        solves=problem.search.solves,
        _pose=pose,
        _challenge=challenge,
        _has_intervals=not findings.is_precise,
    )


def _pose(
    neighbourhood: Neighbourhood[Any], graph: FactorGraph, findings: Findings, solver: ModeSolver
) -> _Posed:
    problem = ModeProblem(neighbourhood.model, findings, solver, graph)
    if findings.likelihoods:
        return problem, neighbourhood.extended_to(problem.rewrite.model)
    return problem, neighbourhood
