import itertools

import numpy as np
import pytest

import credalnet as cn
from credalnet.io import read_evidence
from tests.io.support import assert_is_collider, saved

ROW_MAJOR = "0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6 0.55 0.45 0.75 0.25"
XMLBIF = f"""<?xml version="1.0"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> <!ATTLIST VARIABLE TYPE (nature|decision) "nature"> ]>
<BIF VERSION="0.3"><NETWORK>
<VARIABLE><NAME>a</NAME><OUTCOME>x</OUTCOME><OUTCOME>y</OUTCOME></VARIABLE>
<VARIABLE><NAME> b </NAME><OUTCOME>u</OUTCOME><OUTCOME>v</OUTCOME><OUTCOME>w</OUTCOME></VARIABLE>
<VARIABLE><NAME>c</NAME><OUTCOME>on</OUTCOME><OUTCOME>off</OUTCOME></VARIABLE>
<DEFINITION><FOR>a</FOR><TABLE>6.0E-1 0.4</TABLE></DEFINITION>
<DEFINITION><FOR>b</FOR><TABLE>0.5 <!-- u --> 0.3 0.2</TABLE></DEFINITION>
<DEFINITION><FOR>c</FOR><GIVEN>a</GIVEN><GIVEN>b</GIVEN><TABLE>{ROW_MAJOR}</TABLE></DEFINITION>
</NETWORK></BIF>"""
OF_1998 = (
    XMLBIF.replace("?xml version", "?XML VERSION")
    .replace("OUTCOME", "VALUE")
    .replace("DEFINITION", "PROBABILITY")
    .replace(ROW_MAJOR, "0.1 0.2 0.3 0.4 0.55 0.75 0.9 0.8 0.7 0.6 0.45 0.25")
)


def xdsl(node, extensions=""):
    return f"""<?xml version="1.0" encoding="ISO-8859-1"?>
    <smile version="1.0" id="toy"><nodes>
    <cpt id="a"><state id="x"/><state id="é"/><probabilities>0.6 0.4</probabilities></cpt>
    <cpt id="b"><state id="3"/><state id="1"/><state id="2"/>
      <probabilities>0.5 0.3 0.2</probabilities></cpt>
    {node}</nodes><extensions>{extensions}</extensions></smile>""".encode("latin-1")


def node(tag, body, states=("on", "off")):
    listed = "".join(f'<state id="{state}"/>' for state in states)
    return f'<{tag} id="c">{listed}<parents>a b</parents>{body}</{tag}>'


@pytest.mark.parametrize(
    "content",
    [
        XMLBIF,
        OF_1998,
        "\ufeff" + XMLBIF.replace("\n", "\r\n"),
        XMLBIF.encode("utf-16"),
        XMLBIF.replace("<BIF ", '<BIF xmlns="urn:xmlbif" '),
        XMLBIF.replace(ROW_MAJOR, "10 90 20 80 30 70 40 60 55 45 75 25"),
    ],
    ids=["0.3", "1998", "windows", "utf-16", "namespace", "percent"],
)
def test_xmlbif(tmp_path, content):
    assert_is_collider(cn.read(saved(tmp_path, "toy.xml", content)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<!ELEMENT", '<!ENTITY x "y"> <!ELEMENT', "declares XML entities"),
        ("</NETWORK></BIF>", "", "line 10: invalid XML .* cut short"),
        ("<VARIABLE><NAME>c", '<VARIABLE TYPE="real"><NAME>c', "line 6: 'c' is a real node"),
        (" 0.25<", "<", r"line 9: the table of 'c' has 11 numbers, not 12 \(2 x 3 x 2\)"),
        ("<FOR>b</FOR>", "", "table 2 needs one <for>"),
        ("0.4</TABLE>", "0.4</TABLE><TABLE>1 0</TABLE>", "needs one <table>, and has 2"),
        ("0.4</TABLE>", "0.4</TABLE><DEFAULT/>", "has <entry> or <default>"),
        ("BIF", "html", "outermost element is <html>"),
        ('"1.0"?', '"1.0" encoding="klingon"?', "cannot read the XML"),
    ],
)
def test_faulty_xmlbif(tmp_path, old, new, message):
    with pytest.raises(cn.FormatError, match=message):
        cn.read(saved(tmp_path, "toy.bifxml", XMLBIF.replace(old, new)))


def test_xdsl_tables_are_row_major(tmp_path):
    content = xdsl(node("cpt", f"<probabilities>{ROW_MAJOR}</probabilities>"))
    network = cn.read(saved(tmp_path, "toy.xdsl", content))
    assert_is_collider(network)
    assert (network.states("a"), network.states("b")) == (("x", "é"), ("3", "1", "2"))


def test_xdsl_by_agrum_has_the_first_parent_fastest(tmp_path):
    table = "<probabilities>.1 .9 .4 .6 .2 .8 .55 .45 .3 .7 .75 .25</probabilities>"
    path = saved(tmp_path, "toy.xdsl", xdsl(node("cpt", table), '<genie app="aGrUM 3.3.1"/>'))
    assert_is_collider(cn.read(path))
    assert "aGrUM" in cn.read(path).notes[0]
    assert cn.read(path, parent_order="last-fastest").table("c")[0, 1, 0] == 0.4


def test_a_deterministic_node_is_expanded(tmp_path):
    content = xdsl(node("deterministic", "<resultingstates>on on off on off off</resultingstates>"))
    path = saved(tmp_path, "toy.xdsl", content)
    assert cn.read(path).table("c")[..., 0].tolist() == [[1, 1, 0], [1, 0, 0]]
    turned = cn.read(path, parent_order="first-fastest")
    assert turned.table("c")[..., 0].tolist() == [[1, 0, 0], [1, 1, 0]]


def test_noisy_max_agrees_with_enumerating_its_causes(tmp_path):
    strengths = {"a": [1, 0], "b": [2, 0, 1]}
    rows = [[0.5, 0.3, 0.2], [0, 0, 1], [0.6, 0.1, 0.3], [0.1, 0.2, 0.7], [0, 0, 1]]
    leak = [0.01, 0.04, 0.95]
    parameters = " ".join(map(str, np.ravel([*rows, leak])))
    body = f"<strengths>1 0 2 0 1</strengths><parameters>{parameters}</parameters>"
    content = xdsl(node("noisymax", body, ["severe", "mild", "none"]))
    expected = np.zeros((2, 3, 3))
    for a, b, by_a, by_b, by_leak in itertools.product(range(2), *[range(3)] * 4):
        expected[a, b, min(by_a, by_b, by_leak)] += (
            rows[strengths["a"].index(a)][by_a]
            * rows[2 + strengths["b"].index(b)][by_b]
            * leak[by_leak]
        )
    np.testing.assert_allclose(cn.read(saved(tmp_path, "toy.xdsl", content)).table("c"), expected)


def noisy(strengths, parameters):
    return node(
        "noisymax", f"<strengths>{strengths}</strengths><parameters>{parameters}</parameters>"
    )


def test_noisy_max_keeps_a_rare_leak(tmp_path):
    content = xdsl(noisy("0 1 0 1 2", "1 0 0 1 1 0 1 0 0 1 1e-18 1"))
    table = cn.read(saved(tmp_path, "toy.xdsl", content)).table("c")
    assert table[1, 2, 0] == pytest.approx(1e-18, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (node("equation", ""), "line 6: 'c' is an equation, .* in GeNIe, discretize"),
        (node("noisyadder", ""), "line 6: 'c' is a <noisyadder> node, .* change its type"),
        (node("deterministic", "<resultingstates>on</resultingstates>"), "1 resulting states"),
        (node("cpt", ""), "'c' needs one <probabilities>"),
        (noisy("0 1 0 1 1", "0 1 " * 6), "each state of 'b' once"),
        (noisy("0 1", "0 1 " * 6), "a strength for each state"),
        (noisy("0 1 0 1 2", "0 1 " * 5), "10 numbers, not 6 rows of 2"),
        (
            noisy("0 1 0 1 2", "0 1 " * 5 + "1 1"),
            r"leak\(c\) sums to 2",
        ),
    ],
)
def test_faulty_xdsl(tmp_path, text, message):
    with pytest.raises(cn.CredalError, match=message):
        cn.read(saved(tmp_path, "toy.xdsl", xdsl(text)))


def test_noisy_max_keeps_its_strengths(tmp_path):
    content = xdsl(noisy("1 0 0 1 2", "0.5 0.5 0 1 0.25 0.75 0 1 0 1 0.125 0.875"))
    network = cn.read(saved(tmp_path, "toy.xdsl", content))
    assert list(network.variable("c").inputs.values()) == [
        [network.states("a")[1]],
        [network.states("b")[0]],
    ]
    assert [low for low, _ in network.strengths("c").values()] == [0.5, 0.25, 0.125]


def test_noisy_max_without_strengths_lists_the_states_in_order(tmp_path):
    content = xdsl(node("noisymax", "<parameters>.5 .5 0 1 0 1 .25 .75 0 1 0 1</parameters>"))
    table = cn.read(saved(tmp_path, "toy.xdsl", content)).table("c")
    assert table[..., 0].tolist() == [[0.5, 0.625, 0.5], [0, 0.25, 0]]


def test_states_without_ids_go_by_their_ranges(tmp_path):
    body = f"<intervals>0 5 10</intervals><probabilities>{ROW_MAJOR}</probabilities>"
    network = cn.read(saved(tmp_path, "toy.xdsl", xdsl(node("cpt", body, ["", ""]))))
    assert network.states("c") == ("0 - 5", "5 - 10")


def test_saved_cases_are_noted_and_can_be_read(tmp_path):
    cases = [f'<case><evidence node="b" state="{state}"/></case>' for state in "12"]
    content = xdsl("").replace(b"</nodes>", f"</nodes><cases>{''.join(cases)}</cases>".encode())
    network = cn.read(path := saved(tmp_path, "toy.xdsl", content))
    assert "findings on 'b'" in network.notes[0]
    assert read_evidence(path, network, case=1) == {"b": "2"}


def cpt(name, numbers, parents="", attributes=""):
    states = "" if "order" in attributes else '<state id="y"/><state id="n"/>'
    body = f"{states}<parents>{parents}</parents><probabilities>{numbers}</probabilities>"
    return f'<cpt id="{name}" {attributes}>{body}</cpt>'


DYNAMIC = f"""<smile><nodes>
{cpt("coast", "0.5 0.5")}{cpt("start", "0.25 0.75", "", 'dynamic="anchor"')}
{cpt("rain", "0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6", "start coast", 'dynamic="plate"')}
{cpt("wet", "0.9 0.1 0 1", "rain", 'dynamic="plate"')}
{cpt("flood", "0.5 0.5 0 1", "wet", 'dynamic="terminal"')}
</nodes><dynamic numslices="3">
{cpt("rain", "0.8 0.2 0.7 0.3 0.6 0.4 0.5 0.5", "rain", 'order="1"')}
{cpt("wet", "1 0 0.9 0.1 0.2 0.8 0 1", "rain", 'order="2"')}
</dynamic></smile>"""


def test_a_dynamic_network_is_unrolled(tmp_path):
    network = cn.read(saved(tmp_path, "days.xdsl", DYNAMIC))
    assert {name: network.parents(name) for name in network.variables[2:]} == {
        "rain[0]": ("start", "coast"),
        "rain[1]": ("coast", "rain[0]"),
        "rain[2]": ("coast", "rain[1]"),
        "wet[0]": ("rain[0]",),
        "wet[1]": ("rain[1]",),
        "wet[2]": ("rain[2]", "rain[0]"),
        "flood": ("wet[2]",),
    }
    found = cn.probability(network, {"rain[2]": "y"}, {"coast": "y", "rain[1]": "n"})
    assert found.lower == pytest.approx(0.7)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('numslices="3"', 'numslices="many"', "positive whole number as numslices"),
        ('numslices="3"', 'numslices="900000"', "over 1,000,000 variables"),
        ('"wet" order', '"rain" order', "'rain' has temporal arcs of several orders"),
        ('"wet" order', '"coast" order', "'coast' at one end"),
        ('order="1"', 'order="2"', "'rain' has an anchor for a parent"),
        ('dynamic="terminal"', "", "'flood' has a parent on the plate"),
        ('"terminal"', '"final"', "unknown temporal type"),
    ],
)
def test_a_faulty_dynamic_network(tmp_path, old, new, message):
    with pytest.raises(cn.CredalError, match=message):
        cn.read(saved(tmp_path, "days.xdsl", DYNAMIC.replace(old, new)))
