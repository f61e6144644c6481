"""Changing a text of judgements as its author would, with the comments kept."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from credalnet.elicitation.language.documents import as_lines
from credalnet.elicitation.language.scales import plain
from credalnet.elicitation.language.scanner import masked
from credalnet.errors import ModelError

if TYPE_CHECKING:
    from credalnet.elicitation.review.repair import Change

GAP = re.compile(r"(?:\s+is\s*)?\?$|(?<=\s)\?(?=\s)", re.IGNORECASE)
"""Where an open question awaits its answer."""

_HAS_VERB = re.compile(r"[<>=≤≥∈]|(?:is|in)\b", re.IGNORECASE)

_VERBS = {
    **dict.fromkeys(["more", "more likely"], "raises"),
    **dict.fromkeys(["less", "less likely"], "lowers"),
    **dict.fromkeys(["neither", "no effect", "has no effect"], "has no effect on"),
}
"""What people answer when asked whether one thing makes another more or less likely."""


def answered(statement: str, answer: str) -> str:
    """Put an answer in the gap of a statement, or else at its end.

    >>> answered("P(rain=yes) is ?", ">= 10%"), answered("smoke ? lung", "raises")
    ('P(rain=yes) >= 10%', 'smoke raises lung')
    """
    outline = masked(statement)
    gap = GAP.search(outline)
    start, end = gap.span() if gap else (len(outline), len(outline))
    before, after = statement[:start].rstrip(), statement[end : len(outline)]
    if after.strip() and "(" not in outline:
        answer = _VERBS.get(plain(answer), answer)
    had_verb = gap is not None and gap[0] != "?"
    is_subject = had_verb or outline[:start].rstrip().endswith(")")
    needs_verb = is_subject and not _HAS_VERB.match(answer)
    return f"{before} {'is ' if needs_verb else ''}{answer}{after}"


def repaired(text: str, changes: Iterable[Change]) -> str:
    """Make changes that `check` proposed for a text. A withdrawn sentence becomes a comment."""
    lines = [line.text for line in as_lines(text)]
    for change in changes:
        old, at = change.sentence.text, (change.sentence.line or 0) - 1
        if not (0 <= at < len(lines) and lines[at].lstrip().startswith(old)):
            raise ModelError(f"the text does not hold the sentence {change.sentence}")
        lines[at] = lines[at].replace(old, change.proposal or f"# Withdrawn: {old}", 1)
    return "\n".join(lines)
