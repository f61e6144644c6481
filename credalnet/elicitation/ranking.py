"""What to ask next: the rows whose sharper answer would narrow a query the most."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from credalnet import inference
from credalnet._arguments import as_count
from credalnet._arrays import Floats, starts
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet._results import Result, View
from credalnet.elicitation.alignment import aligned, vacuous_on
from credalnet.errors import ConflictError, EvidenceError
from credalnet.inference.solver import Options
from credalnet.model.constraints.system import Row
from credalnet.model.network import CredalNetwork
from credalnet.model.variables import Evidence
from credalnet.polytopes.lp import FEASIBILITY

if TYPE_CHECKING:
    import pandas as pd

_SHORTLIST_FACTOR = 3
_MAX_VERTICES = 6
_LEAST_SECONDS = 0.02
_NO_EFFECT = 1e-13


class Priority(NamedTuple):
    """A row, and what a precise answer about it would take off the query's width.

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
    row: Row


@dataclass(frozen=True, repr=False)
class Ranking(Result):
    """Rows in the order of how much they could narrow a query.

    Attributes
    ----------
    bounds : Bounds
        The query's present answer.
    priorities : tuple of Priority
    untried : int
        How many rows that may matter were passed over, for their slight first-order effect or for
        lack of time.
    exact : bool
        Whether every query was solved to the tolerance. If not, the narrowings are estimates from
        the attained bounds.
    """

    bounds: inference.Bounds
    priorities: tuple[Priority, ...]
    untried: int
    exact: bool

    @property
    def rows(self) -> list[Row]:
        """The ranked rows, for `credalnet.io.write_questions`."""
        return [priority.row for priority in self.priorities]

    def to_frame(self) -> pd.DataFrame:
        """Return the priorities, with a row for each."""
        import pandas as pd

        frame = pd.DataFrame(self.priorities, columns=Priority._fields)
        return frame.drop(columns="row").set_index("label").rename_axis("row")

    def view(self) -> View:
        lower, upper = self.bounds.lower, self.bounds.upper
        title = (
            f"The probability lies in [{lower:.4g}, {upper:.4g}], a width of {upper - lower:.4g}."
        )
        remarks = [
            "" if self.priorities else "No single answer was found to narrow it.",
            "" if self.exact else "Time ran short, so the narrowings are estimates.",
            f"Rows of less promise, not tried: {self.untried:,}." if self.untried else "",
            *self.bounds.notes,
        ]
        rows = [
            (
                priority.label,
                f"{priority.best_case:.4f}",
                ", ".join(f"{state}: {p:.3g}" for state, p in priority.best_answer.items()),
                f"{priority.central:.4f}",
            )
            for priority in self.priorities
        ]
        header = ("ask about", "could narrow by", "with the answer", "a central answer by")
        return View(title, header if rows else (), rows, list(filter(None, remarks)))


def what_to_ask(
    network: CredalNetwork,
    event: Evidence,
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

    Parameters
    ----------
    network, event, evidence, tol, progress
        As for `credalnet.probability`.
    top : int
        How many rows to return at most.
    time_limit : float
        Seconds for all the queries together. With too little, the narrowings are estimates.

    Examples
    --------
    >>> import credalnet as cn
    >>> ranking = what_to_ask(cn.example("asia-judgements"), {"smoke": "yes"}, {"lung": "yes"})
    >>> [priority.label for priority in ranking.priorities]
    ['P(lung | smoke=yes)', 'P(smoke)', 'P(lung | smoke=no)']
    """
    top = as_count(top, "top", 1)
    allowed = Options(tol, time_limit).seconds
    deadline = clock() + allowed
    bounds = inference.probability(network, event, evidence, tol=tol, time_limit=allowed / 4)
    candidates = _by_promise(network, event, evidence, bounds)
    shortlist = candidates[: _SHORTLIST_FACTOR * top]
    trial = _Trial(_relevant_part(network, [*event, *(evidence or {})]), event, evidence, tol)
    priorities: list[Priority] = []
    for row in shortlist:
        left = deadline - clock()
        if left <= 0 and priorities:
            break
        answers = _answers(network, row, bounds)
        seconds = max(left / (len(shortlist) - len(priorities)) / len(answers), _LEAST_SECONDS)
        gains = [trial.narrowing(bounds, row, answer, seconds) for answer in answers]
        variable, best = network.variable(row[0]), int(np.argmax(gains))
        answer = dict(zip(variable.states, answers[best].tolist(), strict=True))
        priorities.append(Priority(variable.row_label(row[1]), gains[best], gains[0], answer, row))
        if progress:
            progress(len(priorities), len(shortlist))
    helpful = sorted((p for p in priorities if p.best_case > tol), key=lambda p: -p.best_case)
    untried = len(candidates) - len(priorities)
    return Ranking(bounds, tuple(helpful[:top]), untried, bounds.exact and trial.all_exact)


def _relevant_part(network: CredalNetwork, names: list[str]) -> CredalNetwork:
    """Keep the variables' ancestors and all that is linked to those, as each trial copies it."""
    pending, kept = list(map(str, names)), set()
    while pending:
        if (name := pending.pop()) not in kept:
            kept.add(name)
            rows = ((name, row) for row in range(network.variable(name).row_count))
            pending += network.parents(name)
            pending += {entry.variable for c in network.statements_on(rows) for entry in c.terms}
    return aligned(network, vacuous_on(network, filter(kept.__contains__, network.variables)))


def _by_promise(
    network: CredalNetwork, event: Evidence, evidence: Evidence | None, bounds: inference.Bounds
) -> list[Row]:
    """Order the rows by the most that they move the query, to first order, at three networks."""
    snapshot = network.snapshot()
    width = snapshot.upper - snapshot.lower
    sizes = np.repeat(
        [len(v.states) for v in snapshot.variables.values()], np.diff(snapshot.row_start)
    )
    first = starts(sizes)[:-1]
    row_width = np.add.reduceat(width, first)
    centre = CredalNetwork.from_arrays(snapshot, snapshot.centre, snapshot.centre)
    promise = np.zeros(len(first))
    for point in (centre, bounds.lower_witness, bounds.upper_witness):
        found = inference.derivatives(point, event, evidence)
        slope = found.joint - found.value * found.evidence
        # Rows keep their sum, so only a slope's distance from its row's mean counts.
        mean = np.add.reduceat(slope * width, first) / np.where(row_width > 0, row_width, 1)
        swing = np.add.reduceat(np.abs(slope - mean.repeat(sizes)) * width, first)
        promise = np.maximum(promise, swing)
    rows = [(v.name, row) for v in snapshot.variables.values() for row in range(v.row_count)]
    promises = dict(zip(rows, promise.tolist(), strict=True))
    # An answer about one row may narrow those that are linked to it.
    for block in snapshot.blocks:
        shared = max(promises[row] for row in block.rows) / len(block.rows)
        promises.update((row, max(promises[row], shared)) for row in block.rows)
    open_rows = (row for row, wide in zip(rows, row_width > FEASIBILITY, strict=True) if wide)
    return sorted((r for r in open_rows if promises[r] > _NO_EFFECT), key=lambda r: -promises[r])


def _answers(network: CredalNetwork, row: Row, bounds: inference.Bounds) -> list[Floats]:
    """List distinct distributions that a row could turn out to be, its centre first."""
    snapshot, (name, index) = network.snapshot(), row
    witnesses = (bounds.lower_witness, bounds.upper_witness)
    extremes = [w.table(name).reshape(-1, len(network.states(name)))[index] for w in witnesses]
    if (vertices := snapshot.row_vertices(row, _MAX_VERTICES)) is None:
        points = [snapshot.centre[snapshot.row_entries(row)], *extremes]
    else:
        # The snapshot's own centre of a linked row may lie well off the middle.
        points = [vertices.mean(axis=0), *extremes, *vertices]
    return list({point.round(9).tobytes(): point for point in points}.values())


@dataclass
class _Trial:
    """A query, to be solved again under one answer after another."""

    network: CredalNetwork
    event: Evidence
    evidence: Evidence | None
    tol: float
    all_exact: bool = True

    def narrowing(
        self, before: inference.Bounds, row: Row, answer: Floats, seconds: float
    ) -> float:
        """Return how much of the attained width is lost once the row is known."""
        pinned, variable = self.network.copy(), self.network.variable(row[0])
        pinned.set_table(variable.name, answer, variable.given(row[1]))
        try:
            if row in self.network.snapshot().block_of:
                pinned.constrain(*self.network.statements_on([row]))  # `set_table` dropped them.
            after = inference.probability(
                pinned, self.event, self.evidence, tol=self.tol, time_limit=seconds
            )
        except (EvidenceError, ConflictError):
            return 0.0  # The answer rules the evidence out, or misses its set by rounding.
        self.all_exact &= after.exact
        old, new = (bounds.attained_upper - bounds.attained_lower for bounds in (before, after))
        return max(old - new, 0.0)
