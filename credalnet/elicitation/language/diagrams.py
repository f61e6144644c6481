"""The lines of an influence diagram: its utilities, and what they are worth."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from credalnet.elicitation.language.numbers import MAX_NUMBER, exact_numeral
from credalnet.elicitation.language.phrases.entries import Vocabulary, folded, spellings
from credalnet.elicitation.language.phrases.ranges import read_range
from credalnet.elicitation.language.scanner import (
    CLOSE,
    COLON,
    EQUALS,
    GIVEN,
    OR,
    QUOTE_HINT,
    STAR,
    Scanner,
    quote,
    token,
)
from credalnet.errors import FormatError, list_names, suggest
from credalnet.model.constructs.diagram import Utility
from credalnet.model.network import CredalNetwork

_UTILITY = token(r"utility\s(?=[^:]*:)")
_VALUE = token(r"U\s*\(")
_AND = token(r",|and\b")
_VERB = token(r"(?:is|lies) in\b|is\b|in\b|==?|∈")
_UNANSWERED = token(r"\?$|$")


def is_about_utility(scanner: Scanner) -> bool:
    return scanner.sees(_VALUE) or bool(_UTILITY.match(scanner.outline, scanner.at))


class UtilityLines:
    """Gathers ``utility NAME: PARENTS`` and ``U(NAME | ...) = ...``, until the graph is known."""

    def __init__(self) -> None:
        self._declared: list[tuple[Scanner, tuple[str, int], int]] = []
        self._valued: list[tuple[Scanner, int]] = []

    def __contains__(self, name: str) -> bool:
        return any(name == known for _, (known, _), _ in self._declared)

    def read(self, scanner: Scanner) -> None:
        if scanner.take(_VALUE):
            self._valued.append((scanner, scanner.at))
        else:
            scanner.take(_UTILITY)
            placed = scanner.placed_name("the name of a utility")
            scanner.expect(COLON, f"':'{QUOTE_HINT}")
            self._declared.append((scanner, placed, scanner.at))
        scanner.at = len(scanner.text)

    def add_to(self, network: CredalNetwork) -> None:
        """Give a network the utilities. Lines on the same value must all hold."""
        vocabulary = Vocabulary(network)
        for scanner, (name, at), start in self._declared:
            scanner.at = start
            parents = [] if scanner.finished else _listed(scanner, vocabulary)
            if name not in network.utilities:
                with scanner.blaming(at):
                    network.add_utility(name, parents)
            elif {*parents} != {*(known := network.utilities[name].parents)}:
                scanner.fail(f"{name!r} already depends on {list_names(known) or 'nothing'}", at)
        ends = {name: np.array([u.lower, u.upper]) for name, u in network.utilities.items()}
        known_as = spellings(ends)
        for scanner, start in self._valued:
            scanner.at = start
            name, at = scanner.placed_name("the name of a utility")
            name = name if name in ends else known_as.get(folded(name)) or name
            if name not in ends:
                example = f"'utility {quote(name)}: a, b'"
                scanner.fail(f"declare {name!r} as in {example}, or else {suggest(name, ends)}", at)
            cells = np.ix_([0, 1], *_condition(scanner, vocabulary, network.utilities[name]))
            if stated := _worth(scanner):
                lower, upper = ends[name][cells]
                ends[name][cells] = lower, upper = (
                    np.fmax(lower, stated[0]),
                    np.fmin(upper, stated[1]),
                )
                if (lower > upper).any():
                    scanner.fail(f"this contradicts what was said of {name!r} before", 0)
        for name, (lower, upper) in ends.items() if self._valued else ():
            network.set_utility(name, lower, upper=upper)


def _listed(scanner: Scanner, vocabulary: Vocabulary) -> list[str]:
    names = [vocabulary.variable(scanner).name]
    while scanner.take(_AND):
        names.append(vocabulary.variable(scanner).name)
    scanner.end(f"','{QUOTE_HINT}")
    return names


def _condition(scanner: Scanner, vocabulary: Vocabulary, utility: Utility) -> list[list[int]]:
    """Read up to the closing bracket, and return the states that are meant of each parent."""
    meant: dict[str, list[int]] = {}
    while scanner.take(_AND if meant else GIVEN):
        start, parent = scanner.at, vocabulary.variable(scanner)
        if parent.name in meant or parent.name not in utility.parents:
            problem = (
                "is given twice" if parent.name in meant else f"is no parent of {utility.name!r}"
            )
            scanner.fail(f"{parent.name!r} {problem}", start)
        scanner.expect(EQUALS, "'='")
        states = meant[parent.name] = []
        while scanner.take(OR) if states else not scanner.take(STAR):
            states.append(vocabulary.state(scanner, parent))
    scanner.expect(CLOSE, ("',' or ')'" if meant else "'|' or ')'") + QUOTE_HINT)
    states_of = vocabulary.network.states
    return [meant.get(name) or list(range(len(states_of(name)))) for name in utility.parents]


def _worth(scanner: Scanner) -> tuple[float, float] | None:
    if scanner.outline.endswith("."):
        scanner.drop_final_stop()
    scanner.take(_VERB)
    if scanner.take(_UNANSWERED):
        return None
    start, (low, high, is_percent, *_) = scanner.at, read_range(scanner, None)
    if is_percent or not math.isfinite(low + high):
        scanner.at = start
        scanner.unexpected(
            "a utility, which is a number or a range with two ends such as -20 to 50"
        )
    scanner.end()
    return low, high


def utility_lines(network: CredalNetwork, values: bool) -> Iterator[str]:
    """Declare each utility, and state each value or else ask for it."""
    for name, utility in network.utilities.items():
        yield f"utility {quote(name)}: {', '.join(map(quote, utility.parents))}".rstrip()
        for cell in np.ndindex(utility.lower.shape):
            pairs = zip(utility.parents, cell, strict=True)
            given = ", ".join(f"{quote(p)}={quote(network.states(p)[at])}" for p, at in pairs)
            subject = f"U({quote(name)} | {given})" if given else f"U({quote(name)})"
            ends = utility.lower.item(cell), utility.upper.item(cell)
            low, high = map(exact_numeral, ends)
            if not values or math.isnan(ends[0]):
                yield f"{subject} is ?"
            elif max(map(abs, ends)) > MAX_NUMBER:
                raise FormatError(f"{subject} passes {MAX_NUMBER:g}; use a larger unit, or JSON")
            else:
                yield f"{subject} = {low}" if low == high else f"{subject} in [{low}, {high}]"
