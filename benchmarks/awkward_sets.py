"""Awkward sets against an oracle in fractions

Each case is a small network whose numbers are decimals from 1e-15 to 1, with ties, chains of ratios
or a degenerate list of vertices. It is built and queried through the public API. The oracle shares
no code with the package, and finds each set's vertices by solving every square subsystem.

A case is wrong if an entry's range, a conflict, a guaranteed bound, the word "exact" or a witness
disagrees with the oracle. Where constraints link tables a bound may lie at no vertex, so there it
must enclose the vertices' values and, if exact, meet its witness. A query has one second.
"""

from collections import Counter

from benchmarks._queries import warm_up
from benchmarks._support import table
from tests.polytopes import oracle

CASES_PER_FAMILY = 1_200
VERDICTS = ["exact", "bracket", "conflict", "impossible evidence", "empty by rounding", "wrong"]


def _verdict(case: oracle.Case) -> str:
    try:
        return oracle.judge(case)
    except AssertionError:
        return "wrong"


def run() -> str:
    warm_up()
    rows = []
    for family in oracle.FAMILIES:
        cases = (oracle.random_case(family, seed) for seed in range(CASES_PER_FAMILY))
        tally = Counter(map(_verdict, cases))
        rows.append([family.__name__.replace("_", " "), *(tally[kind] for kind in VERDICTS)])
    return table(["Family", *(kind.capitalize() for kind in VERDICTS)], rows)
