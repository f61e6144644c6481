"""Whether all the members of a credal network or field have one and the same mode."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from credalnet._results import View
from credalnet.inference.budget import Budget
from credalnet.inference.map.queries import ModeProblem
from credalnet.inference.map.search import ModeSolver
from credalnet.model import Model
from credalnet.model.base import check_model
from credalnet.model.variables import Evidence
from credalnet.sensitivity.modes.challenge import TIE, ratio_weights
from credalnet.sensitivity.modes.ratios import Ratios
from credalnet.sensitivity.modes.rivalry import Rivalry


@dataclass(frozen=True, eq=False, repr=False)
class ModeStability(Rivalry):
    """Whether one assignment is the only mode of every compatible model.

    Attributes
    ----------
    stable : bool or None
        None means undecided, and `reason` says why.
    mode : mapping from every variable to its state
        A mode of one compatible model, near the centre of the sets.
    challenger : mapping from every variable to its state, or None
    witness : a precise model, or None
        If not stable, a compatible model in which the challenger is at least as probable as `mode`.
    witness_evidence : mapping, or None
        The evidence that goes with the witness: each interval likelihood has become a number.
    tied : bool
        Whether the two are just as probable in the witness.
    reason : str or None
    observed : frozenset of str
    notes : tuple of str
    """

    stable: bool | None
    witness: Model | None = field(default=None, repr=False)
    tied: bool = False
    reason: str | None = None
    witness_evidence: dict[str, Any] | None = None

    def view(self) -> View:
        if self.stable:
            return self._view("Every compatible model has this mode, and no other.")
        if self.stable is None:
            return self._view(
                f"It is undecided whether the mode is the same throughout: {self.reason}."
            )
        return self._view(
            f"The mode is not the same throughout: in some compatible model a challenger "
            f"{'ties with' if self.tied else 'beats'} it, which {self._difference()}."
        )


def mode_stability(
    model: Model,
    evidence: Evidence | None = None,
    *,
    solver: ModeSolver = "auto",
    time_limit: float | None = 60.0,
) -> ModeStability:
    """Tell whether every compatible model that allows the evidence has the same, single mode.

    This takes two mode solves. It always decides, given time, unless constraints link different
    tables or factors: "stable" is then proved with those links cut, and "not stable" by a witness
    that respects them, and if neither is found the answer is undecided.

    Parameters
    ----------
    model : CredalNetwork or MarkovRandomField
    evidence : mapping, optional
        From each variable to its state, a list of possible states, or a likelihood for each state,
        which is a number or a pair (lower, upper).
    solver, time_limit : as in `credalnet.mode`

    Examples
    --------
    >>> import credalnet as cn
    >>> asia = cn.example("asia")
    >>> mode_stability(asia).stable, mode_stability(asia, {"dysp": "no", "smoke": "no"}).stable
    (False, True)
    """
    deadline = Budget(time_limit).deadline
    check_model(model)
    problem = ModeProblem(model, evidence, solver)
    sets, mode = problem.sets, problem.proved_mode(deadline)
    rival, proved = problem.search.best(ratio_weights(problem, sets, mode), deadline, mode, -TIE)
    states, notes = problem.states(mode), model.notes
    if rival is not None:
        entries, anchors = problem.picked(rival), problem.picked(mode)
        values = Ratios(sets).favouring(entries, anchors)
        with np.errstate(divide="ignore", invalid="ignore"):
            lead = float((np.log(values[entries]) - np.log(values[anchors])).sum())
        if lead >= -2 * TIE:
            way_back = problem.rewrite.way_back()
            return ModeStability(
                states,
                problem.states(rival),
                problem.observed,
                notes,
                stable=False,
                witness=way_back.model(values),
                witness_evidence=way_back.evidence(values),
                tied=lead <= TIE,
            )
    elif proved:
        return ModeStability(states, None, problem.observed, notes, True)
    reason = (
        "constraints link several tables, and the challenger that would win without those links "
        "won in no model that was tried"
        if proved
        else "time ran out"
    )
    return ModeStability(states, None, problem.observed, notes, None, reason=reason)
