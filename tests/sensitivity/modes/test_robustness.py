"""The critical epsilon of the mode, against enumeration and published models."""

import csv
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import credalnet as cn
from credalnet.inference.map import search as mode_search
from credalnet.inference.map.graph import Attempt
from credalnet.io import read_evidence
from credalnet.model import Constraint, Entry
from credalnet.sensitivity import map_robustness, map_robustness_cases
from tests.sensitivity import enumeration as brute

PERTURBATIONS = ["multiplicative", "additive", "contamination"]
QUICK_MODELS = """DBN_11 Grids_12 ObjectDetection_11 Pedigree_11 Promedus_24 Segmentation_11
    Segmentation_13 pdb1etl pdb1rb9 pdb2fdn"""
seeds = st.integers(0, 2**32)
each_model = pytest.mark.parametrize("make", [brute.random_field, brute.random_network])


@pytest.fixture
def field():
    field = cn.MarkovRandomField({"A": ["0", "1"], "B": ["0", "1"]})
    field.add_factor("A", [6, 4], name="f")
    field.add_factor(["A", "B"], [[9, 1], [2, 8]], name="g")
    field.add_factor("B", [5, 4], name="h")
    return field


@pytest.fixture
def net():
    net = cn.CredalNetwork({"A": ["0", "1"], "B": ["0", "1"]}, {"B": ["A"]})
    net.set_table("A", [0.7, 0.3])
    net.set_table("B", [[0.8, 0.2], [0.1, 0.9]])
    return net


def test_worked_examples(field, net):
    for result, epsilon, challenger in [
        (map_robustness(field), 0.123760873, "11"),
        (map_robustness(field, None, "additive", rescale=False), 0.685334706, "11"),
        (map_robustness(net, None, "contamination"), 0.170967806, "11"),
        (map_robustness(net, {"B": "1"}, "contamination"), 0.112395676, "01"),
    ]:
        assert result.epsilon == pytest.approx(epsilon, abs=1e-9)
        assert "".join(result.challenger.values()) == challenger
        assert result.exact and not result.tied


def check_against_enumeration(model, evidence, perturbation, result, factors, cuts=None, **options):
    def is_only_mode(epsilon):
        tables = brute.perturbed_vertices(model, epsilon, perturbation, factors, cuts, **options)
        return brute.is_only_mode(model, evidence, result.mode, tables)

    weights, at = brute.joint(model, evidence), brute.position(model, result.mode)
    assert weights[at] == pytest.approx(weights.max())
    assert result.log_value == pytest.approx(math.log(weights.max()))
    assert result.exact
    assert result.tied == ((weights > weights.max() * (1 - 1e-10)).sum() > 1)
    assert result.tied or is_only_mode(result.epsilon * (1 - 1e-6))
    if result.challenger is None:
        assert result.witness is None
        return
    assert not is_only_mode(result.epsilon * (1 + 1e-7))
    shifted = brute.joint(result.witness, evidence)
    rival = shifted[brute.position(model, result.challenger)]
    assert rival > 0 and rival >= shifted[at] * (1 - 1e-8)
    for name in brute.scopes(model):
        epsilon = result.epsilon if factors is None or name in factors else 0
        lower, upper, totals = brute.perturbed_box(model, name, epsilon, perturbation, **options)
        table = result.witness.table(name)
        assert (lower - 1e-9 <= table).all() and (table <= upper + 1e-9).all()
        assert totals is None or table.sum(axis=-1) == pytest.approx(totals)
        if cuts and name in cuts:
            assert (cuts[name][0] @ table.ravel() <= cuts[name][1] + 1e-8).all()


@each_model
@pytest.mark.parametrize("perturbation", PERTURBATIONS)
@given(seed=seeds, keep_zeros=st.booleans(), rescale=st.booleans(), some=st.booleans())
def test_epsilon_agrees_with_enumeration(make, perturbation, seed, keep_zeros, rescale, some):
    rng = np.random.default_rng(seed)
    model = make(rng)
    if not brute.joint(model).any():
        return
    evidence = brute.random_evidence(rng, model)
    factors = [name for name in brute.scopes(model) if rng.random() < 0.5] if some else None
    options = {"keep_zeros": keep_zeros, "rescale": rescale}
    result = map_robustness(model, evidence, perturbation, factors=factors, **options)
    check_against_enumeration(model, evidence, perturbation, result, factors, **options)


@each_model
@given(seed=seeds, perturbation=st.sampled_from(PERTURBATIONS))
def test_own_constraints_agree_with_enumeration(make, seed, perturbation):
    rng = np.random.default_rng(seed)
    model = make(rng)
    if not brute.joint(model).any():
        return
    name = str(rng.choice([n for n in brute.scopes(model) if 1 < model.table(n).size <= 4]))
    table = model.table(name).ravel()
    A = rng.choice([-2.0, -1.0, 1.0], (2, len(table)))
    b = A @ table + rng.choice([0, 0.05], 2) * table.max()
    constraints = [
        Constraint({Entry(name, at): c for at, c in enumerate(row)}, upper=side)
        for row, side in zip(A, b, strict=True)
    ]
    evidence = brute.random_evidence(rng, model)
    result = map_robustness(model, evidence, perturbation, constraints=constraints)
    check_against_enumeration(model, evidence, perturbation, result, None, {name: (A, b)})


def test_a_challenger_that_constraints_hold_level_is_still_found_at_its_first_epsilon():
    field = cn.MarkovRandomField({"A": ["0", "1"], "B": ["0", "1"]})
    field.add_factor(["A", "B"], [[6, 1], [1, 4]], name="g")
    capped = field.entry("g", ["1", "1"]) <= field.entry("g", {"A": "0", "B": "0"})
    result = map_robustness(field, constraints=[capped])
    assert result.epsilon == pytest.approx(0.2) and result.changed == ("A", "B")


def test_a_variable_in_no_factor_is_a_tie(field):
    field.add_variable("idle", ["x", "y"])
    result = map_robustness(field)
    assert result.tied and result.changed == ("idle",) and "not unique" in str(result)
    assert result.scores()["idle"] == 0


def test_full_evidence_leaves_no_challenger(field):
    result = map_robustness(field, {"A": "1", "B": "0"})
    assert (result.challenger, result.epsilon, result.tied) == (None, 1, False)
    assert result.to_frame()["observed"].all() and not result.scores()


def test_later_edits_do_not_reach_a_result(field):
    result = map_robustness(field)
    field.set_table("h", [1, 100])
    copy = pickle.loads(pickle.dumps(result))
    assert copy.witness.table("h") == pytest.approx([5 * 0.876239127, 4 * 1.123760873])


def test_a_time_out_in_the_search_leaves_an_upper_bound(field, monkeypatch):
    solve = mode_search.ModeSearch._solve
    monkeypatch.setattr(
        mode_search.ModeSearch,
        "_solve",
        lambda self, *rest: solve(self, *rest) if self.solves == 1 else Attempt(None, False),
    )
    result = map_robustness(field)
    assert not result.exact and result.epsilon > 0.124 and "Time ran out" in str(result)
    assert cn.mode(result.witness_at(result.epsilon * 1.001)) != result.mode


def test_a_mode_that_a_solver_missed_by_its_tolerance_is_replaced(field, monkeypatch):
    solve = mode_search.ModeSearch._solve
    monkeypatch.setattr(
        mode_search.ModeSearch,
        "_solve",
        lambda self, *rest: (
            Attempt(np.array([1, 1]), True) if self.solves == 1 else solve(self, *rest)
        ),
    )
    assert map_robustness(field).epsilon == pytest.approx(0.123760873)


@each_model
@pytest.mark.parametrize("kept_cells", [2**26, -1])
@given(seed=seeds)
def test_scores_agree_with_enumeration(make, kept_cells, seed):
    rng = np.random.default_rng(seed)
    model = make(rng)
    if not brute.joint(model).any():
        return
    evidence = brute.random_evidence(rng, model)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mode_search, "MAX_KEPT_CELLS", kept_cells)
        result = map_robustness(model, evidence)
        scores = result.scores()
    assert scores.exact and set(scores) == set(model.variables) - result.observed
    for name, score in scores.items():
        axis, state = model.variables.index(name), model.states(name).index(result.mode[name])

        def changes(epsilon, name=name, axis=axis, state=state):
            tables = {
                f: brute.table_vertices(t * (1 - epsilon), t * (1 + epsilon))
                if name in s
                else t[None]
                for f, s in brute.scopes(model).items()
                for t in [model.table(f)]
            }
            if math.prod(map(len, tables.values())) > 5000:
                return None
            weights = np.moveaxis(brute.joint(model, evidence, tables), axis + 1, 1)
            best = weights.reshape(*weights.shape[:2], -1).max(axis=2)
            others = np.delete(best, state, axis=1).max(axis=1, initial=0)
            return bool((others >= best[:, state] * (1 - 1e-12)).any())

        assert score == 0 or not changes(score * (1 - 1e-6))
        assert score == 1 or changes(score * (1 + 1e-6)) is not False


def test_scores_past_the_time_limit_are_marked_as_upper_bounds(field, monkeypatch):
    result = map_robustness(field)
    exact = result.scores()
    monkeypatch.setattr(mode_search, "MAX_KEPT_CELLS", -1)
    late = result.scores(time_limit=0)
    assert not late.exact and "at most" in str(late) and not late.to_frame()["exact"].any()
    assert all(late[name] > exact[name] for name in exact)


def test_cases_match_single_calls_and_keep_their_labels():
    asia = brute.clinic()
    cases = pd.DataFrame(
        {
            "id": [7, 8, 9, 10],
            "Xray": ["yes", None, "yes", None],
            "either": [None, None, None, "no"],
            "lung": [None, "no", None, "yes"],
        },
        index=list("abcd"),
    )
    seen = []
    results = map_robustness_cases(
        asia, cases, "contamination", n_jobs=2, progress=lambda *a: seen.append(a)
    )
    for at, evidence in enumerate([{"xray": "yes"}, {"lung": "no"}, {"xray": "yes"}]):
        single = map_robustness(asia, evidence, "contamination")
        assert (results[at].mode, results[at].epsilon) == (single.mode, single.epsilon)
    frame = results.to_frame()
    assert results[3] is None and "impossible" in frame.loc["d", "error"]
    assert frame["epsilon"].isna().tolist() == [False, False, False, True]
    assert seen[-1] == (3, 3) and "not used as evidence: 'id'" in str(results)


def test_bad_input_is_named(field, net):
    entry = field.entry
    for call, message in [
        (lambda: map_robustness(field, {"a": "0"}), "did you mean 'A'"),
        (lambda: map_robustness(field, {"A": "2"}), "'A' has no state '2'"),
        (lambda: map_robustness(field, {"A": []}), "allows no state of 'A'"),
        (lambda: map_robustness(field, "additive"), "evidence must map"),
        (lambda: map_robustness(field, None, "aditive"), "did you mean 'additive'"),
        (lambda: map_robustness(field, factors=["k"]), "no factor 'k'"),
        (lambda: map_robustness(field, time_limit=-1), "time_limit"),
        (lambda: map_robustness(field).witness_at(1.5), "between 0 and 1, not 1.5"),
        (lambda: map_robustness(cn.contaminate(net, 0.1)), "mode_stability"),
        (lambda: map_robustness(field, constraints=[entry("f", "0") <= 1]), "itself breaks"),
        (
            lambda: map_robustness(field, constraints=[entry("f", "0") >= entry("h", "0")]),
            "one factor",
        ),
        (lambda: map_robustness(net, constraints=[entry("f", "0") >= 0]), "no variable 'f'"),
        (lambda: map_robustness_cases(field, pd.DataFrame({"C": [1]})), "no column"),
        (lambda: map_robustness_cases(field, {"A": "0"}), "list of mappings"),
    ]:
        with pytest.raises(cn.CredalError, match=message):
            call()


@pytest.mark.external
@pytest.mark.parametrize(
    "name",
    QUICK_MODELS.split(),
)
def test_competition_models_match_their_reference_values(data, name):
    # Grids_15 and linkage_16 take seconds each; the benchmark checks them in the same way.
    with (data / "mrf" / "expected.csv").open() as file:
        expected = next(row for row in csv.DictReader(file) if row["file"] == f"{name}.uai")
    field, path = cn.read(data / "mrf" / f"{name}.uai"), data / "mrf" / f"{name}.uai.evid"
    evidence = read_evidence(path, field) if path.exists() else {}
    result = map_robustness(field, evidence)
    assert result.log_value == pytest.approx(float(expected["map_log_value"]), abs=1e-6)
    assert result.epsilon == pytest.approx(float(expected["critical_epsilon"]), rel=1e-6)
    assert result.exact and result.solves <= 8
    assert result.tied == (expected["unique_mode"] == "false")
    if not result.tied:
        assert cn.mode(result.witness_at(result.epsilon * 0.999), evidence) == result.mode
        assert cn.mode(result.witness_at(result.epsilon * 1.001), evidence) == result.challenger
