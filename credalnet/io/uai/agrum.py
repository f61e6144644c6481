"""Recognising the UAI files of aGrUM, whose tables are not in the standard order.

Only their comments and spacing give them away, and no row sum would reveal a wrong guess. So a
file that has some of the marks and lacks others is refused, until the user names its order.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from credalnet.errors import FormatError

# In BAYES, the line of sizes ends with a space, and every scope with three spaces and a comment.
_BAYES_PREAMBLE = re.compile(r"BAYES *\n\d+ *\n(?:\d+ )++ *\n\d+ *\n(?:(?:\d+ )++  # .*\n)++ *\n")
_NAMED_SCOPE = re.compile(r"^[ \t]*+(?:\d++ )++  # \S", re.MULTILINE)
# In MARKOV, the counts have comments, and that of each table lists the table's real axes.
_MARKOV_PREAMBLE = re.compile(r"# nbr Factors", re.IGNORECASE)
_AXES = re.compile(r"#[ \t]*+\{([\d, \t]*+)\}")

_AMBIGUOUS = (
    "the file looks like an edited file of aGrUM, whose tables have an order of their own; name "
    "the parent order: 'first-fastest' if aGrUM wrote the tables, and 'last-fastest' if not"
)


def wrote_bayes(text: str, variable_count: int) -> bool:
    """Whether aGrUM wrote a BAYES file."""
    if _BAYES_PREAMBLE.match(text):
        return True
    if "   # " in text and len(_NAMED_SCOPE.findall(text)) == variable_count:
        raise FormatError(_AMBIGUOUS)
    return False


def wrote_markov(text: str) -> bool:
    """Whether aGrUM wrote a MARKOV file."""
    marks = ["#" in text and bool(mark.search(text)) for mark in (_MARKOV_PREAMBLE, _AXES)]
    if any(marks) != all(marks):
        raise FormatError(_AMBIGUOUS)
    return all(marks)


def markov_axes(text: str, scopes: Sequence[Sequence[int]]) -> list[Sequence[int]]:
    """Return each table's variables, the slowest first. Its comment lists the fastest first."""
    listed = [list(map(int, re.findall(r"\d{1,19}", axes))) for axes in _AXES.findall(text)]
    if listed and list(map(sorted, listed)) != list(map(sorted, scopes)):
        raise FormatError("the comments that list each table's variables do not match the scopes")
    return [axes[::-1] for axes in listed or scopes]
