"""One influence diagram, written by hand in each format that has them."""

import numpy as np
import pytest

import credalnet as cn
from credalnet.io.saving import save
from tests.io.support import TABLE, saved
from tests.io.test_netica import ROWS
from tests.io.test_xml import ROW_MAJOR

GAIN = [[1, 2], [3, 4], [-5, 6.5]]
DIAGRAMS = {
    "m.net": f"""node a {{ states = ("x" "y"); }} decision b {{ states = ("u" "v" "w"); }}
    utility gain {{ }} node c {{ states = ("on" "off"); }}
    potential (a) {{ data = (0.6 0.4); }} potential (b | a) {{ data = ((1 0 0) (0 1 0)); }}
    potential (gain | b c) {{ data = ((1 2) (3 4) (-5 6.5)); }}
    potential (c | a b) {{ data = ({ROW_MAJOR}); }}""",
    "m.dne": f"""bnet m {{ node a {{ states = (x, y); probs = (0.6, 0.4); }};
    node b {{ kind = DECISION; states = (u, v, w); parents = (a); functable = (u, v); }};
    node c {{ states = (on, off); parents = (a, b); probs = {ROWS}
    }};
    node gain {{ kind = UTILITY; discrete = FALSE; parents = (b, c);
        functable = ((1, 2), (3, 4), (-5, 6.5)); }}; }};""",
    "m.xdsl": f"""<smile><nodes>
    <cpt id="a"><state id="x"/><state id="y"/><probabilities>0.6 0.4</probabilities></cpt>
    <decision id="b"><state id="u"/><state id="v"/><state id="w"/><parents>a</parents></decision>
    <cpt id="c"><state id="on"/><state id="off"/><parents>a b</parents>
        <probabilities>{ROW_MAJOR}</probabilities></cpt>
    <utility id="gain"><parents>b c</parents><utilities>1 2 3 4 -5 6.5</utilities></utility>
    </nodes></smile>""",
    "m.bifxml": f"""<BIF><NETWORK>
    <VARIABLE><NAME>a</NAME><OUTCOME>x</OUTCOME><OUTCOME>y</OUTCOME></VARIABLE>
    <VARIABLE TYPE="decision"><NAME>b</NAME>
        <OUTCOME>u</OUTCOME><OUTCOME>v</OUTCOME><OUTCOME>w</OUTCOME></VARIABLE>
    <VARIABLE TYPE="utility"><NAME>gain</NAME><OUTCOME>0</OUTCOME></VARIABLE>
    <VARIABLE><NAME>c</NAME><OUTCOME>on</OUTCOME><OUTCOME>off</OUTCOME></VARIABLE>
    <DEFINITION><FOR>a</FOR><TABLE>0.6 0.4</TABLE></DEFINITION>
    <DEFINITION><FOR>b</FOR><GIVEN>a</GIVEN></DEFINITION>
    <DEFINITION><FOR>c</FOR><GIVEN>a</GIVEN><GIVEN>b</GIVEN><TABLE>{ROW_MAJOR}</TABLE></DEFINITION>
    <DEFINITION><FOR>gain</FOR><GIVEN>b</GIVEN><GIVEN>c</GIVEN><TABLE>1 2 3 4 -5 6.5</TABLE>
    </DEFINITION></NETWORK></BIF>""",
}


def assert_is_the_diagram(network):
    assert (network.variables, network.decisions) == (("a", "b", "c"), ("b",))
    assert (network.parents("b"), network.utilities["gain"].parents) == (("a",), ("b", "c"))
    assert network.utilities["gain"].lower.tolist() == network.utilities["gain"].upper.tolist()
    assert network.utilities["gain"].lower.tolist() == GAIN
    assert np.array_equal(network.table("c"), TABLE)


@pytest.mark.parametrize("name", DIAGRAMS)
def test_each_format_gives_the_same_diagram(tmp_path, name):
    network = cn.read(saved(tmp_path, name, DIAGRAMS[name]))
    assert_is_the_diagram(network)
    assert network.notes == ()


@pytest.mark.parametrize("name", ["m.net", "m.xdsl", "m.bifxml"])
def test_a_precise_diagram_is_written_and_an_uncertain_utility_is_refused(tmp_path, name):
    network = cn.read(saved(tmp_path, "m.dne", DIAGRAMS["m.dne"]))
    network.add_utility("fee", [], -3)
    cn.write(network, tmp_path / name)
    assert_is_the_diagram(loaded := cn.read(tmp_path / name))
    assert loaded.utilities["fee"].lower == -3
    network.set_utility("fee", (-3, -2))
    with pytest.raises(cn.FormatError, match="the utility 'fee' is not one number"):
        cn.write(network, tmp_path / name)


def test_a_decision_that_hugin_would_let_forget_is_pointed_out(tmp_path):
    network = cn.read(saved(tmp_path, "m.net", DIAGRAMS["m.net"]))
    network.add_decision("d", ["go", "stay"], ["b", "c"])
    with pytest.warns(cn.FormatWarning, match="'d' sees only its parents.* remember 'a'"):
        cn.write(network, tmp_path / "m.net")
    assert "`remember=False`" in cn.read(tmp_path / "m.net").notes[0]
    network.add_arc("a", "d")
    assert save(network, tmp_path / "m.net").remarks == ()


def test_an_empty_utility_does_not_stand_in_the_way_of_a_probability(tmp_path):
    network = cn.read(saved(tmp_path, "m.dne", DIAGRAMS["m.dne"].replace("6.5", "@undef")))
    assert np.argwhere(np.isnan(network.utilities["gain"].lower)).tolist() == [[2, 1]]
    assert cn.probability(network, {"a": "x"}).lower == pytest.approx(0.6)


def with_sums(folder, sums):
    fee = '<utility id="fee"><parents>a</parents><utilities>1 2</utilities></utility>'
    text = DIAGRAMS["m.xdsl"].replace("</nodes>", f"{fee}\n{sums}</nodes>")
    return cn.read(saved(folder, "m.xdsl", text))


def mau(name, parents, weights):
    return f'<mau id="{name}"><parents>{parents}</parents><weights>{weights}</weights></mau>'


def test_weighted_sums_are_folded_into_the_utilities(tmp_path):
    network = with_sums(tmp_path, mau("net", "gain fee", "2 -1") + mau("all", "net fee", "3 0.5"))
    assert np.array_equal(network.utilities["gain"].lower, 6 * np.array(GAIN))
    assert network.utilities["fee"].lower.tolist() == [-2.5, -5]


@pytest.mark.parametrize(
    ("sums", "message"),
    [
        (
            '<mau id="all"><parents>gain fee</parents><expression>gain*fee</expression></mau>',
            "more",
        ),
        (mau("all", "gain b", "1 1 1"), "more than a weighted sum"),
        (mau("all", "gain all", "1 1"), "more than a weighted sum"),
        (mau("all", "gain fee", "1"), "needs one weight for each"),
    ],
)
def test_any_other_combination_is_refused(tmp_path, sums, message):
    with pytest.raises(cn.FormatError, match=f"line 8: 'all' .*{message}"):
        with_sums(tmp_path, sums)
