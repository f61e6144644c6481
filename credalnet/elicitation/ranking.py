"""What to ask next: the rows whose sharper answer would narrow a query the most."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import compress, zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from credalnet import inference
from credalnet._arguments import as_amount, as_count
from credalnet._arrays import Floats, starts
from credalnet._parallel import Progress
from credalnet._results import Result, View, figure, plain
from credalnet._rounding import interval_text, rounded_down
from credalnet.elicitation.questionnaire import Topic
from credalnet.elicitation.relevance import relevant_part
from credalnet.errors import ConflictError, EvidenceError, LimitError, list_names
from credalnet.inference.budget import Budget
from credalnet.model import CredalNetwork, Event, Evidence, Findings
from credalnet.model.constraints.chances import row_entries
from credalnet.model.constraints.sharing import driven_entries
from credalnet.model.constraints.system import Row
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.events import Chance
from credalnet.model.expressions import Expression
from credalnet.model.variables import HELPER
from credalnet.polytopes.intervals import ROUNDING

if TYPE_CHECKING:
    import pandas as pd

_SHORTLIST_FACTOR = 3
_MAX_VERTICES = 6
_NO_EFFECT = 1e-9
"""A row is not tried if its first-order effect is less than this share of the width."""

_GAP_IN_WIDTH = 1e-3
_FINEST_GAP = 1e-13
"""The engine resolves a value no finer than this share of it."""

_SHARE_OF_QUERY = 0.25
_HARD_ROWS = 4
"""A row may take one part in so many of the time left, so that the most promising get a proof."""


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


@dataclass(frozen=True, repr=False)
class Ranking(Result):
    """The rows that were shown to narrow a query, the most helpful first.

    Attributes
    ----------
    bounds : Bounds
        The query's present answer.
    priorities : tuple of Priority
    unsettled : tuple of str
        Promising rows for which time ran out before a narrowing was shown or ruled out, in the
        order of their first-order effect.
    untried : int
        How many other rows that may matter were passed over for their slight first-order effect.
    exact : bool
        Whether every query was solved to the tolerance. If not, the narrowings are the least that
        was proved, and the true ones may be larger and in another order.
    """

    bounds: inference.Bounds
    priorities: tuple[Priority, ...]
    unsettled: tuple[str, ...]
    untried: int
    exact: bool

    @property
    def rows(self) -> list[Topic]:
        """The ranked rows, for `credalnet.io.write_questions`."""
        return [priority.row for priority in self.priorities]

    def to_dict(self) -> dict[str, Any]:
        """Return the priorities as ``ranking``, with the bounds and the other attributes."""
        named = [each._replace(row=_named_row(each)) for each in self.priorities]
        return {
            "ranking": plain(named),
            "lower": self.bounds.lower,
            "upper": self.bounds.upper,
            "unsettled": list(self.unsettled),
            "untried": self.untried,
            "exact": self.exact,
        }

    def to_frame(self) -> pd.DataFrame:
        """Return the priorities, with a row for each."""
        import pandas as pd

        frame = pd.DataFrame(self.priorities, columns=Priority._fields)
        return frame.drop(columns="row").set_index("label").rename_axis("row")

    def view(self) -> View:
        title = f"{self.bounds.subject} lies in {interval_text(self.bounds)}."
        rows = [
            (
                priority.label,
                self.narrowing_text(priority.best_case),
                ", ".join(f"{state}: {figure(p, 3)}" for state, p in priority.best_answer.items()),
                self.narrowing_text(priority.central),
            )
            for priority in self.priorities
        ]
        header = ("ask about", "could narrow by", "with the answer", "a central answer by")
        return View(title, header if rows else (), rows, [*self.remarks, *self.bounds.notes])

    @property
    def remarks(self) -> list[str]:
        """What the ranking leaves open, in sentences."""
        remarks = []
        if not self.priorities and self.exact:
            remarks.append("No single answer was found to narrow it.")
        elif not self.priorities:
            remarks.append("Time ran out before any answer was shown to narrow it.")
        elif not self.exact:
            remarks.append(
                "Time ran short. Each narrowing is the least that was proved, so the true ones "
                "may be larger and in another order."
            )
        if self.unsettled:
            rows = list_names(self.unsettled)
            remarks.append(f"Not settled in time, by their first-order effect: {rows}.")
        if self.untried:
            remarks.append(f"Rows of less promise, not tried: {self.untried:,}.")
        return remarks

    def narrowing_text(self, narrowing: float) -> str:
        """Write a narrowing, and the share of the width that it is."""
        if not self.exact:
            share = rounded_down(100 * narrowing / _guaranteed_width(self.bounds))
            return f"at least {rounded_down(narrowing)} ({share}%)" if narrowing else "not shown"
        share = figure(narrowing / _attained_width(self.bounds), 3)
        return f"{narrowing:.3g} ({100 * float(share):.12g}%)"


def _named_row(priority: Priority) -> Row:
    """Put the label in the place of a table that has no name of the user's."""
    if isinstance(row := priority.row, Chance):
        return priority.label, 0
    return (priority.label, row[1]) if row[0].startswith(HELPER) else row


def what_to_ask(
    network: CredalNetwork,
    event: Event,
    evidence: Evidence | None = None,
    *,
    top: int = 10,
    tol: float = 1e-4,
    time_limit: float | None = 10.0,
    progress: Progress | None = None,
) -> Ranking:
    """Rank the rows by how much a precise answer about each could narrow P(event | evidence).

    Derivatives shortlist ``3 * top`` rows. Each is then fixed in turn at its centre, at its values
    in the two witnesses, and at its vertices if they are few, and the query is solved again.
    A row is listed only if the new guaranteed range is narrower than the old attained one.
    The probabilities in any statements on events are ranked among the rows.

    Parameters
    ----------
    network, event, evidence, progress
        As for `credalnet.probability`. The likelihoods of the evidence are never asked about.
    tol : float
        As for `credalnet.probability`. A narrow range is pursued further, to three significant
        digits of its width.
    top : int
        How many rows to return at most.
    time_limit : float
        Seconds for all the queries together. With too little, fewer narrowings are shown.

    Examples
    --------
    >>> import credalnet as cn
    >>> ranking = what_to_ask(cn.example("asia-judgements"), {"smoke": "yes"}, {"lung": "yes"})
    >>> [priority.label for priority in ranking.priorities]
    ['P(lung | smoke=yes)', 'P(smoke)', 'P(lung | smoke=no)']
    """
    top, budget = as_count(top, "top", 1), Budget(time_limit, progress)
    first = Budget(_SHARE_OF_QUERY * budget.left)
    bounds, tol = _resolved(network, event, evidence, as_amount(tol, "tol"), first)
    candidates = _by_promise(network, event, bounds)
    shortlist = candidates[: _SHORTLIST_FACTOR * top]
    named = [
        *Findings.of_event(network, event).variables,
        *Findings.of(network, evidence).variables,
    ]
    trial = _Trial(relevant_part(network, named), event, evidence, tol, bounds)
    priorities, unsettled, exact = [], [], bounds.exact
    for row, seconds in budget.split(shortlist, at_most=_HARD_ROWS):
        priority, is_exact = trial.of_topic(network, row, seconds) if seconds else (None, False)
        exact &= is_exact
        if priority:
            priorities.append(priority)
        elif not is_exact:
            unsettled.append(_label(network, row))
    priorities.sort(key=lambda priority: -priority.best_case)
    untried = len(candidates) - len(shortlist)
    return Ranking(bounds, tuple(priorities[:top]), tuple(unsettled), untried, exact)


def _guaranteed_width(bounds: inference.Bounds) -> float:
    return bounds.upper - bounds.lower


def _attained_width(bounds: inference.Bounds) -> float:
    return bounds.attained_upper - bounds.attained_lower


def _resolved(
    network: CredalNetwork, event: Event, evidence: Evidence | None, tol: float, budget: Budget
) -> tuple[inference.Bounds, float]:
    """Bound a probability to three digits of its range's width, and return the `tol` for that."""
    bounds = inference.probability(network, event, evidence, tol=tol, time_limit=budget.left)
    while True:
        width = _guaranteed_width(bounds)
        finer = min(tol, max(_GAP_IN_WIDTH * width, _FINEST_GAP * bounds.upper))
        is_fine = width - _attained_width(bounds) <= 3 * finer
        if is_fine or finer == tol or not bounds.exact:
            return bounds, finer
        tol = finer
        again = inference.probability(network, event, evidence, tol=tol, time_limit=budget.left)
        if not again.exact and _guaranteed_width(again) > width:
            return bounds, tol
        bounds = again


def _by_promise(network: CredalNetwork, event: Event, bounds: inference.Bounds) -> list[Topic]:
    """Order the rows by the most that they move the query, to first order, at three networks.

    The probabilities in statements on events have no such slope, and take turns with the rows.
    """
    chances = (chance for each in network.event_statements for chance in each.chances)
    asked = (replace(chance, is_odds=False) for chance in chances)
    stated = [each for each in dict.fromkeys(asked) if row_entries(each, network.variable) is None]
    tied = relevant_part(network, []).system().tables if network.event_statements else {}
    network = network.without_event_statements()
    snapshot = network.expanded().snapshot()
    width = snapshot.upper - snapshot.lower
    sizes = np.repeat(
        [len(v.states) for v in snapshot.variables.values()], np.diff(snapshot.row_start)
    )
    first = starts(sizes)[:-1]
    centre = network.with_entries(snapshot.centre)
    # Beside a very rare state, the width of the common one is lost in rounding.
    weight = width + ROUNDING * snapshot.centre
    promise = np.zeros(len(first))
    for point, evidence in (
        (centre, bounds.upper_evidence),
        (bounds.lower_witness, bounds.lower_evidence),
        (bounds.upper_witness, bounds.upper_evidence),
    ):
        found = inference.derivatives(point, event, evidence)
        slope = found.joint - found.value * found.evidence
        # Rows keep their sum, so only a slope's distance from its row's mean counts.
        mean = np.add.reduceat(slope * weight, first) / np.add.reduceat(weight, first)
        swing = np.add.reduceat(np.abs(slope - mean.repeat(sizes)) * width, first)
        promise = np.maximum(promise, swing)
    rows = [(v.name, row) for v in snapshot.variables.values() for row in range(v.row_count)]
    promises = dict(zip(rows, promise.tolist(), strict=True))
    # An answer about one row may narrow those that are linked to it.
    for block in snapshot.blocks:
        shared = max(promises[row] for row in block.rows) / len(block.rows)
        promises.update((row, max(promises[row], shared)) for row in block.rows)
    # Through a statement, a row may bear on the query without any slope of its own.
    widths = np.maximum.reduceat(width, first).tolist()
    for row, reach in ((row, w) for row, w in zip(rows, widths, strict=True) if row[0] in tied):
        promises[row] = max(promises[row], reach * _guaranteed_width(bounds) / len(tied))
    # A row that follows parameters is settled by asking about those.
    for name, position in driven_entries(network.system(), network.statements)[0]:
        promises[name, position // network.heading(name).row_length] = 0.0
    promises.update((row, 0.0) for row in rows if row[0] in network.decisions)
    is_open = np.logical_or.reduceat(width > _NO_EFFECT * snapshot.upper, first)
    least = _NO_EFFECT * _guaranteed_width(bounds)
    promising = (row for row in compress(rows, is_open) if promises[row] > least)
    pairs = zip_longest(stated, sorted(promising, key=lambda row: -promises[row]))
    return [topic for pair in pairs for topic in pair if topic is not None]


def _label(network: CredalNetwork, topic: Topic) -> str:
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
class _Trial:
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
        return Priority(_label(network, topic), gains[best], gains[0], named, topic), is_exact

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
        old = _attained_width(self.before)
        proved = old - _guaranteed_width(after)
        if proved <= _FINEST_GAP * self.before.upper:
            return 0.0
        return old - _attained_width(after) if self.before.exact and after.exact else proved
