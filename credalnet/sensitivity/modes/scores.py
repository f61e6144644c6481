"""How firmly the mode fixes each single variable."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from credalnet._arrays import Ints
from credalnet._parallel import Progress
from credalnet._results import Keyed, View, figure, plain
from credalnet.inference.map.queries import ModeProblem
from credalnet.model.perturbations import Neighbourhood
from credalnet.sensitivity.modes.challenge import TIE

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class VariableScores(Keyed[str, float]):
    """A mapping from each unobserved variable to its score, from 0 (a tie) to 1 (never changes).

    The score is the least epsilon for which scaling the entries of the perturbed factors *that
    contain the variable* by ``1 ± epsilon`` gives it another state in a mode. It is
    ``tanh(regret / (2 * number of those factors))``. It is defined so whatever the perturbation
    and constraints, and treats a network's tables as factors, whose rows need not sum to 1.

    Attributes
    ----------
    states : mapping from each of the variables to its state in the mode
    regrets : mapping from each to the log value that the best assignment with another state loses
    unproved : frozenset of str
        The variables for which time ran out. Their regrets and scores are upper bounds.
    """

    _items: Mapping[str, float]
    states: Mapping[str, str]
    regrets: Mapping[str, float]
    unproved: frozenset[str]

    @property
    def exact(self) -> bool:
        """Whether every score is proved."""
        return not self.unproved

    def view(self) -> View:
        rows = [
            (name, self.states[name], f"{'at most ' * (name in self.unproved)}{figure(self[name])}")
            for name in sorted(self, key=self.__getitem__)
        ]
        title = "How far the factors around each variable must be scaled to change its state"
        return View(title, ("variable", "mode", "score"), rows)

    def to_dict(self) -> dict[str, Any]:
        """Return `scores` and `regrets` by variable, and the names of the `unproved_scores`."""
        unproved = [name for name in self if name in self.unproved]
        return {"scores": dict(self), "regrets": plain(self.regrets), "unproved_scores": unproved}

    def to_frame(self) -> pd.DataFrame:
        """Return each variable's state, score and regret, and whether those are exact."""
        import pandas as pd

        exact = {name: name not in self.unproved for name in self}
        columns = {"mode": self.states, "score": self._items, "regret": self.regrets}
        return pd.DataFrame({**columns, "exact": exact}).rename_axis("variable")


def variable_scores(
    problem: ModeProblem,
    neighbourhood: Neighbourhood,
    mode: Ints,
    deadline: float,
    progress: Progress | None,
) -> VariableScores:
    """Score all variables by two sweeps of elimination, or else by one solve for each."""
    graph = problem.search.graph
    regrets, proved = problem.search.regrets(problem.weights, mode, deadline, progress)
    regrets[regrets <= TIE] = 0.0
    degrees = np.bincount(
        graph.slot_variable, neighbourhood.perturbed[graph.slot_factor], len(mode)
    )
    scores = np.where(degrees > 0, np.tanh(regrets / (2 * np.maximum(degrees, 1))), regrets > 0)
    states = problem.states(mode)
    number = {name: at for at, name in enumerate(problem.sets.declared)}
    hidden = {name: number[name] for name in states if name not in problem.observed}
    return VariableScores(
        {name: float(scores[at]) for name, at in hidden.items()},
        {name: states[name] for name in hidden},
        {name: float(regrets[at]) for name, at in hidden.items()},
        frozenset(name for name, at in hidden.items() if not proved[at]),
    )
