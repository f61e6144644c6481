"""Sentences about ``P(...)``: ranges, words, comparisons and ratios."""

from __future__ import annotations

import itertools
import math
import re

from credalnet.elicitation.language.claims import (
    Claim,
    Dial,
    Form,
    is_constant,
    number_dial,
    weighted_sum,
)
from credalnet.elicitation.language.numbers import numeral
from credalnet.elicitation.language.phrases.arithmetic import Side, Term, read_side
from credalnet.elicitation.language.phrases.entries import OPERATOR, Vocabulary
from credalnet.elicitation.language.phrases.ranges import StatedRange, read_factor, read_range
from credalnet.elicitation.language.scales import Scale, plain
from credalnet.elicitation.language.scanner import Scanner, outside_brackets, token
from credalnet.polytopes.intervals import ROUNDING

_A_SIDE = rf"(?=\s*(?:{OPERATOR}|\())"
_RELATION = token("(<=?|=<|≤)|(>=?|=>|≥)|==?")
_IS = token(r"is in\b|is\b|in\b|∈|(?=between\b)")
_OTHER_VERB = token(r"[<>=≤≥∈]|\bis\b")
_EQUALS_RANGE = token(r'==?(?=[^()"]*+$)(?=.*?(?:\sto\s|±|\sfactor\s))')
_WITHIN_FACTOR = token(rf"within a factor [^()]{{1,40}}? of{_A_SIDE}")
_OF = token("of")
_UNANSWERED = token(r"\?$")
_LIKELIER = token(
    r"(?:(more likely than|at least as likely as)|(less likely than|at most as likely as)"
    rf"|as likely as){_A_SIDE}"
)
_AS_LIKELY = f"(?: as (?:likely|high|large) as)?{_A_SIDE}"
_NAMED_FACTOR = token(rf"(?:(at least )|(at most ))?(twice|half){_AS_LIKELY}")
_TIMES = token(rf"times{_AS_LIKELY}")
_TIMES_MORE = token(r"times (?:more|less|higher|lower|greater)\b")
_LONE_PROBABILITY = token("Pr?|strength|leak")
_LONE_ODDS = token("odds")
_BETTING_ODDS = token("([0-9]+) to ([0-9]+)$")
_FACTORS = {"twice": 2.0, "half": 0.5}


def read_comparison(scanner: Scanner, vocabulary: Vocabulary, scale: Scale | None) -> list[Claim]:
    """Read a sentence that holds a ``P(...)``. An open question claims nothing."""
    in_is_verb = not _OTHER_VERB.search(outside_brackets(scanner.outline))
    sides, senses = [read_side(scanner, vocabulary, in_is_verb=in_is_verb)], []
    verb = scanner.at
    if scanner.take(_IS) or scanner.take(_EQUALS_RANGE):
        if scanner.take(_UNANSWERED):
            return []
        claims = [_read_predicate(scanner, vocabulary, scale, sides[0], verb)]
    else:
        while relation := scanner.take(_RELATION):
            senses.append(_sense(relation[2], relation[1]))
            sides.append(read_side(scanner, vocabulary))
        if not senses:
            scanner.unexpected("'is', 'in', '<=', '>=' or '='")
        pairs = zip(itertools.pairwise(sides), senses, strict=True)
        # An equality is reworded as a whole, which a longer chain has no room for.
        ends = (sides[0], sides[-1]) if all(senses) or len(senses) == 1 else ()
        claims = [_compare(scanner, left, right, sense, ends) for (left, right), sense in pairs]
    scanner.end()
    return [claim.with_linear_odds() for claim in claims]


def _sense(greater: object, less: object) -> int:
    return 1 if greater else -1 if less else 0


def _limits(value: float, sense: int) -> tuple[float, float]:
    return value if sense >= 0 else -math.inf, value if sense <= 0 else math.inf


def _read_predicate(
    scanner: Scanner, vocabulary: Vocabulary, scale: Scale | None, subject: Side, verb: int
) -> Claim:
    """Read what follows "is"."""
    start = scanner.at
    if likelier := scanner.take(_LIKELIER):
        other = read_side(scanner, vocabulary)
        return _compare(scanner, subject, other, _sense(*likelier.groups()), ())
    if named := scanner.take(_NAMED_FACTOR):
        factor = StatedRange(*_limits(_FACTORS[named[3].lower()], _sense(named[1], named[2])))
        return _read_multiple(scanner, vocabulary, subject, factor, start)
    if scanner.sees(_WITHIN_FACTOR) and (most := read_factor(scanner)):
        scanner.expect(_OF, "'of'")
        return _read_multiple(scanner, vocabulary, subject, StatedRange(1 / most, most), start)
    may_be_parameter = vocabulary.parameters and plain(scanner.text[start:]) not in (scale or ())
    if may_be_parameter and (same := vocabulary.parameter(scanner)):
        if scanner.finished:
            other = Side([Term(None, same)], None, start, scanner.last)
            return _compare(scanner, subject, other, 0, ())
        scanner.at = start
    if _is_lone(scanner, subject, _LONE_ODDS):
        _check_odds(scanner, scale, start)
    stated = read_range(scanner, scale)
    if scanner.take(_TIMES):
        return _read_multiple(scanner, vocabulary, subject, stated, start)
    if scanner.sees(_TIMES_MORE):
        scanner.fail("this can be read in two ways; write 'times as likely as'")
    if stated.high > 1 and _is_lone(scanner, subject, _LONE_PROBABILITY):
        stated = stated.as_probability()
    _check_probability(scanner, subject, stated, start)
    dial = Dial(verb, scanner.last, lambda low, high: f"is {stated.reword(low, high)}")
    return Claim(subject.form, stated.low, stated.high, subject.denominator, dial)


def _read_multiple(
    scanner: Scanner, vocabulary: Vocabulary, subject: Side, factor: StatedRange, start: int
) -> Claim:
    """Read what follows "times as likely as"."""
    end, other = scanner.last, read_side(scanner, vocabulary)
    if subject.denominator or other.denominator or min(other.form.values(), default=0) <= 0:
        scanner.fail("'as likely as' compares two probabilities, or sums of them", start)
    times = "times" if _is_lone(scanner, subject, _LONE_ODDS) else "times as likely as"
    dial = Dial(start, end, lambda low, high: f"{factor.reword(low, high)} {times}")
    return Claim(subject.form, factor.low, factor.high, other.form, dial)


def _is_lone(scanner: Scanner, side: Side, operator: re.Pattern[str]) -> bool:
    """Whether a side is just an operator with its brackets."""
    text = scanner.outline[side.start : side.end]
    return bool(operator.match(text) and operator.fullmatch(outside_brackets(text)))


def _check_odds(scanner: Scanner, scale: Scale | None, at: int) -> None:
    if bet := _BETTING_ODDS.match(scanner.text, at):
        scanner.fail(f"write odds as {bet[1]}/{bet[2]}, or a range as [{bet[1]}, {bet[2]}]", at)
    if plain(scanner.text[at:]).removeprefix("at least ").removeprefix("at most ") in (scale or ()):
        scanner.fail("the words of a scale are for probabilities, so give odds in numbers", at)


def _check_probability(scanner: Scanner, side: Side, stated: StatedRange, at: int) -> None:
    for end in (stated.low, stated.high):
        if (
            math.isfinite(end)
            and not -ROUNDING <= end <= 1 + ROUNDING
            and _is_lone(scanner, side, _LONE_PROBABILITY)
        ):
            hint = f" (did you mean {end:g}%?)" if 1 < end <= 100 and not stated.percent else ""
            scanner.fail(f"a probability lies between 0 and 1, not at {end:g}{hint}", at)


def _compare(
    scanner: Scanner, left: Side, right: Side, sense: int, ends: tuple[Side, ...]
) -> Claim:
    """Claim that `left` is above (1), below (-1) or equal to (0) `right`.

    A repair may change one number of the sides in `ends`, which no other comparison shares.
    """
    for one, other in ((left, right), (right, left)):
        if other.is_number:
            value = other.form.get(None, 0.0)
            _check_probability(scanner, one, StatedRange(value, value), other.start)
        elif one.denominator:
            scanner.fail("a ratio can be compared only with a number", other.start)
    # Each term of left - right, with both sides multiplied by a ratio's denominator.
    terms = [
        (side, term, weighted_sum(_multiplied(sign, term.rest, other.denominator)))
        for sign, side, other in ((1.0, left, right), (-1.0, right, left))
        for term in side.terms
    ]
    adjustable = [
        (side, term, unit)
        for side, term, unit in terms
        if term.number and any(side is end for end in ends) and not side.denominator
        if unit and min(unit.values()) * max(unit.values()) > 0
    ]
    side, chosen, unit = min(
        adjustable, key=lambda item: not is_constant(item[2]), default=(left, None, {})
    )
    rest = weighted_sum(*((term.factor, form) for _, term, form in terms if term is not chosen))
    if chosen is None or chosen.number is None:
        return Claim(rest, *_limits(0.0, sense))
    # Solve rest + number * unit >= 0 for the number.
    divisor = unit[None] if is_constant(unit) else math.copysign(1.0, max(unit.values()))
    if sense:
        dial = number_dial(chosen.number)
    else:
        rising = (divisor > 0) == (side is left)
        dial = _equality_dial(scanner.text, side, right if side is left else left, chosen, rising)
    return Claim(
        weighted_sum((-1 / divisor, rest)),
        *_limits(chosen.factor, -sense if divisor > 0 else sense),
        None if is_constant(unit) else weighted_sum((divisor, unit)),
        dial,
    )


def _multiplied(sign: float, form: Form, denominator: Form | None) -> tuple[float, Form]:
    return (sign * form.get(None, 0.0), denominator) if denominator else (sign, form)


def _equality_dial(text: str, side: Side, other: Side, term: Term, rising: bool) -> Dial:
    """Let ``P = 0.3`` become ``0.25 <= P <= 0.3``."""
    number = term.number
    assert number is not None

    def reword(low: float, high: float) -> str:
        least, most = (
            text[side.start : number.start]
            + numeral(value, number.percent)
            + text[number.end : side.end]
            for value in ((low, high) if rising else (high, low))
        )
        return f"{least} <= {text[other.start : other.end]} <= {most}"

    return Dial(min(side.start, other.start), max(side.end, other.end), reword)
