"""Events, and how a network keeps statements on their probabilities."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import credalnet as cn
from credalnet.model.events import Proposition

STATES = {"a": ["yes", "no"], "b": ["x", "y", "z"], "c": ["yes", "no"]}
A, C = {"a": "yes"}, {"c": "yes"}


@pytest.fixture
def net():
    net = cn.CredalNetwork(STATES, {"c": ["a"]})
    net.set_table("c", [[0.75, 0.25], [0.25, 0.75]])
    net.constrain(net.p(A, given=C) >= 0.75)
    return net


def said(net):
    return [net.system().describe(each) for each in net.statements]


ATOMS = st.sampled_from(list(STATES)).flatmap(
    lambda name: st.sets(st.sampled_from(STATES[name]), min_size=1).map(
        lambda states: Proposition.of(name, sorted(states))
    )
)
EVENTS = st.recursive(
    ATOMS,
    lambda inner: (
        inner.map(lambda event: ~event)
        | st.lists(inner, max_size=3).map(Proposition.all_of)
        | st.lists(inner, max_size=3).map(Proposition.any_of)
    ),
    max_leaves=8,
)


def holds(event, world):
    if event.kind == "is":
        return world[event.variable] in event.states
    parts = [holds(part, world) for part in event.parts]
    return {"and": all(parts), "or": any(parts), "not": not any(parts)}[event.kind]


@given(EVENTS)
def test_the_cases_of_an_event_cover_each_of_its_worlds_once(event):
    cases = event.cases(cn.CredalNetwork(STATES).variable)
    for states in itertools.product(*STATES.values()):
        world = dict(zip(STATES, states, strict=True))
        count = sum(all(STATES[n].index(world[n]) in case[n] for n in case) for case in cases)
        assert count == holds(event, world)


def test_what_the_graph_makes_linear_is_an_ordinary_constraint():
    net = cn.CredalNetwork(STATES, {"c": ["a"]})
    hidden = net.p(~net.event("b", "x") & net.event("b", ["x", "y"]))
    assert hidden.terms == net.p("b", "y").terms
    odds = net.odds(C, given=~net.event("a", "no")).between(0.25, 3)
    net.constrain(odds)
    assert said(net) == ["0.2 <= P(c=yes | a=yes) <= 0.75"] and not net.event_statements
    net.retract(odds)
    assert not net.statements


def test_intervals_follow_the_statements_and_later_tables(net):
    assert np.array(net.intervals("a")) == pytest.approx(np.array([[0.5, 0], [1, 0.5]]), abs=1e-6)
    assert np.array(net.intervals("b")).tolist() == [[0, 0, 0], [1, 1, 1]]
    net.set_table("c", [[0.9, 0.1], [0.1, 0.9]])
    assert net.intervals("a")[0][0] == pytest.approx(0.25, abs=1e-6)
    assert not net.is_precise and repr(net).endswith("0 linear constraints, 1 on events>")


def test_a_conflict_names_only_what_it_needs_and_changes_nothing(net):
    net.constrain(net.p("b", "x") <= 0.5, net.p(C) <= 0.9)
    before = said(net)
    with pytest.raises(cn.ConflictError) as conflict:
        net.constrain(net.p(A) <= 0.4)
    assert str(conflict.value).split("\n  ")[1:] == [before[0], "P(a=yes) <= 0.4"]
    assert said(net) == before


def test_a_precise_network_meets_an_equality_up_to_rounding():
    net = cn.CredalNetwork(STATES, {"c": ["a"]})
    net.set_table("a", [0.1, 0.9])
    net.set_table("c", [[0.3, 0.7], [0.7, 0.3]])
    net.constrain(net.p(C) == 0.66)
    with pytest.raises(cn.ConflictError):
        net.constrain(net.p(C) == 0.660001)


def test_edits_carry_statements_or_name_them(net):
    net.rename("a", "ill")
    net.rename_state("c", "yes", "pos")
    net.add_arc("b", "c")
    net.add_state("b", "w")
    assert said(net) == ["P(ill=yes | c=pos) >= 0.75"]
    for edit in (lambda: net.remove_variable("ill"), lambda: net.remove_state("c", "no", "pos")):
        with pytest.raises(cn.ModelError, match=r"(?s)cannot follow.*P\(ill=yes \| c=pos\)"):
            edit()
    net.retract("P(ill=yes | c=pos) >= 0.75")
    assert net.snapshot().imprecise


def test_setting_a_row_drops_only_statements_that_name_its_entries(net):
    net.constrain(net.p(C) >= net.p("b", "x"))
    net.set_table("b", [0.2, 0.3, 0.5])
    assert said(net) == ["P(a=yes | c=yes) >= 0.75"]


def test_json_keeps_them_even_if_later_tables_contradict_them(net, tmp_path):
    either = net.event("b", ["x", "z"]) | ~net.event(A | C)
    net.constrain((net.odds(either, given=C) <= 2 * net.odds(A) + net.p("b", "y")).said("A remark"))
    net.set_table("a", [0.1, 0.9])
    cn.write(net, tmp_path / "net.json")
    assert cn.read(tmp_path / "net.json").statements == net.statements


def test_the_frozen_sample_opens():
    net = cn.read(Path(__file__).parents[1] / "io" / "samples" / "events_v2.json")
    assert said(net) == [
        "A predictive value",
        "odds(not (ill=yes, test=pos or unclear) or test=pos) - 2 * P(ill=yes) >= 0",
    ]
    assert cn.probability(net, {"ill": "yes"}).lower == pytest.approx(0.25, abs=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda n: n.p(A, C), "pass a condition as `given`"),
        (lambda n: n.p("a"), "needs a state of 'a'"),
        (lambda n: n.p({}), "at least one variable"),
        (lambda n: n.p(A, given={"d": "yes"}), "no variable 'd'"),
        (lambda n: n.p(A, given="c"), "`given` must map"),
        (lambda n: n.p(A, given=n.event(C) & ~n.event(C)), "can never hold"),
        (lambda n: n.event(A) or n.event(C), "with &, | and ~"),
        (lambda n: n.event(A) & C, "only events"),
        (lambda n: n.set_table("a", [n.p(C), None]), "expression in parameters"),
        (lambda n: cn.CredalNetwork({"a": ["yes"]}).constrain(n.p(C) >= 0), "no variable 'c'"),
        (lambda n: n.vertices("a"), r"not one: .*P\(a=yes \| c=yes\)"),
    ],
)
def test_refusals(net, call, message):
    with pytest.raises(cn.ModelError, match=message):
        call(net)


def test_an_event_with_too_many_cases_or_levels_is_refused():
    net = cn.CredalNetwork({f"{side}{n}": ["yes", "no"] for n in range(14) for side in "ab"})
    pairs = [net.event({f"a{n}": "yes", f"b{n}": "yes"}) for n in range(14)]
    with pytest.raises(cn.LimitError, match="4,096 cases"):
        net.p(Proposition.any_of(pairs))
    with pytest.raises(cn.LimitError, match="nested"):
        for _ in range(30):
            pairs[0] = ~(pairs[0] & pairs[1])
