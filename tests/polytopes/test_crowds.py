"""Many questions in one linear program, against a plain program for each of them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

import credalnet as cn
from benchmarks._judgements import large_file
from credalnet.polytopes import CheckedProgram, Polytope, needed_sentences, ranges_of, spacing
from tests.polytopes import oracle

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def linked_rows(rng, least_room, rows=10, count=30):
    """Limits in tenths around a hidden point, so that ties, repeats and flat sets are common."""
    sizes = rng.integers(2, 4, rows)
    hidden = np.concatenate([rng.multinomial(10, np.ones(n) / n) for n in sizes]) / 10
    matrix = np.zeros((count, len(hidden)))
    for terms in matrix:
        near = (rng.integers(len(hidden)) + rng.integers(0, 6, rng.integers(1, 4))) % len(hidden)
        terms[near] = rng.choice([1, 1, -1, 2], len(near))
    matrix[rng.integers(count, size=5)] = matrix[rng.integers(count, size=5)]
    below, above = rng.choice([least_room, 0.1, 0.1, 0.2, np.inf], (2, count))
    at_least, at_most = (matrix @ hidden - below).round(9), (matrix @ hidden + above).round(9)
    box = np.zeros(len(hidden)), np.ones(len(hidden))
    return Polytope(sizes, sparse.csr_array(matrix), at_least, at_most, *box)


def sides(polytope, constraints):
    matrix = polytope.matrix.toarray()[constraints]
    limits = np.append(polytope.at_most[constraints], -polytope.at_least[constraints])
    return np.vstack([matrix, -matrix])[np.isfinite(limits)], limits[np.isfinite(limits)]


def greatest(polytope, constraints, gain):
    sums = polytope.row_sums().toarray()
    return -linprog(-gain, *sides(polytope, constraints), sums, polytope.totals).fun


@pytest.mark.parametrize("least_room", [0, 0.1])
@settings(max_examples=6)
@given(st.integers(0, 10**6))
def test_ranges_and_needed_sentences_are_those_found_one_by_one(least_room, seed):
    polytope, sizes = linked_rows(np.random.default_rng(seed), least_room), np.tile([1, 1, 1, 2], 6)
    sentence, needed = np.arange(len(sizes)).repeat(sizes), np.ones(len(sizes), bool)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spacing, "LARGE", 0)
        patch.setattr(spacing, "_WORTHWHILE", 1)
        patch.setattr("credalnet.polytopes.redundancy._WORTH_A_PROGRAM", 1)
        lower, upper, _ = ranges = ranges_of(polytope)
        found = needed_sentences(polytope, sizes, np.zeros(len(sizes), int), ranges)
    for entry, unit in enumerate(np.eye(len(lower))):
        ends = [sign * greatest(polytope, sentence >= 0, sign * unit) for sign in (-1, 1)]
        assert [lower[entry], upper[entry]] == pytest.approx(ends, abs=1e-9)
    for number in reversed(range(len(sizes))):
        needed[number] = False
        needed[number] = any(
            greatest(polytope, needed[sentence], gain) > limit + 1e-7
            for gain, limit in zip(*sides(polytope, sentence == number), strict=True)
        )
    assert found.tolist() == needed.tolist()


@pytest.mark.parametrize("family", [oracle.linked_rows, oracle.ratio_chain, oracle.linked_tables])
def test_carried_bounds_keep_tiny_entries(monkeypatch, family):
    monkeypatch.setattr(spacing, "LARGE", 0)
    verdicts = [oracle.judge(oracle.random_case(family, seed), 0.3) for seed in range(20)]
    assert "exact" in verdicts


@pytest.fixture
def solves(monkeypatch):
    made, minimize = [], CheckedProgram.minimize
    monkeypatch.setattr(
        CheckedProgram, "minimize", lambda *given: made.append(1) or minimize(*given)
    )
    return made


def test_a_table_ordered_row_by_row_takes_far_fewer_programs_than_it_has_sentences(solves):
    parents = {f"p{at}": ["yes", "no"] for at in range(6)}
    net = cn.CredalNetwork({**parents, "c": ["low", "mid", "high"]}, {"c": list(parents)})
    rows = list(map(net.variable("c").given, range(64)))
    pairs = [(row | {name: "yes"}, row) for row in rows for name in row if row[name] == "no"]
    net.constrain(
        *(
            sign * (net.p("c", state, above) - net.p("c", state, below)) >= 0
            for above, below in [*pairs, (rows[0], rows[-1])]
            for state, sign in [("high", 1), ("low", -1)]
        )
    )
    assert len(cn.elicitation.check(net).redundant) == 2
    assert len(solves) < 60


def test_a_long_chain_of_tables_takes_far_fewer_programs_than_it_has_sentences(solves):
    assert cn.elicitation.check(cn.CredalNetwork(), large_file(1500, 2, 1, tied="last")).redundant
    assert len(solves) < 300
