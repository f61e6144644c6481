import json
from pathlib import Path

import numpy as np

import credalnet as cn
from tests.io.support import assert_is_collider, collider

SAMPLES = Path(__file__).parents[1] / "io" / "samples"


def test_info_lists_each_variable(cli):
    lines = cli("info", "example:asia").out.splitlines()
    assert lines[0] == "Credal network (variables: 8, arcs: 8, entries: 36, constraints: 0)"
    assert " ".join(lines[-1].split()) == "dysp yes, no bronc, either intervals 0.1"


def test_info_names_each_kind_of_set(cli, tmp_path):
    kinds = ["precise", "vacuous", "intervals", "vertices", "constraints", "linked"]
    network = cn.CredalNetwork({name: ["x", "y", "z"] for name in kinds}, {"linked": ["precise"]})
    network.set_table("precise", [0.2, 0.3, 0.5])
    network.set_intervals("intervals", [0.1, 0.1, 0.1], [1, 1, 1])
    network.set_vertices("vertices", [[0.2, 0.3, 0.5], [0.5, 0.2, 0.3]])
    network.constrain(
        network.p("constraints", "x") >= network.p("constraints", "y"),
        network.p("linked", "x", {"precise": "x"}) >= network.p("linked", "x", {"precise": "y"}),
    )
    cn.write(network, tmp_path / "m.json")
    tables = json.loads(cli("info", tmp_path / "m.json", "--json").out)["tables"]
    assert [table["sets"] for table in tables] == kinds
    np.testing.assert_allclose([table["width"] for table in tables], [0, 1, 0.7, 0.3, 1, 1])


def test_info_on_a_field(cli):
    out = cli("info", SAMPLES / "field_v1.json").out
    assert out.startswith("Markov random field (variables: 2, factors: 3")
    assert "B: 0, 1, 2" in out


def test_a_missing_file_is_one_line(cli, tmp_path):
    result = cli("info", tmp_path / "none.bif")
    assert (result.status, result.out) == (1, "")
    assert result.err == f"credalnet: {tmp_path / 'none.bif'}: No such file or directory\n"


def test_convert_says_what_the_format_leaves_out(cli, tmp_path):
    cn.write(collider(), tmp_path / "m.bif")
    result = cli("convert", tmp_path / "m.bif", tmp_path / "m.uai", "--json")
    assert "does not keep names" in json.loads(result.out)["remarks"][0]
    assert_is_collider(cn.read(tmp_path / "m.uai"), "012")


def test_convert_to_a_pair_and_back(cli, tmp_path):
    source, lower, upper, back = (tmp_path / n for n in ("m.xml", "lo.bif", "hi.bif", "m.json"))
    cn.write(collider(), source)
    assert cli("convert", source, lower, "--output-upper", upper, "--epsilon", 0.5).status == 0
    assert cli("convert", lower, back, "--upper", upper).out == f"Wrote {back}.\n"
    np.testing.assert_allclose(cn.read(back).intervals("a"), [[0.3, 0.2], [0.8, 0.7]])


def test_convert_refuses_to_narrow_a_model_or_overwrite_its_source(cli, tmp_path):
    path = tmp_path / "m.bif"
    cn.write(collider(), path)
    refused = cli("convert", "example:asia", path)
    assert (refused.status, "BIF cannot hold this network" in refused.err) == (1, True)
    assert "is being read" in cli("convert", path, path, "--to", "json").err
    assert_is_collider(cn.read(path))


def test_every_command_that_saves_a_model_says_what_the_format_leaves_out(cli, tmp_path):
    model, cases, sentences, output = (
        tmp_path / n for n in ("m.json", "c.csv", "j.credal", "o.uai")
    )
    cn.write(collider(), model)
    cases.write_text("a,b,c\nx,u,on\ny,v,off\n")
    sentences.write_text("variable coin: heads, tails\nP(coin=heads) is likely\n")
    assert "The format does not keep names" in cli("learn", cases, "--output", output).out
    learnt = json.loads(cli("learn", cases, "--output", output, "--json").out)
    assert learnt["remarks"][0].startswith("The format does not keep names")
    for command in (
        ["check", sentences, "--output", output],
        ["robustness", model, "--witness", output],
    ):
        result = cli(*command)
        assert result.status == 0, result.err
        assert f"credalnet: {output}: The format does not keep names" in result.err


def test_convert_ignores_no_option(cli, tmp_path):
    for idle in (["--keep-zeros"], ["--from", "bif"], ["--parent-order", "first-fastest"]):
        result = cli("convert", "example:asia", tmp_path / "m.json", *idle)
        assert f"{idle[0]} has no meaning" in result.err
    assert not list(tmp_path.iterdir())
