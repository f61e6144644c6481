"""Gates and noisy causes."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credalnet as cn
from tests.model.constructs.support import bounds, sketch


def roots(count, lower=0.1, upper=0.2):
    net = cn.CredalNetwork({f"e{at}": ["fail", "ok"] for at in range(count)})
    for name in net.variables:
        net.set_intervals(name, lower, upper)
    return net


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.booleans())
def test_bounds_and_witnesses_agree_with_enumeration(seed, shared):
    made = sketch(seed, shared)
    *others, last = made.nodes
    event, evidence = {last: made.nodes[last][0][0]}, {}
    if seed % 2:
        event, evidence = {others[seed % 5]: made.nodes[others[seed % 5]][0][0]}, event
    values = [made.probability(point, event, evidence) for point in made.points()]
    if not (values := [value for value in values if value is not None]):
        with pytest.raises(cn.EvidenceError):
            cn.probability(made.network, event, evidence)
        return
    found = cn.probability(made.network, event, evidence, time_limit=0.2 if shared else None)
    assert found.lower - 1e-9 <= min(values) <= max(values) <= found.upper + 1e-9
    if not shared:
        assert (found.lower, found.upper) == pytest.approx((min(values), max(values)), abs=1e-5)
    for side in ("lower", "upper"):
        witness = getattr(found, f"{side}_witness")
        numbers = made.numbers_of(witness)
        assert all(a - 1e-12 <= numbers[name] <= b + 1e-12 for name, (a, b) in made.ranges.items())
        attained = pytest.approx(getattr(found, f"attained_{side}"), rel=1e-6, abs=1e-12)
        assert made.probability(numbers, event, evidence) == attained
        assert witness.is_precise and witness.variables == made.network.variables


@given(st.integers(0, 10**6))
def test_full_tables_agree_with_enumeration(seed):
    made = sketch(seed, shared=False, uncertain=False)
    plain = made.network.tabulated()
    assert plain.is_plain
    for name, (_, _, distribution) in made.nodes.items():
        variable = plain.variable(name)
        rows = [
            distribution(list(variable.given(at).values()), {}) for at in range(variable.row_count)
        ]
        np.testing.assert_allclose(plain.table(name).reshape(len(rows), -1), rows, rtol=1e-12)


def test_a_strength_is_one_number_in_every_row():
    net = cn.CredalNetwork({"a": ["yes", "no"], "b": ["yes", "no"]})
    net.set_intervals("a", 0.2, 0.3)
    net.set_table("b", {"yes": 0.1})
    net.add_noisy_or("e", {"a": {"yes": (0.6, 0.8)}, "b": {"yes": (0.3, 0.5)}}, leak=(0.01, 0.05))
    assert bounds(net, {"e": "yes"}) == pytest.approx((0.154936, 0.3141))
    net.constrain(
        net.strength("e", "yes", {"a": "yes"}) <= 1.5 * net.strength("e", "yes", {"b": "yes"})
    )
    net.set_strength("e", 0.0)
    assert net.strengths("e") == {
        "strength(e=yes | a=yes)": pytest.approx((0.6, 0.75)),
        "strength(e=yes | b=yes)": pytest.approx((0.4, 0.5)),
        "leak(e=yes)": (0, 0),
    }


@pytest.mark.parametrize(
    ("kind", "chance"),
    [
        ("or", lambda p: 1 - (1 - p) ** 1000),
        ("xor", lambda p: (1 - (1 - 2 * p) ** 1000) / 2),
        (3, lambda p: 1 - sum(math.comb(1000, k) * p**k * (1 - p) ** (1000 - k) for k in range(3))),
    ],
)
def test_a_gate_of_a_thousand_inputs(kind, chance):
    net = roots(1000, 1e-4, 2e-4)
    net.add_gate("top", kind, dict.fromkeys(net.variables, "fail"))
    assert len(net.expanded().snapshot().lower) < 40 * 1000
    assert bounds(net, {"top": "yes"}) == pytest.approx((chance(1e-4), chance(2e-4)), rel=1e-3)


def test_a_thousand_noisy_causes():
    net = roots(1000, 0.001, 0.002)
    net.add_noisy_or("top", {name: {"fail": (0.2, 0.4)} for name in net.variables})
    expected = [1 - (1 - p) ** 1000 for p in (0.0002, 0.0008)]
    assert bounds(pickle.loads(pickle.dumps(net)), {"top": "yes"}) == pytest.approx(expected)


def test_the_mode_of_many_noisy_causes():
    net = roots(40, 0.01, 0.01)
    strengths = {name: {"fail": 0.9 if name == "e7" else 0.5} for name in net.variables}
    net.add_noisy_or("top", strengths)
    found = cn.mode(net, {"top": "yes"})
    assert [name for name in net.variables if found[name] == "fail"] == ["e7"]
    assert found.log_value == pytest.approx(math.log(0.9 * 0.01 * 0.99**39))


def test_a_result_and_a_copy_do_not_see_later_edits():
    net = roots(2)
    net.add_gate("top", "and", {"e0": "fail", "e1": "fail"})
    found, twin = cn.probability(net, {"top": "yes"}), net.copy()
    net.set_table("e0", [1, 0])
    net.add_gate("safe", "not", {"top": "yes"})
    assert bounds(net, {"safe": "no"}) == pytest.approx((0.1, 0.2))
    assert bounds(twin, {"top": "yes"}) == pytest.approx((0.01, 0.04))
    assert bounds(found.upper_witness, {"top": "yes"}) == pytest.approx((0.04, 0.04))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda n: n.add_gate("g", "nand", {"e0": "fail"}), "no kind of gate 'nand'"),
        (lambda n: n.add_gate("g", True, {"e0": "fail"}), "no kind of gate True"),
        (lambda n: n.add_gate("g", "noisy", {"e0": "fail"}), "no kind of gate"),
        (lambda n: n.add_gate("g", 2, {"e0": "fail"}), "at least 2 of 1"),
        (lambda n: n.add_gate("g", "not", {"e0": "fail", "e1": "ok"}), "needs one input"),
        (lambda n: n.add_gate("g", "or", {}), "at least one input"),
        (lambda n: n.add_gate("g", "or", ["e0"]), "must map variables"),
        (lambda n: n.add_gate("g", "or", {"e0": "broken"}), "no state 'broken'"),
        (lambda n: n.add_gate("g", "or", {"e0": []}), "names no state"),
        (lambda n: n.add_gate("g", "or", {"e0": "fail"}, ["a", "b", "c"]), "two states"),
        (lambda n: n.add_gate("e1", "or", {"e0": "fail"}), "already a variable"),
        (lambda n: n.add_noisy_or("g", {"e0": 0.5}), "a strength for each state"),
        (
            lambda n: n.add_noisy_or("g", {"e0": {"fail": 1.5}}),
            r"strength\(g=yes \| e0=fail\) must",
        ),
        (
            lambda n: n.add_noisy_or("g", {"e0": {"fail": 0.5}}, (0.2, 0.1)),
            r"leak\(g=yes\) has the",
        ),
        (lambda n: n.add_noisy_or("g", {"e0": {"fail": "high"}}), "must be a number"),
        (lambda n: n.add_noisy_max("g", {"e0": {"fail": [0.5]}}, states=[2, 1, 0]), "an entry for"),
        (lambda n: n.set_table("top", [1, 0]), "'top' is a gate"),
        (lambda n: n.strengths("top"), "has no strengths"),
    ],
)
def test_a_faulty_rule_is_refused_and_changes_nothing(edit, message):
    net = roots(2)
    net.add_gate("top", "or", {"e0": "fail"})
    before = repr(net)
    with pytest.raises(cn.ModelError, match=message):
        edit(net)
    assert repr(net) == before


def test_limits():
    net = roots(1000)
    with pytest.raises(cn.LimitError, match="counting to 500"):
        net.add_gate("top", 500, dict.fromkeys(net.variables, "fail"))
    net.add_gate("top", 999, dict.fromkeys(net.variables, "fail"))
    with pytest.raises(cn.LimitError, match="'top' is a gate with 1,000 inputs"):
        net.table("top")


@pytest.mark.parametrize("states", [["no", "yes"], ["False", "True"], ["0", "1"]])
def test_states_that_would_reverse_a_rule_are_refused(states):
    net = cn.CredalNetwork({"flu": ["yes", "no"]})
    with pytest.raises(cn.ModelError, match=f"with '{states[0]}' last"):
        net.add_noisy_or("fever", {"flu": {"yes": 0.7}}, states=states)
    with pytest.raises(cn.ModelError, match="first state when it fires"):
        net.add_gate("ill", "or", {"flu": "yes"}, states)
    with pytest.raises(cn.ModelError, match="with 'none' last"):
        net.add_noisy_max("pain", {"flu": {"yes": {"mild": 1}}}, states=["none", "mild", "severe"])
    assert net.variables == ("flu",)


def test_a_gate_may_fire_into_ok_only_if_that_follows_from_its_inputs():
    states = ["ok", "fail"]
    net = cn.CredalNetwork({"pump": states, "valve": ["stuck", "free"]})
    for inputs in ({"pump": "fail"}, {"valve": "stuck"}):
        with pytest.raises(cn.ModelError, match="with 'ok' last"):
            net.add_gate("top", "or", inputs, states)
    net.add_gate("flow", "and", {"pump": "ok", "valve": "free"}, states)
    net.add_gate("twin", "not", {"pump": "fail"}, states)
    assert net.table("flow")[..., 0].tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("states", "own", "active"),
    [
        (["up", "down"], ["up", "down"], "down"),
        (["open", "shut"], ["shut", "open"], "shut"),
        (["Heil", "Kaputt"], ["heil", "defekt"], "defekt"),
        (["dry", "wet"], ["tight", "wet"], "wet"),
        (["good", "bad"], ["stuck", "free"], "stuck"),
        (["ok", "no"], ["ok", "no"], "no"),
    ],
)
def test_a_rule_that_runs_against_its_inputs_names_is_refused(states, own, active):
    net = cn.CredalNetwork({"pump": own})
    with pytest.raises(cn.ModelError, match=f"with '{states[0]}' last"):
        net.add_gate("top", "or", {"pump": active}, states)
    with pytest.raises(cn.ModelError, match=f"with '{states[0]}' last"):
        net.add_noisy_or("top", {"pump": {active: 0.5}}, states=states)
    net.add_gate("top", "or", {"pump": active}, states[::-1])
    assert net.table("top")[own.index(active)].tolist() == [1, 0]


@pytest.mark.parametrize("states", [["yes", "no"], ["on", "off"], ["fail", "ok"]])
def test_states_in_a_usual_order_may_follow_from_their_opposite(states):
    net = cn.CredalNetwork({"power": states})
    net.add_gate("alarm", "or", {"power": states[1]}, states)
    assert net.table("alarm").tolist() == [[0, 1], [1, 0]]


def test_levels_that_end_in_absence_may_follow_from_absence():
    levels = ["strong", "mild", "none"]
    net = cn.CredalNetwork({"relief": levels})
    net.add_noisy_max("pain", {"relief": {"none": {"strong": 0.5, "mild": 0.25}}}, states=levels)
    assert net.table("pain").tolist() == [[0, 0, 1], [0, 0, 1], [0.5, 0.25, 0.25]]


def test_absence_cannot_stand_between_levels():
    net = cn.CredalNetwork({"flu": ["yes", "no"]})
    with pytest.raises(cn.ModelError, match="with 'none' last"):
        net.add_noisy_max("pain", {"flu": {"yes": {"mild": 1}}}, states=["mild", "none", "severe"])


def test_a_strength_of_none_is_unknown_for_any_number_of_levels():
    net, levels = cn.CredalNetwork({"flu": ["yes", "no"]}), ["high", "mild", "none"]
    net.add_noisy_max("fever", {"flu": {"yes": None}}, states=levels)
    assert list(net.strengths("fever").values()) == [(0, 1), (0, 1), (0, 0), (0, 0)]
    net.set_strength("fever", None)
    assert set(net.strengths("fever").values()) == {(0, 1)}
