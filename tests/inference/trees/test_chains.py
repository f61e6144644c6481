"""All marginals of long chains and trees."""

import pickle

import numpy as np
import pytest

import credalnet as cn
from credalnet.inference import posteriors, tree_posteriors
from credalnet.inference.bounds.trees.factors import Senders
from credalnet.inference.plan.pruning import loopless_tables
from tests.inference.posterior_checks import chain

SHAPES = {
    # The parent of each variable, and whether it is observed in a network of a given size.
    "chain": (lambda at: at - 1, lambda at, size: False),
    "far": (lambda at: at - 1, lambda at, size: at == size - 1),
    "hidden": (lambda at: at - 2 + at % 2, lambda at, size: at % 2 == 1),
    "tree": (lambda at: (at - 1) // 2, lambda at, size: 2 * at + 1 >= size),
    "star": (lambda at: (at - 1) * (1 - at % 2), lambda at, size: at > 0 and at % 2 == 0),
}


def build(shape, states, size):
    parent_of, is_observed = SHAPES[shape]
    rng, net = np.random.default_rng(size), cn.CredalNetwork()
    for at in range(size):
        net.add_variable(str(at), range(states), [str(parent_of(at))] if at else [])
        net.set_table(str(at), rng.dirichlet([3.0] * states, states if at else None))
    evidence = {str(at): str(rng.integers(states)) for at in range(size) if is_observed(at, size)}
    return cn.contaminate(net, 0.02), evidence


@pytest.mark.parametrize(
    ("shape", "states"), [*((shape, states) for shape in SHAPES for states in (2, 3)), ("chain", 5)]
)
def test_marginals_are_exact_and_agree_with_single_queries(shape, states):
    net, evidence = build(shape, states, 41)
    found = pickle.loads(pickle.dumps(cn.marginals(net, evidence, time_limit=None)))
    assert found.exact
    for name in ("0", "18", "39"):
        bounds, single = found[name]["1"], cn.probability(net, {name: "1"}, evidence)
        assert (bounds.lower, bounds.upper) == pytest.approx((single.lower, single.upper), abs=2e-6)
        again = cn.probability(bounds.lower_witness, {name: "1"}, evidence)
        assert again.lower == pytest.approx(bounds.attained_lower, abs=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
def test_each_table_sends_a_few_messages_whatever_the_size(shape, monkeypatch):
    sent, send = [], Senders.send
    monkeypatch.setattr(Senders, "send", lambda *given: sent.append(1) or send(*given))
    monkeypatch.setattr(tree_posteriors, "Solver", None)
    monkeypatch.setattr(posteriors, "Solver", None)
    assert cn.marginals(*build(shape, 2, 400), time_limit=None).exact
    assert len(sent) < 4 * 400


def test_windows_stay_small_on_a_chain_with_many_states(monkeypatch):
    sizes, solver = [], tree_posteriors.Solver

    def noted(question, *rest):
        sizes.append(len(question.snapshot.variables))
        return solver(question, *rest)

    monkeypatch.setattr(tree_posteriors, "Solver", noted)
    net, evidence = build("far", 5, 120)
    assert cn.marginals(net, evidence, variables=net.variables[:90], time_limit=None).exact
    assert max(sizes) < 30


def test_a_chain_that_never_forgets_keeps_its_rare_values():
    net = cn.CredalNetwork({"0": ["up", "down"]})
    net.set_table("0", [1, 0])
    for at in range(1, 500):
        net.add_variable(str(at), ["up", "down"], [str(at - 1)])
        net.set_intervals(str(at), [[0.5, 0.25], [0, 1]], [[0.75, 0.5], [0, 1]])
    found = cn.marginals(net, time_limit=None)
    bounds = found["499"]["up"]
    assert found.exact
    assert (bounds.lower, bounds.upper) == pytest.approx((0.5**499, 0.75**499), rel=1e-9, abs=0)


@pytest.mark.parametrize("states", [3, 6])
def test_wear_that_never_heals_is_exact_at_every_step(states):
    net = cn.CredalNetwork({"0": range(states)})
    net.set_table("0", np.eye(states)[0])
    worse = np.eye(states, k=1)
    lower, upper = 0.7 * np.eye(states) + 0.1 * worse, 0.9 * np.eye(states) + 0.3 * worse
    lower[-1, -1] = upper[-1, -1] = 1
    for at in range(1, 300):
        net.add_variable(str(at), range(states), [str(at - 1)])
        net.set_intervals(str(at), lower, upper)
    found = cn.marginals(net, time_limit=None)
    assert found.exact
    assert found["299"]["0"].lower == pytest.approx(0.7**299, rel=1e-3, abs=0)
    failed = found["20"][str(states - 1)]
    slowest = np.linalg.matrix_power(upper - 0.2 * worse, 20)[0, -1]
    assert failed.lower == pytest.approx(slowest, abs=1e-6)
    again = cn.probability(failed.upper_witness, {"20": str(states - 1)})
    assert again.upper == pytest.approx(failed.attained_upper, abs=1e-12)


def test_progress_counts_each_variable_once():
    calls = []
    cn.marginals(*build("hidden", 3, 40), progress=lambda *counts: calls.append(counts))
    assert calls == [(done, 20) for done in range(1, 21)]


def test_only_the_parts_with_a_loop_or_a_block_are_left_out():
    net = chain(12)
    net.add_variable("loop", ["a", "b"], ["x0", "x2"])
    net.constrain(net.p("x11", "a", {"x10": "a"}) >= net.p("x11", "a", {"x10": "b"}) + 0.55)
    served = loopless_tables(net.snapshot(), net.variables, {"x3": [0], "x8": [1]})
    assert served == ["x4", "x5", "x6", "x7", "x8"]
    assert len(loopless_tables(net.snapshot(), ["x10"], {})) == 11


def test_long_evidence_is_written_out_once():
    found = cn.marginals(*build("hidden", 2, 600))
    assert "599=" in found.subject
    assert found["0"]["1"].subject == "P(0=1 | the evidence)"


def test_a_small_memory_limit_gives_honest_brackets():
    net, evidence = build("hidden", 3, 40)
    truth = cn.marginals(net, evidence, time_limit=None).to_frame()
    found = cn.marginals(net, evidence, memory_limit=2e4, time_limit=0.5).to_frame()
    assert (found.lower <= truth.attained_lower + 1e-12).all()
    assert (found.upper >= truth.attained_upper - 1e-12).all()


def test_chosen_variables_are_served_in_their_order():
    found = cn.marginals(chain(20), variables=[f"x{at}" for at in range(19, -1, -1)], time_limit=0)
    assert "x19" not in found.skipped and len(found.skipped) == 19
