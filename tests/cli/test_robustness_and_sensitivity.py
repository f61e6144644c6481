"""The commands ``robustness`` and ``sensitivity``."""

import json

import pytest

import credalnet as cn
from tests.sensitivity.enumeration import clinic

FIELD = "MARKOV 2  2 2  3  1 0  2 0 1  1 1   2 6 4  4 9 1 2 8  2 5 4"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "field.uai").write_text(FIELD)
    (tmp_path / "field.evid").write_text("1 1 1")
    (tmp_path / "cases.csv").write_text("lung,either\nyes,\nyes,no\n")
    cn.write(clinic(), "clinic.json")
    return lambda line: cli(*line.split())


def test_the_mode_of_a_field_with_scores_and_a_witness(run):
    out = run("robustness field.uai --scores --witness witness.json").out
    assert "withstands any multiplicative perturbation with epsilon below 0.123761" in out
    assert "score" in out and cn.read("witness.json").table("f0")[1] == pytest.approx(4 * 1.123761)
    found = json.loads(run("robustness field.uai --perturbation additive --absolute --json").out)
    assert found["epsilon"] == pytest.approx(0.685334706) and found["changed"] == ["0", "1"]
    found = json.loads(run("robustness field.uai --evidence field.evid --scores --json").out)
    assert found["mode"] == {"0": "1", "1": "1"} and list(found["scores"]) == ["0"]


def test_the_answers_are_written_beside_the_cases(run, tmp_path):
    assert "Wrote 2 cases" in run("robustness clinic.json --cases cases.csv --output out.csv").out
    header, first, second = (tmp_path / "out.csv").read_text().splitlines()
    assert header == "lung,either,epsilon,tied,changed,exact,error"
    assert first.endswith("True,") and "impossible" in second
    assert "is being read" in run("robustness clinic.json --cases out.csv --output out.csv").err


def test_cases_are_answered_one_by_one(run):
    first, second = json.loads(run("robustness clinic.json --cases cases.csv --json").out)["cases"]
    assert first["robustness"]["mode"]["lung"] == "yes" and "impossible" in second["error"]


def test_a_credal_network_is_judged_as_it_stands(run):
    assert "not the same throughout" in run("robustness example:asia").out
    out = run("robustness example:asia --given dysp=no --given smoke=no --witness w.json").out
    assert "Every compatible model has this mode" in out and "was not written" in out


def test_likelihoods_are_given_on_the_command_line(run):
    found = json.loads(run("robustness field.uai --given 1=0:0.1,1:0.9 --json").out)
    assert found["mode"] == {"0": "1", "1": "1"} and found["observed"] == []
    assert "likelihoods alone" in run("robustness field.uai --given 1=0:0.1..0.9,1:0.5").out
    found = json.loads(run("robustness example:asia --given xray=yes:0.2..0.4,no:0.6 --json").out)
    assert found["stable"] is False and found["witness_evidence"]["xray"]["no"] == pytest.approx(
        0.6
    )


def test_a_diagnosis(run):
    line = "robustness clinic.json --target lung=yes --given smoke=yes --threshold 0.15"
    assert "It stays below 0.15 under any multiplicative" in run(line).out
    assert json.loads(run(f"{line} --json").out)["upper"] == pytest.approx(0.5, rel=1e-4)
    assert "'no' draws level" in run("robustness clinic.json --target bronc --given dysp=yes").out


def test_sensitivity_ranks_repairs_and_saves(run):
    line = "sensitivity clinic.json --target lung=yes --given smoke=yes --at-most 0.05"
    out = run(f"{line} --curve --output all.csv").out
    assert "Lower P(lung=yes | smoke=yes) from 0.1 to 0.05" in out and "[0.09, 0.11]" in out
    assert len(cn.read_table("all.csv")) == 36
    found = json.loads(run(f"{line} --curve --json").out)
    assert found["entries"][0]["derivative"] == pytest.approx(1)
    assert found["table_changes"][0]["size"] == pytest.approx(0.05) and len(found["curve"]) == 20


def test_a_repeated_target_asks_about_joint_states(run, tmp_path):
    asked = "clinic.json --target lung --target bronc --given dysp=yes --given xray=yes"

    def answer(line):
        assert run(line).status == 0
        return json.loads(run(f"{line} --json").out)

    joint = {tuple(e["states"]): e["lower"] for e in answer(f"query {asked} --joint")["joint"]}
    best = max(joint, key=joint.get)
    first, second = answer(f"query {asked} --top 2 --output top.csv")["explanations"]
    assert [first["probability"], second["probability"]] == pytest.approx(
        sorted(joint.values())[:1:-1]
    )
    decision = answer(f"decide {asked} --criterion maximax --output kept.csv")
    assert decision["options"] == [list(best)]
    assert decision["joint"][0]["upper"] == pytest.approx(joint[best])
    assert (tmp_path / "kept.csv").read_text().startswith("lung,bronc,verdict")
    robustness = answer(f"robustness {asked} --output epsilon.csv")
    assert robustness["state"] == list(best)
    for share, count in ((0.99, 1), (1.01, 2)):
        cn.write(cn.perturb(clinic(), share * robustness["upper"]), "wide.json")
        assert len(answer(f"decide {asked.replace('clinic', 'wide')}")["options"]) == count
    varied = answer(f"sensitivity {asked} --findings --output findings.csv")
    assert (varied["state"], len(varied["findings"])) == (list(best), 4)
    event = "--target lung=yes --target bronc=no --given dysp=yes --given xray=yes"
    assert answer(f"sensitivity clinic.json {event} --curve")["value"] == joint["yes", "no"]
    assert answer(f"sensitivity example:asia {event}")["epsilon"] is None
    assert answer("query field.uai --target 1 --top 1")["mode"] == {"1": "0"}


def test_utilities_of_joint_states_are_read_by_their_labels(run, tmp_path):
    rows = "treat,Bronc,lung,wait\n0,NO,no,1\n0,yes,no,1\n9,no,yes,0\n"
    line = "decide clinic.json --target lung --target bronc --given xray=yes --utility u.csv --json"
    (tmp_path / "u.csv").write_text(rows)
    assert "no number for lung=yes, bronc=yes" in run(line).err
    (tmp_path / "u.csv").write_text(f"{rows}9,yes,yes,0\n")
    assert json.loads(run(line).out)["options"] == ["treat"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("robustness clinic.json --given lung=yes --given either=no", "evidence is impossible"),
        ("robustness clinic.json --threshold 0.5", "without --target"),
        ("robustness clinic.json --target lung --scores", "--scores has no meaning"),
        ("robustness clinic.json --jobs 2", "--jobs has no meaning without --cases"),
        ("robustness clinic.json --perturbation additive --absolute", "of a field"),
        ("robustness example:asia --keep-zeros", "as it stands"),
        ("robustness clinic.json --witness clinic.json", "is being read"),
        ("robustness example:asia --perturbation additive", "as it stands"),
        ("robustness field.uai --evidence field.evid --given 1=0", "disagree on '1'"),
        ("robustness field.uai --target 0", "MarkovRandomField"),
        ("sensitivity clinic.json --target lung=yes --epsilon 2", "between 0 and 1"),
        ("sensitivity clinic.json --target lung", "expected NAME=STATE"),
        ("sensitivity example:asia --target lung=yes --curve", "with a credal network"),
        ("sensitivity clinic.json --target lung=yes --target tub", "for every --target"),
        ("sensitivity clinic.json --target lung --findings --top 3", "with --findings"),
        ("sensitivity clinic.json --target lung --findings", "no finding to vary"),
        ("query clinic.json --joint", "without --target"),
        ("query example:asia --target lung --top 2", "needs a precise model"),
        ("decide clinic.json --target lung --target lung", "different names"),
    ],
)
def test_a_mistake_gets_one_line(run, line, message):
    result = run(line)
    assert result.status == 1 and message in result.err and result.err.count("\n") == 1
