"""The corners of monotone trees, their modules and their shared inputs, against enumeration."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.inference.bounds.gates import modules
from credalnet.inference.solver import Options
from tests.inference.tree_reference import EVENT, RandomTree

seeds = st.integers(0, 2**32)


def assert_bounds(bounds, value_at, tree):
    values = value_at(tree.candidates())
    assert bounds.lower <= values.min() * (1 + 1e-9)
    assert bounds.upper >= values.max() * (1 - 1e-9)
    if not len(tree.group):
        assert (bounds.lower, bounds.upper) == pytest.approx((values.min(), values.max()), 1e-3)
    for witness, attained in [
        (bounds.lower_witness, bounds.attained_lower),
        (bounds.upper_witness, bounds.attained_upper),
    ]:
        assert value_at(tree.chances_in(witness))[0] == pytest.approx(attained, rel=1e-8)


@given(seeds, st.booleans(), st.booleans())
def test_the_top_event(seed, coherent, tied):
    tree = RandomTree(seed, coherent, tied)
    bounds = cn.probability(tree.network, {tree.top: "fail"}, time_limit=0.2 if tied else None)
    assert_bounds(bounds, lambda chances: tree.probability(chances, tree.top), tree)


@given(seeds, st.booleans(), st.booleans())
@settings(max_examples=60)
def test_any_event_given_the_top_event(seed, coherent, tied):
    tree = RandomTree(seed, coherent, tied)
    assume(tree.fails[tree.top].any())
    name, top = str(tree.rng.choice(list(tree.fails))), tree.top
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(modules, "_FEWEST_GATES", 1)
        question = tree.network, {name: "fail"}, {top: "fail"}
        bounds = cn.probability(*question, time_limit=0.2 if tied else None)
    assert_bounds(bounds, lambda p: tree.probability(p, name, top) / tree.probability(p, top), tree)


def wide_tree(gates, events, shared):
    net = cn.CredalNetwork()
    for at in range(events):
        net.add_variable(f"e{at}", EVENT)
        net.set_intervals(f"e{at}", 0.01, 0.02)
    for at in range(gates):
        inputs = [*range(shared), shared + at]
        net.add_gate(f"g{at}", "or", {f"e{each}": "fail" for each in inputs}, EVENT)
    net.add_gate("top", "and", {f"g{at}": "fail" for at in range(gates)}, EVENT)
    return net


def test_inputs_that_many_gates_share_do_not_widen_a_query():
    bounds = cn.probability(wide_tree(40, 80, 40), {"top": "fail"}, memory_limit=1e6)
    assert (bounds.lower, bounds.upper) == pytest.approx((1 - 0.99**40, 1 - 0.98**40))


def test_a_witness_may_lie_inside_the_range_of_a_module():
    whole = wide_tree(10, 15, 5).expanded().snapshot()
    collapsed = modules.Collapsed.of(whole, ["e14"], {"top": [0]}, Options().start())
    assert collapsed.modules
    inside = (2 * collapsed.snapshot.lower + collapsed.snapshot.upper) / 3
    flat = collapsed.snapshot.centre.copy()
    at = collapsed.snapshot.entries(module := collapsed.modules[0])
    flat[at] = inside[at] / inside[at].sum()
    lifted = collapsed.lift(flat)
    assert ((whole.lower <= lifted + 1e-15) & (lifted <= whole.upper + 1e-15)).all()
    precise = cn.CredalNetwork.from_arrays(whole, lifted, lifted)
    first = precise.states(module)[0]
    assert np.isclose(cn.probability(precise, {module: first}).lower, flat[at][0], rtol=1e-9)
