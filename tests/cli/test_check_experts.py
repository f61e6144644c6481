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
