"""Extreme input gives a right answer, an honest bracket, or a quick and clear refusal."""

import _thread
import gzip
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

import credalnet as cn
from credalnet.data import files
from credalnet.inference.bounds.trees.factors import extreme_mixtures
from credalnet.inference.bounds.trees.messages import TooLarge

FORMATS = ["json", "json.gz", "bif", "uai", "xml"]


def network(sizes, parents, epsilon=0.05):
    """A random contaminated network, whose states are s0, s1 and so on."""
    rng = np.random.default_rng(0)
    net = cn.CredalNetwork({v: [f"s{i}" for i in range(n)] for v, n in sizes.items()}, parents)
    for name in net.variables:
        *rows, states = net.variable(name).shape
        lower = (1 - epsilon) * rng.dirichlet(np.ones(states), rows)
        net.set_intervals(name, lower, lower + epsilon)
    return net


def grid(side):
    cells = [(i, j) for i in range(side) for j in range(side)]
    parents = {f"{i},{j}": [f"{i - 1},{j}"][:i] + [f"{i},{j - 1}"][:j] for i, j in cells}
    return network(dict.fromkeys(parents, 2), parents)


def test_thirty_parents_are_refused():
    parents = [f"p{i}" for i in range(30)]
    with pytest.raises(cn.LimitError, match="'child' would have 30 parents"):
        network(dict.fromkeys([*parents, "child"], 2), {"child": parents})


def test_parents_with_one_state_cost_nothing():
    parents = [f"p{i}" for i in range(60)]
    net = network({**dict.fromkeys(parents, 1), "child": 2}, {"child": parents})
    bounds = cn.probability(net, {"child": "s0"}, {"p0": "s0"})
    lower, upper = (ends.ravel()[0] for ends in net.intervals("child"))
    assert (bounds.lower, bounds.upper) == pytest.approx((lower, upper), abs=1e-6)
    assert cn.query(net, "p1", {"child": "s0"})["s0"].lower == pytest.approx(1)
    net.set_vertices("child", [[0.1, 0.9], [0.2, 0.8]])
    assert cn.query(net, "child")["s0"].upper == pytest.approx(0.2, abs=1e-6)


def test_an_event_on_a_hundred_variables_with_one_state():
    net = network({f"x{i}": 1 for i in range(100)}, {})
    assert cn.probability(net, dict.fromkeys(net.variables, "s0")).lower == pytest.approx(1)


def test_ten_thousand_observations_do_not_underflow():
    features = [f"f{i}" for i in range(10_000)]
    states = {name: ["a", "b"] for name in ["class", *features]}
    net = cn.CredalNetwork(states, {name: ["class"] for name in features})
    net.set_intervals("class", [0.2, 0.7], [0.3, 0.8])
    for name in features:
        net.set_table(name, [0.001, 0.999])
    bounds = cn.probability(net, {"class": "a"}, dict.fromkeys(features, "a"))
    assert (bounds.lower, bounds.upper) == pytest.approx((0.2, 0.3), abs=2e-6)


def test_probabilities_of_1e_minus_300():
    net = cn.CredalNetwork({v: ["a", "b"] for v in "xyz"}, {"y": ["x"], "z": ["x"]})
    net.set_table("x", [0.5, 0.5])
    for name in "yz":
        net.set_intervals(name, [1e-300, 0], [2e-300, 1])
    bounds = cn.probability(net, {"x": "a"}, {"y": "a", "z": "a"})
    assert (bounds.lower, bounds.upper) == pytest.approx((0.2, 0.8), abs=2e-6)


def test_a_variable_with_thousands_of_states():
    net = network({"code": 5_000}, {}, epsilon=1e-4)
    lower, upper = (ends[7] for ends in net.intervals("code"))
    bounds = cn.probability(net, {"code": "s7"})
    assert (bounds.lower, bounds.upper) == pytest.approx((lower, upper), rel=1e-3)
    for ask in (cn.query, cn.decide):
        with pytest.raises(cn.LimitError, match="'code' has 5,000 states"):
            ask(net, "code")


def test_a_decision_among_thousands_of_states_stops_in_time():
    decision = cn.decide(network({"code": 2_000}, {}, epsilon=1e-4), "code", time_limit=0)
    assert set(decision.undecided) <= set(decision.options)
    assert not decision.exact


def test_a_block_of_a_hundred_linked_rows():
    net = network({"age": 100, "risk": 2}, {"risk": ["age"]})
    net.set_intervals("risk", [0.1, 0.4], [0.6, 0.9])
    risks = [net.p("risk", "s0", {"age": state}) for state in net.states("age")]
    net.constrain(*(young <= old for young, old in pairwise(risks)))
    bounds = cn.probability(net, {"risk": "s0"}, time_limit=2)
    assert bounds.lower <= 0.1 + 1e-9
    assert bounds.upper >= 0.6 - 1e-9
    assert (bounds.attained_lower, bounds.attained_upper) == pytest.approx((0.1, 0.6))


def test_a_hull_that_would_outlast_the_time_limit_is_not_begun():
    with pytest.raises(TooLarge):
        extreme_mixtures(np.random.default_rng(0).dirichlet(np.ones(6), (8, 40)))


def test_a_query_that_is_too_wide_is_refused():
    with pytest.raises(cn.LimitError, match="is too wide"):
        cn.query(grid(40), "0,0", {"39,39": "s0"})


def test_an_interrupt_ends_a_search_and_its_threads():
    def interrupt(*_):
        _thread.interrupt_main()

    with pytest.raises(KeyboardInterrupt):
        cn.query(grid(12), "0,0", {"11,11": "s0"}, tol=0, time_limit=60, progress=interrupt)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("credalnet")]


def test_threads_may_query_one_network():
    def ask(net, target):
        bounds = cn.probability(net, {target: "s0"}, {"2,2": "s0"})
        return bounds.lower, bounds.upper

    alone, shared = grid(3), grid(3)
    targets = alone.variables * 4
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(ask, [shared] * len(targets), targets))
    np.testing.assert_allclose(together, [ask(alone, target) for target in targets], atol=2e-6)


@pytest.mark.parametrize("extension", FORMATS)
def test_a_truncated_file_is_refused(tmp_path, extension):
    path = tmp_path / f"net.{extension}"
    cn.write(network({"a": 2, "b": 3, "c": 2}, {"b": ["a"], "c": ["a", "b"]}, epsilon=0), path)
    content = path.read_bytes()
    for length in range(0, len(content) - 30, 7):
        path.write_bytes(content[:length])
        with pytest.raises(cn.CredalError, match=path.name):
            cn.read(path)


def test_a_file_that_unpacks_to_too_much_is_refused(tmp_path):
    path = tmp_path / "net.json.gz"
    path.write_bytes(gzip.compress(b" " * 2**20) * (files.MAX_BYTES // 2**20 + 1))
    with pytest.raises(cn.LimitError, match="256 MiB"):
        cn.read(path)


def test_a_killed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "net.json"
    path.write_text("old")
    script = (
        "import os, sys, credalnet as cn;"
        "os.fsync = lambda _: os._exit(9);"
        "cn.write(cn.example('asia'), sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, path], check=False).returncode == 9
    assert path.read_text() == "old"
