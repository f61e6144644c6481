from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.bezier import BezierSegment

import credalnet as cn
from credalnet.plot.networks import layers
from credalnet.plot.networks.placement import lay_out


@st.composite
def graphs(draw):
    count = draw(st.integers(1, 12))
    order = draw(st.permutations(range(count)))
    arcs = [pair for pair in combinations(order, 2) if draw(st.integers(0, 3)) == 0]
    side = st.tuples(st.integers(20, 200), st.integers(15, 120))
    return np.array(draw(st.lists(side, min_size=count, max_size=count)), float), arcs


@given(graphs())
def test_boxes_stay_apart_and_arcs_join_them_without_passing_under_any(graph):
    sizes, arcs = graph
    layout = lay_out(sizes, arcs)
    low, high = layout.corners, layout.corners + sizes
    assert (low >= -1e-6).all() and (high <= layout.size + 1e-6).all()
    for a, b in combinations(range(len(sizes)), 2):
        assert (high[a] < low[b]).any() or (high[b] < low[a]).any()

    def inside(points, margin):
        return ((points[:, None] > low - margin) & (points[:, None] < high + margin)).all(axis=2)

    for (parent, child), curve in zip(arcs, layout.curves, strict=True):
        assert inside(curve[[0, -1]], 1e-6)[[0, 1], [parent, child]].all()
        for at in range(0, len(curve) - 1, 3):
            assert not inside(BezierSegment(curve[at : at + 4])(np.linspace(0, 1, 30)), -1e-6).any()


def test_a_shuffled_tree_has_no_crossing():
    name = np.random.default_rng(1).permutation(31).tolist()
    found = layers.layers_of(31, [(name[(node - 1) // 2], name[node]) for node in range(1, 31)])
    for upper, lower in zip(found.rows, found.rows[1:], strict=False):
        parents = [upper.index(found.above[node][0]) for node in lower]
        assert parents == sorted(parents)


def test_a_root_stands_just_above_its_child():
    assert sorted(layers.layers_of(4, [(0, 1), (1, 2), (3, 2)]).rows[1]) == [1, 3]


def test_a_wide_graph_runs_from_left_to_right():
    layout = lay_out(np.full((21, 2), [150.0, 45.0]), [(0, child) for child in range(1, 21)])
    assert (layout.corners[1:, 0] > layout.corners[0, 0] + 150).all()


def test_too_many_long_arcs_are_refused():
    chain = [(node, node + 1) for node in range(199)]
    with pytest.raises(cn.LimitError, match="variables"):
        layers.layers_of(200, chain + [(0, node) for node in range(2, 200)])
