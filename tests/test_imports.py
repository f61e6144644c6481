"""Imports point down the layers, and a slow library loads only where it is used."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import credalnet as cn

PACKAGE = Path(__file__).parents[1] / "credalnet"

LAYERS = [
    ["polytopes"],
    ["model"],
    ["data"],
    ["inference"],
    ["elicitation", "learning", "sensitivity", "classifiers", "stats"],
    ["io", "plot"],
    ["app"],
    ["cli", "__init__", "__main__"],
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS, 1) for part in layer}
SIDEWAYS = {
    ("classifiers", "learning"),
    ("stats", "learning"),
    ("stats", "classifiers"),
    ("__main__", "cli"),
}

SLOW = {"cvxpy", "highspy", "jinja2", "joblib", "matplotlib", "networkx", "numba", "numpy"}
SLOW |= {"openpyxl", "pandas", "pulp", "rich", "scipy", "scipy.optimize", "sklearn"}
NUMBA = {"numba", "numpy", "scipy"}


def imports():
    """Yield each source file with each dotted name that it imports, at any depth of the file."""
    for path in sorted(PACKAGE.rglob("*.py")):
        file = path.relative_to(PACKAGE)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{file} has a relative import"
                yield from ((file, f"{node.module}.{alias.name}") for alias in node.names)


def test_every_package_has_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= set(HEIGHT)


def test_imports_point_down_the_layers():
    upward = []
    for file, name in imports():
        library, *inside = name.split(".")
        if library != "credalnet":
            continue
        # The modules beside the packages, such as `errors`, lie below every layer.
        importer = file.parts[0].removesuffix(".py")
        is_module = inside and any(PACKAGE.glob(f"{inside[0]}.py"))
        imported = inside[0] if is_module or (inside and inside[0] in HEIGHT) else "__init__"
        allowed = (
            importer == imported
            or (importer, imported) in SIDEWAYS
            or (importer, imported) == ("cli", "__init__")
            or imported not in HEIGHT
            or HEIGHT[imported] < HEIGHT.get(importer, 0)
        )
        if not allowed:
            upward.append(f"{file.as_posix()} imports {name}")
    # What statements on events leave takes a search; see docs/architecture.md.
    assert {each.rpartition(".")[0] for each in upward} == {
        "model/network_parts/events.py imports credalnet.inference.statements.checks"
    }


def test_no_class_name_names_two_things():
    sources = (path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    names = Counter(name for text in sources for name in re.findall(r"^class _?(\w+)", text, re.M))
    assert not [name for name, count in names.items() if count > 1]


def test_only_polytopes_calls_the_lp_solver():
    solvers = ("highspy", "scipy.optimize.linprog")
    assert {file.parts[0] for file, name in imports() if name.startswith(solvers)} == {"polytopes"}


def slow_libraries_loaded_by(code):
    program = f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return SLOW & set(run.stderr.split())


def test_importing_the_package_loads_no_slow_library():
    assert slow_libraries_loaded_by("import credalnet") == set()


def test_a_package_needs_no_import_of_its_own_and_stays_out_of_a_star_import():
    slow_libraries_loaded_by("import credalnet as cn; cn.io.read; assert 'io' not in cn.__all__")


@pytest.mark.parametrize(
    ("command", "needed"),
    [
        ("--help", set()),
        ("classify --help", set()),
        ("info example:asia", {"numpy"}),
        ("query example:asia --target lung --given dysp=yes", NUMBA),
        ("sensitivity {precise} --target lung=yes --given dysp=yes", NUMBA),
    ],
)
def test_a_command_loads_only_what_it_needs(command, needed, tmp_path):
    precise = tmp_path / "precise.json"
    cn.write(cn.probability(cn.example("asia"), {"lung": "yes"}).lower_witness, precise)
    words = [word.format(precise=precise) for word in command.split()]
    code = f"from credalnet.cli import main\nassert main({words}) == 0"
    assert slow_libraries_loaded_by(code) <= needed
