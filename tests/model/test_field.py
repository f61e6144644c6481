"""Markov random fields, their files and their perturbations."""

import numpy as np
import pytest

import credalnet as cn
from tests.sensitivity import enumeration as brute


@pytest.fixture
def field():
    field = cn.MarkovRandomField({"A": ["a0", "a1"], "B": ["b0", "b1", "b2"]})
    field.add_factor("A", [6, 4], name="f1")
    field.add_factor(["B", "A"], [[1, 2], [0, 4], [5, 5]], name="g")
    return field


def test_factors_keep_their_axes_and_get_free_names(field):
    assert field.add_factor([], 2.0, name="f3") == "f3" and field.add_factor("A", [1, 1]) == "f4"
    assert field.scope("g") == ("B", "A") and field.table("g")[2, 0] == 5
    assert field.entry("g", {"A": "a0", "B": "b2"}).terms == {("g", 4): 1}


def test_a_failed_edit_names_its_cause_and_changes_nothing(field):
    before = repr(field), field.table("f1").tolist()
    for call, message in [
        (lambda: field.add_factor("B", [1, -2, 1]), r"f2\(B=b1\) must be finite and not negative"),
        (lambda: field.add_factor("A", [1, np.nan]), "not nan"),
        (lambda: field.add_factor(["A", "B"], np.ones((3, 2))), r"shape \(2, 3\)"),
        (lambda: field.add_factor(["A", "A"], np.ones((2, 2))), "'A' twice"),
        (lambda: field.add_factor({"A", "B"}, np.ones((2, 3))), "a set has no order"),
        (lambda: field.add_factor("C", [1]), "no variable 'C'"),
        (lambda: field.add_factor("A", [1, 1], name="g"), "already a factor"),
        (lambda: field.add_variable("A", ["x"]), "already a variable"),
        (lambda: field.set_intervals("f1", [2, 1], [1, 1]), r"f1\(A=a0\) has the lower bound 2"),
        (lambda: field.set_constraints("f1", [[1, 0]], [3]), r"f1\(A=a1\) no upper bound"),
        (lambda: field.set_constraints("f1", [[1, 1]], [-1]), "no table of weights satisfies"),
        (lambda: field.constrain(field.entry("f1", "a0") <= 5), r"set of f1\(A\): a0 in \[6, 6"),
        (lambda: field.constrain(0.5), "expected a constraint"),
        (lambda: field.entry("g", ["b0"]), "one state for each of 'B', 'A'"),
        (lambda: cn.perturb(field, 1.1), "between 0 and 1, not 1.1"),
        (lambda: cn.perturb(field, -0.1, "additive", rescale=False), "between 0 and 6"),
        (lambda: cn.perturb(field, float("nan")), "not nan"),
    ]:
        with pytest.raises(cn.ModelError, match=message):
            call()
    assert (repr(field), field.table("f1").tolist()) == before and field.is_precise


@pytest.mark.parametrize("scale", [1e-15, 1, 1e15])
def test_constraints_hold_at_any_scale_until_the_factor_is_set_again(field, scale):
    copy = field.copy()
    copy.set_constraints("f1", [[1, 2], [-1, 1]], [6 * scale, 0])
    assert copy.intervals("f1")[1] / scale == pytest.approx([6, 2])
    with pytest.raises(cn.ConflictError):
        copy.constrain(copy.entry("f1", "a1") >= 2.1 * scale)
    assert len(copy.statements) == 2 and not copy.is_precise and field.is_precise
    copy.set_table("f1", [1, 1])
    assert not copy.statements


def test_perturbations_write_bounds_and_row_totals(field):
    lower, upper = cn.perturb(field, 0.1, "additive").intervals("g")
    assert (lower[1].tolist(), upper[1].tolist()) == ([0, 3.5], [0.5, 4.5])
    assert cn.perturb(field, 0.1, "additive", keep_zeros=True).intervals("g")[1][1, 0] == 0
    wide = cn.perturb(field, 0.5, "contamination", factors="g")
    assert wide.intervals("g")[1][0] == pytest.approx([2, 2.5]) and wide.table("f1")[0] == 6
    assert [constraint.upper for constraint in wide.statements] == [3, 4, 10]


@pytest.mark.parametrize("keep_zeros", [False, True])
def test_contaminating_a_network_is_the_same_by_either_name(keep_zeros):
    asia = brute.clinic()
    one = cn.perturb(asia, 0.1, "contamination", keep_zeros=keep_zeros)
    other = cn.contaminate(asia, 0.1, keep_zeros=keep_zeros)
    for name in asia.variables:
        assert np.allclose(one.intervals(name), other.intervals(name), rtol=0, atol=1e-14)


def test_a_uai_file_has_its_last_variable_fastest(tmp_path):
    path = tmp_path / "field.uai"
    path.write_text("MARKOV\n2\n2 3\n2\n2 1 0\n0\n\n6\n1 2 0 4 5 5\n1 7\n")
    field = cn.read(path)
    assert field.scope("f0") == ("1", "0") and field.table("f0").tolist() == [
        [1, 2],
        [0, 4],
        [5, 5],
    ]
    assert cn.mode(field).log_value == pytest.approx(np.log(35))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("2\n1 -2", r"field.uai.*line 7: f0\(0=1\) must be finite and not negative"),
        ("3\n1 2 3", "has 2 entries, not 3"),
        ("2\n1", "cut short"),
        ("2\n1 2 3", "expected the end"),
    ],
)
def test_a_bad_uai_file_is_refused_at_its_line(tmp_path, table, message):
    path = tmp_path / "field.uai"
    path.write_text(f"MARKOV\n1\n2\n1\n1 0\n{table}")
    with pytest.raises(cn.FormatError, match=message):
        cn.read(path)
