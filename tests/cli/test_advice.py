"""A command advises only what its user can do."""

import ast
import re
from pathlib import Path

import pytest

import credalnet as cn
from credalnet.cli import advice

STATED = "variable a: x, y\nvariable b: x, y\nP(a=x, b=x) <= 0.2\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cn.write(cn.contaminate(cn.example("asia"), 0.1), "wide.json")
    diagram = cn.CredalNetwork()
    diagram.add_decision("act", ["go", "stay"])
    diagram.add_variable("a", ["x", "y"], ["act"])
    diagram.set_table("a", [[0.3, 0.7], [0.4, 0.6]])
    cn.write(diagram, "diagram.json")
    Path("stated.credal").write_text(STATED)
    Path("two.evid").write_text("EVID 2 1 0 0 1 0 1")
    Path("latin.csv").write_bytes("statement\nvariable fièvre: x, y\n".encode("latin-1"))


@pytest.mark.parametrize(
    ("line", "advised"),
    [
        ("robustness wide.json --target lung", "'credalnet robustness' without --target"),
        ("query wide.json --top 2", "'credalnet decide'"),
        ("query diagram.json --top 2", "'credalnet policy'"),
        ("query diagram.json --target a", "'credalnet policy'"),
        ("sensitivity diagram.json --target a=x", "a variable with a table"),
        ("query stated.credal --top 2", "remove it from the model"),
        ("timeline wide.json --target lung", "an 'unroll' line"),
        ("query wide.json --evidence two.evid", "save the one"),
        ("info model.jgum", "from pyAgrum as .bif"),
        ("check latin.csv", "save it as UTF-8"),
    ],
)
def test_no_function_or_argument_is_advised(cli, line, advised):
    result = cli(*line.split())
    assert advised in result.out + result.err
    assert not re.search(r"`|credalnet\.\w|intervene|[a-z]_[a-z]", result.out + result.err)


def test_the_library_has_every_phrase_that_is_reworded():
    sources = set(Path(cn.__file__).parent.rglob("*.py")) - {Path(advice.__file__)}
    nodes = (node for path in sources for node in ast.walk(ast.parse(path.read_bytes())))
    texts = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    assert [phrase for phrase in advice._FOR_COMMANDS if phrase not in texts] == []
