"""The commands for fault trees, models over time and interventions."""

import json

import pytest

import credalnet as cn
from tests.inference.test_time_and_effects import machine
from tests.io.support import saved
from tests.io.test_open_psa import PLANT, plant


def test_importance_with_a_range_a_picture_and_a_table(cli, tmp_path):
    tree, picture, table = (
        saved(tmp_path, "plant.xml", PLANT),
        tmp_path / "a.svg",
        tmp_path / "a.csv",
    )
    options = "--range", "rate=1e-4..2e-3", "--plot", picture, "--output", table, "--json"
    document = json.loads(cli("importance", tree, *options).out)
    assert document["bounds"]["upper"] == pytest.approx(plant(2e-3), abs=2e-6)
    assert set(document["events"]) == {"a", "b", "frost"}
    assert "<svg" in picture.read_text()
    assert table.read_text(encoding="utf-8-sig").startswith("event,measure,lower")


def test_convert_keeps_the_ranges_of_a_tree(cli, tmp_path):
    cli("convert", saved(tmp_path, "plant.xml", PLANT), tmp_path / "a.json", "--range", "0.1..0.2")
    bounds = cn.probability(cn.read(tmp_path / "a.json"), {"top": "fail"})
    assert (bounds.lower, bounds.upper) == pytest.approx((0.109, 0.232))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--range", "0.1"], "LOW..HIGH"),
        (["--range", "0..1", "--range", "a=0..1"], "overlaps"),
        (["--measure", "birnbaum"], "without --plot"),
        (["--mission-time", "5"], "--mission-time has no effect"),
    ],
)
def test_importance_refuses(cli, tmp_path, options, message):
    assert message in cli("importance", saved(tmp_path, "plant.xml", PLANT), *options).err


def test_timeline_and_effect(cli, tmp_path):
    cn.write(machine(False, 2), model := tmp_path / "pump.json")
    steps = cli("timeline", model, "--target", "pump", "--steps", "0..2/2", "--json")
    assert list(json.loads(steps.out)) == ["0", "2"]
    total = cli("timeline", model, "--target", "pump", "--total", "down", "--json")
    assert json.loads(total.out)["upper"] == pytest.approx(1.4, abs=1e-4)
    repair = cli("effect", model, "--target", "alarm[1]=on", "--do", "pump[1]=up", "--json")
    assert json.loads(repair.out)["lower"] == pytest.approx(-0.49, abs=1e-6)


def test_ranges_are_refused_for_a_model_that_has_its_own(cli, tmp_path):
    cn.write(cn.example("asia"), path := tmp_path / "asia.json")
    assert "for Open-PSA files" in cli("importance", path, "--error-factor", "3").err
