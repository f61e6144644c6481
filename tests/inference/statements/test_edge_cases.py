"""Statements that leave little room."""

import pytest

import credalnet as cn
from credalnet.inference.statements.solver import StatementSolver

YES_NO = ["yes", "no"]


def test_an_event_can_be_stated_to_be_impossible():
    net = cn.CredalNetwork({"a": YES_NO, "b": YES_NO}, {"b": ["a"]})
    net.set_intervals("a", [0.008, 0.692], [0.308, 0.992])
    net.set_intervals("b", [[0, 0], [0, 0.7]], [[1, 1], [0.3, 1]])
    net.constrain(net.p("b", "yes") == 0)
    bounds = cn.probability(net, {"a": "yes"})
    assert (bounds.lower, bounds.upper) == pytest.approx((0.008, 0.308), abs=2e-6)
    assert not bounds.lower_witness.table("b")[:, 0].any()


def test_a_query_beyond_the_circuit_finds_a_network_that_allows_its_evidence(monkeypatch):
    monkeypatch.setattr(StatementSolver, "_joined", lambda *_: None)
    net = cn.CredalNetwork({"a": YES_NO, "b": YES_NO}, {"b": ["a"]})
    net.set_table("a", [0.7, 0.3])
    # The least move from the centre that meets this rules out b=yes given a=yes.
    net.constrain(net.p("b", "yes") <= 0.1)
    bounds = cn.probability(net, {"a": "yes"}, {"a": "yes", "b": "yes"}, time_limit=1)
    assert bounds.lower_witness.table("b")[0, 0] > 0
    assert cn.probability(bounds.lower_witness, {"b": "yes"}).upper <= 0.1 + 1e-9


@pytest.mark.parametrize("rare", [1e-9, 1e-15, 1e-18, 1e-30])
@pytest.mark.parametrize("faults", [1, 2])
def test_tiny_entries_keep_their_ranges_beside_one_that_rounds_to_1(rare, faults):
    net = cn.CredalNetwork({"a": ["ok", "x", "y"][: 1 + faults], "b": YES_NO}, {"b": ["a"]})
    net.set_table("a", [None, *[(rare, 5 * rare)] * faults])
    net.set_table("b", [[0, 1], *[[0.5, 0.5]] * faults])
    net.constrain(net.p("b", "yes") >= 2 * rare * faults)
    bounds = cn.probability(net, {"a": "x"}, time_limit=None)
    ends = bounds.lower / rare, bounds.upper / rare
    assert bounds.exact and ends == pytest.approx((5 - faults, 5), rel=1e-3)
