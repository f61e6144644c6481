"""Tables as they come: text, categories, gaps, codes and measurements."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.datasets import load_iris
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from credalnet import DataError, read_table
from credalnet.classifiers import MDLDiscretizer, NaiveCredalClassifier, evaluate, set_scorer
from credalnet.data.mdl import mdl_cuts
from credalnet.learning import chow_liu
from tests.classifiers.problems import digits, known


def reference_cuts(values, labels):
    def spread(part):
        return len(set(part)), entropy(np.bincount(part), base=2)

    def cost(cut):
        return sum(len(p) * spread(p)[1] for p in (labels[values <= cut], labels[values > cut]))

    if len(distinct := np.unique(values)) < 2:
        return []
    cut = min((distinct[1:] + distinct[:-1]) / 2, key=lambda cut: round(cost(cut), 9))
    sides, (k, whole) = (values <= cut, values > cut), spread(labels)
    overhead = math.log2(3**k - 2) - k * whole + sum(math.prod(spread(labels[s])) for s in sides)
    if len(values) * whole - cost(cut) <= math.log2(len(values) - 1) + overhead:
        return []
    return sorted([cut, *(c for side in sides for c in reference_cuts(values[side], labels[side]))])


@given(st.integers(0, 2**31), st.integers(2, 4), st.integers(1, 80))
def test_cuts_match_the_definition(seed, class_count, rows):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, class_count, rows)
    values = np.round(2 * labels + rng.normal(size=rows))
    values[rng.random(rows) < 0.1] = np.nan
    seen = ~np.isnan(values)
    expected = reference_cuts(values[seen], labels[seen])
    assert mdl_cuts(values, labels, class_count).tolist() == expected


def test_cuts_of_iris():
    cuts = MDLDiscretizer().fit(*load_iris(return_X_y=True)).cuts_
    expected = [[5.55, 6.15], [2.95, 3.35], [2.45, 4.75], [0.8, 1.75]]
    np.testing.assert_allclose(list(cuts.values()), expected)


def test_cuts_with_many_classes_and_extreme_values():
    labels = np.repeat(np.arange(700), 12)
    assert len(mdl_cuts(labels.astype(float), labels, 700)) == 699
    values = np.repeat([-np.inf, 1.0, np.nextafter(1.0, 2), np.inf], 20)
    labels = np.repeat(np.arange(4), 20)
    assert np.searchsorted(mdl_cuts(values, labels, 4), values).tolist() == labels.tolist()


def test_the_discretizer_keeps_other_columns_and_gaps():
    X = pd.DataFrame({"size": [1.0, 2.0, 8.0, 9.0] * 5, "colour": "red"})
    discretizer = MDLDiscretizer().fit(X, X["size"] > 5)
    found = discretizer.transform(pd.DataFrame({"size": [5.0, 5.1, None], "colour": "blue"}))
    assert found["size"].cat.codes.tolist() == [0, 1, -1] and set(found.colour) == {"blue"}
    assert MDLDiscretizer().fit_transform(np.eye(3, dtype=int), [0, 1, 2]).dtype.kind == "i"
    iris = load_iris(return_X_y=True)
    assert make_pipeline(MDLDiscretizer(), CategoricalNB()).fit(*iris).score(*iris) > 0.9


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(int),
        lambda X: X.astype("Int64"),
        lambda X: X.astype(float),
        lambda X: X.astype(int).to_numpy(np.float32),
        lambda X: X.astype(int).to_numpy(),
        lambda X: X.astype(int).to_numpy(np.uint8),
        lambda X: X.astype(int).to_numpy() - 1,
        lambda X: X.astype(int).to_numpy().tolist(),
        lambda X: X.astype(str),
        lambda X: "v" + X.astype(str),
        lambda X: X.astype(int).to_numpy().astype(str),
        lambda X: X.astype(int).astype({"f0": bool, "f2": object}),
    ],
)
def test_every_form_of_the_same_codes_gives_the_same_answer(convert):
    (X, y), rows = known(), digits("100 111 021")
    expected = NaiveCredalClassifier().fit(X, y).log_ratios(rows)
    found = NaiveCredalClassifier().fit(convert(X), y.tolist()).log_ratios(convert(rows))
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("unseen", [7, 700, -1, None, np.nan, "other", "?"])
def test_an_unseen_value_is_a_gap(unseen):
    X, y = known()
    classifier = NaiveCredalClassifier().fit(X.to_numpy(int), y)
    expected = NaiveCredalClassifier().fit(X, y).log_ratios(digits("1?0"))
    for row in ([[1, unseen, 0]], np.array([[1, unseen, 0]])):
        np.testing.assert_allclose(classifier.log_ratios(row), expected)


def test_a_declared_value_that_no_row_has_is_not_a_gap():
    X, y = known()
    X["f1"] = X.f1.cat.add_categories([3])
    row = digits("130", (2, 4, 2))
    assert NaiveCredalClassifier().fit(X, y).predict_labels(row) == [("A", "B", "C")]


def test_rows_without_a_class_are_dropped():
    X, y = known(C="111 111")
    found = NaiveCredalClassifier().fit(X, y.where(y.index < 22)).log_ratios(X)
    np.testing.assert_allclose(found, NaiveCredalClassifier().fit(*known()).log_ratios(X))


def test_letter_case_is_the_users_to_decide_as_in_learning():
    X, y = [["AA"], ["Aa"], ["aa"], ["?"], ["B"]], list("xyzzz")
    with pytest.raises(DataError, match="'AA', 'Aa', 'aa'; set `letter_case`"):
        NaiveCredalClassifier().fit(X, y)
    for choice, states in [("keep", ("AA", "Aa", "B", "aa")), ("ignore", ("AA", "B"))]:
        assert NaiveCredalClassifier(letter_case=choice).fit(X, y).states_ == {"x0": states}
        assert chow_liu(pd.DataFrame(X), letter_case=choice).states("0") == states


def test_classes_follow_the_same_rule_of_letter_case():
    X, y = [["a"]] * 6 + [["b"]] * 7, ["Yes"] * 5 + ["yes "] + ["NA"] * 6 + ["?"]
    with pytest.raises(DataError, match="column 'y' has 'Yes', 'yes'"):
        NaiveCredalClassifier().fit(X, y)
    classifier = NaiveCredalClassifier(letter_case="ignore").fit(X, y)
    assert classifier.classes_.tolist() == ["NA", "Yes"]
    assert classifier.score(X[:12], y[:12]) == set_scorer("u65")(classifier, X[:12], y[:12]) == 1
    assert evaluate(classifier, X, y, cv=3).scores["u65"] == 1


@pytest.mark.parametrize("rows", [400, 4000])
def test_integers_are_codes_or_measurements_as_they_behave(rows):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, rows)
    regions = rng.permutation(40).reshape(2, 20)
    X = pd.DataFrame(
        {
            "grade": rng.integers(1, 6, rows),
            "status": rng.choice([200, 404, 500], rows),
            "region": regions[y ^ (rng.random(rows) < 0.1), rng.integers(0, 20, rows)],
            "age": (40 + 15 * y + rng.normal(0, 10, rows)).astype(int),
            "income": rng.integers(20_000, 60_000, rows) + 20_000 * y,
            "row": np.arange(rows),
        }
    )
    assert set(MDLDiscretizer().fit(X, y).cuts_) == {"age", "income", "row"}
    assert set(MDLDiscretizer({"age": False, 0: True}).fit(X, y).cuts_) == {
        "grade",
        "income",
        "row",
    }
    assert not MDLDiscretizer(False).fit(X, y).cuts_


def test_measurements_written_as_text_are_measurements():
    X, y = load_iris(return_X_y=True, as_frame=True)
    X.iloc[0, 0] = np.nan
    text = X.astype(str).where(X.notna(), "?")
    assert NaiveCredalClassifier().fit(text, y).states_ == NaiveCredalClassifier().fit(X, y).states_
    text.iloc[3, 0] = "4,6"
    with pytest.raises(DataError, match=r"holds numbers except for '4,6'"):
        NaiveCredalClassifier().fit(text, y)
    with pytest.raises(DataError, match=r"row 3: '4,6' is not a number"):
        NaiveCredalClassifier().fit(X, y).predict(text)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (pd.DataFrame({"day": pd.to_datetime(["2020-01-01"])}), ["a"], "column 'day' has the type"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), ["a"], "two columns are named 'a'"),
        ([[1], [2]], ["a"], "2 rows, but y has 1"),
        ([[1], [2]], [None, None], "no row has a class"),
        ([[1], [2]], [0.5, 1.5], "continuous"),
        ([[1], [2]], ["a", 1], "all text or all numbers"),
    ],
)
def test_unusable_data_are_refused(X, y, message):
    with pytest.raises(DataError, match=message):
        NaiveCredalClassifier().fit(X, y)


@pytest.fixture
def ballots():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 200)
    votes = np.where((rng.random((200, 4)) < 0.8) == y[:, None], "y", "n")
    return pd.DataFrame(votes, columns=list("abcd")), y


@pytest.mark.parametrize(
    ("respell", "message"),
    [
        (lambda X: X.replace({"y": "yea", "n": "nay"}), "column 'a'.*so it is with 'b', 'c', 'd'"),
        (lambda X: X.replace({"y": "yea", "n": "nay"})[:1], "match none of its states 'n', 'y'"),
        (lambda X: X.assign(c=X.c.replace("n", "no")), "column 'c' has the values 'no'"),
        (lambda X: X.assign(d=(X.d == "y").astype(int)), "column 'd'"),
    ],
)
def test_values_that_are_spelt_otherwise_are_refused(ballots, respell, message):
    X, y = ballots
    with pytest.raises(DataError, match=message):
        NaiveCredalClassifier().fit(X, y).predict(respell(X))


def test_new_values_beside_the_known_ones_are_gaps(ballots):
    X, y = ballots
    X["site"] = [f"site {row % 10}" for row in range(len(X))]
    classifier = NaiveCredalClassifier().fit(X, y)
    new = X.assign(a=X.a.mask(X.index < 100, "abstained"), site="a new site")
    gaps = X.assign(a=X.a.mask(X.index < 100), site=None)
    np.testing.assert_array_equal(classifier.log_ratios(new), classifier.log_ratios(gaps))


def test_an_ordinal_encoder_changes_nothing():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({f"f{k}": rng.choice(list("abcdefghijklmn")[:k], 400) for k in (2, 5, 14)})
    y = X.f5.isin(["a", "d"]) ^ (rng.random(400) < 0.3)
    X = X.mask(rng.random(X.shape) < 0.05)
    codes = OrdinalEncoder().fit_transform(X)
    found = NaiveCredalClassifier().fit(codes, y).log_ratios(codes)
    np.testing.assert_allclose(found, NaiveCredalClassifier().fit(X, y).log_ratios(X))


def test_floats_from_1_are_codes_only_if_that_predicts_better():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(1, 9, (300, 2)), columns=["ward", "children"], dtype=float)
    y = (X.ward % 2 == 0) ^ (rng.random(300) < 0.25)
    assert set(MDLDiscretizer().fit(X, y).cuts_) == {"children"}


def test_what_arff_declares_numeric_is_a_measurement(tmp_path):
    rows = "".join(f"{n % 4},{'ab'[n % 4 // 2]}\n" for n in range(40))
    (tmp_path / "a.arff").write_text(f"@attribute n real\n@attribute c {{a,b}}\n@data\n{rows}")
    X = read_table(tmp_path / "a.arff")
    y = X.pop("c")
    assert MDLDiscretizer().fit(X[1:], y[1:]).cuts_["n"].tolist() == [1.5]
