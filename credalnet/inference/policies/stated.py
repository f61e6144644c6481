"""A user's policy, checked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from credalnet.errors import ModelError, list_names, suggest
from credalnet.inference.policies.induction import can_arise
from credalnet.inference.policies.kernels import UNREACHED
from credalnet.inference.policies.results import BestPolicy
from credalnet.inference.policies.setting import Choice, Choices, Setting
from credalnet.model import Findings, Variable
from credalnet.model.edits.unrolling import by_step, step_of


def checked_policy(setting: Setting, policy: Any) -> Choices:
    """Check that a policy has an action wherever it can get to, and uses only what is known."""
    if isinstance(policy, BestPolicy):
        policy = policy.policy
    if not isinstance(policy, Mapping):
        raise ModelError(f"a policy must map each decision to its action or rules, not {policy!r}")
    stated = {str(name): rules for name, rules in policy.items()}
    for stem, steps in by_step(setting.knows).items():
        if stem in stated and stem not in setting.sizes:
            stated = dict.fromkeys(steps.values(), stated.pop(stem)) | stated
    for name in stated.keys() - setting.knows.keys():
        if name in setting.taken:
            raise ModelError(f"the evidence has taken the decision {name!r}; leave it out of one")
        raise ModelError(f"there is no decision {name!r}; {suggest(name, setting.knows)}")
    if lacking := [name for name in setting.knows if name not in stated]:
        raise ModelError(f"the policy says nothing of {list_names(lacking)}")
    choices = {name: _choice(setting, name, stated[name]) for name in setting.knows}
    for name, (scope, actions) in choices.items():
        if (actions == UNREACHED).any():
            gaps = can_arise(setting, choices, scope) & (actions == UNREACHED)
            for cell in np.argwhere(gaps)[:1].tolist():
                states = (
                    f"{v}={setting.plain.states(v)[at]}" for v, at in zip(scope, cell, strict=True)
                )
                raise ModelError(
                    f"the policy has no action for {name!r} when {', '.join(states) or 'it starts'}"
                )
    return choices


def _choice(setting: Setting, name: str, stated: Any) -> Choice:
    decision, rules = setting.sets.variables[name], []
    for situation, action in _rules(decision, stated, ()):
        tests = dict(Findings.of_event(setting.plain, _dated(setting, name, situation)).observed)
        holds = True
        for each in [each for each in tests if each not in setting.knows[name]]:
            if len(seen := setting.observed.get(each, ())) != 1:
                raise ModelError(f"{each!r} is not known when {name!r} is decided")
            holds &= seen[0] in tests.pop(each)
        rules += [(tests, decision.index(action))] * holds
    scope = tuple(dict.fromkeys(each for tests, _ in rules for each in tests))
    shape = Variable.checked(name, decision.states, map(setting.plain.variable, scope)).shape[:-1]
    actions = np.full(shape, UNREACHED)
    for tests, action in reversed(rules):
        actions[np.ix_(*(tests.get(each, range(setting.sizes[each])) for each in scope))] = action
    return Choice(scope, actions)


def _dated(setting: Setting, decision: str, situation: Any) -> Any:
    """Let a name without a step stand for the latest step of it that a decision knows."""
    if not isinstance(situation, Mapping) or all(name in setting.sizes for name in situation):
        return situation
    known, (_, now) = by_step([*setting.knows[decision], *setting.observed]), step_of(decision)
    dated = {}
    for name, states in situation.items():
        steps = [each for at, each in known.get(name, {}).items() if now is None or at <= now]
        if name not in setting.sizes and not steps and name in by_step(setting.sizes):
            raise ModelError(f"{name!r} is not known when {decision!r} is decided")
        latest = steps[-1] if steps and name not in setting.sizes else name
        if latest in dated:
            raise ModelError(f"a rule for {decision!r} names {latest!r} twice")
        dated[latest] = states
    return dated


def _rules(decision: Variable, stated: Any, states: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
    """Yield situations with their actions. `states` are those of the first parents."""
    if hasattr(stated, "items"):
        for key, inner in stated.items():
            yield from _rules(decision, inner, states + (key if isinstance(key, tuple) else (key,)))
    elif len(states) > len(decision.parents):
        raise ModelError(
            f"the keys of the policy for {decision.name!r} must be states of its parents "
            f"({list_names(decision.parent_names)}), not {states!r}"
        )
    elif not isinstance(stated, list | tuple):
        yield dict(zip(decision.parent_names, states, strict=False)), stated
    else:
        for rule in stated:
            if states or not (isinstance(rule, list | tuple) and len(rule) == 2):
                raise ModelError(
                    f"a rule for {decision.name!r} must be a pair of a situation and an action, "
                    f"as in ({{}}, {decision.states[0]!r}), not {rule!r}"
                )
            yield rule[0], rule[1]
