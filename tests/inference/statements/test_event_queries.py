"""Queries on networks with statements on events."""

import pickle

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import credalnet as cn
from benchmarks._statements import asia, vectors
from credalnet.inference import lower_expectation
from credalnet.inference.statements import admissible, solver
from credalnet.inference.statements.checks import nearest, quantity_range, satisfiable
from tests.inference.reference import expert_case, random_case
from tests.inference.statement_reference import audit

YES_NO = ["yes", "no"]
D, T = {"d": "yes"}, {"t": "yes"}


def ends(bounds):
    assert bounds.exact
    return pytest.approx((bounds.lower, bounds.upper), abs=2e-6)


def pair():
    return cn.CredalNetwork({"d": YES_NO, "t": YES_NO}, {"t": ["d"]})


def screening():
    """Return a disease and a test, whose rate of positives leaves P(d) in [2/17, 5/17]."""
    return vectors()[0][0]


def value(witness, event, evidence=None):
    return cn.probability(witness, event, evidence).lower


@pytest.mark.parametrize("number", range(4))
def test_known_answers(number):
    net, subject, expected = vectors()[number]
    assert ends(quantity_range(net, subject)) == expected
    if number != 2:
        assert ends(cn.probability(net, *([T, D] if number == 3 else [D]))) == expected


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 10**6))
@example(289)  # The free entries of a vacuous row of three states must not add up to over 1.
def test_bounds_hold_and_witnesses_satisfy_every_statement(seed):
    assert audit(seed, 0.5) not in ("wrong bound", "broken witness")


@pytest.mark.parametrize("seed", range(8))
def test_a_query_too_large_for_the_circuit_still_gets_a_true_bracket(seed, monkeypatch):
    monkeypatch.setattr(solver.StatementSolver, "_joined", lambda *_: None)
    assert audit(seed, 0.5) not in ("wrong bound", "broken witness")


@settings(max_examples=30, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([random_case, expert_case]))
@example(2813, expert_case)  # Entries that the constraints fix miss one of them by rounding.
@example(943031, expert_case)  # Missing one by a hair pays where the evidence nearly vanishes.
@example(929673, expert_case)
def test_the_circuit_agrees_with_enumeration_on_hulls_and_linked_rows(seed, make):
    case = make(seed)
    net, target, seen = case.net, case.net.variables[0], case.net.variables[-1]
    evidence, indicator = {seen: net.states(seen)[0]}, np.eye(len(net.states(target)))[0]
    if extremes := case.extremes([target], indicator, evidence):
        bounds = quantity_range(net, net.p(target, net.states(target)[0], evidence), time_limit=0.3)
        assert bounds.lower - 1e-8 <= extremes[0] <= bounds.attained_lower + 1e-7
        assert bounds.attained_upper - 1e-7 <= extremes[1] <= bounds.upper + 1e-8


@pytest.mark.parametrize("is_vague", [False, True])
@pytest.mark.parametrize("count", [10, 60])
def test_a_statement_under_a_very_rare_condition_is_honoured_or_refused(count, is_vague):
    net, seen = cn.CredalNetwork({"d": YES_NO}), {f"s{at}": "yes" for at in range(count)}
    net.set_table("d", [(0.2, 0.3), None])
    for name in seen:
        net.add_variable(name, YES_NO, ["d"])
        net.set_table(name, [(1e-8, 1.0001e-8) if is_vague else 1e-8, None])
    statement = net.p(D, given=seen) >= 0.26
    if count > 10:
        with pytest.raises(cn.LimitError, match="too small"):
            net.constrain(statement)
    else:
        net.constrain(statement)
        assert 0.259 < cn.probability(net, D, tol=1e-3, time_limit=None).lower <= 0.26


def test_a_statement_comes_back_even_if_its_condition_may_be_ruled_out():
    net = pair()
    net.constrain(net.p(D, given=T).between(0.6, 0.7))
    assert ends(cn.probability(net, D, T, time_limit=None)) == (0.6, 0.7)
    assert ends(cn.probability(net, D, time_limit=None)) == (0, 1)


def test_evidence_makes_the_conditions_that_it_implies_possible():
    net = pair()
    net.add_variable("x", YES_NO, ["t"])
    net.set_table("x", [[0.9, 0.1], [0.1, 0.9]])
    net.constrain(net.p("x", "yes", D).between(0.5, 0.7))
    assert ends(cn.probability(net, T, D, time_limit=None)) == (0.5, 0.75)


def test_a_term_that_an_edit_makes_an_entry_keeps_its_own_denominator():
    net = cn.CredalNetwork(dict.fromkeys("abc", YES_NO), {"a": ["c"]})
    net.set_table("c", [0.5, 0.5])
    net.set_table("a", [[0.2, 0.8], [0.2, 0.8]])
    net.constrain(net.p("b", "yes", {"a": "yes"}) >= net.p("c", "yes", {"a": "yes"}))
    net.add_arc("a", "b")
    assert ends(cn.probability(net, {"b": "yes"}, {"a": "yes"})) == (0.5, 1)


def test_evidence_too_rare_for_the_circuit_does_not_underflow():
    net = screening()
    for sign in range(4):
        net.add_variable(f"s{sign}", YES_NO, ["d"])
        net.set_table(f"s{sign}", [[(1e-90, 2e-90), None], [1e-90, None]])
    bounds = cn.probability(net, D, {f"s{sign}": "yes" for sign in range(4)})
    assert bounds.lower <= 2 / 17 <= bounds.attained_lower + 1e-9
    assert bounds.attained_upper - 1e-9 <= 80 / 92 <= bounds.upper


def test_no_time_gives_an_honest_bracket_with_witnesses():
    bounds = cn.probability(screening(), D, time_limit=0)
    assert bounds.lower <= 2 / 17 <= bounds.attained_lower + 1e-9
    assert bounds.attained_upper - 1e-9 <= 5 / 17 <= bounds.upper
    assert 0.2 - 1e-9 <= value(bounds.lower_witness, T) <= 0.3 + 1e-9


def test_a_statement_makes_other_tables_relevant_or_else_is_satisfied_too():
    net = screening()
    net.add_variable("far", YES_NO)
    net.set_intervals("far", 0.3, 0.4)
    posteriors = cn.marginals(net, {"far": "yes"})
    assert ends(posteriors["d"]["yes"]) == (2 / 17, 5 / 17)
    far = cn.probability(net, {"far": "yes"})
    assert ends(far) == (0.3, 0.4)
    skipped = cn.marginals(net, time_limit=0)["t"]["yes"]
    for bounds in (far, posteriors["far"]["yes"], skipped):
        assert (
            0.2 - 1e-9 <= value(pickle.loads(pickle.dumps(bounds)).upper_witness, T) <= 0.3 + 1e-9
        )


def test_impossible_evidence_and_later_conflicts_are_errors():
    net = pair()
    net.constrain(net.p(D | T) == 0, net.p("d", "yes") >= 0.1)
    with pytest.raises(cn.EvidenceError, match="probability 0"):
        cn.query(net, "d", D | T)
    net.set_table("t", [[0.5, 0.5], [0.5, 0.5]])
    with pytest.raises(cn.ConflictError, match=r"P\(d=yes, t=yes\) = 0"):
        cn.marginals(net)


def test_decisions_batches_and_thresholds():
    net = screening()
    wider = cn.decide(net.without_statements(), "d")
    assert (wider.options, cn.decide(net, "d").options) == (("yes", "no"), ("no",))
    assert cn.decide(net, ["d", "t"]).to_dict()["options"] == [["no", "no"]]
    assert [each.options for each in cn.decide_cases(net, "d", [T, {}])] == [("yes",), ("no",)]
    assert ends(cn.query_cases(net, "d", [{}, T], n_jobs=2)[0]["yes"]) == (2 / 17, 5 / 17)
    assert lower_expectation(net, "d", [1, 0], threshold=0.1).guaranteed > 0.1
    joint = cn.query(net, ["d", "t"], states=[("yes", "yes")])
    assert ends(joint["yes", "yes"]) == (0.95 * 2 / 17, 0.9 * 5 / 17)


def test_an_effect_rests_on_what_is_known_of_the_world_as_it_is():
    # P(t | do(d=no)) - P(t) = P(t | not d) - P(t), and the statement is on the second alone.
    assert ends(cn.effect(screening(), T, {"d": "no"})) == (0.05 - 0.3, 0.1 - 0.2)


def test_parameters_gates_and_noisy_causes():
    net = cn.CredalNetwork({"a": YES_NO, "b": YES_NO})
    rate = net.add_parameter("rate", 0.1, 0.9)
    for name in "ab":
        net.set_table(name, [rate, 1 - rate])
    net.add_gate("both", "and", {"a": "yes", "b": "yes"})
    net.add_noisy_or("alarm", {"both": {"yes": None}})
    net.constrain(net.p("both", "yes").between(0.25, 0.36), net.p("alarm", "yes") == 0.18)
    assert net.parameters["rate"] == pytest.approx((0.5, 0.6), abs=2e-6)
    assert net.strengths("alarm")["strength(alarm=yes | both=yes)"] == pytest.approx(
        (0.5, 0.72), abs=2e-6
    )
    one = cn.expectation(net, ["a", "b"], [[0, 1], [1, 0]])
    assert ends(one) == (0.48, 0.5)
    assert one.lower_witness.parameters["rate"][0] == pytest.approx(0.6, abs=1e-5)


def test_linked_rows_vertices_and_likelihoods():
    net = cn.CredalNetwork({"s": list("xyz"), "t": YES_NO}, {"t": ["s"]})
    net.set_vertices("s", [[0.6, 0.2, 0.2], [0.2, 0.4, 0.4]])
    x, y, z = (net.p("t", "yes", {"s": state}) for state in "xyz")
    net.constrain(x == 2 * y, y == z, y == 0.25, net.p(T).between(0.325, 0.375))
    assert ends(cn.probability(net, {"s": "y"})) == (0.25, 0.35)
    soft = cn.probability(net, T, {"t": {"yes": (0.5, 1.0), "no": 0.5}})
    assert ends(soft) == (0.325, 0.375 / (0.375 + 0.625 / 2))
    net.retract(y == 0.25)
    assert ends(cn.probability(net, T, {"s": "y"})) == (0.325 / 1.6, 0.375 / 1.2)


def test_statements_on_a_network_over_time():
    step = cn.CredalNetwork({"was": ["up", "down"], "is": ["up", "down"]}, {"is": ["was"]})
    step.set_table("was", [1, 0])
    step.set_table("is", [[None, (0.0, 0.5)], [0, 1]])
    chain = cn.unroll(step, 4, {"is": "was"}, stationary=True)
    chain.constrain(chain.p("is[2]", "up").between(0.64, 0.81))
    assert ends(cn.timeline(chain, "is")[4]["up"]) == (0.8**4, 0.9**4)
    total = [sum(rate**step for step in range(1, 5)) for rate in (0.8, 0.9)]
    assert ends(cn.expected_total(chain, "is", "up")) == tuple(total)


def test_asia_closes_and_the_statements_bind():
    net, question = asia(), ({"lung": "yes"}, {"dysp": "yes", "xray": "yes"})
    bounds = cn.probability(net, *question, tol=1e-3, time_limit=None)
    wider = cn.probability(net.without_statements(), *question)
    assert bounds.exact and bounds.upper - bounds.lower < 0.7 * (wider.upper - wider.lower)


def test_ranges_of_ratios_and_odds():
    net = vectors()[3][0]
    exposed, other = (net.odds(T, given={"d": state}) for state in YES_NO)
    assert ends(quantity_range(net, exposed, other)) == (2, 3)
    assert ends(quantity_range(net, other)) == (1 / 9, 1 / 4)
    free = quantity_range(pair(), net.p(T, given=D), net.p(T, given={"d": "no"}))
    for each in (free, quantity_range(pair(), other, time_limit=None)):
        assert (each.lower, each.upper) == (0, np.inf)


def test_verdicts_and_the_nearest_network():
    net = screening()
    assert 0.2 - 1e-9 <= value(satisfiable(net).witness, T) <= 0.3 + 1e-9
    clash = net.p(D, given=T) <= 0.2
    assert satisfiable(net.with_statements([clash])) == (False, None)
    least = cn.probability(net, D, T).lower
    assert value(nearest(net, [clash]), D, T) == pytest.approx(least, abs=1e-5)


def test_too_large_a_circuit_is_refused(monkeypatch):
    monkeypatch.setattr(admissible, "MAX_NODES", 20)
    with pytest.raises(cn.LimitError, match="over 20 sums and products"):
        asia()


def test_a_contradicted_statement_is_not_saved_where_it_would_not_open(tmp_path):
    net = cn.CredalNetwork(dict.fromkeys("dt", ("yes", "no")), {"t": ["d"]})
    net = cn.assess(net, "P(t=yes) >= 0.8")
    cn.write(net, tmp_path / "model.credal")
    net.set_table("t", [[0.5, 0.5], [0.5, 0.5]])
    with pytest.raises(cn.FormatError, match=r"(?s)P\(t=yes\) >= 0.8.*only JSON"):
        cn.write(net, tmp_path / "model.credal")
    assert cn.query(cn.read(tmp_path / "model.credal"), "t")["yes"].lower == pytest.approx(0.8)
    cn.write(net, tmp_path / "model.json")
    assert len(cn.read(tmp_path / "model.json").statements) == 1
