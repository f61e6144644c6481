import itertools

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import credalnet as cn
from credalnet.learning import conservative_probability, conservative_query
from tests.learning.support import joint, random_bayesian


def conditional(network, table, target, evidence):
    """Return P(target | evidence) from a joint table, or None if the evidence is impossible."""
    for name, states in evidence.items():
        allowed = np.isin(network.states(name), states)
        table = table * allowed.reshape([-1 if v == name else 1 for v in network.variables])
    at = network.variables.index(target)
    masses = table.sum(axis=tuple(axis for axis in range(table.ndim) if axis != at))
    return masses / masses.sum() if masses.sum() > 0 else None


def test_the_vector():
    network = cn.CredalNetwork(dict.fromkeys("QAB", ("0", "1")), {"A": ["Q"], "B": ["Q"]})
    network.set_table("Q", [0.9, 0.1])
    network.set_table("A", [[0.8, 0.2], [0.1, 0.9]])
    network.set_table("B", [[0.7, 0.3], [0.3, 0.7]])
    bounds = conservative_probability(network, {"Q": "1"}, {"A": "1"}, missing=["B"])
    assert_allclose([bounds.lower, bounds.upper], [3 / 17, 7 / 13], atol=1e-6)
    assert (bounds.subject, bounds.exact) == ("P(Q=1 | A=1, B=?)", True)
    at_random = conservative_probability(network, {"Q": "1"}, {"A": "1"}, missing=[])
    assert_allclose([at_random.lower, at_random.upper], 1 / 3, atol=1e-6)
    with pytest.raises(cn.ModelError, match="no variable 'C'"):
        conservative_query(network, "Q", missing="C")


@settings(max_examples=120)
@example(3714, 0, 1)  # Here the relaxation loses, and blames no choice.
@given(st.integers(0, 2**32), st.sampled_from([0, 0.5]), st.integers(0, 3))
def test_it_equals_enumeration_of_states_and_vertices(seed, zeros, credal_rows):
    random = np.random.default_rng(seed)
    network = random_bayesian(random, 5, zeros)
    tables, options = {name: network.table(name) for name in network.variables}, {}
    for name in random.choice(network.variables, credal_rows, replace=False).tolist():
        variable = network.variable(name)
        other, row = tables[name].copy(), random.integers(variable.row_count)
        rows = other.reshape(variable.row_count, -1)
        vertices = [rows[row].copy(), random.permutation(rows[row])]
        rows[row], options[name] = vertices[1], [tables[name], other]
        network.set_vertices(name, vertices, variable.given(row))
    target, seen, *_ = random.permutation(network.variables).tolist()
    missing = random.choice(network.variables, random.integers(1, 4), replace=False).tolist()
    evidence = {seen: list(network.states(seen)[: random.integers(1, 3)])}
    found = []
    for choice in itertools.product(*options.values()):
        table = joint(network, {**tables, **dict(zip(options, choice, strict=True))})
        for states in itertools.product(*(evidence.get(m, network.states(m)) for m in missing)):
            whole = {**evidence, **dict(zip(missing, states, strict=True))}
            found.append(conditional(network, table, target, whole))
    if not (found := [values for values in found if values is not None]):
        with pytest.raises(cn.EvidenceError, match=f"evidence {seen}"):
            conservative_query(network, target, evidence, missing=missing)
        return
    posterior = conservative_query(network, target, evidence, missing=missing)
    expected = np.column_stack([np.min(found, axis=0), np.max(found, axis=0)])
    assert_allclose(posterior.to_frame()[["lower", "upper"]], expected, atol=2e-6)
    bounds = posterior["0"]
    for witness, completion, value in [
        (bounds.lower_witness, bounds.lower_completion, bounds.attained_lower),
        (bounds.upper_witness, bounds.upper_completion, bounds.attained_upper),
    ]:
        reached = conditional(witness, joint(witness), target, {**evidence, **completion})
        assert reached[0] == pytest.approx(value, abs=2e-6)
        assert (witness.snapshot().lower >= network.snapshot().lower - 1e-9).all()


def test_forty_missing_features_are_not_enumerated():
    random, features = np.random.default_rng(0), [f"f{at}" for at in range(40)]
    states = {"class": range(2), **dict.fromkeys(features, range(3))}
    network = cn.CredalNetwork(states, dict.fromkeys(features, ("class",)))
    network.set_table("class", [0.5, 0.5])
    tables = random.dirichlet([600] * 3, (40, 2))
    for name, table in zip(features, tables, strict=True):
        network.set_table(name, table)
    ratios = tables[:, 0] / tables[:, 1]
    odds = np.array([ratios.min(axis=1).prod(), ratios.max(axis=1).prod()])
    bounds = conservative_probability(network, {"class": "0"}, missing=features)
    assert_allclose([bounds.lower, bounds.upper], odds / (1 + odds), atol=1e-6)
