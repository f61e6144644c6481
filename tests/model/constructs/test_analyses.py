"""The analyses speak of strengths and parameters, and leave gates alone."""

import numpy as np
import pytest

import credalnet as cn
from credalnet import elicitation, learning, sensitivity

EVENT, SEEN = {"pump": "fail"}, {"alarm": "on"}


def plant(form):
    """Return a small plant, in which `form` says what is uncertain."""
    net = cn.CredalNetwork({name: ["fail", "ok"] for name in ("pump", "spare", "valve")})
    rate = net.add_parameter("rate", 0.2, 0.3 if form == "parameter" else 0.2)
    net.set_table("pump", [rate, 1 - rate])
    net.set_table("spare", [rate, 1 - rate])
    net.set_intervals("valve", 0.1, 0.15 if form == "table" else 0.1)
    net.add_gate("top", 2, dict.fromkeys(net.variables, "fail"), ["fail", "ok"])
    causes = {"top": {"fail": (0.8, 0.9 if form == "strength" else 0.8)}, "valve": {"fail": 0.3}}
    net.add_noisy_or("alarm", causes, 0.05, ["on", "off"])
    return net


def cases():
    return learning.sample(plant("precise").tabulated(), 200, seed=1)


def test_perturbations_move_strengths_and_leave_logic():
    wide = cn.contaminate(plant("precise"), 0.1)
    assert wide.table("top")[0, 0, 1].tolist() == [1, 0]
    assert wide.strengths("alarm")["strength(alarm=on | top=fail)"] == pytest.approx((0.72, 0.82))
    assert wide.intervals("pump")[0][0] == pytest.approx(0.18)
    quiet = cn.probability(wide, {"alarm": "on"}, {"top": "ok", "valve": "ok"})
    assert (quiet.lower, quiet.upper) == pytest.approx((0.045, 0.145))
    with pytest.raises(cn.ModelError, match="'top' is a gate"):
        cn.contaminate(wide, 0.1, variables=["top"])


@pytest.mark.parametrize(
    ("form", "label"), [("parameter", "rate"), ("strength", "strength(alarm | top=fail)")]
)
def test_the_ranking_asks_for_parameters_and_strengths(form, label):
    (priority,) = elicitation.what_to_ask(plant(form), {"alarm": "on"}).priorities
    bounds = cn.probability(plant(form), {"alarm": "on"})
    assert priority.label == label
    assert priority.best_case == pytest.approx(bounds.upper - bounds.lower, rel=1e-2)


def test_the_tornado_and_the_changes_speak_of_parameters_and_strengths():
    bounds = cn.probability(plant("parameter"), SEEN)
    (bar,) = sensitivity.parameter_sensitivity(plant("parameter"), SEEN).tornado()
    assert bar.entry == "rate"
    assert (bar.at_low, bar.at_high) == pytest.approx((bounds.lower, bounds.upper), abs=1e-5)
    slopes = sensitivity.parameter_sensitivity(plant("precise"), SEEN)
    change = slopes.smallest_changes(at_least=0.2, factors=["alarm"])[0]
    assert change.variable == "alarm" and change.sentence.startswith("Raise leak(alarm=on)")
    assert cn.probability(change.network, SEEN).lower == pytest.approx(0.2)
    with pytest.raises(cn.ModelError, match="'top' is a gate"):
        slopes.derivative("top")


def test_samples_obey_the_rules():
    frame = learning.sample(plant("parameter"), 4000, seed=0)
    failures = (frame[["pump", "spare", "valve"]] == "fail").sum(axis=1)
    assert ((failures >= 2) == (frame["top"] == "fail")).all()
    quiet = frame[(frame["top"] == "ok") & (frame["valve"] == "ok")]
    assert (quiet["alarm"] == "on").mean() == pytest.approx(0.05, abs=0.015)


def test_learning_keeps_gates_and_narrows_parameters():
    net = plant("parameter")
    net.remove_variable("alarm")
    net.set_table("valve", [None, None])
    frame = cases().assign(spare=lambda frame: frame["pump"])
    learnt = cn.learn(net, frame, s=20)
    failed = (frame["pump"] == "fail").sum()
    expected = np.clip([failed / 220, (failed + 20) / 220], 0.2, 0.3)
    assert learnt.parameters["rate"] == pytest.approx(tuple(expected))
    assert learnt.variable("top").wording == "at least 2"
    assert len(learning.learn_completions(net, frame, s=20).to_frame()) == 6
