import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import credalnet as cn
from credalnet.inference.solver import Solver
from tests.inference import reference

CRITERIA = ["maximality", "interval_dominance", "maximin", "e_admissibility"]


def posteriors_of(case, target, evidence):
    """The target's posterior in every extreme network that allows the evidence."""
    net = case.net
    masks = [reference.mask_of(net, {target: [state]}).ravel() for state in net.states(target)]
    weighted = reference.joint_of(net, case.tables) * reference.mask_of(net, evidence).ravel()
    joints = weighted @ np.transpose(masks)
    joints = joints[joints.sum(axis=1) > 0]
    return np.unique(joints / joints.sum(axis=1, keepdims=True), axis=0)


def defeats(criterion, values):
    """By how much each option is beaten, from its expected utilities (options, networks)."""
    lows, highs = values.min(axis=1), values.max(axis=1)
    if criterion == "maximality":
        return (values[:, None] - values).min(axis=2).max(axis=0)
    if criterion == "e_admissibility":
        return np.array([game_value(values - own) for own in values])
    return lows.max() - (lows if criterion == "maximin" else highs)


def game_value(payoffs):
    rivals, networks = payoffs.shape
    return linprog(
        [0] * networks + [1],
        A_ub=np.c_[payoffs, -np.ones(rivals)],
        b_ub=np.zeros(rivals),
        A_eq=[[1] * networks + [0]],
        b_eq=[1],
        bounds=[(0, None)] * networks + [(None, None)],
    ).fun


def single(lower, upper):
    net = cn.CredalNetwork({"x": list("abcdef"[: len(lower)])})
    net.set_intervals("x", lower, upper)
    return net


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=80)
@given(seed=st.integers(0, 10**6))
def test_decisions_agree_with_enumeration(criterion, seed):
    case, rng = reference.random_case(seed, combinations_allowed=300), np.random.default_rng(seed)
    (target, *_), _, evidence = reference.random_question(case.net, seed)
    posteriors, states = posteriors_of(case, target, evidence), case.net.states(target)
    table = rng.integers(-3, 4, (rng.integers(1, 7), len(states))) / 10
    utility = {f"u{at}": row for at, row in enumerate(table)} if seed % 3 else None
    table, names = (table, list(utility)) if utility else (np.eye(len(states)), states)
    if not len(posteriors):
        with pytest.raises(cn.EvidenceError):
            cn.decide(case.net, target, evidence, utility=utility, criterion=criterion)
        return
    decision = cn.decide(case.net, target, evidence, utility=utility, criterion=criterion)
    values = table @ posteriors.T
    kept = tuple(n for n, by in zip(names, defeats(criterion, values), strict=True) if by < 1e-9)
    assert (decision.options, decision.undecided) == (kept, ())

    found = []
    for witness in decision.witnesses:
        reference.assert_compatible(witness, case.net)
        tables = {name: [witness.table(name)] for name in witness.variables}
        found.append(table @ posteriors_of(reference.Case(witness, tables), target, evidence)[0])
    if criterion != "maximin":
        shown = defeats(criterion, np.transpose(found))
        assert all(shown[names.index(option)] < 1e-8 for option in kept)
    for option, weights in decision.mixtures.items():
        mixed = sum(weight * found[at] for at, weight in weights.items())
        assert mixed[names.index(option)] >= mixed.max() - 1e-8
    for option, weights in decision.beaten_by.items():
        rival = sum(weight * values[names.index(name)] for name, weight in weights.items())
        own = values[names.index(option)]
        assert rival.min() > own.min() if criterion == "maximin" else (rival > own).all()


def test_the_criteria_differ():
    net = single([0.28, 0.3], [0.7, 0.72])
    rows = [[4, 0], [0, 4], [3, 2], [0.5, 3], [2.35, 2.35], [4.1, -0.3]]
    utility = dict(zip("123456", rows, strict=True))
    kept = ["".join(cn.decide(net, "x", utility=utility, criterion=c).options) for c in CRITERIA]
    assert kept == ["1235", "12356", "5", "123"]


def test_e_admissibility_shows_its_mixtures():
    net = single([0, 0], [1, 1])
    utility = {"left": [1, 0], "right": [0, 1], "hedge": [0.4, 0.4]}
    decision = cn.decide(net, "x", utility=utility, criterion="E-admissibility")
    assert set(decision.beaten_by["hedge"]) == {"left", "right"}
    assert " left + " in decision.to_frame().loc["hedge", "beaten_by"]
    # Halfway between the other two, an option is best at one posterior only, and by a tie.
    utility = {"left": [2, 0], "right": [0, 1], "hedge": [1, 0.5]}
    decision = cn.decide(net, "x", utility=utility, criterion="e_admissibility")
    assert decision.exact and len(decision.mixtures["hedge"]) == 2


@pytest.mark.parametrize("criterion", CRITERIA)
def test_rounding_breaks_no_tie(criterion):
    net = single([0.1, 0.2, 0.3, 0.4], [0.1, 0.2, 0.3, 0.4])
    for utility in (
        {"sum": [1, 1, 0, 0], "third": [0, 0, 1, 0]},
        {"sum": [0.1 + 0.2] * 4, "third": [0.3] * 4},
        {"sum": [0] * 4, "third": [0] * 4},
    ):
        decision = cn.decide(net, "x", utility=utility, criterion=criterion)
        assert decision.options == ("sum", "third") and decision.exact


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-30, 0), (1e200, 0), (1, 1e9)])
def test_a_rare_great_loss_counts_in_any_units(criterion, scale, shift):
    net = single([1e-9, 1 - 2e-9], [2e-9, 1 - 1e-9])
    rows = {"risk": [-1e9, 0], "insure": [-0.9, -0.9], "overpay": [-0.91, -0.91]}
    utility = {action: np.array(row) * scale + shift for action, row in rows.items()}
    assert cn.decide(net, "x", utility=utility, criterion=criterion).options == ("insure",)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_without_time_options_are_kept_as_undecided(criterion):
    utility = {"yes": [1, 0], "no": [0, 1], "never": [-1, -1]}
    net = cn.example("asia")
    decision = cn.decide(net, "lung", utility=utility, criterion=criterion, time_limit=0)
    assert decision.options == ("yes", "no") and "yes" in decision.undecided
    assert not decision.exact and "undecided" in str(decision)


def test_witnesses_spare_searches(monkeypatch):
    calls, search = [], Solver.search
    monkeypatch.setattr(Solver, "search", lambda *a, **k: calls.append(k) or search(*a, **k))
    assert len(cn.decide(single(np.arange(6) / 100, [1] * 6), "x").options) == 6
    assert 0 < len(calls) <= 5 and all(call["threshold"] == 0 for call in calls)


def test_a_utility_table_comes_in_several_forms():
    net, named = single([0.6, 0.3], [0.7, 0.4]), {"go": {"b": 0, "a": 3}, "stay": {"b": 2, "a": 1}}
    frame = pd.DataFrame(named)
    for utility in (named, frame, frame.T, frame.T.rename(columns=str.upper)):
        assert cn.decide(net, "x", utility=utility).beaten_by == {"stay": {"go": 1.0}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"criterion": "minimax"}, "no criterion 'minimax'; choose from 'maximality'"),
        ({"utility": {}}, "no action"),
        ({"utility": [[1, 2]]}, "DataFrame or a mapping"),
        ({"utility": {"go": [1]}}, "utility of 'go'.*shape"),
        ({"utility": {"go": [1, np.nan]}}, "utility of 'go'.*finite"),
        ({"utility": {"go": {"a": 1}}}, "utility of 'go'.*'b'"),
        ({"utility": {1: [1, 2], "1": [2, 1]}}, "action '1' twice"),
        ({"utility": pd.DataFrame({"a": [1], "c": [2]})}, "one column for each state of 'x'"),
        ({"utility": pd.DataFrame({"a": ["?"], "b": [2]}, ["go"])}, "utility of 'go'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(cn.CredalError, match=message):
        cn.decide(single([0, 0], [1, 1]), "x", **arguments)
