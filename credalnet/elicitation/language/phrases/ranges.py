"""Ranges, as in ``[0.4, 0.6]``, ``10-20%``, ``at most 1/3``, ``2 in 100`` or ``very likely``."""

from __future__ import annotations

import math
from typing import NamedTuple

from credalnet.elicitation.language.numbers import Number, numeral, read_number
from credalnet.elicitation.language.scales import Scale, plain
from credalnet.elicitation.language.scanner import Scanner, token
from credalnet.errors import suggest

_OPEN, _SEPARATOR, _CLOSE = token(r"\["), token("[,;]"), token(r"\]")
# [0,1] is two numbers.
_DECIMAL_COMMA = token(r"[0-9]+,[0-9]+\s*(?:%?\s*(?:;|, )|(?:in|per)\s[^];]*;)")
_MINUS = token("[-−]")
_AT_LEAST = token(r"(?:at least|more than|above|over)\b|>=?|≥")
_AT_MOST = token(r"(?:at most|less than|below|under)\b|<=?|≤")
_BETWEEN = token(r"(?:between|from)\b")
_TO = token(r"to\b|and\b|[-–—]")
_PLUS_MINUS = token(r"±|\+/?-")
_FACTOR = token(r"(?:, )?(?:(?:to )?within|give or take) a factor (?:of\b)?")
_OF = token(r"of\b")
_WORDS = token(r"(?![0-9.\[−-])\S.*")
_FIRST_WORDS = token(r"(?![0-9.\[−-])(\S.{0,200}?)(?=\s(?:to|and)\s)")


class StatedRange(NamedTuple):
    """The ends of a range, and whether it was written in percent. Unread words give NaN.

    A frequency such as ``2 in 100`` also keeps what it is `out_of`, and a number within a factor
    keeps that number as its `centre`.
    """

    low: float
    high: float
    percent: bool = False
    out_of: float = 0.0
    centre: float = math.inf

    def as_probability(self) -> StatedRange:
        """Cut off what a factor reaches beyond 1, which its author did not state."""
        return self._replace(high=min(self.high, 1.0)) if self.centre <= 1 else self

    def reword(self, low: float, high: float) -> str:
        """Write another range in the same manner."""
        if low == -math.inf:
            return f"at most {self._numeral(high)}"
        if high == math.inf:
            return f"at least {self._numeral(low)}"
        return f"between {self._numeral(low)} and {self._numeral(high)}"

    def _numeral(self, value: float) -> str:
        if self.out_of >= 100 and math.log10(self.out_of).is_integer():
            return f"{numeral(value * self.out_of)} per {self.out_of:.0f}"
        return numeral(value, self.percent)


def read_probabilities(scanner: Scanner, scale: Scale | None) -> tuple[float, float]:
    """Read the range that ends a line, in which an end that is not stated is 0 or 1."""
    low, high, *_ = read_range(scanner, scale).as_probability()
    scanner.end()
    return 0.0 if low == -math.inf else low, 1.0 if high == math.inf else high


def read_range(scanner: Scanner, scale: Scale | None) -> StatedRange:
    """Read a range. Without a scale, any words pass, and give NaN."""
    start = scanner.at
    if scale and plain(scanner.text[start:]) in scale:
        found = _read_words(scanner, scale)
    elif scanner.take(_OPEN):
        low = _read_number(scanner, in_list=not scanner.sees(_DECIMAL_COMMA))
        scanner.expect(_SEPARATOR, "','")
        high = _read_number(scanner)
        scanner.expect(_CLOSE, "']'")
        found = StatedRange(low.value, high.value, low.percent or high.percent)
    elif scanner.take(_AT_LEAST):
        found = _read_end(scanner, scale)._replace(high=math.inf)
    elif scanner.take(_AT_MOST):
        found = _read_end(scanner, scale)._replace(low=-math.inf)
    elif (factor := read_factor(scanner)) is not None:
        scanner.expect(_OF, "'of'")
        found = _around(_read_end(scanner, scale), factor)
    else:
        found = _read_span(scanner, scale)
    if found.low > found.high:
        scanner.fail(f"this range runs backwards, from {found.low:g} to {found.high:g}", start)
    return found


def read_factor(scanner: Scanner) -> float | None:
    """Read ``within a factor of 3``, if it comes next."""
    if not scanner.take(_FACTOR):
        return None
    factor = _read_number(scanner)
    if factor.value < 1:
        scanner.fail(f"a factor is at least 1, not {factor.value:g}", factor.start)
    return factor.value


def _around(stated: StatedRange, factor: float) -> StatedRange:
    low, high = (float(numeral(end)) for end in (stated.low / factor, stated.high * factor))
    return StatedRange(low, high, stated.percent, centre=stated.high)


def _read_span(scanner: Scanner, scale: Scale | None) -> StatedRange:
    """Read ``A``, ``A to B``, ``between A and B``, ``A ± B`` or ``A within a factor of B``."""
    between, start = scanner.take(_BETWEEN), scanner.at
    if words := scanner.take(_FIRST_WORDS):
        first = _look_up(scanner, scale, words[1], start)
    else:
        first = _read_end(scanner, scale)
    if not between and (factor := read_factor(scanner)) is not None:
        return _around(first, factor)
    if not between and scanner.take(_PLUS_MINUS):
        margin = _read_number(scanner)
        if margin.out_of and not (first.out_of or first.percent):
            first = _share_total(scanner, first, margin.out_of, 1, start)
        centre = _share_percent(scanner, first.low, margin.percent and not first.percent, 1, start)
        return StatedRange(centre - margin.value, centre + margin.value, margin.percent)
    if not (scanner.expect(_TO, "'and'") if between else scanner.take(_TO)):
        return first
    is_fraction = "/" in scanner.text[start : scanner.at]
    second = _read_end(scanner, scale)
    if second.out_of and not (first.out_of or first.percent or words or is_fraction):
        return _share_total(scanner, first, second.out_of, second.high, start)._replace(
            high=second.high
        )
    if first.out_of and not (second.out_of or second.percent) and second.high > first.out_of:
        return StatedRange(first.low * first.out_of / second.high, first.high)  # 1 in 10 to 20
    if first.out_of and first.out_of < second.out_of:  # 1 in 10 to 1 in 20
        return StatedRange(min(first.low, second.low), max(first.high, second.high))
    shared = second.percent and not first.percent and not words
    low = _share_percent(scanner, first.low, shared, second.high, start)
    return StatedRange(low, second.high, first.percent or second.percent)


def _share_total(
    scanner: Scanner, first: StatedRange, total: float, most: float, at: int
) -> StatedRange:
    """Read the 2 of ``2 to 5 in 100`` as out of 100, unless it would make sense as it stands."""
    if 0 < first.low < most:
        scanner.fail(f"is this {first.low:g}, or {first.low:g} in {total:.12g}?", at)
    return StatedRange(first.low / total, first.low / total, out_of=total)


def _share_percent(scanner: Scanner, value: float, shared: bool, most: float, at: int) -> float:
    """Read the 10 of ``10-20%`` as a percentage, unless it would make sense as it stands."""
    if shared and 0 < value <= most:
        scanner.fail(f"is this {value:g}% or {100 * value:g}%? Give both numbers a % sign", at)
    return value / 100 if shared else value


def _read_end(scanner: Scanner, scale: Scale | None) -> StatedRange:
    if scanner.sees(_WORDS):
        return _read_words(scanner, scale)
    number = _read_number(scanner)
    return StatedRange(number.value, number.value, number.percent, number.out_of)


def _read_words(scanner: Scanner, scale: Scale | None) -> StatedRange:
    start, scanner.at = scanner.at, len(scanner.text)
    return _look_up(scanner, scale, scanner.text[start:], start)


def _look_up(scanner: Scanner, scale: Scale | None, words: str, at: int) -> StatedRange:
    if scale is None:
        return StatedRange(math.nan, math.nan)
    if plain(words) not in scale:
        if any(map(str.isdigit, words)):
            scanner.fail(f"{words[:60]!r} is no range; write one such as 15% to 25%", at)
        scanner.fail(f"the scale has no {words[:60]!r}; {suggest(words[:60], scale)}", at)
    return StatedRange(*scale[plain(words)])


def _read_number(scanner: Scanner, in_list: bool = False) -> Number:
    sign = -1.0 if scanner.take(_MINUS) else 1.0
    number = read_number(scanner, in_list=in_list) or scanner.unexpected("a number")
    return number._replace(value=sign * number.value)
