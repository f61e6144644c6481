"""Bounds on probabilities and expectations."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from credalnet._arrays import Floats
from credalnet._parallel import Progress
from credalnet.errors import LimitError, ModelError
from credalnet.inference.bounds.bracket import SIGNIFICANT
from credalnet.inference.plan.pruning import Observed
from credalnet.inference.results import Bounds, Found, LowerBound, Posterior, Question
from credalnet.inference.solver import MEMORY_LIMIT, TIME_LIMIT, TOL, Options, Solver, describe
from credalnet.model import CredalNetwork, Evidence, Snapshot
from credalnet.model.tables import as_numbers
from credalnet.model.variables import states_by_position

MAX_TARGET_STATES = 4_096

_DENSE_EVENT = 256
"""An event over more joint states than this is tested one variable at a time."""

_ROUNDING = 1e-12


def probability(
    network: CredalNetwork,
    event: Evidence,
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
    event, evidence : mapping from variable to a state, or to several states for "any of these"
    tol : float
        The gap between a guaranteed and an attained value at which a bound counts as exact.
        A small probability is pursued further, to three significant digits.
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
    limits, snapshot = options.start(), snapshot_of(network)
    wanted, observed = (
        states_by_position(snapshot.variables, event, "event"),
        states_by_position(snapshot.variables, evidence),
    )
    subject = subject_of("P", describe(snapshot, wanted), snapshot, observed)
    extended, targets, indicator = event_gamble(network, wanted)
    solver = Solver(extended, targets, observed, options, limits)
    sides = solver.minimise([indicator, -indicator], relative=True, progress=progress, of=snapshot)
    return Bounds.of(subject, sides[0], sides[1], network.notes)


def query(
    network: CredalNetwork,
    target: str,
    evidence: Evidence | None = None,
    *,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> Posterior:
    """Bound the probability of each state of a variable. The arguments are as in `probability`.

    Examples
    --------
    >>> net = CredalNetwork({"result": ["win", "draw", "loss"]})
    >>> net.constrain(net.p("result", "win") >= net.p("result", "draw"))
    >>> round(query(net, "result")["draw"].upper, 6)
    0.5
    """
    options = Options(tol, time_limit, memory_limit)
    limits, snapshot = options.start(), snapshot_of(network)
    name, observed = (
        snapshot.variable(target).name,
        states_by_position(snapshot.variables, evidence),
    )
    solver = Solver(snapshot, [name], observed, options, limits)
    return posterior_of(solver.question, bound_states(solver, progress), network.notes)


def bound_states(solver: Solver, progress: Progress | None = None) -> list[Found]:
    """Minimise the probability of each state of the one target, and then each one's negative."""
    indicators = indicators_of(solver.question.snapshot, solver.question.targets[0])
    gambles = [*indicators, *-indicators]
    if len(indicators) != 2:
        findings = solver.search(gambles, relative=True, progress=progress)
        return _sharpened(findings, solver.options.tol)
    # One state's bounds give the other's, unless subtracting them from 1 leaves too few digits.
    rare = int(solver.centre.argmin())
    low, negated = solver.search(gambles[rare::2], relative=True, progress=progress)
    sides = {rare: low, rare + 2: negated}
    for at, side, shift in ((1 - rare, negated, 1.0), (3 - rare, low, -1.0)):
        found = side._replace(guaranteed=side.guaranteed + shift, attained=side.attained + shift)
        blur = found.attained - found.guaranteed + _ROUNDING
        if side.exact and blur > SIGNIFICANT * abs(found.attained):
            (direct,) = solver.search([gambles[at]], relative=True)
            found = direct if direct.exact else best_of(direct, found, solver.options.tol)
        sides[at] = found
    return [sides[at] for at in range(4)]


def indicators_of(snapshot: Snapshot, target: str) -> Floats:
    """Return the indicator of each state of a variable."""
    if (count := len(snapshot.variables[target].states)) > MAX_TARGET_STATES:
        raise LimitError(
            f"{target!r} has {count:,} states, and one call treats each of at most "
            f"{MAX_TARGET_STATES:,}; ask for the probability of the states that matter"
        )
    return np.eye(count)


def _sharpened(findings: list[Found], tol: float) -> list[Found]:
    """Use that the states sum to 1: what the others must or can take bounds each of them."""
    if all(found.exact for found in findings):
        return findings
    lower, negated = np.reshape([found.guaranteed for found in findings], (2, -1))
    implied = np.concatenate([1 + negated.sum() - negated, lower.sum() - lower - 1])
    margin = _ROUNDING * len(findings)
    return [
        best_of(found, found._replace(guaranteed=bound - margin), tol)
        for found, bound in zip(findings, implied.tolist(), strict=True)
    ]


def best_of(first: Found, second: Found, tol: float) -> Found:
    """Join two searches for one least expectation."""
    best = second if second.attained < first.attained else first
    guaranteed = min(max(first.guaranteed, second.guaranteed), best.attained)
    return Found(guaranteed, best.attained, best.attained - guaranteed <= tol, best.leaves)


def posterior_of(
    question: Question, findings: Sequence[Found], notes: tuple[str, ...]
) -> Posterior:
    """Name what `bound_states` found."""
    snapshot, (target,), observed = question
    states = snapshot.variables[target].states
    sides = [LowerBound.of(found, question) for found in findings]
    condition = f" | {describe(snapshot, observed)}" if observed else ""
    bounds = {
        state: Bounds.of(f"P({target}={state}{condition})", low, negated, notes)
        for state, low, negated in zip(states, sides, sides[len(states) :], strict=False)
    }
    return Posterior(target, f"P({target}{condition})", bounds)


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

    Parameters
    ----------
    variables : a name, or several
    values : array with an axis for each variable, or for one variable a mapping from its states

    The other arguments are as in `probability`; `tol` is in the units of `values`.

    Examples
    --------
    >>> net = CredalNetwork({"coin": ["heads", "tails"]})
    >>> net.set_intervals("coin", [0.4, 0.4], [0.6, 0.6])
    >>> round(expectation(net, "coin", {"heads": 10, "tails": -10}).attained_lower, 6)
    -2.0
    """
    options = Options(tol, time_limit, memory_limit)
    limits, snapshot = options.start(), snapshot_of(network)
    targets, gamble = gamble_of(snapshot, variables, values)
    observed = states_by_position(snapshot.variables, evidence)
    solver = Solver(snapshot, targets, observed, options, limits)
    low, negated = solver.minimise([gamble, -gamble], progress=progress)
    subject = subject_of("E", f"f({', '.join(targets)})", snapshot, observed)
    return Bounds.of(subject, low, negated, network.notes)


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
    limits, snapshot = options.start(), snapshot_of(network)
    targets, gamble = gamble_of(snapshot, variables, values)
    solver = Solver(
        snapshot, targets, states_by_position(snapshot.variables, evidence), options, limits
    )
    return solver.minimise([gamble], threshold=threshold)[0]


def snapshot_of(network: CredalNetwork) -> Snapshot:
    if not isinstance(network, CredalNetwork):
        raise ModelError(f"expected a CredalNetwork, not {type(network).__name__}")
    return network.snapshot()


def subject_of(operator: str, what: str, snapshot: Snapshot, observed: Observed) -> str:
    return (
        f"{operator}({what} | {describe(snapshot, observed)})"
        if observed
        else f"{operator}({what})"
    )


def gamble_of(
    snapshot: Snapshot, variables: str | Sequence[str], values: ArrayLike | Mapping[str, float]
) -> tuple[list[str], Floats]:
    """Check a user's function of some variables, and return their names and its flat values."""
    listed = (
        variables
        if isinstance(variables, Sequence) and not isinstance(variables, str)
        else [variables]
    )
    targets = [snapshot.variable(name) for name in listed]
    names = [target.name for target in targets]
    if not names or len(set(names)) < len(names):
        raise ModelError(f"the variables must be one or more different names, not {names}")
    if hasattr(values, "items") and len(targets) == 1:
        by_position = {targets[0].index(state): value for state, value in values.items()}
        for position, state in enumerate(targets[0].states):
            if position not in by_position:
                raise ModelError(f"there is no value for the state {state!r} of {names[0]!r}")
        values = [by_position[position] for position in range(len(by_position))]
    gamble = as_numbers(values, "the values")  # type: ignore[arg-type]
    if gamble.shape != (shape := tuple(len(target.states) for target in targets)):
        raise ModelError(
            f"the values for {', '.join(names)} must have shape {shape}, not {gamble.shape}"
        )
    if not np.isfinite(gamble).all():
        raise ModelError(f"the values for {', '.join(names)} must all be finite")
    return names, gamble.ravel()


def event_gamble(network: CredalNetwork, event: Observed) -> tuple[Snapshot, list[str], Floats]:
    """Return a snapshot, targets in it, and the flat indicator of the event on those targets.

    A long conjunction becomes a chain of helper variables, each true if all so far hold.
    """
    snapshot = network.snapshot()
    if not event:
        raise ModelError("the event must name at least one variable")
    holds = {
        name: np.bincount(states, minlength=len(snapshot.variables[name].states)).astype(float)
        for name, states in event.items()
    }
    if len(holds) == 1 or math.prod(map(len, holds.values())) <= _DENSE_EVENT:
        indicator = np.ones(1)
        for vector in holds.values():
            indicator = np.outer(indicator, vector).ravel()
        return snapshot, list(holds), indicator
    extended, previous = network.copy(), []  # type: ignore[var-annotated]
    for name in sorted(holds, key=snapshot.number.__getitem__):
        helper = f"\0{name}"
        extended.add_variable(helper, ["false", "true"], [*previous, name])
        true = np.outer([0, 1], holds[name]) if previous else holds[name]
        extended.set_table(helper, np.stack([1 - true, true], axis=-1))
        previous = [helper]
    return extended.snapshot(), previous, np.array([0.0, 1.0])
