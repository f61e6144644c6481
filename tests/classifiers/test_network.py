"""The closed forms against the engine, and classification with any network."""

import copy
import pickle
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import credalnet as cn
from credalnet import classifiers as cc
from credalnet.classifiers import CredalNetworkClassifier
from tests.classifiers.problems import digits, frame, known, problems


@pytest.mark.parametrize(
    "kind",
    [
        cc.NaiveCredalClassifier(prior="local"),
        cc.NaiveCredalClassifier(2, 0.5, "local", conservative_train=True),
        cc.CredalTAN(),
        cc.CredalModelAveraging(),
    ],
    ids=["naive", "epsilon", "tan", "averaging"],
)
@settings(max_examples=25)
@given(problems(features=4, rows=40))
def test_the_engine_agrees_on_the_exported_network(kind, problem):
    classifier = problem.fit(clone(kind))
    network, cases = classifier.to_network(), classifier.to_cases(problem.X)
    evidence = cases.iloc[0].dropna().to_dict()
    decision = cn.decide(network, "class", evidence)
    assert set(decision.options) == set(map(str, classifier.predict_labels(problem.X)[0]))
    bounds, posterior = classifier.predict_bounds(problem.X), cn.query(network, "class", evidence)
    slack = np.array([[b.attained_lower, -b.attained_upper] for b in posterior.values()]).T
    slack -= [bounds.lower[0], -bounds.upper[0]]
    assert slack.min() > -1e-9 and (slack.max() < 1e-5 or not bounds.exact[0])


@pytest.mark.parametrize("kind", [cc.NaiveCredalClassifier(), cc.CredalTAN(prior="extreme")])
def test_a_set_that_is_no_credal_network_is_not_exported(kind):
    with pytest.raises(cn.ModelError, match="prior='local'"):
        kind.fit(*known()).to_network()


def test_names_in_an_exported_network_never_collide():
    X, y = known()
    X.columns = ["class", "a", "a_linked"]
    variables = cc.CredalModelAveraging().fit(X, y).to_network().variables
    assert variables[0] == "class_" and len(set(variables)) == 7


@pytest.mark.parametrize("kind", [cc.NaiveCredalClassifier(prior="local"), cc.CredalTAN()])
def test_learning_the_same_structure_gives_the_same_classifier(kind):
    X, y = load_iris(return_X_y=True, as_frame=True)
    X.iloc[::7, 1] = np.nan
    rows = X.iloc[45:145:10]
    arcs = list(kind.fit(X, y).to_network().graph().edges)
    classifier = CredalNetworkClassifier(arcs).fit(X, y)
    assert classifier.predict_labels(rows) == kind.predict_labels(rows)
    np.testing.assert_allclose(classifier.predict_proba(rows), kind.predict_proba(rows), atol=1e-9)
    found, expected = classifier.predict_bounds(rows), kind.predict_bounds(rows)
    np.testing.assert_allclose(
        [found.lower, found.upper], [expected.lower, expected.upper], atol=1e-6
    )


def test_log_ratios_come_from_the_engine():
    ratios = [
        kind.fit(*known()).log_ratios(digits("1?0 111"))
        for kind in (CredalNetworkClassifier(), cc.NaiveCredalClassifier(prior="local"))
    ]
    np.testing.assert_allclose(*np.exp(ratios), atol=1e-6)


@pytest.fixture
def expert():
    network = cn.CredalNetwork(
        {
            "flu": ["yes", "no"],
            "fever": ["high", "mild", "none", "absurd"],
            "season": ["cold", "warm"],
        },
        {"flu": ["season"], "fever": ["flu"]},
    )
    network.set_table("season", [0.5, 0.5])
    network.set_intervals("flu", [[0.3, 0.5], [0.1, 0.8]], [[0.5, 0.7], [0.2, 0.9]])
    network.set_table("fever", [[0.6, 0.3, 0.1, 0], [0.02, 0.18, 0.8, 0]])
    return network


def test_an_expert_network_needs_no_training_rows(expert):
    X = pd.DataFrame({"Fever": ["high", "mild", "none", "absurd", None]})
    classifier = CredalNetworkClassifier(network=expert, target="flu", n_jobs=2).fit(X)
    expert.set_table("flu", [[1, 0], [1, 0]])
    restored = pickle.loads(pickle.dumps(classifier))
    assert restored.predict_labels(X) == [("yes",), ("no",), ("no",), ("no", "yes"), ("no",)]
    assert restored.predict_proba(X)[3].tolist() == [0.5, 0.5]
    assert restored.predict_bounds(X).exact.tolist() == [True, True, True, False, True]


def test_data_narrow_a_structures_constraints(expert):
    X = pd.DataFrame({"fever": ["high", "none"] * 2, "season": "cold"})
    structure = cn.CredalNetwork(
        {name: expert.states(name) for name in expert.variables}, {"fever": ["flu"]}
    )
    structure.constrain(structure.p("flu", "yes") <= 0.45)
    classifier = CredalNetworkClassifier(structure).fit(X, ["yes", "no"] * 2)
    lower, upper = classifier.to_network().intervals("flu")
    assert (lower[0], upper[0]) == pytest.approx((0.4, 0.45))


def graded(states):
    network = cn.CredalNetwork({"c": states, "x": ["low", "high"]}, {"x": ["c"]})
    network.set_table("c", np.full(len(states), 1 / len(states)))
    network.set_table("x", [[p, 1 - p] for p in np.linspace(0.9, 0.1, len(states))])
    return network


@pytest.mark.parametrize(
    ("states", "y", "predicted"),
    [
        (["flu", "cold", "cancer"], np.array(["flu", "flu"]), ["flu", "cancer"]),
        (["yes", "no"], np.array([True, True]), [True, False]),
        (["1", "2", "300"], np.array([1, 2], np.int8), [1, 300]),
        (["yes", "no", "maybe"], np.array([True, False]), None),
        (["1", "2", "many"], np.array([1, 2]), None),
    ],
)
def test_a_class_that_y_lacks_keeps_its_name(states, y, predicted):
    X = pd.DataFrame({"x": ["low", "high"]})
    classifier = CredalNetworkClassifier(network=graded(states))
    if predicted:
        assert classifier.fit(X, y).predict(X).tolist() == predicted
    else:
        with pytest.raises(cn.DataError, match=f"all the states of 'c'.*{states[-1]}"):
            classifier.fit(X, y)


@pytest.mark.parametrize("costs", [None, 1 - np.eye(3)])
def test_a_network_is_evaluated_on_rows_that_lack_a_class(costs):
    X, y = pd.DataFrame({"x": ["low", "high"] * 2}), ["flu", "flu", "flu", "cold"]
    classifier = CredalNetworkClassifier(network=graded(["flu", "cold", "cancer"]), costs=costs)
    evaluation = cc.evaluate(classifier, X, y, cv=2)
    assert evaluation.classes.tolist() == ["cancer", "cold", "flu"]
    assert evaluation.scores["coverage"] == 0.5


@pytest.mark.parametrize("unit", ["D", "us", "ns"])
def test_dates_may_be_the_classes(unit):
    X, y = [["a"], ["b"]] * 3, np.array(["2020-01-01", "2021-01-01"] * 3, f"datetime64[{unit}]")
    assert (CredalNetworkClassifier().fit(X, y).predict(X) == y).all()


def test_structures_can_be_searched_over():
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (80, 2)), columns=["a", "b"])
    structures = [None, nx.DiGraph([("a", "y"), ("b", "y")])]
    search = GridSearchCV(
        CredalNetworkClassifier(), {"structure": structures}, scoring=cc.set_scorer("u65"), cv=2
    ).fit(X, X.a ^ X.b)
    assert search.best_index_ == 1 and search.best_score_ == 1


@pytest.mark.parametrize(
    ("columns", "settings", "y", "message"),
    [
        ({"fevr": ["high"]}, {"target": "flu"}, None, "did you mean 'fever'"),
        ({"fever": [39.5]}, {"target": "flu"}, None, "39.5 is not one of its states"),
        ({"fever": ["high"]}, {}, None, "which variable is the class"),
        ({"fever": ["high"]}, {"target": "flu"}, ["maybe"], "'maybe' is not a state of 'flu'"),
        ({"flu": ["yes"]}, {"target": "flu"}, None, "among the columns"),
    ],
)
def test_mistakes_are_named(expert, columns, settings, y, message):
    with pytest.raises(cn.CredalError, match=message):
        CredalNetworkClassifier(network=expert, **settings).fit(pd.DataFrame(columns), y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks():
    check_estimator(CredalNetworkClassifier())


@settings(max_examples=20)
@given(problems(features=4, classes=4, rows=40), st.integers(0, 2**31), st.booleans())
def test_the_closed_forms_agree_with_the_engine(problem, seed, has_costs):
    rng = np.random.default_rng(seed)
    names = rng.permutation(["class", *(f"f{at}" for at in range(len(problem.sizes)))]).tolist()
    graph = nx.DiGraph(arc for arc in combinations(names, 2) if rng.random() < 0.6)
    graph.add_nodes_from(names)
    costs = rng.random((problem.class_count,) * 2) if has_costs else None
    shared = problem.fit(CredalNetworkClassifier(graph, missing_at_random=False, costs=costs))
    one_by_one = copy.deepcopy(shared)
    one_by_one._tables.has_closed_form = False
    X = frame(np.vstack([problem.row, problem.codes[:2]]), problem.sizes)
    assert shared.predict_labels(X) == one_by_one.predict_labels(X)
    np.testing.assert_allclose(shared.predict_proba(X), one_by_one.predict_proba(X), atol=1e-9)
    found, expected = shared.predict_bounds(X), one_by_one.predict_bounds(X)
    np.testing.assert_allclose(
        [found.lower, found.upper], [expected.lower, expected.upper], atol=2e-6
    )


def test_an_experts_network_is_explained_without_counts():
    network = cn.contaminate(cn.example("asia"), 0.3)
    rows = pd.DataFrame({"smoke": ["yes"], "xray": ["no"]})
    explained = CredalNetworkClassifier(network=network, target="bronc").fit(rows).explain(rows)
    assert explained.columns.tolist() == ["classes", "features", "thin_counts"]
    assert "smoke" in explained.features[0] and explained.thin_counts[0] == ()
