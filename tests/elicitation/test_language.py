import pickle
import re
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.elicitation import JudgementError, check
from credalnet.elicitation.language.scanner import quote
from credalnet.model.expressions import key_of
from tests.elicitation.support import GRAPH, garbage

A, B = "P(xray=yes | lung=yes)", "P(xray=yes | lung=no)"


@pytest.fixture(scope="module")
def net():
    return cn.assess(cn.CredalNetwork(), GRAPH)


def first_entry(net, name="xray"):
    return [float(bound.flat[0]) for bound in net.intervals(name)]


RANGES = {
    f"{A} in [0.4, 0.6]": (0.4, 0.6),
    f"{A} in [0,1]": (0, 1),
    f"{A} in [0,0.5]": (0, 0.5),
    f"{A} in [0,4; 0,6]": (0.4, 0.6),
    f"{A} ∈ [.4, 60 %]": (0.4, 0.6),
    f"0.9 <= {A} <= 99%": (0.9, 0.99),
    f"99 percent ≥ {A} ≥ 9e-1": (0.9, 0.99),
    f"{A} = 1/4": (0.25, 0.25),
    f"{A} == 0,25": (0.25, 0.25),
    f"{A} > 0.5": (0.5, 1),
    f"{A} is 10-20%": (0.1, 0.2),
    f"{A} is 1 – 5%": (0.01, 0.05),
    f"{A} is 0.1 to 0.2": (0.1, 0.2),
    f"{A} is between 10% and 1/3": (0.1, 1 / 3),
    f"{A} is 30 ± 5%": (0.25, 0.35),
    f"{A} is 0.3 +/- 0.05": (0.25, 0.35),
    f"{A} is at most 5%": (0, 0.05),
    f"{A} is <5%": (0, 0.05),
    f"{A} is ≥ 0.5.": (0.5, 1),
    f"{A} is very likely.  # with a full stop": (0.9, 0.99),
    f"-{A} >= -0.3": (0, 0.3),
    f"{A} is very likely": (0.9, 0.99),
    f"  {A}  IS  Very   Likely  # says the radiologist": (0.9, 0.99),
    f"{A} is at least likely": (0.66, 1),
    f"{A} is unlikely to likely": (0.1, 0.9),
    f"{A} is about as likely as not": (0.33, 0.66),
    f"{A} is more likely than not": (0.5, 1),
    f"{A} is ?": (0, 1),
    f"scale: IPCC\n{A} is very likely": (0.9, 1),
    f"word rare: at most 2%\nscale: ipcc\n{A} is rare": (0, 0.02),
    f"word 1 in ten: 10%\n{A} is 1 in ten": (0.1, 0.1),
    "p(XRAY=Yes given Lung=YES) <= 0.3": (0, 0.3),
    "Pr(xray != no | *) <= 0.3": (0, 0.3),
    "P(xray=no | lung=*) <= 0.3": (0.7, 1),
    f"1 - {A} >= 2 * (0.1 + {A} / 2)": (0, 0.4),
    f"{A} / 2 / 4 <= 0.05": (0, 0.4),
    f"0.3 * {A} >= 0.1 * {A} + 0.2 * {A}": (0, 1),
    f"-{A} >= -0.2": (0, 0.2),
    f"{A} <= 1 in 20": (0, 0.05),
    f"1 in 20 <= {A} <= 75 per 1,000": (0.05, 0.075),
    f"{A} is 2,5 per thousand to 5‰": (0.0025, 0.005),
    f"{A} is 0.5 to 2 per 100 000": (5e-6, 2e-5),
    f"{A} is 1 in 2.5 million": (4e-7, 4e-7),
    f"{A} is between 1 in a hundred and 1 in a thousand": (0.001, 0.01),
    f"{A} is 1 in 10-20": (0.05, 0.1),
    f"{A} is 5 ± 2 per 1000": (0.003, 0.007),
    f"{A} = 1/10,000": (1e-4, 1e-4),
    f"{A} = 1 to 2 per cent": (0.01, 0.02),
    f"{A} in [1/10,000,1/1,000]": (1e-4, 1e-3),
    f"{A} in [1 in 1,000, 1 in 100]": (0.001, 0.01),
    f"{A} in [1,5 per 100; 2 per 100]": (0.015, 0.02),
    f"{A} in [1/20,100%]": (0.05, 1),
    f"{A} in [1/10,200/1000]": (0.1, 0.2),
    f"{A} * 2 in 1 to 1.5": (0.5, 0.75),
    f"{A} is 0.01 within a factor of 4": (0.0025, 0.04),
    f"{A} = 1 in 1,000, to within a factor of 2": (0.0005, 0.002),
    f"{A} is within a factor of 3 of 60%": (0.2, 1),
    f"word rare: 1/100 within a factor of 2\n{A} is rare": (0.005, 0.02),
}
BESIDE_B = {
    f"{A} >= 2 * {B}": (0.2, 1),
    f"{A} <= 2{B}": (0, 0.4),
    f"{B} * 2 <= {A}": (0.2, 1),
    f"{A} = {B}": (0.1, 0.2),
    f"{A} = 3 × {B}": (0.3, 0.6),
    f"{A} >= {B} + 5%": (0.15, 1),
    f"{A} + {B} <= 0.5": (0, 0.4),
    f"{A} - {B} in [-0.05, 0.1]": (0.05, 0.3),
    f"{A} / {B} >= 3": (0.3, 1),
    f"2 <= 2 * {A} / {B} <= 3": (0.1, 0.3),
    f"{A} / ({A} + {B}) in [0.5, 0.75]": (0.1, 0.6),
    f"{B} <= {A} <= 0.5": (0.1, 0.5),
    f"{A} is more likely than {B}": (0.1, 1),
    f"{A} is at most as likely as {B}": (0, 0.2),
    f"{A} is as likely as {B}": (0.1, 0.2),
    f"{A} is half as likely as {B}": (0.05, 0.1),
    f"{A} is at least twice as likely as {B}": (0.2, 1),
    f"{A} is 2 to 3 times as likely as {B}": (0.2, 0.6),
    "lung raises xray": (0.1, 1),
    "lung=no raises xray": (0, 0.2),
    "lung lowers xray=no by at least 30%": (0.4, 1),
    "lung has no effect on xray": (0.1, 0.2),
    "lung ? xray": (0, 1),
    "lung raises xray by at least 1 in 4": (0.35, 1),
    f"{A} is within a factor of 2 of {B}": (0.05, 0.4),
    f"{A} / {B} is 1 within a factor of 2": (0.05, 0.4),
    f"{A} / {B} in [1/2,100]": (0.05, 1),
}


@pytest.mark.parametrize(("text", "expected"), [*RANGES.items(), *BESIDE_B.items()])
def test_a_sentence_means_what_it_says(net, text, expected):
    before = [f"{B} in [0.1, 0.2]"] if text in BESIDE_B else []
    assert first_entry(cn.assess(net, [*before, text])) == pytest.approx(expected)


def test_a_scale_can_be_chosen_or_given(net):
    assert first_entry(cn.assess(net, f"{A} is unlikely", scale="ipcc")) == [0, 0.33]
    own = {"Quite  Sure": (0.7, 0.8)}
    assert first_entry(cn.assess(net, f"{A} is quite sure", scale=own)) == [0.7, 0.8]
    for scale in ["ipc", {"sure": (0.9, 0.1)}, {"sure": 0.9}]:
        with pytest.raises(cn.ModelError, match="scale"):
            cn.assess(net, [], scale=scale)


def test_each_constraint_remembers_its_sentence_and_the_network_is_unchanged(net):
    new = cn.assess(net, "# heading\n\n  smoke raises lung  # surely\n", expert="physician")
    sources = {constraint.source for constraint in new.statements}
    assert [(s.text, s.line, s.expert) for s in sources] == [("smoke raises lung", 3, "physician")]
    assert (len(new.statements), len(net.statements)) == (3, 0)


def test_a_wildcard_takes_the_same_state_on_both_sides(net):
    def written(text):
        return [(c.terms, c.lower, c.upper) for c in cn.assess(net, text).statements]

    pattern = "P(lung=yes | smoke=yes, {0}) >= P(lung=yes | {0}, smoke=no)"
    each = [pattern.format(f"age={age}") for age in net.states("age")]
    assert written(pattern.format("*")) == written(pattern.format("age=*")) == written(each)


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("P(e=yes | a=yes, all other causes absent) = 0", "P(e=yes | a=yes, b=none, c=0) = 0"),
        ("P(e=yes | b=*, no other cause) = 0", "P(e=yes | a=no, c=0, *) = 0"),
        ("P(e=yes | all causes absent) = 0", "P(e=yes | a=no, b=none, c=0) = 0"),
        ("a, b, and c raise e", "a raises e\nb raises e\nc raises e"),
        ("a=no and c each lower e when b=mild", "a raises e if b=mild\nc lowers e if b=mild"),
        ("a raises c and e", "a raises c\na raises e"),
        ("a, b have no effect on e", "a has no effect on e\nb has no effect on e"),
        (
            "a and c raise e when all other causes are absent",
            "a raises e when b=none, c=0\nc raises e when a=no, b=none",
        ),
    ],
)
def test_a_short_form_says_what_the_long_one_does(short, long):
    states = {
        "a": ["yes", "no"],
        "b": ["mild", "none", "severe"],
        "c": ["0", "1"],
        "e": ["yes", "no"],
    }
    net = cn.CredalNetwork(states, {"c": ["a"], "e": ["a", "b", "c"]})
    said = [set(map(key_of, cn.assess(net, text).statements)) for text in (short, long)]
    assert said[0] == said[1]


def allows(network, name, table):
    values = np.ravel(table)
    return all(
        c.lower - 1e-12
        <= sum(w * values[e.position] for e, w in c.terms.items())
        <= c.upper + 1e-12
        for c in network.statements
    )


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("a raises c", lambda tail: np.diff(tail, axis=0) >= 0),
        ("b lowers c", lambda tail: np.diff(tail, axis=1) <= 0),
        ("a=low raises c when b=no", lambda tail: np.diff(tail[:, 0], axis=0) <= 0),
        ("b raises c by at least 0.05 when a=high", lambda t: np.diff(t[2], axis=0) >= 0.05),
        (
            "a and b have a positive synergy on c",
            lambda t: np.diff(np.diff(t, axis=0), axis=1) >= 0,
        ),
        (
            "b and a have a negative synergy on c",
            lambda t: np.diff(np.diff(t, axis=0), axis=1) <= 0,
        ),
    ],
)
def test_qualitative_sentences_are_stochastic_dominance(text, holds):
    states = {"a": ["high", "low", "medium"], "b": ["yes", "no"], "c": ["10", "2", "3"]}
    network = cn.assess(cn.CredalNetwork(states, {"c": ["a", "b"]}), text)
    rng, verdicts = np.random.default_rng(0), set()
    for _ in range(600):
        table = rng.dirichlet(np.ones(3), (3, 2))
        rising = table[[1, 2, 0]][:, ::-1][..., [1, 2, 0]]
        expected = bool(holds(rising[..., ::-1].cumsum(axis=-1)[..., :2]).all())
        assert allows(network, "c", table) == expected
        verdicts.add(expected)
    assert verdicts == {True, False}


def test_several_states_add_up(net):
    new = cn.assess(net, ["P(result=win or draw) <= 0.3", "P(result=win) >= P(result=draw)"])
    assert new.intervals("result")[1] == pytest.approx([0.3, 0.15, 1])


@given(
    st.lists(st.text(st.characters(exclude_characters="\r\n")), min_size=4, max_size=4, unique=True)
)
@settings(max_examples=150)
def test_any_name_can_be_quoted(names):
    parent, child, first, second = map(quote, names)
    text = [
        f"variables {parent}, {child}: {first}, {second}",
        f"{parent} -> {child}",
        f"P({child}={first} | {parent}={second}) <= 0.25 # {first}",
        f"{parent}={second} raises {child}={first}",
    ]
    network = cn.assess(cn.CredalNetwork(), text)
    assert network.intervals(names[1])[1][:, 0].tolist() == [0.25, 0.25]


def test_names_as_people_type_them():
    net = cn.CredalNetwork({"Âge, en années": ["<5", "5-10", "très vieux"], "P": ["Crohn's", "or"]})
    new = cn.assess(
        net,
        [
            'P("Âge, en années"=<5) <= 0.1',
            "P(“A\u0302ge, en anne\u0301es” = 'très vieux') <= 0.2",
            "P(P=Crohn's) <= 0.3",
        ],
    )
    assert new.intervals("Âge, en années")[1].tolist() == [0.1, 1, 0.2]
    assert new.intervals("P")[1].tolist() == [0.3, 1]


REFUSALS = [
    ("P(xray | lung) = 0", 8, "as in xray=yes"),
    ("P(xray=yes | lung) = 0", 18, "as in lung=yes"),
    ("P(xray=yes | lung=yes, lung=no) = 0", 24, "given twice"),
    ("P(smok=yes) = 0", 3, "did you mean 'smoke'"),
    ("P(smoke=maybe) = 0", 9, "choose from 'yes', 'no'"),
    ("P(smoke=yes = 0", 13, "expected '|' or ')'"),
    ('P("smoke=yes) = 0', 3, "never closed"),
    ("P(smoke=yes)", 13, "found nothing more"),
    ("P(smoke=yes) >= 40", 17, "did you mean 40%"),
    ("P(smoke=yes) in [40, 60]", 17, "did you mean 40%"),
    ("P(smoke=yes) in [0.6, 0.4]", 17, "runs backwards"),
    ("P(smoke=yes) is 0.1-20%", 17, "is this 0.1% or 10%"),
    ("P(smoke=yes) is very likley", 17, "did you mean 'very likely'"),
    ("P(smoke=yes) >= 0.3 ?", 21, "expected the end of the line"),
    ("P(smoke=yes) * P(smoke=no) >= 0.1", 16, "cannot be multiplied"),
    ("P(smoke=yes) / 0 >= 0.1", 16, "divides by zero"),
    ("P(smoke=yes) <= 1e999", 17, "at most 1e+09"),
    ("1,000 * P(smoke=yes) <= 1", 1, "ambiguous"),
    ("P(smoke=yes) is 1,500 per 100,000", 17, "1,500 is ambiguous; write 1500 or 1.5"),
    ("P(smoke=yes) is 1 in 10.000", 22, "write 10000 or 10"),
    ("P(smoke=yes) is 1 in 1,00,000", 23, "three digits"),
    ("P(smoke=yes) = 1/2,5", 19, "three digits"),
    ("P(smoke=yes) is 0.1 within a factor of 0.5", 40, "at least 1"),
    ("P(smoke=yes) is 20 within a factor of 2", 17, "between 0 and 1"),
    ("P(lung=yes | smoke=yes, all other causes absent) = 0", 25, "that 'age' is absent"),
    ("smoke and lung raise xray", 1, "'smoke' is not a parent"),
    ("P(smoke=yes) / P(smoke=no) + 1 >= 2", 1, "stand alone"),
    ("P(smoke=yes) / P(smoke=no) >= P(age=old)", 31, "only with a number"),
    ("P(smoke=yes) / (0.5 - P(smoke=no)) >= 1", 16, "minus sign"),
    ("P(smoke=yes) >= P(smoke=yes) + 0.1", 1, "can never hold"),
    ("(" * 30 + "P(smoke=yes)" + ")" * 30 + " = 1", 21, "nested at most 20"),
    ("smoke raises xray", 1, "its parents are 'lung'"),
    ("smoke causes lung", 7, "expected 'raises'"),
    ("result raises mood", 1, "write result=win or result=loss"),
    ("result=draw raises mood", 1, "write result=win or result=loss"),
    ("smoke raises lung when smoke=yes", 19, "named twice"),
    ("Smokers get ill", 1, "expected a sentence such as"),
    ("wealth: low, high", 1, "variable NAME: STATE"),
    ("variable smoke: a, b", 10, "already has the states"),
    ("variable x: a, a", 13, "twice"),
    ("variable blood pressure: a, b", 16, "needs quotes"),
    ("smoke -> xray", 10, "no arc from 'smoke' to 'xray'"),
    ("smoke -> wealth", 10, "declare 'wealth'"),
    ("scale: nato", 8, "'default', 'ipcc'"),
    ("word rare: 2 to 3", 12, "within [0, 1]"),
]


@pytest.mark.parametrize(("text", "column", "message"), REFUSALS)
def test_a_refusal_gives_line_column_and_remedy(net, text, column, message):
    with pytest.raises(JudgementError, match=re.escape(message)) as caught:
        cn.assess(net, ["# first", text])
    assert (caught.value.line, caught.value.column) == (2, column)
    assert str(caught.value).startswith(f"line 2, column {column}: ")


def test_several_faults_are_shown_at_once(net):
    with pytest.raises(JudgementError, match=r"(?s)2 lines cannot.*line 1,.*line 3,") as caught:
        cn.assess(net, "P(smok=yes) = 0\nP(smoke=yes) = 0\nP(smoke=si) = 0")
    assert pickle.loads(pickle.dumps(caught.value)).column == 3


def test_a_cycle_is_blamed_on_one_of_its_arcs():
    with pytest.raises(JudgementError, match=r"line 3, .*cycle"):
        cn.assess(cn.CredalNetwork(), "variables a, b, c: x, y\na -> b\nb -> a\nb -> c")


def test_declarations_extend_a_network_in_any_order(net):
    new = cn.assess(net, "P(z=a | y=b) = 1\nxray -> y -> z\nvariables z, y: a, b")
    assert (new.parents("y"), new.parents("z"), "y" in net) == (("xray",), ("y",), False)


def test_a_vast_expansion_is_refused():
    parents = [f"p{i}" for i in range(21)]
    net = cn.CredalNetwork(dict.fromkeys([*parents, "c"], ("yes", "no")), {"c": parents})
    with pytest.raises(cn.LimitError, match="1,000,000 terms"):
        cn.assess(net, "P(c=yes | *) <= 0.5")


@pytest.mark.parametrize(
    "unit", ["“", '"a', "' ", " ", "(", "-", "a,", "word ", "P(", "1", "a to "]
)
@pytest.mark.parametrize("opening", ["", "P(smoke=yes) is ", "variable ", "word"])
def test_long_lines_are_refused_without_backtracking(net, opening, unit):
    start = time.process_time()
    with pytest.raises(JudgementError):
        cn.assess(net, f"{opening}x{unit * (90_000 // len(unit))}?!")
    assert time.process_time() - start < 5


@given(st.one_of(st.text(), st.randoms(use_true_random=False).map(garbage)))
@settings(max_examples=600)
def test_garbage_is_read_or_gets_one_of_our_errors(net, text):
    try:
        review = check(net, text, time_limit=0)
    except JudgementError as error:
        assert 1 <= error.line <= len(re.split("\r\n?|\n", text))
        assert 1 <= error.column <= len(text) + 1
    else:
        assert review.repair or not review.conflicts


def test_a_bullet_is_not_read_as_a_minus_sign(net):
    with pytest.raises(JudgementError, match="remove the bullet"):
        cn.assess(net, f"- {A} is at most 30%")


def test_a_full_stop_ends_a_sentence_unless_a_name_ends_in_one():
    for child in ("b", "b."):
        lines = [f"variables a, {child}: yes, no", f"a -> {child}", "a raises b."]
        assert len(cn.assess(cn.CredalNetwork(), lines).statements) == 1


def test_a_vague_number_and_a_missing_graph_are_named(net):
    with pytest.raises(JudgementError, match="'about 20%' is no range"):
        cn.assess(net, f"{A} is about 20%")
    with pytest.raises(JudgementError, match="there is no graph"):
        cn.assess(cn.CredalNetwork(), f"{A} is likely")


@pytest.mark.parametrize(
    ("sentence", "advice"),
    [
        ("P(Heart attack=yes) <= 20%", 'needs quotes, as in "heart attack"'),
        ("smoke raises heart attack", 'needs quotes, as in "heart attack"'),
        ("P(smoke=yes) is 2 times more likely than P(smoke=no)", "write 'times as likely as'"),
        ("answers/physician.credal", "read_judgements"),
    ],
)
def test_a_newcomers_mistake_gets_advice(sentence, advice):
    net = cn.CredalNetwork(dict.fromkeys(["smoke", "heart attack"], ("yes", "no")))
    with pytest.raises(cn.FormatError, match=advice):
        cn.assess(net, sentence)


def test_a_sheet_takes_the_answers_that_its_questions_invite(tmp_path):
    rows = ["a ? b,More likely", "a ? c,less", "a ? d,no effect", "P(a=yes) is ?,Don’t know"]
    (path := tmp_path / "sheet.csv").write_text("\n".join(["statement,answer", *rows]), "utf-8")
    said = [line.text for line in cn.io.read_judgements(path)]
    assert said == ["a raises b", "a lowers c", "a has no effect on d", "P(a=yes) is ?"]
    path.write_text("statement,lower,upper\nP(a=yes),n/a,0.3")
    assert cn.io.read_judgements(path)[0].text == "P(a=yes) is at most 0.3"
