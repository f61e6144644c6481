import json

import pytest

import credalnet as cn
from tests.plot.support import clinic


def test_report_writes_a_page_and_prints_its_findings(cli, tmp_path):
    model, page = tmp_path / "clinic.json", tmp_path / "page.html"
    cn.write(clinic(), model)
    run = cli(
        "report", model, "--target", "ill=no", "--given", "test=+", "--output", page, "--json"
    )
    found = json.loads(run.out)
    assert (found["leader"], found["state"], found["robustness"]["rival"]) == ("yes", "no", "no")
    assert found["posterior"]["yes"]["lower"] == pytest.approx(9 / 13)
    assert found["entries"][0]["entry"] in page.read_text()


def test_report_on_a_credal_network_ranks_rows(cli, tmp_path):
    run = cli(
        "report", "example:asia", "--target", "smoke", "--output", tmp_path / "a.html", "--json"
    )
    found = json.loads(run.out)
    assert [each["row"] for each in found["rows"]] == ["P(smoke)"] and found["robustness"] is None


@pytest.mark.parametrize("epsilon", [0, 0.01])
def test_report_on_joint_states(cli, tmp_path, epsilon):
    model, page, asia = tmp_path / "asia.json", tmp_path / "page.html", cn.example("asia")
    cn.write(cn.probability(asia, {"lung": "yes"}).upper_witness, model)
    asked = ["--target", "lung", "--target", "bronc", "--given", "dysp=yes", "--epsilon", epsilon]
    found = json.loads(cli("report", model, *asked, "--output", page, "--json").out)
    assert found["leader"] == found["robustness"]["state"] == ["no", "yes"]
    assert found["findings"]["decisive"] == ["dysp"]
    assert found["tornado"]["entries"] and bool(found["leads"]) == bool(epsilon)
    assert "The most probable state of (lung, bronc) is (no, yes)" in page.read_text()
    assert "What the conclusion rests on" in page.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "Lung"], "did you mean 'lung'"),
        (["--target", "lung=maybe"], "no state 'maybe'"),
        (["--target", "lung", "--given", "lung=no"], "can only be 'no'"),
        (["--target", "lung", "--given", "either=no", "--given", "tub=yes"], "evidence"),
        (["--target", "lung", "--time-limit", "-1"], "--time-limit must"),
        (["--target", "lung", "--top", "0"], "top"),
        (["--target", "lung", "--keep-zeros"], "no meaning without --epsilon"),
    ],
)
def test_a_mistake_leaves_the_old_page(cli, tmp_path, arguments, message):
    page = tmp_path / "page.html"
    page.write_text("old")
    run = cli("report", "example:asia", "--output", page, *arguments)
    assert run.status == 1 and message in run.err
    assert page.read_text() == "old"


def test_the_page_must_be_html(cli):
    run = cli("report", "example:asia", "--target", "lung", "--output", "page.pdf")
    assert "must end in .html or .htm" in run.err
