"""What holds for every format: it keeps the sets exactly or refuses, and no file is lost."""

import gzip
import os

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import credalnet as cn
from credalnet.data import files
from credalnet.io import to_pgmpy, to_pyagrum
from credalnet.io.uai import writer as uai_writer
from credalnet.model import MarkovRandomField
from tests.io.support import assert_is_collider, assert_same_sets, collider, networks, saved

TARGETS = {
    "json": ("m.json", {}),
    "bif": ("m.bif.gz", {}),
    "xmlbif": ("m.xml", {}),
    "net": ("m.net", {}),
    "xdsl": ("m.xdsl", {}),
    "pair": ("min.bif", {}),
    "bayes": ("m.uai", {"format": "bayes"}),
    "v-credal": ("m.uai", {"format": "v-credal"}),
    "h-credal": ("m.uai", {"format": "H-CREDAL"}),
}
pytestmark = pytest.mark.filterwarnings("ignore::credalnet.FormatWarning")

SEPARATE = ["precise", "intervals", "vertices", "constraints", "vacuous"]


def through(target, network, folder):
    name, options = TARGETS[target]
    upper = folder / "max.bif" if target == "pair" else None
    cn.write(network, folder / name, upper=upper, **options)
    return cn.read(folder / name, upper=upper)


@pytest.mark.parametrize("target", TARGETS)
@settings(max_examples=15)
@given(networks(["precise"]))
def test_every_format_holds_a_precise_network(tmp_path_factory, target, network):
    assume(target != "xdsl" or min(map(len, map(network.states, network.variables))) > 1)
    loaded = through(target, network, tmp_path_factory.getbasetemp())
    twins = network.variables if target == "xdsl" else loaded.variables
    for name, twin in zip(network.variables, twins, strict=True):
        assert np.array_equal(network.table(name), loaded.table(twin))


@pytest.mark.parametrize(
    ("target", "kinds"),
    [("pair", ["intervals", "vacuous"]), ("v-credal", SEPARATE), ("h-credal", SEPARATE)],
)
@given(data=st.data())
def test_a_credal_format_keeps_the_sets(tmp_path_factory, target, kinds, data):
    network = data.draw(networks(kinds))
    loaded = through(target, network, tmp_path_factory.getbasetemp())
    assert_same_sets(network, loaded)
    assert loaded.notes == ()


@pytest.mark.parametrize("target", ["json", "bif", "xmlbif", "pair"])
def test_names_survive(tmp_path, target):
    states = {
        "âge (ans), x|y": ["<5", "[5, 10)"],
        'say "hi" \\': ["a // b /* c", "{x};", "property"],
        "<c>&amp;": ["", "10"],
    }
    loaded = through(target, collider(states), tmp_path)
    assert {name: list(loaded.states(name)) for name in loaded.variables} == states
    assert_is_collider(loaded, list(states))


@pytest.mark.parametrize(
    ("target", "name"), [("bif", "a\nb"), ("xmlbif", " a"), ("xmlbif", "\x01")]
)
def test_a_name_that_would_change_is_refused(tmp_path, target, name):
    network = collider({"a": [name, "y"], "b": ["u", "v", "w"], "c": ["on", "off"]})
    with pytest.raises(cn.FormatError, match="would not survive"):
        through(target, network, tmp_path)
    assert through("json", network, tmp_path).states("a")[0] == name


@pytest.mark.parametrize("target", ["bif", "xmlbif", "net", "xdsl", "bayes"])
def test_a_precise_format_refuses_intervals(tmp_path, target):
    with pytest.raises(cn.FormatError, match=r"P\(asia=yes\) ranges from 0.005 to 0.02"):
        through(target, cn.example("asia"), tmp_path)


def test_a_pair_takes_vertices_only_if_they_fill_their_intervals(tmp_path):
    network = collider()
    network.set_vertices("b", [[0.6, 0.2, 0.2], [0.2, 0.6, 0.2], [0.2, 0.2, 0.6]])
    assert_same_sets(network, through("pair", network, tmp_path))
    network.constrain(network.p("b", "u") >= network.p("b", "v"))
    with pytest.raises(cn.FormatError, match=r"intervals would widen the set of P\(b\)"):
        through("pair", network, tmp_path)


@pytest.mark.parametrize("target", ["pair", "v-credal", "h-credal"])
def test_linked_rows_are_refused_unless_just_one_is_imprecise(tmp_path, target):
    network = collider()
    network.set_intervals("c", [0, 0], [1, 1], {"a": "x", "b": "u"})
    both = cn.contaminate(network, 0.1)
    for each in (network, both):
        each.constrain(
            each.p("c", "on", {"a": "x", "b": "u"}) <= each.p("c", "on", {"a": "y", "b": "u"})
        )
    assert_same_sets(network, through(target, network, tmp_path))
    with pytest.raises(cn.FormatError, match=r"link P\(c \| a=x, b=u\) and P\(c \| a=y, b=u\)"):
        through(target, both, tmp_path)


@pytest.mark.parametrize("target", [*list(TARGETS)[1:], to_pgmpy, to_pyagrum])
def test_a_statement_on_any_probability_is_never_dropped(tmp_path, target):
    network = collider()
    network.constrain(network.p({"c": "on"}) >= 0.1)
    with pytest.raises(cn.FormatError, match=r"cannot hold this network: .*P\(c=on\)"):
        target(network) if callable(target) else through(target, network, tmp_path)


def test_only_json_holds_a_field(tmp_path):
    with pytest.raises(cn.FormatError, match="only JSON holds a Markov random field"):
        cn.write(MarkovRandomField({"a": ["x"]}), tmp_path / "m.bif")


def test_what_could_not_be_read_back_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(uai_writer, "MAX_NUMBERS", 10)
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    for target in ("v-credal", "h-credal", "json"):
        with pytest.raises(cn.LimitError):
            through(target, collider(), tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(cn.LimitError):
        cn.read(saved(tmp_path, "m.bif.gz", gzip.compress(b" " * 1001)))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.bif.gz", gzip.compress(b"network x {}")[:-9], "m.bif.gz: the gzip file is damaged"),
        ("m.bif", "\n\né".encode("latin-1"), "m.bif, line 3: this is not UTF-8"),
        ("m.dne", "bnet b {}".encode("utf-16"), "m.dne, line 1: this is not UTF-8"),
        ("m.neta", b"\0", "m.neta: Netica's binary files are not read; save .* as .dne"),
        ("m.dft", b'"top" or "a" "b";\n"a" pand "c" "d";', "the pand gate 'a', .* `cn.unroll`"),
        ("m.dft", b'"top" or "a" "b";', "convert a static tree to Open-PSA"),
        ("m.bif", b"", "declares no variable"),
        ("m.dat", b"", "m.dat: the extension tells no format; use .json, .bif"),
    ],
    ids=["gzip", "latin-1", "utf-16", "neta", "dynamic", "static", "empty", "extension"],
)
def test_an_unreadable_file(tmp_path, name, content, message):
    with pytest.raises(cn.FormatError, match=message):
        cn.read(saved(tmp_path, name, content))


def test_a_named_format_overrides_the_extension(tmp_path):
    cn.write(collider(), tmp_path / "m.txt", format="bif")
    assert_is_collider(cn.read(tmp_path / "m.txt", format="bif"))
    with pytest.raises(cn.FormatError, match="'dne' cannot be written"):
        cn.write(collider(), tmp_path / "m.dne")


def test_a_named_kind_of_judgements_overrides_the_extension(tmp_path):
    line = "variable coin: heads, tails"
    text, sheet = saved(tmp_path, "m.csv", line), saved(tmp_path, "m.txt", f'statement\n"{line}"')
    assert cn.read(text, format="credal").variables == ("coin",)
    assert cn.read(sheet, format="sheet").variables == ("coin",)
    assert cn.read(saved(tmp_path, "m.txt", line), format="judgements").variables == ("coin",)


@pytest.mark.parametrize(
    ("name", "lost"),
    [
        ("m.json", []),
        ("m.credal", ["An outer approximation."]),
        ("m.bif", ["sentences", "An outer approximation."]),
        ("m.xml", ["sentences", "An outer approximation."]),
        ("m.uai", ["names", "sentences", "An outer approximation."]),
    ],
)
def test_writing_warns_of_all_that_the_format_leaves_out(tmp_path, recwarn, name, lost):
    network = cn.assess(cn.CredalNetwork({"coin": ["heads", "tails"]}), "P(coin=heads) is 25%")
    network.notes = ("An outer approximation.",)
    cn.write(network, tmp_path / name)
    assert [each.category for each in recwarn] == [cn.FormatWarning] * len(lost)
    assert all(part in str(each.message) for part, each in zip(lost, recwarn, strict=True))


def test_a_numbered_network_loses_no_names(tmp_path, recwarn):
    cn.write(cn.read(saved(tmp_path, "a.uai", "BAYES 1 2 1 1 0 2 0.5 0.5")), tmp_path / "b.uai")
    assert not recwarn


def test_a_failed_write_leaves_the_old_files(tmp_path, monkeypatch):
    path = saved(tmp_path, "min.bif", "old")
    with pytest.raises(FileNotFoundError, match=r"max\.bif"):
        cn.write(collider(), path, upper=tmp_path / "missing" / "max.bif")
    with pytest.raises(cn.FormatError, match="different names"):
        cn.write(collider(), path, upper=path)

    def full_disk(descriptor):
        raise OSError("no space left")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        cn.write(collider(), path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("min.bif", "old")]


def test_a_replaced_file_keeps_its_permissions_and_links(tmp_path):
    path, link = saved(tmp_path, "m.json", "old"), tmp_path / "link.json"
    path.chmod(0o600)
    link.symlink_to(path)
    cn.write(collider(), link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert_is_collider(cn.read(path))


def test_the_example():
    asia = cn.example("asia")
    assert asia.variables == ("asia", "tub", "smoke", "lung", "bronc", "either", "xray", "dysp")
    assert [bound[0, 0] for bound in asia.intervals("lung")] == [0.08, 0.12]
    with pytest.raises(cn.FormatError, match="did you mean 'asia'"):
        cn.example("Asia")


def test_read_opens_fields_and_judgements_too(tmp_path):
    field = cn.read(saved(tmp_path, "m.uai", "MARKOV 1 2 1 1 0  2 3 5"))
    assert field.table("f0").tolist() == [3, 5]
    lines = ["variable coin: heads, tails", "P(coin=heads) >= 0.25"]
    sheet = "statement\n" + "".join(f'"{line}"\n' for line in lines)
    for name, text in {"m.credal": "\n".join(lines), "m.csv": sheet}.items():
        assert cn.read(saved(tmp_path, name, text)).intervals("coin")[0].tolist() == [0.25, 0]


THIRDS = {
    "m.bif": "variable a { type discrete [3] { x, y, z }; } probability (a) { table ROW; }",
    "m.xml": "<BIF><NETWORK><VARIABLE><NAME>a</NAME><OUTCOME>x</OUTCOME><OUTCOME>y</OUTCOME>"
    "<OUTCOME>z</OUTCOME></VARIABLE><DEFINITION><FOR>a</FOR><TABLE>ROW</TABLE></DEFINITION>"
    "</NETWORK></BIF>",
    "cpt.xdsl": '<smile><nodes><cpt id="a"><state id="x"/><state id="y"/><state id="z"/>'
    "<probabilities>ROW</probabilities></cpt></nodes></smile>",
    "noisy.xdsl": '<smile><nodes><noisymax id="a"><state id="x"/><state id="y"/><state id="z"/>'
    "<parameters>ROW</parameters></noisymax></nodes></smile>",
    "bayes.uai": "BAYES 1 3 1 1 0  3 ROW",
    "vertices.uai": "V-CREDAL 1 3 1 1 0  3 ROW",
    "m.json": '{"format": "credalnet", "version": 1, '
    '"variables": [{"name": "a", "states": ["x", "y", "z"], "table": [ROW]}]}',
}


@pytest.mark.parametrize("name", [*THIRDS, "pair"])
def test_a_row_is_rescaled_only_if_its_digits_explain_the_miss(tmp_path, name):
    def table(*row):
        file = name if name in THIRDS else "m.bif"
        text = THIRDS[file].replace("ROW", (", " if file == "m.json" else " ").join(map(str, row)))
        path = saved(tmp_path, file, text)
        network = cn.read(path, upper=path if name == "pair" else None)
        return network.table(network.variables[0])

    np.testing.assert_allclose(table(0.33, 0.33, 0.33), 1 / 3)
    with pytest.raises(cn.CredalError, match=r"sums to 0\.99"):
        table(0.331, 0.331, 0.328)
