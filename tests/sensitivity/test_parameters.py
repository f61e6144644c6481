"""One-way sensitivity, rankings and smallest changes, against enumeration."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import credalnet as cn
from credalnet.sensitivity import parameter_sensitivity
from tests.sensitivity import enumeration as brute

seeds = st.integers(0, 2**32)


def random_question(seed):
    rng = np.random.default_rng(seed)
    net = brute.random_network(rng)
    evidence = brute.random_evidence(rng, net)
    name = str(rng.choice([n for n in net.variables if n not in evidence]))
    return rng, net, {name: net.states(name)[-1]}, evidence


def posteriors(net, event, evidence, name, tables):
    """Return the posterior with each candidate for one table; nan if the evidence is impossible."""
    candidates = {other: net.table(other)[None] for other in net.variables} | {
        name: np.array(tables)
    }
    top, bottom = (
        brute.joint(net, seen, candidates).reshape(len(tables), -1).sum(axis=1)
        for seen in (evidence | event, evidence)
    )
    return top / np.where(bottom > 0, bottom, np.nan)


def with_entry(table, position, value):
    table = table.copy()
    row, state = (
        table.reshape(-1, table.shape[-1])[position // table.shape[-1]],
        position % table.shape[-1],
    )
    row[state] = 0
    if not row.any():
        row[:] = np.arange(len(row)) != state
    row *= (1 - value) / row.sum()
    row[state] = value
    return table


def entries(net):
    return [
        (variable, at)
        for variable in map(net.variable, net.variables)
        for at in range(variable.size * (len(variable.states) > 1))
    ]


def one_way(net, event, evidence, variable, at, points):
    tables = [with_entry(net.table(variable.name), at, x) for x in points]
    return posteriors(net, event, evidence, variable.name, tables)


@given(seed=seeds)
def test_functions_and_derivatives_agree_with_enumeration(seed):
    _, net, event, evidence = random_question(seed)
    result = parameter_sensitivity(net, event, evidence)
    frame = result.to_frame()
    for variable, at in entries(net):
        row, state = divmod(at, len(variable.states))
        function = result.function(variable.name, variable.states[state], variable.given(row))
        points = np.array([0, 0.3, 0.9, 1])
        expected = one_way(net, event, evidence, variable, at, points)
        possible = ~np.isnan(expected)
        assert function(points)[possible] == pytest.approx(expected[possible], abs=1e-9)
        assert np.isfinite(function(points)).all()
        now = net.table(variable.name).flat[at]
        ends = np.clip([now - 1e-8, now + 1e-8], 0, 1)
        slope = np.diff(one_way(net, event, evidence, variable, at, ends))[0] / np.diff(ends)[0]
        assert result.derivative(variable.name).flat[at] == pytest.approx(slope, rel=1e-4, abs=1e-6)
        assert frame.loc[variable.entry_label(at), "a"] == function.a


@given(seed=seeds, perturbation=st.sampled_from(["multiplicative", "additive", "contamination"]))
def test_the_tornado_ranks_the_true_swings(seed, perturbation):
    _, net, event, evidence = random_question(seed)
    swings = {}
    for variable, at in entries(net):
        reach = brute.table_vertices(*brute.perturbed_box(net, variable.name, 0.01, perturbation))
        values = reach.reshape(len(reach), -1)[:, at]
        swing = np.ptp(one_way(net, event, evidence, variable, at, [values.min(), values.max()]))
        if swing > 1e-12 and not (len(variable.states) == 2 and at % 2):
            swings[variable.entry_label(at)] = swing
    frame = (
        parameter_sensitivity(net, event, evidence).tornado(0.01, perturbation, top=99).to_frame()
    )
    found = (frame["at_high"] - frame["at_low"]).abs()
    assert found.to_dict() == pytest.approx(swings) and found.is_monotonic_decreasing


@pytest.mark.parametrize("within", ["entry", "table"])
@given(seed=seeds, keep_zeros=st.booleans())
def test_the_smallest_change_meets_the_goal_and_no_smaller_one_does(within, seed, keep_zeros):
    rng, net, event, evidence = random_question(seed)
    result = parameter_sensitivity(net, event, evidence)
    goal = rng.uniform(0.02, 0.98)
    sign, side = (1, "at_most") if goal < result.value else (-1, "at_least")
    changes = result.smallest_changes(within=within, keep_zeros=keep_zeros, **{side: goal})
    assert [change.size for change in changes] == sorted(change.size for change in changes)
    for change in changes:
        old = net.table(change.variable)
        reached = cn.probability(change.network, event, evidence).attained_lower
        assert reached == pytest.approx(goal) and sign * (reached - goal) <= 0
        assert np.abs(change.table - old).max() == pytest.approx(change.size)
        assert not (keep_zeros and change.table[old == 0].any())
    smaller = changes[0].size * (1 - 1e-6) if changes else 1
    for name in net.variables:
        table = net.table(name)
        if within == "table":
            tables = brute.table_vertices(
                *brute.perturbed_box(net, name, smaller, "additive", keep_zeros)
            )
        else:
            tables = [table] + [
                with_entry(table, at, np.clip(table.flat[at] + step, 0, 1))
                for at in range(table.size * (table.shape[-1] > 1))
                for step in (-smaller, smaller)
            ]
            tables = [new for new in tables if not (keep_zeros and new[table == 0].any())]
        assert not (sign * (posteriors(net, event, evidence, name, tables) - goal) <= 0).any()


def test_a_table_change_leaves_rows_that_do_not_matter():
    net = brute.clinic()
    result = parameter_sensitivity(net, {"lung": "yes"}, {"smoke": "yes", "xray": "yes"})
    (change,) = result.smallest_changes(at_most=0.1, within="table", factors=["lung"])
    assert change.table[1].tolist() == net.table("lung")[1].tolist()
    assert change.sentence.startswith("Move 2 entries of the table of lung")


def test_a_tiny_posterior_is_judged_by_its_own_scale():
    net = cn.CredalNetwork({"a": ["y", "n"], "b": ["y", "n"]}, {"b": ["a"]})
    net.set_table("a", [0.5, 0.5])
    net.set_table("b", [[4e-14, 1 - 4e-14], [2e-14, 1 - 2e-14]])
    changes = parameter_sensitivity(net, {"b": "y"}).smallest_changes(at_most=1.5e-14)
    assert [change.variable for change in changes] == ["b"]
    assert changes[0].table[0, 0] / 1e-14 == pytest.approx(1)


def test_goals_that_are_met_or_out_of_reach_say_so():
    result = parameter_sensitivity(brute.clinic(), {"lung": "yes"}, {"smoke": "yes"})
    assert "holds already" in str(result.smallest_changes(at_most=0.5))
    assert "No change to one entry" in str(result.smallest_changes(at_most=0.01, factors=["xray"]))
    for within in ("entry", "table"):
        assert result.smallest_changes(at_most=0, within=within)[0].size == pytest.approx(0.1)
        assert result.smallest_changes(at_least=1, within=within)[0].size == pytest.approx(0.9)
    assert "moves it most is P(lung=yes | smoke=yes)" in repr(result)


def test_bad_input_is_named():
    net = brute.clinic()
    result = parameter_sensitivity(net, {"lung": "yes"})
    for call, message in [
        (
            lambda: parameter_sensitivity(net, {"tub": "yes"}, {"lung": "yes", "either": "no"}),
            "probability 0",
        ),
        (lambda: result.function("lung", "yes"), "lacks 'smoke'"),
        (lambda: result.function("smoke", "yes")(1.5), "between 0 and 1"),
        (lambda: result.tornado(1.5), "between 0 and 1, not 1.5"),
        (lambda: result.tornado(top=0), "top must"),
        (lambda: result.smallest_changes(), "one of `at_most` and `at_least`"),
        (lambda: result.smallest_changes(at_most=10), "between 0 and 1, not 10"),
        (lambda: result.smallest_changes(at_most=0.01, within="tables"), "did you mean 'table'"),
    ]:
        with pytest.raises(cn.CredalError, match=message):
            call()


def test_a_rare_second_state_stands_for_its_row():
    net = cn.CredalNetwork({"pump": ["ok", "f"]})
    net.set_table("pump", [1 - 3e-13, 3e-13])
    analysis = parameter_sensitivity(net, {"pump": "f"})
    (bar,) = analysis.tornado(0.1)
    assert bar.entry == "P(pump=f)"
    assert (bar.at_low, bar.at_high) == pytest.approx((2.7e-13, 3.3e-13), rel=1e-6, abs=0)
    assert analysis.smallest_changes(at_most=1e-13)[0].sentence.endswith("from 3e-13 to 1e-13")


def test_likelihoods_count_but_are_no_entries():
    net = cn.CredalNetwork({"coin": ["h", "t"]})
    net.set_table("coin", [0.5, 0.5])
    analysis = parameter_sensitivity(net, {"coin": "h"}, {"coin": {"h": 0.9, "t": 0.3}})
    found = analysis.to_dict()
    assert found["posterior"] == "P(coin=h | coin ~ {h: 0.9, t: 0.3})"
    assert [each["derivative"] for each in found["entries"]] == pytest.approx([0.75, -0.75])
    assert analysis.smallest_changes(at_most=0.5)[0].table == pytest.approx([0.25, 0.75])
    with pytest.raises(cn.ModelError, match="interval likelihoods give a range"):
        parameter_sensitivity(net, {"coin": "h"}, {"coin": {"h": 0.9, "t": (0.2, 0.3)}})
