"""Policies as users give and read them, and the answer of `best_policy`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from credalnet._arrays import Ints
from credalnet._results import Result, View, figure, plain
from credalnet._rounding import rounded_up
from credalnet.errors import ModelError, list_names, suggest
from credalnet.inference.policies.kernels import UNREACHED
from credalnet.inference.policies.setting import Choice, Choices
from credalnet.inference.results import Bounds, UnknownName, shown_range
from credalnet.model import Variable
from credalnet.model.edits.unrolling import step_of

if TYPE_CHECKING:
    import pandas as pd

Rule: TypeAlias = tuple[dict[str, list[str]], str]
"""A situation, as the states that some variables may have, and the action to take in it."""

_DIFFERENCES_SHOWN = 4
_HEADER = ["decision", "when", "action"]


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

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each rule of each decision."""
        import pandas as pd

        return pd.DataFrame([row for name in self for row in self._rows(name)], columns=_HEADER)

    def _departures(self, usual: Policy, name: str) -> list[str]:
        """Write how a decision departs from another policy: by its new rules, or if that is
        shorter by just the situations in which it acts otherwise.
        """
        own, other, decision = self._choices[name], usual._choices[name], self._variables[name]
        scope = tuple(dict.fromkeys([*reversed(own.scope), *reversed(other.scope)]))
        actions, usuals = np.broadcast_arrays(own.over(scope), other.over(scope))
        same = decision.row_length
        marked = np.where((actions == usuals) & (actions != UNREACHED), same, actions)
        scope, marked = Choice(scope, marked).simplified()
        cases = _cases([self._variables[each] for each in scope], marked)
        changes = [(when, decision.states[action]) for when, action in cases if action != same]
        new_rules = [rule for rule in self[name] if rule not in usual[name]]
        texts = (
            [f"{name}={act}" + f" if {situation_text(when)}" * bool(when) for when, act in rules]
            for rules in (new_rules, changes)
        )
        return min(texts, key=lambda each: len("".join(each)))

    def _rows(self, name: str) -> list[list[str]]:
        return [[name, situation_text(when) or "always", action] for when, action in self[name]]

    def view(self) -> View:
        """Show the rules. Steps of time that have the same ones are shown once."""
        alike: dict[tuple[str, tuple[tuple[str, str], ...]], dict[int | None, str]] = {}
        for name in self:
            stem, step = step_of(name)
            rules = tuple((_relative_text(when, step), action) for when, action in self[name])
            alike.setdefault((name if step is None else f"{stem}[t]", rules), {})[step] = name
        rows = []
        for (label, rules), names in alike.items():
            if len(names) == 1:
                rows += self._rows(*names.values())
            else:
                steps = _runs_text([step for step in names if step is not None])
                rows += [[f"{label}, t={steps}", when, action] for when, action in rules]
        return View("", _HEADER, rows)


def _relative_text(situation: Mapping[str, Sequence[str]], now: int | None) -> str:
    """Write a situation with its steps counted from `now`, which is called t."""

    def relative(name: str) -> str:
        stem, step = step_of(name)
        if step is None or now is None:
            return name
        return f"{stem}[t]" if step == now else f"{stem}[t{step - now:+}]"

    return situation_text({relative(name): each for name, each in situation.items()}) or "always"


def _runs_text(steps: Sequence[int]) -> str:
    """Write steps in runs.

    >>> _runs_text([1, 2, 3, 7])
    '1..3,7'
    """
    groups = groupby(enumerate(sorted(steps)), lambda pair: pair[1] - pair[0])
    runs = [[step for _, step in run] for _, run in groups]
    return ",".join(f"{run[0]}..{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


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

    def to_frame(self) -> pd.DataFrame:
        """Return the rules of `policy`."""
        return self.policy.to_frame()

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
            rules = [text for name in rival for text in rival._departures(self.policy, name)]
            more = ["..."] * (len(rules) > _DIFFERENCES_SHOWN)
            yield f"  {number}. with {'; '.join(rules[:_DIFFERENCES_SHOWN] + more)}"
        if not self.complete:
            yield "There may be more."
