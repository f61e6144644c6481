"""What a conclusion rests on: the same question without each finding, and with it changed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from credalnet import inference
from credalnet._arguments import check_fraction
from credalnet._parallel import Progress
from credalnet._results import Listed, View, figure, plain
from credalnet._rounding import interval_text
from credalnet.errors import EvidenceError, ModelError, list_names
from credalnet.inference.budget import Budget
from credalnet.inference.decisions.signs import likeliest_states
from credalnet.inference.results import FIELDS, State, state_text
from credalnet.inference.solver import Options
from credalnet.inference.targets import Target, Targets
from credalnet.model import CredalNetwork, Evidence, Findings, Rewrite
from credalnet.model.network import as_network

if TYPE_CHECKING:
    import pandas as pd

_SHARE_OF_CONCLUSION = 0.25
_OPTIONS_SHOWN = 3
_SIDES = ("above", "below")


class Variation(NamedTuple):
    """The answer when one finding is left out or changed. See `FindingSensitivity`."""

    finding: str
    changed_to: str | None
    bounds: inference.Bounds | None
    options: tuple[State, ...]
    survives: bool | None


@dataclass(frozen=True, eq=False, repr=False)
class FindingSensitivity(Listed[Variation]):
    """A sequence of variations: first those that overturn the conclusion, then by their effect.

    In each, the observed variable ``finding`` has the state ``changed_to``, which is None if it is
    left out. It has its own ``bounds``, which are None if the changed evidence is impossible, and
    its own ``options``. Its ``survives`` tells whether the conclusion is proved to be the same or
    another, and is None if time ran out first or the evidence is impossible.

    Attributes
    ----------
    target : str, or a tuple of them
    state : str, or a tuple of them
        The state whose probability is bounded.
    threshold : float or None
    bounds : Bounds
        With all the findings as they were given.
    options : tuple
        The conclusion with all the findings: the states that no other is proved to beat, or the
        sides of the threshold that are not ruled out.
    exact : bool
        Whether all bounds are exact and all conclusions are settled.
    """

    target: str | tuple[str, ...]
    state: State
    threshold: float | None
    bounds: inference.Bounds
    options: tuple[State, ...]
    exact: bool
    _items: tuple[Variation, ...]

    @property
    def decisive(self) -> tuple[str, ...]:
        """The findings without which the conclusion is proved to be another."""
        return tuple(v.finding for v in self if v.changed_to is None and v.survives is False)

    def to_dict(self) -> dict[str, Any]:
        """Return the variations as ``findings``, with `decisive` and the other attributes."""
        more = {"findings": self._items, "decisive": self.decisive, "notes": self.bounds.notes}
        return super().to_dict() | plain(more)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each variation."""
        import pandas as pd

        rows = [
            {"finding": each.finding, "changed_to": each.changed_to}
            | (each.bounds.to_dict() if each.bounds else {})
            | {"options": ", ".join(map(state_text, each.options)), "survives": each.survives}
            for each in self
        ]
        columns = ["finding", "changed_to", *FIELDS, "options", "survives"]
        return pd.DataFrame(rows, columns=columns).set_index("finding")

    def view(self) -> View:
        opening = f"{self.bounds.subject} lies in {interval_text(self.bounds)}."
        title = f"{opening}\nThe conclusion is: {self._conclusion(self.options)}."
        rows = [
            [
                v.finding,
                "left out" if v.changed_to is None else f"= {v.changed_to}",
                *self._cells(v),
            ]
            for v in self
        ]
        header = ("finding", "change", "probability", "conclusion", "survives")
        return View(title, header, rows, [*self._remarks(), *self.bounds.notes])

    def _cells(self, variation: Variation) -> list[str]:
        if variation.bounds is None:
            return ["", "the evidence is impossible", ""]
        verdict = {True: "yes", False: "no", None: "not settled"}[variation.survives]
        return [interval_text(variation.bounds), self._conclusion(variation.options), verdict]

    def _conclusion(self, options: Sequence[State]) -> str:
        text = " or ".join(state_text(each, self.target) for each in options[:_OPTIONS_SHOWN])
        if self.threshold is not None:
            return f"{text} {figure(self.threshold)}"
        return f"{text} or {more:,} more" if (more := len(options) - _OPTIONS_SHOWN) > 0 else text

    def _remarks(self) -> Iterator[str]:
        if self.decisive:
            yield f"The conclusion changes without any one of: {list_names(self.decisive)}."
        elif all(each.survives for each in self if each.changed_to is None):
            yield "No single finding is needed for the conclusion."
        if not self.exact:
            yield "Time ran short: the ranges are guaranteed, and more time may narrow them."


def finding_sensitivity(
    network: CredalNetwork,
    target: Target,
    evidence: Evidence,
    *,
    state: State = None,
    threshold: float | None = None,
    tol: float = 1e-4,
    time_limit: float | None = 10.0,
    progress: Progress | None = None,
) -> FindingSensitivity:
    """Leave out each finding in turn, give it each other state, and see if the conclusion holds.

    The conclusion is the set of states that `credalnet.decide` keeps.

    Parameters
    ----------
    network, target, evidence, tol
        As in `credalnet.query`. The network may be precise or credal.
    state : a state, or a tuple of them for a list of targets, optional
        The one whose probability is bounded; by default the most probable in a central network.
    threshold : float, optional
        The conclusion is then the side of this number on which that probability lies.
    time_limit : float or None
        Seconds for all the questions together.
    progress : callable, optional

    Examples
    --------
    >>> import credalnet as cn
    >>> seen = {"smoke": "yes", "xray": "yes", "dysp": "yes"}
    >>> finding_sensitivity(cn.example("asia"), "lung", seen).decisive
    ('xray', 'smoke', 'dysp')
    """
    budget = Budget(Options(tol, time_limit).time_limit, progress)
    targets, findings = Targets.of(as_network(network), target), Findings.of(network, evidence)
    if not findings:
        raise ModelError("there is no finding to vary; give some evidence")
    if threshold is not None:
        check_fraction(threshold, "threshold")
    given = _Version(network, targets, findings.by_name(), threshold, tol)
    first = Budget(_SHARE_OF_CONCLUSION * budget.left)
    if state is None:
        rewrite = Rewrite(network, findings, with_statements=True)
        (state,) = likeliest_states(rewrite, targets, 1, first.left / 4)
    (state,) = targets.checked([state])
    given.answer(state, first.left)
    varied = {
        change: _Version(network, targets, changed, threshold, tol)
        for change, changed in _changes(findings)
    }

    def attempt(question: _Version, seconds: float) -> bool:
        try:
            return question.answer(state, seconds)
        except EvidenceError:
            return True

    budget.take_turns([given, *varied.values()], attempt)
    bounds = given.bounds
    assert bounds is not None

    def urgency(variation: Variation) -> tuple[int, float]:
        if not (new := variation.bounds):
            return 3, 0.0
        shifts = (
            new.attained_lower - bounds.attained_lower,
            new.attained_upper - bounds.attained_upper,
        )
        return [False, None, True].index(variation.survives), -max(map(abs, shifts))

    variations = [
        Variation(*change, each.bounds, each.options, each.agrees_with(given))
        for change, each in varied.items()
    ]
    exact = all(each.is_exact for each in (given, *varied.values()) if each.bounds)
    ranked = tuple(sorted(variations, key=urgency))
    return FindingSensitivity(targets.given, state, threshold, bounds, given.options, exact, ranked)


def _changes(findings: Findings) -> Iterator[tuple[tuple[str, str | None], dict[str, Any]]]:
    """Yield each finding's name and new state, with the evidence that results."""
    evidence = findings.by_name()
    for name, finding in evidence.items():
        yield (name, None), {other: each for other, each in evidence.items() if other != name}
        for state in findings.variables[name].states:
            if state != finding:
                yield (name, state), {**evidence, name: state}


@dataclass(eq=False)
class _Version:
    """The question under one version of the evidence, and the best answer so far.

    Attributes
    ----------
    options : what is not ruled out
    sure : those of the options that are proved to be kept
    seconds : the time that this answer was given
    """

    network: CredalNetwork
    targets: Targets
    evidence: dict[str, Any]
    threshold: float | None
    tol: float
    bounds: inference.Bounds | None = None
    options: tuple[State, ...] = ()
    sure: frozenset[State] = frozenset()
    seconds: float = 0.0

    @property
    def is_settled(self) -> bool:
        return len(self.sure) == len(self.options) > 0

    @property
    def is_exact(self) -> bool:
        return self.is_settled and self.bounds is not None and self.bounds.exact

    def answer(self, state: State, seconds: float) -> bool:
        """Work on what is still open, and tell whether all is now settled."""
        if seconds < self.seconds:  # A shorter try would put a looser answer in its place.
            return self.is_exact
        budget, self.seconds = Budget(seconds), seconds
        if self.threshold is None and not self.is_settled:
            decision = inference.decide(
                self.network, self.targets.given, self.evidence, time_limit=budget.left / 2
            )
            self.options = decision.options
            self.sure = frozenset(decision.options) - frozenset(decision.undecided)
        if not (self.bounds and self.bounds.exact):
            event = self.targets.event(state)
            self.bounds = inference.probability(
                self.network, event, self.evidence, tol=self.tol, time_limit=budget.left
            )
        if self.threshold is not None:
            self.options = self._sides(self.bounds.lower, self.bounds.upper)
            self.sure = frozenset(
                self._sides(self.bounds.attained_lower, self.bounds.attained_upper)
            )
        return self.is_exact

    def _sides(self, lower: float, upper: float) -> tuple[str, ...]:
        assert self.threshold is not None
        reached = upper >= self.threshold, lower <= self.threshold
        return tuple(side for side, is_reached in zip(_SIDES, reached, strict=True) if is_reached)

    def agrees_with(self, other: _Version) -> bool | None:
        """Tell whether two conclusions are the same, or return None if that is not known."""
        if self.bounds is None:
            return None
        if self.is_settled and other.is_settled:
            return self.sure == other.sure
        differs = _lacks(self.options, other.sure) or _lacks(other.options, self.sure)
        return False if differs else None


def _lacks(options: Sequence[State], wanted: frozenset[State]) -> bool:
    """Tell whether a wanted state is not among some options, which may stand for whole branches."""
    branches = [each for each in options if isinstance(each, tuple) and None in each]
    return any(
        not any(all(a in (None, b) for a, b in zip(each, state, strict=True)) for each in branches)
        for state in wanted.difference(options)
    )
