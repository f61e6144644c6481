"""The critical epsilon of one diagnosis, and the curve of its bounds, against enumeration."""

import json
from itertools import product
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.inference.solver import Solver
from credalnet.sensitivity import diagnosis, diagnosis_robustness, posterior_curve
from tests.sensitivity import enumeration as brute

seeds = st.integers(0, 2**32)
each_perturbation = pytest.mark.parametrize(
    "perturbation", ["multiplicative", "additive", "contamination"]
)


def posteriors(net, target, evidence, candidates=None):
    """Return the target's posterior in each choice of tables that allows the evidence."""
    weights = (
        brute.joint(net, evidence, candidates) if candidates else brute.joint(net, evidence)[None]
    )
    axes = [net.variables.index(name) + 1 for name in np.atleast_1d(target)]
    weights = np.einsum(weights, range(weights.ndim), [0, *axes]).reshape(len(weights), -1)
    weights = weights[weights.any(axis=1)]
    return weights / weights.sum(axis=1, keepdims=True)


@each_perturbation
@settings(max_examples=25)
@given(seed=seeds, crosses=st.booleans(), keep_zeros=st.booleans())
def test_the_bracket_agrees_with_enumeration(perturbation, seed, crosses, keep_zeros):
    rng = np.random.default_rng(seed)
    net = brute.random_network(rng)
    target, evidence = str(rng.choice(net.variables)), brute.random_evidence(rng, net)
    goal = (
        {"state": net.states(target)[-1], "threshold": rng.uniform(0.05, 0.95)} if crosses else {}
    )
    options = {"keep_zeros": keep_zeros, "factors": net.variables[rng.integers(2) :]}
    result = diagnosis_robustness(net, target, evidence, perturbation, **goal, **options)
    own = net.states(target).index(result.state)
    assert result.probability == pytest.approx(posteriors(net, target, evidence)[0, own])

    def least_margin(found):
        if crosses:
            return (
                (found[:, own] - result.threshold) * np.sign(result.probability - result.threshold)
            ).min()
        return (found[:, own] - np.delete(found, own, axis=1).max(axis=1, initial=0)).min()

    assert result.exact and 0 <= result.upper - result.lower <= 1e-4 * result.upper
    if result.lower:
        tables = brute.perturbed_vertices(net, result.lower, perturbation, **options)
        assert least_margin(posteriors(net, target, evidence, tables)) > 0
    if result.witness is None:
        assert result.lower == 1
        return
    assert least_margin(posteriors(result.witness, target, evidence)) <= 1e-11
    for name in net.variables:
        epsilon = result.upper * (name in options["factors"])
        lower, upper, _ = brute.perturbed_box(net, name, epsilon, perturbation, keep_zeros)
        table = result.witness.table(name)
        assert (lower - 1e-12 <= table).all() and (table <= upper + 1e-12).all()


@each_perturbation
@settings(max_examples=15)
@given(seed=seeds, crosses=st.booleans())
def test_the_bracket_of_a_joint_state_agrees_with_enumeration(perturbation, seed, crosses):
    rng = np.random.default_rng(seed)
    net = brute.random_network(rng)
    targets = rng.permutation(net.variables)[: rng.integers(2, 4)].tolist()
    evidence, states = brute.random_evidence(rng, net), list(product(*map(net.states, targets)))
    goal = {"state": states[-1], "threshold": rng.uniform(0.05, 0.6)} if crosses else {}
    # With a single first rival, the proof has to find the challenger.
    with mock.patch.object(diagnosis, "_FIRST_RIVALS", int(rng.integers(2))):
        result = diagnosis_robustness(net, targets, evidence, perturbation, **goal)
    own = states.index(result.state)
    assert result.probability == pytest.approx(posteriors(net, targets, evidence)[0, own])

    def margins(found):
        if crosses:
            return (found[:, own] - result.threshold) * (result.probability - result.threshold)
        return found[:, own] - np.delete(found, own, axis=1).max(axis=1, initial=0)

    assert result.exact
    if result.lower:
        tables = brute.perturbed_vertices(net, result.lower, perturbation)
        assert margins(posteriors(net, targets, evidence, tables)).min() > 0
    if result.witness is not None:
        (found,) = posteriors(result.witness, targets, evidence)
        assert margins(found[None]) <= 1e-11
        assert crosses or found[states.index(result.rival)] >= found[own] - 1e-11
        for name in net.variables:
            lower, upper, _ = brute.perturbed_box(net, name, result.upper, perturbation)
            table = result.witness.table(name)
            assert (lower - 1e-12 <= table).all() and (table <= upper + 1e-12).all()
    assert json.loads(json.dumps(result.to_dict()))["state"] == list(result.state)


def test_a_marginal_map_of_many_variables_fails_at_its_weakest():
    net = cn.CredalNetwork({f"c{at}": ["h", "t"] for at in range(14)})
    for name in net.variables:
        net.set_table(name, [0.6, 0.4] if name == "c5" else [0.9, 0.1])
    result = diagnosis_robustness(net, net.variables, perturbation="additive", time_limit=None)
    assert result.exact and result.upper == pytest.approx(0.1, rel=1e-4)
    assert "".join(result.rival) == "hhhhhthhhhhhhh"
    assert "c4=h, c5=t, c6=h" in str(result) and len(result.to_frame()) == 1


@each_perturbation
@settings(max_examples=8)
@given(seed=seeds)
def test_the_curve_agrees_with_enumeration(perturbation, seed):
    rng = np.random.default_rng(seed)
    net = brute.random_network(rng)
    target, evidence = str(rng.choice(net.variables)), brute.random_evidence(rng, net)
    curve = posterior_curve(net, target, evidence, perturbation, epsilons=[0.3, 0, 0.05], n_jobs=2)
    assert list(curve) == [0, 0.05, 0.3] and curve.exact
    for epsilon, rows in curve.to_frame().groupby("epsilon"):
        found = posteriors(
            net, target, evidence, brute.perturbed_vertices(net, epsilon, perturbation)
        )
        assert rows["lower"].to_numpy() == pytest.approx(found.min(axis=0), abs=1e-4)
        assert rows["upper"].to_numpy() == pytest.approx(found.max(axis=0), abs=1e-4)


def test_a_tie_is_reported_as_one():
    result = diagnosis_robustness(brute.clinic(), "smoke")
    assert (result.lower, result.upper, result.exact, result.rival) == (0, 0, True, "no")
    assert "It is a tie" in str(result) and result.to_frame().loc["smoke", "upper"] == 0


def test_bounds_that_the_engine_cannot_close_leave_an_honest_bracket(monkeypatch):
    question = brute.clinic(), "bronc", {"dysp": "yes"}
    truth, search = diagnosis_robustness(*question), Solver.search

    def loose(solver, gambles, **_):
        found = search(solver, gambles)
        return [each._replace(guaranteed=each.guaranteed - 0.1) for each in found]

    monkeypatch.setattr(Solver, "search", loose)
    result = diagnosis_robustness(*question)
    assert not result.exact and 0.5 * truth.lower < result.lower < 0.95 * truth.lower
    assert result.upper == pytest.approx(truth.upper, rel=1e-3) and "Time ran out" in str(result)
    late = diagnosis_robustness(*question, time_limit=0)
    assert (late.lower, late.upper, late.exact, late.witness) == (0, 1, False, None)


def test_bad_input_is_named():
    net = brute.clinic()
    for call, message in [
        (
            lambda: diagnosis_robustness(net, "tub", {"lung": "yes", "either": "no"}),
            "probability 0",
        ),
        (lambda: diagnosis_robustness(net, "lung", threshold=1), "strictly between"),
        (lambda: diagnosis_robustness(net, "lung", state="yes"), "needs a `threshold`"),
        (lambda: diagnosis_robustness(net, "lung", tol=0), "`tol` must"),
        (lambda: diagnosis_robustness(net, "Lung"), "did you mean 'lung'"),
        (lambda: diagnosis_robustness(cn.example("asia"), "lung"), "precise"),
        (lambda: diagnosis_robustness(cn.MarkovRandomField(), "lung"), "MarkovRandomField"),
        (lambda: posterior_curve(net, "lung", epsilons=[0.1, 2]), "between 0 and 1, not 2"),
        (lambda: posterior_curve(net, "lung", epsilons=[]), "at least one"),
    ]:
        with pytest.raises(cn.CredalError, match=message):
            call()


def and_gate(rate):
    net = cn.CredalNetwork({name: ["f", "ok"] for name in ("a", "b", "top")}, {"top": ["a", "b"]})
    net.set_table("a", [rate, 1 - rate])
    net.set_table("b", [rate, 1 - rate])
    net.set_table("top", [[[1, 0], [0, 1]], [[0, 1], [0, 1]]])
    return net


@pytest.mark.parametrize("rate", [1e-4, 1e-6, 1e-9])
@pytest.mark.parametrize(("factor", "epsilon"), [(1.21, 0.1), (0.25, 0.5)])
def test_a_rare_threshold_is_no_tie(rate, factor, epsilon):
    result = diagnosis_robustness(and_gate(rate), "top", state="f", threshold=factor * rate**2)
    assert result.exact and result.lower <= epsilon <= result.upper * (1 + 1e-9)
    assert result.upper == pytest.approx(epsilon, rel=2e-4)


def test_the_curve_of_a_rare_event_keeps_its_digits():
    curve = posterior_curve(and_gate(1e-4), "top", epsilons=[0.1])
    assert "[8.1e-09, 1.21e-08]  [0.9999999879, 0.9999999919]" in str(curve)
    assert curve.to_dict()["curve"][0]["lower"] == pytest.approx(8.1e-9, rel=1e-3)


def coin(heads):
    net = cn.CredalNetwork({"coin": ["h", "t"]})
    net.set_table("coin", [heads, 1 - heads])
    return net


@pytest.mark.parametrize("tails", [0.3, (0.1, 0.3)])
def test_likelihoods_are_not_perturbed_and_the_worst_of_them_counts(tails):
    evidence = {"coin": {"h": 0.9, "t": tails}}
    result = diagnosis_robustness(coin(0.4), "coin", evidence, "additive")
    # The states draw level where 0.9 p = 0.3 (1 - p), at p = 0.25.
    assert (result.state, result.exact) == ("h", True)
    assert (result.probability, result.upper) == pytest.approx((2 / 3, 0.15), rel=1e-4)
    level = cn.probability(result.witness, {"coin": "h"}, result.witness_evidence)
    assert (level.lower, level.upper) == pytest.approx((0.5, 0.5), abs=1e-4)
    curve = posterior_curve(coin(0.4), "coin", evidence, "additive", epsilons=[0.15])
    assert curve[0.15]["h"].lower == pytest.approx(0.5, abs=1e-4)
    assert json.loads(json.dumps(result.to_dict()))["witness_evidence"]["coin"]["t"] == 0.3


def test_likelihoods_alone_can_leave_the_diagnosis_open():
    result = diagnosis_robustness(coin(0.5), "coin", {"coin": {"h": 0.5, "t": (0.1, 0.6)}})
    assert (result.lower, result.upper, result.exact) == (0, 0, True)
    assert "The likelihoods leave it open" in str(result) and "tie" not in str(result)


def test_likelihoods_that_only_a_perturbed_network_allows():
    evidence = {"coin": {"h": (0, 1), "t": 1}}
    result = diagnosis_robustness(coin(1), "coin", evidence, "contamination", time_limit=1)
    assert result.upper < 1e-6 and result.lower == 0


@each_perturbation
@settings(max_examples=6)
@given(seed=seeds)
def test_interval_likelihoods_count_as_the_worst_of_their_corners(perturbation, seed):
    rng = np.random.default_rng(seed)
    net = brute.random_network(rng)
    target, seen = map(str, rng.choice(net.variables, 2))
    states = net.states(seen)
    ranges = np.sort(rng.uniform(0.3, 1, (len(states), 2)))
    goal = {"state": net.states(target)[0], "threshold": rng.uniform(0.05, 0.95)}

    def robustness(likelihoods):
        evidence = {seen: dict(zip(states, likelihoods, strict=True))}
        return diagnosis_robustness(net, target, evidence, perturbation, **goal)

    corners = [robustness(corner) for corner in product(*ranges)]
    sides = {each.probability > goal["threshold"] for each in corners}
    least = min(each.upper for each in corners) if len(sides) == 1 else 0
    result = robustness(map(tuple, ranges))
    assert result.exact and result.upper == pytest.approx(least, rel=3e-4)


def test_a_diagnosis_that_fails_only_at_epsilon_one_needs_no_time_limit():
    rng = np.random.default_rng(10631981)
    net = brute.random_network(rng)
    target, evidence = str(rng.choice(net.variables)), brute.random_evidence(rng, net)
    factors = net.variables[rng.integers(2) :]
    result = diagnosis_robustness(net, target, evidence, factors=factors, time_limit=None)
    assert result.exact and result.upper == 1 and result.witness is not None
