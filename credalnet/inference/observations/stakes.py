"""The arithmetic of one network's value of information, on a posterior of targets and outcome."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Bools, Floats
from credalnet.inference.decisions.criteria import Utilities
from credalnet.inference.results import Question, State, Witness

MAX_OPTIONS = 1_024
"""So many diagnoses or policies are compared at most."""


class Reversal(NamedTuple):
    """After an outcome, one action beats the one that is best before. All are positions."""

    outcome: int
    before: int
    after: int


class Stakes(NamedTuple):
    """What is to be decided, in a plain network.

    Attributes
    ----------
    question : Question
    options : what the user calls each action
    table : shape (actions, states of the targets)
        The utilities less each state's greatest, which changes no value, in units of `scale`.
    ties : the same utilities, for tests in which a tie beats nobody
    slack : the greatest advantage that counts as a tie, in units of `scale`
    restored : turns a witness of the question into one of the user's model, if they differ
    """

    question: Question
    options: Sequence[State]
    table: Floats
    scale: float
    ties: Utilities
    slack: float
    restored: Callable[[Witness], Witness] | None = None

    @classmethod
    def of(cls, question: Question, options: Sequence[State], utilities: Floats) -> Stakes:
        table = utilities - utilities.max(axis=0)
        scale = float(-table.min()) or 1.0
        ties = Utilities.of(utilities)
        slack = (ties.better - ties.worse).max() * np.abs(utilities).max()
        return cls(question, options, table / scale, scale, ties, float(slack) / scale)

    def value(self, joint: Floats) -> float:
        """Return the value of information, given a posterior of shape (states, outcomes).

        It is the least expected regret of any one action.
        """
        gains = self.table @ joint
        return float((gains.max(axis=0) - gains).sum(axis=1).min())

    def change(self, joint: Floats) -> Reversal | None:
        """Find the outcome that adds most to the value, unless one action stays best after all."""
        worse, better = (each @ joint for each in self.ties)
        regrets = worse.max(axis=0) - better
        if not (regrets > 0).any(axis=1).all():
            return None
        before = int(better.sum(axis=1).argmax())
        outcome = int(regrets[before].argmax())
        return Reversal(outcome, before, int(worse[:, outcome].argmax()))


class Cells:
    """A table of utilities, spread over the *cells*: the joint states of targets and candidate.

    Attributes
    ----------
    stakes : Stakes
    question : Question
        That of the stakes, with the candidate among the targets.
    outcomes : how many states the candidate has
    """

    def __init__(self, stakes: Stakes, candidate: str) -> None:
        self.stakes, self._table, question = stakes, stakes.table, stakes.question
        names = list(dict.fromkeys([*question.targets, candidate]))
        self.question = question._replace(targets=names)
        shape = [len(question.snapshot.variables[name].states) for name in names]
        cells = np.indices(shape).reshape(len(shape), -1)
        own = len(question.targets)
        self._state = np.ravel_multi_index(tuple(cells[:own]), shape[:own])
        self._outcome = cells[names.index(candidate)]
        self.outcomes = shape[names.index(candidate)]

    def joint(self, posterior: Floats) -> Floats:
        """Return a flat posterior with shape (states of the targets, outcomes)."""
        joint = np.zeros((self._table.shape[1], self.outcomes))
        joint[self._state, self._outcome] = posterior
        return joint

    def gains(self, posterior: Floats) -> Floats:
        """Return each action's expected utility after each outcome, times that one's chance."""
        return self._table @ self.joint(posterior)

    def blind(self, posterior: Floats) -> Floats:
        """Return the utility in each cell of the action that is best without the outcome."""
        return self._table[self.gains(posterior).sum(axis=1).argmax(), self._state]

    def informed(self, posterior: Floats) -> Floats:
        """Return the utility in each cell of the action that is best after its outcome."""
        return self._table[self.gains(posterior).argmax(axis=0)[self._outcome], self._state]

    def ceiling(self, allowed: Bools) -> Floats:
        """Return the greatest utility in each cell of the actions allowed after its outcome."""
        best = np.array([self._table[actions].max(axis=0) for actions in allowed.T])
        return best[self._outcome, self._state]
