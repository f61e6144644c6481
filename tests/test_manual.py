"""The manual tells the truth: its snippets and examples run, and its links lead somewhere.

A page's blocks run in order, in one namespace and one empty folder. A `python` block is executed,
or checked as a doctest if it has prompts. A `sh` block's lines that start with `credalnet` must
succeed. A block with `title="name.ext"` is written to that file.
"""

import doctest
import importlib
import inspect
import json
import pkgutil
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

from credalnet.cli.app import build_app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
RELEASED = json.loads(Path(__file__).with_name("released_names.json").read_text(encoding="utf-8"))
INTERNAL = {"Block", "Entry", "Findings", "Model", "Rewrite", "Snapshot"}
"""Names that the packages export only for each other."""

BLOCK = re.compile(
    r'^```(?P<language>\w*)(?: title="(?P<file>[^"]+)")?\n(?P<code>.*?)^```$', re.M | re.S
)
LINK = re.compile(r"\]\(([^)\s]+)\)")


def name_of(path):
    return path.relative_to(ROOT).as_posix()


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return BLOCK.sub("", text_of(page))


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


def run_python(code, namespace, page, line):
    if ">>>" not in code:
        exec(compile("\n" * line + code, page, "exec"), namespace)
        return
    test = doctest.DocTestParser().get_doctest(code, namespace, page.name, str(page), line)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    failed = runner.run(test, out=report.append, clear_globs=False).failed
    assert not failed, "".join(report)
    namespace.update(test.globs)


def run_commands(code, cli):
    for line in code.replace("\\\n", " ").splitlines():
        if line.startswith("credalnet "):
            result = cli(*shlex.split(line, comments=True)[1:])
            assert result.status == 0, f"{line}\n{result.err}"


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(text_of(p))], ids=name_of)
def test_snippets_run(page, empty_folder, cli):
    text, namespace = text_of(page), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block["file"]:
            Path(block["file"]).write_text(block["code"], encoding="utf-8")
        elif block["language"] == "sh":
            run_commands(block["code"], cli)
        elif block["language"] == "python":
            run_python(block["code"], namespace, page, text.count("\n", 0, block.start("code")))


@pytest.mark.parametrize("script", EXAMPLES, ids=name_of)
def test_examples_run(script, empty_folder, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(script)])
    try:
        runpy.run_path(str(script), run_name="__main__")
    except SystemExit as stop:
        assert not stop.code
    assert capsys.readouterr().out or any(Path().iterdir())


def anchors_of(page):
    """Return the anchors that GitHub gives to the headings of a page."""
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Yield the file and the anchor of each link that stays within the project."""
    for link in LINK.findall(re.sub(r"`[^`\n]*`", "", prose_of(page))):
        if "://" not in link:
            file, _, anchor = link.partition("#")
            yield (page.parent / file).resolve() if file else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert not broken


def test_every_page_and_picture_is_linked_to():
    linked = {file for page in PAGES for file, _ in links_of(page) if file != page}
    files = {*(ROOT / "docs").rglob("*.md"), *(ROOT / "docs" / "images").iterdir()}
    assert not sorted(map(name_of, files - linked))


def public_names():
    """Return what the API reference lists, by dotted name."""
    pages = (ROOT / "docs" / "api").glob("*.md")
    names = [name for page in pages for name in re.findall(r"^::: (\S+)", text_of(page), re.M)]
    assert len(set(names)) == len(names)
    return {name: pkgutil.resolve_name(":".join(name.rsplit(".", 1))) for name in names}


def test_the_api_reference_lists_every_function_and_class_that_a_package_exports():
    listed = public_names()
    missing = []
    for package in {name.rpartition(".")[0] for name in listed}:
        module = importlib.import_module(package)
        for name in set(module.__all__) - INTERNAL:
            item = getattr(module, name)
            is_alias = getattr(item, "__qualname__", None) != name
            if not is_alias and item not in listed.values():
                missing.append(f"::: {package}.{name}")
    assert not missing, "add these lines to docs/api/"


def test_every_released_name_is_still_there():
    for package, names in RELEASED.items():
        assert not set(names) - set(importlib.import_module(package).__all__)


def test_every_command_is_in_the_table_of_commands():
    listed = re.findall(r"^\| `([a-z]+) [A-Z]", text_of(ROOT / "docs" / "command-line.md"), re.M)
    assert sorted(listed) == [
        command.callback.__name__ for command in build_app().registered_commands
    ]


def test_every_public_function_estimator_and_command_is_timed():
    from benchmarks.interfaces import CALLS, COMMANDS

    public = public_names().values()
    calls = (item for item in public if inspect.isfunction(item) or hasattr(item, "fit"))
    assert [item.__name__ for item in calls if item not in CALLS] == ["CredalClassifier"]  # A base.
    commands = {command.callback.__name__ for command in build_app().registered_commands}
    assert commands - {"serve"} == set(COMMANDS)  # The workbench has a benchmark of its own.
