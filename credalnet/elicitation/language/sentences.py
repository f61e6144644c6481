"""One sentence of the judgement language, read against a network's graph."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence

from credalnet.elicitation.language.claims import Claim
from credalnet.elicitation.language.phrases.comparisons import read_comparison
from credalnet.elicitation.language.phrases.entries import OPEN_PROBABILITY, Vocabulary
from credalnet.elicitation.language.phrases.influences import read_influence
from credalnet.elicitation.language.scales import Scale
from credalnet.elicitation.language.scanner import JudgementError, Scanner, token
from credalnet.model.expressions import Constraint, Source, key_of

_BULLET = token(r"[-−•*]\s")
_QUALITATIVE = re.compile(
    r"\b(?:raises|increases|lowers|decreases|reduces|effect|influence|synergy)\b|\s\?\s"
    r"|\w\s++(?:raise|increase|lower|decrease|reduce)\s++(?!is\b|in\b|between\b)\w",
    re.IGNORECASE,
)


def read_sentence(scanner: Scanner, vocabulary: Vocabulary, scale: Scale | None) -> Iterable[Claim]:
    """Return what a sentence claims. Errors may come as the claims are drawn."""
    if scanner.sees(_BULLET):
        scanner.fail("remove the bullet; a minus sign is written without a space after it")
    if scanner.outline.endswith(".") and not (
        vocabulary.has_final_stop or any(words.endswith(".") for words in scale or ())
    ):
        scanner.drop_final_stop()
    if OPEN_PROBABILITY.search(scanner.outline):
        return read_comparison(scanner, vocabulary, scale)
    if ":" in scanner.outline:
        scanner.unexpected("'variable NAME: STATE, STATE', 'word NAME:', 'scale:' or 'expert:'")
    if not _QUALITATIVE.search(scanner.outline) and vocabulary.has_parameter(scanner):
        return read_comparison(scanner, vocabulary, scale)
    first = scanner.text[scanner.at :].split()[0]
    if not (_QUALITATIVE.search(scanner.outline) or first in vocabulary.network):
        scanner.unexpected("a sentence such as 'P(A=a | B=b) is likely' or 'B raises A'")
    return read_influence(scanner, vocabulary)


def recover_claims(
    constraints: Sequence[Constraint], vocabulary: Vocabulary, scale: Scale | None = None
) -> list[Claim]:
    """Read the sentence of some constraints again, or return nothing if it does not give them.

    A network keeps no scale. Without one, words take their range from the constraints.
    """
    first = constraints[0]
    if first.source is None or "\n" in first.source.text:
        return []
    try:
        scanner = Scanner(Source(first.source.text))
        claims = [] if scanner.finished else list(read_sentence(scanner, vocabulary, scale))
    except JudgementError:
        return []
    if any(math.isnan(claim.low) or math.isnan(claim.high) for claim in claims):
        if claims[0].unit:
            return []
        claims = [claims[0]._replace(low=first.lower, high=first.upper)]
    again = [constraint for claim in claims for constraint in claim.constraints(first.source)]
    return claims if set(map(key_of, again)) == set(map(key_of, constraints)) else []
