"""Statements that leave little room."""

import pytest

import credalnet as cn

YES_NO = ["yes", "no"]


def test_an_event_can_be_stated_to_be_impossible():
    net = cn.CredalNetwork({"a": YES_NO, "b": YES_NO}, {"b": ["a"]})
    net.set_intervals("a", [0.008, 0.692], [0.308, 0.992])
    net.set_intervals("b", [[0, 0], [0, 0.7]], [[1, 1], [0.3, 1]])
    net.constrain(net.p("b", "yes") == 0)
    bounds = cn.probability(net, {"a": "yes"})
    assert (bounds.lower, bounds.upper) == pytest.approx((0.008, 0.308), abs=2e-6)
    assert not bounds.lower_witness.table("b")[:, 0].any()
