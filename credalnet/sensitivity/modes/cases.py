"""The robustness of the mode for many cases of evidence at once."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from credalnet._parallel import Progress, run_batch
from credalnet._results import View
from credalnet.data.distinct import Cases, distinct_cases
from credalnet.errors import EvidenceError, LimitError
from credalnet.inference.batch_results import CaseResults
from credalnet.inference.budget import Budget
from credalnet.inference.map.graph import FactorGraph
from credalnet.inference.map.queries import for_maximising, graph_of
from credalnet.inference.map.search import ModeSolver, check_solver
from credalnet.model import Findings, Model
from credalnet.model.expressions import Constraint
from credalnet.model.perturbations import Neighbourhood, Perturbation
from credalnet.sensitivity.modes.robustness import MapRobustness, robustness_within

if TYPE_CHECKING:
    import pandas as pd


class RobustnessCases(CaseResults[MapRobustness]):
    """A sequence with each case's `MapRobustness`, or None for a case that has no answer.

    Its evidence is then impossible, or its mode was not proved in time.

    Attributes
    ----------
    labels : the index of the table of cases, or else the cases' positions
    notes : the model's caveats, and the columns that were not used as evidence
    """

    _ANSWER = "robustness"
    _EXACT = "Every epsilon is exact."
    _INEXACT = "Not every epsilon is proved the least. More time may prove it."

    def view(self) -> View:
        return self._view(["epsilon", "tied", "changed", "exact"], lambda r: [*_cells(r), r.exact])

    def to_frame(self) -> pd.DataFrame:
        """Return each case's epsilon, tie, number of changed variables, exactness and error."""
        return self._frame({"epsilon": float, "tied": "boolean", "changed": "Int64"}, _cells)


def _cells(result: MapRobustness) -> list[Any]:
    return [result.epsilon, result.tied, len(result.changed)]


def map_robustness_cases(
    model: Model,
    cases: Cases,
    perturbation: Perturbation = "multiplicative",
    *,
    factors: Iterable[str] | None = None,
    constraints: Iterable[Constraint] = (),
    keep_zeros: bool = False,
    rescale: bool = True,
    solver: ModeSolver = "auto",
    time_limit: float | None = 60.0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> RobustnessCases:
    """Run `map_robustness` for each case, in parallel. Cases that are alike are solved once.

    Parameters
    ----------
    cases : DataFrame, or a list of evidence
        In a table, the columns that name variables are evidence, and a gap is unobserved.
    time_limit : float
        Seconds for each case.
    n_jobs : int, optional
        As in joblib. ``joblib.parallel_config`` chooses processes or a cluster over threads.

    Examples
    --------
    >>> import credalnet as cn
    >>> field = cn.MarkovRandomField({"A": ["on", "off"], "B": ["on", "off"]})
    >>> _ = field.add_factor(["A", "B"], [[9, 1], [2, 8]])
    >>> results = map_robustness_cases(field, [{"B": "on"}, {"A": "off"}])
    >>> [round(result.epsilon, 3) for result in results]
    [0.636, 0.6]
    """
    neighbourhood = Neighbourhood(
        for_maximising(model), perturbation, factors, keep_zeros, rescale, constraints
    )
    check_solver(solver)
    Budget(time_limit)  # A bad limit is refused even if there is no case.
    distinct = distinct_cases(model.system().variables, cases)
    solve = partial(_one_case, neighbourhood, graph_of(neighbourhood.nominal), solver, time_limit)
    return RobustnessCases(
        "The least epsilon that changes each case's mode, and how many variables change",
        distinct.labels,
        (*distinct.notes, *neighbourhood.notes),
        run_batch(solve, distinct.evidence, n_jobs, progress),
        distinct.evidence_of,
    )


def _one_case(
    neighbourhood: Neighbourhood,
    graph: FactorGraph,
    solver: ModeSolver,
    time_limit: float | None,
    findings: Findings,
) -> MapRobustness | str:
    try:
        deadline = Budget(time_limit).deadline
        return robustness_within(neighbourhood, graph, findings, solver, deadline)
    except (EvidenceError, LimitError) as error:
        return str(error)
