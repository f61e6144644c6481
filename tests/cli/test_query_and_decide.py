import json

import pytest

import credalnet as cn

LUNG = ["example:asia", "--target", "lung"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cases.csv").write_text("id,smoke,either,tub\n007,yes,,\n=2,?,no,yes\n3,NO,,\n")
    (tmp_path / "utility.csv").write_text("action;yes;no\nscan;19,5;-1\nwait;0;0\n")
    return tmp_path


def test_one_target(cli):
    expected = cn.query(cn.example("asia"), "lung", {"dysp": "yes"})
    run = cli("query", *LUNG, "--given", "dysp=yes")
    assert (run.status, run.out) == (0, f"{expected}\n") and "are exact" in run.out
    document = json.loads(cli("query", *LUNG, "--given", "dysp=yes", "--json").out)
    assert document["posteriors"] == {"lung": expected.to_dict()} and document["exact"]


def test_several_targets_and_all(cli, folder):
    document = json.loads(cli("query", *LUNG, "--target", "tub", "--json").out)
    assert list(document["posteriors"]) == ["lung", "tub"]
    assert cli("query", "example:asia", "--output", "all.csv").status == 0
    assert len(cn.read_table("all.csv")) == 16


def test_an_evidence_file_and_contamination(cli, folder):
    (folder / "seen.evid").write_text("1 2 0")
    run = cli("query", *LUNG, "--evidence", "seen.evid", "--epsilon", 0.5, "--json")
    document = json.loads(run.out)
    assert document["evidence"] == {"smoke": "yes"}
    assert document["posteriors"]["lung"]["yes"]["upper"] == pytest.approx(0.56, abs=1e-6)


def test_running_out_of_time_is_said(cli):
    assert "Not all bounds are exact" in cli("query", *LUNG, "--time-limit", 0).out
    document = json.loads(cli("query", "example:asia", "--time-limit", 0, "--json").out)
    assert not document["exact"]
    assert document["posteriors"]["dysp"]["yes"]["attained_lower"] is None


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_answers_are_written_beside_their_cases(cli, folder, name):
    run = cli("query", *LUNG, "--cases", "cases.csv", "--output", name, "--jobs", 2)
    assert run.status == 0 and "No answer for 1 of 3 cases" in run.out
    table = cn.read_table(name, text=True, numeric=["upper_yes"])
    assert table["id"].tolist() == ["007", "=2", "3"]
    assert table["upper_yes"].dropna().tolist() == pytest.approx([0.12, 0.015], abs=1e-6)
    assert "probability 0" in table["error"].iloc[1]
    cli("decide", *LUNG, "--cases", name, "--output", "again.csv")
    assert {"exact", "answer_exact", "answer_options"} <= set(cn.read_table("again.csv").columns)


def test_decisions(cli, folder):
    assert "yes     rejected  no" in cli("decide", *LUNG).out
    chosen = [*LUNG, "--utility", "utility.csv", "--json"]
    assert json.loads(cli("decide", *chosen).out)["options"] == ["scan", "wait"]
    assert json.loads(cli("decide", *chosen, "--criterion", "maximin").out)["options"] == ["wait"]
    first, second, third = json.loads(cli("decide", *chosen, "--cases", "cases.csv").out)["cases"]
    assert (first["decision"]["options"], third["decision"]["options"]) == (["scan"], ["wait"])
    assert second["line"] == 3 and "probability 0" in second["error"]


@pytest.mark.parametrize(
    "text",
    [
        "Costs\n\naction,No,Yes,remarks\nscan,-1,19.5,checked\nwait,0,0,\n",
        "lung,scan,wait\nno,-1,0\nyes,19.5,0\n",
    ],
)
def test_utilities_as_people_lay_them_out(cli, folder, text):
    arguments = ["decide", *LUNG, "--given", "smoke=yes", "--utility"]
    (folder / "other.csv").write_text(text)
    assert cli(*arguments, "other.csv").out == cli(*arguments, "utility.csv").out != ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["query", "example:asia", "--target", "lungs"], "did you mean 'lung'"),
        (["query", *LUNG, "--given", "tub=yes", "--given", "either=no"], "probability 0"),
        (["query", "example:asia", "--cases", "cases.csv"], "exactly one --target"),
        (["query", *LUNG, "--cases", "cases.csv", "--given", "xray=yes"], "cannot go with"),
        (["query", *LUNG, "--cases", "cases.csv", "--output", "cases.csv"], "is being read"),
        (["query", *LUNG, "--cases", "cases.csv", "--jobs", 0], "jobs"),
        (["query", *LUNG, "--output", "out.txt"], "must end in"),
        (["query", *LUNG, "--output", "nowhere/out.csv"], "no folder"),
        (["query", *LUNG, "--time-limit", -1], "not negative"),
        (["decide", *LUNG, "--criterion", "best"], "no criterion 'best'"),
        (["decide", *LUNG, "--utility", "cases.csv"], "cases.csv"),
    ],
)
def test_a_mistake_gets_one_line(cli, folder, arguments, message):
    run = cli(*arguments)
    assert run.status == 1 and not run.out and run.err.count("\n") == 1 and message in run.err


def test_observe_with_costs_a_picture_and_a_table(cli, tmp_path):
    stakes, picture, table = (tmp_path / name for name in ("u.csv", "p.svg", "t.csv"))
    stakes.write_text("action,yes,no\ntreat,10,-10\nwait,-30,0\n")
    command = ["observe", "example:asia", "--target", "lung", "--given", "smoke=yes"]
    options = ["--utility", stakes, "--candidate", "xray=0.5", "--candidate", "asia"]
    result = cli(*command, *options, "--plot", picture, "--output", table, "--json")
    xray, asia = json.loads(result.out)["candidates"]
    assert (xray["after"], asia["can_change"]) == ("treat", False)
    assert xray["net_value"]["upper"] == pytest.approx(xray["value"]["upper"] - 0.5)
    assert "<svg" in picture.read_text() and "xray" in table.read_text()
    assert "NAME=COST" in cli(*command, "--candidate", "xray=dear").err
    assert "is being read" in cli(*command, "--utility", stakes, "--output", stakes).err
