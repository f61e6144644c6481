"""Sentences about any event, held to plain arithmetic on the joint distribution."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.elicitation import JudgementError, check
from credalnet.elicitation.language.documents import compile_lines
from credalnet.elicitation.language.wording import sentence_for
from credalnet.io import read_judgements
from credalnet.model.events import Chance
from credalnet.model.expressions import key_of

STATES = {"a": ["yes", "no"], "not": ["x", "not", "a"], "c d": ["or", "no"]}
NET = cn.CredalNetwork(STATES, {"not": ["a"], "c d": ["a", "not"]})
AXES = dict(zip(STATES, np.indices((2, 3, 2)), strict=True))
CLINIC = cn.assess(
    cn.CredalNetwork(),
    "variables smoke, lung, xray: yes, no\nvariable age: young, middle, old\n"
    "smoke, age -> lung -> xray",
)


def random_event(random, depth):
    """Return the text of an event, and where in the joint distribution it holds."""
    kind = random.choice(["=", "=", "!=", "not", "and", "or", ","][: 7 if depth else 3])
    if kind in ("=", "!="):
        name = random.choice(list(STATES))
        chosen = random.sample(range(len(STATES[name])), random.randint(1, len(STATES[name]) - 1))
        names = [name, *(STATES[name][at] for at in chosen)]
        first, *states = (f'"{each}"' if each in ("c d", "or") else each for each in names)
        return f"{first}{kind}{' or '.join(states)}", np.isin(AXES[name], chosen) == (kind == "=")
    (left, holds), (right, too) = (random_event(random, depth - 1) for _ in range(2))
    if kind == "not":
        return f"not ({left})", ~holds
    return f"({left} {kind} {right})", holds | too if kind == "or" else holds & too


def truth(event):
    if event.kind == "is":
        return np.isin(np.array(STATES[event.variable])[AXES[event.variable]], event.states)
    parts = np.array([truth(part) for part in event.parts], bool).reshape(-1, 2, 3, 2)
    return {"and": parts.all(0), "or": parts.any(0), "not": ~parts.any(0)}[event.kind]


def holds(statement, tables, joint):
    total = 0.0
    for term, weight in statement.quantity.terms.items():
        if isinstance(term, Chance):
            value = (
                joint[truth(term.event) & truth(term.given)].sum() / joint[truth(term.given)].sum()
            )
            total += weight * (value / (1 - value) if term.is_odds else value)
        else:
            total += weight * tables[term.variable].flat[term.position]
    return statement.lower <= total <= statement.upper


def keys(network):
    return set(map(key_of, network.statements))


@given(st.randoms(use_true_random=False))
@settings(max_examples=80)
def test_a_sentence_on_events_means_what_arithmetic_says(random):
    rng = np.random.default_rng(random.randrange(1000))
    shapes = {"a": (2,), "not": (2, 3), "c d": (2, 3, 2)}
    tables = {name: rng.dirichlet(np.ones(s[-1]), s[:-1]) for name, s in shapes.items()}
    joint = np.einsum("a,ab,abc->abc", *tables.values())
    operator, texts, values = random.choice(["P", "odds"]), [], []
    while len(texts) < 2:
        (event, happens), (condition, known) = random_event(random, 2), random_event(random, 2)
        if not ((happens & known).any() and (~happens & known).any()):
            event, happens, condition, known = "a=yes", AXES["a"] == 0, "not=x", AXES["not"] == 0
        value = joint[happens & known].sum() / joint[known].sum()
        texts.append(f"{operator}({event} | {condition})")
        values.append(value if operator == "P" else value / (1 - value))
    (x, y), (p, q) = texts, values
    for text, expected in {
        f"{x} is 1 in 4 to 0.7": 0.25 <= p <= 0.7,
        f"{x} / {y} in [0.6, 1.9]": 0.6 <= p / q <= 1.9,
        f"{x} + 0.1 >= {y}": p + 0.1 >= q,
    }.items():
        statements = compile_lines(NET, text, "default", None).constraints
        assert all(holds(each, tables, joint) for each in statements) == expected
        written = [sentence_for(NET.system(), each) for each in statements if each.quantity.terms]
        again = compile_lines(NET, written, "default", None).constraints
        assert all(holds(each, tables, joint) for each in again) == expected


@pytest.mark.parametrize(
    ("short", "long"),
    [
        (
            "P(lung=yes | smoke=*) <= 0.3",
            "P(lung=yes | smoke=yes) <= 0.3\nP(lung=yes | smoke=no) <= 0.3",
        ),
        (
            "P(lung=yes | xray=yes, age=old, *) = 0.3",
            "P(lung=yes | xray=yes, age=old, smoke=*) = 0.3",
        ),
        ("P(lung=yes and xray=no) is likely", "P(lung=yes, xray=no) in [0.66, 0.9]"),
        ("P(not lung=no | smoke=no, age=old) = 0.3", "P(lung=yes | smoke=no, age=old) = 0.3"),
        ("P(age!=old, age!=young) = 0.3", "P(age=middle) = 0.3"),
        ("P(age=old or age=young) = 0.3", "P(age!=middle) = 0.3"),
        (
            "odds(lung=yes) is 2 to 3 times odds(smoke=no)",
            "odds(lung=yes) / odds(smoke=no) in [2, 3]",
        ),
        ("odds(smoke=yes) >= 3", "P(smoke=yes) >= 3 * P(smoke=no)"),
        ("P(lung=yes | xray=yes) is ?", ""),
    ],
)
def test_two_ways_to_say_the_same(short, long):
    assert keys(cn.assess(CLINIC, short)) == keys(cn.assess(CLINIC, long))


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("P(lung=yes, xray=yes or smoke=yes) = 0", 22, "add brackets"),
        ("P(lung=yes | not smoke=*) = 0", 18, "only after the bar"),
        ("P(lung=*) = 0", 3, "only after the bar"),
        ("P(lung=yes, xray=yes | *) = 0", 24, "of one variable"),
        ("P(lung=yes | lung=*) = 0", 14, "named twice"),
        ("P(lung=yes | xray=yes, not xray=yes) = 0", 1, "can never hold"),
        ("P(lung=yes | (xray=yes)) is 30", 29, "did you mean 30%"),
        ("odds(lung=yes) is 1 to 3", 19, "write odds as 1/3"),
        ("odds(lung=yes) is likely", 19, "give odds in numbers"),
        (f"P({'not ' * 30}lung=yes) = 0", 85, "nested at most 20"),
    ],
)
def test_what_is_unclear_is_refused(text, column, message):
    with pytest.raises(JudgementError, match=re.escape(message)) as caught:
        cn.assess(CLINIC, text)
    assert caught.value.column == column


SENTENCES = [
    "P(lung=yes | xray=yes) is likely",
    "P(lung=yes or not (smoke=no, age=young or old)) >= 1 in 20",
    "odds(lung=yes | smoke=yes, *) / odds(lung=yes | smoke=no, *) in [2, 3]",
]


@pytest.mark.parametrize("suffix", [".credal", ".json"])
def test_sentences_are_saved_and_follow_edits(tmp_path, suffix):
    net = cn.assess(CLINIC, SENTENCES)
    net.constrain(net.odds(net.event("xray", "yes") & ~net.event("age", ["old", "young"])) <= 7)
    cn.write(net, tmp_path / f"net{suffix}")
    copy = cn.read(tmp_path / f"net{suffix}")
    assert keys(copy) == keys(net)
    copy.rename("lung", "lung cancer")
    copy.rename_state("age", "old", "70+")
    texts = list(dict.fromkeys(each.source.text for each in copy.statements if each.source))
    assert texts[:3] == [
        s.replace("lung", '"lung cancer"').replace("old", "70+") for s in SENTENCES
    ]


@pytest.mark.parametrize("edit", ["add_arc", "remove_arc"])
def test_a_file_says_the_same_after_an_edit_of_the_arcs(tmp_path, edit):
    net = cn.assess(
        CLINIC, [*SENTENCES[:2], "odds(xray=yes | lung=yes) >= 2 * odds(xray=yes | lung=no)"]
    )
    getattr(net, edit)(*{"add_arc": ("age", "xray"), "remove_arc": ("age", "lung")}[edit])
    cn.write(net, tmp_path / "net.credal")
    assert keys(cn.read(tmp_path / "net.credal")) == keys(net)


def test_a_sheet_takes_events_and_leaves_the_unanswered_open(tmp_path):
    (path := tmp_path / "sheet.csv").write_text(
        "statement;answer;lower;upper\nP(lung=yes | (xray=yes or smoke=yes));1 in 20\n"
        "odds(lung=yes | smoke=yes) / odds(lung=yes | smoke=no);;2;3\n"
        "P(not (lung=yes, xray=no))\nP(lung=yes) / P(xray=yes)\n"
    )
    said = [
        "P(lung=yes | xray=yes or smoke=yes) = 0.05",
        "odds(lung=yes | smoke=yes) / odds(lung=yes | smoke=no) in [2, 3]",
    ]
    assert keys(cn.assess(CLINIC, read_judgements(path))) == keys(cn.assess(CLINIC, said))


@pytest.mark.parametrize(
    ("subject", "meaning"),
    [
        ("lung=yes | smoke=yes", "an average over 'age'"),
        ("lung=yes | age=old or young, *", "an average over several rows"),
        ("lung=yes | xray=yes", "against the arc from 'lung' to 'xray'"),
        ("xray=yes | smoke=yes", "given 'smoke', on which the table of 'xray' is silent"),
        ("lung=yes, xray=no", "a joint probability"),
    ],
)
def test_check_says_how_a_sentence_was_read(subject, meaning):
    review = check(CLINIC, ["P(smoke=yes) is likely", f"P({subject}) <= 20%"], time_limit=0)
    (reading,) = review.readings
    assert reading.sentence.line == 2 and reading.meaning.startswith(meaning)
    assert str(reading) in str(review)
