"""Likelihood evidence in the mode and its analyses, against enumeration."""

import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import credalnet as cn
from credalnet.sensitivity import map_robustness, map_robustness_cases, mode_stability
from tests.sensitivity import enumeration as brute

seeds = st.integers(0, 2**32)
perturbations = st.sampled_from(["multiplicative", "additive", "contamination"])
each_model = pytest.mark.parametrize("make", [brute.random_field, brute.random_network])


def random_likelihoods(rng, model, width):
    name = str(rng.choice(model.variables))
    lower = 10.0 ** -rng.choice([0, 20]) * rng.uniform(0.1, 0.5, len(model.states(name)))
    return {
        name: {
            state: (low, low * (1 + width)) if width else low
            for state, low in zip(model.states(name), lower, strict=True)
        }
    }


def along(model, name, values):
    """Shape a number for each state of a variable to multiply the joint table."""
    return np.reshape(list(values), [-1 if each == name else 1 for each in model.variables])


def is_only_mode(model, evidence, mode, tables):
    ((name, likelihoods),) = evidence.items()
    joints = brute.joint(model, {}, tables)
    for corner in itertools.product(*map(np.atleast_1d, likelihoods.values())):
        weights = joints * along(model, name, corner)
        own = weights[(slice(None), *brute.position(model, mode))].copy()
        weights[(slice(None), *brute.position(model, mode))] = 0
        rival = weights.reshape(len(own), -1).max(axis=1)
        if ((rival > 0) & (rival >= own * (1 - 1e-10))).any():
            return False
    return True


def check_witness(model, evidence, result):
    ((name, chosen),) = result.witness_evidence.items()
    assert result.witness.variables == model.variables
    assert list(brute.scopes(result.witness)) == list(brute.scopes(model))
    for state, stated in evidence[name].items():
        assert np.min(stated) * (1 - 1e-12) <= chosen[state] <= np.max(stated) * (1 + 1e-12)
    weights = brute.joint(result.witness) * along(model, name, chosen.values())
    own, rival = (weights[brute.position(model, x)] for x in (result.mode, result.challenger))
    assert rival > 0 and rival >= own * (1 - 1e-8)


@each_model
@given(seed=seeds)
def test_the_mode_weighs_each_state_by_its_likelihood(make, seed):
    rng = np.random.default_rng(seed)
    model = make(rng)
    evidence = random_likelihoods(rng, model, 0)
    ((name, likelihoods),) = evidence.items()
    weights = brute.joint(model) * along(model, name, likelihoods.values())
    if weights.any():
        found = cn.mode(model, evidence)
        assert tuple(found) == model.variables
        assert found.log_value == pytest.approx(math.log(weights.max()))
        assert math.isclose(weights[brute.position(model, found)], weights.max())


@each_model
@given(seed=seeds, perturbation=perturbations, width=st.sampled_from([0, 0.05, 1]))
def test_epsilon_and_stability_hold_for_all_the_likelihoods(make, seed, perturbation, width):
    rng = np.random.default_rng(seed)
    model = make(rng)
    if not brute.joint(model).any():
        return
    evidence = random_likelihoods(rng, model, width)
    result = map_robustness(model, evidence, perturbation)

    def holds_at(epsilon):
        tables = brute.perturbed_vertices(model, epsilon, perturbation, None, None)
        return is_only_mode(model, evidence, result.mode, tables)

    assert result.exact and tuple(result.mode) == model.variables and not result.observed
    assert result.tied or holds_at(result.epsilon * (1 - 1e-6))
    stability = mode_stability(model, evidence)
    assert stability.stable == holds_at(0) == (not result.tied)
    if result.challenger is not None:
        assert not holds_at(result.epsilon * (1 + 1e-7))
        check_witness(model, evidence, result)
    if not stability.stable:
        check_witness(model, evidence, stability)


def test_cases_and_scores_take_likelihoods():
    net = brute.clinic()
    cases = [{"xray": {"yes": 0.9, "no": 0.1}}, {"xray": "yes"}, {"xray": {"yes": (0, 1), "no": 1}}]
    results = map_robustness_cases(net, cases, n_jobs=2)
    assert [each.epsilon for each in results] == [map_robustness(net, c).epsilon for c in cases]
    assert set(results[0].scores()) == set(net.variables)
    document = json.loads(json.dumps(results.to_dict(), allow_nan=False))
    assert document["cases"][1]["robustness"]["observed"] == ["xray"]


def test_an_answer_about_one_distribution_refuses_intervals():
    net, evidence = brute.clinic(), {"xray": {"yes": (0.1, 0.2), "no": 0.9}}
    for call in (lambda: cn.mode(net, evidence), map_robustness(net, evidence).scores):
        with pytest.raises(cn.ModelError, match="those of 'xray' are intervals"):
            call()
