"""Every mode solver against enumeration."""

import math
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pulp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.inference.map import elimination as mode_elimination
from credalnet.inference.map import search as mode_search
from credalnet.inference.map.graph import FactorGraph
from credalnet.inference.map.peeling import Peeling
from credalnet.inference.map.search import ModeSearch
from credalnet.inference.map.walk import walk
from credalnet.inference.map.worker import call_apart
from credalnet.sensitivity import map_robustness
from tests.diagrams import oil
from tests.sensitivity import enumeration as brute

seeds = st.integers(0, 2**32)


def random_graph(rng):
    sizes = rng.integers(2, 5, rng.integers(1, 7)).tolist()
    scopes = [
        rng.permutation(len(sizes))[: rng.integers(5)].tolist() for _ in range(rng.integers(9))
    ]
    grid, scores, tables = np.indices(sizes), np.zeros(sizes), []
    for scope in scopes:
        shape = [sizes[variable] for variable in scope]
        with np.errstate(divide="ignore"):
            tables.append(np.log(brute.random_weights(rng, shape or [1]).reshape(shape)))
        scores = scores + tables[-1][tuple(grid[scope])]
    return FactorGraph.of(sizes, scopes), np.concatenate([[], *(t.ravel() for t in tables)]), scores


def spin_glass(side, seed=0):
    rng = np.random.default_rng(seed)
    field = cn.MarkovRandomField({f"x{i}": ["0", "1"] for i in range(side)})
    for i in range(side):
        for j in range(i):
            field.add_factor([f"x{i}", f"x{j}"], np.exp(rng.normal(size=(2, 2))))
    return field


@pytest.mark.parametrize(
    "solver", ["elimination", "highs", "toulbar2", "pruned", "pruned, too wide"]
)
@given(seed=seeds)
def test_best_and_second_best_agree_with_enumeration(solver, seed):
    if solver == "toulbar2":
        pytest.importorskip("pytoulbar2")
    graph, weights, scores = random_graph(np.random.default_rng(seed))
    with pytest.MonkeyPatch.context() as patch:
        if solver.startswith("pruned"):
            patch.setattr(mode_elimination, "_TRIVIAL_CELLS", -1)
            patch.setattr(mode_elimination, "MAX_MESSAGE", 2 if "wide" in solver else 2**24)
        search, excluded = ModeSearch(graph, "auto" if "pruned" in solver else solver), None
        for expected in np.sort(scores, axis=None)[::-1][:2]:
            found, proved = search.best(weights, math.inf, excluded)
            assert proved and (found is None) == (expected == -np.inf)
            if found is None:
                return
            assert scores[tuple(found)] == pytest.approx(expected, abs=1e-7)
            assert search.best(weights, math.inf, excluded, floor=expected + 1e-6) == (None, True)
            assert search.best(weights, math.inf, excluded, expected - 1e-6).assignment is not None
            excluded = found


@given(seed=seeds)
def test_regrets_agree_with_enumeration(seed):
    graph, weights, scores = random_graph(np.random.default_rng(seed))
    if scores.max() > -np.inf:
        best = np.array(np.unravel_index(scores.argmax(), scores.shape))
        regrets, _ = ModeSearch(graph).regrets(weights, best, math.inf)
        expected = [scores.max() - np.delete(scores, s, axis).max() for axis, s in enumerate(best)]
        assert regrets == pytest.approx(expected, abs=1e-9)


@settings(max_examples=3)
@given(seed=seeds)
def test_messages_of_many_blocks_agree_with_enumeration(seed):
    field = spin_glass(14, seed)
    weights, found = brute.joint(field), cn.mode(field, solver="elimination")
    assert weights[brute.position(field, found)] == weights.max()


def test_a_variable_may_have_more_states_than_a_byte_holds():
    field = cn.MarkovRandomField({"A": range(3000), "B": range(2)})
    field.add_factor(["B", "A"], np.arange(6000).reshape(2, -1))
    assert cn.mode(field) == {"A": "2999", "B": "1"}


@pytest.mark.parametrize("make", [brute.random_field, brute.random_network])
@given(seed=seeds)
def test_the_mode_respects_evidence(make, seed):
    rng = np.random.default_rng(seed)
    model = make(rng)
    evidence = brute.random_evidence(rng, model)
    if (weights := brute.joint(model, evidence)).any():
        found = cn.mode(model, evidence)
        assert found.exact and found.log_value == pytest.approx(math.log(weights.max()))
        assert weights[brute.position(model, found)] == pytest.approx(weights.max())


def test_a_users_own_solver_is_used_and_left_as_it_was():
    asia, solver = brute.clinic(), pulp.HiGHS(msg=False)
    found = cn.mode(asia, {"xray": "yes"}, solver=solver)
    assert found == cn.mode(asia, {"xray": "yes"}) and found.exact and solver.timeLimit is None
    assert found.to_frame().loc["xray", "state"] == "yes"


@pytest.mark.parametrize("solver", ["highs", "toulbar2"])
def test_a_time_out_is_not_called_an_optimum(solver):
    if solver == "toulbar2":
        pytest.importorskip("pytoulbar2")
    field, start = spin_glass(70), time.monotonic()
    try:
        found = cn.mode(field, solver=solver, time_limit=1)
    except cn.LimitError as error:
        assert "in time" in str(error)
    else:
        assert not found.exact and "not proved" in str(found)
    assert time.monotonic() - start < 5
    assert cn.mode(brute.clinic(), solver=solver).exact


INTERRUPTED = """
import sys, pulp, credalnet as cn
from tests.inference.test_modes import spin_glass
solver = pulp.HiGHS(msg=False) if sys.argv[1] == "own" else sys.argv[1]
field = spin_glass(70)
try:
    cn.mode(field, solver=solver, time_limit=0.5)  # Loads whatever the solver needs.
except cn.LimitError:
    pass
try:
    print("solving", flush=True)
    cn.mode(field, solver=solver, time_limit=None)
except KeyboardInterrupt:
    print("stopped", flush=True)
print(cn.mode(spin_glass(5), solver=solver).exact)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("solver", ["auto", "highs", "toulbar2", "own"])
def test_ctrl_c_stops_every_solver_and_the_next_call_works(solver):
    if solver == "toulbar2":
        pytest.importorskip("pytoulbar2")
    command = [sys.executable, "-c", INTERRUPTED, solver]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "solving\n"
            time.sleep(1.5)
            sent = time.monotonic()
            child.send_signal(signal.SIGINT)
            assert child.stdout.readline() == "stopped\n" and time.monotonic() - sent < 1
            assert child.stdout.read() == "True\n"
        finally:
            child.kill()


def test_a_worker_is_killed_at_its_deadline_and_hands_errors_back():
    with pytest.raises(TimeoutError):
        call_apart(time.sleep, (600,), 0.1)
    with pytest.raises(ValueError, match="invalid literal"):
        call_apart(int, ("x",), math.inf)
    with pytest.raises(cn.LimitError, match="ended without an answer"):
        call_apart(os._exit, (1,), math.inf)
    assert call_apart(os.getpid, (), 60) == call_apart(os.getpid, (), 60) != os.getpid()


def test_a_solver_that_cannot_leave_this_process_runs_in_it():
    calls = []

    class Counting(pulp.HiGHS):
        def actualSolve(self, *arguments, **options):
            calls.append(1)
            return super().actualSolve(*arguments, **options)

    assert cn.mode(brute.clinic(), solver=Counting(msg=False)).exact and calls


def planted_clauses(count, seed):
    """Factors that each forbid one joint state of three variables, never a hidden assignment's."""
    rng = np.random.default_rng(seed)
    field = cn.MarkovRandomField(dict.fromkeys(range(count), ("0", "1")))
    hidden = rng.integers(2, size=count)
    while len(field.factors) < 3.8 * count:
        scope, forbidden = rng.choice(count, 3, replace=False), rng.integers(2, size=3)
        if (forbidden != hidden[scope]).any():
            table = np.ones((2, 2, 2))
            table[tuple(forbidden)] = 0
            field.add_factor(scope, table)
    return field


def test_hard_constraints_that_can_be_met_are_met():
    field = planted_clauses(500, seed=1)
    found = cn.mode(field, time_limit=30)
    assert found.exact and found.log_value == 0
    assert all(field.table(f)[tuple(int(found[v]) for v in field.scope(f))] for f in field.factors)


def test_the_default_solver_has_an_answer_when_time_is_short():
    found = cn.mode(spin_glass(70), time_limit=0)
    assert not found.exact and found.log_value > 0


@given(seed=seeds)
def test_the_walk_returns_only_allowed_assignments_and_true_proofs(seed):
    graph, weights, scores = random_graph(np.random.default_rng(seed))
    if all(table.max() > -np.inf for table in graph.tables(weights)):
        best = np.array(np.unravel_index(scores.argmax(), scores.shape))
        for excluded in (None, best):
            found, proved = walk(graph, weights, excluded, math.inf)
            assert found is None or scores[tuple(found)] > -np.inf
            assert found is None or not np.array_equal(found, excluded)
            assert not proved or scores[tuple(found)] == pytest.approx(scores.max())


def test_sweeps_that_stop_to_read_the_clock_resume_where_they_were():
    field = spin_glass(23)
    found = map_robustness(field, solver="elimination")
    regrets = found.scores().regrets
    for name in ("x0", "x22"):
        other = cn.mode(field, {name: str(1 - int(found.mode[name]))})
        assert regrets[name] == pytest.approx(found.log_value - other.log_value)


def test_bad_input_is_named(monkeypatch):
    asia = brute.clinic()
    with pytest.raises(cn.EvidenceError, match="impossible: lung=yes, either=no"):
        cn.mode(asia, {"lung": "yes", "either": "no"})
    monkeypatch.setattr(mode_search, "find_spec", lambda name: None)
    nothing = cn.MarkovRandomField({"A": ["0", "1"]})
    nothing.add_factor("A", [0, 0])
    for call, message in [
        (lambda: cn.mode(nothing), "every assignment the weight zero"),
        (lambda: cn.mode(cn.contaminate(asia, 0.1)), "needs a precise model"),
        (lambda: cn.mode(asia, solver="HiGHS"), "did you mean 'highs'"),
        (lambda: cn.mode(asia, solver=3), "expected a PuLP solver"),
        (lambda: cn.mode(asia, solver="toulbar2"), "not installed"),
        (lambda: cn.mode(spin_glass(30), solver="elimination"), "use another solver"),
        (lambda: cn.mode("asia"), "not str"),
    ]:
        with pytest.raises(cn.CredalError, match=message):
            call()


@given(st.integers(0, 10**6))
def test_peeling_keeps_the_best_score(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 4, 6).tolist()
    scopes = [rng.permutation(6)[: rng.integers(1, 4)].tolist() for _ in range(4)]
    graph = FactorGraph.of(sizes, scopes)
    weights = rng.choice([-np.inf, -1.0, 0.0, 0.0], graph.entry_start[-1])
    peeling = Peeling(graph, weights)
    rest, best = peeling.rest(), -np.inf
    for states in np.ndindex(*rest.graph.sizes):
        score = rest.graph.score(peeling.weights[rest.entries], np.array(states))
        assert graph.score(weights, peeling.completed(rest.lift(np.array(states)))) == score
        best = max(best, score)
    assert best == max(graph.score(weights, np.array(states)) for states in np.ndindex(*sizes))


def test_a_wide_circuit_needs_no_solver(monkeypatch):
    monkeypatch.setattr(ModeSearch, "_attempts", None)
    rng, net = np.random.default_rng(0), cn.CredalNetwork()
    for at in range(400):
        parents = rng.permutation(net.variables)[: 3 * (at >= 60)].tolist()
        net.add_variable(f"g{at}", ["on", "off"], parents)
        on = rng.choice([0.1, 0.9], [2] * len(parents))
        net.set_table(f"g{at}", np.stack([on, np.where(on == 0.1, 0.9, 0.1)], axis=-1))
    found = cn.mode(net)
    assert found.exact
    assert found.log_value == pytest.approx(400 * np.log(0.9))


def test_the_mode_of_a_diagram_needs_its_decisions_taken():
    with pytest.raises(cn.ModelError, match="policy for 'test', 'drill'"):
        cn.mode(oil(), {"test": "yes", "drill": "no"})
    found = cn.mode(cn.intervene(oil(), {"test": "yes", "drill": "no"}))
    assert found["oil"] == "dry" and found.log_value == pytest.approx(math.log(0.5 * 0.6))
