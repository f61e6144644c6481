"""Sums over time and effects of interventions, against a plain recursion and enumeration."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credalnet as cn

seeds = st.integers(0, 2**32)
GRID = np.linspace(0, 1, 41)


def machine(stationary, steps=5):
    states = {"was": ["up", "down"], "pump": ["up", "down"], "alarm": ["off", "on"]}
    step = cn.CredalNetwork(states, {"pump": ["was"], "alarm": ["pump"]})
    step.set_table("was", [1, 0])
    step.set_table("pump", [[None, (0.1, 0.7)], [(0.3, 0.9), None]])
    step.set_table("alarm", [[0.9, 0.1], [0.2, 0.8]])
    return cn.unroll(step, steps, {"pump": "was"}, stationary=stationary)


def downtime(rates, alarm_at=None):
    """Return P(down) at each step, for rates of shape (cases, steps, failure and repair)."""
    paths = np.array(list(itertools.product([0, 1], repeat=rates.shape[1])))
    before = np.c_[np.zeros(len(paths), int), paths[:, :-1]]
    moves = np.where(before, rates[:, None, :, 1], rates[:, None, :, 0])
    weights = np.where(paths != before, moves, 1 - moves).prod(axis=2)
    if alarm_at:
        weights *= np.where(paths[:, alarm_at - 1], 0.8, 0.1)
    return weights @ paths / weights.sum(axis=1, keepdims=True)


def candidates(stationary):
    if stationary:
        return np.array(list(itertools.product(0.1 + 0.6 * GRID, 0.3 + 0.6 * GRID)))[
            :, None
        ].repeat(5, 1)
    return np.array(list(itertools.product(itertools.product([0.1, 0.7], [0.3, 0.9]), repeat=5)))


@pytest.mark.parametrize("alarm_at", [None, 2])
@pytest.mark.parametrize("stationary", [True, False])
def test_a_sum_over_time_and_each_step(stationary, alarm_at):
    net, evidence = machine(stationary), {f"alarm[{alarm_at}]": "on"} if alarm_at else None
    down, limits = downtime(candidates(stationary), alarm_at), {"tol": 1e-4, "time_limit": None}
    total = cn.expected_total(net, "pump", "down", evidence, **limits)
    sums = down.sum(axis=1)
    assert (total.lower, total.upper) == pytest.approx((sums.min(), sums.max()), abs=5e-4)
    gain = cn.expected_total(net, "pump", {"up": 1, "down": -4}, evidence, steps=[3, 5], **limits)
    sums = 2 - 5 * down[:, [2, 4]].sum(axis=1)
    assert (gain.lower, gain.upper) == pytest.approx((sums.min(), sums.max()), abs=2e-3)
    line = cn.timeline(net, "pump", evidence, **limits)
    assert list(line) == list(range(6))
    found = [(line[step]["down"].lower, line[step]["down"].upper) for step in range(1, 6)]
    np.testing.assert_allclose(found, np.c_[down.min(axis=0), down.max(axis=0)], atol=5e-4)
    assert line.to_frame().loc[(3, "down"), "upper"] == line.to_dict()["3"]["down"]["upper"]


@pytest.mark.parametrize(
    ("variable", "steps", "message"),
    [
        ("pumps", None, "did you mean 'pump'"),
        ("alarm", [0], "run from 1 to 5"),
        ("pump", [1, 1], "repeated"),
        ("pump", 3, "several steps"),
    ],
)
def test_steps_that_do_not_exist(variable, steps, message):
    with pytest.raises(cn.ModelError, match=message):
        cn.timeline(machine(True), variable, steps=steps)


def test_the_picture_has_a_band_for_each_state():
    from matplotlib.figure import Figure

    from credalnet import plot

    ax = plot.timeline(cn.timeline(machine(False), "pump"), ax=Figure().subplots())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["up", "down"]
    assert ax.get_xlim() == (0, 5)


def confounded(rng):
    """Return a network in which z causes x and y, and the ends of each row's first entry."""
    states = {"y": ["yes", "no"], "x": ["on", "off"], "z": ["a", "b"]}
    net = cn.CredalNetwork(states, {"x": ["z"], "y": ["z", "x"]})
    ends = np.sort(rng.random((7, 2)), axis=1)
    for name, rows in zip("zxy", np.split(ends, [1, 3]), strict=True):
        shape = net.variable(name).shape
        lower, upper = np.c_[rows[:, 0], 1 - rows[:, 1]], np.c_[rows[:, 1], 1 - rows[:, 0]]
        net.set_intervals(name, lower.reshape(shape), upper.reshape(shape))
    return net, ends


@given(seeds, st.booleans(), st.booleans())
@settings(max_examples=20)
def test_an_effect_is_a_difference_within_one_network(seed, has_rival, is_observed):
    net, ends = confounded(np.random.default_rng(seed))

    def difference(first_entries):
        z, x, y = np.split(np.asarray(first_entries), [1, 3])
        y, weights = y.reshape(2, 2), [1, 0] if is_observed else [z[0], 1 - z[0]]
        other = y[:, 1] if has_rival else x * y[:, 0] + (1 - x) * y[:, 1]
        return (y[:, 0] - other) @ weights

    values = [difference(corner) for corner in itertools.product(*ends)]
    evidence, versus = {"z": "a"} if is_observed else None, {"x": "off"} if has_rival else None
    bounds = cn.effect(net, {"y": "yes"}, {"x": "on"}, evidence, versus=versus, time_limit=None)
    assert (bounds.lower, bounds.upper) == pytest.approx((min(values), max(values)), abs=2e-6)
    chosen = np.concatenate([bounds.lower_witness.table(name)[..., 0] for name in "zxy"], None)
    assert difference(chosen) == pytest.approx(bounds.attained_lower)


def test_an_effect_keeps_the_ties_of_the_table_that_it_cuts():
    net = cn.CredalNetwork({"a": ["fail", "ok"], "b": ["fail", "ok"]})
    rate = net.add_parameter("rate", 0.2, 0.7)
    net.set_table("a", [rate, 1 - rate])
    net.set_table("b", [rate, 1 - rate])
    net.add_gate("any", "or", {"a": "fail", "b": "fail"})
    bounds = cn.effect(net, {"any": "yes"}, {"a": "ok"}, time_limit=None)  # -rate * (1 - rate)
    assert (bounds.lower, bounds.upper) == pytest.approx((-0.25, -0.16), abs=2e-6)
    assert bounds.upper_witness.parameters["rate"] == pytest.approx((0.2, 0.2))


def test_evidence_that_an_intervention_changes_is_refused():
    with pytest.raises(cn.ModelError, match=r"evidence on 'alarm\[4\]' cannot be held fixed"):
        cn.effect(machine(True), {"pump[5]": "up"}, {"pump[2]": "up"}, {"alarm[4]": "on"})
