"""What to observe next, against the textbook formula in many networks."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.inference.budget import Budget
from tests.diagrams import oil, vague_oil
from tests.inference.reference import (
    KINDS,
    assert_compatible,
    joint_of,
    mask_of,
    random_case,
    random_question,
    spread,
)
from tests.inference.statement_reference import Model

seeds = st.integers(0, 10**6)


def gains_in(net, joints, targets, table, evidence, name):
    """P(outcome) times each action's expected utility, shape (networks, actions, outcomes)."""
    joints = joints * mask_of(net, evidence).ravel()
    joints = joints[joints.any(axis=1)]
    outcomes = np.array([mask_of(net, {name: state}).ravel() for state in net.states(name)])
    utilities = np.array([spread(net, targets, row).ravel() for row in table])
    return np.einsum("nj,aj,xj->nax", joints / joints.sum(1, keepdims=True), utilities, outcomes)


def values_of(gains):
    return gains.max(axis=1).sum(axis=1) - gains.sum(axis=2).max(axis=1)


def joint_in(net):
    return joint_of(net, {name: [net.table(name)] for name in net.variables})


def many_joints(case, rng, count=150):
    """Every extreme network, and some inside the sets: between two of them, or among all."""
    inner = []
    for at in range(count):
        tables, share = {}, rng.random()
        for name, options in case.tables.items():
            first, second = (options[i] for i in rng.integers(len(options), size=2))
            weight = share if at % 2 else rng.choice([0, rng.random()])
            tables[name] = [weight * first + (1 - weight) * second]
        inner.append(joint_of(case.net, tables))
    return np.vstack([joint_of(case.net, case.tables), *inner])


def check(case, seed, **limits):
    net, rng = case.net, np.random.default_rng(seed)
    targets, values, evidence = random_question(net, seed)
    assume(case.extremes(targets, values, evidence))
    table, utility = np.eye(values.size).reshape(-1, *values.shape), None
    if rng.random() < 0.7:
        table = rng.integers(-3, 4, (rng.integers(1, 5), *values.shape)).astype(float)
        utility = {f"act {at}": row for at, row in enumerate(table)}
    options = list(utility or cn.query(net, targets, time_limit=0))
    names = [name for name in net.variables if len(set(evidence.get(name, "ab"))) > 1]
    found = cn.what_to_observe(net, targets, evidence, utility=utility, candidates=names, **limits)
    joints = many_joints(case, rng)
    for name, each in found.items():

        def gains(joints, name=name):
            return gains_in(net, joints, targets, table, evidence, name)

        seen, value = values_of(gains(joints)), each.value
        assert 0 <= value.lower <= seen.min() + 1e-10 and seen.max() <= value.upper + 1e-10
        if name in found.skipped:
            continue
        ends = [(value.lower_witness, value.attained_lower)]
        for witness, attained in [*ends, (value.upper_witness, value.attained_upper)]:
            assert_compatible(witness, net)
            assert values_of(gains(joint_in(witness)))[0] == pytest.approx(attained, abs=1e-10)
        if value.exact:
            assert (
                max(value.attained_lower - value.lower, value.upper - value.attained_upper) <= 1e-3
            )
        if each.can_change:
            assert_compatible(each.witness, net)
            (own,) = gains(joint_in(each.witness))
            before, after = options.index(each.before), options.index(each.after)
            outcome = net.states(name).index(each.outcome)
            assert own[before].sum() >= own.sum(axis=1).max() - 1e-7
            assert own[after, outcome] > own[before, outcome]
        elif each.can_change is False:
            assert seen.max() <= 1e-10 and value.upper <= 1e-7
    return found


@settings(max_examples=40)
@given(seeds)
def test_values_and_verdicts_hold_in_every_network(seed):
    check(random_case(seed, combinations_allowed=300), seed, tol=1e-3, time_limit=0.4)


@settings(max_examples=15)
@given(seeds, st.sampled_from([0, 0.003, 0.02]))
def test_tiny_entries_and_short_time_leave_the_answers_true(seed, seconds):
    check(random_case(seed, [*KINDS, "tiny"], 4, 300), seed, tol=1e-3, time_limit=seconds)


@settings(max_examples=25)
@given(seeds)
def test_a_precise_network_gives_the_textbook_number(seed):
    assert check(random_case(seed, ["precise"]), seed, time_limit=None).exact


def check_stated(seed, seconds):
    model = Model(seed)
    net, (target, _, evidence) = model.net, (question := model.question())
    table = model.rng.integers(-3, 4, (3, len(net.states(target))))
    try:
        utility = dict(zip("uvw", table, strict=True))
        found = cn.what_to_observe(net, target, evidence, utility=utility, time_limit=seconds)
    except (cn.ConflictError, cn.EvidenceError, cn.LimitError):
        return {}
    count = sum(bounds[:, 0].size for bounds in model.bounds.values())
    tables = model._tables(model.rng.uniform(-0.3, 1.3, (3000, count)).clip(0, 1))
    tables = {name: np.vstack([each, model.hidden[name]]) for name, each in tables.items()}
    is_clean = np.all([((t == 0) | (t > 1e-12)).all(1) for t in tables.values()], 0)
    joints = model.joint(tables)[(model.judge(tables, question)[1].min(0) >= -1e-12) & is_clean]
    for name in found.keys() - found.skipped.keys():
        value = found[name].value
        seen = values_of(gains_in(net, joints, [target], table, evidence, name))
        assert ((value.lower - 1e-8 <= seen) & (seen <= value.upper + 1e-8)).all()
        ends = [value.attained_lower, value.attained_upper]
        for witness, end in zip([value.lower_witness, value.upper_witness], ends, strict=True):
            assert not np.isnan(model.check_witness(witness, question))
            own = gains_in(net, joint_in(witness), [target], table, evidence, name)
            assert values_of(own)[0] == pytest.approx(end, abs=1e-9)
    return found


@settings(max_examples=10)
@given(seeds)
def test_statements_on_events_are_honoured(seed):
    check_stated(seed, 0.3)


@settings(max_examples=15)
@given(seeds)
def test_what_is_known_of_one_candidate_bounds_those_behind_it(seed):
    """Every other candidate gets no turn, so only a go-between can sharpen its bound."""

    def some_turns(budget, names, attempt):
        for name in names[seed % 2 :: 2]:
            attempt(name, 0.1)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Budget, "take_turns", some_turns)
        check(random_case(seed, combinations_allowed=300), seed, tol=1e-3)
        chain = cn.CredalNetwork(dict.fromkeys("abc", ("y", "n")), {"b": ["a"], "c": ["b"]})
        for name in "abc":
            chain.set_intervals(name, 0.45, 0.55)
        found = cn.what_to_observe(chain, "a", candidates=["c", "b"][:: 1 if seed % 2 else -1])
    assert "c" in found.skipped and found["c"].value.upper == found["b"].value.upper


def test_a_statement_on_an_event_can_settle_the_verdict():
    net = clinic((0, 1))
    net.constrain(net.p({"test": "+"}).between(0.26, 0.34))
    found = cn.what_to_observe(net, "ill", time_limit=None)
    assert found.exact and found["hint"].can_change is False
    assert (found["test"].value.lower, found["test"].value.upper) == pytest.approx((0.1, 0.2), 1e-4)


def clinic(prior=(0.2, 0.3)):
    names = {"ill": ["yes", "no"], "test": ["+", "-"], "hint": ["+", "-"], "coin": ["h", "t"]}
    net = cn.CredalNetwork(names, {"test": ["ill"], "hint": ["ill"]})
    net.set_intervals("ill", *prior)
    net.set_table("test", [[0.9, 0.1], [0.1, 0.9]])
    net.set_table("hint", [[0.6, 0.4], [0.5, 0.5]])
    return net


def test_the_greatest_value_lies_where_two_actions_tie():
    found = cn.what_to_observe(clinic((0.2, 0.7)), "ill", time_limit=None)
    assert found.exact and list(found) == ["test", "hint", "coin"]
    assert [each.can_change for each in found.values()] == [True, True, False]
    value = found["test"].value
    assert (value.lower, value.upper) == pytest.approx((0.1, 0.4), abs=2e-6)
    assert value.upper_witness.table("ill")[0] == pytest.approx(0.5, abs=1e-5)


def test_the_least_value_lies_where_the_test_says_nothing():
    net = clinic((0.5, 0.5))
    net.set_vertices("test", [[0.1, 0.9], [0.9, 0.1]], {"ill": "yes"})
    net.set_table("test", [0.6, 0.4], {"ill": "no"})
    value = cn.what_to_observe(net, "ill", candidates="test", time_limit=None)["test"].value
    assert value.exact and (value.lower, value.upper) == pytest.approx((0, 0.25), abs=2e-6)
    assert value.lower_witness.table("test")[0, 0] == pytest.approx(0.6, abs=1e-5)


def test_a_shared_parameter_is_one_number_in_both_terms():
    net = clinic((0.5, 0.5))
    error = net.add_parameter("error", 0.2, 0.7)
    net.set_table("test", [[1 - error, error], [error, 1 - error]])
    value = cn.what_to_observe(net, "ill", candidates="test", time_limit=None)["test"].value
    assert value.exact and (value.lower, value.upper) == pytest.approx((0, 0.3), abs=2e-6)
    assert value.lower_witness.table("test").ravel() == pytest.approx([0.5] * 4, abs=1e-5)


def test_a_very_rare_outcome_can_change_the_decision():
    net = clinic()
    net.set_table("hint", [[1e-30, 1], [0, 1]])
    hint = cn.what_to_observe(net, "ill", time_limit=None)["hint"]
    assert (hint.can_change, hint.outcome, hint.before, hint.after) == (True, "+", "no", "yes")
    assert hint.value.upper < 1e-6


def test_actions_that_tie_change_nothing():
    utility = {"wait": [-1, 1], "rest": [-1, 1], "treat": [1, -1]}
    hint = cn.what_to_observe(clinic(), "ill", utility=utility, time_limit=None)["hint"]
    assert hint.can_change is False and hint.value.exact and hint.value.upper < 1e-8


def test_costs_order_the_candidates_and_the_target_is_perfect_information():
    costs = {"ill": 0.5, "test": 0.05, "hint": 0.01}
    found = cn.what_to_observe(clinic(), "ill", candidates=costs, time_limit=None)
    assert list(found) == ["test", "hint", "ill"]
    nets = [(each.net_value.lower, each.net_value.upper) for each in found.values()]
    np.testing.assert_allclose(nets, [(0.05, 0.15), (-0.01, -0.01), (-0.3, -0.2)], atol=2e-6)
    assert found.to_frame().loc["test", "outcome"] == "+" and "less the cost" in str(found["hint"])
    document = json.loads(json.dumps(pickle.loads(pickle.dumps(found)).to_dict()))
    assert [each["can_change"] for each in document["candidates"]] == [True, False, True]


@pytest.mark.parametrize("prior", [(0.25, 0.25), (0.2, 0.3)])
def test_a_variable_with_a_likelihood_is_still_a_candidate(prior):
    evidence = {"test": {"+": 0.6, "-": (0.2, 0.3) if prior[0] < 0.25 else 0.3}, "coin": "h"}
    found = cn.what_to_observe(clinic(prior), "ill", evidence, time_limit=None)
    assert set(found) == {"test", "hint"}
    value = found["test"].value
    ill, weights = value.upper_witness.table("ill"), value.upper_evidence["test"].values()
    joint = ill[:, None] * clinic().table("test") * list(weights)
    expected = (joint.max(axis=0).sum() - joint.sum(axis=1).max()) / joint.sum()
    assert value.attained_upper == pytest.approx(expected)


def test_no_time_skips_and_progress_counts():
    found = cn.what_to_observe(clinic(), "ill", time_limit=0)
    assert set(found.skipped) == set(found) and "the time ran out" in str(found)
    assert found["test"].can_change is None and found["test"].value.upper >= 0.2
    calls = []
    cn.what_to_observe(clinic(), "ill", time_limit=None, progress=lambda *c: calls.append(c))
    assert calls[-1] == (3, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"candidates": ["tset"]}, "did you mean 'test'"),
        ({"candidates": {"test": -1}}, "the cost of 'test' must be"),
        ({"candidates": {"test": float("inf")}}, "the cost of 'test' must be"),
        ({"candidates": "test", "evidence": {"test": "+"}}, "'test' is known already"),
        ({"evidence": {"hint": "+"}, "candidates": []}, "probability 0"),
        ({"utility": {"treat": [1]}}, "the utility of 'treat'"),
    ],
)
def test_refusals(arguments, message):
    net = clinic()
    net.set_table("hint", [0, 1])
    with pytest.raises(cn.CredalError, match=message):
        cn.what_to_observe(net, "ill", **arguments)


def test_too_many_diagnoses_are_refused():
    net = cn.CredalNetwork({f"x{at}": ["a", "b"] for at in range(12)})
    with pytest.raises(cn.LimitError, match="2,048 diagnoses"):
        cn.what_to_observe(net, net.variables[:11])


def treatment(rng, width=0.0, shares=None):
    """Two decisions in turn. With `shares`, each uncertain number lies that far into its range."""

    def number(low, scale=1.0):
        ends = low, low + width * scale
        return (
            ends if shares is None else low + shares.choice([0, 1, shares.random()]) * width * scale
        )

    def rows(count):
        return [[number(rng.choice([0, *rng.uniform(0, 0.8, 4)])), None] for _ in range(count)]

    net = cn.CredalNetwork(
        {name: ["y", "n"] for name in ("ill", "sign", "test")}, {"sign": ["ill"], "test": ["ill"]}
    )
    net.add_decision("treat", ["y", "n"], ["sign"] * int(rng.integers(2)))
    net.add_variable("well", ["y", "n"], ["ill", "treat"])
    net.add_decision("operate", ["y", "n"], ["well"])
    for name in ("ill", "sign", "test", "well"):
        variable = net.variable(name)
        for at, row in enumerate(rows(variable.row_count)):
            net.set_table(name, row, variable.given(at))
    net.add_utility("bill", ["treat"], [number(-float(rng.integers(3)), 5), 0])
    net.add_utility("health", ["operate", "ill"], rng.integers(-9, 9, (2, 2)))
    net.add_utility("comfort", ["well"], [int(rng.integers(9)), 0])
    return net


def value_by_policies(net, name):
    """Solve a precise diagram after each outcome, and before."""
    chances = {state: each.lower for state, each in cn.query(net, name).items() if each.lower}
    informed = sum(p * cn.best_policy(net, {name: s}).utility.lower for s, p in chances.items())
    return informed - cn.best_policy(net).utility.lower


@settings(max_examples=8)
@given(seeds, st.sampled_from([0.0, 0.1]))
def test_a_diagram_s_values_are_those_of_solving_it_twice(seed, width):
    net = treatment(np.random.default_rng(seed), width)
    found = cn.what_to_observe(net, "treat", candidates=["ill", "test"], tol=1e-2, time_limit=1)
    for name in found.keys() - found.skipped.keys():
        value = found[name].value
        assert value_by_policies(value.lower_witness, name) == pytest.approx(
            value.attained_lower, abs=1e-7
        )
        assert value_by_policies(value.upper_witness, name) == pytest.approx(
            value.attained_upper, abs=1e-7
        )
        for shares in map(np.random.default_rng, range(3)):
            member = treatment(np.random.default_rng(seed), width, shares)
            assert value.lower - 1e-7 <= value_by_policies(member, name) <= value.upper + 1e-7


@pytest.mark.parametrize("extreme", [-1e8, 1e8, -1e14])
def test_an_extreme_utility_hides_no_change_in_a_diagram(extreme):
    net = cn.CredalNetwork(
        {"ill": ["y", "n"], "test": ["+", "-"], "freak": ["y", "n"]}, {"test": ["ill"]}
    )
    net.set_table("ill", [(0.2, 0.3), None])
    net.set_table("test", [[0.9, 0.1], [0.1, 0.9]])
    net.set_table("freak", [1 / abs(extreme), None])
    net.add_decision("guess", ["y", "n"])
    net.add_utility("reward", ["guess", "ill"], np.eye(2) / 4)
    net.add_utility("fate", ["freak"], [extreme, 0])
    if abs(extreme) > 1e8:
        with pytest.raises(cn.LimitError, match="make the extreme ones smaller"):
            cn.what_to_observe(net, "guess")
        return
    found = cn.what_to_observe(net, "guess", candidates="test", tol=1e-3, time_limit=None)["test"]
    assert found.can_change
    assert (found.value.lower, found.value.upper) == pytest.approx((0.025, 0.05), abs=1e-3)
    assert value_by_policies(found.value.upper_witness, "test") == pytest.approx(0.05, abs=1e-3)


def test_the_wildcatter():
    found = cn.what_to_observe(oil(), "test", time_limit=None)
    values = {name: each.value.lower for name, each in found.items()}
    assert values == pytest.approx({"oil": 32.5, "seismic": 10})
    assert found["oil"].before == cn.best_policy(oil()).policy and "test=no" in str(found)
    json.dumps(found.to_dict())
    seen = {"test": "yes", "result": "open"}
    later = cn.what_to_observe(vague_oil(), "drill", seen, tol=1e-3, time_limit=None)
    assert (later["oil"].outcome, later["oil"].before, later["oil"].after) == ("dry", "yes", "no")
    assert later["seismic"].can_change is False and later.exact


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "drill"}, "'drill' comes after the decision 'test'"),
        ({"target": "test", "evidence": {"test": "no"}}, "taken already"),
        ({"target": "test", "candidates": "result"}, "'result' comes after the decision 'test'"),
        ({"target": "drill", "evidence": {"test": "no"}, "candidates": "result"}, "anyway"),
        ({"target": ["test", "oil"]}, "only target"),
    ],
)
def test_refusals_in_a_diagram(arguments, message):
    with pytest.raises(cn.ModelError, match=message):
        cn.what_to_observe(oil(), **arguments)


def test_a_candidate_that_is_too_wide_does_not_lose_the_rest():
    net = clinic()
    causes = {f"cause {at}": ["a", "b"] for at in range(12)}
    for name, states in causes.items():
        net.add_variable(name, states, ["ill"])
    net.add_variable("wide", ["a", "b"], list(causes))
    found = cn.what_to_observe(net, "ill", candidates=["wide", "test"], memory_limit=5e4)
    assert "too wide" in found.skipped["wide"] and found["wide"].value.upper >= 0.3
    assert list(found) == ["test", "wide"] and found["test"].can_change
