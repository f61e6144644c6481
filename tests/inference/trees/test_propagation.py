"""Each way to bound a posterior in a tree, held to enumeration."""

import numpy as np
import pytest
from hypothesis import assume, given, reject, settings
from hypothesis import strategies as st
from scipy.optimize import nnls

import credalnet as cn
from credalnet.inference import tree_posteriors
from credalnet.inference.bounds.context import Limits
from credalnet.inference.bounds.trees import messages
from credalnet.inference.bounds.trees.boxes import Boxes
from credalnet.inference.bounds.trees.propagation import Propagation
from credalnet.inference.bounds.trees.steps import Tree
from credalnet.inference.plan.pruning import Problem, loopless_tables
from credalnet.inference.results import Question
from credalnet.inference.solver import Options
from credalnet.model import Rewrite
from tests.inference.trees.forests import Forest

seeds = st.integers(0, 10**6)
NO_LIMITS = Limits(np.inf, 1e9)


def question_of(forest):
    assume(forest.is_possible)
    rewrite = Rewrite(forest.net, forest.evidence)
    names = [n for n in forest.names if len(rewrite.observed.get(n, ())) != 1]
    assume(names)
    question = Question.of(rewrite, names)
    return question, loopless_tables(question.snapshot, names, question.observed)


def assert_brackets(forest, question, name, guaranteed, attained, flats):
    """The guarantees hold to nine digits, and each witness gives its value."""
    least, most = forest.ranges(name)
    truth, signs = np.concatenate([least, -most]), np.repeat([1, -1], len(least))
    assert (guaranteed <= truth + 1e-9 * abs(truth) + 1e-200).all()
    for at, flat in enumerate(flats):
        found = forest.value_in(question.back.network(flat), question.back.evidence(flat), name)
        value = signs[at] * found[at % len(least)]
        assert attained[at] == pytest.approx(value, rel=1e-9, abs=1e-200)


@settings(max_examples=150)
@given(seeds, st.sampled_from([0, 1, 2, 99]), st.sampled_from([1e-13, 0.05, 1.0]))
def test_inner_and_outer_sets_bracket_the_truth(seed, radius, accuracy):
    question, tables = question_of(forest := Forest(seed))
    problem = Problem(question.snapshot, tables, (), question.observed)
    tree = Tree(problem, map(tables.index, question.targets))
    name = forest.rng.choice(question.targets)
    last = tree.posterior[tables.index(name)]
    run = Propagation(tree, Boxes(tree), accuracy, tree.window(last, radius)[1])
    list(run.reach(last))
    indicators = np.eye(len(forest.net.states(name)))
    gambles = messages.GambleBatch(np.vstack([indicators, -indicators]))
    try:
        guaranteed, attained, corners = run.least_means(last, gambles)
    except messages.TooLarge:
        reject()  # A row has a range too narrow for a list of vertices.
    flats = [problem.lift(run.origins.entries(last, *each)) for each in zip(*corners, strict=True)]
    assert_brackets(forest, question, name, guaranteed, attained, flats)
    if radius == 99 and accuracy < 1e-9 and not run.was_too_large:
        assert guaranteed == pytest.approx(attained, rel=1e-9, abs=1e-200)


@settings(max_examples=60)
@given(seeds)
def test_boxes_forecasts_and_windows_bracket_the_truth(seed):
    question, tables = question_of(forest := Forest(seed))
    trees = tree_posteriors.TreePosteriors(question, tables, Options())
    name, trees._radius = forest.rng.choice(question.targets), 0.7
    quick = [trees.sketched(name, np.inf), trees.forecasted(name, np.inf)]
    for findings in filter(None, [*quick, *trees.searched(name, NO_LIMITS)]):
        guaranteed, attained, _, entries = zip(*findings, strict=True)
        flats = [each() if each else question.snapshot.centre for each in entries]
        assert_brackets(forest, question, name, np.array(guaranteed), attained, flats)
    assert guaranteed == pytest.approx(attained, abs=1e-6)


@settings(max_examples=60)
@given(seeds)
def test_shared_marginals_agree_with_enumeration(seed):
    forest = Forest(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tree_posteriors, "_FEWEST_TARGETS", 1)
        if not forest.is_possible:
            with pytest.raises(cn.EvidenceError):
                cn.marginals(forest.net, forest.evidence)
            return
        found = cn.marginals(forest.net, forest.evidence)
    assert not found.skipped
    for name, posterior in found.items():
        frame = posterior.to_frame()[["lower", "upper"]]
        assert pytest.approx(np.array(forest.ranges(name)), abs=1.1e-6) == frame.to_numpy().T
        bounds = posterior["a"]
        value = forest.value_in(bounds.upper_witness, bounds.upper_evidence, name)[0]
        assert bounds.attained_upper == pytest.approx(value, abs=1e-9)


@given(seeds, st.sampled_from([1e-7, 1e-3, 0.3]), st.sampled_from([1e-5, 1.0, 6.0, 300.0]))
def test_a_thinned_set_is_close_and_a_widened_one_holds_every_ray(seed, accuracy, spread):
    rng = np.random.default_rng(seed)
    states = rng.choice([3, 3, 4, 6])
    rays = spread * rng.normal(size=(40, states)).round(rng.choice([0, 9])) + 50 * rng.normal(
        size=states
    )
    rays[rng.random(rays.shape) < rng.choice([0, 0.2])] = -np.inf
    kept, error = messages.thinned(rays, accuracy)
    assert error <= accuracy * (1 + 1e-6)
    widened = messages.enclosing_rays(messages.MessageSet.of_points(rays), accuracy)
    for cone, allowed in (
        (rays[kept], error),
        (widened, 0),
    ):
        for ray in rays[rays.max(axis=1) > -np.inf]:
            # In units of the ray itself, some mixture must be about 1 in every state.
            held = ray > -np.inf
            usable = cone[(cone[:, ~held] == -np.inf).all(axis=1)][:, held] - ray[held]
            _, residual = nnls(np.exp(messages.normalised(usable)).T, np.ones(held.sum()))
            assert residual <= 2 * allowed + 1e-9


def test_thinning_keeps_a_polygon_small():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, (50_000, 1))
    rays = np.log(1 + 0.1 * np.cos(angles + 2 * np.pi * np.arange(3) / 3))
    assert 30 < len(messages.thinned(rays, 1e-4)[0]) < 200


def test_a_stopped_search_gives_up_thinning():
    rays = np.log(np.random.default_rng(0).dirichlet(np.ones(5), 500))
    with pytest.raises(messages.TooLarge):
        messages.thinned(rays, 1e-4, np.array([0, 1]))
