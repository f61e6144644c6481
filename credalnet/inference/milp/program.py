"""A query as a mixed integer linear program, for a solver of the user's choice.

A bound is reached at a vertex of every set, so a binary stands for each vertex. Probability flows
through the layers of `Paths`, and a node may pass it on only by the chosen vertex of its row. The
inflow is free and the outflow is 1, which turns the ratio P(event, e) / P(e) into a sum.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from credalnet._arguments import check_choice
from credalnet._results import Result, View
from credalnet.errors import CredalError, EvidenceError, LimitError
from credalnet.inference.milp.integer import Column, IntegerProgram
from credalnet.inference.milp.paths import Fork, Paths
from credalnet.inference.queries import probability, snapshot_of
from credalnet.model import CredalNetwork, Evidence
from credalnet.model.variables import states_by_position

if TYPE_CHECKING:
    import pandas as pd

_AGREEMENT = 1e-6
_MAX_SPREAD = 1e9
"""Past this ratio of the greatest to the least P(evidence), solvers' tolerances are too coarse."""


@dataclass(frozen=True, eq=False, repr=False)
class ProgramSolution(Result):
    """What a solver found.

    Attributes
    ----------
    value : float
        The probability in `witness`, computed apart from the solver.
    exact : bool
        Whether the solver proved its solution optimal, and its objective agrees with `value`.
    witness : CredalNetwork
        A compatible precise network.
    """

    value: float
    exact: bool
    witness: CredalNetwork

    def view(self) -> View:
        return View(
            "Solution of the integer program", ("value", "exact"), [(self.value, self.exact)]
        )

    def to_frame(self) -> pd.DataFrame:
        """Return the value and its exactness as one row."""
        import pandas as pd

        return pd.DataFrame({"value": [self.value], "exact": [self.exact]})


class QueryProgram:
    """The lower or upper probability of an event, as a PuLP problem whose optimum is that bound.

    Parameters
    ----------
    network : CredalNetwork
        Constraints may link rows, but not two tables that bear on the query.
    event, evidence : as in `credalnet.probability`
    side : {"lower", "upper"}

    Attributes
    ----------
    problem : pulp.LpProblem
        Solve it, or save it with its ``writeLP`` or ``writeMPS``. Its names hold only numbers:
        the binary ``v_c_j`` picks vertex j of the c-th row or block.

    Examples
    --------
    >>> net = CredalNetwork({"smoke": ["yes", "no"], "lung": ["yes", "no"]}, {"lung": ["smoke"]})
    >>> net.set_intervals("smoke", [0.4, 0.4], [0.6, 0.6])
    >>> net.set_intervals("lung", [[0.02, 0.88], [0.01, 0.97]], [[0.12, 0.98], [0.03, 0.99]])
    >>> round(QueryProgram(net, {"smoke": "yes"}, {"lung": "yes"}).solve().value, 6)
    0.307692
    """

    def __init__(
        self,
        network: CredalNetwork,
        event: Evidence,
        evidence: Evidence | None = None,
        *,
        side: Literal["lower", "upper"] = "lower",
    ) -> None:
        check_choice(side, "side", ("lower", "upper"))
        self._snapshot = snapshot = snapshot_of(network)
        self._query = event, evidence
        # Refuses impossible evidence, also in the part of the network that the paths leave out.
        probability(
            CredalNetwork.from_arrays(snapshot, snapshot.centre, snapshot.centre), *self._query
        )
        wanted = states_by_position(snapshot.variables, event, "event")
        paths = Paths(snapshot, wanted, states_by_position(snapshot.variables, evidence))
        self._choices, self._program = paths.choices, IntegerProgram(f"{side}_probability")
        self._picks = [self._add_picks(at, len(c.vertices)) for at, c in enumerate(paths.choices)]
        self._add_flow(paths, maximise=side == "upper")
        self.problem = self._program.problem

    def _add_picks(self, choice: int, count: int) -> list[Column]:
        if count == 1:
            return []
        picks = [self._program.binary(f"v_{choice}_{vertex}") for vertex in range(count)]
        self._program.require([(pick, 1.0) for pick in picks], "==", 1.0)
        return picks

    def _add_flow(self, paths: Paths, maximise: bool) -> None:
        """Add the flow, measuring each node's by its greatest value so that all lie in [0, 1]."""
        masses, least = paths.greatest_masses(), paths.least_evidence()
        if not (all(mass.all() for mass in masses) and 0 < masses[-1].sum() < _MAX_SPREAD * least):
            raise LimitError(
                "the probability of the evidence is too small, or varies too much over the "
                "compatible networks, for the tolerances of an integer program"
            )
        inflows: list[list[tuple[Column, float]]] = [
            [(self._program.continuous("start", 0, 1), 1.0)]
        ]
        for layer, forks in enumerate(paths.layers):
            after = masses[layer + 1]
            outflows: list[list[tuple[Column, float]]] = [[] for _ in after]
            for node, (fork, inflow) in enumerate(zip(forks, inflows, strict=True)):
                parts = self._split(f"{layer}_{node}", fork, inflow)
                scaled = fork.shares * masses[layer][node] / after[fork.successors]
                for part, shares in zip(parts, scaled.tolist(), strict=True):
                    totals = dict.fromkeys(fork.successors, 0.0)
                    for successor, share in zip(fork.successors, shares, strict=True):
                        totals[successor] += share
                    for successor, share in totals.items():
                        outflows[successor].append((part, share))
            inflows = outflows
        ends = [self._program.continuous(f"end_{node}") for node in range(len(inflows))]
        for end, inflow, mass in zip(ends, inflows, masses[-1].tolist(), strict=True):
            terms = [(part, share * mass / least) for part, share in inflow]
            self._program.require([*terms, (end, -1.0)], "==", 0.0)
        self._program.require([(end, 1.0) for end in ends], "==", 1.0)
        self._program.optimise(zip(ends, map(float, paths.holds), strict=True), maximise=maximise)

    def _split(self, label: str, fork: Fork, inflow: list[tuple[Column, float]]) -> list[Column]:
        """Divide a node's flow among its row's vertices, of which only the chosen may take any."""
        parts = [self._program.continuous(f"w_{label}_{j}", 0, 1) for j in range(len(fork.shares))]
        self._program.require([*inflow, *((part, -1.0) for part in parts)], "==", 0.0)
        for part, pick in zip(parts, self._picks[fork.choice], strict=False):
            self._program.require([(part, 1.0), (pick, -1.0)], "<=", 0.0)
        return parts

    def witness(self) -> CredalNetwork:
        """Return the network that the values of the problem's binaries pick, after any solve."""
        values = self._snapshot.centre.copy()
        for (entries, vertices), picks in zip(self._choices, self._picks, strict=True):
            picked = [pick.value() for pick in picks]
            if None in picked:
                raise CredalError("the problem has no solution yet; solve it first")
            values[entries] = vertices[np.argmax(picked) if picked else 0]
        return CredalNetwork.from_arrays(self._snapshot, values, values)

    def solve(self, solver: Any = None, *, time_limit: float = 60.0) -> ProgramSolution:
        """Solve with HiGHS, or with any solver of PuLP, and check the solution.

        Raises
        ------
        LimitError
            If the solver finds no usable solution in `time_limit` seconds.
        """
        found, proved = self._program.solve(solver, time_limit)
        if not found:
            raise LimitError(
                "the solver found no solution"
                + (", for lack of precision" if proved else " in time")
            )
        witness = self.witness()
        try:
            value = probability(witness, *self._query).attained_lower
        except EvidenceError:
            raise LimitError("the solver's solution rests on its tolerances alone") from None
        agrees = abs(value - self.problem.objective.value()) <= _AGREEMENT
        return ProgramSolution(value, proved and agrees, witness)
