"""Cutting columns of numbers, and the note on gaps that swamp a table."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import credalnet as cn
from credalnet.learning import chow_liu

ARC = nx.DiGraph([("age", "ill")])
AGES = np.arange(60) + 0.5
FRAME = pd.DataFrame({"age": AGES, "ill": np.where(AGES > 45, "yes", "no")})


@pytest.mark.parametrize(
    ("discretize", "cuts"),
    [(True, [20, 40]), (4, [15, 30, 45]), ({"Age": 2}, [30]), ({"age": [0.5, 50]}, [0.5, 50])],
)
@pytest.mark.parametrize("kind", [float, str])
def test_cutting_is_learning_from_the_intervals(discretize, cuts, kind):
    frame = FRAME.astype({"age": kind}).mask(np.eye(60, 2, 1, bool))
    learnt = cn.learn(ARC, frame, discretize=discretize)
    binned = frame.assign(age=pd.cut(AGES, [-np.inf, *cuts, np.inf]))
    assert learnt.states("age")[0] == f"(-inf, {cuts[0]}]"
    np.testing.assert_array_equal(learnt.intervals("ill"), cn.learn(ARC, binned).intervals("ill"))


def test_weights_move_the_cuts():
    learnt = cn.learn(ARC, FRAME, weights=np.where(AGES < 10, 5, 1), discretize=2)
    assert learnt.states("age") == ("(-inf, 10]", "(10, inf]")


def test_a_tree_cuts_where_its_target_changes_and_then_takes_numbers():
    tree = chow_liu(FRAME, "ill", discretize=True)
    assert tree.states("age") == ("(-inf, 45]", "(45, inf]")
    network = cn.learn(tree, FRAME)
    young, old = cn.decide_cases(network, "ill", pd.DataFrame({"age": [45.0, 45.1]}))
    assert (young.options, old.options) == (("no",), ("yes",))
    with pytest.raises(cn.DataError, match="declares other states"):
        cn.learn(tree, FRAME, discretize={"age": [10]})


@pytest.mark.parametrize(
    ("discretize", "message"),
    [
        ({"ill": 2}, "'no' is not a number"),
        ({"age": [3, 2]}, "rising cuts"),
        ({"age": 1}, "from 2 to"),
        ({"ago": 2}, "'ago'"),
        ("auto", "`discretize` must be"),
    ],
)
def test_bad_ways_to_cut_are_named(discretize, message):
    with pytest.raises(cn.DataError, match=message):
        cn.learn(ARC, FRAME, discretize=discretize)


def test_the_columns_whose_gaps_swamp_a_table_are_named():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 2, (400, 3)), columns=["income", "town", "loan"])
    frame = frame.mask(rng.random(frame.shape) < [0.6, 0.01, 0.01])
    graph = nx.DiGraph([("income", "loan"), ("town", "loan")])
    note = cn.learn(graph, frame).notes[-1]
    assert note.startswith("Gaps in 'income' (") and "'loan' nearly" in note and "town" not in note
    assert not any("vacuous" in n for n in cn.learn(graph, frame, missing_at_random="income").notes)
