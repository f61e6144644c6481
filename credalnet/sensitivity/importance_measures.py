"""How much each basic event of a fault tree matters to its top event.

Write F for the top event's probability, p for that of a basic event, and F1 and F0 for the top
event's if the basic event is made to happen and not to happen. Each measure compares two of these
within one network, so it is bounded as one query: a *switch* picks one of two interventions at
random, and the odds of its positions given the top event are the ratio of the two probabilities.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from credalnet._arrays import Floats
from credalnet._parallel import Progress
from credalnet._results import View
from credalnet._rounding import bounds_text, rounded_down, rounded_up
from credalnet.errors import ModelError, list_names, suggest
from credalnet.inference.budget import Budget
from credalnet.inference.plan.contraction import differentiate
from credalnet.inference.queries import bounds_of, rewrite_of
from credalnet.inference.results import (
    EXACT_REMARK,
    Bounds,
    ByName,
    Entries,
    Found,
    Question,
    UnknownName,
    Witness,
    frame_of,
)
from credalnet.inference.solver import MEMORY_LIMIT, TIME_LIMIT, Options, Solver, solver_for
from credalnet.model import CredalNetwork, Rewrite
from credalnet.model.variables import as_names
from credalnet.sensitivity.tree_events import failures, harmful_states, top_event

if TYPE_CHECKING:
    import pandas as pd

Formula = Callable[[Any, Any, Any], Any]
"""A measure as a function of p, and of two probabilities that are known up to a common factor."""


class _Measure(NamedTuple):
    """A formula in p, F1 and F0, and the values that it can have in any tree."""

    formula: Formula
    least: float
    most: float
    least_if_harmful: float
    """The least value for an event that can only do harm, so that F1 >= F0."""


_MEASURES = {
    "birnbaum": _Measure(lambda p, f1, f0: f1 - f0, -1.0, 1.0, 0.0),
    "criticality": _Measure(lambda p, f1, f0: p * (f1 - f0) / _top(p, f1, f0), -math.inf, 1.0, 0.0),
    "diagnostic": _Measure(lambda p, f1, f0: p * f1 / _top(p, f1, f0), 0.0, 1.0, 0.0),
    "achievement": _Measure(lambda p, f1, f0: f1 / _top(p, f1, f0), 0.0, math.inf, 1.0),
    "reduction": _Measure(lambda p, f1, f0: _top(p, f1, f0) / f0, 0.0, math.inf, 1.0),
}
MEASURES = tuple(_MEASURES)

_FIRST, _SECOND = np.eye(2)

_FINER = 2e-3
"""A rare probability is sought to this share of `tol`, so that its odds keep their digits."""


def _top(p: Any, f1: Any, f0: Any) -> Any:
    return p * f1 + (1 - p) * f0


class _Measures(dict[str, Bounds]):
    def __missing__(self, name: str) -> Bounds:
        raise UnknownName(f"there is no measure {name!r}; {suggest(name, self)}")


@dataclass(frozen=True, repr=False, eq=False)
class Importance(ByName[Mapping[str, Bounds]]):
    """A mapping from each basic event to the `Bounds` of each measure, by the measure's name.

    The measures are "birnbaum", "criticality", "diagnostic", "achievement" and "reduction". The
    events are sorted by the greatest criticality that was attained.

    Attributes
    ----------
    bounds : Bounds
        The probability of the top event.
    """

    _ITEM = "basic event"

    bounds: Bounds
    _items: Mapping[str, Mapping[str, Bounds]]

    @property
    def exact(self) -> bool:
        return self.bounds.exact and all(b.exact for each in self.values() for b in each.values())

    def to_dict(self) -> dict[str, Any]:
        """Return plain data. An infinite bound is None."""
        events = {e: {name: b.to_dict() for name, b in each.items()} for e, each in self.items()}
        notes = list(self.bounds.notes)
        bounds = self.bounds.to_dict()
        return {"bounds": bounds, "events": events, "exact": self.exact, "notes": notes}

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        index = pd.MultiIndex.from_product([list(self), MEASURES], names=["event", "measure"])
        return frame_of(index, [self[event][name] for event, name in index])

    def view(self) -> View:
        rows = [[event, *map(cell_text, each.values())] for event, each in self.items()]
        remark = "A range with * holds the true one, and more time may narrow it."
        remarks = [EXACT_REMARK if self.exact else remark, *self.bounds.notes]
        title = f"Importance for {self.bounds.subject}: {cell_text(self.bounds)}"
        return View(title, ["event", *MEASURES], rows, remarks)


def cell_text(bounds: Bounds) -> str:
    """Write a measure's range, which may be unbounded, with a star unless it is exact."""
    if math.isfinite(bounds.lower) and math.isfinite(bounds.upper):
        text = bounds_text(bounds)
    else:
        lower = rounded_down(bounds.lower) if math.isfinite(bounds.lower) else str(bounds.lower)
        upper = rounded_up(bounds.upper) if math.isfinite(bounds.upper) else str(bounds.upper)
        text = lower if lower == upper else f"{lower} to {upper}"
    return text + "*" * (not bounds.exact)


def importance(
    network: CredalNetwork,
    target: str | None = None,
    *,
    variables: str | Iterable[str] | None = None,
    tol: float = 1e-3,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> Importance:
    """Bound five importance measures of each basic event of a fault tree.

    The top event is its variable's first state. A basic event *happens* in the state of the same
    name, or else in the one that its gates call active, or else in its first. Under a top event
    whose states are yes and no, the gates come before the name. A note lists the second states.

    Parameters
    ----------
    network : CredalNetwork
    target : name, optional
        The top event. By default the only variable that has parents and no children.
    variables : names, optional
        The basic events to measure. By default these are all the binary variables without parents
        that lead to the top event and are not certain.
    tol : float
        The gap at which a bound counts as exact, as a share of any value over 1.
    time_limit : float or None
        Seconds for the whole call. The events that matter most come first.

    Examples
    --------
    >>> tree = CredalNetwork({"pump": ["fail", "ok"], "spare": ["fail", "ok"]})
    >>> tree.set_intervals("pump", 0.1, 0.2)
    >>> tree.set_intervals("spare", 0.25, 0.5)
    >>> tree.add_gate("dry", "and", {"pump": "fail", "spare": "fail"})
    >>> bounds = importance(tree)["pump"]["achievement"]
    >>> round(bounds.lower, 3), round(bounds.upper, 3)
    (5.0, 10.0)
    """
    options = Options(tol, time_limit, memory_limit)
    limits, rewrite = options.start(), rewrite_of(network, None, with_statements=True)
    study = _Study(network, top_event(network, target), options)
    budget = Budget.until(limits.deadline, progress)
    for_top = replace(options, tol=_FINER * tol, time_limit=budget.left / 4)
    solver = solver_for(Question.of(rewrite, [study.top]), for_top, for_top.start(), Solver)
    chosen, sides = study.basic_events(solver, variables), solver.search([_FIRST, -_FIRST])
    # Under statements, the central network may rule out a top event that others allow.
    entries = solver.centre_entries if solver.centre[0] else sides[1].entries
    measures = study.in_one_network(solver, entries, chosen)
    subject = f"P({study.top}={network.states(study.top)[0]})"
    top_bounds = bounds_of(subject, sides, solver.question)
    waiting = [] if solver.is_precise else list(_ranked(measures))
    spent = dict.fromkeys(waiting, 0.0)
    for _ in range(2):  # The second round gives the hard events what the easy ones have left.
        for event, seconds in budget.split(waiting, at_most=8):
            if seconds > spent[event]:
                spent[event], found = seconds, study.bounded(event, seconds)
                measures[event] = {
                    name: min(found[name], measures[event][name], key=_looseness) for name in found
                }
        waiting = [event for event in waiting if not all(b.exact for b in measures[event].values())]
    notes = (*top_bounds.notes, *study.notes(measures))
    ranked = {event: study.floored(event, each) for event, each in _ranked(measures).items()}
    return Importance(replace(top_bounds, notes=notes), ranked)


def _looseness(bounds: Bounds) -> tuple[bool, float]:
    return not bounds.exact, bounds.upper - bounds.lower


def _ranked(measures: Mapping[str, dict[str, Bounds]]) -> dict[str, dict[str, Bounds]]:
    return dict(sorted(measures.items(), key=lambda each: -each[1]["criticality"].attained_upper))


class _Study:
    """The queries on one top event."""

    def __init__(self, tree: CredalNetwork, top: str, options: Options) -> None:
        self._tree, self.top, self._options = tree, top, options
        self._sets = tree.without_event_statements().expanded().snapshot()
        self._failure, self._harmful = failures(tree, top), harmful_states(tree, top)

    def floored(self, event: str, measures: Mapping[str, Bounds]) -> _Measures:
        """Add what the gates prove, lest a search's tolerance suggest that a failure may help."""
        floored = _Measures(measures)
        if self._harmful[event] == {self._failure[event]}:
            for name, found in measures.items():
                floor = min(_MEASURES[name].least_if_harmful, found.attained_lower)
                floored[name] = replace(found, lower=max(found.lower, floor))
        return floored

    def notes(self, events: Iterable[str]) -> list[str]:
        seconds = [f"{name}={self._tree.states(name)[1]}" for name in events if self._failure[name]]
        return [f"The measures are of the events {list_names(seconds)}."] if seconds else []

    def basic_events(self, solver: Solver, events: str | Iterable[str] | None) -> list[str]:
        tree, ancestors = self._tree, set(solver.engine.problem.names) - {self.top}
        roots = [name for name in tree.variables if name in ancestors and not tree.parents(name)]
        basic = dict.fromkeys(name for name in roots if len(tree.states(name)) == 2)
        if events is None:
            chosen = [name for name in basic if set(self._chances(name)) not in ({0}, {1})]
        else:
            chosen = list(dict.fromkeys(as_names(events)))
        for name in chosen:
            if name not in basic:
                raise ModelError(
                    f"{name!r} is not a basic event of {self.top!r}; {suggest(name, basic)}"
                )
        if not chosen:
            raise ModelError(f"there is no basic event under {self.top!r} to measure")
        return chosen

    def _entries(self, event: str) -> tuple[int, int]:
        """Return where the probabilities stand that an event happens, and that it does not."""
        first, failure = self._sets.entries(event).start, self._failure[event]
        return first + failure, first + 1 - failure

    def _chances(self, event: str) -> list[float]:
        at, _ = self._entries(event)
        return [self._sets.lower[at], self._sets.upper[at]]

    def in_one_network(
        self, solver: Solver, entries: Entries, events: Sequence[str]
    ) -> dict[str, dict[str, Bounds]]:
        """Measure all events in one network, where F1 and F0 are slopes of F."""
        problem, space = solver.engine.problem, solver.space
        chances = problem.gather(Witness(solver.question, entries).flat)
        if (top := space.tape.distribution(chances)) is None or top[0] == 0:
            raise ModelError(f"the top event {self.top!r} cannot happen, so nothing matters to it")
        differentiate(space.tape, _FIRST, space.gradient)
        at, other = np.searchsorted(problem.source, [self._entries(name) for name in events]).T
        measures: dict[str, dict[str, Bounds]] = {event: {} for event in events}
        for name, (formula, least, most, _) in _MEASURES.items():
            with np.errstate(divide="ignore"):
                values = formula(chances[at], space.gradient[at], space.gradient[other])
            for event, value in zip(events, values.clip(least, most).tolist(), strict=True):
                sides = [
                    Found(
                        sign * (value if solver.is_precise else end),
                        sign * value,
                        solver.is_precise,
                        entries,
                    )
                    for sign, end in ((1, least), (-1, most))
                ]
                measures[event][name] = bounds_of(f"{name} of {event}", sides, solver.question)
        return measures

    def bounded(self, event: str, seconds: float) -> dict[str, Bounds]:
        """Bound the measures of one event."""
        is_linked = event in self._sets.linked or bool(self._tree.event_statements)
        turns = (each for _, each in Budget(seconds).split(range(4 if is_linked else 2)))
        happens, never, as_it_is = [self._failure[event]], [1 - self._failure[event]], None
        rewrite, switch = self._switched(event, happens, never)
        difference = np.array([2.0, 0.0, -2.0, 0.0])  # Each position has probability 1/2.
        solver = self._solver(rewrite, [switch, self.top], next(turns))
        sides = solver.search([difference, -difference])
        sides = [side._replace(guaranteed=max(side.guaranteed, -1.0)) for side in sides]
        measures = {"birnbaum": bounds_of(f"birnbaum of {event}", sides, solver.question)}
        if not is_linked:
            # Then p moves on its own, and the other measures are monotone in p and in F0 / F1.
            ratio = self._given_top(rewrite, switch, next(turns))
            for name in MEASURES[1:]:
                chances = self._chances(event)
                measures[name] = self._measured(
                    event, name, _MEASURES[name].formula, ratio, chances
                )
            return measures
        removal = self._given_top(*self._switched(event, as_it_is, never), next(turns))
        certainty = self._given_top(*self._switched(event, happens, as_it_is), next(turns))
        failure = (_FIRST, _SECOND)[self._failure[event]]
        unswitched = Rewrite(self._tree, with_statements=True)
        posterior = self._given_top(unswitched, event, next(turns), failure)
        for name, formula, ratio in (
            ("criticality", lambda _, f, f0: (f - f0) / f, removal),
            ("diagnostic", lambda _, rest, share: share, posterior),
            ("achievement", lambda _, f1, f: f1 / f, certainty),
            ("reduction", lambda _, f, f0: f / f0, removal),
        ):
            measures[name] = self._measured(event, name, formula, ratio, [None])
        return measures

    def _switched(self, event: str, *states: list[int] | None) -> tuple[Rewrite[Any], str]:
        rewrite = Rewrite(self._tree, with_statements=True)
        return rewrite, rewrite.add_switch([{event: each} if each else {} for each in states])

    def _given_top(
        self, rewrite: Rewrite[Any], target: str, seconds: float, state: Floats = _SECOND
    ) -> tuple[list[Found], Question]:
        rewrite.observed = {self.top: [0]}
        solver = self._solver(rewrite, [target], seconds)
        # Odds are as sharp as the rarer side, which may be some times rarer than at the centre.
        share = max(float(solver.centre.min()) / 10, _FINER)
        solver.options = replace(solver.options, tol=share * self._options.tol)
        return solver.search([state, -state]), solver.question

    def _solver(self, rewrite: Rewrite[Any], targets: list[str], seconds: float) -> Solver:
        options = replace(self._options, time_limit=seconds)
        return solver_for(Question.of(rewrite, targets), options, options.start())

    def _measured(
        self,
        event: str,
        name: str,
        formula: Formula,
        ratio: tuple[list[Found], Question],
        chances: Sequence[float | None],
    ) -> Bounds:
        """Bound a formula in p, 1 - q and q, given the range of q, and that of p if it is free."""
        (low, negated), question = ratio
        p = np.array(chances, float)
        ends = np.abs([[low.guaranteed, low.attained], [negated.guaranteed, negated.attained]])
        q = ends.T[:, :, None]  # Guaranteed or attained; either end of q; either end of p.
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.broadcast_to(formula(p, 1 - q, q), (2, 2, len(p)))
        sides = []
        for sign in (1, -1):
            # At a corner that is 0 / 0, the limits along the edges are the neighbouring corners'.
            guaranteed, attained = np.where(np.isnan(values), np.inf, sign * values)
            end, chance = np.unravel_index(attained.argmin(), attained.shape)
            best = float(attained.min())
            bound = min(float(guaranteed.min()), best)
            is_exact = (
                bound == best or best - bound <= self._options.tol * max(abs(best), 1.0) < math.inf
            )
            witness = Witness(question, (low, negated)[end].entries)
            entries = partial(_with, witness, event, self._failure[event], chances[chance])
            sides.append(Found(bound, best, is_exact, entries))
        return bounds_of(f"{name} of {event}", sides, question)


def _with(witness: Witness, event: str, failure: int, chance: float | None) -> Floats:
    """Return a witness's entries, with an event's probability set if one is given."""
    flat = witness.flat.copy()
    if chance is not None:
        flat[witness.question.snapshot.entries(event)] = np.roll([chance, 1 - chance], failure)
    return flat
