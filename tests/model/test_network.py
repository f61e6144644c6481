import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog

import credalnet as cn

YES_NO = ["yes", "no"]


@pytest.fixture
def net():
    net = cn.CredalNetwork()
    net.add_variable("smoke", YES_NO)
    net.add_variable("age", ["young", "middle", "old"])
    net.add_variable("lung", YES_NO, parents=["smoke", "age"])
    net.set_intervals("smoke", [0.4, 0.4], [0.6, 0.6])
    return net


def lung(net, smoke, age="old"):
    return net.p("lung", "yes", given={"smoke": smoke, "age": age})


def test_rows_are_vacuous_until_something_is_said(net):
    lower, upper = net.intervals("lung")
    assert lower.shape == (2, 3, 2)
    assert (lower == 0).all()
    assert (upper == 1).all()


def test_given_selects_rows_by_name(net):
    net.set_table("lung", [0.5, 0.5])
    net.set_table("lung", [[0.1, 0.9], [0.2, 0.8]], given={"age": "middle"})
    assert net.table("lung")[..., 0].tolist() == [[0.5, 0.1, 0.5], [0.5, 0.2, 0.5]]


def test_a_graph_may_be_declared_in_any_order():
    net = cn.CredalNetwork({"b": YES_NO, "a": [0, 1, 2]}, {"b": ["a"]})
    assert (net.variables, net.parents("b"), net.states("a")) == (("b", "a"), ("a",), tuple("012"))
    assert list(net.graph().edges) == [("a", "b")]


def test_a_cycle_is_named():
    with pytest.raises(cn.ModelError, match="cycle: a -> b -> a"):
        cn.CredalNetwork({"a": YES_NO, "b": YES_NO}, {"a": ["b"], "b": ["a"]})


def test_rounded_rows_are_rescaled(net):
    net.set_table("age", [0.3333] * 3)
    np.testing.assert_allclose(net.table("age"), 1 / 3, rtol=1e-15)


@pytest.mark.parametrize(
    "row", [[0.33] * 3, [0.34, 0.34, 0.33], [0.143] * 7, [0.0909] * 11, [0.05] * 19]
)
def test_a_row_whose_digits_explain_its_miss_is_rescaled(row):
    net = cn.CredalNetwork({"x": range(len(row))})
    for edit in (
        lambda: net.set_table("x", row),
        lambda: net.set_intervals("x", row, row),
        lambda: net.set_vertices("x", [row]),
    ):
        edit()
        np.testing.assert_allclose(net.table("x"), np.divide(row, sum(row)), rtol=1e-15)


@pytest.mark.parametrize(
    "row", [[0.3, 0.3, 0.3], [0.5, 0.49, 0], [0.32, 0.33, 0.33], [0.331, 0.33, 0.33], [1, 1, 0]]
)
def test_a_miss_that_rounding_cannot_explain_is_refused(net, row):
    with pytest.raises(cn.ModelError, match=r"P\(age\) sums to"):
        net.set_table("age", row)


def test_linked_rows_narrow_each_other_until_one_is_set_again(net):
    net.constrain(lung(net, "yes") >= 2 * lung(net, "no"), lung(net, "no") >= 0.1)
    lower, upper = net.intervals("lung")
    np.testing.assert_allclose([lower[0, 2, 0], upper[1, 2, 0]], [0.2, 0.5])
    net.set_intervals("lung", [0, 0], [1, 1], given={"smoke": "yes"})
    assert net.intervals("lung")[1][1, 2, 0] == 1
    assert len(net.statements) == 1


def test_a_flat_set_of_vertices_can_be_cut(net):
    net.set_vertices("age", [[0.8, 0.2, 0.0], [0.0, 0.2, 0.8], [0.4, 0.2, 0.4]])
    net.constrain(net.p("age", "young") >= net.p("age", "old"))
    assert sorted(net.vertices("age").round(9).tolist()) == [[0.4, 0.2, 0.4], [0.8, 0.2, 0.0]]


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_inequalities_follow_the_flattened_table(net, kind):
    net.set_constraints("lung", kind([[0.0, 0, 1, 0]]), [0.3], given={"age": "middle"})
    assert net.intervals("lung")[1][..., 0].tolist() == [[1, 1, 1], [1, 0.3, 1]]


def test_the_whole_system_implies_the_intervals(net):
    net.set_vertices("age", [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]])
    net.constrain(lung(net, "yes") <= net.p("age", "middle"))
    system = net.constraints()
    sums = sparse.block_diag([np.ones((1, size)) for size in [2, 3, *[2] * 6]])
    cost = -np.eye(17)[system.labels.index("P(lung=yes | smoke=yes, age=old)")]
    assert -linprog(cost, system.A, system.b, sums, np.ones(8)).fun == pytest.approx(0.3)
    assert net.intervals("lung")[1][0, 2, 0] == pytest.approx(0.3)


def test_a_conflict_names_just_the_sentences_at_fault(net):
    net.constrain((lung(net, "no") >= 0.3).said("not rare"), lung(net, "yes") >= 0.1)
    net.constrain((lung(net, "yes") >= 2 * lung(net, "no")).said("twice the risk"))
    with pytest.raises(cn.ConflictError, match=r"P\(lung=yes \| smoke=yes, age=old\) <= 0.5") as e:
        net.constrain(lung(net, "yes") <= 0.5)
    assert [c.source and c.source.text for c in e.value.constraints] == [
        "not rare",
        "twice the risk",
        None,
    ]


REFUSALS = [
    (lambda n: n.add_variable("smoke", YES_NO), "already a variable 'smoke'"),
    (lambda n: n.add_variable("x", "ab"), "must be a list"),
    (lambda n: n.add_variable("x", {"a", "b"}), "a set has no order"),
    (lambda n: n.add_variable("x", YES_NO, {"smoke", "age"}), "a set has no order"),
    (lambda n: n.add_variable("x", []), "at least one state"),
    (lambda n: n.add_variable("x", ["a", "a"]), "state 'a' twice"),
    (lambda n: n.add_variable("x", YES_NO, ["x"]), "cycle"),
    (lambda n: n.add_variable("x", YES_NO, ["smok"]), "did you mean 'smoke'"),
    (lambda n: n.set_table("smoke", [0.5, 0.6]), r"P\(smoke\) sums to 1.1"),
    (lambda n: n.set_table("smoke", [np.nan, 1]), r"P\(smoke=yes\) must be .* not nan"),
    (lambda n: n.set_table("lung", np.full((3, 2, 2), 0.5)), r"shape \(2, 3, 2\)"),
    (lambda n: n.set_table("smoke", [[1], [0, 1]]), "regular array"),
    (lambda n: n.set_table("lung", [1, 0], {"age": "x"}), "'young', 'middle', 'old'"),
    (lambda n: n.set_table("smoke", [1, 0], {"age": "old"}), "not a parent"),
    (lambda n: n.set_intervals("smoke", [0.6, 0.6], [1, 1]), "lower bounds sum to 1.2"),
    (lambda n: n.set_intervals("smoke", [0, 0], [0.3, 0.3]), "upper bounds sum to 0.6"),
    (lambda n: n.set_intervals("smoke", [0.5, 0], [0.4, 1]), "above its upper bound"),
    (lambda n: n.set_vertices("smoke", [[0.4, 0.4]]), r"a vertex of P\(smoke\) sums to 0.8"),
    (lambda n: n.set_vertices("smoke", [0.5, 0.5]), r"shape \(n, 2\)"),
    (lambda n: n.set_constraints("smoke", [[1, 1]], [0.5]), "no distribution"),
    (lambda n: n.set_constraints("smoke", [[1, 1, 1]], [1]), r"A of shape \(n, 2\)"),
    (lambda n: n.vertices("lung", {"smoke": "yes"}), "lacks 'age'"),
    (lambda n: n.constrain(n.p("smoke", "yes") >= 0.7), r"yes in \[0.4, 0.6\]"),
    (lambda n: n.constrain(0.45 <= n.p("smoke", "yes") <= 0.5), "two constraints"),
    (lambda n: n.constrain(n.p("smoke", "yes") * n.p("age", "old") <= 0.5), "linear"),
    (lambda n: n.constrain(n.p("smoke", "yes") < 0.5), "closed"),
    (lambda n: n.table("smoke"), "not precise"),
]


@pytest.mark.parametrize(("edit", "message"), REFUSALS)
def test_a_refused_edit_says_why_and_changes_nothing(net, edit, message):
    before = pickle.dumps(net.constraints())
    with pytest.raises(cn.CredalError, match=message):
        edit(net)
    assert pickle.dumps(net.constraints()) == before


def test_thirty_parents_are_refused_before_any_allocation():
    net = cn.CredalNetwork({f"p{i}": YES_NO for i in range(30)})
    with pytest.raises(cn.LimitError, match="30 parents"):
        net.add_variable("child", YES_NO, net.variables)


def test_a_copy_is_independent(net):
    other = net.copy()
    other.set_table("smoke", [1, 0])
    other.constrain(lung(net, "yes") >= 0.5)
    assert net.intervals("smoke")[0].tolist() == [0.4, 0.4]
    assert not net.statements


def test_a_long_chain_pickles():
    names = [f"x{i}" for i in range(3000)]
    parents = {child: [names[i]] for i, child in enumerate(names[1:])}
    net = cn.CredalNetwork(dict.fromkeys(names[::-1], YES_NO), parents)
    assert pickle.loads(pickle.dumps(net)).parents("x2999") == ("x2998",)


def test_contamination_can_keep_zeros(net):
    net.set_table("age", [0.5, 0.5, 0.0])
    assert cn.contaminate(net, 0.2).intervals("age")[1].tolist() == pytest.approx([0.6, 0.6, 0.2])
    assert cn.contaminate(net, 0.2, keep_zeros=True).intervals("age")[1][2] == 0


def test_contaminating_intervals_gives_the_mixtures_and_no_more():
    net = cn.CredalNetwork({"x": list("abcd")})
    net.set_intervals("x", [0.0] * 4, [0.3] * 4)
    most = cn.contaminate(net, 0.1).vertices("x")[:, :2].sum(axis=1).max()
    assert most == pytest.approx(0.9 * 0.6 + 0.1)


@pytest.mark.parametrize("epsilon", [-0.1, 1.5, np.nan, "0.1"])
def test_epsilon_must_be_a_share(net, epsilon):
    with pytest.raises(cn.ModelError, match="epsilon"):
        cn.contaminate(net, epsilon)


def test_labelled_numbers_go_by_their_labels(net):
    for row in ({"no": 0.7, "yes": 0.3}, pd.Series({"no": 0.7, "yes": 0.3}), pd.Series([0.3, 0.7])):
        net.set_table("smoke", row)
        assert net.table("smoke").tolist() == [0.3, 0.7]
    table = pd.DataFrame({"no": [0.99, 0.9], "yes": [0.01, 0.1]}, index=["no", "yes"])
    net.set_intervals("lung", table, table, given={"age": "old"})
    assert net.intervals("lung")[0][:, 2].tolist() == [[0.1, 0.9], [0.01, 0.99]]
    net.set_vertices("smoke", table)
    assert net.intervals("smoke")[1].tolist() == [0.1, 0.99]


def test_labels_that_do_not_fit_are_refused(net):
    with pytest.raises(cn.ModelError, match="has the labels 'y', 'n', not 'yes', 'no'"):
        net.set_table("smoke", {"y": 0.3, "n": 0.7})
    with pytest.raises(cn.ModelError, match="positions or states"):
        cn.CredalNetwork({"a": [1, 0]}).set_table("a", pd.Series([0.3, 0.7]))


def test_a_list_of_arcs_is_told_the_form_of_a_graph():
    with pytest.raises(cn.ModelError, match="two mappings"):
        cn.CredalNetwork({"a": YES_NO, "b": YES_NO}, [("a", "b")])
