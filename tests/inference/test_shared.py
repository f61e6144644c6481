"""Networks with shared parameters, against dense search with polishing."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.inference.bounds.shared import elasticities, slopes, task
from credalnet.inference.plan.contraction import contract, differentiate
from credalnet.inference.results import Question
from credalnet.inference.solver import Options, Solver
from tests.inference.tied_reference import TiedCase

seeds = st.integers(0, 2**32)
WEAR = ["good", "worn", "bad", "failed"]


def wear_model(steps, stationary=True):
    step = cn.CredalNetwork({"was": WEAR, "wear": WEAR}, {"wear": ["was"]})
    step.set_table("was", [1, 0, 0, 0])
    rows = [[None, (0.01, 0.04), 0, 0], [0, None, (0.02, 0.06), 0], [0, 0, None, (0.04, 0.1)]]
    step.set_table("wear", [*rows, [0, 0, 0, 1]])
    return cn.unroll(step, steps, {"wear": "was"}, stationary=stationary)


def twins(lower, upper):
    net = cn.CredalNetwork({"a": ["fail", "ok"], "b": ["fail", "ok"]})
    p = net.add_parameter("p", lower, upper)
    net.set_table("a", [p, 1 - p])
    net.set_table("b", [p, 1 - p])
    net.add_gate("one", "xor", {"a": "fail", "b": "fail"})
    return net


def idle(*_):
    yield


@pytest.mark.parametrize("methods", ["all", "slopes", "untied"])
@given(seeds, st.booleans())
@settings(max_examples=25)
def test_each_method_brackets_the_truth(methods, seed, is_chain):
    case = TiedCase(seed, is_chain)
    least, most = case.least(1), -case.least(-1)
    with pytest.MonkeyPatch.context() as patch:
        if methods == "slopes":
            patch.setattr(task, "search_untied", idle)
            patch.setattr(task, "first_task", lambda brackets: task.Task(brackets, idle()))
        elif methods == "untied":
            patch.setattr(task, "search_by_slopes", idle)
        question = case.network, f"v{case.target}", case.gamble, case.evidence
        if least == 2:
            with pytest.raises(cn.EvidenceError):
                cn.expectation(*question)
            return
        bounds = cn.expectation(*question, tol=1e-4, time_limit=0.15)
    assert bounds.lower <= least + 1e-9 * abs(least) + 1e-15
    assert bounds.upper >= most - 1e-9 * abs(most) - 1e-15
    attained = [case.value_in(bounds.lower_witness), case.value_in(bounds.upper_witness)]
    assert attained == pytest.approx([bounds.attained_lower, bounds.attained_upper], 1e-7, 1e-12)


@given(seeds, st.booleans(), st.sampled_from([1.0, 0.1, 1e-3]))
@settings(max_examples=100)
def test_the_elasticities_at_any_point_lie_within_their_bounds(seed, is_chain, width):
    case, options = TiedCase(seed, is_chain), Options()
    rewrite = cn.model.Rewrite(case.network, case.evidence)
    try:
        solver = Solver(Question.of(rewrite, [f"v{case.target}"]), options, options.start())
    except cn.EvidenceError:
        return
    problem, space, rng = solver.engine.problem, solver.space, case.rng
    lower, upper = (
        problem.centre + width * (end - problem.centre) for end in (problem.lower, problem.upper)
    )
    above, below = case.gamble - case.gamble.min(), case.gamble.max() - case.gamble
    work, count = elasticities.Enclosure.of(solver.engine.joint), len(problem.source)
    elasticities.enclose(work, lower, upper, space.meter)
    elasticities.bound_elasticities(work, above, below, 0.0, problem.table_starts, space.meter)
    for _ in range(10):
        point = np.where(rng.random(len(lower)) < 0.5, lower, upper)
        posterior = space.tape.distribution(point)
        if posterior is not None and posterior @ above > 0 and posterior @ below > 0:
            contract(space.tape, point)
            weights = above / (posterior @ above) - below / (posterior @ below)
            differentiate(space.tape, weights, space.gradient)
            exact = space.gradient[:count] * point[:count]
            assert (work.least[:count] - 1e-12 <= exact).all()
            assert (exact <= work.most[:count] + 1e-12).all()


def test_the_optimum_may_lie_inside_a_range():
    bounds = cn.probability(twins(0.2, 0.7), {"one": "yes"}, time_limit=None)
    assert bounds.exact
    assert (bounds.lower, bounds.upper) == pytest.approx((0.32, 0.5), abs=1e-6)
    assert bounds.upper_witness.parameters["p"][0] == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("stationary", "expected"), [(True, (0.00056077, 0.11639)), (False, (0.00040386, 0.1729))]
)
def test_two_hundred_steps_of_wear(stationary, expected):
    bounds = cn.probability(wear_model(200, stationary), {"wear[200]": "worn"}, time_limit=None)
    assert bounds.exact
    assert (bounds.lower, bounds.upper) == pytest.approx(expected, rel=1e-4)


def test_every_kind_of_query_keeps_the_ties():
    net = twins(0.2, 0.7)
    assert cn.query(net, "a", {"one": "yes"}, tol=1e-4, time_limit=None)["fail"].upper < 0.5002
    assert cn.marginals(net, time_limit=None)["one"]["yes"].upper == pytest.approx(0.5, abs=1e-6)
    assert list(
        cn.decide(twins(0.1, 0.8), "one", utility={"bet": [0.9, -1], "pass": [0, 0]}).options
    ) == ["pass"]


def test_parameters_beside_rows_that_a_constraint_links():
    net = twins(0.2, 0.7)
    net.add_variable("seen", ["yes", "no"], ["one"])
    net.add_variable("heard", ["yes", "no"], ["seen"])
    net.set_table("seen", [[(0.5, 1), None], [0, 1]])
    net.set_table("heard", [[(0.5, 1), None], [0, 1]])
    net.constrain(
        net.p("seen", "yes", {"one": "yes"}) + net.p("heard", "yes", {"seen": "yes"}) <= 1.6
    )
    bounds = cn.probability(net, {"heard": "yes"}, tol=1e-2, time_limit=None)
    assert (bounds.lower, bounds.upper) == pytest.approx((0.32 / 4, 0.64 / 2), abs=1e-2)
    assert bounds.upper >= 0.32


def test_marginals_that_are_not_searched_keep_the_untied_guarantees():
    tied, loose = (cn.marginals(wear_model(20, each), sketch=True) for each in (True, False))
    for name in ("wear[5]", "wear[20]"):
        assert tied[name]["worn"].lower >= loose[name]["worn"].lower - 1e-12 > 0
        assert tied[name]["worn"].upper <= loose[name]["worn"].upper + 1e-12


@pytest.mark.parametrize("rare", [1e-9, 3e-16, 1e-17, 1e-30])
def test_the_slopes_see_the_whole_range_of_tiny_entries(rare, monkeypatch):
    monkeypatch.setattr(task, "search_untied", idle)
    monkeypatch.setattr(task, "first_task", lambda brackets: task.Task(brackets, idle()))
    monkeypatch.setattr(task, "descend", lambda *_: None)
    monkeypatch.setattr(slopes, "descend", lambda *_: None)
    net = twins(0.2, 0.7)
    net.add_variable("fault", ["none", "x", "y"])
    net.set_table("fault", [None, (rare, 2 * rare), (rare, 5 * rare)])
    net.add_variable("alarm", ["yes", "no"], ["fault", "one"])
    net.set_table("alarm", [[[0, 1], [0, 1]], [[0.5, 0.5], [0.5, 0.5]], [[1, 0], [0, 1]]])
    bounds = cn.probability(net, {"fault": "y"}, {"alarm": "yes"}, time_limit=None)
    assert (bounds.lower, bounds.upper) == pytest.approx((0.32 / 1.32, 2.5 / 3), abs=2e-6)
