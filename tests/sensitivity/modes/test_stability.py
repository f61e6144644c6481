"""Whether a credal model has one mode throughout, against enumeration of its vertices."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.model import Constraint, Entry
from credalnet.sensitivity import map_robustness, mode_stability
from tests.sensitivity import enumeration as brute

seeds = st.integers(0, 2**32)
each_model = pytest.mark.parametrize("make", [brute.random_field, brute.random_network])


def check_witness(model, evidence, result):
    weights = brute.joint(result.witness, evidence)
    own, rival = (weights[brute.position(model, x)] for x in (result.mode, result.challenger))
    assert result.changed and rival > 0 and rival >= own * (1 - 1e-8)
    for name in brute.scopes(model):
        (lower, upper), table = model.intervals(name), result.witness.table(name)
        assert (lower - 1e-9 <= table).all() and (table <= upper + 1e-9).all()
        assert isinstance(model, cn.MarkovRandomField) or np.allclose(table.sum(axis=-1), 1)
    for constraint in model.statements:
        value = sum(c * result.witness.table(n).flat[at] for (n, at), c in constraint.terms.items())
        assert constraint.lower - 1e-8 <= value <= constraint.upper + 1e-8


@each_model
@settings(max_examples=80)
@given(seed=seeds)
def test_boxes_vertices_and_linked_rows_agree_with_enumeration(make, seed):
    rng = np.random.default_rng(seed)
    precise = make(rng)
    if not brute.joint(precise).any():
        return
    evidence, model, candidates = brute.random_evidence(rng, precise), precise.copy(), {}
    for name in brute.scopes(model):
        table, kind = precise.table(name), rng.integers(3)
        box = brute.perturbed_box(
            precise, name, rng.choice([0.02, 0.1, 0.4]), "additive", kind == 1
        )
        model.set_intervals(name, box[0], box[1] if box[2] is None else box[1].clip(max=1))
        cut = ()
        if kind == 0 and table.size <= 4:
            A = rng.choice([-2.0, -1.0, 1.0], (1, table.size))
            cut = A, A @ table.ravel()
            terms = {Entry(name, at): c for at, c in enumerate(A[0])}
            model.constrain(Constraint(terms, upper=cut[1][0]))
        candidates[name] = brute.table_vertices(*box, *cut)
        if kind == 2 and isinstance(model, cn.CredalNetwork) and table.ndim == 1:
            candidates[name] = np.array(
                [table, *(0.8 * table + 0.2 * rng.dirichlet(np.ones(len(table)), 2))]
            )
            model.set_vertices(name, candidates[name])
    result = mode_stability(model, evidence)
    assert result.stable == brute.is_only_mode(model, evidence, result.mode, candidates)
    if not result.stable:
        check_witness(model, evidence, result)


@each_model
@given(seed=seeds, perturbation=st.sampled_from(["multiplicative", "additive", "contamination"]))
def test_the_perturbed_model_turns_unstable_at_the_critical_epsilon(make, seed, perturbation):
    model = make(np.random.default_rng(seed))
    if not brute.joint(model).any():
        return
    epsilon = map_robustness(model, None, perturbation).epsilon
    if 0 < epsilon < 0.999:
        assert mode_stability(cn.perturb(model, epsilon * 0.9999, perturbation)).stable is True
        wide = cn.perturb(model, epsilon * 1.0001, perturbation)
        result = mode_stability(wide)
        assert result.stable is False
        check_witness(wide, None, result)


def tied_coins(low, high, weight):
    """P(A=0) = P(B=1) = p, so (0, 0) and (1, 1) weigh the same, and only C, their child, tells."""
    net = cn.CredalNetwork({name: ["0", "1"] for name in "ABC"}, {"C": ["A", "B"]})
    net.set_intervals("A", [low, 1 - high], [high, 1 - low])
    net.set_table("C", [[[0.9, 0.1], [0, 1]], [[0, 1], [weight, 1 - weight]]])
    net.constrain(net.p("A", "0") == net.p("B", "1"))
    return net


def test_links_between_tables_are_never_answered_wrongly():
    assert mode_stability(tied_coins(0.45, 0.55, 0.1), {"C": "0"}).stable is True
    undecided = mode_stability(tied_coins(0.3, 0.7, 0.8), {"C": "0"})
    assert undecided.stable is None and undecided.witness is None
    assert "undecided" in str(undecided) and "link" in undecided.reason
    unstable = mode_stability(net := tied_coins(0.3, 0.7, 0.8))
    assert unstable.stable is False and "beats" in str(unstable)
    check_witness(net, None, unstable)


@given(seed=seeds)
def test_linked_factors_agree_with_a_scan_of_the_tied_parameter(seed):
    rng = np.random.default_rng(seed)
    field = cn.MarkovRandomField({"A": ["0", "1"], "B": ["0", "1"]})
    low, high = np.sort(rng.random(2)) * 2
    field.add_factor(["A", "B"], rng.random((2, 2)), name="g")
    for name, first in [("A", 0), ("B", rng.integers(2))]:
        field.add_factor(name, [1, 1], name=name)
        field.set_intervals(name, np.roll([low, 1], first), np.roll([high, 1], first))
    field.constrain(field.entry("A", "0") == field.entry("B", str(first)))
    result = mode_stability(field)
    modes = {
        (field.table("g") * np.outer([t, 1], np.roll([t, 1], first))).argmax()
        for t in np.linspace(low, high, 200)
    }
    if result.stable:
        assert len(modes) == 1
    elif result.stable is False:
        check_witness(field, None, result)


def test_a_ratio_is_maximised_within_the_constraints_not_at_their_separate_bounds():
    net = cn.CredalNetwork({"A": ["0", "1", "2"], "B": ["0", "1"]}, {"B": ["A"]})
    net.constrain(
        net.p("A", "0") >= 0.4, net.p("A", "1") <= net.p("A", "2"), net.p("A", "2") <= 0.5
    )
    # The greatest ratio of P(A=1) to P(A=0) is 0.75.
    for likelihood, stable in [(0.76, True), (0.74, False)]:
        net.set_table("B", [[likelihood, 1 - likelihood], [1, 0], [0, 1]])
        assert mode_stability(net, {"B": "0"}).stable is stable


def test_models_that_forbid_the_evidence_do_not_count():
    net = cn.CredalNetwork({"A": ["0", "1"], "B": ["0", "1"]})
    net.set_table("A", [0.7, 0.3])
    assert mode_stability(net, {"B": "0"}).stable is True


def test_a_tie_is_reported_as_one():
    net = cn.CredalNetwork({"A": ["0", "1"]})
    net.set_intervals("A", [0.5, 0.3], [0.7, 0.5])
    result = mode_stability(net)
    assert (result.stable, result.tied) == (False, True) and "ties with" in str(result)
