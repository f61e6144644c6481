import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import credalnet as cn
from benchmarks._judgements import LEVELS, panel_member
from credalnet.elicitation import check, closest, combine, maximum_entropy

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


def test_different_variables_are_refused():
    with pytest.raises(cn.ModelError, match="differ on the variables: only physician has"):
        combine({"physician": expert(), "radiologist": cn.CredalNetwork({"a": STATES["a"]})})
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


def own_graph(*lines):
    return cn.assess(
        cn.CredalNetwork(), [f"variable {n}: {', '.join(s)}" for n, s in STATES.items()] + [*lines]
    )


def reach(network, cost):
    """The least of a cost on the table of c given a and b, on a graph that may lack either."""
    parents = network.parents("c")
    unseen = tuple(axis for axis, name in enumerate("ab") if name not in parents)
    cost = cost.sum(axis=unseen)
    cost = cost.swapaxes(0, 1) if parents == ("b", "a") else cost
    return least(network, np.append(np.zeros(5), cost))


def random_expert(rng):
    parents = rng.permutation(["a", "b"])[: rng.integers(3)].tolist()
    lines = [f"{p} -> c" for p in parents] + [
        f"{p} raises c" for p in parents if rng.random() < 0.6
    ]
    given = ", ".join(f"{p}={rng.choice(STATES[p])}" for p in parents)
    entry = f"P(c=yes{' | ' + given if given else ''})"
    return own_graph(*lines, f"{entry} in [{rng.integers(5) / 10}, {rng.integers(5, 10) / 10}]")


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_an_expert_who_lacks_an_arc_keeps_its_rows_equal(seed):
    rng = np.random.default_rng(seed)
    experts = {"one": random_expert(rng), "two": random_expert(rng)}
    alone = combine({"open": own_graph("b, a -> c"), "one": experts["one"]})
    hull = combine(experts, "hull")
    for cost in rng.normal(size=(4, 2, 3, 2)):
        assert reach(alone, cost) == pytest.approx(reach(experts["one"], cost))
        assert reach(hull, cost) <= min(reach(each, cost) for each in experts.values()) + 1e-9


def test_a_conflict_with_a_missing_arc_names_both_experts_and_the_sentences_can_be_saved(tmp_path):
    sceptic = own_graph("P(c=yes) is 10-50%")
    experts = {"sceptic": sceptic, "physician": own_graph("a -> c", "a raises c by at least 0.1")}
    with pytest.raises(cn.ConflictError, match=r"(?s)no effect on c  \(sceptic\).*\(physician"):
        combine(experts)
    assert sceptic.parents("c") == ()
    cn.write(combine(experts | {"physician": own_graph("a -> c")}), tmp_path / "both.credal")
    assert [each.source.text for each in cn.read(tmp_path / "both.credal").statements][1:] == [
        "P(c=yes | a=*) is 10-50%",
        "a has no effect on c",
    ]


@pytest.mark.parametrize("join", [combine, check, lambda experts: combine(experts, "hull")])
def test_arcs_that_cannot_stand_together_are_named_with_their_experts(join):
    experts = {"x": own_graph("a -> b"), "y": own_graph("a -> b -> c"), "z": own_graph("c -> a")}
    with pytest.raises(cn.ModelError, match="form a cycle") as caught:
        join(experts)
    assert {"  a -> b  (x, y)", "  b -> c  (y)", "  c -> a  (z)"} < {*str(caught.value).split("\n")}
    with pytest.raises(cn.ModelError, match=r"(?s)opposite ways.*b -> a  \(z\)"):
        join({"x": experts["x"], "z": own_graph("b -> a")})


def test_a_cause_that_an_expert_lacks_has_no_strength_and_gates_must_agree():
    one, two, gate = (cn.CredalNetwork({name: ["on", "off"] for name in "ab"}) for _ in range(3))
    one.add_noisy_or("c", {"a": {"on": 0.5}}, states=["on", "off"])
    two.add_noisy_or("c", {"b": {"on": 0.3}, "a": {"on": 0.6}}, states=["on", "off"])
    gate.add_gate("c", "or", {"a": "on"}, states=["on", "off"])
    strengths = combine({"one": one, "two": two}, "hull").strengths("c")
    assert strengths["strength(c=on | a=on)"] == pytest.approx((0.5, 0.6))
    assert strengths["strength(c=on | b=on)"] == pytest.approx((0, 0.3))
    with pytest.raises(cn.ModelError, match=r"gate lacks the arc b -> c, which two has.*rule of"):
        combine({"gate": gate, "two": two})


@pytest.mark.parametrize("states", [["no", "yes"], LEVELS])
def test_a_large_hull_gives_each_comparison_the_furthest_experts_limit(states):
    lines = (panel_member(3, states, seed, fewer_arcs=False) for seed in (0, 1, 4))
    experts = {str(at): cn.assess(cn.CredalNetwork(), each) for at, each in enumerate(lines)}
    steps = []
    hull = combine(experts, "hull", progress=lambda *step: steps.append(step))
    assert steps == sorted(steps) and len(steps) > 10 and steps[-1][0] == steps[-1][1]
    late = combine(experts, "hull", time_limit=0)
    assert "too large" in hull.notes[0] and "not finished in time" in late.notes[0]
    for statement, sign in itertools.product(experts["0"].statements[::4], (1, -1)):
        cost = np.zeros(6 + 8 * len(states))
        for (_, position), weight in statement.terms.items():
            cost[6 + position] = sign * weight
        furthest = min(least(each, cost) for each in experts.values())
        assert least(late, cost) - 1e-9 <= least(hull, cost) == pytest.approx(furthest, abs=1e-9)


def test_a_hull_without_time_keeps_what_all_say():
    experts = {"x": expert("a raises c", "P(c=yes | *) <= 0.4"), "y": expert("a raises c")}
    late = combine(experts, "hull", time_limit=0)
    assert check(late, "a raises c").redundant[-1].text == "a raises c"


def bet(values, states=("win", "lose"), parents=("bet", "game")):
    net = cn.CredalNetwork({"game": states})
    net.add_decision("bet", ["yes", "no"])
    net.add_utility("gain", parents, values)
    return net


def test_utilities_are_joined_by_name_and_decisions_stay_open():
    first = bet([[(5, 9), -4], [0, None]])
    second = bet([[(-5, -3), 0], [(8, 12), 0]], ("lose", "win"), ("game", "bet"))
    both, either = (combine({"x": first, "y": second}, how) for how in ("conjunction", "hull"))
    assert both.utilities["gain"].lower.tolist() == [[8, -4], [0, 0]]
    np.testing.assert_array_equal(either.utilities["gain"].upper, [[12, -3], [0, np.nan]])
    assert both.decisions == either.decisions == ("bet",)
    with pytest.raises(cn.ConflictError, match=r"(?s)game=win\) >= 5  \(x\).*<= 1  \(y\)"):
        combine({"x": first, "y": bet([1, 0], parents=["bet"])})
    with pytest.raises(cn.ModelError, match="uncertain utilities cannot be tied"):
        combine({"x": first, "y": bet([(1, 2), 0], parents=["bet"])})
    with pytest.raises(cn.ModelError, match="differ on the decisions"):
        combine({"x": first, "y": first.chance_alone()})
    for chosen in (middle := maximum_entropy(both), closest(both, middle)):
        assert chosen.table("game").tolist() == pytest.approx([0.5, 0.5])
        assert (chosen.decisions, chosen.utilities) == (both.decisions, both.utilities)


def test_a_reference_may_lack_an_arc_but_have_no_other():
    reference = maximum_entropy(own_graph("P(c=yes) = 0.2"))
    nearest = closest(own_graph("a -> c", "a raises c by at least 0.2"), reference)
    np.testing.assert_allclose(nearest.table("c")[:, 1], [0.1, 0.3], atol=1e-6)
    with pytest.raises(cn.ModelError, match="the reference has the arc a -> c"):
        closest(reference, nearest)


def test_statements_on_any_probability_are_kept_or_refused():
    turned = cn.CredalNetwork({n: s[::-1] for n, s in STATES.items()}, {"c": ["a"]})
    row = turned.p("c", "yes", {"a": "yes"})
    turned.constrain(row == 0.8, turned.p("c", "yes", {"a": "no"}) == 0.2)
    turned.constrain(
        turned.p("c", "yes") <= 0.25 + turned.p("b", "low"), turned.p("b", "low") <= 0.1
    )
    experts = {"physician": expert(), "radiologist": turned}
    assert cn.probability(combine(experts), {"a": "yes"}).upper == pytest.approx(0.25, abs=2e-3)
    with pytest.raises(cn.ModelError, match="radiologist says something that is not linear"):
        combine(experts, "hull")
    for choose in (maximum_entropy, lambda net: closest(net, maximum_entropy(own_graph()))):
        with pytest.raises(cn.ModelError, match="linear"):
            choose(turned)
