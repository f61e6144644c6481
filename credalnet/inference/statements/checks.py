"""Questions about the statements themselves: whether they can hold, and what ranges they leave."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import EvidenceError
from credalnet.inference.bounds.bracket import exact_gap
from credalnet.inference.budget import Budget
from credalnet.inference.queries import bounds_of
from credalnet.inference.results import Bounds, Found, Question
from credalnet.inference.solver import TIME_LIMIT, TOL, Options
from credalnet.inference.statements.admissible import MAX_NODES, Admissible, conflict, undecided
from credalnet.inference.statements.arithmetic import Value, gathered
from credalnet.inference.statements.branching import CircuitSearch, settle
from credalnet.inference.statements.formulation import Formulation
from credalnet.model import Constraint, CredalNetwork, Expression, Rewrite
from credalnet.model.constraints.chances import EventSystem
from credalnet.model.constraints.system import flatten, sentences_of

_SECONDS_TO_CHECK = 2.0
_SECONDS_FOR_A_TABLE = 1.0
_STEPS_TO_COME_NEAR = 30


class Verdict(NamedTuple):
    """True with a witness, False by a proof, or None if the search could not tell."""

    holds: bool | None
    witness: CredalNetwork | None


def satisfiable(network: CredalNetwork, time_limit: float | None = TIME_LIMIT) -> Verdict:
    """Tell whether some network satisfies all the statements. The linear ones must be able to."""
    system = network.event_system()
    admissible = Admissible.of(system)
    holds = admissible.holds(Options(time_limit=time_limit).start())
    if admissible.witness is None:
        return Verdict(holds, None)
    flat = admissible.formulation.flat(system.snapshot, admissible.witness)
    return Verdict(True, network.without_event_statements().with_entries(flat))


def some_network(network: CredalNetwork) -> CredalNetwork:
    """Return a precise network that satisfies all the statements, or say why none was found."""
    if not network.event_statements:
        return network.with_entries(network.expanded().snapshot().centre)
    Admissible.of(network.event_system()).start(Options().start(), is_probing=False)
    witness = satisfiable(network).witness
    assert witness
    return witness


def refuse_unsatisfiable(network: CredalNetwork) -> None:
    """Raise a `ConflictError` if a short search proves one, and name as few sentences as it can."""
    if satisfiable(network, _SECONDS_TO_CHECK).holds is not False:
        return
    bare, budget = network.without_statements(), Budget(_SECONDS_TO_CHECK)
    needed = sentences_of(network.statements)
    # Whole runs go first, since most sentences have nothing to do with the conflict.
    for run in (2**power for power in range(len(needed).bit_length(), -1, -1)):
        for end in range(len(needed), 0, -run):
            rest = needed[: max(end - run, 0)] + needed[end:]
            if budget.left and satisfiable(bare.with_statements(flatten(rest)), 0.0).holds is False:
                needed = rest
    raise conflict(map(network.system().describe, flatten(needed)), flatten(needed))


def quantity_range(
    network: CredalNetwork,
    subject: Expression,
    unit: Expression | None = None,
    *,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
) -> Bounds:
    """Bound a sum of probabilities or odds, or its ratio to a `unit` that is never negative.

    The bounds are over the compatible networks that allow its conditions, and may be infinite.

    Raises
    ------
    EvidenceError
        If no compatible network defines it.
    """
    limits, system = Options(tol, time_limit).start(), network.event_system()
    admissible, quantities = Admissible.of(system), [subject, unit or Expression({}, 1.0)]
    start, builder = admissible.start(limits, False), admissible.builder.extension(MAX_NODES)
    (part, whole), guards = builder.cleared(quantities)
    name = " / ".join(system.written(each) for each in quantities[: 1 + (unit is not None)])
    # A ratio r that may be infinite is sought as the share r / (1 + r).
    is_ratio = unit is not None or any(getattr(term, "is_odds", False) for term in subject.terms)
    weights = np.array([*subject.terms.values()], float)
    is_share = is_ratio and min([subject.constant, *weights]) >= 0
    total = builder.total([*part, *whole] if is_share else whole)
    formulation = Formulation(builder, total, part, guards, admissible.formulation)
    first = formulation.any_network(start, limits)
    if first.best is None:
        if first.guaranteed < np.inf:
            raise undecided(f"defines {name}")
        raise EvidenceError(f"no compatible network defines {name}")
    least, most = (subject.constant + each.sum() for each in (weights.clip(max=0), weights.clip(0)))
    floors = (0.0, -1.0) if is_share else (-math.inf, -math.inf) if is_ratio else (least, -most)
    searches = _both_ends(
        formulation, gathered(part), first.best, floors, tol / 100 if is_share else tol
    )
    settle(searches, limits)
    sides = []
    for sign, search in zip((1.0, -1.0), searches, strict=True):
        ends = [search.guaranteed, search.attained]
        if is_share:
            ends = [end / (1 - sign * end) if sign * end < 1 else sign * math.inf for end in ends]
        gap, size = 0.0 if ends[0] == ends[1] else ends[1] - ends[0], abs(ends[1])
        is_exact = gap <= exact_gap(size, tol) * max(size, 1.0)
        flat = formulation.flat(system.snapshot, search.witness)
        sides.append(Found(ends[0], ends[1], is_exact, flat.copy))
    return bounds_of(name, sides, Question.of(Rewrite(network, with_statements=True), []))


def _both_ends(
    formulation: Formulation,
    terms: Sequence[Value],
    start: Floats,
    floors: Sequence[float],
    tol: float,
) -> list[CircuitSearch]:
    """Return searches for the least value of an objective, and of its negative."""
    searches = []
    for sign, floor in zip((1.0, -1.0), floors, strict=True):
        objective = formulation.objective(term.scaled(sign) for term in terms)
        searches.append(CircuitSearch(formulation.relaxation, objective, floor, tol))
        searches[-1].offer(start)
    return searches


def entry_ranges(system: EventSystem, name: str) -> tuple[Floats, Floats]:
    """Return guaranteed flat bounds on one table's entries, which a short search makes tight."""
    admissible, sets = Admissible.of(system), system.snapshot
    if name not in admissible.tables:
        limits = Options(time_limit=_SECONDS_FOR_A_TABLE).start()
        admissible.start(limits)
        assert admissible.witness is not None
        formulation, span = admissible.formulation.forked(), sets.entries(name)
        root, length = formulation.relaxation.root, sets.headings[name].row_length
        lower = np.maximum(formulation.flat(sets, root.lower, sets.lower), sets.lower)[span]
        upper = np.minimum(formulation.flat(sets, root.upper, sets.upper), sets.upper)[span]
        searches = {
            at: _both_ends(formulation, [entry], admissible.witness, (lower[at], -upper[at]), TOL)
            for (table, row), entries in admissible.builder.rows.items()
            for at, entry in enumerate(entries, row * length)
            if table == name and entry.node
        }
        settle([search for pair in searches.values() for search in pair], limits)
        for at, (least, most) in searches.items():
            lower[at], upper[at] = least.guaranteed, 0.0 - most.guaranteed
        admissible.tables[name] = lower, upper
    return admissible.tables[name]


def nearest(
    network: CredalNetwork, soft: Sequence[Constraint], time_limit: float | None = TIME_LIMIT
) -> CredalNetwork | None:
    """Find a network that satisfies all its own statements, and misses some others by little.

    The misses are added up in units of probability. Return None if no network is found.
    """
    limits, system = Options(time_limit=time_limit).start(), network.event_system()
    admissible = Admissible.of(system)
    if not admissible.holds(limits):
        return None
    builder = admissible.builder.extension(MAX_NODES)
    slacks = [slack for statement in soft for slack in builder.state(statement, is_soft=True)]
    formulation = Formulation(builder, wanted=slacks, known=admissible.formulation)
    if (first := formulation.any_network(admissible.start(limits, False), limits).best) is None:
        return None
    search = CircuitSearch(formulation.relaxation, formulation.objective(slacks), 0.0, TOL)
    search.offer(first)
    while search.steps < _STEPS_TO_COME_NEAR and not search.is_over:
        if not Budget.until(limits.deadline).left:
            break
        search.step(limits.deadline)
    flat = formulation.flat(system.snapshot, search.witness)
    return network.without_event_statements().with_entries(flat)
