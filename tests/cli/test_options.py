import json
import re
from pathlib import Path
from typing import get_type_hints

import pytest
import typer

import credalnet as cn
from credalnet.cli import usage
from credalnet.cli.app import build_app
from credalnet.cli.options import gather_evidence
from tests.plot.support import clinic

NET = cn.CredalNetwork({"wet": ["yes", "no"], "odds": ["1:2", "2:1", "(0, 1]"]})


@pytest.mark.parametrize(
    ("given", "evidence"),
    [
        (["wet=yes:0.8,no:0.1..0.3"], {"wet": {"yes": 0.8, "no": (0.1, 0.3)}}),
        (["wet=yes: 1e-3, no: 1..2"], {"wet": {"yes": 0.001, "no": (1, 2)}}),
        (["wet=yes:.8", "wet=no:0"], {"wet": {"yes": 0.8, "no": 0}}),
        (["wet=yes", "wet=no"], {"wet": ["yes", "no"]}),
        (["odds=1:2"], {"odds": "1:2"}),
        (["odds=1:2:0.5,2:1:1,(0, 1]:0"], {"odds": {"1:2": 0.5, "2:1": 1, "(0, 1]": 0}}),
    ],
)
def test_given_takes_states_and_likelihoods(given, evidence):
    assert gather_evidence(NET, given, None) == evidence


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["wet=yes:0.8,no:much"], "'no:much' is neither a state of 'wet' nor a likelihood"),
        (["wet=yes:0.8", "wet=no"], "both states and likelihoods"),
        (["wet=yes:0.8,yes:0.7"], "given twice"),
    ],
)
def test_malformed_likelihoods_are_refused(given, message):
    with pytest.raises(cn.CredalError, match=message):
        gather_evidence(NET, given, None)


@pytest.mark.parametrize("command", ["decide", "robustness", "sensitivity", "report"])
def test_a_second_value_does_not_replace_the_first(cli, command):
    run = cli(command, "example:asia", "--target", "lung", "--time-limit", 1, "--time-limit", 2)
    assert (run.status, run.out) == (2, "")
    assert f"--time-limit is given 2 times, but {command} takes only one" in run.err


def test_no_option_with_one_value_may_be_repeated(cli):
    result = cli("query", "example:asia", "--epsilon", "0.1", "--epsilon", "0.2")
    assert "--epsilon is given 2 times" in result.err


@pytest.mark.parametrize(
    "line",
    [
        "query --keep-zeros",
        "query --jobs 1",
        "query --sheet one",
        "decide --target lung --decimal ,",
        "decide --target lung --encoding latin-1",
        "questions --top 3",
        "questions --given lung=yes",
        "questions --force",
        "sensitivity --target lung=yes --time-limit 3",
    ],
)
def test_an_option_without_effect_is_refused(cli, line):
    command, *arguments = line.split()
    result = cli(command, "example:asia", *arguments)
    assert (result.status, result.out) == (1, "")
    idle = [word for word in arguments if word.startswith("--")][-1]
    assert f"{idle} has no meaning without --" in result.err


@pytest.mark.parametrize(
    "line",
    [
        "query --target ill",
        "robustness --target ill",
        "sensitivity --target ill=yes --curve",
        "report --target ill --output page.html",
    ],
)
def test_the_commands_take_likelihoods(cli, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    cn.write(clinic(), "clinic.json")
    words = [*line.split(), "clinic.json", "--given", "test=+:0.9,-:0.1"]
    # The finding has the likelihood 0.82 for the ill, and 0.18 for the others.
    assert f"{0.2 * 0.82 / (0.2 * 0.82 + 0.8 * 0.18):.6f}" in cli(*words).out
    assert json.loads(cli(*words, "--json").out)


def test_likelihoods_can_turn_a_decision(cli, tmp_path):
    cn.write(clinic(), path := tmp_path / "clinic.json")
    for miss, options in [("0.1", ["yes"]), ("0.5", ["no"]), ("0.1..0.5", ["yes", "no"])]:
        run = cli("decide", path, "--target", "ill", "--given", f"test=+:0.9,-:{miss}", "--json")
        assert json.loads(run.out)["options"] == options


def test_the_librarys_argument_names_become_flags(cli, tmp_path):
    assert "--time-limit must be" in cli("query", "example:asia", "--time-limit", "-1").err
    (path := tmp_path / "data.csv").write_bytes("a,b\nfièvre,x\n".encode("latin-1"))
    assert "--encoding" in cli("learn", path).err


def test_the_library_names_no_flag():
    package = Path(cn.__file__).parent
    library = (path for path in package.rglob("*.py") if package / "cli" not in path.parents)
    flag = re.compile(r"""[ (`"']--[a-z]""")
    assert not [path.name for path in library if flag.search(path.read_text(encoding="utf-8"))]


def test_every_file_is_known_as_read_or_written():
    app = build_app()
    commands = typer.main.get_command(app).commands
    for function in (each.callback for each in app.registered_commands):
        hints = get_type_hints(function)
        for each in commands[function.__name__].params:
            if "Path" in str(hints[each.name]) and each.name not in usage._WRITTEN:
                assert each.metavar in ("FILE", "DATA"), (function.__name__, each.name)


def test_several_observations_in_one_option_get_advice(cli):
    assert "repeat --given" in cli("query", "example:asia", "--given", "xray=yes,smoke=no").err
