"""Every mode solver against enumeration."""

import math
import signal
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
from credalnet.inference.map.search import ModeSearch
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
    field, start = spin_glass(70), time.process_time()
    try:
        found = cn.mode(field, solver=solver, time_limit=1)
    except cn.LimitError as error:
        assert "in time" in str(error)
    else:
        assert not found.exact and "not proved" in str(found)
    assert time.process_time() - start < 10
    assert cn.mode(brute.clinic(), solver=solver).exact


def test_toulbar2_gives_ctrl_c_back():
    pytest.importorskip("pytoulbar2")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        cn.mode(spin_glass(5), solver="toulbar2")
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, previous)


def test_bad_input_is_named(monkeypatch):
    asia = brute.clinic()
    with pytest.raises(cn.EvidenceError, match="impossible: 'lung=yes', 'either=no'"):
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
