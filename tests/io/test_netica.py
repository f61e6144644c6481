import numpy as np
import pytest

import credalnet as cn
from credalnet.io import read_evidence
from tests.io.support import TABLE, assert_is_collider, saved

ROWS = """(((0.1,  0.9),    // x u
     (0.2,  0.8),    // x v
     (0.3,  0.7)),   // x w
    ((0.4,  0.6),    // y u
     (0.55, 0.45),   // y v
     (0.75, 0.25))); // y w ;"""
DNE = f"""// ~->[DNET-1]->~
bnet toy {{
comment = "Two lines; with \\"quotes\\", \\
    // and }} in them";
visual V1 {{ nodefont = font {{shape= "Arial"; size= 9;}}; NodeSet Node {{BuiltIn = 1;}}; }};
define node chance {{ kind = NATURE; discrete = TRUE; states = (x, y); }};
node a (chance) {{ parents = (); probs = (0.6, 0.4); }};
node b (chance) {{ states = (u, v, w); probs = (0.5, 0.3, 0.2); numcases = 4; }};
node TITLE1 {{ kind = CONSTANT; discrete = FALSE; parents = (); title = "Toy"; }};
node c {{
  states = (on, off);
  inputs = (, second);
  parents = (a, b);
  probs = {ROWS}
  visual V1 {{ center = (1, 2); link 1 {{ path = ((1, 2), (3, 4)); }}; }};
  }};
NodeSet Shown {{Nodes = (a, b);}};
ElimOrder = (a, b, c);
}};
"""


def read(folder, old="", new=""):
    assert old in DNE
    return cn.read(saved(folder, "toy.dne", DNE.replace(old, new)))


def test_tables_are_row_major_whether_nested_or_flat(tmp_path):
    for network in (read(tmp_path), read(tmp_path, ROWS, f"{tuple(TABLE.ravel().tolist())};")):
        assert_is_collider(network)
        assert (network.variables, network.notes) == (("a", "b", "c"), ())


@pytest.mark.parametrize(
    ("fields", "states"),
    [
        ('statetitles = ("Year 1", "Year, 5"); levels = (1, 5);', ("Year 1", "Year, 5")),
        ('statetitles = (, "late"); levels = (1, 5);', ("1", "5")),
        ("discrete = FALSE; levels = (-INFINITY, 2.5, 10);", ("-inf - 2.5", "2.5 - 10")),
        ('statetitles = ("\\E9t\\E9", "\\FF\\FEx\\00\\\n\t\td\\22");', ("été", "x≤")),
        ("numstates = 2;", ("0", "1")),
    ],
)
def test_states_without_names(tmp_path, fields, states):
    assert read(tmp_path, "states = (on, off);", fields).states("c") == states


@pytest.mark.parametrize(
    "fields",
    [
        "functable = ((on, #0, off), (off, on, #1));",
        "levels = (7, 0); functable = (7, 7, 0, 0, 7, 0);",
        "discrete = FALSE; levels = (0, 5, 10); functable = (0, 4.9, 5, 10, 1, 6);",
        "discrete = FALSE; levels = (0, 0, 10); functable = (0, 0, 0.1, 10, 0, 6);",
        "probs = ((#0), (1, 0), (#1), (0, 1), (#0), (#1));",
    ],
)
def test_a_function_gives_its_results_by_name_number_or_value(tmp_path, fields):
    network = read(tmp_path, f"probs = {ROWS}", fields)
    assert (network.table("c")[..., 0].tolist(), network.notes) == ([[1, 1, 0], [0, 1, 0]], ())


@pytest.mark.parametrize("entry", ["@imposs", "@undef", "*"])
def test_what_the_file_leaves_open_is_vacuous_and_noted(tmp_path, entry):
    network = read(tmp_path, "0.55, 0.45", f"{entry}, {entry}")
    lower, upper = network.intervals("c")
    assert np.argwhere(lower < upper).tolist() == [[1, 1, 0], [1, 1, 1]]
    assert (lower[1, 1].tolist(), lower[1, 2].tolist()) == ([0, 0], [0.75, 0.25])
    assert "leaves entries of 'c' open" in network.notes[0]
    assert read(tmp_path, "probs = (0.6, 0.4);").intervals("a")[1].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("fields", "finding"),
    [
        ("evidence = v;", "v"),
        ("evidence = #2;", "w"),
        ("levels = (1, 2, 4); value = 2;", "v"),
        ("likelihood = (1, 0.5, 0);", {"u": 1, "v": 0.5, "w": 0}),
    ],
)
def test_a_finding_is_noted_and_can_be_read(tmp_path, fields, finding):
    network = read(tmp_path, "numcases = 4;", fields)
    assert_is_collider(network)
    assert "findings on 'b'" in network.notes[0]
    assert read_evidence(tmp_path / "toy.dne", network) == {"b": finding}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("states = (on, off);", "discrete = FALSE;", "line 10: 'c' is a continuous node without"),
        (f"probs = {ROWS}", 'equation = "c (a) = a";', "'c' is given by an equation alone.*Table"),
        ("inputs =", "delays = (0, 1); inputs =", "line 10: 'c' is a node with a time delay"),
        ("(a, b);\n", "(a, TITLE1);\n", "'c' is a child of the constant 'TITLE1'"),
        ("node b (chance) {", "param b { kind = DISCONNECTED;", "'c' .* disconnected link 'b'"),
        ("kind = CONSTANT", "kind = ADVERSARY", "line 9: 'TITLE1' is a node of the kind ADVERSARY"),
        ("(a, b);\n", "(a, B);\n", "line 10: .* names 'B', which is not declared"),
        ("(a, b);\n", "(a b);\n", "line 13: the `parents` of 'c' need commas"),
        ("(a, b);\n", "(a, b)\n", "line 13: the `parents` of 'c' lacks its closing `;`"),
        ("0.25)));", "0.25)))", "line 14: .* lacks its closing `;`"),
        ("(0.2,  0.8),", "", "line 14: the table of 'c' has 10 numbers, not 12"),
        ("0.55,", "0.5,", r"line 10: P\(c=?.* \| a=y, b=v\) sums to 0.95"),
        (f"probs = {ROWS}", "functable = (on, of, on, on, on, on);", "line 14: .* no state 'of'"),
        ("node c {", "nod c {", "line 10: expected a `node` of the `bnet`, not 'nod c'"),
        ("b (chance)", "b (other)", "line 8: 'b' inherits from 'other'"),
        ("states = (on, off);", "numstates = 9999999999;", "the limit is 1,000,000"),
        ("numcases = 4;", "a {" * 101, "line 8: this is nested over 100 deep"),
        ("numcases = 4;", "".join(f"a{i} = 1;" for i in range(201)), "'b' has over 200 fields"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, message):
    with pytest.raises(cn.CredalError, match=message):
        read(tmp_path, old, new)
