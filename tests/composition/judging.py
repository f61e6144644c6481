"""Deciding whether a cell is right, or refuses with the reason."""

import re
from functools import cache

import pytest

import credalnet as cn
from credalnet._results import plain
from tests.composition.models import EVENT, WORDS, plant

TOLERANCE = 2e-4
UNCOMPARED = {"notes", "subject", "posterior", "evidence", "witness_evidence"}
"""These parts of a result repeat the question, which the twin words in another way."""
NEEDS_PRECISION = "precise|uncertain|link|credal model|cannot follow"


def leaves(value, path=""):
    """Return the texts and numbers of plain data, by where they are."""
    if isinstance(value, list):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {path: value}
    parts = (leaves(item, f"{path}/{key}") for key, item in value.items() if key not in UNCOMPARED)
    return {where: leaf for part in parts for where, leaf in part.items()}


def shows_a_helper(text):
    return "\0" in text or "\\x00" in text


def digest(call, case):
    """Return what a call gives. A network must keep its diagram, and stands for an answer."""
    result = call(case)
    assert not shows_a_helper(f"{result} {plain(result)}")
    if isinstance(result, cn.CredalNetwork):
        assert result.decisions == case.net.decisions
        assert plain(result.utilities) == plain(case.net.utilities)
        result = cn.probability(result, EVENT, case.seen | {"drill": "no"})
    found = leaves(plain(result))
    assert found, "the call gives nothing to compare"
    return found


@cache
def expectation(reference, *model):
    return digest(reference, plant(*model))


def verdict(cell, kinds):
    """Return "yes" if a cell is right, "precise" if it is for precise numbers alone, or "no"."""
    refusals = []
    for precise in (False, True):
        try:
            found = digest(cell.call, plant(kinds, precise))
        except cn.CredalError as error:
            refusals.append(str(error))
            assert not shows_a_helper(str(error))
            continue
        expected = expectation(cell.reference or cell.call, kinds, precise, cell.on_twin)
        assert found == pytest.approx(expected, abs=TOLERANCE)
        assert all(re.search(NEEDS_PRECISION, each) for each in refusals)
        return "precise" if precise else "yes"
    assert any(re.search(WORDS[kind], refusals[-1]) for kind in kinds), refusals[-1]
    return "no"
