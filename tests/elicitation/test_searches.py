"""The review and the ranking of sentences on events, held to a dense grid."""

import json

import numpy as np
import pytest

import credalnet as cn
from credalnet.elicitation import check, what_to_ask
from credalnet.elicitation.editing import repaired
from credalnet.elicitation.review import searches
from credalnet.inference.statements.checks import Verdict
from credalnet.io import write_questions
from tests.elicitation.support import CHAIN, event_judgements, grid

BLANK = cn.assess(cn.CredalNetwork(), CHAIN)
TEST = "P(b=yes | a=yes) in [0.9, 0.95]\nP(b=yes | a=no) in [0.05, 0.1]\n"
PREDICTIVE = "P(a=yes | b=yes) in [0.6, 0.7]\n"
POINTS = grid().clip(1e-9, 1 - 1e-9)


def texts(sources):
    return [source.text for source in sources]


@pytest.mark.parametrize("seed", range(12))
def test_no_finding_is_refuted_by_a_grid(seed):
    sentences, verdicts = event_judgements(np.random.default_rng(seed), POINTS)
    review = check(BLANK, sentences, time_limit=5)
    for conflict in review.conflicts:
        assert not verdicts[[each.line - 1 for each in conflict.sentences]].all(axis=0).any()
    if review.conflicts:
        assert not check(
            BLANK, repaired("\n".join(sentences), review.repair), time_limit=1
        ).conflicts
    else:
        kept = np.delete(verdicts, [each.line - 1 for each in review.redundant], axis=0)
        assert (kept.all(axis=0) == verdicts.all(axis=0)).all()


def test_a_conflict_names_its_sentences_and_the_least_change_of_each():
    # The test's accuracy and its predictive value put the prevalence in [3/41, 7/34].
    text = f"{TEST}{PREDICTIVE}P(a=yes) >= 30%\nP(b=yes) <= 0.99"
    review = check(BLANK, text, time_limit=None)
    (conflict,) = review.conflicts
    assert [each.line for each in conflict.sentences] == [1, 2, 3, 4] and conflict.minimal
    assert [change.proposal for change in conflict.alternatives] == [
        "P(b=yes | a=yes) is between 0.544 and 0.95",
        "P(b=yes | a=no) is between 0.05 and 0.1654",
        "P(a=yes | b=yes) is between 0.6 and 0.7942",
        "P(a=yes) >= 20.58%",
    ]
    assert list(review.repair) == [conflict.alternatives[1]]
    with pytest.raises(cn.ConflictError, match=r"(?s)line 3.*to repair"):
        cn.assess(BLANK, text)


def test_a_repair_covers_conflicts_of_both_kinds():
    text = f"{TEST}P(a=yes) >= 0.5\nP(a=yes) <= 0.4\nP(b=yes) <= 0.1"
    review = check(BLANK, text, time_limit=None)
    assert [len(conflict.sentences) for conflict in review.conflicts] == [2]
    assert check(BLANK, repaired(text, review.repair), time_limit=5).consistent


def test_no_alternative_just_rules_a_condition_out():
    text = "P(a=yes) = 0.5\nP(b=yes | a=no) = 0\nP(b=yes | a=yes) = 0.5\nP(a=yes | b=yes) <= 0.9"
    (conflict,) = check(BLANK, text, time_limit=5).conflicts
    assert [change.sentence.line for change in conflict.alternatives] == [2, 4]
    assert conflict.alternatives[1].proposal == "P(a=yes | b=yes) <= 1"


def test_stated_tables_take_part_and_are_never_changed():
    net = BLANK.copy()
    net.set_table("b", [[0.9, 0.1], [0.2, 0.8]])
    (conflict,) = check(net, "P(b=yes) <= 0.1", time_limit=None).conflicts
    assert conflict.stated_sets == ("the stated sets of 'b'",)
    assert conflict.alternatives[0].proposal == "P(b=yes) <= 0.201"


def test_sentences_of_either_kind_can_follow_from_the_others():
    idle = ["P(a=yes) <= 0.25", "P(b=yes) >= 0.1", "P(a=yes | b=yes) >= 0.6"]
    review = check(BLANK, [TEST + PREDICTIVE, *idle], time_limit=None)
    assert (texts(review.redundant), review.undecided, review.vacuous) == (idle, (), ())
    assert review.to_frame().loc["P(a=yes)"].tolist() == pytest.approx([3 / 41, 7 / 34], abs=1e-3)


def test_what_no_search_can_tell_is_undecided(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(searches, "satisfiable", lambda *_: Verdict(None, None))
    (path := tmp_path / "test.credal").write_text(f"{CHAIN}{TEST}{PREDICTIVE}P(a=yes) >= 20.6%")
    review = check(BLANK, cn.io.read_judgements(path))
    assert (review.consistent, review.redundant, len(review.undecided)) == (None, (), 4)
    assert str(review).startswith("Undecided")
    result = cli("check", str(path), "--time-limit", "0", "--json")
    assert (result.status, json.loads(result.out)["consistent"]) == (0, None)


def test_sentences_that_rule_out_their_own_condition_are_pointed_out():
    review = check(BLANK, PREDICTIVE + "P(a=yes | b=yes) <= 0.2", time_limit=4)
    assert not review.conflicts
    assert review.consistent is None or [each.sentence.line for each in review.void] == [1, 2]


def test_the_ranking_honours_statements_and_asks_about_them(tmp_path):
    net = cn.assess(BLANK, TEST + PREDICTIVE)
    ranking = what_to_ask(net, {"a": "yes"}, time_limit=None)
    width = 7 / 34 - 3 / 41

    def prevalence(true, false, predictive):
        return 1 / (1 + true / false * (1 / predictive - 1))

    expected = {
        "P(a)": width,
        "P(b | a=no)": width - prevalence(0.9, 0.05, 0.7) + prevalence(0.95, 0.05, 0.6),
        "P(a=yes | b=yes)": width - prevalence(0.9, 0.1, 0.6) + prevalence(0.95, 0.05, 0.6),
        "P(b | a=yes)": width - prevalence(0.95, 0.1, 0.7) + prevalence(0.95, 0.05, 0.6),
    }
    assert {p.label: p.best_case for p in ranking.priorities} == pytest.approx(expected, abs=1e-3)
    assert json.dumps(ranking.to_dict())
    write_questions(net, tmp_path / "next.credal", ranking.rows)
    assert "P(a=yes | b=yes) is ?" in (tmp_path / "next.credal").read_text()
    assert not cn.read(tmp_path / "next.credal").statements


def test_conflicts_that_share_sentences_are_repaired_together():
    sentences = f"{TEST}{PREDICTIVE}P(a=yes) in [0.001, 0.002]\nP(a=yes) in [0.02, 0.03]"
    review = check(BLANK, sentences, time_limit=None)
    # Neither prevalence fits the test. Its false alarms give way, and so only one of them must.
    assert [change.sentence.line for change in review.repair] in ([2, 4], [2, 5])
    assert "other conflicts lie behind" in str(review)
    assert not check(BLANK, repaired(sentences, review.repair), time_limit=1).conflicts


@pytest.mark.parametrize(
    "sentences",
    [
        ["P(a=yes) is 2% to 5%", "P(a=yes) is 100 to 150 per 1000"],
        ["P(b=yes) is 2% to 5%", "P(b=yes) is likely"],
        ["P(b=yes | a=*) = 0.3", "P(b=yes | a=no) = 0.4"],
    ],
)
def test_a_repaired_sentence_follows_an_edit(sentences):
    review = check(BLANK, sentences, time_limit=5)
    network = review.network
    network.rename("a", "first")
    network.rename("b", "second")
    (change,) = review.repair
    expected = change.proposal.replace("a=", "first=").replace("b=", "second=")
    assert expected in texts(each.source for each in network.statements)


def test_a_multiple_of_odds_is_repaired_in_words_for_odds():
    odds = "odds(b=yes | a=yes) is at most twice odds(b=yes | a=no)"
    proposals = [each.proposal for each in check(BLANK, TEST + odds).conflicts[0].alternatives]
    assert proposals[-1].endswith(" times odds(b=yes | a=no)")
