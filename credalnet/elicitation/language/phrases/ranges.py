"""Ranges, as in ``[0.4, 0.6]``, ``10-20%``, ``at most 1/3``, ``2 in 100`` or ``very likely``."""

from __future__ import annotations

import math
from typing import NamedTuple

from credalnet.elicitation.language.claims import numeral
from credalnet.elicitation.language.scales import Scale, plain
from credalnet.elicitation.language.scanner import Number, Scanner, token
from credalnet.errors import suggest

_OPEN, _SEPARATOR, _CLOSE = token(r"\["), token("[,;]"), token(r"\]")
_DECIMAL_COMMA = token(r"[0-9]+,[0-9]+\s*%?\s*(?:;|, )")  # [0,1] is two numbers.
_MINUS = token("[-−]")
_AT_LEAST = token(r"(?:at least|more than|above|over)\b|>=?|≥")
_AT_MOST = token(r"(?:at most|less than|below|under)\b|<=?|≤")
_BETWEEN = token(r"(?:between|from)\b")
_TO = token(r"to\b|and\b|[-–—]")
_PLUS_MINUS = token(r"±|\+/?-")
_OUT_OF = token(r"(?:in|out of) (?:every )?([1-9][0-9]{0,2}(?:,[0-9]{3}){1,3}|[1-9][0-9]{0,11})\b")
_WORDS = token(r"(?![0-9.\[−-])\S.*")
_FIRST_WORDS = token(r"(?![0-9.\[−-])(\S.{0,200}?)(?=\s(?:to|and)\s)")


class StatedRange(NamedTuple):
    """The ends of a range, and whether it was written in percent. Unread words give NaN.

    A frequency such as ``2 in 100`` also keeps what it is `out_of`.
    """

    low: float
    high: float
    percent: bool = False
    out_of: int = 0

    def reword(self, low: float, high: float) -> str:
        """Write another range in the same manner."""
        if low == -math.inf:
            return f"at most {numeral(high, self.percent)}"
        if high == math.inf:
            return f"at least {numeral(low, self.percent)}"
        return f"between {numeral(low, self.percent)} and {numeral(high, self.percent)}"


def read_range(scanner: Scanner, scale: Scale | None) -> StatedRange:
    """Read a range. Without a scale, any words pass, and give NaN."""
    start = scanner.at
    if scale and plain(scanner.text[start:]) in scale:
        found = _read_words(scanner, scale)
    elif scanner.take(_OPEN):
        low = _read_number(scanner, comma=scanner.sees(_DECIMAL_COMMA))
        scanner.expect(_SEPARATOR, "','")
        high = _read_number(scanner)
        scanner.expect(_CLOSE, "']'")
        found = StatedRange(low.value, high.value, low.percent or high.percent)
    elif scanner.take(_AT_LEAST):
        found = _read_end(scanner, scale)._replace(high=math.inf)
    elif scanner.take(_AT_MOST):
        found = _read_end(scanner, scale)._replace(low=-math.inf)
    else:
        found = _read_span(scanner, scale)
    if found.low > found.high:
        scanner.fail(f"this range runs backwards, from {found.low:g} to {found.high:g}", start)
    return found


def _read_span(scanner: Scanner, scale: Scale | None) -> StatedRange:
    """Read ``A``, ``A to B``, ``between A and B`` or ``A ± B``."""
    between, start = scanner.take(_BETWEEN), scanner.at
    if words := scanner.take(_FIRST_WORDS):
        first = _look_up(scanner, scale, words[1], start)
    else:
        first = _read_end(scanner, scale)
    if not between and scanner.take(_PLUS_MINUS):
        margin = _read_number(scanner)
        centre = _share_percent(scanner, first.low, margin.percent and not first.percent, 1, start)
        return StatedRange(centre - margin.value, centre + margin.value, margin.percent)
    if not (scanner.expect(_TO, "'and'") if between else scanner.take(_TO)):
        return first
    second = _read_end(scanner, scale)
    if second.out_of and not (first.out_of or first.percent or words):
        if 0 < first.low <= second.high:
            scanner.fail(f"is this {first.low:g}, or {first.low:g} in {second.out_of}?", start)
        return StatedRange(first.low / second.out_of, second.high)
    shared = second.percent and not first.percent and not words
    low = _share_percent(scanner, first.low, shared, second.high, start)
    return StatedRange(low, second.high, first.percent or second.percent)


def _share_percent(scanner: Scanner, value: float, shared: bool, most: float, at: int) -> float:
    """Read the 10 of ``10-20%`` as a percentage, unless it would make sense as it stands."""
    if shared and 0 < value <= most:
        scanner.fail(f"is this {value:g}% or {100 * value:g}%? Give both numbers a % sign", at)
    return value / 100 if shared else value


def _read_end(scanner: Scanner, scale: Scale | None) -> StatedRange:
    if scanner.sees(_WORDS):
        return _read_words(scanner, scale)
    number = _read_number(scanner)
    if not number.percent and (frequency := scanner.take(_OUT_OF)):
        out_of = int(frequency[1].replace(",", ""))
        return StatedRange(number.value / out_of, number.value / out_of, out_of=out_of)
    return StatedRange(number.value, number.value, number.percent)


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


def _read_number(scanner: Scanner, comma: bool = True) -> Number:
    sign = -1.0 if scanner.take(_MINUS) else 1.0
    number = scanner.number(comma=comma) or scanner.unexpected("a number")
    return number._replace(value=sign * number.value)
