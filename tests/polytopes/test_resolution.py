"""Awkward sets through the public API: against the oracle, and against values worked by hand."""

import itertools
import math

import numpy as np
import pytest

import credalnet as cn
from credalnet.polytopes import LinearProgram
from credalnet.polytopes.exact import simplex
from tests.polytopes import oracle

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("family", oracle.FAMILIES)
def test_bounds_witnesses_and_conflicts_agree_with_the_oracle(family):
    verdicts = [oracle.judge(oracle.random_case(family, seed), 0.3) for seed in range(60)]
    assert verdicts.count("exact") > 30


@pytest.mark.parametrize("lie", ["no point", "a wrong point", "a worse point"])
def test_nothing_rests_on_the_solver_unchecked(monkeypatch, lie):
    honest = LinearProgram.argmin

    def argmin(self, cost=0.0):
        point = honest(self, -np.asarray(cost) if lie == "a worse point" else cost)
        if point is None or lie == "no point":
            return None
        return point * 0.999 if lie == "a wrong point" else point

    monkeypatch.setattr(LinearProgram, "argmin", argmin)
    for family, seed in itertools.product([oracle.linked_rows, oracle.hull], range(15)):
        assert oracle.judge(oracle.random_case(family, seed)) != "bracket"


def parts(count):
    net = cn.CredalNetwork({f"x{i}": ["fails", "works"] for i in range(count)})
    return net, [net.p(name, "fails") for name in net.variables]


def assert_range(net, name, lower, upper):
    bounds = cn.probability(net, {name: "fails"})
    assert bounds.exact
    assert (bounds.lower, bounds.upper) == pytest.approx((lower, upper), rel=1e-3, abs=0)


@pytest.mark.parametrize(("count", "ratio"), [(4, 1e-7), (40, 1e-3), (90, 0.7), (300, 0.5)])
def test_a_chain_of_ratios_keeps_its_last_entry(count, ratio):
    net, p = parts(count)
    net.constrain(p[0].between(0.2, 0.4), *(b == ratio * a for a, b in itertools.pairwise(p)))
    share = ratio ** (count - 1)
    assert_range(net, net.variables[-1], 0.2 * share, 0.4 * share)
    with pytest.raises(cn.ConflictError) as caught:
        net.constrain(p[-1] >= 0.41 * share)
    assert len(caught.value.constraints) == count + 1


def test_a_tiny_ratio_leaves_a_tiny_entry():
    net, (a, b) = parts(2)
    net.constrain(a <= 3e-14 * b, b <= 0.25)
    assert_range(net, "x0", 0, 7.5e-15)


def test_a_conflict_far_below_the_size_of_a_range_is_found():
    net, (a, b) = parts(2)
    with pytest.raises(cn.ConflictError) as caught:
        net.constrain(a.between(1e-13, 0.01), b == 0, a <= b)
    assert len(caught.value.constraints) == 3


def test_a_witness_keeps_a_tie_at_the_tiny_end_of_a_wide_range():
    net = cn.CredalNetwork({"a": ["on", "off"], "b": ["on", "off"]}, {"b": ["a"]})
    first, second = (net.p("b", "on", {"a": state}) for state in ["on", "off"])
    net.constrain(first.between(2e-12, 0.01), first == second, net.p("a", "on") >= first)
    table = cn.probability(net, {"b": "on"}).lower_witness.table("b")
    assert table[:, 0] == pytest.approx([2e-12, 2e-12], rel=1e-9, abs=0)


def test_a_rare_state_can_be_bounded_through_the_common_one():
    net, _ = parts(1)
    net.constrain(net.p("x0", "works").between(1 - 3e-15, 1 - 1e-15))
    assert_range(net, "x0", 1e-15, 3e-15)


@pytest.mark.parametrize(
    ("first", "second"), [(0.1, 3), (1 / 3, 0.7), (math.pi / 10, math.sqrt(2)), (1e-7 / 3, 1 / 7)]
)
def test_a_cycle_of_ratios_that_closes_but_for_rounding_does_not_force_zero(first, second):
    net, (a, b, c) = parts(3)
    net.constrain(a <= 0.5, b == first * a, c == second * b, c == first * second * a)
    assert_range(net, "x2", 0, 0.5 * first * second)
    row = cn.CredalNetwork({"x": ["fails", "b", "c", "rest"]})
    a, b, c = (row.p("x", state) for state in ["fails", "b", "c"])
    row.constrain(b == first * a, c == second * b, a == c / (first * second))
    assert_range(row, "x", 0, 1 / (1 + first + first * second))


@pytest.mark.parametrize("values", [(0.1, 0.2, 0.7), (1 / 3,) * 3, (1 - 0.999999, 0.999999, 0)])
def test_numbers_that_sum_to_one_as_they_were_meant_leave_nothing_over(values):
    net = cn.CredalNetwork({"x": ["a", "b", "c", "fails"]})
    net.constrain(*(net.p("x", state) == x for state, x in zip("abc", values, strict=True)))
    net.constrain(net.p("x", "fails") <= net.p("x", "a"))
    assert_range(net, "x", 0, 0)


@pytest.mark.parametrize("seed", range(12))
def test_a_nearly_flat_hull_keeps_its_vertices(seed, tmp_path):
    rng = np.random.default_rng(seed)
    mixtures = rng.dirichlet(np.ones(3), 7) @ rng.dirichlet(np.ones(5), 3)
    points = mixtures.round(rng.integers(7, 14))
    points[:, -1] = 1 - points[:, :-1].sum(axis=1)
    net = cn.CredalNetwork({"0": list("01234")})
    net.set_vertices("0", points)
    cn.write(net, tmp_path / "flat.uai", format="h-credal")
    net.constrain(net.p("0", "0") <= net.p("0", "1") + 0.999)
    for values in rng.normal(size=(4, 5)):
        for model in (net, cn.read(tmp_path / "flat.uai")):
            bounds = cn.expectation(model, "0", values)
            assert bounds.exact
            assert bounds.lower == pytest.approx((points @ values).min(), abs=2e-6)


def test_a_hull_in_many_dimensions_takes_a_constraint_without_its_facets():
    points = np.random.default_rng(0).dirichlet(np.ones(30), 80)
    net = cn.CredalNetwork({"x": ["fails", *map(str, range(29))]})
    net.set_vertices("x", points)
    net.constrain(net.p("x", "fails") >= 0.03)
    assert_range(net, "x", 0.03, points[:, 0].max())


def test_a_long_chain_of_comparisons_has_the_ranges_of_its_ends():
    net, p = parts(400)
    lower, upper = np.random.default_rng(0).uniform([0, 0.5], [0.5, 1], (400, 2)).T
    net.constrain(*(x.between(*ends) for x, *ends in zip(p, lower, upper, strict=True)))
    net.constrain(*(a <= b for a, b in itertools.pairwise(p)))
    found = np.array([net.intervals(name) for name in net.variables])[:, :, 0]
    np.testing.assert_allclose(found[:, 0], np.maximum.accumulate(lower), rtol=1e-12)
    np.testing.assert_allclose(found[:, 1], np.minimum.accumulate(upper[::-1])[::-1], rtol=1e-12)


def test_a_set_beyond_floats_and_fractions_is_refused(monkeypatch):
    monkeypatch.setattr(simplex, "_MAX_STEPS", 0)
    net, (a, b) = parts(2)
    with pytest.raises(cn.LimitError, match="too many for exact arithmetic"):
        net.constrain(a.between(1e-13, 0.01), b == 0, a <= b)
    assert not net.statements
