import pandas as pd
import pytest

import credalnet as cn
from credalnet.data.cases import (
    code_cases,
    code_column,
    distinct_values,
    find_columns,
    observed_states,
)


@pytest.mark.parametrize(
    ("column", "states", "codes"),
    [
        (pd.Series(["None", "NA", "01", "1", None]), ["1", "01", "NA", "None"], [3, 2, 1, 0, -1]),
        (pd.Series(["NA", "?", " Yes "]), ["yes", "no"], [-1, -1, 0]),
        (pd.Series([1.0, None, 2.0]), ["1", "2"], [0, -1, 1]),
        (pd.Series(["1", "1.0", 1, "1,0"]), ["0", "1"], [1, 1, 1, 1]),
        (pd.Series([2, None], dtype="Int64"), ["01", "02"], [1, -1]),
        (pd.Series([True, None, False], dtype="boolean"), ["FALSE", "TRUE"], [1, -1, 0]),
        (pd.Series([True, False]), ["yes", "no"], [0, 1]),
        (pd.Series(pd.Categorical(["b", None], ["unused", "b"])), ["a", "b"], [1, -1]),
        (pd.Series(range(200)), [str(n) for n in range(199, -1, -1)], list(range(199, -1, -1))),
    ],
)
def test_cells_find_their_states(column, states, codes):
    assert code_column(column, states).tolist() == codes


@pytest.mark.parametrize("dtype", [object, "string"])
def test_equal_cells_are_one_value_whether_or_not_they_are_one_object(dtype):
    twin = "".join(["y", "es"])
    column = pd.Series(["no", "yes", None, twin, "no", float("nan"), twin, "yes"], dtype=dtype)
    cells, values = distinct_values(column[::-1])
    assert (cells.tolist(), values) == ([0, 0, -1, 1, 0, -1, 0, 1], ["yes", "no"])
    assert distinct_values(column[:0])[1] == []


def test_an_unknown_state_names_its_column_and_row():
    frame = pd.DataFrame({"smoke": ["yes", "yse"]}, index=["p1", "p2"])
    with pytest.raises(cn.DataError, match=r"column 'smoke', row p2: 'yse'.*did you mean 'yes'"):
        code_cases(frame, {"smoke": ["yes", "no"]})


def test_a_number_cannot_choose_between_two_spellings():
    with pytest.raises(cn.DataError, match=r"could be any of the states '1.1', '1.10'"):
        code_column(pd.Series([1.1]), ["1.1", "1.10"])


def test_columns_are_found_despite_case_and_spaces():
    frame = pd.DataFrame(columns=[" Smoke", 0, "a", "x", "x"])
    assert find_columns(frame, ["smoke", "0", "a", "A"], required=False) == {
        "smoke": " Smoke",
        "0": 0,
        "a": "a",
    }
    with pytest.raises(cn.DataError, match="no column 'lung'"):
        find_columns(frame, ["lung"])
    with pytest.raises(cn.DataError, match="any of the columns"):
        find_columns(frame, ["x"])


def test_observed_states():
    assert observed_states(pd.Series([2.0, None, 10.0, 0.5])) == ("0.5", "2", "10")
    assert observed_states(pd.Series([2.0, float("inf"), 10.0])) == ("2", "10", "inf")
    assert observed_states(pd.Series(["yes", "Yes ", "None", "?"]), "ignore") == ("None", "yes")
    assert observed_states(pd.Series(pd.Categorical(["b"], ["b", "NA"]))) == ("b", "NA")
    assert observed_states(pd.Series([True])) == ("False", "True")
