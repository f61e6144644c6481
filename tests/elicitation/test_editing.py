"""What an editor needs of the language: faults by line, frequencies, and repairs in place."""

import pickle

import pytest

import credalnet as cn
from credalnet.elicitation import JudgementError, check
from credalnet.elicitation.editing import repaired
from credalnet.elicitation.language.documents import final_scale

RAIN = cn.CredalNetwork({"rain": ["yes", "no"]})


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("3 in 10", (0.3, 0.3)),
        ("2 to 5 out of 1,000", (0.002, 0.005)),
        ("0-5 in every 100", (0, 0.05)),
        ("between 1 in 200 and 1 in 10", (0.005, 0.1)),
        ("1% to 1 in 10", (0.01, 0.1)),
        ("at most 1 in 200", (0, 0.005)),
    ],
)
def test_a_frequency_is_a_number(answer, expected):
    lower, upper = cn.assess(RAIN, f"P(rain=yes) is {answer}").intervals("rain")
    assert (lower[0], upper[0]) == pytest.approx(expected)


@pytest.mark.parametrize("answer", ["11 in 10", "1 in 0", "0.01 to 5 in 100", "1 in 10.500"])
def test_a_frequency_that_is_impossible_or_ambiguous_is_refused(answer):
    with pytest.raises(JudgementError):
        cn.assess(RAIN, f"P(rain=yes) is {answer}")


def test_a_repair_keeps_a_rate_per_thousand():
    (conflict,) = check(RAIN, "P(rain=yes) is 2 to 5 per 1,000\nP(rain=yes) >= 1%").conflicts
    assert conflict.alternatives[0].proposal == "P(rain=yes) is between 2 per 1000 and 10 per 1000"


def test_each_fault_has_its_own_place():
    with pytest.raises(JudgementError) as caught:
        cn.assess(RAIN, "P(rian=yes) is likely\n\nP(rain=yes) is 2")
    first, second = caught.value.faults
    assert (first.line, first.column, second.line, second.column) == (1, 3, 3, 16)
    assert "did you mean 'rain'" in first.reason


def test_a_repair_keeps_the_comment_and_the_other_lines():
    text = "# Monday\n  P(rain=yes) is likely.  # says the farmer\nP(rain=no) >= 40%\n"
    (conflict,) = check(RAIN, text).conflicts
    first, second = (repaired(text, [change]) for change in conflict.alternatives)
    assert "  P(rain=yes) is between 0.6 and 0.9.  # says the farmer\n" in first
    assert second == text.replace("40%", "34%")
    with pytest.raises(cn.ModelError, match="does not hold"):
        repaired("\n" + text, conflict.alternatives)


def test_the_final_scale_follows_the_settings():
    scale = final_scale("word rare: at most 2%\nP(a=b) is rare\nscale: ipcc")
    assert (scale["rare"], scale["likely"]) == ((0, 0.02), (0.66, 1))


def test_a_sentence_follows_a_new_name_after_pickling_and_saving(tmp_path):
    net = cn.assess(cn.CredalNetwork({"rain": ["yes", "no"]}), "P(rain=yes) is likely")
    cn.write(net, tmp_path / "net.json")
    for copy in (pickle.loads(pickle.dumps(net)), cn.read(tmp_path / "net.json")):
        assert copy.statements == net.statements
        copy.rename("rain", "snow")
        assert copy.statements[0].source.text == "P(snow=yes) is likely"
