"""The answers to queries."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from credalnet._arrays import Floats
from credalnet._results import Result, View
from credalnet.errors import ModelError, suggest
from credalnet.inference.plan.pruning import Observed, Problem, relevant_tables
from credalnet.model import CredalNetwork, Snapshot

if TYPE_CHECKING:
    import pandas as pd

FIELDS = ("lower", "upper", "attained_lower", "attained_upper", "exact")
EXACT_REMARK = "The bounds are exact."
_ONE_SIDED = ("guaranteed", "attained", "exact")


class Found(NamedTuple):
    """What a search found of a least expectation. It holds no network, so it travels light."""

    guaranteed: float
    attained: float
    exact: bool
    leaves: Floats | None


class Question(NamedTuple):
    """The targets and the evidence of a search, which give its leaves their meaning."""

    snapshot: Snapshot
    targets: Sequence[str]
    observed: Observed


@dataclass(frozen=True, eq=False)
class Witness:
    """A choice of a question's leaves, which becomes a whole network only when asked for.

    Without leaves it is the centre. The network is on the graph of `snapshot`.
    """

    snapshot: Snapshot
    question: Question
    leaves: Floats | None

    @cached_property
    def network(self) -> CredalNetwork:
        asked, targets, observed = self.question
        flat = asked.centre
        if self.leaves is not None:
            kept, _ = relevant_tables(asked, targets, observed)
            flat = Problem(asked, kept, targets, observed).lift(self.leaves)
        # The question may have helper variables after those of the user's network.
        flat = flat[: len(self.snapshot.centre)].clip(0, 1)
        return CredalNetwork.from_arrays(self.snapshot, flat, flat)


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
        Whether the two are within the tolerance.
    """

    guaranteed: float
    attained: float
    exact: bool
    _witness: Witness = field(compare=False)

    @classmethod
    def of(cls, found: Found, question: Question, snapshot: Snapshot | None = None) -> LowerBound:
        """Give a finding its witness, on the graph of `snapshot` if that is not the question's."""
        witness = Witness(snapshot or question.snapshot, question, found.leaves)
        return cls(float(found.guaranteed), float(found.attained), bool(found.exact), witness)

    @property
    def witness(self) -> CredalNetwork:
        """A compatible precise network that gives `attained`."""
        return self._witness.network

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame([[self.guaranteed, self.attained, self.exact]], columns=_ONE_SIDED)

    def view(self) -> View:
        guaranteed = self.guaranteed if self.exact else _rounded(self.guaranteed, ROUND_FLOOR)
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
        Whether each guaranteed bound is within the tolerance of its attained value.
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
        return cls(
            subject,
            low.guaranteed + 0.0,
            0.0 - negated.guaranteed,
            low.attained + 0.0,
            0.0 - negated.attained,
            low.exact and negated.exact,
            notes,
            (low._witness, negated._witness),
        )

    @property
    def lower_witness(self) -> CredalNetwork:
        """A compatible precise network that gives `attained_lower`."""
        return self._witnesses[0].network

    @property
    def upper_witness(self) -> CredalNetwork:
        """A compatible precise network that gives `attained_upper`."""
        return self._witnesses[1].network

    def to_dict(self) -> dict[str, Any]:
        """Return the four numbers and `exact`. A value that was never attained is None."""
        values = {name: getattr(self, name) for name in FIELDS}
        return {name: None if math.isnan(value) else value for name, value in values.items()}

    def to_frame(self) -> pd.DataFrame:
        return frame_of([self.subject], [self])

    def view(self) -> View:
        return view_of(self.subject, [], [[]], [self])


@dataclass(frozen=True, repr=False, eq=False)
class Posterior(Result, Mapping[str, Bounds]):
    """A mapping from each state of `target` to the bounds on its probability."""

    target: str
    subject: str
    _bounds: Mapping[str, Bounds]

    def __getitem__(self, state: str) -> Bounds:
        if str(state) not in self._bounds:
            raise UnknownName(f"{self.target!r} has no state {state!r}; {suggest(state, self)}")
        return self._bounds[str(state)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._bounds)

    def __len__(self) -> int:
        return len(self._bounds)

    @property
    def exact(self) -> bool:
        return all(bounds.exact for bounds in self.values())

    def to_dict(self) -> dict[str, Any]:
        return {state: bounds.to_dict() for state, bounds in self.items()}

    def to_frame(self) -> pd.DataFrame:
        return frame_of(list(self), list(self.values())).rename_axis(self.target)

    def view(self) -> View:
        return view_of(
            self.subject, [self.target], [[state] for state in self], list(self.values())
        )


class UnknownName(ModelError, KeyError):
    """A mapping among the results lacks a key."""

    __str__ = ModelError.__str__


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
    return _rounded(bounds.lower, ROUND_FLOOR), _rounded(bounds.upper, ROUND_CEILING)


def _rounded(value: float, direction: str) -> float:
    """Round to the six digits that a view shows, so that a guarantee holds as it is printed."""
    return float(Context(6, direction).create_decimal(repr(float(value))))
