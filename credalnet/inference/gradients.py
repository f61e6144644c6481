"""The derivative of a precise network's posterior in every table entry at once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import LimitError, ModelError
from credalnet.inference.bounds.context import Engine
from credalnet.inference.bounds.workspace import Workspace
from credalnet.inference.plan.contraction import differentiate
from credalnet.inference.queries import event_gamble, snapshot_of
from credalnet.inference.solver import Options
from credalnet.model import CredalNetwork, Evidence
from credalnet.model.variables import states_by_position


class Derivatives(NamedTuple):
    """A posterior, and the slopes of its numerator and denominator, each over P(evidence).

    The slopes are flat arrays in the layout of ``network.snapshot()``. They hold for changes that
    keep each row's sum, and up to a factor that the numerator and the denominator share: a table
    that cannot move the posterior has slopes of 0.

    Attributes
    ----------
    value : P(event | evidence)
    joint : the slopes of P(event, evidence)
    evidence : the slopes of P(evidence)
    """

    value: float
    joint: Floats
    evidence: Floats


def derivatives(
    network: CredalNetwork, event: Evidence, evidence: Evidence | None = None
) -> Derivatives:
    """Differentiate P(event | evidence) in a precise network, in one pass there and two back."""
    snapshot = snapshot_of(network)
    if snapshot.imprecise:
        raise ModelError(
            f"derivatives need a precise network, and {min(snapshot.imprecise)!r} is not"
        )
    extended, targets, indicator = event_gamble(
        network, states_by_position(snapshot.variables, event, "event")
    )
    engine = Engine(
        extended, targets, states_by_position(snapshot.variables, evidence), Options().start()
    )
    space, source = Workspace(engine), engine.problem.source
    value = float(engine.centre_posterior(space.tape) @ indicator)
    slopes = np.zeros((2, len(extended.centre)))
    for slope, gamble in zip(slopes, (indicator, np.ones(len(indicator))), strict=True):
        differentiate(space.tape, gamble, space.gradient)
        slope[source] = space.gradient[: len(source)]
    if not np.isfinite(slopes).all():
        raise LimitError("the derivatives lie beyond the range of floating-point numbers")
    return Derivatives(value, *slopes[:, : len(snapshot.centre)])
