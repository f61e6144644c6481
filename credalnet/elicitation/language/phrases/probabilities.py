"""Reading ``P(event | event)`` and its kin, as table entries wherever it is a sum of those."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from credalnet.elicitation.language.claims import Form, OpenChance, Slot
from credalnet.elicitation.language.phrases.entries import (
    OTHERS_ABSENT,
    ConditionPlace,
    Vocabulary,
    absent,
    example,
    slot,
)
from credalnet.elicitation.language.scanner import (
    CLOSE,
    EQUALS,
    GIVEN,
    NAME,
    OPEN,
    OR,
    QUOTE_HINT,
    STAR,
    Scanner,
    token,
)
from credalnet.model.constructs.gates import NoisyMax, Rule
from credalnet.model.events import Proposition
from credalnet.model.variables import Variable

_NOT_EQUAL = token("!=|≠")
_AND = token(r"(?:,\s*)?and(?=[\s(\"])(?!\s*[=!≠])|,")
_LINK = token(f"{OR.pattern}|{_AND.pattern}")
# A variable or a state may itself be called "not".
_NOT = token(r"not(?=\s*\(|\s++(?![=≠|,)]|!=|(?:or|and|given)\s))")
_PLAIN_ATOM = re.compile(r"\w+ ?= ?\w+ ?[,|)]")
_NO_NAME = token(rf"[(*]|{_NOT.pattern}|{OTHERS_ABSENT.pattern}")
_NEW_EVENT = token(rf"\(|{_NOT.pattern}|{NAME.pattern}(?:!?=|≠)")


class _Atom(NamedTuple):
    """That a variable is in one of some states. Without `states`, it is a wildcard."""

    variable: Variable
    states: list[int] | None
    at: int


class _Shorthand(NamedTuple):
    """What a condition says of the parents that it does not name: ``*``, or that all are absent."""

    is_star: bool
    at: int


_Part = _Atom | _Shorthand | Proposition


def read_probability(scanner: Scanner, vocabulary: Vocabulary, start: int) -> Form:
    """Read what follows ``P(``, ``odds(``, ``strength(`` or ``leak(``, with the closing bracket."""
    operator = scanner.text[start : scanner.last - 1].strip().lower()
    event = _read_parts(scanner, vocabulary)
    bar = scanner.last
    condition = _read_parts(scanner, vocabulary) if scanner.take(GIVEN) else []
    end = scanner.at
    scanner.expect(CLOSE, ("',' or ')'" if condition else "'|' or ')'") + QUOTE_HINT)
    subject = event[0] if len(event) == 1 and isinstance(event[0], _Atom) else None
    if operator in ("strength", "leak"):
        return _strength(scanner, subject, _row(condition), operator == "leak", start)
    condition = _written_out(scanner, condition, subject)
    row = _row(condition)
    if subject and subject.states and row is not None:
        child = subject.variable
        if row.keys() == set(child.parents) and not isinstance(child, Rule):
            if vocabulary.mentions is not None:
                vocabulary.mentions.append(ConditionPlace(bar, end, child, row))
            if operator != "odds":
                return {slot(child, state, row): 1.0 for state in subject.states}
    wildcards = [part for part in condition if isinstance(part, _Atom) and part.states is None]
    chance = OpenChance(
        vocabulary.network,
        Proposition.all_of(_propositions(scanner, event)),
        tuple(_propositions(scanner, (part for part in condition if part not in wildcards))),
        tuple(each.variable for each in wildcards),
        operator == "odds",
    )
    named = {name for each in (chance.event, *chance.given) for name in each.variables}
    for each in (each for each in wildcards if each.variable.name in named):
        scanner.fail(f"{each.variable.name!r} is named twice", each.at)
    with scanner.blaming(start):
        chance.filled(dict.fromkeys(chance.wildcards, 0))
    return {chance: 1.0}


def _read_parts(scanner: Scanner, vocabulary: Vocabulary, depth: int = 0) -> list[_Part]:
    """Read an event, as parts that must all hold."""
    parts = [_read_part(scanner, vocabulary, depth)]
    if not scanner.sees(_LINK):
        return parts
    link = OR if scanner.sees(OR) else _AND
    while scanner.take(link):
        parts.append(_read_part(scanner, vocabulary, depth))
    if scanner.sees(_LINK):
        scanner.fail("'or' beside 'and' or a comma can be read in two ways, so add brackets")
    if link is OR:
        return [Proposition.any_of(_propositions(scanner, parts))]
    return parts if depth or len(parts) == 1 else _merged(scanner, parts)


def _merged(scanner: Scanner, parts: list[_Part]) -> list[_Part]:
    """Join what is said of one variable, as in ``age!=young, age!=old``."""
    found: dict[object, _Part] = {}
    for number, part in enumerate(parts):
        key = part.variable if isinstance(part, _Atom) else number
        if isinstance(part, _Atom) and isinstance(earlier := found.get(key), _Atom):
            if not (states := sorted({*(earlier.states or ())} & {*(part.states or ())})):
                scanner.fail(f"{part.variable.name!r} is given twice", part.at)
            part = earlier._replace(states=states)
        found[key] = part
    return list(found.values())


def _read_part(scanner: Scanner, vocabulary: Vocabulary, depth: int) -> _Part:
    if depth:
        scanner.check_depth(depth)
    start, plain = scanner.at, _PLAIN_ATOM.match(scanner.text, scanner.at)
    if plain and (known := vocabulary.atoms.get(plain[0])) and vocabulary.mentions is None:
        scanner.at = plain.end() - 1
        return _Atom(*known, start)
    if not scanner.sees(_NO_NAME):
        atom = _read_atom(scanner, vocabulary)
        if plain and scanner.at == plain.end() - 1:
            vocabulary.atoms[plain[0]] = atom.variable, atom.states
        return atom
    if scanner.take(_NOT):
        (denied,) = _propositions(scanner, [_read_part(scanner, vocabulary, depth + 1)])
        return ~denied
    if scanner.take(OPEN):
        parts = _read_parts(scanner, vocabulary, depth + 1)
        scanner.expect(CLOSE, f"')'{QUOTE_HINT}")
        return Proposition.all_of(_propositions(scanner, parts))
    return _Shorthand(not scanner.take(OTHERS_ABSENT) and bool(scanner.take(STAR)), start)


def _read_atom(scanner: Scanner, vocabulary: Vocabulary) -> _Atom:
    start = scanner.at
    variable = vocabulary.variable(scanner)
    negated = not scanner.take(EQUALS)
    if negated and not scanner.take(_NOT_EQUAL):
        scanner.unexpected(f"a state of {variable.name!r}, as in {example(variable)}")
    if not negated and scanner.take(STAR):
        return _Atom(variable, None, start)
    first, states = scanner.at, {vocabulary.state(scanner, variable)}
    while (link := OR.match(scanner.text, scanner.at)) and not _NEW_EVENT.match(
        scanner.text, link.end()
    ):
        scanner.at = link.end()
        states.add(vocabulary.state(scanner, variable))
    if negated:
        states = set(range(len(variable.states))) - states
    if not states:
        scanner.fail(f"this leaves {variable.name!r} no state", first)
    return _Atom(variable, sorted(states), start)


def _propositions(scanner: Scanner, parts: Iterable[_Part]) -> list[Proposition]:
    found = []
    for part in parts:
        if isinstance(part, Proposition):
            found.append(part)
        elif isinstance(part, _Atom) and part.states:
            states = [part.variable.states[state] for state in part.states]
            found.append(Proposition.of(part.variable.name, states))
        else:
            scanner.fail("this can stand only after the bar, between commas", part.at)
    return found


def _written_out(scanner: Scanner, condition: list[_Part], subject: _Atom | None) -> list[_Part]:
    """Put the parents that a condition does not name in the place of its shorthand."""
    if not (shorthands := [part for part in condition if isinstance(part, _Shorthand)]):
        return condition
    parts: list[_Part] = [part for part in condition if not isinstance(part, _Shorthand)]
    is_star, at = shorthands[-1]
    if subject is None:
        scanner.fail("this stands for parents, so the event must be of one variable", at)
    if any(each.is_star != is_star for each in shorthands):
        scanner.fail("the other parents are either absent or wildcards, but not both", at)
    named = {part.variable.name for part in parts if isinstance(part, _Atom)}
    named.update(name for part in parts if isinstance(part, Proposition) for name in part.variables)
    child = subject.variable
    for parent in (parent for parent in child.parents if parent.name not in named):
        parts.append(_Atom(parent, None if is_star else _inactive(scanner, child, parent, at), at))
    return parts


def _inactive(scanner: Scanner, child: Variable, parent: Variable, at: int) -> list[int]:
    """Return the states in which a parent is absent, which a rule says for itself."""
    if isinstance(child, Rule):
        active = child.inputs[parent.name]
        return [index for index, state in enumerate(parent.states) if state not in active]
    return [absent(scanner, parent, at)]


def _row(condition: list[_Part]) -> dict[Variable, int | None] | None:
    """Return a condition as one state or a wildcard for each variable, if it is no more."""
    row: dict[Variable, int | None] = {}
    for part in condition:
        if not isinstance(part, _Atom) or (part.states and len(part.states) > 1):
            return None
        row[part.variable] = part.states[0] if part.states else None
    return row


def _strength(
    scanner: Scanner,
    subject: _Atom | None,
    given: Mapping[Variable, int | None] | None,
    is_leak: bool,
    start: int,
) -> Form:
    """Locate the probability that one cause alone, or the leak, brings about some levels."""
    if subject is None or subject.states is None:
        scanner.fail("a strength or a leak is about the states of one effect", start)
    effect = subject.variable
    if not isinstance(effect, NoisyMax):
        scanner.fail(f"{effect.name!r} needs a line with 'is caused by' to have strengths", start)
    if given is None or None in given.values() or len(given) != (0 if is_leak else 1):
        scanner.fail("a strength is given one state of one cause, and the leak none", start)
    named = {cause.name: cause.states[at] for cause, at in given.items() if at is not None}
    with scanner.blaming(start):
        heading, row = effect.mechanism(named)
    return {Slot(heading.name, row * heading.row_length + level): 1.0 for level in subject.states}
