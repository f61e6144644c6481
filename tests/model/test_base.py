"""What networks and fields share: copies, snapshots and constraints."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import credalnet as cn
from credalnet.model import Constraint, Entry, Rewrite

THREE = ["0", "1", "2"]


def tied_network():
    net = cn.CredalNetwork({"a": THREE, "b": THREE}, {"b": ["a"]})
    net.set_vertices("a", [[0.5, 0.5, 0], [0.1, 0.2, 0.7]])
    net.constrain(net.p("b", "0", {"a": "0"}) >= 2 * net.p("b", "0", {"a": "1"}) + 0.1)
    return net


def tied_field():
    field = cn.MarkovRandomField({"a": THREE, "b": THREE})
    field.add_factor(["a", "b"], np.ones((3, 3)), name="b")
    field.set_intervals("b", np.zeros((3, 3)), np.ones((3, 3)))
    field.constrain(field.entry("b", ["0", "0"]) >= 2 * field.entry("b", ["1", "0"]) + 0.1)
    return field


each_model = pytest.mark.parametrize("make", [tied_network, tied_field])


@each_model
def test_intervals_take_the_constraints_into_account(make):
    lower, upper = make().intervals("b")
    assert (lower[0, 0], upper[1, 0]) == pytest.approx((0.1, 0.45))


@each_model
def test_a_conflict_is_irreducible_and_names_its_entries(make):
    model = make()
    model.constrain(Constraint({Entry("b", 8): 1.0}, upper=0.5))
    with pytest.raises(cn.ConflictError, match=r"a=1.*>= 0.5") as caught:
        model.constrain(Constraint({Entry("b", 3): 1.0}, lower=0.5))
    assert len(caught.value.constraints) == 2


@each_model
def test_added_tables_leave_the_old_blocks_resolved(make):
    model = make()
    plain = Rewrite(model, {"b": {"0": (0.1, 0.2), "1": 0.5, "2": 1}}).model
    assert plain.snapshot().blocks[0] is model.snapshot().blocks[0]
    assert len(plain.snapshot().headings) == len(model.snapshot().headings) + 1


@each_model
@given(seed=st.integers(0, 2**32))
def test_any_mix_of_edits_copies_and_snapshots_equals_the_edits_alone(make, seed):
    rng = np.random.default_rng(seed)
    histories = [(make(), [])]
    for step in range(12):
        model, edits = histories[rng.integers(len(histories))]
        name = str(rng.choice(list(model.system().tables)))
        shape, kind = model.heading(name).shape, rng.integers(5)
        if kind == 0:
            histories.append((model.copy(), list(edits)))
            continue
        if kind == 1:
            model.snapshot()
            continue
        if kind == 2 and model.is_network:
            edit = "add_variable", f"v{step}", THREE, ["a"]
        elif kind == 2:
            edit = "add_factor", ["a"], rng.random(3)
        elif kind == 3:
            edit = "set_intervals", name, rng.random(shape) / 4, 0.5 + rng.random(shape) / 2
        else:
            edit = "constrain", Constraint({Entry(name, 1): 1.0, Entry(name, 2): -1.0}, upper=0.2)
        try:
            getattr(model, edit[0])(*edit[1:])
        except cn.ConflictError:
            continue
        edits.append(edit)
    for model, edits in histories:
        replayed = make()
        for method, *arguments in edits:
            getattr(replayed, method)(*arguments)
        expected = replayed.snapshot()
        for name in expected.headings:
            bounds = expected.table(expected.lower, name), expected.table(expected.upper, name)
            np.testing.assert_allclose(model.intervals(name), bounds, atol=1e-9)
        assert model.snapshot().vertices.keys() == expected.vertices.keys()
        assert len(model.snapshot().blocks) == len(expected.blocks)


def test_a_model_that_constraints_pin_is_precise_and_can_be_perturbed():
    net = cn.CredalNetwork({"a": ["0", "1"], "b": ["0", "1"]})
    net.set_table("a", [0.25, 0.75])
    net.constrain(net.p("b", "0") == net.p("a", "0"))
    wide = cn.perturb(net, 0.2, factors="a")
    assert wide.intervals("a")[1][0] == pytest.approx(0.3) and wide.table("b")[0] == 0.25


def test_contamination_keeps_what_was_said_of_the_other_tables():
    net = tied_network()
    net.notes = ("A caveat.",)
    wide = cn.perturb(net, 0.1, "contamination", factors="a")
    assert (wide.statements, wide.notes) == (net.statements, net.notes)
    assert (wide.vertices("a") @ [1, 0, 1]).min() == pytest.approx(0.45)
    with pytest.raises(cn.ModelError, match=r"cannot contaminate P\(b \| a=0\)"):
        cn.contaminate(net, 0.1)
    with pytest.raises(cn.ModelError, match="needs a precise model"):
        cn.perturb(net, 0.1, "additive")
