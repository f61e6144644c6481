"""A query as a mixed integer linear program, for a solver of the user's choice.

A bound is reached at a vertex of every set, so a binary stands for each vertex. Probability flows
through the layers of `Paths`, and a node may pass it on only by the chosen vertex of its row. The
inflow is free and the outflow is 1, which turns the ratio P(event, e) / P(e) into a sum.
"""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from credalnet._arguments import check_choice
from credalnet._arrays import Floats
from credalnet._results import Result, View, figure
from credalnet.errors import CredalError, EvidenceError, LimitError
from credalnet.inference.bounds.bracket import exact_gap
from credalnet.inference.budget import Budget
from credalnet.inference.milp.integer import Column, IntegerProgram
from credalnet.inference.milp.paths import Fork, Paths
from credalnet.inference.queries import probability, rewrite_of
from credalnet.inference.results import Question, Witness
from credalnet.inference.solver import TOL, Options, Solver
from credalnet.model import CredalNetwork, Evidence
from credalnet.model.evidence import Findings
from credalnet.model.variables import Event

_SOLVER_SHARE = 0.8
"""The share of the time limit that the solver gets. The rest is kept for checking its answer."""

_MAX_SPREAD = 1e9
"""Past this ratio of the greatest to the least P(evidence), solvers' tolerances are too coarse."""


@dataclass(frozen=True, eq=False, repr=False)
class ProgramSolution(Result):
    """What a solver found, after the engine has checked it.

    Attributes
    ----------
    value : float
        The probability in `witness`.
    exact : bool
        Whether `value` meets `bound`. The solver's own claim to be optimal does not count.
    witness : CredalNetwork
        A compatible precise network. It is the solver's, unless the engine found a better one.
    bound : float
        The bound that the engine guarantees.
    solver_value : float
        The probability in the solver's network.
    evidence : mapping
        The evidence, with the likelihoods that go with `witness`.
    """

    value: float
    exact: bool
    witness: CredalNetwork = field(repr=False)
    bound: float
    solver_value: float
    evidence: dict[str, Any]

    def view(self) -> View:
        remarks = []
        if self.solver_value != self.value:
            remarks += [
                f"The solver reached only {figure(self.solver_value)}; the engine did better."
            ]
        if not self.exact:
            remarks += [f"The bound lies between this value and {figure(self.bound)}."]
        rows = [(self.value, self.exact)]
        return View("Solution of the integer program", ("value", "exact"), rows, remarks)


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
        Solve it, or save it with ``writeLP(path)`` or ``writeMPS(path, with_objsense=True)``.
        Its names hold only numbers: the binary ``v_c_j`` picks vertex j of the c-th row or block.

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
        event: Event,
        evidence: Evidence | None = None,
        *,
        side: Literal["lower", "upper"] = "lower",
    ) -> None:
        check_choice(side, "side", ("lower", "upper"))
        rewrite = rewrite_of(network, evidence)
        wanted = Findings.of_event(network, event)
        self._plain_query = wanted.by_name(), rewrite.evidence
        targets, indicator = rewrite.indicator(wanted.observed)
        self._sign = 1.0 if side == "lower" else -1.0
        self._question, self._gamble = Question.of(rewrite, targets), self._sign * indicator
        # Refuses impossible evidence, also in the part of the network that the paths leave out.
        Solver(self._question, Options(), Options().start())
        paths = Paths(self._question.snapshot, wanted.observed, self._question.observed)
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
        return self._question.back.network(self._picked())

    def _picked(self) -> Floats:
        """Return all the entries of the plain network, at the vertices that the binaries pick."""
        values = self._question.snapshot.centre.copy()
        for (entries, vertices), picks in zip(self._choices, self._picks, strict=True):
            picked = [pick.value() for pick in picks]
            if None in picked:
                raise CredalError("the problem has no solution yet; solve it first")
            values[entries] = vertices[np.argmax(picked) if picked else 0]
        return values

    def solve(self, solver: Any = None, *, time_limit: float | None = 60.0) -> ProgramSolution:
        """Solve with HiGHS, or with any solver of PuLP, and check the solution with the engine.

        A solver's tolerances can hide a better network, so its word alone makes nothing exact.

        Parameters
        ----------
        solver : pulp.LpSolver, optional
        time_limit : float or None
            Seconds for the solver and the check together. None sets no limit.

        Raises
        ------
        LimitError
            If the solver finds no usable solution, for lack of time or of precision.
        CredalError
            If the solver fails. The message has its reason.
        """
        budget = Budget(time_limit)
        self._run(solver, _SOLVER_SHARE * budget.left)
        flat = self._picked()
        try:
            plain = CredalNetwork.from_arrays(self._question.snapshot, flat, flat)
            value = solver_value = probability(plain, *self._plain_query).attained_lower
        except EvidenceError:
            raise LimitError("the solver's solution rests on its tolerances alone") from None
        options = Options(TOL / 2, budget.left)
        (found,) = Solver(self._question, options, options.start()).search([self._gamble])
        if self._sign * value - found.attained > exact_gap(value, TOL) / 2:
            value, flat = self._sign * found.attained, Witness(self._question, found.entries).flat
        exact = self._sign * value - found.guaranteed <= exact_gap(value, TOL)
        bound, back = self._sign * found.guaranteed + 0.0, self._question.back
        return ProgramSolution(
            value, exact, back.network(flat), bound, solver_value, back.evidence(flat)
        )

    def _run(self, solver: Any, seconds: float) -> None:
        """Leave a solution in the problem's columns, or say why there is none."""
        started = time.perf_counter()
        found, proved = self._program.solve(solver, seconds)
        if found:
            return
        if proved:
            raise LimitError("the solver found no solution, for lack of precision")
        # Some solvers tell a time-out from a failure only by when it comes.
        seconds = min(seconds, getattr(solver, "timeLimit", None) or seconds)
        if "time" in self._program.status or time.perf_counter() - started >= seconds:
            raise LimitError("the solver found no solution in time")
        raise CredalError(f"the solver failed, with the status {self._program.status!r}")
