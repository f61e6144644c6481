"""Every cell of the tables in docs/composition.md is as the page says, and no row is missing."""

import inspect
import itertools
import re
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import credalnet as cn
from credalnet import classifiers, elicitation, inference, io, learning, plot, sensitivity, stats
from credalnet.app import routes, session
from credalnet.cli.app import build_app
from credalnet.io.registry import FORMATS
from tests.composition.cells import CELLS, SECTIONS
from tests.composition.judging import verdict
from tests.composition.models import KINDS

PAGE = Path(__file__).parents[2] / "docs" / "composition.md"
NO_EVIDENCE = "-"


def promises():
    """Read the page's word for each section, name and kind."""
    found, section, kinds = {}, None, ()
    for line in PAGE.read_text(encoding="utf-8").splitlines():
        if line.startswith("## "):
            section = line.removeprefix("## ")
        elif line.startswith("|") and section in SECTIONS:
            names, *words = (cell.strip() for cell in line.strip("|").split("|"))
            kinds = kinds if names else [word.lower() for word in words]
            for name in re.findall("`([^`]+)`", names):
                assert (section, name) not in found
                pairs = zip(kinds, words, strict=True)
                found[section, name] = {kind: word for kind, word in pairs if word != NO_EVIDENCE}
    return found


PROMISES = promises()
MAIN = [
    ("Functions", "probability"),
    ("Methods of a network", "rename"),  # It goes through a .credal file.
    ("Formats", "json"),
]

pytestmark = pytest.mark.filterwarnings("ignore::credalnet.FormatWarning")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Rendering takes most of a report's time, and tests/plot covers it.
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)


@pytest.mark.parametrize("row", PROMISES, ids=": ".join)
def test_a_row_is_as_the_page_says(row):
    assert {kind: verdict(CELLS[row], (kind,)) for kind in PROMISES[row]} == PROMISES[row]


@pytest.mark.parametrize("kinds", [*itertools.combinations(KINDS, 2), KINDS], ids=" and ".join)
def test_kinds_work_together(kinds):
    assert {row: verdict(CELLS[row], kinds) for row in MAIN} == dict.fromkeys(MAIN, "yes")


def test_the_page_has_every_row_and_every_kind():
    assert PROMISES.keys() == CELLS.keys()
    for words in PROMISES.values():
        assert {*words, "likelihoods"} == set(KINDS)


def functions_of(*packages):
    named = ((name, getattr(package, name)) for package in packages for name in package.__all__)
    return {name: item for name, item in named if callable(item) and not _is_result(item)}


def _is_result(item):
    return inspect.isclass(item) and (hasattr(item, "view") or issubclass(item, Exception))


def test_every_function_that_takes_a_network_has_a_row():
    public = functions_of(cn, classifiers, elicitation, inference, io, learning, sensitivity, stats)
    taken = {name: inspect.signature(item).parameters.keys() for name, item in public.items()}
    models = {"network", "model", "step", "structure", "experts"}
    takers = {name for name in taken if taken[name] & models}
    by_other_rows = {"write", "from_pgmpy", "from_pyagrum"}
    takers.remove("LazyCredalClassifier")  # Its `step` is a number of rows.
    assert takers - by_other_rows == SECTIONS["Functions"].keys()
    for name in (name for name in SECTIONS["Functions"] if taken[name] & {"evidence", "cases"}):
        assert "likelihoods" in PROMISES["Functions", name]


def test_every_method_that_changes_a_network_has_a_row():
    verbs = ("add_", "set_", "remove_", "rename", "retract", "constrain")
    edits = {name for name in dir(cn.CredalNetwork) if name.startswith(verbs)}
    assert edits - {"add_graph"} <= SECTIONS["Methods of a network"].keys()


def test_every_format_has_a_row():
    assert {name for name in FORMATS if FORMATS[name].writer} == SECTIONS["Formats"].keys()


def test_every_picture_has_a_row():
    of_data = {"classifiers", "determinacy", "learning_curve", "survival"}
    assert functions_of(plot).keys() - of_data - {"Report"} == SECTIONS["Pictures"].keys()


def test_every_command_has_a_row():
    commands = {command.callback.__name__ for command in build_app().registered_commands}
    assert commands - {"compare", "serve"} == SECTIONS["Commands"].keys()


def test_every_request_of_the_workbench_has_a_row():
    asking = {"observe", "aim"}  # Every row begins with these.
    of_no_model = {"start", "undo", "redo"}
    requests = {*routes._WORK, *session._ACTIONS} - asking - of_no_model
    assert requests == SECTIONS["The workbench"].keys()
