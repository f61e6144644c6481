"""The answers for a table of cases."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

from credalnet._arrays import Ints
from credalnet._results import Result, View, figure, plain
from credalnet.inference.decisions.results import PROVED_REMARK, UNDECIDED_REMARK, Decision
from credalnet.inference.results import (
    EXACT_REMARK,
    FIELDS,
    Posterior,
    State,
    shown_range,
    state_text,
)

if TYPE_CHECKING:
    import pandas as pd


class _Provable(Protocol):
    @property
    def exact(self) -> bool: ...


Answer = TypeVar("Answer", bound=_Provable)


@dataclass(frozen=True, repr=False, eq=False)
class CaseResults(Result, Sequence[Answer | None]):
    """An answer for each case. `_outcomes` has one, or an error, for each distinct case."""

    _EXACT: ClassVar[str]
    _INEXACT: ClassVar[str]
    _ANSWER: ClassVar[str] = "answer"

    subject: str
    labels: Sequence[Hashable]
    notes: tuple[str, ...]
    _outcomes: Sequence[Answer | str]
    _outcome_of: Ints

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return [self[at] for at in range(len(self))[position]]
        outcome = self._outcomes[self._outcome_of[position]]
        return None if isinstance(outcome, str) else outcome

    def __len__(self) -> int:
        return len(self._outcome_of)

    @cached_property
    def errors(self) -> Mapping[int, str]:
        """The position of each case that has no answer, and the reason."""
        outcomes = (self._outcomes[at] for at in self._outcome_of.tolist())
        return {at: outcome for at, outcome in enumerate(outcomes) if isinstance(outcome, str)}

    @property
    def exact(self) -> bool:
        """Whether every answer is exact."""
        return all(isinstance(outcome, str) or outcome.exact for outcome in self._outcomes)

    @property
    def remarks(self) -> list[str]:
        """Sentences that say whether the answers are exact and how many fail, and the notes."""
        failures = [f"No answer for {len(self.errors):,} of {len(self):,} cases."]
        verdict = self._EXACT if self.exact else self._INEXACT
        return [verdict, *(failures if self.errors else []), *self.notes]

    def to_dict(self) -> dict[str, Any]:
        """Return each case's label with its answer or its error, `exact` and `notes`."""
        label = getattr(self.labels, "name", None) or "case"
        outcomes = [
            {"error" if isinstance(o, str) else self._ANSWER: plain(o)} for o in self._outcomes
        ]
        cases = [
            {str(label): plain(name), **outcomes[at]}
            for name, at in zip(self.labels, self._outcome_of.tolist(), strict=True)
        ]
        return {"exact": self.exact, "cases": cases, "notes": list(self.notes)}

    def _frame(self, kinds: dict[str, Any], cells: Callable[[Answer], list[Any]]) -> pd.DataFrame:
        import pandas as pd

        kinds = {**kinds, "exact": "boolean", "error": "string"}
        rows = [
            [*[None] * (len(kinds) - 1), outcome]
            if isinstance(outcome, str)
            else [*cells(outcome), outcome.exact, None]
            for outcome in self._outcomes
        ]
        distinct = pd.DataFrame(rows, columns=list(kinds)).astype(kinds)
        return distinct.take(self._outcome_of).set_axis(self.labels)

    def _view(self, header: list[str], cells: Callable[[Answer], list[Any]]) -> View:
        distinct = [
            [*[""] * len(header), outcome] if isinstance(outcome, str) else [*cells(outcome), ""]
            for outcome in self._outcomes
        ]
        header = [getattr(self.labels, "name", None) or "case", *header, "error"]
        width = len(header) if self.errors else -1
        rows = [
            [label, *distinct[at]][:width]
            for label, at in zip(self.labels, self._outcome_of.tolist(), strict=True)
        ]
        return View(self.subject, header[:width], rows, self.remarks)


@dataclass(frozen=True, repr=False, eq=False)
class PosteriorCases(CaseResults[Posterior]):
    """A sequence with each case's `Posterior`, or None for a case that has no answer.

    Attributes
    ----------
    labels : the index of the table of cases, or else the cases' positions
    notes : the network's caveats, and the columns that were not used as evidence
    """

    _names: tuple[State, ...]

    _ANSWER = "posterior"
    _EXACT = EXACT_REMARK
    _INEXACT = "Not all bounds are exact: the true range lies inside. More time may narrow them."

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each case, with four numbers for each state, ``exact`` and ``error``."""
        columns = [(name, state) for state in self._names for name in FIELDS[:-1]]
        return self._frame(
            {f"{name}_{state_text(state)}": float for name, state in columns},
            lambda posterior: [getattr(posterior[state], name) for name, state in columns],
        )

    def view(self) -> View:
        def cells(posterior: Posterior) -> list[Any]:
            ranges = ["[{}, {}]".format(*map(figure, shown_range(b))) for b in posterior.values()]
            return [*ranges, "yes" if posterior.exact else "no"]

        return self._view([*map(state_text, self._names), "exact"], cells)


@dataclass(frozen=True, repr=False, eq=False)
class DecisionCases(CaseResults[Decision]):
    """A sequence with each case's `Decision`, or None. See `PosteriorCases` for attributes."""

    _names: tuple[str, ...]

    _ANSWER = "decision"
    _EXACT, _INEXACT = PROVED_REMARK, UNDECIDED_REMARK

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each case: the options as text and as flags, ``exact`` and ``error``."""
        flags = {f"kept_{name}": "boolean" for name in self._names}
        return self._frame(
            {"options": "string", "undecided": "string", **flags},
            lambda each: [*_option_texts(each), *(n not in each.beaten_by for n in self._names)],
        )

    def view(self) -> View:
        header = ["options"] if self.exact else ["options", "undecided"]
        return self._view(header, lambda each: _option_texts(each)[: len(header)])


def _option_texts(decision: Decision) -> list[str]:
    lists = decision.options, decision.undecided
    return [", ".join(state_text(option, decision.target) for option in each) for each in lists]
