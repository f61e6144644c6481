"""Joint posteriors, marginal MAP and decisions among joint states, against enumeration."""

import json
import math
import pickle
from itertools import product
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import credalnet as cn
from credalnet.inference.decisions import signs
from credalnet.inference.map.marginal import explanations
from tests.inference.reference import (
    assert_compatible,
    joint_posteriors,
    random_case,
    random_question,
)

SEEDS = st.integers(0, 10**6)


def random_targets(net, seed):
    rng = np.random.default_rng(seed)
    targets = rng.permutation(net.variables)[: rng.integers(1, 5)].tolist()
    evidence = random_question(net, seed)[2]
    evidence = {n: s for n, s in evidence.items() if n not in targets or rng.random() < 0.3}
    return targets, evidence, list(product(*map(net.states, targets)))


def coins(count, lower, upper):
    net = cn.CredalNetwork({f"c{at}": ["h", "t"] for at in range(count)})
    for name in net.variables:
        net.set_intervals(name, [lower, 1 - upper], [upper, 1 - lower])
    return net


@given(SEEDS)
def test_a_joint_posterior_has_the_extremes_of_each_joint_state(seed):
    case = random_case(seed, variables=4, combinations_allowed=100)
    targets, evidence, states = random_targets(case.net, seed)
    if len(truth := joint_posteriors(case, targets, evidence)):
        posterior = cn.query(case.net, targets, evidence)
        assert list(posterior) == states
        found = [[bounds.lower, bounds.upper] for bounds in posterior.values()]
        np.testing.assert_allclose(found, np.c_[truth.min(0), truth.max(0)], atol=2e-6)
        (only,) = cn.query(case.net, targets, evidence, states=[states[-1]]).values()
        assert only.upper == pytest.approx(truth[:, -1].max(), abs=2e-6)


@settings(max_examples=150)
@given(SEEDS, st.sampled_from([0, 100]))
def test_the_best_explanations_are_those_of_enumeration(seed, small):
    case = random_case(seed, ["precise"], variables=7)
    targets, evidence, states = random_targets(case.net, seed)
    if not len(truth := joint_posteriors(case, targets, evidence)):
        with pytest.raises(cn.EvidenceError):
            cn.mode(case.net, evidence, variables=targets)
        return
    with mock.patch.object(explanations, "_SMALL_NETWORK", small):
        found = cn.mode(case.net, evidence, variables=targets, top=6)
    best = sorted(truth[0][truth[0] > 0], reverse=True)[:6]
    assert found.exact
    assert list(found) == targets
    assert [each.probability for each in found.explanations] == pytest.approx(best)
    named = [states.index(tuple(each.states.values())) for each in found.explanations]
    assert len(set(named)) == len(named)
    assert truth[0][named] == pytest.approx(best)


@given(SEEDS)
def test_marginal_map_of_a_field_sums_the_product_of_its_factors(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 4, 5)
    field = cn.MarkovRandomField({f"v{at}": list("abc"[:n]) for at, n in enumerate(sizes)})
    likelihood = rng.uniform(0.1, 1, sizes[4])
    weights = np.ones(sizes) * likelihood
    for _ in range(5):
        scope = rng.permutation(5)[: rng.integers(1, 4)].tolist()
        table = rng.choice([1e-30, 0.5, 1, 2, 7e20], sizes[scope]) * rng.uniform(1, 2, sizes[scope])
        field.add_factor([f"v{at}" for at in scope], table)
        weights = np.einsum(weights, range(5), table, scope, range(5))
    evidence = {"v4": dict(zip(field.states("v4"), likelihood, strict=True))}
    marginal = np.einsum(weights, range(5), [3, 0])
    found = cn.mode(field, evidence, variables=["v3", "v0"])
    assert found.log_value == pytest.approx(math.log(marginal.max()), abs=1e-9)
    assert found.explanations[0].probability == pytest.approx(marginal.max() / marginal.sum())
    assert marginal[tuple(map("abc".index, found.values()))] == pytest.approx(marginal.max())


def test_evidence_too_rare_for_floating_point_is_weighed_in_logs():
    net = cn.CredalNetwork({"a": ["x", "y"], "b": ["x", "y"]}, {"b": ["a"]})
    net.set_table("a", [0.4, 0.6])
    net.set_table("b", [[0.9, 0.1], [0.5, 0.5]])
    for at in range(40):
        net.add_variable(f"e{at}", ["on", "off"], ["b"])
        rates = np.roll([1e-30, 0.5], at // 20)
        net.set_table(f"e{at}", np.c_[rates, 1 - rates])
    found = cn.mode(net, {f"e{at}": "on" for at in range(40)}, variables=["a", "b"], top=2)
    assert [each.probability for each in found.explanations] == pytest.approx([0.36, 0.3])
    assert found.log_value == pytest.approx(math.log(0.36) + 20 * math.log(0.5e-30))


def test_without_time_an_explanation_is_given_but_not_called_best():
    net = cn.CredalNetwork({"hidden": ["x", "y"]})
    net.set_table("hidden", [0.5, 0.5])
    for at in range(40):
        net.add_variable(f"t{at}", ["a", "b"], ["hidden"])
        net.set_table(f"t{at}", [[0.6, 0.4], [0.3, 0.7]])
    hasty = cn.mode(net, variables=net.variables[1:], top=3, time_limit=0)
    assert not hasty.exact
    assert "Time ran out" in str(hasty)
    best = cn.mode(net, variables=net.variables[1:])
    assert best.exact
    assert best.explanations[0].probability == pytest.approx((0.7**40 + 0.4**40) / 2)


def advantages(truth, criterion):
    """By how much each state is beaten under a criterion, which rejects it if that is positive."""
    lower, upper = truth.min(axis=0), truth.max(axis=0)
    if criterion == "maximality":
        return (truth[:, :, None] - truth[:, None]).min(axis=0).max(axis=0)
    if criterion == "e_admissibility":
        return np.array([regret(truth - truth[:, [at]]) for at in range(len(lower))])
    rival, own = {"maximin": (lower, lower), "maximax": (upper, upper)}.get(
        criterion, (lower, upper)
    )
    return rival.max() - own


def regret(leads):
    """The least, over mixtures of the rows, of the greatest column."""
    rows, columns = (leads := np.unique(leads, axis=0)).shape
    cost, total = np.append(np.zeros(rows), 1), [np.append(np.ones(rows), 0)]
    return linprog(cost, np.c_[leads.T, -np.ones(columns)], np.zeros(columns), total, [1]).fun


@pytest.mark.parametrize("few_cells", [1, 256])
@pytest.mark.parametrize(
    "criterion", ["maximality", "interval_dominance", "maximin", "maximax", "e_admissibility"]
)
def test_joint_states_are_kept_as_by_enumeration(criterion, few_cells, monkeypatch):
    monkeypatch.setattr(signs, "_FEW_CELLS", few_cells)  # With 1, every test uses the switch.
    for seed in range(few_cells, few_cells + 25):
        case = random_case(seed, combinations_allowed=300)
        targets, evidence, states = random_targets(case.net, seed)
        if not len(truth := joint_posteriors(case, targets, evidence)):
            with pytest.raises(cn.EvidenceError):
                cn.decide(case.net, targets, evidence, criterion=criterion)
            continue
        decision = cn.decide(case.net, targets, evidence, criterion=criterion, time_limit=None)
        assert decision.exact
        assert sorted(decision.candidates) == [
            state
            for state in states
            if all(s in evidence.get(n, [s]) for n, s in zip(targets, state, strict=True))
        ]
        beaten = dict(zip(states, advantages(truth, criterion), strict=True))
        assert all(beaten[option] < 1e-7 for option in decision.options), seed
        assert all(beaten[option] > 1e-12 for option in decision.beaten_by), seed
        assert_compatible(decision.witnesses[-1], case.net)


@given(SEEDS)
def test_maximax_on_one_variable(seed):
    case = random_case(seed, combinations_allowed=300)
    (target, *_), evidence, _ = random_targets(case.net, seed)
    if len(truth := joint_posteriors(case, [target], evidence)):
        kept = np.array(case.net.states(target))[advantages(truth, "maximax") < 1e-9]
        assert cn.decide(case.net, target, evidence, criterion="maximax").options == tuple(kept)


def test_a_billion_joint_states_are_rejected_by_the_branch():
    net = coins(30, 0.9, 0.92)
    net.set_intervals("c7", [0.4, 0.4], [0.6, 0.6])
    decision = cn.decide(net, net.variables, time_limit=None)
    assert decision.exact
    assert sorted("".join(each) for each in decision.options) == [
        "h" * 7 + side + "h" * 22 for side in "ht"
    ]
    assert sum(2 ** each.count(None) for each in decision.candidates) == 2**30
    bounds = cn.query(net, net.variables, states=decision.options)[["h"] * 30]
    assert (bounds.lower, bounds.upper) == pytest.approx((0.9**29 * 0.4, 0.92**29 * 0.6), abs=2e-6)


def test_a_likeliest_state_that_may_be_impossible_does_not_stall_the_search():
    net = coins(14, 0.9, 0.92)
    net.add_variable("die", ["a", "b", "c"])
    net.set_intervals("die", [0, 0.2, 0], [0.8, 0.25, 0.8])
    decision = cn.decide(net, net.variables, criterion="maximin", time_limit=None)
    assert decision.exact
    assert decision.options == (("h",) * 14 + ("b",),)


def test_without_time_no_joint_state_is_lost():
    net = coins(3, 0.4, 0.6)
    decision = cn.decide(net, net.variables, time_limit=0)
    assert not decision.exact
    assert sorted(decision.options) == list(product("ht", repeat=3))


def test_a_parameter_is_one_number_in_every_table():
    net = coins(2, 0.5, 0.5)
    rate = net.add_parameter("rate", 0.2, 0.8)
    net.set_table("c0", [rate, 1 - rate])
    net.set_table("c1", [rate, 1 - rate])
    decision = cn.decide(net, net.variables, criterion="maximin")
    assert sorted(decision.options) == [("h", "t"), ("t", "h")]


def test_the_helpers_of_a_noisy_cause_are_summed_out():
    net = coins(4, 0.3, 0.3)
    causes = {name: {"h": 0.2 * (at + 1)} for at, name in enumerate(net.variables)}
    net.add_noisy_or("effect", causes, leak=0.01, states=["yes", "no"])
    found, expected = (
        cn.mode(each, {"effect": "yes"}, variables=["c3", "c0"], top=4).explanations
        for each in (net, net.tabulated())
    )
    assert [each.states for each in found] == [each.states for each in expected]
    assert found[0].probability == pytest.approx(expected[0].probability)


def test_utilities_and_cases_take_several_targets():
    net, targets = cn.example("asia"), ["lung", "tub"]
    index = pd.MultiIndex.from_product([["no", "yes"]] * 2, names=["tub", "lung"])
    frame = pd.DataFrame({"treat": [-1, 5, 0, 5], "wait": [0, -5, 0, -5]}, index)
    plain = {"treat": [[5, 5], [0, -1]], "wait": [[-5, -5], [0, 0]]}
    for utility in (frame, frame.T, plain):
        assert cn.decide(net, targets, {"xray": "yes"}, utility=utility).options == ("treat",)
    cases = pd.DataFrame({"xray": ["yes", "no"], "tub": ["yes", "yes"]})
    decisions = pickle.loads(pickle.dumps(cn.decide_cases(net, targets, cases)))
    assert decisions[0].options == cn.decide(net, targets, {"xray": "yes"}).options
    assert decisions.to_frame()["options"][1].count("=no") == 2
    posteriors = cn.query_cases(net, targets, cases)
    upper = cn.probability(net, {"lung": "yes", "tub": "no"}, {"xray": "yes"}).upper
    assert posteriors.to_frame()["upper_(yes, no)"][0] == pytest.approx(upper, abs=2e-6)
    for result in (decisions, posteriors, decisions[0], posteriors[0]):
        assert json.loads(json.dumps(result.to_dict())) == result.to_dict()
        assert len(result.to_frame())
        assert "no" in str(result)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: cn.query(net, ["c0", "c0"]), "different names"),
        (lambda net: cn.decide(net, {"c0", "c1"}), "a list and not a set"),
        (lambda net: cn.query(net, net.variables), "1,048,576 joint states"),
        (lambda net: cn.query(net, ["c0", "c1"], states=[("h",)]), "one state for each of"),
        (lambda net: cn.query(net, ["c0", "c1"])["h", "x"], "no bounds for"),
        (lambda net: cn.mode(net, variables=["c0"]), "credalnet.decide"),
        (lambda net: cn.mode(coins(1, 0.5, 0.5), top=0), "top must be"),
        (lambda net: cn.mode(coins(1, 0.5, 0.5), top=2, solver="highs"), "cannot go with"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cn.CredalError, match=message):
        call(coins(20, 0.4, 0.6))
