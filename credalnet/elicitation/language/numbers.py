"""Numbers as people say them: ``0.25``, ``0,25``, ``25%``, ``1/10,000`` or ``5 per 1000``.

A comma is a decimal mark, except in a denominator, where it groups thousands.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from credalnet.elicitation.language.scanner import Scanner, token

MAX_NUMBER = 1e9

_MAGNITUDES = {"hundred": 1e2, "thousand": 1e3, "mille": 1e3, "million": 1e6, "billion": 1e9}
_DIGITS = r"((?:[0-9]+(?:{mark}[0-9]+)?|\.[0-9]+)(?:e[-+]?[0-9]+)?)(?:\s*(%|per\s?cent\b))?"
_NUMBER = {False: token(_DIGITS.format(mark="[.,]")), True: token(_DIGITS.format(mark=r"\."))}
_THOUSANDS = re.compile("[1-9][0-9]{0,2}[,.][0-9]{3}")
_GROUPS = r"[1-9][0-9]{0,2}(?:[,'’\s][0-9]{3}){1,4}(?![\w%]|[.,][0-9]{4}|\.[0-9])"
# At the head of a list, [1/2,100] is two numbers, and the groups need a separator after them.
_GROUPED = {False: token(_GROUPS), True: token(rf"{_GROUPS}(?=\s*[,;])")}
_SLASH = token(r"/(?=[0-9])")
_WHOLE = token(r"[0-9]{1,9}(?![\w.])")
_MAGNITUDE = token(rf"(?:an? )?(?a:({'|'.join(_MAGNITUDES)}))\b")
_OUT_OF = token(rf"(?:(in)|out of|per) (?:every )?(?=[0-9]|{_MAGNITUDE.pattern})")
_PER_MILLE = token("‰")
_STRAY_COMMA = token(",[0-9]")


class Number(NamedTuple):
    """A number, and where it stands in its sentence. ``2 in 100`` keeps what it is `out_of`."""

    value: float
    start: int
    end: int
    percent: bool = False
    out_of: float = 0.0


def read_number(
    scanner: Scanner, *, in_list: bool = False, fraction: bool = True, in_is_verb: bool = False
) -> Number | None:
    """Pass a number, if one comes next.

    Parameters
    ----------
    in_list : whether a comma may end the number, as in ``[0,1]``
    fraction : whether a denominator belongs to the number
    in_is_verb : whether ``in`` leads to a range, as in ``P(...) * 2 in 0.1 to 0.2``
    """
    start = scanner.at
    if not (match := scanner.take(_NUMBER[in_list])):
        return None
    value, percent, out_of = _decimal(scanner, match, ","), bool(match[2]), 0.0
    if fraction and not percent:
        out_of = _read_frequency(scanner, in_list, in_is_verb)
        if (below := out_of or _read_denominator(scanner, in_list)) is not None:
            if not below:
                scanner.fail("this divides by zero", start)
            if not in_list and scanner.at == scanner.last and scanner.sees(_STRAY_COMMA):
                scanner.fail("a comma in a denominator needs three digits after it", scanner.at)
            value /= below
    if value > MAX_NUMBER:
        scanner.fail(f"a number may be at most {MAX_NUMBER:g}", start)
    return Number(value, start, scanner.last, percent, out_of)


def _decimal(scanner: Scanner, match: re.Match[str], doubtful: str) -> float:
    """Return the value of some digits, unless a `doubtful` mark in them might group thousands."""
    digits = match[1]
    if doubtful in digits and _THOUSANDS.fullmatch(digits):
        whole, part = digits.replace(doubtful, ""), float(digits.replace(",", "."))
        scanner.fail(f"{digits} is ambiguous; write {whole} or {part:g}", match.start())
    value = float(digits.replace(",", "."))
    # Dividing by 100 would make 7% differ from 0.07 in the last place.
    return float(f"{value / 100:.15g}") if match[2] else value


def _read_denominator(scanner: Scanner, in_list: bool) -> float | None:
    """Read the ``/4`` of a fraction. Any other divisor is left to arithmetic."""
    start = scanner.at
    if scanner.take(_SLASH) and (digits := scanner.take(_GROUPED[in_list]) or scanner.take(_WHOLE)):
        return _whole(digits)
    scanner.at = start
    return None


def _read_frequency(scanner: Scanner, in_list: bool, in_is_verb: bool) -> float:
    """Read the ``in 20`` or ``per million`` of a frequency, or return 0 if there is none."""
    start = scanner.at
    if scanner.take(_PER_MILLE):
        return 1000.0
    if not (link := scanner.take(_OUT_OF)) or (link[1] and in_is_verb):
        scanner.at = start
        return 0.0
    total = 1.0
    if grouped := scanner.take(_GROUPED[in_list]):
        total = _whole(grouped)
    elif digits := scanner.take(_NUMBER[True]):
        total = 0.0 if digits[2] else _decimal(scanner, digits, ".")
    while magnitude := scanner.take(_MAGNITUDE):
        total *= _MAGNITUDES[magnitude[1].lower()]
    if not 1 <= total <= 1e15:
        scanner.fail("a frequency is out of a number of cases, as in '1 in 20'", start)
    return total


def _whole(digits: re.Match[str]) -> float:
    return float(re.sub("[^0-9]", "", digits[0]))


def numeral(value: float, percent: bool = False) -> str:
    """Write a number for a sentence.

    >>> numeral(0.1 + 0.2), numeral(0.07, percent=True)
    ('0.3', '7%')
    """
    return f"{100 * value + 0.0:.12g}%" if percent else f"{value + 0.0:.12g}"


def exact_numeral(value: float) -> str:
    """Write a number so that it reads back as the same one."""
    return repr(float(value) + 0.0).removesuffix(".0")
