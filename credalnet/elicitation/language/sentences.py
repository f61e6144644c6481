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
from credalnet.model.expressions import Constraint, Source

_BULLET = token(r"[-−•*]\s")
_FILE_NAME = re.compile(r"\.(?:credal|[ct]sv|xlsx|txt)$", re.IGNORECASE)
_QUALITATIVE = re.compile(
    r"\b(?:raises|increases|lowers|decreases|reduces|(?:effect|influence|synergy)\s++on)\b|\s\?\s"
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
        if _FILE_NAME.search(scanner.text):
            scanner.fail("this is the name of a file; credalnet.io.read_judgements reads its lines")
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
    return claims if _limits(again) == _limits(constraints) else []


def _limits(constraints: Iterable[Constraint]) -> set[object]:
    """Take each end of a range alone, since a repair states the two apart."""
    return {
        (frozenset(each.quantity.terms.items()), side, end)
        for each in constraints
        for side, end in enumerate((each.lower, each.upper))
        if math.isfinite(end)
    }
