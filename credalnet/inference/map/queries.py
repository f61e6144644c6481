"""The mode: the most probable joint state of a field or a Bayesian network, given evidence."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._results import Result, View
from credalnet.errors import EvidenceError, LimitError, ModelError
from credalnet.inference.budget import Budget
from credalnet.inference.map.graph import FactorGraph
from credalnet.inference.map.search import ModeSearch, ModeSolver
from credalnet.model import Evidence, Findings, Model, Rewrite, Snapshot
from credalnet.model.base import check_model

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Mode(Result, Mapping[str, str]):
    """A mapping from every variable, observed or not, to its state in a most probable assignment.

    Attributes
    ----------
    log_value : float
        The natural log of the product of the factors. For a network, that of the joint probability.
        Likelihoods count as further factors, scaled down if one is above 1.
    exact : bool
        Whether the assignment is proved best. If not, time ran out and it is the best one found.
    notes : tuple of str
        The model's caveats.
    """

    _states: Mapping[str, str]
    log_value: float
    exact: bool
    notes: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> str:
        return self._states[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._states)

    def __len__(self) -> int:
        return len(self._states)

    def view(self) -> View:
        title = "The mode" if self.exact else "The best assignment found in time, not proved a mode"
        rows = list(self._states.items())
        return View(
            f"{title} (log value {self.log_value:.6g})", ("variable", "state"), rows, self.notes
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the states as `mode`, with the other attributes."""
        return {"mode": dict(self._states), **super().to_dict()}

    def to_frame(self) -> pd.DataFrame:
        """Return the state of each variable."""
        import pandas as pd

        return pd.DataFrame({"state": self._states}).rename_axis("variable")


def mode(
    model: Model,
    evidence: Evidence | None = None,
    *,
    solver: ModeSolver = "auto",
    time_limit: float | None = 60.0,
) -> Mode:
    """Find a most probable joint state of all the variables (the MAP or MPE assignment).

    Parameters
    ----------
    model : MarkovRandomField or CredalNetwork
        Precise.
    evidence : mapping, optional
        From each variable to its state, a list of possible states, or a likelihood for each state.
    solver : {"auto", "elimination", "highs", "toulbar2"} or a solver of PuLP
        By default, states are ruled out by a bound, and the rest is solved by elimination if its
        tables are small. Otherwise a local search goes first, then toulbar2 if it is installed,
        and then HiGHS.
    time_limit : float or None
        Seconds, after which the best assignment found is returned, marked as not exact.

    Raises
    ------
    EvidenceError
        If the evidence has probability zero.
    LimitError
        If time runs out before any possible assignment is found.

    Examples
    --------
    >>> import credalnet as cn
    >>> field = cn.MarkovRandomField({"A": ["on", "off"], "B": ["on", "off"]})
    >>> _ = field.add_factor(["A", "B"], [[9, 1], [2, 8]])
    >>> mode(field)["A"], mode(field, {"B": "off"})["A"]
    ('on', 'off')
    """
    deadline = Budget(time_limit).deadline
    check_model(model)
    if not model.snapshot().is_precise:
        raise ModelError(
            "the mode needs a precise model, and this one holds sets; "
            "credalnet.sensitivity.mode_stability tells whether all its members share a mode"
        )
    problem = ModeProblem(model, evidence, solver)
    problem.require_precise_likelihoods(
        "the mode needs",
        "credalnet.sensitivity.mode_stability tells whether all such likelihoods give one mode",
    )
    assignment, proved = problem.solve(deadline)
    return Mode(problem.states(assignment), problem.log_value(assignment), proved, model.notes)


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
        self.rewrite: Rewrite[Any] = Rewrite(model, evidence)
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
        with np.errstate(divide="ignore"):
            self.weights: Floats = np.log(sets.centre[self.entries])

    def require_precise_likelihoods(self, subject: str, advice: str) -> None:
        """Refuse interval likelihoods, for an answer that is about one distribution."""
        for name, (lower, upper) in self.rewrite.findings.likelihoods.items():
            if (lower < upper).any():
                raise ModelError(
                    f"{subject} one likelihood for each state, and those of {name!r} are "
                    f"intervals, which stand for many distributions; {advice}"
                )

    def solve(self, deadline: float) -> tuple[Ints, bool]:
        """Return the best assignment found, and whether it is proved a mode."""
        assignment, proved = self.search.best(self.weights, deadline)
        if assignment is not None:
            return assignment, proved
        if not proved:
            raise LimitError("no possible assignment was found in time; raise the time limit")
        if not self.rewrite.findings:
            raise ModelError("the factors give every assignment the weight zero")
        raise EvidenceError(f"the evidence is impossible: {self.rewrite.findings}")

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
