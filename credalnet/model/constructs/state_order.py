"""Which state of a variable is the high one, where the names of its states tell."""

from __future__ import annotations

import re

from credalnet.model.constructs.gates import Rule
from credalnet.model.variables import Variable

# Each ladder runs from low to high. Names between slashes share a rung.
_LADDERS = [
    "no/n/false/f/absent/negative/neg/off yes/y/true/t/present/positive/pos/on",
    "none/zero/no verylow low medium/mid/middle/moderate/average/avg/normal high veryhigh",
    "none/absent/no slight mild moderate severe/serious critical",
    "never rarely/seldom sometimes often always",
    "none small/little medium large/big",
    "child young adult/middle/middleaged old/elderly",
    "weak medium/moderate strong",
]
_RUNGS = [
    {name: rung for rung, names in enumerate(ladder.split()) for name in names.split("/")}
    for ladder in _LADDERS
]
_ABSENT = {"no", "n", "false", "f", "absent", "negative", "neg", "none", "zero", "never", "0"}
_SOUND = {"ok", "okay", "working", "works", "healthy", "safe", "intact", "up", "good", "success"}
_NUMBERED = re.compile(r"([^\W\d]*)\s*(-?[0-9]+(?:\.[0-9]+)?)")


def evident_order(variable: Variable) -> list[int] | None:
    """Return the positions of the states from low to high, or None if their names do not tell.

    >>> evident_order(Variable("smoke", ("Yes", "No")))
    [1, 0]
    >>> evident_order(Variable("result", ("win", "draw", "loss")))
    """
    names = [re.sub(r"[\s_-]", "", state.casefold()) for state in variable.states]
    rankings: list[list[float]] = [
        [rungs[name] for name in names] for rungs in _RUNGS if rungs.keys() >= set(names)
    ]
    numbered = [match for state in variable.states if (match := _NUMBERED.fullmatch(state))]
    if len(numbered) == len(names) and len({match[1] for match in numbered}) == 1:
        rankings.append([float(match[2]) for match in numbered])
    for ranks in rankings:
        if len(set(ranks)) == len(ranks):
            return sorted(range(len(ranks)), key=ranks.__getitem__)
    return None


def absent_state(variable: Variable) -> int | None:
    """Return the lowest state if its name says that the variable is absent, and else None.

    >>> absent_state(Variable("pain", ("severe", "mild", "none")))
    2
    >>> absent_state(Variable("age", ("young", "old")))
    """
    order = evident_order(variable)
    return order[0] if order and variable.states[order[0]].casefold() in _ABSENT else None


def seems_reversed(rule: Rule) -> bool:
    """Whether the names of the states suggest that a rule was meant to bring about its last.

    They do if its inputs use the same names the other way round, as in "up if the pump is down".
    Names that the inputs do not share tell only if the first says that nothing has gone wrong.
    """
    first, last = rule.states[0].casefold(), rule.states[-1].casefold()
    descends = evident_order(rule) == list(reversed(range(len(rule.states))))
    active = {state.casefold() for states in rule.inputs.values() for state in states}
    ends_at_rest = last in _SOUND or (last in _ABSENT and first not in _SOUND)
    if descends or ends_at_rest or first in active or rule.kind == "not":
        return False
    named = {state.casefold() for parent in rule.parents for state in parent.states}
    return last in active or first in named or (first in _SOUND and _SOUND.isdisjoint(active))
