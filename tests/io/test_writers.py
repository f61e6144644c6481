"""What GeNIe and Hugin need of a file, checked on its text, since neither is at hand."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

import credalnet as cn
from credalnet.io.saving import save
from tests.io.support import collider
from tests.io.test_diagrams import DIAGRAMS


def test_net_has_a_pair_of_brackets_for_each_axis(tmp_path):
    (tmp_path / "m.dne").write_text(DIAGRAMS["m.dne"])
    cn.write(cn.read(tmp_path / "m.dne"), tmp_path / "m.net")
    text = " ".join((tmp_path / "m.net").read_text().split())
    rows = "(((0.1 0.9) (0.2 0.8) (0.3 0.7)) ((0.4 0.6) (0.55 0.45) (0.75 0.25)))"
    assert f"potential (c | a b) {{ data = {rows}; }}" in text
    assert "potential (gain | b c) { data = ((1.0 2.0) (3.0 4.0) (-5.0 6.5)); }" in text
    assert "potential (b | a) { }" in text
    assert len(set(re.findall(r"position = \(.*?\)", text))) == 4


def test_a_state_of_net_may_hold_any_sign(tmp_path):
    states = {"a": ['say "hi" \\', "5 % {x};"], "b": ["<5", "é", ""], "c": ["on", "off"]}
    cn.write(collider(states), tmp_path / "m.net")
    loaded = cn.read(tmp_path / "m.net")
    assert {name: list(loaded.states(name)) for name in loaded.variables} == states


def test_xdsl_has_identifiers_and_lists_parents_first(tmp_path):
    network = cn.CredalNetwork({"x[1]": ["<5", ">5"], "a&b": ["1", "x1"]}, {"x[1]": ["a&b"]})
    for name in network.variables:
        network.set_table(name, [0.25, 0.75])
    (remark,) = save(network, tmp_path / "m.xdsl").remarks
    assert "'x[1]' is x_1, 'a&b' is a_b, '<5' is lt_5, '>5' is gt_5, '1' is x1_2." in remark
    root = ElementTree.parse(tmp_path / "m.xdsl")
    assert [node.get("id") for node in root.iter("cpt")] == ["a_b", "x_1"]
    assert [name.text for name in root.iter("name")] == ["a&b", "x[1]"]


def test_xdsl_refuses_a_lone_state(tmp_path):
    with pytest.raises(cn.FormatError, match="GeNIe needs two states or more, and 'a' has one"):
        cn.write(cn.CredalNetwork({"a": ["x"]}), tmp_path / "m.xdsl")


def test_a_witness_keeps_its_noisy_effect_however_wide(tmp_path):
    network = cn.CredalNetwork({f"c{i}": ["no", "mild", "bad"] for i in range(40)})
    for name in network.variables:
        network.set_table(name, [0.9, 0.05, 0.05])
    causes = {name: {"bad": (0.25, 0.5), "mild": 0.125} for name in network.variables}
    network.add_noisy_or("fever", causes, leak=0.0625)
    with pytest.raises(cn.FormatError, match=r"strength\(fever=yes \| c0=bad\) ranges from 0.25"):
        cn.write(network, tmp_path / "m.xdsl")
    bounds = cn.probability(network, {"fever": "yes"})
    assert save(bounds.upper_witness, tmp_path / "m.xdsl").remarks == ()
    node = ElementTree.parse(tmp_path / "m.xdsl").find("nodes/noisymax")
    assert node.findtext("strengths").split() == ["1", "2", "0"] * 40
    assert node.findtext("parameters") == "0.125 0.875 0.5 0.5 0.0 1.0 " * 40 + "0.0625 0.9375"
    loaded = cn.probability(cn.read(tmp_path / "m.xdsl"), {"fever": "yes"})
    assert loaded.lower == pytest.approx(bounds.upper)


@pytest.mark.parametrize("name", ["m.xdsl", "m.net"])
def test_what_the_format_has_no_rule_for_becomes_a_table(tmp_path, name):
    network = collider()
    network.add_gate("either", "or", {"a": "x", "b": "w"})
    network.add_noisy_or("always", {"a": {"x": 0.5, "y": 0.25}})
    (remark,) = save(network, tmp_path / name).remarks
    assert "became full tables" in remark
    loaded = cn.read(tmp_path / name)
    assert loaded.is_plain
    assert loaded.table("either")[..., 0].tolist() == [[1, 1, 1], [0, 0, 1]]
    assert np.array_equal(loaded.table("always")[:, 0], [0.5, 0.25])
