from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

import credalnet as cn
from credalnet import plot, sensitivity
from credalnet._rounding import bounds_text, range_text
from credalnet.classifiers import Evaluation, LearningCurve
from credalnet.plot import style
from credalnet.plot.charts.triangle import CORNERS
from credalnet.plot.networks.drawing import Drawing
from credalnet.stats import survival_curves
from tests.plot.support import FORMULA, MARKUP, assert_legible, clinic, oddly_named, pumps, words

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")

EVIDENCE = {"smoke": "yes", "xray": "yes"}


def bars(ax, colour):
    found = [p for p in ax.patches if p.get_facecolor() == to_rgba(colour)]
    return np.array([(p.get_x(), p.get_x() + p.get_width()) for p in found])


def boxes(ax, colour):
    """Return where a network's shapes of one colour begin and end."""
    (shapes,) = ax.collections
    pairs = zip(shapes.get_paths(), shapes.get_facecolors(), strict=True)
    return np.array([p.get_extents().intervalx for p, c in pairs if tuple(c) == to_rgba(colour)])


def coin():
    net = cn.CredalNetwork({"coin": ["heads", "tails"]})
    net.set_intervals("coin", [0.2, 0.5], [0.5, 0.8])
    return net


def loosened(posterior, by):
    wider = {
        s: replace(b, lower=b.attained_lower - by, upper=b.attained_upper + by, exact=False)
        for s, b in posterior.items()
    }
    return replace(posterior, _items=wider)


def evaluation():
    """Four rows: two get one class, rightly, and two get both, of which the precise misses one."""
    sets = np.array([[1, 0], [0, 1], [1, 1], [1, 1]], bool)
    probabilities = np.array([[0.9, 0.1], [0.2, 0.8], [0.6, 0.4], [0.6, 0.4]])
    return Evaluation(np.array(["a", "b"]), np.array(["a", "b", "a", "b"]), sets, probabilities)


def two_digits(bounds):
    return bounds_text(bounds, 2)


@given(st.floats(1e-30, 1), st.floats(1e-30, 1), st.integers(2, 4))
def test_a_printed_range_holds_the_true_one(a, b, digits):
    lower, upper = sorted([a, b])
    ends = [float(end) for end in range_text(lower, upper, digits).split(" – ")]
    if len(ends) == 1:
        assert ends * 2 == pytest.approx([lower, upper], rel=10 ** -min(digits, 2), abs=0)
    else:
        assert ends[0] <= lower * (1 + 2e-9) and upper * (1 - 2e-9) <= ends[1]


def test_only_a_gap_too_small_to_see_is_left_out_of_the_numbers():
    heads = cn.query(coin(), "coin")["heads"]
    assert two_digits(replace(heads, lower=0.2 - 1e-6)) == "0.2 – 0.5"
    assert two_digits(replace(heads, lower=0.2 - 1e-6, exact=False)).startswith("0.19 ")
    assert two_digits(replace(heads, lower=0.15)).startswith("0.15 ")


def test_a_network_shows_its_bounds_and_its_evidence(asia):
    ax = plot.network(asia, EVIDENCE, target="lung")
    lung = cn.query(asia, "lung", EVIDENCE)["yes"]
    expected = {"smoke = yes", "xray = yes", "lung", two_digits(lung)}
    assert expected <= set(words(ax))
    assert_legible(ax)


def test_a_network_tells_attained_from_guaranteed():
    net = coin()
    ax = Drawing(net, ["coin"], {"coin": loosened(cn.query(net, "coin"), 0.1)}, {}, []).on(None)
    track = boxes(ax, style.FAINT)[-1]
    for colour, expected in ((style.BLUE, [0.2, 0.5]), (style.PALE_BLUE, [0.1, 0.6])):
        assert (boxes(ax, colour)[0] - track[0]) / np.ptp(track) == pytest.approx(
            expected, abs=0.02
        )
    assert {"0.1 – 0.6", style.UNSETTLED} <= set(words(ax))


def test_a_variable_that_time_did_not_reach_has_no_attained_bar(asia):
    ax = plot.network(asia, EVIDENCE, time_limit=0)
    assert {"0 – 1", style.UNSETTLED} <= set(words(ax))
    assert np.isfinite(boxes(ax, style.BLUE)).all()


def test_a_network_scales_with_the_axes_that_it_is_given(asia):
    ax = Figure((5, 4), dpi=200).add_subplot(2, 1, 1)
    assert plot.network(asia, EVIDENCE, ax=ax) is ax
    assert_legible(ax)
    assert not pyplot.get_fignums()


def test_a_part_of_a_network_says_what_it_leaves_out(asia):
    shown = words(
        plot.network(
            asia, {"smoke": "yes", "tub": ["yes", "no"]}, variables=["lung", "either"], bars=False
        )
    )
    assert shown[:2] == ["lung", "either"] and shown[2].startswith("Variables not drawn: 6, ")


def test_of_many_states_the_likeliest_are_shown():
    net = cn.CredalNetwork({"die": [f"s{n}" for n in range(30)]})
    net.set_table("die", np.arange(30) / 435)
    shown = words(plot.network(net))
    assert "s21" in shown and "s20" not in shown and "and 21 more states" in shown


def test_a_posterior_tells_attained_from_guaranteed():
    ax = plot.posterior(loosened(cn.query(coin(), "coin"), 0.1))
    assert bars(ax, style.BLUE) == pytest.approx(np.array([[0.2, 0.5], [0.5, 0.8]]))
    assert bars(ax, style.PALE_BLUE) == pytest.approx(np.array([[0.1, 0.6], [0.4, 0.9]]))
    assert style.UNSETTLED in words(ax)
    assert style.UNSETTLED not in words(plot.posterior(cn.query(coin(), "coin")))


def test_the_axis_suits_a_rare_event_and_an_expectation(asia):
    assert plot.posterior(cn.probability(asia, {"asia": "yes"})).get_xlim()[1] < 0.05
    left, right = plot.posterior(cn.expectation(coin(), "coin", [-10, 10])).get_xlim()
    assert left < 0 and right > 6


def test_a_triangle_has_the_vertices_of_each_row_in_turn():
    net = cn.CredalNetwork({"a": ["0", "1"], "b": ["x", "y", "z"]}, {"b": ["a"]})
    net.set_intervals("b", [0.1, 0.2, 0.3], [0.4, 0.5, 0.6], given={"a": "0"})
    net.set_table("b", [1, 0, 0], given={"a": "1"})
    ax = plot.credal_set(net, "b")
    hexagon, point = (patch.get_xy() for patch in ax.patches[1:])
    expected = net.vertices("b", {"a": "0"}) @ CORNERS
    assert sorted(hexagon[:-1].round(9).tolist()) == sorted(expected.round(9).tolist())
    assert np.hypot(*np.diff(hexagon, axis=0).T).sum() == pytest.approx(0.9)
    corner = next(text for text in ax.texts if text.get_text() == "x")
    assert point[0] == pytest.approx(corner.get_position(), abs=0.07)
    assert_legible(ax)


def test_a_tornado_runs_from_the_posterior_to_each_end():
    result = sensitivity.parameter_sensitivity(clinic(), {"ill": "yes"}, {"test": "+"}).tornado()
    ax = plot.tornado(result)
    assert bars(ax, style.ORANGE) == pytest.approx(np.array([(9 / 13, b.at_low) for b in result]))
    assert bars(ax, style.BLUE) == pytest.approx(np.array([(9 / 13, b.at_high) for b in result]))
    assert ax.yaxis_inverted() and result[0].entry == ax.get_yticklabels()[0].get_text()
    assert "No single entry moves it." in words(plot.tornado(replace(result, _items=())))


def test_a_curve_marks_where_the_diagnosis_fails():
    question = (clinic(), "ill", {"test": "+"}, "contamination")
    curve = sensitivity.posterior_curve(*question, epsilons=[0, 0.05, 0.2])
    ax = plot.epsilon_curve(
        curve, states="yes", robustness=sensitivity.diagnosis_robustness(*question)
    )
    lower, upper, mark = ax.lines
    assert lower.get_ydata() == pytest.approx([each["yes"].lower for each in curve.values()])
    assert upper.get_ydata() == pytest.approx([each["yes"].upper for each in curve.values()])
    assert mark.get_xdata()[0] == pytest.approx(1 / 11, rel=1e-3)
    assert_legible(ax)
    with pytest.raises(cn.CredalError, match="multiplicative"):
        plot.epsilon_curve(curve, robustness=sensitivity.diagnosis_robustness(*question[:3]))


def test_a_loose_guarantee_borrows_that_of_a_larger_epsilon():
    curve = sensitivity.posterior_curve(clinic(), "ill", epsilons=[0.1, 0.2])
    curve = replace(curve, _items={0.1: loosened(curve[0.1], 0.1), 0.2: curve[0.2]})
    lines = plot.epsilon_curve(curve, states=["yes"]).lines
    dotted = np.array([line.get_ydata() for line in lines if line.get_linestyle() == ":"])
    assert dotted == pytest.approx(np.array([[0.16, 0.16], [0.24, 0.24]]))


def test_survival_bands_step_where_the_curves_do():
    curves = survival_curves([1, 2, 3, 5], [1, 0, 1, 1])
    ax = plot.survival(curves)
    band, mean = (each.get_paths()[0] for each in ax.collections)
    assert mean.contains_point((2.9, 0.72)) and not mean.contains_point((3.1, 0.72))
    assert band.contains_point((2.9, 0.4)) and not mean.contains_point((2.9, 0.4))
    assert_legible(ax)


def test_the_comparison_puts_each_score_under_its_own_label():
    ax = plot.classifiers({"first": evaluation(), "second": evaluation()})
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert {
        label: line.get_xdata()[0] for label, line in zip(labels, ax.lines, strict=False)
    } == pytest.approx(
        {
            "credal: u65": 0.825,
            "credal: u80": 0.9,
            "precise, on rows that got several classes": 0.5,
            "precise, on rows that got one class": 1,
            "precise, on all rows": 0.75,
        }
    )
    assert_legible(ax)


@pytest.mark.parametrize(
    "draw",
    [
        lambda net: plot.network(net, {MARKUP: "$1"}),
        lambda net: plot.posterior(cn.query(cn.contaminate(net, 0.1), FORMULA, {MARKUP: "$1"})),
        lambda net: plot.credal_set(net, FORMULA),
        lambda net: plot.tornado(
            sensitivity.parameter_sensitivity(net, {FORMULA: MARKUP}).tornado()
        ),
        lambda net: plot.epsilon_curve(
            sensitivity.posterior_curve(net, FORMULA, epsilons=[0, 0.1])
        ),
        lambda net: plot.survival({FORMULA: survival_curves([1, 2], [1, 0])}),
        lambda net: plot.classifiers({FORMULA: evaluation()}),
        lambda net: plot.determinacy({FORMULA: evaluation()}),
    ],
)
def test_names_stay_text(draw):
    assert any(FORMULA in text for text in words(draw(oddly_named())))


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda net: plot.network(net, target="Lung"), "did you mean 'lung'"),
        (lambda net: plot.network(net, {"xray": "maybe"}, bars=False), "no state 'maybe'"),
        (lambda net: plot.network(net, variables=[]), "no variable to draw"),
        (
            lambda net: plot.network(cn.CredalNetwork({n: [0] for n in range(1201)})),
            "at most 1,200",
        ),
        (lambda net: plot.credal_set(net, "lung"), "3 states, and 'lung' has 2"),
        (
            lambda net: plot.credal_set(
                cn.CredalNetwork({"a": range(9), "b": range(3)}, {"b": "a"}), "b"
            ),
            "`given`",
        ),
        (plot.posterior, "credalnet.query"),
        (plot.tornado, "tornado"),
        (plot.epsilon_curve, "posterior_curve"),
        (plot.survival, "survival_curves"),
        (plot.classifiers, "evaluate"),
        (plot.determinacy, "evaluate"),
        (plot.learning_curve, "learning_curve"),
    ],
)
def test_bad_input_is_refused_before_a_figure_is_made(asia, draw, message):
    with pytest.raises(cn.CredalError, match=message):
        draw(asia)
    assert not pyplot.get_fignums()


@pytest.mark.external
def test_alarm_is_legible(data):
    alarm, evidence = cn.read(data / "networks/alarm.bif.gz"), {"CVP": "HIGH", "BP": "LOW"}
    assert_legible(plot.network(cn.contaminate(alarm, 0.05), evidence, time_limit=0.3))
    assert_legible(
        plot.tornado(sensitivity.parameter_sensitivity(alarm, {"CO": "LOW"}, evidence).tornado())
    )


def test_a_rare_event_keeps_three_digits_in_every_picture():
    net = pumps("[1.234e-5, 1e-4]")
    precise = cn.probability(net, {"top": "f"}).lower_witness
    ranges = {"1.23e-08 – 2e-07", "0.9999998 – 0.9999999877"}
    swings = sensitivity.parameter_sensitivity(precise, {"top": "f"}).tornado()
    curve = sensitivity.posterior_curve(precise, "top", epsilons=[0, 0.5, 1])
    for ax, expected in [
        (plot.network(net, target="top"), ranges),
        (plot.posterior(cn.query(net, "top")), {*ranges, "probability (log scale)"}),
        (plot.posterior(cn.probability(net, {"top": "f"})), {"1e-07", "probability"}),
        (plot.tornado(swings), {"as it stands: 1.234e-08", "1.2e-08"}),
        (plot.epsilon_curve(curve), {"1e-08", "probability (log scale)"}),
        (plot.epsilon_curve(curve, states="f"), {"2e-08", "probability"}),
    ]:
        assert expected <= set(words(ax))
        assert_legible(ax)


def test_likelihoods_are_marked_and_count():
    ax = plot.network(clinic(), {"ill": {"yes": 0.8, "no": (0.05, 0.2)}})
    expected = {
        "ill ~ 0.8 : [0.05, 0.2]",
        "0.5 – 0.8",
        "likelihood of the evidence, state by state",
    }
    assert expected <= set(words(ax)) and "observed" not in words(ax)


def test_what_a_picture_cannot_show_is_refused(asia):
    with pytest.raises(cn.ModelError, match="'lung' is not among"):
        plot.network(asia, target="lung", variables=["tub"])
    curve = sensitivity.posterior_curve(clinic(), "ill", {"test": "+"}, epsilons=[0.1])
    with pytest.raises(cn.CredalError, match="at least one state"):
        plot.epsilon_curve(curve, states=[])
    with pytest.raises(cn.CredalError, match=r"robustness is of P\(ill\)"):
        plot.epsilon_curve(curve, robustness=sensitivity.diagnosis_robustness(clinic(), "ill"))


def test_determinacy_by_posterior_and_by_training_rows():
    sets, first = np.array([[1, 1], [1, 0], [1, 0], [0, 1]], bool), np.array([0.52, 0.56, 1, 0.04])
    scored = Evaluation(np.arange(2), np.zeros(4), sets, np.column_stack([first, 1 - first]))
    np.testing.assert_allclose(
        plot.determinacy(scored).lines[0].get_xydata(), [[0.54, 0.5], [0.98, 1]]
    )
    curve = LearningCurve((10, 100), (replace(scored, sets=sets | True), scored))
    np.testing.assert_allclose(
        plot.learning_curve(curve).lines[0].get_xydata(), [[10, 0], [100, 0.75]]
    )


def test_marginals_and_several_targets_are_drawn():
    asia, diseases = cn.example("asia"), ["lung", "tub"]
    ax = plot.posterior(cn.marginals(asia, variables=diseases))
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels == ["lung=yes", "lung=no", "tub=yes", "tub=no"]
    plot.network(asia, target=diseases, bars=False)
    with pytest.raises(cn.ModelError, match="the target 'tub' is not among"):
        plot.network(asia, target=diseases, variables=["lung"])


def test_a_long_title_loses_whole_findings():
    net = cn.CredalNetwork({f"symptom{n}": ["yes", "no"] for n in range(30)})
    evidence = dict.fromkeys(net.variables[1:], "yes")
    words = plot.posterior(cn.query(net, "symptom0", evidence)).get_title("left").split()
    assert words[-1] == "…"
    assert words[2:-1] == [f"symptom{n}=yes," for n in range(1, len(words) - 2)]
