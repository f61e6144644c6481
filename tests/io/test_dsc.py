import pytest

import credalnet as cn
from tests.io.support import assert_is_collider, saved

DSC = """belief network "toy"
node a { type : discrete [ 2 ] = { "x", "y" }; }
node b
{
  name : "b: the {second}";  // A comment
  type : discrete[3] = { "2", "0", "1" };
  position : (207, 95);
}
node c { type : discrete [ 2 ] = { "on", "off" }; }
probability ( a ) { 0.6, 0.4; }
probability ( b ) { 0.5, 0.3, 0.2; }
probability ( c | a, b ) {
  (0, 0) : 0.1, 0.9;
  (1, 0) : 0.4, 0.6;
  (0, 1) : 0.2, 0.8;
  (1, 1) : 0.55, 0.45;
  (0, 2) : 0.3, 0.7;
  (1, 2) : 0.75, 0.25;
}
"""


@pytest.mark.parametrize(
    "text",
    [
        DSC,
        DSC.replace("(1, 1) :", "default :"),
        DSC.replace(", ", ",").replace(" :", ":"),
        DSC.replace('"toy"', '"toy" { creator : "a tool"; } properties { type note = string; }'),
        DSC.replace("] =", "] choice of"),
        DSC.replace('"toy"', "toy").replace("\n", "\r\n"),
    ],
)
def test_rows_go_by_the_numbers_of_the_states_and_not_by_their_names(tmp_path, text):
    network = cn.read(saved(tmp_path, "toy.dsc", text))
    assert_is_collider(network)
    assert network.states("b") == ("2", "0", "1")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(1, 2)", "(1, 3)", "line 18: the states of 'b' are numbered from 0 to 2, and a row has"),
        ("(1, 2)", "(1, 1)", r"line 18: P\(c \| a=y, b=0\) is given twice"),
        ("(1, 2) :", "", "line 18: expected .* a row of 'c', not '0.75'"),
        ("(0, 0) :", "(0, 0, 0) :", "line 12: .* one number too many"),
        ("(0, 0) :", "function : max; (0, 0) :", "line 12: 'c' is given by the function 'max'"),
        ("discrete[3] = {", "continuous; {", "line 3: 'b' is a continuous node"),
        ("0.55,", "0.5,", r"line 12: P\(c \| a=y, b=0\) sums to 0.95"),
        ("node c", "nod c", "line 9: expected `node` or `probability`, not 'nod c'"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, message):
    with pytest.raises(cn.CredalError, match=message):
        cn.read(saved(tmp_path, "toy.dsc", DSC.replace(old, new)))
