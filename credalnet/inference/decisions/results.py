"""The answer to a decision."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from credalnet._results import Result, View, plain
from credalnet.inference.results import State, Witness, state_text
from credalnet.model import CredalNetwork

if TYPE_CHECKING:
    import pandas as pd

PROVED_REMARK = "Every verdict is proved."
UNDECIDED_REMARK = (
    "An undecided option is kept, since nothing was proved to beat it. More time may settle it."
)


@dataclass(frozen=True, repr=False)
class Decision(Result):
    """The options that a criterion keeps.

    Attributes
    ----------
    target : str, or a tuple of them
    subject : str
        The target and the evidence, as in ``lung | smoke=yes``.
    criterion : str
    candidates : tuple of str
        All the states or actions.
    options : tuple of str
        Those that are kept, the undecided ones among them.
    undecided : tuple of str
        Those that are kept only because their test did not end.
    beaten_by : mapping from each rejected option to a mapping from rival to weight
        One rival, or under E-admissibility a mixture of rivals, that is proved to beat it.
    mixtures : mapping from each E-admissible option to a mapping from position to weight
        The option is best under that mixture of the posteriors of `witnesses`.
    notes : tuple of str
        The network's caveats.
    """

    target: str | tuple[str, ...]
    subject: str
    criterion: str
    candidates: tuple[State, ...]
    options: tuple[State, ...]
    undecided: tuple[State, ...]
    beaten_by: Mapping[State, Mapping[State, float]] = field(hash=False)
    mixtures: Mapping[State, Mapping[int, float]] = field(hash=False)
    notes: tuple[str, ...]
    _witnesses: tuple[Witness, ...] = field(compare=False)

    @property
    def exact(self) -> bool:
        """Whether every option is proved to be kept or rejected."""
        return not self.undecided

    @property
    def witnesses(self) -> tuple[CredalNetwork, ...]:
        """The compatible precise networks found, which defend the kept options from each rival."""
        return tuple(witness.network for witness in self._witnesses)

    @property
    def witness_evidence(self) -> tuple[dict[str, Any], ...]:
        """The evidence that goes with each witness, with a number for each likelihood."""
        return tuple(witness.evidence for witness in self._witnesses)

    def to_dict(self) -> dict[str, Any]:
        """Return the question, the kept and the undecided options, `beaten_by` and `exact`."""
        question = self._witnesses[0].question
        return {
            "target": plain(self.target),
            "evidence": plain(question.back.findings.by_name()),
            "criterion": self.criterion,
            "options": plain(self.options),
            "undecided": plain(self.undecided),
            "beaten_by": {option: dict(rivals) for option, rivals in self.beaten_by.items()},
            "exact": self.exact,
            "notes": list(self.notes),
        }

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        frame = pd.DataFrame(self._rows(), columns=["option", "verdict", "beaten_by"])
        return frame.set_index("option")

    def view(self) -> View:
        remark = PROVED_REMARK if self.exact else UNDECIDED_REMARK
        title = f"{self.subject}, by {spoken(self.criterion)}"
        return View(title, ["option", "verdict", "beaten by"], self._rows(), [remark, *self.notes])

    def _rows(self) -> list[tuple[State, str, str]]:
        undecided = set(self.undecided)
        return [
            (option, "rejected", self._rivals_text(option))
            if option in self.beaten_by
            else (option, "undecided" if option in undecided else "kept", "")
            for option in self.candidates
        ]

    def _rivals_text(self, option: State) -> str:
        weights = {state_text(rival, self.target): w for rival, w in self.beaten_by[option].items()}
        if len(weights) == 1:
            return next(iter(weights))
        return " + ".join(f"{weight:.3g} {rival}" for rival, weight in weights.items())


@dataclass(frozen=True, repr=False)
class JointDecision(Decision):
    """A decision among the joint states of several variables. Each option is a tuple of states.

    Where the variables have more than 4,096 joint states, a branch that was rejected or left
    undecided as a whole is one tuple, with None for each variable that may have any state.
    Joint states that contradict the evidence are no candidates.
    """

    def to_dict(self) -> dict[str, Any]:
        """Return what a `Decision` does. ``beaten_by`` is a list, since its keys are no text."""
        beaten_by = [
            {"option": option, "rivals": list(rivals), "weights": list(rivals.values())}
            for option, rivals in self.beaten_by.items()
        ]
        return {**super().to_dict(), "beaten_by": plain(beaten_by)}

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        index = pd.MultiIndex.from_tuples(self.candidates, names=self.target)
        return super().to_frame().set_axis(index)

    def view(self) -> View:
        whole, undecided = super().view(), set(self.undecided)
        rows = [
            [*(s or "any" for s in option), "undecided" if option in undecided else "kept"]
            for option in self.options
        ]
        rest = ["All other joint states are rejected."] if self.beaten_by else []
        return View(whole.title, [*self.target, "verdict"], rows, [*rest, *whole.remarks])


def spoken(criterion: str) -> str:
    """Name a criterion as a sentence does."""
    return criterion.replace("e_admissibility", "E-admissibility").replace("_", " ")
