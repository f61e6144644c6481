"""Each way of proving a bound, on its own, against enumeration."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.context import Engine, Limits
from credalnet.inference.bounds.linear.credit import sweep_outwards
from credalnet.inference.bounds.linear.probing import probe_choices
from credalnet.inference.bounds.linear.proof import Outcome, Proof
from credalnet.inference.bounds.linear.relaxation import sweep_inwards
from credalnet.inference.bounds.trees.steps import Tree
from credalnet.inference.bounds.trees.task import propagate
from credalnet.inference.bounds.workspace import Workspace
from credalnet.inference.plan import buckets as planning
from credalnet.model import Findings
from tests.inference.reference import KINDS, joint_of, mask_of, random_case, random_question, spread

seeds = st.integers(0, 10**6)
kinds = st.sampled_from([KINDS, ["contaminated"], ["intervals"], ["vertices", "precise"]])


class Setting:
    """A random query whose evidence is possible, with the engine ready to run."""

    def __init__(self, seed, kinds):
        self.case = random_case(seed, kinds)
        targets, values, self.evidence = random_question(self.case.net, seed)
        self.question = targets, values / 3, self.evidence
        self.truth = self.case.extremes(*self.question)
        assume(self.truth is not None)
        snapshot = self.case.net.snapshot()
        observed = Findings.of(snapshot, self.evidence).observed
        self.engine = Engine(snapshot, targets, observed, Limits(np.inf, 1e9))
        self.engine.prepare()
        self.space, self.gamble = Workspace(self.engine), values.ravel() / 3

    def least_sum(self, level):
        """The least sum of (gamble - level) * joint, if pruning dropped no evidence."""
        net, (targets, values, _) = self.case.net, self.question
        kept = {name: s for name, s in self.evidence.items() if name in self.engine.problem.names}
        assume(kept == self.evidence)
        weights = mask_of(net, kept) * (spread(net, targets, values) - level)
        return (joint_of(net, self.case.tables) @ weights.ravel()).min()

    def bound(self, sets):
        work = self.space.relaxation
        return sweep_inwards(work, sets, False, False) + sweep_outwards(work, sets, True, -1, -1)

    def bracket(self):
        centre = self.engine.centre_posterior(self.space.tape)
        return Bracket(self.engine, self.gamble, centre, 1e-9)


@settings(max_examples=300)
@given(seeds, kinds, st.booleans())
def test_probes_never_cut_off_the_optimum(seed, kinds, fix_all):
    setting, rng = Setting(seed, kinds), np.random.default_rng(seed)
    space, level = setting.space, rng.uniform(*setting.truth)
    least = setting.least_sum(level)
    sets = space.load(setting.engine.root, setting.gamble, level)
    assert setting.bound(sets) <= least + 1e-12
    count = len(sets.choices.records)
    guide, debts = rng.normal(size=setting.engine.problem.leaf_count), np.zeros(count)
    for _ in range(1 if fix_all else 4):
        queue = rng.permutation(count)
        probe_choices(
            space.relaxation, sets, space.probe, queue, guide, np.full(count, 9.0 * fix_all), debts
        )
        assert setting.bound(sets) - fix_all * debts.sum() <= least + 1e-12
        guide = -guide


@given(seeds, kinds)
def test_the_bound_holds_when_parents_go_first(seed, kinds):
    def parents_first(problem, *_, **__):
        variables = dict.fromkeys(v for factor in problem.factors for v in factor.scope)
        order = planning.Order(list(variables), 1)
        return planning.Draft(problem, order, signed=True)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("credalnet.inference.bounds.context.draft_relaxation", parents_first)
        setting = Setting(seed, kinds)
    level = setting.truth[0]
    sets = setting.space.load(setting.engine.root, setting.gamble, level)
    assert setting.bound(sets) <= setting.least_sum(level) + 1e-12


@settings(max_examples=150)
@given(seeds, kinds, st.booleans())
def test_either_search_alone_finds_and_proves_the_optimum(seed, kinds, probing):
    setting = Setting(seed, kinds)
    bracket, outcome = setting.bracket(), Outcome.REFUTED
    while outcome is Outcome.REFUTED:
        outcome = Proof(bracket, 1e-9, probing).advance(setting.space, 1e12)
    assert outcome is Outcome.PROVED
    assert bracket.attained == pytest.approx(setting.truth[0], abs=2e-9)
    assert setting.truth[0] - 2e-9 <= bracket.guaranteed <= setting.truth[0] + 1e-12


@settings(max_examples=150)
@given(seeds, kinds)
def test_set_propagation_alone_closes_a_query_without_loops(seed, kinds):
    setting = Setting(seed, kinds)
    problem, space = setting.engine.problem, setting.space
    targets = problem.gamble.scope
    assume(len(targets) == 1 and not problem.ties and Tree(problem, targets).posterior)
    centre = space.tape.distribution(problem.centre)
    bracket = Bracket(setting.engine, setting.gamble, centre, 1e-10)
    task = propagate([bracket])
    next(task)
    with pytest.raises(StopIteration):
        while True:
            task.send(space)
    assert [bracket.guaranteed, bracket.attained] == pytest.approx([setting.truth[0]] * 2, abs=1e-9)
