from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial import ConvexHull

from credalnet.polytopes import (
    Polytope,
    constraints_of,
    extreme_points,
    hulls,
    interval_centre,
    interval_vertices,
    ranges_of,
    tighten,
    vertices_of,
)

seeds = st.integers(0, 10**6)


def as_set(points):
    return {tuple(point) for point in np.round(points, 8) + 0.0}


def basic_solutions(polytope):
    """Find the vertices by solving every square subsystem."""
    matrix, limits = polytope.inequalities()
    size = len(polytope.lower)
    matrix = np.vstack([matrix.toarray(), -np.eye(size)])
    limits = np.concatenate([limits, np.zeros(size)])
    sums = polytope.row_sums().toarray()
    found = []
    for chosen in map(list, combinations(range(len(limits)), size - len(sums))):
        square = np.vstack([matrix[chosen], sums])
        if abs(np.linalg.det(square)) > 1e-9:
            point = np.linalg.solve(square, np.concatenate([limits[chosen], np.ones(len(sums))]))
            if (matrix @ point <= limits + 1e-10).all():
                found.append(point)
    return np.array(found)


def random_polytope(seed, sizes, cuts):
    """Coarse numbers make ties, repeated faces and flat sets common."""
    rng = np.random.default_rng(seed)
    point = np.concatenate([rng.multinomial(8, np.ones(size) / size) / 8 for size in sizes])
    matrix = rng.integers(-2, 3, (cuts, len(point))).astype(float)
    return Polytope(
        np.array(sizes),
        sparse.csr_array(matrix),
        np.where(rng.random(cuts) < 0.3, matrix @ point, -np.inf),
        matrix @ point + rng.integers(0, 2, cuts) / 4,
        np.maximum(point - rng.integers(0, 5, len(point)) / 8, 0),
        np.minimum(point + rng.integers(0, 5, len(point)) / 8, 1),
    )


@given(seeds, st.sampled_from([[1], [2], [3], [4], [2, 3], [2, 2]]), st.integers(0, 3))
def test_vertices_and_ranges_match_basic_solutions(seed, sizes, cuts):
    polytope = random_polytope(seed, sizes, cuts)
    expected = basic_solutions(polytope)
    found = vertices_of(polytope, 1000)
    assert as_set(found) == as_set(expected)
    assert len(found) == len(as_set(found))
    least, greatest, centre = ranges_of(polytope)
    np.testing.assert_allclose([least, greatest], [expected.min(0), expected.max(0)], atol=1e-9)
    assert np.array_equal(centre > 1e-9, greatest > 1e-9)


@given(seeds, st.integers(1, 5))
def test_closed_forms_for_intervals_match_basic_solutions(seed, states):
    polytope = random_polytope(seed, [states], 0)
    expected = basic_solutions(polytope)
    lower, upper = tighten(polytope.lower, polytope.upper)
    np.testing.assert_allclose([lower, upper], [expected.min(0), expected.max(0)], atol=1e-12)
    centre = interval_centre(lower, upper)
    assert np.isclose(centre.sum(), 1)
    assert np.array_equal(centre > 0, upper > 0)


@given(seeds, st.integers(2, 5), st.integers(1, 7))
def test_vertices_survive_a_trip_through_constraints(seed, states, count):
    points = np.random.default_rng(seed).multinomial(6, np.ones(states) / states, count) / 6
    matrix, at_least, at_most = constraints_of(points)
    ends = np.zeros(states), np.ones(states)
    polytope = Polytope(np.array([states]), sparse.csr_array(matrix), at_least, at_most, *ends)
    found = vertices_of(polytope, 1000)
    assert as_set(found) >= as_set(points[extreme_points(points)])
    directions = np.random.default_rng(seed).normal(size=(states, 200))
    reach = (found @ directions).max(axis=0)
    np.testing.assert_allclose(reach, (points @ directions).max(axis=0), atol=1e-12)


@given(seeds)
def test_the_dual_bound_meets_the_best_vertex(seed):
    polytope = random_polytope(seed, [2, 3], 2)
    cost = np.random.default_rng(seed).normal(size=5) * 1e-30
    best = (basic_solutions(polytope) @ cost).min()
    solution = polytope.program().minimize(cost)
    np.testing.assert_allclose([solution.value, solution.bound], best, rtol=0, atol=1e-39)


def test_too_many_vertices_are_not_listed():
    assert interval_vertices(np.full(50, 0.01), np.full(50, 0.03), limit=100) is None


def test_tightening_keeps_tiny_bounds():
    lower, upper = tighten(np.array([1e-20, 0.0]), np.array([3e-20, 1.0]))
    assert (lower[0], upper[0]) == (1e-20, 3e-20)


def test_rows_may_have_any_total_or_none_and_any_scale():
    matrix = sparse.csr_array([[1.0, 0, -1e30, 0]])
    upper = np.array([4e10, 4e10, 3e-20, 3e-20])
    sides = np.zeros(1), np.zeros(1)
    polytope = Polytope(
        np.array([2, 2]), matrix, *sides, np.zeros(4), upper, totals=np.array([5e10, np.nan])
    )
    point = polytope.program().vertex(np.array([-1.0, 0, 0, -1e30]))
    np.testing.assert_allclose(point, [3e10, 2e10, 3e-20, 3e-20])


def test_a_point_that_is_extreme_only_in_its_tiny_entries_is_kept():
    corners = np.array([[1e-15, 0.5], [1e-14, 0.6], [0.5, 0.5], [0.4, 0.6], [2e-15, 0.55]])
    inner = [[0.2, 0.55], [0.25, 0.5], [0.4, 0.6], [8e-15, 0.55]]
    kept = extreme_points(np.vstack([corners, inner]))
    assert {0, 1, 2, 4} <= set(kept) and not {5, 6} & set(kept) and len({3, 7} & set(kept)) == 1


def test_a_vertex_that_qhull_misses_is_kept(monkeypatch):
    square = np.array([[0, 0], [0, 1], [1, 0], [0.1, 0.2], [1, 1.0]])
    monkeypatch.setattr(hulls, "_hull", lambda coordinates: ConvexHull(coordinates[:-1]))
    assert extreme_points(square).tolist() == [0, 1, 2, 4]
