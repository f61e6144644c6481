"""Ratio bounds, their cuts and their narrowing, against enumeration."""

from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.inference.bounds.ratios import cuts
from credalnet.inference.bounds.ratios.dominance import narrow
from credalnet.inference.bounds.ratios.fibres import Ends
from credalnet.inference.bounds.ratios.links import links_of
from credalnet.inference.bounds.ratios.messages import Algebra, CutShort, RatioMessage, Table
from credalnet.inference.bounds.ratios.parts import Part
from credalnet.inference.bounds.ratios.search import Search
from credalnet.inference.bounds.ratios.tree import RatioTree
from credalnet.inference.results import Question
from credalnet.inference.solver import Options, Solver
from credalnet.model import Rewrite
from tests.inference.bounds.setting import Setting, seeds
from tests.inference.reference import KINDS, assert_compatible, corners, value_in

kinds = st.sampled_from(
    [KINDS, ["contaminated"], ["intervals"], ["vertices", "precise"], ["expert"], ["expert"]]
)
METER = np.zeros(2, np.int64)


def whole(engine):
    return Part(engine.root.sets.copy(), links_of(engine.problem))


def pass_over(setting, order=None, seconds=9.0, part=None):
    engine = setting.engine
    tree = RatioTree(engine.problem, order or engine.relaxation_draft.order, seconds, 1e9)
    gambles = np.array([setting.gamble, -setting.gamble])
    return tree, tree.inwards(part or whole(engine), gambles, METER, np.inf)


def assert_holds(least, truth):
    assert least[0] <= truth[0] + 1e-12 and -least[1] >= truth[1] - 1e-12


@settings(max_examples=400)
@given(seeds, kinds, st.booleans(), st.booleans())
def test_a_pass_holds_in_any_order_and_with_any_ratios_kept(seed, kinds, shuffled, frugal):
    setting, rng = Setting(seed, kinds, diagnostic=seed % 2), np.random.default_rng(seed)
    order = setting.engine.relaxation_draft.order
    order = rng.permutation(order).tolist() if shuffled else order
    tree, _ = pass_over(setting, order)
    _, inward = pass_over(setting, order, tree.seconds - frugal * rng.uniform(0, 5e-6))
    for least in [inward.least, *cuts.bounds_at_cuts(inward)]:
        assert_holds(least, setting.truth)


@settings(max_examples=400)
@given(seeds, kinds, st.booleans())
def test_narrowing_keeps_the_optimum(seed, kinds, one_level):
    setting = Setting(seed, kinds, diagnostic=seed % 2)
    least, part = setting.truth[0], whole(setting.engine)
    levels = (least + 1e-7, least + 1e-7) if one_level else (least - 0.05, least + 0.05)
    for _ in range(3):
        tree, inward = pass_over(setting, part=part)
        narrow(tree, inward, part, levels)
    bracket = setting.bracket()
    bracket.cell = part.as_cell(setting.engine)
    setting.close(bracket)
    assert bracket.attained == pytest.approx(least, abs=2e-7)


@settings(max_examples=300)
@given(seeds, st.sampled_from([["tiny"], ["tiny", "contaminated", "precise"]]))
def test_rare_events_keep_their_digits(seed, kinds):
    setting = Setting(seed, kinds, diagnostic=True)
    targets, values, evidence = setting.question
    indicator = (values == values.max()).astype(float)
    setting.gamble, part = indicator.ravel(), whole(setting.engine)
    low, high = setting.case.extremes(targets, indicator, evidence)
    tree, inward = pass_over(setting)
    for least, negated in [inward.least, *cuts.bounds_at_cuts(inward)]:
        assert least <= low * (1 + 1e-9) and -negated >= high * (1 - 1e-9)
    narrow(tree, inward, part, (low, low * 1.001 + 1e-50))
    assert pass_over(setting, part=part)[1].least[0] <= low * 1.001 + 1e-50


@settings(max_examples=150)
@given(seeds, kinds)
def test_branching_never_passes_the_optimum(seed, kinds):
    setting = Setting(seed, kinds, diagnostic=seed % 2)
    bracket, (tree, _) = setting.bracket(), pass_over(setting)
    slices = Search(bracket, tree).branch(whole(setting.engine))
    next(slices)
    with suppress(StopIteration):
        for _ in range(30):
            slices.send(setting.space)
    assert bracket.guaranteed <= setting.truth[0] + 1e-11


@settings(max_examples=50)
@given(seeds)
def test_influences_too_many_to_list_match_enumeration(seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("credalnet.model.constraints.blocks.MAX_BLOCK_VERTICES", 0)
        patch.setattr("credalnet.inference.bounds.ratios.links._MAX_LISTED_ROWS", 1 + seed % 3)
        setting = Setting(seed, ["expert"], diagnostic=seed % 2)
        bounds = cn.expectation(setting.case.net, *setting.question, tol=1e-4, time_limit=0.3)
    assert_holds([bounds.lower, -bounds.upper], setting.truth)
    for witness, value in [
        (bounds.lower_witness, bounds.attained_lower),
        (bounds.upper_witness, bounds.attained_upper),
    ]:
        assert_compatible(witness, setting.case.net)
        assert value_in(witness, *setting.question) == pytest.approx(value, abs=1e-9)


def test_a_relative_risk_bounds_the_odds_of_its_cause():
    """With 64 linked rows, a risk of 2 to 3 times moves even odds to between 2 and 3."""
    causes = [f"cause{at}" for at in range(6)]
    net = cn.CredalNetwork({name: ["yes", "no"] for name in [*causes, "ill"]}, {"ill": causes})
    healthy = ", ".join(f"{name}=no" for name in causes)
    lines = [f"P(ill=yes | {healthy}) in [0.0002, 0.001]"]
    for name in causes:
        lines += [
            f"P({name}=yes) in [0.4, 0.5]",
            f"P(ill=yes | {name}=yes, *) / P(ill=yes | {name}=no, *) in [2, 3]",
        ]
    bounds = cn.probability(cn.assess(net, lines), {"cause0": "yes"}, {"ill": "yes"}, time_limit=60)
    assert bounds.exact and (bounds.lower, bounds.upper) == pytest.approx((4 / 7, 3 / 4), abs=1e-6)


@given(seeds)
def test_a_precise_network_loses_nothing(seed):
    setting = Setting(seed, ["precise"])
    least, most = pass_over(setting)[1].least
    assert (least, -most) == pytest.approx(setting.truth, abs=1e-9)


@settings(max_examples=150)
@given(seeds, st.sampled_from([1e-3, 1e-30, 1e-80, 1e-200]))
def test_sums_hold_for_every_table_within_the_bounds(seed, tiny):
    """Sum twice, so that the second sum works from the first one's ratios."""
    rng, sizes = np.random.default_rng(seed), [2, 3, 2]
    low, high = np.sort(rng.choice([0, tiny, 0.2, 0.5, 1], (2, 3, 2)), axis=0)
    point = rng.dirichlet(np.ones(3), 2)
    rows = Ends(point * rng.integers(0, 3, (2, 3)) / 2, np.minimum(point + rng.random(3) / 4, 1))
    last = rng.choice([0, tiny, 0.3], (2, 1)) * [1, -1] + [0, 1]
    algebra = Algebra(sizes, {0, 1, 2}, METER, np.inf)
    message = RatioMessage.between((1, 2), low.ravel(), high.ravel())
    message = algebra.sum_out(2, [message], Table((0,), Ends(last, last), {}))
    ratios = algebra.sum_out(1, [message], Table((0,), rows, {})).ratios[0]
    tables = np.array(list(product(*zip(low.ravel(), high.ravel(), strict=True))), np.longdouble)
    box = np.vstack([np.eye(3), -np.eye(3)])
    sums = [
        tables.reshape(-1, 3, 2) @ last[at] @ corners(box, [*rows.high[at], *-rows.low[at]], [3]).T
        for at in range(2)
    ]
    assume(ratios[0, 1] < np.inf)
    assert (sums[0].max(axis=1) <= ratios[0, 1] * sums[1].min(axis=1) * (1 + 1e-9)).all()


def cause_and_findings(count):
    """A loop from the cause to a hub, below which many findings blur the likelihood's scale."""
    parents = {"left": ["cause"], "right": ["cause"], "hub": ["left", "right"]}
    net = cn.CredalNetwork({name: ["a", "b"] for name in ["cause", *parents]}, parents)
    rng = np.random.default_rng(0)
    for at in range(count):
        net.add_variable(f"finding{at}", ["a", "b"], ["hub"] if at % 2 else ["hub", "right"])
    for name in net.variables:
        net.set_table(name, rng.dirichlet([20, 20], net.variable(name).shape[:-1]))
    return cn.perturb(net, 0.05), {f"finding{at}": "a" for at in range(count)}


def test_one_pass_is_tight_under_many_findings():
    net, evidence = cause_and_findings(30)
    question = Question.of(Rewrite(net, evidence), ["cause"])
    solver = Solver(question, Options(sketch=True), Options().start())
    gambles, engine = np.array([[1.0, 0], [-1, 0]]), solver.engine
    attained = -sum(found.attained for found in solver.search(gambles))
    tree = RatioTree(engine.problem, engine.relaxation_draft.order, 9.0, 1e9)
    inward = tree.inwards(whole(engine), gambles, METER, np.inf)
    at_cuts = min(-least.sum() for least in cuts.bounds_at_cuts(inward))
    assert attained <= at_cuts < -inward.least.sum() < 2 * attained


def test_impossible_evidence_is_still_refused():
    net, evidence = cause_and_findings(4)
    net.set_table("finding0", [0, 1])
    with pytest.raises(cn.EvidenceError):
        cn.query(net, "cause", evidence)


@settings(max_examples=1)
@given(seeds)
def test_a_pass_stops_when_the_time_is_up(seed):
    setting = Setting(seed, ["contaminated"])
    tree, _ = pass_over(setting)
    with pytest.raises(CutShort):
        tree.inwards(whole(setting.engine), setting.gamble[None], METER, -np.inf)
