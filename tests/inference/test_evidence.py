"""Likelihoods and labels are taken for what they are, and rare values keep their digits."""

import operator
import os
from itertools import product

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import credalnet as cn
from credalnet._parallel import run_batch
from credalnet.inference import derivatives, lower_expectation
from credalnet.learning import conservative_probability
from tests.inference import reference

WET = {"wet": {"yes": 0.8, "no": 0.2}}


@pytest.fixture
def rain():
    net = cn.CredalNetwork({"rain": ["yes", "no"], "wet": ["yes", "no"]}, {"wet": ["rain"]})
    net.set_table("rain", [0.2, 0.8])
    net.set_table("wet", [[0.9, 0.1], [0.3, 0.7]])
    return net


def test_derivatives_are_a_result_with_labelled_entries(rain):
    found = derivatives(rain, {"rain": "yes"}, {"wet": "yes"})
    slopes = found.to_frame().set_index("entry").loc["P(rain=yes)"]
    assert slopes.tolist() == pytest.approx([0.9 / 0.42] * 2)
    assert list(found.to_dict()) == ["value", "joint", "evidence"]


def test_every_query_takes_likelihoods(rain):
    event = {"rain": "yes"}
    values = [
        cn.probability(rain, event, WET).lower,
        cn.probability(rain, event, {"wet": pd.Series({"no": 1, "yes": 4})}).lower,
        cn.query(rain, "rain", WET)["yes"].upper,
        cn.marginals(rain, WET)["rain"]["yes"].upper,
        cn.expectation(rain, "rain", [1, 0], WET).lower,
        lower_expectation(rain, "rain", [1, 0], WET).guaranteed,
        cn.query_cases(rain, "rain", [{}, WET])[1]["yes"].lower,
        derivatives(rain, event, WET).value,
        conservative_probability(rain, event, WET, missing=[]).lower,
    ]
    assert values == pytest.approx([0.148 / 0.452] * len(values))
    assert list(cn.marginals(rain, WET)) == ["rain", "wet"]
    utility = {"cover": [3, 0], "leave": [0, 1]}
    assert cn.decide(rain, "rain", utility=utility).options == ("leave",)
    assert cn.decide(rain, "rain", WET, utility=utility).options == ("cover",)


def test_likelihoods_of_one_and_zero_observe_a_state(rain):
    bounds = cn.probability(rain, {"rain": "yes"}, {"wet": {"yes": 1.0, "no": 0.0}})
    assert bounds.lower == pytest.approx(3 / 7) and bounds.subject == "P(rain=yes | wet=yes)"


@given(st.integers(0, 10**6))
def test_interval_likelihoods_agree_with_enumeration(seed):
    case, rng = reference.random_case(seed, combinations_allowed=200), np.random.default_rng(seed)
    net = case.net
    targets, values, evidence = reference.random_question(net, seed)
    name = str(rng.choice(net.variables))
    ends = np.sort(rng.choice([0, 1e-9, 0.3, 1, 4], (len(net.states(name)), 2)))
    hard = reference.mask_of(net, {n: states for n, states in evidence.items() if n != name})
    joints, means = reference.joint_of(net, case.tables), []
    for corner in product(*ends):
        weight = hard * reference.spread(net, [name], np.array(corner))
        totals = joints @ weight.ravel()
        sums = joints @ (weight * reference.spread(net, targets, values)).ravel()
        means += list(sums[totals > 0] / totals[totals > 0])
    assume(means)
    evidence[name] = dict(zip(net.states(name), map(tuple, ends), strict=True))
    bounds = cn.expectation(net, targets, values, evidence)
    assert (bounds.lower, bounds.upper) == pytest.approx((min(means), max(means)), abs=2e-6)
    assert bounds.upper_witness.variables == net.variables
    check = cn.expectation(bounds.upper_witness, targets, values, bounds.upper_evidence)
    assert (check.lower, check.upper) == pytest.approx((bounds.attained_upper,) * 2, abs=1e-9)


@pytest.mark.parametrize(
    ("finding", "message"),
    [
        ({"yes": 0.8}, "lack 'no'"),
        ({"yes": -1, "no": 1}, "wet=yes must be a number"),
        ({"yes": (0.5, 0.2), "no": 1}, "wet=yes must be a number"),
        ({"yes": "much", "no": 1}, "wet=yes must be a number"),
        ({"yes": 0, "no": 0}, "are all 0"),
        (pd.Series([0.8, 0.2]), "states or likelihoods"),
    ],
)
def test_bad_likelihoods_are_refused(rain, finding, message):
    with pytest.raises(cn.CredalError, match=message):
        cn.query(rain, "rain", {"wet": finding})


def test_an_event_takes_no_likelihoods(rain):
    with pytest.raises(cn.ModelError, match="can only be evidence"):
        cn.probability(rain, WET)


def test_impossible_likelihoods_are_named_as_they_were_given(rain):
    rain.set_table("wet", [1, 0])
    with pytest.raises(cn.EvidenceError, match=r"wet ~ \{yes: 0, no: 0.5\}"):
        cn.query(rain, "rain", {"wet": {"yes": 0, "no": 0.5}})


def test_a_witness_outlives_an_edit_of_the_network(rain):
    bounds = cn.probability(rain, {"rain": "yes"}, WET)
    rain.set_table("rain", [1, 0])
    assert bounds.lower_witness.table("rain").tolist() == [0.2, 0.8]


def test_values_go_by_their_labels(rain):
    frame = pd.DataFrame([[0, 0], [0, 1]], index=["no", "yes"], columns=["no", "yes"])
    assert cn.expectation(rain, ["rain", "wet"], frame).lower == pytest.approx(0.18)
    with pytest.raises(cn.ModelError, match="not a set"):
        cn.expectation(rain, {"rain", "wet"}, frame)


def redundant_pumps(count):
    names = [f"pump{at}" for at in range(count)]
    net = cn.CredalNetwork(dict.fromkeys([*names, "top"], ("fail", "ok")), {"top": names})
    for name in names:
        net.set_intervals(name, [0.005, 0.98], [0.02, 0.995])
    net.set_table("top", [0, 1])
    net.set_table("top", [1, 0], dict.fromkeys(names, "fail"))
    return net


@pytest.mark.parametrize("tol", [1e-6, 1e-2])
def test_a_rare_expectation_has_three_digits(tol):
    bounds = cn.expectation(redundant_pumps(4), "top", [1, 0], tol=tol)
    assert bounds.exact
    assert (bounds.lower, bounds.upper) == pytest.approx((0.005**4, 0.02**4), rel=5e-4, abs=0)


def test_a_rare_bracket_without_three_digits_is_not_exact():
    net = redundant_pumps(4)
    assert not lower_expectation(net, "top", [1, 0], time_limit=0).exact
    assert not cn.query(net, "top", time_limit=0)["fail"].exact


def test_a_near_certainty_is_not_printed_as_one():
    assert "0.99999984" in str(cn.query(redundant_pumps(4), "top"))


@pytest.mark.parametrize("config", [{"backend": "multiprocessing"}, {"prefer": "processes"}])
def test_joblib_may_choose_processes(rain, config):
    with joblib.parallel_config(**config):
        results = cn.query_cases(rain, "rain", [{}, {"wet": "yes"}], n_jobs=2)
        assert os.getpid() not in run_batch(operator.call, [os.getpid] * 2, n_jobs=2)
    assert [each["yes"].upper for each in results] == pytest.approx([0.2, 3 / 7])


@pytest.mark.parametrize("finding", [None, float("nan"), 0.7])
def test_a_finding_that_is_no_state_gets_advice_and_no_guess(finding):
    with pytest.raises(cn.ModelError, match="leave out a variable that is not observed"):
        cn.query(cn.example("asia"), "lung", {"xray": finding})
