"""Labelled numbers go by their labels, in every table argument of networks and fields."""

import numpy as np
import pandas as pd
import pytest

import credalnet as cn

STATES = {"a": ["x", "y"], "b": ["p", "q", "r"], "c": ["y", "x"]}
FIRST = np.arange(1, 7).reshape(2, 3) / 10
TABLE = np.stack([FIRST, 1 - FIRST], axis=-1)
LONG = pd.Series(TABLE.ravel(), pd.MultiIndex.from_product(STATES.values(), names=STATES))
SHUFFLED = LONG.sample(frac=1, random_state=0)
WIDE = SHUFFLED.unstack("c").iloc[::-1]

FORMS = {
    "a long Series": SHUFFLED,
    "named levels in another order": SHUFFLED.reorder_levels(["c", "a", "b"]),
    "unnamed levels": SHUFFLED.rename_axis([None] * 3),
    "a row for each parent state": WIDE,
    "a column for each parent state": WIDE.T,
    "only the columns named": WIDE.T.rename_axis(None),
    "keys that are tuples": SHUFFLED.to_dict(),
    "rows by tuples": WIDE.to_dict("index"),
    "nested mappings": {a: {b: dict(LONG[a][b].iloc[::-1]) for b in "rqp"} for a in "yx"},
    "a mapping of lists": {a: TABLE[at].tolist() for at, a in [(1, "y"), (0, "x")]},
    "lists of Series": [[LONG[a][b].iloc[::-1] for b in "pqr"] for a in "xy"],
    "a list of frames": [WIDE.loc[a] for a in "xy"],
}


@pytest.fixture
def net():
    return cn.CredalNetwork(STATES, {"c": ["a", "b"]})


@pytest.fixture
def field():
    field = cn.MarkovRandomField(STATES)
    field.add_factor(list(STATES), np.ones(TABLE.shape), name="c")
    return field


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(net, field, form):
    values = FORMS[form]
    added = field.add_factor(list(STATES), values)
    assert np.array_equal(field.table(added), TABLE)
    for model in (net, field):
        for edit, arguments in [("set_table", [values]), ("set_intervals", [values, TABLE])]:
            edited = model.copy()
            getattr(edited, edit)("c", *arguments)
            assert np.array_equal(edited.table("c"), TABLE)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (LONG.iloc[:-1], "no number for a=y, b=r, c=x"),
        (pd.concat([LONG, LONG.iloc[:1]]), "more than one number for a=x, b=p, c=y"),
        (LONG.rename({"q": "Q"}), "has the labels 'p', 'Q', 'r'"),
        (LONG["x"].xs("y", level="c"), "an index is named 'b'"),
        (pd.concat({"more": LONG}), "4 levels"),
        ({("x", "p"): 1, "y": 2}, "different numbers of states"),
    ],
)
def test_labels_that_do_not_fit_are_named(net, field, values, message):
    for model in (net, field):
        with pytest.raises(cn.ModelError, match=message):
            model.set_table("c", values)


def test_vertices_and_given_may_be_labelled(net):
    net.set_vertices("b", [{"r": 1, "p": 0, "q": 0}, pd.Series({"q": 0.5, "r": 0.5, "p": 0})])
    assert net.intervals("b")[0].tolist() == [0, 0, 0.5]
    net.set_table("c", [1, 0], given=pd.Series({"b": "q", "a": "y"}))
    assert net.intervals("c")[0][..., 0].tolist() == [[0, 0, 0], [0, 1, 0]]


def test_inequalities_may_be_labelled(net, field):
    A = pd.DataFrame(np.eye(12), columns=LONG.index)[SHUFFLED.index]
    b = pd.Series(TABLE.ravel()).iloc[::-1]
    for model in (net, field):
        model.set_constraints("c", A, b)
        assert model.intervals("c")[1] == pytest.approx(TABLE)
    with pytest.raises(cn.ModelError, match="different labels"):
        net.set_constraints("c", A, b.rename(str))


def test_an_entry_of_a_factor_may_be_named_by_a_series(field):
    named = field.entry("c", pd.Series({"c": "x", "b": "p", "a": "y"}))
    assert named.terms == field.entry("c", ["y", "p", "x"]).terms
