"""The best joint states of some variables of a precise model, with their probabilities."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from credalnet.errors import LimitError
from credalnet.inference.bounds.context import Limits
from credalnet.inference.map.marginal.frontier import Frontier
from credalnet.inference.map.marginal.weighing import PatternPlan, Weigher
from credalnet.inference.plan.pruning import relevant_tables
from credalnet.model import CredalNetwork, MarkovRandomField, Rewrite, Snapshot

_SMALL_NETWORK = 100
_SMALL_PLAN = Limits(deadline=0.0, memory=4e6)
"""The deadline is past, which leaves the greedy order as it is."""

_QUICK_WORK = 2_000_000
"""The open patterns, times the cells of the plan, at which a search has cost more than planning."""


class Explanation(NamedTuple):
    """A joint state of some variables.

    Attributes
    ----------
    states : mapping from variable to state
    probability : float
        Its posterior.
    log_value : float
        The natural log of its probability together with the evidence. For a field, that of the
        product of the factors, summed over the other variables.
    """

    states: dict[str, str]
    probability: float
    log_value: float


def best_explanations(
    rewrite: Rewrite[Any], targets: Sequence[str], count: int, limits: Limits
) -> tuple[list[Explanation], bool]:
    """Return so many of the likeliest possible joint states, and whether that is proved."""
    is_lasting = rewrite.model.is_network and not rewrite.findings.likelihoods
    rewrite, log_scale = (rewrite, 0.0) if rewrite.model.is_network else _network_of_field(rewrite)
    snapshot, observed = rewrite.model.snapshot(), rewrite.observed
    is_proved = False
    # On a small network, planning takes longer than most searches. So one plan serves all cases,
    # and only a search that outgrows it gets a plan of its own.
    if (
        is_lasting
        and len(snapshot.variables) <= _SMALL_NETWORK
        and (whole := _whole_plan(snapshot))
    ):
        plan, most_open = whole.narrowed(targets, observed), _QUICK_WORK // whole.plan.length
        found, is_proved = Frontier(plan, snapshot.centre).best(count, limits.deadline, most_open)
    if not is_proved:
        kept, dropped = relevant_tables(snapshot, targets, observed)
        tables = sorted(kept + dropped, key=snapshot.number.__getitem__)
        plan = PatternPlan(snapshot, tables, targets, observed, limits)
        found, is_proved = Frontier(plan, snapshot.centre).best(count, limits.deadline)
    (log_evidence,) = Weigher(plan, snapshot.centre).logs([plan.root]).tolist()
    explanations = [
        Explanation(
            {n: snapshot.variables[n].states[at] for n, at in zip(targets, pattern, strict=True)},
            min(math.exp(log_value - log_evidence), 1.0),
            log_value + log_scale,
        )
        for pattern, log_value in found
    ]
    return explanations, is_proved


@lru_cache(maxsize=4)
def _whole_plan(snapshot: Snapshot) -> PatternPlan | None:
    """Return a plan that can be narrowed to any query, unless it would be large."""
    names = list(snapshot.variables)
    if len(snapshot.centre) < _SMALL_PLAN.memory / 100:
        with suppress(LimitError):
            return PatternPlan(snapshot, names, names, {}, _SMALL_PLAN)
    return None


def _network_of_field(of_field: Rewrite[MarkovRandomField]) -> tuple[Rewrite[CredalNetwork], float]:
    """Write a field as uniform variables with a likelihood for each factor.

    Also return the log of the number by which the field's weights exceed the probabilities.
    """
    sets = of_field.model.snapshot()
    roots, log_scale = CredalNetwork(), 0.0
    for name, variable in sets.variables.items():
        roots.add_variable(name, variable.states)
        roots.set_table(name, [1 / len(variable.states)] * len(variable.states))
        log_scale += math.log(len(variable.states))
    rewrite = Rewrite(roots, of_field.evidence)
    for name, heading in sets.headings.items():
        weights = sets.table(sets.centre, name)
        peak = float(weights.max()) or 1.0
        rewrite.add_likelihood([axis.name for axis in heading.axes], weights / peak, weights / peak)
        log_scale += math.log(peak)
    return rewrite, log_scale
