"""Decisions and utilities are stated, edited and saved, and never dropped."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import credalnet as cn
from credalnet import elicitation, io, plot
from tests.diagrams import machine, oil, vague_oil

SAMPLES = Path(__file__).parents[2] / "io" / "samples"


def ends(net, name):
    return net.utilities[name].lower.tolist(), net.utilities[name].upper.tolist()


def test_values_may_be_labelled_uncertain_or_stated_later():
    net = oil()
    frame = pd.DataFrame({"no": [1, 2], "yes": [3, 4]}, ["no", "yes"])
    net.add_utility("a", ["test", "drill"], frame.rename_axis(index="drill", columns="test"))
    assert ends(net, "a")[0] == [[4, 3], [2, 1]]
    net.add_utility("b", ["test", "drill"])
    net.set_utility("b", {"no": (1, 2), "yes": 5}, {"drill": "no"})
    net.set_utility("b", 7, {"drill": "yes"})
    assert ends(net, "b") == ([[7, 5], [7, 1]], [[7, 5], [7, 2]])
    net.add_utility("c", [], (1, 2))
    assert ends(net, "c") == (1, 2) and not net.is_precise and oil().is_precise


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda n: n.add_utility("oil", []), "already a variable"),
        (lambda n: n.add_variable("cost", ["a"]), "already a utility"),
        (lambda n: n.add_utility("u", ["oil"], [1, 2]), r"shape \(3,\)"),
        (lambda n: n.add_utility("u", ["test"], [(2, 1), 0]), r"U\(u \| test=yes\) must"),
        (lambda n: n.add_utility("u", ["test"], [np.inf, 0]), "no larger"),
        (lambda n: n.add_utility("u", ["test"], ["a", 0]), "numbers or pairs"),
        (lambda n: n.add_utility("u", ["cost"], 0), "'cost' is a utility"),
        (lambda n: n.set_utility("costs", 0), "did you mean 'cost'"),
        (lambda n: n.set_table("test", [0.5, 0.5]), "is a decision"),
        (lambda n: n.constrain(n.p("test", "yes") >= 0.5), "is a decision"),
        (lambda n: n.add_arc("oil", "profit"), "twice"),
    ],
)
def test_bad_input_changes_nothing(edit, message):
    net = oil()
    with pytest.raises(cn.ModelError, match=message):
        edit(net)
    assert list(net.utilities) == ["cost", "profit"] and net.is_precise


def test_edits_carry_the_diagram():
    net = oil()
    net.rename("drill", "dig")
    net.rename("profit", "gain")
    net.remove_state("oil", "soaking", into="wet")
    assert net.decisions == ("test", "dig") and net.utilities["gain"].parents == ("dig", "oil")
    assert ends(net, "gain") == ([[-70, 50], [0, 0]], [[-70, 200], [0, 0]])
    net.add_arc("dig", "cost")
    net.remove_arc("oil", "gain")
    assert ends(net, "cost")[0] == [[-10, -10], [0, 0]] and ends(net, "gain")[1] == [200, 0]
    net.add_state("dig", "later")
    assert np.isnan(net.utilities["gain"].lower).tolist() == [False, False, True]
    net.remove_variable("gain")
    net.remove_variable("test")
    assert net.decisions == ("dig",) and net.utilities["cost"].parents == ("dig",)


def test_new_networks_keep_the_diagram():
    assert vague_oil().decisions == oil().blank().decisions == ("test", "drill")
    assert cn.intervene(oil(), {"test": "yes"}).decisions == ("drill",)
    chain = cn.unroll(machine(0.1), 2, {"wear": "was"}, stationary=True)
    assert chain.decisions == ("repair[1]", "repair[2]")
    assert chain.utilities["output[2]"].parents == ("wear[2]",)
    assert pickle.loads(pickle.dumps(chain)).decisions == chain.decisions


def test_json_holds_a_diagram_and_bif_refuses_it(tmp_path):
    net = vague_oil()
    net.add_utility("later", ["test"], [None, (1, 2)])
    net.add_utility("fixed", [], 3)
    cn.write(net, tmp_path / "oil.json")
    back = cn.read(tmp_path / "oil.json")
    assert back.decisions == net.decisions
    np.testing.assert_equal(*([ends(n, name) for name in net.utilities] for n in (net, back)))
    with pytest.raises(cn.FormatError, match="'test' is a decision"):
        cn.write(oil(), tmp_path / "oil.bif")


TEXT = """
decision go: yes, no
variable sky: clear, grey, "very dark"
sky -> go
utility fun: go, sky
utility fee:
U(fee) = -1.5
U(Fun | go=no) is 0.
U(fun | go=yes, sky=*) is between -20 and 50
U(fun given go=yes and sky=grey or "very dark") in [-30, -10]
"""


def test_sentences_state_a_diagram_and_are_written_back(tmp_path):
    net = cn.assess(cn.CredalNetwork(), TEXT)
    assert ends(net, "fun") == ([[-20, -20, -20], [0, 0, 0]], [[50, -10, -10], [0, 0, 0]])
    net.add_utility("later", ["go"], [None, 1e-7])
    cn.write(net, tmp_path / "fun.credal")
    back = cn.read(tmp_path / "fun.credal")
    assert back.decisions == ("go",) and back.parents("go") == ("sky",)
    np.testing.assert_equal(*([ends(n, name) for name in net.utilities] for n in (net, back)))
    with pytest.raises(cn.ModelError, match=r"U\(later \| go=yes\) has no value"):
        cn.best_policy(back)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("U(fun | go=no) = 1", "contradicts"),
        ("U(fn) = 1", "did you mean 'fun'"),
        ("U(fee | go=no) = 1", "'go' is no parent"),
        ("U(fee) is likely", "expected a utility, which is a number"),
        ("U(fee) >= 3", "two ends"),
        ("U(fee) = 10,000", "ambiguous"),
        ("utility fun: go", "already depends on"),
        ("utility sky: go", "already a variable"),
        ("decision sky: clear, grey", "already a chance variable"),
        ("sky -> fee", "'fee' is a utility"),
        ("P(go=yes | *) is likely", "'go' is a decision"),
        ("go=yes if any of sky=clear", "follows no rule"),
    ],
)
def test_a_faulty_line_is_named(line, message):
    with pytest.raises(cn.FormatError, match=f"line 11.*{message}"):
        cn.assess(cn.CredalNetwork(), TEXT + line)


@pytest.mark.parametrize("ending", ["csv", "credal"])
def test_a_questionnaire_asks_for_utilities_and_not_for_decisions(tmp_path, ending):
    path = tmp_path / f"ask.{ending}"
    io.write_questions(oil(), path)
    assert "U(cost | test=no) is ?" in path.read_text() and "P(test" not in path.read_text()
    assert cn.read(path).decisions == ("test", "drill")


@pytest.mark.parametrize("name", ["diagram_v2.json", "diagram.credal"])
def test_a_saved_diagram_opens(name):
    net = cn.read(SAMPLES / name)
    assert net.decisions == ("go",) and ends(net, "fun")[1] == [[50, -10, -10], [0, 0, 0]]


def test_a_query_covers_open_decisions_and_says_so():
    net = oil()
    assert cn.probability(net, {"oil": "dry"}).notes == ()
    assert cn.probability(net, {"oil": "dry"}, {"test": "yes", "result": "open"}).notes == ()
    bounds = cn.probability(net, {"result": "open"})
    assert (bounds.lower, bounds.upper) == pytest.approx((0, 0.35))
    assert "every way to decide 'test' from" in bounds.notes[0]
    ranking = elicitation.what_to_ask(vague_oil(), {"result": "open"})
    assert {name for name, _ in ranking.rows} == {"oil", "seismic"}


def test_the_command_the_summary_and_the_report(cli):
    assert "[7.925, 37.725]" in cli("policy", "example:oil").out
    rules = ["--rule", "test=no", "--rule", "drill=no if test=yes, result=open or closed"]
    assert "no action for 'drill'" in cli("policy", "example:oil", *rules).err
    assert "6.5    33.5" in cli("policy", "example:oil", *rules, "--rule", "drill=yes").out
    assert "no utility" in cli("policy", "example:asia").err
    assert "Influence diagram" in cli("info", "example:oil").out
    assert "U(profit)" in oil()._repr_html_()
    assert "result=closed or open" in plot.report(oil(), "oil", time_limit=None).html
    drawn = [text.get_text() for text in plot.network(oil(), bars=False).texts]
    assert {"profit", "-70 to 200", "decision"} <= set(drawn)


@pytest.mark.parametrize("kind", [iter, np.array, pd.Index])
def test_the_tables_to_widen_may_be_any_iterable(kind):
    wide = cn.contaminate(oil(), 0.1, variables=kind(["oil", "oil"]))
    assert wide.snapshot().imprecise - {*wide.decisions} == {"oil"}
