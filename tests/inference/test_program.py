"""A query as an integer program: against enumeration, and as a second opinion on the engine."""

import numpy as np
import pulp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.inference import QueryProgram
from credalnet.inference.milp import paths
from tests.sensitivity import enumeration as brute

seeds = st.integers(0, 2**32)


@given(seed=seeds, side=st.sampled_from(["lower", "upper"]))
def test_the_optimum_agrees_with_enumeration(seed, side):
    rng = np.random.default_rng(seed)
    precise = brute.random_network(rng)
    evidence, epsilon = brute.random_evidence(rng, precise), rng.choice([0.05, 0.3])
    event = {str(name): "s0" for name in rng.permutation(precise.variables)[: rng.integers(1, 3)]}
    net = cn.perturb(precise, epsilon, "additive")
    tables = brute.perturbed_vertices(precise, epsilon, "additive")
    weights = brute.joint(net, evidence, tables)
    holds = brute.joint(
        net, event, {n: np.ones((1, *net.variable(n).shape)) for n in net.variables}
    )
    top, bottom = ((weights * kept).reshape(len(weights), -1).sum(axis=1) for kept in (holds, 1))
    values = top[bottom > 0] / bottom[bottom > 0]
    solution = QueryProgram(net, event, evidence, side=side).solve()
    assert solution.exact
    assert solution.value == pytest.approx(
        values.min() if side == "lower" else values.max(), abs=1e-6
    )


def ladder(rng, length):
    """Return a chain in which each variable has the last one or two before it as parents."""
    states = {f"x{i}": [f"s{k}" for k in range(rng.integers(2, 4))] for i in range(length)}
    parents = {
        f"x{i}": [f"x{j}" for j in range(max(i - rng.integers(1, 3), 0), i)] for i in range(length)
    }
    net = cn.CredalNetwork(states, parents)
    for name in net.variables:
        shape = net.variable(name).shape
        net.set_table(name, rng.dirichlet(np.ones(shape[-1]), shape[:-1]))
    return cn.contaminate(net, 0.03)


@settings(max_examples=4)
@given(seed=seeds)
def test_the_engine_agrees_on_networks_too_large_to_enumerate(seed):
    net = ladder(np.random.default_rng(seed), 10)
    question = {"x8": "s0"}, {"x1": "s1", "x9": "s0"}
    bounds = cn.probability(net, *question)
    for side in ("lower", "upper"):
        solution = QueryProgram(net, *question, side=side).solve()
        assert solution.exact and bounds.exact
        assert solution.value == pytest.approx(getattr(bounds, side), abs=2e-6)


@pytest.fixture
def linked():
    net = cn.CredalNetwork({"smoke": ["yes", "no"], "lung": ["yes", "no"]}, {"lung": ["smoke"]})
    net.set_intervals("smoke", [0.4, 0.4], [0.6, 0.6])
    net.set_intervals("lung", [[0.02, 0.88], [0.01, 0.97]], [[0.12, 0.98], [0.03, 0.99]])
    net.constrain(net.p("lung", "yes", {"smoke": "yes"}) >= net.p("lung", "yes", {"smoke": "no"}))
    return net


def test_linked_rows_are_one_choice(linked):
    for side, expected in [("lower", 2 / 5), ("upper", 18 / 19)]:
        frame = (
            QueryProgram(linked, {"smoke": "yes"}, {"lung": "yes"}, side=side).solve().to_frame()
        )
        assert frame.iloc[0].tolist() == [pytest.approx(expected), True]


def test_the_problem_can_be_saved_and_solved_elsewhere(linked, tmp_path):
    import highspy

    program = QueryProgram(linked, {"smoke": "yes"}, {"lung": "yes"})
    with pytest.raises(cn.CredalError, match="solve it first"):
        program.witness()
    for name, write in [
        ("query.lp", program.problem.writeLP),
        ("query.mps", program.problem.writeMPS),
    ]:
        write(str(tmp_path / name))
        highs = highspy.Highs()
        highs.silent()
        highs.readModel(str(tmp_path / name))
        highs.run()
        assert highs.getObjectiveValue() == pytest.approx(0.4)
    program.problem.solve(pulp.HiGHS(msg=False))
    assert program.witness().table("smoke")[0] == pytest.approx(0.4)


def test_what_it_cannot_state_is_refused(monkeypatch):
    coins = cn.CredalNetwork({"a": ["h", "t"], "b": ["h", "t"]})
    coins.constrain(coins.p("a", "h") == coins.p("b", "h"), coins.p("b", "h") <= 0.7)
    assert QueryProgram(coins, {"a": "h"}, side="upper").solve().value == pytest.approx(0.7)
    with pytest.raises(cn.ModelError, match="link the tables of 'a', 'b'"):
        QueryProgram(coins, {"a": "h", "b": "t"})
    with pytest.raises(cn.EvidenceError):
        QueryProgram(brute.clinic(), {"asia": "yes"}, {"lung": "yes", "either": "no"})
    with pytest.raises(cn.CredalError, match="side"):
        QueryProgram(coins, {"a": "h"}, side="both")
    monkeypatch.setattr(paths, "MAX_COLUMNS", 10)
    with pytest.raises(cn.LimitError, match="too wide"):
        QueryProgram(cn.example("asia"), {"dysp": "yes"})
