"""Policies, held to enumeration of every policy and every vertex, and to pyAgrum."""

import itertools
import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.inference.budget import Budget
from credalnet.inference.policies import histories, induction
from credalnet.inference.policies.setting import Setting
from credalnet.inference.solver import Options
from credalnet.io import to_pyagrum
from tests.diagrams import machine, oil, vague_oil

SEEDS = st.integers(0, 2**32)
TESTED = {"test": "yes", "drill": {"closed": "yes", "open": "yes", "diffuse": "no"}}
BLIND = {"test": "no", "drill": "yes"}


def random_diagram(rng, vague_rows, size=5):
    """Return a diagram with unequal state counts, zeros and ties, and each table's vertices."""
    net, rows = cn.CredalNetwork(), []
    decisions = rng.choice(size, rng.integers(1, 4), replace=False)
    for at in range(size):
        states = list("xyz"[: rng.choice([2, 2, 2, 3])])
        parents = list(rng.permutation(net.variables)[: rng.integers(0, 3)])
        (net.add_decision if at in decisions else net.add_variable)(f"v{at}", states, parents)
        variable = net.variable(f"v{at}")
        rows += [(variable, row) for row in range(variable.row_count) if at not in decisions]
    points = {}
    for number, at in enumerate(rng.permutation(len(rows))):
        variable, row = rows[at]
        shape = (2 if number < vague_rows else 1, variable.row_length)
        weights = (
            rng.integers(0, 5, shape) + np.eye(shape[1])[rng.integers(shape[1], size=shape[0])]
        )
        points[variable.name, row] = weights / weights.sum(axis=1, keepdims=True)
        net.set_vertices(variable.name, points[variable.name, row], variable.given(row))
    for at in range(rng.integers(1, 4)):
        parents = list(rng.permutation(net.variables)[: rng.integers(1, 4)])
        values = rng.integers(-9, 10, [len(net.states(name)) for name in parents]).astype(float)
        upper = values.copy()
        upper.flat[rng.integers(upper.size)] += 3 * (vague_rows and rng.random() < 0.4)
        net.add_utility(f"u{at}", parents, values, upper=upper)
    return net, points


def before(net, name):
    return {each for parent in net.parents(name) for each in (parent, *before(net, parent))}


def knowledge(net, name, remember):
    earlier = before(net, name).intersection(net.decisions) if remember else ()
    return sorted({*net.parents(name), *earlier, *(p for d in earlier for p in net.parents(d))})


class BruteForce:
    """The expected utility of every policy at every vertex, from the whole joint table."""

    def __init__(self, net, points, evidence, remember):
        self.net, sizes = net, {name: len(net.states(name)) for name in net.variables}
        states = np.indices(list(sizes.values())).reshape(len(sizes), -1)
        self.at = dict(zip(sizes, states, strict=True))
        self.open = [name for name in net.decisions if name not in evidence]
        allowed = np.ones((1, math.prod(sizes.values())), bool)
        for name, state in evidence.items():
            allowed &= self.at[name] == net.states(name).index(state)
        for name in self.open:
            known = knowledge(net, name, remember)
            count = math.prod(sizes[each] for each in known)
            assume(len(allowed) * sizes[name] ** count <= 600)
            rules = np.array(list(itertools.product(range(sizes[name]), repeat=count)))
            obeys = rules[:, self.cell(known)] == self.at[name]
            allowed = (allowed[:, None] & obeys).reshape(-1, obeys.shape[1])
        weights = np.ones((1, allowed.shape[1]))
        for (name, row), vertices in points.items():
            factor = np.where(self.cell(net.parents(name)) == row, vertices[:, self.at[name]], 1)
            weights = (weights[:, None] * factor).reshape(-1, factor.shape[1])
        self.weights = weights = weights[weights @ allowed[0] > 0]
        assume(len(weights))
        totals = np.zeros((1, allowed.shape[1]))
        for each in net.utilities.values():
            ends = np.array([each.lower.ravel(), each.upper.ravel()])[:, self.cell(each.parents)]
            totals = np.unique((totals[:, None] + ends).reshape(-1, ends.shape[1]), axis=0)
        weights = weights / (weights @ allowed[0])[:, None]
        self.gains = (weights[:, None] * totals).reshape(-1, totals.shape[1])
        self.possible = weights.any(axis=0)
        self.policies = np.unique(allowed & self.possible, axis=0)
        self.values = self.policies @ self.gains.T
        self.evidence = evidence

    def cell(self, names):
        cell = np.zeros_like(self.at["v0"])
        for name in names:
            cell = cell * len(self.net.states(name)) + self.at[name]
        return cell

    def number(self, policy):
        allowed = self.possible.copy()
        for name, state in self.evidence.items():
            allowed &= self.has(name, [state])
        for name in self.open:
            obeys = np.zeros_like(allowed)
            for situation, action in policy[name]:
                tests = [self.has(*test) for test in situation.items()]
                obeys |= np.all([*tests, self.has(name, [action])], axis=0)
            allowed &= obeys
        (number,) = np.flatnonzero((self.policies == allowed).all(axis=1))
        return number

    def has(self, name, states):
        return np.isin(self.at[name], [self.net.states(name).index(each) for each in states])

    def unbeaten(self):
        leads = ((self.values - own).min(axis=1).max() for own in self.values)
        return {number for number, lead in enumerate(leads) if lead < 1e-9}


def random_question(seed, vague_rows):
    rng = np.random.default_rng(seed)
    net, points = random_diagram(rng, vague_rows)
    early = [name for name in net.variables if before(net, name).isdisjoint(net.decisions)]
    evidence = {str(rng.choice(early)): "x"} if rng.random() < 0.4 else {}
    assume(set(net.decisions) - set(evidence))
    remember = bool(rng.random() < 0.6)
    return net, evidence, remember, BruteForce(net, points, evidence, remember)


@settings(max_examples=25, phases=[Phase.generate])
@given(SEEDS, st.sampled_from([0, 2, 4, 6]))
def test_the_best_and_the_unbeaten_policies_are_those_of_enumeration(seed, vague_rows):
    net, evidence, remember, brute = random_question(seed, vague_rows)
    best = cn.best_policy(net, evidence, remember=remember, top=12, time_limit=None)
    own, utility = brute.values[brute.number(best.policy)], best.utility
    assert best.exact and utility.lower == pytest.approx(brute.values.min(axis=1).max(), abs=2e-6)
    assert (utility.lower, utility.upper) == pytest.approx((own.min(), own.max()), abs=2e-6)
    listed, unbeaten = [brute.number(each) for each in best.unbeaten], brute.unbeaten()
    assert len(set(listed)) == min(len(unbeaten), 12) and set(listed) <= unbeaten
    assert best.complete == (len(unbeaten) <= 12)
    assert utility.lower_witness.is_precise
    again = cn.expected_utility(utility.lower_witness, best.policy, evidence)
    assert again.lower == pytest.approx(utility.attained_lower)
    lead = cn.expected_utility(net, best.unbeaten[-1], evidence, versus=best.policy)
    leads = brute.values[listed[-1]] - own
    assert (lead.lower, lead.upper) == pytest.approx((leads.min(), leads.max()), abs=2e-6)


@settings(max_examples=25, phases=[Phase.generate])
@given(SEEDS, st.sampled_from([0, 5]), st.sampled_from([0, None]))
def test_a_search_that_is_cut_short_stays_honest(seed, vague_rows, time_limit):
    net, evidence, remember, brute = random_question(seed, vague_rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(histories, "MAX_HISTORIES", 0 if time_limit is None else 1000)
        best = cn.best_policy(net, evidence, remember=remember, time_limit=time_limit)
    maximin, own = brute.values.min(axis=1).max(), brute.values[brute.number(best.policy)]
    assert best.utility.lower <= own.min() + 1e-9 and own.max() <= best.utility.upper + 1e-9
    assert maximin <= best.ceiling + 1e-9
    assert not best.optimal or own.min() >= maximin - 2e-6
    assert not best.complete or len(brute.unbeaten()) == len(best.unbeaten)


def sum_and_maximise(net):
    """Solve a precise diagram that forgets nothing, on its whole joint table."""
    axis = {name: at for at, name in enumerate(net.variables)}
    ones = np.ones([len(net.states(name)) for name in axis])

    def spread(table, names):
        return np.einsum(
            table, [axis[name] for name in names], ones, [*axis.values()], [*axis.values()]
        )

    total = sum(spread(each.lower, each.parents) for each in net.utilities.values())
    for name in axis.keys() - net.decisions:
        total *= spread(net.table(name), [*net.parents(name), name])
    for name in reversed(net.decisions):
        unknown = axis.keys() - {name, *knowledge(net, name, remember=True)}
        total = total.sum(tuple(axis[each] for each in unknown), keepdims=True)
        total = total.max(axis[name], keepdims=True)
    return total.sum()


def sequence(seed):
    net, _ = random_diagram(np.random.default_rng(seed), 0, size=9)
    for first, second in itertools.pairwise(net.decisions):
        if first not in net.parents(second):
            net.add_arc(first, second)
    return net


@given(SEEDS)
def test_backward_induction_agrees_with_the_joint_table(seed):
    net = sequence(seed)
    best = cn.best_policy(net, top=1)
    assert best.exact and best.utility.lower == pytest.approx(sum_and_maximise(net), abs=1e-9)


def test_precise_diagrams_agree_with_pyagrum():
    """On a few random diagrams pyAgrum 3.3 reports less than the joint table shows to be best."""
    pytest.importorskip("pyagrum")
    from benchmarks.policies import pyagrum_solved

    heard = cn.unroll(machine(sensor=True), 4, {"wear": "was"}, stationary=True)
    agrees = []
    for net in (oil(), heard, *map(sequence, range(50))):
        diagram = to_pyagrum(net)
        theirs = pyagrum_solved(diagram, net.decisions).MEU()["mean"]
        ours = cn.best_policy(net, top=1).utility.lower
        agrees.append(ours == pytest.approx(theirs, abs=1e-9))
        assert agrees[-1] or ours == pytest.approx(sum_and_maximise(net), abs=1e-9)
    assert all(agrees[:2]) and sum(agrees) >= 40


def test_a_rival_is_shown_by_where_it_acts_otherwise():
    net = cn.CredalNetwork({"sky": ["clear", "grey", "black"]})
    net.set_table("sky", [0.5, 0.25, 0.25])
    net.add_decision("coat", ["no", "yes"], ["sky"])
    net.add_utility("comfort", ["coat", "sky"], [[1, 1, 0], [0, 1, 1]])
    assert str(cn.best_policy(net, time_limit=None)).endswith("2. with coat=yes if sky=grey")


def test_the_oil_wildcatter():
    best = cn.best_policy(oil())
    assert best.utility.lower == best.utility.upper == pytest.approx(22.5) and best.complete
    assert best.policy.action("test") == best.policy.action("drill", {"result": "open"}) == "yes"
    assert best.policy["drill"][-1] == ({"result": ["diffuse"]}, "no")
    with pytest.raises(cn.ModelError, match="depends on 'result'"):
        best.policy.action("drill")
    for policy, ends in [(TESTED, (7.925, 37.725)), (BLIND, (6.5, 33.5))]:
        bounds = cn.expected_utility(vague_oil(), policy)
        assert (bounds.lower, bounds.upper) == pytest.approx(ends)
    saved = json.loads(json.dumps(pickle.loads(pickle.dumps(best)).to_dict()))
    assert cn.expected_utility(oil(), saved["policy"]).lower == pytest.approx(22.5)
    assert cn.query(cn.follow(oil(), TESTED), "drill")["no"].lower == pytest.approx(0.41)


def test_progress_reaches_its_total():
    calls = []
    cn.best_policy(vague_oil(), progress=lambda *counts: calls.append(counts))
    cn.expected_utility(vague_oil(), BLIND, progress=lambda *counts: calls.append(counts))
    assert calls == [(0, 3), (1, 3), (2, 3), (3, 3), (1, 2), (2, 2)]


def test_too_long_a_memory_is_refused(monkeypatch):
    monkeypatch.setattr("credalnet.inference.policies.setting.MAX_MEMORIES", 50)
    chain = cn.unroll(machine(), 10, {"wear": "was"}, stationary=True)
    with pytest.raises(cn.LimitError, match="remember over 50 values"):
        cn.best_policy(chain)
    assert cn.best_policy(chain, remember=False).exact


def test_evidence_takes_decisions_and_may_be_soft():
    best = cn.best_policy(oil(), {"test": "yes", "result": "closed"})
    assert list(best.policy) == ["drill"] and best.utility.lower == pytest.approx(77.5)
    soft = {"oil": {"dry": (0.1, 0.2), "wet": 1, "soaking": 1}}
    utility = cn.best_policy(oil(), soft).utility
    assert (utility.lower, utility.upper) == pytest.approx((48 / 0.6, 51.5 / 0.55))
    assert utility.lower_evidence["oil"]["dry"] == pytest.approx(0.2)


def test_backward_induction_on_worst_cases_would_be_wrong():
    """The same urn serves both branches, so betting on opposite colours removes the doubt."""
    net = cn.CredalNetwork({"coin": ["heads", "tails"], "ball": ["red", "black"]})
    net.set_table("coin", [0.5, 0.5])
    net.set_intervals("ball", 0.1, 0.9)
    net.add_decision("bet", ["red", "black", "pass"], ["coin"])
    net.add_utility("prize", ["bet", "ball"], [[10, 0], [0, 10], [3, 3]])
    assert cn.best_policy(net).utility.lower == pytest.approx(5)


@pytest.mark.parametrize("link", ["parameter", "constraint"])
def test_gates_noisy_causes_and_links_are_honoured(link):
    net = cn.CredalNetwork({"a": ["fail", "ok"], "b": ["fail", "ok"]})
    if link == "parameter":
        rate = net.add_parameter("rate", 0.2, 0.7)
        net.set_table("a", [rate, 1 - rate])
        net.set_table("b", [rate, 1 - rate])
    else:
        net.set_intervals("a", 0.2, 0.7)
        net.constrain(net.p("a", "fail") == net.p("b", "fail"))
    net.add_gate("one", "xor", {"a": "fail", "b": "fail"})
    net.add_decision("bet", ["yes", "no"])
    net.add_noisy_or("fee", {"bet": {"yes": (0.5, 0.6)}})
    net.add_utility("prize", ["bet", "one"], [[100, 0], [20, 20]])
    net.add_utility("cost", ["fee"], [-10, 0])
    best = cn.best_policy(net, tol=1e-4, time_limit=None)
    assert (best.utility.lower, best.utility.upper) == pytest.approx((26, 45), abs=1e-3)
    assert best.complete and len(best.unbeaten) == 1
    assert cn.best_policy(best.utility.upper_witness).utility.lower == pytest.approx(45, abs=1e-3)


def test_statements_on_events_are_honoured_unless_they_depend_on_the_policy():
    net = cn.CredalNetwork({"ill": ["yes", "no"], "test": ["pos", "neg"]}, {"test": ["ill"]})
    net.set_table("test", [[(0.9, 0.95), None], [(0.05, 0.1), None]])
    net.constrain(net.p("test", "pos").between(0.2, 0.3))  # So P(ill) lies in [2/17, 5/17].
    net.add_decision("treat", ["yes", "no", "operate"])
    net.add_utility("gain", ["treat", "ill"], [[17, 0], [1, 1], [17, -17]])
    best = cn.best_policy(net, time_limit=None)
    assert (best.utility.lower, best.utility.upper) == pytest.approx((2, 5), abs=1e-5)
    assert best.exact and best.complete and len(best.unbeaten) == 1
    net.add_variable("cured", ["yes", "no"], ["ill"])
    net.constrain(net.p("cured", "yes") >= 0.5)
    with pytest.raises(cn.ModelError, match="depends on the policy"):
        net.add_arc("treat", "cured")


def test_a_small_cost_counts_beside_a_rare_disaster():
    net = cn.CredalNetwork()
    net.add_decision("inspect", ["yes", "no"])
    net.add_variable("blast", ["yes", "no"], ["inspect"])
    net.set_table("blast", [[(1e-9, 2e-9), None], [(5e-9, 6e-9), None]])
    net.add_utility("loss", ["blast"], [-1e9, 0])
    net.add_utility("fee", ["inspect"], [-2.5, 0])
    best = cn.best_policy(net, time_limit=None)
    assert best.policy.action("inspect") == "yes" and len(best.unbeaten) == 1
    assert best.exact and best.complete and best.utility.lower == pytest.approx(-4.5, abs=1e-3)


@pytest.mark.parametrize("penalty", [1e3, 1e10, 1e30])
@pytest.mark.parametrize(("red", "maximin"), [((0.1, 0.9), 5), ((0.4, 0.4), 6)])
def test_a_forbidden_action_blurs_no_other(penalty, red, maximin):
    net = cn.CredalNetwork({"coin": ["heads", "tails"], "ball": ["red", "black"]})
    net.set_table("coin", [0.5, 0.5])
    net.set_table("ball", [red, None])
    net.add_decision("bet", ["pass", "red", "black", "cheat"], ["coin"])
    net.add_utility("prize", ["bet", "ball"], [[3, 3], [10, 0], [0, 10], [-penalty, -penalty]])
    best = cn.best_policy(net, top=1, time_limit=None)
    assert best.exact and best.utility.lower == pytest.approx(maximin, abs=1e-3)
    assert cn.expected_utility(net, best).lower == pytest.approx(maximin, abs=1e-3)


@pytest.mark.parametrize("rare", [3e-13, 7e-16, 1e-17])
def test_a_tiny_value_between_gains_and_losses_is_not_rounded_inwards(rare):
    net = cn.CredalNetwork({"draw": ["lose", "none", "win"]})
    net.set_table("draw", [(0, 1e-30), None, (rare, 0.5)])
    net.add_utility("prize", ["draw"], [-3, 0, 1])
    bounds = cn.expected_utility(net)
    assert bounds.exact and bounds.lower <= rare - 3e-30
    assert bounds.attained_lower == pytest.approx(rare, rel=1e-9, abs=0)


def test_a_thousand_findings_do_not_underflow():
    net = cn.CredalNetwork({"ill": ["yes", "no"]})
    net.set_table("ill", [0.3, 0.7])
    for at in range(1000):
        net.add_variable(f"sign {at}", ["seen", "not"], ["ill"])
        net.set_table(f"sign {at}", [[0.9, 0.1], [0.1, 0.9]][:: 1 if at < 500 else -1])
    net.add_decision("treat", ["yes", "no"])
    net.add_utility("gain", ["treat", "ill"], [[10, -1], [0, 0]])
    best = cn.best_policy(net, dict.fromkeys(net.variables[1:-1], "seen"))
    assert best.exact and best.utility.lower == pytest.approx(2.3)


@given(SEEDS)
@settings(max_examples=20)
def test_a_planned_order_gives_the_same_value(seed):
    net = sequence(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(induction, "_UNPLANNED", 16)
        best = cn.best_policy(net, top=1)
    assert best.exact and best.utility.lower == pytest.approx(sum_and_maximise(net), abs=1e-9)


def test_maintenance_over_time_is_robust_value_iteration():
    step, worth = machine(0.05), np.zeros(3)
    for _ in range(30):
        worth = [
            max(
                cost
                + (
                    step.vertices("wear", {"repair": act, "was": was})
                    @ (worth + np.array([100, 80, 20]))
                ).min()
                for act, cost in (("no", 0), ("yes", -65))
            )
            for was in step.states("was")
        ]
    best = cn.best_policy(cn.unroll(step, 30, {"wear": "was"}, stationary=False), time_limit=None)
    assert best.optimal and best.utility.lower == pytest.approx(worth[0])


def inspected(steps):
    """Return a machine whose wear is only seen, with errors, if an inspection is paid for."""
    levels = ["good", "worn", "failed"]
    step = cn.CredalNetwork({"was": levels, "aged": levels}, {"aged": ["was"]})
    step.set_table("was", [1, 0, 0])
    step.set_table("aged", [[0.8, 0.2, 0], [0, 0.6, 0.4], [0, 0, 1]])
    step.add_decision("inspect", ["no", "yes"])
    step.add_variable("reading", ["fine", "noisy", "dead"], ["inspect", "aged"])
    step.set_table("reading", [[1, 0, 0], [1, 0, 0], [0, 0, 1]], {"inspect": "no"})
    step.set_table("reading", [[0.9, 0.1, 0], [0.2, 0.8, 0], [0, 0, 1]], {"inspect": "yes"})
    step.add_decision("repair", ["no", "yes"], ["reading"])
    step.add_variable("wear", levels, ["repair", "aged"])
    step.set_table("wear", np.eye(3), {"repair": "no"})
    step.set_table("wear", [1, 0, 0], {"repair": "yes"})
    step.add_utility("fee", ["inspect"], [0, -3])
    step.add_utility("downtime", ["aged"], [0, 0, -100])
    step.add_utility("bill", ["repair"], [0, -20])
    return cn.unroll(step, steps, {"wear": "was"}, stationary=True)


ALWAYS = {"inspect": "yes", "repair": [({"reading": "fine"}, "no"), ({}, "yes")]}


def test_one_rule_serves_every_step_that_has_none_of_its_own():
    wear, repaired = np.array([1.0, 0, 0]), np.array([0.1, 0.8, 1])
    total, net = 0.0, inspected(12)
    for _ in range(12):
        wear = wear @ [[0.8, 0.2, 0], [0, 0.6, 0.4], [0, 0, 1]]
        last_bill = 20 * wear @ repaired
        total -= 3 + 100 * wear[2] + last_bill
        wear = wear * (1 - repaired) + [wear @ repaired, 0, 0]
    assert cn.expected_utility(net, ALWAYS).lower == pytest.approx(total)
    lead = cn.expected_utility(net, ALWAYS | {"repair[12]": "no"}, versus=ALWAYS)
    assert lead.lower == pytest.approx(last_bill)
    with pytest.raises(cn.ModelError, match=r"'aged' is not known when 'repair\[1\]'"):
        cn.expected_utility(net, ALWAYS | {"repair": [({"aged": "good"}, "no")]})


def test_rules_for_every_step_on_the_command_line(cli, tmp_path):
    cn.write(net := inspected(3), path := tmp_path / "machine.json")
    rules = "inspect=yes", "repair=yes if reading=noisy or dead", "repair=no"
    answer = cli("policy", path, *(f"--rule={rule}" for rule in rules), "--json")
    assert json.loads(answer.out)["lower"] == pytest.approx(cn.expected_utility(net, ALWAYS).lower)


def test_a_rule_may_name_a_state_with_a_comma(cli, tmp_path):
    net = cn.example("oil")
    net.rename_state("result", "diffuse", "[0, 5)")
    cn.write(net, path := tmp_path / "oil.json")
    rules = "test=yes", "drill=no if result=[0, 5), test=yes", "drill=yes"
    answer = cli("policy", path, *(f"--rule={rule}" for rule in rules), "--json")
    policy = {"test": "yes", "drill": [({"result": "[0, 5)"}, "no"), ({}, "yes")]}
    assert json.loads(answer.out)["lower"] == pytest.approx(cn.expected_utility(net, policy).lower)


def test_an_inspection_that_pays_is_not_given_up():
    net = inspected(12)
    best = cn.best_policy(net, remember=False, time_limit=None)
    assert best.policy.action("inspect[2]") == "yes"
    assert cn.expected_utility(net, best, versus=ALWAYS).lower > 0
    assert "repair[t], t=2..11" in str(best)
    assert set(best.to_frame()["decision"]) == set(net.decisions)


@given(SEEDS)
@settings(max_examples=30)
def test_no_single_decision_can_improve_on_a_forgetful_policy(seed):
    net, _ = random_diagram(np.random.default_rng(seed), 0, size=8)
    setting = Setting(net, None, False, Options())
    choices, value = induction._improved(setting, setting.centre, 1e-6, Budget(None))
    for name in choices:
        others = setting.tables({each: choices[each] for each in choices if each != name})
        assert induction.induced(setting, setting.centre, others).total <= value + 1e-3


def test_no_rule_is_for_a_memory_that_the_policy_rules_out(monkeypatch):
    monkeypatch.setattr(histories.Histories, "of", lambda *_: None)
    net = inspected(4)
    best = cn.best_policy(net, time_limit=None)
    assert not any("inspect" in when for when in best.to_frame()["when"])
    assert cn.expected_utility(net, best).lower == pytest.approx(best.utility.lower)


def test_a_long_memory_is_refused_and_a_short_one_is_bracketed():
    chain = cn.unroll(machine(sensor=True), 20, {"wear": "was"}, stationary=True)
    with pytest.raises(cn.LimitError, match="`remember` off"):
        cn.best_policy(chain)
    best = cn.best_policy(chain, remember=False, time_limit=None)
    assert 1600 < best.utility.lower < best.ceiling and "not proved" in str(best)
    assert cn.expected_utility(chain, best.policy).lower == pytest.approx(best.utility.lower)


@pytest.mark.parametrize(
    ("policy", "evidence", "message"),
    [
        ({"test": "no"}, None, "says nothing of 'drill'"),
        ({**BLIND, "dril": "no"}, None, "did you mean 'drill'"),
        ({"test": "no", "drill": "maybe"}, None, "no state 'maybe'"),
        ({**TESTED, "test": "no"}, None, "no action for 'drill' when result=none"),
        ({"test": "no", "drill": [({"oil": "dry"}, "no")]}, None, "'oil' is not known"),
        ({"test": {"dry": "no"}, "drill": "no"}, None, "states of its parents"),
        ({"test": "no", "drill": ["yes", "no"]}, None, "must be a pair"),
        (BLIND, {"result": "open"}, "comes after the decision 'test'"),
        (BLIND, {"test": "no"}, "has taken the decision 'test'"),
        ({"drill": "no"}, {"test": "no", "result": "open"}, "probability 0"),
    ],
)
@pytest.mark.parametrize("diagram", [oil, vague_oil])
def test_a_bad_policy_or_bad_evidence_is_refused(diagram, policy, evidence, message):
    with pytest.raises(cn.CredalError, match=message):
        cn.expected_utility(diagram(), policy, evidence)
