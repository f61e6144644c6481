"""One side of a comparison: sums, multiples and ratios of probabilities."""

from __future__ import annotations

from typing import NamedTuple

from credalnet.elicitation.language.claims import Form, is_constant, weighted_sum
from credalnet.elicitation.language.numbers import MAX_NUMBER, Number, read_number
from credalnet.elicitation.language.phrases.entries import (
    OPEN_PROBABILITY,
    OPERATOR,
    Vocabulary,
)
from credalnet.elicitation.language.phrases.probabilities import read_probability
from credalnet.elicitation.language.scanner import CLOSE, OPEN, Scanner, token

_SIGN = token("([-+−])")
_OPERATOR = token(rf"([*×·/])|(?={OPERATOR}|\()")
_ONE: Form = {None: 1.0}


class Term(NamedTuple):
    """A product: its first number as written, if it has one, times the rest."""

    number: Number | None
    rest: Form

    @property
    def factor(self) -> float:
        return self.number.value if self.number else 1.0


class Side(NamedTuple):
    """A sum of terms, or one term over a `denominator`, and where it stands in its sentence."""

    terms: list[Term]
    denominator: Form | None
    start: int
    end: int

    @property
    def form(self) -> Form:
        return weighted_sum(*((term.factor, term.rest) for term in self.terms))

    @property
    def is_number(self) -> bool:
        return not self.denominator and all(is_constant(term.rest) for term in self.terms)


def read_side(
    scanner: Scanner, vocabulary: Vocabulary, depth: int = 0, in_is_verb: bool = False
) -> Side:
    """Read a sum. With `in_is_verb`, it ends at an ``in`` that follows a number."""
    start, denominator = scanner.at, None
    terms: list[Term] = []
    while True:
        negative, signed = False, False
        while sign := scanner.take(_SIGN):
            negative, signed = negative ^ (sign[1] != "+"), True
        if terms and not signed:
            break
        term, below = _read_product(scanner, vocabulary, depth, in_is_verb)
        terms.append(Term(term.number, weighted_sum((-1.0, term.rest))) if negative else term)
        denominator = denominator or below
    if denominator and (len(terms) > 1 or depth):
        scanner.fail("a ratio must stand alone on its side, as in P(...) / P(...) >= 2", start)
    return Side(terms, denominator, start, scanner.last)


def _read_product(
    scanner: Scanner, vocabulary: Vocabulary, depth: int, in_is_verb: bool
) -> tuple[Term, Form | None]:
    number, rest, denominator, divides = None, _ONE, None, False
    while True:
        start = scanner.at
        written = read_number(scanner, fraction=not divides, in_is_verb=in_is_verb)
        form: Form = {None: written.value} if written else _read_factor(scanner, vocabulary, depth)
        if divides and not any(form.values()):
            scanner.fail("this divides by zero", start)
        if written and not (number or divides):
            number = written
        elif is_constant(form):
            value = form.get(None, 0.0)
            rest = weighted_sum((1 / value if divides else value, rest))
        elif divides and not denominator:
            if min(form.values()) < 0:
                scanner.fail("the lower part of a ratio must not hold a minus sign", start)
            denominator = form
        elif is_constant(rest) and not divides:
            rest = form if rest is _ONE else weighted_sum((rest.get(None, 0.0), form))
        else:
            scanner.fail(
                "probabilities cannot be multiplied; for a joint one write P(a=x, b=y), and for an "
                "odds ratio odds(...) / odds(...)",
                start,
            )
        if not max(map(abs, rest.values()), default=0.0) <= MAX_NUMBER:
            scanner.fail(f"a number may be at most {MAX_NUMBER:g}", start)
        if not (operator := scanner.take(_OPERATOR)):
            return Term(number, rest), denominator
        divides = operator[1] == "/"


def _read_factor(scanner: Scanner, vocabulary: Vocabulary, depth: int) -> Form:
    start = scanner.at
    if scanner.take(OPEN_PROBABILITY):
        return read_probability(scanner, vocabulary, start)
    if parameter := vocabulary.parameter(scanner):
        return parameter
    scanner.expect(OPEN, f"a number{', a parameter' if vocabulary.parameters else ''} or P(...)")
    scanner.check_depth(depth + 1)
    inner = read_side(scanner, vocabulary, depth + 1)
    scanner.expect(CLOSE, "')'")
    return inner.form
