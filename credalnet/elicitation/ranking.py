"""What to ask next: the rows whose sharper answer would narrow a query the most."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from credalnet import inference
from credalnet._arguments import as_amount, as_count
from credalnet._parallel import Progress
from credalnet._results import Result, View, figure, plain
from credalnet._rounding import interval_text, rounded_down
from credalnet.elicitation.promise import by_promise
from credalnet.elicitation.questionnaire import Topic
from credalnet.elicitation.rehearsal import (
    FINEST_GAP,
    Priority,
    Rehearsal,
    attained_width,
    guaranteed_width,
    topic_label,
)
from credalnet.elicitation.relevance import relevant_part
from credalnet.errors import list_names
from credalnet.inference.budget import Budget
from credalnet.model import CredalNetwork, Event, Evidence, Findings
from credalnet.model.constraints.system import Row
from credalnet.model.events import Chance
from credalnet.model.variables import HELPER

if TYPE_CHECKING:
    import pandas as pd

_SHORTLIST_FACTOR = 3
_GAP_IN_WIDTH = 1e-3
_SHARE_OF_QUERY = 0.25
_HARD_ROWS = 4
"""A row may take one part in so many of the time left, so that the most promising get a proof."""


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
            share = rounded_down(100 * narrowing / guaranteed_width(self.bounds))
            return f"at least {rounded_down(narrowing)} ({share}%)" if narrowing else "not shown"
        share = figure(narrowing / attained_width(self.bounds), 3)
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
    candidates = by_promise(network, event, bounds)
    shortlist = candidates[: _SHORTLIST_FACTOR * top]
    named = [
        *Findings.of_event(network, event).variables,
        *Findings.of(network, evidence).variables,
    ]
    rehearsal = Rehearsal(relevant_part(network, named), event, evidence, tol, bounds)
    priorities, unsettled, exact = [], [], bounds.exact
    for row, seconds in budget.split(shortlist, at_most=_HARD_ROWS):
        priority, is_exact = rehearsal.of_topic(network, row, seconds) if seconds else (None, False)
        exact &= is_exact
        if priority:
            priorities.append(priority)
        elif not is_exact:
            unsettled.append(topic_label(network, row))
    priorities.sort(key=lambda priority: -priority.best_case)
    untried = len(candidates) - len(shortlist)
    return Ranking(bounds, tuple(priorities[:top]), tuple(unsettled), untried, exact)


def _resolved(
    network: CredalNetwork, event: Event, evidence: Evidence | None, tol: float, budget: Budget
) -> tuple[inference.Bounds, float]:
    """Bound a probability to three digits of its range's width, and return the `tol` for that."""
    bounds = inference.probability(network, event, evidence, tol=tol, time_limit=budget.left)
    while True:
        width = guaranteed_width(bounds)
        finer = min(tol, max(_GAP_IN_WIDTH * width, FINEST_GAP * bounds.upper))
        is_fine = width - attained_width(bounds) <= 3 * finer
        if is_fine or finer == tol or not bounds.exact:
            return bounds, finer
        tol = finer
        again = inference.probability(network, event, evidence, tol=tol, time_limit=budget.left)
        if not again.exact and guaranteed_width(again) > width:
            return bounds, tol
        bounds = again
