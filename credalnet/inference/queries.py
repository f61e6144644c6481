"""Bounds on probabilities and expectations."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet.errors import CredalError, ModelError
from credalnet.inference.bounds.bracket import exact_gap
from credalnet.inference.bounds.context import Limits
from credalnet.inference.budget import Budget
from credalnet.inference.results import Bounds, Found, LowerBound, Posterior, Question, State
from credalnet.inference.solver import (
    MEMORY_LIMIT,
    TIME_LIMIT,
    TOL,
    Options,
    Solver,
    solver_for,
)
from credalnet.inference.targets import Target, Targets
from credalnet.model import CredalNetwork, Event, Evidence, Findings, Rewrite
from credalnet.model.evidence import HasVariables
from credalnet.model.labels import as_numbers, by_label
from credalnet.model.network import as_network

_ROUNDING = 1e-12


def probability(
    network: CredalNetwork,
    event: Event,
    evidence: Evidence | None = None,
    *,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> Bounds:
    """Bound the probability of an event over all compatible networks that allow the evidence.

    Parameters
    ----------
    network : CredalNetwork
    event : mapping from variable to a state, or to several states for "any of these"
    evidence : mapping like `event`, optional
        A variable may also have likelihoods, as in ``{"xray": {"yes": 0.8, "no": (0.1, 0.2)}}``.
    tol : float
        The gap between a guaranteed and an attained value at which a bound counts as exact.
        Below 0.005 the two must also agree to three significant digits.
    time_limit : float or None
        Seconds for the whole call. When they are up, the bracket so far is returned.
    memory_limit : float
        Bytes. A query that needs more gets a looser bracket, or is refused.
    progress : callable, optional
        Called during long work with the number of bounds settled and their total.

    Raises
    ------
    EvidenceError
        If every compatible network gives the evidence probability 0.
    LimitError
        If even one precise network cannot be evaluated within the memory limit.

    Examples
    --------
    >>> net = CredalNetwork({"smoke": ["yes", "no"], "lung": ["yes", "no"]}, {"lung": ["smoke"]})
    >>> net.set_intervals("smoke", [0.4, 0.4], [0.6, 0.6])
    >>> net.set_intervals("lung", [[0.02, 0.88], [0.01, 0.97]], [[0.12, 0.98], [0.03, 0.99]])
    >>> probability(net, {"smoke": "yes"}, {"lung": "yes"})
    P(smoke=yes | lung=yes)
    lower     upper
    0.307692  0.947368
    The bounds are exact.
    """
    options = Options(tol, time_limit, memory_limit)
    limits, rewrite = options.start(), rewrite_of(network, evidence, with_statements=True)
    return bound_event(rewrite, Findings.of_event(network, event), options, limits, progress)


def bound_event(
    rewrite: Rewrite[CredalNetwork],
    event: Findings,
    options: Options,
    limits: Limits,
    progress: Progress | None,
) -> Bounds:
    """Do the work of `probability`, on a network that may have been rewritten further."""
    targets, indicator = rewrite.indicator(event.observed)
    subject = f"P({rewrite.findings.given(str(event))})"
    return bound_gamble(rewrite, targets, indicator, subject, options, limits, progress)


def bound_gamble(
    rewrite: Rewrite[CredalNetwork],
    targets: Sequence[str],
    gamble: Floats,
    subject: str,
    options: Options,
    limits: Limits,
    progress: Progress | None = None,
) -> Bounds:
    """Bound the expectation of a flat function of some variables of a rewritten network."""
    solver = solver_for(Question.of(rewrite, targets), options, limits)
    return bounds_of(subject, solver.search([gamble, -gamble], progress=progress), solver.question)


def bounds_of(subject: str, sides: Sequence[Found], question: Question) -> Bounds:
    """Name what was found of a gamble and of its negative."""
    low, negated = (LowerBound.of(found, question) for found in sides)
    return Bounds.of(subject, low, negated, question.back.notes)


def query(
    network: CredalNetwork,
    target: Target,
    evidence: Evidence | None = None,
    *,
    states: Iterable[State] | None = None,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> Posterior:
    """Bound the probability of each state of a variable, or each joint state of several.

    Further arguments are as in `probability`.

    Parameters
    ----------
    target : a name, or a list of names
        For a list, the keys of the result are tuples of states.
    states : optional
        Bound only these, such as the options of a decision.

    Examples
    --------
    >>> net = CredalNetwork({"result": ["win", "draw", "loss"]})
    >>> net.constrain(net.p("result", "win") >= net.p("result", "draw"))
    >>> round(query(net, "result")["draw"].upper, 6)
    0.5
    """
    options = Options(tol, time_limit, memory_limit)
    limits, rewrite = options.start(), rewrite_of(network, evidence, with_statements=True)
    targets = Targets.of(network, target)
    if states is None:
        question = Question.of(rewrite, targets.names)
        targets.check_size(is_precise=not question.snapshot.imprecise)
        sides = bound_states(solver_for(question, options, limits), progress)
        return posterior_of(question, sides, targets)
    bounds = {}
    for state, seconds in Budget.until(limits.deadline, progress).split(targets.checked(states)):
        event = Findings.of_event(network, targets.event(state))
        turn = limits._replace(deadline=clock() + seconds)
        fresh = rewrite_of(network, evidence, with_statements=True)
        bounds[state] = bound_event(fresh, event, options, turn, None)
    return targets.posterior(rewrite.findings.given(""), bounds)


def bound_states(solver: Solver, progress: Progress | None = None) -> list[Found]:
    """Minimise the probability of each joint state of the targets, and then each one's negative."""
    if solver.is_precise:
        values = np.concatenate([solver.centre, -solver.centre]).tolist()
        return [Found(value, value, True, None) for value in values]
    Targets.of(solver.question.snapshot, solver.question.targets).check_size()
    return bound_partition(solver, np.eye(len(solver.centre)), progress)


def bound_partition(
    solver: Solver, indicators: Floats, progress: Progress | None = None
) -> list[Found]:
    """Do what `bound_states` does, for events of which just one holds in each joint state."""
    gambles, tol = [*indicators, *-indicators], solver.options.tol
    if len(indicators) != 2:
        return _sharpened(solver.search(gambles, progress=progress), tol)
    # One state's bounds give the other's, unless subtracting them from 1 leaves too few digits.
    rare = int((indicators @ solver.centre).argmin())
    low, negated = solver.search(gambles[rare::2], progress=progress)
    sides = {rare: low, rare + 2: negated}
    for at, side, shift in ((1 - rare, negated, 1.0), (3 - rare, low, -1.0)):
        attained, gap = side.attained + shift, side.attained - side.guaranteed
        has_digits = gap + _ROUNDING <= exact_gap(abs(attained), np.inf)
        found = Found(side.guaranteed + shift, attained, has_digits and gap <= tol, side.entries)
        if not has_digits:
            (direct,) = solver.search([gambles[at]])
            blurred = found._replace(guaranteed=found.guaranteed - _ROUNDING)
            found = direct if direct.exact else best_of(direct, blurred, tol)
        sides[at] = found
    return [sides[at] for at in range(4)]


def _sharpened(findings: list[Found], tol: float) -> list[Found]:
    """Use that the states sum to 1: what the others must or can take bounds each of them."""
    if all(found.exact for found in findings):
        return findings
    lower, negated = np.array([found.guaranteed for found in findings]).reshape(2, -1)
    implied = np.concatenate([1 + negated.sum() - negated, lower.sum() - lower - 1])
    margin = _ROUNDING * len(findings)
    return [
        best_of(found, Found(bound - margin, *found[1:]), tol)
        for found, bound in zip(findings, implied.tolist(), strict=True)
    ]


def best_of(first: Found, second: Found, tol: float) -> Found:
    """Join two searches for the least value of one probability, or of its negative."""
    best = second if second.attained < first.attained else first
    guaranteed = min(max(first.guaranteed, second.guaranteed), best.attained)
    is_exact = best.attained - guaranteed <= exact_gap(abs(best.attained), tol)
    return Found(guaranteed, best.attained, is_exact, best.entries)


def posterior_of(
    question: Question,
    sides: Sequence[Found],
    targets: Targets | None = None,
    condition: str | None = None,
) -> Posterior:
    """Name what `bound_states` found. Without `targets`, the question has a single one.

    The `condition` is the evidence as it follows a subject, if that is written already.
    """
    targets = targets or Targets.of(question.snapshot, *question.targets)
    states = targets.states()
    condition = question.back.findings.given("") if condition is None else condition
    bounds = {
        state: bounds_of(
            f"P({targets.written(state)}{condition})", sides[at :: len(states)], question
        )
        for at, state in enumerate(states)
    }
    return targets.posterior(condition, bounds)


def expectation(
    network: CredalNetwork,
    variables: str | Sequence[str],
    values: ArrayLike | Mapping[str, float],
    evidence: Evidence | None = None,
    *,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> Bounds:
    """Bound the expected value of a function of some variables.

    Further arguments are as in `probability`; `tol` is in the units of `values`.

    Parameters
    ----------
    variables : a name, or several
    values : array with an axis for each variable
        A mapping, Series or DataFrame is matched to the states by its labels.

    Examples
    --------
    >>> net = CredalNetwork({"coin": ["heads", "tails"]})
    >>> net.set_intervals("coin", [0.4, 0.4], [0.6, 0.6])
    >>> round(expectation(net, "coin", {"heads": 10, "tails": -10}).attained_lower, 6)
    -2.0
    """
    options = Options(tol, time_limit, memory_limit)
    limits, rewrite = options.start(), rewrite_of(network, evidence, with_statements=True)
    targets, gamble = gamble_of(network, variables, values)
    subject = rewrite.findings.given(f"f({', '.join(targets)})")
    return bound_gamble(rewrite, targets, gamble, f"E({subject})", options, limits, progress)


def lower_expectation(
    network: CredalNetwork,
    variables: str | Sequence[str],
    values: ArrayLike | Mapping[str, float],
    evidence: Evidence | None = None,
    *,
    threshold: float | None = None,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
) -> LowerBound:
    """Bound only the least expectation. The arguments are as in `expectation`.

    With a `threshold` the search also ends once ``guaranteed > threshold`` or
    ``attained <= threshold``, which is often far sooner.
    """
    options = Options(tol, time_limit, memory_limit)
    limits, rewrite = options.start(), rewrite_of(network, evidence, with_statements=True)
    if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise CredalError(f"threshold must be a finite number, not {threshold!r}")
    targets, gamble = gamble_of(network, variables, values)
    solver = solver_for(Question.of(rewrite, targets), options, limits, Solver)
    (found,) = solver.search([gamble], threshold=threshold)
    return LowerBound.of(found, solver.question)


def rewrite_of(
    network: CredalNetwork, evidence: Evidence | Findings | None, *, with_statements: bool = False
) -> Rewrite[CredalNetwork]:
    """Check that a model is a network, and write its evidence plainly."""
    return Rewrite(as_network(network), evidence, with_statements=with_statements)


def gamble_of(model: HasVariables, variables: Any, values: Any) -> tuple[list[str], Floats]:
    """Check a user's function of some variables, and return their names and its flat values."""
    checked = Targets.of(model, variables)
    targets, names = checked.variables, checked.names
    gamble = as_numbers(by_label(values, targets), "the values")
    if gamble.shape != (shape := tuple(len(target.states) for target in targets)):
        raise ModelError(
            f"the values for {', '.join(names)} must have shape {shape}, not {gamble.shape}"
        )
    if not np.isfinite(gamble).all():
        raise ModelError(f"the values for {', '.join(names)} must all be finite")
    return names, gamble.ravel()
