"""The mode: the most probable joint state of a field or a Bayesian network, given evidence."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from credalnet._arguments import as_count
from credalnet._arrays import Ints, log
from credalnet._results import Keyed, View
from credalnet.errors import CredalError, EvidenceError, LimitError, ModelError, list_names
from credalnet.inference.map.graph import FactorGraph
from credalnet.inference.map.marginal.explanations import Explanation, best_explanations
from credalnet.inference.map.search import ModeSearch, ModeSolver
from credalnet.inference.solver import Options
from credalnet.inference.targets import Targets
from credalnet.model import CredalNetwork, Evidence, Findings, Model, Rewrite, Snapshot
from credalnet.model.base import SomeModel, check_model
from credalnet.model.constructs.gates import NoisyMax

if TYPE_CHECKING:
    import pandas as pd

MAX_EXPLANATIONS = 100_000

_WIDE_EFFECT = 2**18


@dataclass(frozen=True, eq=False, repr=False)
class Mode(Keyed[str, str]):
    """A mapping from each variable to its state in a most probable assignment.

    It holds the `variables` that were asked about, or else all, observed or not.

    Attributes
    ----------
    log_value : float
        The natural log of the product of the factors, summed over any other variables. For a
        network, that of the probability of the assignment and the evidence. Likelihoods count as
        further factors, scaled down if one is above 1.
    exact : bool
        Whether the assignment, and any further explanations, are proved best. If not, time ran out
        and they are the best ones found.
    notes : tuple of str
        The model's caveats.
    explanations : tuple
        If `variables` or `top` was given: the best joint states. Each has its ``states``, its
        posterior ``probability`` and its ``log_value``.
    """

    _items: Mapping[str, str]
    log_value: float
    exact: bool
    notes: tuple[str, ...] = ()
    explanations: tuple[Explanation, ...] = ()

    def view(self) -> View:
        if self.explanations:
            title = "The most probable explanations"
            rows = [[*each.states.values(), each.probability] for each in self.explanations]
            late = "Time ran out: others may be more probable than the last."
            remarks = self.notes if self.exact else [late, *self.notes]
            return View(title, [*self, "probability"], rows, remarks)
        title = "The mode" if self.exact else "The best assignment found in time, not proved a mode"
        title = f"{title} (log value {self.log_value:.6g})"
        return View(title, ("variable", "state"), list(self._items.items()), self.notes)

    def to_dict(self) -> dict[str, Any]:
        """Return the states as `mode`, with the other attributes."""
        return {"mode": dict(self._items), **super().to_dict()}

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each explanation, or if there are none the state of each variable."""
        import pandas as pd

        if not self.explanations:
            return pd.DataFrame({"state": self._items}).rename_axis("variable")
        view = self.view()
        ranks = pd.RangeIndex(1, len(view.rows) + 1, name="rank")
        return pd.DataFrame(list(view.rows), ranks, list(view.header))


def mode(
    model: Model,
    evidence: Evidence | None = None,
    *,
    variables: str | Sequence[str] | None = None,
    top: int | None = None,
    solver: ModeSolver = "auto",
    time_limit: float | None = 60.0,
) -> Mode:
    """Find a most probable joint state of all the variables (MPE), or of some (marginal MAP).

    Parameters
    ----------
    model : MarkovRandomField or CredalNetwork
        Precise.
    evidence : mapping, optional
        From each variable to its state, a list of possible states, or a likelihood for each state.
    variables : names, optional
        The variables to explain. All others are summed out.
    top : int, optional
        How many explanations to list, the likeliest first. Impossible ones are left out.
    solver : {"auto", "elimination", "highs", "toulbar2"} or a solver of PuLP
        By default, states are ruled out by a bound, and the rest is solved by elimination if its
        tables are small. Otherwise a local search goes first, then toulbar2 if it is installed,
        and then HiGHS. With `variables` or `top` there is no choice of solver.
    time_limit : float or None
        Seconds, after which the best assignment found is returned, marked as not exact.

    Raises
    ------
    EvidenceError
        If the evidence has probability zero.
    LimitError
        If time runs out before any possible assignment is found. With `variables` or `top`, if
        the model is too wide for the probability of the evidence to be computed.

    Examples
    --------
    >>> import credalnet as cn
    >>> field = cn.MarkovRandomField({"A": ["on", "off"], "B": ["on", "off"]})
    >>> _ = field.add_factor(["A", "B"], [[9, 1], [7, 8]])
    >>> mode(field)["A"], mode(field, {"B": "off"})["A"]
    ('on', 'off')
    >>> mode(field, variables=["A"], top=2)
    The most probable explanations
    A    probability
    off  0.6
    on   0.4
    """
    limits = Options(time_limit=time_limit).start()
    check_model(model)
    if isinstance(model, CredalNetwork) and model.decisions:
        raise ModelError(
            f"the mode depends on the policy for {list_names(model.decisions)}; "
            "fix each decision with credalnet.intervene"
        )
    advice = "credalnet.sensitivity.mode_stability tells whether they all share a mode"
    if is_marginal := variables is not None or top is not None:
        advice = "credalnet.decide finds the joint states of a network that no other beats"
    if not model.expanded().snapshot().is_precise:
        raise ModelError(f"the mode needs a precise model, and this one stands for many; {advice}")
    findings = Findings.of(model, evidence)
    require_precise_likelihoods(findings, "the mode needs", advice)
    if not is_marginal and (solver != "auto" or not _has_wide_effect(model)):
        problem = ModeProblem(model, findings, solver)
        assignment, proved = problem.solve(limits.deadline)
        return Mode(problem.states(assignment), problem.log_value(assignment), proved, model.notes)
    if solver != "auto":
        raise CredalError("`solver` cannot go with `variables` or `top`, which need sums")
    targets = Targets.of(model, model.variables if variables is None else variables).names
    count = 1 if top is None else as_count(top, "top", 1, MAX_EXPLANATIONS)
    found, proved = best_explanations(Rewrite(model, findings), targets, count, limits)
    if not found:
        raise _impossible(findings)
    listed = tuple(found) if is_marginal else ()
    return Mode(found[0].states, found[0].log_value, proved, model.notes, listed)


def _has_wide_effect(model: Model) -> bool:
    """Whether a noisy effect is better summed over its causes' helpers than written out."""
    variables = model.system().variables.values()
    return any(isinstance(each, NoisyMax) and each.size > _WIDE_EFFECT for each in variables)


def require_precise_likelihoods(findings: Findings, subject: str, advice: str) -> None:
    """Refuse interval likelihoods, for an answer that is about one distribution."""
    for name, (lower, upper) in findings.likelihoods.items():
        if (lower < upper).any():
            raise ModelError(
                f"{subject} one likelihood for each state, and those of {name!r} are "
                f"intervals, which stand for many distributions; {advice}"
            )


def _impossible(findings: Findings) -> CredalError:
    if not findings:
        return ModelError("the factors give every assignment the weight zero")
    return EvidenceError(f"the evidence is impossible: {findings}")


def for_maximising(model: SomeModel) -> SomeModel:
    """Return the same model with no helper that would have to be summed out. A gate has none."""
    if not isinstance(model, CredalNetwork) or model.system().tables.keys() <= {*model.variables}:
        return model
    return cast(SomeModel, model.tabulated(keep_gates=True))


def graph_of(sets: Snapshot) -> FactorGraph:
    """Number a model's variables as declared."""
    number = {name: at for at, name in enumerate(sets.declared)}
    return FactorGraph.of(
        [len(sets.variables[name].states) for name in sets.declared],
        [[number[axis.name] for axis in heading.axes] for heading in sets.headings.values()],
    )


class ModeProblem:
    """A model under evidence. Assignments number only the states that the evidence allows.

    Many problems on one model can share its `graph`, and with it their plans.

    Attributes
    ----------
    rewrite : Rewrite
        Its plain model has a table for each likelihood. All flat arrays are that model's.
    sets : Snapshot
    search : ModeSearch
    entries : shape (allowed entries,)
        Where the flat arrays hold each entry of the search's graph.
    weights : shape (allowed entries,)
        The logs of those entries, at the centre of the sets.
    observed : frozenset of the user's variables that the evidence fixes
    """

    def __init__(
        self,
        model: Any,
        evidence: Evidence | Findings | None,
        solver: ModeSolver,
        graph: FactorGraph | None = None,
    ) -> None:
        self.rewrite: Rewrite[Any] = Rewrite(for_maximising(model), evidence)
        self.sets: Snapshot = self.rewrite.model.snapshot()
        sets, findings = self.sets, self.rewrite.findings
        if graph is None or findings.likelihoods:
            graph = graph_of(sets)
        first = dict(zip(sets.declared, graph.state_start.tolist(), strict=False))
        allowed = np.ones(graph.state_start[-1], bool)
        for name, kept in self.rewrite.observed.items():
            flags = allowed[first[name] :][: len(sets.variables[name].states)]
            flags[:] = False
            flags[list(kept)] = True
        self._restriction = graph.restricted(allowed)
        self.observed = frozenset(n for n, kept in findings.observed.items() if len(kept) == 1)
        self.search = ModeSearch(self._restriction.graph, solver)
        self.entries = self._restriction.entries
        self.weights = log(sets.centre[self.entries])

    def solve(self, deadline: float) -> tuple[Ints, bool]:
        """Return the best assignment found, and whether it is proved a mode."""
        assignment, proved = self.search.best(self.weights, deadline)
        if assignment is not None:
            return assignment, proved
        if not proved:
            raise LimitError("no possible assignment was found in time; raise the time limit")
        raise _impossible(self.rewrite.findings)

    def proved_mode(self, deadline: float) -> Ints:
        """Return a mode, or raise an error if time runs out."""
        assignment, proved = self.solve(deadline)
        if not proved:
            raise LimitError("the mode was not proved in time; raise the time limit")
        return assignment

    def picked(self, assignment: Ints) -> Ints:
        """Return where the model's flat arrays hold each factor's entry for an assignment."""
        return self.entries[self.search.graph.entries(assignment)]

    def log_value(self, assignment: Ints) -> float:
        return self.search.graph.score(self.weights, assignment)

    def states(self, assignment: Ints) -> dict[str, str]:
        """Name the states of the user's variables in an assignment."""
        pairs = zip(self.sets.declared, self._restriction.lift(assignment).tolist(), strict=True)
        return self.rewrite.own({name: self.sets.variables[name].states[at] for name, at in pairs})
