import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

import credalnet as cn
from credalnet.learning import chow_liu, sample
from credalnet.learning.trees import mutual_information, spanning_tree
from tests.learning.support import family_counts, joint, random_bayesian


@pytest.mark.parametrize("cells_for_sets", [0, np.inf])
@pytest.mark.parametrize("cases", [60, 64, 200])
def test_information_uses_the_cases_that_have_both_columns(cases, cells_for_sets, monkeypatch):
    monkeypatch.setattr("credalnet.learning.trees._CELLS_FOR_SETS", cells_for_sets)
    random = np.random.default_rng(cases)
    codes, classes = random.integers(-1, [2, 3, 4], (cases, 3)), random.integers(-1, 2, cases)
    found = mutual_information(codes, [2, 3, 4], classes)
    for i, j in itertools.combinations(range(3), 2):
        parts = [codes[(codes[:, [i, j]] >= 0).all(axis=1) & (classes == c)] for c in (0, 1)]
        scores = [mutual_info_score(part[:, i], part[:, j]) for part in parts]
        assert found[i, j] == pytest.approx(np.average(scores, weights=list(map(len, parts))))


@given(st.integers(0, 2**32), st.integers(1, 7))
def test_the_tree_has_the_greatest_gain(seed, count):
    gains = np.triu(np.random.default_rng(seed).integers(1, 4, (count, count)), 1).astype(float)
    gains += gains.T
    parents = spanning_tree(gains, root=count - 1)
    arcs = [(parent, child) for child, parent in enumerate(parents) if parent >= 0]
    assert parents[-1] == -1
    assert count == 1 or nx.is_arborescence(nx.DiGraph(arcs))
    best = nx.maximum_spanning_tree(nx.from_numpy_array(gains)).size("weight")
    assert sum(gains[arc] for arc in arcs) == best


@pytest.fixture(scope="module")
def chain():
    arcs = {"b": ["a"], "c": ["b"], "d": ["b"]}
    network = cn.CredalNetwork(dict.fromkeys("abcd", ("x", "y")), arcs)
    network.set_table("a", [0.5, 0.5])
    for name in "bcd":
        network.set_table(name, [[0.85, 0.15], [0.2, 0.8]])
    return sample(network, 3000, missing=0.1, seed=0)


def test_the_true_tree_is_found_from_any_root(chain):
    assert set(chow_liu(chain).graph().edges) == {("a", "b"), ("b", "c"), ("b", "d")}
    assert set(chow_liu(chain, root="c").graph().edges) == {("c", "b"), ("b", "a"), ("b", "d")}


def test_a_target_is_a_parent_of_all(chain):
    network = chow_liu(chain, "a")
    assert [network.parents(name) for name in "abcd"] == [(), ("a",), ("a", "b"), ("a", "b")]


def test_weights_stand_for_repeated_cases(chain):
    grouped = chain.value_counts(dropna=False).reset_index()
    assert chow_liu(grouped, weights="count").graph().edges == chow_liu(chain).graph().edges


def test_a_column_of_names_is_refused():
    with pytest.raises(cn.DataError, match="'id' has another value in every case"):
        chow_liu(pd.DataFrame({"id": range(30), "x": [0, 1] * 15}))


@pytest.mark.parametrize("seed", range(4))
def test_samples_follow_the_joint_distribution(seed):
    network = random_bayesian(np.random.default_rng(seed), zeros=0.3)
    frame = sample(network, 40_000, seed=seed)
    seen = np.zeros_like(truth := joint(network))
    np.add.at(seen, tuple(frame[name].cat.codes for name in frame), 1 / len(frame))
    assert np.abs(seen - truth).max() < 0.01
    assert not seen[truth == 0].any()
    assert frame.equals(sample(network, 40_000, seed=seed))


def test_a_credal_network_is_sampled_within_its_constraints():
    network = cn.CredalNetwork({"x": range(5)})
    network.constrain(network.p("x", "4") >= 0.7, network.p("x", "2") == 0)
    frame = sample(network, 5000, missing=0.2, seed=1)
    seen = family_counts(network, "x", frame.dropna().to_numpy().astype(int))
    assert seen[2] == 0
    assert seen[4] / seen.sum() > 0.68
    assert frame["x"].isna().mean() == pytest.approx(0.2, abs=0.02)
    with pytest.raises(cn.CredalError, match="whole number"):
        sample(network, 2.5)


def test_a_column_of_measurements_is_refused_unless_it_is_categorical():
    frame = pd.DataFrame({"age": [*range(30), 0, 1], "ill": [0, 1] * 16})
    with pytest.raises(cn.DataError, match="'age' has 30 values in 32 cases"):
        chow_liu(frame)
    assert len(chow_liu(frame.astype("category")).states("age")) == 30


def test_the_weights_cannot_be_the_target():
    with pytest.raises(cn.DataError, match="'n' cannot be the weights"):
        chow_liu(pd.DataFrame({"a": [0, 1], "n": [1, 2]}), "n", weights="n")
