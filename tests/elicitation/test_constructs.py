"""Gates, noisy causes, parameters and time in the judgement language."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.elicitation import JudgementError, check, combine
from credalnet.elicitation.editing import answered
from credalnet.elicitation.language.wording import as_text, statement_lines
from credalnet.elicitation.questionnaire import blank_form
from tests.model.constructs.support import bounds, sketch

GRAPH = "variables top, a, b, c: fail, ok\nparameter rate: 20% to 70%\n"


def read(text):
    return cn.assess(cn.CredalNetwork(), text)


@pytest.mark.parametrize(
    ("rule", "fires"),
    [
        ("if any of a=fail, b=fail, c=fail", [1, 1, 1, 1, 1, 1, 1, 0]),
        ("IF ALL OF A = Fail, b=ok", [0, 1, 0, 0]),
        ("if at least 2 of a=fail, b=fail, c=fail", [1, 1, 1, 0, 1, 0, 0, 0]),
        ("if an odd number of a=fail, b=fail  # one of them", [0, 1, 1, 0]),
        ("unless a=fail", [0, 1]),
        ("if any of a=fail or ok", [1, 1]),
    ],
)
def test_gates(rule, fires):
    net = read(f"top=fail {rule}\n{GRAPH}a -> top")
    assert net.table("top")[..., 0].ravel().tolist() == fires
    assert as_text(cn.assess(net, f"top=fail {rule}")) == as_text(net)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("P(a=fail) = rate", (0.2, 0.7)),
        ("P(a=fail) is Rate.", (0.2, 0.7)),
        ("P(a=fail) = 1-rate/2", (0.65, 0.9)),
        ("P(a=ok) = 2*rate", (0, 0.6)),
        ("P(a=fail) <= rate\nrate is at most 50%", (0, 0.5)),
        ('P(a=fail) = rate + "the rest"\nparameter "the rest": 0.1\n0.5 <= rate', (0.6, 0.8)),
    ],
)
def test_parameters(sentence, expected):
    net = read(GRAPH + sentence)
    assert np.array(net.intervals("a"))[:, 0] == pytest.approx(expected)
    assert len(net.expanded().snapshot().shared) == ("<= rate\n" not in sentence)


def test_noisy_causes():
    net = read(
        """variables a, b, e: yes, no
        e=yes is caused by a=yes, b=yes
        P(a=yes) in [0.2, 0.3]
        P(b=yes) = 0.1
        strength(e=yes | a=yes) is 60-80%
        Strength(e=no given b=yes) is between 0.5 and 0.7
        leak(e=yes) is 1% to 5%"""
    )
    assert bounds(net, {"e": "yes"}) == pytest.approx((0.154936, 0.3141))


STEP = """variables was, is: up, down
was -> is
P(was=up) = 1
P(is=up | was=up) is 50% to 100%
P(is=up | was=down) = 1
unroll 2 KIND steps: is follows was"""


@pytest.mark.parametrize(("kind", "least"), [("stationary", 0.75), ("drifting", 0.5)])
def test_unrolling(kind, least):
    text = STEP.replace("KIND", kind)
    review = check(cn.CredalNetwork(), text)
    assert len(review.intervals()) == 6
    for net in (read(text), read(as_text(read(text))), review.network):
        assert bounds(net, {"is[2]": "up"}) == pytest.approx((least, 1), abs=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("top=ok if any of a=fail", "column 5: a rule brings about a variable's first state"),
        ("top if any of a=fail", "expected a state of 'top'"),
        ("top=fail if any of a, b", "expected a state of 'a'"),
        ("top=fail if any of a=fail b=fail", "',' before the next input"),
        ("top=fail if any of a=fail, a=ok", "column 28: 'a' is named twice"),
        ("top=fail if any of a=broken", "'a' has no state 'broken'"),
        ("top=fail if any of d=fail", "declare 'd'"),
        ("top=fail if at least 3 of a=fail, b=fail", "at least 3 of 2"),
        ("top=fail unless a=ok\na=fail unless top=ok", "line 4, .*cycle"),
        ("top=fail unless a=ok\ntop=fail unless b=ok", "another rule"),
        ("top=fail unless a=ok\nb -> top", "no arc from 'b' to 'top'"),
        ("top=fail unless a=ok\na=fail raises top=fail", "'top' is a gate"),
        ("top=fail is caused by a=fail\nstrength(top=fail | a=ok) = 0", "a=ok is not a cause"),
        ("top=fail is caused by a=fail\nstrength(top=fail) = 0", "one state of one cause"),
        ("top=fail is caused by a=fail\nleak(top=fail) is 20", "did you mean 20%"),
        ("leak(top=fail) = 0", "needs a line with 'is caused by'"),
        ("parameter other: likely", "given in numbers"),
        ("parameter other: 2 to 3", "0 <= lower <= upper <= 1"),
        ("parameter rate: 0.3 to 0.4", "has a range already"),
        ("P(a=fail) = rat", "a parameter or P"),
        ("P(a=fail) = rate * rate", "cannot be multiplied"),
        ("unroll 5 steps: a follows b", "say 'stationary steps'"),
        ("a -> b\nunroll 5 drifting steps: a follows b", "line 4, .*can have no parents"),
    ],
)
def test_faulty_lines(text, message):
    with pytest.raises(JudgementError, match=message):
        read(GRAPH + text)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from(["credal", "json", "statements"]))
def test_any_network_is_read_back(tmp_path_factory, seed, form):
    net = sketch(seed).network
    net.rename("q", ["P", "a b", "1st", "x-y"][seed % 4])
    if form == "statements":
        again = cn.assess(net.without_statements(), statement_lines(net))
    else:
        cn.write(net, path := tmp_path_factory.mktemp("files") / f"model.{form}")
        again = cn.read(path)
    ours, theirs = net.expanded().snapshot(), again.expanded().snapshot()
    np.testing.assert_allclose([theirs.lower, theirs.upper], [ours.lower, ours.upper], atol=1e-15)
    assert {frozenset(b.rows) for b in theirs.shared} == {frozenset(b.rows) for b in ours.shared}


def test_a_conflict_through_a_parameter_is_repaired():
    review = check(
        read(GRAPH),
        ["P(a=fail) = rate", "P(b=fail) = rate", "P(a=fail) >= 0.5", "P(b=fail) <= 0.4"],
    )
    assert len(review.conflicts[0].sentences) == 4
    assert review.network.parameters["rate"][0] >= 0.4


def test_the_questions_are_about_strengths_and_parameters():
    net = read(
        GRAPH + "top=fail is caused by a=fail, b=fail\nc=fail unless top=fail\nP(a=fail) = rate"
    )
    lines = [line.statement for line in blank_form(net)]
    assert [line for line in lines if line.endswith("is ?")] == [
        "strength(top=fail | a=fail) is ?",
        "strength(top=fail | b=fail) is ?",
        "leak(top=fail) is ?",
        "P(b=fail) is ?",
        "rate is ?",
    ]
    filled = read([answered(line, "0.5") if line.endswith("is ?") else line for line in lines])
    assert bounds(filled, {"c": "fail"}) == pytest.approx((0.5 * 0.75**2,) * 2)


def test_experts_agree_on_rules_and_differ_on_numbers():
    one = read(GRAPH + "top=fail is caused by a=fail, b=fail\nleak(top=fail) is 10-30%")
    other = read(
        GRAPH + "top=fail is caused by b=fail, a=fail\nleak(top=fail) is 20-40%\nrate <= 0.5"
    )
    both, either = (combine({"one": one, "other": other}, how) for how in ("conjunction", "hull"))
    assert both.strengths("top")["leak(top=fail)"] == pytest.approx((0.2, 0.3))
    assert either.strengths("top")["leak(top=fail)"] == pytest.approx((0.1, 0.4))
    assert (both.parameters["rate"], either.parameters["rate"]) == ((0.2, 0.5), (0.2, 0.7))
    with pytest.raises(cn.ModelError, match="differ on the rule of 'top'"):
        combine({"one": one, "other": read(GRAPH + "a, b -> top")})


@pytest.mark.parametrize("name", ["effect", "influence", "synergy", "raises", "Reduces"])
def test_a_parameter_may_be_named_as_a_word_of_the_language(name):
    net = cn.CredalNetwork({"a": ["yes", "no"]})
    net.constrain(net.add_parameter(name) <= 0.25)
    assert cn.assess(cn.CredalNetwork(), as_text(net)).parameters == {name: (0, 0.25)}


def test_equations_that_settle_every_row_give_a_precise_network():
    graph = cn.CredalNetwork({"a": ["x", "y", "z"], "b": ["x", "y"]})
    for share in range(1, 50):
        lines = [f"P(a=x) = {share}%", "P(a=y) = 0.49", f"P(b=x) = {share}%"]
        assert cn.assess(graph, lines).is_precise
