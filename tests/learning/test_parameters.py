import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import credalnet as cn
from credalnet.data import counts
from credalnet.learning import learn_completions, sample
from tests.diagrams import oil
from tests.learning.support import as_frame, family_counts, filled, random_codes, random_graph

seeds = st.integers(0, 2**32)


def smoker():
    return cn.CredalNetwork({"smoker": ["yes", "no"]})


def answers(yes, no, unanswered=0):
    return pd.DataFrame({"smoker": ["yes"] * yes + ["no"] * no + [None] * unanswered})


def first_entry(network, name="smoker"):
    return [bound.flat[0] for bound in network.intervals(name)]


@pytest.mark.parametrize(
    ("frame", "options", "expected"),
    [
        (answers(4, 6), {}, [4 / 11, 5 / 11]),
        (answers(4, 6), {"s": 0.5}, [4 / 10.5, 4.5 / 10.5]),
        (answers(4, 2, 4), {"s": 0}, [0.4, 0.8]),
        (answers(4, 2, 4), {"s": 2}, [1 / 3, 5 / 6]),
        (answers(4, 2, 4), {"s": 0, "missing_at_random": "smoker"}, [2 / 3, 2 / 3]),
        (answers(1, 1, 1), {"s": 0, "weights": [4, 2, 4]}, [0.4, 0.8]),
        (answers(1, 1).assign(n=[4, 6]), {"weights": "n"}, [4 / 11, 5 / 11]),
        (answers(0, 0), {"s": 0}, [0, 1]),
        (answers(7, 13), {"confidence": 0.9}, [0.177311, 0.558035]),
        (answers(3, 0), {"likelihood": 0.125}, [0.5, 1]),
    ],
)
def test_known_intervals(frame, options, expected):
    assert_allclose(first_entry(cn.learn(smoker(), frame, **options)), expected, atol=1e-6)


def test_a_missing_parent_gives_an_outer_approximation_that_says_so():
    frame = pd.DataFrame({"A": [0, 0, 0, 1, 1, None, None], "B": [0, 0, 1, 1, 0, 1, 0]})
    network = cn.learn(nx.DiGraph([("A", "B")]), frame, s=0)
    assert_allclose(np.array(network.intervals("A"))[:, 1], [2 / 7, 4 / 7])
    assert_allclose(np.array(network.intervals("B"))[..., 1], [[1 / 4, 1 / 3], [1 / 2, 2 / 3]])
    assert "Outer approximation" in network.notes[0]
    assert not cn.learn(nx.DiGraph([("A", "B")]), frame.dropna()).notes
    assert not cn.learn(smoker(), answers(4, 2, 4)).notes


@given(seeds, st.sampled_from([0, 0.3, 2]), st.booleans(), st.sampled_from([1, 2**22]))
def test_entry_bounds_equal_enumeration_of_completions(seed, s, weighted, largest_tally):
    random = np.random.default_rng(seed)
    graph = random_graph(random, 4, fewest_states=1)
    codes = random_codes(random, graph, random.integers(1, 8), random.integers(6))
    weights = random.choice([0, 0.5, 1, 3.7], len(codes)) if weighted else np.ones(len(codes))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counts, "_LARGEST_TALLY", largest_tally)
        network = cn.learn(graph, as_frame(graph, codes), s, weights=weights if weighted else None)
    for name in [name for name in graph.variables if len(graph.states(name)) > 1]:
        hits = np.array([family_counts(graph, name, c, weights) for c in filled(graph, codes)])
        total = hits.sum(axis=-1, keepdims=True) + s
        with np.errstate(invalid="ignore"):
            lower = np.nan_to_num(hits / total, nan=0).min(axis=0)
            upper = np.nan_to_num((hits + s) / total, nan=1).max(axis=0)
        assert_allclose(network.intervals(name), (lower, upper), atol=1e-12)


@pytest.mark.parametrize("options", [{"confidence": 0.9}, {"likelihood": 0.2}])
@pytest.mark.parametrize("seed", range(5))
def test_other_estimators_also_span_the_completions(seed, options):
    random = np.random.default_rng(seed)
    graph = random_graph(random)
    codes = random_codes(random, graph, 12, 2)
    network = cn.learn(graph, as_frame(graph, codes), **options)
    each = [cn.learn(graph, as_frame(graph, c), **options) for c in filled(graph, codes)]
    for name in graph.variables:
        lower, upper = np.array([one.intervals(name) for one in each]).swapaxes(0, 1)
        assert_allclose(network.intervals(name), (lower.min(0), upper.max(0)), atol=1e-9)


@pytest.mark.parametrize("cases", [1001, 50_003])
def test_many_cases_are_counted_exactly(cases):
    random = np.random.default_rng(cases)
    graph = random_graph(random, 5, most_states=4)
    codes = random_codes(random, graph, cases, 0)
    network = cn.learn(graph, as_frame(graph, codes))
    for name in graph.variables:
        hits = family_counts(graph, name, codes)
        assert_allclose(network.intervals(name)[0], hits / (hits.sum(-1, keepdims=True) + 1))


def test_gaps_at_random_are_skipped_only_in_their_own_tables():
    frame = pd.DataFrame({"A": [0, 1, None, None, 0], "B": [0, 1, 1, 1, None]})
    network = cn.learn(nx.DiGraph([("A", "B")]), frame, s=0, missing_at_random=["A"])
    assert_allclose(network.table("A"), [2 / 3, 1 / 3])
    assert_allclose(np.array(network.intervals("B"))[..., 0], [[0.5, 0], [1, 0]])
    assert "'A' are taken to be at random" in network.notes[0]


def test_confidence_intervals_cover_whole_rows():
    random, truth, rows = np.random.default_rng(0), np.array([0.6, 0.3, 0.1]), 2000
    graph = cn.CredalNetwork({"run": range(rows), "x": range(3)}, {"x": ["run"]})
    frame = pd.DataFrame(
        {"run": np.arange(rows).repeat(25), "x": random.choice(3, rows * 25, p=truth)}
    )
    lower, upper = cn.learn(graph, frame, confidence=0.9).intervals("x")
    assert 0.9 <= ((lower <= truth) & (truth <= upper)).all(axis=1).mean() < 0.99


@pytest.mark.parametrize("hits", [[5, 2, 1], [1e6, 3, 2e6], [0.01, 4, 4]])
def test_likelihood_bounds_lie_on_the_cut(hits):
    frame = pd.DataFrame({"x": range(3)})
    network = cn.learn(cn.CredalNetwork({"x": range(3)}), frame, weights=hits, likelihood=0.15)
    best = np.array(hits) / sum(hits)
    for bound in first_entry(network, "x"):
        point = np.r_[bound, (1 - bound) * best[1:] / best[1:].sum()]
        assert np.exp(hits @ np.log(point / best)) == pytest.approx(0.15, rel=1e-6)
    assert "likelihood region" in network.notes[0]


def test_confidence_intervals_of_two_states_are_clopper_pearson():
    expected = stats.binomtest(3, 11).proportion_ci(0.95)
    assert_allclose(first_entry(cn.learn(smoker(), answers(3, 8), confidence=0.95)), expected)


@pytest.fixture
def lungs():
    network = cn.CredalNetwork({"smoke": ["y", "n"], "lung": ["y", "n"]}, {"lung": ["smoke"]})
    smokers, others = (network.p("lung", "y", {"smoke": state}) for state in "yn")
    network.constrain((smokers >= others).said("smoking does not protect"))
    return network


def test_an_experts_constraints_are_kept_and_narrowed(lungs):
    lungs.set_intervals("smoke", [0.5, 0], [1, 1])
    frame = pd.DataFrame({"smoke": list("yynn"), "lung": list("nnyn")})
    network = cn.learn(lungs, frame, s=2)
    assert_allclose(np.array(network.intervals("lung"))[..., 0], [[0.25, 0.25], [0.5, 0.5]])
    assert_allclose(first_entry(network, "smoke"), [0.5, 2 / 3])
    assert network.statements[0] is lungs.statements[0]
    assert len(lungs.statements) == 1


def test_a_row_given_by_vertices_keeps_its_shape():
    network = cn.CredalNetwork({"x": list("abc")})
    network.set_vertices("x", [[1, 0, 0], [0, 0.5, 0.5]])
    learnt = cn.learn(network, pd.DataFrame({"x": list("ab")}), s=2)
    assert_allclose(
        sorted(learnt.vertices("x").tolist()), [[0.25, 0.375, 0.375], [0.5, 0.25, 0.25]]
    )


def test_a_clash_names_the_sentence_and_the_data(lungs):
    frame = pd.DataFrame({"smoke": list("yn") * 5, "lung": list("ny") * 5})
    with pytest.raises(cn.ConflictError, match=r"(?s)does not protect.*the data put P\(lung="):
        cn.learn(lungs, frame)
    network = smoker()
    network.set_intervals("smoker", [0.9, 0], [1, 0.1])
    with pytest.raises(cn.ConflictError, match=r"(?s)the data put.*yes in \[0.9, 1\]"):
        cn.learn(network, answers(4, 6))


def test_a_bayesian_network_gives_only_its_graph():
    network = smoker()
    network.set_table("smoker", [0.9, 0.1])
    assert_allclose(first_entry(cn.learn(network, answers(4, 6))), [4 / 11, 5 / 11])


def test_a_graph_takes_states_from_its_nodes_or_the_columns():
    graph = nx.DiGraph([(0, 1), (2, 1)])
    graph.nodes[0]["states"] = ["z", "x", "y"]
    frame = pd.DataFrame({0: list("xy"), 1: pd.Categorical([2, 2], [2, 1]), 2: [True, False]})
    network = cn.learn(graph, frame)
    assert [network.states(v) for v in "012"] == [("z", "x", "y"), ("2", "1"), ("False", "True")]
    assert network.parents("1") == ("0", "2")


def test_states_survive_the_way_from_a_file(tmp_path):
    (tmp_path / "a.csv").write_text("a,b,c\nNone,01,1\nNA,1,1.0\n,01,\nNA,1,2\n")
    graph = cn.CredalNetwork({"a": ["None", "NA"], "b": ["01", "1"], "c": ["1", "2"]})
    network = cn.learn(graph, cn.read_table(tmp_path / "a.csv"), s=0)
    assert [first_entry(network, v) for v in "abc"] == [[0.25, 0.5], [0.5, 0.5], [0.5, 0.75]]


def test_an_empty_row_is_never_dropped_silently(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("smoker\nyes\n\nno\n")
    with pytest.raises(cn.DataError, match="line 3 is an empty row"):
        cn.learn(smoker(), cn.read_table(path))
    kept = cn.learn(smoker(), cn.read_table(path, empty_rows="keep"), s=0)
    assert_allclose(first_entry(kept), [1 / 3, 2 / 3])
    path.write_text("smoker,age\nyes,1\nno,2\n,\n")
    assert "from line 4" in cn.learn(smoker(), cn.read_table(path)).notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"s": -1}, "`s` must be"),
        ({"s": float("nan")}, "`s` must be"),
        ({"s": 2, "confidence": 0.9}, "only one of"),
        ({"likelihood": 0}, "between 0 and 1"),
        ({"weights": [1]}, r"shape \(1,\) for 2 cases"),
        ({"weights": [1, -2]}, "row 1: a weight must be"),
        ({"weights": "smoker"}, "column 'smoker', row 0"),
        ({"weights": pd.Series([1, 2], [1, 0])}, "another index"),
        ({"missing_at_random": ["smokr"]}, "did you mean 'smoker'"),
        ({"frame": [["yes"]]}, "must be a pandas DataFrame"),
        ({"structure": [("a", "b")]}, "must be a CredalNetwork or"),
        ({"structure": nx.DiGraph({"smoker": []}), "frame": answers(2, 0, 1)}, "hide other states"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(cn.CredalError, match=message):
        cn.learn(**{"structure": smoker(), "frame": answers(1, 1), **options})


def test_a_diagram_keeps_its_decisions_and_utilities():
    cases = sample(oil(), 300, seed=0)
    learnt, plain = cn.learn(oil(), cases.drop(columns="drill")), cn.learn(oil().graph(), cases)
    assert learnt.decisions == ("test", "drill") and list(learnt.utilities) == ["cost", "profit"]
    assert_allclose(learnt.intervals("result"), plain.intervals("result"))
    assert_allclose(learnt.intervals("test"), [[0, 0], [1, 1]])


def test_a_statement_on_a_marginal_narrows_what_the_data_leave():
    known = cn.CredalNetwork({"a": ["0", "1"], "b": ["0", "1"]}, {"b": ["a"]})
    frame = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    known.constrain(known.p("b", "0") >= 0.55)
    bounds = cn.probability(cn.learn(known, frame), {"b": "0"})
    assert (bounds.lower, bounds.upper) == pytest.approx((0.55, 2 / 3), abs=1e-5)
    known.constrain(known.p("b", "0") >= 0.7)
    with pytest.raises(cn.ConflictError):
        cn.learn(known, frame)


@pytest.mark.parametrize("strength", [0.7, (0.6, 0.8)])
def test_only_the_named_tables_are_learnt(strength):
    net = cn.CredalNetwork(dict.fromkeys(["winter", "flu"], ("yes", "no")), {"flu": ["winter"]})
    net.set_table("winter", [0.25, 0.75])
    net.add_noisy_or("fever", {"flu": {"yes": strength}})
    if strength == 0.7:
        net.set_table("flu", [[0.9, 0.1], [0.9, 0.1]])
    frame = pd.DataFrame({"winter": ["yes"] * 3 + ["no"], "flu": ["yes", "no", "no", "no"]})
    with pytest.raises(cn.ModelError, match="name the tables to learn with `variables`"):
        cn.learn(net, frame)
    learnt = cn.learn(net, frame, variables="flu")
    assert_allclose(np.array(learnt.intervals("flu"))[..., 0], [[0.25, 0], [0.5, 0.5]])
    assert learnt.strengths("fever") == net.strengths("fever")
    assert learnt.table("winter").tolist() == [0.25, 0.75]
    completed = learn_completions(net, frame, variables=["flu"]).probability({"fever": "yes"})
    assert completed.upper == pytest.approx(0.5 * np.max(strength))


def test_a_named_variable_must_have_a_table():
    with pytest.raises(cn.ModelError, match="'drill' has no table to learn"):
        cn.learn(oil(), pd.DataFrame({"drill": ["yes"]}), variables=["drill"])
    with pytest.raises(cn.ModelError, match="names no table"):
        cn.learn(smoker(), pd.DataFrame({"smoker": ["yes"]}), variables=[])
