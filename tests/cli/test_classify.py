import json

import pandas as pd
import pytest
from sklearn.datasets import load_iris

import credalnet as cn
from credalnet import classifiers as cc

TRIPS = "weather,km,travel\n" + "sunny,1.5,walk\n" * 6 + "rain,9.5,bus\n" * 5 + "fog,8.5,bus\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trips.csv").write_text(TRIPS)
    (tmp_path / "new.csv").write_text("id;KM;Weather\n007;2,5;Sunny\n=1+1;;fog\n009;8;snow\n")


@pytest.mark.parametrize(
    ("arguments", "classifier"),
    [
        ("", cc.NaiveCredalClassifier()),
        ("--epsilon 0.5 --prior local --s 2", cc.NaiveCredalClassifier(2, 0.5, "local")),
        (
            "--classifier likelihood --supervised --alpha 0.2",
            cc.LikelihoodCredalClassifier(0.2, False),
        ),
        ("--classifier sequential", cc.SequentialCredalClassifier()),
        ("--classifier lazy", cc.LazyCredalClassifier()),
        ("--classifier TAN --prior extreme", cc.CredalTAN(prior="extreme")),
        ("--classifier averaging", cc.CredalModelAveraging()),
        ("--classifier aode --weighting bma", cc.CredalAODE("bma")),
    ],
)
def test_evaluation_is_the_librarys(cli, arguments, classifier):
    iris = load_iris(as_frame=True)
    iris.frame.to_csv("iris.csv", index=False)
    result = cli("classify", "iris.csv", "--folds", 3, "--json", *arguments.split())
    scores = pd.Series(json.loads(result.out)["scores"], dtype=float)
    expected = cc.evaluate(classifier, iris.data, iris.target, cv=3).scores
    pd.testing.assert_series_equal(scores, pd.Series(expected))


def test_labelling_matches_columns_by_name_and_keeps_the_others(cli):
    result = cli("classify", "trips.csv", "--label", "new.csv", "--output", "out.csv")
    assert "2 of 3 rows get a single class" in result.out
    written = cn.read_table("out.csv", text=True)
    assert written.id.tolist() == ["007", "=1+1", "009"]
    assert written.travel_set.tolist() == ["walk", "bus | walk", "bus"]
    assert written.travel_predicted.tolist() == ["walk", "bus", "bus"]


def test_a_labelled_file_is_scored_too(cli, tmp_path):
    (tmp_path / "new.csv").write_text("weather,km,travel\nsunny,1,Walk\nrain,9,taxi\nrain,9,\n")
    document = json.loads(cli("classify", "trips.csv", "--label", "new.csv", "--json").out)
    assert document["predictions"][1] == {"line": 3, "classes": ["bus"], "predicted": "bus"}
    assert document["scores"]["single_accuracy"] == 0.5


def test_tuning_and_a_network(cli):
    assert "epsilon = " in cli("classify", "trips.csv", "--output-size", 1.1).out
    X, y = pd.read_csv("trips.csv")[["weather"]], pd.read_csv("trips.csv").travel
    cn.write(cc.NaiveCredalClassifier(prior="local").fit(X, y).to_network(), "net.json")
    for option in ("--network", "--structure"):
        result = cli("classify", "trips.csv", option, "net.json", "--ignore", "km", "--json")
        assert json.loads(result.out)["scores"]["single_accuracy"] == 1


def test_spellings_that_differ_in_letter_case_need_a_choice(cli, tmp_path):
    clean = cli("classify", "trips.csv").out.partition("\n")[2]
    (tmp_path / "trips.csv").write_text(TRIPS.replace("rain,9.5,bus", "Rain,9.5,BUS", 1))
    assert "'BUS', 'bus'; set --letter-case" in cli("classify", "trips.csv").err
    assert cli("classify", "trips.csv", "--letter-case", "ignore").out.endswith(clean)
    assert "3 classes" in cli("classify", "trips.csv", "--letter-case", "keep").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--target travl", "did you mean 'travel'"),
        ("--target km", "holds measurements"),
        ("--alpha 0.5", "--alpha does not apply to --classifier naive"),
        ("--epsilon 2", "from 0 to 1"),
        ("--epsilon 0.5 --output-size 1.2", "one or the other"),
        ("--output out.csv", "--label"),
        ("--label new.csv --output new.csv", "is being read"),
        ("--label new.csv --target weather", "no column 'travel'"),
        ("--numeric weather", "number"),
        ("--numeric km --categorical KM", "cannot be both"),
        ("--label new.csv --folds 3", "--folds has no meaning"),
        ("--classifier naive --structure example:asia", "--classifier has no meaning"),
        ("--network example:asia --s 2", "--s has no effect"),
    ],
)
def test_mistakes_get_one_line(cli, arguments, message):
    result = cli("classify", "trips.csv", *arguments.split())
    assert result.status and message in result.err and result.err.count("\n") == 1


def test_costs_come_from_a_table_by_name(cli, tmp_path):
    (tmp_path / "costs.csv").write_text("true;walk;bus\nbus;1;0\nwalk;0;500,5\n")
    arguments = "classify", "trips.csv", "--classifier", "averaging", "--costs", "costs.csv"
    labelled = json.loads(cli(*arguments, "--label", "new.csv", "--json").out)
    assert [row["predicted"] for row in labelled["predictions"]] == ["walk"] * 3
    evaluated = cli(*arguments).out
    assert "CredalModelAveraging() with costs" in evaluated and "cost65" in evaluated


@pytest.mark.parametrize(
    "costs",
    [
        "walk,true,bus\n1,bus,0\n0,walk,500.5\n",
        ",Walk,bus,Remarks\nbus,1,0,2 reviews\nwalk,0,500.5,\n",
    ],
)
def test_the_columns_of_the_costs_may_have_any_order_and_remarks(cli, tmp_path, costs):
    (tmp_path / "costs.csv").write_text(costs)
    arguments = "--classifier", "averaging", "--costs", "costs.csv", "--label", "new.csv", "--json"
    labelled = json.loads(cli("classify", "trips.csv", *arguments).out)
    assert [row["predicted"] for row in labelled["predictions"]] == ["walk"] * 3


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ("true,walk,bus\nbus,1,\nwalk,0,5\n", "column 'bus', line 2 has no value"),
        ("walk,bus\n1,0\n0,5\n", "need a column that names the true classes"),
        ("true,walk,bus,taxi\nbus,1,0,2\nwalk,0,5,2\n", "column for 'taxi', which is no class"),
    ],
)
def test_faulty_costs_are_named(cli, tmp_path, costs, message):
    (tmp_path / "costs.csv").write_text(costs)
    assert message in cli("classify", "trips.csv", "--costs", "costs.csv").err


def test_weights_are_copies_of_rows(cli, tmp_path):
    rows = "weather,km,travel,n\nsunny,1.5,walk,6\nrain,9.5,bus,5\nfog,8.5,bus,1\n"
    (tmp_path / "counted.csv").write_text(rows)
    arguments = "--label", "new.csv", "--explain", "--json"
    weighted = json.loads(cli("classify", "counted.csv", "--weights", "n", *arguments).out)
    assert weighted == json.loads(cli("classify", "trips.csv", *arguments).out)
    (tmp_path / "test.csv").write_text(rows.replace("8.5,bus", "8.5,walk"))
    scored = cli("classify", "counted.csv", "--weights", "n", "--label", "test.csv", "--json")
    assert json.loads(scored.out)["scores"]["coverage"] == pytest.approx(11 / 12)
    assert weighted["predictions"][1]["thin_counts"] == ["weather = fog in 0 of 6 walk rows"]


def test_advice_calibration_and_the_learning_curve(cli):
    load_iris(as_frame=True).frame.iloc[:, [0, 1, 4]].to_csv("sepals.csv", index=False)
    advised = cli("classify", "sepals.csv").out
    assert "--classifier aode" in advised and "--coverage 0.9" in advised
    calibrated = json.loads(cli("classify", "sepals.csv", "--coverage", 0.9, "--json").out)
    assert calibrated["scores"]["coverage"] > 0.88 and not calibrated["advice"]
    curve = json.loads(
        cli("classify", "sepals.csv", "--learning-curve", "--folds", 2, "--json").out
    )
    assert curve["sizes"][-1] == 75 and len(curve["evaluations"]) == 6
