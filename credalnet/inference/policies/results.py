"""Policies as users give and read them, and the answer of `best_policy`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from credalnet._arrays import Ints
from credalnet._results import Result, View, figure, plain
from credalnet._rounding import rounded_up
from credalnet.errors import ModelError, list_names, suggest
from credalnet.inference.policies.setting import UNREACHED, Choices
from credalnet.inference.results import Bounds, UnknownName, shown_range
from credalnet.model import Variable

Rule: TypeAlias = tuple[dict[str, list[str]], str]
"""A situation, as the states that some variables may have, and the action to take in it."""

_DIFFERENCES_SHOWN = 4


@dataclass(frozen=True, repr=False, eq=False)
class Policy(Result, Mapping[str, list[Rule]]):
    """A mapping from each decision to its rules, which are pairs of a situation and an action.

    A situation names only what makes a difference. One that cannot arise may have no rule.
    """

    _choices: Choices
    _variables: Mapping[str, Variable]

    def __getitem__(self, decision: str) -> list[Rule]:
        if decision not in self._choices:
            raise UnknownName(f"there is no open decision {decision!r}; {suggest(decision, self)}")
        return self._rules[decision]

    def __iter__(self) -> Iterator[str]:
        return iter(self._choices)

    def __len__(self) -> int:
        return len(self._choices)

    @cached_property
    def _rules(self) -> dict[str, list[Rule]]:
        return {
            name: [
                (situation, self._variables[name].states[action])
                for situation, action in _cases([self._variables[v] for v in scope], actions)
            ]
            for name, (scope, actions) in self._choices.items()
        }

    def action(self, decision: str, known: Mapping[str, str] | None = None) -> str:
        """Return what to do at a decision, given the states of what is known by then."""
        rules, known = self[decision], known or {}
        states = {
            name: self._variables[name].states[self._variables[name].index(known[name])]
            for name in self._choices[decision].scope
            if name in known
        }
        for situation, action in rules:
            if all(states.get(name) in among for name, among in situation.items()):
                return action
        if lacking := [name for name in self._choices[decision].scope if name not in known]:
            raise ModelError(f"the action at {decision!r} depends on {list_names(lacking)} too")
        raise ModelError(f"this situation cannot arise at {decision!r} under the policy")

    def to_dict(self) -> dict[str, Any]:
        """Return each decision's rules as plain data, which can be given as a policy again."""
        return plain(dict(self))

    def view(self) -> View:
        rows = [
            [name, situation_text(situation) or "always", action]
            for name in self
            for situation, action in self[name]
        ]
        return View("", ["decision", "when", "action"], rows)


def _cases(scope: Sequence[Variable], actions: Ints) -> Iterator[tuple[dict[str, list[str]], int]]:
    """Split a table of actions, one variable at a time, into parts that have one action each."""
    reached = np.unique(actions[actions != UNREACHED]).tolist()
    if len(reached) <= 1:
        yield from (({}, action) for action in reached)
        return
    alike: dict[bytes, list[int]] = {}
    for state, part in enumerate(actions):
        if (part != UNREACHED).any():
            alike.setdefault(part.tobytes(), []).append(state)
    for states in alike.values():
        test = {scope[0].name: [scope[0].states[at] for at in states]} if len(alike) > 1 else {}
        for situation, action in _cases(scope[1:], actions[states[0], ...]):
            yield test | situation, action


def situation_text(situation: Mapping[str, Sequence[str]]) -> str:
    return ", ".join(f"{name}={' or '.join(states)}" for name, states in situation.items())


@dataclass(frozen=True, repr=False)
class BestPolicy(Result):
    """The policy with the best worst case, and the others that could be defended.

    Attributes
    ----------
    policy : Policy
    utility : Bounds
        The range of its expected utility. Each witness is a precise diagram.
    ceiling : float
        No policy has a least expected utility above this.
    optimal : bool
        Whether `policy` is proved to reach the `ceiling`, within the tolerance.
    unbeaten : tuple of Policy
        Policies of which no other was proved better in every compatible diagram. `policy` is first.
    complete : bool
        Whether each of these is proved to be unbeaten, and every other policy to be beaten.
    """

    policy: Policy
    utility: Bounds
    ceiling: float
    optimal: bool
    unbeaten: tuple[Policy, ...]
    complete: bool

    @property
    def exact(self) -> bool:
        """Whether the policy is proved to be the best, and the bounds on its utility are exact."""
        return self.optimal and self.utility.exact

    def view(self) -> View:
        utility, table = self.utility, self.policy.view()
        lower, upper = map(figure, shown_range(utility))
        worth = f"is {lower}" if lower == upper else f"lies in [{lower}, {upper}]"
        title = "Maximin policy" if self.optimal else "Best policy found"
        remarks = [*self._proof(), *self._rivals(), *utility.notes]
        return table._replace(title=f"{title}: {utility.subject} {worth}", remarks=remarks)

    def _proof(self) -> Iterator[str]:
        if not self.utility.exact:
            reached = map(figure, (self.utility.attained_lower, self.utility.attained_upper))
            yield "The bounds are not exact; {} and {} are attained.".format(*reached)
        if not self.optimal:
            ceiling = figure(float(rounded_up(self.ceiling, 6)))
            yield f"It is not proved to be the best, but no policy guarantees over {ceiling}."

    def _rivals(self) -> Iterator[str]:
        if len(self.unbeaten) == 1:
            yield "It beats every other policy." if self.complete else "Others may be unbeaten too."
            return
        yield "No policy beats these either:" if self.complete else "None was found to beat these:"
        for number, rival in enumerate(self.unbeaten[1:], 2):
            rules = [
                f"{name}={action}" + f" if {situation_text(situation)}" * bool(situation)
                for name in rival
                for situation, action in rival[name]
                if (situation, action) not in self.policy[name]
            ]
            more = ["..."] * (len(rules) > _DIFFERENCES_SHOWN)
            yield f"  {number}. with {'; '.join(rules[:_DIFFERENCES_SHOWN] + more)}"
        if not self.complete:
            yield "There may be more."
