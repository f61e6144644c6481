"""Qualitative sentences: one parent's influence on a child, and two parents' synergy.

Both are about the chance that the child reaches each of its levels, and hold for every state of
the other parents. An influence is thus first-order stochastic dominance, and a synergy is additive.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from credalnet.elicitation.language.claims import Claim, Dial, Form, number_dial
from credalnet.elicitation.language.numbers import read_number
from credalnet.elicitation.language.phrases.entries import (
    OTHERS_ABSENT,
    Vocabulary,
    absent,
    read_condition,
    slot,
)
from credalnet.elicitation.language.scanner import EQUALS, Scanner, quote, token
from credalnet.errors import list_names
from credalnet.model.constructs.gates import Rule
from credalnet.model.constructs.state_order import evident_order
from credalnet.model.variables import Variable

_AND = token(r"(?:, )?and\b|,")
_INFLUENCE = token(
    r"(?:each |all |both )?"
    r"(?:(raises?|increases?)|(lowers?|decreases?|reduces?)"
    r"|ha(?:s|ve) no (?:effect|influence) on)\b|(\?)"
)
_SYNERGY = token(r"have (?:(?:a )?(?:(positive)|(negative))|no) synergy on\b")
_MARGIN = token(r"by at least\b")
_WHEN = token(r"(?:when|given|if)\b")


class _Party(NamedTuple):
    """A variable in a sentence, with the state that the sentence calls its highest, if any."""

    variable: Variable
    top: int | None
    at: int


def read_influence(scanner: Scanner, vocabulary: Vocabulary) -> Iterator[Claim]:
    """Read ``A and B raise C`` or ``A and B have a positive synergy on C``, and their like."""
    subjects = _read_parties(scanner, vocabulary)
    if verb := scanner.take(_SYNERGY):
        if len(subjects) != 2:
            scanner.fail("a synergy is between two parents", 0)
        groups = [subjects]
    else:
        verbs = "'raises', 'lowers' or 'has no effect on'"
        if len(subjects) > 1:
            verbs = "'raise', 'lower', 'have no effect on' or 'have a positive synergy on'"
        verb, groups = scanner.expect(_INFLUENCE, verbs), [[each] for each in subjects]
    sign = 1.0 if verb[1] else -1.0 if verb[2] else 0.0
    effects = _read_parties(scanner, vocabulary)
    margin, dial = _read_margin(scanner) if sign else (0.0, None)
    named: dict[Variable, int | None] = {}
    start, others_absent = scanner.at, False
    while scanner.take(_AND if named or others_absent else _WHEN):
        if scanner.take(OTHERS_ABSENT):
            others_absent = True
        else:
            read_condition(scanner, vocabulary, named)
    scanner.end()
    mentioned = [(each.variable, each.at) for each in subjects] + [(v, start) for v in named]
    for effect in effects:
        _check_parents(scanner, effect.variable, mentioned)
    if verb[0].startswith("?"):
        return
    for effect, group in itertools.product(effects, groups):
        child, causes = effect.variable, [each.variable for each in group]
        others = (each for each in child.parents if each not in named and each not in causes)
        given = named | {each: absent(scanner, each, start) for each in others if others_absent}
        *orders, levels = [_order(scanner, party, bool(sign)) for party in (*group, effect)]
        # The chances of all the levels are equal just if those of all the states are.
        events = (levels[i:] if sign else levels[i : i + 1] for i in range(1, len(levels)))
        for event in events:
            for steps in itertools.product(*map(itertools.pairwise, orders)):
                rise = _difference(child, event, causes, steps, given, sign or 1)
                yield Claim(rise, margin, math.inf if sign else 0.0, dial=dial)


def _difference(
    child: Variable,
    event: Sequence[int],
    causes: Sequence[Variable],
    steps: Sequence[tuple[int, int]],
    given: dict[Variable, int | None],
    sign: float,
) -> Form:
    """Return the event's first difference in one cause, or its mixed difference in two."""
    form: Form = {}
    for corner in itertools.product(*(((low, -1.0), (high, 1.0)) for low, high in steps)):
        states, signs = zip(*corner, strict=True)
        row = given | dict(zip(causes, states, strict=True))
        form |= {slot(child, state, row): sign * math.prod(signs) for state in event}
    return form


def _read_parties(scanner: Scanner, vocabulary: Vocabulary) -> list[_Party]:
    parties: list[_Party] = []
    while not parties or scanner.take(_AND):
        start, variable = scanner.at, vocabulary.variable(scanner)
        top = vocabulary.state(scanner, variable) if scanner.take(EQUALS) else None
        parties.append(_Party(variable, top, start))
    return parties


def _read_margin(scanner: Scanner) -> tuple[float, Dial | None]:
    if not scanner.take(_MARGIN):
        return 0.0, None
    number = read_number(scanner) or scanner.unexpected("a number")
    if number.value > 1:
        scanner.fail(f"a probability changes by at most 1, not {number.value:g}", number.start)
    return number.value, number_dial(number)._replace(floor=0.0)


def _check_parents(scanner: Scanner, child: Variable, named: list[tuple[Variable, int]]) -> None:
    if isinstance(child, Rule):
        scanner.fail(f"{child.name!r} is {child.noun}, whose rule says how its parents act", 0)
    for count, (variable, at) in enumerate(named):
        if variable not in child.parents:
            known = f"its parents are {list_names(child.parent_names)}"
            scanner.fail(
                f"{variable.name!r} is not a parent of {child.name!r}, and an influence runs "
                f"along an arc; {known if child.parents else 'it has no parents'}",
                at,
            )
        if any(variable is earlier for earlier, _ in named[:count]):
            scanner.fail(f"{variable.name!r} is named twice", at)


def _order(scanner: Scanner, party: _Party, matters: bool) -> list[int]:
    """Return a variable's states from low to high."""
    variable, top, at = party
    evident = evident_order(variable)
    order = evident or list(range(len(variable.states)))
    if len(order) < 2:
        scanner.fail(f"{variable.name!r} has only one state", at)
    if top not in (order[0], order[-1]) and (top is not None or (matters and not evident)):
        ends = (f"{quote(variable.name)}={quote(variable.states[order[i]])}" for i in (0, -1))
        ladder = list_names(variable.states[state] for state in order)
        scanner.fail(f"say which end of {ladder} is the high one: write {' or '.join(ends)}", at)
    return order[::-1] if top == order[0] else order
