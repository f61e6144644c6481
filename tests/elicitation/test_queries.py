"""Judgements through the engine: the Asia example, ties across tables, and what to ask next."""

import json
from dataclasses import replace

import numpy as np
import pytest

import credalnet as cn
from credalnet import inference
from credalnet.elicitation import what_to_ask
from credalnet.io import read_judgements
from credalnet.io.loading import EXAMPLES
from tests.elicitation.support import ASIA_TIES, CHAIN, STEPS, grid, random_judgements
from tests.plot.support import pumps

COMPARISON = "P(lung=yes | smoke=yes) >= P(lung=yes | smoke=no)"
SMOKER = ({"smoke": "yes"}, {"lung": "yes"})


@pytest.fixture(scope="module")
def asia():
    return cn.example("asia-judgements")


def test_one_comparison_lifts_the_lower_bound(asia):
    lines = read_judgements(EXAMPLES / "asia-judgements.credal")
    without = cn.assess(cn.CredalNetwork(), [line for line in lines if line.text != COMPARISON])
    before, after = (cn.probability(network, *SMOKER) for network in (without, asia))
    assert (before.lower, after.lower) == pytest.approx((4 / 13, 2 / 5), abs=1e-6)
    assert (before.upper, after.upper) == pytest.approx((18 / 19, 18 / 19), abs=1e-6)


def test_a_tie_has_its_optimum_at_no_vertex():
    net = cn.assess(cn.CredalNetwork(), "variables a, b: yes, no\nP(a=yes) = P(b=yes)")
    bounds = cn.probability(net, {"a": "yes", "b": "no"})
    assert (bounds.lower, bounds.upper) == pytest.approx((0, 0.25), abs=1e-6)
    assert bounds.upper_witness.table("a") == pytest.approx([0.5, 0.5], abs=1e-2)


@pytest.mark.parametrize("across_tables", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_bounds_enclose_a_dense_grid_and_are_attained(seed, across_tables):
    rng, points, holds = np.random.default_rng(seed), grid(), np.zeros((1, 1), bool)
    while not holds.all(axis=0).any():
        sentences, holds = random_judgements(rng, 3, points, across_tables=across_tables)
    network = cn.assess(cn.CredalNetwork(), [CHAIN, *sentences])
    a, b_if_a, b_if_not = points[:, holds.all(axis=0)]
    b = a * b_if_a + (1 - a) * b_if_not
    marginal = cn.probability(network, {"b": "yes"}, tol=1e-4)
    assert marginal.lower - 1e-9 <= b.min() <= marginal.lower + 2 / STEPS
    assert marginal.upper + 1e-9 >= b.max() >= marginal.upper - 2 / STEPS
    if b.any():
        posterior = (a * b_if_a)[b > 0] / b[b > 0]
        bounds = cn.probability(network, {"a": "yes"}, {"b": "yes"}, tol=1e-4, time_limit=0.3)
        assert bounds.lower - 1e-9 <= posterior.min() <= posterior.max() <= bounds.upper + 1e-9
        for witness in (bounds.lower_witness, bounds.upper_witness):
            assert cn.assess(witness, sentences).is_precise


@pytest.mark.parametrize("target", ["lung", "tub", "bronc", "smoke"])
def test_queries_close_on_asia_with_three_ties(asia, target):
    tied, evidence = cn.assess(asia, ASIA_TIES), {"xray": "yes", "dysp": "yes"}
    bounds, loose = (
        cn.probability(n, {target: "yes"}, evidence, tol=1e-4, time_limit=5) for n in (tied, asia)
    )
    assert bounds.exact
    assert loose.lower - 2e-4 <= bounds.lower < bounds.upper <= loose.upper + 2e-4


def test_the_ranking_matches_pinning_by_hand(asia):
    def width(smoke=(0.4, 0.6), smoker=(0.02, 0.12), other=(0.01, 0.03)):
        s, p, q = np.meshgrid(*(np.linspace(*ends, 101) for ends in (smoke, smoker, other)))
        return np.ptp((s * p / (s * p + (1 - s) * q))[p >= q - 1e-12])

    expected = {
        "P(lung | smoke=yes)": width() - width(smoker=(0.12, 0.12)),
        "P(lung | smoke=no)": width() - width(other=(0.01, 0.01)),
        "P(smoke)": width() - width(smoke=(0.6, 0.6)),
    }
    ranking = what_to_ask(asia, *SMOKER, tol=1e-7)
    assert ranking.to_frame()["best_case"].to_dict() == pytest.approx(expected, abs=1e-5)
    assert list(ranking.to_frame().index) == sorted(expected, key=expected.get, reverse=True)
    first = ranking.priorities[0]
    assert first.best_answer == pytest.approx({"yes": 0.12, "no": 0.88})
    assert first.central == pytest.approx(width() - width(smoker=(0.07, 0.07)), abs=1e-4)


def test_a_row_counts_if_it_is_only_tied_to_one_that_matters():
    net = cn.assess(cn.CredalNetwork(), "variables a, b, c: yes, no\nP(a=yes) = P(b=yes)")
    ranking = what_to_ask(net, {"a": "yes"})
    assert ranking.to_frame()["best_case"].to_dict() == pytest.approx({"P(a)": 1, "P(b)": 1})


def test_an_answer_that_rules_out_the_evidence_is_passed_over():
    net = cn.assess(cn.CredalNetwork(), [CHAIN, "P(a=yes) = 0.5", "P(b=yes | a=no) = 0"])
    assert "No single answer" in str(what_to_ask(net, {"a": "yes"}, {"b": "yes"}))


def test_the_command_writes_a_sheet_for_the_best_rows_and_spares_an_old_one(cli, tmp_path):
    sheet, query = tmp_path / "next.csv", ["--target", "smoke=yes", "--given", "lung=yes"]
    result = cli(
        "questions", "example:asia-judgements", "--output", sheet, *query, "--top", 1, "--json"
    )
    assert json.loads(result.out)["ranking"][0]["label"] == "P(lung | smoke=yes)"
    sheet.write_text(sheet.read_text().replace(") is ?", ") is 10%"))
    assert "--force" in cli("questions", "example:asia", "--output", sheet).err
    both = json.loads(cli("check", "example:asia-judgements", sheet, "--json").out)
    assert {"entry": "P(lung=yes | smoke=yes)", "lower": 0.1, "upper": 0.1} in both["intervals"]
    assert "how likely is it that tub is yes?" in cli("questions", "example:asia").out


def test_a_ranking_needs_no_time_limit(asia):
    assert what_to_ask(asia, {"smoke": "yes"}, {"lung": "yes"}, time_limit=None).exact


@pytest.mark.parametrize(("scale", "state"), [(1, "f"), (1e-3, "f"), (1e-12, "f"), (1e-3, "ok")])
def test_the_ranking_of_a_rare_event_has_three_digits(scale, state):
    ranking = what_to_ask(pumps(f"[{1e-4 * scale}, {1e-2 * scale}]"), {"top": state})
    expected = {"P(a)": 1.98e-5 * scale, "P(b)": 1e-5 * scale}
    assert ranking.exact
    assert ranking.to_frame()["best_case"].to_dict() == pytest.approx(expected, rel=1e-3, abs=0)
    assert f"{1.98e-5 * scale:.3g} (99.5%)" in str(ranking)


def test_a_search_that_was_cut_short_shows_only_what_it_proved(monkeypatch):
    net, solve, slack = cn.example("asia-judgements"), inference.probability, 0.11
    truth = what_to_ask(net, *SMOKER).to_frame()["best_case"]

    def cut_short(network, *arguments, **options):
        """Know no second witness, and a loose guarantee."""
        bounds = solve(network, *arguments, **options)
        loose = {"lower": bounds.lower - slack, "upper": bounds.upper + slack, "exact": False}
        stuck = replace(bounds, **loose, attained_upper=bounds.attained_lower)
        return bounds if network is net else stuck

    monkeypatch.setattr(inference, "probability", cut_short)
    ranking = what_to_ask(net, *SMOKER)
    (shown,) = ranking.priorities
    assert shown.best_case == pytest.approx(truth[shown.label] - 2 * slack, abs=1e-3)
    assert set(ranking.unsettled) == {"P(smoke)", "P(lung | smoke=no)"}
    assert not ranking.exact and "at least 0.1" in str(ranking)


def test_without_time_nothing_is_ranked(asia):
    ranking = what_to_ask(asia, *SMOKER, time_limit=0)
    assert (ranking.priorities, len(ranking.unsettled), ranking.exact) == ((), 3, False)
    assert "No single answer" not in str(ranking)


def test_likelihoods_shape_the_ranking_and_are_not_asked_about():
    net = cn.assess(cn.CredalNetwork(), [CHAIN, "P(a=yes) = 0.5", "P(b=yes | a=no) = 0"])
    ranking = what_to_ask(net, {"a": "yes"}, {"b": {"yes": (0.2, 0.8), "no": (0.2, 0.8)}})
    # The odds range from 1/4 to 4, unless b is known to be as rare with a as without it.
    (priority,) = ranking.priorities
    assert (priority.label, priority.best_answer["yes"]) == ("P(b | a=yes)", 0)
    assert priority.best_case == pytest.approx(0.6, abs=1e-3)
