import json

import pytest

from credalnet.stats import rank_sum_test, survival_test

TRIAL = """arm,days,dead,fate,site
a,1,1,D,NA
a,2,0,A,NA
a,3,1,D,EU
a,5,1,D,EU
b,2,1,D,EU
b,4,0,A,AS
b,5,1,D,AS
b,6,1,D,AS
b,7,0,A,NA
"""


@pytest.fixture
def compare(cli, tmp_path):
    def run(arguments, extra=""):
        (tmp_path / "trial.csv").write_text(TRIAL + extra)
        return cli("compare", tmp_path / "trial.csv", "--value", "days", *arguments.split())

    return run


@pytest.mark.parametrize("event", ["dead", "fate=D"])
def test_censored_times(compare, event):
    document = json.loads(compare(f"--group arm --event {event} --json").out)
    expected = survival_test([1, 2, 3, 5], [1, 0, 1, 1], [2, 4, 5, 6, 7], [1, 0, 1, 1, 0])
    assert document["lower_probability"] == expected.lower_probability
    assert document["y"] == {"labels": ["b"], "rows": 5, "events": 3}


def test_plain_values_with_one_label_against_the_rest(compare):
    out = compare("--group site --x NA --alternative two-sided --s 1").out
    expected = rank_sum_test([1, 2, 7], [3, 5, 2, 4, 5, 6], alternative="two-sided", s=1)
    assert out == f"X: NA (3 rows)\nY: AS, EU (6 rows)\n{expected}\n"


def test_rows_with_gaps_are_dropped_only_on_request(compare):
    assert "column 'days', line 11 is empty" in compare("--group arm", "a,,1,D,EU\n").err
    assert "their gaps: 1" in compare("--group arm --drop-missing", "a,,1,D,EU\n").out


@pytest.mark.parametrize(
    ("arguments", "extra", "message"),
    [
        ("--group arm", "c,1,1,D,EU\n", "choose the groups with --x and --y"),
        ("--group arm --x z", "", "has no value 'z'"),
        ("--group arm --x a --y A", "", "in both groups"),
        ("--group arms", "", "did you mean 'arm'"),
        ("--group arm --event fate", "", "as in --event fate=D"),
        ("--group arm --event dead", "a,-1,1,D,EU\n", "line 11: the survival time -1 is negative"),
        ("--group arm", "a,soon,1,D,EU\n", "line 11: 'soon' is not a number"),
    ],
)
def test_a_mistake_gets_one_line(compare, arguments, extra, message):
    result = compare(arguments, extra)
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert message in result.err


@pytest.mark.external
def test_queensland_against_new_south_wales(cli, data):
    arguments = "--group state --x QLD --y NSW --value death --start diag --event status=D"
    assert "indeterminate" in cli("compare", data / "aids" / "aids2.csv", *arguments.split()).out


def test_labels_that_differ_in_letter_case_need_a_choice(compare):
    extra = "A,9,1,D,EU\n"
    assert "'a', 'A'; set --letter-case" in compare("--group arm --x a", extra).err
    assert "X: a (5 rows)" in compare("--group arm --x a --letter-case ignore", extra).out
    assert "X: a (4 rows)" in compare("--group arm --x a --letter-case keep", extra).out


def test_with_more_than_two_endings_each_must_be_named(compare):
    extra = "a,8,1,died,EU\nb,9,0,lost,EU\n"
    assert (
        "also has 'A', 'died', 'lost'; name each"
        in compare("--group arm --event fate=D", extra).err
    )
    named = "--group arm --event fate=D --event fate=died --censored A"
    assert "'lost'; name each of these as an --event or as --censored" in compare(named, extra).err
    document = json.loads(compare(f"{named} --censored lost --json", extra).out)
    expected = json.loads(compare("--group arm --event dead --json", extra).out)
    assert document == expected | {"censored": ["A", "lost"]}
    assert "Counted as censored: A" in compare("--group arm --event fate=D").out
    assert "both the event" in compare("--group arm --event fate=D --censored D").err
    assert "one column" in compare("--group arm --event fate=D --event dead").err
    assert "no meaning" in compare("--group arm --censored A").err
