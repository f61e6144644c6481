import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import credalnet as cn
from credalnet.data.formats import cells
from credalnet.io import write_table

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
    with pytest.raises(cn.LimitError, match="line 3 takes the table past"):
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
