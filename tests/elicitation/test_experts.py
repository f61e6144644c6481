import numpy as np
import pytest
from scipy.optimize import linprog

import credalnet as cn
from credalnet.elicitation import check, combine

STATES = {"a": ["no", "yes"], "b": ["low", "medium", "high"], "c": ["no", "yes"]}
PARENTS = {"c": ["a", "b"]}


def expert(*sentences):
    return cn.assess(cn.CredalNetwork(STATES, PARENTS), sentences)


def least(network, cost):
    system = network.constraints()
    rows = np.array([label.split("=", 1)[0] + label.partition("|")[2] for label in system.labels])
    sums = rows == np.unique(rows)[:, None]
    return linprog(cost, system.A, system.b, sums, np.ones(len(sums))).fun


def test_the_conjunction_keeps_what_all_allow_and_who_said_it():
    radiologist = expert()
    radiologist.set_vertices("b", [[0.6, 0.2, 0.2], [0.2, 0.6, 0.2]])
    both = combine({"physician": expert("P(b=low) >= P(b=medium)"), "radiologist": radiologist})
    np.testing.assert_allclose(both.intervals("b"), [[0.4, 0.2, 0.2], [0.6, 0.4, 0.2]])
    assert {constraint.source.expert for constraint in both.statements} == {
        "physician",
        "radiologist",
    }


def test_a_conflict_names_the_experts():
    radiologist = expert()
    radiologist.set_intervals("a", [0.5, 0.2], [0.8, 0.5])
    experts = {
        "physician": expert("P(a=yes) is likely"),
        "radiologist": radiologist,
        "surgeon": expert("P(b=low) = 0"),
    }
    with pytest.raises(
        cn.ConflictError, match=r"(?s)is likely  \(physician, line 1\).*0.8\]  \(radiologist\)"
    ):
        combine(experts)
    assert [change.proposal for change in check(experts).conflicts[0].alternatives] == [
        "P(a=yes) is between 0.5 and 0.9",
        "P(a=no) is between 0.34 and 0.8",
    ]


@pytest.mark.parametrize("how", ["conjunction", "hull"])
def test_states_and_parents_are_matched_by_name(how):
    sentences = ["P(c=yes | a=no, b=high) is 10-20%", "a raises c when b=high", "P(b=low) <= 0.1"]
    turned = cn.CredalNetwork({n: s[::-1] for n, s in STATES.items()}, {"c": ["b", "a"]})
    turned.set_intervals("c", [0.1, 0.8], [0.2, 0.9], {"a": "no", "b": "high"})
    turned.set_vertices("b", [[1, 0, 0], [0, 1, 0], [0.9, 0, 0.1], [0, 0.9, 0.1]])
    first = expert() if how == "conjunction" else expert(*sentences)
    joined = combine({"physician": first, "radiologist": cn.assess(turned, sentences[1])}, how)
    for name in STATES:
        np.testing.assert_allclose(
            joined.intervals(name), expert(*sentences).intervals(name), atol=1e-12
        )


def test_different_graphs_are_refused():
    with pytest.raises(
        cn.ModelError, match="physician and radiologist differ on the parents of 'c'"
    ):
        combine({"physician": expert(), "radiologist": cn.CredalNetwork(STATES)})
    with pytest.raises(cn.ModelError, match="mapping"):
        combine([expert()])


@pytest.mark.parametrize(
    ("physician", "radiologist", "columns"),
    [
        (["P(b=low) = 0.6", "P(b=high) = 0.1"], ["P(b=high) >= 2 * P(b!=high)"], range(2, 5)),
        (["a raises c", "P(c=yes | *) <= 0.3"], ["a raises c by at least 0.5"], [5, 6, 11, 12]),
        (["P(a=yes) = P(b=low)"], ["P(a=yes) = 0.2", "P(b=low) = 0.9"], range(5)),
    ],
)
def test_the_hull_reaches_as_far_as_the_furthest_expert(physician, radiologist, columns):
    experts = {"physician": expert(*physician), "radiologist": expert(*radiologist)}
    hull, rng = combine(experts, "hull"), np.random.default_rng(0)
    assert not hull.notes
    for _ in range(15):
        cost = np.zeros(17)
        cost[list(columns)] = rng.normal(size=len(columns))
        assert least(hull, cost) == pytest.approx(min(least(e, cost) for e in experts.values()))


def test_a_hull_too_large_to_write_says_so_and_keeps_what_all_agree_on():
    shared = ["a raises c", "b raises c", "P(a=yes) >= P(c=yes | a=no, b=low)"]
    experts = {
        "physician": expert(*shared, "P(c=yes | *) <= 0.4"),
        "radiologist": expert(*shared, "P(c=yes | *) >= 0.6"),
    }
    hull, rng = combine(experts, "hull"), np.random.default_rng(0)
    assert "wider than need be" in hull.notes[0]
    assert check(hull, "a raises c").redundant[-1].text == "a raises c"
    for cost in rng.normal(size=(10, 17)):
        assert least(hull, cost) <= min(least(e, cost) for e in experts.values()) + 1e-9
