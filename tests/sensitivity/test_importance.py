"""Importance measures, against their definitions at every corner."""

import json

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import credalnet as cn
from tests.inference.tree_reference import EVENT, RandomTree


def measures_at(tree, chances, event):
    at = tree.events.index(event)
    certain, never = chances.copy(), chances.copy()
    certain[:, at], never[:, at] = 1, 0
    top, with_it, without = (tree.probability(each, tree.top) for each in (chances, certain, never))
    with np.errstate(divide="ignore"):
        return {
            "birnbaum": with_it - without,
            "criticality": chances[:, at] * (with_it - without) / top,
            "diagnostic": tree.probability(chances, tree.top, event) / top,
            "achievement": with_it / top,
            "reduction": top / without,
        }


@given(st.integers(0, 2**32), st.booleans(), st.booleans())
@settings(max_examples=30)
def test_the_measures_of_random_trees(seed, coherent, tied):
    tree = RandomTree(seed, coherent, tied, count=6)
    assume(tree.fails[tree.top].any())
    event = tree.events[tree.group[0] if tied and seed % 3 else 0]
    result = cn.importance(tree.network, variables=event, time_limit=0.3 if tied else None)
    for name, values in measures_at(tree, tree.candidates(), event).items():
        bounds, least, most = result[event][name], values.min(), values.max()
        assert bounds.lower <= least or bounds.lower == pytest.approx(least, 1e-8, 1e-12)
        assert bounds.upper >= most or bounds.upper == pytest.approx(most, 1e-8, 1e-12)
        if not tied:
            assert bounds.exact
            assert (bounds.lower, bounds.upper) == pytest.approx((least, most), 1e-3, 1e-3)
        for side in ("lower", "upper"):
            chances = tree.chances_in(getattr(bounds, f"{side}_witness"))
            value = measures_at(tree, chances, event)[name][0]
            assert value == pytest.approx(getattr(bounds, f"attained_{side}"), 1e-6, 1e-12)


def pumps(spread=1.0):
    tree = cn.CredalNetwork(dict.fromkeys(["valve", "p1", "p2"], EVENT))
    for name, chance in zip(tree.variables, [0.05, 0.1, 0.2], strict=True):
        tree.set_intervals(name, chance / spread, chance * spread)
    tree.add_gate("both", "and", {"p1": "fail", "p2": "fail"}, EVENT)
    tree.add_gate("top", "or", {"valve": "fail", "both": "fail"}, EVENT)
    return tree


def test_a_precise_tree():
    result = cn.importance(pumps())
    assert result.exact
    assert next(iter(result)) == "valve"
    expected = [0.19, 0.019 / 0.069, 0.024 / 0.069, 0.24 / 0.069, 0.069 / 0.05]
    assert [bounds.upper for bounds in result["p1"].values()] == pytest.approx(expected)
    assert result.to_frame().loc[("p1", "birnbaum"), "lower"] == pytest.approx(0.19)


def test_an_event_without_which_nothing_fails_has_an_infinite_reduction():
    result = cn.importance(pumps(2), "both")
    assert result["p1"]["reduction"].lower == np.inf
    assert "inf" in str(result)
    assert json.loads(json.dumps(result.to_dict()))["events"]["p1"]["reduction"]["lower"] is None


def test_without_time_the_ranges_still_hold():
    hurried, full = (cn.importance(pumps(2), time_limit=seconds) for seconds in (0, None))
    assert not hurried.exact
    for name, bounds in hurried["p1"].items():
        truth = full["p1"][name]
        assert bounds.lower <= truth.lower <= bounds.attained_lower <= truth.upper <= bounds.upper


@pytest.mark.parametrize("seconds", [0, 1])
def test_a_failure_that_can_only_do_harm_never_seems_to_help(seconds):
    tree = pumps(2)
    rate = tree.add_parameter("rate", 1e-5, 1e-4)
    tree.set_table("p1", {"fail": rate})
    tree.set_table("p2", {"fail": rate})
    tree.add_gate("safe", "not", {"top": "fail"})
    tree.add_gate("alarm", "or", {"safe": "no"}, EVENT)
    for measures in cn.importance(tree, time_limit=seconds).values():
        assert min(measures["birnbaum"].lower, measures["criticality"].lower) >= 0
        assert min(measures["achievement"].lower, measures["reduction"].lower) >= 1


@given(st.integers(0, 2**32))
@settings(max_examples=30)
def test_what_the_gates_alone_prove_holds_with_negations(seed):
    tree = RandomTree(seed, False, False, count=6)
    assume(tree.fails[tree.top].any())
    for event, measures in cn.importance(tree.network, time_limit=0).items():
        for name, values in measures_at(tree, tree.candidates(), event).items():
            assert measures[name].lower <= values.min() + 1e-9


def test_a_cause_with_a_strength_for_both_states_may_help_or_harm():
    tree = cn.CredalNetwork({"pump": EVENT, "valve": EVENT})
    tree.set_intervals("pump", 0.1, 0.2)
    tree.set_intervals("valve", 0.1, 0.2)
    tree.add_noisy_or("alarm", {"pump": {"fail": (0.1, 0.9), "ok": 0.55}})
    tree.add_gate("hidden", "and", {"alarm": "no", "valve": "fail"}, EVENT)
    tree.add_gate("both", "and", {"pump": "fail", "valve": "fail"}, EVENT)
    tree.add_noisy_or("top", {"hidden": {"fail": 1}, "both": {"fail": 0.1}}, states=EVENT)
    hurried, full = (cn.importance(tree, time_limit=each)["pump"]["birnbaum"] for each in (0, None))
    assert hurried.lower <= full.attained_lower < 0 < hurried.attained_lower


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variables": "both"}, "'both' is not a basic event of 'top'"),
        ({"target": "both", "variables": ["valve"]}, "'valve' is not a basic event of 'both'"),
        ({"target": "p1"}, "no basic event under 'p1'"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(cn.ModelError, match=message):
        cn.importance(pumps(), **arguments)


def test_an_unknown_measure_is_named():
    measures = cn.importance(pumps())["p1"]
    with pytest.raises(cn.ModelError, match=r"no measure 'birnbaun'.*birnbaum"):
        measures["birnbaun"]
    assert measures.get("birnbaun") is None


def test_the_top_event_is_not_guessed():
    tree = pumps()
    tree.add_gate("other", "not", {"p1": "fail"})
    with pytest.raises(cn.ModelError, match="'top', 'other'"):
        cn.importance(tree)


def test_the_picture_shows_the_events_that_matter_most():
    from matplotlib.figure import Figure

    from credalnet import plot

    ax = plot.importance(cn.importance(pumps(2)), "birnbaum", top=2, ax=Figure().subplots())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["valve", "p1"]


@pytest.mark.external
def test_the_published_measures_of_a_public_tree(data):
    result = cn.importance(cn.read(data / "fault-trees" / "chinese.xml.gz"))
    expected = [0.0386197, 0.329919, 0.33662, 33.662, 1.49236]
    assert [bounds.lower for bounds in result["e1"].values()] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("gate_states", [EVENT, ["yes", "no"]])
@pytest.mark.parametrize("spread", [1, 2])
def test_the_order_of_a_basic_events_states_does_not_matter(gate_states, spread):
    def measured(states):
        tree = cn.CredalNetwork(dict.fromkeys(["valve", "p1", "p2"], states))
        rate = tree.add_parameter("rate", 0.1, 0.1 * spread)
        tree.set_table("valve", {"fail": (0.05, 0.05 * spread)})
        tree.set_table("p1", {"fail": rate})
        tree.set_table("p2", {"fail": rate})
        tree.add_gate("top", 2, dict.fromkeys(tree.variables, "fail"), gate_states)
        return cn.importance(tree, variables=["valve", "p1"], time_limit=None)

    usual, turned = measured(EVENT), measured(EVENT[::-1])
    assert "'valve=fail'" in str(turned)
    assert not usual.bounds.notes
    for event, measures in usual.items():
        for name, bounds in measures.items():
            other = turned[event][name]
            assert (other.lower, other.upper) == pytest.approx(
                (bounds.lower, bounds.upper), 5e-3, 2e-3
            )
    bounds = turned["valve"]["diagnostic"]
    reached = cn.probability(bounds.upper_witness, {"valve": "fail"}, {"top": gate_states[0]})
    assert reached.upper == pytest.approx(bounds.attained_upper)


def test_a_range_that_is_left_open_does_not_decide_the_scale():
    from matplotlib.figure import Figure

    from credalnet import plot

    tree = pumps(2)
    tree.set_intervals("valve", 1e-7, 2e-7)
    ax = plot.importance(cn.importance(tree, time_limit=0), ax=Figure().subplots())
    assert ax.get_xscale() == "log"


def test_a_top_event_of_yes_takes_each_failure_from_the_gates():
    tree = cn.CredalNetwork(dict.fromkeys(["power", "leak"], ("yes", "no")))
    tree.set_table("power", [0.9, 0.1])
    tree.set_table("leak", [0.2, 0.8])
    tree.add_gate("dry", "or", {"power": "no", "leak": "yes"})
    found = cn.importance(tree)
    assert found["power"]["birnbaum"].lower == pytest.approx(0.8)
    assert found["power"]["diagnostic"].lower == pytest.approx(0.1 / 0.28)
    assert "'power=no'" in str(found)
