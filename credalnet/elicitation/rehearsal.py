"""Solving a query again as if an expert had answered one question, to see what that gains."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from credalnet import inference
from credalnet._arrays import Floats
from credalnet.elicitation.questionnaire import Topic
from credalnet.errors import ConflictError, EvidenceError, LimitError
from credalnet.inference.budget import Budget
from credalnet.model import CredalNetwork, Event, Evidence
from credalnet.model.constraints.system import Row
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.events import Chance
from credalnet.model.expressions import Expression
from credalnet.polytopes.intervals import ROUNDING

_MAX_VERTICES = 6

FINEST_GAP = 1e-13
"""The engine resolves a value no finer than this share of it."""


class Priority(NamedTuple):
    """A row, and what a precise answer about it would take off the query's width.

    In the place of a row may stand a probability that a statement on events is about.

    Attributes
    ----------
    label : str
        As in ``P(lung | smoke=no)``.
    best_case : float
        The narrowing under `best_answer`, the most helpful of the answers that were tried.
    central : float
        The narrowing under an answer in the middle of the row's set.
    """

    label: str
    best_case: float
    central: float
    best_answer: dict[str, float]
    row: Topic


def guaranteed_width(bounds: inference.Bounds) -> float:
    return bounds.upper - bounds.lower


def attained_width(bounds: inference.Bounds) -> float:
    return bounds.attained_upper - bounds.attained_lower


def topic_label(network: CredalNetwork, topic: Topic) -> str:
    return (
        str(topic) if isinstance(topic, Chance) else network.heading(topic[0]).row_label(topic[1])
    )


def _answers(network: CredalNetwork, row: Row, bounds: inference.Bounds) -> list[Floats]:
    """List distinct distributions that a row could turn out to be, its centre first."""
    snapshot, (name, index) = network.without_event_statements().expanded().snapshot(), row
    witnesses = (bounds.lower_witness, bounds.upper_witness)
    extremes = [
        w.table(name).reshape(-1, network.heading(name).row_length)[index] for w in witnesses
    ]
    if network.event_statements:
        # The statements may rule out the centre and the corners of the linear constraints.
        lower, upper = (
            each.reshape(-1, len(extremes[0]))[index] for each in network.intervals(name)
        )
        slack = (1 - lower.sum()) / max((upper - lower).sum(), ROUNDING)
        points = [lower + slack * (upper - lower), *extremes]
    elif (vertices := snapshot.row_vertices(row, _MAX_VERTICES)) is None:
        points = [snapshot.centre[snapshot.row_entries(row)], *extremes]
    else:
        # The snapshot's own centre of a linked row may lie well off the middle.
        points = [vertices.mean(axis=0), *extremes, *vertices]
    return list({tuple(f"{p:.9g}" for p in point): point for point in points}.values())


def _values(network: CredalNetwork, chance: Chance, seconds: float) -> list[Floats]:
    """List values that a probability could turn out to have, the middle of its range first."""
    from credalnet.inference.statements.checks import quantity_range

    try:
        found = quantity_range(network, Expression({chance: 1.0}), tol=1e-3, time_limit=seconds)
    except (EvidenceError, LimitError):
        return []
    ends = found.attained_lower, found.attained_upper
    return [np.array([value]) for value in dict.fromkeys([sum(ends) / 2, *ends])]


@dataclass(frozen=True)
class Rehearsal:
    """A query and its answer `before`, to be solved again with one row after another known."""

    part: CredalNetwork
    event: Event
    evidence: Evidence | None
    tol: float
    before: inference.Bounds

    def of_topic(
        self, network: CredalNetwork, topic: Topic, seconds: float
    ) -> tuple[Priority | None, bool]:
        """Return a topic's priority if it was shown to help, and whether all queries were exact."""
        budget = Budget(seconds)
        if isinstance(topic, Chance):
            answers, names = _values(self.part, topic, seconds / 4), ["probability"]
        else:
            answers, heading = _answers(network, topic, self.before), network.heading(topic[0])
            names = [heading.title] if isinstance(heading, Parameter) else list(heading.states)
        after: list[inference.Bounds | None] = []
        is_exact = self.before.exact and bool(answers)
        for answer, share in budget.split(answers):
            try:
                after.append(self._solved(topic, answer, share))
            except LimitError:  # It is undecided whether any network gives this answer.
                after, is_exact = [*after, None], False
        is_exact &= all(each.exact for each in after if each)
        gains = [self._narrowing(each) if each else 0.0 for each in after]
        if not any(gains):
            return None, is_exact
        best = int(np.argmax(gains))
        named = dict(zip(names, answers[best].tolist(), strict=False))
        return Priority(topic_label(network, topic), gains[best], gains[0], named, topic), is_exact

    def _solved(self, topic: Topic, answer: Floats, seconds: float) -> inference.Bounds | None:
        try:
            pinned = self._pinned(topic, answer)
            return inference.probability(
                pinned, self.event, self.evidence, tol=self.tol, time_limit=seconds
            )
        except (EvidenceError, ConflictError):
            return None  # The answer rules the evidence out, or misses its set by rounding.

    def _pinned(self, topic: Topic, answer: Floats) -> CredalNetwork:
        if isinstance(topic, Chance):
            return self.part.with_statements([Expression({topic: 1.0}) == answer.item()])
        linear = self.part.without_event_statements()
        pinned, variable = linear.copy(), linear.heading(topic[0])
        pinned.set_table(variable.name, answer, variable.given(topic[1]))
        if topic in linear.expanded().snapshot().block_of:
            pinned.constrain(*linear.statements_on([topic]))  # `set_table` dropped them.
        events = self.part.event_statements
        return pinned.with_statements(events) if events else pinned

    def _narrowing(self, after: inference.Bounds) -> float:
        """Return how much of the width is shown to be lost.

        The true width was at least the attained one, and is now at most the guaranteed one, so
        their difference is proved. Where both queries are exact, the attained widths are the true
        ones to within the tolerance, and their difference has the better digits.
        """
        old = attained_width(self.before)
        proved = old - guaranteed_width(after)
        if proved <= FINEST_GAP * self.before.upper:
            return 0.0
        return old - attained_width(after) if self.before.exact and after.exact else proved
