"""Sets with tiny entries, against vertices that were worked out by hand."""

import numpy as np
import pytest

import credalnet as cn

pytestmark = pytest.mark.filterwarnings("error")
sizes = pytest.mark.parametrize("tiny", [1e-7, 1e-9, 1e-12, 1e-15, 1e-20, 1e-100])


def alarm(states=("rings", "hums", "silent")):
    net = cn.CredalNetwork({"cause": ["a", "b"], "alarm": states}, {"alarm": ["cause"]})
    net.set_table("cause", [0.5, 0.5])
    return net


def assert_bounds(bounds, lower, upper):
    assert bounds.exact
    assert (bounds.lower, bounds.upper) == pytest.approx((lower, upper), abs=2e-6)


@sizes
def test_a_constraint_within_a_row_of_tiny_ranges_holds(tiny):
    net, a = alarm(), {"cause": "a"}
    net.set_intervals("alarm", [tiny, 2 * tiny, 0], [4 * tiny, 8 * tiny, 1], a)
    net.set_table("alarm", [tiny, 0, 1 - tiny], {"cause": "b"})
    net.constrain(net.p("alarm", "rings", a) >= net.p("alarm", "hums", a))
    assert_bounds(cn.probability(net, a, {"alarm": "rings"}), 2 / 3, 4 / 5)


@sizes
def test_a_constraint_between_rows_of_tiny_ranges_holds(tiny):
    net = alarm(["rings", "silent"])
    net.set_intervals("alarm", [tiny, 0], [8 * tiny, 1])
    first, second = (net.p("alarm", "rings", {"cause": state}) for state in "ab")
    net.constrain(first >= 2 * second)
    bounds = cn.probability(net, {"cause": "a"}, {"alarm": "rings"})
    assert_bounds(bounds, 2 / 3, 8 / 9)
    table = bounds.lower_witness.table("alarm")
    assert table[0, 0] >= 2 * table[1, 0] * (1 - 1e-9)


@sizes
def test_a_contradiction_among_tiny_entries_is_refused(tiny):
    net = alarm(["rings", "silent"])
    net.set_intervals("alarm", [tiny, 0], [2 * tiny, 1])
    first, second = (net.p("alarm", "rings", {"cause": state}) for state in "ab")
    with pytest.raises(cn.ConflictError):
        net.constrain(first >= 3 * second)
    with pytest.raises(cn.ConflictError):
        alarm(["rings", "silent"]).constrain(
            first <= tiny, second >= tiny, second <= 2 * tiny, first >= 3 * second
        )


@sizes
def test_vertices_with_tiny_entries_under_a_constraint(tiny):
    net, a = alarm(), {"cause": "a"}
    corners = np.array([[1, 3], [3, 1], [4, 2]]) * tiny
    net.set_vertices("alarm", np.column_stack([corners, 1 - corners.sum(axis=1)]), a)
    net.set_table("alarm", [tiny, 0, 1 - tiny], {"cause": "b"})
    net.constrain(net.p("alarm", "rings", a) >= net.p("alarm", "hums", a))
    assert_bounds(cn.probability(net, a, {"alarm": "rings"}), 2 / 3, 4 / 5)


@sizes
def test_a_witness_keeps_the_tiny_lower_bound_of_a_wide_entry(tiny):
    net = cn.CredalNetwork({"x": ["a", "b", "c"]})
    net.set_intervals("x", [tiny, 0, tiny], [1, 1, 2 * tiny])
    bounds = cn.probability(net, {"x": "a"}, {"x": ["a", "c"]})
    assert bounds.lower <= 1 / 3 + 1e-9
    assert bounds.attained_lower >= 1 / 3 - 1e-9
    assert bounds.lower_witness.table("x")[0] >= tiny


def test_evidence_that_underflows_in_the_relaxation():
    net = cn.CredalNetwork(
        {"r": ["a", "b"], "x": ["a", "b"], "y": ["a", "b"], "z": ["a", "b"]},
        {"x": ["r"], "y": ["x", "r"], "z": ["x", "r"]},
    )
    net.set_table("r", [1, 1e-300])
    net.set_intervals("x", [0.25, 0.5], [0.5, 0.75])
    for name in "yz":
        net.set_intervals(name, [1e-200, 0], [2e-200, 1])
    bounds = cn.probability(net, {"x": "a"}, {"y": "a", "z": "a"}, time_limit=0.3)
    assert bounds.lower <= 1 / 13 + 1e-9 <= bounds.attained_lower + 2e-9
    assert bounds.attained_upper - 2e-9 <= 4 / 5 - 1e-9 <= bounds.upper


@pytest.mark.parametrize("size", [1e-300, 1e-8, 1e300])
def test_utilities_of_any_size_keep_their_digits(size):
    net = cn.CredalNetwork({"coin": ["heads", "tails"]})
    net.set_intervals("coin", [0.4, 0.4], [0.6, 0.6])
    bounds = cn.expectation(net, "coin", [size, -size])
    assert (bounds.lower / size, bounds.upper / size) == pytest.approx((-0.2, 0.2), abs=2e-6)


@sizes
def test_tiny_entries_in_a_block_with_too_many_vertices_to_list(tiny):
    ages = [f"age{i}" for i in range(12)]
    net = cn.CredalNetwork({"age": ages, "fails": ["yes", "no"]}, {"fails": ["age"]})
    net.set_table("age", np.full(12, 1 / 12))
    net.set_intervals("fails", [tiny, 0], [8 * tiny, 1])
    risks = [net.p("fails", "yes", {"age": age}) for age in ages]
    net.constrain(*(2 * risks[0] <= risk for risk in risks[1:]))
    assert_bounds(cn.probability(net, {"age": "age0"}, {"fails": "yes"}), 1 / 89, 1 / 23)


def test_rounding_does_not_cross_the_ends_of_a_single_value():
    net = cn.CredalNetwork({"coin": ["heads", "tails"]})
    net.add_decision("act", ["go", "stay"])
    net.add_gate("paid", "or", {"coin": "tails", "act": "go"})
    net.add_utility("gain", ["paid", "coin"], [[3, -4], [(7, 8), (1, 3)]])
    for chance in np.arange(1, 100) / 100:
        net.set_table("coin", [chance, None])
        gain = cn.expected_utility(net, {"act": "go"})
        assert gain.lower <= gain.attained_lower <= gain.attained_upper <= gain.upper
        assert_bounds(gain, 7 * chance - 4, 7 * chance - 4)
