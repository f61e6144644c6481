"""The answers to queries."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias

from credalnet import polytopes
from credalnet._arrays import Floats
from credalnet._results import Keyed, Result, Value, View, plain
from credalnet._rounding import rounded_down, rounded_up
from credalnet.errors import ModelError, list_names, suggest
from credalnet.inference.plan.pruning import Problem, relevant_tables
from credalnet.model import CredalNetwork, Rewrite, Snapshot
from credalnet.model.evidence import Observed
from credalnet.model.rewrites import WayBack

if TYPE_CHECKING:
    import pandas as pd

State: TypeAlias = Any
"""The name of a state or an action, or a tuple with a state of each of several variables."""

FIELDS = ("lower", "upper", "attained_lower", "attained_upper", "exact")
EXACT_REMARK = "The bounds are exact."
_ONE_SIDED = ("guaranteed", "attained", "exact")


Entries: TypeAlias = Floats | Callable[[], Floats] | None
"""The entries of the question's own problem, or a function for all the entries of the network."""


class Found(NamedTuple):
    """What a search found of a least expectation. It holds no network, so it travels light."""

    guaranteed: float
    attained: float
    exact: bool
    entries: Entries


class Question(NamedTuple):
    """Targets and observations in a plain network, and the way back to the user's own."""

    snapshot: Snapshot
    targets: Sequence[str]
    observed: Observed
    back: WayBack

    @classmethod
    def of(cls, rewrite: Rewrite[CredalNetwork], targets: Sequence[str]) -> Question:
        return cls(rewrite.model.snapshot(), targets, rewrite.observed, rewrite.way_back(targets))


@dataclass(frozen=True, eq=False)
class Witness:
    """A choice of the entries that bear on a question, which is completed only when asked for.

    Without `entries` it is the centre.
    """

    question: Question
    entries: Entries

    @cached_property
    def flat(self) -> Floats:
        """All the entries of the plain network."""
        snapshot, targets, observed, back = self.question
        assert callable(self.entries) or not back.statements, "they need a whole network"
        if self.entries is None:
            return snapshot.centre
        if callable(self.entries):
            return self.entries()
        kept, _ = relevant_tables(snapshot, targets, observed)
        return Problem(snapshot, kept, targets, observed).lift(self.entries)

    @cached_property
    def network(self) -> CredalNetwork:
        return self.question.back.network(self.flat)

    @property
    def evidence(self) -> dict[str, Any]:
        return self.question.back.evidence(self.flat)


@dataclass(frozen=True, repr=False)
class LowerBound(Result):
    """A least expectation, which lies between `guaranteed` and `attained`.

    Attributes
    ----------
    guaranteed : float
        No compatible network gives less.
    attained : float
        `witness` gives this.
    exact : bool
        Whether the two are within the tolerance, and for a rare value agree to three digits.
    """

    guaranteed: float
    attained: float
    exact: bool
    _witness: Witness = field(compare=False)

    @classmethod
    def of(cls, found: Found, question: Question) -> LowerBound:
        """Give a finding its witness."""
        witness = Witness(question, found.entries)
        return cls(float(found.guaranteed), float(found.attained), bool(found.exact), witness)

    @property
    def witness(self) -> CredalNetwork:
        """A compatible precise network that gives `attained`."""
        return self._witness.network

    @property
    def witness_evidence(self) -> dict[str, Any]:
        """The evidence that goes with `witness`: each interval likelihood has become a number."""
        return self._witness.evidence

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame([self.to_dict()])

    def view(self) -> View:
        guaranteed = self.guaranteed if self.exact else float(rounded_down(self.guaranteed, 6))
        return View("Lower expectation", _ONE_SIDED, [[guaranteed, self.attained, self.exact]])


@dataclass(frozen=True, repr=False)
class Bounds(Result):
    """The range of a probability or an expectation over the compatible networks.

    Attributes
    ----------
    subject : str
        What is bounded, as in ``P(lung=yes | smoke=yes)``.
    lower, upper : float
        Guaranteed: the true range lies inside, whatever the time limit.
    attained_lower, attained_upper : float
        Reached by the two witnesses: the true range holds both.
    exact : bool
        Whether each guaranteed bound is within the tolerance of its attained value. For a rare
        event they also agree to three significant digits.
    notes : tuple of str
        The network's caveats.
    """

    subject: str
    lower: float
    upper: float
    attained_lower: float
    attained_upper: float
    exact: bool
    notes: tuple[str, ...]
    _witnesses: tuple[Witness, Witness] = field(compare=False)

    @classmethod
    def of(
        cls, subject: str, low: LowerBound, negated: LowerBound, notes: tuple[str, ...]
    ) -> Bounds:
        """Join the lower bounds on a gamble and on its negative."""
        lower, upper = low.guaranteed + 0.0, 0.0 - negated.guaranteed
        least, most = low.attained + 0.0, 0.0 - negated.attained
        witnesses = low._witness, negated._witness
        # Where every network gives one value, rounding may put its two ends in the wrong order.
        if least > most and math.isclose(least, most, abs_tol=polytopes.ROUNDING):
            least, most, witnesses = most, least, witnesses[::-1]
            lower, upper = min(lower, least), max(upper, most)
        exact = low.exact and negated.exact
        return cls(subject, lower, upper, least, most, exact, notes, witnesses)

    @property
    def lower_witness(self) -> CredalNetwork:
        """A compatible precise network that gives `attained_lower`."""
        return self._witnesses[0].network

    @property
    def upper_witness(self) -> CredalNetwork:
        """A compatible precise network that gives `attained_upper`."""
        return self._witnesses[1].network

    @property
    def lower_evidence(self) -> dict[str, Any]:
        """The evidence that goes with `lower_witness`, with a number for each likelihood."""
        return self._witnesses[0].evidence

    @property
    def upper_evidence(self) -> dict[str, Any]:
        """The evidence that goes with `upper_witness`."""
        return self._witnesses[1].evidence

    def to_dict(self) -> dict[str, Any]:
        """Return the four numbers and `exact`. A value that was never attained is None."""
        return {name: plain(getattr(self, name)) for name in FIELDS}

    def to_frame(self) -> pd.DataFrame:
        return frame_of([self.subject], [self])

    def view(self) -> View:
        return view_of(self.subject, [], [[]], [self])


@dataclass(frozen=True, repr=False, eq=False)
class Posterior(Keyed[State, Bounds]):
    """A mapping from each state of `target` to the bounds on its probability."""

    target: str
    subject: str
    _items: Mapping[State, Bounds]

    def __getitem__(self, state: State) -> Bounds:
        if str(state) not in self._items:
            raise UnknownName(f"{self.target!r} has no state {state!r}; {suggest(state, self)}")
        return self._items[str(state)]

    @property
    def exact(self) -> bool:
        return all(bounds.exact for bounds in self.values())

    def to_dict(self) -> dict[str, Any]:
        """Return each state's bounds as plain data."""
        return {state: bounds.to_dict() for state, bounds in self.items()}

    def to_frame(self) -> pd.DataFrame:
        return frame_of(list(self), list(self.values())).rename_axis(self.target)

    def view(self) -> View:
        return view_of(
            self.subject, [self.target], [[state] for state in self], list(self.values())
        )


@dataclass(frozen=True, repr=False, eq=False)
class JointPosterior(Posterior):
    """A mapping from each tuple of states of some `variables` to the bounds on its probability."""

    variables: tuple[str, ...]

    def __getitem__(self, state: State) -> Bounds:
        key = tuple(map(str, state)) if isinstance(state, tuple | list) else (str(state),)
        if key not in self._items:
            nearest = suggest(state_text(key), list(map(state_text, self)))
            raise UnknownName(f"there are no bounds for ({self.target}) = {state!r}; {nearest}")
        return self._items[key]

    def to_dict(self) -> dict[str, Any]:
        """Return the `variables`, and as ``joint`` a list of the states with their bounds."""
        joint = [{"states": list(state), **bounds.to_dict()} for state, bounds in self.items()]
        return {"variables": list(self.variables), "joint": joint}

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        index = pd.MultiIndex.from_tuples(list(self), names=self.variables)
        return frame_of(index, list(self.values()))

    def view(self) -> View:
        return view_of(self.subject, self.variables, list(self), list(self.values()))


def state_text(state: State, target: str | Sequence[str] = ()) -> str:
    """Write a state or a tuple of states, in which None stands for any.

    Give the `target` wherever no heading names the variables in their order.

    >>> state_text(("yes", None)), state_text(("yes", None), ("flu", "cold"))
    ('(yes, any)', '(flu=yes, cold=any)')
    """
    if not isinstance(state, tuple):
        return str(state)
    parts = ["any" if each is None else each for each in state]
    return f"({', '.join(map('{}={}'.format, target, parts) if target else parts)})"


class UnknownName(ModelError, KeyError):
    """A mapping among the results lacks a key."""

    __str__ = ModelError.__str__


class ByName(Keyed[str, Value]):
    """A result with an item for each variable. `_ITEM` says in an error what is missing."""

    _ITEM: ClassVar[str]

    def __getitem__(self, name: str) -> Value:
        if str(name) not in self._items:
            raise UnknownName(f"there is no {self._ITEM} {name!r}; {suggest(name, self)}")
        return self._items[str(name)]


def skip_remarks(skipped: Mapping[str, str]) -> list[str]:
    """Name the variables on which no work was done, by the reason."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in skipped.items():
        by_reason.setdefault(reason, []).append(name)
    return [f"Skipped {list_names(names)}: {reason}." for reason, names in by_reason.items()]


def frame_of(index: Any, bounds: Sequence[Bounds]) -> pd.DataFrame:
    import pandas as pd

    rows = [[getattr(each, name) for name in FIELDS] for each in bounds]
    return pd.DataFrame(rows, index=index, columns=FIELDS)


def view_of(
    title: str, header: Sequence[str], labels: Sequence[Sequence[object]], bounds: Sequence[Bounds]
) -> View:
    """Tabulate bounds. Attained values are shown only where they say something more."""
    notes = bounds[0].notes if bounds else ()
    if all(each.exact for each in bounds):
        rows = [[*label, b.lower, b.upper] for label, b in zip(labels, bounds, strict=True)]
        return View(title, [*header, "lower", "upper"], rows, [EXACT_REMARK, *notes])
    rows = [[*label, *_open_cells(b)] for label, b in zip(labels, bounds, strict=True)]
    remark = (
        "Not all bounds are exact: the true range lies inside [lower, upper] and holds the "
        "attained values. More time may close the gap."
    )
    return View(
        title, [*header, *(name.replace("_", " ") for name in FIELDS)], rows, [remark, *notes]
    )


def _open_cells(bounds: Bounds) -> list[object]:
    attained = ["" if math.isnan(v) else v for v in (bounds.attained_lower, bounds.attained_upper)]
    return [*shown_range(bounds), *attained, "yes" if bounds.exact else "no"]


def shown_range(bounds: Bounds) -> tuple[float, float]:
    """Return the guaranteed bounds for a view, rounded outwards unless they are exact."""
    if bounds.exact:
        return bounds.lower, bounds.upper
    return float(rounded_down(bounds.lower, 6)), float(rounded_up(bounds.upper, 6))
