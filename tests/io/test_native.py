"""The JSON format. The files in samples/ are frozen: every later release must read them."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import credalnet as cn
from credalnet.model import Source
from tests.io.support import networks, saved

SAMPLES = Path(__file__).with_name("samples")
NETWORK = SAMPLES / "network_v1.json"


def test_a_network_of_version_1():
    network = cn.read(NETWORK)
    assert network.variables == ("result", "météo", "venue")
    assert network.notes == ("The sets are an outer approximation.",)
    assert network.table("météo").tolist() == [0.75, 0.25]
    points = network.vertices("result", {"météo": "dry", "venue": "away"})
    assert points.tolist() == [[0.1, 0.3, 0.6], [0.5, 0.2, 0.3]]
    assert network.intervals("result")[1][1, 0, 0] == pytest.approx(0.35)
    assert [bound[0] for bound in network.intervals("venue")] == pytest.approx([0.375, 0.5])
    said = Source("Rain halves the chance at home", 3, "a.credal", "coach")
    assert [constraint.source for constraint in network.statements] == [said, None]


@pytest.mark.parametrize("name", ["network_v2.json", "constructs.credal"])
def test_a_network_with_rules_and_parameters(name):
    network = cn.read(SAMPLES / name)
    assert network.variables == ("alarm", "top", "pump", "spare", "wear")
    assert network.parameters == {"rate": (0.125, 0.25)}
    assert network.variable("top").wording == "at least 2"
    assert network.variable("top").inputs["wear"] == ["some", "heavy"]
    assert network.intervals("spare")[1].tolist() == [0.5, 0.75]
    assert network.strengths("alarm") == {
        "strength(alarm=on | top=fail)": (0.75, 0.875),
        "leak(alarm=on)": (0, 0.125),
    }


def test_a_field_of_version_2():
    assert cn.read(SAMPLES / "field_v2.json").notes == ("Read from a file with zero rows.",)


@pytest.mark.parametrize("name", ["network_v1", "field_v1", "network_v2", "field_v2"])
def test_the_earliest_version_that_holds_a_model_is_written(tmp_path, name):
    cn.write(cn.read(SAMPLES / f"{name}.json"), tmp_path / "again.json")
    text = (tmp_path / "again.json").read_text("utf-8")
    assert json.loads(text)["version"] == int(name[-1])
    assert name.endswith("1") or text == (SAMPLES / f"{name}.json").read_text("utf-8")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"rule": 2', '"rule": "nor"', "no kind of gate 'nor'"),
        ('"rule": 2', '"rule": [2]', "no kind of gate"),
        ('"rule": 2', '"rule": 2, "table": [[1, 0]]', "'table' does not go with the rule 2"),
        ('"rule": 2,', "", "'inputs' does not go with a table"),
        ('"active": ["fail"]', '"active": ["ok"]', "a state that is not active"),
        ('{"parameter": "rate"}', '{"parameter": "rat"}', "no parameter 'rat'"),
        ('"cause": null', '"cause": "pump"', "'alarm' has no strengths of 'pump'"),
    ],
)
def test_a_faulty_rule(tmp_path, old, new, message):
    text = (SAMPLES / "network_v2.json").read_text("utf-8")
    with pytest.raises(cn.CredalError, match=message):
        cn.read(saved(tmp_path, "faulty.json", text.replace(old, new, 1)))


def test_a_field_of_version_1():
    field = cn.read(SAMPLES / "field_v1.json")
    assert (field.factors, field.scope("agree")) == (("f0", "agree", "scale"), ("B", "A"))
    assert field.table("f0").tolist() == [6, 4]
    assert [bound[1, 0] for bound in field.intervals("agree")] == [3, 4]
    assert field.statements[0].terms == {("agree", 0): 1, ("agree", 1): -1}


@pytest.mark.parametrize("name", ["network_v1.json", "field_v1.json"])
def test_saving_a_sample_again_loses_nothing(tmp_path, name):
    cn.write(cn.read(SAMPLES / name), tmp_path / name)
    assert json.loads((tmp_path / name).read_bytes()) == json.loads((SAMPLES / name).read_bytes())


@given(networks(["precise", "intervals", "vertices", "constraints", "vacuous"]))
def test_all_that_was_stated_comes_back_to_the_last_bit(tmp_path_factory, network):
    path = tmp_path_factory.getbasetemp() / "any.json.gz"
    cn.write(network, path)
    loaded = cn.read(path)
    assert (loaded.variables, loaded.statements) == (network.variables, network.statements)
    for name in network.variables:
        assert (loaded.states(name), loaded.parents(name)) == (
            network.states(name),
            network.parents(name),
        )
        tables = (model.system().tables[name] for model in (loaded, network))
        np.testing.assert_equal(*((table.lower, table.upper, table.vertices) for table in tables))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3, "new": 0', "version 3, .* upgrade credalnet"),
        ('"credalnet"', '"other"', "not a model"),
        ('"kind": "network"', '"kind": "tree"', "'kind' must be"),
        ('"table"', '"tabel"', "variable 2: unknown key 'tabel'.*did you mean 'table'"),
        ('"table"', '"lower"', "variable 'météo': 'upper' is missing"),
        ('"lower": 0.125', '"upper": 0.125', "the key 'upper' twice"),
        ('"lower": 0.125', '"lower": "0.125"', "constraint 2: 'lower' must be a number"),
        ('"lower": 0.125', '"lower": 1' + "0" * 5000, "no distribution|cannot all hold"),
        ("[[0.75, 0.25]]", "[[0.75, 0.25, 0]]", r"shape \(1, 2\), not \(1, 3\)"),
        ("[[0.75, 0.25]]", "[[NaN, 0.25]]", r"P\(météo=dry\) must be between 0 and 1"),
        ("[[0.75, 0.25]]", "[[0.75], []]", "lists of equal length"),
        ("[[0.75, 0.25]]", "[" * 100_000, "nested too deeply"),
        ('["dry", "wet"]', "[0, 1]", "'météo': 'states' must hold text"),
        ('"row": 1', '"row": 4', "there is no row 4"),
        ('["venue", 0, 1.0]', '["venue", 2, 1.0]', "an entry that the table of 'venue' lacks"),
        ('["venue", 0, 1.0]', '["venue", "home", 1.0]', "constraint 2: each term must be"),
        ('"name": "venue"', '"name": "result"', "already a variable 'result'"),
        ("  ]\n}", "", "line 2.: invalid JSON .* cut short"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    text = NETWORK.read_text(encoding="utf-8").replace(old, new)
    with pytest.raises(cn.CredalError, match=message):
        cn.read(saved(tmp_path, "model.json", text))


def test_a_field_keeps_its_notes(tmp_path):
    field = cn.read(SAMPLES / "field_v1.json")
    field.notes = ("Evidence is folded in.",)
    cn.write(field, tmp_path / "m.json")
    assert cn.read(tmp_path / "m.json").notes == field.notes
