import numpy as np
import pytest

import credalnet as cn
from credalnet.io import read_evidence
from tests.io.support import TABLE, assert_is_collider, collider, saved

PREAMBLE = "3\n2 3 2\n3\n1 0\n1 1\n3 0 1 2\n"
PRIORS = "2 0.6 0.4\n3 0.5 0.3 0.2\n"
BAYES = f"BAYES\n{PREAMBLE}{PRIORS}12\n0.1 0.9 0.2 0.8 0.3 0.7\n0.4 0.6 0.55 0.45 0.75 0.25\n"
FIRST_FASTEST = "12\n0.1 0.9 0.4 0.6 0.2 0.8 0.55 0.45 0.3 0.7 0.75 0.25\n"
CREMA_ORDER = [(0, 0), (1, 1), (1, 0), (0, 2), (0, 1), (1, 2)]
VERTICES = f"V-CREDAL\n{PREAMBLE}{PRIORS}" + "".join(
    f"4 {TABLE[at][0]} {TABLE[at][1]} 1 0\n" for at in CREMA_ORDER
)


def one_variable(folder, inequalities):
    """Read an H-CREDAL file from rows of coefficients, each followed by its limit."""
    rows = np.array(inequalities, float)
    matrix, limits = (" ".join(map(str, part.ravel())) for part in (rows[:, :-1], rows[:, -1]))
    text = f"H-CREDAL 1 {rows.shape[1] - 1} 1 1 0 {rows[:, 1:].size} {matrix} {len(rows)} {limits}"
    return cn.read(saved(folder, "h.uai", text))


def test_bayes_tables_are_row_major(tmp_path):
    network = cn.read(saved(tmp_path, "toy.uai", "# a comment\n" + BAYES))
    assert_is_collider(network, "012")
    assert network.notes == ()


def test_intervals_come_in_the_order_of_bayes_with_two_numbers_for_each_entry(tmp_path):
    pairs = " ".join(f"{entry - 0.05:.2f} {entry + 0.1:.2f}" for entry in TABLE.flat)
    text = f"INTERVAL 3 2 3 2 3  3 0 1 2  1 0  1 1\n12 {pairs}\n2 .5 .7 .3 .5\n3 0 1 0 1 0 1"
    lower, upper = cn.read(saved(tmp_path, "toy.uai", text)).intervals("2")
    np.testing.assert_allclose([lower, upper], [TABLE - 0.05, TABLE + 0.05])
    with pytest.raises(cn.FormatError, match=r"line 3: P\(0=0\) has the lower bound 0.7, above"):
        cn.read(saved(tmp_path, "toy.uai", text.replace(".5 .7", ".7 .5")))


def test_bayes_tables_follow_the_scopes(tmp_path):
    text = "BAYES 2 2 2 2 1 1 2 1 0  2 0.3 0.7  4 0.1 0.9 0.2 0.8"
    network = cn.read(saved(tmp_path, "toy.uai", text))
    assert network.table("1").tolist() == [0.3, 0.7]
    assert network.table("0").tolist() == [[0.1, 0.9], [0.2, 0.8]]


def test_credal_tables_follow_the_variables(tmp_path):
    text = "V-CREDAL 2 2 2 2 1 1 1 0  2 0.3 0.7  2 0.1 0.9"
    assert cn.read(saved(tmp_path, "toy.uai", text)).table("0").tolist() == [0.3, 0.7]


def test_agrum_s_order_is_recognised_or_can_be_named(tmp_path):
    marked = "BAYES\n3\n2 3 2 \n3\n1 0   # a\n1 1   # b\n3 0 1 2   # c\n\n" + PRIORS + FIRST_FASTEST
    path = saved(tmp_path, "toy.uai", marked)
    assert_is_collider(cn.read(path), "012")
    assert "aGrUM" in cn.read(path).notes[0]
    assert_is_collider(cn.read(saved(tmp_path, "padded.uai", marked.replace("\n", "  \n"))), "012")
    assert cn.read(path, parent_order="last-fastest").table("2")[0, 1, 0] == 0.4
    path = saved(tmp_path, "toy.uai", f"BAYES\n{PREAMBLE}{PRIORS}{FIRST_FASTEST}")
    assert_is_collider(cn.read(path, parent_order="first-fastest"), "012")


def test_a_comment_on_each_scope_is_not_agrum_s_mark(tmp_path):
    text = BAYES.replace(PREAMBLE, "3\n2 3 2\n3\n1 0 # a\n1 1 # b\n3 0 1 2 # c\n\n")
    assert_is_collider(cn.read(saved(tmp_path, "toy.uai", text)), "012")


def test_an_edited_file_of_agrum_needs_its_order_named(tmp_path):
    edited = "BAYES\n3\n2 3 2\n3\n1 0   # a\n1 1   # b\n3 0 1 2   # c\n" + PRIORS + FIRST_FASTEST
    path = saved(tmp_path, "toy.uai", edited)
    with pytest.raises(cn.FormatError, match="name the parent order"):
        cn.read(path)
    assert_is_collider(cn.read(path, parent_order="first-fastest"), "012")


AGRUM_FIELD = "MARKOV\n2 # nbr Nodes\n2 3\n1 # nbr Factors\n2 1 0\n6 # {1, 0}\n1 2 3\n4 5 6\n"


def test_the_comment_of_an_agrum_factor_lists_its_fastest_variable_first(tmp_path):
    path = saved(tmp_path, "toy.uai", AGRUM_FIELD)
    field = cn.read(path)
    assert field.scope("f0") == ("1", "0")
    assert field.table("f0").tolist() == [[1, 4], [2, 5], [3, 6]]
    assert "aGrUM" in field.notes[0]
    standard = cn.read(path, parent_order="last-fastest")
    assert standard.table("f0").tolist() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("# {1, 0}", "", "name the parent order"),
        ("# nbr Factors", "", "name the parent order"),
        ("{1, 0}", "{1}", "do not match the scopes"),
    ],
)
def test_an_edited_field_of_agrum_is_not_guessed_at(tmp_path, old, new, message):
    with pytest.raises(cn.FormatError, match=message):
        cn.read(saved(tmp_path, "toy.uai", AGRUM_FIELD.replace(old, new)))


@pytest.mark.parametrize(
    ("sizes", "table", "best"),
    [
        ("2 2", "4  0.4 0.6  0 0", {"0": "0", "1": "1"}),
        ("2 2", "4  0 0.1  0 0.9", {"0": "1", "1": "1"}),
        ("2 1", "2  0.1  0.9", {"0": "1", "1": "0"}),
    ],
    ids=["parent observed", "child observed", "child cut to one state"],
)
def test_a_network_with_evidence_folded_in_is_a_field(tmp_path, sizes, table, best):
    field = cn.read(saved(tmp_path, "toy.uai", f"BAYES 2 {sizes} 2 1 0 2 0 1  2 0.7 0.3  {table}"))
    assert isinstance(field, cn.MarkovRandomField)
    assert field.table("f1").ravel().tolist() == list(map(float, table.split()[1:]))
    assert "evidence is folded into it" in field.notes[0]
    assert dict(cn.mode(field)) == best


def test_every_row_of_h_credal_has_an_inequality_as_crema_needs(tmp_path):
    network = cn.CredalNetwork({"0": ["0", "1"], "1": ["0", "1", "2"]}, {"1": ["0"]})
    network.set_intervals("1", [0.25, 0, 0], [1, 1, 1], {"0": "0"})
    cn.write(network, tmp_path / "h.uai", format="h-credal")
    numbers = list(map(float, (tmp_path / "h.uai").read_text().split()[10:]))
    for rows, states in [(1, 2), (2, 3)]:
        count, *numbers = numbers
        matrix = np.reshape(numbers[: int(count)], (-1, rows, states))
        assert matrix.any(axis=(0, 2)).all()
        numbers = numbers[int(count) + 1 + len(matrix) :]
    loaded = cn.read(tmp_path / "h.uai")
    for name in "01":
        assert np.array_equal(loaded.intervals(name), network.intervals(name))


def test_vertices_come_in_crema_s_order(tmp_path):
    lower, upper = cn.read(saved(tmp_path, "toy.uai", VERTICES)).intervals("2")
    assert np.array_equal(lower[..., 0], TABLE[..., 0])
    assert (upper[..., 0] == 1).all()


def test_inequalities_come_in_crema_s_order(tmp_path):
    matrix = " ".join(map(str, np.eye(12)[::2].ravel()))
    limits = " ".join(str(TABLE[at][0]) for at in CREMA_ORDER)
    network = cn.read(
        saved(tmp_path, "h.uai", f"H-CREDAL {PREAMBLE} 0 0 0 0 72 {matrix} 6 {limits}")
    )
    assert np.array_equal(network.intervals("2")[1][..., 0], TABLE[..., 0])
    assert network.statements == ()


def test_an_inequality_may_link_rows(tmp_path):
    text = "H-CREDAL 2 2 2 2 1 0 2 0 1  0 0  4 -1 0 1 0  1 -0.25"
    lower, upper = cn.read(saved(tmp_path, "h.uai", text)).intervals("1")
    assert (lower[:, 0].tolist(), upper[:, 0].tolist()) == ([0.25, 0], [1, 0.75])


def test_a_set_emptied_by_rounding_is_loosened_by_the_least_amount(tmp_path):
    network = one_variable(tmp_path, [[1, 0, 0, 0.33333], [0, 1, 0, 0.33333], [0, 0, 1, 0.33333]])
    assert [c.upper for c in network.statements] == pytest.approx([1 / 3] * 3, abs=1e-12)
    np.testing.assert_allclose(network.intervals("0"), 1 / 3, atol=1e-10)
    assert "loosened by at most 3.3e-06" in network.notes[0]


def test_only_the_emptied_row_is_loosened(tmp_path):
    matrix = "2 -1 0 0  -2 1 0 0  0 0 2 -1  0 0 -2 1"
    text = f"H-CREDAL 2 2 2 2 1 0 2 0 1  0 0  16 {matrix}  4 0.1 -0.10001 0.1 -0.1"
    limits = [c.upper for c in cn.read(saved(tmp_path, "h.uai", text)).statements]
    assert limits[:2] == pytest.approx([0.100005, -0.100005], abs=1e-12)
    assert limits[2:] == [0.1, -0.1]


def test_a_set_that_is_empty_beyond_rounding_is_refused(tmp_path):
    with pytest.raises(cn.FormatError, match=r"on P\(0\): the nearest misses one by 5e-05"):
        one_variable(tmp_path, [[1, 0, 0.3], [-1, 0, -0.3001]])
    with pytest.raises(cn.FormatError, match="0 is negative"):
        one_variable(tmp_path, [[0, 0, -1]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BAYES.replace("BAYES", "BAYS"), "toy.uai, line 1: the kind must be one of BAYES"),
        (BAYES.replace("3 0 1 2", "3 0 1 3"), "line 7: a variable of scope 2 must be below 3"),
        (BAYES.replace("1 1\n", "1 0\n"), "two scopes end in variable 0"),
        (BAYES.replace("12\n", "11\n"), "line 10: the table of variable 2 has 12 entries, not 11"),
        (BAYES.replace("0.8", "nan"), "line 11: the table of variable 2 holds 'nan'"),
        (BAYES.replace("0.8", "0.7"), r"P\(2 \| 0=0, 1=1\) sums to 0.9"),
        (BAYES.removesuffix("0.25\n"), "line 12: the file ends before the table of variable 2"),
        (BAYES + "7", "line 13: expected the end of the file, not '7'"),
        ("BAYES 2 2 2 2 1 0 2 0 1  2 .5 .5  4 .1 .2 .9 .8", "child changes slowest"),
        ("BAYES 2 2 2 2 2 1 0 2 0 1", "cycle"),
        ("BAYES 1 1000000000000 1 1 0", "the limit is 1,000,000"),
        ("BAYES 999999999999 2 2", "the file ends before"),
        ("BAYES 3 9000 9000 9000 3 1 0 1 1 3 0 1 2", "the limits are"),
        (VERTICES.replace("0.55 0.45", "0.4 0.4"), r"line 11: a vertex of P\(2 \| 0=1, 1=1\) sums"),
        (VERTICES.replace("4 0.1", "3 0.1"), "3 numbers do not make vertices of 2 states"),
        ("H-CREDAL 1 2 1 1 0 2 1 0 2 1 1", "the 1 inequalities of variable 0 have 2 limits"),
        ("", "the file ends before the kind"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(cn.CredalError, match=message):
        cn.read(saved(tmp_path, "toy.uai", text))


def test_the_written_orders(tmp_path):
    path = tmp_path / "toy.uai"
    network = collider(
        {name: list(map(str, range(k))) for name, k in zip("012", (2, 3, 2), strict=True)}
    )
    cn.write(network, path)
    assert path.read_text().split() == BAYES.split()
    cn.write(network, path, format="v-credal")
    assert list(map(float, path.read_text().split()[-17::3])) == [
        TABLE[at][0] for at in CREMA_ORDER
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 1 2 0 0", {"b": "w", "a": "x"}),
        ("1 2 1", {"c": "off"}),
        ("0", {}),
        ("1\n2 1 2 0 0", {"b": "w", "a": "x"}),
        ("EVID\n1\n1 2 1", {"c": "off"}),
        ("[EVIDENCE]\r\nb 1 0 1\r\na 0 0.5\r\n\r\n[QUERY]\r\nc 1", {"b": ["u", "w"], "a": "y"}),
    ],
)
def test_evidence(tmp_path, text, expected):
    assert read_evidence(saved(tmp_path, "toy.evid", text), collider()) == expected


def test_soft_evidence_becomes_likelihoods(tmp_path):
    evidence = read_evidence(saved(tmp_path, "toy.evi", "[EVIDENCE]\na 0.2 0.8"), collider())
    assert evidence == {"a": {"x": 0.2, "y": 0.8}}
    posterior = cn.probability(collider(), {"a": "x"}, evidence)
    assert posterior.lower == pytest.approx(0.6 * 0.2 / (0.6 * 0.2 + 0.4 * 0.8))


def test_one_of_several_cases_must_be_chosen(tmp_path):
    path = saved(tmp_path, "toy.uai.evid", "EVID 2  1 0 1  2 1 0 2 0")
    assert read_evidence(path, collider(), case=1) == {"b": "u", "c": "on"}
    with pytest.raises(cn.FormatError, match="holds 2 cases"):
        read_evidence(path, collider())
    with pytest.raises(cn.FormatError, match="no case 2"):
        read_evidence(path, collider(), case=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 3 0", "an observed variable must be below 3"),
        ("1 0 2", "the state of variable a must be below 2"),
        ("2 0 0 0 1", "observed in two states"),
        ("2 0 0", "the file ends before"),
        ("[EVIDENCE]\nd 0 1", "line 2: there is no variable 'd'"),
        ("[EVIDENCE]\nb 0 1", "3 states but 2 likelihoods"),
        ("[EVIDENCE]\na 0 0", "not all 0"),
    ],
)
def test_faulty_evidence(tmp_path, text, message):
    with pytest.raises(cn.FormatError, match=message):
        read_evidence(saved(tmp_path, "toy.evid", text), collider())
