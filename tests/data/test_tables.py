import gzip
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import credalnet as cn
from credalnet.classifiers import NaiveCredalClassifier
from credalnet.data.formats import cells
from credalnet.io import write_table
from credalnet.learning import chow_liu

CLEAN = "smoke,dose,age\nyes,1.5,30\nno,,41\nNone,2.25,\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="cases.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return cn.read_table(path, **options)

    return read


def values(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", " \n\n"),
        CLEAN.replace("\n", ",\n") + ",,,\n,,,\n",
        "Survey, 2024\n\n" + CLEAN,
        "Survey,,\n,,\n" + CLEAN,
        "# smoke, dose, and age\n" + CLEAN,
        'smoke, dose, age\n"yes", "1,5", 30\nno, NA, 41\nNone, "2,25", ?',
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_table(read, content):
    frame = read(content)
    assert values(frame) == {
        "smoke": ["yes", "no", "None"],
        "dose": [1.5, None, 2.25],
        "age": [30, 41, None],
    }
    assert [str(kind) for kind in frame.dtypes[1:]] == ["float64", "Int64"]


def test_the_index_is_the_line_on_which_a_row_begins(read):
    assert read('Title\n\na,b\n1,"two\nlines"\n\n2,x\n').index.tolist() == [4, 7]


def test_cells_that_may_be_states_keep_their_spelling(read):
    frame = read("code,rating,region,id\n01,1,NA,9007199254740993\n2,NA,EU,1\n")
    assert frame.iloc[0].tolist() == ["01", "1", "NA", "9007199254740993"]
    assert frame["rating"].tolist() == ["1", "NA"]
    assert values(read("a,b\n1.10,?\n1.1,\n", text=True)) == {
        "a": ["1.10", "1.1"],
        "b": ["?", None],
    }


def test_a_doubtful_separator_in_a_number_is_settled_or_refused(read):
    assert read("a;b\n1.234;0,5\n")["a"].tolist() == [1234]
    assert read("a;b\n1.234;0.5\n")["a"].tolist() == [1.234]
    assert read("a;b\n1.234;x\n", decimal=",")["a"].tolist() == [1234]
    assert read("a\n1,5\n2,25\n")["a"].tolist() == [1.5, 2.25]
    with pytest.raises(cn.FormatError, match=r"column 'a', line 3: '1,234' may have"):
        read("a\tb\n7\tx\n1,234\ty\n")


def test_empty_rows_are_recorded_or_kept(read):
    content = "a,b\nx,y\n,\nx,z\n"
    assert read(content).attrs["empty_rows"] == {"count": 1, "first_line": 3, "may_be_cases": True}
    assert len(read(content, empty_rows="keep")) == 3
    assert "empty_rows" not in read(content, empty_rows="skip").attrs
    assert values(read('a\nx\n""\ny\n')) == {"a": ["x", None, "y"]}
    assert read("a\nx\n\ny\n").attrs["empty_rows"]["may_be_cases"]


def test_expected_names_find_the_header(read):
    assert values(read("Survey\nsmoker\nyes\n", columns=["smoker"])) == {"smoker": ["yes"]}
    assert values(read("Survey, 2024\nA,b\n1,2\n", columns=["a", "b"])) == {"A": [1], "b": [2]}


def test_unnamed_columns_and_short_rows(read):
    assert list(read(",a,,b\n0,x,y,z\n1,x,y,z\n")) == ["column 1", "a", "column 3", "b"]
    assert values(read("a,b\nx,y\nz\n", ragged=True)) == {"a": ["x", "z"], "b": ["y", None]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no table"),
        ("a,b\n1,2\n1,2,3\n1,2\n1,2\n", "line 3 has 3 cells, but the header on line 1 has 2"),
        ("a,b,c\n1,2,3\n1,2\n", "line 3 has 2 cells"),
        ('a,b\n1,"x\n2,y\n', "line 2: a quotation mark is never closed"),
        ("a,a\n1,2\n", "names the column 'a' twice"),
        ("a,b\nx,y\na,b\n", "line 3 repeats the header"),
        ("a,b\nx,y,z\nx,y,z\n", "line 1 is a header with too few names"),
        ("g,n\nx,1\ny,2\nTotal,3\n", "line 4 looks like a row of totals"),
        ("g,n\n,kg\nx,1\ny,2\nx,3\n", "line 2 looks like a row of units"),
        ("g,n\nx,1\ny,#DIV/0!\n", "line 3: '#DIV/0!' is not a number"),
        ("n\n" + "".join(f"{n}.5\n" for n in range(30)) + "<0.1\n", "line 32: '<0.1' is not a"),
        ("5.1,setosa\n4.9,setosa\n", "line 1 holds numbers"),
        ("a,b\né,1\n".encode("cp1252"), "save it as UTF-8"),
    ],
)
def test_an_unclear_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(cn.FormatError, match=rf"cases\.csv.*{message}"):
        read(content)


def test_other_encodings_packing_and_limits(read, monkeypatch):
    assert read("a,b\né,1\n".encode("cp1252"), encoding="cp1252")["a"].tolist() == ["é"]
    assert read(gzip.compress(CLEAN.encode()), "cases.csv.gz").shape == (3, 3)
    with pytest.raises(cn.FormatError, match="not a readable Excel"):
        read(CLEAN, "cases.xlsx")
    monkeypatch.setattr(cells, "MAX_CELLS", 5)
    with pytest.raises(cn.LimitError, match="past the limit of 5 cells"):
        read(CLEAN)


def test_a_sheet_with_a_title_and_a_margin(tmp_path):
    rows = [[None, "Survey"], [], [None, "code", "dose"], [None, "01", 1.234], [None, "02"]]
    frame = cn.read_table(workbook(tmp_path / "a.xlsx", Data=rows))
    assert values(frame) == {"code": ["01", "02"], "dose": [1.234, None]}
    assert frame.index.tolist() == [4, 5]


def test_several_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", One=[["a"], [1]], Two=[["b"], [2]])
    with pytest.raises(cn.FormatError, match="any of 'One', 'Two'"):
        cn.read_table(path)
    assert values(cn.read_table(path, sheet="Two")) == {"b": [2]}
    assert values(cn.read_table(path, columns=["b"])) == {"b": [2]}
    path = workbook(tmp_path / "b.xlsx", Notes=[["About"], ["A survey"]], Data=[["a", "b"], [1, 2]])
    assert values(cn.read_table(path)) == {"a": [1], "b": [2]}


ARFF = """% A comment
@RELATION test
@attribute 'the size' { small, 'very, big' , unused}
@attribute weight REAL % in kg
@attribute mark {'?', 'it\\'s 5%'}
@DATA
'very, big', 1.5, '?'

small,?,?
{1 3, 2 'it\\'s 5%'}
"""


def test_arff_declares_its_categories(read):
    frame = read(ARFF, "a.arff")
    assert frame["the size"].cat.categories.tolist() == ["small", "very, big", "unused"]
    assert values(frame) == {
        "the size": ["very, big", "small", "small"],
        "weight": [1.5, None, 3.0],
        "mark": ["?", None, "it's 5%"],
    }
    assert frame.index.tolist() == [7, 9, 10]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("smal,1,?", "column 'the size', line 11: 'smal' is not a declared value"),
        ("small,heavy,?", "'heavy' is not a number"),
        ("small,1", "line 11 has 2 values for 3"),
        ("{7 1}", "line 11"),
    ],
)
def test_a_bad_arff_row_is_named(read, row, message):
    with pytest.raises(cn.FormatError, match=message):
        read(ARFF + row, "a.arff")


@pytest.mark.external
def test_the_uci_files_agree_with_scipy(data):
    from scipy.io import arff

    for name in ["autos", "credit.g", "colic", "labor", "iris"]:
        frame = cn.read_table(data / "uci" / f"{name}.arff")
        expected = pd.DataFrame(arff.loadarff(data / "uci" / f"{name}.arff")[0])
        for (_, ours), (_, theirs) in zip(frame.items(), expected.items(), strict=True):
            if ours.dtype == float:
                np.testing.assert_array_equal(ours, theirs)
            else:
                texts = [value.decode().strip("'") for value in theirs]
                assert ours.astype(object).fillna("?").tolist() == texts
    assert cn.read_table(data / "uci" / "soybean.arff").isna().sum().sum() == 2337


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
@given(st.lists(st.text("=+-@'\",;a1 ", min_size=1).filter(lambda t: t == t.strip()), min_size=1))
def test_written_text_comes_back(tmp_path_factory, suffix, texts):
    path = tmp_path_factory.getbasetemp() / f"round{suffix}"
    write_table(pd.DataFrame({"=text": texts, "n": -1.5}), path)
    assert cn.read_table(path, text=True)["=text"].tolist() == texts


def test_written_text_is_never_a_formula(tmp_path):
    frame = pd.DataFrame({"=a": ["=1+1", "-2", "@x", "-"], "b": [-1.0, None, 2.0, 3.0]})
    write_table(frame, tmp_path / "a.csv")
    lines = (tmp_path / "a.csv").read_text().splitlines()
    assert lines == ["'=a,b", "'=1+1,-1.0", "-2,", "'@x,2.0", "-,3.0"]
    write_table(frame, tmp_path / "a.xlsx")
    column = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert {cell.data_type for cell in column} == {"s"}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.xlsx"
    path.write_text("old")
    with pytest.raises(cn.FormatError, match="cannot hold"):
        write_table(pd.DataFrame({"a": ["\x01"]}), path)
    assert path.read_text() == "old"


def test_columns_that_must_be_numeric(read):
    frame = read("Time;n;g\n01;1,5;1\nNA;2;2\n", text=True, numeric=["time", "n"])
    assert values(frame) == {"Time": [1, None], "n": [1.5, 2], "g": ["1", "2"]}
    with pytest.raises(cn.FormatError, match="column 'a', line 3: '>5' is not a number"):
        read("a;b\n1,5;x\n>5;y\n", numeric=["a"])


LONG = "code,dose,count,word\n" + "".join(f"{n % 3},{n}.25,{n + 10},w{n % 2}\n" for n in range(300))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("01,1.5,7,w", ["01", 1.5, 7, "w"]),
        ("NA,NA,NA,NA", ["NA", None, None, "NA"]),
        ("?,?,?,?", [None] * 4),
        ('1,"1,234.5",2.5,"a, b"', [1, 1234.5, 2.5, "a, b"]),
        ("1,1,9007199254740993,true", [1, 1, "9007199254740993", "true"]),
        ('1,1,1,"two\nlines",,', [1, 1, 1, "two\nlines"]),
    ],
)
def test_a_row_far_down_counts_as_much_as_the_first(read, row, expected):
    frame = read(f"{LONG}\n{row}\n")
    assert [column[-1] for column in values(frame).values()] == expected
    assert frame.index[-2:].tolist() == [301, 303]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,1,1", "line 302 has 3 cells"),
        ('1,1,"1,1"', "line 302 has 3 cells"),
        ("1,1,1,w,w", "line 302 has 5 cells"),
        ("1,inf,1,w", "line 302: 'inf' is not a number"),
        ('1,1,1,"w', "line 302: a quotation mark is never closed"),
        ("1,1,1,a\0b", "null character"),
    ],
)
def test_a_fault_far_down_is_named(read, row, message):
    with pytest.raises(cn.FormatError, match=message):
        read(f"{LONG}{row}\n")


def test_a_late_row_settles_the_decimal_mark_of_the_whole_file(read):
    assert read("a\tb\n" + "1.234\t1\n" * 300 + "1.234\t0,5\n")["a"].unique().tolist() == [1234]


def test_text_that_pandas_would_convert_keeps_its_spelling(read):
    frame = read("a,b\n" + "TRUE,1.0\nfalse,+2\n" * 6000, text=True)
    assert values(frame.head(2)) == {"a": ["TRUE", "false"], "b": ["1.0", "+2"]}


def with_saved_formula(path, cell, recalculate=False):
    """Replace the empty result that openpyxl saves, as a spreadsheet program would."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            part = re.sub(rb'<c r="B3"><f>.*?</c>', cell, part)
            archive.writestr(name, part if recalculate else part.replace(b'Load="1"', b'Load="0"'))
    return path


def test_a_formula_counts_only_once_it_is_calculated(tmp_path):
    def sheet():
        return workbook(tmp_path / "a.xlsx", Data=[["a", "b"], ["x", 0.5], ["y", "=1/4"]])

    zero = b'<c r="B3"><f>1/4</f><v>0</v></c>'
    for path in (sheet, lambda: with_saved_formula(sheet(), zero, recalculate=True)):
        with pytest.raises(cn.FormatError, match="cell B3 holds a formula that has not been calc"):
            cn.read_table(path())
    for cell, value in [
        (b'<c r="B3"><f>1/4</f><v>0.25</v></c>', 0.25),
        (zero, 0),
        (b'<c r="B3" t="str"><f>""</f><v></v></c>', None),
    ]:
        assert values(cn.read_table(with_saved_formula(sheet(), cell)))["b"] == [0.5, value]


def test_an_answer_that_is_an_uncalculated_formula_is_no_open_question(tmp_path):
    rows = [["statement", "answer"], ["variable wind: high, low"], ["P(wind=high)", "=3/10"]]
    with pytest.raises(cn.FormatError, match="cell B3"):
        cn.read(workbook(tmp_path / "a.xlsx", Questions=rows))


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_sheets_own_numbers_do_not_depend_on_the_decimal_mark(tmp_path, decimal):
    path = workbook(tmp_path / "a.xlsx", Data=[["a", "b"], [1.234, "0,5"]])
    assert values(cn.read_table(path, decimal=decimal)) == {"a": [1.234], "b": [0.5]}


def test_an_option_that_cannot_apply_is_refused(read):
    with pytest.raises(cn.FormatError, match="only to a workbook"):
        read(CLEAN, sheet="Data")
    with pytest.raises(cn.FormatError, match="`decimal` does not apply"):
        read(ARFF, "a.arff", decimal=",")


WEKA = "@relation r\n@attribute n real\n@attribute c {VALUES}\n@data\n"


@pytest.mark.parametrize("declared", ["x,'y z'", "x 'y z'", "x, 'y z',"])
@pytest.mark.parametrize(
    "rows",
    ["1 x\n2   'y z'", "1\tx\n2\t\t'y z'", "1,x,\n2, 'y z' ,", "1,x,{1}\n{0 2 1 'y z'} {1.0}"],
)
def test_arff_is_split_as_weka_splits_it(read, declared, rows):
    frame = read(WEKA.replace("VALUES", declared) + rows, "a.arff")
    assert values(frame) == {"n": [1, 2], "c": ["x", "y z"]}
    assert frame["c"].cat.categories.tolist() == ["x", "y z"]


def test_the_weights_of_arff_rows_are_kept_and_used(read):
    frame = read(WEKA.replace("VALUES", "x,y") + "1,x,{2.5}\n1,y\n{1 y}, {0.5}", "a.arff")
    assert values(frame) == {"weight": [2.5, 1, 0.5], "n": [1, 1, 0], "c": ["x", "y", "y"]}
    learnt = cn.learn(cn.CredalNetwork({"c": ["x", "y"]}), frame, s=0)
    assert learnt.intervals("c")[0].tolist() == [0.625, 0.375]
    assert chow_liu(frame).variables == ("n", "c")
    with pytest.raises(cn.DataError, match="column 'weight' holds the weights"):
        NaiveCredalClassifier().fit(frame.drop(columns="c"), frame["c"])


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_long_numbers_are_rounded_correctly(read, separator, mark):
    numbers = np.random.default_rng(0).normal(50, 10, (1000, 2)) * 10.0 ** np.array([0, -7])
    rows = (separator.join(map(repr, row)).replace(".", mark) for row in numbers.tolist())
    assert np.array_equal(read("\n".join([f"a{separator}b", *rows])), numbers)


def test_a_row_with_256_cells_too_many_is_refused(read):
    with pytest.raises(cn.FormatError, match="line 402 has 258 cells"):
        read("a,b\n" + "1,2\n" * 400 + "1," * 257 + "2\n")


def test_a_cell_of_two_lines_is_the_same_from_windows(read):
    frame = read('\ufeff"a,b",c\r\n"one\r\ntwo",1\r\nthree,2')
    assert values(frame) == {"a,b": ["one\ntwo", "three"], "c": [1, 2]}


def test_a_long_whole_number_with_a_sign_keeps_its_digits(read):
    numbers = ["-12345678901234567891", "+12345678901234567892"]
    assert values(read("\n".join(["a", *numbers]))) == {"a": numbers}
