import json

import numpy as np
import pandas as pd
import pytest

import credalnet as cn
from credalnet.elicitation import check
from credalnet.io import read_judgements, write_questions, write_table

GRAPH = 'variable smoke: yes, no\nvariable "lung, left": yes, no\nsmoke -> "lung, left"\n'
ANSWERS = {
    "expert: ?": "the oncologist",
    "P(smoke=yes) is ?": "40-60%",
    'smoke=yes ? "lung, left"=yes': "raises",
    'P("lung, left"=yes | smoke=yes) is ?': "very unlikely",
}


@pytest.fixture
def graph():
    return cn.assess(cn.CredalNetwork(), GRAPH)


def assert_same_sets(first, second):
    assert first.variables == second.variables
    for name in first.variables:
        np.testing.assert_allclose(first.intervals(name), second.intervals(name), atol=1e-12)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".credal"])
def test_a_questionnaire_is_vacuous_until_it_is_filled_in(graph, tmp_path, suffix):
    path = tmp_path / f"questions{suffix}"
    write_questions(graph, path)
    assert_same_sets(cn.read(path), graph)
    if suffix == ".credal":
        text = path.read_text()
        for statement, answer in ANSWERS.items():
            text = text.replace(statement, statement.replace("?", answer))
        path.write_text(text)
    else:
        sheet = cn.read_table(path, text=True).astype(object)
        write_table(sheet.assign(answer=sheet["statement"].map(ANSWERS)), path)
    network = cn.read(path)
    assert network.intervals("smoke")[0] == pytest.approx([0.4, 0.4])
    assert network.intervals("lung, left")[1][:, 0] == pytest.approx([0.1, 0.1])
    assert {constraint.source.expert for constraint in network.statements} == {"the oncologist"}


@pytest.mark.parametrize(
    "text",
    [
        "statement\nP(smoke=yes) is 0.25 to 0.5\n",
        'Sentence\n"P(smoke=yes) in [0.25, 0.5]"\n',
        "My answers\n\nJudgement;Lower;Upper;ID\nP(smoke=yes);0,25;0,5;7\n;;;\nP(smoke=no);;;8\n",
        "statement,min,max\nP(smoke=yes),25%,\nP(smoke=yes) # again,,1/2\n",
        'statement,answer\nP(smoke=yes),"[0.25, 0.5]"\nP(smoke=no),?\n',
        "statement,answer\nP(smoke=yes) is ?,>= 0.25\nP(smoke=yes) <=,0.5\n",
    ],
)
def test_sheets_as_people_lay_them_out(graph, tmp_path, text):
    (path := tmp_path / "sheet.csv").write_text(text)
    network = cn.assess(graph, read_judgements(path))
    assert [bound[0] for bound in network.intervals("smoke")] == [0.25, 0.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("smoke,lung\nyes,no\n", "column 'statement'"),
        ("statement,lower,uper\nP(smoke=yes),0.1,0.2\n", "call the column 'uper' 'upper'"),
        ("statement,answer,oncologist\nP(smoke=yes) is ?,,0.2\n", "not in 'oncologist'"),
        ("statement,guess\nP(smoke=yes),0.2\n", "not in 'guess'"),
        ("statement,answer\nP(smoke=yes),2027-10-20\n", "line 2: .* a date"),
        ("statement,answer\nP(smoke=yes),0.5\n#REF!,\n", "line 3: .* error #REF!"),
        ("statement,answer\nP(smoke=yes),#DIV/0!\n", "line 2: .* error #DIV/0!"),
        ("statement,answer\nP(smoke=yes),0.5\n,0.2\n", "line 3: .* beside no statement"),
        ("statement,answer\n\nP(smoke=yes),often\n", r"sheet.csv, line 3, column 17: .* 'often'"),
    ],
)
def test_an_answer_is_never_lost_in_silence(graph, tmp_path, text, message):
    (path := tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(cn.FormatError, match=message):
        cn.assess(graph, read_judgements(path))


def test_a_sheet_names_its_experts_and_rows(graph, tmp_path):
    rows = {
        "statement": ["P(smoke=yes)"] * 2,
        "answer": [0.2, 0.3],
        "expert": ["oncologist", "nurse"],
    }
    write_table(pd.DataFrame(rows), path := tmp_path / "panel.xlsx")
    (conflict,) = check(graph, read_judgements(path)).conflicts
    assert [(s.expert, s.line) for s in conflict.sentences] == [("oncologist", 2), ("nurse", 3)]


def test_settings_end_with_their_file(graph, tmp_path):
    (first := tmp_path / "a.credal").write_text("expert: oncologist\nscale: ipcc\n")
    (second := tmp_path / "b.credal").write_bytes(
        b"\xef\xbb\xbf# nurse\r\nP(smoke=yes) is likely\r\n"
    )
    (said,) = cn.assess(graph, read_judgements(first) + read_judgements(second)).statements
    assert (said.upper, said.source.expert, said.source.line) == (0.9, None, 2)


def test_json_keeps_the_sentences_and_they_can_still_be_repaired(tmp_path):
    asia = cn.example("asia-judgements")
    cn.write(asia, tmp_path / "asia.json")
    loaded = cn.read(tmp_path / "asia.json")
    assert loaded.statements == asia.statements
    assert {c.source.file for c in loaded.statements} == {"asia-judgements.credal"}
    (conflict,) = check(loaded, "P(xray=yes | either=yes) <= 0.8").conflicts
    assert conflict.alternatives[0].proposal.endswith("is between 0.8 and 0.99")


def test_any_network_can_be_written_as_judgements(tmp_path):
    net = cn.assess(cn.example("asia-judgements"), "variables x, y: a, b, c\nvariable z: a, b")
    net.set_vertices("x", [[0.6, 0.2, 0.2], [0.1, 0.7, 0.2], [0.3, 0.3, 0.4]])
    net.set_table("y", [1 / 3, 1 / 3, 1 / 3])
    net.set_table("z", [1, 1e-20])
    net.constrain(net.p("x", "a") >= 0.7 * net.p("smoke", "no"), net.p("x", "a") <= 7)
    net.constrain((net.p("x", ["a", "b"]).between(-1, 2)).said("no\nnews"))
    net.constrain(1e12 * net.p("x", "b") <= 6e11)
    net = cn.assess(net, "P(x=c) is unlikely", scale="ipcc", expert='nurse "#1"')
    cn.write(net, path := tmp_path / "all.credal")
    assert_same_sets(loaded := cn.read(path), net)
    assert "smoke raises bronc by at least 10%\n" in path.read_text()
    assert loaded.statements[-1].source.expert == 'nurse "#1"'
    assert loaded.intervals("z")[0][1] == 1e-20
    with pytest.raises(cn.FormatError, match="cannot be written"):
        cn.write(net, tmp_path / "all.csv")


def test_check_prints_the_review_and_saves_the_conjunction(cli, tmp_path):
    (first := tmp_path / "a.credal").write_text(GRAPH + "P(smoke=yes) >= 0.2\nP(smoke=no) <= 0.9")
    (second := tmp_path / "b.csv").write_text("statement,answer\nP(smoke=yes),at most 30%\n")
    result = cli("check", first, second, "--output", tmp_path / "both.json")
    assert result.status == 0
    assert "add nothing:\n  P(smoke=no) <= 0.9" in result.out
    assert cn.read(tmp_path / "both.json").intervals("smoke")[1][0] == 0.3
    document = json.loads(cli("check", tmp_path / "both.json", "--json").out)
    assert document["intervals"][0] == {"entry": "P(smoke=yes)", "lower": 0.2, "upper": 0.3}
    assert (document["redundant"][0]["line"], len(document["vacuous"])) == (5, 2)


def test_check_fails_on_a_conflict_and_saves_nothing(cli, tmp_path):
    (path := tmp_path / "a.credal").write_text("P(smoke=yes) is very likely")
    result = cli(
        "check", "example:asia-judgements", path, "--json", "--output", tmp_path / "x.json"
    )
    assert (result.status, (tmp_path / "x.json").exists()) == (1, False)
    assert json.loads(result.out)["conflicts"][0]["sentences"][1]["line"] == 1
    assert "no graph" in cli("check", path).err


def test_other_commands_take_judgements(cli, tmp_path):
    (path := tmp_path / "a.credal").write_text(GRAPH + "P(smoke=yes) = 0.2\n")
    assert cli("convert", path, tmp_path / "a.json").status == 0
    path.write_text(GRAPH + "P(smoke=yes) = 0.2\nP(smoke=no) = 0.2")
    result = cli("info", path)
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert "line 4" in result.err


@pytest.mark.parametrize("header", ["statement,answer,note", "statement,lower,upper"])
def test_a_denominator_that_a_comma_split_is_refused(tmp_path, header):
    path, net = tmp_path / "sheet.csv", cn.CredalNetwork({"rain": ["yes", "no"]})
    path.write_text(f'{header}\nP(rain=yes),"1/10,000"\n')
    assert cn.assess(net, read_judgements(path)).intervals("rain")[0][0] == 1e-4
    path.write_text(f"{header}\nP(rain=yes),1/10,000\n")
    with pytest.raises(cn.FormatError, match="line 2: a comma has split '1/10,000'"):
        read_judgements(path)
