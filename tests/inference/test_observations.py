"""What to observe next, against the textbook formula in many networks."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import credalnet as cn
from tests.inference.reference import (
    KINDS,
    assert_compatible,
    joint_of,
    mask_of,
    random_case,
    random_question,
    spread,
)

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
