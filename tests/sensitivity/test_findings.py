"""What a conclusion rests on: its findings, and the entries of a credal network."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.sensitivity import finding_sensitivity, parameter_sensitivity
from credalnet.sensitivity.entries import ranges
from tests.inference.reference import (
    assert_compatible,
    joint_posteriors,
    random_case,
    random_question,
)

seeds = st.integers(0, 10**6)


@settings(max_examples=30)
@given(seed=seeds, threshold=st.sampled_from([None, None, 0.2137]))
def test_each_variation_agrees_with_enumeration(seed, threshold):
    case = random_case(seed, variables=4, combinations_allowed=100)
    targets, _, evidence = random_question(case.net, seed)
    evidence = {name: seen for name, seen in evidence.items() if name not in targets}
    if not evidence or not len(joint_posteriors(case, targets, evidence)):
        return
    states = list(product(*map(case.net.states, targets)))
    result = finding_sensitivity(case.net, targets, evidence, threshold=threshold, time_limit=None)
    own = states.index(result.state)

    def conclusion(truth):
        if threshold:
            return {"above" if value > threshold else "below" for value in truth[:, own]}
        beaten = (truth[:, :, None] - truth[:, None]).min(axis=0).max(axis=0) > 1e-9
        return {state for state, is_beaten in zip(states, beaten, strict=True) if not is_beaten}

    assert result.exact
    assert set(result.options) == conclusion(joint_posteriors(case, targets, evidence))
    assert {each.finding for each in result if each.changed_to is None} == set(evidence)
    for each in result:
        changed = {**evidence, each.finding: each.changed_to or case.net.states(each.finding)}
        if not len(truth := joint_posteriors(case, targets, changed)):
            assert (each.bounds, each.survives) == (None, None)
            continue
        extremes = truth[:, own].min(), truth[:, own].max()
        assert (each.bounds.lower, each.bounds.upper) == pytest.approx(extremes, abs=2e-4)
        assert set(each.options) == conclusion(truth)
        assert each.survives == (set(each.options) == set(result.options))
    assert len(result.to_frame()) == len(json.loads(json.dumps(result.to_dict()))["findings"])


def two_tests():
    net = cn.CredalNetwork({"ill": ["yes", "no"]})
    net.set_table("ill", [0.2, 0.8])
    for name, hit in (("sharp", 0.9), ("blunt", 0.6)):
        net.add_variable(name, ["+", "-"], ["ill"])
        net.set_table(name, [[hit, 1 - hit], [1 - hit, hit]])
    return net


def test_a_decisive_finding_is_named_and_comes_first():
    result = finding_sensitivity(two_tests(), "ill", {"blunt": {"+": 0.9, "-": 0.1}, "sharp": "+"})
    assert (result.state, result.options, result.decisive) == ("yes", ("yes",), ("sharp",))
    assert [(each.finding, each.changed_to) for each in result[:2]] == [
        ("sharp", "-"),
        ("sharp", None),
    ]
    assert len(result) == 5
    assert "changes without any one of: 'sharp'" in str(result)


def test_without_time_nothing_is_claimed():
    net = cn.contaminate(two_tests(), 0.01)
    result = finding_sensitivity(net, "ill", {"sharp": "+", "blunt": "+"}, time_limit=0)
    assert not result.exact
    assert not any(each.survives for each in result)
    assert "No single finding" not in str(result)
    with pytest.raises(cn.ModelError, match="no finding to vary"):
        finding_sensitivity(net, "ill", {})


@settings(max_examples=30)
@given(seed=seeds)
def test_a_credal_tornado_moves_between_compatible_networks(seed):
    case = random_case(seed, variables=4, combinations_allowed=100)
    (target, *_), _, evidence = random_question(case.net, seed)
    if case.net.is_precise or not len(truth := joint_posteriors(case, [target], evidence)):
        return
    event, sets = {target: "a"}, case.net.snapshot()
    analysis = parameter_sensitivity(case.net, event, evidence)
    for bar in analysis.tornado():
        assert truth[:, 0].min() - 1e-7 <= min(bar.at_low, bar.at_high)
        assert max(bar.at_low, bar.at_high) <= truth[:, 0].max() + 1e-7
    for entry, direction in product(range(0, len(sets.centre), 3), (-1, 1)):
        flat = ranges._moved(sets, analysis._slopes, entry, direction)
        assert flat[entry] == pytest.approx(
            (sets.lower, sets.upper)[direction > 0][entry], abs=1e-7
        )
        assert_compatible(cn.CredalNetwork.from_arrays(sets, flat, flat), case.net)


def test_an_entry_that_is_idle_at_the_centre_is_still_ranked():
    net = cn.CredalNetwork({"a": ["x", "y"], "b": ["x", "y"]}, {"b": ["a"]})
    net.set_intervals("a", [0.1, 0.1], [0.9, 0.9])
    net.set_intervals("b", [[0.4, 0.4], [0.2, 0.2]], [[0.6, 0.6], [0.8, 0.8]])
    analysis = parameter_sensitivity(net, {"b": "x"})
    assert analysis.derivative("a") == pytest.approx([0, 0])
    swings = {bar.entry: abs(bar.at_high - bar.at_low) for bar in analysis.tornado()}
    assert swings == pytest.approx({"P(b=x | a=y)": 0.54, "P(a=x)": 0.16, "P(b=x | a=x)": 0.1})
    assert np.all(np.diff(list(swings.values())) < 0)
    assert "own ranges" in str(analysis)
    with pytest.raises(cn.ModelError, match="ranges of their own"):
        analysis.tornado(0.1)
    with pytest.raises(cn.ModelError, match="need a precise network"):
        analysis.smallest_changes(at_most=0.3)


def test_a_decision_that_gave_up_early_gets_the_time_that_is_left(monkeypatch):
    def impatient(*arguments, time_limit):
        decision = decide(*arguments)
        return decision if time_limit > 100 else replace(decision, undecided=decision.options)

    decide = cn.inference.decide
    monkeypatch.setattr(cn.inference, "decide", impatient)
    assert finding_sensitivity(cn.example("asia"), "lung", {"xray": "yes"}, time_limit=1000).exact


def test_a_short_turn_does_not_replace_the_bounds_of_a_longer_one(monkeypatch):
    seen, limits = {"smoke": "yes", "xray": "yes"}, []

    def never_exact(network, event, evidence, time_limit, tol):
        limits.extend([time_limit] if evidence == seen else [])
        return replace(probability(network, event, evidence), exact=False)

    probability = cn.probability
    monkeypatch.setattr(cn.inference, "probability", never_exact)
    finding_sensitivity(cn.example("asia"), "lung", seen, threshold=0.5, time_limit=1e6)
    assert min(limits) == limits[0]
