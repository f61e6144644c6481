"""Each way of proving a bound, on its own, against enumeration."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.linear.probing import probe_choices
from credalnet.inference.bounds.trees.steps import Tree
from credalnet.inference.bounds.trees.task import propagate
from credalnet.inference.plan import buckets as planning
from tests.inference.bounds.setting import Setting, kinds, seeds


@settings(max_examples=300)
@given(seeds, kinds, st.booleans())
def test_probes_never_cut_off_the_optimum(seed, kinds, fix_all):
    setting, rng = Setting(seed, kinds), np.random.default_rng(seed)
    space, level = setting.space, rng.uniform(*setting.truth)
    least = setting.least_sum(level)
    sets = space.load(setting.engine.root, setting.gamble, level)
    assert setting.bound(sets) <= least + 1e-12
    count = len(sets.choices.records)
    guide, debts = rng.normal(size=setting.engine.problem.entry_count), np.zeros(count)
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
    bracket = setting.bracket()
    setting.close(bracket, probing)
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
