"""Reading fault trees in the Open-PSA format."""

import itertools
import math
import operator
import re

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

import credalnet as cn
from tests.io.support import saved

PLANT = """<?xml version="1.0"?>
<opsa-mef>
<define-fault-tree name="plant">
  <define-gate name="top"><label>No cooling</label>
    <or><gate name="plant.pumps"/><and><event name="winter"/><event name="frost"/></and></or>
  </define-gate>
  <define-gate name="pumps"><and><basic-event name="a"/><basic-event name="b"/></and></define-gate>
</define-fault-tree>
<model-data>
  <define-house-event name="winter"><constant value="true"/></define-house-event>
  <define-parameter name="rate" unit="hours-1"><float value="1e-3"/></define-parameter>
  <define-basic-event name="frost"><float value="0.01"/></define-basic-event>
  <define-basic-event name="a"><exponential><parameter name="rate"/><int value="100"/></exponential></define-basic-event>
  <define-basic-event name="b"><exponential><parameter name="rate"/><int value="100"/></exponential></define-basic-event>
</model-data>
</opsa-mef>"""  # noqa: E501

GROUP = """<opsa-mef><define-gate name="top"><and><event name="a"/><event name="b"/></and>
</define-gate><define-CCF-group name="pumps" model="beta-factor">
<members><basic-event name="a"/><basic-event name="b"/></members>
<distribution><float value="0.1"/></distribution><factor level="2"><parameter name="beta"/></factor>
</define-CCF-group><define-parameter name="beta"><float value="0.2"/></define-parameter>
</opsa-mef>"""


def top_of(folder, text, **options):
    tree = cn.read_fault_tree(saved(folder, "tree.xml", text), **options)
    bounds = cn.probability(tree, {"top": "fail"}, time_limit=None)
    return bounds.attained_lower, bounds.attained_upper


def plant(rate, frost=0.01):
    return 1 - (1 - frost) * (1 - math.expm1(-100 * rate) ** 2)


def test_a_tree_is_told_from_xmlbif_by_its_content(tmp_path):
    tree = cn.read(saved(tmp_path, "tree.xml", PLANT))
    assert set(tree.variables) == {"top", "top/1", "pumps", "winter", "frost", "a", "b"}
    assert cn.probability(tree, {"top": "fail"}).upper == pytest.approx(plant(1e-3))


def test_ranges_and_error_factors(tmp_path):
    assert top_of(tmp_path, PLANT, ranges={"rate": (1e-4, 2e-3)}) == pytest.approx(
        (plant(1e-4), plant(2e-3))
    )
    mixed = top_of(tmp_path, PLANT, ranges={"rate": (1e-4, 2e-3)}, error_factor=2)
    assert mixed == pytest.approx((plant(1e-4, 0.005), plant(2e-3, 0.02)))
    assert top_of(tmp_path, PLANT, ranges=(0.1, 0.2)) == pytest.approx((0.109, 0.232))


def test_events_with_one_rate_have_one_probability(tmp_path):
    text = PLANT.replace("<and><basic", "<xor><basic").replace('"b"/></and>', '"b"/></xor>')
    text = text.replace('"true"', '"false"')
    assert top_of(tmp_path, text, ranges={"rate": (0, 1)})[1] == pytest.approx(0.5, abs=1e-6)


def test_a_rate_that_enters_in_two_ways_is_noted(tmp_path):
    path = saved(tmp_path, "tree.xml", PLANT.replace('"100"', '"50"', 1))
    assert "'rate'" in cn.read_fault_tree(path, error_factor=2).notes[0]
    assert not cn.read(path).notes


OPERATIONS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
}
OPERATIONS["exponential"] = lambda rate, hours: -math.expm1(-rate * hours)
RANGES = {"p": (0.01, 0.7), "q": (0.1, 0.9)}
FORMULAS = st.recursive(
    st.sampled_from(["p", "q", 1, 0.25]),
    lambda part: st.tuples(st.sampled_from(list(OPERATIONS)), part, part),
    max_leaves=6,
)


def written(formula):
    if isinstance(formula, tuple):
        return f"<{formula[0]}>{''.join(map(written, formula[1:]))}</{formula[0]}>"
    return f'<parameter name="{formula}"/>' if formula in RANGES else f'<float value="{formula}"/>'


def evaluated(formula, values):
    if isinstance(formula, tuple):
        return OPERATIONS[formula[0]](*(evaluated(part, values) for part in formula[1:]))
    return values.get(formula, formula)


def event_of(folder, formula):
    defined = [f'<define-parameter name="{n}">{written(0.25)}</define-parameter>' for n in RANGES]
    defined.append(f'<define-basic-event name="a">{written(formula)}</define-basic-event>')
    path = saved(folder, "tree.xml", f"<opsa-mef>{''.join(defined)}</opsa-mef>")
    tree = cn.read_fault_tree(path, ranges=RANGES)
    return [ends[0] for ends in tree.intervals("a")], tree.notes


@pytest.mark.parametrize(
    "formula", [("div", "p", ("add", "p", "q")), ("sub", 1, ("div", "q", ("add", "p", "q")))]
)
def test_an_unavailability_has_the_range_that_its_two_rates_give(tmp_path, formula):
    assert event_of(tmp_path, formula) == (pytest.approx([0.01 / 0.91, 0.7 / 0.8]), ())


@given(FORMULAS)
@example(("mul", "p", ("sub", 1, "p")))
def test_the_range_of_a_formula_holds_and_is_tight_or_noted(tmp_path_factory, formula):
    try:
        (lower, upper), notes = event_of(tmp_path_factory.getbasetemp(), formula)
    except cn.FormatError:
        assume(False)
    grid = itertools.product(*(np.linspace(*ends, 9) for ends in RANGES.values()))
    values = [evaluated(formula, dict(zip(RANGES, point, strict=True))) for point in grid]
    assert lower - 1e-12 <= min(values) <= max(values) <= upper + 1e-12
    assert notes or [lower, upper] == pytest.approx([min(values), max(values)])


def test_a_beta_factor_is_tied_to_the_other_uses_of_its_parameter(tmp_path):
    def with_event(number):
        event = f'<define-basic-event name="c">{number}</define-basic-event></opsa-mef>'
        path = saved(tmp_path, "tree.xml", GROUP.replace("</opsa-mef>", event))
        return cn.read_fault_tree(path, ranges={"beta": (0.1, 0.4)})

    beta = '<parameter name="beta"/>'
    event = {"c": "ok", "pumps/common": "fail"}
    assert cn.probability(with_event(beta), event).upper == pytest.approx(0.6 * 0.04, abs=1e-6)
    assert "'beta'" in with_event(f'<mul>{beta}<int value="2"/></mul>').notes[0]


def test_the_mission_time_is_never_guessed(tmp_path):
    text = PLANT.replace('<int value="100"/>', "<system-mission-time/>")
    assert top_of(tmp_path, text, mission_time=100)[0] == pytest.approx(plant(1e-3))
    with pytest.raises(cn.FormatError, match=r"line 13: .*mission time"):
        top_of(tmp_path, text)


def test_a_beta_factor_group(tmp_path):
    def both(total, beta):
        return 1 - (1 - beta * total) * (1 - ((1 - beta) * total) ** 2)

    assert top_of(tmp_path, GROUP) == pytest.approx([both(0.1, 0.2)] * 2)
    assert top_of(tmp_path, GROUP, error_factor=2) == pytest.approx(
        (both(0.05, 0.2), both(0.2, 0.2))
    )
    varied = top_of(tmp_path, GROUP, ranges={"beta": (0.1, 0.3)})
    assert varied == pytest.approx((both(0.1, 0.1), both(0.1, 0.3)))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("A", 0.1),
        ("<not>A</not>", 0.9),
        ("<nand>AB</nand>", 0.98),
        ("<nor>A<not>B</not></nor>", 0.18),
        ("<or>AAB</or>", 0.28),
        ("<and>A<not>A</not></and>", 0.0),
        ("<xor>AAB</xor>", 0.2),
        ('<atleast min="2">AAB</atleast>', 0.1),
        ('<and><constant value="true"/><not><or>AB</or></not></and>', 0.72),
    ],
)
def test_formulas(tmp_path, formula, expected):
    gate = re.sub("[AB]", r'<event name="\g<0>"/>', formula)
    text = f"""<opsa-mef><define-gate name="top">{gate}</define-gate>
    <define-basic-event name="A"><div><int value="1"/><int value="10"/></div></define-basic-event>
    <define-basic-event name="B"><float value="0.2"/></define-basic-event></opsa-mef>"""
    assert top_of(tmp_path, text)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('<float value="0.01"/>', "<Weibull/>", "line 12: in 'frost', <weibull> is not read"),
        ('<float value="0.01"/>', "", "line 12: 'frost' needs one probability"),
        ('"0.01"', '"0,01"', "line 12: '0,01' is not a number; write it with a decimal point"),
        ('"0.01"', '"1.5"', r"line 12: the probability of 'frost' must lie in \[0, 1\]"),
        ('<float value="1e-3"/>', '<parameter name="rate"/>', "line 11: .* defined by itself"),
        ('<event name="frost"/>', '<event name="frots"/>', "line 5: .*did you mean 'frost'"),
        ('<basic-event name="a"/>', '<gate name="top"/>', "is its own input"),
        ('<basic-event name="a"/>', "<imply/>", "line 7: in the gate 'pumps', <imply> is not"),
        ('<basic-event name="a"/>', "<pand/>", "gate 'pumps', <pand> is not read; .* `cn.unroll`"),
        ('<basic-event name="a"/>', '<atleast min="1"/>', "line 7: .*at least one input"),
        ('event name="b">', 'event name="a">', "line 14: 'a' is already defined on line 13"),
        ("<model-data>", "<define-event-tree/><model-data>", "line 9: <define-event-tree> is not"),
        ('<event name="frost"/>', "<or>" * 200 + "</or>" * 200, "line 5: .*nested over 100 deep"),
    ],
)
def test_a_fault_names_its_line(tmp_path, old, new, message):
    with pytest.raises(cn.CredalError, match=message):
        cn.read(saved(tmp_path, "tree.xml", PLANT.replace(old, new)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranges": {"frots": (0, 1)}}, "did you mean 'frost'"),
        ({"ranges": {"frost": (0.2, 0.1)}}, "the range of 'frost'"),
        ({"ranges": (0, 1), "error_factor": 2}, "has no effect"),
        ({"error_factor": 0.5}, "from 1 up"),
        ({"mission_time": 10}, "has no effect"),
    ],
)
def test_no_argument_is_ignored(tmp_path, options, message):
    with pytest.raises(cn.CredalError, match=message):
        top_of(tmp_path, PLANT, **options)


def test_a_damaged_file_is_read_or_refused_clearly(tmp_path):
    rng, outcomes = np.random.default_rng(0), set()
    for text in [PLANT, GROUP] * 200:
        pieces = re.split(r'("[^"]*"|<[a-z-]+ [^>]*/>)', text)
        for at in rng.integers(len(pieces) // 2, size=2):
            others = [*pieces[1::2], "", '""', '"nan"', '"-1"', '"1e999"', '"0"']
            pieces[2 * at + 1] = others[rng.integers(len(others))]
        try:
            tree = cn.read_fault_tree(saved(tmp_path, "tree.xml", "".join(pieces)), error_factor=3)
            outcomes.add(np.isfinite(tree.expanded().snapshot().centre).all())
        except cn.CredalError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
