"""Parameters, uncertain cells of tables, and models over time."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.model.constraints.resolution import resolve
from tests.model.constructs.support import bounds

WEAR = ["good", "worn", "bad", "failed"]


def pair():
    return cn.CredalNetwork({"a": ["fail", "ok"], "b": ["fail", "ok"], "c": ["x", "y", "z"]})


def test_a_shared_rate_is_tighter_than_two():
    net = pair()
    net.add_gate("one", "xor", {"a": "fail", "b": "fail"})
    for name in "ab":
        net.set_intervals(name, 0.2, 0.7)
    assert bounds(net, {"one": "yes"}) == pytest.approx((0.32, 0.62))
    rate = net.add_parameter("rate", 0.2, 0.7)
    for name in "ab":
        net.set_table(name, [rate, 1 - rate])
    assert bounds(net, {"one": "yes"}) == pytest.approx((0.32, 0.5), abs=1e-5)


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_substitution_gives_the_set_that_linear_programs_give(seed):
    random, net = np.random.default_rng(seed), pair()
    net.add_variable("d", ["x", "y", "z"])
    ranges = [(0.1, 0.7), (0.0, 0.6), (0.25, 0.25), (1e-9, 1e-6)]
    p, q = (net.add_parameter(name, *ranges[random.integers(4)]) for name in "pq")
    edits = [
        lambda: net.set_table("a", [p, 1 - p]),
        lambda: net.set_table("b", {"ok": 0.5 * p + 0.25 * q + 0.125}),
        lambda: net.set_table("c", [p, q, None]),
        lambda: net.set_table("d", [q, (0.1, 0.5), (0.2, 0.7)]),
        lambda: net.set_vertices("d", [[0.5, 0.25, 0.25], [0, 0.5, 0.5], [0.125, 0.125, 0.75]]),
        lambda: net.constrain(p <= 2 * q + 0.25),
        lambda: net.constrain(net.p("a", "fail") >= net.p("d", "x")),
        lambda: net.constrain(net.p("d", "y") >= net.p("d", "x")),
        lambda: net.constrain(net.p("c", "z") >= 0.25),
        lambda: net.constrain(net.p("b", "fail") == 1.25 * q),
    ]
    for at in random.permutation(len(edits))[:6]:
        try:
            edits[at]()
        except cn.ConflictError:
            continue
    plain = net.expanded()
    sets, reference = plain.snapshot(), resolve(plain.system(), plain.statements, True, None)
    np.testing.assert_allclose(sets.lower, reference.lower, rtol=1e-6, atol=1e-13)
    np.testing.assert_allclose(sets.upper, reference.upper, rtol=1e-6, atol=1e-13)
    assert ((sets.centre > 0) == (reference.upper > 1e-13)).all()
    for block in sets.shared:
        cost = random.normal(size=len(block.entries))
        theta = block.parameter_set.program().vertex(cost @ block.matrix)
        least = cost @ block.polytope.program().vertex(cost)
        assert cost @ (block.offset + block.matrix @ theta) == pytest.approx(least, abs=1e-9)
        centre = block.offset + block.matrix @ sets.centre[block.parameters]
        np.testing.assert_allclose(sets.centre[block.entries], centre, atol=1e-12)


@pytest.mark.parametrize(
    "state",
    [
        lambda net: net.set_intervals("a", 0.25, 0.5),
        lambda net: net.set_intervals("a", {"ok": 0.5}, {"ok": 0.75}),
        lambda net: net.set_table("a", {"fail": (0.25, 0.5)}),
        lambda net: net.set_table("a", [(0.25, 0.5), None]),
        lambda net: net.set_table("a", [(0.25, 0.5), (0, 1)]),
    ],
)
def test_a_binary_interval_needs_no_complement(state):
    state(net := pair())
    assert np.array(net.intervals("a")).tolist() == [[0.25, 0.5], [0.5, 0.75]]


@pytest.mark.parametrize("scale", [1e-9, 1e-16, 1e-30])
def test_a_tiny_number_keeps_its_range_when_it_is_shared(scale):
    net, ends = pair(), pytest.approx((scale, 3 * scale), rel=1e-6, abs=0)
    rate = net.add_parameter("rate", scale, 3 * scale)
    net.set_table("a", pd.Series({"ok": rate, "fail": 1 - rate}))
    net.set_intervals("b", scale, 3 * scale)
    net.set_table("c", [(scale, 3 * scale), None, (scale, 3 * scale)])
    chain = cn.unroll(net, 2, {}, stationary=True)
    for event in ({"a[2]": "ok"}, {"b[2]": "fail"}, {"c[2]": "x"}, {"c[2]": "z"}):
        found = cn.probability(chain, event)
        assert (found.lower, found.upper) == pytest.approx((scale, 3 * scale), rel=1e-3, abs=0)
    assert list(chain.parameters.values()) == [ends] * 4


def test_a_parameters_range_can_be_replaced():
    net = cn.CredalNetwork({"a": ["fail", "ok"]})
    rate = net.add_parameter("rate", 0.1, 0.2)
    net.set_table("a", {"fail": 2 * rate})
    net.constrain(rate >= 0.05)
    before = net.copy()
    assert net.intervals("a")[1][0] == pytest.approx(0.4)
    net.set_parameter("rate", 0.01, 0.3)
    with pytest.raises(cn.ConflictError):
        net.set_parameter("rate", 0.6, 0.7)
    failure = cn.probability(net, {"a": "fail"})
    assert (failure.lower, failure.upper) == pytest.approx((0.1, 0.6))
    assert before.parameters["rate"] == pytest.approx((0.1, 0.2))


@pytest.mark.parametrize("bound", [0.1, (0.1, 0.2)])
def test_a_lone_bound_of_a_parameter_is_refused(bound):
    with pytest.raises(cn.ModelError, match="needs both"):
        cn.CredalNetwork().add_parameter("rate", bound)


def test_a_parameter_is_not_taken_for_a_number():
    net = cn.CredalNetwork({"a": ["fail", "ok"]})
    rate = net.add_parameter("rate")
    with pytest.raises(cn.ModelError, match="has no single value"):
        net.set_intervals("a", rate, rate)
    with pytest.raises(cn.ModelError, match="must be linear"):
        rate**2


def test_cells_go_by_their_labels():
    net = pair()
    net.add_variable("d", ["fail", "ok"], ["a"])
    rate = net.add_parameter("rate", 0.25, 0.5)
    net.set_table("d", {"ok": {"ok": 1 - rate / 2}, "fail": [(0.75, 1), None]})
    assert np.array(net.intervals("d"))[..., 0].tolist() == [[0.75, 0.125], [1, 0.25]]
    net.set_table("d", [(0.25, 0.75), (0.5, 0.5)])  # Tuples that fit as rows are rows.
    assert net.table("d").tolist() == [[0.25, 0.75], [0.5, 0.5]]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda n, p: n.set_table("a", [p, p]), "does not sum to 1 for every value"),
        (lambda n, p: n.set_table("a", [3 * p, None]), "the range of p"),
        (lambda n, p: n.set_table("c", [p, (0.7, 0.8), None]), "cannot all hold"),
        (lambda n, p: n.set_table("c", [0.7, 0.7, None]), "sums to 1.4"),
        (lambda n, p: n.set_table("a", [n.p("b", "ok"), None]), "not in other entries"),
        (lambda n, p: n.set_table("a", [pair().add_parameter("q"), None]), "another network"),
        (lambda n, p: n.constrain(p <= 0.1), r"p <= 0.1\n  the range of p: \[0.4, 0.6\]"),
        (lambda n, p: n.add_parameter("p"), "already a parameter"),
        (lambda n, p: n.add_parameter("q", 0.5, 2), "0 <= lower <= upper <= 1"),
        (lambda n, p: n.parameter("q"), "choose from 'p'"),
    ],
)
def test_a_faulty_use_is_refused_and_changes_nothing(edit, message):
    net = pair()
    p = net.add_parameter("p", 0.4, 0.6)
    net.set_table("a", [p, None])
    with pytest.raises(cn.ModelError, match=message):
        edit(net, p)
    assert net.parameters == {"p": (0.4, 0.6)} and len(net.statements) == 1
    assert net.intervals("a")[0].tolist() == [0.4, 0.4] and net.intervals("c")[1].min() == 1


def wear():
    step = cn.CredalNetwork({"before": WEAR, "wear": WEAR}, {"wear": ["before"]})
    step.set_table("before", [1, 0, 0, 0])
    rows = [[None, (0.01, 0.04), 0, 0], [0, None, (0.02, 0.06), 0], [0, 0, None, (0.04, 0.1)]]
    step.set_table("wear", [*rows, [0, 0, 0, 1]])
    return step


def test_drifting_steps():
    chain = cn.unroll(wear(), 200, {"wear": "before"}, stationary=False)
    assert chain.variables == tuple(f"wear[{time}]" for time in range(201))
    assert bounds(chain, {"wear[200]": "worn"}) == pytest.approx((0.00040386, 0.1729), rel=1e-4)


def test_stationary_steps_share_three_numbers():
    chain = cn.unroll(wear(), 200, {"wear": "before"}, stationary=True)
    assert list(chain.parameters.values()) == [(0.01, 0.04), (0.02, 0.06), (0.04, 0.1)]
    assert all(not len(block.limits[0]) for block in chain.expanded().snapshot().shared)
    short = cn.unroll(wear(), 3, {"wear": "before"}, stationary=True)
    worn = [
        a * ((1 - a) ** 2 + (1 - a) * (1 - b) + (1 - b) ** 2)
        for a, b in [(0.01, 0.06), (0.04, 0.02)]
    ]
    assert bounds(short, {"wear[3]": "worn"}) == pytest.approx(worn, rel=1e-4)


@pytest.mark.parametrize("stationary", [True, False])
def test_every_step_has_the_sets_rules_and_statements_of_the_first(stationary):
    step = cn.CredalNetwork({"was": ["x", "y", "z"], "maker": ["a", "b"]})
    step.add_variable("is", ["x", "y", "z"], ["was"])
    step.set_vertices("is", [[0.5, 0.25, 0.25], [0, 0.5, 0.5], [0.1, 0.1, 0.8]], {"was": "x"})
    step.add_noisy_or("alarm", {"is": {"z": (0.5, 0.9)}, "maker": {"b": 0.1}})
    step = cn.assess(step, ["P(is=x | was=y) >= 2 * P(is=x | was=z)", "P(was=x) is likely"])
    chain = cn.unroll(step, 3, {"is": "was", "maker": "maker"}, stationary=stationary)
    step.set_table("is", [1, 0, 0], {"was": "x"})
    assert chain.parents("alarm[3]") == ("is[3]", "maker")
    assert np.allclose(list(chain.strengths("alarm[2]").values()), [(0.5, 0.9), (0.1, 0.1), (0, 0)])
    assert set(chain.vertices("is[3]", {"is[2]": "x"})[:, 2].round(9)) == {0.25, 0.5, 0.8}
    assert chain.intervals("is[2]")[1][2, 0] == pytest.approx(0.5)
    texts = {statement.source.text for statement in chain.statements if statement.source}
    assert "P(is[0]=x) is likely" in texts
    assert stationary or "P(is[3]=x | is[2]=y) >= 2 * P(is[3]=x | is[2]=z)" in texts


@pytest.mark.parametrize(
    ("steps", "previous", "message"),
    [
        (0, {"wear": "before"}, "steps must be"),
        (2, {"before": "wear"}, "can have no parents"),
        (2, ["wear"], "previous must map"),
        (2, {"wear": "other"}, "needs the states"),
        (2, {"wear": "before", "before": "before"}, "two variables"),
    ],
)
def test_faulty_unrolling(steps, previous, message):
    step = wear()
    step.add_variable("other", ["a", "b"])
    with pytest.raises(cn.CredalError, match=message):
        cn.unroll(step, steps, previous, stationary=True)
