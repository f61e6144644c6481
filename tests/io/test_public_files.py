"""Files that other tools wrote."""

import gzip
import json

import numpy as np
import pytest

import credalnet as cn
from credalnet.io import from_pyagrum, read_evidence

pytestmark = pytest.mark.external

ENTRIES = [
    ("bnlearn_child.bif", "CO2Report", ">=7.5", {"CO2": "High"}, 0.9),
    (
        "javabayes_dog.bif",
        "dog_out",
        "true",
        {"bowel_problem": "true", "family_out": "false"},
        0.97,
    ),
    ("quantumfog_monty.bif", "Monty_Opens", "D3", {"Prize": "D1", "1st_Choice": "D2"}, 1),
    ("javabayes_3nodes.xml", "node0", "state6", {}, 1 / 7),
    ("javabayes_asia.xml", "Tuberculosis", "Present", {"VisitAsia": "NoVisit"}, 0.01),
    ("pgmpy_asia.xml", "dysp", "yes", {"bronc": "yes", "either": "no"}, 0.8),
    ("hugin_asia.net", "D", "yes", {"B": "yes", "E": "no"}, 0.8),
    ("hugin_test1.net", "C2", "State 1", {"C4": "State 1", "C1": "State 2"}, 2 / 11),
    ("samiam_cancer.net", "B", "Not increased", {"A": "Absent"}, 0.8),
    ("genie_sample.xdsl", "Forecast", "3", {"Success": "2"}, 0.6),
    ("genie_asia.xdsl", "Dyspnea", "Present", {"TbOrCa": "Nothing", "Bronchitis": "Present"}, 0.8),
    ("genie_asia.xdsl", "TbOrCa", "Nothing", {"Tuberculosis": "Absent", "LungCancer": "Absent"}, 1),
    ("bnlearn_sachs.dsc", "Erk", "AVG", {"Mek": "HIGH", "PKA": "LOW"}, 0.187958884),
    ("netica_irt5.dne", "Item_2", "Right", {"Theta": "neg1"}, 0.4378),
    ("netica_language.dne", "Writing", "Intermediate", {"Reading": "Advanced"}, 0.5),
    ("netica_cost_of_testing.dne", "Screening", "Pass", {"Skill1": "High", "Test": "Yes"}, 0.85),
    ("genie_pinball.xdsl", "Fun", "Fun", {"Setting": "Low"}, 0.2),
    ("diagram_mikailo.bifxml", "imp4", "1", {"con2": "0", "con4": "1"}, 0.82),
    ("merlin_chest.uai", "7", "0", {"1": "0", "5": "1"}, 0.8),
]


@pytest.mark.parametrize(("file", "name", "state", "given", "value"), ENTRIES)
def test_an_entry_of_each_precise_file(data, file, name, state, given, value):
    network = cn.read(data / "formats" / file)
    (entry,) = network.p(name, state, given).terms
    assert network.table(name).flat[entry.position] == pytest.approx(value)


def joint(network):
    operands = []
    for name in network.variables:
        family = (*network.parents(name), name)
        operands += [network.table(name), list(map(network.variables.index, family))]
    return np.einsum(*operands, range(len(network.variables)))


@pytest.mark.parametrize(
    "file",
    [
        "javabayes_asia.xml",
        "pgmpy_asia.xml",
        "hugin_asia.net",
        "genie_asia.xdsl",
        "merlin_chest.uai",
    ],
)
def test_every_copy_of_asia_has_the_same_joint_probabilities(data, file):
    expected = np.sort(joint(cn.read(data / "networks" / "asia.bif.gz")), axis=None)
    np.testing.assert_allclose(
        np.sort(joint(cn.read(data / "formats" / file)), axis=None), expected
    )


def test_netica_s_stored_beliefs_are_those_under_random_decisions(data):
    network = cn.read(data / "formats" / "netica_cost_of_testing.dne").chance_alone()
    assert cn.probability(network, {"Screening": "Pass"}).lower == pytest.approx(0.29375)
    assert cn.probability(network, {"Skill2": "Low"}).lower == pytest.approx(0.8125)


def test_the_best_policy_is_the_one_that_netica_stored(data):
    best = cn.best_policy(cn.read(data / "formats" / "netica_cost_of_testing.dne"))
    assert best.to_frame()["action"].tolist() == ["No", "Tier1"]
    assert best.utility.lower == pytest.approx(5 * (0.35 * 0.2 + 0.65 * 0.1))


def test_pinball_s_revenue_for_a_sale_depends_on_nothing_else(data):
    revenue = cn.read(data / "formats" / "genie_pinball.xdsl").utilities["TotalRevenue"]
    assert revenue.parents[:2] == ("BusinessDecision", "RentalRate")
    assert set(revenue.lower[2].flat) == {200}
    assert [set(each.flat) for each in revenue.lower[1]] == [{490}, {205}]


def test_pyagrum_reads_the_same_diagram(data):
    path = data / "formats" / "diagram_mikailo.bifxml"
    ours, theirs = cn.read(path), pytest.importorskip("pyagrum").loadID(str(path))
    for name in set(ours.variables) - {"re"}:
        weights = theirs.cpt(name).reorganize([name, *ours.parents(name)[::-1]]).toarray()
        np.testing.assert_allclose(ours.table(name), weights / weights.sum(-1, keepdims=True))
    for name, utility in ours.utilities.items():
        values = theirs.utility(name).reorganize([name, *utility.parents[::-1]]).toarray()
        assert np.array_equal(utility.lower, values[..., 0])


def test_the_interval_files(data):
    lower, upper = cn.read(data / "formats" / "interval_alarm.uai").intervals("14")
    assert (lower[0, 1, 0], upper[0, 1, 0]) == pytest.approx((0.21720832, 0.51720832))
    assert len(cn.read(data / "formats" / "interval_mastermind3.uai.gz").variables) == 3692


def test_the_credal_files(data):
    folder = data / "formats"
    pair = cn.read(folder / "agrum_gl2u_min.bif", upper=folder / "agrum_gl2u_max.bif")
    assert [bound[:, 0].tolist() for bound in pair.intervals("B")] == [[0.3, 0.1], [0.4, 0.8]]
    lower, upper = cn.read(folder / "crema_h.uai").intervals("0")
    assert (lower[:, 0].tolist(), upper[:, 0].tolist()) == ([0.5, 0.3, 0.1], [0.6, 0.4, 0.2])
    with pytest.raises(cn.FormatError, match=r"line 13: a vertex of P\(0 \| 1=1\) sums to 0.8"):
        cn.read(folder / "crema_v.uai")


def test_crema_s_order_gives_the_enumerated_bounds(data):
    network = cn.read(data / "formats" / "crepo_v_n4.uai")
    second = np.array([network.vertices("1", {"0": state}) for state in network.states("0")])
    marginals = [
        root @ second[range(4), choice]
        for root in network.vertices("0")
        for choice in np.ndindex(2, 2, 2, 2)
    ]
    lower, upper = (
        np.einsum("mi,vj,ij->mv", marginals, network.vertices("3"), bound[..., 0])
        for bound in network.intervals("2")
    )
    assert (lower.min(), upper.max()) == pytest.approx((0.14280, 0.52446), abs=1e-5)


def test_the_evidence_files(data):
    folder = data / "formats"
    chest = cn.read(folder / "merlin_chest.uai")
    assert read_evidence(folder / "merlin_chest.evid", chest) == {"6": "0"}
    binary = cn.CredalNetwork({name: ["0", "1"] for name in "AGHL"})
    assert read_evidence(folder / "agrum_L2U.evi", binary) == {"L": "1", "G": "0"}


def test_crepo_s_inequalities_agree_with_its_vertices(data):
    queries = map(json.loads, (data / "crepo" / "queries.jsonl").read_text().splitlines())
    twins = {(query["file"], query["h_file"]) for query in queries if query["h_file"]}
    assert len(twins) == 160
    for names in twins:
        first, second = (cn.read(data / "crepo" / "networks" / name).snapshot() for name in names)
        np.testing.assert_allclose(
            [first.lower, first.upper], [second.lower, second.upper], atol=2e-4
        )


@pytest.mark.parametrize("name", ["alarm", "hailfinder", "munin1"])
def test_pyagrum_reads_the_same_numbers(data, tmp_path, name):
    gum = pytest.importorskip("pyagrum")
    path = tmp_path / "copy.bif"
    path.write_bytes(gzip.decompress((data / "networks" / f"{name}.bif.gz").read_bytes()))
    ours, theirs = cn.read(path), from_pyagrum(gum.loadBN(str(path)))
    for variable in ours.variables:
        axes = [*map(theirs.parents(variable).index, ours.parents(variable)), -1]
        np.testing.assert_allclose(
            theirs.table(variable).transpose(axes), ours.table(variable), atol=1e-6
        )
