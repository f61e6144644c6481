"""Which states of a variable, or which actions, the network does not rule out."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet._results import Result, View, plain
from credalnet.errors import CredalError, ModelError, list_names, suggest
from credalnet.inference.bounds.context import Limits
from credalnet.inference.budget import Budget
from credalnet.inference.decisions.criteria import CRITERIA, Ruling, Utilities
from credalnet.inference.decisions.dominance import DominanceTests, Unsettled
from credalnet.inference.queries import gamble_of, indicators_of, rewrite_of
from credalnet.inference.results import Question, Witness
from credalnet.inference.solver import MEMORY_LIMIT, TIME_LIMIT, Options
from credalnet.model import CredalNetwork, Evidence, Snapshot

if TYPE_CHECKING:
    import pandas as pd

Utility: TypeAlias = "pd.DataFrame | Mapping[str, Mapping[str, float] | Sequence[float]]"

PROVED_REMARK = "Every verdict is proved."
UNDECIDED_REMARK = (
    "An undecided option is kept, since nothing was proved to beat it. More time may settle it."
)

_GRACE_SECONDS = 0.25
"""For so long past the time limit, options are still settled from what is known already."""


@dataclass(frozen=True, repr=False)
class Decision(Result):
    """The options that a criterion keeps.

    Attributes
    ----------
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

    subject: str
    criterion: str
    candidates: tuple[str, ...]
    options: tuple[str, ...]
    undecided: tuple[str, ...]
    beaten_by: Mapping[str, Mapping[str, float]] = field(hash=False)
    mixtures: Mapping[str, Mapping[int, float]] = field(hash=False)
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
            "target": question.targets[0],
            "evidence": plain(question.back.findings.by_name()),
            "criterion": self.criterion,
            "options": list(self.options),
            "undecided": list(self.undecided),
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

    def _rows(self) -> list[tuple[str, str, str]]:
        return [
            (option, "rejected", _mixture_text(self.beaten_by[option]))
            if option in self.beaten_by
            else (option, "undecided" if option in self.undecided else "kept", "")
            for option in self.candidates
        ]


def decide(
    network: CredalNetwork,
    target: str,
    evidence: Evidence | None = None,
    *,
    utility: Utility | None = None,
    criterion: str = "maximality",
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> Decision:
    """Find the states of a variable, or the actions, that a criterion does not rule out.

    A tie rules nothing out. An option whose test does not end in time is kept as undecided.

    Parameters
    ----------
    network, target, evidence
        As in `query`.
    utility : DataFrame or mapping, optional
        A row for each action and a column for each state of `target`, or a mapping from each
        action to its utilities, by state or in the states' order. More is better. By default the
        options are the states, and naming the true one is worth 1.
    criterion : {"maximality", "interval_dominance", "maximin", "e_admissibility"}
        Reject an option if a rival is better in every compatible network; if its upper expected
        utility is below a rival's lower one; if its lower one is; or if it is best under no
        posterior in the convex hull of the compatible ones.
    time_limit, memory_limit
        For the whole call, as in `probability`.
    progress : callable, optional
        Called with the number of options settled and their total.

    Examples
    --------
    >>> net = CredalNetwork({"sky": ["sun", "cloud", "rain"]})
    >>> net.set_intervals("sky", [0.3, 0.3, 0.1], [0.6, 0.6, 0.2])
    >>> decide(net, "sky").options
    ('sun', 'cloud')
    >>> decide(net, "sky", utility={"walk": [5, 2, -4], "read": [1, 1, 1]})
    sky, by maximality
    option  verdict   beaten by
    walk    kept
    read    rejected  walk
    Every verdict is proved.
    """
    options = Options(0.0, time_limit, memory_limit)
    limits, rewrite = options.start(), rewrite_of(network, evidence)
    name = network.variable(target).name
    rule = DecisionRule.checked(rewrite.model.snapshot(), name, utility, criterion)
    question = Question.of(rewrite, [name])
    return rule.decision(question, rule.apply(question, options, limits, progress))


class Rulings(NamedTuple):
    """The ruling on each option that has one, and the entries of the witnesses."""

    by_option: dict[int, Ruling]
    entries: list[Floats | None]


class DecisionRule(NamedTuple):
    """The options, their utilities and the criterion, ready for any evidence."""

    candidates: tuple[str, ...]
    utilities: Utilities
    criterion: str

    @classmethod
    def checked(
        cls, snapshot: Snapshot, target: str, utility: Utility | None, criterion: str
    ) -> DecisionRule:
        name = re.sub("[ -]", "_", str(criterion).lower())
        if name not in CRITERIA:
            raise CredalError(f"there is no criterion {criterion!r}; {suggest(name, CRITERIA)}")
        if utility is None:
            states = snapshot.variables[target].states
            return cls(states, Utilities.of(indicators_of(snapshot, target)), name)
        actions, table = _utility_table(snapshot, target, utility)
        return cls(actions, Utilities.of(table), name)

    def apply(
        self, question: Question, options: Options, limits: Limits, progress: Progress | None = None
    ) -> Rulings:
        """Rule on as many options as the time allows."""
        tests = DominanceTests(question, options, limits, len(self.candidates))
        rulings: dict[int, Ruling] = {}
        give_up = max(limits.deadline, clock()) + _GRACE_SECONDS

        def attempt(option: int, seconds: float) -> bool:
            if clock() > give_up:
                return False
            tests.work_until(clock() + seconds)
            try:
                rulings[option] = CRITERIA[self.criterion](option, self.utilities, tests)
            except Unsettled:
                return not tests.is_out_of_time
            return True

        # The strong options go first, since their witnesses and proofs serve the weak ones too.
        order = np.argsort(-tests.attained(self.utilities.worse), kind="stable").tolist()
        Budget.until(limits.deadline, progress).take_turns(order, attempt)
        for option in set(order) - set(rulings):
            attempt(option, -math.inf)  # What was found since its last turn may settle it.
        return Rulings(rulings, tests.entries)

    def decision(self, question: Question, rulings: Rulings) -> Decision:
        """Put rulings in the user's names."""
        (target,) = question.targets
        names, ruled = self.candidates, sorted(rulings.by_option.items())
        beaten_by = {
            names[option]: {names[rival]: weight for rival, weight in ruling.weights.items()}
            for option, ruling in ruled
            if not ruling.is_kept
        }
        return Decision(
            question.back.findings.given(target),
            self.criterion,
            names,
            tuple(name for name in names if name not in beaten_by),
            tuple(name for at, name in enumerate(names) if at not in rulings.by_option),
            beaten_by,
            {names[at]: each.weights for at, each in ruled if each.is_kept and each.weights},
            question.back.notes,
            tuple(Witness(question, entries) for entries in rulings.entries),
        )


def spoken(criterion: str) -> str:
    """Name a criterion as a sentence does."""
    return criterion.replace("e_admissibility", "E-admissibility").replace("_", " ")


def _mixture_text(weights: Mapping[str, float]) -> str:
    if len(weights) == 1:
        return next(iter(weights))
    return " + ".join(f"{weight:.3g} {rival}" for rival, weight in weights.items())


def _utility_table(snapshot: Snapshot, target: str, utility: Any) -> tuple[tuple[str, ...], Floats]:
    """Check a user's utilities, and return the actions and an array (actions, states)."""
    if hasattr(utility, "columns"):
        rows = _rows_of_frame(utility, target, snapshot.variables[target].states)
    elif isinstance(utility, Mapping):
        rows = list(utility.items())
    else:
        raise ModelError(
            "the utility must be a DataFrame or a mapping from actions to their utilities, "
            f"not {type(utility).__name__}"
        )
    actions = tuple(str(action) for action, _ in rows)
    if not actions:
        raise ModelError("the utility table has no action")
    action, count = Counter(actions).most_common(1)[0]
    if count > 1:
        raise ModelError(f"the utility table lists the action {action!r} twice")
    table = []
    for action, values in rows:
        try:
            table.append(gamble_of(snapshot, target, values)[1])
        except ModelError as error:
            raise ModelError(f"the utility of {action!r}: {error}") from None
    return actions, np.array(table)


def _rows_of_frame(frame: pd.DataFrame, target: str, states: Sequence[str]) -> list[Any]:
    """Return each action with its utilities. The states may label either axis."""
    from credalnet.data.cases import state_named

    for table in (frame, frame.T):
        positions = [state_named(label, states) for label in table.columns]
        if len(positions) == len(states) and set(positions) == set(range(len(states))):
            values = table.to_numpy()[:, np.argsort(np.array(positions))]
            return list(zip(table.index, values.tolist(), strict=True))
    raise ModelError(
        f"the utility table needs one column for each state of {target!r} ({list_names(states)}), "
        f"and has {list_names(frame.columns)}"
    )
