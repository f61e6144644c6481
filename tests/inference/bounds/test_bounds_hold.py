"""Each way of proving a bound, on its own, against enumeration."""

import threading
from contextlib import suppress
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.inference.bounds import reordering, strategy
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.context import Engine, Limits
from credalnet.inference.bounds.linear import splitting
from credalnet.inference.bounds.linear.credit import least_sum
from credalnet.inference.bounds.linear.planes import Planes
from credalnet.inference.bounds.linear.probing import probe_choices
from credalnet.inference.bounds.linear.proof import Outcome, Proof
from credalnet.inference.bounds.linear.root import bound_by_credit, bound_by_planes
from credalnet.inference.bounds.trees.steps import Tree
from credalnet.inference.bounds.trees.task import propagate
from credalnet.inference.bounds.workspace import Workspace
from credalnet.inference.budget import Interrupted
from credalnet.inference.plan import buckets as planning
from credalnet.model import Findings
from tests.inference.bounds.setting import Setting, kinds, run, seeds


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
        return planning.Draft(problem, list(variables), signed=True)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("credalnet.inference.bounds.context.draft_relaxation", parents_first)
        setting = Setting(seed, kinds)
    level = setting.truth[0]
    sets = setting.space.load(setting.engine.root, setting.gamble, level)
    assert setting.bound(sets) <= setting.least_sum(level) + 1e-12
    assert max(tilted_bounds(setting, level)) <= setting.least_sum(level)


def tilted_bounds(setting, level, leanings=0.0):
    work = setting.space.relaxation
    planes = Planes(room := np.empty(work.plan.length))
    room += leanings
    sets = setting.space.load(setting.engine.root, setting.gamble, level)
    for _ in range(30):
        yield planes.least_sum(work, sets)
        planes.tilt(work, sets)


@settings(max_examples=200)
@given(seeds, kinds, st.booleans(), st.booleans())
def test_planes_stay_below_the_sum_however_they_tilt(seed, kinds, diagnostic, at_random):
    setting, rng = Setting(seed, kinds, diagnostic), np.random.default_rng(seed)
    level = rng.uniform(*setting.truth)
    leanings = at_random * rng.normal(size=setting.engine.relaxation.length)
    assert max(tilted_bounds(setting, level, leanings)) <= setting.least_sum(level)


@settings(max_examples=150)
@given(seeds, kinds, st.booleans())
def test_branching_with_planes_never_passes_the_optimum(seed, kinds, diagnostic):
    setting = Setting(seed, kinds, diagnostic)
    # With no local search, a wrong level cannot hide behind the attained value.
    bracket = setting.bracket()
    planes = Planes(np.empty(setting.engine.relaxation.length))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(splitting, "_MAX_NODES", 200)
        run(splitting.split_least_nodes(bracket, planes), setting.space)
    assert bracket.guaranteed <= setting.truth[0] + 1e-12


@settings(max_examples=100)
@given(seeds, kinds, st.booleans())
def test_a_search_in_another_order_proves_the_optimum_for_the_original(seed, kinds, diagnostic):
    setting = Setting(seed, kinds, diagnostic)
    problem, order = setting.engine.problem, setting.engine.relaxation_draft.order
    order = reordering._put_off(problem, order, order[seed % len(order)])

    def any_order(bracket):
        yield
        return setting.engine.reordered(order)

    original = setting.bracket()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(strategy, "tighter_engine", any_order)
        run(strategy._reorder([original]), setting.space)
    assert original.attained == pytest.approx(setting.truth[0], abs=2e-9)
    assert setting.truth[0] - 2e-9 <= original.guaranteed <= setting.truth[0] + 1e-12


def diagnosis(widths):
    """A cause that is seen directly, and through a sign that another line of variables blurs."""
    parents = {"state": ["cause"], "direct": ["state"], "sign": ["state", "blur"]}
    parents |= {"seen": ["sign"], "blur": ["a", "b", "c"]}
    sizes = dict.fromkeys(["cause", "state", "direct", "sign", "seen"], 2)
    sizes |= dict.fromkeys(["a", "b", "c", "blur"], 3)
    network = cn.CredalNetwork({name: list("012")[:size] for name, size in sizes.items()}, parents)
    rng = np.random.default_rng(0)
    for name, size in sizes.items():
        table = rng.dirichlet(np.ones(size), [sizes[each] for each in network.parents(name)])
        width = widths.get(name, 0.02)
        network.set_intervals(name, (1 - width) * table, (1 - width) * table + width)
    snapshot = network.snapshot()
    observed = Findings.of(snapshot, {"direct": "0", "seen": "0"}).observed
    engine = Engine(snapshot, ["cause"], observed, Limits(np.inf, 1e9))
    space = Workspace(engine)
    bracket = Bracket(engine, np.array([1.0, 0.0]), engine.centre_posterior(space.tape), 1e-9)
    bracket.polish(space, engine.root, bracket.best)
    run(bound_by_credit(bracket), space)
    return bracket, space


def test_planes_win_back_most_of_what_vacuous_rows_take_from_the_credit():
    bracket, space = diagnosis({"sign": 1.0})
    before = bracket.gap
    run(bound_by_planes(bracket), space)
    assert bracket.gap < 0.01 * before


def test_an_uncertain_finding_is_put_off_where_that_narrows_the_bracket():
    bracket, space = diagnosis({"direct": 0.7, "blur": 0.5, "sign": 0.1})
    before = bracket.gap
    engine = run(reordering.tighter_engine(bracket), space)
    run(bound_by_credit(reordering.Reordered(bracket, engine)), Workspace(engine))
    assert bracket.gap < 0.8 * before


@settings(max_examples=150)
@given(seeds, kinds, st.booleans())
def test_either_search_alone_finds_and_proves_the_optimum(seed, kinds, probing):
    setting = Setting(seed, kinds)
    bracket = setting.bracket()
    setting.close(bracket, probing)
    assert bracket.attained == pytest.approx(setting.truth[0], abs=2e-9)
    assert setting.truth[0] - 2e-9 <= bracket.guaranteed <= setting.truth[0] + 1e-12


@settings(max_examples=150)
@given(seeds, kinds, st.booleans())
def test_set_propagation_alone_closes_a_query_without_loops(seed, kinds, boxes_first):
    setting = Setting(seed, kinds)
    problem, space = setting.engine.problem, setting.space
    targets = problem.gamble.scope
    assume(len(targets) == 1 and not problem.ties and Tree(problem, targets).posterior)
    centre = space.tape.distribution(problem.centre)
    bracket = Bracket(setting.engine, setting.gamble, centre, 1e-10)
    with pytest.MonkeyPatch.context() as patch:
        if boxes_first:
            patch.setattr("credalnet.inference.bounds.trees.task.POLYGON_STATES", 0)
        (task,) = run(propagate([bracket]), space)
    assert bracket.guaranteed <= setting.truth[0] + 1e-12
    run(task.slices, space)
    assert [bracket.guaranteed, bracket.attained] == pytest.approx([setting.truth[0]] * 2, abs=1e-9)


def test_under_a_short_limit_dear_sets_are_sent_where_they_can_be_stopped(monkeypatch):
    rng, names, threads = np.random.default_rng(0), "abcdef", []
    network = cn.CredalNetwork(
        dict.fromkeys(names, range(5)), {child: [parent] for parent, child in pairwise(names)}
    )
    for name in names:
        rows = rng.dirichlet([3.0] * 5, None if name == "a" else 5)
        network.set_intervals(name, 0.8 * rows, 1.2 * rows)

    def note_thread(*_):
        threads.append(threading.current_thread())
        raise Interrupted

    monkeypatch.setattr("credalnet.inference.bounds.trees.task._attempts", note_thread)
    monkeypatch.setattr("credalnet._jit.time", SimpleNamespace(perf_counter=lambda: 0.0))
    for time_limit in (1, 100):
        with pytest.raises(Interrupted):
            cn.query(network, "c", {"f": "0"}, time_limit=time_limit)
    assert [thread is threading.current_thread() for thread in threads] == [False, True]


def test_a_bound_that_cancels_its_level_proves_nothing_of_a_rare_value():
    network = cn.CredalNetwork(
        dict.fromkeys(["fault", "alarm"], ("on", "off")), {"alarm": ["fault"]}
    )
    network.set_intervals("fault", 0, 1)
    network.set_table("alarm", [[0.9, 0.1], [0.07, 0.93]])
    engine = Engine(network.snapshot(), ["fault"], {"alarm": [0]}, Limits(np.inf, 1e9))
    space, gamble = Workspace(engine), np.array([1.0, 0.0])
    bracket = Bracket(engine, gamble, engine.centre_posterior(space.tape), 1e-9)
    for level in np.linspace(0.3, 0.9, 200).tolist():
        bound = least_sum(space.relaxation, space.load(engine.root, gamble, level), 0.0)
        bracket.prove_from(space, level, bound)
    assert bracket.guaranteed == 0


def test_the_planes_of_many_brackets_leave_room_to_branch(monkeypatch):
    monkeypatch.setattr("credalnet.inference.bounds.context._UNCOUNTED", 0)
    bracket, space = diagnosis({"sign": 1.0})
    bracket.engine.limits = Limits(np.inf, 3e6)
    tasks = [bound_by_planes(bracket) for _ in range(1000)]
    for task in tasks:
        next(task)
        with suppress(StopIteration):
            task.send(space)
    assert Proof(bracket, bracket.final_gap).advance(space, 1e3) is not Outcome.ABANDONED


def test_a_vast_plan_is_not_light_even_without_limits():
    names = [f"x{at}" for at in range(40)]
    parents = {name: ["cause"] for name in names}
    network = cn.CredalNetwork({name: ["0", "1"] for name in ["cause", *names]}, parents)
    for name in names:
        network.add_variable(f"sign of {name}", ["0", "1"], [name])
    observed = {f"sign of {name}": [0] for name in names}
    engine = Engine(network.snapshot(), ["x0"], observed, Limits(np.inf, np.inf))
    cause_first = sorted(engine.relaxation_draft.order)
    assert not engine.is_light(planning.Draft(engine.problem, cause_first, signed=True))
