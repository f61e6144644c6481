"""Edits of a network's graph, and interventions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.elicitation.language.wording import as_text
from tests.model.constructs.support import bounds, sketch

CLINIC = """
variables smoke, lung, cough, cold: yes, no
variable age: young, middle, old
smoke -> lung
cough=yes is caused by lung=yes, cold=yes
parameter base: 0.01 to 0.02
P(smoke=yes) is likely
P(LUNG=yes | smoke=no) = base
P(lung=yes | smoke=*) <= 30%
smoke raises lung by at least 0.05
strength(cough=yes | lung=yes) >= 2 * strength(cough=yes | cold=yes)
P(age=old) >= P(cold=yes)
"""


@pytest.fixture
def net():
    return cn.assess(cn.CredalNetwork(), CLINIC, expert="doctor")


def texts(net):
    return list(dict.fromkeys(statement.source.text for statement in net.statements))


def test_sentences_follow_new_names(net):
    before, twin = bounds(net, {"lung": "yes"}), net.copy()
    net.rename("lung", "lung cancer")
    net.rename("smoke", "raises")
    net.rename("base", "low rate")
    net.rename_state("lung cancer", "yes", "present")
    net.rename_state("lung cancer", "no", "absent")
    assert texts(net)[:5] == [
        "P(raises=yes) is likely",
        'P("lung cancer"=present | raises=no) = "low rate"',
        'P("lung cancer"=present | raises=*) <= 30%',
        'raises raises "lung cancer" by at least 0.05',
        'strength(cough=yes | "lung cancer"=present) >= 2 * strength(cough=yes | cold=yes)',
    ]
    assert {statement.source.expert for statement in net.statements} == {"doctor"}
    assert bounds(net, {"lung cancer": "present"}) == pytest.approx(before)
    assert twin.variables[1] == "lung" and texts(twin)[0] == "P(smoke=yes) is likely"


def test_a_sentence_that_would_change_its_meaning_is_written_anew(net):
    net.rename_state("smoke", "yes", "often")
    net.rename_state("smoke", "no", "yes")
    net.rename_state("smoke", "often", "no")
    lower, _ = cn.assess(cn.CredalNetwork(), as_text(net)).intervals("lung")
    assert net.states("smoke") == ("no", "yes") and lower[:, 0] == pytest.approx([0.06, 0.01])
    assert not any("raises" in text for text in texts(net))


def test_statements_hold_for_each_state_of_a_new_parent(net):
    before = texts(net)
    net.add_arc("age", "lung")
    net.add_arc("age", "smoke")
    assert texts(net)[:4] == [
        "P(smoke=yes | age=*) is likely",
        "P(LUNG=yes | smoke=no, age=*) = base",
        "P(lung=yes | smoke=*, age=*) <= 30%",
        "smoke raises lung by at least 0.05",
    ]
    assert net.intervals("lung")[0][..., 0] == pytest.approx(np.repeat([[0.06], [0.01]], 3, axis=1))
    net.remove_arc("age", "smoke")
    net.remove_arc("age", "lung")
    assert texts(net) == before


def test_rows_that_merge_become_their_hull():
    net = cn.CredalNetwork({"a": ["x", "y", "z"], "b": ["p", "q", "r"]}, {"b": ["a"]})
    rows = [[0.5, 0.25, 0.25], [0.25, 0.5, 0.25], [0.0, 0.0, 1.0]]
    net.set_table("a", [0.5, 0.25, 0.25])
    net.set_table("b", rows)
    merged = net.copy()
    merged.remove_state("a", "x", into="z")
    assert merged.table("a").tolist() == [0.25, 0.75]
    assert sorted(merged.vertices("b", {"a": "z"}).tolist()) == [rows[2], rows[0]]
    merged.remove_state("b", "q", into="p")
    assert merged.intervals("b")[1].tolist() == [[0.75, 0.25], [0.75, 1]]
    net.remove_variable("a")
    assert sorted(net.vertices("b").tolist()) == sorted(rows)


def test_a_new_state_has_what_is_left_and_can_go_again(net):
    net.retract("smoke raises lung by at least 0.05")
    net.add_state("smoke", "quit", before="no")
    net.add_state("lung", "unclear")
    assert net.intervals("smoke")[1] == pytest.approx([0.9, 0.34, 0.34])
    assert net.intervals("lung")[1] == pytest.approx(
        np.array([[0.3, 1, 1], [1, 1, 1], [0.02, 0.99, 0]])
    )
    assert cn.probability(net, {"cough": "yes"}, {"lung": "unclear", "cold": "no"}).lower == 0
    net = cn.assess(net, "P(lung=no | smoke=*) >= 0.5")
    net.remove_state("smoke", "quit")
    net.remove_state("lung", "unclear")
    assert net.intervals("lung")[1] == pytest.approx(np.array([[0.3, 1], [0.02, 0.99]]))


def test_rules_gain_and_lose_inputs(net):
    net.add_gate("ill", "or", {"lung": "yes"})
    net.add_arc("age", "ill", active=["middle", "old"])
    net.add_arc("smoke", "cough", active="yes")
    net.remove_arc("lung", "ill")
    net.remove_state("age", "middle")
    assert net.table("ill").tolist() == [[0, 1], [1, 0]]
    assert net.strengths("cough")["strength(cough=yes | smoke=yes)"] == (0, 1)
    assert net.strengths("cough")["strength(cough=yes | cold=yes)"] == (0, 0.5)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda n: n.remove_arc("smoke", "lung"), r"(?s)cannot follow.*= base.*smoke raises lung"),
        (lambda n: n.remove_arc("cold", "cough"), r"strength\(cough=yes \| lung=yes\) >= 2"),
        (lambda n: n.remove_variable("age"), r"P\(age=old\) >= P\(cold=yes\)  \(doctor, line 12"),
        (lambda n: n.remove_state("age", "old"), r"P\(age=old\) >="),
        (lambda n: n.remove_state("age", "young", into="old"), r"P\(age=old\) >="),
        (lambda n: n.remove_state("sex", "f"), r"P\(sex=f\) cannot be 0"),
        (lambda n: n.remove_state("cold", "no", into="yes"), "only one of the two states"),
        (lambda n: n.remove_arc("age", "lung"), "no arc from 'age'"),
        (lambda n: n.add_arc("cough", "smoke"), "cycle: smoke -> lung -> cough -> smoke"),
        (lambda n: n.add_arc("age", "age"), "cycle: age -> age"),
        (lambda n: n.add_arc("smoke", "lung"), "already an arc"),
        (lambda n: n.add_arc("age", "cough"), "give the states of 'age'"),
        (lambda n: n.add_arc("age", "lung", "old"), "'lung' has a table"),
        (lambda n: n.add_state("age", "old"), "twice"),
        (lambda n: n.add_state("cough", "bad"), "its rule fixes"),
        (lambda n: n.rename("age", "lung"), "already a variable"),
        (lambda n: n.rename("bass", "rate"), "did you mean 'base'"),
        (lambda n: n.rename_state("age", "old", "young"), "twice"),
        (lambda n: n.retract("P(smoke=yes) is likely", "nonsense"), "no statement 'nonsense'"),
    ],
)
def test_a_failed_edit_names_its_cause_and_changes_nothing(net, edit, message):
    net.add_variable("sex", ["f", "m"])
    net.set_table("sex", [0.5, 0.5])
    before = as_text(net)
    with pytest.raises(cn.ModelError, match=message):
        edit(net)
    assert as_text(net) == before


def test_a_rare_state_is_not_impossible():
    net = cn.CredalNetwork({"a": ["x", "y", "z"]})
    net.set_table("a", [1e-15, 0.5, 0.5])
    with pytest.raises(cn.ModelError, match=r"P\(a=x\) cannot be 0"):
        net.remove_state("a", "x")


def test_a_statement_without_a_sentence_is_named_too():
    net = cn.CredalNetwork({"a": ["x", "y"], "b": ["x", "y"]})
    net.set_table("a", [net.add_parameter("p"), None])
    net.constrain(link := net.p("a", "x") <= net.p("b", "x"))
    with pytest.raises(cn.ModelError, match=r"first:\n  P\(a=x\) - P\(b=x\) <= 0$"):
        net.remove_variable("a")
    net.retract(link)
    net.remove_variable("a")
    assert net.variables == ("b",) and not net.statements


@given(st.integers(0, 10**6))
def test_edits_that_undo_each_other_leave_the_same_sets(seed):
    net = sketch(seed).network
    before, last = net.expanded().snapshot(), net.variables[-1]
    net.add_variable("new", ["u", "v", "w"])
    for name in "abc":
        net.add_arc("new", name)
    net.rename(last, "other")
    net.add_state("new", "t", before="u")
    net.rename_state("c", "y", "why")
    net.remove_state("new", "t")
    net.remove_variable("new")
    net.rename("other", last)
    after = net.expanded().snapshot()
    np.testing.assert_allclose([after.lower, after.upper], [before.lower, before.upper], atol=1e-15)


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_an_intervention_agrees_with_enumeration(seed):
    made = sketch(seed, shared=False)
    name = list(made.nodes)[seed % 5]
    states, last = made.nodes[name][0], list(made.nodes)[-1]
    made.nodes[name] = states, [], lambda *_: np.eye(len(states))[0]
    event = {last: made.nodes[last][0][0]}
    values = [made.probability(point, event, {}) for point in made.points()]
    forced = cn.intervene(made.network, {name: states[0]})
    assert bounds(forced, event) == pytest.approx((min(values), max(values)), abs=1e-5)


def test_an_intervention_keeps_what_its_table_implied_for_others(net):
    net = cn.assess(net, "P(cold=yes) is 25% to 50%")
    forced = cn.intervene(net, {"cold": "no", "smoke": "no"})
    assert bounds(forced, {"age": "old"}) == pytest.approx((0.25, 1))
    assert bounds(forced, {"lung": "yes"}) == pytest.approx((0.01, 0.02))
    assert list(forced.parameters) == ["base", "P(cold=yes)"]
    assert bounds(net, {"cold": "no"}) == pytest.approx((0.5, 0.75))
    with pytest.raises(cn.ModelError, match="one state"):
        cn.intervene(net, {"age": ["young", "old"]})


def test_a_parameter_can_go_once_nothing_mentions_it(net):
    with pytest.raises(cn.ModelError, match=r"P\(LUNG=yes \| smoke=no\) = base"):
        net.remove_variable("base")
    net.retract("P(LUNG=yes | smoke=no) = base")
    count = len(net.statements)
    net.remove_variable("base")
    assert not net.parameters and len(net.statements) == count


@pytest.mark.parametrize("suffix", ["json", "credal"])
def test_a_statement_that_an_edit_puts_on_a_row_is_saved_as_it_is_held(tmp_path, suffix):
    net = cn.assess(cn.CredalNetwork(), ["variables a, b: yes, no", "P(b=yes | a=yes) >= 0.6"])
    net.add_arc("a", "b")
    cn.write(net, path := tmp_path / f"net.{suffix}")
    for each in (net, cn.read(path)):
        assert not each.event_statements and each.intervals("b")[0][0, 0] == 0.6
        assert each.statements[0].source.text == "P(b=yes | a=yes) >= 0.6"


def test_a_statement_that_held_only_for_want_of_its_condition_cannot_empty_a_row():
    net = cn.CredalNetwork({"a": ["yes", "no"], "b": ["yes", "no"]})
    net.set_table("b", [0.5, 0.5])
    net.constrain(net.p("b", "yes", {"a": "yes"}) >= 0.6)
    with pytest.raises(cn.ConflictError):
        net.add_arc("a", "b")
    assert not net.parents("b")


def test_an_arc_cannot_make_a_statement_depend_on_a_decision():
    lines = ["variables a, b: yes, no", "decision d: go, stay", "a -> b", "P(b=yes) >= 0.6"]
    net = cn.assess(cn.CredalNetwork(), lines)
    with pytest.raises(cn.ModelError, match=r"after this edit, P.b=yes. depends on the policy"):
        net.add_arc("d", "a")
    assert not net.parents("a")


def test_no_derived_network_keeps_old_utilities(net):
    net.constrain(net.p("lung", "yes") <= 0.9)
    net.add_utility("comfort", [], 1)
    twin, before = net.copy(), net.without_event_statements().expanded()
    net.set_utility("comfort", 2)
    assert net.without_event_statements().expanded().utilities["comfort"].lower == 2
    assert twin.without_event_statements().utilities["comfort"].lower == 1
    assert before.utilities["comfort"].lower == 1


def test_expressions_show_the_names_that_their_user_gave(net):
    rate, cause = net.parameter("base"), net.strength("cough", "yes", {"cold": "yes"})
    assert repr(2 * rate + 0.5) == "<Expression: 2 * base + 0.5>"
    assert repr(cause >= rate) == "<Constraint: strength('cough', 'cold')[0] - base >= 0>"
    assert repr(net.p("lung", "yes") <= 0.5) == "<Constraint: P(lung=yes) <= 0.5>"
    assert repr(net.statements[0]) == "<Constraint: P(smoke=yes) is likely  (doctor, line 7)>"
    assert repr(~net.event("age", "old")) == "<event: not age=old>"


def test_a_roots_sentence_holds_in_every_row_unless_it_is_assessed_after_the_arc():
    said = "P(lung=yes) is 1% to 2%"
    net = cn.assess(cn.CredalNetwork(), ["variables smoke, lung: yes, no", said])
    averaged = net.copy()
    net.add_arc("smoke", "lung")
    assert texts(net) == ["P(lung=yes | smoke=*) is 1% to 2%"]
    averaged.retract(said)
    averaged.add_arc("smoke", "lung")
    assert [each.source.text for each in cn.assess(averaged, said).event_statements] == [said]
