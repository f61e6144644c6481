"""The twins are right by brute force, and so are the answers for which no twin can stand."""

import itertools

import numpy as np
import pytest

import credalnet as cn
from credalnet import elicitation, learning
from tests.composition.judging import TOLERANCE
from tests.composition.models import EVENT, KINDS, plant


def on_a_grid(kinds):
    """Bound the plant's posterior by summing over its states, for a grid of its numbers."""
    axes = [
        np.linspace(0.2, 0.4, 11),
        np.linspace(0.2, 0.4, 2),
        np.linspace(*((0.15, 0.26) if "statements" in kinds else (0.1, 0.3)), 11),
        np.linspace(0.2, 0.4, 2),
        [0.7, 0.9] if "noisy causes" in kinds else [0.6],
        [0.6, 0.9] if "likelihoods" in kinds else [0.25],
        [0, 1] if "decisions" in kinds else [0.25],
    ]
    first, second, stuck, spare, strength, weight, drill = np.meshgrid(*axes, sparse=True)
    second = first if "time" in kinds else second
    spare = 0.5 - stuck if "parameters" in kinds else spare
    joint = [0, 0]
    for failed in itertools.product([0, 1], repeat=4):
        chances = [0.06 + 0.9 * first, 0.6 if failed[0] else second, stuck, spare]
        top = sum(failed) >= 2 if "gates" in kinds else [0.02, 0.3, 0.7, 0.9, 0.95][sum(failed)]
        silent = 0.95 * (1 - top * strength) * (1 - 0.3 * drill)
        term = (1 - silent) * 0.8 * weight + silent * 0.3 * 0.25
        for has_failed, chance in zip(failed, chances, strict=True):
            term = term * (chance if has_failed else 1 - chance)
        joint[failed[0]] = joint[failed[0]] + term
    posterior = joint[1] / sum(joint)
    return posterior.min(), posterior.max()


def ends(bounds):
    return bounds.lower, bounds.upper


@pytest.mark.parametrize("kinds", [*([kind] for kind in KINDS), KINDS], ids=" and ".join)
def test_a_kind_changes_the_answer_as_brute_force_says(kinds):
    expected = on_a_grid(kinds)
    for case in (plant(kinds), plant(kinds, twin=True)):
        assert ends(cn.probability(case.net, EVENT, case.seen)) == pytest.approx(expected, abs=1e-5)
    assert expected != pytest.approx(on_a_grid([]), abs=2 * TOLERANCE)


def tree(least, lower, upper):
    """Return two events under an OR gate, with a statement on the gate that is not linear."""
    net = cn.CredalNetwork({name: ["yes", "no"] for name in "ab"})
    for name in "ab":
        net.set_table(name, [(least, 0.5), None])
    net.add_gate("top", "or", {"a": "yes", "b": "yes"})
    net.constrain(net.p("top", "yes").between(lower, upper))
    a, b = np.meshgrid(*[np.linspace(least, 0.5, 801)] * 2)
    allowed = (lower <= a + b - a * b) & (a + b - a * b <= upper)
    return net, a[allowed], b[allowed]


def test_importance_under_a_statement_on_the_top_event():
    net, a, b = tree(0.1, 0.3, 0.4)
    top = a + b - a * b
    expected = [1 - b, a * (1 - b) / top, a / top, 1 / top, top / b]
    for bounds, values in zip(cn.importance(net)["a"].values(), expected, strict=True):
        assert ends(bounds) == pytest.approx((values.min(), values.max()), rel=5e-3)
        assert (
            0.3 - 1e-8 <= cn.probability(bounds.upper_witness, {"top": "yes"}).lower <= 0.4 + 1e-8
        )


def test_importance_where_the_top_event_may_be_impossible():
    found = cn.importance(tree(0, 0, 0.2)[0], variables="a", time_limit=0.5)
    assert found.bounds.attained_upper == pytest.approx(0.2, abs=1e-3)
    assert found["a"]["birnbaum"].lower <= 0.8 + 1e-6


def test_a_missing_variable_under_a_statement():
    net, a, b = tree(0.1, 0.3, 0.4)
    found = learning.conservative_probability(net, {"top": "yes"}, missing="b")
    assert ends(found) == pytest.approx((a.min(), 1), abs=1e-3)
    found = learning.conservative_probability(net, {"a": "yes"}, missing="top")
    assert ends(found) == pytest.approx((0, (a / (a + b - a * b)).max()), abs=1e-3)
    assert found.upper_completion == {"top": "yes"}


def test_samples_obey_a_statement():
    frame = learning.sample(tree(0.1, 0.2, 0.22)[0], 20_000, seed=0)
    assert (frame["top"] == "yes").mean() == pytest.approx(0.21, abs=0.02)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "statements"])
def test_the_hull_of_a_model_with_itself_is_that_model(kind):
    case = plant([kind])
    hull = elicitation.combine({"a": case.net, "b": case.net}, "hull")
    found = cn.probability(hull, EVENT, case.seen)
    assert ends(found) == pytest.approx(on_a_grid([kind]), abs=1e-5)
