"""All marginals in one call."""

import math
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import credalnet as cn
from credalnet.inference import budget, posteriors
from tests.inference import reference
from tests.inference.posterior_checks import assert_agrees, chain


@given(st.integers(0, 10**6))
def test_marginals_agree_with_enumeration(seed):
    case = reference.random_case(seed, variables=4, combinations_allowed=100)
    *_, evidence = reference.random_question(case.net, seed)
    if case.extremes([], 1.0, evidence) is None:
        with pytest.raises(cn.EvidenceError):
            cn.marginals(case.net, evidence)
        return
    found = cn.marginals(case.net, evidence)
    assert tuple(found) == case.net.variables and found.exact and not found.skipped
    for posterior in found.values():
        assert_agrees(case, posterior, evidence)


@given(st.integers(0, 10**6))
def test_sketches_on_a_shared_plan_are_attained(seed):
    case = reference.random_case(seed, variables=4, combinations_allowed=100)
    *_, evidence = reference.random_question(case.net, seed)
    if case.extremes([], 1.0, evidence) is None:
        return
    with mock.patch.object(posteriors.TreePosteriors, "of", lambda *_: None):
        found = cn.marginals(case.net, evidence, sketch=True)
    for name, posterior in found.items():
        for indicator, bounds in zip(np.eye(len(posterior)), posterior.values(), strict=True):
            question = [name], indicator, evidence
            least, most = case.extremes(*question)
            assert bounds.lower <= least + 1e-12 and bounds.upper >= most - 1e-12
            reference.assert_compatible(bounds.lower_witness, case.net)
            value = reference.value_in(bounds.lower_witness, *question)
            assert value == pytest.approx(bounds.attained_lower, abs=1e-9)


def test_both_states_of_a_binary_variable_keep_their_small_digits():
    net = cn.CredalNetwork({"a": ["x", "y"], "b": ["x", "y"]}, {"b": ["a"]})
    net.set_table("b", [[1e-20, 1], [1, 3e-20]])
    posterior = cn.query(net, "b")
    assert [b.lower for b in posterior.values()] == pytest.approx([1e-20, 3e-20], rel=1e-3, abs=0)


def test_chosen_marginals_and_their_table():
    found = cn.marginals(cn.example("asia"), {"smoke": "no"}, variables=["lung", "smoke", "lung"])
    frame = found.to_frame()
    assert frame.index.tolist() == [(n, s) for n in ("lung", "smoke") for s in ("yes", "no")]
    assert frame["lower"].tolist() == pytest.approx([0.005, 0.985, 0, 1], abs=1e-6)
    assert "tub" not in found
    with pytest.raises(cn.ModelError, match="did you mean 'lung'"):
        found["lungs"]


def test_marginals_of_observed_variables_refuse_impossible_evidence():
    with pytest.raises(cn.EvidenceError):
        cn.marginals(cn.example("asia"), {"tub": "yes", "either": "no"}, variables="tub")


def test_variables_that_time_does_not_reach_are_vacuous():
    found = cn.marginals(chain(5), time_limit=0)
    assert list(found.skipped) == ["x1", "x2", "x3", "x4"] and not found.exact
    bounds = found["x4"]["a"]
    assert (bounds.lower, bounds.upper) == (0, 1) and math.isnan(bounds.attained_lower)
    assert "'x4': the time ran out" in str(found)


def test_a_variable_that_is_too_wide_does_not_lose_the_rest(monkeypatch):
    def solver(question, *rest, real=posteriors.solver_for):
        if question.targets == ["x1"]:
            raise cn.LimitError("too wide")
        return real(question, *rest)

    monkeypatch.setattr(posteriors, "solver_for", solver)
    monkeypatch.setattr(posteriors.TreePosteriors, "of", lambda *_: None)
    found = cn.marginals(chain(3))
    assert found.skipped == {"x1": "too wide"} and found["x2"].exact


def test_hard_tasks_share_the_time_evenly(monkeypatch):
    needs, now, longest = [99, 0.01, 99, 1.5, 0.01, 99], [0.0], {}
    monkeypatch.setattr(budget, "clock", lambda: now[0])

    def attempt(task, seconds):
        longest[task] = min(needs[task], seconds)
        now[0] += longest[task]
        return longest[task] == needs[task]

    budget.Budget(10.0).take_turns(range(6), attempt)
    assert now[0] == pytest.approx(10) and longest[3] == 1.5
    assert all(2 <= longest[task] < 2.7 for task in (0, 2, 5))


def test_bounds_that_are_not_exact_are_printed_outwards():
    bounds = cn.Bounds("P", 0.12345699, 0.65432101, 0.2, 0.6, False, (), ())
    assert str(bounds).splitlines()[2].split() == ["0.123456", "0.654322", "0.2", "0.6", "no"]


def test_a_state_that_is_ruled_out_has_the_bounds_zero():
    vacuous = cn.CredalNetwork({"a": ["x", "y", "z"]})
    assert cn.query(vacuous, "a", {"a": ["x", "y"]})["z"].upper == 0
    asia, seen = cn.example("asia"), {"either": "no"}
    assert cn.probability(asia, {"lung": "yes"}, seen).upper == 0
    assert cn.marginals(asia, seen)["lung"]["yes"].upper == 0
    assert cn.query(asia, "lung", seen)["no"].lower == 1


def test_attained_values_come_first_when_time_is_short(monkeypatch):
    monkeypatch.setattr("credalnet.inference.posteriors._SECONDS_TO_SKETCH", 1e9)
    monkeypatch.setattr("credalnet.inference.posteriors._SECONDS_TO_PROVE", 1e9)
    monkeypatch.setattr("credalnet.inference.budget.Budget.take_turns", lambda *_: None)
    asia = cn.example("asia")
    sketched, proved = cn.marginals(asia)["dysp"]["yes"], cn.query(asia, "dysp")["yes"]
    assert (sketched.lower, sketched.upper, sketched.exact) == (0, 1, False)
    assert sketched.attained_lower == pytest.approx(proved.attained_lower)
    assert sketched.attained_upper == pytest.approx(proved.attained_upper)


def test_a_table_of_linked_rows_does_not_spoil_the_sketches_of_other_variables():
    # Without the loop, the work that trees share would give the sketch.
    states = {"top": "ab", "side": "ab", "apart": "ab", "cause": "abcde", "effect": "abcde"}
    parents = {"side": ["top"], "apart": ["top", "side"], "effect": ["cause"]}
    net = cn.CredalNetwork({name: list(own) for name, own in states.items()}, parents)
    net.set_intervals("apart", 0.2, 0.8)
    for state in "abcd":
        entries = [net.p("effect", state, {"cause": cause}) for cause in "abcde"]
        net.constrain(*(entries[at] <= 2 * entries[at + 1] for at in range(4)))
    found = cn.marginals(net, variables=["apart", "effect"], sketch=True)["apart"]["a"]
    assert (found.attained_lower, found.attained_upper) == pytest.approx((0.2, 0.8))
