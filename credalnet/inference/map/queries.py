"""The mode: the most probable joint state of a field or a Bayesian network, given evidence."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._jit import clock
from credalnet._results import Result, View
from credalnet.errors import CredalError, EvidenceError, LimitError, ModelError, list_names
from credalnet.inference.map.graph import FactorGraph
from credalnet.inference.map.search import ModeSearch, Solver
from credalnet.model import Model, Snapshot
from credalnet.model.base import check_model
from credalnet.model.variables import Evidence, states_by_name, states_by_position

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Mode(Result, Mapping[str, str]):
    """A mapping from every variable, observed or not, to its state in a most probable assignment.

    Attributes
    ----------
    log_value : float
        The natural log of the product of the factors. For a network, that of the joint probability.
    exact : bool
        Whether the assignment is proved best. If not, time ran out and it is the best one found.
    """

    _states: Mapping[str, str]
    log_value: float
    exact: bool

    def __getitem__(self, name: str) -> str:
        return self._states[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._states)

    def __len__(self) -> int:
        return len(self._states)

    def view(self) -> View:
        title = "The mode" if self.exact else "The best assignment found in time, not proved a mode"
        rows = list(self._states.items())
        return View(f"{title} (log value {self.log_value:.6g})", ("variable", "state"), rows)

    def to_frame(self) -> pd.DataFrame:
        """Return the state of each variable."""
        import pandas as pd

        return pd.DataFrame({"state": self._states}).rename_axis("variable")


def mode(
    model: Model,
    evidence: Evidence | None = None,
    *,
    solver: Solver = "auto",
    time_limit: float = 60.0,
) -> Mode:
    """Find a most probable joint state of all the variables (the MAP or MPE assignment).

    Parameters
    ----------
    model : MarkovRandomField or CredalNetwork
        Precise.
    evidence : mapping from variable to a state or a list of possible states, optional
    solver : {"auto", "elimination", "highs", "toulbar2"} or a solver of PuLP
        By default, states are ruled out by a bound, and the rest is solved by elimination if its
        tables are small, else by toulbar2 if it is installed and quick, else by HiGHS.
    time_limit : float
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
    deadline = deadline_after(time_limit)
    check_model(model)
    sets = model.snapshot()
    if not sets.is_precise:
        raise ModelError(
            "the mode needs a precise model, and this one holds sets; "
            "credalnet.sensitivity.mode_stability tells whether all its members share a mode"
        )
    problem = ModeProblem(sets, graph_of(sets), evidence, solver)
    assignment, proved = problem.solve(deadline)
    return Mode(problem.states(assignment), problem.log_value(assignment), proved)


def deadline_after(time_limit: float | None) -> float:
    """Turn a user's time limit into a reading of `clock`."""
    if time_limit is None:
        return np.inf
    if not (isinstance(time_limit, Real) and float(time_limit) >= 0):
        raise CredalError(f"time_limit must be a number of seconds, not {time_limit!r}")
    return clock() + float(time_limit)


def graph_of(sets: Snapshot) -> FactorGraph:
    """Number a model's variables as declared."""
    number = {name: at for at, name in enumerate(sets.declared)}
    return FactorGraph.of(
        [len(sets.variables[name].states) for name in sets.declared],
        [[number[axis.name] for axis in heading.axes] for heading in sets.headings.values()],
    )


class ModeProblem:
    """A model under evidence. Assignments number only the states that the evidence allows.

    Attributes
    ----------
    search : ModeSearch
    entries : shape (allowed entries,)
        Where the model's flat arrays hold each entry of the search's graph.
    weights : shape (allowed entries,)
        The logs of those entries, at the centre of the sets.
    evidence : mapping from each variable with evidence to its possible states
    observed : frozenset of the variables that the evidence fixes
    """

    def __init__(
        self, sets: Snapshot, graph: FactorGraph, evidence: Evidence | None, solver: Solver
    ) -> None:
        positions = states_by_position(sets.variables, evidence)
        first = dict(zip(sets.declared, graph.state_start.tolist(), strict=False))
        allowed = np.ones(graph.state_start[-1], bool)
        for name, kept in positions.items():
            flags = allowed[first[name] :][: len(sets.variables[name].states)]
            flags[:] = False
            flags[kept] = True
        self._variables = {name: sets.variables[name] for name in sets.declared}
        self.evidence = states_by_name(sets.variables, positions)
        self._restriction = graph.restricted(allowed)
        self.observed = frozenset(name for name, kept in self.evidence.items() if len(kept) == 1)
        self.search = ModeSearch(self._restriction.graph, solver)
        self.entries = self._restriction.entries
        with np.errstate(divide="ignore"):
            self.weights: Floats = np.log(sets.centre[self.entries])

    def solve(self, deadline: float) -> tuple[Ints, bool]:
        """Return the best assignment found, and whether it is proved a mode."""
        assignment, proved = self.search.best(self.weights, deadline)
        if assignment is not None:
            return assignment, proved
        if not proved:
            raise LimitError("no possible assignment was found in time; raise the time limit")
        if not self.evidence:
            raise ModelError("the factors give every assignment the weight zero")
        stated = list_names(
            f"{name}={' or '.join(states)}" for name, states in self.evidence.items()
        )
        raise EvidenceError(f"the evidence is impossible: {stated}")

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
        """Name an assignment's states."""
        positions = self._restriction.lift(assignment).tolist()
        pairs = zip(self._variables.values(), positions, strict=True)
        return {variable.name: variable.states[at] for variable, at in pairs}
