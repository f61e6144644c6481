import gzip

import numpy as np
import pytest

import credalnet as cn
from credalnet.io import read_evidence
from tests.io.support import TABLE, assert_is_collider, collider, saved

HEAD = """network unknown {
}
variable a { type discrete [ 2 ] { x, y }; }
variable b { type discrete [ 3 ] { u, v, w }; }
variable c { type discrete [ 2 ] { on, off }; }
probability ( a ) { table 0.6, 0.4; }
probability ( b ) { table 0.5, 0.3, 0.2; }
"""
BNLEARN = (
    HEAD
    + """probability ( c | a, b ) {
  (x, u) 0.1, 0.9;
  (y, u) 0.4, 0.6;
  (x, v) 0.2, 0.8;
  (y, v) 0.55, 0.45;
  (x, w) 0.3, 0.7;
  (y, w) 0.75, 0.25;
}
"""
)
JAVABAYES = """// "A comment { with syntax
network "Toy" { //3 variables
  property "a ; b }" ; property url = http://example.org/x;
}
/* probability ( "a" ) {
   } */
variable "a" { type discrete[2] { "x" "y" }; property "position = (1, 2)" ; }
variable "b" { property weight = None ; type discrete[3] { "u" "v" "w" }; }
variable "c" { type discrete[2] { "on" "off" }; }
probability ( "c" "a" "b" ) { //3 variable(s)
  property source = guess;
  table 0.1 0.2 0.3 0.4 0.55 0.75
        0.9 0.8 0.7 0.6 0.45 0.25 ;
}
probability ( "a" ) { table 6E-1 4.0e-1 ; }
probability ( "b" ) { table .5 .3 .2 ; }
"""
DIALECTS = {
    "bnlearn": BNLEARN,
    "javabayes": JAVABAYES,
    "agrum": BNLEARN.replace(", 0.", " 0.").replace("table", "default"),
    "nested": BNLEARN.replace("{\n}", "{", 1) + "}",
    "default row": BNLEARN.replace("(y, v)", "default"),
    "windows": "\ufeff" + JAVABAYES.replace("\n", "\r\n"),
    "one line": BNLEARN.replace("\n", ""),
    "tables first": BNLEARN.removeprefix(HEAD) + HEAD,
    "capitals": BNLEARN.replace("probability", "PROBABILITY").replace("table", "Table"),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_gives_the_same_network(tmp_path, dialect):
    assert_is_collider(cn.read(saved(tmp_path, "toy.bif", DIALECTS[dialect])))


@pytest.mark.parametrize("seed", range(4))
def test_labelled_rows_come_in_any_order(tmp_path, seed):
    lines = BNLEARN.splitlines()
    lines[-7:-1] = np.random.default_rng(seed).permutation(lines[-7:-1])
    assert_is_collider(cn.read(saved(tmp_path, "toy.bif", "\n".join(lines))))


def test_labels_are_matched_for_each_table_s_own_parents(tmp_path):
    text = """variable a { type discrete [2] { x, y }; } variable b { type discrete [2] { y, x }; }
    variable c { type discrete [2] { x, y }; } probability ( a ) { table 0.5, 0.5; }
    probability ( b | a ) { (x) 0.1, 0.9; (y) 0.2, 0.8; }
    probability ( c | b ) { (x) 0.1, 0.9; (y) 0.2, 0.8; }"""
    network = cn.read(saved(tmp_path, "toy.bif", text))
    assert network.table("b")[:, 0].tolist() == [0.1, 0.2]
    assert network.table("c")[:, 0].tolist() == [0.2, 0.1]


@pytest.mark.parametrize(
    "names",
    [
        ("<5", "Asy/Patch", ">=7.5"),
        ("2", "0", "1"),
        ("_35_45]", "12+", "None"),
        ("very low", "low (1)", "élevé"),
        ("property", "table", "default"),
    ],
)
def test_bare_names(tmp_path, names):
    text = BNLEARN.replace("u, v, w", ", ".join(names))
    for old, new in zip("uvw", names, strict=True):
        text = text.replace(f", {old})", f", {new})")
    network = cn.read(saved(tmp_path, "toy.bif", text))
    assert network.states("b") == names
    assert_is_collider(network)


def test_the_properties_of_javabayes_that_bear_on_answers_are_noted(tmp_path):
    text = JAVABAYES.replace('"a ; b }"', '"credal-set epsilon-contaminated 0.1"')
    path = saved(tmp_path, "toy.bif", text.replace("weight = None", '"observed v"'))
    network = cn.read(path)
    assert "'credal-set epsilon-contaminated 0.1' was not applied" in network.notes[0]
    assert "findings on 'b'" in network.notes[1]
    assert read_evidence(path, network) == {"b": "v"}


def test_gzip(tmp_path):
    assert_is_collider(cn.read(saved(tmp_path, "Toy.BIF.GZ", gzip.compress(BNLEARN.encode()))))


def test_rounded_rows_are_rescaled(tmp_path):
    text = BNLEARN.replace("0.5, 0.3, 0.2", "0.3333, 0.3333, 0.3333")
    assert cn.read(saved(tmp_path, "toy.bif", text)).table("b") == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(y, v)", "(y, q)", "toy.bif, line 12: 'b' has no state 'q'; choose from 'u', 'v', 'w'"),
        ("(y, v)", "(y, u)", r"line 12: P\(c \| a=y, b=u\) is given twice"),
        ("(y, v)", "(y)", "line 12: a row of 'c' names 1 states for 2 parents"),
        ("(y, v) 0.55, 0.45;", "", r"line 8: P\(c \| a=y, b=v\) is not given"),
        ("0.55, 0.45", "", "line 12: a row of 'c' has 0 numbers"),
        ("0.55, 0.45", "0,55 0,45", "line 12: a row of 'c' has 4 numbers for 2 states"),
        ("0.55, 0.45;", "0.55, 0.45", "line 12: a row of 'c' lacks its closing `;`"),
        ("0.55", "O.55", "line 12: a row of 'c' holds 'O.55'"),
        ("0.55", "nan", r"P\(c=on \| a=y, b=v\) must be between 0 and 1, not nan"),
        ("0.55", "0.5", r"line 8: P\(c \| a=y, b=v\) sums to 0.95"),
        ("[ 3 ]", "[ 4 ]", "line 4: 'b' declares 4 states but lists 3"),
        ("c | a, b", "c | a, B", "line 8: .* names 'B', which is not declared.*did you mean 'b'"),
        ("( a ) { table", "( a | c ) { default", "cycle"),
        ("probability ( b )", "probability ( a )", "line 7: 'a' has two tables"),
        ("variable b", "variable a", "line 4: the variable 'a' is declared twice"),
        ("variable b", "varible b", "line 4: expected 'network', .* not 'varible b'"),
        ("discrete [ 3 ] { u, v, w }", "continuous", "line 4: 'b' is a continuous node"),
        ("discrete [ 3 ]", "discrete", "line 4: expected { type discrete"),
        ("table 0.6, 0.4;", "table 0.6, 0.4; table 0.5, 0.5;", "a second `table`"),
        ("table 0.6, 0.4", "table 0.6, 0.3, 0.1", "line 6: the table of 'a' has 3 numbers, not 2"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, message):
    with pytest.raises(cn.CredalError, match=message):
        cn.read(saved(tmp_path, "toy.bif", BNLEARN.replace(old, new)))


@pytest.mark.parametrize("dialect", ["bnlearn", "javabayes", "nested"])
def test_a_file_cut_anywhere_is_refused(tmp_path, dialect):
    text = DIALECTS[dialect].rstrip()
    for length in range(len(text)):
        with pytest.raises(cn.FormatError):
            cn.read(saved(tmp_path, "toy.bif", text[:length]))


def test_an_absurd_table_is_refused(tmp_path):
    names = [f"p{i}" for i in range(40)]
    text = "".join(f"variable {name} {{ type discrete [2] {{ x, y }}; }}" for name in ["c", *names])
    text += "".join(f"probability ({name}) {{ table 1 0; }}" for name in names)
    text += f"probability (c | {', '.join(names)}) {{ default 1 0; }}"
    with pytest.raises(cn.LimitError, match="'c' would have 40 parents"):
        cn.read(saved(tmp_path, "toy.bif", text))


def test_a_pair_is_read_without_normalising_and_matched_by_name(tmp_path):
    lower = saved(tmp_path, "toy_min.bif", BNLEARN.replace("0.55, 0.45", "0.5, 0.4"))
    swapped = (
        "probability ( c | b, a ) { table 0.1 0.4 0.2 0.6 0.3 0.75 0.9 0.6 0.8 0.5 0.7 0.25; }"
    )
    upper = saved(tmp_path, "toy_max.bif", HEAD + swapped)
    low, high = cn.read(lower, upper=upper).intervals("c")
    assert (low[1, 1].tolist(), high[1, 1].tolist()) == ([0.5, 0.4], [0.6, 0.5])
    assert np.array_equal(high[0], TABLE[0])
    with pytest.raises(cn.ModelError, match="above its upper bound"):
        cn.read(upper, upper=lower)
    with pytest.raises(cn.ModelError, match="pair is read together"):
        cn.read(lower)


def test_the_files_of_a_pair_must_match(tmp_path):
    lower = saved(tmp_path, "min.bif", BNLEARN)
    with pytest.raises(cn.FormatError, match="differ in the states or the parents of 'c'"):
        cn.read(lower, upper=saved(tmp_path, "max.bif", BNLEARN.replace("on, off", "off, on")))
    with pytest.raises(cn.FormatError, match="only one of the files has 'c', 'd'"):
        cn.read(lower, upper=saved(tmp_path, "max.bif", BNLEARN.replace(" c ", " d ")))


def test_written_rows_carry_their_labels(tmp_path):
    cn.write(collider(), tmp_path / "toy.bif")
    assert "(y, u) 0.4, 0.6;" in (tmp_path / "toy.bif").read_text()
