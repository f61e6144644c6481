"""The answer to what to observe next."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from credalnet._results import Result, View, figure
from credalnet._rounding import bounds_text
from credalnet.errors import list_names
from credalnet.inference.results import (
    FIELDS,
    Bounds,
    ByName,
    State,
    Witness,
    skip_remarks,
    state_text,
)
from credalnet.model import CredalNetwork

if TYPE_CHECKING:
    import pandas as pd

_DIGITS = 4
_WORDS = {True: "yes", False: "no", None: "undecided"}


@dataclass(frozen=True, repr=False)
class Candidate(Result):
    """What is known of observing one variable.

    Attributes
    ----------
    name : str
    value : Bounds
        The range over the compatible networks of each one's own value of information.
    cost : float
    can_change : bool or None
        True if in some compatible network no option stays best after every outcome. False if it
        is proved that in each of them one does. None if neither was shown.
    outcome, before, after : or None, unless `can_change`
        In `witness`, the option `before` is best now, and `after` beats it given the `outcome`.
        An option is a state, a tuple of states, an action or a `Policy`.
    """

    name: str
    value: Bounds
    cost: float
    can_change: bool | None
    outcome: str | None = None
    before: State = None
    after: State = None
    _witness: Witness | None = field(default=None, compare=False)
    _targets: Sequence[str] = ()

    @property
    def net_value(self) -> Bounds:
        """The value less the cost."""
        ends = {name: getattr(self.value, name) - self.cost for name in FIELDS[:4]}
        return replace(self.value, subject=f"{self.value.subject}, less its cost", **ends)

    @property
    def witness(self) -> CredalNetwork | None:
        """A compatible precise network in which the decision changes, if `can_change`."""
        return self._witness.network if self._witness else None

    @property
    def witness_evidence(self) -> dict[str, Any] | None:
        """The evidence that goes with `witness`, with a number for each likelihood."""
        return self._witness.evidence if self._witness else None

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes and `net_value` as plain data."""
        return {**super().to_dict(), "net_value": self.net_value.to_dict()}

    def view(self) -> View:
        return Candidates(self.value.subject, {}, {self.name: self}).view()


@dataclass(frozen=True, repr=False, eq=False)
class Candidates(ByName[Candidate]):
    """A mapping from each variable to its `Candidate`, in falling order of the value less the cost.

    The order goes by the middle of the attained range.

    Attributes
    ----------
    subject : str
    skipped : mapping from variable to the reason that no work was done on it
        Its verdict is undecided, and its attained values are NaN.
    """

    _ITEM = "candidate"

    subject: str
    skipped: Mapping[str, str]
    _items: Mapping[str, Candidate]

    @property
    def exact(self) -> bool:
        """Whether every verdict is decided and every value exact."""
        return all(each.can_change is not None and each.value.exact for each in self.values())

    def to_dict(self) -> dict[str, Any]:
        """Return the `candidates` as a list in their order, with `exact` and the `notes`."""
        listed = [each.to_dict() for each in self.values()]
        return {
            **super().to_dict(),
            "candidates": listed,
            "exact": self.exact,
            "notes": self._notes,
        }

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each variable. The bounds are those of the value less the cost."""
        import pandas as pd

        rows = [
            [*(getattr(each.net_value, name) for name in FIELDS), each.cost]
            + [each.can_change, each.outcome]
            + (_options_text(each) if each.can_change else [None, None])
            for each in self.values()
        ]
        index = pd.Index(list(self), name="variable")
        return pd.DataFrame(
            rows, index, [*FIELDS, "cost", "can_change", "outcome", "before", "after"]
        )

    def view(self) -> View:
        """Tabulate the candidates. Free ones that can change nothing are only named."""
        idle = [name for name, each in self.items() if each.can_change is False and not each.cost]
        shown = [each for each in self.values() if each.can_change is not False or each.cost]
        columns = {"variable": [each.name for each in shown]}
        columns["value"] = [bounds_text(each.value, _DIGITS) for each in shown]
        if not (is_exact := all(each.value.exact for each in shown)):
            columns["attained"] = [_attained_text(each.value) for each in shown]
        if any(each.cost for each in shown):
            columns["cost"] = [figure(each.cost) for each in shown]
            columns["less the cost"] = [bounds_text(each.net_value, _DIGITS) for each in shown]
        columns["can change it"] = [_WORDS[each.can_change] for each in shown]
        columns["for example"] = list(map(_change_text, shown))
        remarks = [f"These cannot change the decision: {list_names(idle)}."] if idle else []
        if self.exact:
            remarks.append("Every yes and no is proved, and the values are exact.")
        if not is_exact:
            remarks.append("Each true range lies inside its value, and holds what is attained.")
        remarks += skip_remarks(self.skipped)
        rows = list(zip(*columns.values(), strict=True))
        return View(self.subject, list(columns) if rows else [], rows, [*remarks, *self._notes])

    @property
    def _notes(self) -> list[str]:
        return next((list(each.value.notes) for each in self.values()), [])


def _attained_text(value: Bounds) -> str:
    ends = value.attained_lower, value.attained_upper
    return " – ".join(figure(end, _DIGITS) for end in ends) if ends[0] <= ends[1] else ""


def _change_text(each: Candidate) -> str:
    if not each.can_change:
        return ""
    return "if {}, from {} to {}".format(each.outcome, *_options_text(each))


def _options_text(each: Candidate) -> list[str]:
    return [_option_text(option, each._targets) for option in (each.before, each.after)]


def _option_text(option: State, targets: Sequence[str]) -> str:
    """Write a state, an action or a policy on one line."""
    if not isinstance(option, Result):
        return state_text(option, targets)
    rules = (
        f"{decision}={action}" + ("" if when == "always" else f" when {when}")
        for decision, when, action in option.view().rows
    )
    return f"({'; '.join(rules)})"
