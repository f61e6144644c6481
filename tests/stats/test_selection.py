import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

import credalnet as cn
from credalnet.stats import ImpreciseTestSelector, rank_sum_test, survival_test

VERDICTS = {"yes": "relevant", "no": "irrelevant", "indeterminate": "undecided"}


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_scikit_learn_estimator():
    results = check_estimator(ImpreciseTestSelector(), on_fail=None)
    assert len(results) > 30
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize("decimals", [0, 3])
def test_without_a_correction_it_gives_the_tests_decisions(decimals):
    y = np.arange(24) % 2
    X = np.random.default_rng(0).normal(np.outer(y, np.linspace(-2, 2, 20))).round(decimals)
    verdicts = ImpreciseTestSelector(correction=None).fit(X, y).to_frame()["verdict"].tolist()
    tests = [rank_sum_test(x[y == 0], x[y == 1], alternative="two-sided") for x in X.T]
    assert verdicts == [VERDICTS[test.decision] for test in tests]
    assert len(set(verdicts)) == 3


def test_survival_times_are_split_by_each_covariate():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"age": random.random(150), "noise": random.random(150), "same": 1})
    X["treated"] = random.random(150) < 0.7
    time = random.exponential(np.exp(-3 * X["age"] + 2 * X["treated"]))
    event = random.random(150) < 0.85
    selector = ImpreciseTestSelector().fit(X, np.column_stack([time, event]))
    assert selector.get_feature_names_out().tolist() == ["age", "treated"]
    high = X["noise"] > X["noise"].median()
    test = survival_test(time[high], event[high], time[~high], event[~high])
    expected = 2 * min(test.lower_probability, 1 - test.upper_probability)
    assert selector.lower_tail_[1] == pytest.approx(expected, abs=0.02)
    structured = np.rec.fromarrays([event, time], names=["dead", "days"])
    assert ImpreciseTestSelector().fit(X, structured).to_frame().equals(selector.to_frame())
    for numbers in (time, time.argsort().argsort()):
        assert ImpreciseTestSelector().fit(X, numbers).relevant_.tolist() == [1, 0, 0, 1]


def test_a_covariate_that_marks_one_of_several_classes_is_relevant():
    y = np.array(list("abc") * 30)
    X = np.random.default_rng(0).normal(np.outer(y == "c", [2, 0]))
    assert ImpreciseTestSelector().fit(X, y).relevant_.tolist() == [True, False]


def test_corrections_hold_false_discoveries_down():
    y = np.arange(100) % 2
    X = np.random.default_rng(0).normal(np.outer(y, np.arange(3000) < 40))
    found = {
        correction: ImpreciseTestSelector(correction=correction, keep_undecided=False)
        .fit(X, y)
        .get_support()
        for correction in ("bonferroni", "fdr", None)
    }
    false, true = (
        {c: mask[part].sum() for c, mask in found.items()} for part in (np.s_[40:], np.s_[:40])
    )
    assert false["bonferroni"] == 0
    assert false["fdr"] <= 0.1 * true["fdr"]
    assert 60 < false[None] < 0.05 * 3000
    assert 15 < true["bonferroni"] < true["fdr"]


def test_bad_input_is_refused():
    with pytest.raises(cn.DataError, match="only 1 class"):
        ImpreciseTestSelector().fit([[1], [2]], ["a", "a"])
    with pytest.raises(cn.CredalError, match="no correction 'holm'"):
        ImpreciseTestSelector(correction="holm").fit([[1], [2]], [0, 1])
    with pytest.raises(ValueError, match="infinity"):
        ImpreciseTestSelector().fit([[1], [np.inf]], [0, 1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["classes", "numbers", "survival"])
def test_each_covariate_is_tested_on_the_cases_that_have_it(kind):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=90)
    y = {
        "classes": np.digitize(signal, [-0.5, 0.5]),
        "numbers": signal,
        "survival": np.column_stack([np.exp(signal), rng.random(90) < 0.8]),
    }[kind]
    X = np.outer(signal, [2, 0.4, 0, 0]) + rng.normal(size=(90, 4))
    X[rng.random(X.shape) < [0.3, 0.3, 0.3, 1]] = np.nan
    selector = ImpreciseTestSelector(correction=None).fit(X, y)
    for at, seen in enumerate(~np.isnan(X.T[:3])):
        alone = ImpreciseTestSelector(correction=None).fit(X[seen][:, [at]], y[seen])
        assert selector.upper_tail_[at] == pytest.approx(alone.upper_tail_[0])
    assert (
        selector.relevant_[0] and selector.irrelevant_[3] and np.isnan(selector.transform(X)).any()
    )


def test_gaps_in_the_target_and_a_covariate_that_one_class_lacks():
    y = np.array(["a", "b", None] * 20)
    X = np.column_stack(
        [(y == "a") + np.arange(60) / 99, np.where(y == "a", np.arange(60), np.nan)]
    )
    assert ImpreciseTestSelector().fit(X, y).to_frame().verdict.tolist() == [
        "relevant",
        "undecided",
    ]
