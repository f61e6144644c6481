"""Against pgmpy and pyAgrum themselves: their objects, their files, and their reading of ours."""

from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.io import from_pgmpy, from_pyagrum, to_pgmpy, to_pyagrum
from credalnet.io.saving import save
from tests.diagrams import oil, vague_oil
from tests.io.support import STATES, TABLE, assert_is_collider, assert_same_sets, collider

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def gum():
    return pytest.importorskip("pyagrum")


@pytest.fixture
def readwrite():
    return pytest.importorskip("pgmpy.readwrite")


def entries():
    for (i, j), value in np.ndenumerate(TABLE[..., 0]):
        yield {"a": STATES["a"][i], "b": STATES["b"][j], "c": "on"}, value


def assert_by_name(network):
    for states, value in entries():
        at = tuple(network.states(n).index(states[n]) for n in (*network.parents("c"), "c"))
        assert network.table("c")[at] == pytest.approx(value)


@pytest.fixture
def bayes_net(gum):
    model = gum.fastBN("a{x|y}->c{on|off};b{u|v|w}->c")
    for states, value in entries():
        model.cpt("c")[{"a": states["a"], "b": states["b"]}] = [value, 1 - value]
    return model


def test_from_pyagrum(bayes_net):
    assert_by_name(from_pyagrum(bayes_net))


@pytest.mark.parametrize("kind", ["OR", "AND", "NoisyOR", "NoisyORNet", "NoisyAND", "Logit"])
def test_a_node_that_pyagrum_computes_on_demand(gum, kind):
    model = gum.fastBN("a;b")
    is_gate = kind in ("OR", "AND")
    getattr(model, f"add{kind}")(gum.LabelizedVariable("c", "", 2), *([] if is_gate else [0.1]))
    for parent, weight in (("a", 0.8), ("b", 0.6)):
        model.addArc(parent, "c") if is_gate else model.addWeightedArc(parent, "c", weight)
    network = from_pyagrum(model)
    for at, value in np.ndenumerate(network.table("c")):
        states = dict(zip((*network.parents("c"), "c"), at, strict=True))
        assert value == pytest.approx(model.cpt("c")[states])


@pytest.mark.parametrize("order", ["abc", "acb", "bac", "bca", "cab", "cba"])
def test_the_field_that_pyagrum_writes(gum, tmp_path, order):
    model = gum.MarkovRandomField()
    for name, size in zip("abc", (2, 3, 4), strict=True):
        model.add(gum.RangeVariable(name, "", 0, size - 1))
    factor = model.addFactor(list(order)).fillWith(list(range(1, 25)))
    model.saveUAI(str(tmp_path / "m.uai"))
    field = cn.read(tmp_path / "m.uai")
    names = ["abc"[int(number)] for number in field.scope("f0")]
    for at, value in np.ndenumerate(field.table("f0")):
        assert value == factor[dict(zip(names, at, strict=True))]


@pytest.mark.parametrize("ending", ["bif", "bifxml", "net", "xdsl"])
def test_files_that_pyagrum_writes(gum, bayes_net, tmp_path, ending):
    gum.saveBN(bayes_net, str(tmp_path / f"m.{ending}"))
    assert_by_name(cn.read(tmp_path / f"m.{ending}"))


def test_the_uai_file_that_pyagrum_writes(gum, bayes_net, tmp_path):
    gum.saveBN(bayes_net, str(tmp_path / "m.uai"))
    network = cn.read(tmp_path / "m.uai")
    assert network.parents("1") == ("0", "2")
    np.testing.assert_allclose(network.table("1"), TABLE)


@pytest.mark.parametrize("ending", ["bif", "bifxml", "net", None])
def test_pyagrum_takes_our_files_and_objects(gum, tmp_path, ending):
    if ending:
        cn.write(collider(), tmp_path / f"m.{ending}")
    model = gum.loadBN(str(tmp_path / f"m.{ending}")) if ending else to_pyagrum(collider())
    for states, value in entries():
        assert model.cpt("c")[states] == pytest.approx(value)


@pytest.mark.parametrize("by_file", [True, False])
def test_pyagrum_solves_our_diagram_and_gives_it_back(gum, tmp_path, by_file):
    cn.write(oil(), tmp_path / "m.bifxml")
    model = gum.loadID(str(tmp_path / "m.bifxml")) if by_file else to_pyagrum(oil())
    engine = gum.ShaferShenoyLIMIDInference(model)
    engine.makeInference()
    assert engine.MEU()["mean"] == pytest.approx(22.5)
    gum.saveID(model, str(tmp_path / "back.bifxml"))
    for loaded in (from_pyagrum(model), cn.read(tmp_path / "back.bifxml")):
        assert (loaded.decisions, loaded.parents("drill")) == (("test", "drill"), ("result",))
        assert loaded.utilities["profit"].lower.tolist() == [[-70, 50, 200], [0, 0, 0]]
        assert np.array_equal(loaded.table("result"), oil().table("result"))


def test_a_diagram_is_refused_where_the_other_library_has_none(gum):
    with pytest.raises(cn.FormatError, match="'test' is a decision"):
        to_pgmpy(oil())
    with pytest.raises(cn.FormatError, match=r"InfluenceDiagram cannot hold .* ranges from"):
        to_pyagrum(vague_oil())


@pytest.mark.parametrize("ending", ["net", "xdsl"])
@pytest.mark.parametrize("name", ["x[0]", "<5", "7", "data", "label", "ID", "name", "a b"])
def test_a_name_that_is_no_identifier_is_replaced_for_all_to_read(gum, tmp_path, ending, name):
    path = tmp_path / f"m.{ending}"
    remarks = save(pair_named(name, "s"), path).remarks
    written, _ = cn.read(path).variables
    assert [f"{name!r} is {written}." in each for each in remarks] == [True] * (written != name)
    assert gum.loadBN(str(path)).cpt("child").tolist() == pytest.approx(TABLE[0, :2])


def test_pyagrum_reads_our_pair_and_we_its(gum, tmp_path):
    network = cn.contaminate(collider(), 0.125)
    paths = [str(tmp_path / name) for name in ("min.bif", "max.bif")]
    cn.write(network, paths[0], upper=paths[1])
    model = gum.CredalNet(*paths)
    with pytest.raises(cn.ModelError, match="intervalToCredal"):
        from_pyagrum(model)
    model.intervalToCredal()
    model.saveBNsMinMax(*paths)
    for loaded in (from_pyagrum(model), cn.read(paths[0], upper=paths[1])):
        axes = [*map(loaded.parents("c").index, "ab"), 2]
        for ours, theirs in zip(network.intervals("c"), loaded.intervals("c"), strict=True):
            np.testing.assert_allclose(theirs.transpose(axes), ours, atol=1e-6)


def test_a_credal_net_gets_the_vertices(gum, request):
    network = collider()
    network.set_vertices("b", [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]])
    model = to_pyagrum(network)
    assert_same_sets(network, from_pyagrum(model))
    # With fewer threads than states, pyAgrum 3.3 leaves most marginals uncomputed.
    request.addfinalizer(partial(gum.setNumberOfThreads, gum.getNumberOfThreads()))
    gum.setNumberOfThreads(7)
    engine = gum.CNMonteCarloSampling(model)
    engine.setMaxIter(200)
    engine.setPeriodSize(100)
    engine.makeInference()
    ends = np.einsum("a,ab,vb->v", network.table("a"), TABLE[..., 0], network.vertices("b"))
    found = engine.marginalMin("c")[0], engine.marginalMax("c")[0]
    assert found == pytest.approx(sorted(ends))


@pytest.fixture
def pgmpy_model(readwrite):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    names = {name: list(states) for name, states in STATES.items()}
    model = DiscreteBayesianNetwork([("a", "c"), ("b", "c")])
    model.add_cpds(
        TabularCPD("a", 2, [[0.6], [0.4]], state_names=names),
        TabularCPD("b", 3, [[0.5], [0.3], [0.2]], state_names=names),
        TabularCPD("c", 2, TABLE.reshape(6, 2).T, ["a", "b"], [2, 3], state_names=names),
    )
    return model


def test_from_pgmpy(pgmpy_model):
    for states, value in entries():
        assert pgmpy_model.get_cpds("c").get_value(**states) == value
    assert_is_collider(from_pgmpy(pgmpy_model))


def test_a_parent_s_states_are_matched_by_name(pgmpy_model):
    cpd = pgmpy_model.get_cpds("c")
    cpd.values, cpd.state_names["b"] = cpd.values[..., [1, 2, 0]], ["v", "w", "u"]
    assert_is_collider(from_pgmpy(pgmpy_model))
    cpd.state_names["b"] = ["v", "w", "z"]
    with pytest.raises(cn.ModelError, match="gives 'b' the states 'v', 'w', 'z'"):
        from_pgmpy(pgmpy_model)
    pgmpy_model.remove_cpds(cpd)
    with pytest.raises(cn.ModelError, match="no table for 'c'"):
        from_pgmpy(pgmpy_model)


@pytest.mark.parametrize("format", ["bif", "xmlbif", "net", "xdsl"])
def test_files_that_pgmpy_writes(readwrite, pgmpy_model, tmp_path, format):
    getattr(readwrite, f"{format.upper()}Writer")(pgmpy_model).write(str(tmp_path / f"m.{format}"))
    assert_by_name(cn.read(tmp_path / f"m.{format}"))


@pytest.mark.parametrize("format", ["bif", "xmlbif", "net", "xdsl", None])
def test_pgmpy_takes_our_files_and_objects(readwrite, tmp_path, format):
    if format:
        cn.write(collider(), tmp_path / f"m.{format}")
        model = getattr(readwrite, f"{format.upper()}Reader")(
            str(tmp_path / f"m.{format}")
        ).get_model()
    else:
        model = to_pgmpy(collider())
    assert model.check_model()
    for states, value in entries():
        assert model.get_cpds("c").get_value(**states) == value


def test_pgmpy_cannot_hold_intervals():
    with pytest.raises(cn.FormatError, match="pgmpy cannot hold"):
        to_pgmpy(cn.example("asia"))


def pair_named(variable, state):
    network = cn.CredalNetwork(
        {variable: [state, "other"], "child": ["u", "v"]}, {"child": [variable]}
    )
    network.set_table(variable, [1e-5, 1 - 1e-5])
    network.set_table("child", TABLE[0, :2])
    return network


def libraries_that_read(path, network):
    """Return those of pyAgrum and pgmpy that get the names and the numbers right."""
    gum, readwrite = pytest.importorskip("pyagrum"), pytest.importorskip("pgmpy.readwrite")
    reader = readwrite.BIFReader if path.suffix == ".bif" else readwrite.XMLBIFReader
    loaders = {
        "pyAgrum": lambda: from_pyagrum(gum.loadBN(str(path))),
        "pgmpy": lambda: from_pgmpy(reader(str(path)).get_model()),
    }
    succeeded = set()
    for library, load in loaders.items():
        with suppress(Exception):  # Each library refuses in several ways.
            loaded = load()
            if all(
                loaded.states(name) == network.states(name)
                and np.allclose(loaded.table(name), network.table(name))
                for name in network.variables
            ):
                succeeded.add(library)
    return succeeded


def libraries_warned_of(network, path):
    return {remark.split()[0] for remark in save(network, path).remarks}


@pytest.mark.parametrize(
    ("variable", "state"),
    [
        *(
            ("x", s)
            for s in ["0.5", "0-10", "é", "type", "(0, 1]", "a b", "1e5", "-1", "1st", "a.b"]
        ),
        *((v, "s") for v in ["7", "age group", "stable1", "Child", "network", "x-ray"]),
    ],
)
def test_the_writer_names_just_the_libraries_that_cannot_read_a_name(tmp_path, variable, state):
    network = pair_named(variable, state)
    warned = libraries_warned_of(network, tmp_path / "m.bif")
    assert libraries_that_read(tmp_path / "m.bif", network) == {"pyAgrum", "pgmpy"} - warned
    assert not libraries_warned_of(network, tmp_path / "m.bifxml")
    assert libraries_that_read(tmp_path / "m.bifxml", network) == {"pyAgrum", "pgmpy"}


PIECES = [*"aeE1_.-+ é<=%/*;:,|()[]{}\"\\#'", "table", "default", "variable", "property", "type"]
NAMES = st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join)


@settings(max_examples=60)
@given(NAMES, st.booleans())
def test_a_library_reads_any_name_of_which_the_writer_does_not_warn(
    tmp_path_factory, name, is_state
):
    network = pair_named("x", name) if is_state else pair_named(name, "s")
    path = tmp_path_factory.getbasetemp() / "names.bif"
    assert libraries_warned_of(network, path) | libraries_that_read(path, network) == {
        "pyAgrum",
        "pgmpy",
    }
