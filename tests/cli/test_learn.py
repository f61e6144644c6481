import json

import networkx as nx
import pytest
from numpy.testing import assert_allclose

import credalnet as cn
from credalnet.io import write_table
from credalnet.learning import sample


@pytest.fixture
def survey(tmp_path):
    path = tmp_path / "survey.csv"
    path.write_text("Survey\n\nid;smoker;n\n1;yes;4,0\n2;no;2\n3;;4\n")
    return path


def test_it_prints_the_intervals_of_a_small_network(cli, survey):
    arguments = ["learn", survey, "--weights", "n", "--ignore", "id", "--s", 0]
    assert "P(smoker=yes)  0.4    0.8" in cli(*arguments).out
    document = json.loads(cli(*arguments, "--missing-at-random", "smoker", "--json").out)
    assert_allclose(document["variables"]["smoker"]["upper"], [1 / 3, 2 / 3])
    assert "at random" in document["notes"][0]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_the_saved_network_is_the_one_that_python_learns(cli, tmp_path, suffix):
    asia, data, out = cn.example("asia"), tmp_path / f"cases{suffix}", tmp_path / "net.json"
    write_table(frame := sample(asia, 200, missing=0.1, seed=0), data)
    assert cli("learn", data, "--structure", "example:asia", "--output", out).status == 0
    saved, expected = cn.read(out), cn.learn(asia, frame)
    assert_allclose(saved.snapshot().lower, expected.snapshot().lower)
    assert saved.notes == expected.notes
    tree = json.loads(cli("learn", data, "--target", "smoke", "--json").out)["variables"]
    assert all(table["parents"][0] == "smoke" for name, table in tree.items() if name != "smoke")


def test_a_structures_constraints_hold_unless_only_its_graph_is_wanted(cli, survey, tmp_path):
    network = cn.CredalNetwork({"smoker": ["yes", "no"]})
    network.constrain((network.p("smoker", "yes") <= 0.1).said("few smoke"))
    cn.write(network, model := tmp_path / "expert.json")
    assert "few smoke" in cli("learn", survey, "--structure", model).err
    assert cli("learn", survey, "--structure", model, "--graph-only").status == 0
    assert "is being read" in cli("learn", survey, "--structure", model, "--output", model).err


def test_an_unknown_state_names_its_file_column_and_line(cli, survey, tmp_path):
    cn.write(cn.CredalNetwork({"smoker": ["yes", "never"]}), model := tmp_path / "graph.json")
    result = cli("learn", survey, "--structure", model)
    assert result.status == 1
    assert "survey.csv, column 'smoker', line 5: 'no' is not one of its states" in result.err


def test_values_that_differ_in_letter_case_need_a_choice(cli, tmp_path):
    (data := tmp_path / "genes.csv").write_text("gene\nAA\nAa\naa\n aa\nBB\n")
    assert "'AA', 'Aa', 'aa'; set --letter-case" in cli("learn", data).err
    for choice, shares in [("keep", [0.2, 0.2, 0.2, 0.4]), ("ignore", [0.8, 0.2])]:
        document = json.loads(cli("learn", data, "--letter-case", choice, "--s", 0, "--json").out)
        assert_allclose(document["variables"]["gene"]["lower"], shares)
    graph, frame = nx.empty_graph(["gene"], nx.DiGraph), cn.read_table(data)
    with pytest.raises(cn.DataError, match="letter_case"):
        cn.learn(graph, frame)
    assert cn.learn(graph, frame, letter_case="keep").states("gene") == ("AA", "Aa", "BB", "aa")


def test_it_says_what_the_format_leaves_out(cli, survey, tmp_path):
    arguments = [
        "learn",
        survey,
        "--ignore",
        "id",
        "--ignore",
        "n",
        "--missing-at-random",
        "smoker",
    ]
    remarks = json.loads(cli(*arguments, "--output", tmp_path / "a.uai", "--json").out)["remarks"]
    assert "names" in " ".join(remarks) and "at random" in " ".join(remarks)
    assert remarks[0] in cli(*arguments, "--output", tmp_path / "a.uai").out


@pytest.mark.parametrize("idle", ["--graph-only", "--s 1 --confidence 0.9"])
def test_an_option_without_effect_is_refused(cli, survey, idle):
    assert "has no meaning" in cli("learn", survey, *idle.split()).err


def test_columns_are_cut_and_a_saved_network_takes_their_numbers(cli, tmp_path):
    data, saved = tmp_path / "ages.csv", tmp_path / "ages.json"
    data.write_text("age;dose\n" + "".join(f"{age},5;{age % 4}\n" for age in range(90)))
    cuts = "--discretize", "age=18..65", "--discretize", "dose=2"
    first = json.loads(cli("learn", data, *cuts, "--output", saved, "--json").out)["variables"]
    assert first["age"]["states"] == ["(-inf, 18]", "(18, 65]", "(65, inf]"]
    assert first["dose"]["states"] == ["(-inf, 1.5]", "(1.5, inf]"]
    again = cli("learn", data, "--structure", saved, "--graph-only", "--json")
    assert json.loads(again.out)["variables"] == first


def test_it_learns_some_tables_of_a_model_with_a_noisy_effect(cli, survey, tmp_path):
    model = tmp_path / "model.credal"
    model.write_text("variables smoker, cough: yes, no\ncough=yes is caused by smoker=yes")
    arguments = ["learn", survey, "--weights", "n", "--structure", model]
    assert "with --variable" in cli(*arguments).err
    learnt = json.loads(cli(*arguments, "--variable", "smoker", "--s", 0, "--json").out)
    assert list(learnt["variables"]) == ["smoker"]
    assert_allclose(learnt["variables"]["smoker"]["lower"], [0.4, 0.2])
