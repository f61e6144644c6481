import pytest

import credalnet as cn


@pytest.fixture
def files(tmp_path):
    graph = "variables a, b: yes, no\n"
    (tmp_path / "one.credal").write_text(graph + "P(b=yes) in [0.2, 0.4]")
    (tmp_path / "two.credal").write_text(graph + "a -> b\nP(b=yes | a=yes) in [0.3, 0.6]")
    return [tmp_path / "one.credal", tmp_path / "two.credal"]


@pytest.mark.parametrize(("way", "lower"), [("conjunction", [0.3, 0.3]), ("hull", [0.2, 0])])
def test_each_file_is_an_expert_with_a_graph(cli, files, tmp_path, way, lower):
    assert cli("check", *files, "--combine", way, "--output", tmp_path / "both.json").status == 0
    assert cn.read(tmp_path / "both.json").intervals("b")[0][:, 0] == pytest.approx(lower)


def test_pooling_the_arcs_may_not_change_what_a_file_says(cli, files):
    assert "give --combine" in cli("check", *files).err


def test_a_file_without_a_graph_takes_that_of_the_first(cli, files, tmp_path):
    files[1].write_text("P(b=yes) in [0.5, 0.6]")
    assert cli("check", *files, "--combine", "hull", "--output", tmp_path / "h.json").status == 0
    assert cn.read(tmp_path / "h.json").intervals("b")[1] == pytest.approx([0.6, 0.8])


def test_the_repair_can_be_saved(cli, files, tmp_path):
    files[1].write_text("P(b=yes) in [0.5, 0.6]")
    output = tmp_path / "both.credal"
    assert cli("check", *files, "--output", output).status == 1
    assert not output.exists()
    assert cli("check", *files, "--output", output, "--repair").status == 0
    assert "P(b=yes) is between 0.4 and 0.6" in output.read_text()
    assert "without --output" in cli("check", *files, "--repair").err
