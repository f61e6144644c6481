import numpy as np
import pytest

import credalnet as cn
from benchmarks._judgements import large_file, plant_conflict
from credalnet.elicitation import check
from tests.elicitation.support import CHAIN, GRAPH, STEPS, grid, is_irreducible, random_judgements

A, B = "P(xray=yes | lung=yes)", "P(xray=yes | lung=no)"


@pytest.fixture(scope="module")
def net():
    return cn.assess(cn.CredalNetwork(), GRAPH)


def applied(lines, changes):
    proposals = {change.sentence.line: change.proposal or "" for change in changes}
    return [proposals.get(number, line) for number, line in enumerate(lines, 1)]


@pytest.mark.parametrize("seed", range(60))
def test_a_review_agrees_with_a_dense_grid(seed):
    chain, points = cn.assess(cn.CredalNetwork(), CHAIN), grid()
    sentences, holds = random_judgements(np.random.default_rng(seed), 2 + seed % 5, points)
    review = check(chain, sentences)
    assert review.consistent == holds.all(axis=0).any()
    for conflict in review.conflicts:
        assert is_irreducible(holds[[sentence.line - 1 for sentence in conflict.sentences]])
        if len(review.conflicts) == 1:
            for change in conflict.alternatives:
                assert check(chain, applied(sentences, [change])).consistent
    if not review.consistent:
        repaired = check(chain, applied(sentences, review.repair))
        assert repaired.consistent
        np.testing.assert_allclose(repaired.to_frame(), review.to_frame(), atol=1e-9)
        return
    inside = points[:, holds.all(axis=0)]
    expected = np.column_stack([inside.min(axis=1), inside.max(axis=1)])
    np.testing.assert_allclose(review.to_frame().iloc[::2], expected, atol=1 / STEPS)
    kept = np.delete(holds, [sentence.line - 1 for sentence in review.redundant], axis=0)
    assert (kept.all(axis=0) == holds.all(axis=0)).all()
    for i in range(len(kept)):
        assert np.delete(kept, i, axis=0).all(axis=0).sum() > inside.shape[1]


def test_a_conflict_is_told_in_the_experts_words_with_every_way_out(net):
    lines = [f"{A} is very unlikely", "P(smoke=yes) = 0.5", f"{A} >= 2 * {B}", f"{B} >= 9%"]
    review = check(net, lines, expert="physician")
    (conflict,) = review.conflicts
    assert [sentence.line for sentence in conflict.sentences] == [1, 3, 4]
    assert [change.proposal for change in conflict.alternatives] == [
        f"{A} is between 0.01 and 0.18",
        f"{A} >= 1.111 * {B}",
        f"{B} >= 5%",
    ]
    assert [change.proposal for change in review.repair] == [f"{B} >= 5%"]
    assert f"{A} is very unlikely  (physician, line 1)" in str(review)
    assert review.network.intervals("xray")[1][1, 0] == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("sentence", "proposal"),
    [
        (f"0.5 <= {A} <= 0.9", f"0.3 <= {A} <= 0.9"),
        (f"{A} = 50%", f"30% <= {A} <= 50%"),
        (f"{A} is at least likely", f"{A} is at least 0.3"),
        (f"{A} >= {B} + 0.25", f"{A} >= {B} + 0.1"),
        (f"{A} <= {B} - 0.4", f"{A} <= {B} - 0.3"),
        (f"2 * {A} >= 1", f"2 * {A} >= 0.6"),
        (f"{A} / {B} >= 4", f"{A} / {B} >= 1.5"),
        (f"{A} / {B} in [0, 0.1]", f"{A} / {B} is between 0 and 0.25"),
        (f"{A} = 3 * {B}", f"1.5 * {B} <= {A} <= 3 * {B}"),
        (f"{A} is twice as likely as {B}", f"{A} is between 1.5 and 2 times as likely as {B}"),
        ("lung raises xray by at least 1/2", "lung raises xray by at least 0.1"),
        ("P(xray=yes | *) >= 0.35", "P(xray=yes | *) >= 0.3"),
        (f"{A} >= P(xray=no | lung=no)", None),
    ],
)
def test_each_kind_of_sentence_is_reworded(net, sentence, proposal):
    stated = net.copy()
    stated.set_intervals("xray", [[0.1, 0.7], [0.2, 0.6]], [[0.3, 0.9], [0.4, 0.8]])
    review = check(stated, sentence)
    assert [change.proposal for change in review.repair] == [proposal]
    assert "the set of P(xray | lung=yes): yes in [0.1, 0.3]" in str(review)
    assert check(stated, proposal or "").consistent


def test_the_repair_moves_one_number_rather_than_two(net):
    review = check(net, [f"{A} >= 0.5", f"{A} <= 0.2", f"{A} in [0.5, 0.6]"])
    assert [change.proposal for change in review.repair] == [f"{A} <= 0.5"]


def test_assess_raises_a_conflict_with_earlier_sentences_in_another_scale(net):
    earlier = cn.assess(net, [f"{A} is rare", f"{B} >= 0.3"], scale={"rare": (0, 0.25)})
    earlier.constrain(net.p("xray", "yes", {"lung": "no"}) >= 0.4)
    with pytest.raises(cn.ConflictError, match=r"(?s)is rare.*lung raises xray.*to repair") as e:
        cn.assess(earlier, "lung raises xray")
    assert len(e.value.constraints) == 3
    alternatives = check(earlier, "lung raises xray").conflicts[0].alternatives
    assert alternatives[0].proposal == f"{A} is between 0 and 0.4"


def test_repeats_and_consequences_add_nothing(net):
    lines = [f"{A} >= 0.9", f"{B} <= 0.2", "lung raises xray", f"{A} >= 90%", f"{B} = {B}"]
    review = check(net, [*lines, "P(smoke=yes) >= 1e-12", "P(age=old) <= 1"])
    assert [sentence.line for sentence in review.redundant] == [3, 4, 5, 7]


def test_rows_of_which_nothing_follows_are_vacuous(net):
    review = check(
        net, ["P(lung=yes | *) <= 0.5", "P(result=win) >= P(result=draw)", f"{A} <= 0.1"]
    )
    assert review.vacuous[:2] == ("P(smoke)", "P(xray | lung=no)")
    assert len(review.vacuous) == 6
    assert review.to_frame().loc["P(result=draw)"].tolist() == [0, 0.5]


def test_a_planted_conflict_is_found_among_many_sentences():
    lines = large_file(600, 3, seed=0)
    planted, line = plant_conflict(lines, seed=0)
    review = check(cn.CredalNetwork(), planted)
    assert line in [sentence.line for sentence in review.conflicts[0].sentences]
    assert check(cn.CredalNetwork(), applied(planted, review.repair)).consistent


def test_more_conflicts_than_are_listed_are_all_repaired():
    net = cn.CredalNetwork({f"x{i}": ["a", "b"] for i in range(25)})
    review = check(net, [f"P({name}={state}) >= 0.6" for name in net.variables for state in "ab"])
    assert (len(review.conflicts), len(review.repair)) == (20, 25)


@pytest.mark.parametrize(
    "lines",
    [
        ["P(c=1 | a=high, b=yes) >= 1.01 * P(c=1 | *)", "P(c=1 | a=low, b=no) >= 0.2"],
        ["P(c=1 | *) <= 2 * P(a=low)", "P(a=low) + P(c=2 | *) <= P(c=2 | *)", "P(c=1 | *) = 1"],
        ["a raises c by at least 1e-6", "a lowers c"],
        [
            "P(c=3 | a=low, b=no) = 0",
            "P(a=low) = 1e-06",
            "P(c=3 | a=*, b=no) / P(a=low or medium) in [4e-06, 0.44]",
            "P(c=2 | a=low, b=*) is certain",
            "P(c=2 | a=low, b=no) >= 3 * P(a=low or medium)",
            "P(c=2 | a=low, b=no) / P(c=1 | a=high, b=yes) in [0, 3.96]",
        ],
    ],
)
def test_degenerate_ratios_and_margins_are_repaired(lines):
    states = {"a": ["low", "medium", "high"], "b": ["no", "yes"], "c": [1, 2, 3]}
    net = cn.CredalNetwork(states, {"c": ["a", "b"]})
    assert check(net, applied(lines, check(net, lines).repair)).consistent


def rare(*sentences):
    return check(cn.CredalNetwork(), ["variables a, b, c: f, ok", *sentences])


@pytest.mark.parametrize("power", [2, 8, 13, 20])
def test_a_repair_of_rare_events_is_as_small_as_that_of_common_ones(power):
    low, high, double = (f"{digit * 10.0**-power:.3g}" for digit in (3, 1, 2))
    bounds = f"P(a=f) >= {low}", f"P(b=f) <= {high}"
    review = rare(*bounds, "P(a=f) <= 2 * P(b=f)", "P(c=f) >= P(a=f)")
    assert [change.proposal for change in review.conflicts[0].alternatives] == [
        f"P(a=f) >= {double}",
        f"P(b=f) <= {1.5 * 10.0**-power:.3g}",
        "P(a=f) <= 3 * P(b=f)",
    ]
    assert [change.proposal for change in review.repair] == [f"P(b=f) <= {1.5 * 10.0**-power:.3g}"]


def test_a_tiny_limit_is_neither_idle_nor_vacuous():
    needed = ["P(a=f) in [1e-15, 1e-14]", "P(a=f) <= 5e-15", "P(b=f) >= 1e-15"]
    review = rare(*needed, "P(a=f) <= 6e-15")
    assert [sentence.text for sentence in review.redundant] == ["P(a=f) <= 6e-15"]
    assert review.vacuous == ("P(c)",)
    assert review.to_dict()["intervals"][0] == {"entry": "P(a=f)", "lower": 1e-15, "upper": 5e-15}
