"""The lines that define a gate or a noisy effect, as ``top=fail if any of a=fail, b=fail``."""

from __future__ import annotations

import re
from typing import NamedTuple

from credalnet.elicitation.language.scanner import (
    COMMA,
    EQUALS,
    OR,
    QUOTE_HINT,
    Scanner,
    quote,
    token,
)
from credalnet.model.constructs.gates import NOISY, Rule

_PHRASES: dict[str, str] = {
    "or": "if any of",
    "and": "if all of",
    "xor": "if an odd number of",
    "not": "unless",
    NOISY: "is caused by",
}
_COUNT = "if at least ([0-9]{1,9}) of"
_TOKENS = {kind: token(rf"{phrase}\b") for kind, phrase in _PHRASES.items()}
_AT_LEAST = token(rf"{_COUNT}\b")
_ANY_PHRASE = "|".join([*_PHRASES.values(), _COUNT]).replace(" ", r"\s+")
_RULE = re.compile(rf"\s*[^\s=(]++(?:\s*==?\s*[^\s=(]++)?\s+(?:{_ANY_PHRASE})\s", re.IGNORECASE)

Placed = tuple[str, int]
"""A name as it was written, and its column."""


class RuleLine(NamedTuple):
    """A rule as it was written, before its names are looked up."""

    scanner: Scanner
    name: Placed
    first_state: Placed
    kind: str | int
    inputs: list[tuple[Placed, list[Placed]]]


def is_rule(scanner: Scanner) -> bool:
    return _RULE.match(scanner.outline) is not None


def read_rule(scanner: Scanner) -> RuleLine:
    name, (state, *_) = _read_event(scanner)
    count = scanner.take(_AT_LEAST)
    kinds = (kind for kind, phrase in _TOKENS.items() if scanner.take(phrase))
    kind: str | int = int(count[1]) if count else next(kinds, "") or scanner.unexpected("'if'")
    inputs = [_read_event(scanner)]
    while scanner.take(COMMA):
        inputs.append(_read_event(scanner))
    scanner.end(f"',' before the next input{QUOTE_HINT}")
    return RuleLine(scanner, name, state, kind, inputs)


def _read_event(scanner: Scanner) -> tuple[Placed, list[Placed]]:
    """Read ``name=state``, or ``name=state or state``."""
    name, start = scanner.placed_name("the name of a variable")
    scanner.expect(EQUALS, f"a state of {name!r}, as in {quote(name)}=yes")
    states: list[Placed] = []
    while not states or scanner.take(OR):
        states.append(scanner.placed_name("a state"))
    return (name, start), states


def rule_line(rule: Rule) -> str:
    """Write the line that defines a rule."""
    kind = rule.kind
    phrase = f"if at least {kind} of" if isinstance(kind, int) else _PHRASES[kind]
    inputs = (f"{quote(name)}={' or '.join(map(quote, on))}" for name, on in rule.inputs.items())
    return f"{quote(rule.name)}={quote(rule.states[0])} {phrase} {', '.join(inputs)}"
