"""The most probable explanation of a few variables

Each seeded case observes 5 to 20 leaves of one sample of a network, or all its leaves if there are
fewer. Its targets are drawn from the ancestors of those findings, and from the other variables only
if there are too few ancestors. Every case is asked once.

The first table sets `cn.mode` with `variables` beside pyAgrum's joint posterior, from a new
`LazyPropagation` with that joint target, and checks the five best explanations against its sorted
table. The times are medians over 20 cases. With 20 targets the joint is not tabulated.
credalnet plans a small network once for all its cases, which adds a few milliseconds to the first.

The second table runs `cn.decide` over 5 targets at 2% contamination. The third runs
`diagnosis_robustness` until its bracket is within 2%. Both have a limit of 10 s for each case.
"""

import gzip
import statistics
from collections.abc import Callable
from functools import partial

import networkx as nx
import numpy as np
import pyagrum

import credalnet as cn
from benchmarks._queries import TIME_LIMIT, real_network, warm_up
from benchmarks._support import DATA, duration, median_seconds, table, timed
from credalnet.io import to_pyagrum
from credalnet.learning import sample
from credalnet.sensitivity import diagnosis_robustness

NETWORKS = ["alarm", "hepar2", "insurance", "hailfinder", "win95pts"]
PERTURBATIONS = ["contamination", "multiplicative", "additive"]
PRECISE_CASES, CREDAL_CASES, CASES_FOR_EACH_PERTURBATION = 20, 6, 1


def draw_case(name: str, targets: int, seed: int) -> tuple[list[str], dict[str, str]]:
    network, rng = real_network(name), np.random.default_rng(seed)
    graph, case = network.graph(), sample(network, 1, seed=seed).iloc[0]
    leaves = [each for each in graph if not graph.out_degree[each]]
    seen = rng.permutation(leaves)[: rng.integers(5, 21)].tolist()
    causes = set().union(*(nx.ancestors(graph, each) for each in seen))
    others = [each for each in rng.permutation(network.variables).tolist() if each not in seen]
    others.sort(key=lambda each: each not in causes)
    return others[:targets], {each: case[each] for each in seen}


def _peer(network: pyagrum.BayesNet, targets: list[str], evidence: dict) -> pyagrum.Tensor:
    engine = pyagrum.LazyPropagation(network)
    engine.setEvidence(evidence)
    engine.addJointTarget(set(targets))
    return engine.jointPosterior(set(targets))


def _beside_pyagrum(name: str, count: int) -> list[object]:
    network, times, agreed = real_network(name), [], 0
    theirs = to_pyagrum(network)
    for seed in range(PRECISE_CASES):
        targets, evidence = draw_case(name, count, seed)
        positions = {v: network.states(v).index(state) for v, state in evidence.items()}
        _, ours = timed(partial(cn.mode, network, evidence, variables=targets))
        joint, peer = timed(partial(_peer, theirs, targets, positions))
        times.append((ours, peer))
        best = cn.mode(network, evidence, variables=targets, top=5).explanations
        cells = [{v: network.states(v).index(s) for v, s in each.states.items()} for each in best]
        expected = np.sort(joint.toarray(), axis=None)[::-1][: len(best)]
        found = [[each.probability for each in best], [joint[cell] for cell in cells]]
        agreed += np.allclose(found, expected, rtol=1e-5, atol=0)
    ours, peer = map(statistics.median, zip(*times, strict=True))
    share = f"{agreed} of {PRECISE_CASES} agree"
    return [name, count, share, duration(ours), duration(peer), f"{ours / peer:.2f}"]


def _with_twenty(name: str) -> list[object]:
    runs = []
    for targets, evidence in (draw_case(name, 20, seed) for seed in range(PRECISE_CASES)):
        ask = partial(cn.mode, variables=targets, time_limit=TIME_LIMIT)
        runs.append(timed(partial(ask, real_network(name), evidence)))
    proved = f"{sum(found.exact for found, _ in runs)} of {PRECISE_CASES} proved"
    return [name, 20, proved, duration(statistics.median(t for _, t in runs)), "", ""]


def _summary(runs: list[tuple]) -> list[str]:
    seconds = [each for _, each in runs]
    settled = f"{sum(found.exact for found, _ in runs)} of {len(runs)}"
    return [settled, duration(statistics.median(seconds)), duration(max(seconds))]


def _undominated() -> str:
    runs = {}
    for name in NETWORKS:
        decide = partial(cn.decide, cn.contaminate(real_network(name), 0.02), time_limit=TIME_LIMIT)
        cases = [draw_case(name, 5, seed) for seed in range(CREDAL_CASES)]
        runs[name] = [timed(partial(decide, *case)) for case in cases]
    runs["**All**"] = [run for group in runs.values() for run in group]
    rows = []
    for name, group in runs.items():
        sizes = [len(found.options) for found, _ in group]
        rows.append([name, *_summary(group), f"{statistics.median(sizes):g}", max(sizes)])
    header = ["Network", "Fully decided", "Median time", "Longest", "Median set", "Largest set"]
    return table(header, rows)


def _critical(count: int, perturbation: str) -> list[tuple]:
    bracket = partial(
        diagnosis_robustness, perturbation=perturbation, tol=0.02, time_limit=TIME_LIMIT
    )
    first = PERTURBATIONS.index(perturbation) * CASES_FOR_EACH_PERTURBATION
    return [
        timed(partial(bracket, real_network(name), *draw_case(name, count, seed)))
        for name in NETWORKS
        for seed in range(first, first + CASES_FOR_EACH_PERTURBATION)
    ]


def _critical_epsilons() -> str:
    rows = []
    for count in (5, 1):
        runs = {kind: _critical(count, kind) for kind in PERTURBATIONS}
        runs["**All**"] = [run for group in runs.values() for run in group]
        for kind, group in runs.items():
            epsilon = statistics.median(found.upper for found, _ in group)
            least = min(found.lower / found.upper for found, _ in group if found.upper)
            rows.append([count, kind, *_summary(group), f"{epsilon:.2g}", f"{least:.2f}"])
    header = ["Targets", "Perturbation", "Within 2%", "Median time", "Longest", "Median epsilon"]
    return table([*header, "Least lower / upper"], rows)


def _mastermind() -> str:
    """Read the upper entries of a file in UAI's INTERVAL kind as a field, and find its mode."""
    packed = (DATA / "formats" / "interval_mastermind3.uai.gz").read_bytes()
    words = iter(gzip.decompress(packed).split()[1:])

    def counted(kind: Callable = int, each: int = 1) -> list:
        return [kind(next(words)) for _ in range(each * int(next(words)))]

    sizes = counted()
    scopes = [counted() for _ in range(int(next(words)))]
    field = cn.MarkovRandomField({at: range(size) for at, size in enumerate(sizes)})
    for scope in scopes:
        field.add_factor(scope, np.reshape(counted(float, 2)[1::2], [sizes[at] for at in scope]))
    found, seconds = cn.mode(field), median_seconds(partial(cn.mode, field))
    return (
        f"The mode of all {len(sizes):,} variables of `interval_mastermind3`, at its upper "
        f"entries, is {'proved' if found.exact else 'not proved'} in {duration(seconds)}. Its log "
        f"value is {found.log_value:.1f}."
    )


def run() -> str:
    warm_up()
    targets, evidence = draw_case("child", 3, 0)
    diagnosis_robustness(real_network("child"), targets, evidence, time_limit=1)
    rows = [
        row
        for name in NETWORKS
        for row in (_beside_pyagrum(name, 5), _beside_pyagrum(name, 10), _with_twenty(name))
    ]
    precise = table(["Network", "Targets", "Cases", "credalnet", "pyAgrum", "Ratio"], rows)
    return "\n\n".join([precise, _undominated(), _critical_epsilons(), _mastermind()])
