import pytest

import credalnet as cn
from tests.io.support import assert_is_collider, saved

NET = """% A "comment {
net { node_size = (80 40); HR_Desc = "states = (); }"; }
node a { label = "a \\"quoted\\" label"; states = ("<5 %" "x (y), z"); }
discrete node b { states = (u v w ); HR_State_0 = ""; }
node c
{
    states = ("on" "off");
}
potential ( a | ) { data = ( 60 40 ); experience = 100; }
potential (b) { data = ( 0.5 0.3 0.2 ); }
potential (c | a b)
{
    data
     = ((( 0.1 0.9 )  %  b=u
         ( 2 8 ) ( 0.3 0.7 ))
        (( 0.4 0.6 )( 0.55 0.45 )( 3 1 )));  %  a=y
}
"""


@pytest.mark.parametrize("text", [NET, "\ufeff" + NET.replace("\n", "\r\n")])
def test_rows_are_weights_in_row_major_order(tmp_path, text):
    network = cn.read(saved(tmp_path, "toy.net", text))
    assert_is_collider(network)
    assert (network.states("a"), network.states("b")) == (("<5 %", "x (y), z"), ("u", "v", "w"))


@pytest.mark.parametrize(
    ("values", "states"), [("1 2.5", ("1", "2.5")), ("0 5 inf", ("0 - 5", "5 - inf"))]
)
def test_unlabelled_states_go_by_their_values(tmp_path, values, states):
    text = NET.replace('("on" "off");', f'("" ""); state_values = ({values});')
    assert cn.read(saved(tmp_path, "toy.net", text)).states("c") == states


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("node c", "continuous node c", "line 5: 'c' is a continuous node"),
        ("node c", "function c", "line 5: 'c' is a function node, .* in Hugin, replace it"),
        ("node a {", "utility a {", "line 11: 'c' is a function of the utility 'a'"),
        ("data = ( 0.5 0.3 0.2 );", "", "line 10: the potential of 'b' needs its `data`"),
        ("data = ( 0.5 0.3 0.2 );", "model_data = (a == 1);", "'b' is given by an expression"),
        ('("on" "off")', '("on" "off)', "a quote is never closed"),
        ("( 60 40 );", "( 60 40 )", "the `data` of 'a' lacks its closing `;`"),
        ("( 2 8 )", "( 0 0 )", r"line 11: the weights of P\(c \| a=<5 %, b=v\)"),
        ("( 2 8 )", "( -2 -8 )", "0 or more"),
        ("( 2 8 )", "", "has 10 numbers, not 12"),
        ("(c | a b)", "(c a | b)", "must name one node"),
        ("net {", "class toy { net {", "line 2: 'class toy' is never closed"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    with pytest.raises(cn.FormatError, match=message):
        cn.read(saved(tmp_path, "toy.net", NET.replace(old, new)))


def test_a_class_is_read_unless_it_has_instances(tmp_path):
    text = "class toy { inputs = (); " + NET + "}"
    assert_is_collider(cn.read(saved(tmp_path, "toy.net", text)))
    with pytest.raises(cn.FormatError, match="line 5: 'pump' is an instance of a class"):
        cn.read(saved(tmp_path, "toy.net", text.replace("node c", "instance pump : Part (x = a)")))


def test_only_what_is_read_has_to_be_utf_8(tmp_path):
    text = NET.replace("comment", "modèle").replace("quoted", "cité")
    assert_is_collider(cn.read(saved(tmp_path, "toy.net", text.encode("latin-1"))))
    with pytest.raises(cn.FormatError, match="line 5: this is not UTF-8"):
        cn.read(saved(tmp_path, "toy.net", text.replace("off", "arrêt").encode("latin-1")))


def test_a_file_cut_anywhere_is_refused(tmp_path):
    for length in range(len(NET.rstrip())):
        with pytest.raises(cn.FormatError):
            cn.read(saved(tmp_path, "toy.net", NET[:length]))
