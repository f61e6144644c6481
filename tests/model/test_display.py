import dataclasses
import importlib

import numpy as np
import pytest
from sklearn.base import BaseEstimator

import credalnet as cn
from credalnet._results import NO_MATH, Result

PARTS_OF_A_REVIEW = {"Change", "Conflict"}


def test_a_network_shows_each_row_under_its_own_parents():
    net = cn.CredalNetwork(
        {"a": ["0", "1"], "b": ["x", "y", "z"], "c": ["on", "off"]}, {"c": ["a", "b"]}
    )
    net.set_intervals("c", [0.25, 0.5], [0.5, 0.75], given={"a": "1", "b": "x"})
    net.constrain(net.p("a", "0") >= 0.5)
    cells = net._repr_html_().replace(' style="text-align:left"', "")
    assert "<td>1</td><td>x</td><td>[0.25, 0.5]</td><td>[0.5, 0.75]</td>" in cells
    assert "<summary>P(c | a, b)</summary>" in cells and "P(a=0) &gt;= 0.5" in cells


def test_a_field_shows_its_factors_and_its_names_stay_text():
    field = cn.MarkovRandomField({"<b>": ["$1", "$2"]})
    field.add_factor(["<b>"], [6, 4], name="<i>")
    field.add_factor([], 3.5)
    field.constrain(field.entry("<i>", ["$1"]) >= 2)
    html = field._repr_html_()
    assert "&lt;i&gt;(&lt;b&gt;=$1) &gt;= 2" in html and ">3.5<" in html and NO_MATH in html
    assert "<b>" not in html and "<i>" not in html


def test_a_large_model_has_a_short_display():
    states = {"wide": range(500), "long": range(2)} | {f"n{n}": range(2) for n in range(500)}
    net = cn.CredalNetwork(states, {"long": ["wide"]})
    net.set_table("wide", np.full(500, 1 / 500))
    html = net._repr_html_()
    assert len(html) < 50_000
    assert all(
        f"and {rest}." in html for rest in ("462 more tables", "468 more rows", "488 more states")
    )


@pytest.mark.parametrize(
    "name", ["classifiers", "elicitation", "inference", "learning", "plot", "sensitivity", "stats"]
)
def test_every_public_result_has_a_display_and_a_frame(name):
    package = importlib.import_module(f"credalnet.{name}")
    public = [getattr(package, each) for each in set(package.__all__) - PARTS_OF_A_REVIEW]
    results = [each for each in public if dataclasses.is_dataclass(each)]
    results = [each for each in results if not issubclass(each, BaseEstimator)]
    assert results
    for result in results:
        assert issubclass(result, Result) and result.__repr__ is Result.__repr__, result
        assert hasattr(result, "to_frame"), result
