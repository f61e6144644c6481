"""One query or decision for each case of a table, in parallel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from credalnet._parallel import Progress, run_batch, worker_count
from credalnet.data.distinct import Cases, distinct_cases
from credalnet.errors import (
    EvidenceError,
    LimitError,
)
from credalnet.inference.batch_results import DecisionCases, PosteriorCases
from credalnet.inference.bounds.context import Limits
from credalnet.inference.decisions.deciding import DecisionRule
from credalnet.inference.decisions.results import spoken
from credalnet.inference.decisions.utilities import Utility
from credalnet.inference.queries import bound_states, posterior_of
from credalnet.inference.results import Found, Question
from credalnet.inference.solver import (
    MEMORY_LIMIT,
    TIME_LIMIT,
    TOL,
    Options,
    Solver,
    solver_for,
)
from credalnet.inference.targets import Target, Targets
from credalnet.model import CredalNetwork, Rewrite
from credalnet.model.network import as_network

Solve: TypeAlias = Callable[[Any, Options, Limits], Any]


def query_cases(
    network: CredalNetwork,
    target: Target,
    cases: Cases,
    *,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> PosteriorCases:
    """Run `query` for each case. Equal cases are solved once.

    A case whose evidence is impossible, or whose query is too wide, gets None and an entry in
    the result's `errors`.

    Parameters
    ----------
    cases : DataFrame, or a list of evidence
        In a table, the columns that name variables are evidence, and a gap is unobserved.
        A target's own column is not used, so labelled data can be passed as they are.
    time_limit, memory_limit
        For each case.
    n_jobs : int, optional
        As in joblib. ``joblib.parallel_config`` chooses processes or a cluster over threads.
    progress : callable, optional
        Called with the number of distinct cases done and their total.

    Examples
    --------
    >>> net = CredalNetwork({"ill": ["yes", "no"], "test": ["pos", "neg"]}, {"test": ["ill"]})
    >>> net.set_intervals("ill", [0.25, 0.5], [0.5, 0.75])
    >>> net.set_table("test", [[0.9, 0.1], [0.3, 0.7]])
    >>> results = query_cases(net, "ill", [{"test": "pos"}, {}])
    >>> [round(result["yes"].upper, 4) for result in results]
    [0.75, 0.5]
    """
    options = Options(tol, time_limit, memory_limit)
    targets = Targets.of(as_network(network), target)
    targets.check_size()
    distinct = distinct_cases(network.system().variables, cases, targets.names)
    job = _Job(options, _bound_states)
    questions = [
        Question.of(Rewrite(network, each, with_statements=True), targets.names)
        for each in distinct.evidence
    ]
    return PosteriorCases(
        f"P({targets.label} | each case)",
        distinct.labels,
        (*distinct.notes, *network.notes),
        job.run(questions, partial(posterior_of, targets=targets), n_jobs, progress),
        distinct.evidence_of,
        tuple(targets.states()),
    )


def decide_cases(
    network: CredalNetwork,
    target: Target,
    cases: Cases,
    *,
    utility: Utility | None = None,
    criterion: str = "maximality",
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> DecisionCases:
    """Run `decide` for each case. The other arguments are as in `query_cases`.

    Examples
    --------
    >>> net = CredalNetwork({"ill": ["yes", "no"], "test": ["pos", "neg"]}, {"test": ["ill"]})
    >>> net.set_intervals("ill", [0.2, 0.5], [0.5, 0.8])
    >>> net.set_table("test", [[0.9, 0.1], [0.3, 0.7]])
    >>> [each.options for each in decide_cases(net, "ill", [{"test": "pos"}, {"test": "neg"}])]
    [('yes', 'no'), ('no',)]
    """
    options = Options(0.0, time_limit, memory_limit)
    rule = DecisionRule.checked(as_network(network), target, utility, criterion)
    distinct = distinct_cases(network.system().variables, cases, rule.targets.names)
    job = _Job(options, rule.apply)
    questions = [
        rule.question(Rewrite(network, each, with_statements=True)) for each in distinct.evidence
    ]
    return DecisionCases(
        f"{rule.targets.label} | each case, by {spoken(rule.criterion)}",
        distinct.labels,
        (*distinct.notes, *network.notes),
        job.run(questions, rule.decision, n_jobs, progress),
        distinct.evidence_of,
        rule.candidates,
    )


def _bound_states(question: Question, options: Options, limits: Limits) -> list[Found]:
    return bound_states(solver_for(question, options, limits, Solver))


@dataclass
class _Job:
    """What a worker needs for any case. It sends back bare numbers, and no network."""

    options: Options
    solve: Solve
    is_over: bool = False

    def run(
        self,
        questions: Sequence[Any],
        name_answer: Callable[[Any, Any], Any],
        n_jobs: int | None,
        progress: Progress | None,
    ) -> list[Any]:
        """Return an answer, or else the reason for none, for each case."""
        if worker_count(n_jobs) > 1:
            self.options = replace(self.options, threads=1)
        try:
            outcomes = run_batch(self._one_case, questions, n_jobs, progress)
        finally:
            self.is_over = True  # Ctrl-C reaches only this thread.
        return [
            outcome if isinstance(outcome, str) else name_answer(question, outcome)
            for question, outcome in zip(questions, outcomes, strict=True)
        ]

    def _one_case(self, question: Any) -> Any:
        self._stop_if_over()
        options = replace(self.options, watch=self._stop_if_over)
        try:
            return self.solve(question, options, options.start())
        except (EvidenceError, LimitError) as error:
            return str(error)

    def _stop_if_over(self, *_: float) -> None:
        if self.is_over:
            raise CancelledError
