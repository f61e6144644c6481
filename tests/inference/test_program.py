"""A query as an integer program: against enumeration, and as a second opinion on the engine."""

from contextlib import suppress
from functools import partial

import numpy as np
import pulp
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.inference import QueryProgram
from credalnet.inference.milp import paths
from tests.polytopes import oracle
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


@pytest.mark.parametrize(("side", "expected"), [("lower", 2 / 5), ("upper", 18 / 19)])
def test_the_problem_can_be_saved_and_solved_elsewhere(linked, tmp_path, side, expected):
    import highspy

    program = QueryProgram(linked, {"smoke": "yes"}, {"lung": "yes"}, side=side)
    with pytest.raises(cn.CredalError, match="solve it first"):
        program.witness()
    for name, write in [
        ("query.lp", program.problem.writeLP),
        ("query.mps", partial(program.problem.writeMPS, with_objsense=True)),
    ]:
        write(str(tmp_path / name))
        highs = highspy.Highs()
        highs.silent()
        highs.readModel(str(tmp_path / name))
        highs.run()
        assert highs.getObjectiveValue() == pytest.approx(expected)
    program.problem.solve(pulp.HiGHS(msg=False))
    found = cn.probability(program.witness(), {"smoke": "yes"}, {"lung": "yes"})
    assert found.lower == pytest.approx(expected)


def test_a_solver_that_calls_a_worse_network_optimal_is_corrected(linked):
    program = QueryProgram(linked, {"smoke": "yes"}, {"lung": "yes"}, side="upper")
    program.problem.sense = pulp.LpMinimize
    solution = program.solve(time_limit=None)
    assert solution.exact and "reached only 0.4" in str(solution)
    assert solution.to_dict() == {
        "value": pytest.approx(18 / 19),
        "exact": True,
        "bound": pytest.approx(18 / 19),
        "solver_value": pytest.approx(0.4),
        "evidence": {"lung": "yes"},
    }
    found = cn.probability(solution.witness, {"smoke": "yes"}, {"lung": "yes"})
    assert found.upper == pytest.approx(18 / 19)


@given(seed=seeds, side=st.sampled_from(["lower", "upper"]))
def test_with_tiny_entries_an_exact_value_is_right_or_refused(seed, side):
    case = oracle.random_case(oracle.linked_rows, seed)
    points = oracle.vertices(case, case.rules)
    values = [value for point in points if (value := oracle.posterior(case, point)) is not None]
    assume(values)
    with suppress(cn.LimitError):
        solution = QueryProgram(oracle.network_of(case), *case.question, side=side).solve()
        expected = float((min if side == "lower" else max)(values))
        assert solution.exact
        assert abs(solution.value - expected) <= min(1e-6, 1e-3 * expected)


def test_likelihoods_are_evidence(linked):
    evidence = {"lung": {"yes": 0.8, "no": (0.1, 0.2)}}
    solution = QueryProgram(linked, {"smoke": "yes"}, evidence, side="upper").solve()
    smoker, other = 0.12 * 0.8 + 0.88 * 0.1, 0.01 * 0.8 + 0.99 * 0.1
    assert solution.exact and solution.witness.variables == linked.variables
    assert solution.value == pytest.approx(0.6 * smoker / (0.6 * smoker + 0.4 * other))
    again = cn.probability(solution.witness, {"smoke": "yes"}, solution.evidence)
    assert again.upper == pytest.approx(solution.value)


def test_a_solver_that_fails_is_not_said_to_lack_time(linked):
    class Broken(pulp.HiGHS):
        def callSolver(self, lp):
            raise pulp.PulpSolverError("the licence has expired")

    class Idle(pulp.HiGHS):
        def callSolver(self, lp):
            pass

    program = QueryProgram(linked, {"smoke": "yes"}, {"lung": "yes"})
    with pytest.raises(cn.CredalError, match="failed: the licence has expired"):
        program.solve(Broken(msg=False))
    with pytest.raises(cn.CredalError, match="failed, with the status 'not set'"):
        program.solve(Idle(msg=False))
    with pytest.raises(cn.CredalError, match="time_limit"):
        program.solve(time_limit=-1)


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
