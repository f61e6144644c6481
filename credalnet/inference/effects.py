"""The effect of an intervention: a difference of two probabilities within one network."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from credalnet._parallel import Progress
from credalnet.errors import ModelError, list_names
from credalnet.inference.queries import bound_gamble, rewrite_of
from credalnet.inference.results import Bounds
from credalnet.inference.solver import MEMORY_LIMIT, TIME_LIMIT, TOL, Options
from credalnet.model import CredalNetwork, Event, Evidence, Findings
from credalnet.model.edits.interventions import checked_intervention


def effect(
    network: CredalNetwork,
    event: Event,
    do: Mapping[str, str],
    evidence: Evidence | None = None,
    *,
    versus: Mapping[str, str] | None = None,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> Bounds:
    """Bound how much an intervention changes the probability of an event.

    Both probabilities come from the same compatible network, so the bounds are mostly far narrower
    than the difference of two separate bounds. Further arguments are as in `probability`.

    Parameters
    ----------
    event : mapping from variable to a state, or to several
    do : mapping from variable to the state that it is made to have
    evidence : mapping, optional
        What is known beforehand. It cannot be of anything that the interventions change.
    versus : mapping like `do`, optional
        The intervention to compare with. By default there is none.

    Examples
    --------
    >>> net = CredalNetwork({"smoke": ["yes", "no"], "lung": ["yes", "no"]}, {"lung": ["smoke"]})
    >>> net.set_intervals("smoke", 0.25, 0.5)
    >>> net.set_table("lung", [[(0.1, 0.2), None], [(0.0, 0.05), None]])
    >>> effect(net, {"lung": "yes"}, {"smoke": "no"})
    P(lung=yes | do(smoke=no)) - P(lung=yes)
    lower  upper
    -0.1   -0.0125
    The bounds are exact.
    """
    options = Options(tol, time_limit, memory_limit)
    limits, rewrite = options.start(), rewrite_of(network, evidence, with_statements=True)
    asked = Findings.of_event(network, event)
    first, second = (checked_intervention(network, each) for each in (do, versus or {}))
    if not first:
        raise ModelError("`do` must set at least one variable")
    forced = {*first.observed, *second.observed}
    if both := forced.intersection(asked.observed):
        raise ModelError(f"the event cannot be of {list_names(sorted(both))}, which is being set")
    known = {*rewrite.findings.observed, *rewrite.findings.likelihoods}
    if changed := known & downstream(network, forced):
        raise ModelError(
            f"the evidence on {list_names(sorted(changed))} cannot be held fixed, since the "
            "intervention changes its probability; give only what is known beforehand"
        )
    switch = rewrite.add_switch([first.observed, second.observed])
    targets, indicator = rewrite.indicator(asked.observed)
    # Each position of the switch has probability 1/2, whatever the evidence.
    gamble = np.concatenate([2 * indicator, -2 * indicator])
    subject = " - ".join(_written(asked, each, rewrite.findings) for each in (first, second))
    bounds = bound_gamble(rewrite, [switch, *targets], gamble, subject, options, limits, progress)
    return replace(bounds, lower=max(bounds.lower, -1.0), upper=min(bounds.upper, 1.0))


def downstream(network: CredalNetwork, sources: Collection[str]) -> set[str]:
    reached = set(sources)
    for variable in network.parents_first():
        if not reached.isdisjoint(variable.parent_names):
            reached.add(variable.name)
    return reached


def _written(event: Findings, settings: Findings, evidence: Findings) -> str:
    conditions = [f"do({settings})"] * bool(settings) + [str(evidence)] * bool(evidence)
    return f"P({event} | {', '.join(conditions)})" if conditions else f"P({event})"
