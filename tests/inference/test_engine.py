"""The engine through its public functions."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credalnet as cn
from tests.inference.reference import (
    Case,
    assert_compatible,
    random_case,
    random_question,
    value_in,
)

YES_NO = ["yes", "no"]
seeds = st.integers(0, 10**6)


def binary(net, name, low, high, parents=()):
    """Add a variable with P(yes) between `low` and `high`."""
    low, high = np.asarray(low, float), np.asarray(high, float)
    net.add_variable(name, YES_NO, parents)
    net.set_intervals(name, np.stack([low, 1 - high], -1), np.stack([high, 1 - low], -1))


def assert_range(bounds, lower, upper, tol=1e-6):
    assert bounds.exact
    assert lower - tol <= bounds.lower <= lower + 1e-12
    assert upper - 1e-12 <= bounds.upper <= upper + tol
    assert lower - 1e-12 <= bounds.attained_lower <= bounds.attained_upper <= upper + 1e-12


def grid(side, states=2, epsilon=0.1):
    """A network in which each variable depends on the one above it and the one to its left."""
    rng, net = np.random.default_rng(0), cn.CredalNetwork()
    for row, column in product(range(side), repeat=2):
        name = f"{row},{column}"
        parents = [p for p in (f"{row - 1},{column}", f"{row},{column - 1}") if p in net]
        net.add_variable(name, range(states), parents)
        net.set_table(name, rng.dirichlet(np.ones(states) / 2, (states,) * len(parents)))
    return cn.contaminate(net, epsilon)


def hard_query(**options):
    evidence = {"8,8": "0", "8,2": "1", "2,8": "0"}
    return cn.probability(grid(9), {"0,0": "0"}, evidence, **options)


@settings(max_examples=400)
@given(seeds)
def test_bounds_and_witnesses_match_enumeration(seed):
    case = random_case(seed)
    question = random_question(case.net, seed)
    if (truth := case.extremes(*question)) is None:
        with pytest.raises(cn.EvidenceError, match="probability 0 in every"):
            cn.expectation(case.net, *question)
        return
    bounds = cn.expectation(case.net, *question)
    assert_range(bounds, *truth)
    witnesses = [bounds.lower_witness, bounds.upper_witness]
    for witness, value in zip(
        witnesses, [bounds.attained_lower, bounds.attained_upper], strict=True
    ):
        assert_compatible(witness, case.net)
        assert value_in(witness, *question) == pytest.approx(value, abs=1e-9)


@given(seeds)
def test_blocks_too_large_to_list_match_enumeration(seed):
    case = random_case(seed, ["linked", "contaminated"], variables=4, combinations_allowed=300)
    question = random_question(case.net, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("credalnet.model.constraints.blocks.MAX_BLOCK_VERTICES", 0)
        patch.setattr("credalnet.inference.bounds.regions.MAX_BLOCK_VERTICES", 0)
        if (truth := case.extremes(*question)) is not None:
            bounds = cn.expectation(case.net, *question, tol=1e-3)
            assert_range(bounds, *truth, tol=1e-3)
            assert_compatible(bounds.lower_witness, case.net)


@given(seeds)
def test_constraints_across_tables_match_a_dense_grid(seed):
    """Given the tied value the tables are independent again, and enumeration applies."""
    rng, net = np.random.default_rng(seed), cn.CredalNetwork()
    for name, parents in [("a", ""), ("b", "a"), ("c", "b"), ("d", "a")]:
        shape = (2,) * len(parents)
        binary(net, name, rng.uniform(0, 0.3, shape), rng.uniform(0.6, 1, shape), list(parents))
    first, second = map(str, rng.permutation(net.variables)[:2])
    ends = {name: [end[..., 0].ravel() for end in net.intervals(name)] for name in net.variables}
    net.constrain(
        net.p(first, "yes", net.variable(first).given(0))
        == net.p(second, "yes", net.variable(second).given(0))
    )
    question = random_question(net, seed)

    def tables(name, tied):
        rows = [
            [tied] if name in (first, second) and not row else pair
            for row, pair in enumerate(zip(*ends[name], strict=True))
        ]
        return [
            np.array([[p, 1 - p] for p in ps]).reshape(net.variable(name).shape)
            for ps in product(*rows)
        ]

    low, high = (end.flat[0] for end in net.intervals(first))
    found = [
        Case(net, {name: tables(name, tied) for name in net.variables}).extremes(*question)
        for tied in np.linspace(low, high, 101)
    ]
    bounds = cn.expectation(net, *question, tol=1e-5)
    assert bounds.exact
    assert np.min(found) - 1e-3 <= bounds.lower <= np.min(found) + 1e-12
    assert np.max(found) - 1e-12 <= bounds.upper <= np.max(found) + 1e-3
    assert_compatible(bounds.upper_witness, net)
    assert value_in(bounds.upper_witness, *question) == pytest.approx(bounds.attained_upper)


def test_the_smoking_example_with_and_without_a_comparison():
    net = cn.CredalNetwork()
    binary(net, "s", 0.4, 0.6)
    binary(net, "c", [0.02, 0.01], [0.12, 0.03], ["s"])
    assert_range(cn.probability(net, {"s": "yes"}, {"c": "yes"}), 4 / 13, 18 / 19)
    net.constrain(net.p("c", "yes", {"s": "yes"}) >= net.p("c", "yes", {"s": "no"}))
    assert_range(cn.probability(net, {"s": "yes"}, {"c": "yes"}), 2 / 5, 18 / 19)


def test_tied_parameters_have_an_optimum_at_no_vertex():
    net = cn.CredalNetwork({"a": YES_NO, "b": YES_NO})
    net.constrain(net.p("a", "yes") == net.p("b", "yes"))
    assert_range(cn.probability(net, {"a": "yes", "b": "no"}), 0, 1 / 4)


def test_networks_that_rule_out_the_evidence_do_not_count():
    net = cn.CredalNetwork()
    binary(net, "a", 0.5, 0.5)
    binary(net, "b", [0, 0], [0.5, 0], ["a"])
    assert_range(cn.probability(net, {"a": "yes"}, {"b": "yes"}), 1, 1)


def test_impossible_evidence_is_refused_even_where_it_is_irrelevant():
    net = cn.CredalNetwork()
    binary(net, "a", 0.2, 0.4)
    binary(net, "b", 1, 1)
    binary(net, "c", [0, 0.5], [0, 0.7], ["b"])
    with pytest.raises(cn.EvidenceError, match="c=yes"):
        cn.query(net, "a", {"c": "yes"})


@pytest.mark.parametrize("rate", [1e-3, 1e-5, 1e-20])
def test_a_fault_tree_gets_three_significant_digits(rate):
    net = cn.CredalNetwork()
    for part in "abc":
        binary(net, part, rate, 3 * rate)
    for gate, parents in [("ab", ["a", "b"]), ("bc", ["b", "c"]), ("top", ["ab", "bc"])]:
        binary(net, gate, [[1, 0], [0, 0]], [[1, 0], [0, 0]], parents)
    bounds = cn.probability(net, {"top": "yes"})
    np.testing.assert_allclose([bounds.lower, bounds.upper], [rate**3, 27 * rate**3], rtol=5e-4)


def test_probabilities_at_the_edge_of_the_floating_point_range():
    net = cn.CredalNetwork()
    binary(net, "a", 0.4, 0.6)
    for name in "bc":
        binary(net, name, [1e-300, 1e-300], [2e-300, 1e-300], ["a"])
    assert_range(cn.probability(net, {"a": "yes"}, {"b": "yes", "c": "yes"}), 0.4, 6 / 7)


@pytest.mark.parametrize("width", [0, 1e-5])
def test_two_thousand_sorted_observations_do_not_underflow(width):
    net = cn.CredalNetwork()
    binary(net, "class", 0.3, 0.3)
    for number in range(2000):
        binary(net, f"f{number}", [0.9, 0.1], [0.9, 0.1 + width], ["class"])
    evidence = {f"f{number}": YES_NO[number // 1000] for number in range(2000)}
    odds = 3 / 7 * np.array([0.1 / (0.1 + width), 0.9 / (0.9 - width)]) ** 1000
    assert_range(cn.probability(net, {"class": "yes"}, evidence), *(odds / (1 + odds)), tol=2e-6)


def test_overwhelming_evidence_on_both_sides_cancels():
    net = cn.CredalNetwork()
    binary(net, "a", 0.3, 0.3)
    binary(net, "copy", [1, 0], [1, 0], ["a"])
    for number in range(1000):
        binary(net, f"f{number}", [0.9, 0.1], [0.9, 0.1], ["a" if number % 2 else "copy"])
    evidence = {f"f{number}": YES_NO[number % 2] for number in range(1000)}
    assert cn.probability(net, {"a": "yes"}, evidence).lower == pytest.approx(0.3)


def test_a_long_hidden_chain_with_three_states_is_exact():
    rng, net = np.random.default_rng(1), cn.CredalNetwork()
    for step in range(150):
        net.add_variable(f"h{step}", ["a", "b", "c"], [f"h{step - 1}"] if step else [])
        net.set_table(f"h{step}", rng.dirichlet([3] * 3, 3 if step else None))
        net.add_variable(f"o{step}", YES_NO, [f"h{step}"])
        net.set_table(f"o{step}", rng.dirichlet([3] * 2, 3))
    wide, evidence = cn.contaminate(net, 0.02), {f"o{step}": "yes" for step in range(150)}
    bounds = cn.probability(wide, {"h0": "a"}, evidence, time_limit=60)
    assert bounds.exact
    assert bounds.lower < cn.probability(net, {"h0": "a"}, evidence).lower < bounds.upper


def test_rows_of_fifty_intervals_need_no_vertices():
    net = cn.CredalNetwork({"a": range(50), "b": range(50)}, {"b": ["a"]})
    for name in "ab":
        net.set_intervals(name, np.full(50, 0.01), np.full(50, 0.03))
    assert_range(cn.probability(net, {"b": list(range(30))}), 0.4, 0.8)
    bounds = cn.probability(net, {"a": 0}, {"b": 0})
    assert_range(bounds, 0.0001 / (0.0001 + 0.99 * 0.03), 0.0009 / (0.0009 + 0.97 * 0.01))


def test_an_event_over_forty_variables():
    net = cn.CredalNetwork()
    for number in range(40):
        binary(net, f"x{number}", 0.9, 0.95)
    bounds = cn.probability(net, dict.fromkeys(net.variables, "yes"))
    assert_range(bounds, 0.9**40, 0.95**40)
    assert bounds.lower_witness.variables == net.variables


@pytest.mark.parametrize("time_limit", [0, 0.3])
def test_a_time_limit_gives_an_honest_bracket(time_limit):
    early, later = hard_query(time_limit=time_limit), hard_query(time_limit=0.6)
    assert not early.exact
    assert early.lower <= later.attained_lower <= later.attained_upper <= early.upper


def test_a_tight_memory_limit_gives_a_looser_bracket_or_a_refusal():
    net, event = grid(8), {"7,7": "0"}
    roomy = cn.probability(net, event, time_limit=0.5)
    tight = cn.probability(net, event, time_limit=0.5, memory_limit=6e5)
    assert tight.lower <= roomy.attained_lower <= roomy.attained_upper <= tight.upper
    with pytest.raises(cn.LimitError, match="too wide"):
        cn.probability(grid(30, states=4), {"29,29": "0"})


def test_a_result_outlives_edits_to_its_network():
    net = cn.CredalNetwork()
    binary(net, "a", 0.2, 0.4)
    bounds = cn.probability(net, {"a": "yes"})
    net.set_table("a", [1, 0])
    assert bounds.lower_witness.table("a").tolist() == [0.2, 0.8]
