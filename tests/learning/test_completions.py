import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import credalnet as cn
from credalnet.learning import learn_completions
from tests.learning.support import as_frame, filled, random_codes, random_graph

SMOKER = cn.CredalNetwork({"smoker": ["yes", "no"]})
ANSWERS = pd.DataFrame({"smoker": ["yes", "no", None], "n": [4, 2, 4]})


def ends(bounds):
    return bounds.lower, bounds.upper


def test_completions_are_tighter_than_rows():
    frame = pd.DataFrame({"A": [0, 0, 0, 1, 1, None, None], "B": [0, 0, 1, 1, 0, 1, 0]})
    graph = nx.DiGraph([("A", "B")])
    outer = cn.probability(cn.learn(graph, frame, s=0), {"B": "1"})
    assert_allclose(ends(outer), [0.273810, 0.595238], atol=2e-6)
    assert "Outer approximation" in str(outer)
    exact = learn_completions(graph, frame, s=0).probability({"B": "1"})
    assert_allclose(ends(exact), 3 / 7, atol=1e-6)
    assert exact.exact
    assert not exact.notes


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.sampled_from([0, 1]))
def test_queries_span_the_networks_of_all_filled_tables(seed, s):
    random = np.random.default_rng(seed)
    graph = random_graph(random)
    codes = random_codes(random, graph, 7, random.integers(4))
    codes[0, 2] = min(codes[0, 2], 0)
    each = []
    for complete in filled(graph, codes):
        if s or (complete[:, 2] == 0).any():
            network = cn.learn(graph, as_frame(graph, complete), s)
            each.append(ends(cn.probability(network, {"a": "0"}, {"c": "0"})))
    bounds = learn_completions(graph, as_frame(graph, codes), s).query("a", {"c": "0"})["0"]
    assert_allclose(ends(bounds), [np.min(each), np.max(each)], atol=3e-6)
    reached = cn.probability(bounds.upper_witness, {"a": "0"}, {"c": "0"})
    assert reached.attained_upper == pytest.approx(bounds.attained_upper)


def test_a_weight_stands_for_cases_that_are_filled_one_by_one():
    completions = learn_completions(SMOKER, ANSWERS, s=0, weights="n")
    shares = completions.to_frame().xs("P(smoker=yes)", level="entry")["lower"]
    assert_allclose(sorted(shares), [0.4, 0.5, 0.6, 0.7, 0.8])
    assert str(completions).startswith("5 networks")
    assert len(learn_completions(SMOKER, ANSWERS, missing_at_random=True).networks) == 1
    with pytest.raises(cn.DataError, match="whole weight"):
        learn_completions(SMOKER, ANSWERS, weights=[1, 1, 0.5])


def test_completions_that_clash_with_the_expert_are_left_out():
    expert = SMOKER.copy()
    expert.constrain(expert.p("smoker", "yes") <= 0.65)
    completions = learn_completions(expert, ANSWERS, s=0, weights="n")
    assert_allclose(ends(completions.probability({"smoker": "yes"})), [0.4, 0.6], atol=1e-6)
    expert.constrain(expert.p("smoker", "yes") <= 0.1)
    with pytest.raises(cn.ConflictError, match="every completion"):
        learn_completions(expert, ANSWERS, s=0, weights="n")


def test_too_many_completions_are_refused():
    graph = cn.CredalNetwork(dict.fromkeys("abcdefgh", range(4)))
    with pytest.raises(cn.LimitError, match="over 4,096 completions"):
        learn_completions(graph, as_frame(graph, np.full((1, 8), -1)))


def test_likelihood_evidence_ranges_over_the_completions():
    frame = pd.DataFrame({"A": [0, 0, 1, 1, None], "B": [0, 1, 1, 1, 0]})
    completions = learn_completions(nx.DiGraph([("A", "B")]), frame, s=0)
    # With the likelihoods (1, r) of B, the odds of A=0 are (2 + r) : 2r or (1 + r) : (1 + 2r).
    evidence = {"B": {"0": 1, "1": (0.25, 0.5)}}
    for bounds in (
        completions.probability({"A": "0"}, evidence),
        completions.query("A", evidence)["0"],
    ):
        assert (bounds.lower, bounds.upper) == pytest.approx((1.5 / 3.5, 2.25 / 2.75))
        assert bounds.exact and bounds.upper_evidence == {"B": {"0": 1, "1": 0.25}}
    tables = completions.to_dict()["completions"]
    assert sorted(each["A"]["lower"][0] for each in tables) == [0.4, 0.6]


def test_a_joint_posterior_ranges_over_the_completions():
    frame = pd.DataFrame({"A": [0, 0, 1, None], "B": [0, 1, 1, 1]})
    completions = learn_completions(nx.DiGraph([("A", "B")]), frame, s=0)
    bounds = completions.query(["A", "B"])["0", "1"]
    assert (bounds.lower, bounds.upper) == pytest.approx((1 / 4, 2 / 4))
